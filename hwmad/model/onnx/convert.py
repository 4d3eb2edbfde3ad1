"""Make a model of an ONNX graph, stage by stage, and tell the user what was assumed."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from hwmad.data.encoding import Field
from hwmad.data.fields_file import imported_fields
from hwmad.data.limits import MAX_CLASSES, MAX_WEIGHTS, check_limit
from hwmad.errors import HwmadError
from hwmad.model.model import Model
from hwmad.model.network import Network, Readout
from hwmad.model.onnx.chain import QUANTIZERS, Operation, Stage, split
from hwmad.model.onnx.check import CHECKED_ROWS, ImportedInput, ImportedLayer, check_against_graph
from hwmad.model.onnx.graph import read_graph
from hwmad.model.onnx.layers import (
    Levels,
    StageSums,
    argmax_readout,
    input_cuts,
    sign_layer,
    sign_readout,
    without_choice,
)
from hwmad.model.onnx.tensors import Tensor


@np.errstate(all="ignore")  # Values that are not finite are refused where they matter.
def convert(
    path: Path, fields: Sequence[Field] | None, scale: float, offset: float
) -> tuple[Model, tuple[str, ...]]:
    """Import a graph, and check the model against a run of it.

    Parameters
    ----------
    path
        The .onnx file.
    fields
        A field for each value of the graph's input, or one for all, or None for unsigned bytes.
    scale, offset
        The graph is given `scale * value + offset` for each field's value.

    Returns
    -------
    The model, and notes for the user.
    """
    stages = split(read_graph(path))
    # The caller's message begins "cannot import FILE: ", so here the file is "it".
    weights = sum(stage.matrix.size for stage in stages if stage.matrix is not None)
    check_limit("it", weights, MAX_WEIGHTS, "weights")
    check_limit("it", stages[-1].example.size, MAX_CLASSES, "outputs")

    inputs = _import_input(stages, fields, scale, offset)
    layers = []
    levels = inputs.levels
    for before, stage, after in zip(stages, stages[1:], stages[2:], strict=False):
        sums = StageSums.of(stage, levels, before.output_example)
        layer, levels = sign_layer(sums, after.product_node)
        layers.append(ImportedLayer(sums=sums, layer=layer, levels=levels))
    last, readout_note = _import_readout(stages[-1], levels, stages[-2].output_example)
    layers.append(last)

    readout: Readout = "argmax" if last.levels is None else "sign"
    network = Network(tuple(imported.layer for imported in layers), readout)
    model = Model(
        encoding=inputs.encoding,
        classes=("0", "1") if last.layer.units == 1 else Model.of_network(network).classes,
        integer=network,
        training={"imported_from": path.name},
    )
    ties = check_against_graph(inputs, layers)
    return model, (*_input_notes(inputs), readout_note, _check_note(ties))


def _import_input(
    stages: Sequence[Stage], fields: Sequence[Field] | None, scale: float, offset: float
) -> ImportedInput:
    stage = stages[0]
    count = stage.example.size
    fields = imported_fields(fields, count)
    if len(fields) != count:
        raise HwmadError(f"the graph takes {count} values, but {len(fields)} fields are given")
    encoding, levels = input_cuts(stage, fields, scale, offset, reader=stages[1].product_node)
    return ImportedInput(stage=stage, encoding=encoding, levels=levels, scale=scale, offset=offset)


def _import_readout(stage: Stage, inputs: Levels, example: Tensor) -> tuple[ImportedLayer, str]:
    """The last layer, and a note on how it is read. The arguments are those of `StageSums.of`."""
    scoring, choice = without_choice(stage)
    sums = StageSums.of(scoring, inputs, example)

    ends_in_quantizer = not choice and any(step.node.op in QUANTIZERS for step in scoring.steps)
    if ends_in_quantizer:
        note = "The output is the last layer's signs."
    elif scoring.example.size > 1:
        layer = argmax_readout(sums, choice)
        note = (
            f"The output is the class with the largest score, from {layer.weight_bits}-bit weights."
        )
        return ImportedLayer(sums=sums, layer=layer, levels=None, choice=choice), note
    else:
        if choice and choice[0].node.op not in ("Sigmoid", "Tanh"):
            raise choice[0].node.refusal("chooses from a single score")
        sums = replace(sums, stage=_with_sign_step(scoring))
        note = "The graph has one score: class 1 is taken to mean that it is at least 0."

    layer, levels = sign_readout(sums)
    return ImportedLayer(sums=sums, layer=layer, levels=levels), note


def _with_sign_step(stage: Stage) -> Stage:
    """The stage with one more step, which takes the sign that the graph leaves to its user."""
    step = Operation(
        node=stage.product_node,
        run=lambda score: np.where(score >= 0, 1.0, -1.0),
        example=stage.output_example,
    )
    return replace(stage, steps=(*stage.steps, step))


def _input_notes(inputs: ImportedInput) -> list[str]:
    """An ONNX file does not say what its input means, so the user is told what was assumed."""
    fields = inputs.encoding.fields
    cuts = inputs.encoding.cuts
    kinds = {f"{'signed' if field.signed else 'unsigned'} {field.width}-bit" for field in fields}
    notes = [
        f"Assumed {len(fields)} {' or '.join(sorted(kinds))} fields, of which the graph takes "
        f"{inputs.scale:g} * value + {inputs.offset:g}."
    ]

    codes = sorted({cut.code for cut in cuts})
    if len(codes) == 1:
        notes.append(f"The inputs switch at code {codes[0]}.")
    else:
        notes.append(f"The inputs switch at codes from {codes[0]} to {codes[-1]}.")

    # A graph that switches at 0.5, but is given bytes, switches between the codes 0 and 1.
    if all(
        fields[cut.field].width > 2 and cut.code <= fields[cut.field].lowest + 1 for cut in cuts
    ):
        notes.append(
            "That is the very end of their range. "
            "If the graph takes 0 to 1, give --input-scale 1/255."
        )
    return notes


def _check_note(ties: int) -> str:
    note = f"Every layer agrees with a run of the graph on {CHECKED_ROWS} generated rows"
    if not ties:
        return f"{note}."
    return (
        f"{note}, except at {ties} ties that the graph leaves to rounding, "
        "where the model follows exact sums."
    )
