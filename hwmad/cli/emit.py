"""`hwmad emit`."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hwmad.cli.core_options import (
    BusWidthOption,
    FamilyOption,
    FoldOption,
    ScoresOption,
    StagesOption,
    given,
)
from hwmad.cli.display import JsonOption, ModelArgument, progress_bar, show
from hwmad.targets import find_target

if TYPE_CHECKING:
    from hwmad.workflows.emit import Emitted


def emit(
    model: ModelArgument,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="The folder to write.")
    ] = Path("rtl_out"),
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="The module's name.")
    ] = "madaline",
    family: FamilyOption = None,
    stages: StagesOption = None,
    clock: Annotated[
        float | None,
        typer.Option("--clock", metavar="MHZ", help="Use the fewest stages that meet this clock."),
    ] = None,
    bus_width: BusWidthOption = None,
    scores: ScoresOption = False,
    fold: FoldOption = None,
    onnx: Annotated[
        bool, typer.Option("--onnx", help="Also write the integer model as ONNX.")
    ] = False,
    synth: Annotated[
        bool, typer.Option("--synth", help="Measure the core with Yosys and nextpnr.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace files that are not as hwmad wrote them.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Write a model as a Verilog core, with a datasheet, a bench and a C header."""
    from hwmad.workflows.emit import emit

    options = given(family=family, stages=stages, bus_width=bus_width, scores=scores, fold=fold)
    with progress_bar() as progress:
        emitted = emit(
            model,
            output,
            name=name,
            clock=clock,
            onnx=onnx,
            synth=synth,
            force=force,
            progress=progress,
            **options,
        )
    gc.freeze()  # Python would take half a second to scan a large design on its way out.
    show(emitted, _summary(emitted), as_json=as_json)


def _summary(emitted: "Emitted") -> str:
    core = emitted.manifest
    source, result = core.data_ports
    form = f"AXI4-Stream, latency {core.latency}" if core.is_stream else "Combinational"
    beats = f" in {core.beats:,} beats of {source.width:,}" if core.beats > 1 else ""
    rate = f", a sample every {core.interval:,} clocks" if core.interval > 1 else ""
    rams = f", and {emitted.estimated_block_rams:,} block RAMs" if core.fold else ""
    lines = [
        f"Wrote {emitted.verilog}, and beside it {', '.join(emitted.files[1:])}.",
        f"{form}{rate}: {core.input_width:,} bits{beats} on {source.name}, and {core.output.width:,} on {result.name}.",
        f"Estimate for the whole core ({core.family}): {emitted.estimated_cells:,} cells, "
        f"{emitted.estimated_flip_flops:,} flip-flops{rams}.",
    ]
    if find_target(core.family).is_portable and not core.fold:
        lines.append(
            "A generic cell is a full adder or a table of up to six inputs: --family counts a chip's own."
        )
    if clock := emitted.clock:
        basis = (
            f"nextpnr, {clock.device}" if clock.device else "an estimate, not checked by any tool"
        )
        lines.append(
            f"{core.stages} stages meet {clock.wanted:g} MHz: they reach {clock.fmax:.1f} MHz ({basis})."
        )
    if measured := emitted.measured:
        rams = f", {measured.block_rams:,} block RAMs" if measured.block_rams else ""
        fmax = f"Fmax {measured.fmax:.1f} MHz" if measured.fmax else "not placed"
        lines.append(
            f"Measured ({measured.device}): {measured.cells:,} cells, {measured.flip_flops:,} flip-flops{rams}, {fmax}."
        )
    return "\n".join(lines)
