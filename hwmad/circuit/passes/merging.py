"""Save lookup tables, by letting their readers read their inputs instead.

A table is known here only by the wire that it drives and the wires that it reads. No merge may
part two tables that are going to share a cell, as that would cost what it saves.
"""

from collections import defaultdict

from hwmad.circuit.passes.pairing import find_pairs
from hwmad.logic.block import Tables
from hwmad.logic.fabric import Fabric


def merge_tables(tables: Tables, must_stay: set[int], fabric: Fabric) -> None:
    """Remove each table whose readers all have room to read its inputs instead.

    Parameters
    ----------
    tables
        The tables in the order of their wires. They are changed in place.
    must_stay
        The wires that something other than a table reads.
    fabric
        The family's cells.
    """
    merger = _Merger(tables, fabric)
    for wire in list(tables):
        if wire not in must_stay:
            merger.merge(wire, must_stay)

    # A merge can take the last reader from a table that has had its turn.
    read = set(must_stay)
    for wire in reversed(list(tables)):
        if wire in read:
            read.update(tables[wire])
        else:
            del tables[wire]


class _Merger:
    """Some tables, with the readers of each wire and the pairs that should stay together."""

    def __init__(self, tables: Tables, fabric: Fabric) -> None:
        self._tables = tables
        self._fabric = fabric
        self._readers: dict[int, set[int]] = defaultdict(set)
        for wire, inputs in tables.items():
            for source in inputs:
                self._readers[source].add(wire)

        self._partners: dict[int, int] = {}
        if fabric.paired_inputs:
            find_pairs(tables, fabric.paired_inputs, self._keep_together)

    def merge(self, wire: int, must_stay: set[int]) -> None:
        """Remove the table of a wire, if its readers can do without it."""
        if wire not in self._tables:
            return
        cell = {wire, self._partners.get(wire, wire)}
        # It saves nothing to remove only half of a cell, unless the other half finds a new partner.
        if cell.isdisjoint(must_stay) and self._remove(cell):
            return
        if len(cell) > 1 and self._tables[wire] != self._tables[self._partners[wire]]:
            self._remove({wire})

    def _keep_together(self, one: int, other: int) -> bool:
        """Note a pair, unless its tables have no input in common, so that any others would do."""
        first, second = self._tables[one], self._tables[other]
        reads_the_other = one in second or other in first
        if reads_the_other or first.isdisjoint(second):
            return False
        self._partners[one] = other
        self._partners[other] = one
        return True

    def _remove(self, wires: set[int]) -> bool:
        """Merge these tables into their readers, if all of those have room. Say whether they do."""
        merged: Tables = {}
        for wire in wires:
            if not wires.isdisjoint(self._readers[wire]):
                return False  # Earlier merges have made one of the two read the other.
            for reader in self._readers[wire]:
                merged[reader] = self._bypassing(self._tables[reader], wires)
                if len(merged[reader]) > self._fabric.table_inputs:
                    return False

        for reader, inputs in merged.items():
            if reader in self._partners:
                partner = self._partners[reader]
                if (
                    len(inputs | merged.get(partner, self._tables[partner]))
                    > self._fabric.paired_inputs
                ):
                    return False

        for reader, inputs in merged.items():
            self._rewire(reader, inputs)
        for wire in wires:
            self._rewire(wire, frozenset())
            del self._tables[wire]
            if wire in self._partners:
                del self._partners[self._partners.pop(wire)]
        return True

    def _bypassing(self, inputs: frozenset[int], wires: set[int]) -> frozenset[int]:
        """The inputs of a table, once the tables of these wires are merged into it.

        Another of its inputs may then be a function of the rest, as when two cuts test the same
        few bits. That one needs no pin either.
        """
        merged = (inputs - wires).union(*(self._tables[wire] for wire in inputs & wires))
        implied = {wire for wire in merged if wire in self._tables and self._tables[wire] <= merged}
        return merged - implied

    def _rewire(self, wire: int, inputs: frozenset[int]) -> None:
        for source in self._tables[wire]:
            self._readers[source].discard(wire)
        for source in inputs:
            self._readers[source].add(wire)
        self._tables[wire] = inputs
