"""How one class's recall trades against its false alarms, as a threshold on its lead moves.

A class's *lead* is its score less the best of the other scores. An alarm is raised on each row
whose lead is at least the threshold.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.windows import Windows
from hwmad.learning.detector import class_leads, count_reaching
from hwmad.model.model import Model
from hwmad.model.streams import window_scores
from hwmad.reports.labelled import Labelled

_MOST_POINTS = 500
_LISTED_RECALLS = (0.5, 0.8, 0.9, 0.95, 0.99)
_LISTED_FALSE_ALARM_RATES = (0.001, 0.01)


@dataclass(frozen=True)
class OperatingPoint:
    """A `threshold`, and the shares that it gives, which are as in `Scores`."""

    threshold: float
    recall: float
    precision: float | None
    false_alarm_rate: float


@dataclass(frozen=True)
class Detection:
    """The trade-off for one class.

    Attributes
    ----------
    index
        The class's index.
    curve
        The points at which the recall rises, from the highest threshold down. Of very many, only
        some evenly spaced ones are here.
    listed
        A few points to choose from, in the same order. A model with only real weights has no core
        to load them into, and so gets none.
    built_in
        The threshold that is the model's own decision on an integer lead. None for a class that is
        neither the first nor the last, which wins some ties and loses others.
    """

    index: int
    curve: tuple[OperatingPoint, ...]
    listed: tuple[OperatingPoint, ...]
    built_in: int | None


def detection(model: Model, data: Labelled, index: int) -> Detection | None:
    """The trade-off for the class `index`, or None unless `data` has both it and another."""
    is_own = data.labels == index
    if is_own.all() or not is_own.any() or len(model.classes) < 2:
        return None
    leads = _leads(model, data, index)
    own, others = np.sort(leads[is_own]), np.sort(leads[~is_own])

    def counts(thresholds: Any) -> tuple[Any, Any]:
        """The rows of the class, and the other rows, whose lead reaches each threshold."""
        return count_reaching(own, thresholds), count_reaching(others, thresholds)

    def point(threshold: float) -> OperatingPoint:
        found, false_alarms = map(int, counts(threshold))
        return OperatingPoint(
            threshold=threshold,
            recall=found / len(own),
            precision=found / (found + false_alarms) if found + false_alarms else None,
            false_alarm_rate=false_alarms / len(others),
        )

    # A threshold between two of the class's leads finds no more than the higher of them does.
    thresholds = np.unique(own)[::-1]
    found, false_alarms = counts(thresholds)
    built_in = _built_in_threshold(model, index)
    listed = set() if built_in is None else {built_in}
    for recall in _LISTED_RECALLS:
        listed.update(thresholds[found / len(own) >= recall][:1].tolist())
    for rate in _LISTED_FALSE_ALARM_RATES:
        listed.update(thresholds[false_alarms / len(others) <= rate][-1:].tolist())

    drawn = np.linspace(0, len(thresholds) - 1, min(len(thresholds), _MOST_POINTS)).round()
    return Detection(
        index=index,
        curve=tuple(map(point, thresholds[drawn.astype(int)].tolist())),
        listed=tuple(map(point, sorted(listed, reverse=True))) if model.integer else (),
        built_in=built_in,
    )


def _leads(model: Model, data: Labelled, index: int) -> NDArray[Any]:
    if isinstance(data, Windows):
        return _lead_in(window_scores(model, data), model, index)
    # The scores of many rows and many classes would not fit in memory at once.
    blocks = map(model.network.scores, model.batches(data.all_codes))
    return np.concatenate([_lead_in(sums, model, index) for sums in blocks])


def _lead_in(sums: NDArray[Any], model: Model, index: int) -> NDArray[Any]:
    if model.network.readout == "sign":
        return sums[:, 0] if index == 1 else -sums[:, 0]
    return class_leads(sums, index)


def _built_in_threshold(model: Model, index: int) -> int | None:
    """0 for the class that wins every tie, and 1 for the class that loses every tie."""
    first, last = 0, len(model.classes) - 1
    if model.network.readout == "sign":
        return 0 if index == last else 1
    return {first: 0, last: 1}.get(index)
