"""Simulate a file's logic beside the planned circuit, and see where they differ.

A *word* here is one value of the core's whole input. 64 words are simulated at once, each in its
own *lane*: one bit of a 64-bit integer.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hwmad.circuit.circuit import Circuit
from hwmad.circuit.plan import plan
from hwmad.export.manifest import Manifest
from hwmad.logic.literals import FALSE, is_inverted, wire_of
from hwmad.model.model import Model
from hwmad.verify.cosim.corners import corner_rows
from hwmad.verify.netlist.graph import Graph, translate
from hwmad.verify.simulators.lanes import LANES, Lanes, gate_array, settle

BitRows = NDArray[np.uint8]
"""Input words as 0 and 1, lowest bit first, of shape (words, width)."""

_ALL_LANES = (1 << LANES) - 1
_FLIP_CHANCE_BY_LANE = np.geomspace(0.001, 0.5, LANES)[:, None]


class DifferenceError(Exception):
    """The file's logic and the plan differ on the input `word`: it is a counterexample."""

    def __init__(self, word: int) -> None:
        self.word = word


@dataclass(frozen=True, eq=False)
class Function:
    """What a core does to one sample, as logic without registers.

    Attributes
    ----------
    graph
        The logic.
    word
        The leaves of the sample's bits, with any padding of its port. If the result reads any
        other leaf, that leaf may have any value.
    result
        The literals of the result's bits, with any padding of its port.
    """

    graph: Graph
    word: list[int]
    result: list[int]

    def planned_inputs(self, circuit: Circuit) -> dict[int, int]:
        """The graph's literal for each wire of `circuit` that is the constant or an input."""
        return dict(enumerate([FALSE, *self.word[: circuit.input_width]]))

    def planned_outputs(self, circuit: Circuit) -> list[int]:
        """The literal of `circuit` that each bit of the result should equal. Padding is 0."""
        padding = [FALSE] * (len(self.result) - len(circuit.outputs))
        return [*circuit.outputs, *padding]


def circuit_of(model: Model, manifest: Manifest) -> Circuit:
    """The circuit that is planned for `model` with the options in `manifest`.

    The manifest is not trusted. It only says which plan to try, and a file that does not match
    that plan is not proved.
    """
    return _plan(model, family=manifest.family, stages=manifest.latency, scores=manifest.scores)


# Locating a fault needs the same plan as the proof that found it.
_plan = lru_cache(maxsize=1)(plan)


class Miter:
    """A file's `function` and the planned `circuit` on the same inputs, with results compared.

    The circuit's gates are added to the function's graph.

    Attributes
    ----------
    function
        The file's logic.
    planned
        The graph's literal for each wire of the circuit.
    differs
        The literal that is 1 when the two results differ.
    random
        The source of all random choices, which has a fixed seed.
    """

    def __init__(self, function: Function, circuit: Circuit) -> None:
        graph = function.graph
        self.function = function
        self.random = np.random.default_rng(0)

        self.planned = function.planned_inputs(circuit)
        for node in circuit.nodes:
            inputs = [self.planned[wire] for wire in node.inputs]
            self.planned[node.wire] = graph.lookup(node.table, inputs)
        wanted = [self.literal(output) for output in function.planned_outputs(circuit)]
        self.differs = graph.differ(function.result, wanted)

        self._gates = gate_array(graph)
        self._leaves = np.array([net for net, gate in enumerate(graph.gates) if net and not gate])

    def literal(self, planned: int) -> int:
        """The graph's literal for the circuit's literal `planned`."""
        return translate(planned, self.planned)

    def simulate(self, words: BitRows) -> Iterator[tuple[BitRows, Lanes]]:
        """For each batch of 64 `words`, that batch and the value of every net on it.

        The last batch is filled up with the first words again.
        """
        input_nets = np.array([wire_of(leaf) for leaf in self.function.word])
        for start in range(0, len(words), LANES):
            batch = words.take(range(start, start + LANES), axis=0, mode="wrap")
            values = np.zeros(len(self._gates), np.int64)

            # Every leaf gets random values, and then those of the input get the batch's.
            noise = self.random.bytes(values.itemsize * len(self._leaves))
            values[self._leaves] = np.frombuffer(noise, np.int64)
            packed = np.packbits(batch.T, axis=1, bitorder="little")
            values[input_nets] = np.ascontiguousarray(packed).view(np.int64)[:, 0]

            settle(self._gates, values, 0, len(values))
            yield batch, values

    def check(self, batch: BitRows, values: Lanes) -> None:
        """Raise `DifferenceError` for the first word of `batch` whose `values` show one."""
        if differing_lanes := lanes_of(values, self.differs):
            lowest_bit = differing_lanes & -differing_lanes
            first_lane = lowest_bit.bit_length() - 1
            raise DifferenceError(to_integer(batch[first_lane]))

    def stimulus(self, model: Model, count: int) -> BitRows:
        """Words that are likely to show a fault: the corner rows of `model`, and `count` near them.

        The corner rows are those of co-simulation. Some come a second time, with random padding.
        """
        corners = model.encoding.bits(corner_rows(model))
        padding_width = len(self.function.word) - corners.shape[1]
        padding = self.random.integers(0, 2, (len(corners), padding_width), np.uint8)
        with_zeros = np.hstack([corners, np.zeros_like(padding)])
        with_noise = np.hstack([corners, padding])[:LANES]
        padded = np.vstack([with_zeros, with_noise])

        nearby = [self.near(self.random.choice(padded, LANES)) for _ in range(count // LANES)]
        return np.vstack([padded, *nearby])

    def near(self, words: BitRows) -> BitRows:
        """64 words made from `words`, which are one or 64, by flipping bits at random.

        The first has almost none of its bits flipped, and the last about half.
        """
        draws = self.random.random((LANES, words.shape[-1]), np.float32)
        return np.asarray(words ^ (draws < _FLIP_CHANCE_BY_LANE))


def to_integer(bits: BitRows) -> int:
    """The number that has these `bits`, lowest first."""
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")


def lanes_of(values: Lanes, literal: int) -> int:
    """The value of `literal` in each lane, as the bits of a number, given every net's `values`."""
    lanes = int(values[wire_of(literal)]) & _ALL_LANES
    return lanes ^ _ALL_LANES if is_inverted(literal) else lanes
