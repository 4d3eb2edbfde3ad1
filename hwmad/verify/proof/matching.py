"""Find the nets of a file that equal a planned node, by enumerating the node's few inputs.

A node reads at most six inputs, so its truth table has at most 64 rows and fits one integer. Each
input's nets get that input's truth table. The tables are then pushed forward through every gate of
the file that depends on those nets alone. A net that ends up with the node's table equals the node.

This runs for each node of a large core. For speed it spells out `literal >> 1` (the literal's net)
and `literal & 1` (whether it is inverted).
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from heapq import heapify, heappop, heappush

from hwmad.verify.netlist.graph import Graph

_MOST_INPUTS = 6
_ROWS = 1 << _MOST_INPUTS
_ALL_ROWS = (1 << _ROWS) - 1
_INPUT_TABLES = [
    sum(1 << row for row in range(_ROWS) if (row >> place) & 1) for place in range(_MOST_INPUTS)
]
"""The truth table of each input. Input k is 1 in the rows whose number has bit k set."""

_MOST_NETS = 2000
"""One search stops after this many nets. That can miss a match, but never makes a false one."""


class Matcher:
    """Finds planned nodes among the `nets` of a file's `graph`."""

    def __init__(self, graph: Graph, nets: Iterable[int]) -> None:
        # For each net, the gates whose latest pin it is, each as (net, select, high, low). Nets
        # are visited in order, so a gate is then looked at once, after all its other pins.
        self._readers: dict[int, list[tuple[int, int, int, int]]] = defaultdict(list)
        for net in nets:
            if gate := graph.gates[net]:
                self._readers[max(gate) >> 1].append((net, *gate))

    def find(self, table: int, inputs: Sequence[Sequence[int]]) -> list[int]:
        """The file's literals that are proved equal to a node.

        Parameters
        ----------
        table
            The node's truth table.
        inputs
            For each of the node's inputs, the file's literals that are known to equal it.
        """
        tables = {0: 0}  # The truth table of each net so far. Net 0 is the constant 0.
        # The inputs need not be independent. Wherever a net gets two tables, the rows in which
        # they disagree cannot occur, and so do not count.
        possible_rows = _ALL_ROWS
        for literals, input_table in zip(inputs, _INPUT_TABLES, strict=False):
            for literal in literals:
                net_table = input_table ^ _ALL_ROWS if literal & 1 else input_table
                earlier_table = tables.setdefault(literal >> 1, net_table)
                possible_rows &= ~(earlier_table ^ net_table)

        waiting = list(tables)
        heapify(waiting)
        while waiting and len(tables) < _MOST_NETS:
            for net, select, high, low in self._readers.get(heappop(waiting), ()):
                if (select >> 1) in tables and (high >> 1) in tables and (low >> 1) in tables:
                    # Of a gate's pins, only `high` can be inverted.
                    select_table = tables[select >> 1]
                    high_table = tables[high >> 1]
                    if high & 1:
                        high_table ^= _ALL_ROWS
                    net_table = (select_table & high_table) | (~select_table & tables[low >> 1])
                    if net in tables:
                        possible_rows &= ~(tables[net] ^ net_table)
                    else:
                        tables[net] = net_table
                        heappush(waiting, net)

        wanted = _widened(table, len(inputs))
        found = []
        for net, net_table in tables.items():
            differing_rows = (net_table ^ wanted) & possible_rows
            if differing_rows == 0:
                found.append(2 * net)
            elif differing_rows == possible_rows:
                found.append(2 * net + 1)  # The net's complement equals the node.
        return found


@lru_cache(maxsize=1 << 14)
def _widened(table: int, input_count: int) -> int:
    """A truth table of fewer than six inputs, repeated to fill all the rows."""
    own_rows = 1 << input_count
    return sum(((table >> (row % own_rows)) & 1) << row for row in range(_ROWS))
