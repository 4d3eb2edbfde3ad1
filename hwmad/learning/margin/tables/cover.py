"""Write truth tables as Adalines, so that a network of table units is an ordinary Madaline.

Any table is an OR of threshold functions, since a single one of its rows is such a function. So a
table becomes a few first-layer Adalines that read its pins, under one second-layer Adaline that
takes their OR. The planner sees that the group depends on few signals, and makes one LUT of it.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.tables.words import pack_words
from hwmad.model.layer import Layer

_WEIGHTS = (0, 1, -1, 2, -2)


class _Adalines(NamedTuple):
    """Some Adalines. Bit a of a mask is set if that Adaline gives +1 at address a."""

    masks: Array
    weights: Array
    biases: Array


def table_layers(tables: Array, pins: Array, inputs: int) -> tuple[Layer, Layer]:
    """Build two layers, in which unit i of the second gives +1 where table i has a 1.

    Parameters
    ----------
    tables
        Booleans of shape (units, addresses).
    pins
        The input that each bit of a unit's address is, lowest first, of shape (units, pins).
    inputs
        The number of inputs of the first layer.
    """
    adalines = _small_adalines(pins.shape[1])
    chosen: list[int] = []
    owners: list[int] = []
    polarities = np.ones(len(tables), np.int64)
    for unit, (ones, zeros) in enumerate(
        zip(pack_words(tables)[:, 0], pack_words(~tables)[:, 0], strict=True)
    ):
        # A table is also the NOR of the Adalines that cover its zeros, and those may be fewer.
        cover = _cover(ones, adalines.masks)
        cover_of_zeros = _cover(zeros, adalines.masks)
        if not cover or 0 < len(cover_of_zeros) < len(cover):
            cover = cover_of_zeros
            polarities[unit] = -1
        chosen += cover
        owners += [unit] * len(cover)

    parts = np.arange(len(chosen))
    places = (parts.repeat(pins.shape[1]), pins[owners].ravel())
    first = coo_array((adalines.weights[chosen].ravel(), places), shape=(len(parts), inputs))

    # The sum of n inputs is -n if all are low, and otherwise at least 2 - n. With a bias of n - 1
    # its sign is their OR. Such a sum is odd, so negating it gives the NOR.
    second = coo_array((polarities[owners], (owners, parts)), shape=(len(tables), len(parts)))
    second_biases = polarities * (np.bincount(owners) - 1)
    return Layer(first, adalines.biases[chosen]), Layer(second, second_biases)


def _cover(rows: np.uint64, masks: Array) -> list[int]:
    """Greedily choose some of the `masks` whose OR is `rows`, and return their indices."""
    inside = np.flatnonzero((masks | rows) == rows)
    candidates = masks[inside]
    chosen = []
    while rows:
        best = np.bitwise_count(candidates & rows).argmax()
        chosen.append(int(inside[best]))
        rows &= ~candidates[best]
    return chosen


@cache
def _small_adalines(pins: int) -> _Adalines:
    """List each function that an Adaline with small weights can be, the simplest first."""
    weights = np.array(list(product(_WEIGHTS, repeat=pins)))
    weights = weights[np.argsort(np.abs(weights).sum(axis=1), kind="stable")]
    is_high = (np.arange(1 << pins) >> np.arange(pins)[:, None]) & 1
    sums = (weights @ (2 * is_high - 1)).astype(np.int8)

    # All the sums of one unit differ by even numbers, so every second threshold is enough.
    lowest = sums.min(axis=1, keepdims=True)
    thresholds = lowest + 2 * np.arange(max(_WEIGHTS) * pins + 1, dtype=np.int8)
    masks = pack_words(sums[:, None, :] >= thresholds[:, :, None]).ravel()

    _, firsts = np.unique(masks, return_index=True)
    firsts.sort()
    return _Adalines(
        masks=masks[firsts],
        weights=weights[firsts // thresholds.shape[1]],
        biases=-thresholds.ravel()[firsts].astype(np.int64),
    )
