"""Turn a flattened design into a netlist, and refuse a design that no netlist describes."""

from collections.abc import Collection, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

from hwmad.logic.literals import FALSE, is_inverted, literal_of, negate, wire_of
from hwmad.verify.netlist.flatten import (
    Adder,
    FlatDesign,
    FlatMemory,
    FlatPort,
    FlipFlop,
    ReadPort,
    XSensitive,
)
from hwmad.verify.netlist.graph import Graph, translate
from hwmad.verify.netlist.operators import UNKNOWN, Pins
from hwmad.verify.netlist.rtlil import UnsupportedVerilogError
from hwmad.verify.netlist.structure import Memory, Netlist, Read, Write

CLOCK = "clk"

# What a net has in place of a copy: the search has not reached it, or is still at its pins.
_UNSEEN = -1
_IN_PROGRESS = -2

_LOOP = "it has a combinational loop"
_WRONG_CLOCK = f"it has a register that the rising edge of a port `{CLOCK}` does not clock"


def resolve(design: FlatDesign, name: str, ports: list[FlatPort], graph: Graph) -> Netlist:
    """The netlist of the module `name`, whose copy in `design` has these `ports`.

    Its logic goes into the empty `graph`.

    Nets are numbered by a search from the outputs, which are taken in the order of their names.
    So two files that differ only in the names of their inner nets give the same netlist.
    """
    resolver = _Resolver(design, name, graph)
    resolver.copy(sorted(ports, key=lambda port: port.name))
    _check_clock_is_not_data(resolver.netlist)
    _check_no_loop(design, resolver.unread_nets())
    _check_all_clocks(design)
    _check_initial_values(design)
    return resolver.netlist


class _Register(NamedTuple):
    """A register's `leaf` in the netlist, and its `flip_flop` in the flattened design."""

    leaf: int
    flip_flop: FlipFlop


class _Resolver:
    """Copies what the outputs depend on into a netlist, in order, and notes where an x can go.

    A *bit* is a literal of the flattened design, and its *copy* is a literal of the netlist.
    """

    def __init__(self, design: FlatDesign, name: str, graph: Graph) -> None:
        self._design = design
        self._graph = graph
        (noise,) = self._graph.leaves(1)
        self.netlist = Netlist(name=name, graph=self._graph, noise=noise)

        # These two are indexed by the design's nets.
        self._copies = [FALSE] + [_UNSEEN] * (len(design.gates) - 1)
        self._may_be_x: set[int] = set()

        self._memories: dict[FlatMemory, Memory] = {}
        # A register or a memory may feed back to itself. So it first becomes leaves, and its
        # inputs are copied only when no other search is under way.
        self._unconnected: list[_Register | FlatMemory] = []

    def copy(self, ports: list[FlatPort]) -> None:
        """Fill in the netlist, starting from the module's `ports`."""
        for port in ports:
            if port.direction == "input":
                self._design.drive(port.bits, [port.name] * len(port.bits))
                self.netlist.inputs[port.name] = self._copy_as_leaves(port.bits)
        for port in ports:
            if port.direction == "output":
                self.netlist.outputs[port.name] = self._copy_noting_x(port.bits)

        while self._unconnected:
            element = self._unconnected.pop()
            if isinstance(element, FlatMemory):
                self._connect_memory(element)
            else:
                self._connect_register(element)

        for word in self._design.words:
            copies = (self._copies[wire_of(bit)] for bit in word)
            self.netlist.words.append([leaf for leaf in copies if leaf in self.netlist.registers])

    def unread_nets(self) -> list[int]:
        """The design's nets that no output depends on."""
        return [net for net, copy in enumerate(self._copies) if copy == _UNSEEN]

    def _copy_as_leaves(self, bits: list[int]) -> list[int]:
        leaves = self._graph.leaves(len(bits))
        for bit, leaf in zip(bits, leaves, strict=True):
            self._copies[wire_of(bit)] = leaf
        return leaves

    def _copy_noting_x(self, bits: list[int]) -> list[int]:
        """Copy the bits of an output or of a register's input, where an x would matter."""
        copies = self._copy_logic(bits)
        if any(wire_of(bit) in self._may_be_x for bit in bits):
            self.netlist.has_x = True
        return copies

    def _copy_logic(self, bits: Sequence[int]) -> list[int]:
        """Copy some bits, with all the logic that drives them.

        The search is depth first. It keeps its own stack, as logic can be deeper than Python may
        recurse. This is the reader's hottest loop, so it spells out the operations on literals.
        """
        drivers = self._design.gates
        copies = self._copies
        may_be_x = self._may_be_x
        mux = self._graph.mux

        stack: list[tuple[int, Iterator[int]]] = []
        net = -1  # The search starts at no net, whose pins are the `bits`.
        pins_left = iter(bits)
        while True:
            for pin in pins_left:
                copy = copies[pin >> 1]
                if copy == _IN_PROGRESS:
                    raise UnsupportedVerilogError(_LOOP)
                if copy == _UNSEEN:
                    stack.append((net, pins_left))
                    net = pin >> 1
                    copies[net] = _IN_PROGRESS
                    pins_left = iter(_combinational_pins(drivers[net]))
                    break
            else:
                # Every pin of `net` has its copy, so `net` can be copied too.
                if not stack:
                    return [copies[bit >> 1] ^ (bit & 1) for bit in bits]
                driver = drivers[net]
                if isinstance(driver, tuple):
                    select, high, low = driver
                    copies[net] = mux(
                        copies[select >> 1] ^ (select & 1),
                        copies[high >> 1] ^ (high & 1),
                        copies[low >> 1] ^ (low & 1),
                    )
                elif isinstance(driver, int):
                    copies[net] = copies[driver >> 1] ^ (driver & 1)
                elif isinstance(driver, XSensitive):
                    copies[net] = copies[driver.value >> 1] ^ (driver.value & 1)
                elif isinstance(driver, Adder):
                    self._copy_adder(driver)
                else:
                    self._copy_source(net, driver)

                if may_be_x and any((pin >> 1) in may_be_x for pin in _combinational_pins(driver)):
                    may_be_x.add(net)
                net, pins_left = stack.pop()

    def _copy_adder(self, adder: Adder) -> None:
        """Copy all the bits of a sum at once, so that the search passes through it only once."""
        *operands, carry = (translate(pin, self._copies) for pin in adder.pins)
        width = len(adder.total)
        total = self._graph.add(operands[:width], operands[width:], carry)
        for bit, copy in zip(adder.total, total, strict=True):
            self._copies[wire_of(bit)] = copy
        if self._may_be_x and not self._may_be_x.isdisjoint(map(wire_of, adder.pins)):
            self._may_be_x.update(map(wire_of, adder.total))

    def _copy_source(self, net: int, driver: FlipFlop | ReadPort | None) -> None:
        """Copy a net that no gate drives."""
        bit = literal_of(net)
        initial = self._design.initial.get(bit, UNKNOWN)
        if isinstance(driver, FlipFlop):
            (leaf,) = self._copy_as_leaves([bit])
            self._unconnected.append(_Register(leaf, driver))
            if initial != UNKNOWN:
                self.netlist.initial[leaf] = initial
        elif isinstance(driver, ReadPort):
            self._copy_read_port(driver)
        elif initial != UNKNOWN:
            # A `reg` that is never assigned keeps its initial value.
            self._copies[net] = initial
        else:
            self._copies[net] = self.netlist.noise
            self._may_be_x.add(net)

    def _copy_read_port(self, port: ReadPort) -> None:
        if port.memory not in self._memories:
            shape = port.memory.shape
            contents = np.full((shape.size, shape.width), UNKNOWN, np.uint8)
            memory = Memory(contents=contents, offset=shape.offset)
            self._memories[port.memory] = memory
            self.netlist.memories.append(memory)
            self._unconnected.append(port.memory)

        address = [translate(bit, self._copies) for bit in port.address]
        data = self._copy_as_leaves(port.data)
        self._memories[port.memory].reads.append(Read(address, data))

    def _connect_register(self, register: _Register) -> None:
        (next_value,) = self._copy_noting_x([register.flip_flop.data])
        self.netlist.registers[register.leaf] = next_value
        self._require_the_clock(register.flip_flop.clock)

    def _connect_memory(self, flat: FlatMemory) -> None:
        memory = self._memories[flat]
        for _, pins in sorted(flat.fills.items()):
            _fill(memory, self._copy_write_port(pins))
        for _, pins in sorted(flat.writes.items()):
            memory.writes.append(self._copy_write_port(pins))
        for pins in flat.writes.values():
            self._require_the_clock(pins["CLK"][0])

    def _copy_write_port(self, pins: Pins) -> Write:
        return Write(
            address=self._copy_logic(pins["ADDR"]),
            data=self._copy_logic(pins["DATA"]),
            enable=self._copy_logic(pins["EN"]),
            has_x=any(map(self._has_x_when_chosen, [*pins["ADDR"], *pins["DATA"], *pins["EN"]])),
        )

    def _has_x_when_chosen(self, bit: int) -> bool:
        """Whether a bit that was copied may be x, unless a last multiplexer chooses that x."""
        driver = self._design.gates[wire_of(bit)]
        while isinstance(driver, int):
            driver = self._design.gates[wire_of(driver)]
        if isinstance(driver, tuple) and driver[2] == UNKNOWN:
            select, chosen, _ = driver
            return wire_of(select) in self._may_be_x or wire_of(chosen) in self._may_be_x
        return wire_of(bit) in self._may_be_x

    def _require_the_clock(self, clock: int) -> None:
        if _clock_source(self._design, clock) != CLOCK:
            raise UnsupportedVerilogError(_WRONG_CLOCK)


def _fill(memory: Memory, fill: Write) -> None:
    """Apply an `initial` statement: a write of constants, to one word or to several in a row."""
    size, width = memory.contents.shape
    # FALSE is 0 and TRUE is 1, so a constant literal's lowest bit is its value.
    address = sum((bit & 1) << place for place, bit in enumerate(fill.address))
    # Any literal that is not a constant becomes UNKNOWN.
    words = np.minimum(fill.data, UNKNOWN).reshape(-1, width)
    for row, word in enumerate(words, start=address - memory.offset):
        if 0 <= row < size:
            memory.contents[row] = np.where(fill.enable, word, memory.contents[row])


def _combinational_pins(driver: Any) -> Sequence[int]:
    """The bits that a driver in the flattened design follows without waiting for a clock."""
    if isinstance(driver, tuple):
        return driver
    if isinstance(driver, int):
        return (driver,)
    if isinstance(driver, XSensitive | Adder):
        return driver.pins
    if isinstance(driver, ReadPort):
        return driver.address
    return ()


def _clock_source(design: FlatDesign, clock: int) -> Any:
    """The driver that `clock` comes from, through plain assignments alone.

    That is an input's name, if all is well. Gates are not followed: a clock could glitch in them,
    even if their logic adds up to a plain wire.
    """
    driver: Any = clock
    for _ in range(len(design.gates)):  # A chain with more steps than there are nets is a loop.
        if not isinstance(driver, int):
            return driver
        if is_inverted(driver):
            raise UnsupportedVerilogError(_WRONG_CLOCK)
        driver = design.gates[wire_of(driver)]
    raise UnsupportedVerilogError(_LOOP)


def _check_clock_is_not_data(netlist: Netlist) -> None:
    """A netlist has one value for each net on each clock, which the clock itself does not have."""
    for clock in netlist.inputs.get(CLOCK, ()):
        readers: list[Collection[int]] = [*netlist.outputs.values(), netlist.registers.values()]
        for memory in netlist.memories:
            readers += [read.address for read in memory.reads]
            for write in memory.writes:
                readers += [write.address, write.data, write.enable]
        readers += netlist.graph.pins()

        inverted_clock = negate(clock)
        if any(clock in pins or inverted_clock in pins for pins in readers):
            raise UnsupportedVerilogError(f"it uses `{CLOCK}` as data")


def _check_no_loop(design: FlatDesign, nets: list[int]) -> None:
    """A loop can oscillate and hang a simulator, even among `nets` that no output reads."""
    sources = {
        net: [wire_of(pin) for pin in _combinational_pins(design.gates[net])] for net in nets
    }
    try:
        TopologicalSorter(sources).prepare()
    except CycleError:
        raise UnsupportedVerilogError(_LOOP) from None


def _check_all_clocks(design: FlatDesign) -> None:
    """Even a register that no output reads must be clocked by an input, or by nothing.

    One that is clocked by logic could set off its own clock for ever.
    """
    for clock in design.clocks:
        if not isinstance(_clock_source(design, clock), str | None):
            raise UnsupportedVerilogError(_WRONG_CLOCK)


def _check_initial_values(design: FlatDesign) -> None:
    """On anything but a register, an initial value is a second driver."""
    for bit in design.initial:
        if not isinstance(design.gates[wire_of(bit)], FlipFlop | None):
            raise UnsupportedVerilogError("a net has an initial value, and another driver too")
