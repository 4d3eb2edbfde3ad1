"""Write a model's core, and the files that go with it, into a folder."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from hwmad.circuit.options import CoreOptions
from hwmad.cost.core import folded_size, parallel_size
from hwmad.export.checks import record_check
from hwmad.export.companions import companion_files
from hwmad.export.design import make_design
from hwmad.export.folder import remove_generated, write_generated
from hwmad.export.manifest import MANIFEST, Manifest
from hwmad.files import PathLike
from hwmad.fpga.synthesis import Measured, measure, measuring_tools
from hwmad.model.file import ModelSource, as_model
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.targets import find_target
from hwmad.verify.compare import result_words
from hwmad.verify.cosim.corners import corner_rows
from hwmad.verify.cosim.traffic import sample_period
from hwmad.workflows.clock import Clocked, meet_clock

_BENCH_ROWS = 64
_BENCH_CLOCKS = 5_000


@dataclass(frozen=True)
class Emitted:
    """The estimates are of the whole core, with its handshake and the gathering of its beats. No tool made them."""

    folder: Path
    files: tuple[str, ...]
    manifest: Manifest
    estimated_cells: int
    estimated_flip_flops: int
    estimated_block_rams: int
    clock: Clocked | None = None
    measured: Measured | None = None

    @property
    def verilog(self) -> Path:
        return self.folder / self.manifest.verilog_file


def emit(
    model: ModelSource,
    output: PathLike = "rtl_out",
    *,
    name: str = CoreOptions.name,
    family: str = "generic",
    stages: int | None = None,
    clock: float | None = None,
    bus_width: int | None = None,
    scores: bool = False,
    fold: int | None = None,
    onnx: bool = False,
    synth: bool = False,
    force: bool = False,
    progress: Progress = silent,
) -> Emitted:
    """`CoreOptions` explains the core's options. `onnx` adds the integer model in standard ONNX operators.

    `clock`, in MHz, picks the fewest stages that meet it. `synth` measures the core with Yosys and nextpnr, on ECP5
    if it is generic.
    A file that hwmad did not write, or that has changed since, is replaced only with `force`.
    """
    options = CoreOptions(
        name=name, family=family, stages=stages, bus_width=bus_width, scores=scores, fold=fold
    )
    model = as_model(model)
    if synth:
        measuring_tools(family)
    contents: dict[str, str | bytes] = {}
    if onnx:
        from hwmad.model.onnx.export import onnx_bytes

        contents[f"{name}.onnx"] = onnx_bytes(model, name)
    progress("Planning the logic and writing its Verilog", None)
    design, clocked = (
        (make_design(model, options), None)
        if clock is None
        else meet_clock(model, options, clock, progress)
    )
    manifest = design.manifest
    if design.circuit:
        size, memory_bits = parallel_size(design.circuit, bus_width), 0
    else:
        size, memory_bits = (
            folded_size(model, design.core.folding, family, bus_width),
            design.core.folding.memory_bits,
        )
    contents = {
        manifest.verilog_file: design.verilog,
        MANIFEST: manifest.to_json(),
        **companion_files(
            manifest, _vectors(model, manifest), clock_mhz=clock, size=size, memory_bits=memory_bits
        ),
        **contents,
    }
    write_generated(output, contents, force=force)
    if not onnx:
        _remove_older_onnx(Path(output), manifest)
    emitted = Emitted(
        Path(output),
        tuple(contents),
        manifest,
        size.cells,
        size.flip_flops,
        size.block_rams,
        clocked,
    )
    if not synth:
        return emitted
    measured = measure(
        design.verilog, name, family, quick=find_target(family).is_portable, progress=progress
    )
    record_check(
        emitted.verilog, "synthesis", "passed", f"Open tools, {measured.device}", asdict(measured)
    )
    return replace(emitted, measured=measured)


def _remove_older_onnx(folder: Path, manifest: Manifest) -> None:
    """Beside this core, the ONNX graph of an earlier model would pass for this one's."""
    path = folder / f"{manifest.name}.onnx"
    if path.is_file() and manifest.model_id.encode() not in path.read_bytes():
        remove_generated(folder, [path.name])


def _vectors(model: Model, manifest: Manifest) -> list[tuple[int, int]]:
    """An even sample of the corner rows, few enough for a slow simulator."""
    rows = corner_rows(model, most_units=16)
    count = min(len(rows), _BENCH_ROWS, max(6, _BENCH_CLOCKS // sample_period(manifest)))
    rows = rows[np.arange(count) * len(rows) // count]
    return list(zip(model.encoding.pack(rows), result_words(model, rows, manifest), strict=True))
