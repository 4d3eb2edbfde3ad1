"""A network with its encoding and class names: all that a model file holds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Codes, Cut, Encoding
from hwmad.data.schema import Schema
from hwmad.errors import HwmadError
from hwmad.model.analog import Reading, check_inputs, input_values
from hwmad.model.layer import MAX_BIAS
from hwmad.model.network import Network
from hwmad.model.scan import Scan


@dataclass(frozen=True, eq=False)
class Model:
    """A Madaline network, with all that it takes to turn a row of a table into a label.

    `hwmad.train`, `hwmad.import_model` and `hwmad.load_model` make one. It is immutable.

    Parameters
    ----------
    encoding
        The fields of the input word, and the comparators that make the network's inputs of them.
    classes
        The labels, in the order of their indices. An argmax readout has one for each unit of the
        last layer. A single sign unit has two, the second for +1, or none. Several sign units
        have none.
    integer
        The network with integer weights, which is what the hardware computes.
    real
        The network with real weights. At least one of the two networks is required. If there are
        both, `integer` was quantized from `real`.
    target
        The name of the column of labels, or None if the model was not trained on a table.
    training
        A record of how the model was made, in plain JSON values. It changes no prediction.
    columns
        The names of all the training table's columns in order, so that a file with no header can
        be read by position.
    scan
        For a model that slides along a stream: its window, its cuts and its taps. The input word
        is then one sample, the encoding has no cuts of its own, and the readout is an argmax.
    analog
        If the first layer of the real network reads the fields' values: what each of its inputs
        is. The encoding's cuts then belong to the integer network alone.

    Raises
    ------
    HwmadError
        If the networks, the encoding and the classes do not suit each other.
    """

    encoding: Encoding
    classes: tuple[str, ...]
    integer: Network | None = None
    real: Network | None = None
    target: str | None = None
    training: dict[str, Any] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    scan: Scan | None = None
    analog: tuple[Reading | Cut, ...] = ()

    def __post_init__(self) -> None:
        integer = self.integer
        real = self.real
        if integer and not integer.is_integer:
            raise HwmadError("the integer network has weights that are not integers")
        if self.analog:
            self._check_analog()
        elif integer and real and (integer.shape, integer.readout) != (real.shape, real.readout):
            raise HwmadError("the real and the integer network differ in shape or readout")

        inputs = self.network.layers[0].inputs
        if self.scan:
            self._check_scan(self.scan)
        elif not self.predicts_from_values and inputs != len(self.encoding.cuts):
            raise HwmadError(
                f"the network takes {inputs} inputs, but the encoding has {len(self.encoding.cuts)}"
            )

        allowed = _class_counts(self.network)
        if len(self.classes) not in allowed:
            raise HwmadError(
                f"this readout takes {max(allowed)} class names, not {len(self.classes)}"
            )
        if len(set(self.classes)) < len(self.classes):
            raise HwmadError("two classes have the same name")

    def _check_analog(self) -> None:
        check_inputs(self.encoding.fields, self.analog)
        if self.real is None or self.real.shape[0] != len(self.analog):
            raise HwmadError("analog inputs need a real network, with an input for each of them")
        outputs = (self.real.shape[-1], self.real.readout)
        if outputs != (self.network.shape[-1], self.network.readout):
            raise HwmadError("the real and the integer network differ in their outputs or readout")

    def _check_scan(self, scan: Scan) -> None:
        network = self.network
        if self.real or self.encoding.cuts or network.readout != "argmax":
            raise HwmadError("a scanning model needs integer weights only, and an argmax")
        if (len(scan.taps), len(scan.biases)) != (network.shape[0], network.shape[-1]):
            raise HwmadError(
                "a scanning model needs a tap for each input, and a bias for each class"
            )
        scan.encoding(self.encoding.fields)  # This refuses a cut that is out of range.

        last = network.layers[-1]
        if int((abs(last.biases) + last.reach).max()) * scan.positions > MAX_BIAS:
            raise HwmadError(f"a class's total could pass the limit of ±{MAX_BIAS}")

    @classmethod
    def of_network(cls, network: Network) -> "Model":
        """Wrap a bare network.

        Parameters
        ----------
        network
            An integer network, or a real one.

        Returns
        -------
        A model in which bit i of the input word is the network's input i. The classes of an
        argmax readout are named "0", "1" and so on.
        """
        count = network.layers[-1].units if network.readout == "argmax" else 0
        return cls(
            encoding=Encoding.of_bits(network.layers[0].inputs),
            classes=tuple(str(index) for index in range(count)),
            integer=network if network.is_integer else None,
            real=None if network.is_integer else network,
        )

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
    def predicts_from_values(self) -> bool:
        """Whether the network that predicts reads the `analog` inputs, and not the cuts."""
        return bool(self.analog) and self.integer is None

    @property
    def hardware(self) -> Network:
        """The integer network, which every circuit needs. If there is none, this is an error."""
        if self.integer is None:
            raise HwmadError("the model has only real weights: run `hwmad quantize` on it first")
        return self.integer

    def batches(self, codes: Codes) -> Iterator[NDArray[Any]]:
        """Compute the network's inputs for a few rows at a time, so that memory stays bounded.

        Parameters
        ----------
        codes
            The fields' codes, of shape (rows, fields).

        Yields
        ------
        The inputs of the next rows, which are ±1 unless it `predicts_from_values`. With no rows
        at all, there is one empty batch.
        """
        for block in self.network.row_blocks(len(codes), len(self.encoding.quantities)):
            if self.predicts_from_values:
                yield input_values(self.analog, codes[block])
            else:
                yield self.encoding.signals(codes[block])

    def scores(self, codes: Codes) -> NDArray[Any]:
        """Compute the numbers that the readout sees: the last sums, or a scanning model's totals.

        Parameters
        ----------
        codes
            As for `decide`.

        Returns
        -------
        An array of shape (rows, units of the last layer).
        """
        if self.scan:
            return self.scan.totals(self.encoding.fields, self.network, codes)
        return np.concatenate([self.network.scores(signals) for signals in self.batches(codes)])

    def decide(self, codes: Codes) -> NDArray[np.int64]:
        """Classify rows that are already encoded. For a table, use `hwmad.predict`.

        Parameters
        ----------
        codes
            The fields' codes, of shape (rows, fields). For a scanning model a row is a window, and
            the shape is (rows, samples, fields).

        Returns
        -------
        Each row's index into `classes`. For a model with no classes, the last layer's signs as
        0 and 1, of shape (rows, units).
        """
        if self.scan:
            return np.asarray(self.scores(codes).argmax(axis=1))
        decisions = np.concatenate(
            [self.network.decide(signals) for signals in self.batches(codes)]
        )
        return decisions.reshape(len(codes)) if self.classes else decisions

    def labels(self, decisions: NDArray[np.int64]) -> list[str]:
        """Turn decisions into text.

        Parameters
        ----------
        decisions
            What `decide` returned.

        Returns
        -------
        Each row's class name. For a model with no classes, a string of 0 and 1, unit 0 first.
        """
        if self.classes:
            return [self.classes[index] for index in decisions.tolist()]
        return ["".join(map(str, signs)) for signs in decisions.tolist()]


def _class_counts(network: Network) -> set[int]:
    """How many class names a model of this network may have."""
    outputs = network.layers[-1].units
    if network.readout == "argmax":
        return {outputs}
    return {0, 2} if outputs == 1 else {0}
