"""Prove that a core's netlist is its model."""
