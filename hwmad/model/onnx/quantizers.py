"""Find the quantizer that a graph applies to each real input, by running it.

The search is over numbers in single precision. Each has a *rank*, which counts them in order.
"""

from collections.abc import Callable

import numpy as np

from hwmad.data.quantizer import Quantizer, rounded
from hwmad.model.onnx.integers import ROUNDING, Integers, Reals
from hwmad.model.onnx.switches import bisect, differ, find_switches

Functions = Callable[[Reals], Reals]
"""Takes rows of values, with a column for each input, and gives what the graph makes of them."""

MAX_INPUT_BITS = 16

# A quantizer with more edges than this is tried at this many, and must be evenly spaced.
_MOST_EDGES = 255

# Rank 0 is zero, and rank 1 is 2**-60. Smaller numbers are left out, since they may underflow.
_RANK_OFFSET = int(np.float32(2**-60).view(np.int32)) - 1


def _ranks(values: Reals) -> Integers:
    bits = np.abs(values).astype(np.float32).view(np.int32).astype(np.int64)
    return np.asarray(np.sign(values).astype(np.int64) * np.maximum(bits - _RANK_OFFSET, 0))


def _values(ranks: Integers) -> Reals:
    magnitudes = (np.abs(ranks) + _RANK_OFFSET).astype(np.int32).view(np.float32)
    return np.asarray(np.sign(ranks) * magnitudes, np.float64)


def widest_range(functions: Functions, count: int) -> Reals:
    """The ends of the widest range on which each of `count` `functions` is worth searching.

    Far out, rounding ruins `x + (sign(x) - x)`. So a function gets the widest range round whose
    two ends it has settled on different results.
    """
    bounds = np.full(count, 2.0**22)
    for bound in 2.0 ** np.arange(4, 61, 2):
        around = np.full((3, count), bound) * [[1], [0.1], [11]]
        low, high = functions(np.stack([-around, around]))
        largest = np.maximum(np.abs(low[0]), np.abs(high[0]))
        is_moving = differ(low, low[0], largest) | differ(high, high[0], largest)
        bounds[~is_moving.any(axis=0) & differ(low[0], high[0], largest)] = bound
    return np.stack([-bounds, bounds])


def find_quantizers(functions: Functions, ends: Reals) -> list[Quantizer] | None:
    """For each of the `functions`, a quantizer on whose code alone it depends between its `ends`.

    Either they have few levels, or each is a straight line in its code. If neither, this is None.
    """
    first, last = _ranks(ends)

    def by_rank(ranks: Integers) -> Reals:
        return functions(_values(ranks))

    switches = find_switches(lambda index: by_rank(first + index), last - first, is_centred=False)
    if switches is None:
        return _staircases(by_rank, first, last)
    edges = np.where(switches.is_constant, 0, _values(first[switches.owner] + switches.at))
    groups = [tuple(each) for each in np.split(edges, np.flatnonzero(switches.is_first)[1:])]
    made = {group: Quantizer(0, len(group), edges=_short(np.array(group))) for group in set(groups)}
    return [made[group] for group in groups]


def _staircases(
    functions: Callable[[Integers], Reals], first: Integers, last: Integers
) -> list[Quantizer] | None:
    """The quantizers of `functions` that climb in equal stairs from rank `first` to `last`."""
    direction = np.where(functions(last) < functions(first), -1, 1)
    low, high = direction * functions(np.stack([first, last]))

    def first_above(levels: Reals) -> Integers:
        below, above = (np.broadcast_to(end, levels.shape) for end in (first, last))
        return bisect(lambda ranks: direction * functions(ranks) > levels, below, above)

    # The levels at the ends are most precise just beyond the stairs.
    start, end = _values(first_above(low + np.outer([0.001, 0.999], high - low)))
    first = np.maximum(first, _ranks(start - (end - start)) - 1)
    last = np.minimum(last, _ranks(end + (end - start)) + 1)
    low, high = direction * functions(np.stack([first, last]))

    # The height of a stair is measured where it is most precise, which is nearest to zero.
    margin = (high - low) / 4 / 2**MAX_INPUT_BITS
    edge = first_above(np.clip(margin, low + margin, high - margin))
    height = np.where(high > low, direction * (functions(edge) - functions(edge - 1)), 1)
    counts = np.maximum(1, np.rint((high - low) / height))
    if not (counts < 2**MAX_INPUT_BITS).all():
        return None

    # These have a column for each function. `edges` are where it reaches each of the `stairs`.
    stairs = np.rint(np.linspace(1, counts, min(int(counts.max()), _MOST_EDGES)))
    edges = first_above(low + (stairs - 0.5) * (high - low) / counts)

    # The code is the graph's own integer, unless that would take more bits than counting from 0.
    own = np.rint(low / height)
    size = np.exp2(np.ceil(np.log2(counts + 1)))
    fits = np.where(own < 0, (own >= -size / 2) & (own + counts < size / 2), own + counts < size)
    codes = stairs + np.where(fits, own, 0)

    # Most graphs treat all their inputs alike, so each different column is fitted once.
    columns, which = np.unique(np.vstack([codes, edges]).T, axis=0, return_inverse=True)
    fitted = [_fit(*np.split(column.astype(np.int64), 2)) for column in columns]
    quantizers = [quantizer for index in which if (quantizer := fitted[index])]
    return quantizers if len(quantizers) == len(which) else None


def _fit(codes: Integers, ranks: Integers) -> Quantizer | None:
    """The quantizer that reaches `codes` at `ranks`: with a step if one is exact, or else edges."""
    codes, kept = np.unique(codes, return_index=True)
    edges = _values(ranks[kept])
    lowest, highest = int(codes[0]) - 1, int(codes[-1])
    is_complete = len(codes) == highest - lowest

    if edges[-1] > edges[0]:
        # A code begins half a step before its own value.
        halves = codes - 0.5
        step = (edges[-1] - edges[0]) / (halves[-1] - halves[0])
        zero_point = float(halves[0] - edges[0] / step)
        noise = ROUNDING * (np.abs(halves).max() + abs(zero_point))
        if abs(zero_point - round(zero_point)) <= noise:
            zero_point = float(round(zero_point))

        # The step is known only to within rounding, so its neighbours are tried too.
        steps = _values(_ranks(np.array(step)) + np.array([0, -1, 1, -2, 2]))
        just_below = _values(ranks[kept] - 1)
        for tried in _short(steps):
            reaches = rounded(edges, tried, zero_point) == codes
            if (reaches & (rounded(just_below, tried, zero_point) < codes)).all():
                return Quantizer(lowest, highest, tried, zero_point)
        if not is_complete and np.abs(edges / step + zero_point - halves).max() <= 4 * noise:
            return Quantizer(lowest, highest, _short(steps)[0], zero_point)

    return Quantizer(lowest, highest, edges=_short(edges)) if is_complete else None


def _short(values: Reals) -> tuple[float, ...]:
    """The shortest decimal numbers that equal the `values` in single precision."""
    return tuple(values.astype(np.float32).astype(str).astype(float).tolist())
