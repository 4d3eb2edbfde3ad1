"""Make a model of a network that was trained elsewhere."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.data.fields_file import FieldsSource, as_fields, imported_fields
from hwmad.errors import HwmadError
from hwmad.files import PathLike
from hwmad.model.exchange import read_exchange
from hwmad.model.file import save_model
from hwmad.model.model import Model
from hwmad.model.onnx_import import import_onnx


@dataclass(frozen=True)
class ImportedModel:
    """The result of `import_model`.

    Attributes
    ----------
    model
        The model. It has real weights, and needs `quantize`, if the network has them.
    notes
        Sentences for the user, on what was assumed about the inputs and what was checked.
    """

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
    """Make a model of a network that was trained elsewhere.

    Parameters
    ----------
    file
        An .onnx graph of fully connected layers with activations of up to eight levels, or an .npz
        file with the arrays `w0, b0, w1, b1, ...` and `readout`.
    output
        Where to save the model. By default it is not saved.
    fields
        A field for each input of the network, or a lone field that stands for all, or a file of
        those. For .onnx, the default follows from the graph's input quantizer. For .npz it is
        single bits, or unsigned bytes with a `threshold`.
    input_scale, input_offset
        For .onnx only. The graph is given `input_scale * value + input_offset` for each field's
        value. The defaults are 1 and 0.
    threshold
        For .npz only. An input is +1 if its field's value is at least this, and -1 otherwise.
        The default is the middle of each field's range.

    Returns
    -------
    The model, and notes for the user.

    Raises
    ------
    HwmadError
        If the file cannot be read or is not a Madaline, or an option does not suit its format.
    """
    suffix = Path(file).suffix.lower()
    pinned = None if fields is None else as_fields(fields)
    if suffix == ".onnx":
        if threshold is not None:
            raise HwmadError("an ONNX graph has thresholds of its own: leave out --threshold")
        graph = import_onnx(
            file,
            fields=pinned,
            input_scale=1.0 if input_scale is None else input_scale,
            input_offset=input_offset or 0.0,
        )
        imported = ImportedModel(graph.model, graph.notes)
    elif suffix == ".npz":
        if input_scale is not None or input_offset is not None:
            raise HwmadError(
                "an .npz network takes ±1, so it has no input scale or offset: use --threshold"
            )
        imported = _with_fields(read_exchange(file), pinned, threshold)
    else:
        raise HwmadError(f"cannot import {file}: give an .onnx or an .npz file")

    if imported.model.integer is None:
        note = "The weights are real numbers: run `hwmad quantize` on the model before `emit`."
        imported = replace(imported, notes=(*imported.notes, note))
    if output is not None:
        save_model(imported.model, output)
    return imported


def _with_fields(
    model: Model, fields: tuple[Field, ...] | None, threshold: float | None
) -> ImportedModel:
    """Put a field and a comparator before each input of a bare network, if the user wants them."""
    count = model.network.layers[0].inputs
    if fields is None and threshold is None:
        note = f"The {count:,} inputs are single bits, read by position from 0/1 or ±1."
        return ImportedModel(model, (note,))

    fields = imported_fields(fields, count)
    if len(fields) != count:
        raise HwmadError(
            f"the network takes {count:,} inputs, but there are {len(fields):,} fields: "
            "give one for each"
        )
    cuts = tuple(
        Cut(field=index, test=">=", code=_threshold_code(field, threshold))
        for index, field in enumerate(fields)
    )
    encoding = Encoding(fields, cuts)

    rule = "in the upper half of its range" if threshold is None else f"from {threshold:g} up"
    note = f"The {count:,} inputs are fields of {encoding.width:,} bits in all. Each is +1 {rule}."
    return ImportedModel(replace(model, encoding=encoding), (note,))


def _threshold_code(field: Field, threshold: float | None) -> int:
    """The lowest code of the field that gives +1."""
    if threshold is None:
        return (field.lowest + field.highest + 1) // 2
    if field.quantizer:
        raise HwmadError(f"field {field.name!r} has a quantizer, so leave out --threshold")
    code = threshold * 2.0**-field.exponent
    if not field.lowest < code <= field.highest:
        raise HwmadError(
            f"at a threshold of {threshold:g}, the input from field {field.name!r} would be "
            "constant: choose one within its range, or give other --fields"
        )
    return math.ceil(code)
