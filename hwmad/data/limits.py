"""The largest inputs that hwmad takes. Past them it refuses at once, before memory runs out."""

from collections.abc import Sequence
from itertools import pairwise

from hwmad.errors import HwmadError

MAX_FILE_BYTES = 4 << 30
MAX_SHEET_BYTES = 512 << 20
MAX_MODEL_BYTES = 256 << 20
MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 250_000_000
MAX_CLASSES = 1_024
MAX_CATEGORIES = 4_095
MAX_MODEL_VALUES = 30_000_000
MAX_CONNECTIONS = 10_000_000
MAX_WEIGHTS = 10_000_000
"""The most weights, zeros included, of a network that has to be held as dense matrices."""


def check_limit(source: object, count: int, limit: int, things: str) -> None:
    """Refuse `source` if its `count` of `things`, such as "rows", is above `limit`."""
    if count > limit:
        raise HwmadError(
            f"{source} has more than {limit:,} {things}, which is hwmad's limit: use a part of it"
        )


def check_json(source: object, content: bytes) -> None:
    """Refuse the JSON `content` of `source` if decoding it would take too much memory."""
    check_limit(source, len(content), MAX_MODEL_BYTES, "bytes")
    check_limit(source, content.count(b","), MAX_MODEL_VALUES, "values")


def dense_weights(shape: Sequence[int]) -> int:
    """A network's weights, zeros included. `shape` counts its inputs and each layer's units."""
    return sum(inputs * units for inputs, units in pairwise(shape))


def check_network(shape: Sequence[int]) -> None:
    """Refuse a network of this `shape` if it is too large to be trained as dense matrices."""
    weights = dense_weights(shape)
    if weights > MAX_WEIGHTS:
        raise HwmadError(
            f"the network would have {weights:,} weights or more, counting zeros, past the "
            f"limit of {MAX_WEIGHTS:,}: use fewer units"
        )


def check_shape(source: object, rows: int, columns: int) -> None:
    """Refuse the table `source` if it has too many `rows`, `columns` or cells."""
    check_limit(source, rows, MAX_ROWS, "rows")
    check_limit(source, columns, MAX_COLUMNS, "columns")
    check_limit(source, rows * columns, MAX_CELLS, "cells")
