"""Flatten Yosys's modules into single bits, in no order and with nothing simplified."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from hwmad.logic.literals import FALSE, TRUE
from hwmad.verify.netlist.graph import Graph, constant
from hwmad.verify.netlist.operators import (
    BITWISE,
    PRIMITIVES,
    UNKNOWN,
    Pins,
    find_primitive,
    operate,
)
from hwmad.verify.netlist.rtlil import RtlilCell, RtlilModule, UnsupportedVerilogError

MAX_BITS = 1 << 24
MAX_DEPTH = 64
_DIGITS = {"0": FALSE, "1": TRUE}


@dataclass(frozen=True, slots=True)
class FlipFlop:
    data: int
    clock: int


@dataclass(frozen=True, slots=True)
class Guarded:
    """The literal `value`, except that a simulator may show x whenever one of `pins` is x."""

    value: int
    pins: Sequence[int]


@dataclass(eq=False)
class Storage:
    """A memory, with the pins of its `$meminit` and `$memwr` cells by their priority."""

    width: int
    size: int
    offset: int
    fills: dict[int, Pins] = field(default_factory=dict)
    writes: dict[int, Pins] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class ReadPort:
    storage: Storage
    address: list[int]
    data: list[int]


class FlatDesign(Graph):
    """A net's entry in `gates` is its driver: a gate, the literal assigned to it, one of the classes above, or None.

    `initial` has the initial value of each bit that has one, and `clocks` the clock of every register and memory.
    """

    gates: list[Any]

    def __init__(self, modules: dict[str, RtlilModule]) -> None:
        super().__init__()
        self.leaves(1)  # UNKNOWN is a net that nothing drives.
        self.modules = modules
        self.initial: dict[int, int] = {}
        self.clocks: set[int] = set()
        if redefined := modules.keys() & dict(PRIMITIVES):
            raise UnsupportedVerilogError(
                f"it defines its own {min(redefined)}, which a vendor's tool would ignore"
            )

    def mux(self, select: int, high: int, low: int) -> int:
        self.gates.append((select, high, low))
        return 2 * len(self.gates) - 2

    def guarded(self, results: list[int], operands: list[int]) -> list[int]:
        """Copies of a cell's results that depend on all of its operands, even those that its logic ignores."""
        first = len(self.gates)
        self.gates.append(Guarded(FALSE, operands))
        self.gates += [Guarded(result, (result, 2 * first)) for result in results]
        return list(range(2 * first + 2, 2 * len(self.gates), 2))

    def drive(self, wires: list[int], drivers: list[Any]) -> None:
        gates = self.gates
        for wire, driver in zip(wires, drivers, strict=False):
            if wire <= UNKNOWN or gates[wire >> 1] is not None:
                raise UnsupportedVerilogError("a net has two drivers")
            gates[wire >> 1] = driver

    def instantiate(self, name: str, depth: int = 0) -> list[tuple[str, str, list[int]]]:
        """Add a copy of a module, and give the name, direction and bits of each of its ports."""
        module = self.modules[name]
        stored = sum(width * size for width, size, _ in module.memories.values())
        if depth > MAX_DEPTH or len(self.gates) + sum(module.widths.values()) + stored > MAX_BITS:
            raise UnsupportedVerilogError(
                f"it is past the limit of {MAX_BITS:,} bits or {MAX_DEPTH} nested modules"
            )
        wires = {wire: self.leaves(width) for wire, width in module.widths.items()}
        storage = {memory: Storage(*shape) for memory, shape in module.memories.items()}
        for wire, value in module.initial.items():
            self.initial.update(zip(wires[wire], _constant(value), strict=False))
        for tokens in module.assignments:
            self.drive(*_signals(iter(tokens), wires))
        for cell in module.cells:
            pins = {port: _signals(iter(tokens), wires)[0] for port, tokens in cell.ports.items()}
            if cell.kind in self.modules:
                self._submodule(cell, pins, depth)
            elif not cell.kind.startswith("$"):
                self._primitive(cell, pins)
            elif cell.kind == "$dff":
                self.drive(pins["Q"], [FlipFlop(bit, self._clock(cell, pins)) for bit in pins["D"]])
            elif cell.kind in ("$memrd", "$meminit_v2", "$memwr_v2"):
                self._memory_port(
                    cell, pins, storage[cell.parameters["MEMID"][1:-1].replace("\\\\", "\\")]
                )
            else:
                self._operator(cell, pins)
        ports = [
            (wire[1:], direction, wires[wire])
            for _, (wire, direction) in sorted(module.ports.items())
        ]
        if any(direction == "inout" for _, direction, _ in ports):
            raise UnsupportedVerilogError(f"module {name} has an inout port")
        return ports

    def _operator(self, cell: RtlilCell, pins: Pins) -> None:
        result = operate(self, cell, pins)
        if cell.kind not in BITWISE:
            result = self.guarded(
                result, [bit for port, bits in pins.items() if port != "Y" for bit in bits]
            )
        self.drive(pins["Y"], result + [FALSE] * (len(pins["Y"]) - len(result)))

    def _submodule(self, cell: RtlilCell, pins: Pins, depth: int) -> None:
        if cell.parameters:
            raise UnsupportedVerilogError(f"it overrides the parameters of module {cell.kind}")
        for position, (port, direction, bits) in enumerate(
            self.instantiate(cell.kind, depth + 1), 1
        ):
            outer = pins.pop(port, None) or pins.pop(f"${position}", [])
            if direction == "input":
                self.drive(bits, _input(cell, port, outer, len(bits)))
            else:
                self._output(cell, port, outer, bits)
        if pins:
            raise UnsupportedVerilogError(f"module {cell.kind} has no port {min(pins)}")

    def _primitive(self, cell: RtlilCell, pins: Pins) -> None:
        primitive = find_primitive(cell)
        inputs = [
            bit
            for port, width in primitive.inputs.items()
            for bit in _input(cell, port, pins.get(port), width)
        ]
        outputs = self.guarded(primitive.compute(self, cell, inputs), inputs)
        for port, width in primitive.outputs.items():
            self._output(cell, port, pins.get(port, []), outputs[:width])
            outputs = outputs[width:]

    def _output(self, cell: RtlilCell, port: str, outer: list[int], bits: list[int]) -> None:
        if len(outer) > len(bits):
            raise UnsupportedVerilogError(f"port {port} of a {cell.kind} is narrower than its wire")
        self.drive(outer, bits)

    def _memory_port(self, cell: RtlilCell, pins: Pins, storage: Storage) -> None:
        if cell.kind == "$memrd":
            self.drive(
                pins["DATA"], [ReadPort(storage, pins["ADDR"], pins["DATA"])] * storage.width
            )
        elif cell.kind == "$meminit_v2":
            storage.fills[cell.number("PRIORITY")] = pins
        else:
            storage.writes[cell.number("PORTID")] = pins | {"CLK": [self._clock(cell, pins)]}

    def _clock(self, cell: RtlilCell, pins: Pins) -> int:
        """The literal whose rising edge clocks the cell."""
        is_falling = 1 - cell.number("CLK_POLARITY")
        self.clocks.add(clock := pins["CLK"][0] ^ is_falling)
        return clock


def _input(cell: RtlilCell, port: str, outer: list[int] | None, width: int) -> list[int]:
    if outer and len(outer) < width:
        raise UnsupportedVerilogError(f"port {port} of a {cell.kind} is wider than its wire")
    return outer[:width] if outer else [UNKNOWN] * width


def _signals(tokens: Iterator[str], wires: dict[str, list[int]]) -> list[list[int]]:
    """The bits of each signal, lowest first, up to the end or a closing brace."""
    signals: list[list[int]] = []
    for token in tokens:
        if token in wires:
            signals.append(wires[token])
        elif token[0] == "[":
            high, _, low = token[1:-1].partition(":")
            signals[-1] = signals[-1][int(low or high) : int(high) + 1]
        elif token == "{":
            signals.append([bit for part in reversed(_signals(tokens, wires)) for bit in part])
        elif token == "}":
            break
        else:
            signals.append(_constant(token))
    return signals


def _constant(token: str) -> list[int]:
    width, quote, digits = token.partition("'")
    if not quote:
        return constant(int(token), 32)
    bits = [_DIGITS.get(digit, UNKNOWN) for digit in reversed(digits.lstrip("s"))]
    return (bits + bits[-1:] * (int(width) - len(bits)))[: int(width)]
