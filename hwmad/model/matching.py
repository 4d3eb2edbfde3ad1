"""Match the columns of a new table to a model's fields, by name or else by position."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.data.cells import category_name, find_names, parse_number
from hwmad.data.columns import Column, Hints, Readable, Table, position_names
from hwmad.data.encoding import Field
from hwmad.data.readers.table import TableOptions, locate
from hwmad.data.schema import Schema
from hwmad.data.spellings import match_spellings
from hwmad.errors import HwmadError
from hwmad.wording import listed


class ColumnMatch(NamedTuple):
    """The index of each field's column in a table, and that of the labels' column or -1."""

    fields: list[int]
    target: int


def match_columns(
    schema: Schema,
    source: str,
    names: tuple[str, ...],
    options: TableOptions,
    *,
    separate_labels: bool = False,
    header: bool = True,
) -> ColumnMatch:
    """Find the model's columns in a table, or refuse the table.

    Parameters
    ----------
    schema
        The columns that the model reads.
    source
        What messages call the table.
    names
        The names of the table's columns.
    options
        The user's choice of the target, and of columns to ignore.
    separate_labels
        Whether the labels came as an array of their own, so that no column holds them.
    header
        Whether the names may be the user's own. Names that are only positions never count as such.
    """
    target = -1
    if options.target is not None and not separate_labels:
        target = locate(options.target, names)
    ignored = {target, *(locate(column, names) for column in options.ignore)}

    if header and names != position_names(len(names)):
        match = _match_by_name(schema, source, names, target)
        if match is not None:
            return match

    match = _match_training_layout(schema, len(names), target, ignored)
    if match is not None:
        return match

    free = [index for index in range(len(names)) if index not in ignored]
    return _match_by_position(schema, source, free, target, separate_labels=separate_labels)


def model_columns(
    schema: Schema, table: Table, options: TableOptions
) -> tuple[list[Column], Column | None]:
    """The column of `table` for each field of `schema`, and its labels, given the `options`."""
    match = match_columns(
        schema,
        table.source,
        table.names,
        options,
        separate_labels=table.labels is not None,
        header=table.header,
    )
    target = table.labels
    if target is None and match.target >= 0:
        target = table.columns[match.target]
    return [table.columns[index] for index in match.fields], target


def _was_trained_without_header(schema: Schema) -> bool:
    """Whether the model's names for its columns are only positions, and not the user's own."""
    return schema.columns == position_names(len(schema.columns))


def _match_by_name(
    schema: Schema, source: str, names: tuple[str, ...], target: int
) -> ColumnMatch | None:
    """Match by the header. If that fails, a model that never saw a header gives None."""
    wanted = [field.name for field in schema.fields]
    indices = find_names(wanted, names)
    if min(indices) < 0 or len(set(indices)) < len(indices):
        if _was_trained_without_header(schema):
            return None
        absent = [
            name
            for name, index in zip(wanted, indices, strict=True)
            if index < 0 or indices.count(index) > 1
        ]
        columns = "columns" if len(absent) > 1 else "column"
        raise HwmadError(
            f"{source} lacks the model's {columns} {listed(absent, 6)}. It has {listed(names, 6)}. "
            "Add or rename the columns, or give --no-header if its first row is data"
        )

    if target < 0 and schema.target is not None:
        (target,) = find_names([schema.target], names)
    if target < 0 and _was_trained_without_header(schema) and len(names) == len(wanted) + 1:
        # The model has no name for the labels, but one column is left over, as in `x0,x1,y`.
        (target,) = set(range(len(names))) - set(indices)
    return ColumnMatch(fields=indices, target=-1 if target in indices else target)


def _match_training_layout(
    schema: Schema, count: int, target: int, ignored: set[int]
) -> ColumnMatch | None:
    """Match a table that has as many columns as the training table, if no field's is ignored.

    So the user may give training's --target and --ignore again, or leave them out.
    """
    wanted = [field.name for field in schema.fields]
    if count != len(schema.columns) or not set(wanted) <= set(schema.columns):
        return None
    indices = find_names(wanted, schema.columns)
    if not ignored.isdisjoint(indices):
        return None
    if target < 0:
        (target,) = find_names([schema.target or ""], schema.columns)
    return ColumnMatch(fields=indices, target=target)


def _match_by_position(
    schema: Schema, source: str, free: list[int], target: int, *, separate_labels: bool
) -> ColumnMatch:
    """Match the `free` columns, which are not ignored, to the first layout of the same length."""
    wanted = [field.name for field in schema.fields]
    target_name = schema.target or ""
    layouts = [
        list(schema.columns),  # The training table.
        [name for name in schema.columns if name != target_name],  # That without its labels.
        wanted,  # The fields alone.
        [*wanted, target_name],  # The fields, and then the labels.
    ]
    has_labels_elsewhere = separate_labels or target >= 0

    for layout in layouts:
        if target_name in layout and has_labels_elsewhere:
            continue
        if len(layout) == len(free) and set(wanted) <= set(layout):
            index_of = dict(zip(layout, free, strict=True))
            return ColumnMatch(
                fields=[index_of[name] for name in wanted], target=index_of.get(target_name, target)
            )
    raise HwmadError(
        f"{source} has {len(free):,} columns, but the model takes {len(wanted):,} by position, "
        "and perhaps a label: give the columns that it was made for"
    )


def model_hints(schema: Schema, options: TableOptions) -> Hints:
    """What a model's `schema` and the user's `options` say about a file before it is read."""

    def text_columns(names: tuple[str, ...]) -> list[int]:
        match = match_columns(schema, "", names, options)
        pairs = zip(match.fields, schema.fields, strict=True)
        return [match.target, *(index for index, field in pairs if field.categories is not None)]

    known_names = () if _was_trained_without_header(schema) else schema.columns
    features = tuple(name for name in schema.columns if name != schema.target)
    categories = (field.categories or () for field in schema.fields)
    return Hints(
        header=options.header,
        names=(*known_names, str(options.target or "")),
        features=features or tuple(field.name for field in schema.fields),
        target=options.target,
        group=options.group,
        model_target=schema.target,
        values=frozenset(schema.classes).union(*categories),
        text_columns=text_columns,
        model_reads=lambda names, row: _reads_row(schema, options, names, row),
    )


def _reads_row(
    schema: Schema, options: TableOptions, names: tuple[str, ...], row: Sequence[str]
) -> Readable:
    """Whether the model could read the row, in a table whose columns had these names."""
    try:
        match = match_columns(schema, "", names, options)
    except HwmadError:
        # A separator at the end of each line, as in `1,2,`, adds an empty last cell.
        if len(row) >= 2 and not row[-1]:
            return _reads_row(schema, options, names[:-1], row[:-1])
        return "no"
    if len(row) != len(names):
        return "no"

    readable: Readable = "surely"
    for field, index in zip(schema.fields, match.fields, strict=True):
        if field.categories is None:
            if not _takes_number(field, row[index]):
                return "no"
        elif not _knows_category(field, row[index]):
            readable = "perhaps"
    return readable


def _takes_number(field: Field, cell: str) -> bool:
    """Whether the cell is a number under either decimal mark, or a missing one that has a code."""
    number = parse_number(cell, ".")
    if number is None:
        number = parse_number(cell, ",")
    if number is None:
        return False
    return field.missing is not None or not math.isnan(number)


def _knows_category(field: Field, cell: str) -> bool:
    """Whether the cell is one of the field's categories, or a missing value that has a code."""
    categories = field.categories or ()
    name = category_name(cell, not_missing=categories)
    if name is None:
        return field.missing is not None
    (index,) = find_names([name], categories)
    return index >= 0


def class_indices(
    schema: Schema,
    source: str,
    target: Column,
    notes: list[str],
    *,
    required: bool,
    of: str = "Rows",
) -> NDArray[np.int64]:
    """For each row of the `target` of `source`, its index into the classes of `schema`, or -1.

    Labels that the model lacks matter to the user only if labels are `required`. `notes` is then
    told of them, and `of` is its word for the rows.
    """
    names, name_of_row = target.categories
    class_of_name = match_spellings(target.name, names, schema.classes, notes)
    # A row with no label has the index -1, so it picks the -1 at the end.
    labels: NDArray[np.int64] = np.array([*class_of_name, -1])[name_of_row]

    unknown = [name for name, index in zip(names, class_of_name, strict=True) if index < 0]
    if required and unknown:
        if len(unknown) == len(names):
            raise HwmadError(
                f"the labels of {source}, {listed(names, 4)}, are not the model's classes, "
                f"{listed(schema.classes, 4)}: check the file and --target"
            )
        notes.append(
            f"{of} of a class that the model lacks, counted wrong: "
            f"{(labels < 0).sum():,} ({listed(unknown, 4)})."
        )
    return labels
