"""The search of Madaline Rule II, for any update: random starts, restarts, and the choice of size.

A *start* is one network trained from fresh random weights. `trials.py` has its inner loop.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div
from hwmad.learning.rules.task import INITIAL_WEIGHT, Learned, Task
from hwmad.learning.rules.trials import TALLY, analog_present, present, trial_order
from hwmad.model.network import Network

_PATIENCE = 100
"""A start has stalled when this many epochs bring no fewer mistakes."""
_MOST_CANDIDATES = 8
"""The most units of one layer that trials may invert."""
_SIZES = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
"""The sizes of hidden layer that are tried in turn, when none is given."""
_SIZES_WITHOUT_GAIN = 3
"""The search ends when this many sizes in a row bring no better network."""
_ADDITIONS_PER_SIZE = 2e9
"""The work that one size of network gets by default: a second or two."""
_MARGIN_ROWS = 4096


@dataclass(frozen=True)
class Update:
    """How a unit is adapted, once the search has chosen its output.

    Attributes
    ----------
    step
        A compiled function with the signature `trials.UPDATE`.
    settings
        The numbers that it is called with, such as the rate.
    operations
        The arithmetic operations that one call takes. The study counts them.
    """

    step: Any
    settings: tuple[float, ...]
    operations: int = 0


class Start:
    """One network in training, from small random weights.

    Parameters
    ----------
    task
        The samples.
    hidden
        The size of each hidden layer.
    update
        How a unit is adapted.
    random
        The source of the first weights, and of the order of the samples.
    trial_size
        The most units that one trial inverts.
    usage
        A unit that has been adapted u times counts as (1 + u)**usage times as confident.

    Attributes
    ----------
    weights
        All weights in one flat array, laid out as `trials.py` describes.
    usage
        How often each unit has been adapted, by layer and unit.
    tally
        One `trials.TALLY` record, of what the training has cost so far.
    """

    def __init__(
        self,
        task: Task,
        hidden: tuple[int, ...],
        update: Update,
        random: np.random.Generator,
        *,
        trial_size: int = 3,
        usage: float = 1.0,
    ) -> None:
        self.task = task
        self._update = update
        self._random = random
        self._usage_exponent = usage

        self._sizes = np.array(task.shape(hidden))
        units = self._sizes[1:]
        self._weight_counts = (self._sizes[:-1] + 1) * units
        self.weights = random.uniform(-INITIAL_WEIGHT, INITIAL_WEIGHT, self._weight_counts.sum())
        self.usage = np.zeros((len(units), units.max()))
        self.tally = np.zeros(1, TALLY)

        # Only the less confident half of a layer is tried. Otherwise the first layer would correct
        # nearly every mistake, and the later layers would hardly ever learn.
        candidates = [min(ceil_div(int(size), 2), _MOST_CANDIDATES) for size in units]
        self._candidates = np.array(candidates, dtype=np.int64)
        self._trials = trial_order(max(candidates[:-1], default=0), trial_size)

    @property
    def network(self) -> Network:
        """A copy of the network as it is now."""
        by_layer = np.split(self.weights, np.cumsum(self._weight_counts)[:-1])
        return self.task.network(
            weights.reshape(units, -1)
            for weights, units in zip(by_layer, self._sizes[1:], strict=True)
        )

    def present(self, orders: NDArray[np.int64]) -> list[int]:
        """Run an epoch for each list of rows in `orders`, and return the mistakes in each.

        It stops after the first epoch that has no mistake.
        """
        run = analog_present() if self.task.analog else present
        mistakes: list[int] = run(
            self._update.step,
            np.array(self._update.settings, dtype=np.float64),
            self.weights,
            self._sizes,
            self.task.inputs,
            self.task.wanted,
            orders,
            self._trials,
            self._candidates,
            self.usage,
            self._usage_exponent,
            self.tally,
        ).tolist()
        return mistakes

    def run(self, epochs: int) -> list[int]:
        """As `present`, for `epochs` epochs over all the samples in random order."""
        rows = np.tile(np.arange(len(self.task.signals)), (epochs, 1))
        return self.present(self._random.permuted(rows, axis=1))


@dataclass(frozen=True, order=True)
class _Snapshot:
    """A start at one moment. The better of two sorts first: fewer errors, then a wider margin."""

    error: float
    negated_margin: float
    network: Network = field(compare=False)
    mistakes: list[int] = field(compare=False)


def search(
    task: Task, update: Update, *, epochs: int | None, restarts: int, trial_size: int, usage: float
) -> Learned:
    """The best network that any start reached.

    Parameters
    ----------
    task
        The samples. If it gives no hidden sizes, ever larger ones are tried until one fits.
    update
        How a unit is adapted.
    epochs
        The epochs for one size of network, over all its starts. None allows a second or two.
    restarts
        The most starts after the first, for one size.
    trial_size, usage
        As for `Start`.
    """
    random = np.random.default_rng(task.seed)
    shapes = _shapes_to_try(task)
    best = None
    best_index = 0
    for index, hidden in enumerate(shapes):
        budget = epochs or affordable_epochs(task, hidden, _ADDITIONS_PER_SIZE)
        starts = (
            Start(task, hidden, update, random, trial_size=trial_size, usage=usage)
            for _ in range(restarts + 1)
        )
        for spent, snapshot in _snapshots(starts, budget):
            if best is None or snapshot < best:
                best = snapshot
                best_index = index
            done = (index + spent / budget) / len(shapes)
            task.progress(f"Searching: {best.error:.1%} wrong", done)

        assert best is not None
        if best.error == 0 or index - best_index == _SIZES_WITHOUT_GAIN:
            break

    assert best is not None
    curve = tuple(mistakes / len(task.signals) for mistakes in best.mistakes)
    return Learned(best.network, curve)


def affordable_epochs(task: Task, hidden: tuple[int, ...], additions: float) -> int:
    """The epochs on `task` that `additions` pay for, with layers of `hidden` units. At least 3."""
    # Visiting a unit costs about as much as 30 additions. A sample sees about ten trials, and each
    # of them computes the layers after the first again.
    first, *later = ((inputs + 30) * units for inputs, units in pairwise(task.shape(hidden)))
    per_sample = first + 10 * sum(later)
    return max(3, int(additions / len(task.signals) / per_sample))


def _shapes_to_try(task: Task) -> list[tuple[int, ...]]:
    if task.hidden is not None:
        return [task.hidden]
    # A layer of n units has 2**n patterns, and there must be one for each class.
    return [(units,) for units in _SIZES if 2**units >= task.outputs]


def _snapshots(starts: Iterator[Start], budget: int) -> Iterator[tuple[int, _Snapshot]]:
    """Run each start until it converges or stalls, for at most `budget` epochs in all.

    Every few epochs, yield the epochs spent so far and a snapshot of the current start.
    """
    epochs_between = min(max(budget // 50, 1), _PATIENCE // 2)
    spent = 0
    for start in starts:
        mistakes: list[int] = []
        while not _has_ended(mistakes):
            if spent == budget:
                return
            latest = start.run(min(epochs_between, budget - spent))
            spent += len(latest)
            mistakes = mistakes + latest  # A new list, since earlier snapshots hold the old one.

            network = start.network
            error = start.task.error(network)
            margin = _margin(network, start.task) if error == 0 else 0.0
            snapshot = _Snapshot(
                error=error, negated_margin=-margin, network=network, mistakes=mistakes
            )
            yield spent, snapshot


def _has_ended(mistakes: list[int]) -> bool:
    """Whether a start with these mistakes in each epoch has converged or stalled."""
    if not mistakes:
        return False
    epochs_from_best = len(mistakes) - int(np.argmin(mistakes))
    return mistakes[-1] == 0 or epochs_from_best > _PATIENCE


def _margin(network: Network, task: Task) -> float:
    """The tenth percentile of the distances from the samples to the first layer's planes."""
    layer = network.layers[0]
    stride = len(task.signals) // _MARGIN_ROWS + 1
    distances = np.abs(layer.sums(task.signals[::stride])) / np.linalg.norm(layer.weights, axis=1)
    return float(np.quantile(distances, 0.1))
