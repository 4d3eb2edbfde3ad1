"""What co-simulation sends to a core, and what it expects back."""
