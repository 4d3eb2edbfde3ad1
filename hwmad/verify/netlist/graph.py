"""Boolean logic as a graph with one kind of gate, the multiplexer.

The graph is like an and-inverter graph. Each node is a *net*, and each edge is a literal: a net or
its complement, as in `hwmad.logic.literals`. A *leaf* is a net with no gate, such as an input or
the output of a register. A *word* is a list of literals, lowest bit first.

`mux`, `lookup`, `cone` and `substitute` run for each gate of a large core. For speed they spell out
`literal >> 1` (its net), `literal & 1` (whether it is inverted) and `literal ^ 1` (its complement).
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import lru_cache, reduce
from itertools import zip_longest

from hwmad.arithmetic import signed_width
from hwmad.logic.forms import Form
from hwmad.logic.literals import FALSE, TRUE, is_inverted, literal_of, negate, wire_of

Mux = tuple[int, int, int]
"""The literals `select`, `high` and `low` of the gate `high if select else low`."""


class Graph:
    """A growing graph of multiplexers, in which no gate is made twice (structural hashing).

    Attributes
    ----------
    gates
        The gate of each net, or None for a leaf. Net 0 is the constant 0. A gate reads only
        earlier nets, and its `select` and `low` pins are never inverted.
    """

    def __init__(self) -> None:
        self.gates: list[Mux | None] = [None]
        self._literal_of_gate: dict[Mux, int] = {}

    def leaves(self, count: int) -> list[int]:
        """Add `count` leaves, and return their literals."""
        first = len(self.gates)
        self.gates += [None] * count
        return list(range(literal_of(first), literal_of(first + count), 2))

    def mux(self, select: int, high: int, low: int) -> int:
        """The literal of `high if select else low`. A gate is added only if one is needed."""
        if select & 1:
            select ^= 1
            high, low = low, high
        if select == FALSE:
            return low

        # A branch that reads the select is a constant: the select is 1 whenever `high` is chosen,
        # and 0 whenever `low` is. Two literals of one net differ in their lowest bit at most.
        if (high ^ select) < 2:
            high = TRUE if high == select else FALSE
        if (low ^ select) < 2:
            low = FALSE if low == select else TRUE
        if high == low:
            return low

        # An inversion of `low` moves to the output, so that a gate and its complement are one net.
        inverted = low & 1
        if high <= TRUE and low <= TRUE:
            return select ^ inverted
        gate = (select, high ^ inverted, low ^ inverted)
        literal = self._literal_of_gate.get(gate)
        if literal is None:
            literal = self._literal_of_gate[gate] = 2 * len(self.gates)
            self.gates.append(gate)
        return literal ^ inverted

    def both(self, a: int, b: int) -> int:
        """The AND of `a` and `b`."""
        return self.mux(a, b, FALSE)

    def either(self, a: int, b: int) -> int:
        """The OR of `a` and `b`."""
        return self.mux(a, TRUE, b)

    def xor(self, a: int, b: int) -> int:
        """The XOR of `a` and `b`."""
        return self.mux(a, negate(b), b)

    def any(self, literals: Iterable[int]) -> int:
        """The OR of all the `literals`."""
        return reduce(self.either, literals, FALSE)

    def differ(self, these: Iterable[int], those: Iterable[int]) -> int:
        """The miter of the words `these` and `those`: a literal that is 1 if they differ."""
        return self.any(self.xor(a, b) for a, b in zip(these, those, strict=True))

    def choose(self, select: int, high: Iterable[int], low: Iterable[int]) -> list[int]:
        """The word `high` if `select` is 1, and otherwise the word `low`."""
        return [self.mux(select, a, b) for a, b in zip(high, low, strict=True)]

    def add(self, these: Sequence[int], those: Sequence[int], carry: int = FALSE) -> list[int]:
        """The sum of `carry` and the equally wide words `these` and `those`, at that width."""
        total = []
        for a, b in zip(these, those, strict=True):
            propagate = self.xor(a, b)
            total.append(self.xor(propagate, carry))
            carry = self.mux(propagate, carry, a)
        return total

    def bits_of(self, form: Form) -> list[int]:
        """The exact value of a `form` over this graph's nets, in two's complement."""
        width = signed_width(*form.bounds())
        columns: list[list[int]] = [[] for _ in range(width)]
        for net, coefficient in sorted(form.coefficients.items()):
            # -c·x is c·(1 - x) - c. All those -c together with the constant are the lowest value.
            literal = negate(literal_of(net), when=coefficient < 0)
            for column, is_set in zip(columns, constant(abs(coefficient), width), strict=True):
                column += [literal] * is_set

        lowest, _ = form.bounds()
        rows = [*zip_longest(*columns, fillvalue=FALSE), constant(lowest, width)]
        return list(reduce(self.add, rows))

    def lookup(self, table: int, inputs: Sequence[int]) -> int:
        """The output of a LUT: bit i of `table`, where `inputs[k]` is bit k of i."""
        gates, result = _decision_diagram(table, len(inputs))
        copies = [FALSE, *inputs]  # This graph's literal for each net of the diagram.
        for select, high, low in gates:
            high_copy = copies[high >> 1] ^ (high & 1)
            copies.append(self.mux(copies[select >> 1], high_copy, copies[low >> 1]))
        return copies[result >> 1] ^ (result & 1)

    def cone(self, roots: Iterable[int], stop: Container[int] = ()) -> list[int]:
        """The fan-in cone of the literals `roots`: the nets that they depend on, in order.

        It includes the nets in `stop` that it meets, but does not look behind them. It leaves out
        the constant.
        """
        gates = self.gates
        seen = set()
        waiting = [root >> 1 for root in roots]
        while waiting:
            net = waiting.pop()
            if net not in seen:
                seen.add(net)
                gate = gates[net]
                if gate and net not in stop:
                    select, high, low = gate
                    waiting += (select >> 1, high >> 1, low >> 1)
        return sorted(seen - {0})

    def gateless(self, roots: Iterable[int]) -> list[int]:
        """The nets with no gate that the literals `roots` depend on, as literals."""
        return [literal_of(net) for net in self.cone(roots) if self.gates[net] is None]

    def support(self, roots: Iterable[int]) -> list[int]:
        """The leaves that the literals `roots` depend on. Here, every net with no gate is one."""
        return self.gateless(roots)

    def sources(self, net: int) -> Sequence[int]:
        """The literals that `net` reads. A leaf has none."""
        return self.gates[net] or ()

    def dependents(self, nets: Iterable[int], leaves: Iterable[int]) -> set[int]:
        """The nets of the literals `leaves`, and those of the ordered `nets` that depend on one."""
        found = set(map(wire_of, leaves))
        for net in nets:
            if any((pin >> 1) in found for pin in self.sources(net)):
                found.add(net)
        return found

    def pins(self) -> Iterable[Sequence[int]]:
        """For each gate, the literals that it reads."""
        return filter(None, self.gates)

    def evaluate(self, roots: Sequence[int], leaves: Mapping[int, int]) -> list[int]:
        """The value, 0 or 1, of each literal in `roots`, given a value for each of the `leaves`.

        Only the chosen branch of each gate is followed, so most of a large cone is never visited.
        """
        values = {wire_of(leaf): value for leaf, value in leaves.items()}
        values[0] = FALSE
        waiting = [wire_of(root) for root in roots]
        while waiting:
            net = waiting[-1]
            if net in values:
                waiting.pop()
                continue
            gate = self.gates[net]
            assert gate, "the roots read a leaf that has no value"

            # A gate needs its select first, and then the branch that the select chooses. This
            # runs for each beat of a sample, so it too spells out the operations on literals.
            select, high, low = gate
            needed = select
            if (select >> 1) in values:
                needed = high if values[select >> 1] ^ (select & 1) else low
            if (needed >> 1) in values:
                values[net] = values[needed >> 1] ^ (needed & 1)
            else:
                waiting.append(needed >> 1)
        return [translate(root, values) for root in roots]

    def simulate(self, nets: Iterable[int], leaves: Mapping[int, int]) -> "Columns":
        """The values of the ordered `nets` in many cases at once, given those of the `leaves`.

        A value is an integer with a bit for each case. A leaf that is not given is 0.
        """
        values = {wire_of(leaf): value for leaf, value in leaves.items()}
        values[0] = 0
        for net in nets:
            if gate := self.gates[net]:
                select, high, low = gate
                differs = values[high >> 1] ^ -(high & 1) ^ values[low >> 1]
                values[net] = values[low >> 1] ^ (values[select >> 1] & differs)
            else:
                values.setdefault(net, 0)
        return Columns(values)

    def substitute(self, roots: Sequence[int], changes: Mapping[int, int]) -> list[int]:
        """Copies of the literals `roots`, with each key of `changes` replaced by its value.

        All the changes are made at once, so a replacement is not itself changed.
        """
        copies = {old >> 1: new ^ (old & 1) for old, new in changes.items()}
        return self.copy_into(self, roots, copies)

    def copy_into(self, target: "Graph", roots: Sequence[int], copies: dict[int, int]) -> list[int]:
        """Copies of the literals `roots` in the graph `target`, which may be of another kind.

        `copies` has the literal there of some nets, and gains those of the rest of the cone. In
        another graph, a leaf with no copy becomes a new leaf.
        """
        copies[0] = FALSE
        for net in self.cone(roots, stop=copies):
            if net in copies:
                continue
            if gate := self.gates[net]:
                select, high, low = gate
                copies[net] = target.mux(
                    copies[select >> 1] ^ (select & 1),
                    copies[high >> 1] ^ (high & 1),
                    copies[low >> 1] ^ (low & 1),
                )
            else:
                self._copy_gateless(target, net, copies)
        return [copies[root >> 1] ^ (root & 1) for root in roots]

    def _copy_gateless(self, target: "Graph", net: int, copies: dict[int, int]) -> None:
        """Give a net with no gate its entry in the `copies` of `copy_into`."""
        copies[net] = 2 * net if target is self else target.leaves(1)[0]


class Columns:
    """The result of `Graph.simulate`, from the `values` of the nets. It is indexed by literals."""

    def __init__(self, values: dict[int, int]) -> None:
        self._values = values

    def __getitem__(self, literal: int) -> int:
        """The literal's value in each case. Past the last case, the bits mean nothing."""
        return self._values[literal >> 1] ^ -(literal & 1)


def translate(literal: int, by_net: Mapping[int, int] | Sequence[int]) -> int:
    """What `literal` becomes when each net is replaced by its literal in `by_net`."""
    return negate(by_net[wire_of(literal)], is_inverted(literal))


def uninverted(literal: int) -> int:
    """The literal of the net that `literal` reads, without any inversion."""
    return literal_of(wire_of(literal))


def constant(value: int, width: int) -> list[int]:
    """The lowest `width` bits of `value`, as a word of FALSE and TRUE."""
    return [(value >> place) & 1 for place in range(width)]


def resized(word: Sequence[int], width: int, *, signed: bool) -> list[int]:
    """A `word` cut or extended to `width` bits: with its top bit if it is `signed`, or with 0."""
    fill = word[-1] if signed and word else FALSE
    return [*word[:width], *[fill] * (width - len(word))]


@lru_cache(maxsize=1 << 14)
def _decision_diagram(table: int, input_count: int) -> tuple[list[Mux], int]:
    """The gates and the result of a truth table, in a graph whose first leaves are its inputs."""
    graph = Graph()
    level = constant(table, 1 << input_count)
    for select in graph.leaves(input_count):
        level = graph.choose(select, high=level[1::2], low=level[::2])
    return [gate for gate in graph.gates if gate], level[0]
