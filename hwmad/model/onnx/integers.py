"""Find the integers behind scaled weights, and behind scores that each class scales in its own way."""

import numpy as np
from numpy.typing import NDArray

from hwmad.model.network import MAX_WEIGHT_BITS, Layer

Integers = NDArray[np.int64]
Reals = NDArray[np.float64]

ROUNDING = 2.0**-21
"""The relative error that a few steps in single precision leave."""

_LARGEST_WEIGHT = (1 << MAX_WEIGHT_BITS - 1) - 1
_MAX_SCORES = 1 << 20


def common_step(row: Reals) -> float | None:
    """The largest step of which every value is a whole multiple, or None where 16 bits hold no such multiples."""
    sizes = np.unique(np.abs(row))
    if sizes[-1] <= _LARGEST_WEIGHT and (sizes == np.rint(sizes)).all():
        return float(np.gcd.reduce(sizes.astype(np.int64)) or 1)
    for limit in (1 << 3, 1 << 8, 1 << 15):
        counts = np.arange(1, limit + 1)
        for share in sizes / sizes[-1]:
            multiples = counts * share
            counts = counts[np.abs(multiples - np.rint(multiples)) <= multiples * ROUNDING / 2]
            if not counts.size:
                break
        else:
            return float(sizes[-1] / counts[0])
    return None


def argmax_layer(weights: Integers, slopes: Reals, offsets: Reals) -> Layer | None:
    """An integer layer with the argmax of `slopes * (weights @ x) + offsets`, or None if none is found.

    Each class's weights are multiplied by a whole number. Scores that differ only by rounding may swap places.
    """
    weights, unit = weights * np.sign(slopes).astype(np.int64)[:, None], np.abs(slopes).max() or 1
    slopes, offsets = np.abs(slopes) / unit, offsets / unit
    if step := common_step(slopes):
        slopes = np.rint(slopes / step) * step
    largest = _LARGEST_WEIGHT / max(1, (np.abs(weights).max(axis=1) * slopes).max()) / 1.01
    scales = np.unique(np.geomspace(1, max(1, largest), 400).astype(np.int64))
    return _same_ranking(weights, slopes, offsets, scales) or _same_scores(
        weights, slopes, offsets, scales
    )


def _same_ranking(
    weights: Integers, slopes: Reals, offsets: Reals, scales: Integers
) -> Layer | None:
    """Rank every sum of every class by its score, and take the first scale at which biases can keep that ranking."""
    reach = np.abs(weights).sum(axis=1)
    if reach.sum() > _MAX_SCORES:
        return None
    classes = np.repeat(np.arange(len(reach)), reach + 1)
    sums = np.concatenate([np.arange(-most, most + 1, 2) for most in reach])
    ranking = _ranking(
        slopes[classes] * sums + offsets[classes], classes, ROUNDING * (1 + np.abs(offsets).max())
    )
    if ranking is None:
        return None
    classes, sums = classes[ranking], sums[ranking]
    for scale in scales:
        factors = np.rint(scale * slopes).astype(np.int64)
        biases = _biases(factors[classes] * sums, classes, len(reach))
        if biases is not None:
            return Layer(weights * factors[:, None], biases - (biases.max() + biases.min()) // 2)
    return None


def _same_scores(
    weights: Integers, slopes: Reals, offsets: Reals, scales: Integers
) -> Layer | None:
    """Where scores lie too densely to be ranked, round the slopes so finely that only rounding noise is left."""
    reach = np.abs(weights).sum(axis=1)
    scales = np.union1d(scales, np.arange(scales[-1], 0, -1)[: (1 << 20) // len(slopes)])
    factors, biases = scales[:, None] * slopes, scales[:, None] * (offsets - offsets.max())
    errors = (np.abs(factors - np.rint(factors)) * reach + np.abs(biases - np.rint(biases))).max(
        axis=1
    ) / scales
    noise = ROUNDING * (slopes * reach + np.abs(offsets)).max()
    best = np.argmin(np.maximum(errors, noise / 4))
    if errors[best] > noise * np.sqrt(weights.shape[1]):
        return None
    return Layer(
        weights * np.rint(factors[best, :, None]).astype(np.int64),
        np.rint(biases[best]).astype(np.int64),
    )


def _ranking(scores: Reals, classes: Integers, noise: float) -> NDArray[np.intp] | None:
    """The entries from loser to winner. Scores within `noise` tie, and the lowest class wins a tie."""
    order = np.argsort(scores, kind="stable")
    ties = np.cumsum(np.diff(scores[order], prepend=-np.inf) > noise)
    if (scores[order] - scores[order][np.searchsorted(ties, ties)]).max() > 16 * noise:
        return None  # The scores are so dense that rounding decides between them.
    return order[np.lexsort((-classes[order], ties))]


def _biases(sums: Integers, classes: Integers, count: int) -> Integers | None:
    """Biases with which each entry beats the one before it: difference constraints, solved as longest paths."""
    losers, winners = classes[:-1], classes[1:]
    pairs, pair = np.unique(losers * count + winners, return_inverse=True)
    leads = np.full(len(pairs), np.iinfo(np.int64).min)
    np.maximum.at(leads, pair, sums[:-1] - sums[1:] + (winners > losers))
    biases = np.zeros(count, np.int64)
    for _ in range(count + 1):
        before = biases.copy()
        np.maximum.at(biases, pairs % count, before[pairs // count] + leads)
        if (biases == before).all():
            return biases
    return None
