"""The user's options for reading a table, and the choice of a reader for its source."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from hwmad.data.cells import find_names
from hwmad.data.columns import Hints, Table
from hwmad.data.limits import MAX_CELLS
from hwmad.data.opening import read_arrays, reading
from hwmad.data.readers.arrays import table_of_arrays
from hwmad.data.readers.trimming import empty_rows, trimmed
from hwmad.errors import HwmadError
from hwmad.files import PathLike
from hwmad.wording import listed

DataSource = PathLike | ArrayLike | tuple[ArrayLike, ArrayLike]
"""A file, "-" for standard input, an array or a DataFrame, or a tuple of rows and their labels."""

Pair = Literal["train", "test"]
"""Which arrays of an .npz file to read: `x_train` and `y_train`, or `x_test` and `y_test`."""

# Positions count from 1, but a user who gives 0 can only mean the first column.
_POSITION_ALIASES = {"first": "1", "0": "1", "last": "-1"}


@dataclass(frozen=True)
class TableOptions:
    """How to read a table.

    A column is given by its name in any letter case, by its position from 1, or as "first" or
    "last". A negative position counts from the end.

    Parameters
    ----------
    target
        The column of labels. In training, the default is the one column named `label`, `class`
        or `target`, or else the last. With a model, it is the column that the model was trained on.
    header
        Whether the first row names the columns. By default, hwmad finds out from the first rows.
    ignore
        Columns to leave out.
    categorical
        Columns whose numbers are categories, such as postal codes. If the target is among them,
        each distinct label is a class. Only training uses this.

    Examples
    --------
    >>> options = TableOptions(target="quality", ignore=("batch", 1), categorical=("zone",))
    """

    target: str | int | None = None
    header: bool | None = None
    ignore: tuple[str | int, ...] = ()
    categorical: tuple[str | int, ...] = ()


def locate(column: str | int, names: tuple[str, ...]) -> int:
    """The index in `names` of a `column` that the user gave. A name goes before a position."""
    if isinstance(column, str):
        (index,) = find_names([column], names)
        if index >= 0:
            return index

    text = _POSITION_ALIASES.get(str(column), str(column))
    if text.removeprefix("-").isdecimal():
        position = int(text)
        if 1 <= position <= len(names):
            return position - 1
        if -len(names) <= position <= -1:
            return position + len(names)
    raise HwmadError(
        f"there is no column {column!r}. Give a position from 1 to {len(names)}, "
        f"or one of {listed(names)}"
    )


def read_table(data: DataSource, hints: Hints, pair: Pair = "train") -> Table:
    """Read a table from any source.

    Parameters
    ----------
    data
        The source. A file's suffix chooses its reader, and any unknown suffix means text.
    hints
        What the caller knows about the table.
    pair
        Which arrays to read, if the source is an .npz file.

    Returns
    -------
    A table with at least one row, whose columns have distinct names.
    """
    if isinstance(data, str | os.PathLike):
        table = _read_file(Path(data), hints, pair)
    elif isinstance(data, tuple):
        table = table_of_arrays("the data", *data)
    else:
        table = table_of_arrays("the data", data)

    if repeated := [name for name, count in Counter(table.names).items() if count > 1]:
        raise HwmadError(
            f"{table.source} has two columns named {repeated[0]!r}: rename one, or give --no-header"
        )
    if not len(table.rows) or not table.columns:
        raise HwmadError(
            f"{table.source} has no rows of data: give a table with a row for each sample"
        )
    return table


def _read_file(path: Path, hints: Hints, pair: Pair) -> Table:
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return _read_npz(path, pair)

    # Each reader is imported only when it is needed, as its library is slow to load.
    with reading(path, "a table"):
        if suffix in (".parquet", ".pq"):
            from hwmad.data.readers.parquet import read_parquet

            return read_parquet(path)

        if suffix in (".xlsx", ".xlsm", ".ods"):
            from hwmad.data.readers.workbook import read_workbook

            table = read_workbook(path, hints)
            return trimmed(table, empty_rows(table), hints)

        from hwmad.data.readers.delimited import read_delimited

        table, is_empty = read_delimited(path, hints)
        return trimmed(table, is_empty, hints)


def _read_npz(path: Path, pair: Pair) -> Table:
    x_name, y_name = f"x_{pair}", f"y_{pair}"
    arrays = read_arrays(path, MAX_CELLS, prefer=(x_name, y_name))
    if x_name not in arrays:
        raise HwmadError(
            f"{path} has no array {x_name!r}, only {listed(list(arrays))}: "
            f"save the rows as {x_name} and {y_name}"
        )
    return table_of_arrays(str(path), arrays[x_name], arrays.get(y_name))


def has_training_pair(data: DataSource) -> bool:
    """Whether `data` is an .npz file that has `x_train` and `y_train`."""
    if not isinstance(data, str | os.PathLike) or Path(data).suffix.lower() != ".npz":
        return False
    with reading(data, "an .npz file"), np.load(data) as arrays:
        return "x_train" in arrays and "y_train" in arrays
