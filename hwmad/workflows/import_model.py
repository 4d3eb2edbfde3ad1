"""Take a network that was trained elsewhere."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.data.fields_file import FieldsSource, as_fields
from hwmad.errors import HwmadError
from hwmad.files import PathLike
from hwmad.model.exchange import read_exchange
from hwmad.model.file import save_model
from hwmad.model.model import Model


@dataclass(frozen=True)
class ImportedModel:
    """`notes` says what was assumed about the inputs, and what was checked."""

    model: Model
    notes: tuple[str, ...]


def import_model(
    file: PathLike,
    output: PathLike | None = None,
    *,
    fields: FieldsSource | None = None,
    input_scale: float | None = None,
    input_offset: float | None = None,
    threshold: float | None = None,
) -> ImportedModel:
    """An .onnx graph's input is `input_scale * value + input_offset`. An .npz's is +1 from `threshold` up."""
    suffix = Path(file).suffix.lower()
    pinned = None if fields is None else as_fields(fields)
    if suffix == ".onnx":
        if threshold is not None:
            raise HwmadError("an ONNX graph has thresholds of its own: leave out --threshold")
        from hwmad.model.onnx_import import import_onnx

        scale = 1.0 if input_scale is None else input_scale
        graph = import_onnx(
            file, fields=pinned, input_scale=scale, input_offset=input_offset or 0.0
        )
        imported = ImportedModel(graph.model, graph.notes)
    elif suffix == ".npz":
        if input_scale is not None or input_offset is not None:
            raise HwmadError(
                "an .npz network takes ±1, so it has no input scale or offset: use --threshold"
            )
        imported = _with_inputs(read_exchange(file), pinned, threshold)
    else:
        raise HwmadError(f"cannot import {file}: give an .onnx or an .npz file")
    if output is not None:
        save_model(imported.model, output)
    return imported


def _with_inputs(
    model: Model, fields: tuple[Field, ...] | None, threshold: float | None
) -> ImportedModel:
    count = model.network.shape[0]
    if fields is None and threshold is None:
        return ImportedModel(
            model, (f"The {count:,} inputs are single bits, read by position from 0/1 or ±1.",)
        )
    fields = fields or (Field("*", 8),)
    if len(fields) == 1 and (count > 1 or fields[0].name == "*"):
        fields = tuple(replace(fields[0], name=f"x{index}") for index in range(count))
    if len(fields) != count:
        raise HwmadError(
            f"the network takes {count:,} inputs, but there are {len(fields):,} fields: give one for each"
        )
    cuts = tuple(
        Cut(index, ">=", _threshold_code(field, threshold)) for index, field in enumerate(fields)
    )
    encoding = Encoding(fields, cuts)
    rule = "in the upper half of its range" if threshold is None else f"from {threshold:g} up"
    note = f"The {count:,} inputs are fields of {encoding.width:,} bits in all. Each is +1 {rule}."
    return ImportedModel(replace(model, encoding=encoding), (note,))


def _threshold_code(field: Field, threshold: float | None) -> int:
    if threshold is None:
        return (field.lowest + field.highest + 1) // 2
    code = threshold * 2.0**-field.exponent
    if not field.lowest < code <= field.highest:
        raise HwmadError(
            f"at a threshold of {threshold:g}, the input from field {field.name!r} would be constant: "
            "choose one within its range, or give other --fields"
        )
    return math.ceil(code)
