"""The inner loop of Madaline Rule II: trial inversions, then an update that the caller supplies.

A network is one flat array of weights, layer after layer and unit after unit, each unit with its bias last.
`sizes` has the number of inputs, then of units in each layer. Row k of `signals` enters layer k and ends in a 1.
"""

from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from numba import from_dtype, types, uint64

from hwmad.compiled import kernel
from hwmad.learning.rules.task import AnyArray

UPDATE = types.float64(types.float64, types.float64, types.float64, types.float64[::1])
"""An update is a function (s, d, n, settings) -> c, and the unit then takes the step `w += c·x`."""

TALLY = np.dtype([(name, np.float64) for name in ("additions", "updates", "step", "confidence")])
"""Running totals: additions of a weight or a step, units adapted, and those units' |c| and |s|."""


@cache
def trial_order(candidates: int, largest: int) -> AnyArray:
    """Single units, then pairs, then triples. Bit r of a trial stands for the unit of rank r in confidence."""
    groups = (
        sorted(combinations(range(candidates), size), key=sum) for size in range(1, largest + 1)
    )
    return np.array(
        [sum(1 << rank for rank in trial) for group in groups for trial in group], dtype=np.int64
    )


@kernel(fastmath=True)
def forward(
    weights: AnyArray,
    sizes: AnyArray,
    signals: AnyArray,
    sums: AnyArray,
    first: int,
    wanted: AnyArray,
    tally: AnyArray,
) -> int:
    """Compute the layers from `first` on, and return the number of wrong outputs."""
    at = 0
    for layer in range(len(sizes) - 1):
        n, units = sizes[layer] + 1, sizes[layer + 1]
        if layer >= first:
            for unit in range(units):
                total = 0.0
                for i in range(n):
                    total += weights[uint64(at + unit * n + i)] * signals[layer, i]
                sums[layer, unit] = total
                signals[layer + 1, unit] = 1.0 if total >= 0 else -1.0
            tally[0].additions += n * units
        at += n * units
    wrong = 0
    for unit in range(len(wanted)):
        wrong += signals[-1, unit] != wanted[unit]
    return wrong


@kernel()
def _rank(
    sums: AnyArray, usage: AnyArray, bias: float, units: int, ranked: AnyArray, keys: AnyArray
) -> None:
    """Fill `ranked` with the least confident units, where an often-adapted unit counts as more confident."""
    keys[:] = np.inf
    for unit in range(units):
        key, place = abs(sums[unit]) * (1 + usage[unit]) ** bias, len(ranked) - 1
        if key < keys[place]:
            while place and key < keys[place - 1]:
                keys[place], ranked[place] = keys[place - 1], ranked[place - 1]
                place -= 1
            keys[place], ranked[place] = key, unit


@kernel()
def _invert(signals: AnyArray, ranked: AnyArray, trial: int) -> None:
    for rank in range(len(ranked)):
        if trial >> rank & 1:
            signals[ranked[rank]] *= -1


@kernel()
def _adapt(
    update: Any,
    settings: AnyArray,
    weights: AnyArray,
    sizes: AnyArray,
    signals: AnyArray,
    sums: AnyArray,
    usage: AnyArray,
    tally: AnyArray,
) -> None:
    """Offer every unit the update, toward the output that `signals` now holds for it."""
    at = 0
    for layer in range(len(sizes) - 1):
        n = sizes[layer] + 1
        for unit in range(sizes[layer + 1]):
            step = update(sums[layer, unit], signals[layer + 1, unit], float(n), settings)
            if step != 0:
                for i in range(n):
                    weights[uint64(at + i)] += step * signals[layer, i]
                usage[layer, unit] += 1
                tally[0].additions += n
                tally[0].updates += 1
                tally[0].step += abs(step)
                tally[0].confidence += abs(sums[layer, unit])
            at += n


_REALS, _INTEGERS, _SIGNS = types.float64[::1], types.int64[::1], types.int8[:, ::1]


# The stated signature makes the update a function pointer, so that one cached kernel serves every rule.
@kernel(
    _INTEGERS(
        *(
            types.FunctionType(UPDATE),
            _REALS,
            _REALS,
            _INTEGERS,
            _SIGNS,
            _SIGNS,
            types.int64[:, ::1],
            _INTEGERS,
        ),
        *(_INTEGERS, types.float64[:, ::1], types.float64, from_dtype(TALLY)[::1]),
    ),
    nogil=True,
)
def present(
    update: Any,
    settings: AnyArray,
    weights: AnyArray,
    sizes: AnyArray,
    inputs: AnyArray,
    targets: AnyArray,
    orders: AnyArray,
    trials: AnyArray,
    candidates: AnyArray,
    usage: AnyArray,
    usage_bias: float,
    tally: AnyArray,
) -> AnyArray:
    """Present the samples in each of `orders`, and return each epoch's mistakes. An epoch with none is the last."""
    signals, sums = np.empty((len(sizes), max(sizes) + 1)), np.empty(usage.shape)
    for layer in range(len(sizes)):
        signals[layer, sizes[layer]] = 1
    ranked, keys = np.zeros(max(candidates), np.int64), np.empty(max(candidates))
    mistakes = np.zeros(len(orders), np.int64)
    for epoch in range(len(orders)):
        for row in orders[epoch]:
            wanted = targets[row]
            for i in range(sizes[0]):
                signals[0, i] = inputs[row, i]
            wrong = forward(weights, sizes, signals, sums, np.int64(0), wanted, tally)
            if not wrong:
                continue
            mistakes[epoch] += 1
            for layer in range(len(sizes) - 2):
                _rank(sums[layer], usage[layer], usage_bias, sizes[layer + 1], ranked, keys)
                for trial in trials:
                    if wrong and not trial >> candidates[layer]:
                        _invert(signals[layer + 1], ranked, trial)
                        after = forward(weights, sizes, signals, sums, layer + 1, wanted, tally)
                        if after < wrong:
                            wrong = after
                        else:
                            _invert(signals[layer + 1], ranked, trial)
                forward(weights, sizes, signals, sums, layer + 1, wanted, tally)
            for unit in range(len(wanted)):
                signals[-1, unit] = wanted[unit]
            _adapt(update, settings, weights, sizes, signals, sums, usage, tally)
        if not mistakes[epoch]:
            return mistakes[: epoch + 1]
    return mistakes
