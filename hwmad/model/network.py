"""Layers of Adalines. An integer `Network` is the one definition of what the hardware must do."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Signals, as_signals
from hwmad.errors import HwmadError

Readout = Literal["sign", "argmax"]

MAX_WEIGHT_BITS = 24
MAX_BIAS = 1 << 48

# Single precision holds every integer below this exactly.
_FLOAT32_INTEGER_LIMIT = 1 << 24


def sign(sums: NDArray[Any]) -> Signals:
    """+1 where one of the `sums` is at least zero, and -1 elsewhere."""
    return as_signals(sums >= 0)


def signed_width(lowest: int, highest: int) -> int:
    """The bits that two's complement needs for every integer from `lowest` to `highest`."""
    # A negative number n takes as many bits as -n - 1 does.
    return max(highest, -lowest - 1).bit_length() + 1


@dataclass(frozen=True, eq=False)
class Layer:
    """Adalines, or *units*, that read the same ±1 inputs x. Each gives +1 if `w·x + b >= 0`.

    It is an integer layer if both arrays have an integer type, and otherwise a real one. It keeps
    read-only copies of them.

    Parameters
    ----------
    weights
        The weights w, of shape (units, inputs).
    biases
        The bias b of each unit. In an integer layer, its magnitude is at most 2**48.
    weight_bits
        The declared width of an integer layer's weights, in two's complement, up to 24. A width
        of 1 means that every weight is -1 or +1. The default is the narrowest width that holds
        the weights. A real layer has none.

    Raises
    ------
    HwmadError
        If the shapes do not match, or a value is not finite or does not fit.
    """

    weights: NDArray[Any]
    biases: NDArray[Any]
    weight_bits: int | None = None

    def __post_init__(self) -> None:
        weights = np.asarray(self.weights)
        biases = np.asarray(self.biases)
        if weights.ndim != 2 or 0 in weights.shape or biases.shape != weights.shape[:1]:
            raise HwmadError(
                f"a layer needs weights of shape (units, inputs) and a bias for each unit, "
                f"not shapes {weights.shape} and {biases.shape}"
            )

        # The dataclass is frozen, so its attributes can only be set through `object`.
        is_integer = weights.dtype.kind in "iu" and biases.dtype.kind in "iu"
        if is_integer:
            object.__setattr__(self, "weight_bits", _checked_width(weights, self.weight_bits))
            if max(int(biases.max()), -int(biases.min())) > MAX_BIAS:
                raise HwmadError(f"a bias is past the limit of ±{MAX_BIAS}: scale the layer down")
        elif not (np.isfinite(weights).all() and np.isfinite(biases).all()):
            raise HwmadError("a layer's weights and biases must be finite numbers")

        for name, values in (("weights", weights), ("biases", biases)):
            copy = values.astype(np.int64 if is_integer else np.float64)
            copy.flags.writeable = False
            object.__setattr__(self, name, copy)

    @property
    def units(self) -> int:
        """The number of units."""
        return int(self.weights.shape[0])

    @property
    def inputs(self) -> int:
        """The number of inputs."""
        return int(self.weights.shape[1])

    @property
    def is_integer(self) -> bool:
        """Whether the weights and biases are integers."""
        return bool(self.weights.dtype.kind == "i")

    @cached_property
    def _float_weights(self) -> NDArray[Any]:
        """The transposed weights as floats, since BLAS multiplies nothing else.

        Floats add integers exactly: below 2**24 in single precision, and 2**53 in double.
        """
        largest_sum = np.abs(self.weights).sum(axis=1).max()
        fits_single = self.is_integer and largest_sum < _FLOAT32_INTEGER_LIMIT
        return self.weights.T.astype(np.float32 if fits_single else np.float64)

    def sums(self, signals: Signals) -> NDArray[Any]:
        """Compute each unit's sum, before its sign is taken.

        Parameters
        ----------
        signals
            The ±1 inputs x, of shape (rows, inputs).

        Returns
        -------
        `w·x + b`, of shape (rows, units). For an integer layer, it is exact.
        """
        products = signals.astype(self._float_weights.dtype) @ self._float_weights
        sums: NDArray[Any] = products.astype(self.biases.dtype) + self.biases
        return sums


def _checked_width(weights: NDArray[Any], declared: int | None) -> int:
    """The declared width of the weights if it holds them, or the narrowest if there is none."""
    low, high = int(weights.min()), int(weights.max())
    # One bit means ±1, so weights of 0 and -1 take two.
    is_bipolar = np.isin(weights, (-1, 1)).all()
    needed = 1 if is_bipolar else max(2, signed_width(low, high))

    bits = needed if declared is None else declared
    if bits < needed:
        raise HwmadError(
            f"weights from {low} to {high} need {needed} bits, but the layer declares {bits}"
        )
    if bits > MAX_WEIGHT_BITS:
        raise HwmadError(
            f"weights of {bits} bits are past the limit of {MAX_WEIGHT_BITS}: scale them down"
        )
    return bits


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
        for index, (before, after) in enumerate(pairwise(self.layers)):
            if before.units != after.inputs:
                raise HwmadError(
                    f"layer {index} has {before.units} units, "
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
        sums = self.trace(signals)[-1]
        decisions: NDArray[np.int64]
        if self.readout == "argmax":
            decisions = sums.argmax(axis=1)
        else:
            decisions = (sums >= 0).astype(np.int64)
        return decisions
