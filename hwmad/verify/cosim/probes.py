"""What a core's cuts, units and sums did in a run, and what the model says that they should do.

The nets are found by their names. They come from the built-in simulator, which plays the run's
inputs again, whichever simulator checked the ports. They are only shown, and decide no verdict.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Codes
from hwmad.errors import HwmadError
from hwmad.export.manifest import Manifest
from hwmad.gateware.names import field_names, score_name, signal_name, sum_name
from hwmad.logic.literals import wire_of
from hwmad.model.model import Model
from hwmad.model.output import OutputLayout
from hwmad.verify.cosim.cycles import NO_ROW, Cycles
from hwmad.verify.cosim.job import SimulationJob, Wave
from hwmad.verify.cosim.scan_job import ScanJob, window_ends
from hwmad.verify.cosim.words import WordRows, byte_count
from hwmad.verify.netlist.netlist import parse_netlist, read_verilog
from hwmad.verify.netlist.structure import Netlist
from hwmad.verify.proof.stream import Stream
from hwmad.verify.simulators.bit_parallel import simulate

_MOST_VALUES = 1 << 20
"""A long run shows its probes on only so many cycles that they have this many values in all."""
_FEWEST_CYCLES = 64
_MOST_UNITS = 256
"""Of a larger layer, the model shows only the units that have a net in the core."""


class Probe(NamedTuple):
    """A value inside the network, on each cycle that is shown.

    Attributes
    ----------
    name, width
        Its net's name, and its bits.
    actual
        What the core's net carried, or None if the core has no such net.
    wanted
        The model's value for the row that was in that net's pipeline stage.
    is_idle
        The cycles on which no row was there, so that `wanted` means nothing.
    """

    name: str
    width: int
    actual: WordRows | None
    wanted: WordRows
    is_idle: NDArray[np.bool_]


class Probes(NamedTuple):
    """The `probes` of a run, on the cycles that are `shown`."""

    shown: range
    probes: list[Probe]


class _Source(NamedTuple):
    """Where the model has a value: a `column` of the codes, or of a layer's signs or sums."""

    table: tuple[str, int]
    column: int


def probe(job: SimulationJob, cycles: Cycles, codes: Codes, focus: int) -> Probes:
    """Follow the network of a parallel core through the `cycles` of a `job` on the rows `codes`.

    If not every cycle can be shown, those around the cycle `focus` are.
    """
    model = job.model
    manifest = job.manifest
    sources = dict(_sources(model))
    # Of a field, a core may store only the bits that it reads, so only the model's is shown.
    nets = [name for name, source in sources.items() if source.table[0] != "codes"]
    job.progress("Reading the network's nets for the waveform", None)
    netlist = parse_netlist(read_verilog(job.verilog), manifest.name, probes=nets)
    if fault := netlist.port_fault(manifest.ports, ignoring=nets):
        raise HwmadError(f"the Verilog does not have the manifest's ports ({fault})")
    widths = _widths(model, sources, netlist)

    count = max(_FEWEST_CYCLES, _MOST_VALUES // len(widths))
    first = max(0, min(focus - count // 2, len(cycles) - count))
    shown = range(first, min(first + count, len(cycles)))

    actual = _replay(job, netlist, cycles, shown)
    stage_of = _stages(netlist, manifest)
    rows = [stage[shown.start : shown.stop] for stage in _rows_by_stage(manifest, cycles)]
    distinct = np.unique(np.maximum(rows, 0))
    tables = _model_tables(model, codes[distinct])
    places = [np.searchsorted(distinct, stage) for stage in rows]

    probes = []
    for name, width in widths.items():
        table, column = sources[name]
        # A score that has no net is shown with its row's result, and the rest with its input.
        stage = stage_of.get(name, manifest.latency if table[0] == "sums" else 0)
        wanted = _as_words(tables[table][places[stage], column], width)
        probes.append(Probe(name, width, actual.get(name), wanted, rows[stage] == NO_ROW))
    return Probes(shown, probes)


def probe_totals(job: ScanJob, cycles: Cycles) -> Probes:
    """The model's total for each class, on those `cycles` of a `job` that have a result."""
    ends = window_ends(cycles)
    totals = job.totals(ends)
    places = np.searchsorted(ends, cycles["row"])
    width = OutputLayout.of_model(job.model, scores=True).score_width
    is_idle = cycles["row"] == NO_ROW
    probes = [
        Probe(score_name(unit), width, None, _as_words(column, width)[places], is_idle)
        for unit, column in enumerate(totals.T)
    ]
    return Probes(range(len(cycles)), probes)


def _sources(model: Model) -> Iterator[tuple[str, _Source]]:
    """Every name that a value of the model may have, from the input to the output."""
    for index, name in enumerate(field_names(model.encoding.fields)):
        yield name, _Source(("codes", 0), index)
    shape = model.hardware.shape
    for layer, count in enumerate(shape):
        for index in range(count):
            if layer:
                yield sum_name(layer, index), _Source(("sums", layer), index)
            yield signal_name(layer, index), _Source(("signs", layer), index)
    for unit in range(shape[-1]):
        yield score_name(unit), _Source(("sums", len(shape) - 1), unit)


def _widths(model: Model, sources: dict[str, _Source], netlist: Netlist) -> dict[str, int]:
    """The bits of each value to show: all that have a net, and the main ones that have none."""
    network = model.hardware
    score_width = OutputLayout.of(network, scores=True).score_width
    last_signal_layer = len(network.layers) - (network.readout == "argmax")

    widths = {}
    for name, ((kind, layer), column) in sources.items():
        if name in netlist.outputs:
            widths[name] = len(netlist.outputs[name])
        elif name == score_name(column):
            widths[name] = score_width
        elif kind == "codes" and len(model.encoding.fields) <= _MOST_UNITS:
            widths[name] = model.encoding.fields[column].width
        elif kind == "signs" and layer <= last_signal_layer and network.shape[layer] <= _MOST_UNITS:
            widths[name] = 1
    return widths


def _replay(
    job: SimulationJob, netlist: Netlist, cycles: Cycles, shown: range
) -> dict[str, WordRows]:
    """The netlist's outputs on the cycles `shown`. It starts from the last reset before them."""
    resets = np.flatnonzero(cycles["rst"][: shown.start])
    start = int(resets[-1]) if len(resets) else shown.start
    waves = {
        port: Wave(wave.values, wave.value_index[start : shown.stop])
        for port, wave in job.inputs(cycles).items()
    }
    outputs = simulate(netlist, waves)
    return {name: values[shown.start - start :] for name, values in outputs.items()}


def _stages(netlist: Netlist, manifest: Manifest) -> dict[str, int]:
    """For each output of the netlist, how many ranks of the pipeline's registers lie before it."""
    graph = netlist.graph
    gates = list(graph.gates)  # Finding the ranks adds gates, which do not matter here.
    stages = [0] * len(gates)
    if manifest.is_stream:
        stream = Stream(netlist, latency=manifest.latency, beats=manifest.beats)
        for stage, rank in enumerate(stream.ranks, start=1):
            for register in rank:
                stages[wire_of(register)] = stage

    for net, gate in enumerate(gates):
        if gate:
            stages[net] = max(stages[wire_of(pin)] for pin in gate)
    return {
        name: max((stages[wire_of(bit)] for bit in bits), default=0)
        for name, bits in netlist.outputs.items()
    }


def _rows_by_stage(manifest: Manifest, cycles: Cycles) -> list[NDArray[np.int64]]:
    """The row that is in each stage on each cycle, or `NO_ROW`. The last is past every register."""
    if not manifest.is_stream:
        return [cycles["row"]]

    row, beat_in_row = np.divmod(cycles["beat"], manifest.beats)
    is_running = cycles["rst"] == 0
    is_whole = (cycles["s_axis_tvalid"] == 1) & (beat_in_row == manifest.beats - 1)
    rows = [np.where(is_whole & is_running, row, NO_ROW)]

    # A stage holds what the one before it had on the last clock that was a move or a reset.
    is_change = (cycles["s_axis_tready"] == 1) | ~is_running
    last_change = np.maximum.accumulate(np.where(is_change, np.arange(len(cycles)), 0))
    loaded_on = np.append(0, last_change[:-1])
    for _ in range(manifest.latency):
        rows.append(np.where(is_running[loaded_on], rows[-1][loaded_on], NO_ROW))
    return rows


def _model_tables(model: Model, codes: Codes) -> dict[tuple[str, int], NDArray[np.integer]]:
    """The model's values for these rows, by `_Source.table`. A sign is 1 for +1, and 0 for -1."""
    signals = model.encoding.signals(codes)
    tables = {("codes", 0): codes, ("signs", 0): (signals > 0).view(np.int8)}
    for layer, sums in enumerate(model.hardware.trace(signals), start=1):
        tables["sums", layer] = sums
        tables["signs", layer] = (sums >= 0).view(np.int8)
    return tables


def _as_words(values: NDArray[np.integer], width: int) -> WordRows:
    """Numbers in `width` bits of two's complement. None of a model's takes more than 64."""
    bits = values.astype("<i8") & ((1 << min(width, 63)) - 1)
    return np.asarray(bits[:, None].view(np.uint8)[:, : byte_count(width)])
