"""A network in the form that other generators take: one sum a unit, and a level as its output.

hwmad holds an activation of several levels as Adalines with the same weights. To give a peer each
of those as a unit would be unfair, so they are put together again here.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from hwmad import Network


@dataclass(frozen=True)
class Activation:
    """A sum that reaches n of the rising `thresholds` has item n of the unsigned `levels`."""

    thresholds: list[int]
    levels: list[int]

    @property
    def width(self):
        return max(self.levels).bit_length()

    def __call__(self, sums):
        return np.array(self.levels)[np.searchsorted(self.thresholds, sums, side="right")]


@dataclass(frozen=True)
class LevelLayer:
    """Units whose sums are `weights` times the levels of the layer before.

    Under an argmax there are no `activations`, and the scores are `2 * sums + constants`.
    """

    weights: np.ndarray
    constants: np.ndarray | None = None
    activations: list[Activation] | None = None


def level_layers(network: Network) -> list[LevelLayer]:
    """The network's layers, without the hidden units that are constant or unread."""
    # Over bits of 0 and 1, `w·x + b` is `2·(w·bits) + b - Σw`.
    weights = [layer.weights for layer in network.layers]
    constants = [layer.biases - layer.weights.sum(axis=1) for layer in network.layers]
    for depth in range(len(weights) - 1):
        always = constants[depth] + 2 * np.minimum(weights[depth], 0).sum(axis=1) >= 0
        never = constants[depth] + 2 * np.maximum(weights[depth], 0).sum(axis=1) < 0
        constants[depth + 1] += 2 * weights[depth + 1] @ always
        weights[depth + 1] = weights[depth + 1] * ~(always | never)

    for depth in range(len(weights) - 1, 0, -1):
        read = weights[depth].any(axis=0)
        weights[depth] = weights[depth][:, read]
        weights[depth - 1] = weights[depth - 1][read]
        constants[depth - 1] = constants[depth - 1][read]

    layers = []
    for depth in range(len(weights) - 1):
        layer, weights[depth + 1], lowest = _joined(
            weights[depth], constants[depth], weights[depth + 1]
        )
        constants[depth + 1] += 2 * weights[depth + 1] @ lowest
        layers.append(layer)

    if network.readout == "argmax":
        return [*layers, LevelLayer(weights[-1], constants=constants[-1])]
    signs = [Activation([-(constant // 2)], [0, 1]) for constant in constants[-1].tolist()]
    return [*layers, LevelLayer(weights[-1], activations=signs)]


def _joined(weights, constants, next_weights):
    """Join the units that have one sum, and that the next layer reads in one proportion.

    Returns the layer, the next one's weights on its levels, and what each level 0 stands for.
    """
    groups = defaultdict(list)
    for unit, (row, column) in enumerate(zip(weights, next_weights.T, strict=True)):
        groups[_direction(row).tobytes(), _direction(column).tobytes()].append(unit)

    rows, columns, activations, lowest = [], [], [], []
    for units in groups.values():
        row = _divided(weights[units[0]], weights[units])
        column = _divided(next_weights[:, units[0]], next_weights[:, units])

        # Each unit makes the level rise by its step at its threshold, or else fall by it there.
        start = 0
        steps = defaultdict(int)
        for unit in units:
            scale = _ratio(weights[unit], row)
            step = _ratio(next_weights[:, unit], column)
            quotient = int(constants[unit]) // (2 * abs(scale))
            if scale > 0:
                steps[-quotient] += step
            else:
                start += step
                steps[quotient + 1] -= step

        thresholds = sorted(steps)
        values = np.cumsum([start, *(steps[threshold] for threshold in thresholds)])
        rows.append(row)
        columns.append(column)
        activations.append(Activation(thresholds, (values - values.min()).tolist()))
        lowest.append(values.min())
    return (
        LevelLayer(np.array(rows), activations=activations),
        np.array(columns).T,
        np.array(lowest),
    )


def _direction(vector):
    """The shortest integer vector along this one whose first weight is positive."""
    first = vector[np.argmax(vector != 0)]
    return vector // (np.gcd.reduce(vector) * np.sign(first) or 1)


def _divided(vector, parallel):
    """The longest vector in this one's direction of which all that are `parallel` are multiples."""
    return vector // (np.gcd.reduce(vector) or 1) * np.gcd.reduce(parallel, axis=None)


def _ratio(multiple, vector):
    at = np.argmax(vector != 0)
    return int(multiple[at] // vector[at]) if vector[at] else 1
