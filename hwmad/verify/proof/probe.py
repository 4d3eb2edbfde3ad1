"""Logic without registers, and the values of all its nets on chosen inputs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hwmad.circuit.circuit import Circuit
from hwmad.circuit.plan import plan
from hwmad.export.manifest import Manifest
from hwmad.logic.literals import FALSE
from hwmad.model.model import Model
from hwmad.verify.cosim.corners import corner_rows
from hwmad.verify.netlist.graph import Graph
from hwmad.verify.simulators.bit_parallel import LANES, Lanes, gate_array, settle

BitRows = NDArray[np.uint8]
"""Input words as 0 and 1, of shape (words, width)."""

_FLIP_CHANCES = np.geomspace(0.001, 0.5, LANES)[:, None]


@dataclass(frozen=True, eq=False)
class Function:
    """`result` as a function of the leaves `word`. Both include their ports' padding. Other leaves are noise."""

    graph: Graph
    word: list[int]
    result: list[int]


def circuit_of(model: Model, manifest: Manifest) -> Circuit:
    """The manifest only says which plan to try. A file that does not match that plan is not proved."""
    return _plan(model, family=manifest.family, stages=manifest.latency, scores=manifest.scores)


_plan = lru_cache(maxsize=1)(plan)


class Probe:
    """Simulates a file's function beside the planned circuit, which it adds to the same graph."""

    def __init__(self, function: Function, circuit: Circuit) -> None:
        self.function, self.random = function, np.random.default_rng(0)
        self.planned = dict(enumerate([FALSE, *function.word[: circuit.input_width]]))
        for node in circuit.nodes:
            self.planned[node.wire] = function.graph.lookup(
                node.table, [self.planned[wire] for wire in node.inputs]
            )
        wanted = [self.literal(output) for output in circuit.outputs]
        self.wrong = function.graph.differ(
            function.result, wanted + [FALSE] * (len(function.result) - len(wanted))
        )
        self._gates = gate_array(function.graph)
        self._leaves = np.array(
            [net for net, gate in enumerate(function.graph.gates) if net and not gate]
        )

    def literal(self, planned: int) -> int:
        """The graph's literal for one of the circuit's."""
        return self.planned[planned >> 1] ^ planned & 1

    def values(self, words: BitRows) -> Iterator[tuple[BitRows, Lanes]]:
        """For each 64 words, those words and the values of every net on them."""
        nets = np.array(self.function.word) >> 1
        for start in range(0, len(words), LANES):
            batch = words.take(range(start, start + LANES), axis=0, mode="wrap")
            values = np.zeros(len(self._gates), np.int64)
            values[self._leaves] = np.frombuffer(self.random.bytes(8 * len(self._leaves)), np.int64)
            values[nets] = np.ascontiguousarray(
                np.packbits(batch.T, axis=1, bitorder="little")
            ).view(np.int64)[:, 0]
            settle(self._gates, values, 0, len(values))
            yield batch, values

    def telling_words(self, model: Model, count: int) -> BitRows:
        """Co-simulation's corner rows, and then `count` words near them, with random padding."""
        corners = model.encoding.bits(corner_rows(model))
        padding = self.random.integers(
            0, 2, (len(corners), len(self.function.word) - corners.shape[1]), np.uint8
        )
        corners = np.vstack(
            [np.hstack([corners, 0 * padding]), np.hstack([corners, padding])[:LANES]]
        )
        return np.vstack(
            [
                corners,
                *(self.near(self.random.choice(corners, LANES)) for _ in range(count // LANES)),
            ]
        )

    def near(self, words: BitRows) -> BitRows:
        """64 words made of one, or of 64, by flipping from next to none up to half of their bits."""
        flips = self.random.random((LANES, words.shape[-1]), np.float32) < _FLIP_CHANCES
        return np.asarray(words ^ flips)


def number(bits: BitRows) -> int:
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")


def lanes_of(values: Lanes, literal: int) -> int:
    """A literal's value in each lane, as the bits of a number."""
    return (int(values[literal >> 1]) ^ -(literal & 1)) % (1 << LANES)
