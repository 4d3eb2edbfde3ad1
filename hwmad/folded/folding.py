"""Plan a folded core: each layer shares a few Adalines over time, and reads their weights from memory."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div
from hwmad.circuit.circuit import Circuit
from hwmad.circuit.plan import plan_sum
from hwmad.errors import HwmadError
from hwmad.model.model import Model
from hwmad.model.network import Network, Readout
from hwmad.model.output import OutputLayout
from hwmad.targets import find_target

MAX_CLOCKS = 1 << 30
MAX_BITS_A_CLOCK = 1 << 14
"""The weight bits that one layer may read on each clock. More than this takes over 30,000 cells."""


@dataclass(frozen=True)
class LayerFold:
    """`parallel` Adalines each add up a chunk of `lanes` inputs on every clock.

    They take `chunks` clocks for one group of units, and there are `groups` of those. Counting a chunk takes `stages`
    clocks, and sums have `sum_width` bits.
    """

    inputs: int
    units: int
    weight_bits: int
    sum_width: int
    lanes: int
    parallel: int
    stages: int

    @property
    def chunks(self) -> int:
        return ceil_div(self.inputs, self.lanes)

    @property
    def groups(self) -> int:
        return ceil_div(self.units, self.parallel)

    @property
    def clocks(self) -> int:
        return self.chunks * self.groups

    @property
    def latency(self) -> int:
        return self.clocks + self.stages + 2

    @property
    def word_width(self) -> int:
        return self.parallel * self.lanes * self.weight_bits

    @property
    def memories(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The depth and width of the memory of weights, and of that of biases."""
        return (self.clocks, self.word_width), (self.groups, self.parallel * self.sum_width)


@dataclass(frozen=True)
class Folding:
    """The layers work at once, each on its own sample. `layout` is that of the output word."""

    layers: tuple[LayerFold, ...]
    readout: Readout
    layout: OutputLayout

    @property
    def interval(self) -> int:
        """The clocks from one sample to the next."""
        return max(layer.clocks for layer in self.layers)

    @property
    def latency(self) -> int:
        return sum(layer.latency for layer in self.layers)

    @property
    def memory_bits(self) -> int:
        return sum(depth * width for layer in self.layers for depth, width in layer.memories)


def reach(inputs: int, weight_bits: int) -> int:
    """The largest size of `w·x` for any weights of this width."""
    return inputs << weight_bits - 1


def fold(
    model: Model,
    clocks: int,
    *,
    scores: bool = False,
    stages: int | None = None,
    score_width: int = 0,
) -> Folding:
    """The cheapest folding that takes a sample every `clocks` clocks or sooner.

    It depends only on the model's shape and widths, so it holds any other model that has them. `stages` is the depth
    of each layer's counters. With `scores`, the last sums also hold this model's, unless `score_width` is given.
    """
    network = model.hardware
    if clocks not in range(1, MAX_CLOCKS + 1):
        raise HwmadError(
            f"the fold must be a whole number of clocks from 1 to {MAX_CLOCKS:,}, not {clocks!r}"
        )
    if stages == 0:
        raise HwmadError("a folded core has a clock: leave out --stages 0, or else --fold")
    if clocks < (least := least_clocks(model)):
        raise HwmadError(
            f"a fold of {clocks} is hardly smaller than the parallel core: give {least} or more, or none"
        )
    shapes = _shapes(network)
    widths = [(2 * reach(inputs, bits)).bit_length() + 1 for inputs, _, bits in shapes]
    layout = OutputLayout.of(network, scores=scores)
    if scores:
        widths[-1] = score_width or max(widths[-1], layout.score_width)
        layout = OutputLayout(layout.decision_width, layout.scores, widths[-1])
    choices = (_choices(*shape, width, stages) for shape, width in zip(shapes, widths, strict=True))
    layers = tuple(
        next(layer for layer in cheapest if layer.clocks <= clocks) for cheapest in choices
    )
    return Folding(layers, network.readout, layout)


def least_clocks(model: Model) -> int:
    return max(
        ceil_div(inputs * units * bits, MAX_BITS_A_CLOCK)
        for inputs, units, bits in _shapes(model.hardware)
    )


def foldings(model: Model) -> list[Folding]:
    """Every folding that some number of clocks gives, the fastest first."""
    found = [fold(model, MAX_CLOCKS)]
    while found[-1].interval > least_clocks(model):
        found.append(fold(model, found[-1].interval - 1))
    return found[::-1]


def counter_weights(layer: LayerFold) -> NDArray[np.int64]:
    """What each bit of `lanes` two's complement values is worth. 1-bit values are 0 or 1."""
    places = 1 << np.arange(layer.weight_bits)
    places[-1] *= 1 if layer.weight_bits == 1 else -1
    return np.tile(places, layer.lanes)


def plan_counter(layer: LayerFold, family: str) -> Circuit:
    """The circuit that adds up one Adaline's lanes on each clock."""
    return plan_sum(counter_weights(layer), find_target(family).fabric, stages=layer.stages)


def _shapes(network: Network) -> list[tuple[int, int, int]]:
    return [(layer.inputs, layer.units, layer.weight_bits or 0) for layer in network.layers]


@lru_cache(maxsize=256)
def _choices(
    inputs: int, units: int, bits: int, sum_width: int, stages: int | None
) -> list[LayerFold]:
    """Every way to fold a layer that no cheaper one outruns, the cheapest first."""
    every = [
        LayerFold(inputs, units, bits, sum_width, lanes, parallel, stages or _stages(lanes * bits))
        for lanes in {ceil_div(inputs, chunks) for chunks in range(1, inputs + 1)}
        for parallel in {ceil_div(units, groups) for groups in range(1, units + 1)}
    ]
    kept: list[LayerFold] = []
    for layer in sorted(every, key=lambda layer: (_cost(layer), layer.clocks, layer.parallel)):
        if not kept or layer.clocks < kept[-1].clocks:
            kept.append(layer)
    return kept


def _stages(bits: int) -> int:
    return 1 + (bits > 16) + (bits > 256)


def _cost(layer: LayerFold) -> float:
    """Roughly, in cells. It knows no family, so that one image of the weights suits every build of a folding."""
    depth = 1 << (layer.clocks - 1).bit_length()
    return (
        3 * layer.parallel * (layer.lanes * layer.weight_bits + layer.sum_width)
        + depth * layer.word_width / 100
    )
