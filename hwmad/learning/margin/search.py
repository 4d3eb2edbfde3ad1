"""Choose a design on validation rows, one knob at a time, then train it on all the rows.

Networks train side by side, one to a thread. Each has its own seed, so the number of threads changes nothing.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import partial
from threading import Event
from typing import TypeVar

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from hwmad.data.splits import originals
from hwmad.learning.margin.design import Hyperparameters, Knob, first_design
from hwmad.learning.margin.job import TrainingRun, TrainingSet, Watch
from hwmad.learning.margin.kernel import BATCH, Array
from hwmad.learning.margin.samples import Samples, arrange
from hwmad.learning.weighting import resampled
from hwmad.model.model import Model
from hwmad.progress import Progress

_FOLDS = 5
_FEWEST_ROWS = 50
_SMALL_TABLE = 600
_ENOUGH_ROWS = 2500
"""Further folds are run until so many rows have been validated on."""
_MOST_VALIDATION_ROWS = 8000
_MOST_TRIAL_ROWS = 200_000

Returned = TypeVar("Returned")


@dataclass(frozen=True, eq=False)
class Found:
    model: Model
    design: Hyperparameters
    curve: list[dict[str, float | None]]
    designs_tried: int
    interrupted: bool


def search(problem: TrainingSet, progress: Progress, watch: Watch | None = None) -> Found:
    """`watch` scores the last network now and then, for its learning curve. It has no say in any choice."""
    with threadpool_limits(1), ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as threads:
        return _Search(problem, progress, threads).run(watch)


class _Search:
    def __init__(
        self, problem: TrainingSet, progress: Progress, threads: ThreadPoolExecutor
    ) -> None:
        self.problem, self.progress, self.threads, self.stop = problem, progress, threads, Event()
        self.settings, self.random = problem.settings, np.random.default_rng(problem.settings.seed)
        self.folds = _folds(problem, self.random)
        self.scores: dict[Hyperparameters, float] = {}
        self.trials: dict[Hyperparameters, TrainingRun] = {}
        self.arranged: dict[float, list[Samples]] = {}
        self.span = (0.0, 0.0)

    def run(self, watch: Watch | None) -> Found:
        problem = self.problem
        design, knobs = first_design(self.settings, problem.class_sizes, problem.cut_costs.sum())
        finalists: list[tuple[TrainingRun, Model]] = []
        try:
            for index, knob in enumerate(knobs):
                self.span = (0.6 * index / len(knobs), 0.6 * (index + 0.5) / len(knobs))
                design = self._turn(design, knob)
            self.span = (0.6 if knobs else 0.0, 1.0)
            finalists = self._train(design, watch) if not self.stop.is_set() else []
        except KeyboardInterrupt:
            if not self.trials:
                raise
            self.stop.set()
        if self.stop.is_set() and self.trials:
            best = self.trials[min(self.scores, key=self.scores.__getitem__)]
            finalists.append((best, best.finish()))
        if len(finalists) > 1:
            rows = (
                self.folds[0][1]
                if self.stop.is_set()
                else self.random.permutation(len(problem.codes))[:30_000]
            )
            finalists.sort(key=lambda finalist: problem.loss(finalist[1], rows))
        job, model = finalists[0]
        return Found(model, job.design, job.curve, len(self.scores), self.stop.is_set())

    def _turn(self, design: Hyperparameters, knob: Knob) -> Hyperparameters:
        """Climb to the best value. A small table's scores are rough and cheap, so there every value is tried."""
        name, values = knob
        reach = len(values) if len(self.problem.codes) < _SMALL_TABLE else 1
        while not self.stop.is_set():
            place = min(
                range(len(values)), key=lambda index: abs(values[index] - getattr(design, name))
            )
            nearby = [
                replace(design, **{name: value})
                for value in values[max(0, place - reach) : place + reach + 1]
            ]
            self._try([one for one in nearby if one not in self.scores])
            best = min(nearby, key=lambda one: (self.scores[one], one != design))
            if best == design:
                break
            design = best
        return design

    def _try(self, designs: list[Hyperparameters]) -> None:
        def trial(job: TrainingRun, rows: Array) -> float:
            job.run(self.stop)
            return self.problem.loss(job.draft(), rows)

        jobs = [
            TrainingRun(
                self.problem,
                design,
                samples,
                self._steps(design, final=False),
                seed=fold,
                exact=False,
            )
            for design in designs
            for fold, samples in enumerate(self._fold_samples(design.lift))
        ]
        tasks = [
            partial(trial, job, self.folds[index % len(self.folds)][1])
            for index, job in enumerate(jobs)
        ]
        losses = np.reshape(
            self._in_threads("Choosing the design", jobs, tasks), (-1, len(self.folds))
        ).mean(axis=1)
        for design, loss, job in zip(designs, losses, jobs[:: len(self.folds)], strict=True):
            toll = 0 if self.settings.cells else _toll(design)
            self.scores[design], self.trials[design] = math.sqrt(loss) + toll, job

    def _train(
        self, design: Hyperparameters, watch: Watch | None
    ) -> list[tuple[TrainingRun, Model]]:
        def final(job: TrainingRun) -> Model:
            job.run(self.stop, watch, validation)
            return job.finish()

        self.arranged.clear()
        everything = np.arange(len(self.problem.codes))
        rows, validation = (
            self.folds[0] if self.settings.options["patience"] else (everything, None)
        )
        samples, steps = self._arrange(rows, design.lift), self._steps(design, final=True)
        # Small networks depend most on their start, and cost least to train again.
        starts = (
            min(8, max(2, 1600 // design.size))
            if self.settings.cells
            else 4
            if len(rows) < _SMALL_TABLE
            else 1
        )
        seeds = range(_FOLDS, _FOLDS + starts)
        jobs = [
            TrainingRun(self.problem, design, samples, steps, seed=seed, exact=True)
            for seed in seeds
        ]
        return list(
            zip(
                jobs,
                self._in_threads("Training", jobs, [partial(final, job) for job in jobs]),
                strict=True,
            )
        )

    def _in_threads(
        self, doing: str, jobs: Sequence[TrainingRun], tasks: Sequence[Callable[[], Returned]]
    ) -> list[Returned]:
        """Ctrl-C makes the jobs finish soon. A second one gives up."""
        futures, (start, end) = [self.threads.submit(task) for task in tasks], self.span
        pending = set(futures)
        while pending:
            try:
                self.progress(
                    doing, start + (end - start) * sum(job.done for job in jobs) / len(jobs)
                )
                pending = wait(pending, timeout=0.2).not_done
            except BaseException as error:
                again = self.stop.is_set()
                self.stop.set()
                if again or not isinstance(error, KeyboardInterrupt):
                    self.trials.clear()
                    raise
                doing = "Keeping the best network so far"
        return [future.result() for future in futures]

    def _fold_samples(self, lift: float) -> list[Samples]:
        if lift not in self.arranged:
            self.arranged[lift] = [
                self._arrange(training[:_MOST_TRIAL_ROWS], lift) for training, _ in self.folds
            ]
        return self.arranged[lift]

    def _arrange(self, rows: Array, lift: float) -> Samples:
        problem = self.problem
        weights = problem.weights[rows] / (
            problem.class_sizes[problem.targets[rows]] ** lift if lift else 1
        )
        order = self.random.permutation(rows[resampled(weights, problem.targets[rows])])
        classes = problem.outputs if problem.targets.ndim == 1 else 0
        return arrange(
            problem.encoding, problem.codes, problem.targets, classes, order, self.settings.image
        )

    def _steps(self, design: Hyperparameters, *, final: bool) -> float:
        """Effort is counted in steps and never by the clock, so that a seed repeats. The last may be part of one."""
        options, an_epoch = self.settings.options, len(self.problem.codes) / BATCH
        if self.settings.cells:
            epochs, least, most = (600, 3000, 30_000) if final else (40, 600, 2400)
            most = round(most * min(1, math.sqrt(1000 / design.size)))
        else:
            epochs, least, most = (100, 2500, 4000) if final else (20, 500, 600)
        steps: float = (
            max(min(max(epochs * an_epoch, least), most), 3 * an_epoch * final) * options["effort"]
        )
        if options["epochs"]:
            steps = (
                options["epochs"] * an_epoch if final else min(steps, options["epochs"] * an_epoch)
            )
        return steps


def _toll(design: Hyperparameters) -> float:
    """With no budget, size must pay for itself. At 5% of errors, going from 600 cells to 1,800 must gain about 0.15
    points, and going on to 5,400 another 0.6."""
    return 0.002 * math.log(design.size * design.fan_in) + 4e-10 * design.size**2


def _folds(problem: TrainingSet, random: np.random.Generator) -> list[tuple[Array, Array]]:
    """Training and validation rows, stratified. A truth table has no rows to spare, so it validates on itself."""
    rows = np.arange(len(problem.codes))
    if len(rows) < _FEWEST_ROWS or _is_complete(problem.codes):
        return [(rows, rows)]
    first, shuffled = originals(list(problem.codes.T)), random.permutation(rows)
    dealt = shuffled[first[shuffled] == shuffled]  # Copies follow their original.
    if len(dealt) < _FEWEST_ROWS:
        return [(rows, rows)]
    by_class = dealt[np.argsort(problem.targets.reshape(len(rows), -1)[dealt, 0], kind="stable")]
    parts = min(len(dealt), max(_FOLDS, len(rows) // _MOST_VALIDATION_ROWS))
    most = _FOLDS if problem.settings.cells or len(rows) < _SMALL_TABLE else 3
    folds = range(min(most, math.ceil(_ENOUGH_ROWS * parts / len(rows))))
    validations = (np.isin(first, by_class[fold::parts]) for fold in folds)
    return [
        (shuffled[~validating[shuffled]], np.flatnonzero(validating)) for validating in validations
    ]


def _is_complete(codes: Array) -> bool:
    """Whether the rows are every combination of the fields' values, once each."""
    if len(codes) > 1 << 16 or codes.shape[1] > 16:
        return False
    return (
        math.prod(len(np.unique(column)) for column in codes.T)
        == len(codes)
        == len(np.unique(codes, axis=0))
    )
