"""Find the integers behind scaled weights, and behind scores that each class scales its own way."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.model.layer import MAX_WEIGHT_BITS, Layer

Integers = NDArray[np.int64]
Reals = NDArray[np.float64]

ROUNDING = 2.0**-21
"""The relative error that a few steps in single precision leave."""

_LARGEST_WEIGHT = (1 << (MAX_WEIGHT_BITS - 1)) - 1
# The most scores that are ranked, and the most pairs of a scale and a class that are tried.
_MAX_ENTRIES = 1 << 20
_SCALES_TRIED = 400


def common_step(row: Reals, error: float = ROUNDING / 2) -> float | None:
    """The largest step of which every value in `row` is a whole multiple, to a relative `error`.

    It is None if the multiples would not fit in 16 bits. Whole numbers may take up to 24.
    """
    sizes = np.unique(np.abs(row))
    largest = sizes[-1]
    if largest <= _LARGEST_WEIGHT and (sizes == np.rint(sizes)).all():
        return float(np.gcd.reduce(sizes.astype(np.int64)) or 1)

    # The largest value is some whole number of steps. Each other value rules out the counts that
    # would not make it whole too. Most weights are narrow, so the small counts are tried first.
    for limit in (1 << 3, 1 << 8, 1 << 15):
        counts = np.arange(1, limit + 1)
        for share in sizes / largest:
            multiples = counts * share
            is_whole = np.abs(multiples - np.rint(multiples)) <= multiples * error
            counts = counts[is_whole]
            if not counts.size:
                break
        if counts.size:
            return float(largest / counts[0])
    return None


def common_steps(matrix: Reals, error: float) -> Reals | None:
    """The `common_step` of each row, or None if the `matrix` holds real numbers."""
    steps = np.empty(len(matrix))
    for unit, row in enumerate(matrix):
        if (step := common_step(row, error)) is None:
            return None
        steps[unit] = step

    multiples = np.rint(np.abs(matrix) / steps[:, None])
    if multiples.max() <= 1 << 8 or (matrix == np.rint(matrix)).all():
        return steps
    # Any two or three numbers are close to multiples of some fine step. So estimate the chance of
    # that in each row: the counts that were tried, times the chance that each other value fits.
    chance = 1.0
    for row in multiples:
        *others, count = np.unique(row)
        chance *= min(1, max(1, count) * np.prod([min(1, 2 * error * n) for n in others if n]))
    return steps if chance < 1e-4 else None


def is_straight(points: NDArray[Any], results: NDArray[Any]) -> bool:
    """Whether each column of `results` is a straight line in `points`, to within its precision."""
    if results.dtype.kind != "f":
        return False
    shares = ((points - points[0]) / (points[-1] - points[0])).reshape(len(points), -1)
    line = (1 - shares) * results[0] + shares * results[-1]
    precision = max(ROUNDING, float(np.finfo(results.dtype).eps))
    return bool((np.abs(results - line) <= 4 * precision * np.abs(results).max(axis=0)).all())


@dataclass(frozen=True, eq=False, kw_only=True)
class _Scores:
    """The class scores `slopes * (weights @ x) + offsets`, with every slope from 0 to 1."""

    weights: Integers
    slopes: Reals
    offsets: Reals
    max_sums: Integers


def argmax_layer(
    weights: Integers, max_sums: Integers, slopes: Reals, offsets: Reals, spare_bits: int
) -> Layer | None:
    """An integer layer with the argmax of `slopes * (weights @ x) + offsets`, or else None.

    Each class's `weights @ x` goes from minus to plus its `max_sums`, in steps of 2. Its weights
    are multiplied by a whole number, which is its slope times a *scale*, rounded. That leaves them
    `spare_bits` short of the widest. Scores that differ only by rounding may swap places.
    """
    # Negative slopes move into the weights. Dividing every score by one number keeps the argmax.
    weights = weights * np.sign(slopes).astype(np.int64)[:, None]
    steepest = np.abs(slopes).max() or 1
    slopes = np.abs(slopes) / steepest
    offsets = offsets / steepest
    if step := common_step(slopes):
        slopes = np.rint(slopes / step) * step  # This removes their rounding noise.
    scores = _Scores(weights=weights, slopes=slopes, offsets=offsets, max_sums=max_sums)

    # The scales run up to where the weights just fit, with 1% to spare for rounding.
    largest_weight = max(1, (np.abs(weights).max(axis=1) * slopes).max())
    largest_scale = max(1, (_LARGEST_WEIGHT >> spare_bits) / largest_weight / 1.01)
    scales = np.unique(np.geomspace(1, largest_scale, _SCALES_TRIED).astype(np.int64))
    return _layer_with_same_ranking(scores, scales) or _layer_with_same_scores(scores, scales)


def _layer_with_same_ranking(scores: _Scores, scales: Integers) -> Layer | None:
    """Rank every sum of every class by its score, and find the first scale that can keep that."""
    max_sums = scores.max_sums
    if max_sums.sum() > _MAX_ENTRIES:
        return None

    # There is an entry for each class and each sum.
    classes = np.repeat(np.arange(len(max_sums)), max_sums + 1)
    sums = np.concatenate([np.arange(-most, most + 1, 2) for most in max_sums])
    values = scores.slopes[classes] * sums + scores.offsets[classes]
    noise = ROUNDING * (1 + np.abs(scores.offsets).max())
    ranking = _ranking(values, classes, noise)
    if ranking is None:
        return None
    classes = classes[ranking]
    sums = sums[ranking]

    for scale in scales:
        factors = np.rint(scale * scores.slopes).astype(np.int64)
        biases = _biases_for_ranking(factors[classes] * sums, classes, len(max_sums))
        if biases is not None:
            centre = (biases.max() + biases.min()) // 2
            return Layer(scores.weights * factors[:, None], biases - centre)
    return None


def _layer_with_same_scores(scores: _Scores, scales: Integers) -> Layer | None:
    """Find a scale at which rounding the slopes and offsets adds no more than the graph's noise.

    This is for scores that lie too densely to be ranked.
    """
    slopes = scores.slopes
    offsets = scores.offsets
    max_sums = scores.max_sums
    # Large scales round best, so as many of the largest as is affordable are tried too.
    largest_scales = np.arange(scales[-1], 0, -1)[: _MAX_ENTRIES // len(slopes)]
    scales = np.union1d(scales, largest_scales)

    # These have a row for each scale, and a column for each class.
    factors = scales[:, None] * slopes
    biases = scales[:, None] * (offsets - offsets.max())
    score_errors = np.abs(factors - np.rint(factors)) * max_sums + np.abs(biases - np.rint(biases))
    errors = score_errors.max(axis=1) / scales

    # All errors well below the noise count as equal, so that the smallest such scale wins.
    noise = ROUNDING * (slopes * max_sums + np.abs(offsets)).max()
    best = np.argmin(np.maximum(errors, noise / 4))
    inputs = scores.weights.shape[1]
    if errors[best] > noise * np.sqrt(inputs):
        return None
    whole_factors = np.rint(factors[best]).astype(np.int64)
    return Layer(scores.weights * whole_factors[:, None], np.rint(biases[best]).astype(np.int64))


def _ranking(scores: Reals, classes: Integers, noise: float) -> NDArray[np.intp] | None:
    """The entries from loser to winner. Scores within `noise` tie, and the lowest class wins."""
    order = np.argsort(scores, kind="stable")
    rising = scores[order]
    # A new group of tied scores starts wherever the gap to the score below is more than noise.
    groups = np.cumsum(np.diff(rising, prepend=-np.inf) > noise)
    lowest_in_group = rising[np.searchsorted(groups, groups)]
    if (rising - lowest_in_group).max() > 16 * noise:
        return None  # The scores are so dense that rounding decides between them.
    return order[np.lexsort((-classes[order], groups))]


def _biases_for_ranking(sums: Integers, classes: Integers, count: int) -> Integers | None:
    """Biases for `count` classes with which each entry beats the one before it, or else None.

    Each pair of neighbours asks that `bias[winner] >= bias[loser] + lead`. Those are difference
    constraints, which the Bellman-Ford algorithm solves as longest paths.
    """
    losers, winners = classes[:-1], classes[1:]
    # The lower class wins a tie, so a higher one must be ahead by 1.
    leads = sums[:-1] - sums[1:] + np.where(winners > losers, 1, 0)

    # For each pair of classes, only the largest lead matters.
    pairs, pair_of_entry = np.unique(losers * count + winners, return_inverse=True)
    pair_losers, pair_winners = np.divmod(pairs, count)
    pair_leads = np.full(len(pairs), np.iinfo(np.int64).min)
    np.maximum.at(pair_leads, pair_of_entry, leads)

    biases = np.zeros(count, np.int64)
    for _ in range(count + 1):
        before = biases.copy()
        np.maximum.at(biases, pair_winners, before[pair_losers] + pair_leads)
        if (biases == before).all():
            return biases
    return None  # The biases still grow, so the constraints contradict each other.
