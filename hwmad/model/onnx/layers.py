"""Turn a graph's stages into cuts and integer layers.

The steps of a stage are never analysed. They are run, and bisection finds the input at which each
output switches from one of its two values to the other. So any monotonic steps work, and they
round just as they do in the graph.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.errors import HwmadError
from hwmad.model.network import Layer, sign
from hwmad.model.onnx.chain import (
    AFFINE,
    CHOICES,
    QUANTIZERS,
    RESHAPES,
    Operation,
    Stage,
    run_steps,
)
from hwmad.model.onnx.graph import GraphNode
from hwmad.model.onnx.integers import Integers, Reals, argmax_layer, common_step
from hwmad.model.onnx.tensors import Tensor


@dataclass(frozen=True, eq=False)
class Levels:
    """The two values that the graph has for each ±1 signal: `middle + amplitude * signal`.

    Attributes
    ----------
    middle
        For each signal, the mean of its two values.
    amplitude
        Half of the change from its value for -1 to its value for +1. It may be negative.
    """

    middle: Reals
    amplitude: Reals

    @classmethod
    def between(cls, minus: Reals, plus: Reals) -> "Levels":
        """The levels of signals whose values are `minus` for -1 and `plus` for +1."""
        amplitude = (plus - minus) / 2
        # A constant counts as a signal that is always +1. It gets an amplitude like the others',
        # so that the next layer's weights of ±1 stay ±1.
        amplitude[amplitude == 0] = np.abs(amplitude).max() or 1
        return cls(middle=plus - amplitude, amplitude=amplitude)

    def signals(self, values: Tensor) -> Tensor:
        """The ±1 signals that the graph's `values` stand for."""
        return sign((values - self.middle) * self.amplitude)


@dataclass(frozen=True, eq=False, kw_only=True)
class StageSums:
    """A stage's product in terms of ±1 signals: `scale * (weights @ signals + shift) + bias`.

    The units are in the order in which their values leave the stage.

    Attributes
    ----------
    stage
        The stage.
    weights
        The integer weights, of shape (units, inputs).
    scale
        For each unit, what a weight of 1 is worth in the graph.
    shift
        For each unit, what the middles of the inputs' levels add to its sum.
    bias
        For each unit, what the product gives for an input of zeros.
    """

    stage: Stage
    weights: Integers
    scale: Reals
    shift: Reals
    bias: Reals

    @classmethod
    def of(cls, stage: Stage, inputs: Levels, example: Tensor) -> "StageSums":
        """The sums of `stage`, which takes a tensor like `example` that has the levels `inputs`."""
        assert stage.product is not None and stage.matrix is not None
        matrix = stage.matrix[stage.order] * inputs.amplitude
        if not np.isfinite(matrix).all():
            raise stage.product_node.refusal("has weights that are not finite numbers")

        scale = np.empty(len(matrix))
        for unit, row in enumerate(matrix):
            step = common_step(row)
            if step is None:
                raise stage.product_node.refusal(
                    f"has real weights: those of unit {unit} are not integers of up to 16 bits "
                    "times one scale. Quantize the weights, and give the activations before them "
                    "one scale"
                )
            scale[unit] = step

        weights = np.rint(matrix / scale[:, None]).astype(np.int64)
        at_zero = stage.product.run(np.zeros_like(example))
        return cls(
            stage=stage,
            weights=weights,
            scale=scale,
            shift=weights @ (inputs.middle / inputs.amplitude),
            bias=at_zero.astype(np.float64).ravel()[stage.order],
        )

    @property
    def max_sums(self) -> Integers:
        """For each unit, the largest value of `weights @ signals`. The smallest is its negative."""
        max_sums: Integers = np.abs(self.weights).sum(axis=1)
        return max_sums

    def outputs(self, sums: Tensor) -> Reals:
        """What leaves the stage if each unit's `weights @ signals` has its value in `sums`."""
        return self.stage.after_steps(self.scale * (sums + self.shift) + self.bias)


class _Switches(NamedTuple):
    """Each output changes from its `initial` value to its `final` one at the index `at`.

    For a constant output, that index is 0.
    """

    at: Integers
    initial: Reals
    final: Reals


def input_cuts(
    stage: Stage, fields: Sequence[Field], scale: float, offset: float, reader: GraphNode
) -> tuple[Encoding, Levels]:
    """Find the comparators that the graph applies to its input.

    Parameters
    ----------
    stage
        The first stage, which has no product.
    fields
        The field of each value of the input.
    scale, offset
        The graph is given `scale * value + offset` for each field's value.
    reader
        The node that takes the stage's outputs, for messages.

    Returns
    -------
    The encoding, and the graph's values for its signals.
    """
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

    switches = _find_switches(outputs, highest - lowest, stage, reader)
    if (switches.initial == switches.final).all():
        raise HwmadError(
            f"every input signal would be constant for inputs from {ends.min():g} to "
            f"{ends.max():g}. Say what the graph takes with --fields, --input-scale or "
            "--input-offset"
        )

    codes = lowest + switches.at
    cuts = tuple(
        Cut(field=field, test=">=", code=code)
        for field, code in zip(stage.order.tolist(), codes.tolist(), strict=True)
    )
    return Encoding(tuple(fields), cuts), Levels.between(switches.initial, switches.final)


def sign_layer(sums: StageSums, reader: GraphNode) -> tuple[Layer, Levels]:
    """The layer for `sums` whose units give +1 where the graph gives the higher of two values.

    The graph's values come with it. `reader` is the node that takes them, for messages.
    """
    max_sums = sums.max_sums

    def sum_at(index: Integers) -> Integers:
        """With inputs of ±1, a sum goes from its smallest to its largest in steps of 2."""
        return 2 * index - max_sums

    switches = _find_switches(
        lambda index: sums.outputs(sum_at(index)), max_sums, sums.stage, reader
    )
    threshold = sum_at(switches.at)

    # A rising output is high if sum >= threshold. A falling one, as after a batch norm with a
    # negative scale, is high if sum <= threshold - 2, so its weights are negated.
    is_falling = switches.final < switches.initial
    weights = np.where(is_falling[:, None], -sums.weights, sums.weights)
    biases = np.where(is_falling, threshold - 2, -threshold)

    low = np.minimum(switches.initial, switches.final)
    high = np.maximum(switches.initial, switches.final)
    return Layer(weights, biases), Levels.between(low, high)


def sign_readout(sums: StageSums) -> tuple[Layer, Levels]:
    """The last layer for `sums`, and its levels, where the model's output is that layer's signs.

    `sign_layer` makes every constant unit +1, and leaves it to the next layer to make up for that.
    Here there is no next layer, so a unit that is always low must give -1.
    """
    layer, levels = sign_layer(sums, sums.stage.product_node)
    initial = sums.outputs(-sums.max_sums)
    final = sums.outputs(sums.max_sums)
    is_constant = initial == final

    # The units that do switch show where low ends and high begins. If none does, high means
    # positive.
    middles = levels.middle[~is_constant]
    border = np.median(middles) if len(middles) else np.finfo(np.float32).tiny
    is_always_low = is_constant & (initial < border)

    biases = np.where(is_always_low, -sums.max_sums - 1, layer.biases)
    middle = np.where(is_constant, border, levels.middle)
    return Layer(layer.weights, biases), replace(levels, middle=middle)


def without_choice(stage: Stage) -> tuple[Stage, tuple[Operation, ...]]:
    """Split the last `stage` into the part that makes the scores, and the steps after them.

    Those steps are the *choice*: a Softmax or an ArgMax, say, and any Sigmoid or Tanh just before.
    None of them changes which score is the largest.
    """
    ops = [step.node.op for step in stage.steps]
    start = next((index for index, op in enumerate(ops) if op in CHOICES), len(ops))

    # Look back past the steps that leave every value as it is, and in its place.
    previous = start - 1
    while previous >= 0 and ops[previous] in RESHAPES - {"Transpose"}:
        previous -= 1
    if previous >= 0 and ops[previous] in ("Sigmoid", "Tanh"):
        start = previous
    return replace(stage, steps=stage.steps[:start]), stage.steps[start:]


def chosen_class(output: Tensor) -> int:
    """The class that a graph's `output` stands for, whether that is scores or an index."""
    is_scores = output.dtype.kind == "f" and output.size > 1
    return int(output.argmax() if is_scores else output.flat[0])


def argmax_readout(sums: StageSums, choice: tuple[Operation, ...]) -> Layer:
    """The last layer for `sums`, where the model's output is the class with the largest score.

    `choice` has the steps after the scores, as `without_choice` gives them.
    """
    stage = sums.stage
    if nonlinear := _nonlinear_nodes(stage):
        raise nonlinear[0].refusal(
            "bends the class scores, and a Madaline's are plain sums. Export the network without it"
        )
    if choice:
        _check_picks_largest(choice, stage.output_example)

    # A refusal names the last node that scales the scores.
    affine = [step.node for step in stage.steps if step.node.op in AFFINE]
    scaler = affine[-1] if affine else stage.product_node

    # Each score is a straight line in its sum. Two distant points give its slope most precisely.
    far = np.full(stage.output_example.size, max(1, sums.max_sums.max()))
    rise = sums.outputs(far) - sums.outputs(-far)
    if not np.isfinite(rise).all():
        raise scaler.refusal("gives scores that are not finite numbers")

    layer = argmax_layer(
        sums.weights, slopes=rise / (2 * far), offsets=sums.outputs(np.zeros_like(far))
    )
    if layer is None:
        raise scaler.refusal(
            "scales the class scores so finely that no integer weights were found that always "
            "pick the same class. Give the last layer one scale for all classes, or narrower "
            "weights"
        )
    return layer


def _check_picks_largest(choice: tuple[Operation, ...], example: Tensor) -> None:
    """Try the choice on scores such as 0, 0, 1, 1, in which the first of the 1s must win."""
    for winner in range(example.size):
        is_largest = np.arange(example.size) >= winner
        scores = is_largest.astype(example.dtype).reshape(example.shape)
        if chosen_class(run_steps(choice, scores)) != winner:
            raise choice[0].node.refusal(
                "does not pick the largest score, and the lowest class on a tie"
            )


def _nonlinear_nodes(stage: Stage) -> list[GraphNode]:
    return [step.node for step in stage.steps if step.node.op not in AFFINE | RESHAPES]


def _find_switches(
    outputs: Callable[[Integers], Reals], last: Integers, stage: Stage, reader: GraphNode
) -> _Switches:
    """Bisect all outputs at once. Each is a monotonic function of an index from 0 to its `last`.

    An output that takes more than two values is refused. `stage` and `reader` are for that message.
    """
    below = np.zeros_like(last)
    above = last
    initial = outputs(below)
    final = outputs(above)
    while (above - below > 1).any():
        middle = below + (above - below) // 2
        is_unchanged = outputs(middle) == initial
        below = np.where(is_unchanged, middle, below)
        above = np.where(is_unchanged, above, middle)

    # If the first change does not lead straight to the final value, there is a third one.
    after_change = outputs(above)
    if not np.isfinite([initial, after_change, final]).all():
        raise reader.refusal("is fed values that are not finite numbers")
    has_third_value = after_change != final
    if has_third_value.any():
        unit = int(np.argmax(has_third_value))
        seen = f"{initial[unit]:g}, {after_change[unit]:g} and {final[unit]:g} at position {unit}"
        raise _too_many_levels(stage, reader, seen)
    return _Switches(at=np.where(initial == final, 0, above), initial=initial, final=final)


def _too_many_levels(stage: Stage, reader: GraphNode, seen: str) -> HwmadError:
    """The refusal of a stage that gave the three values in `seen`. It names the likeliest node."""
    nonlinear = _nonlinear_nodes(stage)
    if not nonlinear:
        remedy = "Put a 1-bit quantizer before it"
        if stage.product is None:
            remedy += (
                ", or give 1-bit --fields "
                "(for inputs of ±1, with --input-scale 2 --input-offset -1)"
            )
        return reader.refusal(
            f"takes more than two values ({seen}), and a Madaline's signals have 1 bit. {remedy}"
        )

    quantizers = [node for node in nonlinear if node.op in QUANTIZERS]
    node = (quantizers or nonlinear)[-1]
    if node.op == "Sign":
        remedy = "Sign gives 0 for 0: use BipolarQuant"
    else:
        remedy = "Train the network with those"
    return node.refusal(
        f"gives more than two values ({seen}), and a Madaline has 1-bit activations. {remedy}"
    )
