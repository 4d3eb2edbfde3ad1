"""How a layer's weights are laid out while they are rounded: a row of *slots* for each unit.

In most layers a unit has a slot for every input, so the slots are simply the matrix of weights. In
a large sparse layer it has only as many as the widest unit has connections.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hwmad.data.limits import MAX_MODEL_VALUES, check_limit
from hwmad.model.layer import Layer

Floats = NDArray[np.float64]

_LARGE_LAYER = 1 << 19
"""Up to this many weights, even a sparse layer is held whole, which lets it be rounded better."""
_SPARSE_COST = 12
"""About how many times as long a slot takes in a sparse product as in a dense one."""


def is_large_and_sparse(layer: Layer) -> bool:
    """Whether `layer` has too many zeros for them to be stored or visited."""
    return layer.is_sparse and layer.units * layer.inputs > _LARGE_LAYER


@dataclass(frozen=True, eq=False)
class Slots:
    """Which input each slot of a layer reads.

    Attributes
    ----------
    shape
        The layer's units and inputs.
    sources
        The input of each slot, of shape (units, slots), or None if slot i is input i. A spare slot
        reads input 0, and its weight is 0.
    """

    shape: tuple[int, int]
    sources: NDArray[np.int64] | None

    @classmethod
    def of(cls, layer: Layer) -> tuple[Self, Floats]:
        """The slots of `layer`, and its weight in each."""
        shape = (layer.units, layer.inputs)
        if not is_large_and_sparse(layer):
            return cls(shape, None), layer.weights.astype(np.float64)

        count = max(1, int(layer.fan_ins.max()))
        what = "weights when every unit is made as wide as the widest"
        check_limit("a layer to quantize", layer.units * count, MAX_MODEL_VALUES, what)
        is_used = np.arange(count) < layer.fan_ins[:, None]
        sources = np.zeros(is_used.shape, np.int64)
        sources[is_used] = layer.connections.indices
        weights = np.zeros(is_used.shape)
        weights[is_used] = layer.connections.data
        return cls(shape, sources), weights

    @property
    def cost(self) -> int:
        """The work of multiplying one row by the layer, in additions of a dense product."""
        units, inputs = self.shape
        return units * inputs if self.sources is None else _SPARSE_COST * self.sources.size

    def matrix(self, weights: NDArray[Any]) -> Any:
        """The layer's matrix, dense or sparse, if its slots have these `weights`."""
        if self.sources is None:
            return weights
        units, count = self.sources.shape
        row_starts = count * np.arange(units + 1)
        return csr_array((weights.ravel(), self.sources.ravel(), row_starts), shape=self.shape)

    def correlations(self, by_unit: Floats, by_input: Floats) -> Floats:
        """For each slot, the sum over some rows of its unit's value times its input's."""
        if self.sources is None:
            return by_unit.T @ by_input
        by_slot = [np.einsum("ru,ru->u", by_unit, by_input[:, inputs]) for inputs in self.sources.T]
        return np.column_stack(by_slot)
