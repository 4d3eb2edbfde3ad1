"""The model file: versioned JSON, validated on reading, with one unit's weights on each line."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Encoding, Field
from hwmad.data.fields_file import parse_fields
from hwmad.data.limits import MAX_CONNECTIONS, check_json, check_limit, dense_weights
from hwmad.data.opening import read_json, reading
from hwmad.errors import HwmadError
from hwmad.files import PathLike, digest, write_file
from hwmad.model.layer import Layer
from hwmad.model.model import Model
from hwmad.model.network import Network, Readout
from hwmad.model.stored_cuts import (
    FieldCut,
    StoredReading,
    SumCut,
    read_analog,
    read_encoding,
    read_scan_cuts,
    store_analog,
    store_cut,
    store_cuts,
)
from hwmad.model.stored_layers import StoredLayer, read_layers, store_layer
from hwmad.model.stored_scan import StoredScan, read_scan, store_scan

FORMAT = "hwmad-model"
VERSION = 2
"""The latest version of the format. Each version allows all that the one before does."""

_MOST_WEIGHTS_HASHED_DENSE = 10_000_000
"""Version 1 held this many weights, zeros included. Changing this would change models' ids."""

_LATER_FIELD_KEYS = {"position", "quantizer"}

_ZIP_MAGIC = b"PK"

ModelSource = Model | PathLike
"""A model, or the path of its file."""


class _Stamp(msgspec.Struct):
    """The keys that every version has. They are read first, to say why a file does not suit."""

    format: str = ""
    version: int = 0


class _Document(_Stamp, kw_only=True, forbid_unknown_fields=True):
    """The whole file, with its keys in the order in which they are written."""

    target: str | None
    columns: tuple[str, ...]
    classes: tuple[str, ...]
    fields: list[dict[str, Any]]
    cuts: list[FieldCut | SumCut]
    scan: StoredScan | msgspec.UnsetType = msgspec.UNSET
    readout: Readout
    integer: list[StoredLayer[int]] | None
    analog: list[FieldCut | StoredReading] | msgspec.UnsetType = msgspec.UNSET
    real: list[StoredLayer[float]] | None
    training: dict[str, Any]


def load_model(path: PathLike) -> Model:
    """Read a model file. It holds no code, and every value in it is checked.

    Parameters
    ----------
    path
        A file that `save_model`, `hwmad train` or `hwmad import` wrote.

    Returns
    -------
    The model.

    Raises
    ------
    HwmadError
        If the file cannot be read, is not a valid model, or is in a later format.
    """
    with reading(path, "a model file"):
        content = read_json(path)
        if content.startswith(_ZIP_MAGIC):
            raise HwmadError(
                f"{path} is an archive, not a model file. "
                "If it holds a network, run `hwmad import` on it"
            )

        stamp = msgspec.json.decode(content, type=_Stamp)
        if stamp.format != FORMAT:
            raise HwmadError(
                f"{path} is not a model file: give one that `hwmad train` or `hwmad import` wrote"
            )
        if not 1 <= stamp.version <= VERSION:
            raise HwmadError(
                f"{path} has format version {stamp.version}, and this hwmad reads 1 to "
                f"{VERSION}: upgrade hwmad"
            )

        document = msgspec.json.decode(content, type=_Document)
        try:
            return _model_of(document)
        except (ValueError, OverflowError) as error:
            raise HwmadError(f"{path} is not a valid model: {error}") from error


def as_model(source: ModelSource) -> Model:
    """The model that `source` gives, read from a file if it is a path."""
    return load_model(source) if isinstance(source, str | os.PathLike) else source


def _model_of(document: _Document) -> Model:
    fields = parse_fields(document.fields)
    if isinstance(document.scan, StoredScan):
        scan = read_scan(document.scan, read_scan_cuts(document.cuts))
        encoding = Encoding(fields, ())
    else:
        scan = None
        encoding = read_encoding(fields, document.cuts)
    analog = read_analog(document.analog or ())

    inputs = len(scan.taps if scan else encoding.cuts)
    integer = read_layers(document.integer or (), inputs, int)
    real = read_layers(document.real or (), len(analog) or inputs, float)
    return Model(
        encoding=encoding,
        classes=document.classes,
        integer=Network(integer, document.readout) if integer else None,
        real=Network(real, document.readout) if real else None,
        target=document.target,
        training=document.training,
        columns=document.columns,
        scan=scan,
        analog=analog,
    )


def save_model(model: Model, path: PathLike) -> None:
    """Write a model file. The same model always gives the same bytes.

    Parameters
    ----------
    model
        The model to save.
    path
        Where to write it. Missing folders are made, and a failed write damages no file.

    Raises
    ------
    HwmadError
        If the file cannot be written, or it exists and is neither empty nor a model file.
    """
    check_output(path)
    write_file(path, model_json(model))


def check_output(path: PathLike) -> None:
    """Refuse a `path` at which a model would replace some other file, such as its own data."""
    if Path(path).is_file() and Path(path).stat().st_size:
        try:
            load_model(path)
        except HwmadError:
            raise HwmadError(
                f"{path} exists and is not a model file: choose another name, or remove it"
            ) from None


def model_json(model: Model) -> str:
    """The text of the file for `model`."""
    check_limit("the network", model.network.connection_count, MAX_CONNECTIONS, "connections")
    document = _Document(
        format=FORMAT,
        version=VERSION,
        target=model.target,
        columns=model.columns,
        classes=model.classes,
        fields=[_stored_field(field) for field in model.encoding.fields],
        cuts=_stored_cuts(model),
        scan=store_scan(model.scan) if model.scan else msgspec.UNSET,
        readout=model.network.readout,
        integer=_stored_layers(model.integer),
        analog=store_analog(model.analog) or msgspec.UNSET,
        real=_stored_layers(model.real),
        training=model.training,
    )
    document.version = _oldest_version(document)
    text = _indented_json(document, "") + "\n"
    check_json("the model's file", text.encode())  # A larger one could not be read back.
    return text


def _stored_field(field: Field) -> dict[str, Any]:
    """The field's attributes, less any that version 1 lacks and that are not used."""
    return {
        key: value
        for key, value in asdict(field).items()
        if value is not None or key not in _LATER_FIELD_KEYS
    }


def _stored_cuts(model: Model) -> list[FieldCut | SumCut]:
    if model.scan:
        return [store_cut(cut) for cut in model.scan.cuts]
    return store_cuts(model.encoding)


def _stored_layers(network: Network | None) -> list[StoredLayer[Any]] | None:
    return None if network is None else [store_layer(layer) for layer in network.layers]


def _oldest_version(document: _Document) -> int:
    """The first version that has all that `document` uses, so that most readers can open it."""
    layers: list[StoredLayer[Any]] = [*(document.integer or ()), *(document.real or ())]
    has_sparse_layer = any(layer.units is not msgspec.UNSET for layer in layers)
    has_later_key = any(_LATER_FIELD_KEYS & field.keys() for field in document.fields)
    has_scan = document.scan is not msgspec.UNSET
    has_sums = bool(document.analog) or any(isinstance(cut, SumCut) for cut in document.cuts)
    return 2 if has_sparse_layer or has_later_key or has_scan or has_sums else 1


def _indented_json(value: Any, indent: str) -> str:
    """JSON in which each field, cut, tap and unit has a line of its own."""
    inner = indent + "  "
    if isinstance(value, _Document | StoredLayer | StoredScan):
        lines = [
            f'{inner}"{key}": {_indented_json(item, inner)}'
            for key, item in msgspec.structs.asdict(value).items()
            if item is not msgspec.UNSET
        ]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"

    is_sequence = isinstance(value, list | tuple) and len(value) > 0
    if is_sequence and not isinstance(value[0], str | int | float):
        lines = [inner + _indented_json(item, inner) for item in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return _compact_json(value).decode()


def _compact_json(value: Any) -> bytes:
    return msgspec.json.encode(value, enc_hook=_plain_value)


def _plain_value(value: Any) -> Any:
    """What is written for a value that JSON has no type for, such as a NumPy number or a path."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def model_id(model: Model) -> str:
    """Identify a model by everything that decides a row's label.

    That is its fields, cuts, classes and readout, the weights that predict, and all of its scan
    if it has one. The training record and the declared widths of the weights have no part.
    Manifests and boards carry this id, so that a core is never taken for another model's.

    Parameters
    ----------
    model
        The model to identify.

    Returns
    -------
    A SHA-256 digest, in hexadecimal.
    """
    network = model.network
    fields = model.encoding.field_records
    # The byte order is explicit, so that every machine gives the same id.
    dtype = "<i8" if network.is_integer else "<f8"
    inputs = store_analog(model.analog) if model.predicts_from_values else _stored_cuts(model)
    parts = [fields, inputs, model.classes, network.readout, network.shape, dtype]
    structure = _compact_json([*parts, store_scan(model.scan)] if model.scan else parts)
    as_matrices = dense_weights(network.shape) <= _MOST_WEIGHTS_HASHED_DENSE
    arrays = []
    for layer in network.layers:
        arrays += _hashed_weights(layer, dtype, as_matrix=as_matrices)
        arrays.append(layer.biases.astype(dtype))
    return digest(structure, *(np.ascontiguousarray(array).data for array in arrays))


def _hashed_weights(layer: Layer, dtype: str, *, as_matrix: bool) -> list[NDArray[Any]]:
    """The arrays that stand for the weights of `layer` in an id: its matrix, or its connections."""
    if as_matrix and layer.is_sparse and not layer.has_negative_zero:
        # `layer.weights` would keep all the zeros in memory for as long as the layer lives.
        return [np.asarray(layer.connections.toarray(), dtype)]
    if as_matrix:
        return [np.asarray(layer.weights, dtype)]
    indices = layer.connections.indices.astype("<i8")
    return [layer.fan_ins.astype("<i8"), indices, layer.connections.data.astype(dtype)]
