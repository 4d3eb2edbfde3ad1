"""Gather the gates that the outputs need into blocks: lookup tables, and strings of carry chains."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from hwmad.logic.block import Block, Tables
from hwmad.logic.fabric import Fabric
from hwmad.logic.gates import Chain, Gates

_MOST_READERS = 4
_TWIN_CANDIDATES = 48


def map_blocks(
    gates: Gates, outputs: Sequence[int], fabric: Fabric, *, clocked: bool
) -> list[Block]:
    """Blocks in rising order of level, so that each follows those that it reads."""
    live = _live(gates, outputs)
    chains = [block for chain in gates.chains if (block := _chain_block(chain, live))]
    # A link's data is its own only when it is not one of the operands.
    owned = {
        bit >> 1
        for chain in gates.chains
        for link in chain.links
        for bit in (link.select, link.total, link.carry, link.data)
        if bit not in link.operands
    }
    tables = {
        wire: frozenset(gates.gates[wire][0])
        for wire in sorted(live - owned)
        if wire > gates.input_width
    }
    if fabric.primitives:
        _absorb(
            tables, {bit >> 1 for bit in outputs}.union(*(block.inputs for block in chains)), fabric
        )
    singles = [Block(0, inputs, (wire,), {wire: inputs}) for wire, inputs in tables.items()]
    blocks: list[Block] = []
    for level in _levels(chains + singles):
        blocks += _twins([block for block in level if not block.chains], fabric.twin_inputs)
        if fabric.carry:
            blocks += _strings(
                [block for block in level if block.chains], fabric.carry.packing[clocked]
            )
    return blocks


def _live(gates: Gates, outputs: Sequence[int]) -> set[int]:
    """The wires that an output depends on. A chain needs all that enters it, up to its last link that is read."""
    live = {bit >> 1 for bit in outputs}
    entering = {}
    for chain in gates.chains:
        for link, before in zip(chain.links, chain.carries, strict=False):
            entering[link.total >> 1] = entering[link.carry >> 1] = [
                bit >> 1 for bit in (before, *link.operands)
            ]
    for wire in range(len(gates.gates) - 1, 0, -1):
        if wire in live:
            live.update(entering.get(wire, gates.gates[wire][0]))
    return live


def _chain_block(chain: Chain, live: set[int]) -> Block | None:
    links = tuple(
        link for link in chain.links if link.total >> 1 in live or link.carry >> 1 in live
    )
    if not links:
        return None
    trimmed = replace(chain, links=links)
    inputs = frozenset(bit >> 1 for link in links for bit in (chain.carry_in, *link.operands)) - {0}
    return Block(
        0, inputs, tuple(bit >> 1 for bit in trimmed.results if bit >> 1 in live), chains=(trimmed,)
    )


def _absorb(tables: Tables, anchored: set[int], fabric: Fabric) -> None:
    """Remove each table that all of its readers have room to take in."""
    readers = defaultdict(set)
    for wire, inputs in tables.items():
        for source in inputs:
            readers[source].add(wire)
    sharing = Counter(inputs for inputs in tables.values() if len(inputs) <= fabric.twin_inputs)
    for wire in list(tables):
        if wire in anchored or len(readers[wire]) > _MOST_READERS or sharing[tables[wire]] > 1:
            continue
        grown = {reader: tables[reader] - {wire} | tables[wire] for reader in readers[wire]}
        rooms = (
            fabric.twin_inputs if sharing[tables[reader]] > 1 else fabric.table_inputs
            for reader in grown
        )
        if all(len(inputs) <= room for inputs, room in zip(grown.values(), rooms, strict=True)):
            for reader, inputs in grown.items():
                sharing[tables[reader]] -= 1
                sharing[inputs] += len(inputs) <= fabric.twin_inputs
                tables[reader] = inputs
            for source in tables.pop(wire):
                readers[source] = readers[source] - {wire} | grown.keys()


def _levels(blocks: Sequence[Block]) -> list[list[Block]]:
    depth: dict[int, int] = {}
    levels = defaultdict(list)
    for block in sorted(blocks, key=lambda block: min(block.outputs)):
        level = 1 + max((depth.get(wire, 0) for wire in block.inputs), default=0)
        depth.update(dict.fromkeys(block.outputs, level))
        levels[level].append(Block(level, block.inputs, block.outputs, block.tables, block.chains))
    return [levels[level] for level in sorted(levels)]


def _joined(blocks: Sequence[Block]) -> Block:
    return Block(
        blocks[0].level,
        frozenset().union(*(block.inputs for block in blocks)),
        tuple(wire for block in blocks for wire in block.outputs),
        {wire: inputs for block in blocks for wire, inputs in block.tables.items()},
        tuple(chain for block in blocks for chain in block.chains),
    )


def _twins(blocks: Iterable[Block], room: int) -> Iterator[Block]:
    """Pair tables with the same inputs, then each other one with a near one that has most inputs in common."""
    alone: dict[frozenset[int], Block] = {}
    for block in blocks:
        if len(block.inputs) > room:
            yield block
        elif block.inputs in alone:
            yield _joined([alone.pop(block.inputs), block])
        else:
            alone[block.inputs] = block
    waiting = sorted(alone.values(), key=lambda block: sorted(block.inputs), reverse=True)
    while waiting:
        block = waiting.pop()
        near = range(len(waiting) - 1, max(0, len(waiting) - _TWIN_CANDIDATES) - 1, -1)
        fitting = [index for index in near if len(block.inputs | waiting[index].inputs) <= room]
        if fitting:
            block = _joined(
                [
                    block,
                    waiting.pop(
                        max(fitting, key=lambda at: len(block.inputs & waiting[at].inputs))
                    ),
                ]
            )
        yield block


def _strings(blocks: Iterable[Block], places: int) -> Iterator[Block]:
    """String chains together, so that the cell which ends one also starts the next."""
    string: list[Block] = []
    for block in blocks:
        if string and sum(member.places for member in string) + block.places > places:
            yield _joined(string)
            string = []
        string.append(block)
    if string:
        yield _joined(string)
