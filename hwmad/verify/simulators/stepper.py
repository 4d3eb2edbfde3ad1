"""Run a netlist some clocks at a time, so that its inputs can depend on what it has put out.

The simulation is event-driven: a gate is computed only when one of its inputs has changed. That
suits a design behind a UART, in which little changes on most clocks.

The work is divided into *tasks*, numbered in the order in which a clock must do them:

1. One for each net, which computes its gate. The task of a read port's first net reads the memory.
2. One for each write port.
3. One for each register, which samples its next value.

Values are stored as in `lanes`, so that its memory kernels can be used, but all lanes are alike.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hwmad.arithmetic import ceil_div
from hwmad.compiled import kernel
from hwmad.logic.literals import FALSE, wire_of
from hwmad.verify.netlist.structure import Netlist
from hwmad.verify.simulators.lanes import (
    HIGH,
    LOW,
    SELECT,
    Lanes,
    NetlistArrays,
    initial_state,
    netlist_arrays,
    read_memory,
    value_of,
    write_memory,
)

_ALL_LANES = -1
_NOT_A_READ = -1


class _Schedule(NamedTuple):
    """Which tasks depend on each net, and which are waiting to be done."""

    # The tasks that read net n are `fanout[fanout_starts[n] : fanout_starts[n + 1]]`.
    fanout_starts: NDArray[np.uint32]
    fanout: NDArray[np.uint32]
    read_port_of: NDArray[np.int32]  # By net: the read port whose first net it is, if any.
    pending: NDArray[np.int64]  # A bit for each task that must be done.
    pending_words: NDArray[np.int64]  # A bit for each word of `pending` that may not be zero.


class _Values(NamedTuple):
    """All that the simulation computes."""

    nets: Lanes
    state: Lanes  # Laid out as in `initial_state`. Only the memories are kept up to date here.
    # The registers that sampled on this clock: their nets, and their values after its edge.
    sampled_nets: NDArray[np.int64]
    sampled_values: Lanes
    stale_reads: NDArray[np.bool_]  # By read port: whether its memory was written on this clock.


class _Pins(NamedTuple):
    """The ports that the caller uses."""

    input_nets: NDArray[np.int64]
    output_literal: int


class Stepper:
    """A simulation that keeps its state from one call of `run` to the next.

    Each memory of the design may have one write port.

    Parameters
    ----------
    netlist
        The design, which starts at power-on.
    inputs
        The names of up to eight one-bit ports to drive. All other inputs stay 0.
    output
        The name of the one-bit port to watch.
    """

    def __init__(self, netlist: Netlist, inputs: tuple[str, ...], output: str) -> None:
        self._design = design = netlist_arrays(netlist)
        self._schedule = _schedule(design)
        self._pins = _Pins(
            input_nets=np.array([wire_of(netlist.inputs[port][0]) for port in inputs]),
            output_literal=netlist.outputs[output][0],
        )

        registers = len(design.register_nets)
        state = initial_state(netlist)
        nets = np.zeros(len(design.gates), np.int64)
        nets[design.register_nets] = state[:registers]
        self._values = _Values(
            nets=nets,
            state=state,
            sampled_nets=np.empty(registers, np.int64),
            sampled_values=np.empty(registers, np.int64),
            stale_reads=np.zeros(len(design.reads), bool),
        )

    def run(self, levels: bytes) -> bytes:
        """Run one clock for each byte of `levels`, whose bit k drives input k.

        Returns a byte for each clock: the output just before the rising edge.
        """
        trace = np.frombuffer(levels, np.uint8).copy()
        _run_clocks(self._design, self._schedule, self._values, self._pins, trace)
        return trace.tobytes()


def _schedule(design: NetlistArrays) -> _Schedule:
    """A schedule in which every task is pending, since nothing has been computed yet."""
    nets = len(design.gates)
    tasks = nets + len(design.writes) + len(design.register_nets)

    literals, readers = _task_inputs(design)
    edges = (literals >> 1, readers)  # This is `wire_of`, for a whole array.
    fanout = csr_array((np.ones(len(readers), bool), edges), shape=(nets, tasks))

    read_port_of = np.full(nets, _NOT_A_READ, np.int32)
    read_port_of[design.reads["first_net"]] = np.arange(len(design.reads))
    return _Schedule(
        fanout_starts=fanout.indptr.astype(np.uint32),
        fanout=fanout.indices.astype(np.uint32),
        read_port_of=read_port_of,
        pending=_full_bitset(tasks),
        pending_words=_full_bitset(ceil_div(tasks, 64)),
    )


def _task_inputs(design: NetlistArrays) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each literal that a task reads and, in a second array, that task."""
    first_write_task = len(design.gates)
    first_register_task = first_write_task + len(design.writes)

    computed = np.flatnonzero(design.gates[:, SELECT] != FALSE)  # The other nets are leaves.
    literals = [design.gates[computed].ravel(), design.register_inputs]
    readers = [computed.repeat(3), first_register_task + np.arange(len(design.register_inputs))]

    def add_port(port: Any, pin_count: int, task: int) -> None:
        literals.append(design.pins[port["first_pin"] :][:pin_count])
        readers.append(np.full(pin_count, task))

    for read in design.reads:
        add_port(read, read["address_width"], read["first_net"])
    for task, write in enumerate(design.writes, first_write_task):
        add_port(write, write["address_width"] + 2 * write["width"], task)
    return np.concatenate(literals), np.concatenate(readers)


def _full_bitset(count: int) -> NDArray[np.int64]:
    """Words of 64 bits, in which the first `count` bits are set."""
    bits = np.arange(64 * ceil_div(count, 64)) < count
    return np.packbits(bits, bitorder="little").view(np.int64)


@kernel(_nrt=False)  # Counting references to the arrays would take most of the time.
def _run_clocks(
    design: NetlistArrays,
    schedule: _Schedule,
    values: _Values,
    pins: _Pins,
    trace: NDArray[np.uint8],
) -> None:
    """Run a clock for each byte of `trace`, and replace the inputs in that byte by the output.

    The helpers are nested so that Numba inlines them. The casts to unsigned types spare it its
    test for negative indices.
    """
    nets = values.nets
    pending = schedule.pending
    pending_words = schedule.pending_words
    first_write_task = len(design.gates)
    first_register_task = first_write_task + len(design.writes)

    def wake(task: Any) -> None:
        word = task >> 6
        pending[np.uint32(word)] |= 1 << np.int64(task & 63)
        pending_words[np.uint32(word >> 6)] |= 1 << np.int64(word & 63)

    def wake_readers(net: Any) -> None:
        first = np.uint64(schedule.fanout_starts[net])
        end = np.uint64(schedule.fanout_starts[net + np.uint32(1)])
        for edge in range(first, end):
            wake(schedule.fanout[edge])

    def drive(net: Any, value: Any) -> None:
        if nets[net] != value:
            nets[net] = value
            wake_readers(net)

    def compute_gate(net: Any) -> None:
        select = design.gates[net, SELECT]
        high = design.gates[net, HIGH]
        low = design.gates[net, LOW]
        chosen = np.int64(high if nets[np.uint32(select >> 1)] else low)
        drive(net, nets[np.uint32(chosen >> 1)] ^ -(chosen & 1))

    def serve_read(read: Any) -> None:
        read_memory(read, design.pins, nets, values.state, _ALL_LANES)
        for net in range(read.first_net, read.first_net + read.width):
            wake_readers(net)

    def serve_write(write: Any) -> None:
        write_memory(write, design.pins, nets, values.state, _ALL_LANES)
        for index in range(len(design.reads)):
            if design.reads[index].first_state == write.first_state:  # It is the same memory.
                values.stale_reads[index] = True

    for clock in range(len(trace)):
        for bit in range(len(pins.input_nets)):
            level = np.int64((trace[clock] >> bit) & 1)
            drive(pins.input_nets[bit], -level)

        # Do the pending tasks, lowest number first. A gate wakes only tasks after its own.
        sampled = 0
        for group in range(len(pending_words)):
            while pending_words[group]:
                word = np.uint32(64 * group + trailing_zeros(pending_words[group]))
                while pending[word]:
                    task = np.uint32(64 * word + trailing_zeros(pending[word]))
                    pending[word] &= pending[word] - 1  # This clears the lowest set bit.
                    if task < first_write_task and schedule.read_port_of[task] < 0:
                        compute_gate(task)
                    elif task >= first_register_task:
                        register = task - first_register_task
                        next_value = value_of(nets, design.register_inputs[register])
                        values.sampled_nets[sampled] = design.register_nets[register]
                        values.sampled_values[sampled] = next_value
                        sampled += 1
                    elif task >= first_write_task:
                        serve_write(design.writes[task - first_write_task])
                    else:
                        serve_read(design.reads[schedule.read_port_of[task]])
                pending_words[group] &= ~(1 << np.int64(word & 63))

        trace[clock] = value_of(nets, pins.output_literal) & 1

        # This is the rising edge. No register changes until all have sampled.
        for index in range(sampled):
            drive(values.sampled_nets[index], values.sampled_values[index])
        # A word that was written shows at a read port only after the edge.
        for index in range(len(design.reads)):
            if values.stale_reads[index]:
                values.stale_reads[index] = False
                wake(design.reads[index].first_net)
