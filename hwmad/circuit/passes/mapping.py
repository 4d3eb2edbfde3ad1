"""Pack the gates that the outputs need into blocks of the family's cells.

The earlier passes make no gate that is too wide for a lookup table, so no general technology
mapper is needed. What is left is to drop waste, and to fill the cells better:

1. Gates that no output depends on are dropped, such as the unread sum bits of counters.
2. A small table is merged into the tables that read it, if all of them have inputs to spare.
3. Each table and carry chain gets a *level*, which is one more than the highest that it reads.
4. Where a LUT has two outputs, tables with few inputs between them are paired in one cell.
5. Where the family allows it, carry chains are joined end to end.

Only blocks of one level are paired or joined. Neither can then depend on the other, so the result
has no loop, and can go into one pipeline stage.

A table is known here only by the wire that it drives and the wires that it reads. Its contents
are worked out later, from the gates between those.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from hwmad.logic.block import Block, Tables
from hwmad.logic.fabric import Fabric
from hwmad.logic.gates import Chain, Gates
from hwmad.logic.literals import FALSE, wire_of

_MOST_READERS = 4
"""A table that more tables read is not merged into them."""

_PAIRING_CANDIDATES = 48
"""How many other tables each one is compared with, to find a partner for its cell."""


def map_blocks(
    gates: Gates, outputs: Sequence[int], fabric: Fabric, *, clocked: bool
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
        _merge_into_readers(tables, must_stay, fabric)

    table_blocks = [
        Block(level=0, inputs=inputs, outputs=(wire,), tables={wire: inputs})
        for wire, inputs in tables.items()
    ]

    blocks: list[Block] = []
    for level in _by_level(chain_blocks + table_blocks):
        blocks += _pair_tables([block for block in level if not block.chains], fabric.paired_inputs)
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


def _merge_into_readers(tables: Tables, must_stay: set[int], fabric: Fabric) -> None:
    """Remove from `tables` each one whose readers all have room to read its inputs instead.

    The wires in `must_stay` are read by something other than a table.
    """
    readers = defaultdict(set)
    for wire, inputs in tables.items():
        for source in inputs:
            readers[source].add(wire)

    # Small tables with the same inputs will share a cell. It saves nothing to remove one of them,
    # and costs a cell to let one outgrow the pair.
    small_tables = Counter(
        inputs for inputs in tables.values() if len(inputs) <= fabric.paired_inputs
    )

    def will_pair(wire: int) -> bool:
        return small_tables[tables[wire]] > 1

    def most_inputs(wire: int) -> int:
        return fabric.paired_inputs if will_pair(wire) else fabric.table_inputs

    for wire in list(tables):
        if wire in must_stay or len(readers[wire]) > _MOST_READERS or will_pair(wire):
            continue

        merged = {reader: (tables[reader] - {wire}) | tables[wire] for reader in readers[wire]}
        if any(len(inputs) > most_inputs(reader) for reader, inputs in merged.items()):
            continue

        for reader, inputs in merged.items():
            small_tables[tables[reader]] -= 1
            if len(inputs) <= fabric.paired_inputs:
                small_tables[inputs] += 1
            tables[reader] = inputs
        for source in tables.pop(wire):
            readers[source] = (readers[source] - {wire}) | merged.keys()


def _by_level(blocks: Sequence[Block]) -> list[list[Block]]:
    """Give each block its level, and group them by it, lowest first."""
    wire_levels: dict[int, int] = {}
    levels = defaultdict(list)
    # Wires are numbered as they are built, so in this order a block follows those that it reads.
    for block in sorted(blocks, key=lambda block: min(block.outputs)):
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
    """One block that has all the tables and chains of some blocks of one level."""
    return Block(
        level=blocks[0].level,
        inputs=frozenset().union(*(block.inputs for block in blocks)),
        outputs=tuple(wire for block in blocks for wire in block.outputs),
        tables={wire: inputs for block in blocks for wire, inputs in block.tables.items()},
        chains=tuple(chain for block in blocks for chain in block.chains),
    )


def _pair_tables(blocks: Iterable[Block], most_inputs: int) -> Iterator[Block]:
    """Put two tables in one cell wherever they have at most `most_inputs` between them."""
    # First pair the tables that have the very same inputs, such as a full adder's two.
    unpaired: dict[frozenset[int], Block] = {}
    for block in blocks:
        if len(block.inputs) > most_inputs:
            yield block
        elif block.inputs in unpaired:
            yield _joined([unpaired.pop(block.inputs), block])
        else:
            unpaired[block.inputs] = block

    # Sorting the others by their inputs brings likely partners near to each other.
    waiting = sorted(unpaired.values(), key=lambda block: sorted(block.inputs), reverse=True)
    while waiting:
        block = waiting.pop()
        partner = _best_partner(block.inputs, waiting, most_inputs)
        yield block if partner is None else _joined([block, waiting.pop(partner)])


def _best_partner(inputs: frozenset[int], waiting: list[Block], most_inputs: int) -> int | None:
    """The index of the block near the end of `waiting` that fits and has most inputs in common."""
    nearest_first = reversed(range(max(0, len(waiting) - _PAIRING_CANDIDATES), len(waiting)))
    fitting = [
        index for index in nearest_first if len(inputs | waiting[index].inputs) <= most_inputs
    ]
    return max(fitting, key=lambda index: len(inputs & waiting[index].inputs), default=None)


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
