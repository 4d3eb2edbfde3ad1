"""A netlist as flat arrays, and the Numba kernels that evaluate it on 64 inputs at once.

A net's value is a 64-bit word. Each bit of the word is a *lane*: a separate copy of the circuit,
with its own inputs. Numba cannot call `hwmad.logic.literals`, so the kernels spell it out: a
literal reads the net `literal >> 1`, and inverts it if `literal & 1`.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.compiled import kernel
from hwmad.logic.literals import FALSE, literal_of, wire_of
from hwmad.verify.netlist.graph import Graph
from hwmad.verify.netlist.operators import UNKNOWN
from hwmad.verify.netlist.structure import Memory, Netlist

LANES = 64
Lanes = NDArray[np.int64]
"""Bit k of a word is a net's value in lane k."""

SELECT, HIGH, LOW = range(3)
"""The columns of `gate_array`. Each gate is a multiplexer: `high if select else low`."""

# Higher address bits all get this weight. That is past the end of any memory, and cannot overflow.
_HIGHEST_ADDRESS_BIT = 48


class MemoryPort(NamedTuple):
    """A read or write port of a memory. Kernels get it as a NumPy record with the same fields.

    Attributes
    ----------
    first_net
        A read port drives `width` consecutive nets, from this one. It is -1 for a write port.
    first_pin
        Where the port's inputs start in `NetlistArrays.pins`. The address comes first. In a write
        port it is followed by `width` data bits, and then by an enable for each of them.
    address_width
        The number of address bits.
    first_state
        Where the memory's contents start in the state. Ports of one memory have the same value.
    depth, width
        The number of words in the memory, and of bits in a word.
    first_address
        The address of the first word.
    """

    first_net: int
    first_pin: int
    address_width: int
    first_state: int
    depth: int
    width: int
    first_address: int


_MEMORY_PORT = np.dtype([(name, np.int64) for name in MemoryPort._fields], align=True)


class NetlistArrays(NamedTuple):
    """A netlist in the form that Numba can read.

    Attributes
    ----------
    gates
        A row for each net, as `gate_array` gives them.
    register_nets, register_inputs
        For each register, the net that it drives and the literal of its next value.
    reads, writes
        A `MemoryPort` record for each port. The read ports are in the order of their nets.
    pins
        The literals that the memory ports read.
    """

    gates: NDArray[np.int32]
    register_nets: NDArray[np.int32]
    register_inputs: NDArray[np.int32]
    reads: NDArray[Any]
    writes: NDArray[Any]
    pins: NDArray[np.int32]


def netlist_arrays(netlist: Netlist) -> NetlistArrays:
    """Lay `netlist` out for the kernels."""
    reads, writes = [], []
    pins: list[int] = []
    first_state = len(netlist.registers)
    for memory in netlist.memories:
        for read in memory.reads:
            port = _memory_port(memory, first_state, len(pins), len(read.address))
            reads.append(port._replace(first_net=wire_of(read.data[0])))
            pins += read.address
        for write in memory.writes:
            writes.append(_memory_port(memory, first_state, len(pins), len(write.address)))
            pins += write.address + write.data + write.enable
        first_state += memory.contents.size

    reads.sort(key=lambda port: port.first_net)
    return NetlistArrays(
        gates=gate_array(netlist.graph),
        register_nets=int32_array(map(wire_of, netlist.registers)),
        register_inputs=int32_array(netlist.registers.values()),
        reads=np.array(reads, _MEMORY_PORT),
        writes=np.array(writes, _MEMORY_PORT),
        pins=int32_array(pins),
    )


def _memory_port(
    memory: Memory, first_state: int, first_pin: int, address_width: int
) -> MemoryPort:
    depth, width = memory.contents.shape
    return MemoryPort(
        first_net=-1,
        first_pin=first_pin,
        address_width=address_width,
        first_state=first_state,
        depth=depth,
        width=width,
        first_address=memory.offset,
    )


def gate_array(graph: Graph) -> NDArray[np.int32]:
    """The literals `SELECT`, `HIGH` and `LOW` of each net of `graph`, a row for each net.

    A leaf gets a gate that always chooses the leaf itself, so evaluating it changes nothing.
    """
    gates = (gate or (FALSE, FALSE, literal_of(net)) for net, gate in enumerate(graph.gates))
    return int32_array(chain.from_iterable(gates)).reshape(-1, 3)


def int32_array(numbers: Iterable[int]) -> NDArray[np.int32]:
    """The `numbers` as an array."""
    return np.fromiter(numbers, np.int32)


def initial_state(netlist: Netlist) -> Lanes:
    """The power-on value of each register of `netlist`, and then of each bit of its memories.

    All lanes are alike. A bit with no initial value is random, but the same on every run.
    """
    registers = int32_array(netlist.initial.get(leaf, UNKNOWN) for leaf in netlist.registers)
    memories = [memory.contents.ravel() for memory in netlist.memories]
    declared = np.concatenate([registers, *memories])
    noise = np.random.default_rng(0).integers(0, 2, len(declared))
    bits = np.where(declared == UNKNOWN, noise, declared)
    return -bits  # In two's complement, -1 has a one in every lane.


@kernel(inline="always")
def value_of(values: Lanes, literal: int) -> Any:
    """The value of `literal` in every lane, given the `values` of the nets."""
    return values[literal >> 1] ^ -(literal & 1)


@kernel()
def settle(gates: NDArray[np.int32], values: Lanes, first: int, last: int) -> None:
    """Compute the `values` of the nets in `range(first, last)`, from their `gates`."""
    # Unsigned indices spare Numba its test for negative ones.
    for net in range(np.uint64(first), np.uint64(last)):
        # Of a gate's three pins, only `high` can be inverted.
        select = values[np.uint32(gates[net, SELECT] >> 1)]
        low = values[np.uint32(gates[net, LOW] >> 1)]
        high = values[np.uint32(gates[net, HIGH] >> 1)] ^ -(gates[net, HIGH] & 1)
        values[net] = low ^ (select & (high ^ low))


@kernel(inline="always")
def _next_word(port: Any, pins: NDArray[np.int32], values: Lanes, lanes: int) -> tuple[int, int]:
    """The word that the lowest of `lanes` addresses, and all of `lanes` that address it too."""
    lowest_lane = lanes & -lanes
    word = -port.first_address
    sharing = lanes
    for bit in range(port.address_width):
        line = value_of(values, pins[port.first_pin + bit])
        is_high = (line & lowest_lane) != 0
        sharing &= line if is_high else ~line
        word += np.int64(is_high) << min(bit, _HIGHEST_ADDRESS_BIT)
    return word, sharing


@kernel()
def read_memory(
    port: Any, pins: NDArray[np.int32], values: Lanes, state: Lanes, lanes: int
) -> None:
    """Drive a read port's nets. Lanes with the same address are served together.

    Parameters
    ----------
    port, pins
        A `MemoryPort` record, and the literals that it points into.
    values
        The value of each net. The port's nets are set here, to 0 for an address out of range.
    state
        The registers and the memories, laid out as in `initial_state`.
    lanes
        A mask of the lanes to serve.
    """
    width = port.width
    data = values[port.first_net :]
    for bit in range(width):
        data[bit] = 0

    while lanes:
        word, sharing = _next_word(port, pins, values, lanes)
        lanes &= ~sharing
        if 0 <= word < port.depth:
            stored = state[port.first_state + word * width :]
            for bit in range(width):
                data[bit] |= stored[bit] & sharing


@kernel()
def write_memory(
    port: Any, pins: NDArray[np.int32], values: Lanes, state: Lanes, lanes: int
) -> None:
    """Store a write port's enabled bits in `state`. The parameters are those of `read_memory`."""
    width = port.width
    data_pins = port.first_pin + port.address_width
    enable_pins = data_pins + width

    writing = 0
    for bit in range(width):
        writing |= value_of(values, pins[enable_pins + bit])
    lanes &= writing

    while lanes:
        word, sharing = _next_word(port, pins, values, lanes)
        lanes &= ~sharing
        if 0 <= word < port.depth:
            stored = state[port.first_state + word * width :]
            for bit in range(width):
                enabled = sharing & value_of(values, pins[enable_pins + bit])
                differs = stored[bit] ^ value_of(values, pins[data_pins + bit])
                stored[bit] ^= enabled & differs
