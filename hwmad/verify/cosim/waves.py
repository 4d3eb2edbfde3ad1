"""A run as a VCD waveform, the same whichever simulator made it."""

import io
from collections.abc import Iterator
from heapq import merge
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from vcd import VCDWriter

from hwmad.errors import HwmadError
from hwmad.verify.compare import expected_outputs
from hwmad.verify.cosim.cycles import NO_ROW
from hwmad.verify.cosim.job import SimulationJob, Trace
from hwmad.verify.cosim.probes import Probes
from hwmad.verify.cosim.words import WordRows, to_integers

_PERIOD_NS = 10


class _Signal(NamedTuple):
    """One line of the waveform. `values` and `unknown` have a row a cycle, from `start`."""

    scope: str
    name: str
    width: int
    values: WordRows
    unknown: NDArray[np.bool_]
    start: int = 0


_Change = tuple[int, Any, int | str]
"""A time in nanoseconds, a VCD variable and its new value. There can be millions of them."""


def check_waves_path(path: Path) -> None:
    """Refuse a `path` that does not end in .vcd, so that a slip cannot overwrite a model."""
    if path.suffix.lower() != ".vcd":
        raise HwmadError(
            f"waveforms are written as VCD: give a name that ends in .vcd, not {path.name!r}"
        )


def waveform(job: SimulationJob, trace: Trace, results: WordRows, inside: Probes | None) -> str:
    """The text of a VCD file for the `trace` of a `job`. Cycle n begins at 10·n ns.

    One scope has the core's ports, and the nets of any probes `inside` it. The scope `model` has
    what they should be: the outputs, given the model's `results` for each row, and those probes.
    """
    manifest = job.manifest
    cycles = len(trace.cycles)
    signals = [*_port_signals(job, trace, results), *_probe_signals(manifest.name, inside)]
    text = io.StringIO()
    with VCDWriter(text, timescale="1 ns", date="") as writer:
        changes = []
        if manifest.is_stream:
            clock = writer.register_var(manifest.name, "clk", "wire", size=1)
            changes.append(_clock_changes(clock, cycles))
        for signal in signals:
            variable = writer.register_var(signal.scope, signal.name, "wire", size=signal.width)
            changes.append(_changes(variable, signal, cycles))

        for time, variable, value in merge(*changes, key=lambda change: change[0]):
            writer.change(variable, time, value)
    return text.getvalue()


def _port_signals(job: SimulationJob, trace: Trace, results: WordRows) -> Iterator[_Signal]:
    core = job.manifest.name
    widths = {port.name: port.width for port in job.manifest.ports}
    never = np.zeros(len(trace.cycles), dtype=bool)
    for port, wave in job.inputs(trace.cycles).items():
        yield _Signal(core, port, widths[port], wave.on_each_cycle(), unknown=never)
    for port, values in trace.outputs.items():
        yield _Signal(core, port, widths[port], values, unknown=trace.is_unknown(port))

    _, result_port = job.manifest.data_ports
    no_result = trace.cycles["row"] == NO_ROW
    for port, values in expected_outputs(job.manifest, trace, results).items():
        unknown = no_result if port == result_port.name else never
        yield _Signal(_model_scope(core), port, widths[port], values, unknown)


def _probe_signals(core: str, inside: Probes | None) -> Iterator[_Signal]:
    if inside is None:
        return
    start = inside.shown.start
    never = np.zeros(len(inside.shown), dtype=bool)
    for name, width, actual, wanted, is_idle in inside.probes:
        if actual is not None:
            yield _Signal(core, name, width, actual, unknown=never, start=start)
        yield _Signal(_model_scope(core), name, width, wanted, unknown=is_idle, start=start)


def _model_scope(core: str) -> str:
    """The scope of the model's values, which must differ from the name of the `core`."""
    return "wanted" if core == "model" else "model"


def _clock_changes(variable: Any, cycles: int) -> Iterator[_Change]:
    for half_period in range(2 * cycles + 1):
        level = 1 - half_period % 2
        yield half_period * _PERIOD_NS // 2, variable, level


def _changes(variable: Any, signal: _Signal, run_cycles: int) -> Iterator[_Change]:
    """The signal's first value, and each later one that differs from the cycle before.

    Outside its own cycles, it is unknown.
    """
    value_changed = (signal.values[1:] != signal.values[:-1]).any(axis=1)
    unknown_changed = signal.unknown[1:] != signal.unknown[:-1]
    cycles = np.flatnonzero(np.append(True, value_changed | unknown_changed))

    values = to_integers(signal.values[cycles])
    for cycle, value in zip(cycles.tolist(), values, strict=True):
        time = (signal.start + cycle) * _PERIOD_NS
        yield time, variable, "x" if signal.unknown[cycle] else value

    end = signal.start + len(signal.values)
    if end < run_cycles:
        yield end * _PERIOD_NS, variable, "x"
