"""What every rule is given, and what it gives back."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Signals
from hwmad.errors import HwmadError
from hwmad.model.layer import Layer
from hwmad.model.network import Network, Readout
from hwmad.progress import Progress, silent

INITIAL_WEIGHT = 0.1
"""Sign units start with weights drawn evenly from within this of zero."""

_BATCH_VALUES = 1 << 21
"""The most sums of one layer that `decide_all` holds at once."""

AnyArray = NDArray[Any]
Matrix = NDArray[np.float64]
"""A layer while it learns: a row for each unit, with the bias last."""


@dataclass(frozen=True, eq=False)
class Task:
    """The samples that a rule learns from.

    Attributes
    ----------
    signals
        The inputs, each ±1 unless they are `analog`, with a row for each sample.
    targets
        Class indices from 0, of shape (rows,), or several ±1 targets, of shape (rows, outputs).
    hidden
        The size of each hidden layer, or None to leave that to the rule.
    seed
        The seed of the rule's random choices.
    progress
        Told how far the rule has come.
    analog
        Whether the inputs are real numbers, of about the size of ±1.
    """

    signals: AnyArray
    targets: NDArray[np.integer]
    hidden: tuple[int, ...] | None = None
    seed: int = 0
    progress: Progress = silent
    analog: bool = False

    def __post_init__(self) -> None:
        signals = self.signals
        are_allowed = self.analog or (np.abs(signals) == 1).all()
        if signals.ndim != 2 or signals.size == 0 or not are_allowed:
            raise HwmadError(
                "the signals must be a matrix of +1 and -1, with a row for each sample"
            )

        targets = self.targets
        if targets.ndim not in (1, 2) or len(targets) != len(signals):
            raise HwmadError(
                f"there are {len(signals)} samples, but targets of shape {targets.shape}"
            )
        if targets.ndim == 2 and (np.abs(targets) != 1).any():
            raise HwmadError("several targets at once must each be +1 or -1")
        if targets.ndim == 1 and (targets.dtype.kind not in "iu" or targets.min() < 0):
            raise HwmadError("classes must be given as indices from 0")

    @cached_property
    def readout(self) -> Readout:
        """Two classes need one sign unit. More get a unit each, and an argmax."""
        return "argmax" if self.targets.ndim == 1 and self.targets.max() > 1 else "sign"

    @cached_property
    def inputs(self) -> AnyArray:
        """The signals, then the constant input that the bias multiplies."""
        signals = self.signals.astype(np.float32 if self.analog else np.int8, copy=False)
        padded = np.pad(signals, ((0, 0), (0, 1)), constant_values=1)
        return np.ascontiguousarray(padded)

    @cached_property
    def wanted(self) -> Signals:
        """The output, ±1, that is wanted of each last unit, of shape (rows, outputs)."""
        if self.readout == "argmax":
            is_on = self.targets[:, None] == np.arange(int(self.targets.max()) + 1)
        else:
            is_on = self.targets.reshape(len(self.targets), -1) > 0
        return np.ascontiguousarray(to_signs(is_on))

    @property
    def outputs(self) -> int:
        """The number of units in the last layer."""
        return int(self.wanted.shape[1])

    def shape(self, hidden: tuple[int, ...]) -> tuple[int, ...]:
        """The `Network.shape` of a network for this task, with layers of `hidden` units."""
        return (self.signals.shape[1], *hidden, self.outputs)

    def network(self, matrices: Iterable[AnyArray]) -> Network:
        """The network with this task's readout, and a copy of each of `matrices` as a layer."""
        layers = tuple(Layer(matrix[:, :-1], matrix[:, -1]) for matrix in matrices)
        return Network(layers, self.readout)

    def error(self, network: Network) -> float:
        """The share of the samples that `network` decides wrongly."""
        right_decisions = self.targets.clip(0)  # A decision spells a sign of -1 as 0.
        return float(differs(decide_all(network, self.signals), right_decisions).mean())


@dataclass(frozen=True, eq=False)
class Learned:
    """What a rule gives back.

    Attributes
    ----------
    network
        The network that it learned.
    curve
        The share of the samples that were wrong in each epoch.
    """

    network: Network
    curve: tuple[float, ...]


def to_signs(is_on: AnyArray) -> Signals:
    """+1 where `is_on` is true or non-zero, and -1 elsewhere."""
    return np.where(is_on, np.int8(1), np.int8(-1))


def decide_all(network: Network, signals: Signals) -> NDArray[np.int64]:
    """The decisions of `network` on `signals`, taken in batches so that memory stays bounded."""
    rows = max(1, _BATCH_VALUES // max(network.shape))
    batches = (signals[start : start + rows] for start in range(0, len(signals), rows))
    return np.concatenate([network.decide(batch) for batch in batches])


def differs(first: AnyArray, second: AnyArray) -> NDArray[np.bool_]:
    """For each row, whether the decisions `first` and `second` differ in any output."""
    by_output = first.reshape(len(first), -1) != second.reshape(len(second), -1)
    by_row: NDArray[np.bool_] = by_output.any(axis=1)
    return by_row
