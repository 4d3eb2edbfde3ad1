"""Write a model's core, and the files that go with it, into a folder."""

from collections.abc import Container
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from hwmad.circuit.options import CoreOptions
from hwmad.cost.core import folded_size, parallel_size
from hwmad.cost.scan import machine_size
from hwmad.cost.size import Size
from hwmad.errors import HwmadError
from hwmad.export.bench_stream import bench_stream
from hwmad.export.certificate import certificate_text
from hwmad.export.checks import record_check
from hwmad.export.companions import companion_files
from hwmad.export.design import GeneratedDesign, make_design
from hwmad.export.folder import remove_generated, write_generated
from hwmad.export.manifest import MANIFEST, Manifest
from hwmad.files import PathLike
from hwmad.folded.core import FoldedCore
from hwmad.fpga.report import Measured
from hwmad.fpga.synthesis import measure, measuring_tools
from hwmad.model.file import ModelSource, as_model
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.verify.compare import result_words
from hwmad.verify.cosim.corners import corner_rows
from hwmad.verify.cosim.traffic import sample_period
from hwmad.workflows.clock import Clocked, meet_clock

# The bench must be short enough for a slow simulator.
_MOST_BENCH_ROWS = 64
_FEWEST_BENCH_ROWS = 6
_BENCH_CLOCKS = 5_000


@dataclass(frozen=True, kw_only=True)
class Emitted:
    """The result of `emit`.

    Attributes
    ----------
    folder
        Where the files were written.
    files
        Their names, with the Verilog first.
    manifest
        The core's options, ports, timing and layout.
    estimated_cells, estimated_flip_flops, estimated_block_rams
        hwmad's own estimates, made without any tool. They are for the whole core, with its
        handshake and the registers that gather a sample's beats. They are None for the plain
        style, whose size is the synthesis tool's work.
    clock
        If a clock was asked for, the speed that the core reaches.
    measured
        With `synth`, what Yosys and nextpnr found.
    """

    folder: Path
    files: tuple[str, ...]
    manifest: Manifest
    estimated_cells: int | None
    estimated_flip_flops: int | None
    estimated_block_rams: int | None
    clock: Clocked | None = None
    measured: Measured | None = None

    @property
    def verilog(self) -> Path:
        """The path of the core's Verilog file."""
        return self.folder / self.manifest.verilog_file


def emit(
    model: ModelSource,
    output: PathLike = "rtl_out",
    *,
    name: str = CoreOptions.name,
    family: str = CoreOptions.family,
    stages: int | None = None,
    clock: float | None = None,
    bus_width: int | None = None,
    scores: bool = False,
    fold: int | None = None,
    style: str = CoreOptions.style,
    framing: str | None = None,
    onnx: bool = False,
    synth: bool = False,
    force: bool = False,
    progress: Progress = silent,
) -> Emitted:
    """Write a model as a Verilog core, with a datasheet, a bench, a C header and a manifest.

    Parameters
    ----------
    model
        A model, or the path of its file. It must have integer weights.
    output
        The folder to write.
    name
        The name of the Verilog module, and of the files.
    family
        The FPGA family whose primitives to use. "generic" uses none.
    stages
        The pipeline stages, which is the latency in clocks. 0 makes a combinational core. By
        default, one for each layer and one more. With `fold`, the stages of each layer's counters.
        For a scanning model, the stages of its network.
    clock
        In place of `stages`: use the fewest stages that meet this clock, in MHz.
    bus_width
        Take each sample in beats of this many bits, a multiple of 8. By default a sample is one
        beat.
    scores
        Add the last layer's sums to each result.
    fold
        Make a smaller core that keeps its weights in RAM, and takes up to this many clocks for
        each sample.
    style
        "small" for planned logic in the fewest cells, or "plain" for comparisons and weighted sums
        that can be read. Plain logic uses no primitives, and cannot be folded or given a clock.
    framing
        For a model that scans images, "video" follows AXI4-Stream video: `tuser` starts a frame,
        and `tlast` ends a line.
    onnx
        Also write the integer model in standard ONNX operators.
    synth
        Measure the core with Yosys and nextpnr. A generic core is measured on an ECP5.
    force
        Also replace files that hwmad did not write, or that have changed since it wrote them.
    progress
        Is told of each step.

    Returns
    -------
    Emitted
        The files that were written, and the core's size.
    """
    options = CoreOptions(
        name=name,
        family=family,
        stages=stages,
        bus_width=bus_width,
        scores=scores,
        fold=fold,
        style=style,
        framing=framing,
    )
    model = as_model(model)
    folder = Path(output)

    # These may be refused, so they come before the long work.
    options.check_suits(model)
    if synth:
        measuring_tools(options.family)
    onnx_files = _onnx_files(model, options.name) if onnx else {}

    progress("Planning the logic and writing its Verilog", None)
    if clock is None:
        design = make_design(model, options)
        clocked = None
    else:
        design, clocked = meet_clock(model, options, clock, progress)

    size = _estimate(model, design)
    contents = _core_files(design) | _companions(model, design, size, clock) | onnx_files
    write_generated(folder, contents, force=force)
    _remove_leftovers(folder, design.manifest, contents)

    measured = None
    if synth:
        # The core is written first, so that it is not lost if the tools fail.
        measured = _measure_and_record(design, folder, progress)
        write_generated(folder, _companions(model, design, size, clock, measured), force=force)
    return Emitted(
        folder=folder,
        files=tuple(contents),
        manifest=design.manifest,
        estimated_cells=size.cells if size else None,
        estimated_flip_flops=size.flip_flops if size else None,
        estimated_block_rams=size.block_rams if size else None,
        clock=clocked,
        measured=measured,
    )


def _estimate(model: Model, design: GeneratedDesign) -> Size | None:
    manifest = design.manifest
    if isinstance(design.core, FoldedCore):
        return folded_size(model, design.core.folding, manifest.family, manifest.bus_width)
    if design.machine and design.machine.parts:
        return machine_size(design.machine)
    return parallel_size(design.circuit, manifest.bus_width) if design.circuit else None


def _core_files(design: GeneratedDesign) -> dict[str, str | bytes]:
    manifest = design.manifest
    files: dict[str, str | bytes] = {
        manifest.verilog_file: design.verilog,
        MANIFEST: manifest.to_json(),
    }
    if manifest.fold is None:
        planned = design.machine.parts if design.machine else design.circuit
        files[manifest.certificate_file] = certificate_text(planned, manifest)
    return files


def _companions(
    model: Model,
    design: GeneratedDesign,
    size: Size | None,
    clock: float | None,
    measured: Measured | None = None,
) -> dict[str, str]:
    manifest = design.manifest
    if manifest.options.is_plain:
        # To these files, the family says whose primitives the Verilog holds. Plain logic has none.
        manifest = replace(manifest, family=CoreOptions.family)
    return companion_files(
        manifest,
        _bench_vectors(model, manifest),
        clock_mhz=clock,
        size=size,
        memory_bits=design.core.folding.memory_bits if isinstance(design.core, FoldedCore) else 0,
        measured=measured,
        image=model.training.get("image"),
        scan=model.scan,
    )


def _bench_vectors(model: Model, manifest: Manifest) -> list[tuple[int, int]]:
    """Input and output words for the bench: an evenly spaced sample of cosim's corner cases."""
    if model.scan:
        return bench_stream(
            model, model.scan, manifest.output, most_results=_MOST_BENCH_ROWS, clocks=_BENCH_CLOCKS
        )
    rows = corner_rows(model, most_units=16)
    affordable = max(_FEWEST_BENCH_ROWS, _BENCH_CLOCKS // sample_period(manifest))
    count = min(len(rows), _MOST_BENCH_ROWS, affordable)
    rows = rows[np.arange(count) * len(rows) // count]
    return list(zip(model.encoding.pack(rows), result_words(model, rows, manifest), strict=True))


def _onnx_files(model: Model, name: str) -> dict[str, str | bytes]:
    from hwmad.model.onnx.export import onnx_bytes

    if model.scan:
        raise HwmadError(
            "the ONNX file describes a network that reads one row, and this model scans a stream: "
            "leave out --onnx"
        )
    return {f"{name}.onnx": onnx_bytes(model, name)}


def _remove_leftovers(folder: Path, manifest: Manifest, written: Container[str]) -> None:
    """Delete the files of an earlier core that were not written again, and would pass for these."""
    leftovers = [manifest.certificate_file, f"{manifest.name}.vlib"]
    onnx = folder / f"{manifest.name}.onnx"
    if onnx.is_file() and manifest.model_id.encode() not in onnx.read_bytes():
        leftovers.append(onnx.name)
    remove_generated(folder, [name for name in leftovers if name not in written])


def _measure_and_record(design: GeneratedDesign, folder: Path, progress: Progress) -> Measured:
    manifest = design.manifest
    is_portable = manifest.options.is_portable
    measured = measure(
        design.verilog, manifest.name, manifest.family, quick=is_portable, progress=progress
    )
    summary = f"Open tools, {measured.device}"
    record_check(folder / manifest.verilog_file, "synthesis", "passed", summary, asdict(measured))
    return measured
