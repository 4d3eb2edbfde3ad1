"""`hwmad sweep`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hwmad.cli.core_options import FamilyOption
from hwmad.cli.display import DataArgument, JsonOption, note, progress_bar, show
from hwmad.cli.table import (
    CategoricalOption,
    FieldsOption,
    HeaderOption,
    IgnoreOption,
    TargetOption,
    table_options,
)
from hwmad.cli.train import parse_class_weight, parse_image
from hwmad.errors import HwmadError

if TYPE_CHECKING:
    from hwmad.workflows.sweep import Swept


def sweep(
    data: DataArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to fill.")
    ] = Path("sweep"),
    cells: Annotated[
        list[str] | None,
        typer.Option(metavar="BUDGETS", help="With commas between. Default: 50 to 1600, doubling."),
    ] = None,
    seeds: Annotated[
        int, typer.Option(metavar="N", help="How many seeds to try at each budget.")
    ] = 3,
    family: FamilyOption = None,
    test: Annotated[
        Path | None, typer.Option(metavar="DATA", help="More rows to score. They choose nothing.")
    ] = None,
    holdout: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The rows that choose the front.")
    ] = None,
    class_weight: Annotated[
        str | None, typer.Option(metavar="WEIGHTS", help="As for train.")
    ] = None,
    image: Annotated[str | None, typer.Option(metavar="HxW", help="As for train.")] = None,
    effort: Annotated[
        float | None, typer.Option(metavar="FACTOR", help="As for train: less is quicker.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Processes. Default: one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use this Dask cluster.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace files that hwmad did not write.")
    ] = False,
    fields: FieldsOption = None,
    target: TargetOption = None,
    header: HeaderOption = None,
    ignore: IgnoreOption = None,
    categorical: CategoricalOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train over budgets of cells and seeds, and give the front of accuracy against cells. Run it again to resume."""
    budgets = [budget.strip() for text in cells or () for budget in text.split(",")]
    if not all(map(str.isdecimal, budgets)):
        raise HwmadError(
            f"--cells takes budgets with commas between, such as 100,200,400, not {','.join(budgets)!r}"
        )
    from hwmad.workflows.sweep import DEFAULT_BUDGETS, PLOT, TABLE, sweep

    with progress_bar() as progress:
        swept = sweep(
            data,
            output,
            cells=list(map(int, budgets)) or DEFAULT_BUDGETS,
            seeds=seeds,
            family=family or "generic",
            test=test,
            table=table_options(target, header, ignore, categorical),
            fields=fields,
            holdout=holdout,
            class_weight=parse_class_weight(class_weight),
            image=parse_image(image),
            effort=effort,
            jobs=jobs,
            scheduler=scheduler,
            force=force,
            progress=progress,
        )
    for line in swept.notes:
        note(line)
    wrote = f"{len(swept.runs)} runs ({swept.resumed} resumed), with {TABLE} and {PLOT}, are in {output}"
    show(swept, "\n".join([*_front(swept), wrote]), as_json=as_json)


def _front(swept: "Swept") -> list[str]:
    lines = [
        f"{swept.family + ' cells':>13}  {'held out' if swept.held_out_rows else 'training':>8}  {'test':>7}  model"
    ]
    for run in swept.front:
        tested = "-" if run.test_accuracy is None else f"{run.test_accuracy:.2%}"
        lines.append(
            f"{run.cells:>13,}  {run.accuracy:>8.2%}  {tested:>7}  {swept.folder / run.model}"
        )
    return lines
