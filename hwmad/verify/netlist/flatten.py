"""Flatten Yosys's modules into single bits, in no order and with nothing simplified."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hwmad.logic.literals import FALSE, TRUE, literal_of, negate
from hwmad.verify.netlist.graph import Graph, constant
from hwmad.verify.netlist.operators import BITWISE, UNKNOWN, Pins, Word, operate
from hwmad.verify.netlist.primitives import PRIMITIVES, find_primitive
from hwmad.verify.netlist.rtlil import RtlilCell, RtlilMemory, RtlilModule, UnsupportedVerilogError

MAX_BITS = 1 << 24
MAX_DEPTH = 64

_DIGITS = {"0": FALSE, "1": TRUE}
_INTEGER_WIDTH = 32
_MEMORY_PORTS = ("$memrd", "$meminit_v2", "$memwr_v2")


@dataclass(frozen=True, slots=True)
class FlipFlop:
    """Takes the literal `data` on each rising edge of the literal `clock`."""

    data: int
    clock: int


@dataclass(frozen=True, slots=True)
class XSensitive:
    """The literal `value`, except that a simulator may show x whenever one of `pins` is x."""

    value: int
    pins: Sequence[int]


@dataclass(frozen=True, eq=False, slots=True)
class Adder:
    """Drives the word `total` with a sum. Its `pins` are two words as wide, and then a carry."""

    pins: Word
    total: Word


@dataclass(eq=False)
class FlatMemory:
    """A memory, with the cells that fill it and write to it.

    Attributes
    ----------
    shape
        Its width, size and first address.
    fills, writes
        The pins of its `$meminit` and `$memwr` cells, by priority. The higher priority wins.
    """

    shape: RtlilMemory
    fills: dict[int, Pins] = field(default_factory=dict)
    writes: dict[int, Pins] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class ReadPort:
    """Drives the word `data` with what `memory` holds at `address`, without a clock."""

    memory: FlatMemory
    address: Word
    data: Word


class FlatPort(NamedTuple):
    """A port of one copy of a module: its `name`, `direction` and the literals of its `bits`."""

    name: str
    direction: str
    bits: Word


class FlatDesign(Graph):
    """Every bit of a design, with its driver.

    It is a `Graph` so that operators and primitives can add their gates to it. But a net may be
    read before it has a driver, so the nets are in no order, and there may be loops.

    Parameters
    ----------
    modules
        The file's modules. The design is empty until `instantiate` adds one of them.

    Attributes
    ----------
    gates
        The driver of each net. It is a gate, a literal that is assigned to the net, a `FlipFlop`,
        an `XSensitive`, an `Adder`, a `ReadPort`, the name of a top-level input, or None.
    initial
        The initial value of each bit that has one, by its literal.
    clocks
        The clock of every register and write port.
    words
        The bits of each group of registers that one statement assigns.
    """

    gates: list[Any]

    def __init__(self, modules: dict[str, RtlilModule]) -> None:
        super().__init__()
        self.leaves(1)  # This is UNKNOWN, a net that nothing drives.
        self.modules = modules
        self.initial: dict[int, int] = {}
        self.clocks: set[int] = set()
        self.words: list[Word] = []
        if redefined := modules.keys() & {primitive.name for primitive in PRIMITIVES}:
            raise UnsupportedVerilogError(
                f"it defines its own {min(redefined)}, which a vendor's tool would ignore"
            )

    def mux(self, select: int, high: int, low: int) -> int:
        """Add the gate `high if select else low`. Simplifying it could hide an x or a loop."""
        literal = 2 * len(self.gates)  # This is `literal_of`, spelled out since it is so hot.
        self.gates.append((select, high, low))
        return literal

    def add(self, these: Sequence[int], those: Sequence[int], carry: int = FALSE) -> Word:
        """Add an `Adder`. Whether it becomes gates is left to the graph that it is copied into."""
        total = self.leaves(len(these))
        self.drive(total, [Adder([*these, *those, carry], total)] * len(total))
        return total

    def drive(self, bits: Word, drivers: list[Any]) -> None:
        """Give each of the literals `bits` its driver from `drivers`. Any extras are ignored."""
        gates = self.gates
        for bit, driver in zip(bits, drivers, strict=False):
            net = bit >> 1  # This is `wire_of`, spelled out since it is so hot.
            is_constant_or_x = bit <= UNKNOWN
            if is_constant_or_x or gates[net] is not None:
                raise UnsupportedVerilogError("a net has two drivers")
            gates[net] = driver

    def instantiate(self, name: str, depth: int = 0) -> list[FlatPort]:
        """Add a copy of the module `name`, `depth` levels below the top, and return its ports."""
        module = self.modules[name]
        self._check_size(module, depth)
        wires = {wire: self.leaves(width) for wire, width in module.widths.items()}
        memories = {memory: FlatMemory(shape) for memory, shape in module.memories.items()}

        for wire, value in module.initial.items():
            self.initial.update(zip(wires[wire], _parse_constant(value), strict=False))
        for tokens in module.assignments:
            driven, driver = _parse_signals(iter(tokens), wires)
            self.drive(driven, driver)
        for cell in module.cells:
            pins = {
                port: _parse_signals(iter(tokens), wires)[0] for port, tokens in cell.ports.items()
            }
            if cell.kind in self.modules:
                self._add_submodule(cell, pins, depth)
            elif not cell.kind.startswith("$"):
                self._add_primitive(cell, pins)
            elif cell.kind == "$dff":
                self.drive(pins["Q"], [FlipFlop(bit, self._clock(cell, pins)) for bit in pins["D"]])
                self.words.append(pins["Q"])
            elif cell.kind in _MEMORY_PORTS:
                self._add_memory_port(cell, pins, memories[_memory_name(cell)])
            else:
                self._add_operator(cell, pins)

        ports = [
            FlatPort(name=port.wire[1:], direction=port.direction, bits=wires[port.wire])
            for _, port in sorted(module.ports.items())
        ]
        if any(port.direction == "inout" for port in ports):
            raise UnsupportedVerilogError(f"module {name} has an inout port")
        return ports

    def _check_size(self, module: RtlilModule, depth: int) -> None:
        """A short file can ask for any number of bits, or have a module that contains itself."""
        wire_bits = sum(module.widths.values())
        memory_bits = sum(shape.width * shape.size for shape in module.memories.values())
        if depth > MAX_DEPTH or len(self.gates) + wire_bits + memory_bits > MAX_BITS:
            raise UnsupportedVerilogError(
                f"it is past the limit of {MAX_BITS:,} bits or {MAX_DEPTH} nested modules"
            )

    def _add_operator(self, cell: RtlilCell, pins: Pins) -> None:
        result = operate(self, cell, pins)
        if cell.kind not in BITWISE:
            operands = [bit for port, bits in pins.items() if port != "Y" for bit in bits]
            result = self._spread_x(operands, result)
        padding = [FALSE] * (len(pins["Y"]) - len(result))
        self.drive(pins["Y"], result + padding)

    def _add_submodule(self, cell: RtlilCell, pins: Pins, depth: int) -> None:
        if cell.parameters:
            raise UnsupportedVerilogError(f"it overrides the parameters of module {cell.kind}")
        ports = self.instantiate(cell.kind, depth + 1)
        for position, port in enumerate(ports, start=1):
            # Yosys names a connection by position `$1`, `$2` and so on.
            outer = pins.pop(port.name, None) or pins.pop(f"${position}", [])
            if port.direction == "input":
                self.drive(port.bits, _input_bits(cell, port.name, outer, len(port.bits)))
            else:
                self._connect_output(cell, port.name, outer, port.bits)
        if pins:
            raise UnsupportedVerilogError(f"module {cell.kind} has no port {min(pins)}")

    def _add_primitive(self, cell: RtlilCell, pins: Pins) -> None:
        primitive = find_primitive(cell)
        inputs = []
        for port, width in primitive.inputs.items():
            inputs += _input_bits(cell, port, pins.get(port), width)

        outputs = self._spread_x(inputs, primitive.compute(self, cell, inputs))
        for port, width in primitive.outputs.items():
            self._connect_output(cell, port, pins.get(port, []), outputs[:width])
            outputs = outputs[width:]

    def _add_memory_port(self, cell: RtlilCell, pins: Pins, memory: FlatMemory) -> None:
        if cell.kind == "$memrd":
            port = ReadPort(memory=memory, address=pins["ADDR"], data=pins["DATA"])
            self.drive(port.data, [port] * memory.shape.width)
        elif cell.kind == "$meminit_v2":
            memory.fills[cell.number("PRIORITY")] = pins
        else:
            memory.writes[cell.number("PORTID")] = pins | {"CLK": [self._clock(cell, pins)]}

    def _spread_x(self, operands: Word, results: Word) -> Word:
        """Copies of a cell's results that depend on all its operands, even on any that it ignores.

        One net gathers the operands, so that they are listed once, and not once for each result.
        """
        any_operand = literal_of(len(self.gates))
        self.gates.append(XSensitive(FALSE, operands))
        self.gates += [XSensitive(result, (result, any_operand)) for result in results]
        return list(range(any_operand + 2, literal_of(len(self.gates)), 2))

    def _connect_output(self, cell: RtlilCell, port: str, outer: Word, bits: Word) -> None:
        """Drive the `outer` wire from an output's `bits`. Tools pad a narrow port differently."""
        if len(outer) > len(bits):
            raise UnsupportedVerilogError(f"port {port} of a {cell.kind} is narrower than its wire")
        self.drive(outer, bits)

    def _clock(self, cell: RtlilCell, pins: Pins) -> int:
        """The literal whose rising edge clocks the cell. It is also added to `clocks`."""
        is_falling = 1 - cell.number("CLK_POLARITY")
        clock = negate(pins["CLK"][0], when=is_falling)
        self.clocks.add(clock)
        return clock


def _input_bits(cell: RtlilCell, port: str, outer: Word | None, width: int) -> Word:
    """What an input of `width` bits reads from its `outer` wire. If there is none, it reads x."""
    if not outer:
        return [UNKNOWN] * width
    if len(outer) < width:
        raise UnsupportedVerilogError(f"port {port} of a {cell.kind} is wider than its wire")
    return outer[:width]


def _memory_name(cell: RtlilCell) -> str:
    """MEMID is a string in quotes, in which each backslash is doubled."""
    return cell.parameters["MEMID"][1:-1].replace("\\\\", "\\")


def _parse_signals(tokens: Iterator[str], wires: dict[str, Word]) -> list[Word]:
    """The bits of each RTLIL signal, up to the end of the tokens or a closing brace."""
    signals: list[Word] = []
    for token in tokens:
        if token in wires:
            signals.append(wires[token])
        elif token[0] == "[":  # `[high:low]` or `[bit]` selects from the signal before it.
            high, _, low = token[1:-1].partition(":")
            signals[-1] = signals[-1][int(low or high) : int(high) + 1]
        elif token == "{":  # A concatenation lists its highest part first.
            parts = _parse_signals(tokens, wires)
            signals.append([bit for part in reversed(parts) for bit in part])
        elif token == "}":
            break
        else:
            signals.append(_parse_constant(token))
    return signals


def _parse_constant(token: str) -> Word:
    """The bits of a decimal integer, or of `width'digits`, whose top digit repeats to the width."""
    width, quote, digits = token.partition("'")
    if not quote:
        return constant(int(token), _INTEGER_WIDTH)
    bits = [_DIGITS.get(digit, UNKNOWN) for digit in reversed(digits.lstrip("s"))]
    bits += bits[-1:] * (int(width) - len(bits))
    return bits[: int(width)]
