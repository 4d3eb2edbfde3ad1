"""Import an ONNX network of fully connected layers, whose activations have few levels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hwmad.data.encoding import Field
from hwmad.errors import HwmadError
from hwmad.extras import require
from hwmad.files import PathLike
from hwmad.model.model import Model


@dataclass(frozen=True)
class Imported:
    """The result of `import_onnx`.

    Attributes
    ----------
    model
        The model. It has real weights, and needs `quantize`, if the graph has them.
    notes
        Sentences for the user, on what was assumed about the inputs and what was checked.
    """

    model: Model
    notes: tuple[str, ...]


def import_onnx(
    path: PathLike,
    *,
    fields: Sequence[Field] | None = None,
    input_scale: float = 1.0,
    input_offset: float = 0.0,
) -> Imported:
    """Make a model of an ONNX graph, and check it against a run of that graph.

    Parameters
    ----------
    path
        The .onnx file.
    fields
        A field for each value of the graph's input, in row-major order. A lone field stands for
        every value. The default follows from the graph's input quantizer.
    input_scale, input_offset
        The graph is given `input_scale * value + input_offset` for each field's value. For one
        that was trained on pixels from 0 to 1, the scale is 1/255.

    Returns
    -------
    The model, and notes for the user.

    Raises
    ------
    HwmadError
        If the file is malformed, or the graph is not a Madaline. The message names the node.
    MissingToolError
        If the `onnx` extra is not installed.
    """
    require("onnx", extra="onnx")
    require("onnxruntime", extra="onnx")
    from hwmad.model.onnx.convert import convert

    if not (math.isfinite(input_scale) and math.isfinite(input_offset)) or input_scale == 0:
        raise HwmadError(
            "--input-scale and --input-offset must be finite numbers, and the scale must not be 0"
        )
    try:
        model, notes = convert(Path(path), fields, input_scale, input_offset)
    except HwmadError as error:
        raise HwmadError(f"cannot import {path}: {error}") from error
    return Imported(model, notes)
