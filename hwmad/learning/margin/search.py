"""Choose the hyperparameters on validation rows, and then train with them on all the rows.

The search is coordinate descent: it varies one hyperparameter at a time, and keeps the best value.
Networks train side by side, one to a thread. Each has its own seed, so the number of threads
changes no result.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import partial
from threading import Event
from typing import NamedTuple, TypeVar

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from hwmad.data.splits import first_copies
from hwmad.learning.margin.hyperparameters import Axis, Hyperparameters, search_space
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.run import Monitor, TrainingRun
from hwmad.learning.margin.samples import Samples, arrange
from hwmad.learning.margin.training_set import TrainingSet
from hwmad.learning.record import CurvePoint
from hwmad.learning.weighting import resampled
from hwmad.model.model import Model
from hwmad.progress import Progress

_FOLDS = 5
_FOLDS_WITHOUT_BUDGET = 3
_FEWEST_ROWS_TO_SPLIT = 50
_SMALL_TABLE_ROWS = 600
_ENOUGH_VALIDATION_ROWS = 2500
"""No further folds are run once this many rows have been validated on."""
_MOST_VALIDATION_ROWS = 8000
_MOST_TRIAL_ROWS = 200_000
_MOST_ROWS_FOR_FINALISTS = 30_000
_SEARCH_PROGRESS = 0.6
"""The share of the progress bar that the trials take."""

_Result = TypeVar("_Result")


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


class _Fold(NamedTuple):
    """The indices of the rows that a trial learns from, and of those that score it."""

    training: Array
    validation: Array


class _Trial(NamedTuple):
    """The score of some hyperparameters, where lower is better, and their run on the first fold."""

    score: float
    run: TrainingRun


class _Finalist(NamedTuple):
    run: TrainingRun
    model: Model


def search(
    training_set: TrainingSet, progress: Progress, monitor: Monitor | None = None
) -> SearchResult:
    """Find the best network for `training_set`, and report to `progress` meanwhile.

    `monitor` scores the final network now and then, for its learning curve. Ctrl-C ends the search
    soon with the best network so far, and a second Ctrl-C raises `KeyboardInterrupt`.
    """
    with threadpool_limits(1), ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as threads:
        return _Search(training_set, progress, threads).run(monitor)


class _Search:
    def __init__(
        self, training_set: TrainingSet, progress: Progress, threads: ThreadPoolExecutor
    ) -> None:
        self.training_set = training_set
        self.settings = training_set.settings
        self.progress = progress
        self.threads = threads
        self.stop = Event()
        self.random = np.random.default_rng(self.settings.seed)
        self.folds = validation_folds(training_set, self.random)
        self.trials: dict[Hyperparameters, _Trial] = {}
        self.samples_by_rebalance: dict[float, list[Samples]] = {}
        # The part of the progress bar that the runs now under way fill.
        self.progress_span = (0.0, 0.0)

    def run(self, monitor: Monitor | None) -> SearchResult:
        finalists: list[_Finalist] = []
        try:
            hyperparameters = self._choose_hyperparameters()
            if not self.stop.is_set():
                finalists = self._train_finalists(hyperparameters, monitor)
        except KeyboardInterrupt:
            if not self.trials:
                raise
            self.stop.set()

        if self.stop.is_set() and self.trials:
            # A finished trial may well be better than a final run that was cut short.
            best_trial = min(self.trials.values(), key=lambda trial: trial.score)
            finalists.append(_Finalist(best_trial.run, best_trial.run.finish()))

        winner = self._best_of(finalists)
        return SearchResult(
            model=winner.model,
            hyperparameters=winner.run.hyperparameters,
            curve=winner.run.curve,
            tried=len(self.trials),
            interrupted=self.stop.is_set(),
        )

    def _choose_hyperparameters(self) -> Hyperparameters:
        all_cut_cells = self.training_set.cut_costs.sum()
        best, axes = search_space(self.settings, self.training_set.class_sizes, all_cut_cells)
        for index, axis in enumerate(axes):
            # An axis takes an unknown number of trials, so they fill only half of its share.
            start = _SEARCH_PROGRESS * index / len(axes)
            end = _SEARCH_PROGRESS * (index + 0.5) / len(axes)
            self.progress_span = (start, end)
            best = self._descend(best, axis)
        self.progress_span = (_SEARCH_PROGRESS if axes else 0.0, 1.0)
        return best

    def _descend(self, current: Hyperparameters, axis: Axis) -> Hyperparameters:
        """Move along one axis for as long as a neighbouring value scores better."""
        # A small table's scores are noisy and cheap, so there every value counts as a neighbour.
        is_small = len(self.training_set.codes) < _SMALL_TABLE_ROWS
        reach = len(axis.values) if is_small else 1
        while not self.stop.is_set():
            distances = [abs(value - getattr(current, axis.name)) for value in axis.values]
            index = distances.index(min(distances))
            values = axis.values[max(0, index - reach) : index + reach + 1]
            nearby = [replace(current, **{axis.name: value}) for value in values]
            self._run_trials([choice for choice in nearby if choice not in self.trials])

            # On a tie, the current value stays.
            best = min(nearby, key=lambda choice: (self.trials[choice].score, choice != current))
            if best == current:
                break
            current = best
        return current

    def _run_trials(self, choices: list[Hyperparameters]) -> None:
        """Score each choice by cross-validation, and add it to `trials`."""

        def validation_loss(run: TrainingRun, fold: _Fold) -> float:
            run.run(self.stop)
            return self.training_set.loss(run.current_model(), fold.validation)

        runs = []
        tasks = []
        for choice in choices:
            for index, samples in enumerate(self._fold_samples(choice.rebalance)):
                run = TrainingRun(self.training_set, choice, samples, seed=index, final=False)
                runs.append(run)
                tasks.append(partial(validation_loss, run, self.folds[index]))

        losses = self._in_threads("Choosing the hyperparameters", runs, tasks)
        mean_losses = np.reshape(losses, (-1, len(self.folds))).mean(axis=1)
        first_runs = runs[:: len(self.folds)]
        for choice, loss, run in zip(choices, mean_losses, first_runs, strict=True):
            penalty = 0 if self.settings.cells else _size_penalty(choice)
            self.trials[choice] = _Trial(score=math.sqrt(loss) + penalty, run=run)

    def _train_finalists(
        self, hyperparameters: Hyperparameters, monitor: Monitor | None
    ) -> list[_Finalist]:
        """Train at length, from one or more random starts."""
        self.samples_by_rebalance.clear()  # The trials are over, so free their memory.
        validation: Array | None = None
        if self.settings.options["patience"]:
            rows, validation = self.folds[0]
        else:
            rows = np.arange(len(self.training_set.codes))
        samples = self._samples(rows, hyperparameters.rebalance)

        # Small networks depend most on their start, and cost least to train again.
        if self.settings.cells:
            starts = min(8, max(2, 1600 // hyperparameters.size))
        else:
            starts = 4 if len(rows) < _SMALL_TABLE_ROWS else 1

        def train(run: TrainingRun) -> _Finalist:
            run.run(self.stop, monitor, validation)
            return _Finalist(run, run.finish())

        runs = [
            TrainingRun(self.training_set, hyperparameters, samples, seed=seed, final=True)
            for seed in range(_FOLDS, _FOLDS + starts)  # The trials had the seeds below these.
        ]
        return self._in_threads("Training", runs, [partial(train, run) for run in runs])

    def _best_of(self, finalists: list[_Finalist]) -> _Finalist:
        if len(finalists) == 1:
            return finalists[0]
        if self.stop.is_set():
            rows = self.folds[0].validation
        else:
            shuffled = self.random.permutation(len(self.training_set.codes))
            rows = shuffled[:_MOST_ROWS_FOR_FINALISTS]
        return min(finalists, key=lambda finalist: self.training_set.loss(finalist.model, rows))

    def _in_threads(
        self, doing: str, runs: Sequence[TrainingRun], tasks: Sequence[Callable[[], _Result]]
    ) -> list[_Result]:
        """Do the tasks, and show the progress of their runs. Ctrl-C makes the runs end early."""
        futures = [self.threads.submit(task) for task in tasks]
        start, end = self.progress_span
        pending = set(futures)
        while pending:
            try:
                done = sum(run.done for run in runs) / len(runs)
                self.progress(doing, start + (end - start) * done)
                pending = wait(pending, timeout=0.2).not_done
            except BaseException as error:
                is_first_ctrl_c = isinstance(error, KeyboardInterrupt) and not self.stop.is_set()
                self.stop.set()
                if not is_first_ctrl_c:
                    self.trials.clear()  # With no trial to fall back on, `run` gives up too.
                    raise
                doing = "Keeping the best network so far"
        return [future.result() for future in futures]

    def _fold_samples(self, rebalance: float) -> list[Samples]:
        """Return each fold's training samples, which all trials with this `rebalance` share."""
        if rebalance not in self.samples_by_rebalance:
            self.samples_by_rebalance[rebalance] = [
                self._samples(fold.training[:_MOST_TRIAL_ROWS], rebalance) for fold in self.folds
            ]
        return self.samples_by_rebalance[rebalance]

    def _samples(self, rows: Array, rebalance: float) -> Samples:
        """Repeat the rows as their weights ask, shuffle them, and convert them for the kernel."""
        training_set = self.training_set
        targets = training_set.targets[rows]
        weights = training_set.weights[rows]
        if rebalance:
            weights = weights / training_set.class_sizes[targets] ** rebalance
        return arrange(
            training_set.encoding,
            training_set.codes,
            training_set.targets,
            classes=training_set.outputs if training_set.has_classes else 0,
            rows=self.random.permutation(rows[resampled(weights, targets)]),
            image=self.settings.image,
        )


def _size_penalty(hyperparameters: Hyperparameters) -> float:
    """Penalize size, so that with no budget a larger network must be clearly better to win.

    At 5% of errors, going from 600 cells to 1,800 must gain about 0.15 points of accuracy, and
    going on to 5,400 must gain another 0.6.
    """
    size = hyperparameters.size
    return 0.002 * math.log(size * hyperparameters.fan_in) + 4e-10 * size**2


def validation_folds(training_set: TrainingSet, random: np.random.Generator) -> list[_Fold]:
    """Split the rows for stratified cross-validation. Copies of a row stay in one fold.

    A tiny table or a whole truth table has no rows to spare, so it is validated on itself.
    """
    codes = training_set.codes
    rows = np.arange(len(codes))
    if len(rows) < _FEWEST_ROWS_TO_SPLIT or _is_truth_table(codes):
        return [_Fold(rows, rows)]

    original_of = first_copies(list(codes.T))
    shuffled = random.permutation(rows)
    distinct = shuffled[original_of[shuffled] == shuffled]
    if len(distinct) < _FEWEST_ROWS_TO_SPLIT:
        return [_Fold(rows, rows)]

    # Sorted by class and then dealt out in turn, each class is spread evenly over the parts.
    first_targets = training_set.targets.reshape(len(rows), -1)[distinct, 0]
    by_class = distinct[np.argsort(first_targets, kind="stable")]
    parts = min(len(distinct), max(_FOLDS, len(rows) // _MOST_VALIDATION_ROWS))

    is_thorough = training_set.settings.cells or len(rows) < _SMALL_TABLE_ROWS
    most_folds = _FOLDS if is_thorough else _FOLDS_WITHOUT_BUDGET
    enough_folds = math.ceil(_ENOUGH_VALIDATION_ROWS * parts / len(rows))
    folds = []
    for part in range(min(most_folds, enough_folds)):
        validates = np.isin(original_of, by_class[part::parts])
        training = shuffled[~validates[shuffled]]
        folds.append(_Fold(training=training, validation=np.flatnonzero(validates)))
    return folds


def _is_truth_table(codes: Array) -> bool:
    """Tell whether the rows are every combination of the fields' values, once each."""
    rows = len(codes)
    if rows > 2**16 or codes.shape[1] > 16:
        return False
    combinations = math.prod(len(np.unique(column)) for column in codes.T)
    return combinations == rows and len(np.unique(codes, axis=0)) == rows
