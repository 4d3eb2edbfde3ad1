"""The rows that the search's trials learn from, and those that score them."""

import math
from typing import NamedTuple

import numpy as np

from hwmad.data.splits import first_copies, held_groups
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.training_set import TrainingSet

FOLDS = 5
_FOLDS_WITHOUT_BUDGET = 3
FEWEST_ROWS_TO_SPLIT = 50
SMALL_TABLE_ROWS = 600
_ENOUGH_VALIDATION_ROWS = 2500
"""No further folds are run once this many rows have been validated on."""
_ENOUGH_ROWS_OF_A_CLASS = 100
"""Where a threshold is set, the rarest class needs this many too."""
_QUICK_CELLS = 300
"""Under such a budget every fold is run, since the trials are quick and vary the most."""
_MOST_VALIDATION_ROWS = 8000


class Fold(NamedTuple):
    """The indices of the rows that a trial learns from, and of those that score it."""

    training: Array
    validation: Array


def validation_folds(training_set: TrainingSet, random: np.random.Generator) -> list[Fold]:
    """Split the rows of a `training_set` for the search's trials, by `random`.

    A tiny table or a whole truth table has no rows to spare, so it is validated on itself.
    """
    rows = len(training_set.codes)
    parts = max(FOLDS, rows // _MOST_VALIDATION_ROWS)
    share = _ENOUGH_VALIDATION_ROWS / rows
    if training_set.goal.label is not None:
        share = max(share, _ENOUGH_ROWS_OF_A_CLASS / max(1, training_set.class_sizes.min()))

    is_thorough = training_set.settings.cells or rows < SMALL_TABLE_ROWS
    most_folds = FOLDS if is_thorough else _FOLDS_WITHOUT_BUDGET
    count = min(most_folds, math.ceil(share * parts - 1e-9))
    if (training_set.settings.cells or math.inf) <= _QUICK_CELLS:
        count = most_folds
    return split_rows(training_set, parts, count, random) or [
        Fold(np.arange(rows), np.arange(rows))
    ]


def split_rows(
    training_set: TrainingSet, parts: int, count: int, random: np.random.Generator
) -> list[Fold]:
    """Make folds of the first `count` of so many stratified `parts` of a `training_set`.

    Copies of a row stay in one part. If the rows have groups, those do instead. There are no folds
    if no rows can be spared. `random` chooses the rows.
    """
    codes = training_set.codes
    rows = np.arange(len(codes))
    if len(rows) < FEWEST_ROWS_TO_SPLIT or _is_truth_table(codes):
        return []

    original_of = first_copies(list(codes.T))
    shuffled = random.permutation(rows)
    distinct = shuffled[original_of[shuffled] == shuffled]
    if len(distinct) < FEWEST_ROWS_TO_SPLIT:
        return []

    # Sorted by class and then dealt out in turn, each class is spread evenly over the parts.
    first_targets = training_set.targets.reshape(len(rows), -1)[distinct, 0]
    by_class = distinct[np.argsort(first_targets, kind="stable")]
    parts = min(len(distinct), parts)

    masks = []
    if training_set.groups is not None:
        labels = np.unique(training_set.targets, axis=0, return_inverse=True)[1].ravel()
        masks = whole_groups(training_set.groups, labels, parts, count, random)
    masks = masks or [np.isin(original_of, by_class[part::parts]) for part in range(count)]
    return folds_of(masks, shuffled)


def folds_of(masks: list[Array], shuffled: Array) -> list[Fold]:
    """A fold for each of the `masks` of validation rows. It learns in the order of `shuffled`."""
    return [
        Fold(training=shuffled[~validates[shuffled]], validation=np.flatnonzero(validates))
        for validates in masks
    ]


def whole_groups(
    groups: Array, labels: Array, parts: int, count: int, random: np.random.Generator
) -> list[Array]:
    """Mark the rows of up to `count` of so many `parts`, each of which has whole `groups`.

    There are none if each group has a class among the `labels` that no other has. `random` chooses.
    """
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
