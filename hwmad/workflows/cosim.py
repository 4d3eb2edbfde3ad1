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
from hwmad.verify.cosim.job import SimulationJob, Trace
from hwmad.verify.cosim.probes import probe
from hwmad.verify.cosim.reload import check_reload
from hwmad.verify.cosim.stimulus import input_beats
from hwmad.verify.cosim.waves import check_waves_path, waveform
from hwmad.verify.cosim.words import WordRows, to_words
from hwmad.verify.netlist.netlist import read_verilog
from hwmad.verify.netlist.subset import subset_fault
from hwmad.verify.simulators.table import Simulator, find_simulator

_PROOF_SECONDS = 30


@dataclass(frozen=True)
class Cosimulation:
    """What `cosim` found.

    Attributes
    ----------
    passed
        Whether the core matched the model throughout.
    simulator
        The name of the simulator.
    ran
        What that simulator really ran, in words.
    data_rows, generated_rows
        How many rows came from the data, and how many corner cases were run after them.
    cycles
        How many clocks were simulated.
    mismatch
        The first output that was wrong while the rows were run, if any. Its `row` counts from 0,
        through the data's rows and then the generated ones.
    failure
        Why the check did not pass, in words, or None if it did.
    notes
        What else the user should know, such as how the data was read.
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
    """Simulate a core, and compare its outputs with the model's on every clock cycle.

    The core is sent the rows of the data and some generated corner cases, with gaps, stalls and
    resets. A folded core is then also loaded with other weights.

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
        Use only this many rows of the data, from the first.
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

    generated = corner_rows(model, seed)
    loaded = None if data is None else load_rows(model, data, table)
    bench = _Bench(
        model=model,
        simulator=chosen_simulator,
        data=generated[:0] if loaded is None else loaded.codes[:rows],
        generated=generated,
        seed=seed,
        waves=waves,
        progress=progress,
    )

    if rtl is None:
        progress("Planning the logic and writing its Verilog", None)
        result = bench.compare(make_design(model, core_options))
    else:
        result = _check_folder(bench, Path(rtl))

    data_notes = () if loaded is None else loaded.notes
    return replace(result, notes=(*data_notes, *result.notes))


@dataclass(frozen=True, eq=False)
class _Bench:
    """All that a comparison needs, apart from the design."""

    model: Model
    simulator: Simulator
    data: Codes
    generated: Codes
    seed: int
    waves: PathLike | None
    progress: Progress

    def compare(self, design: Design) -> Cosimulation:
        """Run all the rows through the design. Then reload it, if it is folded."""
        manifest = design.manifest
        codes = self._all_rows()
        _, result_port = manifest.data_ports
        results = to_words(result_words(self.model, codes, manifest), result_port.width)

        with tempfile.TemporaryDirectory(prefix="hwmad-") as scratch:
            job = self._job(design, codes, Path(scratch))
            trace = self.simulator.run(job)
            ran = self.simulator.runs
            cycles = len(trace.cycles)
            mismatch = first_mismatch(manifest, trace, results)
            failure = explain(job, mismatch, codes, len(self.data)) if mismatch else None

            if manifest.fold and not failure:
                reload_cycles, failure = check_reload(job, codes, self.simulator.run)
                cycles += reload_cycles
                ran += ", and reloaded it over AXI4-Lite"
            notes = self._write_waves(job, trace, codes, results, mismatch)

        if not mismatch and rows_seen(trace) < len(codes):
            failure = f"only {rows_seen(trace):,} of the {len(codes):,} rows were compared"
        return Cosimulation(
            passed=not failure,
            simulator=self.simulator.name,
            ran=ran,
            data_rows=len(self.data),
            generated_rows=len(self.generated),
            cycles=cycles,
            mismatch=mismatch,
            failure=failure,
            notes=notes,
        )

    def compare_untrusted(self, design: Design) -> Cosimulation:
        """Like `compare`, for Verilog that hwmad did not write for this model.

        If it cannot even be simulated, that is a failed check and not an error.
        """
        try:
            return self.compare(design)
        except MissingToolError:
            raise
        except HwmadError as error:
            return self.not_run(str(error))

    def not_run(self, reason: str) -> Cosimulation:
        return Cosimulation(
            passed=False, simulator=self.simulator.name, ran="nothing", failure=reason
        )

    def _write_waves(
        self,
        job: SimulationJob,
        trace: Trace,
        codes: Codes,
        results: WordRows,
        mismatch: Mismatch | None,
    ) -> tuple[str, ...]:
        """Write the waveform, if one is wanted, and return any notes on what it leaves out."""
        if self.waves is None:
            return ()

        inside = None
        notes = []
        if job.manifest.fold is None:  # A folded core has no net for any one unit.
            try:
                inside = probe(job, trace.cycles, codes, focus=mismatch.cycle if mismatch else 0)
            except HwmadError as error:
                notes.append(f"The waveform has only the ports, because {error}.")
        if inside and len(inside.shown) < len(trace.cycles):
            notes.append(
                "To keep the waveform small, it has the cuts, units and sums only in cycles "
                f"{inside.shown[0]:,} to {inside.shown[-1]:,}."
            )
        write_file(self.waves, waveform(job, trace, results, inside))
        return tuple(notes)

    def _all_rows(self) -> Codes:
        """The data and then the generated rows, in the smallest signed type that holds them."""
        widest_field = max(field.width for field in self.model.encoding.fields)
        smallest_type = np.min_scalar_type(-(1 << widest_field))
        return np.vstack([self.data, self.generated], dtype=smallest_type, casting="unsafe")

    def _job(self, design: Design, codes: Codes, scratch: Path) -> SimulationJob:
        verilog = scratch / design.manifest.verilog_file
        write_file(verilog, design.verilog)
        return SimulationJob(
            model=self.model,
            manifest=design.manifest,
            verilog=verilog,
            beats=input_beats(self.model.encoding, codes, design.manifest, self.seed),
            folder=scratch,
            seed=self.seed,
            progress=self.progress,
        )


def _check_folder(bench: _Bench, folder: Path) -> Cosimulation:
    """Check the Verilog in an emitted folder, and record the outcome beside it."""
    design = read_design(folder)
    manifest = design.manifest
    if foreign_file := file_of_another_model(folder, manifest, model_id(bench.model)):
        # The folder's record is about the folder's own model, so this run is not added to it.
        return _fail_for_another_model(bench, design, foreign_file)

    path = folder / manifest.verilog_file
    if design.is_edited or subset_fault(read_verilog(path), memories=bool(manifest.fold)):
        result = bench.compare_untrusted(design)
        if result.passed:
            result = _confirm_by_proof(bench, design, folder, result)
    else:
        result = bench.compare(design)

    rows = result.data_rows + result.generated_rows
    summary = f"{result.simulator} ran {result.ran}: {rows:,} rows"
    details = {"cycles": result.cycles}
    record_check(path, "cosim", "passed" if result.passed else "failed", summary, details)
    return result


def _fail_for_another_model(bench: _Bench, design: Design, foreign_file: Path) -> Cosimulation:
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
    needed = OutputLayout.of(model.hardware, scores=manifest.scores)
    # The core's scores may be wider than the model needs.
    needed = replace(needed, score_width=max(needed.score_width, built.score_width))
    return model.encoding.width == manifest.input_width and needed == built


def _confirm_by_proof(
    bench: _Bench, design: Design, folder: Path, result: Cosimulation
) -> Cosimulation:
    """An edit can show on so few inputs that no row finds it, so an edited file must be proved."""
    from hwmad.workflows.prove import prove

    proof = prove(bench.model, rtl=folder, timeout=_PROOF_SECONDS, progress=bench.progress)
    if proof.verdict == "proved":
        note = "The Verilog was edited, so it was also proved: it still equals the model."
        return replace(result, notes=(*result.notes, note))

    if proof.word is not None:
        counterexample = bench.model.encoding.unpack([proof.word])
        replayed = replace(bench, data=bench.data[:0], generated=counterexample).compare(design)
        if not replayed.passed:
            note = "The Verilog was edited. The row that shows it comes from the proof."
            return replace(replayed, notes=(*replayed.notes, note))

    failure = (
        "the Verilog was edited. No row showed a mismatch, "
        f"but `hwmad prove` answers {proof.verdict!r}. Not shown: {proof.unproved[0]}"
    )
    return replace(result, passed=False, failure=failure)
