"""One run of training: its length, when it ends, and how its network meets the budget of cells."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from threading import Event
from typing import NamedTuple

import numpy as np

from hwmad.data.encoding import Codes
from hwmad.learning.margin.goal import Goal
from hwmad.learning.margin.hyperparameters import Hyperparameters
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.trainer import PRUNING_ENDS, Trainer
from hwmad.learning.record import CurvePoint, with_record
from hwmad.learning.settings import Settings
from hwmad.model.layer import sign
from hwmad.model.model import Model

_FEWEST_ROUNDS = 12
_MOST_ROUNDS = 60
_STEPS_PER_ROUND = 100
_MONITORED_ROUNDS = 6
_HIGHEST_RATE = 0.06
_BUDGET_CHECKS = (PRUNING_ENDS, 0.75, 0.88)
"""The points of a run, from 0 to 1, at which the readout is resized to suit the budget."""
_EARLY_ENDING = (0.62, 0.8, 0.96)
"""A run that ends early jumps to these points, so that pruning ends and the rate still falls."""


class Monitor(NamedTuple):
    """Rows that are scored for the learning curve, and that have no say in any choice.

    Their `codes` are as `Model.decide` takes them, and their `targets` as in `TrainingSet`.
    """

    codes: Codes
    targets: Array


class RunLength(NamedTuple):
    """A run's `steps`, of which the last may be partial, and the samples in a `batch`.

    `rows` is the number of training rows, by which the samples are counted as epochs.
    """

    steps: float
    batch: int
    rows: int


def run_length(
    steps: float, batch: int, rows: int, settings: Settings, *, final: bool
) -> RunLength:
    """Apply the effort and the epochs in `settings` to the usual `steps` of a run.

    Effort is counted in steps and never by the clock, so that a seed always gives the same model.
    `batch` and `rows` are as in `RunLength`. A run that is not `final` is never made longer.
    """
    steps *= float(settings.options["effort"])
    if settings.options["epochs"]:
        requested = settings.options["epochs"] * rows / batch
        steps = requested if final else min(steps, requested)
    return RunLength(steps=steps, batch=batch, rows=rows)


class TrainingRun(ABC):
    """The training of one network. Call `run`, and then `current_model` or `finish`.

    A subclass knows what the rows are, and how its network becomes a model.

    Parameters
    ----------
    trainer
        The network.
    hyperparameters
        What the search chose, or is trying.
    goal
        What it should give for the training rows.
    settings
        What the user asked for.
    length
        How long to train.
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
        trainer: Trainer,
        hyperparameters: Hyperparameters,
        goal: Goal,
        settings: Settings,
        length: RunLength,
        *,
        exact: bool,
    ) -> None:
        self.hyperparameters = hyperparameters
        self.exact = exact
        self.done = 0.0
        self.curve: list[CurvePoint] = []
        self._trainer = trainer
        self._goal = goal
        self._settings = settings
        self._length = length
        options = settings.options
        is_tables = hyperparameters.units == "tables"
        self._connection_price = (
            settings.prices.table_unit if is_tables else settings.prices.connection
        )

        steps = length.steps
        whole_steps = math.ceil(steps)
        self._rounds = min(_MOST_ROUNDS, max(_FEWEST_ROUNDS, whole_steps // _STEPS_PER_ROUND))
        self._rate = options["rate"] or min(_HIGHEST_RATE, 2 / whole_steps**0.5)
        if not options["epochs"]:
            # Only --epochs asks for an exact number of samples. Otherwise no batch is left partial.
            steps = self._rounds * math.ceil(steps / self._rounds)
        self._total_samples = round(length.batch * steps)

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

            is_whole_batch = count >= self._length.batch
            converged = self.done > PRUNING_ENDS and is_whole_batch and not result.within_margin
            stalled = False
            if validation is not None:
                losses.append(float(self.losses(validation).mean()))
                rounds_since_best = len(losses) - 1 - int(np.argmin(losses))
                stalled = rounds_since_best >= self._settings.options["patience"]
            if (stop.is_set() or converged or stalled) and len(schedule) > len(_EARLY_ENDING):
                schedule = [max(self.done, point) for point in _EARLY_ENDING]
        self.done = 1.0

    def losses(self, rows: Array) -> Array:
        """Return the loss of the network as it stands on each of these training `rows`."""
        return self._goal.losses(self.sums(rows), rows)

    @abstractmethod
    def sums(self, rows: Array) -> Array:
        """Return what the readout sees for these training `rows`, as the network stands."""

    @abstractmethod
    def rough_cells(self) -> float:
        """Price the network as it stands, without the planner."""

    @abstractmethod
    def current_model(self) -> Model:
        """Return the network as it stands, with its classes named by their indices."""

    def finish(self, calibrate: "Callable[[TrainingRun], Model] | None" = None) -> Model:
        """Return the model, cut down if need be until the planner's count is within the budget.

        The readout's weakest connections go, and with them the units and cuts that only they read.
        `calibrate` gives the model with its threshold set, which can change the count.
        """
        model_of = calibrate or type(self).current_model
        if not self._settings.cells:
            return model_of(self)

        # A connection takes units and cuts with it, so at first fewer go than its price suggests.
        drop_factor = 0.6
        while True:
            model = model_of(self)
            cells = self._exact_cells(model)
            budget = self._budget(model)
            excess = cells - _with_headroom(budget)
            connections = self._trainer.connections
            if excess <= 0 or connections == 0:
                return with_record(model, {"cells": cells, "budget": budget})

            dropped = math.ceil(drop_factor * excess / self._connection_price)
            self._trainer.thin_readout(max(connections // 2, connections - dropped))
            drop_factor *= 1.5

    @abstractmethod
    def _sums(self, codes: Codes) -> Array:
        """What the readout sees for some rows, as the network stands."""

    @abstractmethod
    def _exact_cells(self, model: Model) -> int:
        """The planner's count of the cells that the budget covers."""

    def _budget(self, model: Model) -> int:
        """Count the cells that the model may have."""
        assert self._settings.cells is not None
        return self._settings.cells

    def _accuracy(self, monitor: Monitor) -> float:
        sums = self._sums(monitor.codes)
        if monitor.targets.ndim == 1:
            return float((sums.argmax(axis=1) == monitor.targets).mean())
        return float((sign(sums) == monitor.targets).all(axis=1).mean())

    def _extend_curve(self, shown: int, error_rate: float, monitor: Monitor | None) -> None:
        point = CurvePoint(
            epoch=round(shown / self._length.rows, 2),
            training=1 - error_rate,
            validation=self._accuracy(monitor) if monitor else None,
        )
        self.curve.append(point)

    def _steer_to_budget(self) -> None:
        """Aim the readout at the connections that close most of the gap to the budget."""
        assert self._settings.cells is not None
        if self.hyperparameters.units == "tables" and not self.exact:
            return  # Their recipe is already what the rough prices allow.
        model = self.current_model()
        cells = self._exact_cells(model) if self.exact else self.rough_cells()
        if cells < 0.5 * self._settings.cells:
            return  # The search chose a much smaller network on purpose.

        spare_cells = 0.998 * _with_headroom(self._budget(model)) - cells
        self._trainer.aim_at(self._trainer.connections + 0.8 * spare_cells / self._connection_price)


def _with_headroom(budget: int) -> int:
    """Take 0.5% and up to 4 cells off a budget, for the inverters that synthesis may add."""
    return budget - budget // 200 - min(4, (budget + 30) // 40)
