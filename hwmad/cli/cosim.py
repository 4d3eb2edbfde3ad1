"""`hwmad cosim`."""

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
from hwmad.cli.display import JsonOption, ModelArgument, SeedOption, note, progress_bar, show
from hwmad.cli.table import HeaderOption, IgnoreOption, TargetOption, table_options

if TYPE_CHECKING:
    from hwmad.workflows.cosim import Cosimulation


def cosim(
    model: ModelArgument,
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="Rows to run, beside generated ones.")
    ] = None,
    rtl: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Check the Verilog in this folder, and not a new core."),
    ] = None,
    simulator: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="netlist (the default), icarus, verilator or amaranth."),
    ] = None,
    rows: Annotated[
        int | None, typer.Option(metavar="N", help="Use only the first N rows of DATA.")
    ] = None,
    waves: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the ports as a .vcd waveform.")
    ] = None,
    seed: SeedOption = 0,
    family: FamilyOption = None,
    stages: StagesOption = None,
    bus_width: BusWidthOption = None,
    scores: ScoresOption = False,
    fold: FoldOption = None,
    target: TargetOption = None,
    header: HeaderOption = None,
    ignore: IgnoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare a core with its model on every clock cycle. Exits 1 on a difference."""
    from hwmad.workflows.cosim import cosim

    options = given(family=family, stages=stages, bus_width=bus_width, scores=scores, fold=fold)
    table = table_options(target, header, ignore)
    with progress_bar() as progress:
        result = cosim(
            model,
            data,
            rtl=rtl,
            simulator=simulator,
            rows=rows,
            waves=waves,
            seed=seed,
            table=table,
            progress=progress,
            **options,
        )
    for line in result.notes:
        note(line)
    show(result, cosim_summary(result), as_json=as_json)
    raise typer.Exit(0 if result.passed else 1)


def cosim_summary(result: "Cosimulation") -> str:
    verdict = "PASSED: no mismatch." if result.passed else f"FAILED: {result.failure}"
    if not result.cycles:
        return verdict
    return (
        f"The {result.simulator} simulator ran {result.ran}.\n"
        f"{result.data_rows:,} data rows and {result.generated_rows:,} generated rows, in {result.cycles:,} cycles.\n"
        f"{verdict}"
    )
