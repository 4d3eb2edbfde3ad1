"""The rows that the search's trials learn from, and those that score them."""

import math
from typing import NamedTuple

import numpy as np

from hwmad.data.splits import first_copies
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
    enough_folds = math.ceil(_ENOUGH_VALIDATION_ROWS * parts / len(rows))
    if (training_set.settings.cells or math.inf) <= _QUICK_CELLS:
        enough_folds = most_folds
    folds = []
    for part in range(min(most_folds, enough_folds)):
        validates = np.isin(original_of, by_class[part::parts])
        training = shuffled[~validates[shuffled]]
        folds.append(Fold(training=training, validation=np.flatnonzero(validates)))
    return folds


def _is_truth_table(codes: Array) -> bool:
    """Tell whether the rows are every combination of the fields' values, once each."""
    rows = len(codes)
    if rows > 2**16 or codes.shape[1] > 16:
        return False
    combinations = math.prod(len(np.unique(column)) for column in codes.T)
    return combinations == rows and len(np.unique(codes, axis=0)) == rows
