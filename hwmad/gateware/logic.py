"""A planned circuit as an Amaranth component."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any, Protocol, Self, TypeVar

from amaranth import Cat, Const, Instance, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwmad.circuit.circuit import Circuit, Node
from hwmad.gateware.widths import check_result_width
from hwmad.logic.literals import is_inverted, wire_of
from hwmad.logic.nets import HIGH, LOW, Primitive
from hwmad.logic.tables import cofactors, ones

MOST_BITWISE_INPUTS = 3
"""A gate with more inputs is written as a lookup in a constant, not with bitwise operators."""
VECTOR_BITS = 32
"""Registers, and gates of one kind, are written as vectors of this many bits, which export quickly.
Wider vectors would slow event-driven simulators."""

_Bundle = tuple[Node, ...]
"""Gates that read the same wires, such as the sum and the carry of a full adder."""


class _Bits(Protocol):
    """Anything that has the bitwise operators, such as an Amaranth value."""

    def __invert__(self) -> Self: ...
    def __and__(self, other: Self) -> Self: ...
    def __or__(self, other: Self) -> Self: ...
    def __xor__(self, other: Self) -> Self: ...


_Operand = TypeVar("_Operand", bound=_Bits)


class Logic(wiring.Component):
    """The gates and the pipeline registers of a planned circuit.

    Its latency is `circuit.stages` enabled clocks of the `sync` domain, and it takes an input on
    every enabled clock. With no stages it is combinational. Its registers have no reset.

    Parameters
    ----------
    circuit
        The circuit to build.

    Attributes
    ----------
    x : In(circuit.input_width)
        The input word.
    y : Out(len(circuit.outputs))
        The output word.
    en : In(1)
        The clock enable of every register. It is present only if there are stages, and then the
        component is a `Datapath`.
    """

    def __init__(self, circuit: Circuit) -> None:
        check_result_width(len(circuit.outputs))
        self.circuit = circuit

        members = {"x": In(circuit.input_width), "y": Out(len(circuit.outputs))}
        if circuit.stages:
            members["en"] = In(1)
        super().__init__(members)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        circuit = self.circuit
        writer = _Writer(m, circuit, self.x)
        for stage in range(max(1, circuit.stages)):
            writer.add_logic(stage)
            if circuit.stages:
                writer.add_registers(stage, self.en)
        m.d.comb += self.y.eq(Cat(writer.value_of(literal) for literal in circuit.outputs))
        return m


class _Writer:
    """Adds a circuit to a module, one stage after another."""

    def __init__(self, m: Module, circuit: Circuit, x: Value) -> None:
        self._m = m
        self._circuit = circuit
        self._is_portable = circuit.fabric.primitives is None
        self._nodes = {node.wire: node for node in circuit.nodes} if self._is_portable else {}

        # What carries each wire in the stage that is being written. Wire 1 + i is input bit i.
        self._nets: dict[int, Value] = {LOW: Const(0, 1), HIGH: Const(1, 1)}
        self._nets.update((1 + bit, x[bit]) for bit in circuit.used_inputs)

    def add_logic(self, stage: int) -> None:
        """Add the stage's blocks, as plain gates or as the vendor's primitives."""
        circuit = self._circuit
        blocks = [index for index, place in enumerate(circuit.block_stages) if place == stage]
        if self._is_portable:
            for alike in self._bundles_by_kind(blocks):
                self._add_gates(alike)
        else:
            self._add_primitives([cell for index in blocks for cell in circuit.primitives[index]])

    def add_registers(self, stage: int, enable: Value) -> None:
        """End the stage with a register for each wire that is read later."""
        held = [wire for wire, stages in self._circuit.lifetimes.items() if stage in stages]
        for first in range(0, len(held), VECTOR_BITS):
            wires = held[first : first + VECTOR_BITS]
            register = Signal(len(wires), name=f"r{stage}_{wires[0]}", reset_less=True)
            self._m.d.sync += register.eq(Mux(enable, self._vector(wires), register))
            self._nets.update(zip(wires, register, strict=True))

    def value_of(self, literal: int) -> Value:
        """A literal's value. The hardware may carry the complement of its wire."""
        wire = wire_of(literal)
        carried_inverted = self._circuit.gates.inverted.get(wire, 0)
        net = self._nets[wire]
        return net if is_inverted(literal) == carried_inverted else ~net

    def _add_primitives(self, primitives: Sequence[Primitive]) -> None:
        # All outputs are declared first, since a primitive may read one that comes after it.
        for primitive in primitives:
            for port in primitive.outputs.values():
                for net in port:
                    self._nets[net] = Signal(name=f"n{net}")

        for primitive in primitives:
            arguments = []
            for name, value in primitive.parameters.items():
                arguments.append(("p", name, value if isinstance(value, str) else Const(*value)))
            for direction, ports in (("i", primitive.inputs), ("o", primitive.outputs)):
                for name, port in ports.items():
                    connected = self._nets[port[0]] if len(port) == 1 else self._vector(port)
                    arguments.append((direction, name, connected))

            first_output = next(iter(primitive.outputs.values()))
            self._m.submodules[f"c{first_output[0]}"] = Instance(primitive.kind, *arguments)

    def _bundles_by_kind(self, blocks: Sequence[int]) -> list[list[_Bundle]]:
        """Sort the gates of some blocks into lists of bundles that can form one vector.

        Those have the same truth tables, and are on the same level, so that none reads another.
        """
        kinds = defaultdict(list)
        for index in blocks:
            block = self._circuit.blocks[index]
            gates = [self._nodes[wire] for wire in block.outputs]
            for inputs, group in groupby(gates, key=lambda gate: gate.inputs):
                bundle = tuple(group)
                tables = tuple(gate.table for gate in bundle)
                kinds[block.level, len(inputs), tables].append(bundle)
        return list(kinds.values())

    def _add_gates(self, alike: Sequence[_Bundle]) -> None:
        a_gate = alike[0][0]
        if len(a_gate.inputs) > MOST_BITWISE_INPUTS:
            for bundle in alike:
                self._add_lookups(bundle)
        else:
            for first in range(0, len(alike), VECTOR_BITS):
                self._add_bitwise(alike[first : first + VECTOR_BITS])

    def _add_lookups(self, bundle: _Bundle) -> None:
        """Write each gate as its truth table, indexed by its inputs."""
        row = self._vector(bundle[0].inputs)
        for gate in bundle:
            table = Const(gate.table, 1 << len(gate.inputs))
            self._nets[gate.wire] = self._named(table.bit_select(row, 1), f"n{gate.wire}")

    def _add_bitwise(self, bundles: Sequence[_Bundle]) -> None:
        """Write bundles of one kind as operations on vectors that have a bit for each bundle."""
        first_wire = bundles[0][0].wire
        inputs_by_bundle = [bundle[0].inputs for bundle in bundles]
        operands = [
            self._named(self._vector(wires), f"i{first_wire}_{position}")
            for position, wires in enumerate(zip(*inputs_by_bundle, strict=True))
        ]

        # First gate 0 of every bundle, then gate 1, and so on.
        for gates in zip(*bundles, strict=True):
            expression = bitwise_expression(gates[0].table, operands, zero=Const(0, len(gates)))
            signal = self._named(expression, f"n{gates[0].wire}")
            bits = signal if len(gates) > 1 else [signal]
            self._nets.update(zip((gate.wire for gate in gates), bits, strict=True))

    def _vector(self, wires: Sequence[int]) -> Value:
        return Cat(self._nets[wire] for wire in wires)

    def _named(self, value: Value, name: str) -> Signal:
        signal = Signal(len(value), name=name)
        self._m.d.comb += signal.eq(value)
        return signal


def bitwise_expression(table: int, operands: Sequence[_Operand], zero: _Operand) -> _Operand:
    """A truth table applied bit by bit to `operands` as wide as `zero`, by Shannon expansion.

    The general form is `(select & high) | (~select & low)`, where `select` is the last operand, and
    `high` and `low` are the table's cofactors. Most gates have one of the shorter forms.
    """
    if table == 0:
        return zero
    if table == ones(len(operands)):
        return ~zero

    *others, select = operands
    low, high = cofactors(table, len(operands))
    always = ones(len(others))

    def expand(cofactor: int) -> _Operand:
        return bitwise_expression(cofactor, others, zero)

    if low == high:
        return expand(low)  # The table ignores this operand.
    if _implies(high, low):
        # The output only falls as the operand rises, so it only rises with its complement.
        low, high = high, low
        select = ~select

    if low == 0 and high == always:
        return select
    if low == (high ^ always):
        return select ^ expand(low)  # The cofactors are each other's complement.

    when_high = select if high == always else (select & expand(high))
    if low == 0:
        return when_high
    if _implies(low, high):
        return when_high | expand(low)
    return when_high | (~select & expand(low))


def _implies(table: int, other: int) -> bool:
    """Whether `other` is 1 in every row in which `table` is."""
    return (table & ~other) == 0
