"""A run as a VCD waveform, the same whichever simulator made it."""

import io
from collections.abc import Iterable
from heapq import merge
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from vcd import VCDWriter

from hwmad.errors import HwmadError
from hwmad.verify.compare import expected_outputs
from hwmad.verify.cosim.job import SimulationJob, Trace
from hwmad.verify.cosim.words import WordRows, to_integers

_PERIOD_NS = 10


def check_waves_path(path: Path) -> None:
    """The ending keeps a slip of the hand from replacing a model or a table."""
    if path.suffix.lower() != ".vcd":
        raise HwmadError(
            f"waveforms are written as VCD: give a name that ends in .vcd, not {path.name!r}"
        )


def waveform(job: SimulationJob, trace: Trace, results: WordRows) -> str:
    """The core's ports, and under `model` what its outputs should be. Cycle n begins at 10·n ns."""
    name, count = job.manifest.name, len(trace.cycles)
    widths = {port.name: port.width for port in job.manifest.ports}
    never, idle = np.zeros(count, dtype=bool), trace.cycles["row"] < 0
    lines = [
        (name, port, values[index], never)
        for port, (values, index) in job.inputs(trace.cycles).items()
    ]
    lines += [
        (name, port, values, trace.unknown.get(port, never))
        for port, values in trace.outputs.items()
    ]
    lines += [
        ("model", port, values, idle if port == job.manifest.data_ports[1].name else never)
        for port, values in expected_outputs(job.manifest, trace, results).items()
    ]
    text = io.StringIO()
    with VCDWriter(text, timescale="1 ns", date="") as writer:
        changes: list[Iterable[tuple[int, Any, Any]]] = []
        if job.manifest.is_stream:
            clock = writer.register_var(name, "clk", "wire", size=1)
            times = range(0, count * _PERIOD_NS + 1, _PERIOD_NS // 2)
            changes.append(zip(times, repeat(clock), [1 - half % 2 for half in range(len(times))]))
        for scope, port, values, unknown in lines:
            variable = writer.register_var(scope, port, "wire", size=widths[port])
            moved = (values[1:] != values[:-1]).any(axis=1) | (unknown[1:] != unknown[:-1])
            at = np.flatnonzero(np.append(True, moved))
            shown = [
                "x" if doubt else value
                for value, doubt in zip(to_integers(values[at]), unknown[at], strict=True)
            ]
            changes.append(zip((at * _PERIOD_NS).tolist(), repeat(variable), shown))
        for time, variable, value in merge(*changes, key=lambda change: change[0]):
            writer.change(variable, time, value)
    return text.getvalue()
