"""Pack the gates that the outputs need into blocks of the family's cells.

The earlier passes make no gate that is too wide for a lookup table, so no general technology
mapper is needed. What is left is to drop waste, and to fill the cells better:

1. Gates that no output depends on are dropped, such as the unread sum bits of counters.
2. A small table is merged into the tables that read it, if those have room (`merging.py`).
3. Where a LUT has two outputs, tables with few inputs between them share a cell (`pairing.py`).
4. Each cell and carry chain gets a *level*, which is one more than the highest that it reads.
5. Where the family allows it, carry chains of one level are joined end to end. Neither can depend
   on the other, so the result has no loop, and can go into one pipeline stage.

A table is known here only by the wire that it drives and the wires that it reads. Its contents
are worked out later, from the gates between those.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace

from hwmad.circuit.passes.merging import merge_tables
from hwmad.circuit.passes.pairing import pair_tables
from hwmad.logic.block import Block, Tables
from hwmad.logic.fabric import Fabric
from hwmad.logic.gates import Chain, Gates
from hwmad.logic.literals import FALSE, wire_of


def map_blocks(
    gates: Gates,
    outputs: Sequence[int],
    fabric: Fabric,
    *,
    clocked: bool,
    units: Set[int] = frozenset(),
) -> list[Block]:
    """Pack a circuit's gates into blocks.

    Parameters
    ----------
    gates
        All that the passes built.
    outputs
        The literals that the circuit must give.
    fabric
        The family's cells.
    clocked
        Whether the circuit will have registers, which may limit how many chains are joined.
    units
        The wires of units that are single tables. Two of them share a cell whenever they fit.

    Returns
    -------
    list of Block
        The blocks in rising order of level, so that each follows those that it reads.
    """
    live = _live_wires(gates, outputs)
    chain_blocks = [block for chain in gates.chains if (block := _chain_block(chain, live))]

    tables: Tables = {}
    for wire in sorted(live - _chain_wires(gates)):
        if wire > gates.input_width:
            sources, _ = gates.gates[wire]
            tables[wire] = frozenset(sources)

    # Portable logic is left for the user's synthesis tool to merge.
    if fabric.primitives:
        must_stay = {wire_of(bit) for bit in outputs}
        must_stay.update(*(block.inputs for block in chain_blocks))
        merge_tables(tables, must_stay, fabric)

    table_blocks = [
        Block(level=0, inputs=inputs, outputs=(wire,), tables={wire: inputs})
        for wire, inputs in tables.items()
    ]
    # Wires are numbered as they are built, so in this order a block follows those that it reads.
    ordered = sorted(chain_blocks + table_blocks, key=lambda block: min(block.outputs))
    cells = [_joined(cell) for cell in pair_tables(ordered, fabric.paired_inputs, units)]

    blocks: list[Block] = []
    for level in _by_level(cells):
        blocks += [block for block in level if not block.chains]
        if fabric.carry:
            unclocked_places, clocked_places = fabric.carry.most_places
            most_places = clocked_places if clocked else unclocked_places
            blocks += _join_chains([block for block in level if block.chains], most_places)
    return blocks


def _live_wires(gates: Gates, outputs: Sequence[int]) -> set[int]:
    """The wires that the outputs depend on."""
    # A link is built whole. So either of its results needs all that enters the link, even a wire
    # that the result does not depend on.
    link_inputs = {}
    for chain in gates.chains:
        for link, entering in zip(chain.links, chain.carries, strict=False):
            wires = [wire_of(bit) for bit in (entering, *link.operands)]
            link_inputs[wire_of(link.total)] = wires
            link_inputs[wire_of(link.carry)] = wires

    # A gate only reads earlier wires, so one sweep from the last wire finds them all.
    live = {wire_of(bit) for bit in outputs}
    for wire in range(len(gates.gates) - 1, 0, -1):
        if wire in live:
            sources, _ = gates.gates[wire]
            live.update(link_inputs.get(wire, sources))
    return live


def _chain_wires(gates: Gates) -> set[int]:
    """The wires that the links of carry chains drive, and which so need no table of their own."""
    wires: set[int] = set()
    for chain in gates.chains:
        for link in chain.links:
            wires.update(map(wire_of, (link.select, link.total, link.carry)))
            if link.data not in link.operands:
                wires.add(wire_of(link.data))
    return wires


def _chain_block(chain: Chain, live: set[int]) -> Block | None:
    """The block of a chain without its unread top links, or None if nothing reads the chain."""
    links = tuple(
        link for link in chain.links if wire_of(link.total) in live or wire_of(link.carry) in live
    )
    if not links:
        return None

    trimmed = replace(chain, links=links)
    read = frozenset(wire_of(bit) for link in links for bit in (chain.carry_in, *link.operands))
    outputs = tuple(wire for wire in map(wire_of, trimmed.results) if wire in live)
    return Block(level=0, inputs=read - {wire_of(FALSE)}, outputs=outputs, chains=(trimmed,))


def _by_level(blocks: Sequence[Block]) -> list[list[Block]]:
    """Group blocks by their level, lowest first. Each must come after those that it reads."""
    wire_levels: dict[int, int] = {}
    levels = defaultdict(list)
    for block in blocks:
        level = 1 + max((wire_levels.get(wire, 0) for wire in block.inputs), default=0)
        wire_levels.update(dict.fromkeys(block.outputs, level))
        # This runs for every cell, and `dataclasses.replace` is several times slower.
        levelled = Block(
            level=level,
            inputs=block.inputs,
            outputs=block.outputs,
            tables=block.tables,
            chains=block.chains,
        )
        levels[level].append(levelled)
    return [levels[level] for level in sorted(levels)]


def _joined(blocks: Sequence[Block]) -> Block:
    """One block that has all the tables and chains of some blocks, of which none reads another."""
    if len(blocks) == 1:
        return blocks[0]
    return Block(
        level=blocks[0].level,
        inputs=frozenset().union(*(block.inputs for block in blocks)),
        outputs=tuple(wire for block in blocks for wire in block.outputs),
        tables={wire: inputs for block in blocks for wire, inputs in block.tables.items()},
        chains=tuple(chain for block in blocks for chain in block.chains),
    )


def _join_chains(blocks: Iterable[Block], most_places: int) -> Iterator[Block]:
    """Join chains end to end, so that the cell which ends one also starts the next."""
    run: list[Block] = []
    places = 0
    for block in blocks:
        if run and places + block.places > most_places:
            yield _joined(run)
            run = []
            places = 0
        run.append(block)
        places += block.places
    if run:
        yield _joined(run)
