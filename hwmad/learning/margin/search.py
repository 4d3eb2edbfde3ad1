"""The default rule from end to end: choose the hyperparameters, and train on all the rows."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from hwmad.errors import HwmadError
from hwmad.learning.margin.calibration import Calibration, Leads, validate
from hwmad.learning.margin.folds import FEWEST_ROWS_TO_SPLIT, FOLDS, Fold
from hwmad.learning.margin.hyperparameters import Hyperparameters
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.problem import Problem
from hwmad.learning.margin.run import Monitor, TrainingRun
from hwmad.learning.margin.threads import Threads
from hwmad.learning.margin.tuning import Tuner
from hwmad.learning.record import CurvePoint, TrainingRecord, with_record
from hwmad.model.model import Model
from hwmad.progress import Progress

_MOST_ROWS_FOR_FINALISTS = 30_000
_FAR_WORSE = 2
_NEGLIGIBLE_LOSS = 0.005


@dataclass(frozen=True, eq=False)
class SearchResult:
    """The best network that was found.

    Attributes
    ----------
    model
        The network, with its classes named by their indices.
    hyperparameters, curve
        What it was trained with, and its learning curve.
    tried
        How many sets of hyperparameters were scored.
    interrupted
        Whether Ctrl-C cut the work short.
    """

    model: Model
    hyperparameters: Hyperparameters
    curve: list[CurvePoint]
    tried: int
    interrupted: bool

    def recorded_model(self) -> Model:
        """Return the model, with what the search chose and saw in its training record."""
        chosen = self.hyperparameters
        record = TrainingRecord(
            units=chosen.units,
            fan_in=chosen.fan_in,
            noise=chosen.noise,
            margin=chosen.margin,
            designs_tried=self.tried,
            interrupted=self.interrupted,
            curve=self.curve,
        )
        if chosen.sum_share:
            record["sum_share"] = chosen.sum_share
        if chosen.units == "tables":
            record["smoothing"] = chosen.smoothing
        else:
            record["confidence"] = chosen.confidence
        return with_record(self.model, record)


class _Finalist(NamedTuple):
    run: TrainingRun
    model: Model


def search(
    problem: Problem[Any], progress: Progress, monitor: Monitor | None = None
) -> SearchResult:
    """Find the best network for a `problem`, and report to `progress` meanwhile.

    The final network is scored on the `monitor` now and then, for its learning curve. Ctrl-C ends
    the search soon with the best network so far, and a second Ctrl-C raises `KeyboardInterrupt`.
    """
    with threadpool_limits(1), ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as executor:
        return _Search(problem, Threads(executor, progress)).run(monitor)


class _Search:
    def __init__(self, problem: Problem[Any], threads: Threads) -> None:
        self.problem = problem
        self.settings = problem.settings
        self.threads = threads
        self.stop = threads.stop
        self.random = np.random.default_rng(self.settings.seed)
        self.tuner = Tuner(problem, threads, self.random)
        self.threshold_folds = _threshold_folds(problem, self.random)
        self.calibration: Calibration | None = None

    def run(self, monitor: Monitor | None) -> SearchResult:
        trials = self.tuner.trials
        finalists: list[_Finalist] = []
        try:
            hyperparameters = self.tuner.choose()
            if self.threshold_folds and not self.stop.is_set():
                calibration = self._calibrate(hyperparameters)
                self.calibration = None if self.stop.is_set() else calibration
            if not self.stop.is_set():
                finalists = self._train_finalists(hyperparameters, monitor)
                finalists += self._trial_if_far_better(hyperparameters, finalists)
        except KeyboardInterrupt:
            if not trials or self.threads.given_up:
                raise
            self.stop.set()

        if self.settings.recall and self.calibration is None:
            raise KeyboardInterrupt  # With no threshold, there is no detector to keep.
        if self.stop.is_set() and trials:
            # A finished trial may well be better than a final run that was cut short.
            finalists.append(
                self._finished(min(trials.values(), key=lambda trial: trial.score).run)
            )
        if not finalists:
            raise KeyboardInterrupt

        winner = self._best_of(finalists)
        return SearchResult(
            model=winner.model,
            hyperparameters=winner.run.hyperparameters,
            curve=winner.run.curve,
            tried=len(trials),
            interrupted=self.stop.is_set(),
        )

    def _finished(self, run: TrainingRun) -> _Finalist:
        return _Finalist(run, run.finish(self.calibration))

    def _calibrate(self, hyperparameters: Hyperparameters) -> Calibration:
        """Train a network like the final one on each fold, to learn where its threshold belongs."""
        problem = self.problem

        def train(run: TrainingRun, fold: Fold) -> Leads:
            run.run(self.stop)
            run.finish()
            return validate(run, problem.goal, *map(problem.some_of, fold))

        runs = []
        tasks = []
        for seed, fold in enumerate(self.threshold_folds):
            samples = problem.samples(fold.training, hyperparameters, self.random, final=True)
            runs.append(
                problem.new_run(hyperparameters, samples, seed=seed, final=True, exact=True)
            )
            tasks.append(partial(train, runs[-1], fold))

        start, end = self.threads.span
        self.threads.span = (start, (start + end) / 2)
        folds = self.threads.do("Finding the threshold", runs, tasks)
        self.threads.span = ((start + end) / 2, end)
        return Calibration.of(problem.goal, folds, problem.some_of(np.arange(problem.rows)))

    def _train_finalists(
        self, hyperparameters: Hyperparameters, monitor: Monitor | None
    ) -> list[_Finalist]:
        """Train at length, from one or more random starts."""
        validation: Array | None = None
        if self.settings.options["patience"]:
            rows, validation = self.tuner.folds[0]
        else:
            rows = np.arange(self.problem.rows)
        samples = self.problem.samples(rows, hyperparameters, self.random, final=True)
        starts = self.problem.starts(hyperparameters)

        def train(run: TrainingRun) -> _Finalist:
            run.run(self.stop, monitor, validation)
            return self._finished(run)

        runs = [
            self.problem.new_run(hyperparameters, samples, seed=seed, final=True, exact=True)
            for seed in range(FOLDS, FOLDS + starts)  # The folds had the seeds below these.
        ]
        return self.threads.do("Training", runs, [partial(train, run) for run in runs])

    def _trial_if_far_better(
        self, hyperparameters: Hyperparameters, finalists: list[_Finalist]
    ) -> list[_Finalist]:
        """A long run can settle on bad wiring. Then the network of its short trial competes too."""
        trial = self.tuner.trials.get(hyperparameters)
        if trial is None or self.settings.options["epochs"] or self.stop.is_set():
            return []
        rows = self.tuner.folds[0].validation
        final_loss = min(finalist.run.losses(rows).mean() for finalist in finalists)
        if final_loss <= _FAR_WORSE * trial.losses.mean() + _NEGLIGIBLE_LOSS:
            return []
        return [self._finished(trial.run)]

    def _best_of(self, finalists: list[_Finalist]) -> _Finalist:
        if len(finalists) == 1:
            return finalists[0]
        if self.stop.is_set():
            rows = self.tuner.folds[0].validation
        else:
            shuffled = self.random.permutation(self.problem.rows)
            rows = shuffled[:_MOST_ROWS_FOR_FINALISTS]
        return min(finalists, key=lambda finalist: finalist.run.losses(rows).mean())


def _threshold_folds(problem: Problem[Any], random: np.random.Generator) -> list[Fold]:
    """The folds on which a threshold is set, if there is one and the rows can be split.

    It refuses a recall that their rows cannot show.
    """
    goal = problem.goal
    if goal.label is None:
        return []
    is_own = goal.targets == goal.label
    folds = [
        fold
        for fold in problem.threshold_folds(random)
        if is_own[fold.training].any() and not is_own[fold.training].all()
    ]
    validated = [is_own[problem.some_of(fold.validation)] for fold in folds]
    own_rows = sum(int(rows.sum()) for rows in validated)
    has_both_sides = 0 < own_rows < sum(map(len, validated))
    if goal.recall and not has_both_sides:
        raise HwmadError(
            f"no rows can be set aside to validate a recall on. That takes {FEWEST_ROWS_TO_SPLIT} "
            f"different rows, with {goal.recall.label!r} and the other classes each in several of "
            "them, and in several of any groups: give more rows"
        )
    if goal.recall:
        goal.recall.check_support(own_rows)
    return folds if has_both_sides else []
