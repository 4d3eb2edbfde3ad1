"""Means with 95% confidence intervals, and whether two of them differ."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from hwmad.learning.rules.task import AnyArray

LEVEL = 0.95


@dataclass(frozen=True)
class Interval:
    mean: float
    low: float
    high: float


def share(outcomes: AnyArray) -> Interval:
    """Wilson's interval, which stays honest at 0 and 100%."""
    interval = stats.binomtest(int(outcomes.sum()), len(outcomes)).proportion_ci(
        LEVEL, method="wilson"
    )
    return Interval(float(outcomes.mean()), float(interval.low), float(interval.high))


def mean(values: AnyArray, lowest: float = 0, highest: float = np.inf) -> Interval | None:
    """Student's interval over the values that are numbers, within what is possible. None if there are not two."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return None
    reach = float(
        stats.t.ppf((1 + LEVEL) / 2, len(values) - 1) * values.std(ddof=1) / len(values) ** 0.5
    )
    centre = float(values.mean())
    return Interval(centre, max(centre - reach, lowest), min(centre + reach, highest))


def lead(first: AnyArray, second: AnyArray) -> int | None:
    """+1 if the first is clearly higher over the seeds on which both have a value, -1 if lower, and otherwise 0."""
    difference = mean(first - second, -np.inf)
    return None if difference is None else (difference.low > 0) - (difference.high < 0)
