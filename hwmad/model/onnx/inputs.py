"""Turn a graph's first stage into the inputs of the network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hwmad.data.encoding import Cut, Field
from hwmad.data.fields_file import imported_fields
from hwmad.errors import HwmadError
from hwmad.model.onnx.chain import Stage
from hwmad.model.onnx.graph import GraphNode
from hwmad.model.onnx.integers import Integers, Reals
from hwmad.model.onnx.layers import Levels, too_many_levels
from hwmad.model.onnx.switches import find_switches


@dataclass(frozen=True, eq=False, kw_only=True)
class ImportedInput:
    """A graph's first stage, and the cuts that were made of it."""

    stage: Stage
    fields: tuple[Field, ...]
    cuts: tuple[Cut, ...]
    levels: Levels
    scale: float
    offset: float


def import_input(
    stage: Stage, fields: Sequence[Field] | None, scale: float, offset: float, reader: GraphNode
) -> ImportedInput:
    """Find the comparators that the graph applies to its input."""
    count = stage.example.size
    fields = imported_fields(fields, count)
    if len(fields) != count:
        raise HwmadError(f"the graph takes {count} values, but {len(fields)} fields are given")

    ordered = [fields[index] for index in stage.order]
    lowest = np.array([field.lowest for field in ordered])
    highest = np.array([field.highest for field in ordered])
    per_code = scale * np.exp2([field.exponent for field in ordered])

    ends = per_code * np.stack([lowest, highest]) + offset
    dtype = stage.example.dtype
    if dtype.kind != "f" and (ends.astype(dtype) != np.trunc(ends)).any():
        raise HwmadError(f"the graph's input, of type {dtype}, cannot hold these fields")

    def outputs(index: Integers) -> Reals:
        return stage.after_steps(per_code * (lowest + index) + offset)

    switches = find_switches(outputs, highest - lowest)
    if switches is None:
        raise too_many_levels(stage, outputs(highest - lowest), reader)
    if switches.is_constant.all():
        raise HwmadError(
            f"every input signal would be constant for inputs from {ends.min():g} to "
            f"{ends.max():g}. Say what the graph takes with --fields, --input-scale or "
            "--input-offset"
        )

    codes = lowest[switches.owner] + switches.at
    cuts = tuple(
        Cut(field=field, test=">=", code=code)
        for field, code in zip(stage.order[switches.owner].tolist(), codes.tolist(), strict=True)
    )
    levels = Levels.of_switches(switches, is_negated=False)
    return ImportedInput(
        stage=stage, fields=fields, cuts=cuts, levels=levels, scale=scale, offset=offset
    )
