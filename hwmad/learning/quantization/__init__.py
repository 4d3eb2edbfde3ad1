"""From real weights to integers.

`rounding.py` rounds one layer. `repair.py` restores the decisions that rounding changed.
`widths.py` applies both to a model, and finds the narrowest width. `analog.py` prepares a first
layer that reads the fields' values, and `ties.py` finds weights that must stay equal. `exact.py`
compares the result with the real network on every input, and `first_layers.py` does so for a first
layer that involves sums of fields.
"""

from hwmad.learning.quantization.widths import by_width, quantize_model

__all__ = ["by_width", "quantize_model"]
