"""`hwmad emit`."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hwmad.cli.core_options import (
    BusWidthOption,
    FamilyOption,
    FoldOption,
    FramingOption,
    ScoresOption,
    StagesOption,
    StyleOption,
    given,
)
from hwmad.cli.display import ForceOption, JsonOption, ModelArgument, progress_bar, show
from hwmad.targets import find_target
from hwmad.wording import counted

if TYPE_CHECKING:
    from hwmad.export.manifest import Manifest
    from hwmad.fpga.report import Measured
    from hwmad.workflows.emit import Emitted

_NAME = "The name of the Verilog module, and of its files."
_CLOCK = "In place of --stages: use the fewest pipeline stages that meet this clock."
_SYNTH = "Measure the core's size and speed with Yosys and nextpnr."


def emit(
    model: ModelArgument,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="The folder to write.")
    ] = Path("rtl_out"),
    name: Annotated[str, typer.Option("--name", metavar="NAME", help=_NAME)] = "madaline",
    family: FamilyOption = None,
    stages: StagesOption = None,
    clock: Annotated[float | None, typer.Option("--clock", metavar="MHZ", help=_CLOCK)] = None,
    bus_width: BusWidthOption = None,
    scores: ScoresOption = False,
    fold: FoldOption = None,
    style: StyleOption = None,
    framing: FramingOption = None,
    onnx: Annotated[
        bool, typer.Option("--onnx", help="Also write the integer model as ONNX.")
    ] = False,
    synth: Annotated[bool, typer.Option("--synth", help=_SYNTH)] = False,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write a model as a Verilog core, with a datasheet, a test bench and a C header."""
    from hwmad.workflows.emit import emit

    options = given(
        family=family, stages=stages, bus_width=bus_width, scores=scores, fold=fold, style=style
    )
    with progress_bar() as progress:
        emitted = emit(
            model,
            output,
            name=name,
            clock=clock,
            framing=framing,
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
    datasheet = emitted.folder / f"{core.name}.md"
    lines = [
        f"Wrote {emitted.verilog} and {len(emitted.files) - 1} files that go with it. "
        f"Start with the datasheet, {datasheet}.",
        *_interface(core),
        *_estimate(emitted),
    ]
    if clock := emitted.clock:
        basis = f"nextpnr, {clock.device}" if clock.device else "an estimate, checked by no tool"
        lines.append(
            f"Clock: with {counted(core.stages or 0, 'pipeline stage')} it reaches "
            f"{clock.fmax:.1f} MHz ({basis}), which meets {clock.wanted:g} MHz."
        )
    if emitted.measured:
        lines.append(_measurement(emitted.measured))
    return "\n".join(lines)


def _interface(core: "Manifest") -> list[str]:
    if core.is_stream:
        period = max(core.interval, core.beats)
        every = "clock" if period == 1 else counted(period, "clock")
        latency = counted(core.latency, "clock")
        timing = f"AXI4-Stream, with a latency of {latency}. It can take a sample every {every}."
    else:
        timing = "combinational, with no clock."

    sample_port, result_port = core.data_ports
    sample = f"{counted(core.input_width, 'bit')} on {sample_port.name}"
    if core.beats > 1:
        sample += f", sent in {core.beats:,} beats of {sample_port.width:,} bits"
    result = f"{counted(core.output.width, 'bit')} on {result_port.name}"
    lines = [f"Interface: {timing}", f"A sample is {sample}. A result is {result}."]
    if core.window:
        size = "x".join(map(str, core.window))
        pace = (
            "for each frame of video"
            if core.framing
            else f"every {counted(core.hop or 0, 'sample')}"
        )
        lines.append(f"A window has {size} samples, and there is a result {pace}.")
    return lines


def _estimate(emitted: "Emitted") -> list[str]:
    core = emitted.manifest
    if emitted.estimated_cells is None:
        return (
            [] if emitted.measured else ["The plain style's size is not estimated: give --synth."]
        )

    flip_flops = emitted.estimated_flip_flops or 0
    size = _size(emitted.estimated_cells, flip_flops, emitted.estimated_block_rams or 0)
    lines = [f"Estimate for the whole core ({core.family}): {size}."]
    if find_target(core.family).is_portable and not core.fold:
        lines.append(
            "Here a logic cell is a full adder, or a lookup table of up to six inputs. "
            "Give --family to count a real chip's."
        )
    return lines


def _measurement(measured: "Measured") -> str:
    size = _size(measured.cells, measured.flip_flops, measured.block_rams)
    if measured.fmax:
        speed = f"Its fastest clock (Fmax) is {measured.fmax:.1f} MHz."
    else:
        speed = "It was not placed and routed, so its speed is unknown."
    return f"Measured ({measured.device}): {size}. {speed}"


def _size(cells: int, flip_flops: int, block_rams: int) -> str:
    parts = [counted(cells, "logic cell"), counted(flip_flops, "flip-flop")]
    if block_rams:
        parts.append(counted(block_rams, "block RAM"))
    return ", ".join(parts)
