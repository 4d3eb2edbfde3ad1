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
from hwmad.cli.train import (
    ClassWeightOption,
    GroupOption,
    HopOption,
    ImageOption,
    WindowOption,
    parse_class_weight,
    parse_image,
)
from hwmad.errors import HwmadError

if TYPE_CHECKING:
    from hwmad.learning.front import Swept


def sweep(
    data: DataArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the results.")
    ] = Path("sweep"),
    cells: Annotated[
        list[str] | None,
        typer.Option(
            metavar="BUDGETS",
            help="The budgets of logic cells, such as 100,200,400. Default: 50 to 1600, doubling.",
        ),
    ] = None,
    seeds: Annotated[
        int, typer.Option(metavar="N", help="How many seeds to try at each budget.")
    ] = 3,
    family: FamilyOption = None,
    test: Annotated[
        Path | None,
        typer.Option(
            metavar="DATA",
            help="A table on which to measure each model too. It affects no choice.",
        ),
    ] = None,
    holdout: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="The share of rows to set aside for comparing the models. Default: 0.2.",
        ),
    ] = None,
    class_weight: ClassWeightOption = None,
    image: ImageOption = None,
    window: WindowOption = None,
    hop: HopOption = None,
    group: GroupOption = None,
    effort: Annotated[
        float | None,
        typer.Option(metavar="FACTOR", help="A factor on the length of training. Default: 1."),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", help="How many processes to use. Default: one for each core."),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Train on the Dask cluster at this address."),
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
    """Train at several budgets of cells, to see what accuracy each size can reach.

    It lists the models that are more accurate than every smaller one. Run it again to resume.
    """
    budgets = _parse_budgets(cells or [])
    from hwmad.reports.sweep import PLOT, TABLE
    from hwmad.workflows.sweep import DEFAULT_BUDGETS, sweep

    with progress_bar() as progress:
        swept = sweep(
            data,
            output,
            cells=budgets or DEFAULT_BUDGETS,
            seeds=seeds,
            family=family or "generic",
            test=test,
            table=table_options(target, header, ignore, categorical),
            fields=fields,
            holdout=holdout,
            class_weight=parse_class_weight(class_weight),
            image=parse_image(image),
            window=window,
            hop=hop,
            group=group,
            effort=effort,
            jobs=jobs,
            scheduler=scheduler,
            force=force,
            progress=progress,
        )
    for line in swept.notes:
        note(line)

    lines = _front_table(swept)
    lines.append(
        f"{len(swept.runs)} runs ({swept.resumed} resumed), with {TABLE} and {PLOT}, "
        f"are in {output}"
    )
    show(swept, "\n".join(lines), as_json=as_json)


def _parse_budgets(texts: list[str]) -> list[int]:
    """Parse --cells, which may be given several times."""
    budgets = [budget.strip() for text in texts for budget in text.split(",")]
    if not all(budget.isdecimal() for budget in budgets):
        raise HwmadError(
            "--cells takes budgets with commas between, such as 100,200,400, "
            f"not {','.join(budgets)!r}"
        )
    return [int(budget) for budget in budgets]


def _front_table(swept: "Swept") -> list[str]:
    cells_heading = f"{swept.family} cells"
    accuracy_heading = "held out" if swept.held_out_rows else "training"
    lines = [f"{cells_heading:>13}  {accuracy_heading:>8}  {'test':>7}  model"]
    for run in swept.front:
        on_test = "-" if run.test_accuracy is None else f"{run.test_accuracy:.2%}"
        path = swept.folder / run.model
        lines.append(f"{run.cells:>13,}  {run.accuracy:>8.2%}  {on_test:>7}  {path}")
    return lines
