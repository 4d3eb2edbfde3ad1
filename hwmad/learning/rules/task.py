"""What every rule is given, and what it gives back."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Signals
from hwmad.errors import HwmadError
from hwmad.model.network import Layer, Network, Readout, sign
from hwmad.progress import Progress, silent

INITIAL_WEIGHT = 0.1
"""Sign units start with weights drawn evenly from within this of zero."""

_BATCH_VALUES = 1 << 21

AnyArray = NDArray[Any]
Matrix = NDArray[np.float64]
"""A layer while it learns: a row for each unit, with the bias last."""


@dataclass(frozen=True, eq=False)
class Task:
    """`targets` are class indices from 0, of shape (rows,), or several ±1 targets, of shape (rows, outputs).

    `hidden` has the size of each hidden layer, or is None to leave that to the rule.
    """

    signals: Signals
    targets: NDArray[np.integer]
    hidden: tuple[int, ...] | None = None
    seed: int = 0
    progress: Progress = silent

    def __post_init__(self) -> None:
        if self.signals.ndim != 2 or not self.signals.size or (np.abs(self.signals) != 1).any():
            raise HwmadError(
                "the signals must be a matrix of +1 and -1, with a row for each sample"
            )
        if self.targets.ndim not in (1, 2) or len(self.targets) != len(self.signals):
            raise HwmadError(
                f"there are {len(self.signals)} samples, but targets of shape {self.targets.shape}"
            )
        if self.targets.ndim == 2 and (np.abs(self.targets) != 1).any():
            raise HwmadError("several targets at once must each be +1 or -1")
        if self.targets.ndim == 1 and (
            self.targets.dtype.kind not in "iu" or self.targets.min() < 0
        ):
            raise HwmadError("classes must be given as indices from 0")

    @cached_property
    def readout(self) -> Readout:
        """Two classes need one sign unit. More get a unit each, and an argmax."""
        return "argmax" if self.targets.ndim == 1 and self.targets.max() > 1 else "sign"

    @cached_property
    def inputs(self) -> Signals:
        """The signals, then the constant input that the bias multiplies."""
        return np.ascontiguousarray(
            np.pad(self.signals.astype(np.int8), ((0, 0), (0, 1)), constant_values=1)
        )

    @cached_property
    def wanted(self) -> Signals:
        """The output wanted of each last unit, of shape (rows, outputs)."""
        if self.readout == "argmax":
            return sign((self.targets[:, None] == np.arange(int(self.targets.max()) + 1)) - 0.5)
        return np.ascontiguousarray(sign(self.targets.reshape(len(self.targets), -1) - 0.5))

    def network(self, matrices: Iterable[NDArray[Any]]) -> Network:
        return Network(
            tuple(Layer(matrix[:, :-1], matrix[:, -1]) for matrix in matrices), self.readout
        )

    def error(self, network: Network) -> float:
        """The share of samples that get a wrong decision."""
        return float(differs(decide_all(network, self.signals), self.targets.clip(0)).mean())


@dataclass(frozen=True, eq=False)
class Learned:
    """A network, real or integer, and the share of the samples that were wrong in each epoch."""

    network: Network
    curve: tuple[float, ...]


def decide_all(network: Network, signals: Signals) -> NDArray[np.int64]:
    """The network's decisions, taken a few rows at a time so that memory stays bounded."""
    size = max(1, _BATCH_VALUES // max(network.shape))
    return np.concatenate(
        [network.decide(signals[start : start + size]) for start in range(0, len(signals), size)]
    )


def differs(first: AnyArray, second: AnyArray) -> NDArray[np.bool_]:
    """The rows on which two sets of decisions differ."""
    rows: NDArray[np.bool_] = (
        first.reshape(len(first), -1) != second.reshape(len(second), -1)
    ).any(axis=1)
    return rows
