"""Turn a graph's last stage into a layer and its readout."""

from dataclasses import dataclass, replace

import numpy as np

from hwmad.model.layer import Layer
from hwmad.model.onnx.chain import Stage, Step
from hwmad.model.onnx.integers import argmax_layer, is_straight
from hwmad.model.onnx.layers import Levels, StageSums, adalines
from hwmad.model.onnx.switches import Switches
from hwmad.model.onnx.tensors import Tensor

# These keep the order of the scores, although in floating point they saturate.
_RISING = {"Sigmoid", "Tanh", "Exp"}

# Pairs of a lower and a higher score, on which the steps after the scores are tried.
_TRIED_SCORES = ((-4, -3), (-1 - 2**-8, -1), (0, 1), (1, 1 + 2**-8), (3, 4))


@dataclass(frozen=True, eq=False, kw_only=True)
class ImportedLayer:
    """A stage with a product, and the layer that was made of it.

    Attributes
    ----------
    sums
        The stage, with its product in terms of integers.
    layer
        The layer, which takes the inputs of `sums`.
    levels
        How the layer's signs make the graph's values, or None for an argmax readout.
    choice
        For an argmax readout, the graph's steps after the scores, such as a Softmax.
    """

    sums: StageSums
    layer: Layer
    levels: Levels | None
    choice: Stage | None = None


def import_readout(stage: Stage, inputs: Levels) -> tuple[ImportedLayer, str]:
    """The layer for the last `stage`, which takes `inputs`, and a note on how it is read."""
    mixing = stage.first_mixing_step()
    scoring, choice = _split_at_scores(stage, inputs, mixing)
    bend = choice.steps[0] if choice.steps else None

    if not bend or ((bend is mixing or bend.node.op in _RISING) and _keeps_order(choice)):
        if scoring.example.size > 1:
            return _argmax_readout(StageSums.of(scoring, inputs), choice)
        note = "The graph has one score: class 1 is taken to mean that it is at least 0."
        stage = _with_sign_step(scoring)
    elif bend is mixing:
        raise bend.node.refusal("does not pick the largest score, and the lowest class on a tie")
    else:
        note = "The output is the last layer's signs."

    if not mixing:
        sums = StageSums.of(stage, inputs)
        switches = sums.switches(most_levels=2)
        if switches and switches.is_first.all():
            return _sign_readout(sums, switches), note
    raise (bend.node if bend else stage.product_node).refusal(
        "bends or rounds the class scores, and a Madaline's are plain sums. "
        "Export the network without an activation or a quantizer after its last layer, or with "
        "one of just two levels"
    )


def _split_at_scores(stage: Stage, inputs: Levels, mixing: Step | None) -> tuple[Stage, Stage]:
    """Split `stage` before its first step whose results are no straight lines in the sums."""
    sums = StageSums.of(replace(stage, output=stage.source), inputs)
    # The points are uneven, so that no quantizer's levels can pass through all of them.
    shares = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 33))
    traces = [stage.trace(sums.products(share * _far_sums(sums))) for share in shares]

    scores = stage.source
    count = 0
    for step in stage.steps:
        if step is mixing:
            break
        name = step.node.outputs[0]
        results = np.stack([trace[name].ravel() for trace in traces])
        if not np.isfinite(results).all():
            raise step.node.refusal("gives scores that are not finite numbers")
        if not is_straight(shares, results):
            break
        scores = name
        count += 1

    scoring = replace(stage, output=scores, steps=stage.steps[:count])
    choice = Stage.starting_at(scores, traces[0][scores])
    return scoring, replace(choice, output=stage.output, steps=stage.steps[count:])


def _far_sums(sums: StageSums) -> Tensor:
    """For every unit, the largest sum of any. Distant points give a slope most precisely."""
    return np.full(len(sums.weights), max(1, sums.max_sums.max()))


def chosen_class(choice: Stage, scores: Tensor) -> int:
    """The class that the `choice` makes of the `scores`, whether it gives scores or an index."""
    output = choice.trace(scores)[choice.output]
    is_scores = output.dtype.kind == "f" and output.size > 1
    return int(output.argmax() if is_scores else output.flat[0])


def _keeps_order(choice: Stage) -> bool:
    """Whether the `choice` picks the first of the largest scores, or rises with a lone score."""
    classes = np.arange(choice.example.size)
    try:
        if len(classes) == 1:
            scores = np.unique(_TRIED_SCORES)
            results = [choice.trace(score)[choice.output].flat[0] for score in scores]
            return bool((np.diff(np.array(results, float)) > 0).all())
        return all(
            chosen_class(choice, np.where(classes >= winner, high, low)) == winner
            for winner in classes
            for low, high in _TRIED_SCORES
        )
    except KeyError:  # A step reads a tensor from before the scores.
        return False


def _argmax_readout(sums: StageSums, choice: Stage) -> tuple[ImportedLayer, str]:
    far = _far_sums(sums)
    slopes = (sums.outputs(far) - sums.outputs(-far)) / (2 * far)
    offsets = sums.outputs(np.zeros_like(far))

    # The bits of an analog input become inputs of their own, whose weights are that much wider.
    span = int(sums.inputs.span.max())
    spare_bits = span.bit_length() if span > 1 else 0

    note = "The output is the class with the largest score"
    layer = None
    if not sums.is_real:
        layer = argmax_layer(sums.weights, sums.max_sums, slopes, offsets, spare_bits)
    if layer:
        note += f", from {layer.weight_bits}-bit weights"
    else:
        layer = Layer(sums.weights * slopes[:, None], offsets)
    return ImportedLayer(sums=sums, layer=layer, levels=None, choice=choice), f"{note}."


def _with_sign_step(stage: Stage) -> Stage:
    """The stage with one more step, which takes the sign that the graph leaves to its user."""
    score = stage.output
    step = Step(
        node=stage.product_node,
        run=lambda tensors: {score: np.where(tensors[score] >= 0, 1.0, -1.0)},
    )
    return replace(stage, steps=(*stage.steps, step))


def _sign_readout(sums: StageSums, switches: Switches) -> ImportedLayer:
    """The last layer, where the model's output is its signs.

    `adalines` makes every constant unit +1, and leaves it to the next layer to make up for that.
    Here there is no next layer, so a unit that is always low must give -1.
    """
    layer, levels = adalines(sums, switches)
    is_constant = switches.is_constant

    # The units that do switch show where low ends and high begins.
    border = np.median(levels.middle[~is_constant]) if not is_constant.all() else 0
    is_always_low = is_constant & (switches.after < border)

    # A constant unit's bias is its largest sum.
    biases = np.where(is_always_low, -layer.biases - 1, layer.biases)
    middle = np.where(is_always_low, switches.after + levels.amplitude, levels.middle)
    return ImportedLayer(
        sums=sums, layer=Layer(layer.weights, biases), levels=replace(levels, middle=middle)
    )
