"""The default cuts, which are the comparators that turn fields into the network's inputs.

A number gets a thermometer code: a few rising thresholds. Each category gets a test for equality,
and so does a missing value.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from hwmad.arithmetic import ceil_div
from hwmad.data.encoding import Codes, Cut, Field

_SAMPLE_ROWS = 100_000

# How far a threshold may move to reach a rounder code, as a share of the rows between two cuts.
_SLACK = 0.2


def default_cuts(fields: Sequence[Field], codes: Codes, per_field: int = 8) -> tuple[Cut, ...]:
    """Choose cuts from the training rows. A cut that is the same on every row is left out.

    Parameters
    ----------
    fields
        The fields that the cuts read.
    codes
        The training rows, of shape (rows, fields).
    per_field
        The most thresholds that one number gets.

    Returns
    -------
    The cuts, field by field. There is at least one, since a network needs an input.
    """
    stride = ceil_div(len(codes), _SAMPLE_ROWS)
    samples = np.ascontiguousarray(codes[::stride].T)

    cuts: list[Cut] = []
    for index, (field, sample) in enumerate(zip(fields, samples, strict=True)):
        if field.categories is None:
            cuts += _number_cuts(index, field, sample, per_field)
        else:
            # All rows count here, since a sample would miss the rare categories.
            cuts += _category_cuts(index, codes[:, index])
    return tuple(cuts) or (Cut(field=0, test=">=", code=fields[0].highest),)


def _category_cuts(index: int, column: Codes) -> list[Cut]:
    values, counts = np.unique(column, return_counts=True)
    if len(values) <= 2:
        # One test tells two values apart, and a single value needs none.
        commonest_first = np.argsort(-counts, kind="stable")
        values = values[commonest_first[:-1]]
    return [Cut(field=index, test="==", code=code) for code in values.tolist()]


def _number_cuts(index: int, field: Field, column: Codes, most: int) -> list[Cut]:
    is_number = column != field.missing
    thresholds = number_thresholds(column[is_number], most)

    cuts = [Cut(field=index, test=">=", code=code) for code in thresholds]
    if field.missing is not None and is_number.any() and not is_number.all():
        cuts.append(Cut(field=index, test="==", code=field.missing))
    return cuts


def number_thresholds(column: Codes, most: int) -> list[int]:
    """At most `most` codes near the quantiles of a `column`, each moved a little to be cheap."""
    distinct, counts = np.unique(column, return_counts=True)
    values = distinct.tolist()
    groups = most + 1
    if len(values) <= groups:
        return [roundest(low + 1, high) for low, high in pairwise(values)]

    # One very common value, such as zero, must not use up the cuts that the others need. So each
    # count is capped at one group's share. That lowers the total, so the capping is repeated.
    weights = counts.astype(np.float64)
    for _ in range(most):
        weights = np.minimum(weights, weights.sum() / groups)

    # On this scale the values run from 0 to `groups`, and the ideal cuts are at whole numbers.
    positions = (weights.cumsum() - weights / 2) / weights.sum() * groups
    ideal = np.arange(1, groups)
    firsts = np.searchsorted(positions, ideal - _SLACK).clip(1, len(values) - 1)
    lasts = np.searchsorted(positions, ideal + _SLACK).clip(1, len(values) - 1)

    bands = zip(firsts, lasts, strict=True)
    return sorted({roundest(values[first - 1] + 1, values[last]) for first, last in bands})


def roundest(low: int, high: int) -> int:
    """The code from `low` to `high`, inclusive, that has the most trailing zeros.

    It is the cheapest threshold, since `x >= code` ignores the bits below the code's lowest 1.
    """
    if low <= 0 <= high:
        return 0
    # At the top bit where they differ, `high` has a 1 and `low - 1` has a 0. With the bits below
    # that one cleared, `high` is therefore still above `low - 1`.
    zeros = ((low - 1) ^ high).bit_length() - 1
    return (high >> zeros) << zeros
