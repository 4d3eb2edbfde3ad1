"""The folded core, which keeps its weights in RAM and shares a few Adalines over time."""
