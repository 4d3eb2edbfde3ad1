"""The user's options for reading a table, and the choice of a reader for its source."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwmad.data.cells import find_names
from hwmad.data.columns import Column, Hints, Table
from hwmad.data.limits import MAX_CELLS
from hwmad.data.opening import read_arrays, reading
from hwmad.data.readers.arrays import column_of_cells, table_of_arrays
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
    group
        The column that names each row's person or machine, or such an array of an .npz file. It
        is no feature, and whole groups are held out. Only training uses this.

    Examples
    --------
    >>> options = TableOptions(target="quality", ignore=("batch", 1), categorical=("zone",))
    """

    target: str | int | None = None
    header: bool | None = None
    ignore: tuple[str | int, ...] = ()
    categorical: tuple[str | int, ...] = ()
    group: str | int | None = None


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
    if is_npz(path):
        x, y, groups = read_npz(path, pair, hints.group)
        return replace(table_of_arrays(str(path), x, y), groups=groups)
    if suffix == ".wav" or path.is_dir():
        what = "a folder" if path.is_dir() else "a WAV file"
        raise HwmadError(
            f"cannot read {path}: it is {what}. Check the path. "
            "Recordings are only for a model that is trained with --window N"
        )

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


def read_npz(
    path: Path, pair: Pair, group: str | int | None
) -> tuple[NDArray[Any], NDArray[Any] | None, Column | None]:
    """The rows, the labels and the groups of one `pair` of the .npz file at `path`.

    The groups are the array that is named `group`, with or without the pair's ending.
    """
    x_name, y_name = f"x_{pair}", f"y_{pair}"
    group_names = () if group is None else (f"{group}_{pair}", str(group))
    arrays = read_arrays(path, MAX_CELLS, prefer=(x_name, y_name, *group_names))
    if x_name not in arrays:
        raise HwmadError(
            f"{path} has no array {x_name!r}, only {listed(list(arrays))}: "
            f"save the rows as {x_name} and {y_name}"
        )
    x = arrays[x_name]
    if group is None:
        return x, arrays.get(y_name), None

    found = [name for name in group_names if name in arrays]
    if not found or arrays[found[0]].shape != x.shape[:1]:
        raise HwmadError(
            f"{path} has no array '{group}' or '{group}_{pair}' with one value for "
            f"each row of {x_name}: save the groups under that name, or check --group"
        )
    return x, arrays.get(y_name), column_of_cells(found[0], arrays[found[0]])


def is_npz(data: DataSource) -> bool:
    """Whether `data` is the path of an .npz file."""
    return isinstance(data, str | os.PathLike) and Path(data).suffix.lower() == ".npz"


def has_pair_of_folders(path: PathLike) -> bool:
    """Whether `path` is a folder that holds one named `train` and one named `test`."""
    return Path(path, "train").is_dir() and Path(path, "test").is_dir()


def has_training_pair(data: DataSource) -> bool:
    """Whether `data` is an .npz file that has `x_train` and `y_train`, or a folder like it."""
    if not isinstance(data, str | os.PathLike):
        return False
    if not is_npz(data):
        return has_pair_of_folders(data)
    with reading(data, "an .npz file"), np.load(data) as arrays:
        return "x_train" in arrays and "y_train" in arrays
