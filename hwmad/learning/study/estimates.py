"""Means with 95% confidence intervals, and whether two of them differ."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from hwmad.learning.rules.task import AnyArray

_CONFIDENCE_LEVEL = 0.95


@dataclass(frozen=True)
class Interval:
    """A `mean`, and its confidence interval from `low` to `high`."""

    mean: float
    low: float
    high: float


def wilson_interval(outcomes: AnyArray) -> Interval:
    """The share of `outcomes` that are 1 and not 0, with the Wilson score interval.

    Unlike the normal approximation, that interval does not shrink to a point at 0% and 100%.
    """
    test = stats.binomtest(int(outcomes.sum()), len(outcomes))
    interval = test.proportion_ci(_CONFIDENCE_LEVEL, method="wilson")
    return Interval(mean=float(outcomes.mean()), low=float(interval.low), high=float(interval.high))


def student_interval(
    values: AnyArray, *, lowest: float = 0, highest: float = np.inf
) -> Interval | None:
    """The mean of the finite `values`, with Student's t interval. None if there are not two.

    The interval is clipped to what the measure can be, from `lowest` to `highest`.
    """
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return None
    mean = float(values.mean())
    t = stats.t.ppf((1 + _CONFIDENCE_LEVEL) / 2, len(values) - 1)
    half_width = float(t * values.std(ddof=1) / len(values) ** 0.5)
    return Interval(
        mean=mean, low=max(mean - half_width, lowest), high=min(mean + half_width, highest)
    )


def paired_comparison(first: AnyArray, second: AnyArray) -> int | None:
    """A paired t-test: +1 if `first` is clearly higher than `second`, -1 if lower, or else 0.

    Pairs with a NaN are left out. The answer is None if fewer than two are left.
    """
    difference = student_interval(first - second, lowest=-np.inf)
    if difference is None:
        return None
    if difference.low > 0:
        return 1
    if difference.high < 0:
        return -1
    return 0
