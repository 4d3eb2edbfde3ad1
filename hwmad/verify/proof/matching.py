"""Find the nets of a file that carry a planned node, by enumerating the few nets that it reads."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from heapq import heapify, heappop, heappush

from hwmad.logic.literals import FALSE
from hwmad.verify.netlist.graph import Graph

_ALL = (1 << 64) - 1
_COLUMNS = [sum(1 << row for row in range(64) if row >> place & 1) for place in range(6)]
_MOST_NETS = 2000


class Matcher:
    def __init__(self, graph: Graph, nets: Iterable[int]) -> None:
        """`nets` are the ones that may be found."""
        # A gate is listed under its latest pin alone, so it is looked at once, after its other pins.
        self._readers: dict[int, list[tuple[int, int, int, int]]] = defaultdict(list)
        for net in nets:
            if gate := graph.gates[net]:
                self._readers[max(gate) >> 1].append((net, *gate))

    def find(self, table: int, inputs: Sequence[Sequence[int]]) -> list[int]:
        """The literals that equal `table` of the inputs whatever these are. Each input is a list of equal literals."""
        columns = {FALSE: 0}
        possible = _ALL  # The rows of the table that the file's own gates between the inputs do not rule out.
        for literals, column in zip(inputs, _COLUMNS, strict=False):
            for literal in literals:
                value = column ^ _ALL * (literal & 1)
                possible &= ~(columns.setdefault(literal >> 1, value) ^ value)
        waiting = list(columns)
        heapify(waiting)
        while waiting and len(columns) < _MOST_NETS:
            for net, select, high, low in self._readers.get(heappop(waiting), ()):
                if select >> 1 in columns and high >> 1 in columns and low >> 1 in columns:
                    chosen = columns[
                        select >> 1
                    ]  # A gate's select and low pins are never inverted.
                    value = (
                        chosen & (columns[high >> 1] ^ _ALL * (high & 1))
                        | ~chosen & columns[low >> 1]
                    )
                    if net in columns:
                        possible &= ~(columns[net] ^ value)
                    else:
                        columns[net] = value
                        heappush(waiting, net)
        wanted = _column(table, len(inputs))
        differences = ((net, (value ^ wanted) & possible) for net, value in columns.items())
        return [2 * net + bool(rows) for net, rows in differences if rows in (0, possible)]


@lru_cache(maxsize=1 << 14)
def _column(table: int, count: int) -> int:
    return sum((table >> row % (1 << count) & 1) << row for row in range(64))
