"""From wires, which are logic, to nets, which may carry a wire's complement."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from hwmad.logic.gates import Gates, cone
from hwmad.logic.tables import ones, variables

LOW, HIGH = 0, -1
"""The constant nets. Any other net has the number of its wire, or a number above every wire's."""


@dataclass(frozen=True, slots=True)
class Primitive:
    """A vendor's cell. Each port has a net for each bit, and `cells` is the number of logic cells that it takes."""

    kind: str
    parameters: Mapping[str, tuple[int, int] | str]
    """Each is text, or (value, width)."""
    inputs: Mapping[str, tuple[int, ...]]
    outputs: Mapping[str, tuple[int, ...]]
    cells: int = 1
    least_cells: int = 0
    """For a primitive of which a group of cells has only one: the cells of that group."""


class Nets:
    def __init__(self, gates: Gates) -> None:
        self._gates = gates
        self.carry_pins = gates.carry_pins
        self._spare = count(len(gates.gates))

    def spare(self) -> int:
        return next(self._spare)

    def inverted(self, wire: int) -> int:
        return self._gates.inverted.get(wire, 0)

    def carrying(self, literal: int) -> int:
        """The net of a literal whose wire has been given its polarity."""
        return (LOW, HIGH)[literal] if literal < 2 else literal >> 1

    def on(self, wire: int) -> int:
        """The literal that a wire's net carries."""
        return 2 * wire + self.inverted(wire)

    def table(self, literal: int, inputs: Sequence[int]) -> int:
        """A literal's truth table over some nets. It ignores constant ones and repeats, which can serve as padding."""
        every = ones(len(inputs))
        pairs = reversed(list(zip(inputs, variables(len(inputs)), strict=True)))
        known = {
            net: table ^ every * self.inverted(net)
            for net, table in pairs
            if net not in (LOW, HIGH)
        }
        return cone(self._gates.gates, literal, known, len(inputs))


def wires_of(literals: Iterable[int]) -> list[int]:
    """The distinct wires, in order, without the constant."""
    return [wire for wire in dict.fromkeys(literal >> 1 for literal in literals) if wire]


def padded(nets: Iterable[int], size: int) -> list[int]:
    return [*nets, *[LOW] * size][:size]


def ports(names: Iterable[str], nets: Iterable[int]) -> dict[str, tuple[int, ...]]:
    return {name: (net,) for name, net in zip(names, nets, strict=False)}
