"""Compare a core with its model on every clock cycle."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hwmad.circuit.options import CoreOptions
from hwmad.data.encoding import Codes
from hwmad.data.readers.table import DataSource, TableOptions
from hwmad.errors import HwmadError
from hwmad.export.checks import record_check
from hwmad.export.companions import file_of_another_model
from hwmad.export.design import Design, make_design, read_design
from hwmad.export.manifest import Manifest
from hwmad.files import PathLike
from hwmad.model.file import ModelSource, as_model, model_id
from hwmad.model.model import Model
from hwmad.model.output import OutputLayout
from hwmad.model.rows import load_rows
from hwmad.model.streams import load_windows
from hwmad.progress import Progress, silent
from hwmad.verify.cosim.benches import Bench, Cosimulation, RowBench, ScanBench
from hwmad.verify.cosim.corner_windows import corner_windows
from hwmad.verify.cosim.corners import corner_rows
from hwmad.verify.cosim.waves import check_waves_path
from hwmad.verify.netlist.netlist import read_verilog
from hwmad.verify.netlist.subset import subset_fault
from hwmad.verify.simulators.table import find_simulator

__all__ = ["Cosimulation", "cosim"]

_PROOF_SECONDS = 30


def cosim(
    model: ModelSource,
    data: DataSource | None = None,
    *,
    rtl: PathLike | None = None,
    simulator: str | None = None,
    rows: int | None = None,
    waves: PathLike | None = None,
    seed: int = 0,
    table: TableOptions = TableOptions(),
    progress: Progress = silent,
    **options: Any,
) -> Cosimulation:
    """Simulate a core, and compare its outputs with the model's on every clock cycle.

    The core is sent the rows of the data and some generated corner cases, with gaps, stalls and
    resets. A folded core is then also loaded with other weights. A scanning core is sent whole
    recordings, generated windows, and windows that are cut short or badly framed.

    Parameters
    ----------
    model
        The model, or its file.
    data
        Rows to run: a file, an array or a data frame. Without it, only generated rows are run.
    rtl
        A folder that `emit` wrote. Its Verilog is checked, and the outcome is recorded there.
        Verilog that was edited must also be proved to pass. By default a new core is checked.
    simulator
        "netlist", which is the default and is built in, or "icarus", "verilator" or "amaranth".
    rows
        Use only this many rows of the data, from the first. For a scanning model, they are windows.
    waves
        A .vcd file to write the waveforms to: the ports, cuts, units and class sums, each beside
        the model's value.
    seed
        The seed of the generated rows, and of the gaps and stalls.
    table
        How to read `data`.
    progress
        Is told what is being done, and how far it has got.
    **options
        The fields of `CoreOptions` for the new core, such as `stages` or `style`, as for `emit`.
        They cannot be given together with `rtl`.

    Returns
    -------
    Cosimulation
        The outcome. A mismatch is reported here, and does not raise an error.
    """
    if rtl is not None and options:
        option = next(iter(options)).replace("_", "-")
        raise HwmadError(f"the core in {rtl} is already made: leave out --{option}")
    if rows is not None and rows < 1:
        raise HwmadError(f"the number of rows must be at least 1, not {rows}")
    if waves is not None:
        check_waves_path(Path(waves))
    chosen_simulator = find_simulator(simulator)
    core_options = CoreOptions(**options)
    model = as_model(model)

    common: dict[str, Any] = {
        "model": model,
        "simulator": chosen_simulator,
        "seed": seed,
        "waves": waves,
        "progress": progress,
    }
    bench: Bench
    if model.scan:
        recordings, data_notes = ((), ()) if data is None else _recordings(model, data, table, rows)
        generated = corner_windows(model, model.scan, seed)
        bench = ScanBench(data=recordings, generated=generated, **common)
    else:
        generated = corner_rows(model, seed)
        loaded = None if data is None else load_rows(model, data, table)
        data_notes = () if loaded is None else loaded.notes
        codes = generated[:0] if loaded is None else loaded.codes[:rows]
        bench = RowBench(data=codes, generated=generated, **common)

    if rtl is None:
        progress("Planning the logic and writing its Verilog", None)
        result = bench.compare(make_design(model, core_options))
    else:
        result = _check_folder(bench, Path(rtl))

    return replace(result, notes=(*data_notes, *result.notes))


def _recordings(
    model: Model, data: DataSource, table: TableOptions, windows: int | None
) -> tuple[list[Codes], tuple[str, ...]]:
    """The codes of each recording, as far as this many `windows` reach, and notes on the data."""
    assert model.scan
    scanned = load_windows(model, data, table)
    wanted_beats = scanned.windows.starts[:windows].max(initial=0) + model.scan.samples
    if windows is None:
        wanted_beats = len(scanned.windows.samples)
    borders = scanned.recordings.borders
    recordings = np.split(scanned.windows.samples[:wanted_beats], borders[borders < wanted_beats])
    return [samples for samples in recordings if len(samples)], scanned.notes


def _check_folder(bench: Bench, folder: Path) -> Cosimulation:
    """Check the Verilog in an emitted folder, and record the outcome beside it."""
    design = read_design(folder)
    manifest = design.manifest
    if foreign_file := file_of_another_model(folder, manifest, model_id(bench.model)):
        # The folder's record is about the folder's own model, so this run is not added to it.
        return _fail_for_another_model(bench, design, foreign_file)

    path = folder / manifest.verilog_file
    if design.is_edited or subset_fault(read_verilog(path), memories=manifest.may_have_memories):
        result = bench.compare_untrusted(design)
        if result.passed:
            result = _confirm_by_proof(bench, design, folder, result)
    else:
        result = bench.compare(design)

    rows = result.data_rows + result.generated_rows
    summary = f"{result.simulator} ran {result.ran}: {rows:,} {result.row_name}s"
    details = {"cycles": result.cycles}
    record_check(path, "cosim", "passed" if result.passed else "failed", summary, details)
    return result


def _fail_for_another_model(bench: Bench, design: Design, foreign_file: Path) -> Cosimulation:
    """The check fails in any case. If the ports allow it, it also shows where the two differ."""
    reason = f"{foreign_file} was emitted from another model: run `hwmad emit` again"
    if not _fits_ports(bench.model, design.manifest):
        return bench.not_run(reason)

    result = bench.compare_untrusted(design)
    failure = f"{result.failure}\n{reason}" if result.failure else reason
    return replace(result, passed=False, failure=failure)


def _fits_ports(model: Model, manifest: Manifest) -> bool:
    """Whether the model's rows and results can pass through the core's ports."""
    built = manifest.output
    needed = OutputLayout.of_model(model, scores=manifest.scores)
    # The core's scores may be wider than the model needs.
    needed = replace(needed, score_width=max(needed.score_width, built.score_width))
    window = model.scan.window if model.scan else None
    return (model.encoding.width, needed, window) == (manifest.input_width, built, manifest.window)


def _confirm_by_proof(
    bench: Bench, design: Design, folder: Path, result: Cosimulation
) -> Cosimulation:
    """An edit can show on so few inputs that no row finds it, so an edited file must be proved."""
    from hwmad.workflows.prove import prove

    proof = prove(bench.model, rtl=folder, timeout=_PROOF_SECONDS, progress=bench.progress)
    if proof.verdict == "proved":
        note = "The Verilog was edited, so it was also proved: it still equals the model."
        return replace(result, notes=(*result.notes, note))

    if proof.word is not None:
        replayed = bench.replaying(proof.word).compare(design)
        if not replayed.passed:
            note = "The Verilog was edited. The row that shows it comes from the proof."
            return replace(replayed, notes=(*replayed.notes, note))

    failure = (
        "the Verilog was edited. No row showed a mismatch, "
        f"but `hwmad prove` answers {proof.verdict!r}. Not shown: {proof.unproved[0]}"
    )
    return replace(result, passed=False, failure=failure)
