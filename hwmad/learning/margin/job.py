"""Train one design on some rows, and make it fit the budget."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Event

import numpy as np

from hwmad.circuit.plan import plan
from hwmad.data.encoding import Codes, Encoding
from hwmad.learning.margin.cuts import stored_bits
from hwmad.learning.margin.design import Hyperparameters, Prices, recipe_of, shape_of, widths_of
from hwmad.learning.margin.kernel import BATCH, Array
from hwmad.learning.margin.samples import Samples
from hwmad.learning.margin.trainer import PRUNED, Recipe, Trainer
from hwmad.learning.metrics import last_sums
from hwmad.learning.settings import Settings
from hwmad.model.model import Model
from hwmad.model.network import Layer, Network

Watch = Callable[[Model], float]
_COOLING = (0.62, 0.8, 0.96)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """`encoding` has the cuts on offer. `targets` are class indices, or rows of ±1 for a sign readout."""

    encoding: Encoding
    codes: Codes
    targets: Array
    weights: Array
    outputs: int
    settings: Settings
    fixed_cuts: bool = False

    @cached_property
    def cut_costs(self) -> Array:
        if self.fixed_cuts:
            return np.zeros(len(self.encoding.cuts))
        return Prices.of(self.settings).cuts(self.encoding)

    @cached_property
    def class_sizes(self) -> Array:
        """Several ±1 targets count as classes of one size."""
        if self.targets.ndim == 1:
            return np.bincount(self.targets, minlength=self.outputs)
        return np.full(self.outputs, len(self.targets) / self.outputs)

    def recipe(self, design: Hyperparameters) -> Recipe:
        return recipe_of(
            design, self.settings, self.outputs, len(self.cut_costs), float(self.cut_costs.sum())
        )

    def loss(self, model: Model, rows: Array) -> float:
        """The squared chance of a mistake on some rows, at the best temperature. It is steadier than their count."""
        sums = last_sums(model, self.codes[rows])
        targets = self.targets[rows]
        if targets.ndim == 2:
            leads = ((sums + 0.5 * model.network.is_integer) * targets).min(axis=1)
        else:
            own = np.arange(self.outputs) == targets[:, None]
            leads = sums[own] - np.where(own, -np.inf, sums).max(axis=1)
        heats = (np.abs(leads).mean() + 1e-9) * np.geomspace(0.02, 4, 24)
        chances = 0.5 - 0.5 * np.tanh(leads / heats[:, None])
        return float(np.average(chances**2, axis=1, weights=self.weights[rows] + 1e-12).min())


class TrainingRun:
    """One network. With `exact`, the planner's count is held to the budget, and otherwise only a guess at it."""

    def __init__(
        self,
        problem: TrainingSet,
        design: Hyperparameters,
        samples: Samples,
        steps: float,
        *,
        seed: int,
        exact: bool,
    ):
        self.problem, self.settings, self.design, self.exact = (
            problem,
            problem.settings,
            design,
            exact,
        )
        self.rounds = min(60, max(12, math.ceil(steps) // 100))
        # Only --epochs asks for an exact number of samples. Otherwise each round has whole batches.
        whole_steps = self.rounds * math.ceil(steps / self.rounds)
        self.samples_to_show = round(
            BATCH * (steps if self.settings.options["epochs"] else whole_steps)
        )
        self.done = 0.0
        self.rate = self.settings.options["rate"] or min(0.06, 2 / math.ceil(steps) ** 0.5)
        random = np.random.default_rng([self.settings.seed, seed])
        self.trainer = Trainer(samples, problem.recipe(design), problem.cut_costs, random)
        self.curve: list[dict[str, float | None]] = []

    def run(self, stop: Event, watch: Watch | None = None, validation: Array | None = None) -> None:
        """It ends early, through a few rounds of cooling, on `stop`, once no sample is within the margin, or when
        the `validation` rows have stopped gaining. `watch` gives an accuracy for the curve."""
        schedule = [(index + 0.5) / self.rounds for index in range(self.rounds)]
        corrections = [PRUNED, 0.75, 0.88] if self.settings.cells else []
        losses: list[float] = []
        while schedule:
            self.done = schedule.pop(0)
            rounds = len(self.curve) + 1
            shown_before, shown = (
                self.samples_to_show * count // self.rounds for count in (rounds - 1, rounds)
            )
            wrong, unsure = self.trainer.advance(self.done, shown - shown_before, self.rate)
            if corrections and self.done >= corrections[0] and schedule and not stop.is_set():
                corrections.pop(0)
                self._correct()
            due = rounds % (self.rounds // 6) == 0 or not schedule
            watched = watch(self.draft()) if watch and due else None
            epoch = round(shown / len(self.problem.codes), 2)
            self.curve.append({"epoch": epoch, "training": 1 - wrong, "validation": watched})
            ending = stop.is_set() or (
                self.done > PRUNED and not unsure and shown - shown_before >= BATCH
            )
            if validation is not None:
                losses.append(self.problem.loss(self.draft(), validation))
                ending |= len(losses) - np.argmin(losses) > self.settings.options["patience"]
            if ending and len(schedule) > len(_COOLING):
                schedule = [max(self.done, point) for point in _COOLING]
        self.done = 1.0

    def finish(self) -> Model:
        """The network. The readout's weakest connections go, with the units and cuts behind them, until it fits."""
        if not self.settings.cells:
            return self.draft()
        self.exact, boldness = True, 0.6
        while True:
            model = self.draft()
            cells, budget = self._count(model)
            if cells <= _aim(budget) or not (
                connections := int(np.count_nonzero(self.trainer.readout))
            ):
                return replace(model, training={"cells": cells, "budget": budget})
            surplus = math.ceil(
                boldness * (cells - _aim(budget)) / Prices.of(self.settings).heap_bit
            )
            self.trainer.thin(max(connections // 2, connections - surplus))
            boldness *= 1.5

    def _count(self, model: Model) -> tuple[int, int]:
        """The model's cells, and how many it may have."""
        settings = self.settings
        cells = (
            plan(model, family=settings.family).cells
            if self.exact
            else Prices.of(settings).guess(model)
        )
        return cells, (settings.cells or 0) - (
            stored_bits(model.encoding) if settings.stored_bits else 0
        )

    def _correct(self) -> None:
        """Change the readout's connections by most of what the budget has left, or lacks."""
        if Prices.of(self.settings).guess(self.draft()) < 0.5 * (self.settings.cells or 0):
            return  # The search chose a much smaller network.
        (cells, budget), readout = self._count(self.draft()), self.trainer.readout
        connections = np.count_nonzero(readout)
        wanted = (
            connections + 0.8 * (0.998 * _aim(budget) - cells) / Prices.of(self.settings).heap_bit
        )
        self.trainer.connections = int(
            max(connections / 2, min(wanted, 1.3 * connections + 2, 0.85 * readout.size))
        )

    def draft(self) -> Model:
        """Unless its shape was given, the network loses the units and cuts that nothing reads."""
        problem, network = self.problem, self.trainer.network()
        weights, biases = (
            [layer.weights for layer in network.layers],
            [layer.biases for layer in network.layers],
        )
        signals, free = self.trainer.signals, shape_of(problem.settings) is None
        for depth in reversed(range(len(weights))):
            used = np.asarray(weights[depth].any(axis=0))
            used[0] |= not used.any()
            if depth and free:
                weights[depth] = weights[depth][:, used]
                weights[depth - 1], biases[depth - 1] = (
                    weights[depth - 1][used],
                    biases[depth - 1][used],
                )
            elif not depth and not problem.fixed_cuts:
                weights[0], signals = weights[0][:, used], signals[used]
        layers = map(Layer, weights, biases, widths_of(problem.settings, len(weights)))
        network = Network(tuple(layers), network.readout)
        encoding = Encoding(
            problem.encoding.fields, tuple(problem.encoding.cuts[signal] for signal in signals)
        )
        classes = tuple(map(str, range(self.trainer.samples.classes)))
        return Model(
            encoding, classes, *((network, None) if network.is_integer else (None, network))
        )


def _aim(budget: int) -> int:
    """A little is left over, since synthesis may add a few inverters to the planned cells."""
    return budget - budget // 200 - min(4, (budget + 30) // 40)
