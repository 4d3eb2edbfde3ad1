"""`hwmad report`: one HTML page about a model."""

from pathlib import Path
from typing import Annotated

import typer

from hwmad.cli.core_options import FamilyOption
from hwmad.cli.display import JsonOption, ModelArgument, note, progress_bar, show
from hwmad.cli.scores import class_table, score_lines
from hwmad.cli.table import HeaderOption, TargetOption, table_options


def report(
    model: ModelArgument,
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="Labelled rows that training never saw.")
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The HTML file to write.")
    ] = Path("report.html"),
    train: Annotated[
        Path | None,
        typer.Option(
            metavar="DATA",
            help="The training rows, for the simple classifiers that the model is compared with.",
        ),
    ] = None,
    rtl: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="A folder from `hwmad emit`, to describe that core and list its checks.",
        ),
    ] = None,
    build: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A folder from `hwmad build`, to show its measured size and clock."
        ),
    ] = None,
    family: FamilyOption = None,
    target: TargetOption = None,
    header: HeaderOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write an HTML page on a model's accuracy, its core, and the checks run on its Verilog."""
    from hwmad.workflows.report import report

    with progress_bar() as progress:
        result = report(
            model,
            data,
            output,
            train=train,
            rtl=rtl,
            build=build,
            family=family,
            table=table_options(target, header),
            progress=progress,
        )

    lines = []
    if evaluation := result.evaluation:
        for line in evaluation.notes:
            note(line)
        rows = "windows" if evaluation.are_windows else "rows"
        lines += score_lines("", evaluation.scores, evaluation.classes, evaluation.leading, rows)
        lines += class_table(evaluation.scores, evaluation.classes, rows)
    show(result, "\n".join([*lines, f"Wrote {result.path}"]), as_json=as_json)
