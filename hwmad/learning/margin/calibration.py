"""Set one class's threshold by cross-validation.

A network fits its own training rows too well for those to say where its threshold belongs. And
rows of a rare class are too precious to keep from it. So networks like the final one are trained on
each fold, and their leads on the validation rows stand for the final network's on new rows.

Each network has a scale of its own, so their leads are compared by rank among their training rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hwmad.learning.detector import (
    Recall,
    count_reaching,
    deciding_leads,
    measured_share,
    with_threshold,
)
from hwmad.learning.margin.goal import Goal
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.loss import weighted_threshold
from hwmad.learning.margin.run import TrainingRun
from hwmad.learning.record import DetectorRecord, with_record
from hwmad.model.model import Model

_DISTANCE_SHARE = 0.15
"""How much of a standardized lead is its distance between the classes' means, and not its rank."""


class Leads(NamedTuple):
    """A network's `leads` on some `rows`, and which of those rows are of the class: `is_own`."""

    leads: Array
    rows: Array
    is_own: Array

    @classmethod
    def of(cls, run: TrainingRun, goal: Goal, rows: Array) -> "Leads":
        """The leads of the network of a `run`, as it stands, for the class of a `goal`."""
        assert goal.label is not None
        return cls(
            deciding_leads(run.sums(rows), goal.label), rows, goal.targets[rows] == goal.label
        )

    def standardized(self, leads: Array) -> Array:
        """Some `leads` of the same network, on a scale from about 0 to 1 that these rows set.

        It is their rank among these rows, in which the class and the others count half each.
        """
        sides = (self.leads[~self.is_own], self.leads[self.is_own])
        # A small network has few different leads, so a tie is broken at random.
        within_ties = np.random.default_rng(0).random(len(leads))
        rank = np.zeros(len(leads))
        for side in map(np.sort, sides):
            below = side.searchsorted(leads, side="left")
            tied = side.searchsorted(leads, side="right") - below
            rank += (below + within_ties * tied) / (2 * len(side))

        # Training leaves a gap between the classes, where all ranks are equal but new rows fall.
        low, high = (side.mean() for side in sides)
        distance = (leads - low) / max(high - low, 1e-9)
        return np.asarray(rank + _DISTANCE_SHARE * (distance - rank))


def validate(run: TrainingRun, goal: Goal, training: Array, validation: Array) -> Leads:
    """The standardized leads of a finished `run` on `validation` rows, for the class of a `goal`.

    `training` are some of the rows that it learned from.
    """
    found = Leads.of(run, goal, validation)
    return found._replace(leads=Leads.of(run, goal, training).standardized(found.leads))


@dataclass(frozen=True, eq=False)
class Calibration:
    """All that it takes to set a final network's threshold.

    Attributes
    ----------
    goal
        Has the class, and any recall.
    validated
        What `validate` gave for the folds, end to end.
    rows
        Some of the final network's training rows.
    """

    goal: Goal
    validated: Leads
    rows: Array

    @classmethod
    def of(cls, goal: Goal, folds: Sequence[Leads], rows: Array) -> "Calibration":
        """Join the results of the `folds`. `goal` and `rows` are as in the attributes."""
        return cls(goal, Leads(*map(np.concatenate, zip(*folds, strict=True))), rows)

    def __call__(self, run: TrainingRun) -> Model:
        """The model of a `run` as it stands, with its threshold set."""
        goal = self.goal
        assert goal.label is not None
        own = Leads.of(run, goal, self.rows)
        # Only the gaps between the leads that occur are different choices. The lowest always fires.
        levels = np.unique(own.leads)
        thresholds = np.append(levels[0] - 0.5, (levels[:-1] + levels[1:]) / 2)
        standardized = own.standardized(thresholds)

        model = run.current_model()
        if goal.recall is None:
            leads, rows, is_own = self.validated
            wanted = weighted_threshold(leads, is_own, goal.weights_of(rows)).threshold
            chosen = int(np.abs(standardized - wanted).argmin())
        else:
            # Rows that the network has learned from must not fall short either.
            caught = count_reaching(np.sort(own.leads[own.is_own]), thresholds)
            allowed = standardized[caught >= goal.recall.share * own.is_own.sum()]
            chosen, record = self._for_recall(goal.recall, allowed)
            model = with_record(model, {"detector": record})
        return with_threshold(model, goal.label, thresholds[chosen])

    def _for_recall(self, recall: Recall, thresholds: Array) -> tuple[int, DetectorRecord]:
        """Choose among rising, standardized `thresholds`, and say what to expect of the choice."""
        leads, _, is_own = self.validated
        thresholds = np.append(-np.inf, thresholds[1:])  # The lowest fires on every row.
        caught = count_reaching(np.sort(leads[is_own]), thresholds)
        alarms = count_reaching(np.sort(leads[~is_own]), thresholds)

        highest = np.flatnonzero(recall.is_shown_by(caught, int(is_own.sum())))[-1]
        # A lower threshold may catch more for no more false alarms. Several that do equally well
        # lie in a gap between the classes, whose middle is safest.
        lowest = np.flatnonzero(alarms == alarms[highest])[0]
        chosen = int(lowest + np.count_nonzero(caught[lowest : highest + 1] == caught[lowest]) // 2)
        return chosen, DetectorRecord(
            label=recall.label,
            asked=recall.share,
            recall=measured_share(int(caught[chosen]), int(is_own.sum())),
            false_alarms=measured_share(int(alarms[chosen]), int((~is_own).sum())),
        )
