"""Find where functions of one value change their result, by running them.

The steps of a stage are never analysed. So they may be spelled in any way, need not be monotonic,
and round just as they do in the graph.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.model.onnx.integers import Integers, Reals
from hwmad.model.onnx.tensors import MAX_VALUES

MAX_LEVELS = 8
"""The most levels of an activation, as the mean over a layer, of those that a sum can reach."""

_SAMPLES = 1025

# `x + (sign(x) - x)` is only nearly ±1. Results that differ by less than this share are one level.
_SAME_LEVEL = 2.0**-10


class Switches(NamedTuple):
    """Function number `owner` changes its result from `before` to `after` at the index `at`.

    The entries are sorted by owner, and then by index. A constant function has one, at index 0.
    """

    owner: Integers
    at: Integers
    before: Reals
    after: Reals

    @property
    def is_constant(self) -> NDArray[np.bool_]:
        """For each entry, whether it stands for a constant function."""
        return np.asarray(self.before == self.after)

    @property
    def is_first(self) -> NDArray[np.bool_]:
        """For each entry, whether it is its owner's first."""
        return np.diff(self.owner, prepend=-1) > 0


def differ(left: Reals, right: Reals, largest: Reals) -> NDArray[np.bool_]:
    """Where two results are different levels of functions that reach the magnitudes `largest`."""
    return np.asarray(~(np.abs(left - right) <= _SAME_LEVEL * largest))  # A NaN differs too.


def find_switches(
    functions: Callable[[Integers], Reals],
    last: Integers,
    *,
    most_levels: int = MAX_LEVELS,
    narrowest: Integers | int = 0,
    is_centred: bool = True,
) -> Switches | None:
    """The switches of several functions at once, or None if they have too many levels.

    Parameters
    ----------
    functions
        Takes rows of indices, with a column for each function, and gives their results.
    last
        For each function, its last index. The first is 0.
    most_levels
        The most levels that the functions may have, on average.
    narrowest
        A level that lasts for no more indices than this is passed over.
    is_centred
        As for `sampled_indices`. Bisection finds each switch between those.
    """
    indices = sampled_indices(last, is_centred=is_centred)
    results = functions(indices)
    largest = np.abs(results).max(axis=0)
    owners = np.arange(len(last))

    def has_left(level: Reals, index: Integers) -> NDArray[np.bool_]:
        return differ(functions(index), level, largest)

    found = []
    allowed = (most_levels - 1) * len(last)
    is_constant = np.ones(len(last), bool)
    reached = np.zeros_like(last)
    level = results[0]
    # Each round finds the next switch of every function that has one.
    while (is_other := (indices > reached) & differ(results, level, largest)).any():
        is_active = is_other.any(axis=0)
        is_constant &= ~is_active
        allowed -= int(is_active.sum())
        if allowed < 0:
            return None

        sample = is_other.argmax(axis=0)
        above = np.where(is_active, indices[sample, owners], last)
        below = np.where(is_active, np.maximum(indices[sample - 1, owners], reached), last)
        at = bisect(partial(has_left, level), below, above)

        reached = np.minimum(at + narrowest, last)
        before, level = functions(np.stack([np.maximum(at - 1, 0), reached]))
        found.append([part[is_active] for part in (owners, at, before, level)])

    usual = np.median(results[:, is_constant], axis=0)
    found.append([owners[is_constant], np.zeros_like(last[is_constant]), usual, usual])
    owner, at, before, after = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(owner, kind="stable")
    return Switches(owner[order], at[order], before[order], after[order])


def bisect(
    has_passed: Callable[[Integers], NDArray[np.bool_]], below: Integers, above: Integers
) -> Integers:
    """For each of many tests, the first index after `below` at which it holds, or `above`."""
    while (is_open := above - below > 1).any():
        middle = below + (above - below) // 2
        holds = has_passed(middle) & is_open
        below = np.where(holds, below, middle)
        above = np.where(holds, middle, above)
    return above


def sampled_indices(last: Integers, *, is_centred: bool = True) -> Integers:
    """Rising indices from 0 to each `last`, with a row for each sample. A short range has them all.

    Sums gather round the middle of their range, so if `is_centred` the samples are closest there.
    """
    samples = min(_SAMPLES, max(3, MAX_VALUES // 2 // len(last)))
    indices = np.minimum(np.arange(min(last.max() + 1, samples))[:, None], last)
    shares = (1 + np.linspace(-1, 1, samples) ** (3 if is_centred else 1)) / 2
    if (is_long := last >= samples).any():
        spread = np.rint(np.outer(shares, last)).astype(np.int64)
        np.copyto(indices, np.minimum(spread, last), where=is_long)
    return np.asarray(indices)
