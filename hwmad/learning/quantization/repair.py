"""Restore the decisions that rounding changed, by perceptron steps on the latent weights.

On a changed row, each hidden unit that disagrees with the real network's unit steps toward it, and
the last layer steps toward the real decision. The steps are small, so the weights that were closest
to rounding the other way are the ones that change.

A *gap* is how far, and which way, a sum must move to give the wanted result. It is 0 where the
result is right already.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Signals
from hwmad.learning.quantization.rounding import LatentLayer, largest_weight
from hwmad.learning.quantization.slots import Floats
from hwmad.learning.rules.task import to_signs
from hwmad.model.layer import sign
from hwmad.model.network import Network

_RATE = 0.3
"""The share of a gap that one step closes, before the factors that `repair` applies."""
_FEWEST_STEPS = 20
_MOST_STEPS = 400
_ADDITIONS = 3e9
"""The work that one call may take, which sets the number of steps between those limits."""
_OVERHEAD_ROWS = 200
"""Apart from its rows, a step costs about as much as this many more would."""


def repair(
    layers: list[LatentLayer],
    signals: NDArray[Any],
    real: Network,
    real_inputs: NDArray[Any],
    random: np.random.Generator,
) -> list[LatentLayer]:
    """Layers that decide some rows as the real network does, or else the closest that were found.

    Parameters
    ----------
    layers
        The rounded layers to start from. They are not changed.
    signals
        The rows to agree on, as those layers read them.
    real
        The network to agree with.
    real_inputs
        The same rows, as it reads them.
    random
        The source of the steps' sizes.
    """
    wanted_hidden = [sign(sums) for sums in real.trace(real_inputs)[:-1]]
    wanted_decisions = real.decide(real_inputs)
    first_inputs = signals.astype(np.float64)

    cost = sum(layer.slots.cost for layer in layers)
    affordable_steps = _ADDITIONS / cost / (len(signals) + _OVERHEAD_ROWS)
    steps = int(np.clip(affordable_steps, _FEWEST_STEPS, _MOST_STEPS))

    best = layers
    fewest_changed = len(signals)
    steps_wrong = np.zeros(len(signals))
    for _ in range(steps):
        inputs, sums = forward(layers, first_inputs)
        readout_gaps = _readout_gaps(sums[-1], wanted_decisions)
        changed = readout_gaps.any(axis=1)
        if changed.sum() <= fewest_changed:
            best = layers
            fewest_changed = changed.sum()
        if fewest_changed == 0:
            break

        gaps = [
            _sign_gaps(layer_sums[changed], wanted[changed])
            for layer_sums, wanted in zip(sums[:-1], wanted_hidden, strict=True)
        ]
        # The more hidden units are wrong on a row, the less the last layer is to blame.
        wrong_units = sum(np.count_nonzero(gap, axis=1, keepdims=True) for gap in gaps)
        gaps.append(readout_gaps[changed] / (1 + 3 * wrong_units))

        # Steps grow for a row that stays wrong, and a random factor keeps them from cycling.
        steps_wrong = np.where(changed, steps_wrong + 1, 0)
        rates = _RATE * (1 + steps_wrong[changed, None] / 10).clip(max=8)
        layers = [
            _stepped(layer, x[changed], gap * rates * random.random(gap.shape))
            for layer, x, gap in zip(layers, inputs, gaps, strict=True)
        ]
    return best


def forward(layers: list[LatentLayer], x: Floats) -> tuple[list[Floats], list[Floats]]:
    """The inputs and the sums of each of the `layers` on the rows `x`, with the weights rounded."""
    inputs = []
    sums = []
    for layer in layers:
        inputs.append(layer.ties.inputs.totals(x))
        sums.append(layer.sums(inputs[-1]))
        x = sign(sums[-1]).astype(np.float64)
    return inputs, sums


def _sign_gaps(sums: Floats, wanted: Signals) -> Floats:
    """A sum of the wrong sign should move to the wanted output, +1 or -1."""
    return np.where(sign(sums) == wanted, 0, wanted - sums)


def _readout_gaps(sums: Floats, decisions: NDArray[Any]) -> Floats:
    """The gaps of the last layer's `sums`, where the wanted `decisions` are signs or classes."""
    are_signs = decisions.ndim == 2
    if are_signs:
        return _sign_gaps(sums, to_signs(decisions))

    # The wanted class rises and the winner falls, each by half of what puts the wanted class ahead
    # by 1. Where they are the same class, the two moves cancel.
    rows = np.arange(len(sums))
    winners = sums.argmax(axis=1)
    half = (sums[rows, winners] - sums[rows, decisions] + 1) / 2
    gaps = np.zeros_like(sums)
    gaps[rows, decisions] += half
    gaps[rows, winners] -= half
    return gaps


def _stepped(layer: LatentLayer, x: Floats, moves: Floats) -> LatentLayer:
    """`layer` after the step `w += c·x` that would move each sum by `moves` (normalized LMS).

    A unit that has a move on several rows of `x` takes the mean of their steps. So do the weights
    of a run of units, although each has its own bias.
    """
    centred = x - layer.mean_input
    # The bias's input is as large as a typical one, so that it takes its share of a step.
    squared_lengths = (centred**2).sum(axis=1, keepdims=True) + layer.input_variance
    rows_of_unit = np.count_nonzero(moves, axis=0).clip(1)
    steps = moves / squared_lengths / rows_of_unit
    mean_sum = layer.mean_sum + layer.input_variance * steps.sum(axis=0)

    runs = layer.ties.units
    moving_units = runs.totals(np.array([moves.any(axis=0)], np.float64))
    steps = runs.totals(steps) / moving_units.clip(1)
    limit = largest_weight(layer.bits) + 0.5
    latent = layer.latent + layer.slots.correlations(steps, centred) * layer.connected
    return replace(layer, latent=latent.clip(-limit, limit), mean_sum=mean_sum)
