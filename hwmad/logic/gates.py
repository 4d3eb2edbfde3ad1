"""The logic under construction: gates as truth tables, with equal gates made once, and hints for carry chains."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from hwmad.logic.facts import INPUT, Gate
from hwmad.logic.tables import COPY, compose, depends, ones, variables


@dataclass(frozen=True, slots=True)
class CarryPlace:
    """One place of a carry chain, in literals: `total = select ^ carry in`, `carry = carry in if select else data`.

    `select` and `data` are functions of the `operands`.
    """

    operands: tuple[int, ...]
    select: int
    data: int
    total: int
    carry: int


@dataclass(frozen=True, slots=True)
class Chain:
    """Links from the lowest place up. An adder is self-dual, so an `inverted` chain carries complements."""

    carry_in: int
    links: tuple[CarryPlace, ...]
    inverted: int

    @property
    def carries(self) -> tuple[int, ...]:
        """What enters each link, and then what leaves the last."""
        return (self.carry_in, *(link.carry for link in self.links))

    @property
    def results(self) -> tuple[int, ...]:
        """The bits of the sum."""
        return (*(link.total for link in self.links), self.links[-1].carry)


class Gates:
    """A table of gates by wire, which only grows.

    A lookup table reads and drives either polarity for nothing, but a carry chain cannot. `inverted` says, for
    each wire whose polarity is settled, whether its net carries the complement. `carry_pins` has the wires that
    drive the plain pins of chains: each pair of operands, and each carry in.
    """

    def __init__(self, input_width: int) -> None:
        self.input_width = input_width
        self.gates: list[Gate] = [((), 0), *[((), INPUT)] * input_width]
        self.depth = [0.0] * (1 + input_width)
        self.inverted = dict.fromkeys(range(1, 1 + input_width), 0)
        self.chains: list[Chain] = []
        self.carry_pins: set[tuple[int, ...]] = set()
        self._known: dict[Gate, int] = {}
        self._inverters: dict[int, int] = {}

    def gate(self, table: int, *literals: int) -> int:
        """The literal of a function, which is an existing one wherever it can be."""
        wires, table = _normalized(table, literals)
        inverted = table & 1
        gate = wires, table ^ ones(len(wires)) * inverted
        if len(wires) < 2:
            return 2 * sum(wires) + inverted
        if gate not in self._known:
            self._known[gate] = self._append(gate, 1)
        return self._known[gate] + inverted

    def own_gate(self, table: int, *literals: int, delay: float) -> int:
        """The literal of a new wire, for a function whose place in the hardware is fixed."""
        return self._append(_normalized(table, literals), delay)

    def lacks(self, literal: int, inverted: int) -> bool:
        """Would a net that carries the literal, or its complement if `inverted`, cost an inverter?"""
        wanted = literal & 1 ^ inverted
        return (
            self.inverted.get(literal >> 1, wanted) != wanted
            and literal >> 1 not in self._inverters
        )

    def driven(self, literal: int, inverted: int) -> int:
        """An equal literal whose net carries it, or its complement if `inverted`."""
        wire, wanted = literal >> 1, literal & 1 ^ inverted
        if wire == 0 or self.inverted.setdefault(wire, wanted) == wanted:
            return literal
        if wire not in self._inverters:
            self._inverters[wire] = self._copy(2 * wire, wanted)
        return self._inverters[wire] | literal & 1

    def reserved(self, literals: Sequence[int], inverted: int) -> tuple[int, ...]:
        """Equal literals, in any order, whose nets are distinct and drive no other plain pins in that order.

        Yosys and nextpnr tell which table belongs with a carry by these nets, and fail on a wrong guess.
        """
        driven = sorted(self.driven(literal, inverted) for literal in literals)
        for order in (driven, driven[::-1]):
            wires = tuple(literal >> 1 for literal in order)
            if not any(wires) or (wires not in self.carry_pins and len(set(wires)) == len(wires)):
                break
        else:
            order = [*driven[:-1], self._copy(driven[-1], inverted)]
        if max(order) > 1:
            self.carry_pins.add(tuple(literal >> 1 for literal in order))
        return tuple(order)

    def _copy(self, literal: int, inverted: int) -> int:
        copy = self.own_gate(COPY, literal, delay=1)
        self.inverted[copy >> 1] = inverted
        return copy

    def depth_of(self, literal: int) -> float:
        return self.depth[literal >> 1]

    def _append(self, gate: Gate, delay: float) -> int:
        self.gates.append(gate)
        self.depth.append(max((self.depth[wire] for wire in gate[0]), default=0) + delay)
        return 2 * (len(self.gates) - 1)


def _normalized(table: int, literals: Sequence[int]) -> Gate:
    """The same function of distinct wires in rising order, each of which matters."""
    wires = sorted({literal >> 1 for literal in literals} | {0})
    kept, table = _rewired(
        table, tuple(2 * wires.index(literal >> 1) + (literal & 1) for literal in literals)
    )
    return tuple(wires[index] for index in kept), table


@lru_cache(maxsize=1 << 16)
def _rewired(table: int, literals: tuple[int, ...]) -> Gate:
    def over(wires: Sequence[int]) -> int:
        values = dict(zip(wires, variables(len(wires)), strict=True))
        operands = tuple(
            values.get(literal >> 1, 0) ^ ones(len(wires)) * (literal & 1) for literal in literals
        )
        return compose(table, operands, len(wires))

    count = max(literals, default=0) >> 1
    whole = over(range(1, count + 1))
    kept = tuple(index + 1 for index in range(count) if depends(whole, index, count))
    return kept, over(kept)


def cone(
    gates: Sequence[Gate], literal: int, known: Mapping[int, int], inputs: int, reach: int = 64
) -> int:
    """The truth table of a literal, from the tables of the `known` wires, which are over `inputs` inputs.

    Raises LookupError if the literal also depends on others, or lies more than `reach` gates from them.
    """
    values = {0: 0, **known}

    def value(wire: int, reach: int) -> int:
        if wire not in values:
            sources, table = gates[wire]
            if reach == 0 or table == INPUT:
                raise LookupError(wire)
            values[wire] = compose(
                table, tuple(value(source, reach - 1) for source in sources), inputs
            )
        return values[wire]

    return value(literal >> 1, reach) ^ ones(inputs) * (literal & 1)
