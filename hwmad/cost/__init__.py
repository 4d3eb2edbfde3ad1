"""Estimates of size, from each target's own figures: for training, for a whole core, and for a folded one."""
