"""From real weights to integers.

`rounding.py` rounds one layer. `repair.py` restores the decisions that rounding changed.
`widths.py` applies both to a network, and finds the narrowest width. `exact.py` compares the result
with the real network on every input.
"""

from hwmad.learning.quantization.widths import by_width, quantize_network

__all__ = ["by_width", "quantize_network"]
