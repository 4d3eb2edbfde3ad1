"""The loss by which networks are compared."""

import numpy as np

from hwmad.learning.margin.kernel_types import Array

_TEMPERATURES = np.geomspace(0.02, 4, 24)
"""The temperatures that the loss tries, as multiples of the mean size of a lead."""


def brier_losses(sums: Array, targets: Array, weights: Array) -> Array:
    """Compute each row's Brier score, from a network's last `sums` and the rows' `targets`.

    A logistic curve turns the row's lead into the probability of a mistake, and the score is
    its square, times the row's share of the `weights`. The curve's temperature is the one that
    scores best. On a few rows, the mean is a steadier measure than the count of mistakes.
    """
    leads = _leads(sums, targets)
    temperatures = (np.abs(leads).mean() + 1e-9) * _TEMPERATURES
    mistake_chances = 0.5 - 0.5 * np.tanh(leads / temperatures[:, None])
    weights = weights + 1e-12
    scores = mistake_chances**2 * (weights / weights.mean())
    return np.asarray(scores[scores.mean(axis=1).argmin()])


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
