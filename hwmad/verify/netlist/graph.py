"""Boolean logic as a graph of one kind of gate, the multiplexer. A literal is `2 * net + inverted`."""

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import lru_cache, reduce

from hwmad.logic.literals import FALSE, TRUE

Mux = tuple[int, int, int]
"""The literals `select`, `high` and `low` of `high if select else low`."""


class Graph:
    """Net 0 is the constant 0. Each other net is a leaf (None) or a gate on earlier nets, and no gate is made twice."""

    def __init__(self) -> None:
        self.gates: list[Mux | None] = [None]
        self._made: dict[Mux, int] = {}

    def leaves(self, count: int) -> list[int]:
        first = len(self.gates)
        self.gates += [None] * count
        return list(range(2 * first, 2 * (first + count), 2))

    def mux(self, select: int, high: int, low: int) -> int:
        if select & 1:
            select, high, low = select ^ 1, low, high
        if select == FALSE:
            return low
        if high ^ select < 2:
            high ^= select ^ 1
        if low ^ select < 2:
            low ^= select
        if high == low:
            return low
        inverted = low & 1
        gate = (select, high ^ inverted, low ^ inverted)
        if high | low == 1:
            return select ^ inverted
        literal = self._made.get(gate)
        if literal is None:
            literal = self._made[gate] = 2 * len(self.gates)
            self.gates.append(gate)
        return literal ^ inverted

    def both(self, a: int, b: int) -> int:
        return self.mux(a, b, FALSE)

    def either(self, a: int, b: int) -> int:
        return self.mux(a, TRUE, b)

    def xor(self, a: int, b: int) -> int:
        return self.mux(a, b ^ 1, b)

    def any(self, literals: Iterable[int]) -> int:
        return reduce(self.either, literals, FALSE)

    def differ(self, these: Iterable[int], those: Iterable[int]) -> int:
        return self.any(self.xor(a, b) for a, b in zip(these, those, strict=True))

    def choose(self, select: int, high: Iterable[int], low: Iterable[int]) -> list[int]:
        return [self.mux(select, a, b) for a, b in zip(high, low, strict=True)]

    def add(self, these: Iterable[int], those: Iterable[int], carry: int = FALSE) -> list[int]:
        """The sum of two words of one width, lowest bit first, and then the carry."""
        total = []
        for a, b in zip(these, those, strict=True):
            half = self.xor(a, b)
            total.append(self.xor(half, carry))
            carry = self.mux(half, carry, a)
        return [*total, carry]

    def lookup(self, table: int, inputs: Sequence[int]) -> int:
        """Bit i of `table`, where input k is bit k of i."""
        gates, result = _diagram(table, len(inputs))
        nets = [FALSE, *inputs]
        for select, high, low in gates:
            nets.append(self.mux(nets[select >> 1], nets[high >> 1] ^ high & 1, nets[low >> 1]))
        return nets[result >> 1] ^ result & 1

    def cone(self, roots: Iterable[int], stop: Container[int] = ()) -> list[int]:
        """The nets that the literals depend on, in order, looking no further back than the nets in `stop`."""
        gates, seen = self.gates, set()
        waiting = [root >> 1 for root in roots]
        while waiting:
            net = waiting.pop()
            if net not in seen:
                seen.add(net)
                if (gate := gates[net]) and net not in stop:
                    waiting += (gate[0] >> 1, gate[1] >> 1, gate[2] >> 1)
        return sorted(seen - {0})

    def support(self, roots: Iterable[int]) -> list[int]:
        """The leaves that the literals depend on, as literals."""
        return [2 * net for net in self.cone(roots) if self.gates[net] is None]

    def evaluate(self, roots: Sequence[int], leaves: Mapping[int, int]) -> list[int]:
        """The roots as 0 and 1, given those of the `leaves`, by literal. It follows only the chosen side of a gate."""
        values = {literal >> 1: value for literal, value in leaves.items()} | {0: FALSE}
        waiting = [root >> 1 for root in roots]
        while waiting:
            net = waiting[-1]
            if net in values:
                waiting.pop()
                continue
            gate = self.gates[net]
            assert gate, "the roots read a leaf that has no value"
            select, high, low = gate
            needed = select
            if select >> 1 in values:
                needed = high if values[select >> 1] ^ select & 1 else low
            if needed >> 1 in values:
                values[net] = values[needed >> 1] ^ needed & 1
            else:
                waiting.append(needed >> 1)
        return [values[root >> 1] ^ root & 1 for root in roots]

    def substitute(self, roots: Sequence[int], changes: Mapping[int, int]) -> list[int]:
        """The roots, with each literal in `changes` replaced."""
        new = {literal >> 1: value ^ literal & 1 for literal, value in changes.items()} | {0: FALSE}
        for net in self.cone(roots, new):
            if net not in new:
                gate = self.gates[net]
                new[net] = self.mux(*(new[pin >> 1] ^ pin & 1 for pin in gate)) if gate else 2 * net
        return [new[root >> 1] ^ root & 1 for root in roots]


def constant(value: int, width: int) -> list[int]:
    return [value >> bit & 1 for bit in range(width)]


@lru_cache(maxsize=1 << 14)
def _diagram(table: int, count: int) -> tuple[list[Mux], int]:
    """A table's decision diagram: its gates and its result, in a graph whose first leaves are the inputs."""
    graph = Graph()
    level = constant(table, 1 << count)
    for select in graph.leaves(count):
        level = graph.choose(select, level[1::2], level[::2])
    return [gate for gate in graph.gates if gate], level[0]
