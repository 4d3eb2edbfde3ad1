"""The values of ports as rows of bytes, since a port may be wider than any NumPy integer."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div

WordRows = NDArray[np.uint8]
"""Values of a port, of shape (values, bytes), lowest byte first."""


def byte_count(width: int) -> int:
    """The number of bytes that hold `width` bits."""
    return ceil_div(width, 8)


def to_words(values: Iterable[int], width: int) -> WordRows:
    """The `values` of a port of `width` bits, as rows of bytes."""
    size = byte_count(width)
    data = b"".join(value.to_bytes(size, "little") for value in values)
    return np.frombuffer(data, np.uint8).reshape(-1, size)


def to_integers(words: WordRows) -> list[int]:
    """Each row of `words` as an integer."""
    return [int.from_bytes(word.tobytes(), "little") for word in words]
