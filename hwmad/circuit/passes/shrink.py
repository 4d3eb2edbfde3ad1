"""Find smaller weights for a unit with few inputs, with exactly the same function."""

from functools import lru_cache

import numpy as np

from hwmad.circuit.passes.heap import digits
from hwmad.logic.tables import weighted_sums

MOST_INPUTS = 14
_LARGEST_TRIED = 24


@lru_cache(maxsize=1 << 14)
def shrink(weights: tuple[int, ...], threshold: int) -> tuple[tuple[int, ...], int]:
    """For positive weights over bits: the weights with the fewest digits found, some perhaps 0, and their threshold."""
    fires = weighted_sums(weights) >= threshold
    # A threshold function is fixed by how much each input matters, and equal influence allows equal weights.
    halves = (fires.reshape(-1, 2, 1 << index).sum(axis=(0, 2)) for index in range(len(weights)))
    influence = np.array([high - low for low, high in halves])
    guides = (influence / influence.max(), np.where(influence > 0, weights, 0) / max(weights))
    scaled = {
        tuple(np.rint(guide * largest).astype(int).tolist())
        for guide in guides
        for largest in range(1, min(max(weights), _LARGEST_TRIED) + 1)
    }
    scaled.add(tuple(np.where(influence > 0, weights, 0).tolist()))
    for candidate in sorted(scaled, key=_size):
        if _size(candidate) >= _size(weights):
            break
        sums = weighted_sums(candidate)
        if sums[~fires].max() < (lowest := sums[fires].min()):
            return candidate, int(lowest)
    return weights, threshold


def _size(weights: tuple[int, ...]) -> tuple[int, int, tuple[int, ...]]:
    return sum(len(digits(weight)) for weight in weights), sum(weights), weights
