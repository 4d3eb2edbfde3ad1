"""The inner loop of Madaline Rule II: trial inversions, then an update that the caller supplies.

A *trial* inverts the outputs of a few hidden units, and is kept if fewer outputs are then wrong.
The least confident units are tried first, since flipping them disturbs the other samples least.
This is Widrow's principle of minimal disturbance.

The kernels share these arrays:

    weights   the whole network, flat: layer after layer and unit after unit, each bias last
    sizes     the number of inputs, then of units in each layer
    signals   row k is the input of layer k, and ends in a 1. The last row is the outputs
    sums      row k is the sums of layer k
    usage     row k counts how often each unit of layer k has been adapted
    tally     one `TALLY` record

Indices into `weights` are cast to uint64. Numba then leaves out its test for a negative index,
which would keep the loops from being vectorized.
"""

from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from numba import from_dtype, types, uint64

from hwmad.compiled import kernel
from hwmad.learning.rules.adaline import dot
from hwmad.learning.rules.task import AnyArray

UPDATE = types.float64(types.float64, types.float64, types.float64, types.float64[::1])
"""The signature of an update, (s, d, n, settings) -> c. The unit then takes the step `w += c·x`.

s is the unit's sum, d the output wanted, n the |x|² of its inputs, and `settings` are the update's
own numbers. It is called for every unit, and returns 0 for one that should stay as it is.
"""

TALLY = np.dtype(
    [
        ("additions", np.float64),  # Of a weight to a sum, or of a step to a weight.
        ("updates", np.float64),  # The times that a unit was adapted.
        ("step", np.float64),  # The total of |c| over those updates.
        ("confidence", np.float64),  # The total of |s| over those updates.
    ]
)
"""Running totals of a start's work, which the study reports."""


@cache
def trial_order(candidates: int, largest: int) -> AnyArray:
    """Every trial of at most `largest` of the `candidates` least confident units, in order.

    A trial is a mask, in which bit r stands for the unit of rank r, and rank 0 is the least
    confident. Single units come first, then pairs, then triples, each by the sum of their ranks.
    """
    masks = []
    for size in range(1, largest + 1):
        for ranks in sorted(combinations(range(candidates), size), key=sum):
            masks.append(sum(1 << rank for rank in ranks))
    return np.array(masks, dtype=np.int64)


@kernel(fastmath=True)
def _forward(
    weights: AnyArray,
    sizes: AnyArray,
    signals: AnyArray,
    sums: AnyArray,
    first_layer: int,
    wanted: AnyArray,
    tally: AnyArray,
) -> int:
    """Compute the layers from `first_layer` on, and count the outputs that are not as `wanted`."""
    offset = 0
    for layer in range(len(sizes) - 1):
        n = sizes[layer] + 1
        units = sizes[layer + 1]
        if layer >= first_layer:
            for unit in range(units):
                total = 0.0
                for i in range(n):
                    total += weights[uint64(offset + unit * n + i)] * signals[layer, i]
                sums[layer, unit] = total
                signals[layer + 1, unit] = 1.0 if total >= 0 else -1.0
            tally[0].additions += n * units
        offset += n * units

    wrong = 0
    for unit in range(len(wanted)):
        wrong += 1 if signals[-1, unit] != wanted[unit] else 0
    return wrong


@kernel()
def _rank(
    sums: AnyArray,
    usage: AnyArray,
    usage_exponent: float,
    units: int,
    ranked: AnyArray,
    confidences: AnyArray,
) -> None:
    """Fill `ranked` with one layer's least confident units, by an insertion sort.

    A unit that has often been adapted counts as more confident. `confidences` is scratch space.
    """
    confidences[:] = np.inf
    for unit in range(units):
        confidence = abs(sums[unit]) * (1 + usage[unit]) ** usage_exponent
        place = len(ranked) - 1
        if confidence < confidences[place]:
            while place > 0 and confidence < confidences[place - 1]:
                confidences[place] = confidences[place - 1]
                ranked[place] = ranked[place - 1]
                place -= 1
            confidences[place] = confidence
            ranked[place] = unit


@kernel()
def _invert(outputs: AnyArray, ranked: AnyArray, trial: int) -> None:
    """Invert those of one layer's `outputs` that the mask `trial` names. Twice undoes it."""
    for rank in range(len(ranked)):
        if (trial >> rank) & 1:
            outputs[ranked[rank]] *= -1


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
    offset = 0
    for layer in range(len(sizes) - 1):
        n = sizes[layer] + 1
        squared_length = dot(signals[layer, :n], signals[layer, :n])
        for unit in range(sizes[layer + 1]):
            step = update(sums[layer, unit], signals[layer + 1, unit], squared_length, settings)
            if step != 0:
                for i in range(n):
                    weights[uint64(offset + i)] += step * signals[layer, i]
                usage[layer, unit] += 1
                tally[0].additions += n
                tally[0].updates += 1
                tally[0].step += abs(step)
                tally[0].confidence += abs(sums[layer, unit])
            offset += n


def _present_signature(input_type: Any) -> Any:
    """A stated signature makes the update a function pointer, so one kernel serves every rule."""
    return types.int64[::1](
        types.FunctionType(UPDATE),  # update
        types.float64[::1],  # settings
        types.float64[::1],  # weights
        types.int64[::1],  # sizes
        input_type[:, ::1],  # inputs
        types.int8[:, ::1],  # targets
        types.int64[:, ::1],  # orders
        types.int64[::1],  # trials
        types.int64[::1],  # candidates
        types.float64[:, ::1],  # usage
        types.float64,  # usage_exponent
        from_dtype(TALLY)[::1],  # tally
    )


@cache
def analog_present() -> Any:
    """`present` for analog inputs. It is compiled at first use."""
    return kernel(_present_signature(types.float32), nogil=True)(present.py_func)


@kernel(_present_signature(types.int8), nogil=True)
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
    usage_exponent: float,
    tally: AnyArray,
) -> AnyArray:
    """Run epochs of Madaline Rule II, up to the first that has no mistake.

    Parameters
    ----------
    update, settings
        A function with the signature `UPDATE`, and the settings to call it with.
    weights, sizes, usage, tally
        As the module's docstring describes them. All but `sizes` are changed in place.
    inputs, targets
        The samples, as `Task.inputs` and `Task.wanted`.
    orders
        For each epoch, the rows to present.
    trials
        The masks from `trial_order`.
    candidates
        For each layer, how many of its least confident units may be inverted.
    usage_exponent
        A unit that has been adapted u times counts as (1 + u)**usage_exponent times as confident.

    Returns
    -------
    mistakes
        For each epoch that ran, the number of samples that were wrong when they were presented.
    """
    signals = np.empty((len(sizes), max(sizes) + 1))
    for layer in range(len(sizes)):
        signals[layer, sizes[layer]] = 1
    sums = np.empty(usage.shape)
    ranked = np.zeros(max(candidates), np.int64)
    scratch = np.empty(max(candidates))
    hidden_layers = len(sizes) - 2
    mistakes = np.zeros(len(orders), np.int64)

    for epoch in range(len(orders)):
        for row in orders[epoch]:
            wanted = targets[row]
            for i in range(sizes[0]):
                signals[0, i] = inputs[row, i]
            # Numba would compile `_forward` a second time for a literal 0.
            wrong = _forward(weights, sizes, signals, sums, np.int64(0), wanted, tally)
            if wrong == 0:
                continue
            mistakes[epoch] += 1

            for layer in range(hidden_layers):
                _rank(sums[layer], usage[layer], usage_exponent, sizes[layer + 1], ranked, scratch)
                for trial in trials:
                    # The list of trials is made for the widest layer.
                    fits_this_layer = (trial >> candidates[layer]) == 0
                    if wrong > 0 and fits_this_layer:
                        _invert(signals[layer + 1], ranked, trial)
                        after = _forward(weights, sizes, signals, sums, layer + 1, wanted, tally)
                        if after < wrong:
                            wrong = after
                        else:
                            _invert(signals[layer + 1], ranked, trial)
                # The later layers may still hold the results of a trial that was undone.
                _forward(weights, sizes, signals, sums, layer + 1, wanted, tally)

            # The hidden units now hold the outputs to learn. Give the last layer its own.
            for unit in range(len(wanted)):
                signals[-1, unit] = wanted[unit]
            _adapt(update, settings, weights, sizes, signals, sums, usage, tally)

        if mistakes[epoch] == 0:
            return mistakes[: epoch + 1]
    return mistakes
