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

ModelSource = Model | PathLike


class _Stamp(msgspec.Struct):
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
    with reading(path, "a model file"):
        content = read_json(path)
        if content.startswith(b"PK"):
            raise HwmadError(
                f"{path} is an archive, not a model file. If it holds a network, run `hwmad import` on it"
            )
        stamp = msgspec.json.decode(content, type=_Stamp)
        if stamp.format != FORMAT:
            raise HwmadError(
                f"{path} is not a model file: give one that `hwmad train` or `hwmad import` wrote"
            )
        if stamp.version != VERSION:
            raise HwmadError(
                f"{path} has format version {stamp.version}, and this hwmad reads {VERSION}: upgrade hwmad"
            )
        document = msgspec.json.decode(content, type=_Document)
        try:
            return _model(document)
        except (ValueError, OverflowError) as error:
            raise HwmadError(f"{path} is not a valid model: {error}") from error


def as_model(source: ModelSource) -> Model:
    return load_model(source) if isinstance(source, str | os.PathLike) else source


def _model(document: _Document) -> Model:
    def network(layers: list[Layer]) -> Network | None:
        return Network(tuple(layers), document.readout) if layers else None

    stored: list[_IntegerLayer | _RealLayer] = [*(document.integer or ()), *(document.real or ())]
    if any(len(set(map(len, layer.weights))) > 1 for layer in stored):
        raise HwmadError("a layer's rows of weights differ in length")
    integer = [
        Layer(
            np.array(layer.weights, np.int64), np.array(layer.biases, np.int64), layer.weight_bits
        )
        for layer in document.integer or ()
    ]
    real = [
        Layer(np.array(layer.weights, float), np.array(layer.biases, float))
        for layer in document.real or ()
    ]
    encoding = Encoding(parse_fields(document.fields), tuple(Cut(*cut) for cut in document.cuts))
    return Model(
        encoding,
        document.classes,
        network(integer),
        network(real),
        document.target,
        document.training,
        document.columns,
    )


def save_model(model: Model, path: PathLike) -> None:
    check_output(path)
    write_file(path, model_json(model))


def check_output(path: PathLike) -> None:
    """A model replaces only another model, never the table or the network that it came from."""
    if Path(path).is_file() and Path(path).stat().st_size:
        try:
            load_model(path)
        except HwmadError:
            raise HwmadError(
                f"{path} exists and is not a model file: choose another name, or remove it"
            ) from None


def model_json(model: Model) -> str:
    """The text of the model's file. The same model gives the same bytes."""
    check_network(model.network.shape)
    integer, real = (network.layers if network else () for network in (model.integer, model.real))
    document = _Document(
        FORMAT,
        VERSION,
        target=model.target,
        columns=model.columns,
        classes=model.classes,
        fields=[vars(field) for field in model.encoding.fields],
        cuts=[(cut.field, cut.test, cut.code) for cut in model.encoding.cuts],
        readout=model.network.readout,
        integer=[
            _IntegerLayer(each.weight_bits or 0, each.biases.tolist(), each.weights.tolist())
            for each in integer
        ]
        or None,
        real=[_RealLayer(each.biases.tolist(), each.weights.tolist()) for each in real] or None,
        training=model.training,
    )
    return _lines(document, "") + "\n"


def _lines(value: Any, indent: str) -> str:
    """JSON in which each field, cut and row of weights has a line of its own."""
    inner = indent + "  "
    if isinstance(value, msgspec.Struct):
        items = (
            f'{inner}"{key}": {_lines(item, inner)}'
            for key, item in msgspec.structs.asdict(value).items()
        )
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    if isinstance(value, list | tuple) and value and not isinstance(value[0], str | int | float):
        return "[\n" + ",\n".join(inner + _lines(item, inner) for item in value) + f"\n{indent}]"
    return _compact(value).decode()


def _compact(value: Any) -> bytes:
    return msgspec.json.encode(
        value, enc_hook=lambda item: item.tolist() if hasattr(item, "tolist") else str(item)
    )


def model_id(model: Model) -> str:
    """A SHA-256, in hex, of all that decides a row's label. The training record and declared widths have no part."""
    network = model.network
    fields = [
        (f.name, f.width, f.signed, f.exponent, f.categories, f.missing)
        for f in model.encoding.fields
    ]
    cuts = [(cut.field, cut.test, cut.code) for cut in model.encoding.cuts]
    kind = "<i8" if network.is_integer else "<f8"
    arrays = (
        values.astype(kind).tobytes()
        for layer in network.layers
        for values in (layer.weights, layer.biases)
    )
    return digest(
        _compact([fields, cuts, model.classes, network.readout, network.shape, kind]), *arrays
    )
