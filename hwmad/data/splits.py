"""Hold rows out so that the accuracy on them stands for the accuracy on new rows.

Each class gives its share of the rows, and the copies of a row stay together.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.errors import HwmadError

Indices = NDArray[np.intp]

# The multiplier of Fibonacci hashing: 2**64 divided by the golden ratio.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HASH_SHIFT = np.uint64(29)


def first_copies(columns: Sequence[NDArray[Any]]) -> Indices:
    """For each row of the `columns`, the first row of which it is a copy, or else its own index.

    Equal rows are copies unless chance alone would repeat them, as it does in a table of a few
    coarse columns. There, new rows will repeat them too, so a model that has learned them by
    heart has learned something true.
    """
    count = len(columns[0])
    # In a random order, the first few columns already tell most rows apart. In the table's own
    # order they may not: an image begins with its blank margin.
    order = np.random.default_rng(0).permutation(len(columns))
    columns = [columns[index] for index in order]
    repeated, first_equal = _equal_rows(columns)

    # How often each repeated row would come up if the columns were independent.
    expected = np.full(len(repeated), float(count))
    for column in columns:
        if not (expected >= 1).any():
            break
        _, value_of_row, counts = np.unique(column, return_inverse=True, return_counts=True)
        expected *= counts[value_of_row[repeated]] / count

    is_copy = expected < 1
    first = np.arange(count)
    first[repeated[is_copy]] = first_equal[is_copy]
    return first


def _equal_rows(columns: Sequence[NDArray[Any]]) -> tuple[Indices, Indices]:
    """The rows that equal another, judged by a hash, and for each the first row that it equals."""
    rows = np.arange(len(columns[0]))
    hashes = np.zeros(len(rows), np.uint64)
    # After 4, 8, 16... columns, and after the last, the rows with a unique hash are dropped.
    # Sorting is too slow to do that after every column.
    checkpoints = {len(columns), *(4 << power for power in range(len(columns).bit_length()))}

    for done, column in enumerate(columns, 1):
        values = column[rows].astype(np.float64) + 0.0  # The sum gives -0.0 the bits of 0.0.
        mixed = hashes ^ (hashes >> _HASH_SHIFT)
        hashes = mixed * _HASH_MULTIPLIER + values.view(np.uint64)
        if done in checkpoints:
            _, group_of_row, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
            is_repeated = sizes[group_of_row] > 1
            rows = rows[is_repeated]
            hashes = hashes[is_repeated]

    _, first_of_group, group_of_row = np.unique(hashes, return_index=True, return_inverse=True)
    return rows, rows[first_of_group[group_of_row]]


def stratified_split(
    labels: NDArray[Any], share: float, seed: int, first: Indices | None = None
) -> tuple[Indices, Indices]:
    """Hold out about the same share of every class, and keep some rows of each.

    Parameters
    ----------
    labels
        The index of each row's class.
    share
        The share of the rows to hold out, from 0 to below 1.
    seed
        Decides which rows those are.
    first
        For each row, the row that it must stay with, as `first_copies` gives them. By default every
        row is on its own.

    Returns
    -------
    The indices of the rows that are kept, and of those that are held out. Both are sorted.
    """
    if not 0 <= share < 1:
        raise HwmadError(f"the holdout is a share from 0 to below 1, such as 0.2, not {share}")
    if first is None:
        first = np.arange(len(labels))

    # A row and its copies are a group, and the first of its rows stands for all of them.
    group_sizes = np.bincount(first, minlength=len(labels))
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    groups = shuffled[group_sizes[shuffled] > 0]
    by_class = groups[np.argsort(labels[groups], kind="stable")]
    class_ends = np.bincount(labels[groups]).cumsum()

    is_held = np.zeros(len(labels), dtype=bool)
    for class_groups in np.split(by_class, class_ends):
        wanted = round(share * group_sizes[class_groups].sum())
        small_enough = class_groups[group_sizes[class_groups] <= wanted]
        candidates = small_enough[: len(class_groups) - 1]  # At least one group is kept.
        is_held[candidates[group_sizes[candidates].cumsum() <= wanted]] = True

    # A class may have rows only among the copies of other classes' rows. If all of those were
    # held out, their groups go back.
    kept_of_class = np.bincount(labels, weights=~is_held[first])
    is_held[first[kept_of_class[labels] == 0]] = False
    return np.flatnonzero(~is_held[first]), np.flatnonzero(is_held[first])
