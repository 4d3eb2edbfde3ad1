"""Hold rows out so that accuracy on them stands for accuracy on new rows: by class, and with copies together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.errors import HwmadError

Indices = NDArray[np.intp]

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def originals(columns: Sequence[NDArray[Any]]) -> Indices:
    """For each row, the first row of which it is a copy, or else itself.

    Equal rows are copies unless chance alone would repeat them, as it does in a table of a few coarse columns.
    There new rows will repeat them too, so a model that has learned them by heart has learned something true.
    """
    count = len(columns[0])
    # In any order but the table's, the first few columns already tell most rows apart. An image begins with its margin.
    columns = [columns[place] for place in np.random.default_rng(0).permutation(len(columns))]
    repeated, firsts = _equal_rows(columns)

    expected = np.full(
        len(repeated), float(count)
    )  # How often each would come if the columns were independent.
    for column in columns:
        if (expected >= 1).any():
            _, values, counts = np.unique(column, return_inverse=True, return_counts=True)
            expected *= counts[values[repeated]] / count

    first = np.arange(count)
    first[repeated[expected < 1]] = firsts[expected < 1]
    return first


def _equal_rows(columns: Sequence[NDArray[Any]]) -> tuple[Indices, Indices]:
    """The rows that equal another, by a hash, and for each of them the first that it equals."""
    rows = np.arange(len(columns[0]))
    hashes = np.zeros(len(rows), np.uint64)
    checks = {len(columns), *(4 << power for power in range(len(columns).bit_length()))}
    for done, column in enumerate(columns, 1):
        values = column[rows].astype(np.float64) + 0.0  # The sum makes -0.0 the same bits as 0.0.
        hashes = (hashes ^ hashes >> np.uint64(29)) * _MIXER + values.view(np.uint64)
        if done in checks:
            _, kinds, counts = np.unique(hashes, return_inverse=True, return_counts=True)
            still_equal = counts[kinds] > 1
            rows, hashes = rows[still_equal], hashes[still_equal]
    _, firsts, kinds = np.unique(hashes, return_index=True, return_inverse=True)
    return rows, rows[firsts[kinds]]


def stratified_split(
    labels: NDArray[Any], share: float, seed: int, first: Indices | None = None
) -> tuple[Indices, Indices]:
    """The rows kept and the rows held, each in order. Every class gives about `share` of its rows, and keeps some.

    Each row goes with the one that `first` names for it, as `originals` gives them.
    """
    if not 0 <= share < 1:
        raise HwmadError(f"the holdout is a share from 0 to below 1, such as 0.2, not {share}")
    first = np.arange(len(labels)) if first is None else first
    sizes = np.bincount(first, minlength=len(labels))
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    shuffled = shuffled[sizes[shuffled] > 0]
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]

    held = np.zeros(len(labels), dtype=bool)
    for rows in np.split(by_class, np.bincount(labels[shuffled]).cumsum()):
        wanted = round(share * sizes[rows].sum())
        rows = rows[sizes[rows] <= wanted][: len(rows) - 1]
        held[rows[sizes[rows].cumsum() <= wanted]] = True
    # A class may have rows only among the copies of other classes' rows.
    lacking = np.bincount(labels, ~held[first]) == 0
    held[first[lacking[labels]]] = False
    return np.flatnonzero(~held[first]), np.flatnonzero(held[first])
