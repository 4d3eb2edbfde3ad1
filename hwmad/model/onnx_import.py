"""Import a QONNX or FINN network of fully connected layers with 1-bit activations."""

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
    """The model, and sentences for the user on what was assumed and checked."""

    model: Model
    notes: tuple[str, ...]


def import_onnx(
    path: PathLike,
    *,
    fields: Sequence[Field] | None = None,
    input_scale: float = 1.0,
    input_offset: float = 0.0,
) -> Imported:
    """The graph takes `input_scale * value + input_offset` for each field's value, in the row-major order of its input.

    `fields` default to 8 unsigned bits. One field alone stands for every input.
    """
    require("onnx", extra="onnx")
    require("onnxruntime", extra="onnx")
    from hwmad.model.onnx.convert import convert

    if not (math.isfinite(input_scale) and math.isfinite(input_offset) and input_scale):
        raise HwmadError(
            "--input-scale and --input-offset must be finite numbers, and the scale must not be 0"
        )
    try:
        return Imported(*convert(Path(path), fields or [Field("*", 8)], input_scale, input_offset))
    except HwmadError as error:
        raise HwmadError(f"cannot import {path}: {error}") from error
