"""A planned circuit as plain data."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from hwmad.circuit.passes.stages import Timing
from hwmad.logic.block import Block
from hwmad.logic.fabric import Fabric
from hwmad.logic.facts import Certificate
from hwmad.logic.gates import Gates, cone
from hwmad.logic.nets import Nets, Primitive, wires_of
from hwmad.logic.tables import variables


@dataclass(frozen=True, slots=True)
class Node:
    """One wire that the hardware really has, perhaps inverted, as a function of at most six earlier ones.

    Bit i of `table` is its value when input k carries bit k of i. It is computed in `stage`, counted from 0.
    An input from an earlier stage reaches it through one register for each stage between them.
    """

    wire: int
    inputs: tuple[int, ...]
    table: int
    stage: int


@dataclass(frozen=True, eq=False)
class Circuit:
    """Wire 0 is the constant 0, and wire 1 + i is bit i of the input word. A literal is `2 * wire + inverted`.

    With `stages` above 0, each stage ends in a rank of registers, so the latency is `stages` clocks.
    `outputs` has a literal for each bit of the output word. `part_ends` has the first wire after the encoder's,
    and after each layer's. The rest belong to the argmax.
    """

    fabric: Fabric
    scores: bool
    stages: int
    outputs: tuple[int, ...]
    blocks: tuple[Block, ...]
    gates: Gates
    certificate: Certificate
    part_ends: tuple[int, ...]

    @property
    def input_width(self) -> int:
        return self.gates.input_width

    @cached_property
    def used_inputs(self) -> tuple[int, ...]:
        """The bits of the input word that anything reads."""
        read = set(wires_of(self.outputs)).union(*(block.inputs for block in self.blocks))
        return tuple(wire - 1 for wire in sorted(read) if wire <= self.input_width)

    @cached_property
    def timing(self) -> Timing:
        return Timing(self.blocks, self.fabric)

    @cached_property
    def block_stages(self) -> list[int]:
        if self.stages < 2:
            return [0] * len(self.blocks)
        stages: list[int] = self.timing.stages(self.timing.shortest_period(self.stages)).tolist()
        return stages

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """Each follows its inputs."""
        nodes = []
        for block, stage in zip(self.blocks, self.block_stages, strict=True):
            for wire, inputs in _nets(block):
                known = dict(zip(inputs, variables(len(inputs)), strict=True))
                nodes.append(
                    Node(
                        wire,
                        tuple(inputs),
                        cone(self.gates.gates, 2 * wire, known, len(inputs)),
                        stage,
                    )
                )
        return tuple(nodes)

    @cached_property
    def units(self) -> tuple[tuple[int | None, ...], ...]:
        """For each layer and unit, the literal of its sign, or None where no such wire is built."""
        real = {wire for block in self.blocks for wire in block.outputs}
        return tuple(
            tuple(sign.literal if sign and sign.literal >> 1 in real else None for sign in layer)
            for layer in self.certificate.signs[1:]
        )

    @cached_property
    def primitives(self) -> tuple[tuple[Primitive, ...], ...]:
        """The vendor's cells of each block. Portable logic has none."""
        nets, lower = Nets(self.gates), self.fabric.primitives
        return tuple(tuple(lower(block, nets)) if lower else () for block in self.blocks)

    @cached_property
    def block_parts(self) -> list[int]:
        """The part that each block belongs to: 0 for the encoder, then the layers, then the argmax."""
        return [bisect(self.part_ends, block.outputs[0]) for block in self.blocks]

    @cached_property
    def part_cells(self) -> tuple[int, ...]:
        """Logic cells of the encoder, of each layer, and of the argmax, without any that only hold a register."""
        cells = [0] * (len(self.part_ends) + 1)
        for part, primitives in zip(self.block_parts, self.primitives, strict=True):
            cells[part] += sum(primitive.cells for primitive in primitives) if primitives else 1
        return tuple(cells)

    @property
    def cells(self) -> int:
        """Logic cells in all, with those that the family's placer adds to every design."""
        least = sum(
            primitive.least_cells for primitives in self.primitives for primitive in primitives
        )
        return max(sum(self.part_cells) + self.fabric.spare_cells, least)

    @cached_property
    def lifetimes(self) -> dict[int, range]:
        """For each wire that is read, the stages at whose end a register holds it."""
        born: dict[int, int] = {}
        last: dict[int, int] = {}
        for block, stage in zip(self.blocks, self.block_stages, strict=True):
            born.update(dict.fromkeys(block.outputs, stage))
            last.update((wire, max(stage, last.get(wire, 0))) for wire in block.inputs)
        last.update(dict.fromkeys(wires_of(self.outputs), self.stages))
        return {wire: range(born.get(wire, 0), stage) for wire, stage in sorted(last.items())}

    @property
    def flip_flops(self) -> int:
        return sum(map(len, self.lifetimes.values()))


def _nets(block: Block) -> Iterator[tuple[int, list[int]]]:
    """The wires of a block that are real nets, each with the nets that it is a function of."""
    for chain in block.chains:
        for link, entering in zip(chain.links, chain.carries, strict=False):
            sources = link.operands
            if len(sources) > 2:
                sources = link.select, link.data
                yield from (
                    (bit >> 1, wires_of(link.operands))
                    for bit in sources
                    if bit not in link.operands
                )
            inputs = wires_of([entering, *sources])
            if link.total >> 1 in block.outputs:
                yield link.total >> 1, inputs
            if link is not chain.links[-1] or link.carry >> 1 in block.outputs:
                yield link.carry >> 1, inputs
    yield from ((wire, sorted(inputs)) for wire, inputs in block.tables.items())
