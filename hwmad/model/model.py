"""A network with its encoding and class names: all that a model file holds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Codes, Encoding, Signals
from hwmad.data.schema import Schema
from hwmad.errors import HwmadError
from hwmad.model.network import Network

_BATCH_VALUES = 1 << 22


@dataclass(frozen=True, eq=False)
class Model:
    """At least one of `integer` and `real` is present. Where both are, `integer` was quantized from `real`.

    `classes` are the labels in the order of their indices. A single sign unit has two, the second for +1.
    Several sign units have none. `target` is the label column's name, and `columns` names every column of the
    training table in order, so that a file with no header can be read by position. `training` is a record in plain
    JSON values of how the model was made, which changes no behaviour.
    """

    encoding: Encoding
    classes: tuple[str, ...]
    integer: Network | None = None
    real: Network | None = None
    target: str | None = None
    training: dict[str, Any] = field(default_factory=dict)
    columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.integer is not None and not self.integer.is_integer:
            raise HwmadError("the integer network has weights that are not integers")
        if self.integer and self.real and _form(self.integer) != _form(self.real):
            raise HwmadError("the real and the integer network differ in shape or readout")
        shape, readout = _form(self.network)
        if shape[0] != len(self.encoding.cuts):
            raise HwmadError(
                f"the network takes {shape[0]} inputs, but the encoding has {len(self.encoding.cuts)}"
            )
        allowed = (shape[-1],) if readout == "argmax" else (0, 2) if shape[-1] == 1 else (0,)
        if len(self.classes) not in allowed:
            raise HwmadError(
                f"this readout takes {allowed[-1]} class names, not {len(self.classes)}"
            )
        if len(set(self.classes)) < len(self.classes):
            raise HwmadError("two classes have the same name")

    @classmethod
    def of_network(cls, network: Network) -> "Model":
        """An integer network alone: bit i of the input is its input i, and classes are named by their indices."""
        classes = range(network.shape[-1] if network.readout == "argmax" else 0)
        return cls(Encoding.of_bits(network.shape[0]), tuple(map(str, classes)), integer=network)

    @property
    def schema(self) -> Schema:
        """How the model's rows are read from a table."""
        fields = self.encoding.fields
        plain_bits = self.target is None and self.encoding == Encoding.of_bits(len(fields))
        return Schema(
            fields=fields,
            classes=self.classes,
            target=self.target,
            columns=self.columns,
            plain_bits=plain_bits,
        )

    @property
    def network(self) -> Network:
        """The network that predicts: the integer one, or else the real one."""
        network = self.integer or self.real
        if network is None:
            raise HwmadError("the model has no weights")
        return network

    @property
    def hardware(self) -> Network:
        """The integer network, which every circuit needs."""
        if self.integer is None:
            raise HwmadError("the model has only real weights: run `hwmad quantize` on it first")
        return self.integer

    def batches(self, codes: Codes) -> Iterator[Signals]:
        """The rows' signals, a few at a time, so that memory stays bounded."""
        size = max(1, _BATCH_VALUES // max(self.network.shape))
        for start in range(0, max(1, len(codes)), size):
            yield self.encoding.signals(codes[start : start + size])

    def decide(self, codes: Codes) -> NDArray[np.int64]:
        """Each row's index into `classes`, or, for a model with none, its signs as 0 and 1."""
        decisions = np.concatenate(
            [self.network.decide(signals) for signals in self.batches(codes)]
        )
        return decisions.reshape(len(codes)) if self.classes else decisions

    def labels(self, decisions: NDArray[np.int64]) -> list[str]:
        """Decisions in the user's spelling. Signs become a string of 0 and 1, unit 0 first."""
        if self.classes:
            return [self.classes[index] for index in decisions.tolist()]
        return ["".join(map(str, signs)) for signs in decisions.tolist()]


def _form(network: Network) -> tuple[tuple[int, ...], str]:
    return network.shape, network.readout
