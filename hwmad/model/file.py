"""The model file: versioned JSON, validated on reading, with one unit's weights on each line."""

import os
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from hwmad.data.encoding import Cut, Encoding
from hwmad.data.fields_file import parse_fields
from hwmad.data.limits import check_network
from hwmad.data.opening import read_json, reading
from hwmad.errors import HwmadError
from hwmad.files import PathLike, digest, write_file
from hwmad.model.model import Model
from hwmad.model.network import Layer, Network, Readout

FORMAT = "hwmad-model"
VERSION = 1

_ZIP_MAGIC = b"PK"

ModelSource = Model | PathLike
"""A model, or the path of its file."""


class _Stamp(msgspec.Struct):
    """The keys that every version has. They are read first, to say why a file does not suit."""

    format: str = ""
    version: int = 0


class _IntegerLayer(msgspec.Struct, forbid_unknown_fields=True):
    weight_bits: int
    biases: list[int]
    weights: list[list[int]]


class _RealLayer(msgspec.Struct, forbid_unknown_fields=True):
    biases: list[float]
    weights: list[list[float]]


class _Document(_Stamp, kw_only=True, forbid_unknown_fields=True):
    """The whole file, with its keys in the order in which they are written."""

    target: str | None
    columns: tuple[str, ...]
    classes: tuple[str, ...]
    fields: list[dict[str, Any]]
    cuts: list[tuple[int, Literal[">=", "=="], int]]
    readout: Readout
    integer: list[_IntegerLayer] | None
    real: list[_RealLayer] | None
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
        if stamp.version != VERSION:
            raise HwmadError(
                f"{path} has format version {stamp.version}, and this hwmad reads {VERSION}: "
                "upgrade hwmad"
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
    integer = tuple(_layer_of(stored) for stored in document.integer or ())
    real = tuple(_layer_of(stored) for stored in document.real or ())
    fields = parse_fields(document.fields)
    cuts = tuple(Cut(field=field, test=test, code=code) for field, test, code in document.cuts)
    return Model(
        encoding=Encoding(fields, cuts),
        classes=document.classes,
        integer=Network(integer, document.readout) if integer else None,
        real=Network(real, document.readout) if real else None,
        target=document.target,
        training=document.training,
        columns=document.columns,
    )


def _layer_of(stored: _IntegerLayer | _RealLayer) -> Layer:
    if len(set(map(len, stored.weights))) > 1:
        raise HwmadError("a layer's rows of weights differ in length")
    if isinstance(stored, _RealLayer):
        return Layer(weights=np.array(stored.weights, float), biases=np.array(stored.biases, float))
    return Layer(
        weights=np.array(stored.weights, np.int64),
        biases=np.array(stored.biases, np.int64),
        weight_bits=stored.weight_bits,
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
    check_network(model.network.shape)  # A larger one could not be read back.

    integer = None
    if model.integer is not None:
        integer = [
            _IntegerLayer(
                weight_bits=layer.weight_bits or 0,
                biases=layer.biases.tolist(),
                weights=layer.weights.tolist(),
            )
            for layer in model.integer.layers
        ]
    real = None
    if model.real is not None:
        real = [
            _RealLayer(biases=layer.biases.tolist(), weights=layer.weights.tolist())
            for layer in model.real.layers
        ]

    document = _Document(
        format=FORMAT,
        version=VERSION,
        target=model.target,
        columns=model.columns,
        classes=model.classes,
        fields=[vars(field) for field in model.encoding.fields],
        cuts=[(cut.field, cut.test, cut.code) for cut in model.encoding.cuts],
        readout=model.network.readout,
        integer=integer,
        real=real,
        training=model.training,
    )
    return _indented_json(document, "") + "\n"


def _indented_json(value: Any, indent: str) -> str:
    """JSON in which each field, cut and row of weights has a line of its own."""
    inner = indent + "  "
    if isinstance(value, msgspec.Struct):
        items = msgspec.structs.asdict(value).items()
        lines = [f'{inner}"{key}": {_indented_json(item, inner)}' for key, item in items]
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

    That is its fields, cuts, classes and readout, and the weights that predict. The training
    record and the declared widths of the weights have no part. Manifests and boards carry this
    id, so that a core is never taken for another model's.

    Parameters
    ----------
    model
        The model to identify.

    Returns
    -------
    A SHA-256 digest, in hexadecimal.
    """
    network = model.network
    fields = [
        (field.name, field.width, field.signed, field.exponent, field.categories, field.missing)
        for field in model.encoding.fields
    ]
    cuts = [(cut.field, cut.test, cut.code) for cut in model.encoding.cuts]
    # The byte order is explicit, so that every machine gives the same id.
    dtype = "<i8" if network.is_integer else "<f8"
    structure = _compact_json([fields, cuts, model.classes, network.readout, network.shape, dtype])
    arrays = (
        values.astype(dtype).tobytes()
        for layer in network.layers
        for values in (layer.weights, layer.biases)
    )
    return digest(structure, *arrays)
