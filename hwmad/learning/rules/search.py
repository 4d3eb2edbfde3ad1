"""The search of Madaline Rule II, for any update: its random starts, its restarts, and its choice of size."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.learning.rules.task import INITIAL_WEIGHT, Learned, Task
from hwmad.learning.rules.trials import TALLY, present, trial_order
from hwmad.model.network import Network

PATIENCE = 100
"""A start has stalled when this many epochs bring no fewer mistakes."""
_MOST_CANDIDATES = 8
_SIZES = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_FRUITLESS_SIZES = 3
_WORK = 2e9
"""The additions that one size of network gets by default: a second or two."""


@dataclass(frozen=True)
class Update:
    """A compiled function with the signature `trials.UPDATE`, and the settings that it is called with.

    `operations` is the arithmetic that finding one step takes, beside the additions that apply it.
    """

    step: Any
    settings: tuple[float, ...]
    operations: int = 0


class Start:
    """One network on its way from small random weights. `tally` counts what it has cost."""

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
        self.task, self.update, self.random, self.usage_bias = task, update, random, usage
        self.sizes = np.array([task.signals.shape[1], *hidden, task.wanted.shape[1]])
        self.counts = (self.sizes[:-1] + 1) * self.sizes[1:]
        self.weights = random.uniform(-INITIAL_WEIGHT, INITIAL_WEIGHT, self.counts.sum())
        # Only the less confident half of a layer is tried. Otherwise the later layers would hardly ever learn.
        self.candidates = np.minimum((self.sizes[1:] + 1) // 2, _MOST_CANDIDATES)
        self.trials = trial_order(int(self.candidates[:-1].max(initial=0)), trial_size)
        self.usage = np.zeros((len(self.counts), self.sizes[1:].max()))
        self.tally = np.zeros(1, TALLY)

    @property
    def network(self) -> Network:
        layers = zip(
            np.split(self.weights, np.cumsum(self.counts)[:-1]), self.sizes[1:], strict=True
        )
        return self.task.network(weights.reshape(units, -1) for weights, units in layers)

    def present(self, orders: NDArray[np.int64]) -> list[int]:
        """Present each list of rows in turn, and return the mistakes in each, up to the first that has none."""
        update = self.update.step, np.array(self.update.settings, dtype=np.float64)
        network = self.weights, self.sizes, self.task.inputs, self.task.wanted
        policy = self.trials, self.candidates, self.usage, self.usage_bias
        return list(present(*update, *network, orders, *policy, self.tally).tolist())

    def run(self, epochs: int) -> list[int]:
        return self.present(
            self.random.permuted(np.tile(np.arange(len(self.task.signals)), (epochs, 1)), axis=1)
        )


@dataclass(frozen=True, order=True)
class _Outcome:
    """The better one has fewer errors, and then a wider margin."""

    error: float
    narrowness: float
    network: Network = field(compare=False)
    curve: list[int] = field(compare=False)


def search(
    task: Task, update: Update, *, epochs: int | None, restarts: int, **policy: Any
) -> Learned:
    """The best network that any start reached. With no hidden sizes, it is the smallest that fits the samples."""
    random = np.random.default_rng(task.seed)
    shapes = (
        [task.hidden]
        if task.hidden is not None
        else [(n,) for n in _SIZES if 1 << n >= task.wanted.shape[1]]
    )
    best, best_index = None, 0
    for index, hidden in enumerate(shapes):
        budget = epochs or affordable_epochs(task, hidden, _WORK)
        starts = (Start(task, hidden, update, random, **policy) for _ in range(restarts + 1))
        for spent, outcome in _outcomes(starts, budget):
            if best is None or outcome < best:
                best, best_index = outcome, index
            task.progress(
                f"Searching: {best.error:.1%} wrong", (index + spent / budget) / len(shapes)
            )
        if best and (not best.error or index - best_index == _FRUITLESS_SIZES):
            break
    assert best is not None
    return Learned(best.network, tuple(mistakes / len(task.signals) for mistakes in best.curve))


def _outcomes(starts: Iterator[Start], budget: int) -> Iterator[tuple[int, _Outcome]]:
    """Run each start until it converges or stalls. Every so often, give the epochs spent and where it stands."""
    spent, stride = 0, min(max(budget // 50, 1), PATIENCE // 2)
    for start in starts:
        curve: list[int] = []
        while not curve or (curve[-1] and len(curve) - np.argmin(curve) <= PATIENCE):
            if spent == budget:
                return
            mistakes = start.run(min(stride, budget - spent))
            spent, curve, network = spent + len(mistakes), curve + mistakes, start.network
            error = start.task.error(network)
            yield (
                spent,
                _Outcome(error, 0 if error else -_margin(network, start.task), network, curve),
            )


def _margin(network: Network, task: Task) -> float:
    """The distance from a sample to a plane of the first layer that nine pairs in ten exceed."""
    first, some = network.layers[0], task.signals[:: len(task.signals) // 4096 + 1]
    return float(np.quantile(np.abs(first.sums(some)) / np.linalg.norm(first.weights, axis=1), 0.1))


def affordable_epochs(task: Task, hidden: tuple[int, ...], work: float) -> int:
    # Visiting a unit costs about as much as 30 additions, and a sample sees about ten trials.
    sizes = (task.signals.shape[1], *hidden, task.wanted.shape[1])
    first, *later = ((inputs + 30) * units for inputs, units in pairwise(sizes))
    return max(3, int(work / len(task.signals) / (first + 10 * sum(later))))
