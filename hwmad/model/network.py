"""Layers of Adalines. An integer `Network` is the one definition of what the hardware must do."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Signals
from hwmad.errors import HwmadError
from hwmad.model.layer import Layer, sign

Readout = Literal["sign", "argmax"]

# Rows go through a network in blocks, so that no layer holds more sums than this at once.
_BLOCK_SUMS = 1 << 22


@dataclass(frozen=True, eq=False)
class Network:
    """A Madaline: layers of Adalines, in which each layer reads the signs of the one before.

    Parameters
    ----------
    layers
        The layers, from the input to the output. There is at least one.
    readout
        How the last layer's sums become the decision. "sign" gives the sign of each. "argmax"
        gives the index of the largest, and the lowest such index in a tie.

    Raises
    ------
    HwmadError
        If there is no layer, a layer does not fit the one before, or the readout is unknown.

    Examples
    --------
    A single unit that computes AND:

    >>> network = Network((Layer(np.array([[1, 1]]), np.array([-1])),), "sign")
    >>> network.decide(np.array([[1, 1], [1, -1]])).tolist()
    [[1], [0]]
    """

    layers: tuple[Layer, ...]
    readout: Readout

    def __post_init__(self) -> None:
        if self.readout not in ("sign", "argmax"):
            raise HwmadError(f"the readout must be 'sign' or 'argmax', not {self.readout!r}")
        if not self.layers:
            raise HwmadError("a network needs at least one layer")
        for number, (before, after) in enumerate(pairwise(self.layers), start=1):
            if before.units != after.inputs:
                raise HwmadError(
                    f"layer {number} has {before.units} units, "
                    f"but the next takes {after.inputs} inputs"
                )

    @property
    def is_integer(self) -> bool:
        """Whether every layer is an integer layer."""
        return all(layer.is_integer for layer in self.layers)

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of inputs, and then the number of units in each layer."""
        return (self.layers[0].inputs, *(layer.units for layer in self.layers))

    @property
    def output_width(self) -> int:
        """The number of bits in the decision: a class index, or a sign for each unit."""
        units = self.layers[-1].units
        return units if self.readout == "sign" else max(1, (units - 1).bit_length())

    @property
    def connection_count(self) -> int:
        """The number of weights that are not 0, in all layers."""
        return sum(layer.connection_count for layer in self.layers)

    def row_blocks(self, rows: int, columns: int = 1) -> list[slice]:
        """Split some rows into blocks that are small enough to `trace`.

        Parameters
        ----------
        rows
            The number of rows. Even 0 rows give one block.
        columns
            The width of any other array that is made for each block.
        """
        step = max(1, _BLOCK_SUMS // max(columns, *self.shape))
        return [slice(start, start + step) for start in range(0, max(rows, 1), step)]

    def scores(self, signals: Signals) -> NDArray[Any]:
        """Run the network, and keep only the sums of the last layer.

        Parameters
        ----------
        signals
            The ±1 inputs, of shape (rows, inputs).

        Returns
        -------
        The last layer's sums, of shape (rows, units).
        """
        *hidden, last = self.layers
        scores = np.empty((len(signals), last.units), last.biases.dtype)
        for block in self.row_blocks(len(signals)):
            signs = signals[block]
            for layer in hidden:
                signs = layer.signs(signs)
            scores[block] = last.sums(signs)
        return scores

    def trace(self, signals: Signals) -> list[NDArray[Any]]:
        """Run the network, and keep the sums of every layer.

        Parameters
        ----------
        signals
            The ±1 inputs, of shape (rows, inputs).

        Returns
        -------
        For each layer, its sums, of shape (rows, units).
        """
        sums = [self.layers[0].sums(signals)]
        for layer in self.layers[1:]:
            sums.append(layer.sums(sign(sums[-1])))
        return sums

    def decide(self, signals: Signals) -> NDArray[np.int64]:
        """Run the network, and apply its readout.

        Parameters
        ----------
        signals
            The ±1 inputs, of shape (rows, inputs).

        Returns
        -------
        For "argmax", each row's class index, of shape (rows,). For "sign", the signs as 0 and 1,
        of shape (rows, units).
        """
        return self.read_out(self.scores(signals))

    def read_out(self, sums: NDArray[Any]) -> NDArray[np.int64]:
        """Apply the readout to the last layer's `sums`, and give what `decide` does."""
        decisions: NDArray[np.int64]
        if self.readout == "argmax":
            decisions = sums.argmax(axis=1)
        else:
            decisions = (sums >= 0).astype(np.int64)
        return decisions
