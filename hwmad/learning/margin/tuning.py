"""Choose the hyperparameters on validation rows.

The method is coordinate descent: it varies one hyperparameter at a time, and keeps the best value.
Each kind of unit has a descent of its own, and a kind that falls clearly behind is given up.
"""

import math
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hwmad.learning.margin.folds import SMALL_TABLE_ROWS, Fold
from hwmad.learning.margin.hyperparameters import Axis, Hyperparameters, Space, smaller_sizes
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.problem import Problem
from hwmad.learning.margin.run import TrainingRun
from hwmad.learning.margin.threads import Threads

_MOST_TRIAL_ROWS = 200_000
_SMALL_BUDGET = 100
"""Below this many cells, rough prices are too far out to rule out a kind of unit."""
_CLEARLY_WORSE = 1.1
_SEARCH_PROGRESS = 0.6
"""The share of the progress bar that the trials take."""


class Trial(NamedTuple):
    """How some hyperparameters did.

    Attributes
    ----------
    losses
        The loss on each validation row.
    cells
        The rough size of the network.
    penalty
        What that size adds to the score.
    run
        The run on the first fold.
    """

    losses: Array
    cells: float
    penalty: float
    run: TrainingRun

    @property
    def score(self) -> float:
        """The root of the mean loss, plus the penalty. Lower is better."""
        return math.sqrt(self.losses.mean()) + self.penalty


class Tuner:
    """Scores hyperparameters for a `problem` in some `threads`. It draws rows with `random`.

    Attributes
    ----------
    folds
        The rows that trials learn from and are scored on.
    trials
        All that has been scored.
    """

    def __init__(
        self, problem: Problem[Any], threads: Threads, random: np.random.Generator
    ) -> None:
        self.problem = problem
        self.settings = problem.settings
        self.threads = threads
        self.random = random
        self.folds = problem.folds(random)
        self.trials: dict[Hyperparameters, Trial] = {}
        self.samples: dict[Hashable, list[Any]] = {}

    def choose(self) -> Hyperparameters:
        """Find the best hyperparameters."""
        spaces = {space.start.units: space for space in self.problem.spaces()}
        leaders = [space.start for space in spaces.values()]

        turns = max(len(space.axes) for space in spaces.values())
        for turn in range(turns):
            # An axis takes an unknown number of trials, so they fill only half of its share.
            start = _SEARCH_PROGRESS * turn / turns
            end = _SEARCH_PROGRESS * (turn + 0.5) / turns
            self.threads.span = (start, end)

            leaders = self._without_laggards(leaders)
            for index, leader in enumerate(leaders):
                axes = spaces[leader.units].axes
                if turn < len(axes):
                    leaders[index] = self._descend(leader, axes[turn])

        if not self.settings.cells:
            self._run_trials(leaders if len(leaders) > 1 else [])
            chosen = self._smallest_as_good(leaders, spaces)
        elif len(leaders) > 1:
            # Rough prices may favour one kind, so the two meet at the planner's count.
            self._run_trials(leaders, exact=True)
            chosen = min(leaders, key=lambda choice: self.trials[choice].score)
        else:
            (chosen,) = leaders
        self.threads.span = (_SEARCH_PROGRESS if self.trials else 0.0, 1.0)
        self.samples.clear()  # The trials are over, so free their memory.
        return chosen

    def _without_laggards(self, leaders: list[Hyperparameters]) -> list[Hyperparameters]:
        """Drop the kinds of unit that are behind. With no budget, the search is less patient."""
        if len(leaders) == 1 or (self.settings.cells or math.inf) < _SMALL_BUDGET:
            return leaders
        self._run_trials(leaders)
        best = min(leaders, key=lambda choice: self.trials[choice].score)
        if not self.settings.cells:
            return [choice for choice in leaders if self._is_as_good(choice, best)]
        bar = _CLEARLY_WORSE * self.trials[best].losses
        return [
            choice
            for choice in leaders
            if _is_within(self.trials[choice].losses, bar, standard_errors=2)
        ]

    def _smallest_as_good(
        self, leaders: list[Hyperparameters], spaces: dict[str, Space]
    ) -> Hyperparameters:
        """Find the smallest network that is as good as the best."""
        if leaders[0] not in self.trials:
            return leaders[0]  # The user has left nothing to search.
        best = min(leaders, key=lambda choice: self.trials[choice].score)
        as_good = [best]
        for leader in leaders:
            for size in smaller_sizes(leader.size, spaces[leader.units]):
                choice = replace(leader, size=size)
                self._run_trials([choice])
                if not self._is_as_good(choice, best):
                    break
                as_good.append(choice)
        return min(as_good, key=lambda choice: self.trials[choice].cells)

    def _is_as_good(self, choice: Hyperparameters, best: Hyperparameters) -> bool:
        """Tell whether one trial's score is within the validation's noise of another's."""
        # Scale the best one's losses to those with which `choice` would have the same score.
        losses = self.trials[best].losses
        equal_root_loss = max(0.0, self.trials[best].score - self.trials[choice].penalty)
        bar = losses * equal_root_loss**2 / (losses.mean() + 1e-30)

        # Where mistakes are rare, the standard error is too small to trust. So three more mistakes
        # count as chance too, unless that is more than one row in a thousand.
        few_mistakes = min(3 / len(losses), 0.001)
        own = self.trials[choice].losses
        return own.mean() <= bar.mean() + few_mistakes or _is_within(own, bar, standard_errors=1)

    def _descend(self, current: Hyperparameters, axis: Axis) -> Hyperparameters:
        """Move along one axis for as long as a neighbouring value scores better."""
        # A small table's scores are noisy and cheap, so there every value counts as a neighbour.
        is_small = self.problem.rows < SMALL_TABLE_ROWS
        reach = len(axis.values) if is_small else 1
        while not self.threads.stop.is_set():
            distances = [abs(value - getattr(current, axis.name)) for value in axis.values]
            index = distances.index(min(distances))
            values = axis.values[max(0, index - reach) : index + reach + 1]
            nearby = [replace(current, **{axis.name: value}) for value in values]
            self._run_trials(nearby)

            # On a tie, the current value stays.
            best = min(nearby, key=lambda choice: (self.trials[choice].score, choice != current))
            if best == current:
                break
            current = best
        if axis.must_pay:
            return self._first_if_as_good(current, axis)
        return self._strongest_as_good(current, axis) if axis.regularizes else current

    def _first_if_as_good(self, best: Hyperparameters, axis: Axis) -> Hyperparameters:
        """Go back to the first value of an axis, if chance could explain the best one's gain."""
        first = replace(best, **{axis.name: axis.values[0]})
        if first not in self.trials or best not in self.trials:
            return first
        losses = self.trials[first].losses
        return first if _is_within(losses, self.trials[best].losses, standard_errors=2) else best

    def _strongest_as_good(self, best: Hyperparameters, axis: Axis) -> Hyperparameters:
        """Take the highest value that was tried and did as well as the best, but for chance.

        The final run is longer than a trial, so it overfits more, and gains more from such a value.
        Under a budget it is many times longer, so more is allowed for chance.
        """
        allowed = 2 if self.settings.cells else 1
        for value in reversed(axis.values):
            choice = replace(best, **{axis.name: value})
            if choice not in self.trials or best not in self.trials:
                continue
            losses = self.trials[choice].losses
            if _is_within(losses, self.trials[best].losses, standard_errors=allowed):
                return choice
        return best

    def _run_trials(self, choices: list[Hyperparameters], *, exact: bool = False) -> None:
        """Score each choice that `trials` lacks by cross-validation, and add it there.

        With `exact`, every choice is scored afresh, on networks that truly meet the budget.
        """

        def validation_losses(run: TrainingRun, fold: Fold) -> Array:
            run.run(self.threads.stop)
            if exact:
                run.finish()
            return run.losses(fold.validation)

        choices = [choice for choice in choices if exact or choice not in self.trials]
        runs = []
        tasks = []
        for choice in choices:
            for index, samples in enumerate(self._fold_samples(choice)):
                run = self.problem.new_run(choice, samples, seed=index, final=False, exact=exact)
                runs.append(run)
                tasks.append(partial(validation_losses, run, self.folds[index]))

        results = self.threads.do("Choosing the hyperparameters", runs, tasks)
        for choice, first in zip(choices, range(0, len(runs), len(self.folds)), strict=True):
            own = slice(first, first + len(self.folds))
            cells = float(np.mean([run.rough_cells() for run in runs[own]]))
            self.trials[choice] = Trial(
                losses=np.concatenate(results[own]),
                cells=cells,
                penalty=0.0 if self.settings.cells else _size_penalty(choice, cells),
                run=runs[first],
            )

    def _fold_samples(self, choice: Hyperparameters) -> list[Any]:
        """Return each fold's training samples, which trials share where they can."""
        key = self.problem.samples_key(choice)
        if key not in self.samples:
            self.samples[key] = [
                self.problem.samples(
                    fold.training[:_MOST_TRIAL_ROWS], choice, self.random, final=False
                )
                for fold in self.folds
            ]
        return self.samples[key]


def _is_within(losses: Array, bar: Array, *, standard_errors: float) -> bool:
    """Tell whether chance could explain any excess of `losses` over the `bar`, row for row."""
    excess = losses - bar
    return bool(excess.mean() <= standard_errors * excess.std() / math.sqrt(len(excess)))


def _size_penalty(hyperparameters: Hyperparameters, cells: float) -> float:
    """Penalize size, so that with no budget a larger network must be clearly better to win.

    At 5% of errors, going from 600 cells to 1,800 must gain about 0.15 points of accuracy, and
    going on to 5,400 must gain another 0.6.
    """
    return 0.002 * math.log1p(cells) + 4e-10 * hyperparameters.size**2
