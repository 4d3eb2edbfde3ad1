"""Amaranth's limit on the width of a signal.

Only a core's input may be wider, since `export/verilog.py` splits that into pieces.
"""

from hwmad.errors import HwmadError

MOST_BITS = 65_000
"""Amaranth numbers the bits of a signal, and those of all input ports together, in 16 bits.
This leaves some to spare."""


def check_width(bits: int, what: str, remedy: str) -> None:
    """Refuse a signal of too many `bits`. The error calls it `what`, and ends with `remedy`."""
    if bits > MOST_BITS:
        raise HwmadError(
            f"{what} would have {bits:,} bits, past the limit of {MOST_BITS:,}: {remedy}"
        )


def check_result_width(bits: int) -> None:
    """Refuse a parallel core whose result has too many `bits`."""
    check_width(bits, "the result", "leave out --scores, or use fewer units in the last layer")
