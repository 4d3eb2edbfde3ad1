"""The values of wide ports, as rows of bytes."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

WordRows = NDArray[np.uint8]
"""Values of a port, of shape (values, bytes), lowest byte first."""


def byte_count(width: int) -> int:
    return -(-width // 8)


def to_words(values: Iterable[int], width: int) -> WordRows:
    size = byte_count(width)
    return np.frombuffer(
        b"".join(value.to_bytes(size, "little") for value in values), np.uint8
    ).reshape(-1, size)


def to_integers(words: WordRows) -> list[int]:
    return [int.from_bytes(word.tobytes(), "little") for word in words]
