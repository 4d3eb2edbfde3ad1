"""Rosenblatt's perceptron, for one layer: `w += ρ·(d - y)·x`."""

import numpy as np

from hwmad.compiled import kernel
from hwmad.learning.rules.adaline import add, dot
from hwmad.learning.rules.epochs import run_epochs
from hwmad.learning.rules.task import AnyArray, Learned, Matrix, Task


@kernel()
def adapt(
    weights: Matrix, inputs: AnyArray, wanted: AnyArray, order: AnyArray, rate: float
) -> None:
    """Present each sample once.

    Parameters
    ----------
    weights
        The layer, which is changed in place.
    inputs, wanted
        The samples, as `Task.inputs` and `Task.wanted`.
    order
        The rows to present.
    rate
        ρ.
    """
    for row in order:
        x = inputs[row]
        for unit in range(len(weights)):
            w = weights[unit]
            d = wanted[row, unit]
            y = 1 if dot(w, x) >= 0 else -1
            if y != d:
                add(w, rate * (d - y), x)


def learn(task: Task, *, rate: float, epochs: int) -> Learned:
    """Train one layer on `task` for at most `epochs` epochs, and keep the best of them.

    The weights start at zero, so `rate` only rescales them. Rounding aside, it changes no decision.
    """
    weights = np.zeros((task.outputs, task.inputs.shape[1]))

    def run_epoch(_epoch: int, order: AnyArray) -> None:
        adapt(weights, task.inputs, task.wanted, order, rate)

    return run_epochs(task, epochs, [weights], run_epoch, keep="first fit")
