"""`hwmad cosim`."""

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
from hwmad.cli.display import JsonOption, ModelArgument, SeedOption, note, progress_bar, show
from hwmad.cli.table import HeaderOption, IgnoreOption, TargetOption, table_options

if TYPE_CHECKING:
    from hwmad.workflows.cosim import Cosimulation

_DATA_HELP = "Rows or recordings to run. Generated corner cases are always run too."
_RTL_HELP = "Check the Verilog that `hwmad emit` wrote to DIR. Without it, a new core is checked."
_SIMULATOR_HELP = "netlist (built in, and the default), icarus, verilator or amaranth."
_ROWS_HELP = "Use only the first N rows or windows of DATA."
_WAVES_HELP = "Write the waveforms of the ports, cuts, units and class sums to this .vcd file."


def cosim(
    model: ModelArgument,
    data: Annotated[Path | None, typer.Argument(metavar="[DATA]", help=_DATA_HELP)] = None,
    rtl: Annotated[Path | None, typer.Option(metavar="DIR", help=_RTL_HELP)] = None,
    simulator: Annotated[str | None, typer.Option(metavar="NAME", help=_SIMULATOR_HELP)] = None,
    rows: Annotated[int | None, typer.Option(metavar="N", help=_ROWS_HELP)] = None,
    waves: Annotated[Path | None, typer.Option(metavar="FILE", help=_WAVES_HELP)] = None,
    seed: SeedOption = 0,
    family: FamilyOption = None,
    stages: StagesOption = None,
    bus_width: BusWidthOption = None,
    scores: ScoresOption = False,
    fold: FoldOption = None,
    style: StyleOption = None,
    framing: FramingOption = None,
    target: TargetOption = None,
    header: HeaderOption = None,
    ignore: IgnoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Simulate a core, and compare it with its model on every clock. Exits 1 on a difference."""
    from hwmad.workflows.cosim import cosim

    options = given(
        family=family,
        stages=stages,
        bus_width=bus_width,
        scores=scores,
        fold=fold,
        style=style,
        framing=framing,
    )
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
    show(result, _summary(result), as_json=as_json)
    raise typer.Exit(0 if result.passed else 1)


def _summary(result: "Cosimulation") -> str:
    verdict = "PASSED: no mismatch." if result.passed else f"FAILED: {result.failure}"
    if not result.cycles:
        return verdict
    return (
        f"The {result.simulator} simulator ran {result.ran}.\n"
        f"{result.data_rows:,} data {result.row_name}s and "
        f"{result.generated_rows:,} generated {result.row_name}s, "
        f"in {result.cycles:,} cycles.\n"
        f"{verdict}"
    )
