"""The folded core: its schedule, its weights in RAM, and the engines that share a few Adalines over time."""
