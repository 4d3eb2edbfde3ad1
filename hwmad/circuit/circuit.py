"""A planned circuit as plain data."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from hwmad.circuit.passes.pairing import find_pairs
from hwmad.circuit.passes.stages import Timing
from hwmad.logic.block import Block
from hwmad.logic.fabric import Fabric
from hwmad.logic.facts import Certificate, Sign
from hwmad.logic.gates import Chain, Gates, cone
from hwmad.logic.literals import literal_of, wire_of
from hwmad.logic.nets import Nets, Primitive, wires_of
from hwmad.logic.tables import as_variables


@dataclass(frozen=True, slots=True, kw_only=True)
class Node:
    """A wire that the hardware really has, perhaps inverted, as a function of earlier ones.

    A gate that mapping merged into a larger lookup table has no node.

    Attributes
    ----------
    wire
        The wire's number.
    inputs
        The wires that it reads, of which there are at most six. One from an earlier stage arrives
        through a register for each stage between them.
    table
        Its truth table. Bit i is its value when input k carries bit k of i.
    stage
        The pipeline stage that computes it, counted from 0.
    """

    wire: int
    inputs: tuple[int, ...]
    table: int
    stage: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Circuit:
    """Logic that is mapped to a family's cells, and cut into pipeline stages.

    Wire 0 is the constant 0, and wire `1 + i` is bit i of the input word. `hwmad.logic.literals`
    explains literals.

    Attributes
    ----------
    fabric
        The logic cells that it is mapped to.
    scores
        Whether the output word has the last layer's sums.
    stages
        The number of pipeline stages, or 0 for combinational logic. Each stage ends in registers,
        so this is also the latency in clocks.
    outputs
        The literal of each bit of the output word.
    blocks
        The mapped cells. Each block comes after those that it reads.
    gates
        The logic before mapping, with the polarity of each net.
    certificate
        The facts from which `hwmad.circuit.certificate` shows that the logic is right.
    part_ends
        The first wire after the encoder's, and after each layer's. The rest are the argmax's.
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
        """The bits of the input word."""
        return self.gates.input_width

    @cached_property
    def used_inputs(self) -> tuple[int, ...]:
        """The bits of the input word that anything reads."""
        read = set(wires_of(self.outputs)).union(*(block.inputs for block in self.blocks))
        return tuple(wire - 1 for wire in sorted(read) if wire <= self.input_width)

    @cached_property
    def timing(self) -> Timing:
        """The model of the blocks' delays, which can estimate any number of stages."""
        return Timing(self.blocks, self.fabric)

    @cached_property
    def block_stages(self) -> list[int]:
        """The stage of each block, chosen for the shortest clock period."""
        if self.stages < 2:
            return [0] * len(self.blocks)
        period = self.timing.shortest_period(self.stages)
        stages: list[int] = self.timing.stages(period).tolist()
        return stages

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """The wires that are built. Each comes after those that it reads."""
        nodes = []
        for block, stage in zip(self.blocks, self.block_stages, strict=True):
            for wire, inputs in _built_wires(block):
                table = cone(self.gates.gates, literal_of(wire), as_variables(inputs), len(inputs))
                nodes.append(Node(wire=wire, inputs=tuple(inputs), table=table, stage=stage))
        return tuple(nodes)

    @cached_property
    def units(self) -> tuple[tuple[int | None, ...], ...]:
        """For each layer and unit, the literal of its sign, or None if no such wire is built."""
        built = {wire for block in self.blocks for wire in block.outputs}

        def built_literal(sign: Sign | None) -> int | None:
            return sign.literal if sign and wire_of(sign.literal) in built else None

        layers = self.certificate.signs[1:]  # The first signs are the encoder's.
        return tuple(tuple(map(built_literal, signs)) for signs in layers)

    @cached_property
    def primitives(self) -> tuple[tuple[Primitive, ...], ...]:
        """The vendor's cells of each block. Portable logic has none."""
        if self.fabric.primitives is None:
            return ((),) * len(self.blocks)
        unused_numbers = count(len(self.gates.gates))
        nets = [Nets(self.gates, unused_numbers) for _ in range(max(1, self.stages))]
        staged = zip(self.blocks, self.block_stages, strict=True)
        return tuple(tuple(self.fabric.primitives(block, nets[stage])) for block, stage in staged)

    @cached_property
    def block_parts(self) -> list[int]:
        """The part of each block: 0 for the encoder, then one for each layer, then the argmax."""
        return [bisect(self.part_ends, block.outputs[0]) for block in self.blocks]

    @cached_property
    def part_cells(self) -> tuple[int, ...]:
        """The logic cells of each part, without any that only hold a register."""
        cells = [0] * (len(self.part_ends) + 1)
        for part, primitives in zip(self.block_parts, self.primitives, strict=True):
            if primitives:
                cells[part] += sum(primitive.cells for primitive in primitives)
            else:
                cells[part] += 1  # A block of portable logic counts as one cell.
        for block, _ in self._pairs_left_to_packing():
            cells[self.block_parts[block]] -= 1
        return tuple(cells)

    def _pairs_left_to_packing(self) -> list[tuple[int, int]]:
        """Blocks of one table each, which a vendor's tool will put in one cell.

        They have an input in common. Mapping keeps such tables apart if one is much later.
        """
        if self.fabric.primitives is None:
            return []
        tables = {
            at: block.inputs for at, block in enumerate(self.blocks) if len(block.tables) == 1
        }

        def share_a_net(one: int, other: int) -> bool:
            same_stage = self.block_stages[one] == self.block_stages[other]
            return same_stage and not tables[one].isdisjoint(tables[other])

        return find_pairs(tables, self.fabric.paired_inputs, share_a_net)

    @property
    def cells(self) -> int:
        """The logic cells in all, with those that the family's placer adds to every design."""
        least = sum(primitive.least_cells for block in self.primitives for primitive in block)
        return max(sum(self.part_cells) + self.fabric.spare_cells, least)

    @cached_property
    def lifetimes(self) -> dict[int, range]:
        """For each wire that is read, the stages at whose end a register holds it."""
        computed_in: dict[int, int] = {}
        last_read_in: dict[int, int] = {}
        for block, stage in zip(self.blocks, self.block_stages, strict=True):
            for wire in block.outputs:
                computed_in[wire] = stage
            for wire in block.inputs:
                last_read_in[wire] = max(stage, last_read_in.get(wire, 0))

        # The outputs are read after the last stage.
        for wire in wires_of(self.outputs):
            last_read_in[wire] = self.stages

        # The bits of the input word are there from stage 0.
        return {
            wire: range(computed_in.get(wire, 0), last_read)
            for wire, last_read in sorted(last_read_in.items())
        }

    @property
    def flip_flops(self) -> int:
        """The pipeline's flip-flops, without those of any handshake around it."""
        return sum(map(len, self.lifetimes.values()))


def _built_wires(block: Block) -> Iterator[tuple[int, list[int]]]:
    """The wires of a block that get a node, each with the wires that it is a function of."""
    for chain in block.chains:
        yield from _chain_wires(chain, block)
    for wire, inputs in block.tables.items():
        yield wire, sorted(inputs)


def _chain_wires(chain: Chain, block: Block) -> Iterator[tuple[int, list[int]]]:
    for link, carry_in in zip(chain.links, chain.carries, strict=False):
        if len(link.operands) <= 2:
            inputs = wires_of([carry_in, *link.operands])
        else:
            # With the carry in, these operands could be too many for one node. So the select and
            # the data get nodes of their own, unless the data is just an operand.
            for literal in (link.select, link.data):
                if literal not in link.operands:
                    yield wire_of(literal), wires_of(link.operands)
            inputs = wires_of([carry_in, link.select, link.data])

        if wire_of(link.total) in block.outputs:
            yield wire_of(link.total), inputs
        is_last = link is chain.links[-1]
        if not is_last or wire_of(link.carry) in block.outputs:
            yield wire_of(link.carry), inputs
