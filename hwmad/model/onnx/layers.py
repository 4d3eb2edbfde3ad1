"""Turn a graph's stages into cuts and integer layers, by asking each stage's own steps where they switch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.errors import HwmadError
from hwmad.model.network import Layer
from hwmad.model.onnx.chain import AFFINE, CHOICES, MOVES, QUANTIZERS, Operation, Stage, run_steps
from hwmad.model.onnx.graph import GraphNode, Tensor
from hwmad.model.onnx.integers import Integers, Reals, argmax_layer, common_step


@dataclass(frozen=True, eq=False)
class Levels:
    """The graph's value for each of a stage's ±1 signals is `middle + half * signal`."""

    middle: Reals
    half: Reals

    def signals(self, values: Tensor) -> Tensor:
        return np.where((values - self.middle) * self.half >= 0, 1, -1).astype(np.int8)


@dataclass(frozen=True, eq=False)
class Sums:
    """A stage's product as `step * (weights @ signals + shift) + bias`, with its units in the order of leaving."""

    stage: Stage
    product: GraphNode
    weights: Integers
    step: Reals
    shift: Reals
    bias: Reals

    @classmethod
    def of(cls, stage: Stage, inputs: Levels, example: Tensor) -> "Sums":
        """`example` is a tensor that enters the product."""
        assert stage.product is not None and stage.matrix is not None
        node, matrix = stage.product.node, stage.matrix[stage.order] * inputs.half
        if not np.isfinite(matrix).all():
            raise node.refusal("has weights that are not finite numbers")
        steps = np.empty(len(matrix))
        for unit, row in enumerate(matrix):
            if (step := common_step(row)) is None:
                raise node.refusal(
                    f"has real weights: those of unit {unit} are not integers of up to 16 bits times one scale. "
                    "Quantize the weights, and give the activations before them one scale"
                )
            steps[unit] = step
        weights = np.rint(matrix / steps[:, None]).astype(np.int64)
        bias = stage.product.run(np.zeros_like(example)).astype(np.float64).ravel()[stage.order]
        return cls(stage, node, weights, steps, weights @ (inputs.middle / inputs.half), bias)

    @property
    def reach(self) -> Integers:
        reach: Integers = np.abs(self.weights).sum(axis=1)
        return reach

    def outputs(self, sums: Tensor) -> Reals:
        return self.stage.after_steps(self.step * (sums + self.shift) + self.bias)


def input_cuts(
    stage: Stage, fields: Sequence[Field], scale: float, offset: float, reader: GraphNode
) -> tuple[Encoding, Levels]:
    """The comparators that the graph makes of its input, which is `scale * value + offset`."""
    ordered = [fields[index] for index in stage.order]
    lowest, highest = np.array([(field.lowest, field.highest) for field in ordered]).T
    units = scale * np.exp2([field.exponent for field in ordered])
    ends = units * np.stack([lowest, highest]) + offset
    if (stage.example.dtype.kind != "f") and (
        ends.astype(stage.example.dtype) != np.trunc(ends)
    ).any():
        raise HwmadError(
            f"the graph's input, of type {stage.example.dtype}, cannot hold these fields"
        )
    switch, low, high = _switches(
        lambda index: stage.after_steps(units * (lowest + index) + offset),
        highest - lowest,
        stage,
        reader,
    )
    if (low == high).all():
        raise HwmadError(
            f"every input signal would be constant for inputs from {ends.min():g} to {ends.max():g}. "
            "Say what the graph takes with --fields, --input-scale or --input-offset"
        )
    cuts = (
        Cut(field, ">=", code)
        for field, code in zip(stage.order.tolist(), (lowest + switch).tolist(), strict=True)
    )
    return Encoding(tuple(fields), tuple(cuts)), _levels(low, high)


def sign_layer(sums: Sums, reader: GraphNode) -> tuple[Layer, Levels]:
    """Units that are +1 where the graph gives the higher of its two values. `reader` takes their outputs."""
    reach = sums.reach
    switch, low, high = _switches(
        lambda index: sums.outputs(2 * index - reach), reach, sums.stage, reader
    )
    threshold, falling = 2 * switch - reach, high < low
    layer = Layer(
        np.where(falling[:, None], -sums.weights, sums.weights),
        np.where(falling, threshold - 2, -threshold),
    )
    return layer, _levels(np.minimum(low, high), np.maximum(low, high))


def sign_readout(sums: Sums) -> tuple[Layer, Levels]:
    """As `sign_layer`, but no later layer can make up for a unit that is always low."""
    layer, levels = sign_layer(sums, sums.product)
    lows, highs = sums.outputs(-sums.reach), sums.outputs(sums.reach)
    changing = (levels.middle[lows != highs], [np.finfo(np.float32).tiny])
    border = next(np.median(middles) for middles in changing if len(middles))
    stuck_low = (lows == highs) & (lows < border)
    middle = np.where(lows == highs, border, levels.middle)
    return Layer(layer.weights, np.where(stuck_low, -sums.reach - 1, layer.biases)), Levels(
        middle, levels.half
    )


def without_choice(stage: Stage) -> tuple[Stage, tuple[Operation, ...]]:
    """The last stage up to its scores, and the steps after them, which only pick or squash the largest."""
    ops = [step.node.op for step in stage.steps]
    start = min((index for index, op in enumerate(ops) if op in CHOICES), default=len(ops))
    squashed = max(
        (index for index, op in enumerate(ops[:start]) if op not in MOVES - {"Transpose"}),
        default=0,
    )
    if ops[squashed:start][:1] in (["Sigmoid"], ["Tanh"]):
        start = squashed
    return replace(stage, steps=stage.steps[:start]), stage.steps[start:]


def chosen_class(output: Tensor) -> int:
    return int(output.argmax() if output.dtype.kind == "f" and output.size > 1 else output.flat[0])


def argmax_readout(sums: Sums, choice: tuple[Operation, ...]) -> Layer:
    steps = sums.stage.steps
    if bent := [step.node for step in steps if step.node.op not in AFFINE | MOVES]:
        raise bent[0].refusal(
            "bends the class scores, and a Madaline's are plain sums. Export the network without it"
        )
    example = steps[-1].example if steps else sums.stage.example
    for index in range(example.size if choice else 0):
        scores = (np.arange(example.size) >= index).astype(example.dtype).reshape(example.shape)
        if chosen_class(run_steps(choice, scores)) != index:
            raise choice[0].node.refusal(
                "does not pick the largest score, and the lowest class on a tie"
            )
    most = np.full(example.size, max(1, sums.reach.max()))
    lows, highs = sums.outputs(-most), sums.outputs(most)
    culprit = next((step.node for step in reversed(steps) if step.node.op in AFFINE), sums.product)
    if not np.isfinite(highs - lows).all():
        raise culprit.refusal("gives scores that are not finite numbers")
    layer = argmax_layer(sums.weights, (highs - lows) / (2 * most), sums.outputs(0 * most))
    if layer is None:
        raise culprit.refusal(
            "scales the class scores so finely that no integer weights were found that always pick the same class. "
            "Give the last layer one scale for all classes, or narrower weights"
        )
    return layer


def _switches(
    outputs: Callable[[Integers], Reals], last: Integers, stage: Stage, reader: GraphNode
) -> tuple[Integers, Reals, Reals]:
    """For monotonic functions of 0 to `last`, the first index that gives the final value, and both values."""
    below, switch = np.zeros_like(last), last
    low, high = outputs(below), outputs(last)
    while (switch - below > 1).any():
        middle = below + (switch - below) // 2
        same = outputs(middle) == low
        below, switch = np.where(same, middle, below), np.where(same, switch, middle)
    third = outputs(switch)
    if not np.isfinite([low, third, high]).all():
        raise reader.refusal("is fed values that are not finite numbers")
    if (third != high).any():
        unit = int(np.argmax(third != high))
        raise _too_many_levels(
            stage, reader, f"{low[unit]:g}, {third[unit]:g} and {high[unit]:g} at position {unit}"
        )
    return np.where(low == high, 0, switch), low, high


def _too_many_levels(stage: Stage, reader: GraphNode, seen: str) -> HwmadError:
    nodes = [step.node for step in stage.steps if step.node.op not in AFFINE | MOVES]
    if not nodes:
        remedy = "Put a 1-bit quantizer before it"
        if stage.product is None:
            remedy += ", or give 1-bit --fields (for inputs of ±1, with --input-scale 2 --input-offset -1)"
        return reader.refusal(
            f"takes more than two values ({seen}), and a Madaline's signals have 1 bit. {remedy}"
        )
    node = next((node for node in reversed(nodes) if node.op in QUANTIZERS), nodes[-1])
    remedy = (
        "Sign gives 0 for 0: use BipolarQuant"
        if node.op == "Sign"
        else "Train the network with those"
    )
    return node.refusal(
        f"gives more than two values ({seen}), and a Madaline has 1-bit activations. {remedy}"
    )


def _levels(low: Reals, high: Reals) -> Levels:
    # A constant counts as a signal that is always +1, with a swing like the others, so that ±1 weights stay ±1.
    half = (high - low) / 2
    half[half == 0] = np.abs(half).max() or 1
    return Levels(high - half, half)
