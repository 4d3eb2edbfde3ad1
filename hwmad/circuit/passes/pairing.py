"""Put two lookup tables in one cell, where a LUT has two outputs.

Two tables fit one cell if they have few enough inputs between them. Tables with the very same
inputs, such as a full adder's two, are paired first. Then each of the others, from the widest down,
takes the widest partner that fits, since wide tables are the hardest to place.

A cell is one block, which lies in one pipeline stage. So no path may lead from a cell back to
itself, not even through other pairs. And the earlier table of a pair waits for the later one, so
it must have time to spare.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from itertools import combinations, islice

from hwmad.logic.block import Block, Tables

_MOST_TRIED = 16
"""Of the tables that have the same inputs in common with one, only this many are tried."""


def find_pairs(
    tables: Tables, most_inputs: int, join: Callable[[int, int], bool]
) -> list[tuple[int, int]]:
    """Pair tables that fit one cell, the best first, and return the pairs.

    Parameters
    ----------
    tables
        The inputs of each table. Tables that are near each other in this order are tried first.
    most_inputs
        The most inputs that a pair may have.
    join
        Takes the keys of two tables, and says whether it has made them a pair. It may refuse.
    """
    twins: dict[frozenset[int], int] = {}
    pairs = []
    for table, inputs in tables.items():
        if len(inputs) > most_inputs:
            continue
        if inputs in twins and join(twins[inputs], table):
            pairs.append((twins.pop(inputs), table))
        else:
            twins[inputs] = table

    paired = {table for pair in pairs for table in pair}
    single = {
        table: sorted(inputs)
        for table, inputs in tables.items()
        if len(inputs) <= most_inputs and table not in paired
    }

    # The tables that are still single, by their number of inputs and by any part of those inputs.
    # The inner dictionaries serve as sets that keep their order.
    waiting: dict[tuple[int, tuple[int, ...]], dict[int, None]] = defaultdict(dict)

    def keys_of(table: int) -> Iterator[tuple[int, tuple[int, ...]]]:
        inputs = single[table]
        for count in range(len(inputs) + 1):
            yield from ((len(inputs), part) for part in combinations(inputs, count))

    def leave(table: int) -> None:
        paired.add(table)
        for key in keys_of(table):
            del waiting[key][table]

    def partners(inputs: Sequence[int]) -> Iterator[int]:
        for size in range(len(inputs), -1, -1):
            fewest_common = max(0, len(inputs) + size - most_inputs)
            for count in range(size, fewest_common - 1, -1):
                for part in combinations(inputs, count):
                    yield from islice(waiting.get((size, part), ()), _MOST_TRIED)

    for table in single:
        for key in keys_of(table):
            waiting[key][table] = None

    for table in sorted(single, key=lambda table: -len(single[table])):
        if table in paired:
            continue
        leave(table)
        partner = next((other for other in partners(single[table]) if join(table, other)), None)
        if partner is not None:
            leave(partner)
            pairs.append((table, partner))
    return pairs


def pair_tables(blocks: Sequence[Block], most_inputs: int, may_wait: Set[int]) -> list[list[Block]]:
    """Group blocks into cells.

    Parameters
    ----------
    blocks
        Single tables and carry chains, each after those that it reads.
    most_inputs
        The most inputs of two tables in one cell. It is 0 if a cell holds only one.
    may_wait
        The wires of tables that pair with each other even if that lengthens the longest path.

    Returns
    -------
    list of list of Block
        One block or two for each cell. Each cell comes after those that it reads.
    """
    if not most_inputs:
        return [[block] for block in blocks]

    order = _Order(blocks, may_wait)
    by_level = sorted(range(len(blocks)), key=order.levels.__getitem__)
    tables = {index: blocks[index].inputs for index in by_level if not blocks[index].chains}
    find_pairs(tables, most_inputs, order.join)
    return [[blocks[index] for index in cell] for cell in order.cells()]


class _Order:
    """Levels for numbered blocks: the same within a pair, and higher in a block's readers."""

    def __init__(self, blocks: Sequence[Block], may_wait: Set[int]) -> None:
        self.levels: list[int] = []
        self._readers: list[list[int]] = [[] for _ in blocks]
        self._partners: dict[int, int] = {}

        drivers: dict[int, int] = {}
        for index, block in enumerate(blocks):
            sources = {drivers[wire] for wire in block.inputs if wire in drivers}
            for source in sources:
                self._readers[source].append(index)
            self.levels.append(1 + max((self.levels[source] for source in sources), default=0))
            drivers.update(dict.fromkeys(block.outputs, index))

        # The highest level that each block can have without making the circuit deeper.
        self._latest = [max(self.levels, default=0)] * len(blocks)
        for index in reversed(range(len(blocks))):
            for reader in self._readers[index]:
                self._latest[index] = min(self._latest[index], self._latest[reader] - 1)
        self._may_wait = {drivers[wire] for wire in may_wait if wire in drivers}

    def join(self, one: int, other: int) -> bool:
        """Make two blocks a pair, unless that makes a loop or a longer path. Say whether it did."""
        early, late = sorted((one, other), key=self.levels.__getitem__)
        level = self.levels[late]
        if self.levels[early] < level:
            has_time = level <= self._latest[early] or self._may_wait >= {one, other}
            if not has_time or self._reaches(early, late):
                return False
            self._raise(early, level)

        self._partners[one] = other
        self._partners[other] = one
        return True

    def cells(self) -> list[tuple[int, ...]]:
        """The blocks of each cell, in rising order of level."""
        cells = dict.fromkeys(map(self._cell, range(len(self.levels))))
        return sorted(cells, key=lambda cell: self.levels[cell[0]])

    def _cell(self, block: int) -> tuple[int, ...]:
        return tuple(sorted({block, self._partners.get(block, block)}))

    def _reaches(self, start: int, goal: int) -> bool:
        """Whether a path leads from one block to another. Only blocks below that can lie on it."""
        seen = {start}
        stack = [start]
        while stack:
            for reader in self._readers[stack.pop()]:
                if reader == goal:
                    return True
                if reader not in seen and self.levels[reader] < self.levels[goal]:
                    seen.update(self._cell(reader))
                    stack += self._cell(reader)
        return False

    def _raise(self, start: int, level: int) -> None:
        """Move a block up to a level, and its readers as far as they must go to stay above it."""
        queue = [(start, level)]
        for block, least in queue:
            if self.levels[block] < least:
                for member in self._cell(block):
                    self.levels[member] = least
                    queue += [(reader, least + 1) for reader in self._readers[member]]
