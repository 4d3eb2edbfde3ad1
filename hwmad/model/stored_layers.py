"""Layers as the model file holds them: dense, as a matrix, or sparse, as a list of units."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from hwmad.errors import HwmadError
from hwmad.model.layer import Layer

_DENSE_FROM = 1 / 3
"""From this share of connections up, the zeros take less room than the inputs' indices would."""

_SMALL_LAYER = 1 << 16
"""A layer of up to this many weights is read as a dense array, which spares importing SciPy."""

Number = TypeVar("Number", int, float)


class StoredUnit(msgspec.Struct, Generic[Number], forbid_unknown_fields=True):
    """A line of a sparse layer. `unit` is its place in the list, so that a reader can find it."""

    unit: int
    bias: Number
    inputs: list[int]
    weights: list[Number]


class StoredLayer(msgspec.Struct, Generic[Number], forbid_unknown_fields=True):
    """Either `biases` and `weights`, or `units`. Only an integer layer has `weight_bits`."""

    weight_bits: int | msgspec.UnsetType = msgspec.UNSET
    biases: list[Number] | msgspec.UnsetType = msgspec.UNSET
    weights: list[list[Number]] | msgspec.UnsetType = msgspec.UNSET
    units: list[StoredUnit[Number]] | msgspec.UnsetType = msgspec.UNSET


def store_layer(layer: Layer) -> StoredLayer[Number]:
    """`layer` in the form that suits its share of zeros."""
    weight_bits = layer.weight_bits if layer.is_integer and layer.weight_bits else msgspec.UNSET
    biases = layer.biases.tolist()
    is_dense = layer.connection_count >= _DENSE_FROM * layer.units * layer.inputs
    if is_dense or layer.has_negative_zero:
        return StoredLayer(weight_bits=weight_bits, biases=biases, weights=layer.weights.tolist())

    units = []
    for unit, bias in enumerate(biases):
        inputs, weights = layer.row(unit)
        units.append(
            StoredUnit(unit=unit, bias=bias, inputs=inputs.tolist(), weights=weights.tolist())
        )
    return StoredLayer(weight_bits=weight_bits, units=units)


def read_layers(
    stored_layers: Sequence[StoredLayer[Number]], inputs: int, number_type: type[Number]
) -> tuple[Layer, ...]:
    """The layers of a network with this many `inputs`, whose weights are of `number_type`."""
    layers = []
    for number, stored in enumerate(stored_layers, start=1):
        try:
            layers.append(_read_layer(stored, inputs, number_type))
        except HwmadError as error:
            raise HwmadError(f"in layer {number}, {error}") from error
        inputs = layers[-1].units
    return tuple(layers)


def _read_layer(stored: StoredLayer[Number], inputs: int, number_type: type[Number]) -> Layer:
    weight_bits = stored.weight_bits if isinstance(stored.weight_bits, int) else None
    if (number_type is int) != (weight_bits is not None):
        raise HwmadError("`weight_bits` must be given for integer weights, and not for real ones")

    match stored:
        case StoredLayer(biases=list(biases), weights=list(rows), units=msgspec.UNSET):
            if len(set(map(len, rows))) > 1:
                raise HwmadError("the rows of weights differ in length")
            weights = np.array(rows, number_type)
        case StoredLayer(biases=msgspec.UNSET, weights=msgspec.UNSET, units=[_, *_] as units):
            biases = [unit.bias for unit in units]
            weights = _matrix_of(units, inputs, number_type)
        case _:
            raise HwmadError("there must be either `biases` and `weights`, or some `units`")
    return Layer(weights, np.array(biases, number_type), weight_bits)


def _matrix_of(units: Sequence[StoredUnit[Number]], inputs: int, number_type: type[Number]) -> Any:
    """The weights of the `units`, as a dense array or a sparse one."""
    for index, unit in enumerate(units):
        _check_unit(unit, index, inputs)
    weights = np.fromiter(chain.from_iterable(unit.weights for unit in units), number_type)
    indices = np.fromiter(chain.from_iterable(unit.inputs for unit in units), np.int64)
    readers = np.repeat(np.arange(len(units)), [len(unit.inputs) for unit in units])
    shape = (len(units), inputs)
    if len(units) * inputs <= _SMALL_LAYER:
        matrix = np.zeros(shape, number_type)
        matrix[readers, indices] += weights  # Adding to 0 also turns a -0.0 into no connection.
        return matrix

    from scipy.sparse import csr_array

    return csr_array((weights, (readers, indices)), shape=shape)


def _check_unit(unit: StoredUnit[Number], index: int, inputs: int) -> None:
    if unit.unit != index:
        raise HwmadError(f"unit {index} bears the number {unit.unit}: count the units from 0")
    if len(unit.inputs) != len(unit.weights):
        raise HwmadError(f"unit {index} must have one weight for each of its inputs")
    if len(set(unit.inputs)) < len(unit.inputs):
        raise HwmadError(f"unit {index} lists an input twice")
    if outside := [each for each in unit.inputs if not 0 <= each < inputs]:
        raise HwmadError(
            f"unit {index} reads input {outside[0]}, but the layer has {inputs:,}, counted from 0"
        )
