"""Weights that must stay equal, because they make up an activation of several levels.

An activation of n levels is a *run* of n - 1 adjacent units with the same weights and different
biases, which the next layer reads with equal weights. The core builds such a sum once. So a run has
one row of weights while it is rounded, and counts as one input of the next layer.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hwmad.model.layer import Layer
from hwmad.model.network import Network


@dataclass(frozen=True, eq=False)
class Runs:
    """A division of a layer's units, or of its inputs, into runs of adjacent ones.

    Attributes
    ----------
    starts
        The first member of each run.
    of_member
        The run of each member.
    """

    starts: NDArray[np.intp]
    of_member: NDArray[np.intp]

    @classmethod
    def of(cls, starts_a_run: NDArray[np.bool_]) -> Self:
        """The runs that begin where `starts_a_run` is true."""
        return cls(np.flatnonzero(starts_a_run), starts_a_run.cumsum() - 1)

    @property
    def are_single(self) -> bool:
        """Whether every run has one member, so that nothing is tied."""
        return len(self.starts) == len(self.of_member)

    def totals(self, columns: NDArray[Any]) -> NDArray[Any]:
        """Add up each run of the `columns` of a matrix."""
        if self.are_single:
            return columns
        return np.add.reduceat(columns, self.starts, axis=1, dtype=np.float64)

    def repeated(self, columns: Any) -> Any:
        """Give each member its run's column, out of the `columns` of a dense or sparse array."""
        return columns if self.are_single else columns[..., self.of_member]


@dataclass(frozen=True, eq=False)
class Ties:
    """The runs of a layer's `units` that have the same weights, and of its `inputs`."""

    units: Runs
    inputs: Runs

    @classmethod
    def none(cls, layer: Layer) -> Self:
        """No ties, for this `layer`."""
        return cls(Runs.of(np.ones(layer.units, bool)), Runs.of(np.ones(layer.inputs, bool)))

    @property
    def exist(self) -> bool:
        """Whether any weights are tied."""
        return not (self.units.are_single and self.inputs.are_single)

    def distinct(self, layer: Layer) -> Layer:
        """The part of `layer` that has the first unit and the first input of each run."""
        if not self.exist:
            return layer
        weights = layer.connections[self.units.starts][:, self.inputs.starts]
        return Layer(weights, layer.biases[self.units.starts])

    def whole(self, weights: Any) -> Any:
        """The matrix of the whole layer, if its `distinct` part has these `weights`."""
        return self.inputs.repeated(self.units.repeated(weights.T).T)


def find_ties(network: Network) -> list[Ties]:
    """The ties in each layer of `network`."""
    ties = []
    new_sum = np.ones(network.shape[0], bool)
    for layer in network.layers:
        # Inputs are tied only if they are the levels of one sum.
        inputs = Runs.of(new_sum | _differs_from_previous(layer.connections.T.tocsr()))
        new_sum = _differs_from_previous(layer.connections)
        ties.append(Ties(units=Runs.of(new_sum), inputs=inputs))
    return ties


def _differs_from_previous(matrix: Any) -> NDArray[np.bool_]:
    """For each row of a sparse `matrix`, whether it is the first or unlike the one before."""
    return np.append(True, (matrix[1:] != matrix[:-1]).sum(axis=1) > 0)
