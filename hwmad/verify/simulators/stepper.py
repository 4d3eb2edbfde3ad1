"""Run a netlist some clocks at a time, so that its inputs can depend on what it has put out.

Only gates whose inputs changed are computed. A design behind a UART is still on most clocks.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hwmad.compiled import kernel
from hwmad.verify.netlist.netlist import Netlist
from hwmad.verify.simulators.bit_parallel import (
    access_memory,
    gate_array,
    initial_state,
    memory_ports,
    value_of,
)


class Stepper:
    """Drives the one-bit ports `inputs`, and watches the one-bit port `output`."""

    def __init__(self, netlist: Netlist, inputs: tuple[str, ...], output: str) -> None:
        gates = gate_array(netlist.graph)
        reads, writes, pins = memory_ports(netlist)
        registers = np.array(list(netlist.registers.items()), np.int32)
        state = initial_state(netlist)
        values = np.zeros(len(gates), np.int64)
        values[registers[:, 0] >> 1] = state[: len(registers)]

        # A job is a net, then a write port, then a register. A read port is the job of its first net.
        jobs = len(gates) + len(writes) + len(registers)
        read_of = np.full(len(gates), -1, np.int32)
        read_of[reads[:, 0]] = np.arange(len(reads))
        computed = np.flatnonzero(gates[:, 0])
        edges = [
            (gates[computed].ravel(), computed.repeat(3)),
            (registers[:, 1], np.arange(jobs)[-len(registers) :]),
        ]
        edges += [(pins[at : at + lines], np.full(lines, first)) for first, at, lines, *_ in reads]
        for job, (_, at, lines, _, _, width, _) in enumerate(writes, len(gates)):
            edges.append((pins[at : at + lines + 2 * width], np.full(lines + 2 * width, job)))
        literals, users = map(np.concatenate, zip(*edges, strict=True))
        fanout = csr_array(
            (np.ones(len(users), bool), (literals >> 1, users)), shape=(len(gates), jobs)
        )

        driven = np.array([netlist.inputs[port][0] >> 1 for port in inputs])
        design = (gates.view(np.uint32), read_of, reads, writes, pins, registers.view(np.uint32))
        due, due_words = _ones(jobs), _ones(-(-jobs // 64))
        schedule = (
            fanout.indptr.astype(np.uint32),
            fanout.indices.astype(np.uint32),
            due,
            due_words,
        )
        clocked = np.empty((len(registers), 2), np.int64)
        self._arguments = (
            *design,
            *schedule,
            values,
            state,
            clocked,
            driven,
            netlist.outputs[output][0],
        )

    def run(self, levels: bytes) -> bytes:
        """One clock for each byte, whose bit k drives input k. Returns the output just before each rising edge."""
        trace = np.frombuffer(levels, np.uint8).copy()
        _run(*self._arguments, trace)
        return trace.tobytes()


def _ones(count: int) -> NDArray[np.int64]:
    return np.packbits(np.arange(count + -count % 64) < count, bitorder="little").view(np.int64)


@kernel(_nrt=False)  # Counting references to the arrays would take most of the time.
def _run(  # type: ignore[no-untyped-def]
    gates,
    read_of,
    reads,
    writes,
    pins,
    registers,
    starts,
    users,
    due,
    due_words,
    values,
    state,
    clocked,
    driven,
    watched,
    trace,
) -> None:
    """`due` has a bit for each job that must be done, and `due_words` one for each word of those."""

    def wake(job: Any) -> None:
        due[np.uint32(job >> 6)] |= 1 << np.int64(job & 63)
        due_words[np.uint32(job >> 12)] |= 1 << np.int64(job >> 6 & 63)

    def spread(net: Any) -> None:
        for edge in range(np.uint64(starts[net]), np.uint64(starts[net + np.uint32(1)])):
            wake(users[edge])

    def drive(net: Any, value: Any) -> None:
        if values[net] != value:
            values[net] = value
            spread(net)

    for clock in range(len(trace)):
        for bit in range(len(driven)):
            drive(driven[bit], -np.int64(trace[clock] >> bit & 1))
        changed = 0
        for group in range(len(due_words)):
            while due_words[group]:
                word = np.uint32(64 * group + trailing_zeros(due_words[group]))
                while due[word]:
                    job = np.uint32(64 * word + trailing_zeros(due[word]))
                    due[word] &= due[word] - 1
                    if job < len(gates) and read_of[job] < 0:
                        select, high, low = gates[job, 0], gates[job, 1], gates[job, 2]
                        chosen = np.int64(high if values[np.uint32(select >> 1)] else low)
                        drive(job, values[np.uint32(chosen >> 1)] ^ -(chosen & 1))
                    elif job >= len(gates) + len(writes):
                        register = job - len(gates) - len(writes)
                        clocked[changed, 0] = registers[register, 0] >> 1
                        clocked[changed, 1] = value_of(values, np.int64(registers[register, 1]))
                        changed += 1
                    elif job >= len(gates):
                        write = writes[job - len(gates)]
                        access_memory(write, pins, values, state, -1)
                        for read in reads:
                            if read[3] == write[3]:
                                wake(read[0])
                    else:
                        read = reads[read_of[job]]
                        access_memory(read, pins, values, state, -1)
                        for net in range(read[0], read[0] + read[5]):
                            spread(net)
                due_words[group] &= ~(1 << np.int64(word & 63))
        trace[clock] = value_of(values, watched) & 1
        for change in range(changed):
            drive(clocked[change, 0], clocked[change, 1])
