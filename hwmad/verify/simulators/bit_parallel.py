"""Simulate a netlist clock by clock, with a lane in each of the 64 bits of a machine word.

One trace is cut into 64 parts that run side by side. Each part but the first starts from a guess, and then runs again
from the state in which the part before it ended. When no start changes, the parts join into the exact trace.
"""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.compiled import kernel
from hwmad.errors import HwmadError
from hwmad.verify.cosim.job import SimulationJob, Trace
from hwmad.verify.netlist.graph import Graph
from hwmad.verify.netlist.netlist import Netlist, read_netlist
from hwmad.verify.netlist.operators import UNKNOWN

LANES = 64
Lanes = NDArray[np.int64]
"""Bit k of a word is a net's value in lane k."""


Wave = tuple[NDArray[np.uint8], NDArray[np.integer]]
"""A port's values, as rows of bytes with the lowest first, and the row that it carries on each cycle."""


def run(job: SimulationJob) -> Trace:
    job.progress("Reading the Verilog with Yosys", None)
    netlist = read_netlist(job.verilog, job.manifest.name)
    if fault := netlist.port_fault(job.manifest.ports):
        raise HwmadError(
            f"the Verilog does not have the manifest's ports ({fault}): run `hwmad emit` again"
        )
    return play(job, netlist)


def play(job: SimulationJob, netlist: Netlist) -> Trace:
    job.progress("Simulating the netlist", None)
    cycles = job.script()
    return Trace(cycles, simulate(netlist, job.inputs(cycles)))


def simulate(netlist: Netlist, inputs: Mapping[str, Wave]) -> dict[str, NDArray[np.uint8]]:
    """Each output just before each rising edge, as a row of bytes for each cycle. Inputs that are left out are 0.

    An x, and a register with no initial value, are seeded noise.
    """
    cycles = len(next(iter(inputs.values()))[1])
    stimulus = _stimulus(netlist, inputs)
    watched = _array(
        chain.from_iterable([*bits, *[0] * (-len(bits) % 8)] for bits in netlist.outputs.values())
    )
    trace = np.zeros((cycles, len(watched) // 8), np.uint8)
    registers = (_array(netlist.registers) >> 1, _array(netlist.registers.values()))
    design = (gate_array(netlist.graph), *registers, *memory_ports(netlist), netlist.noise >> 1)
    borders = _borders(cycles, inputs.get("rst"))
    start = initial = initial_state(netlist)
    while True:
        end = start.copy()
        _run(*design, *stimulus, borders, end, watched, trace)
        start, before = end << 1 | initial & 1, start
        if np.array_equal(start, before):
            break
    ends = np.cumsum([-(-len(bits) // 8) for bits in netlist.outputs.values()])
    return dict(zip(netlist.outputs, np.split(trace, ends[:-1], axis=1), strict=True))


def gate_array(graph: Graph) -> NDArray[np.int32]:
    """A row for each net: its gate or, for a leaf, a gate that keeps its value."""
    gates = (gate or (0, 0, 2 * net) for net, gate in enumerate(graph.gates))
    return _array(chain.from_iterable(gates)).reshape(-1, 3)


def _array(numbers: Iterable[int]) -> NDArray[np.int32]:
    return np.fromiter(numbers, np.int32)


def _stimulus(netlist: Netlist, waves: Mapping[str, Wave]) -> tuple[NDArray[Any], ...]:
    """For each port its first net, its width, and the start and row size of its values; the values; the indices."""
    ports, start = [], 0
    for port, (values, _) in waves.items():
        bits, size = netlist.inputs[port], values.shape[1]
        ports.append((bits[0] >> 1, min(len(bits), 8 * size), start, size))
        start += values.size
    rows = np.concatenate([values.ravel() for values, _ in waves.values()])
    return (
        np.array(ports),
        rows,
        np.stack([index for _, index in waves.values()], axis=1, dtype=np.int32),
    )


def memory_ports(netlist: Netlist) -> tuple[NDArray[Any], ...]:
    """The read ports in the order of their nets, the write ports, and the literals that their rows point to."""
    reads, writes = [], []
    pins: list[int] = []
    place = len(netlist.registers)
    for memory in netlist.memories:
        shape = (place, *memory.contents.shape, memory.offset)
        for read in memory.reads:
            reads.append((read.data[0] >> 1, len(pins), len(read.address), *shape))
            pins += read.address
        for write in memory.writes:
            writes.append((-1, len(pins), len(write.address), *shape))
            pins += write.address + write.data + write.enable
        place += memory.contents.size
    return *(np.array(ports, np.int64).reshape(-1, 7) for ports in (sorted(reads), writes)), _array(
        pins
    )


def initial_state(netlist: Netlist) -> Lanes:
    registers = _array(netlist.initial.get(leaf, UNKNOWN) for leaf in netlist.registers)
    state = np.concatenate([registers, *(memory.contents.ravel() for memory in netlist.memories)])
    return -np.where(state == UNKNOWN, np.random.default_rng(0).integers(0, 2, len(state)), state)


def _borders(cycles: int, reset: Wave | None) -> NDArray[np.int64]:
    """Where the lanes start: at a reset if one is near, since a wrong guess of the state is then soon forgotten."""
    borders = np.linspace(0, cycles, LANES + 1).astype(np.int64)
    if reset and len(resets := np.flatnonzero(reset[0][reset[1], 0])):
        inner = borders[1:-1]
        following = resets[np.searchsorted(resets, inner).clip(max=len(resets) - 1)]
        borders[1:-1] = np.where(abs(following - inner) <= cycles // LANES, following, inner)
    return np.sort(borders)


@kernel(inline="always")
def value_of(values: Lanes, literal: int) -> Any:
    return values[literal >> 1] ^ -(literal & 1)


@kernel()
def settle(gates: NDArray[np.int32], values: Lanes, first: int, last: int) -> None:
    """Compute the nets from `first` to before `last`."""
    for net in range(np.uint64(first), np.uint64(last)):
        # A gate's select and low pins are never inverted. Unsigned indices spare Numba the test for negative ones.
        low = values[np.uint32(gates[net, 2] >> 1)]
        high = values[np.uint32(gates[net, 1] >> 1)] ^ -(gates[net, 1] & 1)
        values[net] = low ^ values[np.uint32(gates[net, 0] >> 1)] & (high ^ low)


@kernel()
def access_memory(
    port: Lanes, pins: NDArray[np.int32], values: Lanes, state: Lanes, lanes: int
) -> None:
    """Read or write a memory, once for each address that the lanes have between them."""
    first, address, address_width, place, size, width, offset = port
    data = address + address_width
    if first >= 0:
        for bit in range(width):
            values[first + bit] = 0
    else:
        enabled = 0
        for bit in range(width):
            enabled |= value_of(values, pins[data + width + bit])
        lanes &= enabled
    while lanes:
        lowest, alike, row = lanes & -lanes, lanes, -offset
        for bit in range(address_width):
            line = value_of(values, pins[address + bit])
            alike &= line if line & lowest else ~line
            row += (line & lowest != 0) << min(bit, 48)
        lanes &= ~alike
        if 0 <= row < size:
            word = state[place + row * width :]
            if first >= 0:
                result = values[first:]
                for bit in range(width):
                    result[bit] |= word[bit] & alike
            else:
                for bit in range(width):
                    written = alike & value_of(values, pins[data + width + bit])
                    word[bit] ^= written & (word[bit] ^ value_of(values, pins[data + bit]))


@kernel()
def _run(  # type: ignore[no-untyped-def]
    gates,
    registers,
    following,
    reads,
    writes,
    pins,
    noise,
    ports,
    rows,
    index,
    borders,
    state,
    watched,
    trace,
) -> None:
    values = np.zeros(len(gates), np.int64)
    longest = 0
    for lane in range(LANES):
        longest = max(longest, borders[lane + 1] - borders[lane])
    for step in range(longest):
        running = np.int64(
            0
        )  # Numba compiles a callee twice for an argument that starts as a plain 0.
        for lane in range(LANES):
            cycle = borders[lane] + step
            if cycle >= borders[lane + 1]:
                continue
            running |= 1 << lane
            for port in range(len(ports)):
                if step == 0 or index[cycle, port] != index[cycle - 1, port]:
                    first, row = (
                        ports[port, 0],
                        ports[port, 2] + ports[port, 3] * index[cycle, port],
                    )
                    for bit in range(ports[port, 1]):
                        level = np.int64(rows[row + (bit >> 3)] >> (bit & 7) & 1)
                        values[first + bit] = values[first + bit] & ~(1 << lane) | level << lane
        values[noise] = (step + 1) * 0x5851F42D4C957F2D
        for register in range(len(registers)):
            values[registers[register]] = state[register]
        settled = np.int64(0)
        for port in range(len(reads)):
            settle(gates, values, settled, reads[port, 0])
            access_memory(reads[port], pins, values, state, running)
            settled = reads[port, 0]
        settle(gates, values, settled, len(gates))
        for lane in range(LANES):
            if running >> lane & 1:
                for column in range(trace.shape[1]):
                    byte = 0
                    for bit in range(8):
                        byte |= (value_of(values, watched[8 * column + bit]) >> lane & 1) << bit
                    trace[borders[lane] + step, column] = byte
        for port in range(len(writes)):
            access_memory(writes[port], pins, values, state, running)
        for register in range(len(registers)):
            state[register] ^= running & (state[register] ^ value_of(values, following[register]))
