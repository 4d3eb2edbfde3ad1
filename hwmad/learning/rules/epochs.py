"""The outer loop of the rules that simply pass over the samples again and again."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hwmad.errors import HwmadError
from hwmad.learning.rules.task import Learned, Matrix, Task

_DIVERGED = 1e15
"""A weight of this size means that the rule has diverged."""


def run_epochs(
    task: Task,
    epochs: int,
    layers: list[Matrix],
    run_epoch: Callable[[int, NDArray[np.int64]], None],
    *,
    keep: Literal["first fit", "best", "last"],
) -> Learned:
    """Run a rule epoch by epoch, and score its network after each.

    Parameters
    ----------
    task
        The samples.
    epochs
        The most epochs to run.
    layers
        The weights, which `run_epoch` changes in place.
    run_epoch
        Called with the epoch's number, from 0, and the rows in a fresh random order.
    keep
        Which network to return. "best" is the latest of those with the fewest errors, as in the
        pocket algorithm. "first fit" is the same, but stops at a network with no error. "last" is
        the network of the last epoch.
    """
    # The 1 keeps these draws apart from those of the first weights, which use the bare seed.
    random = np.random.default_rng([task.seed, 1])
    kept = task.network(layers)
    curve = []
    for epoch in range(epochs):
        run_epoch(epoch, random.permutation(len(task.signals)))
        if not all(np.abs(layer).max() < _DIVERGED for layer in layers):
            raise HwmadError(f"the weights diverged in epoch {epoch + 1}: give a lower rate")

        network = task.network(layers)
        error = task.error(network)
        curve.append(error)
        if keep == "last" or error == min(curve):
            kept = network

        task.progress(f"Epoch {epoch + 1}: {error:.1%} wrong", (epoch + 1) / epochs)
        if keep == "first fit" and error == 0:
            break
    return Learned(kept, tuple(curve))
