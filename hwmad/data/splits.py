"""Hold rows out so that the accuracy on them stands for the accuracy on new rows.

Each class gives its share of the rows, and the copies of a row stay together. So do the rows of a
group, such as a person, a machine or a recording.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.errors import HwmadError
from hwmad.wording import listed

Indices = NDArray[np.intp]

# The multiplier of Fibonacci hashing: 2**64 divided by the golden ratio.
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
HASH_SHIFT = np.uint64(29)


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
        mixed = hashes ^ (hashes >> HASH_SHIFT)
        hashes = mixed * HASH_MULTIPLIER + values.view(np.uint64)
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
    _check_share(share)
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


def _check_share(share: float) -> None:
    if not 0 <= share < 1:
        raise HwmadError(f"the holdout is a share from 0 to below 1, such as 0.2, not {share}")


def group_split(
    groups: NDArray[Any],
    labels: NDArray[Any],
    classes: Sequence[str],
    share: float,
    seed: int,
    notes: list[str],
) -> tuple[Indices, Indices]:
    """Hold out whole groups, as near as they come to a share of every class, and keep some of each.

    Parameters
    ----------
    groups, labels
        Each row's group, and its index into `classes`. A group may have rows of several classes.
    classes
        The names of the classes.
    share, seed
        As for `stratified_split`.
    notes
        Gets a sentence if some classes have no row that is held out.

    Returns
    -------
    The indices of the rows that are kept, and of those that are held out. Both are sorted.
    """
    _check_share(share)
    is_held = held_groups(groups, labels, share, seed) if share else np.zeros(len(labels), bool)
    untested = [classes[index] for index in np.setdiff1d(labels, labels[is_held])]
    if untested and is_held.any():
        notes.append(
            f"Nothing could be held out of the classes {listed(untested, 6)}, so the accuracy "
            "says nothing of them."
        )
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)


def held_groups(
    groups: NDArray[Any], labels: NDArray[Any], share: float, seed: int
) -> NDArray[np.bool_]:
    """Whether each row is held out by `group_split`, which has the same parameters.

    It goes through the groups at random, and takes each that brings the classes nearer the share.
    """
    _, groups = np.unique(groups, return_inverse=True)
    totals = np.bincount(labels)
    pairs, counts = np.unique(groups * len(totals) + labels, return_counts=True)
    group_of_pair, class_of_pair = np.divmod(pairs, len(totals))
    bounds = np.searchsorted(group_of_pair, np.arange(groups.max() + 2))

    held_rows = np.zeros_like(totals)
    is_held = np.zeros(len(bounds) - 1, dtype=bool)
    least_harmful = (np.inf, -1)
    for group in np.random.default_rng(seed).permutation(len(is_held)).tolist():
        own = slice(bounds[group], bounds[group + 1])
        classes = class_of_pair[own]
        before = held_rows[classes] / totals[classes]
        after = (held_rows[classes] + counts[own]) / totals[classes]
        if after.max() == 1:
            continue
        harm = ((after - share) ** 2 - (before - share) ** 2).sum()
        least_harmful = min(least_harmful, (harm, group))
        if harm < 0:
            is_held[group] = True
            held_rows[classes] += counts[own]

    # If every group is far larger than the share, one of them is still better than none.
    if not is_held.any() and least_harmful[1] >= 0:
        is_held[least_harmful[1]] = True
    return is_held.take(groups)


def hold_out_groups(
    groups: NDArray[Any],
    labels: NDArray[Any],
    classes: Sequence[str],
    share: float,
    seed: int,
    notes: list[str],
) -> tuple[Indices, Indices]:
    """As `group_split`, for groups that the user named. If none can be spared, that is an error."""
    kept, held = group_split(groups, labels, classes, share, seed, notes)
    if share and not len(held):
        raise HwmadError(
            "no group can be held out, as each has a class that no other has: "
            "give more groups, or --test, or leave out --group"
        )
    if share:
        count = len(np.unique(groups[held]))
        notes.append(f"Held out whole: {count:,} of {len(np.unique(groups)):,} groups.")
    return kept, held
