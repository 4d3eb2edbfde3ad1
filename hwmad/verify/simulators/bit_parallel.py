"""The `netlist` simulator: it runs a netlist clock by clock, on 64 parts of a trace at once.

The trace is cut into 64 parts, one for each lane of a machine word (see `lanes`). The true state
at the start of a part is not known at first, so every lane starts from the power-on state. Then
each lane runs again, from the state in which the lane before it ended. Once no starting state
changes any more, the parts join into the exact trace.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.compiled import kernel
from hwmad.errors import HwmadError
from hwmad.logic.literals import FALSE, wire_of
from hwmad.verify.cosim.job import SimulationJob, Trace, Wave
from hwmad.verify.cosim.words import WordRows, byte_count
from hwmad.verify.netlist.netlist import read_netlist
from hwmad.verify.netlist.structure import Netlist
from hwmad.verify.simulators.lanes import (
    LANES,
    Lanes,
    NetlistArrays,
    initial_state,
    int32_array,
    netlist_arrays,
    read_memory,
    settle,
    value_of,
    write_memory,
)

# Multiples of this large odd number look random, and are cheap to make in a kernel.
_NOISE_MULTIPLIER = 0x5851F42D4C957F2D

_INPUT_PORT = np.dtype(
    [
        ("first_net", np.int64),  # The port drives consecutive nets, from this one.
        ("width", np.int64),
        ("first_byte", np.int64),  # Where its values start in `_Stimulus.data`.
        ("value_bytes", np.int64),  # The size of each of them.
    ],
    align=True,
)


class _Stimulus(NamedTuple):
    """All that is driven into the netlist."""

    ports: NDArray[Any]  # An `_INPUT_PORT` record for each port.
    data: NDArray[np.uint8]  # The values of all ports, end to end.
    value_index: NDArray[np.int32]  # By cycle and port: which of its values the port carries.
    noise_net: int  # The net that stands for every x.


class _Recording(NamedTuple):
    """The outputs to watch, and where to write them."""

    literals: NDArray[np.int32]  # The bits of all outputs. Each port is padded to whole bytes.
    data: NDArray[np.uint8]  # Their values, as a row of bytes for each cycle.


def run(job: SimulationJob) -> Trace:
    """Read the Verilog of `job` with Yosys, and simulate it."""
    job.progress("Reading the Verilog with Yosys", None)
    netlist = read_netlist(job.verilog, job.manifest.name)
    if fault := netlist.port_fault(job.manifest.ports):
        raise HwmadError(
            f"the Verilog does not have the manifest's ports ({fault}): run `hwmad emit` again"
        )
    return play(job, netlist)


def play(job: SimulationJob, netlist: Netlist) -> Trace:
    """Send the traffic of `job` through a `netlist` that has already been read."""
    job.progress("Simulating the netlist", None)
    cycles = job.script()
    return Trace(cycles=cycles, outputs=simulate(netlist, job.inputs(cycles)))


def simulate(
    netlist: Netlist, inputs: Mapping[str, tuple[WordRows, NDArray[np.integer]]]
) -> dict[str, WordRows]:
    """Run a netlist from power-on.

    Parameters
    ----------
    netlist
        The design. An x in it, or a register with no initial value, reads as repeatable noise.
    inputs
        A `Wave`, or a plain pair of its two arrays, for each input port. Ports left out are 0.

    Returns
    -------
    dict
        For each output port, its value just before each rising edge of the clock.
    """
    waves = {port: Wave(values, index) for port, (values, index) in inputs.items()}
    design = netlist_arrays(netlist)
    stimulus = _stimulus(netlist, waves)
    cycles = len(stimulus.value_index)
    recording = _recording(netlist, cycles)
    borders = _lane_borders(cycles, waves.get("rst"))

    power_on = initial_state(netlist)
    start = power_on
    while True:
        state = start.copy()
        _run_lanes(design, stimulus, borders, state, recording)
        # Lane k + 1 starts where lane k ended, and lane 0 always starts at power-on.
        next_start = (state << 1) | (power_on & 1)
        if np.array_equal(next_start, start):
            break
        start = next_start

    port_ends = np.cumsum([byte_count(len(bits)) for bits in netlist.outputs.values()])
    by_port = np.split(recording.data, port_ends[:-1], axis=1)
    return dict(zip(netlist.outputs, by_port, strict=True))


def _stimulus(netlist: Netlist, waves: Mapping[str, Wave]) -> _Stimulus:
    ports = np.zeros(len(waves), _INPUT_PORT)
    first_byte = 0
    for port, (name, wave) in zip(ports, waves.items(), strict=True):
        bits = netlist.inputs[name]
        value_bytes = wave.values.shape[1]
        port["first_net"] = wire_of(bits[0])
        port["width"] = min(len(bits), 8 * value_bytes)
        port["first_byte"] = first_byte
        port["value_bytes"] = value_bytes
        first_byte += wave.values.size

    return _Stimulus(
        ports=ports,
        data=np.concatenate([wave.values.ravel() for wave in waves.values()]),
        value_index=np.stack([wave.value_index for wave in waves.values()], axis=1, dtype=np.int32),
        noise_net=wire_of(netlist.noise),
    )


def _recording(netlist: Netlist, cycles: int) -> _Recording:
    literals: list[int] = []
    for bits in netlist.outputs.values():
        padding = 8 * byte_count(len(bits)) - len(bits)
        literals += bits + [FALSE] * padding
    return _Recording(int32_array(literals), np.zeros((cycles, len(literals) // 8), np.uint8))


def _lane_borders(cycles: int, reset: Wave | None) -> NDArray[np.int64]:
    """The cycle on which each lane starts, and then the end of the trace.

    A lane starts on a reset if one is near. A reset wipes out a wrong starting state, so fewer
    passes are needed.
    """
    borders = np.linspace(0, cycles, LANES + 1).astype(np.int64)
    if reset is None:
        return borders
    resets = np.flatnonzero(reset.on_each_cycle()[:, 0])
    if len(resets) == 0:
        return borders

    inner = borders[1:-1]
    next_reset = resets[np.searchsorted(resets, inner).clip(max=len(resets) - 1)]
    is_near = abs(next_reset - inner) <= cycles // LANES
    borders[1:-1] = np.where(is_near, next_reset, inner)
    return np.sort(borders)


@kernel()
def _run_lanes(
    design: NetlistArrays,
    stimulus: _Stimulus,
    borders: NDArray[np.int64],
    state: Lanes,
    recording: _Recording,
) -> None:
    """Run each lane through its part of the trace. `state` is left as each lane ended."""
    values = np.zeros(len(design.gates), np.int64)
    longest = 0
    for lane in range(LANES):
        longest = max(longest, borders[lane + 1] - borders[lane])

    for step in range(longest):
        running = _drive_inputs(stimulus, borders, step, values)
        for register in range(len(design.register_nets)):
            values[design.register_nets[register]] = state[register]

        # A read port's nets come after its address, so it is served when the gates reach them.
        settled = np.int64(0)  # With a plain 0, Numba would compile `settle` a second time.
        for read in design.reads:
            settle(design.gates, values, settled, read.first_net)
            read_memory(read, design.pins, values, state, running)
            settled = read.first_net
        settle(design.gates, values, settled, len(design.gates))

        _record_outputs(recording, borders, step, values)

        # This is the rising edge. Lanes that have reached their end keep their state.
        for write in design.writes:
            write_memory(write, design.pins, values, state, running)
        for register in range(len(design.register_nets)):
            differs = state[register] ^ value_of(values, design.register_inputs[register])
            state[register] ^= running & differs


@kernel(inline="always")
def _drive_inputs(stimulus: _Stimulus, borders: NDArray[np.int64], step: int, values: Lanes) -> Any:
    """Set the inputs for each lane's `step`-th cycle. Return a mask of the lanes that have one."""
    value_index = stimulus.value_index
    running = np.int64(0)
    for lane in range(LANES):
        cycle = borders[lane] + step
        if cycle >= borders[lane + 1]:
            continue
        running |= 1 << lane

        for number in range(len(stimulus.ports)):
            if step > 0 and value_index[cycle, number] == value_index[cycle - 1, number]:
                continue
            port = stimulus.ports[number]
            first_net = port.first_net
            first_byte = port.first_byte + port.value_bytes * value_index[cycle, number]
            for bit in range(port.width):
                byte = stimulus.data[first_byte + (bit >> 3)]
                level = np.int64((byte >> (bit & 7)) & 1)
                other_lanes = values[first_net + bit] & ~(1 << lane)
                values[first_net + bit] = other_lanes | (level << lane)

    values[stimulus.noise_net] = (step + 1) * _NOISE_MULTIPLIER
    return running


@kernel(inline="always")
def _record_outputs(
    recording: _Recording, borders: NDArray[np.int64], step: int, values: Lanes
) -> None:
    """Write down the outputs of each lane that has a `step`-th cycle."""
    for lane in range(LANES):
        cycle = borders[lane] + step
        if cycle >= borders[lane + 1]:
            continue
        for column in range(recording.data.shape[1]):
            byte = 0
            for bit in range(8):
                all_lanes = value_of(values, recording.literals[8 * column + bit])
                byte |= ((all_lanes >> lane) & 1) << bit
            recording.data[cycle, column] = byte
