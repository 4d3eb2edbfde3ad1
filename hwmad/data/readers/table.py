"""Read a table from any of the places where users keep one."""

import os
import zipfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from hwmad.data.cells import MISSING_WORDS, find
from hwmad.data.columns import EXACT_WHOLE, Column, Hints, Table
from hwmad.data.limits import MAX_CELLS, MAX_SHEET_BYTES, check_limit, check_shape
from hwmad.data.opening import read_arrays, reading
from hwmad.data.readers.heading import find_heading
from hwmad.data.readers.trimming import empty_rows, trimmed
from hwmad.errors import HwmadError
from hwmad.files import PathLike

DataSource = PathLike | ArrayLike | tuple[ArrayLike, ArrayLike]
"""A file, "-" for standard input, an array or a DataFrame, or a tuple of one of those two and its labels."""

Pair = Literal["train", "test"]


@dataclass(frozen=True)
class TableOptions:
    """Columns are given by name, by position from 1, or as "first" or "last". `header=None` finds out."""

    target: str | int | None = None
    header: bool | None = None
    ignore: tuple[str | int, ...] = ()
    categorical: tuple[str | int, ...] = ()


def locate(column: str | int, names: tuple[str, ...]) -> int:
    """The index of a column that the user named. A name goes before a position."""
    if isinstance(column, str) and (index := find([column], names)[0]) >= 0:
        return index
    position = {"first": "1", "0": "1", "last": "-1"}.get(str(column), str(column))
    if position.removeprefix("-").isdecimal() and 0 < abs(int(position)) <= len(names):
        return int(position) - 1 if int(position) > 0 else int(position) + len(names)
    raise HwmadError(
        f"there is no column {column!r}. Give a position from 1 to {len(names)}, or one of {listed(names)}"
    )


def listed(names: tuple[str, ...] | list[str], most: int = 12) -> str:
    return ", ".join(map(repr, names[:most])) + (
        f" and {len(names) - most:,} more" if len(names) > most else ""
    )


def read_table(data: DataSource, hints: Hints, pair: Pair = "train") -> Table:
    """A table with at least one row and no empty ones, whose columns have distinct names."""
    if isinstance(data, str | os.PathLike):
        table = _read_file(Path(data), hints, pair)
    else:
        table = (
            _of_arrays("the data", *data)
            if isinstance(data, tuple)
            else _of_arrays("the data", data)
        )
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
    with reading(path, "a table"):
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        if suffix in (".xlsx", ".xlsm", ".ods"):
            sheet = _read_workbook(path, hints)
            return trimmed(sheet, empty_rows(sheet), hints)
        from hwmad.data.readers.delimited import read_delimited

        return trimmed(*read_delimited(path, hints), hints)


def has_training_pair(data: DataSource) -> bool:
    """Whether the data is an .npz that also holds training rows."""
    if not isinstance(data, str | os.PathLike) or Path(data).suffix.lower() != ".npz":
        return False
    with reading(data, "an .npz file"), np.load(data) as arrays:
        return "x_train" in arrays and "y_train" in arrays


def _read_npz(path: Path, pair: Pair) -> Table:
    x, y = f"x_{pair}", f"y_{pair}"
    arrays = read_arrays(path, MAX_CELLS, (x, y))
    if x not in arrays:
        raise HwmadError(
            f"{path} has no array {x!r}, only {listed(list(arrays))}: save the rows as {x} and {y}"
        )
    return _of_arrays(str(path), arrays[x], arrays.get(y))


def _read_parquet(path: Path) -> Table:
    from pyarrow.parquet import ParquetFile

    from hwmad.data.readers.arrow import arrow_columns

    with ParquetFile(path) as file:
        check_shape(path, file.metadata.num_rows, file.metadata.num_columns)
        # pandas stores its index as a last column, which would be taken for the label.
        index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", ())
        names = [name for name in file.schema_arrow.names if name not in index]
    rows, arrays = (
        np.arange(1, file.metadata.num_rows + 1),
        ParquetFile(path, read_dictionary=names).read(names).columns,
    )
    return Table(
        str(path), arrow_columns([name.strip() for name in names], arrays), rows, header=True
    )


def _read_workbook(path: Path, hints: Hints) -> Table:
    """The first sheet that is not dwarfed by another, as a sheet of notes is."""
    from python_calamine import CalamineWorkbook

    with zipfile.ZipFile(path) as archive:
        check_limit(
            path,
            sum(part.file_size for part in archive.infolist()),
            MAX_SHEET_BYTES,
            "bytes when unpacked",
        )
        # The sheet reader skips checksums, and would read damaged cells as if they were whole.
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(f"its part {damaged} is damaged")
    with CalamineWorkbook.from_path(path) as book:
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]
        sizes = [sheet.height * sheet.width for sheet in sheets]
        sheet = next(
            sheet for sheet, size in zip(sheets, sizes, strict=True) if 4 * size >= max(sizes)
        )
        check_shape(path, sheet.height, sheet.width)
        rows = sheet.to_python()
    heading = find_heading(str(path), [list(map(_cell_text, row)) for row in rows[:50]], hints)
    body = rows[heading.start :]
    columns = tuple(
        _of_cells(name, [row[index] for row in body]) for index, name in enumerate(heading.names)
    )
    return Table(
        str(path), columns, np.arange(1, len(body) + 1), heading.header, notes=heading.notes
    )


def _cell_text(cell: Any) -> str:
    return (
        ""
        if cell is None
        else str(cell).removesuffix(".0")
        if isinstance(cell, float)
        else str(cell)
    )


def _of_cells(name: str, cells: Any) -> Column:
    values = np.asarray(
        cells,
        dtype=None if hasattr(cells, "dtype") or set(map(type, cells)) <= {int, float} else object,
    )
    was_whole = getattr(getattr(cells, "dtype", None), "kind", "") in ("i", "u")
    if was_whole and values.dtype.kind == "f" and (np.abs(values) >= EXACT_WHOLE).any():
        values = np.asarray(
            cells, dtype=object
        )  # Among missing values, pandas would round long ids to floats.
    if values.dtype.kind in "iuf":
        return Column(name, values)
    return Column.of_texts(
        name, map(_cell_text, (values.astype(str) if values.dtype.kind == "S" else values).tolist())
    )


def _of_arrays(source: str, x: Any, y: Any = None) -> Table:
    """A DataFrame keeps its names. An array's rows are flattened, so that images can stay two-dimensional."""
    matrix = None
    header = hasattr(x, "columns")
    if header:
        names = [str(name) for name in x.columns]
        check_shape(source, len(x), len(names))
        cells = [
            x.iloc[:, index] if hasattr(x, "iloc") else x[name] for index, name in enumerate(names)
        ]
    else:
        x = np.asarray(x)
        if x.ndim < 2 or not x.size:
            raise HwmadError(
                f"{source} has the shape {x.shape}: give an array with a row for each sample"
            )
        check_shape(source, len(x), x[0].size)
        x = x.reshape(len(x), -1).view(np.uint8 if x.dtype == bool else x.dtype)
        names, cells = [f"x{index}" for index in range(x.shape[1])], list(x.T)
        matrix = x if x.dtype.kind in "iuf" else None
    labels = None
    if y is not None:
        if np.shape(y) not in ((len(x),), (len(x), 1)):
            raise HwmadError(
                f"{source} has {len(x):,} rows, and labels of shape {np.shape(y)}: give one label a row"
            )
        label_name = str(getattr(y, "name", None) or "label")
        while label_name in names:
            label_name += "_"
        labels = _of_cells(
            label_name, y if hasattr(y, "dtype") and np.ndim(y) == 1 else np.asarray(y).reshape(-1)
        )
    columns = tuple(map(_of_cells, names, cells))
    return Table(source, columns, np.arange(1, len(x) + 1), header, labels, matrix)


def labelled_rows(table: Table, target: Column, notes: list[str]) -> tuple[Table, Column]:
    """The table and its target without the rows that have no label, which `notes` gets a line about."""
    unlabelled = target.categories[1] < 0
    if unlabelled.all():
        raise HwmadError(
            f"{table.source} has no labels in {target.name!r}: name their column with --target"
        )
    if not unlabelled.any():
        return table, target
    first = int(unlabelled.argmax())
    text = target.text(first)
    remedy = (
        f" If that is a class, train with --categorical {target.name!r}."
        if text in MISSING_WORDS
        else ""
    )
    notes.append(
        f"Rows left out for having no label: {unlabelled.sum():,}, first data row {table.rows[first]} "
        f"({text!r}).{remedy}"
    )
    return table.take(~unlabelled), target.take(~unlabelled)
