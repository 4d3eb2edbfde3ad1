"""Look one clock ahead in a netlist, from any state of its registers."""

from collections.abc import Sequence

from hwmad.verify.netlist.structure import Netlist

Condition = dict[int, int]
"""A kind of clock, given as the constants that some inputs and registers have on it."""


def registers_read(netlist: Netlist, literals: Sequence[int]) -> list[int]:
    """The leaves of the registers in `netlist` that the `literals` depend on."""
    return [leaf for leaf in netlist.graph.support(literals) if leaf in netlist.registers]


def next_values(netlist: Netlist, registers: Sequence[int], clock: Condition) -> list[int]:
    """What these `registers` of `netlist` hold after one `clock`, in terms of the present."""
    return netlist.graph.substitute([netlist.registers[leaf] for leaf in registers], clock)


def after(netlist: Netlist, literals: Sequence[int], clock: Condition) -> list[int]:
    """What these `literals` of `netlist` are after one `clock`, in terms of the present.

    Only the registers move on. So the answer is true only of literals that read no input.
    """
    registers = registers_read(netlist, literals)
    values = next_values(netlist, registers, clock)
    return netlist.graph.substitute(literals, dict(zip(registers, values, strict=True)))


def registers_feeding(netlist: Netlist, literals: Sequence[int], clock: Condition) -> list[int]:
    """The registers of `netlist` that can reach the `literals`, if `clock` repeats for ever."""
    found = registers_read(netlist, literals)
    newest = found
    while True:
        sources = registers_read(netlist, next_values(netlist, newest, clock))
        newest = sorted(set(sources) - set(found))
        if not newest:
            return found
        found = found + newest
