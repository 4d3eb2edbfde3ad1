"""Estimate the size of a whole core, parallel or folded, without running any synthesis tool."""
