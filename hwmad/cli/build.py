"""`hwmad build`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hwmad.cli.display import (
    ForceOption,
    JsonOption,
    ModelArgument,
    SeedOption,
    note,
    progress_bar,
    show,
)
from hwmad.link.protocol import DEFAULT_BAUD
from hwmad.wording import counted

if TYPE_CHECKING:
    from hwmad.workflows.build import Built

_BOARD = (
    "icebreaker, upduino, ulx3s-12f, ulx3s-25f, ulx3s-45f, ulx3s-85f or tangnano9k. "
    "Give your own Amaranth platform as module:Class."
)
_FOLD = (
    "Make a smaller, slower core that takes up to N clocks for each sample, and whose weights can "
    "be reloaded. auto chooses the fastest one that fits."
)
_STAGES = "The number of pipeline stages. Default: as many as the board's clock needs."


def build(
    model: ModelArgument,
    board: Annotated[str, typer.Option(metavar="NAME", help=_BOARD, show_default=False)],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")
    ] = Path("build"),
    fold: Annotated[str | None, typer.Option(metavar="N|auto", help=_FOLD)] = None,
    stages: Annotated[int | None, typer.Option(min=1, metavar="N", help=_STAGES)] = None,
    baud: Annotated[int, typer.Option(help="The serial link's rate.")] = DEFAULT_BAUD,
    seed: SeedOption = 1,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Make a bitstream for a board, with the open FPGA tools.

    The exit status is 1 if the design is too slow for the board's clock.
    """
    from hwmad.workflows.build import TimingError, build

    try:
        with progress_bar() as progress:
            result = build(
                model,
                output,
                board=board,
                fold=fold,
                stages=stages,
                baud=baud,
                seed=seed,
                force=force,
                progress=progress,
            )
    except TimingError as error:
        note(f"hwmad: {error}")
        raise typer.Exit(1) from None
    show(result, _summary(result), as_json=as_json)


def _summary(built: "Built") -> str:
    link = built.link
    source = ", from the cache" if built.cached else ""
    if link.fold:
        form = f"folded, with a sample every {counted(link.fold, 'clock')}"
    elif built.window:
        form = f"scanning, with a window of {'x'.join(map(str, built.window))} samples"
    else:
        form = "fully parallel"
    clock = f"the board's clock is {link.clock / 1e6:g} MHz"

    lines = (
        f"Wrote {built.folder / built.bitstream} for the {built.board}{source}.",
        f"  model        {built.model_id[:8]}",
        f"  core         {form}; its latency is {counted(link.latency, 'clock')}",
        f"  cells        {built.cells:,} of the chip's {built.chip.cells:,} logic cells",
        f"  flip-flops   {built.flip_flops:,}",
        f"  block RAMs   {built.block_rams} of the chip's {built.chip.block_rams}",
        f"  Fmax         {built.fmax:.1f} MHz is the fastest clock that it can follow; {clock}",
        f"  serial link  {link.baud:,} baud",
        f"To program the board, run `hwmad flash {built.folder}`.",
    )
    return "\n".join(lines)
