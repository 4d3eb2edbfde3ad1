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
    for row in order:
        x = inputs[row]
        for unit in range(len(weights)):
            w, d = weights[unit], wanted[row, unit]
            y = 1 if dot(w, x) >= 0 else -1
            if y != d:
                add(w, rate * (d - y), x)


def learn(task: Task, *, rate: float, epochs: int) -> Learned:
    w = np.zeros((task.wanted.shape[1], task.inputs.shape[1]))
    return run_epochs(
        task,
        epochs,
        [w],
        lambda _, order: adapt(w, task.inputs, task.wanted, order, rate),
        "first fit",
    )
