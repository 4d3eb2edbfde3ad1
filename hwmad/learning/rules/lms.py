"""The Widrow-Hoff rule, for one layer: `w += 2μ·(d - s)·x`.

On ±1 inputs it is stable for 0 < μ < 1/n. As μ decays, the weights converge to the Wiener solution.
"""

import numpy as np

from hwmad.compiled import kernel
from hwmad.errors import HwmadError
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
            add(w, 2 * rate * (d - dot(w, x)), x)


def learn(task: Task, *, rate: float | None, decay: float, epochs: int) -> Learned:
    n = task.inputs.shape[1]
    first, w = rate or 0.25 / n, np.zeros((task.wanted.shape[1], n))
    if first >= 1 / n:
        raise HwmadError(
            f"lms diverges at a rate of {first:g}: with {n - 1} inputs, give one below {1 / n:.3g}"
        )

    def epoch(index: int, order: AnyArray) -> None:
        adapt(w, task.inputs, task.wanted, order, first / (1 + decay * index))

    return run_epochs(task, epochs, [w], epoch, "last")
