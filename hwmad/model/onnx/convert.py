"""Make a model of an ONNX graph, stage by stage, and tell the user what was assumed."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.data.limits import MAX_CLASSES, MAX_WEIGHTS, check_limit, dense_weights
from hwmad.errors import HwmadError
from hwmad.model.analog import on_signals
from hwmad.model.layer import Layer, sign
from hwmad.model.model import Model
from hwmad.model.network import Network, Readout
from hwmad.model.onnx.chain import Stage, split
from hwmad.model.onnx.check import CHECKED_ROWS, check_against_graph
from hwmad.model.onnx.graph import read_graph
from hwmad.model.onnx.inputs import FirstStage, ImportedInput, UnknownInputError, import_input
from hwmad.model.onnx.integers import Integers
from hwmad.model.onnx.layers import Levels, StageSums, TooManyLevelsError, hidden_layer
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
        A field for each value of the graph's input, or one for all, or None to choose them.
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

    try:
        entry = import_input(FirstStage(stage=stages[0], scale=scale, offset=offset), fields)
    except UnknownInputError:
        _refuse_wide_activations(stages)
        raise
    layers, readout_note = _import_layers(stages, entry.levels)
    _refuse_constant(layers)
    ties = check_against_graph(entry, layers)

    model = replace(_model(entry, layers), training={"imported_from": path.name})
    return model, (*_input_notes(entry), readout_note, _check_note(ties))


def _import_layers(stages: Sequence[Stage], levels: Levels) -> tuple[list[ImportedLayer], str]:
    """The layers that follow inputs with these `levels`, and a note on how the last is read."""
    layers = []
    for stage, after in pairwise(stages[1:]):
        sums = StageSums.of(stage, levels)
        layer, levels = hidden_layer(sums, reader=after.product_node)
        layers.append(ImportedLayer(sums=sums, layer=layer, levels=levels))
    last, note = import_readout(stages[-1], levels)
    return [*layers, last], note


def _refuse_wide_activations(stages: Sequence[Stage]) -> None:
    """Refuse a network that is no Madaline even on inputs of ±1, since no --fields would help."""
    bipolar = FirstStage(stage=stages[0], scale=2, offset=-1)
    try:
        _import_layers(stages, import_input(bipolar, [Field("bit", 1)]).levels)
    except TooManyLevelsError:
        raise
    except HwmadError:
        return


def _model(entry: ImportedInput, imported: Sequence[ImportedLayer]) -> Model:
    """The model of the `imported` layers. It is a real one if any of them is."""
    readout: Readout = "argmax" if imported[-1].levels is None else "sign"
    is_real = not all(each.layer.is_integer for each in imported)
    layers = [_real_layer(each) if is_real else each.layer for each in imported]
    if entry.middles is not None:
        layers[0] = _on_readings(layers[0], entry.middles, is_argmax=imported[0].levels is None)
    network = Network(tuple(layers), readout)

    units = layers[-1].units
    classes = tuple(map(str, range(units if readout == "argmax" else 2 if units == 1 else 0)))
    cuts = tuple(each for each in entry.inputs if isinstance(each, Cut))
    encoding = Encoding(entry.fields, cuts)
    if is_real:
        return Model(encoding, classes, real=network, analog=() if cuts else entry.inputs)
    if not cuts:
        encoding, network = on_signals(entry.fields, entry.inputs, network)
    return Model(encoding, classes, integer=network)


def _real_layer(imported: ImportedLayer) -> Layer:
    """The layer with real weights. No whole sum is left on a threshold, for rounding to move."""
    layer = imported.layer
    return Layer(layer.weights, layer.biases + 0.5) if layer.is_integer else layer


def _on_readings(layer: Layer, middles: Integers, *, is_argmax: bool) -> Layer:
    """A layer on the readings x that decides as `layer` does on `2 * x - middles`."""
    biases = layer.biases - layer.weights @ middles
    if not layer.is_integer:
        return Layer(layer.weights, biases / 2)
    # Halving a sum and rounding down keeps its sign, but can make it tie with a lower class's.
    if is_argmax and (np.diff(biases % 2) > 0).any():
        return Layer(2 * layer.weights, biases)
    return Layer(layer.weights, biases // 2)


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


def _input_notes(entry: ImportedInput) -> list[str]:
    """An ONNX file does not say what its input means, so the user is told what was assumed."""
    fields = entry.fields
    kinds = {f"{'signed' if field.signed else 'unsigned'} {field.width}-bit" for field in fields}
    described = f"{len(fields)} {' or '.join(sorted(kinds))} fields"
    taken = f"the graph takes {entry.first.scale:g} * value + {entry.first.offset:g}"
    if quantizer := fields[0].quantizer:
        hint = " If it takes bytes divided by 255, give --input-scale 1/255."
        return [
            f"Assumed that {taken}.{hint if entry.first.scale == 1 else ''}",
            f"The core takes {described}, which hold the codes of the graph's own quantizer. "
            f"For {fields[0].name!r} that is {quantizer.formula}, from {quantizer.lowest} to "
            f"{quantizer.highest}. `predict`, `encode` and the C header apply it.",
        ]

    notes = [f"Assumed {described}, of which {taken}."]
    codes = sorted({cut.code for cut in entry.inputs if isinstance(cut, Cut)})
    if not codes:
        notes.append("The first layer reads their values.")
    elif len(codes) == 1:
        notes.append(f"The inputs switch at code {codes[0]}.")
    else:
        notes.append(f"The inputs switch at codes from {codes[0]} to {codes[-1]}.")

    # A graph that switches at 0.5, but is given bytes, switches between the codes 0 and 1.
    if codes and all(field.width > 2 and codes[-1] <= field.lowest + 1 for field in fields):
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
