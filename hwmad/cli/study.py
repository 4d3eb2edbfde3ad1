"""`hwmad study`: the improved rule against Madaline Rule II, over many seeds."""

from pathlib import Path
from typing import Annotated

import typer

from hwmad.cli.display import JsonOption, SeedOption, note, progress_bar, show
from hwmad.cli.table import (
    CategoricalOption,
    HeaderOption,
    IgnoreOption,
    TargetOption,
    table_options,
)
from hwmad.cli.train import hidden_sizes


def study(
    data: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DATA]", help="A labelled table to study, in place of the built-in tasks."
        ),
    ] = None,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="DIR", help="The folder to write the tables and plots into."
        ),
    ] = Path("study_out"),
    task: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Run only this built-in task, such as xor, parity-6 or monks-2. "
            "It may be repeated.",
        ),
    ] = None,
    hidden: Annotated[
        str | None,
        typer.Option(metavar="SIZES", help="The units in each hidden layer, such as 8,4."),
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(help="The most passes over the samples in one training run.")
    ] = None,
    seeds: Annotated[
        int, typer.Option(help="How many training runs, each with its own seed, to average.")
    ] = 100,
    seed: SeedOption = 0,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, help="How many processes to use. By default, one for each CPU core."),
    ] = None,
    target: TargetOption = None,
    header: HeaderOption = None,
    ignore: IgnoreOption = None,
    categorical: CategoricalOption = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace files that are not as hwmad wrote them.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Compare the improved rule with Madaline Rule II, and study its learning rate."""
    from hwmad.workflows.study import study

    with progress_bar() as progress:
        result = study(
            data,
            output,
            tasks=task,
            hidden=hidden_sizes(hidden),
            epochs=epochs,
            seeds=seeds,
            seed=seed,
            jobs=jobs,
            table=table_options(target, header, ignore, categorical),
            force=force,
            progress=progress,
        )

    for line in result.notes:
        note(line)
    text = f"{result.tables}\n\nWrote {', '.join(map(str, result.files))}"
    show(vars(result.results) | {"files": result.files}, text, as_json=as_json)
