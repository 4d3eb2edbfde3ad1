"""The options of every command that reads a table."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from hwmad.data.readers.table import TableOptions

TargetOption = Annotated[
    str | None,
    typer.Option(
        "--target",
        metavar="COLUMN",
        help="The column of labels: a name, a position from 1, first or last.",
    ),
]
HeaderOption = Annotated[
    bool | None,
    typer.Option(
        "--header/--no-header",
        help="Whether the first row names the columns. Found out if not given.",
    ),
]
IgnoreOption = Annotated[
    list[str] | None,
    typer.Option("--ignore", metavar="COLUMNS", help="Columns to leave out, with commas between."),
]
CategoricalOption = Annotated[
    list[str] | None,
    typer.Option("--categorical", metavar="COLUMNS", help="Columns whose numbers are categories."),
]
FieldsOption = Annotated[
    Path | None,
    typer.Option(
        "--fields",
        metavar="FILE",
        help="Pin the input layout: a JSON list of fields, or a model file.",
    ),
]


def table_options(
    target: str | None,
    header: bool | None,
    ignore: list[str] | None = None,
    categorical: list[str] | None = None,
) -> "TableOptions":
    """A name that holds a comma is written in double quotes, as in a CSV file."""
    import csv

    from hwmad.data.readers.table import TableOptions

    left_out, categories = (
        tuple(name for row in csv.reader(names or (), skipinitialspace=True) for name in row)
        for names in (ignore, categorical)
    )
    return TableOptions(target, header, left_out, categories)
