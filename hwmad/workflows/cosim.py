"""Compare a core with its model on every clock cycle."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hwmad.circuit.options import CoreOptions
from hwmad.data.encoding import Codes
from hwmad.data.readers.table import DataSource, TableOptions
from hwmad.errors import HwmadError, MissingToolError
from hwmad.export.checks import record_check
from hwmad.export.companions import file_of_another_model
from hwmad.export.design import Design, make_design, read_design
from hwmad.export.manifest import Manifest
from hwmad.files import PathLike, write_file
from hwmad.model.file import ModelSource, as_model, model_id
from hwmad.model.model import Model
from hwmad.model.output import OutputLayout
from hwmad.model.rows import load_rows
from hwmad.progress import Progress, silent
from hwmad.verify.compare import Mismatch, first_mismatch, result_words, rows_seen
from hwmad.verify.cosim.corners import corner_rows
from hwmad.verify.cosim.explain import explain
from hwmad.verify.cosim.job import SimulationJob
from hwmad.verify.cosim.reload import check_reload
from hwmad.verify.cosim.stimulus import input_beats
from hwmad.verify.cosim.waves import check_waves_path, waveform
from hwmad.verify.cosim.words import to_words
from hwmad.verify.netlist.netlist import read_verilog
from hwmad.verify.netlist.subset import subset_fault
from hwmad.verify.simulators.table import Simulator, find_simulator

_PROOF_SECONDS = 30


@dataclass(frozen=True)
class Cosimulation:
    """`ran` says what the simulator really ran. `failure` says in words why the check did not pass.

    The rows of the data come first, and then the generated ones. `mismatch.row` counts both from 0.
    """

    passed: bool
    simulator: str
    ran: str
    data_rows: int = 0
    generated_rows: int = 0
    cycles: int = 0
    mismatch: Mismatch | None = None
    failure: str | None = None
    notes: tuple[str, ...] = ()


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
    """Check the Verilog in the folder `rtl`, or else a new core made with `options`, which are those of `CoreOptions`.

    It runs the first `rows` rows of `data` (by default all) and generated ones. `waves` names a VCD file to write.
    """
    if rtl is not None and options:
        raise HwmadError(
            f"the core in {rtl} is already made: leave out --{next(iter(options)).replace('_', '-')}"
        )
    if rows is not None and rows < 1:
        raise HwmadError(f"the number of rows must be at least 1, not {rows}")
    if waves is not None:
        check_waves_path(Path(waves))
    chosen, core_options, model = find_simulator(simulator), CoreOptions(**options), as_model(model)
    generated = corner_rows(model, seed)
    given = None if data is None else load_rows(model, data, table)
    run = _Run(
        model, chosen, generated[:0] if given is None else given.codes[:rows], seed, waves, progress
    )
    if rtl is None:
        progress("Planning the logic and writing its Verilog", None)
        result = run.compare(make_design(model, core_options), generated)
    else:
        result = _check_folder(run, Path(rtl), generated)
    return replace(result, notes=(*(given.notes if given else ()), *result.notes))


@dataclass(frozen=True, eq=False)
class _Run:
    model: Model
    simulator: Simulator
    data: Codes
    seed: int
    waves: PathLike | None
    progress: Progress

    def compare(self, design: Design, generated: Codes) -> Cosimulation:
        model, manifest = self.model, design.manifest
        narrow = np.min_scalar_type(-1 << max(field.width for field in model.encoding.fields))
        codes = np.vstack([self.data, generated], dtype=narrow, casting="unsafe")
        results = to_words(result_words(model, codes, manifest), manifest.data_ports[1].width)
        with tempfile.TemporaryDirectory(prefix="hwmad-") as scratch:
            verilog = Path(scratch) / manifest.verilog_file
            write_file(verilog, design.verilog)
            beats = input_beats(model.encoding, codes, manifest, self.seed)
            job = SimulationJob(
                model, manifest, verilog, beats, Path(scratch), self.seed, self.progress
            )
            trace = self.simulator.run(job)
            mismatch = first_mismatch(manifest, trace, results)
            failure = explain(job, mismatch, codes, len(self.data)) if mismatch else None
            reloading, ran = 0, self.simulator.runs
            if manifest.fold and not failure:
                reloading, failure = check_reload(job, codes, self.simulator.run)
                ran += ", and reloaded it over AXI4-Lite"
        if self.waves is not None:
            write_file(self.waves, waveform(job, trace, results))
        if not mismatch and rows_seen(trace) < len(codes):
            failure = f"only {rows_seen(trace):,} of the {len(codes):,} rows were compared"
        counts = len(self.data), len(generated), len(trace.cycles) + reloading
        return Cosimulation(not failure, self.simulator.name, ran, *counts, mismatch, failure)

    def not_run(self, reason: str) -> Cosimulation:
        return Cosimulation(False, self.simulator.name, "nothing", failure=reason)


def _check_folder(run: _Run, folder: Path, generated: Codes) -> Cosimulation:
    design = read_design(folder)
    path = folder / design.manifest.verilog_file
    if stranger := file_of_another_model(folder, design.manifest, model_id(run.model)):
        # What is recorded beside the file is about its own model, so this run is left out.
        reason = f"{stranger} was emitted from another model: run `hwmad emit` again"
        if not _fits(run.model, design.manifest):
            return run.not_run(reason)
        result = _compare_suspect(run, design, generated)
        return replace(
            result, passed=False, failure="\n".join(filter(None, [result.failure, reason]))
        )
    if design.is_edited or subset_fault(read_verilog(path), memories=bool(design.manifest.fold)):
        result = _compare_suspect(run, design, generated)
        result = _settle_by_proof(run, design, folder, result) if result.passed else result
    else:
        result = run.compare(design, generated)
    summary = (
        f"{result.simulator} ran {result.ran}: {result.data_rows + result.generated_rows:,} rows"
    )
    record_check(
        path, "cosim", "passed" if result.passed else "failed", summary, {"cycles": result.cycles}
    )
    return result


def _fits(model: Model, manifest: Manifest) -> bool:
    """Whether the model's rows and results can pass through the core's ports."""
    needed, built = OutputLayout.of(model.hardware, scores=manifest.scores), manifest.output
    widened = replace(needed, score_width=max(needed.score_width, built.score_width))
    return (model.encoding.width, widened) == (manifest.input_width, built)


def _compare_suspect(run: _Run, design: Design, generated: Codes) -> Cosimulation:
    """Verilog that is not hwmad's own for this model fails the check if it cannot even be simulated."""
    try:
        return run.compare(design, generated)
    except MissingToolError:
        raise
    except HwmadError as error:
        return run.not_run(str(error))


def _settle_by_proof(run: _Run, design: Design, folder: Path, result: Cosimulation) -> Cosimulation:
    """An edit can show on so few inputs that no sample finds it, so an edited file passes only if it is proved."""
    from hwmad.workflows.prove import prove

    proof = prove(run.model, rtl=folder, timeout=_PROOF_SECONDS, progress=run.progress)
    if proof.verdict == "proved":
        return replace(
            result,
            notes=("The Verilog was edited, so it was also proved: it still equals the model.",),
        )
    if proof.word is not None:
        replayed = replace(run, data=run.data[:0]).compare(
            design, run.model.encoding.unpack([proof.word])
        )
        if not replayed.passed:
            return replace(
                replayed,
                notes=("The Verilog was edited. The row that shows it comes from the proof.",),
            )
    failure = f"the Verilog was edited. No row showed a mismatch, but `hwmad prove` answers {proof.verdict!r}"
    failure += f". Not shown: {proof.unproved[0]}"
    return replace(result, passed=False, failure=failure)
