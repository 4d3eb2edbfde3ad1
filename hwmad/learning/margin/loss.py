"""The losses by which networks are compared."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from hwmad.learning.margin.kernel_types import Array

_TEMPERATURES = np.geomspace(0.02, 4, 24)
"""The temperatures that the loss tries, as multiples of the mean size of a lead."""
_THRESHOLDS = 16


def brier_losses(sums: Array, targets: Array, weights: Array) -> Array:
    """Compute each row's Brier score, from a network's last `sums` and the rows' `targets`.

    A logistic curve turns the row's lead into the probability of a mistake, and the score is
    its square, times the row's share of the `weights`. The curve's temperature is the one that
    scores best. On a few rows, the mean is a steadier measure than the count of mistakes.
    """
    return _brier_scores(_leads(sums, targets), weights)


def _brier_scores(leads: Array, weights: Array) -> Array:
    temperatures = (np.abs(leads).mean() + 1e-9) * _TEMPERATURES
    mistake_chances = 0.5 - 0.5 * np.tanh(leads / temperatures[:, None])
    weights = weights + 1e-12
    scores = mistake_chances**2 * (weights / weights.mean())
    return np.asarray(scores[scores.mean(axis=1).argmin()])


class Threshold(NamedTuple):
    """A `threshold` on a class's lead, and each row's Brier score with it: its `losses`."""

    threshold: float
    losses: Array


def weighted_threshold(leads: Array, is_own: Array, weights: Array) -> Threshold:
    """The threshold on one class's `leads` with the lowest mean of `brier_losses`.

    `is_own` says which rows are of that class, and `weights` how much each row counts.
    """
    sides = np.where(is_own, 1, -1)

    def at(threshold: float) -> Threshold:
        return Threshold(threshold, _brier_scores(sides * (leads - threshold), weights))

    shares = np.linspace(0, 1, _THRESHOLDS)
    candidates = np.quantile(leads, shares, weights=weights + 1e-12, method="inverted_cdf")
    # A threshold in the gap between two classes is at no quantile, so the middles are tried.
    middles = np.unique(candidates[:-1] + candidates[1:]) / 2
    return min(map(at, middles.tolist()), key=lambda found: found.losses.mean())


def alarm_chances(leads: Array, own_leads: Array, recall: float) -> Array:
    """For rows with these `leads`, the chance that each reaches a threshold set for a `recall`.

    That threshold is a quantile of the leads of the detected class, of which `own_leads` is a
    sample. Its rank in the sample has a beta distribution, as in the Harrell-Davis estimator.
    """
    count = len(own_leads)
    reached = np.searchsorted(np.sort(own_leads), leads, side="right") / max(1, count)
    return np.asarray(betainc((count + 1) * (1 - recall), (count + 1) * recall, reached))


def _leads(sums: Array, targets: Array) -> Array:
    """Measure by how much each row is right. A wrong row has a negative lead."""
    if targets.ndim == 1:
        is_own_class = np.arange(sums.shape[1]) == targets[:, None]
        best_rivals = np.where(is_own_class, -np.inf, sums).max(axis=1)
        leads = sums[is_own_class] - best_rivals
    else:
        # The sign of an integer sum changes between -1 and 0.
        border = -0.5 if sums.dtype.kind == "i" else 0.0
        leads = ((sums - border) * targets).min(axis=1)
    return np.asarray(leads)
