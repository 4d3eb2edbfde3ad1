"""Cut recordings into long stretches, for a class that has too few of them to split."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hwmad.data.streams.stream import Integers, changes

LARGE_SHARE = 0.35
"""A group with more than this share of a class's windows is too large to be set aside whole."""

_STRETCHES = 5
_FEWEST_WINDOWS_IN_A_STRETCH = 3
"""Counted without overlap. Shorter stretches would lose too many windows at their borders."""
_MOST_LOST_AT_LABELS = 0.1


@dataclass(frozen=True, eq=False, kw_only=True)
class Placed:
    """Windows in the order of their positions, each with its class and its group.

    Attributes
    ----------
    length
        The samples in a window.
    starts
        Where each window's samples are stored.
    positions
        Where it lies in time. Two windows share samples if these are less than `length` apart.
    labels, groups
        As in `Windows`.
    """

    length: int
    starts: Integers
    positions: Integers
    labels: Integers
    groups: Integers

    def take(self, which: NDArray[np.generic]) -> "Placed":
        """Only some of the windows: `which` holds indices or a mask."""
        arrays = ("starts", "positions", "labels", "groups")
        return replace(self, **{name: getattr(self, name)[which] for name in arrays})

    def apart(self) -> "Placed":
        """Without the windows that overlap an earlier one of another group."""
        return self.take(~_straddles(self.positions, self.groups, self.length))


def cut_large_groups(windows: Placed, largest: float, least_in_small: float = 1.0) -> Placed:
    """Cut groups into stretches, and drop the windows that straddle the new borders.

    Parameters
    ----------
    windows
        The windows. None overlaps one of another group.
    largest
        A group is cut if it has more than this share of a class's windows.
    least_in_small
        But not if the smaller groups have at least this share of that class between them.
    """
    groups = windows.groups.copy()
    for label in np.unique(windows.labels):
        in_class = windows.labels == label
        numbers, counts = np.unique(groups[in_class], return_counts=True)
        shares = counts / counts.sum()
        is_large = shares > largest
        if shares[~is_large].sum() >= least_in_small:
            continue
        for group, share in zip(numbers[is_large], shares[is_large], strict=True):
            members = _part_to_cut(windows, np.flatnonzero(groups == group), label)
            pieces = _piece_count(windows, members, math.ceil(_STRETCHES * share))
            groups[members] = groups.max() + 1 + np.arange(len(members)) * pieces // len(members)

    cut = replace(windows, groups=groups).apart()
    keeps_every_class = len(np.unique(cut.labels)) == len(np.unique(windows.labels))
    return cut if keeps_every_class else windows


def _part_to_cut(windows: Placed, members: Integers, label: int) -> Integers:
    """The `members` of a group that have the `label`, or all if those overlap others too often."""
    in_class = windows.labels[members] == label
    lost = _straddles(windows.positions[members], in_class, windows.length).sum()
    return members[in_class] if lost <= _MOST_LOST_AT_LABELS * in_class.sum() else members


def _piece_count(windows: Placed, members: Integers, most: int) -> int:
    steps = np.diff(windows.positions[members]).clip(max=windows.length)
    without_overlap = int(steps.sum()) // windows.length + 1
    return max(1, min(most, without_overlap // _FEWEST_WINDOWS_IN_A_STRETCH))


def _straddles(positions: Integers, groups: NDArray[np.generic], length: int) -> NDArray[np.bool_]:
    """Whether each window overlaps the last one before it that is of another group."""
    firsts = changes(groups)
    free_from = np.zeros(len(positions), np.int64)
    free_from[firsts] = positions[firsts - 1] + length
    return np.asarray(positions < np.maximum.accumulate(free_from))
