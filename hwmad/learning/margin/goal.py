"""What the search aims at: how often each row is shown, and the loss that compares networks."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hwmad.errors import HwmadError
from hwmad.learning.detector import Recall, deciding_leads
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.loss import alarm_chances, brier_losses, weighted_threshold
from hwmad.learning.settings import Settings
from hwmad.learning.weighting import resampled

if TYPE_CHECKING:
    from hwmad.learning.margin.hyperparameters import Hyperparameters


@dataclass(frozen=True, eq=False)
class Goal:
    """The answers that are wanted, and how much each matters.

    Attributes
    ----------
    targets
        A class index for each row or, for a readout of signs, a row of ±1.
    weights
        How much each row counts.
    label
        The class whose bias is set by cross-validation, once the network is trained. It is that of
        a detector, or the second of two classes that have weights. Otherwise it is None.
    recall
        What a detector must catch.
    """

    targets: Array
    weights: Array
    label: int | None = None
    recall: Recall | None = None

    @classmethod
    def of(
        cls, targets: Array, weights: Array, classes: tuple[str, ...], settings: Settings
    ) -> "Goal":
        """The goal of the `settings`, for rows with these `targets`, `weights` and `classes`."""
        if settings.recall:
            if targets.ndim > 1:
                raise HwmadError(
                    "recall needs a network that chooses a class, and this gives signs"
                )
            label = settings.recall.class_index(classes)
            return cls(targets, weights, label, settings.recall._replace(label=classes[label]))

        has_threshold = len(classes) == 2 and targets.ndim == 1 and not settings.stays_real
        return cls(targets, weights, 1 if settings.class_weight and has_threshold else None)

    @cached_property
    def class_sizes(self) -> Array:
        """The rows in each class."""
        return np.bincount(self.targets)

    def shown(self, rows: Array, hyperparameters: "Hyperparameters") -> Array:
        """Repeat some `rows` as their weights and the `hyperparameters` ask."""
        targets = self.targets[rows]
        weights = self.weights[rows]
        if hyperparameters.rebalance:
            weights = weights / self.class_sizes[targets] ** hyperparameters.rebalance
        is_own = targets == self.label
        if self.recall and 0 < is_own.sum() < len(rows):
            own_weight = hyperparameters.emphasis * weights[~is_own].sum() / is_own.sum()
            weights = np.where(is_own, own_weight, weights)
        return np.asarray(rows[resampled(weights, targets)])

    def some_of(self, rows: Array, most: int) -> Array:
        """Up to `most` of the `rows`, in a fixed random order. `label`'s have as many again."""
        shuffled = np.random.default_rng(0).permutation(rows)
        if self.label is None:
            return shuffled[:most]
        is_own = self.targets[shuffled] == self.label
        return np.concatenate([shuffled[is_own][:most], shuffled[~is_own][:most]])

    def weights_of(self, rows: Array) -> Array:
        """The weights of `rows` from `some_of`, with `label`'s share as it is among all rows."""
        weights = self.weights[rows]
        if self.label is None:
            return np.asarray(weights)
        is_own = (self.targets == self.label).astype(np.intp)
        totals = np.bincount(is_own, self.weights, minlength=2)
        in_rows = np.bincount(is_own[rows], weights, minlength=2)
        return np.asarray(weights * totals[is_own[rows]] / in_rows[is_own[rows]])

    def losses(self, sums: Array, rows: Array) -> Array:
        """The loss on each of some `rows`, of a network that gives these last `sums` on them."""
        targets = self.targets[rows]
        weights = self.weights_of(rows)
        is_own = targets == self.label
        # A fold of whole recordings may have rows on only one side of the threshold.
        if self.label is None or is_own.all() or not is_own.any():
            return brier_losses(sums, targets, weights)

        # The threshold is yet to be set, so the network is judged at the one that it should have.
        leads = deciding_leads(sums, self.label)
        if self.recall is None:
            return weighted_threshold(leads, is_own, weights).losses

        losses = np.where(is_own, 0, alarm_chances(leads, leads[is_own], self.recall.share))
        if sums.shape[1] > 2:
            # The other classes must still be told apart.
            others = np.delete(sums[~is_own], self.label, axis=1)
            among_others = targets[~is_own] - (targets[~is_own] > self.label)
            losses[~is_own] += brier_losses(others, among_others, weights[~is_own])
        return losses
