"""Find out which windows of an array were cut from one recording with an overlap.

A window *follows* another if it starts with the samples that the other ends with. The rows may be
in any order.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.data.splits import HASH_MULTIPLIER, HASH_SHIFT
from hwmad.data.streams.stream import Integers

_LEAST_OVERLAP = 4
_LEAST_OVERLAP_SHARE = 1 / 8


class Chains(NamedTuple):
    """For each window, the `chain` of overlapping ones that it is in, and a `position`.

    The positions lie on one line, on which two windows overlap only if they share samples.
    """

    chain: Integers
    position: Integers


def find_chains(windows: NDArray[Any]) -> Chains:
    """Line up distinct `windows`, which have the shape (windows, samples, channels)."""
    count, length, _ = windows.shape
    following, steps = _successors(windows)
    _link_neighbours(windows, following, steps)

    chain = np.full(count, -1)
    position = np.zeros(count, np.int64)
    place = 0
    # Chains are walked from their first windows. One of a periodic signal may be a ring with none.
    is_followed_to = np.isin(np.arange(count), following)
    for first in np.argsort(is_followed_to, kind="stable").tolist():
        window = first
        while window >= 0 and chain[window] < 0:
            chain[window] = first
            position[window] = place
            place += steps[window]
            window = following[window]
        place += length
    return Chains(chain, position)


def _successors(windows: NDArray[Any]) -> tuple[Integers, Integers]:
    """The window that follows each one most closely, or -1, and by how many samples.

    A rolling hash runs along all windows at once, and is looked up among the hashes of their
    starts. So the time is linear in the samples.
    """
    count, length, _ = windows.shape
    span = max(_LEAST_OVERLAP, int(length * _LEAST_OVERLAP_SHARE))
    rolling = np.zeros(count, np.uint64)
    for sample in range(span):
        rolling = rolling * HASH_MULTIPLIER + _hashes(windows[:, sample])
    oldest_weight = np.uint64(pow(int(HASH_MULTIPLIER), span, 2**64))

    # A start that is flat, or that several windows have, says nothing of where it came from.
    keys, owners, repeats = np.unique(rolling, return_index=True, return_counts=True)
    is_flat = (windows[:, :span] == windows[:, :1]).all(axis=(1, 2))
    is_free = np.zeros(count, dtype=bool)
    is_free[owners[repeats == 1]] = True
    is_free &= ~is_flat

    following = np.full(count, -1)
    steps = np.zeros(count, np.int64)
    for step in range(1, length - span + 1):
        rolling = rolling * HASH_MULTIPLIER + _hashes(windows[:, step + span - 1])
        rolling -= oldest_weight * _hashes(windows[:, step - 1])
        nearest = np.searchsorted(keys, rolling).clip(max=len(keys) - 1)
        later = owners[nearest]
        is_candidate = (keys[nearest] == rolling) & is_free[later] & (following < 0)
        earlier = np.flatnonzero(is_candidate & (later != np.arange(count)))
        earlier = earlier[_overlap(windows, earlier, later[earlier], step)]
        following[earlier] = later[earlier]
        steps[earlier] = step
        is_free[later[earlier]] = False
    return following, steps


def _link_neighbours(windows: NDArray[Any], following: Integers, steps: Integers) -> None:
    """Where rows follow their neighbours, also link those that a quiet signal left in doubt."""
    rows = np.arange(len(windows) - 1)
    known_steps = steps[:-1][following[:-1] == rows + 1]
    if not len(known_steps):
        return
    step = int(np.bincount(known_steps).argmax())
    earlier = rows[(following[:-1] < 0) & ~np.isin(rows + 1, following)]
    earlier = earlier[_overlap(windows, earlier, earlier + 1, step)]
    following[earlier] = earlier + 1
    steps[earlier] = step


def _overlap(
    windows: NDArray[Any], earlier: Integers, later: Integers, step: int
) -> NDArray[np.bool_]:
    """Whether each of the `later` windows follows its `earlier` one by `step` samples."""
    ends = windows[earlier, step:]
    starts = windows[later, :-step]
    is_same = (ends == starts) | (np.isnan(ends) & np.isnan(starts))
    return np.asarray(is_same.all(axis=(1, 2)))


def _hashes(samples: NDArray[Any]) -> NDArray[np.uint64]:
    """A hash of each row of `samples`, which has the shape (windows, channels)."""
    hashes = np.zeros(len(samples), np.uint64)
    for bits in samples.astype(np.float64).view(np.uint64).T:
        hashes = (hashes + (bits ^ (bits >> HASH_SHIFT))) * HASH_MULTIPLIER
    return hashes
