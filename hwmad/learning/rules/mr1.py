"""Madaline Rule I (Ridgway): one adaptive layer under a fixed AND, OR or majority unit.

A wrong output is mended through the fewest units that can mend it, the least confident first. They take the α-LMS
step, `w += α·(d - s)·x/n`. Each output has a gate and a group of adaptive units of its own.
"""

import numpy as np

from hwmad.compiled import kernel
from hwmad.learning.rules.adaline import add, dot
from hwmad.learning.rules.epochs import run_epochs
from hwmad.learning.rules.task import INITIAL_WEIGHT, AnyArray, Learned, Matrix, Task


@kernel()
def adapt(
    weights: Matrix, inputs: AnyArray, wanted: AnyArray, order: AnyArray, quorum: int, rate: float
) -> None:
    """A gate gives +1 when at least `quorum` of its units do."""
    size = len(weights) // wanted.shape[1]
    doubt = np.empty(size)
    for row in order:
        x = inputs[row]
        for output in range(wanted.shape[1]):
            group, d = weights[output * size : (output + 1) * size], wanted[row, output]
            lacking = quorum if d > 0 else size - quorum + 1
            for unit in range(size):
                s = dot(group[unit], x)
                agrees = (s >= 0) == (d > 0)
                lacking -= agrees
                doubt[unit] = np.inf if agrees else abs(s)
            for _ in range(lacking):
                unit = int(doubt.argmin())
                add(group[unit], rate * (d - dot(group[unit], x)) / len(x), x)
                doubt[unit] = np.inf


def learn(task: Task, *, rate: float, gate: str, epochs: int) -> Learned:
    (size,), outputs = task.hidden or (9,), task.wanted.shape[1]
    quorum = {"or": 1, "and": size, "majority": size // 2 + 1}[gate]
    gates = np.column_stack(
        [np.eye(outputs).repeat(size, axis=1), np.full(outputs, size - 2 * quorum + 1)]
    )
    random = np.random.default_rng(task.seed)
    w = random.uniform(-INITIAL_WEIGHT, INITIAL_WEIGHT, (outputs * size, task.inputs.shape[1]))
    return run_epochs(
        task,
        epochs,
        [w, gates],
        lambda _, order: adapt(w, task.inputs, task.wanted, order, quorum, rate),
        "first fit",
    )
