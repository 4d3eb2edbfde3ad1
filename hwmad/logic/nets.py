"""From wires, which are logical values, to nets, which join a vendor's cells.

A wire's net has the wire's number, and may carry the wire's complement. A net that belongs to no
wire has a number above every wire's.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from hwmad.logic.gates import Gates, cone
from hwmad.logic.literals import FALSE, TRUE, literal_of, wire_of
from hwmad.logic.tables import inverse, variables

LOW = 0
"""The net that is always 0. It belongs to wire 0."""
HIGH = -1
"""The net that is always 1. It cannot be numbered 1, as that is the first input's net."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Primitive:
    """One instance of a vendor's cell.

    Attributes
    ----------
    kind
        The name of its module, such as SB_LUT4.
    parameters
        Its Verilog parameters. Each is text, or a (value, width) pair.
    inputs, outputs
        For each port, the net of each bit.
    cells
        The logic cells that it adds to the count.
    least_cells
        If a group of cells has only one such primitive, the cells of that group. The whole design
        takes at least the sum of these. A slice of four sites has one CARRY4, for example.
    """

    kind: str
    parameters: Mapping[str, tuple[int, int] | str]
    inputs: Mapping[str, tuple[int, ...]]
    outputs: Mapping[str, tuple[int, ...]]
    cells: int = 1
    least_cells: int = 0


class Nets:
    """The nets of one pipeline stage, as a family needs them to make its primitives.

    Parameters
    ----------
    gates
        The finished gates.
    unused_numbers
        Numbers above every wire's. All stages draw from the same iterator.

    Attributes
    ----------
    carry_pins
        The nets that drive carry logic directly, as in `Gates.carry_pins`.
    idle_luts
        The cells so far whose carry logic is in use, and whose LUT is not. The key is the nets of
        the two operands, and the value is the net of the carry in.
    """

    def __init__(self, gates: Gates, unused_numbers: Iterator[int]) -> None:
        self._gates = gates
        self._unused_numbers = unused_numbers
        self.carry_pins = gates.carry_pins
        self.idle_luts: dict[tuple[int, ...], int] = {}

    def spare(self) -> int:
        """A new net that belongs to no wire."""
        return next(self._unused_numbers)

    def inverted(self, wire: int) -> int:
        """1 if the net of this `wire` carries its complement, and otherwise 0."""
        return self._gates.inverted.get(wire, 0)

    def net_of(self, literal: int) -> int:
        """The net that carries a `literal`. `Gates.driven` must have made sure that one does."""
        if literal == FALSE:
            return LOW
        if literal == TRUE:
            return HIGH
        return wire_of(literal)

    def literal_on(self, wire: int) -> int:
        """The literal that the net of this `wire` carries."""
        return literal_of(wire, self.inverted(wire))

    def table(self, literal: int, inputs: Sequence[int]) -> int:
        """The truth table of a `literal`, for a LUT whose pins have the nets `inputs`.

        It ignores each pin whose net is a constant or a repeat, so those can serve as padding.
        """
        pins = len(inputs)
        known: dict[int, int] = {}
        for net, variable in zip(inputs, variables(pins), strict=True):
            if net not in (LOW, HIGH) and net not in known:
                known[net] = inverse(variable, pins, self.inverted(net))
        return cone(self._gates.gates, literal, known, pins)


def wires_of(literals: Iterable[int]) -> list[int]:
    """The distinct wires of the `literals`, in their first order, without the constant."""
    return [wire for wire in dict.fromkeys(map(wire_of, literals)) if wire != 0]


def padded(nets: Iterable[int], size: int) -> list[int]:
    """The `nets`, followed by LOW until there are `size` of them."""
    return [*nets, *[LOW] * size][:size]


def ports(names: Iterable[str], nets: Iterable[int]) -> dict[str, tuple[int, ...]]:
    """One-bit ports that join the `names` to the `nets`. Names that are left over get no port."""
    return {name: (net,) for name, net in zip(names, nets, strict=False)}
