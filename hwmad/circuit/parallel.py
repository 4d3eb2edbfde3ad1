"""Find the parallel rows and columns of a layer's weights, as the estimate needs them.

Parallel rows are one sum with several thresholds (`passes/thresholds.py`). Parallel columns may be
one level, which is read in binary (`passes/levels.py`).
"""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hwmad.circuit.passes.levels import FEWEST_THRESHOLDS
from hwmad.circuit.passes.references import IntMatrix


class DistinctSums(NamedTuple):
    """A layer as sums of bits that are 0 or 1.

    Attributes
    ----------
    weights
        A row for each distinct sum, with no common factor.
    thresholds
        The distinct thresholds on each.
    of_unit
        The row of each unit.
    """

    weights: IntMatrix
    thresholds: list[list[int]]
    of_unit: IntMatrix


class OverLevels(NamedTuple):
    """A layer's `weights` with a column for each bit of a level, and not for each threshold.

    The `offsets` must be added to the biases. The levels take about as many cells as their
    comparators would, less `comparators_saved` of those.
    """

    weights: IntMatrix
    offsets: IntMatrix
    comparators_saved: float


def distinct_sums(weights: IntMatrix, biases: IntMatrix) -> DistinctSums:
    """The sums of the units that have these `weights` and `biases`."""
    scales, groups = _parallel(weights, np.zeros_like(biases))
    firsts = [units[0] for units in groups]
    constants = (biases - weights.sum(axis=1)) // (2 * abs(scales))

    thresholds = []
    of_unit = np.zeros_like(biases)
    for row, units in enumerate(groups):
        of_unit[units] = row
        # A unit whose weights are opposite to the first's fires below its threshold.
        is_opposite = scales[units] * scales[units[0]] < 0
        values = np.where(is_opposite, constants[units] + 1, -constants[units])
        thresholds.append(sorted(set(values.tolist())))
    return DistinctSums(weights[firsts] // abs(scales[firsts, None]), thresholds, of_unit)


def over_levels(weights: IntMatrix, bases: IntMatrix, table_inputs: int) -> OverLevels:
    """Restate a layer over the bits of the levels that it reads.

    Parameters
    ----------
    weights
        A row for each unit, and a column for each ±1 input.
    bases
        For each input, a label of the number that it tests.
    table_inputs
        The most inputs of a lookup table.
    """
    scales, groups = _parallel(weights.T, bases)
    is_kept = np.ones(len(bases), dtype=bool)
    columns = []
    offsets = np.zeros(len(weights), dtype=np.int64)
    saved = 0.0
    for inputs in groups:
        if len(inputs) < FEWEST_THRESHOLDS:
            continue
        divisor = np.gcd.reduce(scales[inputs])
        highest = int(abs(scales[inputs]).sum() // divisor)
        width = highest.bit_length()
        if width < np.bitwise_count(scales[inputs] // divisor).sum():
            column = weights[:, inputs[0]] // (scales[inputs[0]] // divisor)
            is_kept[inputs] = False
            columns += [column << place for place in range(width)]
            offsets += column * ((1 << width) - 1 - highest)

            # A bit costs about as much as a comparator, until the thresholds are so many that the
            # tables for a number's low half can no longer pass on which of them it has reached.
            count = len(inputs)
            crowding = count / (2 ** (table_inputs // 2) - 1)
            saved += count - max(width, count.bit_length() * crowding)

    if columns:
        weights = np.column_stack([weights[:, is_kept], *columns])
    return OverLevels(weights, offsets, saved)


def _parallel(rows: IntMatrix, labels: IntMatrix) -> tuple[IntMatrix, list[list[int]]]:
    """Group the rows that have one label and are multiples of one row. Return each multiple too."""
    # Most weights of a large layer are 0, so this works on the others.
    owners, places = np.nonzero(rows != 0)
    values = rows[owners, places]
    filled, starts = np.unique(owners, return_index=True)
    scales = np.ones(len(rows), dtype=np.int64)
    scales[filled] = np.sign(values[starts]) * np.gcd.reduceat(abs(values), starts)
    entries = np.column_stack([places, values // scales[owners]])

    groups = defaultdict(list)
    spans = pairwise(np.searchsorted(owners, np.arange(len(rows) + 1)).tolist())
    for index, (label, (start, end)) in enumerate(zip(labels.tolist(), spans, strict=True)):
        groups[label, entries[start:end].tobytes()].append(index)
    return scales, list(groups.values())
