"""The logic under construction: gates as truth tables, and the carry chains among them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from hwmad.logic.facts import INPUT, Gate
from hwmad.logic.literals import is_constant, is_inverted, literal_of, wire_of
from hwmad.logic.tables import COPY, as_variables, compose, depends, inverse

_LARGEST_SUPPORT = 16


@dataclass(frozen=True, slots=True)
class CarryPlace:
    """One place of a carry chain, which is also called a link. Every attribute is in literals.

    Attributes
    ----------
    operands
        The bits that this place adds.
    select
        A function of the operands, which is 1 when the place propagates its carry in.
    data
        The carry out when it does not. It is a function of the operands, or else one of them.
    total
        The sum bit: `select ^ carry in`.
    carry
        The carry out: `carry in if select else data`.
    """

    operands: tuple[int, ...]
    select: int
    data: int
    total: int
    carry: int


@dataclass(frozen=True, slots=True)
class Chain:
    """An adder on the carry chain.

    Attributes
    ----------
    carry_in
        The literal that enters the lowest place.
    links
        The places, from the lowest up.
    inverted
        1 if the hardware carries complements. Inverting all of an adder's inputs inverts all of
        its outputs, so the planner picks the polarity that needs fewer inverters.
    """

    carry_in: int
    links: tuple[CarryPlace, ...]
    inverted: int

    @property
    def carries(self) -> tuple[int, ...]:
        """The literal that enters each place, and then the one that leaves the last."""
        return (self.carry_in, *(link.carry for link in self.links))

    @property
    def results(self) -> tuple[int, ...]:
        """The literals of the sum, lowest bit first."""
        return (*(link.total for link in self.links), self.links[-1].carry)


class Gates:
    """A list of gates that only grows. A gate's position in it is the number of its wire.

    A wire is a logical value, and its net is the metal that carries it, perhaps inverted. A lookup
    table reads and drives either polarity for nothing, but a carry chain cannot. So a net's
    polarity stays open until a chain or an output needs it one way.

    Attributes
    ----------
    input_width
        The bits of the input word, which are wires 1 and up. Wire 0 is the constant 0.
    gates
        The gate of each wire.
    depth
        How late each wire settles, in delays of one lookup table.
    inverted
        For each wire whose polarity is fixed: 1 if its net carries the complement, and else 0.
    chains
        The carry chains, whose wires are among the gates.
    carry_pins
        The wires that drive carry logic without passing a table: each pair of operands, and each
        carry in as a tuple of one. See `reserved`.
    bases
        For a wire that tests a threshold, some wires that it is a function of, least weight first.
        Thresholds on one number have the same base.
    """

    def __init__(self, input_width: int) -> None:
        self.input_width = input_width
        self.gates: list[Gate] = [((), 0), *[((), INPUT)] * input_width]
        self.depth = [0.0] * (1 + input_width)
        self.inverted = dict.fromkeys(range(1, 1 + input_width), 0)
        self.chains: list[Chain] = []
        self.carry_pins: set[tuple[int, ...]] = set()
        self.bases: dict[int, tuple[int, ...]] = {}
        self._literal_of_gate: dict[Gate, int] = {}
        # For a wire that is needed in both polarities, an equal literal with the opposite net.
        self._inverters: dict[int, int] = {}
        self._supports: dict[int, frozenset[int]] = {}

    def gate(self, table: int, *literals: int) -> int:
        """The literal of the function `table` of the `literals`.

        This is structural hashing: a function that exists already is not built again.
        """
        wires, table = _normalized(table, literals)

        # A gate is stored with 0 in its first row, so that it also serves for its complement.
        inverted = table & 1
        if len(wires) < 2:
            # The function is a constant, or else one wire.
            return literal_of(wires[0] if wires else 0, inverted)

        gate = wires, inverse(table, len(wires), inverted)
        if gate not in self._literal_of_gate:
            self._literal_of_gate[gate] = self._append(gate, delay=1)
        return literal_of(wire_of(self._literal_of_gate[gate]), inverted)

    def own_gate(self, table: int, *literals: int, delay: float) -> int:
        """The literal of a new wire for the function `table` of the `literals`.

        Unlike `gate`, it shares nothing, so it suits logic whose place in the hardware is fixed.
        `delay` is in delays of one lookup table.
        """
        return self._append(_normalized(table, literals), delay)

    def note_base(self, thresholds: Iterable[int], base: Iterable[int]) -> None:
        """Record that the literals `thresholds` are functions of the literals of a `base`."""
        wires = tuple(dict.fromkeys(wire_of(bit) for bit in base if not is_constant(bit)))
        for literal in thresholds:
            self.bases.setdefault(wire_of(literal), wires)

    def needs_inverter(self, literal: int, inverted: int) -> bool:
        """Whether `driven(literal, inverted)` would have to add an inverter."""
        # Sorting a heap calls this very often, so it spells out `wire_of` and `is_inverted`.
        wire = literal >> 1
        wanted = (literal & 1) ^ inverted
        return self.inverted.get(wire, wanted) != wanted and wire not in self._inverters

    def with_polarity(self, literal: int, inverted: int) -> int:
        """A literal equal to `literal`, whose net carries it, or its complement if `inverted`.

        This fixes the wire's polarity if it is still open, and adds an inverter if it is wrong.
        """
        if is_constant(literal):
            return literal

        wire = wire_of(literal)
        wanted = is_inverted(literal) ^ inverted
        if self.inverted.setdefault(wire, wanted) == wanted:
            return literal

        if wire not in self._inverters:
            self._inverters[wire] = self._copy(literal_of(wire), wanted)
        return literal_of(wire_of(self._inverters[wire]), is_inverted(literal))

    def reserve_carry_pins(self, literals: Sequence[int], inverted: int) -> tuple[int, ...]:
        """Like `driven`, for the `literals` of one carry cell whose chain is `inverted` or not.

        The results may come in another order. Their nets are distinct, and no other carry cell has
        the same nets in the same order. Yosys and nextpnr tell which table belongs with a carry by
        those nets, and fail on a wrong guess.
        """
        driven = sorted(self.with_polarity(literal, inverted) for literal in literals)
        if all(map(is_constant, driven)):
            return tuple(driven)

        if self._are_free(driven):
            chosen = driven
        elif self._are_free(driven[::-1]):
            chosen = driven[::-1]
        else:
            # A copy has a new net, which nothing else can have taken.
            chosen = [*driven[:-1], self._copy(driven[-1], inverted)]
        self.carry_pins.add(tuple(map(wire_of, chosen)))
        return tuple(chosen)

    def depth_of(self, literal: int) -> float:
        """How late the `literal` settles, in delays of one lookup table."""
        return self.depth[literal >> 1]  # This is a hot sort key, so it spells out `wire_of`.

    def support(self, wire: int) -> frozenset[int]:
        """The wires of the input word that the gates behind a `wire` read, or only some of many.

        Those are still too many for a table. Whole sets would take gigabytes for a long sum.
        """
        if wire not in self._supports:
            sources, table = self.gates[wire]
            own = [wire] if table == INPUT else []
            wires = frozenset(own).union(*map(self.support, sources))
            self._supports[wire] = frozenset(islice(wires, _LARGEST_SUPPORT))
        return self._supports[wire]

    def _are_free(self, literals: Sequence[int]) -> bool:
        wires = tuple(map(wire_of, literals))
        return wires not in self.carry_pins and len(set(wires)) == len(wires)

    def _copy(self, literal: int, inverted: int) -> int:
        """A new wire that equals the literal, and whose net carries its complement if inverted."""
        copy = self.own_gate(COPY, literal, delay=1)
        self.inverted[wire_of(copy)] = inverted
        return copy

    def _append(self, gate: Gate, delay: float) -> int:
        sources, _ = gate
        wire = len(self.gates)
        self.gates.append(gate)
        self.depth.append(max((self.depth[source] for source in sources), default=0) + delay)
        return literal_of(wire)


def _normalized(table: int, literals: Sequence[int]) -> Gate:
    """The same function, of distinct wires in rising order, each of which matters."""
    # Renumbering the wires from 0 lets all gates of the same pattern share one cached result.
    # Every gate passes through here, so it spells out the functions on literals.
    wires = sorted({literal >> 1 for literal in literals} | {0})
    renumbered = tuple([2 * wires.index(literal >> 1) + (literal & 1) for literal in literals])
    kept, table = _normalized_pattern(table, renumbered)
    return tuple([wires[number] for number in kept]), table


@lru_cache(maxsize=1 << 16)
def _normalized_pattern(table: int, literals: tuple[int, ...]) -> Gate:
    """`_normalized`, for literals whose wires are numbered with no gaps."""

    def table_over(wires: Sequence[int]) -> int:
        """The function's table with these wires as its inputs, and any others held at 0."""
        known = as_variables(wires)
        operands = tuple(
            inverse(known.get(wire_of(literal), 0), len(wires), is_inverted(literal))
            for literal in literals
        )
        return compose(table, operands, len(wires))

    wires = range(1, wire_of(max(literals, default=0)) + 1)
    whole = table_over(wires)
    kept = tuple(wire for index, wire in enumerate(wires) if depends(whole, index, len(wires)))
    return kept, table_over(kept)


def cone(
    gates: Sequence[Gate], literal: int, known: Mapping[int, int], inputs: int, reach: int = 64
) -> int:
    """The truth table of a literal, from the gates between it and some wires that are known.

    Parameters
    ----------
    gates
        The gate of each wire.
    literal
        The literal whose table is wanted.
    known
        The table of each wire at which the search stops.
    inputs
        The number of inputs of those tables, and of the result.
    reach
        The most gates in series between the literal and a known wire.

    Raises
    ------
    LookupError
        If the literal also depends on other bits of the input word, or lies out of reach.
    """
    tables = {0: 0, **known}

    def table_of(wire: int, reach: int) -> int:
        if wire not in tables:
            sources, table = gates[wire]
            if reach == 0 or table == INPUT:
                raise LookupError(wire)
            operands = tuple([table_of(source, reach - 1) for source in sources])
            tables[wire] = compose(table, operands, inputs)
        return tables[wire]

    return inverse(table_of(wire_of(literal), reach), inputs, is_inverted(literal))
