"""A planned circuit as an Amaranth component."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from amaranth import Cat, Const, Instance, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwmad.circuit.circuit import Circuit, Node
from hwmad.gateware.widths import check_width
from hwmad.logic.nets import HIGH, LOW, Primitive
from hwmad.logic.tables import cofactors, ones

_MOST_BITWISE = 3
"""A gate with more inputs is written as a lookup in a constant."""
_LANES = 32
"""Gates of one kind are written as vectors, which export quickly. Wider ones would slow event-driven simulators."""


class Logic(wiring.Component):
    """The encoder, the Adalines and the readout of a circuit, all in parallel.

    Ports: the input word `x` and the output word `y`. With stages there is also `en`, the clock enable of every
    register, and `y` answers `x` after `circuit.stages` enabled clocks of the `sync` domain. There is no reset.
    """

    def __init__(self, circuit: Circuit) -> None:
        check_width(
            len(circuit.outputs),
            "the result",
            "leave out --scores, or use fewer units in the last layer",
        )
        self.circuit = circuit
        enable = {"en": In(1)} if circuit.stages else {}
        super().__init__({"x": In(circuit.input_width), "y": Out(len(circuit.outputs)), **enable})

    def elaborate(self, platform: Any) -> Module:
        m, circuit = Module(), self.circuit
        nets = {LOW: Const(0, 1), HIGH: Const(1, 1)} | {
            1 + bit: self.x[bit] for bit in circuit.used_inputs
        }
        nodes = {} if circuit.fabric.primitives else {node.wire: node for node in circuit.nodes}
        for stage in range(max(1, circuit.stages)):
            indices = [index for index, place in enumerate(circuit.block_stages) if place == stage]
            _instantiate(
                m, [primitive for index in indices for primitive in circuit.primitives[index]], nets
            )
            kinds = defaultdict(list)
            for block in (circuit.blocks[index] for index in indices if nodes):
                for inputs, group in groupby(
                    (nodes[wire] for wire in block.outputs), key=lambda node: node.inputs
                ):
                    gates = tuple(group)
                    kinds[block.level, len(inputs), *(gate.table for gate in gates)].append(gates)
            for alike in kinds.values():
                _write_gates(m, alike, nets)
            held = [wire for wire, stages in circuit.lifetimes.items() if stage in stages]
            for first in range(0, len(held), _LANES):
                wires = held[first : first + _LANES]
                register = Signal(len(wires), name=f"r{stage}_{wires[0]}", reset_less=True)
                m.d.sync += register.eq(Mux(self.en, Cat(nets[wire] for wire in wires), register))
                nets.update(zip(wires, register, strict=True))
        bits = [
            (nets[literal >> 1], literal & 1 ^ circuit.gates.inverted.get(literal >> 1, 0))
            for literal in circuit.outputs
        ]
        m.d.comb += self.y.eq(Cat(~net if inverted else net for net, inverted in bits))
        return m


def _instantiate(m: Module, primitives: Sequence[Primitive], nets: dict[int, Value]) -> None:
    for primitive in primitives:
        nets.update(
            (net, Signal(name=f"n{net}")) for port in primitive.outputs.values() for net in port
        )
    for primitive in primitives:
        connections = [
            ("p", name, value if isinstance(value, str) else Const(*value))
            for name, value in primitive.parameters.items()
        ]
        for way, ports in (("i", primitive.inputs), ("o", primitive.outputs)):
            for name, port in ports.items():
                connections.append(
                    (way, name, nets[port[0]] if len(port) == 1 else Cat(nets[net] for net in port))
                )
        m.submodules[f"c{next(iter(primitive.outputs.values()))[0]}"] = Instance(
            primitive.kind, *connections
        )


def _write_gates(m: Module, alike: Sequence[tuple[Node, ...]], nets: dict[int, Value]) -> None:
    """Each item has gates with common inputs, such as a full adder's two, and all items have the same truth tables."""
    inputs = len(alike[0][0].inputs)
    lanes = _LANES if inputs <= _MOST_BITWISE else 1
    for first in range(0, len(alike), lanes):
        columns = list(zip(*alike[first : first + lanes], strict=True))
        pins = list(zip(*(node.inputs for node in columns[0]), strict=True))
        if lanes == 1:
            row = Cat(nets[wire] for (wire,) in pins)
            results = [Const(node.table, 1 << inputs).bit_select(row, 1) for (node,) in columns]
        else:
            name = f"i{columns[0][0].wire}"
            operands = [
                _named(m, Cat(nets[wire] for wire in wires), f"{name}_{k}")
                for k, wires in enumerate(pins)
            ]
            results = [_expression(nodes[0].table, operands, len(nodes)) for nodes in columns]
        for nodes, result in zip(columns, results, strict=True):
            signal = _named(m, result, f"n{nodes[0].wire}")
            nets.update(
                zip(
                    (node.wire for node in nodes),
                    signal if len(nodes) > 1 else [signal],
                    strict=True,
                )
            )


def _named(m: Module, value: Value, name: str) -> Value:
    signal = Signal(len(value), name=name)
    m.d.comb += signal.eq(value)
    return signal


def _expression(table: int, operands: Sequence[Value], width: int) -> Value:
    """Shannon's expansion, with the short forms for parity and for functions that only rise with an input."""

    def expand(table: int, inputs: int) -> Value:
        if table in (0, ones(inputs)):
            return Const(table and -1, width)
        (low, high), every, pivot = cofactors(table, inputs), ones(inputs - 1), operands[inputs - 1]
        if low == high:
            return expand(low, inputs - 1)
        if high & ~low == 0:
            low, high, pivot = high, low, ~pivot
        if (low, high) == (0, every):
            return pivot
        if low == high ^ every:
            return pivot ^ expand(low, inputs - 1)
        rising = pivot if high == every else pivot & expand(high, inputs - 1)
        if low == 0:
            return rising
        return rising | (
            expand(low, inputs - 1) if low & ~high == 0 else ~pivot & expand(low, inputs - 1)
        )

    return expand(table, len(operands))
