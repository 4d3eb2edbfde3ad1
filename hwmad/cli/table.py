"""The options of every command that reads a table."""

import csv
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
        help="The column of labels: a name, a position from 1, 'first' or 'last'.",
    ),
]
HeaderOption = Annotated[
    bool | None,
    typer.Option(
        "--header/--no-header",
        help="Whether the first row names the columns. By default, hwmad finds out.",
    ),
]
IgnoreOption = Annotated[
    list[str] | None,
    typer.Option("--ignore", metavar="COLUMNS", help="Columns to leave out, separated by commas."),
]
CategoricalOption = Annotated[
    list[str] | None,
    typer.Option(
        "--categorical",
        metavar="COLUMNS",
        help="Columns whose numbers are categories, such as postal codes, separated by commas.",
    ),
]
FieldsOption = Annotated[
    Path | None,
    typer.Option(
        "--fields",
        metavar="FILE",
        help="Set the width and scale of each input, from a JSON list of fields, "
        "an earlier model file or a core's manifest.json.",
    ),
]


def table_options(
    target: str | None,
    header: bool | None,
    ignore: list[str] | None = None,
    categorical: list[str] | None = None,
) -> "TableOptions":
    """Gather the command line's options for reading a table.

    Parameters
    ----------
    target, header
        The values of --target, and of --header or --no-header.
    ignore, categorical
        The value of each --ignore and each --categorical. One value may list several columns.
    """
    from hwmad.data.readers.table import TableOptions

    return TableOptions(
        target=target,
        header=header,
        ignore=_column_names(ignore),
        categorical=_column_names(categorical),
    )


def _column_names(values: list[str] | None) -> tuple[str, ...]:
    """Split each value at its commas. As in a CSV file, a name in double quotes may hold one."""
    rows = csv.reader(values or (), skipinitialspace=True)
    return tuple(name for row in rows for name in row)
