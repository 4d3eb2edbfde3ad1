"""`hwmad build`."""

from pathlib import Path
from typing import Annotated

import typer

from hwmad.cli.display import JsonOption, ModelArgument, SeedOption, note, progress_bar, show
from hwmad.link.protocol import DEFAULT_BAUD

_BOARD = (
    "icebreaker, upduino, ulx3s-12f, ulx3s-25f, ulx3s-45f, ulx3s-85f, tangnano9k, or module:Class."
)
_FOLD = "Share the Adalines over N clocks, with weights that can be reloaded. auto is the fastest that fits."


def build(
    model: ModelArgument,
    board: Annotated[str, typer.Option(metavar="B", help=_BOARD, show_default=False)],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where to write.")
    ] = Path("build"),
    fold: Annotated[str | None, typer.Option(metavar="N|auto", help=_FOLD)] = None,
    stages: Annotated[
        int | None, typer.Option(min=1, help="Pipeline stages. Found out if not given.")
    ] = None,
    baud: Annotated[int, typer.Option(help="The serial link's rate.")] = DEFAULT_BAUD,
    seed: SeedOption = 1,
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite files that hwmad did not write.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Make a bitstream for a board, with open tools. Exit with 1 if it misses timing."""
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
    link, chip = result.link, result.chip
    pace = f"folded, a sample every {link.fold:,} clocks" if link.fold else "fully parallel"
    lines = (
        f"Wrote {result.folder / result.bitstream} for the {result.board}{', from the cache' * result.cached}.",
        f"  core        {pace}, latency {link.latency:,} clock{'s' * (link.latency > 1)}",
        f"  cells       {result.cells:,} of {chip.cells:,}",
        f"  flip-flops  {result.flip_flops:,}",
        f"  block RAMs  {result.block_rams} of {chip.block_rams}",
        f"  Fmax        {result.fmax:.1f} MHz, for a clock of {link.clock / 1e6:g} MHz",
        f"  link        {link.baud:,} baud, model {result.model_id[:8]}",
    )
    show(result, "\n".join(lines), as_json=as_json)
