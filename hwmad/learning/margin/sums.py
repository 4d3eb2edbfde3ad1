"""Find the weighted sums of fields that are worth their adders, by boosting.

A rough classifier is built a cut at a time, by Newton steps on the softmax loss. In each round, new
sums are fitted to the errors that are left. A cut on one of them is taken only if it gains more for
its cells, adder included, than any cut that needs no new adder. The classifier is then thrown away:
the sums that it took, in that order, are offered to the real network.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hwmad.data.cuts import number_thresholds
from hwmad.data.sums import Sum, SumMatrix
from hwmad.learning.margin.discriminants import Moments, short_sums
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.training_set import TrainingSet

_MOST_ROWS = 4000
_MOST_ROUNDS = 120
_PATIENCE = 15
"""The search ends after this many rounds with no new sum."""
_THRESHOLDS = 11
_ROWS_FOR_THRESHOLDS = 500
_RATE = 0.7
_PRIOR_ROWS = 1.0
"""The weight of a prior toward no step, which keeps a cut that isolates a few rows from winning."""
_ADDER_THAT_HALVES = 80
"""A cut's gain counts half if its new adder costs as many cells as this many connections."""
_OUTLIERS = 0.001


class FoundSum(NamedTuple):
    """The `terms` of a sum, the `thresholds` to offer on it, and the `cells` of its adder."""

    terms: Sum
    thresholds: list[int]
    cells: float


def find_sums(training_set: TrainingSet, rows: Array) -> Iterator[FoundSum]:
    """Learn sums from these `rows` of a `training_set`, the most useful first."""
    encoding = training_set.encoding
    prices = training_set.settings.prices
    random = np.random.default_rng(training_set.settings.seed)
    rows = _sample_by_class(rows, training_set.targets, random)
    codes = training_set.codes[rows]
    booster = _Booster(training_set.targets[rows])

    readable = training_set.summable_fields
    # One wild value would decide a least-squares fit by itself.
    values = codes[:, readable].astype(np.float64)
    values = values.clip(*np.quantile(values, [_OUTLIERS, 1 - _OUTLIERS], axis=0))

    free_cuts = (encoding.signals(codes).T > 0).astype(np.float32)
    last_found = 0
    for number in range(_MOST_ROUNDS):
        if number - last_found > _PATIENCE:
            return
        label = booster.draw_class(random)
        moments = Moments.of(values, *booster.working_response(label))
        proposals = sorted(short_sums(moments, readable, encoding.fields))

        # The thresholds go where the rows are in doubt.
        doubtful = booster.draw_rows(label, _ROWS_FOR_THRESHOLDS, random)
        best_cut, best_gain = booster.best_cut(free_cuts)
        best = None
        for terms, totals in zip(proposals, SumMatrix(proposals).values(codes).T, strict=True):
            thresholds = number_thresholds(totals[doubtful], _THRESHOLDS)
            if not thresholds:
                continue
            found = FoundSum(terms, thresholds, prices.adder(terms, encoding.fields))
            cuts = (totals >= np.array(thresholds)[:, None]).astype(np.float32)
            cut, gain = booster.best_cut(cuts)
            gain /= 1 + found.cells / (_ADDER_THAT_HALVES * prices.connection)
            if gain > best_gain:
                best_cut, best_gain, best = cut, gain, (found, cuts)

        booster.step(best_cut)
        if best:
            found, cuts = best
            free_cuts = np.vstack([free_cuts, cuts])
            last_found = number
            yield found


def _sample_by_class(rows: Array, labels: Array, random: np.random.Generator) -> Array:
    """At most `_MOST_ROWS` of the `rows`. The common classes lose theirs first."""
    shuffled = random.permutation(rows)
    by_class = np.argsort(labels[shuffled], kind="stable")
    sorted_labels = labels[shuffled][by_class]
    rank_in_class = np.arange(len(rows)) - sorted_labels.searchsorted(sorted_labels)
    return shuffled[by_class][np.argsort(rank_in_class, kind="stable")[:_MOST_ROWS]]


class _Booster:
    """A softmax classifier that grows by one cut at a time. Every class counts equally."""

    def __init__(self, labels: Array) -> None:
        _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self._is_own = labels[:, None] == np.arange(len(sizes))
        self._weights = (sizes.min() / sizes)[labels, None]
        self._scores = np.zeros(self._is_own.shape)
        self._update()

    def _update(self) -> None:
        """Find the first and the second derivative of the loss, for each row and class."""
        odds = np.exp(self._scores - self._scores.max(axis=1, keepdims=True))
        chances = odds / odds.sum(axis=1, keepdims=True)
        self._errors = self._weights * (self._is_own - chances)
        self._curvatures = self._weights * np.maximum(chances * (1 - chances), 1e-6)
        self._both = np.hstack([self._errors, self._curvatures]).astype(np.float32)

    def draw_class(self, random: np.random.Generator) -> int:
        """Draw a class, in proportion to its errors."""
        errors = np.abs(self._errors).sum(axis=0) + 1e-12
        return int(random.choice(len(errors), p=errors / errors.sum()))

    def working_response(self, label: int) -> tuple[Array, Array]:
        """Weights and targets for the rows, by which least squares improves the class `label`.

        A row weighs as much as its error, and its target says whether it is of the class.
        """
        return np.abs(self._errors[:, label]) + 1e-12, self._is_own[:, label]

    def draw_rows(self, label: int, count: int, random: np.random.Generator) -> Array:
        """Draw `count` rows, in proportion to their errors for the class `label`."""
        weights, _ = self.working_response(label)
        return random.choice(len(weights), count, p=weights / weights.sum())

    def best_cut(self, cuts: Array) -> tuple[Array, float]:
        """Of some `cuts`, each a row of 0 and 1, the one that gains most, and that gain."""
        totals = self._both.sum(axis=0)
        above = cuts @ self._both
        gains = _gain(above) + _gain(totals - above) - _gain(totals)
        best = gains.argmax()
        return cuts[best], float(gains[best])

    def step(self, cut: Array) -> None:
        """Move the scores on each side of a `cut`."""
        # Raising one class lowers the others too, so Friedman's factor shortens the step.
        classes = self._scores.shape[1]
        rate = _RATE * (classes - 1) / classes
        for side in (cut > 0, cut == 0):
            errors, curvatures = np.split(self._both[side].sum(axis=0), 2)
            self._scores[side] += rate * errors / (curvatures + _PRIOR_ROWS)
        self._update()


def _gain(derivatives: Array) -> Array:
    """What a Newton step gains on rows with these total errors, and then curvatures."""
    errors, curvatures = np.split(derivatives, 2, axis=-1)
    return np.asarray((errors**2 / (curvatures + _PRIOR_ROWS)).sum(axis=-1))
