"""Plan a folded core: each layer shares a few Adalines over time, with their weights in memory.

A layer's inputs are cut into *chunks*, and its units into *groups*. On each clock the hardware
works on one chunk for one group. It has an Adaline for each unit of a group, and each Adaline has
a *lane* for each input of a chunk. An Adaline's *counter* is the circuit that adds up its lanes.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div
from hwmad.circuit.circuit import Circuit
from hwmad.circuit.plan import plan_sum
from hwmad.data.limits import MAX_WEIGHTS, dense_weights
from hwmad.errors import HwmadError
from hwmad.model.model import Model
from hwmad.model.network import Network, Readout
from hwmad.model.output import OutputLayout
from hwmad.targets import find_target

MAX_CLOCKS = 1 << 30
MAX_BITS_A_CLOCK = 1 << 14
"""The most weight bits that a layer may read on one clock. More would take over 30,000 cells."""
MAX_SPARSE_BITS = 1 << 24
"""The most weight bits that are stored for a network which is nearly all zeros."""
_SPARSE_SHARE = 0.1

# For choosing between foldings: the rough cost of their parts.
_CELLS_PER_ADDED_BIT = 3
_MEMORY_BITS_PER_CELL = 100


class MemoryShape(NamedTuple):
    """A memory of `depth` words of `width` bits."""

    depth: int
    width: int


@dataclass(frozen=True, kw_only=True)
class LayerFold:
    """How one layer is folded.

    Attributes
    ----------
    inputs, units
        The layer's size.
    weight_bits
        The width of a weight.
    sum_width
        The width of a unit's sum, and of its stored bias.
    lanes
        The inputs in a chunk.
    parallel
        The units in a group, which is the number of Adalines that are built.
    stages
        The pipeline stages of a counter.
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
        """How many chunks the inputs make."""
        return ceil_div(self.inputs, self.lanes)

    @property
    def groups(self) -> int:
        """How many groups the units make."""
        return ceil_div(self.units, self.parallel)

    @property
    def padded_inputs(self) -> int:
        """The inputs, with the spare lanes that fill the last chunk."""
        return self.chunks * self.lanes

    @property
    def padded_units(self) -> int:
        """The units, with the spare ones that fill the last group."""
        return self.groups * self.parallel

    @property
    def clocks(self) -> int:
        """The clocks for which a sample occupies the layer."""
        return self.chunks * self.groups

    @property
    def latency(self) -> int:
        """The clocks from a sample to its result. The sums and the outputs each add a register."""
        return self.clocks + self.stages + 2

    @property
    def word_width(self) -> int:
        """The weight bits that are read on each clock."""
        return self.parallel * self.lanes * self.weight_bits

    @property
    def weight_memory(self) -> MemoryShape:
        """The memory of weights, which has a word for each clock."""
        return MemoryShape(self.clocks, self.word_width)

    @property
    def bias_memory(self) -> MemoryShape:
        """The memory of biases, which has a word for each group."""
        return MemoryShape(self.groups, self.parallel * self.sum_width)

    @property
    def memories(self) -> tuple[MemoryShape, MemoryShape]:
        """Both memories, in the order in which they are loaded."""
        return self.weight_memory, self.bias_memory


@dataclass(frozen=True, kw_only=True)
class Folding:
    """How a whole network is folded. Its layers work at the same time, each on its own sample.

    Attributes
    ----------
    layers
        How each layer is folded.
    readout
        How the last layer's sums become a decision.
    layout
        The layout of the output word.
    """

    layers: tuple[LayerFold, ...]
    readout: Readout
    layout: OutputLayout

    @property
    def interval(self) -> int:
        """The clocks from one sample to the next."""
        return max(layer.clocks for layer in self.layers)

    @property
    def latency(self) -> int:
        """The clocks from a sample to its result."""
        return sum(layer.latency for layer in self.layers)

    @property
    def memory_bits(self) -> int:
        """The bits in all the memories."""
        return sum(depth * width for layer in self.layers for depth, width in layer.memories)


class _LayerShape(NamedTuple):
    """All that a layer's folding depends on."""

    inputs: int
    units: int
    weight_bits: int


def largest_dot_product(inputs: int, weight_bits: int) -> int:
    """The largest magnitude of `w·x`, for this many `inputs` and any weights of `weight_bits`."""
    largest_weight = 1 << (weight_bits - 1)
    return inputs * largest_weight


def fold(
    model: Model,
    clocks: int,
    *,
    scores: bool = False,
    stages: int | None = None,
    score_width: int = 0,
) -> Folding:
    """The cheapest folding that is fast enough.

    It depends only on the model's shape and weight widths, so it holds any other model that has
    the same ones.

    Parameters
    ----------
    model
        The model to fold.
    clocks
        The most clocks that there may be from one sample to the next.
    scores
        Put the last layer's sums in the output word.
    stages
        The pipeline stages of each counter. By default, from 1 to 3, by the counter's size.
    score_width
        With `scores`, the width of those sums. By default they are wide enough for this model.
    """
    network = model.hardware
    if clocks not in range(1, MAX_CLOCKS + 1):
        raise HwmadError(
            f"the fold must be a whole number of clocks from 1 to {MAX_CLOCKS:,}, not {clocks!r}"
        )
    if stages == 0:
        raise HwmadError("a folded core has a clock: leave out --stages 0, or else --fold")
    _check_storable(network)
    least = least_clocks(model)
    if clocks < least:
        raise HwmadError(
            f"a fold of {clocks} is hardly smaller than the parallel core: "
            f"give {least} or more, or none"
        )
    return _cheapest_folding(network, clocks, scores=scores, stages=stages, score_width=score_width)


def _check_storable(network: Network) -> None:
    """Refuse a network whose weights, with all their zeros, are too many to keep in RAM."""
    weights = dense_weights(network.shape)
    bits = sum(shape.inputs * shape.units * shape.weight_bits for shape in _shapes(network))
    is_sparse = network.connection_count < _SPARSE_SHARE * weights
    if weights > MAX_WEIGHTS or (is_sparse and bits > MAX_SPARSE_BITS):
        raise HwmadError(
            f"this network is too large to fold: a folded core stores the zeros too, so its "
            f"{network.connection_count:,} connections would take {bits / 1e6:,.0f} Mbit of RAM. "
            "Leave out --fold, or train a network that folds well, with a few dense units, as in "
            "`hwmad train DATA --hidden 128 --weight-bits 1`"
        )


def _cheapest_folding(
    network: Network,
    clocks: int,
    *,
    scores: bool = False,
    stages: int | None = None,
    score_width: int = 0,
) -> Folding:
    shapes = _shapes(network)
    sum_widths = [_sum_width(shape) for shape in shapes]
    layout = OutputLayout.of(network, scores=scores)
    if scores:
        sum_widths[-1] = score_width or max(sum_widths[-1], layout.score_width)
        layout = OutputLayout(
            decision_width=layout.decision_width, scores=layout.scores, score_width=sum_widths[-1]
        )

    layers = []
    for shape, sum_width in zip(shapes, sum_widths, strict=True):
        cheapest_first = _pareto_front(shape, sum_width, stages)
        layers.append(next(layer for layer in cheapest_first if layer.clocks <= clocks))
    return Folding(layers=tuple(layers), readout=network.readout, layout=layout)


def least_clocks(model: Model) -> int:
    """The smallest fold of `model` with which no layer reads more than `MAX_BITS_A_CLOCK`."""
    shapes = _shapes(model.hardware)
    most_bits = max(shape.inputs * shape.units * shape.weight_bits for shape in shapes)
    return ceil_div(most_bits, MAX_BITS_A_CLOCK)


def foldings(model: Model) -> list[Folding]:
    """Every folding of `model` that some number of clocks gives, the fastest first.

    Some may be far too large to build. It is for the caller to compare them with a chip.
    """
    slowest_first = [_cheapest_folding(model.hardware, MAX_CLOCKS)]
    while slowest_first[-1].interval > least_clocks(model):
        slowest_first.append(_cheapest_folding(model.hardware, slowest_first[-1].interval - 1))
    return slowest_first[::-1]


def counter_weights(layer: LayerFold) -> NDArray[np.int64]:
    """What each input bit of a counter of `layer` is worth.

    Each lane carries a number in two's complement, or with 1-bit weights just a 0 or a 1.
    """
    place_values = 1 << np.arange(layer.weight_bits)
    if layer.weight_bits > 1:
        place_values[-1] *= -1
    return np.tile(place_values, layer.lanes)


def plan_counter(layer: LayerFold, family: str) -> Circuit:
    """The circuit, for `family`, that adds up the lanes of one Adaline of `layer`."""
    return plan_sum(counter_weights(layer), find_target(family).fabric, stages=layer.stages)


def _shapes(network: Network) -> list[_LayerShape]:
    return [
        _LayerShape(inputs=layer.inputs, units=layer.units, weight_bits=layer.weight_bits or 0)
        for layer in network.layers
    ]


def _sum_width(shape: _LayerShape) -> int:
    """Enough bits for a sign, for any `w·x`, and for a bias that is as large again."""
    largest_sum = 2 * largest_dot_product(shape.inputs, shape.weight_bits)
    return largest_sum.bit_length() + 1


@lru_cache(maxsize=256)
def _pareto_front(shape: _LayerShape, sum_width: int, stages: int | None) -> list[LayerFold]:
    """Each way to fold a layer that is faster than all cheaper ways, the cheapest first."""
    every = [
        LayerFold(
            inputs=shape.inputs,
            units=shape.units,
            weight_bits=shape.weight_bits,
            sum_width=sum_width,
            lanes=lanes,
            parallel=parallel,
            stages=stages or _default_stages(lanes * shape.weight_bits),
        )
        for lanes in _part_sizes(shape.inputs)
        for parallel in _part_sizes(shape.units)
    ]
    every.sort(key=lambda layer: (_cost(layer), layer.clocks, layer.parallel))

    front: list[LayerFold] = []
    for layer in every:
        if not front or layer.clocks < front[-1].clocks:
            front.append(layer)
    return front


@lru_cache(maxsize=256)
def _part_sizes(whole: int) -> tuple[int, ...]:
    """The sizes that come of cutting `whole` into any number of equal parts, with least padding."""
    return tuple({ceil_div(whole, parts) for parts in range(1, whole + 1)})


def _default_stages(counted_bits: int) -> int:
    if counted_bits <= 16:
        return 1
    return 2 if counted_bits <= 256 else 3


def _cost(layer: LayerFold) -> float:
    """A rough number of cells. It ignores the family, so the same load suits every build."""
    added_bits = layer.parallel * (layer.lanes * layer.weight_bits + layer.sum_width)
    depth = 1 << (layer.clocks - 1).bit_length()  # Rounded up to a power of two.
    return _CELLS_PER_ADDED_BIT * added_bits + depth * layer.word_width / _MEMORY_BITS_PER_CELL
