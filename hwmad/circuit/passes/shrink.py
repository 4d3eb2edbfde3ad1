"""Find smaller weights for a unit with few inputs, with exactly the same function.

Many sets of weights give one threshold function. For example, `9a + 10b + 11c >= 19` is the
majority `a + b + c >= 2`, whose heap has three bits and not seven.

Candidates come from scaling two guides down and rounding them. One guide is the weights
themselves. The other is the influence of each input, which is the number of cases in which that
input decides the result. The influences are a form of the function's Chow parameters, and are
roughly proportional to good weights. A candidate is accepted only if it gives the same result on
every row of the truth table.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.circuit.passes.heap import signed_digits
from hwmad.logic.tables import weighted_sums

MOST_SHRUNK_INPUTS = 14
"""A unit with more inputs is not shrunk, because its truth table takes too long to go through."""

_LARGEST_WEIGHT_TRIED = 24


class ThresholdFunction(NamedTuple):
    """It is 1 when the `weights` of the inputs that are 1 add up to at least the `threshold`."""

    weights: tuple[int, ...]
    threshold: int


@lru_cache(maxsize=1 << 14)
def shrink(weights: tuple[int, ...], threshold: int) -> ThresholdFunction:
    """The same function, with weights that have as few signed digits as could be found.

    Parameters
    ----------
    weights
        A positive weight for each input, of which there are at most `MOST_SHRUNK_INPUTS`.
    threshold
        From 1 to the sum of the weights, so that the function is not a constant.

    Returns
    -------
    ThresholdFunction
        An input that never matters has the weight 0.
    """
    fires = weighted_sums(weights) >= threshold
    size_to_beat = _size(weights)

    for candidate in sorted(_candidates(weights, fires), key=_size):
        if _size(candidate) >= size_to_beat:
            break
        sums = weighted_sums(candidate)
        lowest_firing = int(sums[fires].min())
        if sums[~fires].max() < lowest_firing:
            return ThresholdFunction(candidate, lowest_firing)
    return ThresholdFunction(weights, threshold)


def _candidates(weights: tuple[int, ...], fires: NDArray[np.bool_]) -> set[tuple[int, ...]]:
    """Weights that may give the truth table `fires`."""
    influences = np.array([_influence(fires, index) for index in range(len(weights))])
    useful_weights = np.where(influences > 0, weights, 0)

    candidates = {tuple(useful_weights.tolist())}
    for guide in (influences / influences.max(), useful_weights / max(weights)):
        for largest in range(1, min(max(weights), _LARGEST_WEIGHT_TRIED) + 1):
            candidates.add(tuple(np.rint(guide * largest).astype(int).tolist()))
    return candidates


def _influence(fires: NDArray[np.bool_], index: int) -> int:
    """For how many settings of the other inputs does the input `index` decide the result?"""
    # The middle axis is this input. Its weight is positive, so it can only turn the result on.
    when_0, when_1 = fires.reshape(-1, 2, 1 << index).sum(axis=(0, 2))
    return int(when_1 - when_0)


def _size(weights: tuple[int, ...]) -> tuple[int, int, tuple[int, ...]]:
    """Order weights by their heap bits, then by their sum. The weights themselves break a tie."""
    heap_bits = sum(len(signed_digits(weight)) for weight in weights)
    return heap_bits, sum(weights), weights
