"""Turn a stage that ends in an activation into a layer of Adalines.

An activation of n levels becomes n - 1 adjacent Adalines with the same weights, one for each sum
at which it switches. The next layer weighs each by the height of its step.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hwmad.data.limits import MAX_WEIGHTS, check_limit
from hwmad.errors import HwmadError
from hwmad.model.layer import Layer
from hwmad.model.onnx.chain import RECIPE, Stage
from hwmad.model.onnx.graph import GraphNode
from hwmad.model.onnx.integers import ROUNDING, Integers, Reals, common_steps
from hwmad.model.onnx.switches import MAX_LEVELS, Switches, find_switches
from hwmad.model.onnx.tensors import Tensor

# To find their thresholds, real weights are rounded to integers of this size.
_REAL_RESOLUTION = 1 << 30


class TooManyLevelsError(HwmadError):
    """An activation is too wide for a Madaline."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Levels:
    """How a layer's inputs make the graph's values: each adds `middle + amplitude * input` to one.

    Attributes
    ----------
    owner
        For each input, the index of its value in the graph. These rise.
    middle, amplitude
        As above. An amplitude may be negative.
    span
        Each input goes from `-span` to `span` in steps of 2. So a ±1 signal has a span of 1.
    """

    owner: Integers
    middle: Reals
    amplitude: Reals
    span: Integers

    @classmethod
    def of_switches(cls, switches: Switches, is_negated: NDArray[np.bool_] | bool) -> "Levels":
        """The levels of signals that are +1 from each switch on, or -1 where `is_negated`."""
        half_step = (switches.after - switches.before) / 2
        # A constant counts as a signal that is always +1. It gets an amplitude like the others',
        # so that the next layer's weights of ±1 stay ±1.
        half_step[switches.is_constant] = np.abs(half_step).max() or 1
        # A value's first signal carries its level, and each later one adds either 0 or its step.
        middle = np.where(switches.is_first, switches.after - half_step, half_step)
        return cls(
            owner=switches.owner,
            middle=middle,
            amplitude=np.where(is_negated, -half_step, half_step),
            span=np.ones_like(switches.owner),
        )

    def values(self, inputs: Tensor) -> Reals:
        """The graph's values for each row of `inputs`."""
        return self._totals(self.middle + self.amplitude * inputs)

    @property
    def largest(self) -> Reals:
        """A bound on the magnitude of each of the graph's values."""
        return np.abs(self._totals(self.middle)) + self._totals(np.abs(self.amplitude) * self.span)

    @property
    def error(self) -> float:
        """The relative error of the amplitudes. Each is the difference of two rounded levels."""
        swings = np.abs(self.amplitude) * self.span
        return float(ROUNDING / 2 * (self.largest[self.owner] / swings)[swings > 0].max())

    def _totals(self, parts: Tensor) -> Reals:
        if self.owner[-1] + 1 == len(self.owner):  # Each value has just one part.
            return parts
        _, starts = np.unique(self.owner, return_index=True)
        return np.asarray(np.add.reduceat(parts, starts, axis=-1))


@dataclass(frozen=True, eq=False, kw_only=True)
class StageSums:
    """A stage's product in terms of a layer's inputs: `scale * (weights @ inputs + shift) + bias`.

    The units are in the order in which their values leave the stage.

    Attributes
    ----------
    stage
        The stage.
    inputs
        How the inputs make the values that the product takes.
    weights
        The integer weights, of shape (units, inputs).
    is_real
        Whether the graph's weights are real, so that `weights` are only very close to them.
    scale
        For each unit, what a weight of 1 is worth in the graph.
    shift
        For each unit, what the middles of the inputs' levels add to its sum.
    bias
        For each unit, the constant that the product adds.
    """

    stage: Stage
    inputs: Levels
    weights: Integers
    is_real: bool
    scale: Reals
    shift: Reals
    bias: Reals

    @classmethod
    def of(cls, stage: Stage, inputs: Levels) -> "StageSums":
        """The sums of `stage`, whose product takes values that have the levels `inputs`."""
        product = stage.product
        assert product is not None
        check_limit("it", len(stage.order) * len(inputs.owner), MAX_WEIGHTS, "weights")
        matrix = product.matrix[stage.order][:, inputs.owner] * inputs.amplitude
        if not np.isfinite(matrix).all():
            raise stage.product_node.refusal("has weights that are not finite numbers")

        scale = common_steps(matrix, inputs.error)
        is_real = scale is None
        if scale is None:
            scale = np.full(len(matrix), np.abs(matrix).max() / _REAL_RESOLUTION)

        weights = np.rint(matrix / scale[:, None]).astype(np.int64)
        # A reading that the graph ignores has no amplitude, so its level counts toward the bias.
        is_ignored = inputs.amplitude == 0
        at_rest = np.bincount(inputs.owner, inputs.middle * is_ignored)
        return cls(
            stage=stage,
            inputs=inputs,
            weights=weights,
            is_real=is_real,
            scale=scale,
            shift=np.dot(weights, np.where(is_ignored, 0, inputs.middle / inputs.amplitude)),
            bias=product.run(at_rest[None]).astype(np.float64)[0, stage.order],
        )

    @cached_property
    def max_sums(self) -> Integers:
        """For each unit, the largest value of `weights @ inputs`. The smallest is its negative."""
        return np.asarray(np.abs(self.weights) @ self.inputs.span)

    def products(self, sums: Tensor) -> Reals:
        """The graph's products, if each unit's `weights @ inputs` has its value in `sums`."""
        return np.asarray(self.scale * (sums + self.shift) + self.bias)

    def outputs(self, sums: Tensor) -> Reals:
        """What the stage's steps make of those products."""
        return self.stage.after_steps(self.products(sums))

    def switches(self, most_levels: int = MAX_LEVELS) -> Switches | None:
        """The sums at which the outputs switch, or None if they have too many levels."""
        # Real sums land on no exact value, so the 0 of a Sign, say, is no level of theirs.
        narrowest = (2 * ROUNDING * self.max_sums).astype(np.int64) if self.is_real else 0
        # A sum goes from its smallest to its largest in steps of 2.
        found = find_switches(
            lambda index: self.outputs(2 * index - self.max_sums),
            self.max_sums,
            most_levels=most_levels,
            narrowest=narrowest,
        )
        return found and found._replace(at=2 * found.at - self.max_sums[found.owner])


def hidden_layer(sums: StageSums, reader: GraphNode) -> tuple[Layer, Levels]:
    """The Adalines for `sums`, and how they make the values that the node `reader` takes."""
    switches = sums.switches()
    if switches is None:
        if not np.isfinite(sums.outputs(np.outer([-1, 1], sums.max_sums))).all():
            raise reader.refusal("is fed values that are not finite numbers")
        steps = sums.stage.steps
        source = steps[-1].node.title if steps else "the layer before"
        raise TooManyLevelsError(
            f"{reader.title} takes activations of more than {MAX_LEVELS} levels from {source}, "
            f"and each level costs an Adaline. Train with activations of up to 3 bits. {RECIPE}"
        )
    return adalines(sums, switches)


def adalines(sums: StageSums, switches: Switches) -> tuple[Layer, Levels]:
    """An Adaline for each of the `switches` of `sums`, and how they make the graph's values."""
    # An output whose first step is down, as after a batch norm with a negative scale, has its
    # weights negated. Each of its Adalines is then +1 if sum <= at - 2, and not if sum >= at.
    steps_down = switches.after < switches.before
    is_negated = steps_down[switches.is_first][switches.owner]
    weights = sums.weights[switches.owner] * np.where(is_negated, -1, 1)[:, None]
    biases = np.where(is_negated, switches.at - 2, -switches.at)

    levels = Levels.of_switches(switches, is_negated)
    if sums.is_real:
        # The half keeps a constant unit at +1 on its smallest sum, whichever way that is rounded.
        scale = sums.scale[switches.owner]
        return Layer(weights * scale[:, None], (biases + 0.5) * scale), levels
    return Layer(weights, biases), levels
