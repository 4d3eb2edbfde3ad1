"""What a run needs of a network in training, and the pruning that both kinds of network share."""

from typing import NamedTuple, Protocol

import numpy as np

from hwmad.learning.margin.kernel_types import Array

PRUNING_ENDS = 0.6
"""The share of a run after which the spare units and cuts are all gone."""


class RoundResult(NamedTuple):
    """The share of a round's samples that were wrong, and the number within the margin."""

    error_rate: float
    within_margin: int


class Trainer(Protocol):
    """A network that is trained one round at a time."""

    @property
    def connections(self) -> int:
        """How many of the readout's weights are not zero."""

    def train_round(self, done: float, count: int, rate: float) -> RoundResult:
        """Prune the network as far as is due, and then show it some samples.

        Parameters
        ----------
        done
            How far the run has come, from 0 to 1.
        count
            How many samples to show.
        rate
            The learning rate at the start of the run. It falls linearly to zero.
        """

    def aim_at(self, connections: float) -> None:
        """Have the coming rounds bring the readout toward this many `connections`."""

    def thin_readout(self, connections: int) -> None:
        """Drop the readout's weakest connections at once, until at most `connections` are left."""


def spare_share(done: float) -> float:
    """How much of the pruning is still to come, from 1 to 0, when this share of a run is `done`."""
    return max(0.0, 1 - done / PRUNING_ENDS) ** 2


def affordable_cuts(
    signals: Array, saliency: Array, cut_costs: Array, final_cells: float, spare: float
) -> Array:
    """Choose the cuts with the most saliency for their cells. The best one is always kept.

    Parameters
    ----------
    signals
        The indices of the cuts that are left.
    saliency
        How much depends on each of those.
    cut_costs
        The cells of every cut with which training started.
    final_cells
        What the cuts may take once pruning has ended.
    spare
        As this falls from 1 to 0, the cells that the cuts may take fall geometrically from what
        they all cost to `final_cells`.

    Returns
    -------
    The indices into `signals` of the cuts to keep, in rising order.
    """
    all_cells = cut_costs.sum()
    if all_cells <= final_cells:
        return np.arange(len(signals))

    costs = cut_costs[signals]
    saliency_per_cell = (saliency + 1e-6) / (costs + 1e-9)
    best_first = np.argsort(-saliency_per_cell, kind="stable")
    allowed = max(final_cells * (all_cells / final_cells) ** spare, costs[best_first[0]])
    return np.sort(best_first[costs[best_first].cumsum() <= allowed])
