"""One run of training: its length, when it ends, and how its network meets the budget of cells."""

import math
from threading import Event
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hwmad.circuit.plan import plan
from hwmad.cost.prices import stored_bits
from hwmad.data.encoding import Codes, Encoding
from hwmad.learning.margin.adalines.recipe import declared_widths, make_recipe
from hwmad.learning.margin.adalines.trainer import AdalineTrainer
from hwmad.learning.margin.batch import BATCH
from hwmad.learning.margin.hyperparameters import Hyperparameters
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.samples import Samples
from hwmad.learning.margin.tables.recipe import make_table_recipe
from hwmad.learning.margin.tables.trainer import TableTrainer
from hwmad.learning.margin.trainer import PRUNING_ENDS, Trainer
from hwmad.learning.margin.training_set import TrainingSet
from hwmad.learning.record import CurvePoint, with_record
from hwmad.model.model import Model
from hwmad.model.network import Layer, Network, sign

_FEWEST_ROUNDS = 12
_MOST_ROUNDS = 60
_STEPS_PER_ROUND = 100
_MONITORED_ROUNDS = 6
_HIGHEST_RATE = 0.06
_FEWEST_FINAL_EPOCHS = 3
_BUDGET_CHECKS = (PRUNING_ENDS, 0.75, 0.88)
"""The points of a run, from 0 to 1, at which the readout is resized to suit the budget."""
_EARLY_ENDING = (0.62, 0.8, 0.96)
"""A run that ends early jumps to these points, so that pruning ends and the rate still falls."""


class Monitor(NamedTuple):
    """Rows that are scored for the learning curve, and that have no say in any choice.

    The `codes` and `targets` are as in `TrainingSet`.
    """

    codes: Codes
    targets: Array


class TrainingRun:
    """The training of one network. Call `run`, and then `current_model` or `finish`.

    Parameters
    ----------
    training_set
        The rows, and what the user asked for.
    hyperparameters
        What the search chose, or is trying.
    samples
        The part of the training set to learn from.
    seed
        Tells this run from others with the same settings.
    final
        Whether this is a final run and not a trial. A final run is longer.
    exact
        Whether the run meets a budget by the planner's count, and not by rough prices.

    Attributes
    ----------
    done
        How far the run has come, from 0 to 1. Another thread may read it.
    curve
        The learning curve, with a point for each round so far.
    """

    def __init__(
        self,
        training_set: TrainingSet,
        hyperparameters: Hyperparameters,
        samples: Samples,
        *,
        seed: int,
        final: bool,
        exact: bool,
    ) -> None:
        self.training_set = training_set
        self.hyperparameters = hyperparameters
        self.exact = exact
        self.done = 0.0
        self.curve: list[CurvePoint] = []
        self._settings = training_set.settings
        options = self._settings.options

        steps = _count_steps(training_set, hyperparameters, final=final)
        whole_steps = math.ceil(steps)
        self._rounds = min(_MOST_ROUNDS, max(_FEWEST_ROUNDS, whole_steps // _STEPS_PER_ROUND))
        self._rate = options["rate"] or min(_HIGHEST_RATE, 2 / whole_steps**0.5)
        if not options["epochs"]:
            # Only --epochs asks for an exact number of samples. Otherwise no batch is left partial.
            steps = self._rounds * math.ceil(steps / self._rounds)
        self._total_samples = round(BATCH * steps)

        prices = self._settings.prices
        cut_costs = training_set.cut_costs
        random = np.random.default_rng([self._settings.seed, seed])
        self._trainer: Trainer
        if hyperparameters.units == "tables":
            tables = make_table_recipe(hyperparameters, training_set, exact=exact)
            self._trainer = TableTrainer(samples, tables, cut_costs, random)
            self._connection_price = prices.table_unit
        else:
            recipe = make_recipe(
                hyperparameters,
                self._settings,
                outputs=training_set.outputs,
                cuts=len(cut_costs),
                all_cut_cells=float(cut_costs.sum()),
            )
            self._trainer = AdalineTrainer(samples, recipe, cut_costs, random)
            self._connection_price = prices.connection

    def run(
        self, stop: Event, monitor: Monitor | None = None, validation: Array | None = None
    ) -> None:
        """Train the network. The run ends early once no sample is within the margin.

        Parameters
        ----------
        stop
            Ends the run early when it is set.
        monitor
            The rows that are scored after a few of the rounds.
        validation
            The indices of some rows. The run ends early once their loss has not fallen for as many
            rounds as the option `patience` says.
        """
        schedule = [(index + 0.5) / self._rounds for index in range(self._rounds)]
        budget_checks = list(_BUDGET_CHECKS) if self._settings.cells else []
        losses: list[float] = []
        rounds = 0
        shown = 0
        while schedule:
            self.done = schedule.pop(0)
            is_last = not schedule
            rounds += 1
            count = self._total_samples * rounds // self._rounds - shown
            result = self._trainer.train_round(self.done, count, self._rate)
            shown += count

            check_is_due = bool(budget_checks) and self.done >= budget_checks[0]
            if check_is_due and not is_last and not stop.is_set():
                budget_checks.pop(0)
                self._steer_to_budget()

            is_monitored = is_last or rounds % (self._rounds // _MONITORED_ROUNDS) == 0
            self._extend_curve(shown, result.error_rate, monitor if is_monitored else None)

            converged = self.done > PRUNING_ENDS and count >= BATCH and not result.within_margin
            stalled = False
            if validation is not None:
                losses.append(float(self.losses(validation).mean()))
                rounds_since_best = len(losses) - 1 - int(np.argmin(losses))
                stalled = rounds_since_best >= self._settings.options["patience"]
            if (stop.is_set() or converged or stalled) and len(schedule) > len(_EARLY_ENDING):
                schedule = [max(self.done, point) for point in _EARLY_ENDING]
        self.done = 1.0

    def losses(self, rows: Array) -> Array:
        """Return the loss of the network as it stands on each of the training set's `rows`."""
        return self.training_set.losses(self._sums(self.training_set.codes[rows]), rows)

    def rough_cells(self) -> float:
        """Price the network as it stands, without the planner."""
        prices = self._settings.prices
        if self.hyperparameters.units == "adalines":
            return prices.model(self.current_model())
        cut_cells = float(self.training_set.cut_costs[self._trainer.signals].sum())
        argmax_cells = prices.argmax_class * (self.training_set.outputs - 1)
        return cut_cells + prices.table_unit * self._trainer.connections + argmax_cells

    def current_model(self) -> Model:
        """Return the network as it stands, with its classes named by their indices.

        It loses the units and the cuts that nothing reads, unless the user has fixed them.
        """
        network = self._trainer.network()
        weights = [layer.connections for layer in network.layers]
        biases = [layer.biases for layer in network.layers]
        signals = self._trainer.signals

        if self._settings.fixed_hidden is None:
            for depth in reversed(range(1, len(weights))):
                used = _used_inputs(weights[depth])
                weights[depth] = weights[depth][:, used]
                weights[depth - 1] = weights[depth - 1][used]
                biases[depth - 1] = biases[depth - 1][used]
        if not self.training_set.fixed_cuts:
            used = _used_inputs(weights[0])
            weights[0] = weights[0][:, used]
            signals = signals[used]

        widths = declared_widths(self._settings, len(weights))
        network = Network(tuple(map(Layer, weights, biases, widths)), network.readout)
        classes = self.training_set.outputs if self.training_set.has_classes else 0
        return Model(
            encoding=self._encoding(signals),
            classes=tuple(str(index) for index in range(classes)),
            integer=network if network.is_integer else None,
            real=None if network.is_integer else network,
        )

    def finish(self) -> Model:
        """Return the model, cut down if need be until the planner's count is within the budget.

        The readout's weakest connections go, and with them the units and cuts that only they read.
        """
        if not self._settings.cells:
            return self.current_model()

        # A connection takes units and cuts with it, so at first fewer go than its price suggests.
        drop_factor = 0.6
        while True:
            model = self.current_model()
            cells = plan(model, family=self._settings.family).cells
            budget = self._budget(model)
            excess = cells - _with_headroom(budget)
            connections = self._trainer.connections
            if excess <= 0 or connections == 0:
                return with_record(model, {"cells": cells, "budget": budget})

            dropped = math.ceil(drop_factor * excess / self._connection_price)
            self._trainer.thin_readout(max(connections // 2, connections - dropped))
            drop_factor *= 1.5

    def _encoding(self, signals: Array) -> Encoding:
        """The encoding with only the candidate cuts whose indices are `signals`."""
        candidates = self.training_set.encoding
        return Encoding(candidates.fields, tuple(candidates.cuts[signal] for signal in signals))

    def _sums(self, codes: Codes) -> Array:
        """The readout's sums for some rows, as the network stands."""
        return self._trainer.scores(self._encoding(self._trainer.signals).signals(codes))

    def _accuracy(self, monitor: Monitor) -> float:
        sums = self._sums(monitor.codes)
        if self.training_set.has_classes:
            return float((sums.argmax(axis=1) == monitor.targets).mean())
        return float((sign(sums) == monitor.targets).all(axis=1).mean())

    def _extend_curve(self, shown: int, error_rate: float, monitor: Monitor | None) -> None:
        point = CurvePoint(
            epoch=round(shown / len(self.training_set.codes), 2),
            training=1 - error_rate,
            validation=self._accuracy(monitor) if monitor else None,
        )
        self.curve.append(point)

    def _budget(self, model: Model) -> int:
        """Count the cells that the model may have. On a board, each stored bit takes one."""
        assert self._settings.cells is not None
        if self._settings.stored_bits:
            return self._settings.cells - stored_bits(model.encoding)
        return self._settings.cells

    def _steer_to_budget(self) -> None:
        """Aim the readout at the connections that close most of the gap to the budget."""
        assert self._settings.cells is not None
        if self.hyperparameters.units == "tables" and not self.exact:
            return  # Their recipe is already what the rough prices allow.
        model = self.current_model()
        cells = (
            plan(model, family=self._settings.family).cells if self.exact else self.rough_cells()
        )
        if cells < 0.5 * self._settings.cells:
            return  # The search chose a much smaller network on purpose.

        spare_cells = 0.998 * _with_headroom(self._budget(model)) - cells
        self._trainer.aim_at(self._trainer.connections + 0.8 * spare_cells / self._connection_price)


def _count_steps(
    training_set: TrainingSet, hyperparameters: Hyperparameters, *, final: bool
) -> float:
    """Decide the length of a run. The last step may be partial.

    Effort is counted in steps and never by the clock, so that a seed always gives the same model.
    """
    settings = training_set.settings
    if settings.cells:
        epochs, fewest, most = (600, 3000, 30_000) if final else (40, 600, 2400)
        # A large network's steps take longer, so it gets fewer.
        most = round(most * min(1, math.sqrt(1000 / hyperparameters.size)))
    else:
        epochs, fewest, most = (100, 2500, 4000) if final else (20, 500, 600)

    steps_per_epoch = len(training_set.codes) / BATCH
    steps: float = max(epochs * steps_per_epoch, fewest)
    steps = min(steps, most)
    if hyperparameters.units == "tables" and not settings.cells:
        # Few tables take longer to find the cuts that they can afford, and their steps are quick.
        steps *= min(3, max(1, 600 / hyperparameters.size))
    if final:
        steps = max(steps, _FEWEST_FINAL_EPOCHS * steps_per_epoch)
    steps *= float(settings.options["effort"])

    if not settings.options["epochs"]:
        return steps
    requested: float = settings.options["epochs"] * steps_per_epoch
    return requested if final else min(steps, requested)


def _used_inputs(weights: csr_array) -> Array:
    """List the inputs that any unit reads. A layer needs an input, so there is at least one."""
    return np.unique(weights.indices) if weights.nnz else np.zeros(1, np.intp)


def _with_headroom(budget: int) -> int:
    """Take 0.5% and up to 4 cells off a budget, for the inverters that synthesis may add."""
    return budget - budget // 200 - min(4, (budget + 30) // 40)
