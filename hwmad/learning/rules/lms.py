"""The Widrow-Hoff least-mean-squares (LMS) rule, for one layer: `w += 2μ·(d - s)·x`.

It is stable for 0 < μ < 1/n, with the largest n of any sample. As μ decays, the weights converge to
the least-squares (Wiener) solution.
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
        μ.
    """
    for row in order:
        x = inputs[row]
        for unit in range(len(weights)):
            w = weights[unit]
            d = wanted[row, unit]
            add(w, 2 * rate * (d - dot(w, x)), x)


def learn(task: Task, *, rate: float | None, decay: float, epochs: int) -> Learned:
    """Train one layer from zero weights, and keep the last.

    Parameters
    ----------
    task
        The samples.
    rate
        μ in the first epoch, or None for a quarter of the limit of stability.
    decay
        After t epochs, μ is divided by 1 + decay·t.
    epochs
        The number of epochs.
    """
    inputs = task.signals.shape[1]
    n = 1 + float((task.signals**2).sum(axis=1).max() if task.analog else inputs)
    first_rate = rate or 0.25 / n
    if first_rate >= 1 / n:
        raise HwmadError(
            f"lms diverges at a rate of {first_rate:g}: "
            f"with {inputs} inputs, give one below {1 / n:.3g}"
        )
    weights = np.zeros((task.outputs, inputs + 1))

    def run_epoch(epoch: int, order: AnyArray) -> None:
        adapt(weights, task.inputs, task.wanted, order, first_rate / (1 + decay * epoch))

    return run_epochs(task, epochs, [weights], run_epoch, keep="last")
