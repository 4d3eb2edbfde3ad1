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
from hwmad.data.readers.folders import FILE_NAME, FOLDER, File, has_pair_of_folders, read_files
from hwmad.data.readers.joining import join_tables, with_known_labels
from hwmad.data.readers.matlab import has_both_pairs, is_matlab, read_matlab
from hwmad.data.readers.trimming import empty_rows, trimmed
from hwmad.errors import HwmadError
from hwmad.files import PathLike
from hwmad.wording import listed

DataSource = PathLike | ArrayLike | tuple[ArrayLike, ArrayLike]
"""A file or a folder, "-" for standard input, an array, a DataFrame, or a tuple `(x, y)`."""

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
        Which arrays of an .npz or .mat file to read, or which subfolder of a folder.

    Returns
    -------
    A table with at least one row, whose columns have distinct names.
    """
    if isinstance(data, tuple):
        return _checked(table_of_arrays("the data", *data))
    if not isinstance(data, str | os.PathLike):
        return _checked(table_of_arrays("the data", data))

    path = Path(data)
    notes: list[str] = []
    # The groups of a folder may be a part of its paths, which no file knows of.
    own = replace(hints, group=None) if path.is_dir() else hints
    files = read_files(path, pair, lambda each: File(table=read_file(each, own, pair)), notes)
    if path.is_dir():
        return join_tables(str(path), files, hints, notes)
    if hints.model_target in (FILE_NAME, FOLDER):
        return with_known_labels(files[0].table, files, hints)
    return files[0].table


def read_file(path: Path, hints: Hints, pair: Pair) -> Table:
    """As `read_table`, for the one file at `path`. No labels are taken from that path."""
    return _checked(_read_file(path, hints, pair))


def _checked(table: Table) -> Table:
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
    if suffix == ".wav":
        raise HwmadError(
            f"cannot read {path}: it is a WAV file. "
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

        if suffix == ".mat" and is_matlab(path):
            return read_matlab(path, hints, pair)
        return _read_text(path, hints)


def _read_text(path: Path, hints: Hints) -> Table:
    """A plain table is read as one under any name, even that of another format."""
    from hwmad.data.readers.arff import has_at_header, read_arff
    from hwmad.data.readers.delimited import read_delimited
    from hwmad.data.readers.libsvm import has_pairs, read_libsvm
    from hwmad.data.readers.serial_log import without_cut_labels
    from hwmad.data.readers.text import open_text

    file = open_text(path)
    suffix = Path(path.name.lower().removesuffix(".gz").removesuffix(".bz2")).suffix
    if suffix == ".arff" and has_at_header(file.start):
        return read_arff(file)
    if suffix in (".svm", ".libsvm", ".svmlight") and has_pairs(file.start):
        return read_libsvm(file, hints)
    table, is_empty = read_delimited(file, hints)
    return without_cut_labels(trimmed(table, is_empty, hints), hints)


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


def has_training_pair(data: DataSource) -> bool:
    """Whether `data` is an .npz file with `x_train` and `y_train`, or a source like that."""
    if not isinstance(data, str | os.PathLike):
        return False
    if Path(data).suffix.lower() == ".mat":
        with reading(data, "a table"):
            return is_matlab(Path(data)) and has_both_pairs(Path(data))
    if not is_npz(data):
        return has_pair_of_folders(data)
    with reading(data, "an .npz file"), np.load(data) as arrays:
        return "x_train" in arrays and "y_train" in arrays
