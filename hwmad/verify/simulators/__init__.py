"""The simulators that co-simulation can run a core in."""
