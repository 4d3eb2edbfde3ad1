"""The default comparators: a thermometer for a number, and a test for each category and for a missing value."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Codes, Cut, Field

_SAMPLE_ROWS = 100_000


def default_cuts(fields: Sequence[Field], codes: Codes, per_field: int = 8) -> tuple[Cut, ...]:
    """At most `per_field` thresholds for each number. A cut that no training row would flip is left out."""
    cuts: list[Cut] = []
    sample = np.ascontiguousarray(codes[:: -(-len(codes) // _SAMPLE_ROWS)].T)
    for index, (field, column) in enumerate(zip(fields, sample, strict=True)):
        if field.categories is not None:
            values, counts = np.unique(
                codes[:, index], return_counts=True
            )  # A sample would miss the rare ones.
            # Of two values, one test tells both.
            tested = (
                values
                if len(values) > 2
                else values[np.argsort(-counts, kind="stable")[: len(values) - 1]]
            )
            cuts += [Cut(index, "==", code) for code in tested.tolist()]
            continue
        values, counts = np.unique(column, return_counts=True)
        present = values != field.missing
        cuts += [
            Cut(index, ">=", code)
            for code in _thresholds(values[present].tolist(), counts[present], per_field)
        ]
        if field.missing is not None and present.any() and not present.all():
            cuts.append(Cut(index, "==", field.missing))
    return tuple(cuts) or (Cut(0, ">=", fields[0].highest),)


def _thresholds(values: list[int], counts: NDArray[np.intp], most: int) -> list[int]:
    """Codes that part the rows into groups of about one size, each moved a little to where it is cheap to compare."""
    if len(values) <= most + 1:
        return [roundest(low + 1, high) for low, high in pairwise(values)]
    # One very common value, such as zero, must not use up the cuts that the others need.
    weights = counts.astype(np.float64)
    for _ in range(most):
        weights = np.minimum(weights, weights.sum() / (most + 1))
    shares = (weights.cumsum() - weights / 2) / weights.sum() * (most + 1)
    marks = np.arange(1, most + 1)
    lows, highs = (
        np.searchsorted(shares, marks + slack).clip(1, len(values) - 1) for slack in (-0.2, 0.2)
    )
    return sorted(
        {roundest(values[low - 1] + 1, values[high]) for low, high in zip(lows, highs, strict=True)}
    )


def roundest(low: int, high: int) -> int:
    """The code from `low` to `high` with the most trailing zeros: a comparator ignores the bits below its lowest 1."""
    if low <= 0 <= high:
        return 0
    spared = ((low - 1) ^ high).bit_length() - 1
    return high >> spared << spared
