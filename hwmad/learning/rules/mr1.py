"""Madaline Rule I (Ridgway): one adaptive layer under a fixed AND, OR or majority gate.

Each output has a gate and a group of adaptive units of its own. A wrong output is corrected through
the fewest units that can correct it, the least confident first. They take the α-LMS step,
`w += α·(d - s)·x/n`.
"""

import numpy as np

from hwmad.compiled import kernel
from hwmad.learning.rules.adaline import add, dot
from hwmad.learning.rules.epochs import run_epochs
from hwmad.learning.rules.task import INITIAL_WEIGHT, AnyArray, Learned, Matrix, Task

_DEFAULT_GROUP_SIZE = 9


@kernel()
def adapt(
    weights: Matrix, inputs: AnyArray, wanted: AnyArray, order: AnyArray, quorum: int, rate: float
) -> None:
    """Present each sample once.

    Parameters
    ----------
    weights
        The adaptive layer, one output's group after another. It is changed in place.
    inputs, wanted
        The samples, as `Task.inputs` and `Task.wanted`.
    order
        The rows to present.
    quorum
        A gate gives +1 when at least this many of its units do.
    rate
        α.
    """
    outputs = wanted.shape[1]
    group_size = len(weights) // outputs
    # A unit that is right, or has been adapted already, is given infinite confidence.
    confidence = np.empty(group_size)
    for row in order:
        x = inputs[row]
        for output in range(outputs):
            group = weights[output * group_size : (output + 1) * group_size]
            d = wanted[row, output]

            votes_needed = quorum if d > 0 else group_size - quorum + 1
            for unit in range(group_size):
                s = dot(group[unit], x)
                is_right = (s >= 0) == (d > 0)
                votes_needed -= 1 if is_right else 0
                confidence[unit] = np.inf if is_right else abs(s)

            for _ in range(votes_needed):
                unit = int(confidence.argmin())
                add(group[unit], rate * (d - dot(group[unit], x)) / dot(x, x), x)
                confidence[unit] = np.inf


def learn(task: Task, *, rate: float, gate: str, epochs: int) -> Learned:
    """Train the adaptive layer, and keep the epoch with the fewest errors.

    Parameters
    ----------
    task
        The samples. Its one hidden size is the number of units for each output.
    rate
        α.
    gate
        "majority", "or" or "and".
    epochs
        The most epochs.
    """
    (group_size,) = task.hidden or (_DEFAULT_GROUP_SIZE,)
    quorum = {"or": 1, "and": group_size, "majority": group_size // 2 + 1}[gate]

    # When k of a group's units give +1, the group sums to 2k - group_size. With this bias, the
    # gate's sum is +1 at k = quorum, and -1 at one unit fewer.
    gate_biases = np.full(task.outputs, group_size - 2 * quorum + 1)
    gate_weights = np.eye(task.outputs).repeat(group_size, axis=1)
    gates = np.column_stack([gate_weights, gate_biases])

    shape = (task.outputs * group_size, task.inputs.shape[1])
    weights = np.random.default_rng(task.seed).uniform(-INITIAL_WEIGHT, INITIAL_WEIGHT, shape)

    def run_epoch(_epoch: int, order: AnyArray) -> None:
        adapt(weights, task.inputs, task.wanted, order, quorum, rate)

    return run_epochs(task, epochs, [weights, gates], run_epoch, keep="first fit")
