"""The rows that the search's trials learn from, and those that score them."""

import math
from typing import NamedTuple

import numpy as np

from hwmad.data.splits import first_copies, held_groups
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.training_set import TrainingSet

FOLDS = 5
_FOLDS_WITHOUT_BUDGET = 3
_FEWEST_ROWS_TO_SPLIT = 50
SMALL_TABLE_ROWS = 600
_ENOUGH_VALIDATION_ROWS = 2500
"""No further folds are run once this many rows have been validated on."""
_QUICK_CELLS = 300
"""Under such a budget every fold is run, since the trials are quick and vary the most."""
_MOST_VALIDATION_ROWS = 8000


class Fold(NamedTuple):
    """The indices of the rows that a trial learns from, and of those that score it."""

    training: Array
    validation: Array


def validation_folds(training_set: TrainingSet, random: np.random.Generator) -> list[Fold]:
    """Split the rows for stratified cross-validation. Copies of a row stay in one fold.

    If the rows have groups, those stay in one fold instead.

    A tiny table or a whole truth table has no rows to spare, so it is validated on itself.
    """
    codes = training_set.codes
    rows = np.arange(len(codes))
    if len(rows) < _FEWEST_ROWS_TO_SPLIT or _is_truth_table(codes):
        return [Fold(rows, rows)]

    original_of = first_copies(list(codes.T))
    shuffled = random.permutation(rows)
    distinct = shuffled[original_of[shuffled] == shuffled]
    if len(distinct) < _FEWEST_ROWS_TO_SPLIT:
        return [Fold(rows, rows)]

    # Sorted by class and then dealt out in turn, each class is spread evenly over the parts.
    first_targets = training_set.targets.reshape(len(rows), -1)[distinct, 0]
    by_class = distinct[np.argsort(first_targets, kind="stable")]
    parts = min(len(distinct), max(FOLDS, len(rows) // _MOST_VALIDATION_ROWS))

    is_thorough = training_set.settings.cells or len(rows) < SMALL_TABLE_ROWS
    most_folds = FOLDS if is_thorough else _FOLDS_WITHOUT_BUDGET
    count = min(most_folds, math.ceil(_ENOUGH_VALIDATION_ROWS * parts / len(rows)))
    if (training_set.settings.cells or math.inf) <= _QUICK_CELLS:
        count = most_folds
    masks = _whole_groups(training_set, parts, count, random) or [
        np.isin(original_of, by_class[part::parts]) for part in range(count)
    ]
    return [
        Fold(training=shuffled[~validates[shuffled]], validation=np.flatnonzero(validates))
        for validates in masks
    ]


def _whole_groups(
    training_set: TrainingSet, parts: int, count: int, random: np.random.Generator
) -> list[Array]:
    """Mark the rows of up to `count` of so many `parts`, each of which has whole groups.

    There are none if the rows have no groups, or if each group has a class that no other has.
    """
    groups = training_set.groups
    if groups is None:
        return []
    labels = np.unique(training_set.targets, axis=0, return_inverse=True)[1].ravel()
    is_free = np.ones(len(groups), dtype=bool)
    masks = []
    for part in range(count):
        # The last part would be all that is left, but every split keeps some of each class.
        share = 1 / max(2, parts - part)
        validates = np.zeros_like(is_free)
        seed = int(random.integers(2**63))
        validates[is_free] = held_groups(groups[is_free], labels[is_free], share, seed)
        if validates.any():
            masks.append(validates)
            is_free &= ~validates
    return masks


def _is_truth_table(codes: Array) -> bool:
    """Tell whether the rows are every combination of the fields' values, once each."""
    rows = len(codes)
    if rows > 2**16 or not 2 <= codes.shape[1] <= 16:
        return False
    combinations = math.prod(len(np.unique(column)) for column in codes.T)
    return combinations == rows and len(np.unique(codes, axis=0)) == rows
