"""Layers of Adalines. An integer `Network` is the single definition of what the hardware must do."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Signals
from hwmad.errors import HwmadError

Readout = Literal["sign", "argmax"]

MAX_WEIGHT_BITS = 24
MAX_BIAS = 1 << 48


def sign(sums: NDArray[Any]) -> Signals:
    """+1 where a sum is at least zero, and -1 elsewhere."""
    return (sums >= 0).astype(np.int8) * np.int8(2) - np.int8(1)


@dataclass(frozen=True, eq=False)
class Layer:
    """`weights` of shape (units, inputs) and a bias for each unit, either all integers or all reals.

    `weight_bits` is the declared width of an integer layer's weights, in two's complement, except that 1 bit
    means ±1. Left out, it is the narrowest that holds them. A real layer has none.
    """

    weights: NDArray[Any]
    biases: NDArray[Any]
    weight_bits: int | None = None

    def __post_init__(self) -> None:
        weights, biases = np.asarray(self.weights), np.asarray(self.biases)
        if weights.ndim != 2 or 0 in weights.shape or biases.shape != weights.shape[:1]:
            raise HwmadError(
                f"a layer needs weights of shape (units, inputs) and a bias for each unit, "
                f"not shapes {weights.shape} and {biases.shape}"
            )
        integer = weights.dtype.kind in "iu" and biases.dtype.kind in "iu"
        if integer:
            object.__setattr__(
                self, "weight_bits", _checked_width(weights, biases, self.weight_bits)
            )
        elif not (np.isfinite(weights).all() and np.isfinite(biases).all()):
            raise HwmadError("a layer's weights and biases must be finite numbers")
        for name, values in (("weights", weights), ("biases", biases)):
            frozen = values.astype(np.int64 if integer else np.float64)
            frozen.flags.writeable = False
            object.__setattr__(self, name, frozen)

    @property
    def units(self) -> int:
        return int(self.weights.shape[0])

    @property
    def inputs(self) -> int:
        return int(self.weights.shape[1])

    @property
    def is_integer(self) -> bool:
        return bool(self.weights.dtype.kind == "i")

    @cached_property
    def _operand(self) -> NDArray[Any]:
        # BLAS multiplies only floats. They add integers exactly below 2**24 (single) and 2**53 (double).
        single = self.is_integer and np.abs(self.weights).sum(axis=1).max() < 1 << 24
        return self.weights.T.astype(np.float32 if single else np.float64)

    def sums(self, signals: Signals) -> NDArray[Any]:
        """`w·x + b` for each row and unit."""
        products = signals.astype(self._operand.dtype) @ self._operand
        sums: NDArray[Any] = products.astype(self.biases.dtype) + self.biases
        return sums


def _checked_width(weights: NDArray[Any], biases: NDArray[Any], declared: int | None) -> int:
    low, high = int(weights.min()), int(weights.max())
    needed = 1 if np.isin(weights, (-1, 1)).all() else max(2, max(high, ~low).bit_length() + 1)
    bits = needed if declared is None else declared
    if bits < needed:
        raise HwmadError(
            f"weights from {low} to {high} need {needed} bits, but the layer declares {bits}"
        )
    if bits > MAX_WEIGHT_BITS:
        raise HwmadError(
            f"weights of {bits} bits are past the limit of {MAX_WEIGHT_BITS}: scale them down"
        )
    if max(int(biases.max()), -int(biases.min())) > MAX_BIAS:
        raise HwmadError(f"a bias is past the limit of ±{MAX_BIAS}: scale the layer down")
    return bits


@dataclass(frozen=True, eq=False)
class Network:
    """Layers in order. The readout is the last layer's signs, or the index of its largest sum (lowest on a tie)."""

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
                    f"layer {index} has {before.units} units, but the next takes {after.inputs} inputs"
                )

    @property
    def is_integer(self) -> bool:
        return all(layer.is_integer for layer in self.layers)

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of inputs, then of units in each layer."""
        return (self.layers[0].inputs, *(layer.units for layer in self.layers))

    @property
    def output_width(self) -> int:
        """The bits of the decision: a class index, or a sign for each unit."""
        units = self.layers[-1].units
        return units if self.readout == "sign" else max(1, (units - 1).bit_length())

    def trace(self, signals: Signals) -> list[NDArray[Any]]:
        """The sums of every layer."""
        sums = [self.layers[0].sums(signals)]
        for layer in self.layers[1:]:
            sums.append(layer.sums(sign(sums[-1])))
        return sums

    def decide(self, signals: Signals) -> NDArray[np.int64]:
        """For each row the class index, of shape (rows,), or the signs as 0 and 1, of shape (rows, units)."""
        sums = self.trace(signals)[-1]
        decisions: NDArray[np.int64] = (
            sums.argmax(axis=1) if self.readout == "argmax" else (sums >= 0).astype(np.int64)
        )
        return decisions
