"""Turn a graph's first stage into fields, and into the inputs of the network.

A stage with few levels becomes cuts. One that is a straight line in the fields' codes becomes
analog inputs. For any other, the host applies the graph's quantizer, and the core takes its codes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hwmad.arithmetic import signed_width
from hwmad.data.encoding import Codes, Cut, Field
from hwmad.data.fields_file import WILDCARD, imported_fields
from hwmad.data.quantizer import Quantizer
from hwmad.errors import HwmadError
from hwmad.model.analog import Reading, input_values
from hwmad.model.onnx.chain import RECIPE, Stage
from hwmad.model.onnx.integers import Integers, Reals, is_straight
from hwmad.model.onnx.layers import Levels
from hwmad.model.onnx.quantizers import MAX_INPUT_BITS, find_quantizers, widest_range
from hwmad.model.onnx.switches import MAX_LEVELS, find_switches, sampled_indices

# An input scale that divides by one of these says that the values are bytes.
_BYTE_DIVISORS = (127.5, 128, 255, 256)


class UnknownInputError(HwmadError):
    """The graph has no input quantizer, and the user has not said what its inputs are."""


@dataclass(frozen=True, eq=False, kw_only=True)
class FirstStage:
    """A graph's first stage, which is given `scale * value + offset` for each field's value."""

    stage: Stage
    scale: float
    offset: float

    def of_values(self, values: Reals) -> Reals:
        """The stage's results for rows of `values`. Both are in the order of the results."""
        return self.stage.after_steps(self.scale * values + self.offset)

    def in_order(self, fields: Sequence[Field]) -> list[Field]:
        """The `fields` in the order of the results that they give."""
        return [fields[index] for index in self.stage.order]


@dataclass(frozen=True, eq=False, kw_only=True)
class ImportedInput:
    """A graph's first stage, and what was made of it.

    Attributes
    ----------
    first
        The stage.
    fields
        The fields of the core's input word.
    inputs
        The inputs of the first layer: either all cuts, or all readings.
    levels
        How those make the graph's values, once they are `centred`.
    middles
        For a reading, the sum of its lowest and its highest code. None for cuts.
    """

    first: FirstStage
    fields: tuple[Field, ...]
    inputs: tuple[Cut | Reading, ...]
    levels: Levels
    middles: Integers | None = None

    def centred(self, codes: Codes) -> Integers:
        """The inputs on each row of `codes`. A reading is doubled and centred, like a ±1 signal."""
        values = input_values(self.inputs, codes)
        return values if self.middles is None else 2 * values - self.middles


def values_of(fields: Sequence[Field], codes: Integers) -> Reals:
    """Values that have the `codes`, whose last axis goes over the `fields`."""
    values = np.ldexp(codes.astype(np.float64), [field.exponent for field in fields])
    for index, field in enumerate(fields):
        if field.quantizer:
            values[..., index] = field.quantizer.values(codes[..., index])
    return values


def code_ranges(fields: Sequence[Field]) -> Integers:
    """The lowest codes that the `fields` are given, and then the highest."""
    limits = [field.quantizer or field for field in fields]
    return np.array([[each.lowest for each in limits], [each.highest for each in limits]])


def import_input(first: FirstStage, given: Sequence[Field] | None) -> ImportedInput:
    """The fields and the inputs for the `first` stage. `given` are the user's fields, if any."""
    example = first.stage.example
    if not given and example.dtype.kind != "f" and example.itemsize * 8 <= MAX_INPUT_BITS:
        given = [Field(WILDCARD, example.itemsize * 8, signed=example.dtype.kind == "i")]
    fields = imported_fields(given, example.size)
    if len(fields) != example.size:
        raise HwmadError(
            f"the graph takes {example.size} values, but {len(fields)} fields are given"
        )

    first = _past_cast(first)
    takes_fractions = first.stage.example.dtype.kind == "f"
    if takes_fractions and not given and round(1 / first.scale, 1) not in _BYTE_DIVISORS:
        fields = _fields_for_any_value(first, fields)
    ordered = first.in_order(fields)
    ends = values_of(ordered, code_ranges(ordered))
    taken = first.scale * ends + first.offset
    if example.dtype.kind != "f" and (taken.astype(example.dtype) != np.trunc(taken)).any():
        raise HwmadError(f"the graph's input, of type {example.dtype}, cannot hold these fields")

    imported = _on_fields(first, fields)
    if imported is None and (quantizers := find_quantizers(first.of_values, ends)):
        imported = _on_fields(first, _with_quantizers(first, fields, quantizers))
    if imported is None:
        raise HwmadError(
            f"its first layer reads neither a few levels nor whole numbers of up to "
            f"{MAX_INPUT_BITS} bits times a scale. Give narrower --fields, or quantize the "
            f"graph's input. {RECIPE}"
        )

    lowest, _ = code_ranges(imported.fields)
    if all(isinstance(cut, Cut) and cut.code == lowest[cut.field] for cut in imported.inputs):
        raise HwmadError(
            f"every input signal would be constant for inputs from {taken.min():g} to "
            f"{taken.max():g}. Say what the graph takes with --fields, --input-scale or "
            "--input-offset"
        )
    return imported


def _fields_for_any_value(first: FirstStage, bytes_: tuple[Field, ...]) -> tuple[Field, ...]:
    """Fields that lose nothing of the values, unless the graph plainly takes `bytes_`."""
    quantizers = find_quantizers(first.of_values, widest_range(first.of_values, len(bytes_)))
    if quantizers is None:
        raise UnknownInputError(
            "it takes real numbers, with no quantizer that a field can hold. Say what "
            'they are with --fields: [{"name": "*", "width": 8}] for bytes, or [{"name": "*", '
            '"width": 12, "signed": true, "exponent": -8}] for steps of 1/256 from -8 to 8. '
            "For ±1, give a width of 1 and --input-scale 2 --input-offset -1"
        )

    # Bytes drop fractions. That is harmless at whole edges, and otherwise it is left to what looks
    # like an image: inputs that all switch alike, evenly about the middle of a byte.
    edges = np.concatenate([quantizer.edges or [0] for quantizer in quantizers])
    has_few = len(edges) < MAX_LEVELS * len(quantizers)
    is_image = len(set(quantizers)) == 1 and abs(edges.mean() - 127.5) <= 1
    if has_few and 0 < edges.min() <= edges.max() <= 255 and (is_image or not (edges % 1).any()):
        return bytes_
    return _with_quantizers(first, bytes_, quantizers)


def _with_quantizers(
    first: FirstStage, fields: Sequence[Field], quantizers: Sequence[Quantizer]
) -> tuple[Field, ...]:
    """The narrowest fields for the `quantizers`, with the names and positions of `fields`."""
    made = list(fields)
    for index, quantizer in zip(first.stage.order, quantizers, strict=True):
        signed = quantizer.lowest < 0
        width = signed_width(quantizer.lowest, quantizer.highest) - (0 if signed else 1)
        field = fields[index]
        made[index] = Field(field.name, width, signed, position=field.position, quantizer=quantizer)
    return tuple(made)


def _past_cast(first: FirstStage) -> FirstStage:
    """The stage less any first cast of integers to floating point, so that it takes fractions."""
    stage = first.stage
    readers = [step.node for step in stage.steps if stage.source in step.node.inputs]
    if stage.example.dtype.kind == "f" or [node.op for node in readers] != ["Cast"]:
        return first
    source = readers[0].outputs[0]
    example = stage.trace(stage.example)[source]
    shorter = replace(stage, source=source, example=example, steps=stage.steps[1:])
    return replace(first, stage=shorter) if example.dtype.kind == "f" else first


def _on_fields(first: FirstStage, fields: tuple[Field, ...]) -> ImportedInput | None:
    """Readings of the `fields` or cuts on them, or None if the stage can be neither."""
    ordered = first.in_order(fields)
    lowest, highest = code_ranges(ordered)
    last = highest - lowest
    order = first.stage.order

    def results(index: Integers) -> Reals:
        return first.of_values(values_of(ordered, lowest + index))

    if MAX_LEVELS <= last.max() < 2**MAX_INPUT_BITS:
        indices = sampled_indices(last)
        line = results(indices)
        if (line[0] != line[-1]).any() and is_straight(indices, line):
            levels = Levels(
                owner=np.arange(len(fields)),
                middle=(line[-1] + line[0]) / 2,
                amplitude=(line[-1] - line[0]) / (2 * last),
                span=last,
            )
            readings = tuple(Reading(field) for field in order.tolist())
            return ImportedInput(
                first=first, fields=fields, inputs=readings, levels=levels, middles=lowest + highest
            )

    switches = find_switches(results, last)
    if switches is None:
        return None
    codes = lowest[switches.owner] + switches.at
    cuts = tuple(
        Cut(field=field, test=">=", code=code)
        for field, code in zip(order[switches.owner].tolist(), codes.tolist(), strict=True)
    )
    levels = Levels.of_switches(switches, is_negated=False)
    return ImportedInput(first=first, fields=fields, inputs=cuts, levels=levels)
