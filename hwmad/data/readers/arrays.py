"""Tables that are in memory already: arrays, lists and DataFrames.

A DataFrame is recognized by its attributes, so that pandas is never imported here.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.columns import FLOAT_INTEGER_LIMIT, Column, Table
from hwmad.data.limits import check_shape
from hwmad.errors import HwmadError

# NumPy's codes for signed integers, unsigned integers and floats.
_NUMBER_KINDS = "iuf"


def table_of_arrays(source: str, x: Any, y: Any = None) -> Table:
    """The table whose rows are `x` and whose labels, if any, are `y`. Messages call it `source`.

    A DataFrame keeps its columns' names. An array's columns are named x0, x1 and so on.
    """
    is_frame = hasattr(x, "columns")
    matrix = None
    if is_frame:
        names = [str(name) for name in x.columns]
        check_shape(source, len(x), len(names))
        # pandas is asked by position, since its names may repeat or not be strings.
        cells = [
            x.iloc[:, index] if hasattr(x, "iloc") else x[name] for index, name in enumerate(names)
        ]
    else:
        x = _flat_rows(source, x)
        names = [f"x{index}" for index in range(x.shape[1])]
        cells = list(x.T)
        if x.dtype.kind in _NUMBER_KINDS:
            matrix = x

    labels = None if y is None else label_column(source, y, len(x), names)
    return Table(
        source=source,
        columns=tuple(map(column_of_cells, names, cells)),
        rows=np.arange(1, len(x) + 1),
        header=is_frame,
        labels=labels,
        matrix=matrix,
    )


def _flat_rows(source: str, x: Any) -> NDArray[Any]:
    """An array of shape (rows, columns). Each row is flattened, so a row may be an image."""
    array = np.asarray(x)
    if array.ndim < 2 or not array.size:
        raise HwmadError(
            f"{source} has the shape {array.shape}: give an array with a row for each sample"
        )
    check_shape(source, len(array), array[0].size)
    flat = array.reshape(len(array), -1)
    return flat.view(np.uint8) if flat.dtype == bool else flat


def label_column(source: str, y: Any, rows: int, taken_names: list[str]) -> Column:
    """The labels `y` of the `rows` of `source`, under a name that is not among `taken_names`."""
    if np.shape(y) not in ((rows,), (rows, 1)):
        raise HwmadError(
            f"{source} has {rows:,} rows, and labels of shape {np.shape(y)}: give one label a row"
        )
    name = str(getattr(y, "name", None) or "label")
    while name in taken_names:
        name += "_"

    # A pandas Series is passed on as it is, since its type says more than an array's would.
    is_flat_array = hasattr(y, "dtype") and np.ndim(y) == 1
    return column_of_cells(name, y if is_flat_array else np.asarray(y).reshape(-1))


def column_of_cells(name: str, cells: Any) -> Column:
    """The column called `name` that holds the `cells`: an array, a pandas Series or a list."""
    # In a mixed list, each cell keeps its own type. NumPy would convert them all to one.
    has_one_type = hasattr(cells, "dtype") or set(map(type, cells)) <= {int, float}
    values = np.asarray(cells, dtype=None if has_one_type else object)

    # pandas turns integers into floats if some are missing, which would round long ids.
    declared_kind = getattr(getattr(cells, "dtype", None), "kind", "")
    became_floats = declared_kind in ("i", "u") and values.dtype.kind == "f"
    if became_floats and (np.abs(values) >= FLOAT_INTEGER_LIMIT).any():
        values = np.asarray(cells, dtype=object)

    if values.dtype.kind in _NUMBER_KINDS:
        return Column(name=name, values=values)
    if values.dtype.kind == "S":
        values = values.astype(str)  # This decodes bytes, which `str` would show as b'...'.
    return Column.of_texts(name, map(cell_text, values.tolist()))


def cell_text(cell: Any) -> str:
    """The Python value `cell` as a CSV file would hold it: None is empty, and 3.0 is 3."""
    if cell is None:
        return ""
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return str(cell)
