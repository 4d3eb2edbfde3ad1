"""Make a model of an ONNX graph, and hold it against a plain run of that graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hwmad.data.encoding import Encoding, Field
from hwmad.data.limits import MAX_CLASSES, MAX_WEIGHTS, check_limit
from hwmad.errors import HwmadError
from hwmad.model.model import Model
from hwmad.model.network import Layer, Network, sign
from hwmad.model.onnx.chain import QUANTIZERS, Operation, Stage, run_steps, split
from hwmad.model.onnx.graph import GraphNode, Tensor, read_graph
from hwmad.model.onnx.integers import ROUNDING, Integers
from hwmad.model.onnx.layers import (
    Levels,
    Sums,
    argmax_readout,
    chosen_class,
    input_cuts,
    sign_layer,
    sign_readout,
    without_choice,
)

CHECKED_ROWS = 256


@dataclass(frozen=True, eq=False)
class _Match:
    """A stage and the layer made of it. An argmax layer has no `levels`, and may be followed by a `choice`."""

    sums: Sums
    layer: Layer
    levels: Levels | None
    choice: tuple[Operation, ...] = ()


@np.errstate(all="ignore")  # Values that are not finite are refused where they matter.
def convert(
    path: Path, fields: Sequence[Field], scale: float, offset: float
) -> tuple[Model, tuple[str, ...]]:
    graph = read_graph(path)
    stages = split(graph)
    count = graph.example.size
    check_limit(
        "it",
        sum(stage.matrix.size for stage in stages if stage.matrix is not None),
        MAX_WEIGHTS,
        "weights",
    )
    check_limit("it", stages[-1].example.size, MAX_CLASSES, "outputs")
    if len(fields) == 1 and (count > 1 or fields[0].name == "*"):
        fields = [replace(fields[0], name=f"x{index}") for index in range(count)]
    if len(fields) != count:
        raise HwmadError(f"the graph takes {count} values, but {len(fields)} fields are given")
    encoding, inputs = input_cuts(stages[0], fields, scale, offset, _product(stages[1]))
    matches: list[_Match] = []
    levels = inputs
    for before, stage, after in zip(stages, stages[1:], stages[2:], strict=False):
        sums = Sums.of(stage, levels, _leaving(before))
        layer, levels = sign_layer(sums, _product(after))
        matches.append(_Match(sums, layer, levels))
    last, readout_note = _readout(stages[-1], levels, _leaving(stages[-2]))
    matches.append(last)
    network = Network(tuple(match.layer for match in matches), "sign" if last.levels else "argmax")
    classes = ("0", "1") if network.shape[-1] == 1 else Model.of_network(network).classes
    model = Model(encoding, classes, integer=network, training={"imported_from": path.name})

    codes = _probes(encoding)
    values = codes * np.exp2([field.exponent for field in fields]) * scale + offset
    rows = [
        run_steps(stages[0].steps, row.astype(graph.example.dtype).reshape(graph.example.shape))
        for row in values
    ]
    signals = inputs.signals(np.stack([row.ravel() for row in rows]))
    if (signals != encoding.signals(codes)).any():
        raise _disagreement(_product(stages[1]))
    ties = 0
    for match in matches:
        rows, signals, tied = _check(match, rows, signals)
        ties += tied
    checked = f"Every layer agrees with a run of the graph on {CHECKED_ROWS} generated rows"
    if ties:
        checked += f", except at {ties} ties that the graph leaves to rounding, where the model follows exact sums"
    return model, (*_input_notes(encoding, scale, offset), readout_note, checked + ".")


def _product(stage: Stage) -> GraphNode:
    assert stage.product is not None
    return stage.product.node


def _leaving(stage: Stage) -> Tensor:
    return stage.steps[-1].example if stage.steps else stage.example


def _readout(stage: Stage, inputs: Levels, example: Tensor) -> tuple[_Match, str]:
    scoring, choice = without_choice(stage)
    sums = Sums.of(scoring, inputs, example)
    if any(step.node.op in QUANTIZERS for step in scoring.steps) and not choice:
        return _Match(sums, *sign_readout(sums)), "The output is the last layer's signs."
    if scoring.example.size > 1:
        match = _Match(sums, argmax_readout(sums, choice), None, choice)
        return (
            match,
            f"The output is the class with the largest score, from {match.layer.weight_bits}-bit weights.",
        )
    if choice and choice[0].node.op not in ("Sigmoid", "Tanh"):
        raise choice[0].node.refusal("chooses from a single score")
    decide = Operation(
        sums.product, lambda score: np.where(score >= 0, 1.0, -1.0), _leaving(scoring)
    )
    sums = replace(sums, stage=replace(scoring, steps=(*scoring.steps, decide)))
    return _Match(
        sums, *sign_readout(sums)
    ), "The graph has one score: class 1 is taken to mean that it is at least 0."


def _probes(encoding: Encoding) -> Integers:
    """Rows whose fields lie at their ends, on either side of their cuts, and anywhere."""
    random = np.random.default_rng(0)
    lowest, highest = np.array([(field.lowest, field.highest) for field in encoding.fields]).T
    cuts = np.array([cut.code for cut in sorted(encoding.cuts, key=lambda cut: cut.field)])
    codes = np.empty((CHECKED_ROWS, len(cuts)), np.int64)
    for row, share in zip(codes, np.linspace(0, 1, CHECKED_ROWS), strict=True):
        beside = cuts - (random.random(len(cuts)) < share)
        anywhere = random.integers(lowest, highest, endpoint=True)
        row[:] = np.where(random.random(len(cuts)) < 0.8, np.maximum(beside, lowest), anywhere)
    codes[:2] = lowest, highest
    return codes


def _check(match: _Match, rows: list[Tensor], signals: Tensor) -> tuple[list[Tensor], Tensor, int]:
    """Run one stage on the graph's own tensors. Returns its outputs, their signals, and the ties that differed."""
    sums, stage = match.sums, match.sums.stage
    assert stage.product is not None
    rows = [run_steps((stage.product, *stage.steps), row) for row in rows]
    values, ours = np.stack([row.ravel() for row in rows]), match.layer.sums(signals)
    noise = ROUNDING * np.sqrt(signals.shape[1])
    if match.levels is None:
        theirs = (
            [chosen_class(run_steps(match.choice, row)) for row in rows]
            if match.choice
            else values.argmax(axis=1)
        )
        shortfall = values.max(axis=1) - values[np.arange(len(rows)), ours.argmax(axis=1)]
        if (
            shortfall > noise * np.abs([sums.outputs(sums.reach), sums.outputs(-sums.reach)]).max()
        ).any():
            raise _disagreement(sums.product)
        return rows, signals, int((ours.argmax(axis=1) != theirs).sum())
    outputs = match.levels.signals(values)
    differing = outputs != sign(ours)
    for row in np.flatnonzero(differing.any(axis=1)):
        exact, blur = (
            sums.weights @ signals[row],
            noise * (sums.reach + np.abs(sums.bias / sums.step)),
        )
        if (differing[row] & (sums.outputs(exact - blur) == sums.outputs(exact + blur))).any():
            raise _disagreement(sums.product)
    return rows, outputs, int(differing.sum())


def _disagreement(node: GraphNode) -> HwmadError:
    return node.refusal(
        "does not behave as an integer layer: a run of the graph disagrees with the imported model"
    )


def _input_notes(encoding: Encoding, scale: float, offset: float) -> list[str]:
    fields = encoding.fields
    kinds = sorted(
        {f"{'signed' if field.signed else 'unsigned'} {field.width}-bit" for field in fields}
    )
    codes = sorted({cut.code for cut in encoding.cuts})
    where = f"{codes[0]}" if len(codes) == 1 else f"from {codes[0]} to {codes[-1]}"
    notes = [
        f"Assumed {len(fields)} {' or '.join(kinds)} fields, of which the graph takes {scale:g} * value + {offset:g}.",
        f"The inputs switch at code{'s' * (len(codes) > 1)} {where}.",
    ]
    if all(
        fields[cut.field].width > 2 and cut.code <= fields[cut.field].lowest + 1
        for cut in encoding.cuts
    ):
        notes.append(
            "That is the very end of their range. If the graph takes 0 to 1, give --input-scale 1/255."
        )
    return notes
