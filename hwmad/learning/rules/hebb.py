"""Supervised Hebbian learning, for one layer: `w += d·x`, once for each sample."""

import numpy as np

from hwmad.learning.rules.task import Learned, Task


def learn(task: Task) -> Learned:
    """Sum d·x over the samples of `task`, for each output."""
    # The operands have 8 bits, in which the sum over rows (r) would overflow.
    weights = np.einsum("ru,ri->ui", task.wanted, task.inputs, dtype=np.float64)
    network = task.network([weights])
    return Learned(network, (task.error(network),))
