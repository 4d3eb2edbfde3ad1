"""Send rows or recordings through a design, and judge what comes back."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from hwmad.data.encoding import Codes
from hwmad.errors import HwmadError, MissingToolError
from hwmad.export.design import Design
from hwmad.files import PathLike, write_file
from hwmad.model.model import Model
from hwmad.progress import Progress
from hwmad.verify.compare import Mismatch, first_mismatch, result_words, rows_seen
from hwmad.verify.cosim.explain import explain, explain_window
from hwmad.verify.cosim.job import SimulationJob, Trace
from hwmad.verify.cosim.probes import Probes, probe, probe_totals
from hwmad.verify.cosim.reload import check_reload
from hwmad.verify.cosim.scan_job import ScanJob, window_ends
from hwmad.verify.cosim.scan_traffic import scan_run
from hwmad.verify.cosim.stimulus import input_beats
from hwmad.verify.cosim.waves import waveform
from hwmad.verify.cosim.words import WordRows, to_words
from hwmad.verify.framing import Framing
from hwmad.verify.simulators.table import Simulator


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
        How many rows came from the data, and how many corner cases were run after them. For
        a scanning model, a row is a window whose result was compared.
    cycles
        How many clocks were simulated.
    mismatch
        The first output that was wrong while the rows were run, if any. Its `row` counts from 0,
        through the data's rows and then the generated ones.
    failure
        Why the check did not pass, in words, or None if it did.
    notes
        What else the user should know, such as how the data was read.
    row_name
        What a row is: "row", or for a scanning model "window".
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
    row_name: str = "row"


@dataclass(frozen=True, eq=False, kw_only=True)
class Bench(ABC):
    """All that a comparison needs, apart from the design.

    Attributes
    ----------
    generated
        The codes of the corner cases.
    model, simulator, seed, waves, progress
        As for `hwmad.cosim`.
    """

    model: Model
    simulator: Simulator
    generated: Codes
    seed: int
    waves: PathLike | None
    progress: Progress

    def compare(self, design: Design) -> Cosimulation:
        """Run the data and the corner cases through the `design`."""
        with tempfile.TemporaryDirectory(prefix="hwmad-") as scratch:
            verilog = Path(scratch, design.manifest.verilog_file)
            write_file(verilog, design.verilog)
            return self._compare(design, verilog)

    def compare_untrusted(self, design: Design) -> Cosimulation:
        """Like `compare`, for a `design` that hwmad did not write for this model.

        If it cannot even be simulated, that is a failed check and not an error.
        """
        try:
            return self.compare(design)
        except MissingToolError:
            raise
        except HwmadError as error:
            return self.not_run(str(error))

    def not_run(self, reason: str) -> Cosimulation:
        """A check that failed for this `reason`, before anything was simulated."""
        return Cosimulation(
            passed=False, simulator=self.simulator.name, ran="nothing", failure=reason
        )

    @abstractmethod
    def replaying(self, word: int) -> Self:
        """A bench that sends only a proof's counterexample, which is this `word`."""

    @abstractmethod
    def _compare(self, design: Design, verilog: Path) -> Cosimulation:
        """As `compare`, once the file `verilog` lies in a scratch folder."""

    def _write_waves(
        self,
        job: SimulationJob,
        trace: Trace,
        results: WordRows,
        look_inside: Callable[[], Probes | None],
    ) -> tuple[str, ...]:
        """Write the waveform, if one is wanted, and return any notes on what it leaves out."""
        if self.waves is None:
            return ()

        inside = None
        notes = []
        try:
            inside = look_inside()
        except HwmadError as error:
            notes.append(f"The waveform has only the ports, because {error}.")
        if inside and len(inside.shown) < len(trace.cycles):
            notes.append(
                "To keep the waveform small, it has the cuts, units and sums only in cycles "
                f"{inside.shown[0]:,} to {inside.shown[-1]:,}."
            )
        write_file(self.waves, waveform(job, trace, results, inside))
        return tuple(notes)


@dataclass(frozen=True, eq=False, kw_only=True)
class RowBench(Bench):
    """The bench of a model that classifies rows. `data` has the codes of the user's."""

    data: Codes

    def replaying(self, word: int) -> Self:
        """A bench that sends only the row whose packed fields are `word`."""
        return replace(self, data=self.data[:0], generated=self.model.encoding.unpack([word]))

    def _compare(self, design: Design, verilog: Path) -> Cosimulation:
        """Run all the rows through the design. Then reload it, if it is folded."""
        manifest = design.manifest
        codes = self._all_rows()
        _, result_port = manifest.data_ports
        results = to_words(result_words(self.model, codes, manifest), result_port.width)

        job = SimulationJob(
            model=self.model,
            manifest=manifest,
            verilog=verilog,
            beats=input_beats(self.model.encoding, codes, manifest, self.seed),
            folder=verilog.parent,
            seed=self.seed,
            progress=self.progress,
        )
        trace = self.simulator.run(job)
        ran = self.simulator.runs
        cycles = len(trace.cycles)
        mismatch = first_mismatch(manifest, trace, results)
        failure = explain(job, mismatch, codes, len(self.data)) if mismatch else None

        if manifest.fold and not failure:
            reload_cycles, failure = check_reload(job, codes, self.simulator.run)
            cycles += reload_cycles
            ran += ", and reloaded it over AXI4-Lite"

        def look_inside() -> Probes | None:
            if manifest.fold:
                return None  # A folded core has no net for any one unit.
            return probe(job, trace.cycles, codes, focus=mismatch.cycle if mismatch else 0)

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
            notes=self._write_waves(job, trace, results, look_inside),
        )

    def _all_rows(self) -> Codes:
        """The data and then the generated rows, in the smallest signed type that holds them."""
        widest_field = max(field.width for field in self.model.encoding.fields)
        smallest_type = np.min_scalar_type(-(1 << widest_field))
        return np.vstack([self.data, self.generated], dtype=smallest_type, casting="unsafe")


@dataclass(frozen=True, eq=False, kw_only=True)
class ScanBench(Bench):
    """The bench of a scanning model. `data` has the codes of each of the user's recordings."""

    data: Sequence[Codes]

    def replaying(self, word: int) -> Self:
        """A bench that sends only the window whose packed samples are `word`, the first lowest."""
        assert self.model.scan
        encoding = self.model.encoding
        samples = [word >> (place * encoding.width) for place in range(self.model.scan.samples)]
        return replace(self, data=(), generated=encoding.unpack(samples)[None])

    def _compare(self, design: Design, verilog: Path) -> Cosimulation:
        manifest = design.manifest
        scan = self.model.scan
        assert scan
        framing = Framing.of(scan, manifest.framing)
        run = scan_run(manifest, framing, self.data, self.generated, self.seed)
        job = ScanJob.of(
            self.model, manifest, run, verilog=verilog, seed=self.seed, progress=self.progress
        )
        trace = self.simulator.run(job)
        results = job.results(trace.cycles)
        ends = window_ends(trace.cycles)
        compared = int(np.searchsorted(ends, run.data_beats))
        given = sum(len(range(scan.samples, len(samples) + 1, scan.hop)) for samples in self.data)

        failure = None
        if mismatch := first_mismatch(manifest, trace, results):
            mismatch = replace(mismatch, row=int(np.searchsorted(ends, mismatch.row)))
            failure = explain_window(job, mismatch, compared)
        elif compared < given:
            failure = f"only {compared:,} of the {given:,} windows were compared"
        return Cosimulation(
            passed=not failure,
            simulator=self.simulator.name,
            ran=self.simulator.runs,
            data_rows=compared,
            generated_rows=len(ends) - compared,
            cycles=len(trace.cycles),
            mismatch=mismatch,
            failure=failure,
            notes=self._write_waves(job, trace, results, lambda: probe_totals(job, trace.cycles)),
            row_name="window",
        )
