"""Tables in MATLAB's .mat files: a matrix with its labels, a lone matrix, or a vector a column."""

import re
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.cells import find_names
from hwmad.data.columns import Column, Hints, Table, position_names
from hwmad.data.kinds import is_named_time
from hwmad.data.limits import MAX_CELLS, MAX_FILE_BYTES, check_limit, check_shape
from hwmad.data.readers.arrays import cell_text, column_of_cells, table_of_arrays
from hwmad.errors import HwmadError
from hwmad.wording import listed

# Such as Y, y_train, YTest, labels, irisTargets or gnd.
_LABELS_NAME = re.compile(r"(?i)(train|test)?_?[yt]_?(train|test)?|gnd|.*(label|class|target).*")
_NOT_ARRAYS = ("struct", "object", "function", "opaque")
_REMEDY = "save a matrix X and its labels Y, as numbers or with cellstr, or use writetable"

_Variables = dict[str, NDArray[Any]]


def is_matlab(path: Path) -> bool:
    """Whether the file at `path` is binary. `save -ascii` writes a plain table instead."""
    with path.open("rb") as file:
        head = file.read(20)
    return head.startswith(b"MATLAB") or b"\0\0" in head  # Format 4 starts with small integers.


def has_both_pairs(path: Path) -> bool:
    """Whether the file at `path` has variables such as XTrain, and others such as XTest."""
    names = " ".join(name.lower() for name, _, _ in _listing(path))
    return "train" in names and "test" in names


def read_matlab(path: Path, hints: Hints, pair: str) -> Table:
    """The table in the file at `path`. Of variables such as XTrain and XTest, `pair` chooses."""
    variables, left_out = _load(path, pair)
    largest = max(variables, key=lambda name: (variables[name].ndim > 1, variables[name].size))
    if len(variables) == 1 and variables[largest].size == len(hints.features) > 1:
        variables[largest] = variables[largest].reshape(1, -1)  # It is one row.

    if variables[largest].ndim > 1:
        table, used = _matrix_table(str(path), variables, largest, hints)
    else:
        rows = len(variables[largest])
        used = [name for name, values in variables.items() if len(values) == rows]
        check_shape(path, rows, len(used))
        columns = tuple(column_of_cells(name, variables[name]) for name in used)
        table = Table(source=str(path), columns=columns, rows=np.arange(1, rows + 1), header=True)

    if left_out := left_out + [name for name in variables if name not in used]:
        return replace(table, notes=(f"Variables left out: {listed(left_out, 6)}.",))
    return table


def _listing(path: Path) -> list[tuple[str, tuple[int, ...], str]]:
    """The name, the shape and the class of each variable. None is unpacked for that."""
    from scipy.io import matlab  # It is slow to import.

    check_limit(path, path.stat().st_size, MAX_FILE_BYTES, "bytes")
    if matlab.matfile_version(str(path))[0] > 1:
        raise HwmadError(f"{path} is in MATLAB's format 7.3: save it again with the option '-v7'")
    try:
        return list(matlab.whosmat(str(path)))
    except TypeError:  # SciPy finds no shape for an object of one of MATLAB's newer classes.
        raise HwmadError(f"{path} holds a table, a categorical or a string: {_REMEDY}") from None


def _load(path: Path, pair: str) -> tuple[_Variables, list[str]]:
    """The arrays of the `pair`, with each vector made flat, and the names of what is no array."""
    from scipy.io import matlab  # It is slow to import.

    listing = _listing(path)
    other_pair = "test" if pair == "train" else "train"
    if any(pair in name.lower() for name, _, _ in listing):
        listing = [entry for entry in listing if other_pair not in entry[0].lower()]
    shapes = {name: shape for name, shape, kind in listing if kind not in _NOT_ARRAYS}
    check_limit(path, sum(map(prod, shapes.values())), MAX_CELLS, "values")
    loaded = matlab.loadmat(str(path), variable_names=list(shapes))

    variables = {name: _plain(path, name, loaded[name]) for name in shapes if prod(shapes[name])}
    if not variables:
        raise HwmadError(f"{path} has no matrix outside a struct: {_REMEDY}")
    return variables, [name for name, _, _ in listing if name not in variables]


def _plain(path: Path, name: str, variable: Any) -> NDArray[Any]:
    """A `variable` as a dense array of numbers or texts."""
    values: NDArray[Any] = variable.toarray() if hasattr(variable, "toarray") else variable
    if values.dtype.kind == "c":
        raise HwmadError(f"{name!r} in {path} is complex: save its magnitudes, or its two parts")
    if values.dtype == object:
        if any(np.size(cell) > 1 for cell in values.flat):
            raise HwmadError(f"{name!r} in {path} has arrays in its cells: join them in a matrix")
        texts = [cell_text(cell.item()) if cell.size else "" for cell in values.flat]
        values = np.array(texts).reshape(values.shape)
    return values.reshape(-1) if max(values.shape) == values.size else values


def _matrix_table(
    source: str, variables: _Variables, name: str, hints: Hints
) -> tuple[Table, list[str]]:
    """The table of the matrix called `name`, and the names of the variables that it uses."""
    x = variables[name]
    # MATLAB's toolboxes put the samples along the last axis, and other code along the first.
    counts = (x.shape[0], x.shape[-1])
    beside = {
        other: labels
        for other, values in variables.items()
        if other != name and (labels := _as_labels(values, counts)) is not None
    }
    for other, values in variables.items():
        if not beside and other != name and values.size > 1 and _LABELS_NAME.fullmatch(other):
            raise HwmadError(
                f"in {source}, {other!r} has the shape {values.shape}, which does not suit "
                f"{name!r}, of shape {x.shape}: give one label for each sample"
            )
    group = None if hints.group is None else _named(source, hints.group, list(beside))
    target = _target(source, {other: beside[other] for other in beside if other != group}, hints)
    used = [each for each in (name, target, group) if each is not None]

    if used[1:]:
        is_transposed = len(beside[used[1]]) != len(x)
    else:
        width = len(hints.features)
        is_transposed = len(x) == width and x[0].size not in (width, width + 1)
    table = table_of_arrays(source, np.moveaxis(x, -1, 0) if is_transposed else x)
    if any(len(beside[other]) != len(table.rows) for other in used[1:]):
        raise HwmadError(f"{listed(used[1:])} in {source} differ in length: check --group")
    if group is not None:
        table = replace(table, groups=column_of_cells(group, beside[group]))
    if target is not None:
        return replace(table, labels=column_of_cells(target, beside[target])), used

    # With no labels beside it, the matrix is like a CSV file with no header.
    names = position_names(len(table.columns))
    columns: list[Column] = [
        replace(column, name=name) for column, name in zip(table.columns, names, strict=True)
    ]
    return replace(table, columns=tuple(columns), matrix=None), used


def _as_labels(values: NDArray[Any], counts: tuple[int, int]) -> NDArray[Any] | None:
    """The `values` if they are a vector of one of these lengths, or else None.

    A matrix with a single 1 for each sample gives the position of that 1, counted from 1.
    """
    if values.ndim == 1:
        return values if len(values) in counts else None
    if values.ndim == 2 and values.dtype.kind in "iuf" and np.isin(values, (0, 1)).all():
        for rows in (values, values.T):
            if len(rows) in counts and (rows.sum(axis=1) == 1).all():
                return np.asarray(rows.argmax(axis=1) + 1)
    return None


def _target(source: str, vectors: _Variables, hints: Hints) -> str | None:
    """Which of the `vectors` holds the labels, if any does."""
    names = list(vectors)
    if hints.target is not None:
        is_position = not names or re.fullmatch(
            r"first|last|-?\d+|filename|folder", str(hints.target)
        )
        return None if is_position else _named(source, hints.target, names)
    if hints.model_target in names:
        return hints.model_target

    # Labels repeat, unlike times or the names of the columns.
    repeating = [name for name in names if len(np.unique(vectors[name])) < len(vectors[name])]
    names = [name for name in names if name in repeating or not is_named_time(name)]
    likely = [name for name in names if _LABELS_NAME.fullmatch(name)] or repeating
    if len(likely) > 1:
        raise HwmadError(
            f"any of {listed(likely)} in {source} may hold the labels: name one with --target"
        )
    return likely[0] if likely else None


def _named(source: str, wanted: str | int, names: list[str]) -> str:
    (index,) = find_names([str(wanted)], names)
    if index < 0:
        raise HwmadError(
            f"{source} has no variable {wanted!r} with a value for each sample: check its name"
        )
    return names[index]
