"""Make a model of an ONNX graph, stage by stage, and tell the user what was assumed."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from hwmad.data.encoding import Encoding, Field
from hwmad.data.limits import MAX_CLASSES, MAX_WEIGHTS, check_limit, dense_weights
from hwmad.errors import HwmadError
from hwmad.model.model import Model
from hwmad.model.network import Network, Readout, sign
from hwmad.model.onnx.chain import split
from hwmad.model.onnx.check import CHECKED_ROWS, check_against_graph
from hwmad.model.onnx.graph import read_graph
from hwmad.model.onnx.inputs import ImportedInput, import_input
from hwmad.model.onnx.layers import StageSums, hidden_layer
from hwmad.model.onnx.readout import ImportedLayer, import_readout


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
    shape = [stage.example.size for stage in stages]
    check_limit("it", dense_weights(shape), MAX_WEIGHTS, "weights")
    check_limit("it", shape[-1], MAX_CLASSES, "outputs")

    inputs = import_input(stages[0], fields, scale, offset, reader=stages[1].product_node)
    layers = []
    levels = inputs.levels
    for stage, after in pairwise(stages[1:]):
        sums = StageSums.of(stage, levels)
        layer, levels = hidden_layer(sums, reader=after.product_node)
        layers.append(ImportedLayer(sums=sums, layer=layer, levels=levels))
    last, readout_note = import_readout(stages[-1], levels)
    layers.append(last)
    for imported in layers:
        if imported.sums.is_real:
            raise imported.sums.stage.product_node.refusal("has real weights. Quantize them")

    _refuse_constant(layers)

    readout: Readout = "argmax" if last.levels is None else "sign"
    network = Network(tuple(imported.layer for imported in layers), readout)
    model = Model(
        encoding=Encoding(inputs.fields, inputs.cuts),
        classes=("0", "1") if last.layer.units == 1 else Model.of_network(network).classes,
        integer=network,
        training={"imported_from": path.name},
    )
    ties = check_against_graph(inputs, layers)
    return model, (*_input_notes(inputs), readout_note, _check_note(ties))


def _refuse_constant(layers: Sequence[ImportedLayer]) -> None:
    """Refuse a network with a layer whose output cannot change, given what its inputs can do."""
    # Each input of the layer lies within its `span` of its `centre`.
    span = layers[0].sums.inputs.span
    centre = np.zeros_like(span)
    for number, imported in enumerate(layers, start=1):
        weights = imported.layer.weights
        middle = weights @ centre + imported.layer.biases
        if imported.levels is None:
            # Look at each class's lead over the class that wins in the middle of the range.
            winner = middle.argmax()
            best_lead = middle - middle[winner] + np.abs(weights - weights[winner]) @ span
            can_change = np.where(np.arange(len(middle)) < winner, best_lead >= 0, best_lead > 0)
        else:
            reach = np.abs(weights) @ span
            can_change = (middle + reach >= 0) & (middle - reach < 0)

        if not can_change.any():
            raise HwmadError(
                f"layer {number}, which begins at {imported.sums.stage.product_node.title}, is "
                "constant, so the network gives one class for every input. Look for a ReLU before "
                "a bipolar quantizer, which is always +1, and check the input's scale"
            )
        span = can_change.astype(np.int64)
        centre = np.where(can_change, 0, sign(middle))


def _input_notes(inputs: ImportedInput) -> list[str]:
    """An ONNX file does not say what its input means, so the user is told what was assumed."""
    fields = inputs.fields
    cuts = inputs.cuts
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
