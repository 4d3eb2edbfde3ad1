"""From a table to labelled codes, with fields fitted on the training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.cells import MISSING_WORDS, find
from hwmad.data.codes import column_numbers, encode_columns
from hwmad.data.columns import Column, Hints, Table
from hwmad.data.encoding import Codes, Field
from hwmad.data.fields import category_field, lost_range, number_field
from hwmad.data.fields_file import FieldsSource, as_fields
from hwmad.data.kinds import kind_of, only_rises
from hwmad.data.limits import MAX_CATEGORIES
from hwmad.data.readers.table import (
    DataSource,
    TableOptions,
    labelled_rows,
    listed,
    locate,
    read_table,
)
from hwmad.data.schema import Schema
from hwmad.data.spellings import merge_spellings
from hwmad.data.splits import Indices, originals, stratified_split
from hwmad.data.target import check_classes, default_target, named_like_target
from hwmad.errors import HwmadError

DEFAULT_HOLDOUT = 0.2
_FEWEST_ROWS_TO_SPLIT = 50
_LARGEST_TRUTH_TABLE = 4096

Labels = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labels index `classes`. The held rows had no part in fitting the fields. `notes` are for the user."""

    fields: tuple[Field, ...]
    classes: tuple[str, ...]
    target: str
    columns: tuple[str, ...]
    codes: Codes
    labels: Labels
    held_codes: Codes
    held_labels: Labels
    notes: tuple[str, ...]

    @property
    def schema(self) -> Schema:
        """How to read more rows like these."""
        return Schema(
            fields=self.fields, classes=self.classes, target=self.target, columns=self.columns
        )


def load_dataset(
    data: DataSource,
    options: TableOptions = TableOptions(),
    *,
    fields: FieldsSource | None = None,
    holdout: float | None = 0.0,
    seed: int = 0,
    every_column: bool = False,
) -> Dataset:
    """Read the training rows. `holdout=None` sets a fifth aside, unless the table is tiny or a whole truth table.

    With `every_column`, none is left out for what it seems to hold, and the labels are classes whatever they are.
    """
    pinned = None if fields is None else as_fields(fields)
    notes: list[str] = []
    table, target = _read(data, options, pinned or (), notes)
    name, apart = target.name, table.labels is not None
    declared = {
        name if column == name else table.names[locate(column, table.names)]
        for column in options.categorical
    }
    ignored = {table.names[locate(column, table.names)] for column in options.ignore} | (
        set() if apart else {name}
    )
    if not (table.header or apart):
        notes.append("There is no header, so the columns go by position.")

    is_declared = every_column or name in declared
    target = target.keeping(MISSING_WORDS) if is_declared else target
    check_classes(table, target, declared=is_declared)
    table, target = labelled_rows(table, target, notes)
    if not is_declared:
        target = merge_spellings(target, notes)
        check_classes(table, target, declared=True)  # Fewer classes may be left.
    classes, labels = target.categories

    columns = [column for column in table.columns if column.name not in ignored]
    columns = [
        column.keeping(MISSING_WORDS) if column.name in declared else column for column in columns
    ]
    if pinned is None:
        columns = _informative(table, columns, declared, notes, every_column=every_column)
    else:
        columns, pinned = _pinned(table, columns, pinned, notes)
    if not columns:
        raise HwmadError(
            f"{table.source} has no column to learn from beside {name!r}: check its separator and --ignore"
        )
    if holdout is None:
        holdout = 0 if _needs_every_row(columns) else DEFAULT_HOLDOUT
    kept, held = hold_out(
        [_comparable(column) for column in columns] if holdout else [], labels, holdout, seed, notes
    )
    fitted = tuple(pinned or _fit(table, columns, declared, kept, notes))
    encoded = encode_columns(table, columns, fitted)
    notes += encoded.warnings if pinned else ()

    # A column goes by its field's name from here on. A bare array has no layout to remember.
    renamed = {column.name: field.name for column, field in zip(columns, fitted, strict=True)}
    layout = tuple(renamed.get(each, each) for each in table.names)
    if apart:
        layout = (*layout, name) if table.header else ()
    codes = encoded.codes[kept] if len(held) else encoded.codes
    return Dataset(
        fitted,
        classes,
        name,
        layout,
        codes,
        labels[kept],
        encoded.codes[held],
        labels[held],
        tuple(notes),
    )


def _read(
    data: DataSource, options: TableOptions, pinned: tuple[Field, ...], notes: list[str]
) -> tuple[Table, Column]:
    """The table and its target."""

    def spelled(names: tuple[str, ...]) -> list[int]:
        targets = [len(names) - 1, *named_like_target(names)] if options.target is None else []
        given = [
            locate(column, names)
            for column in (options.target, *options.categorical)
            if column is not None
        ]
        return targets + given + find([field.name for field in pinned if field.categories], names)

    table = read_table(
        data,
        Hints(options.header, tuple(map(str, (options.target or "", *options.ignore))), spelled),
    )
    notes += table.notes
    if table.labels is not None:
        if options.target is not None:
            raise HwmadError(
                f"{table.source} has its labels in an array of their own: leave out --target"
            )
        return table, table.labels
    if table.source.lower().endswith(".npz"):
        raise HwmadError(f"{table.source} has no array 'y_train': save the labels under that name")
    if options.target is not None:
        return table, table.columns[locate(options.target, table.names)]
    features = {table.names[locate(column, table.names)] for column in options.ignore}
    features |= {
        table.names[place]
        for place in find([field.name for field in pinned], table.names)
        if place >= 0
    }
    return table, default_target(table, features, notes)


def hold_out(
    columns: Sequence[NDArray[Any]], labels: Labels, share: float, seed: int, notes: list[str]
) -> tuple[Indices, Indices]:
    """The rows kept and the rows held. Rows with the same values in the `columns` are never on both sides."""
    first = originals(columns) if share else None
    if first is not None and (copies := np.count_nonzero(first != np.arange(len(first)))):
        notes.append(
            f"Rows that are copies of others, and are trained on or held out with them: {copies:,}."
        )
    return stratified_split(labels, share, seed, first)


def _comparable(column: Column) -> NDArray[Any]:
    """A number for each row, which is the same for two spellings of one value."""
    numbers, words = column.numbers
    return column.categories[1] if len(words) else numbers


def _needs_every_row(columns: list[Column]) -> bool:
    rows = len(columns[0].values)
    if rows < _FEWEST_ROWS_TO_SPLIT or rows > _LARGEST_TRUTH_TABLE:
        return rows < _FEWEST_ROWS_TO_SPLIT
    if rows != 2 ** len(columns) or any(len(np.unique(column.values)) != 2 for column in columns):
        return False
    return len(np.unique(np.column_stack([column.values for column in columns]), axis=0)) == rows


def _informative(
    table: Table,
    columns: list[Column],
    categorical: set[str],
    notes: list[str],
    *,
    every_column: bool,
) -> list[Column]:
    """The columns that can say something of a new row. Those that hold categories are added to `categorical`."""
    if table.matrix is not None and not table.header:
        return columns  # An array's columns are the features that the user chose, and they go by position.
    kept, rising = [], []
    for column in columns:
        kind = "categories" if column.name in categorical else kind_of(table, column)
        if kind in ("names", "empty") and not every_column:
            notes.append(
                f"Column {column.name!r} {'only names rows' if kind == 'names' else 'is empty'}, so it is left out."
            )
            continue
        if not every_column and column.name not in categorical and only_rises(column):
            rising.append(column.name)
        if kind == "categories" or (kind == "names" and len(column.numbers[1])):
            categorical.add(column.name)
            column = merge_spellings(column, notes)
        kept.append(column)
    if len(rising) == len(kept):
        return kept  # With nothing else to learn from, these are features by which the table was sorted.
    notes += (
        f"Column {name!r} only rises or falls with the rows, like a time or a counter, so it is left out. "
        "If it is a measurement, shuffle the rows, or keep it with --fields."
        for name in rising
    )
    return [column for column in kept if column.name not in rising]


def _pinned(
    table: Table, columns: list[Column], fields: tuple[Field, ...], notes: list[str]
) -> tuple[list[Column], tuple[Field, ...]]:
    """The column of each pinned field. A lone field named * stands for every column."""
    if [field.name for field in fields] == ["*"]:
        return columns, tuple(replace(fields[0], name=column.name) for column in columns)
    names = [column.name for column in columns]
    places = find([field.name for field in fields], names)
    if min(places) < 0 and not table.header and len(fields) == len(columns):
        return columns, fields
    if min(places) < 0:
        absent = fields[places.index(-1)].name
        raise HwmadError(
            f"{table.source} has no column for the field {absent!r}. Its features are {listed(names)}"
        )
    if unused := [names[place] for place in sorted(set(range(len(names))) - set(places))]:
        notes.append(f"Left out, having no pinned field: {listed(unused)}.")
    return [columns[place] for place in places], fields


def _fit(
    table: Table, columns: list[Column], categorical: set[str], rows: Indices, notes: list[str]
) -> list[Field]:
    if table.matrix is not None and table.matrix.dtype == np.uint8 and not categorical:
        # Bytes, such as an image's pixels, share one width: a dark corner must not shift the layout.
        shared = number_field("", table.matrix.max(axis=1)[rows], missing=False)
        return [replace(shared, name=column.name) for column in columns]
    fields = []
    for column in columns:
        # A held row may lack a value where no other does. It still needs a code, and its value tells nothing.
        if column.name in categorical:
            names, indices = column.categories
            seen = tuple(names[index] for index in np.unique(indices[rows]) if index >= 0)
            if len(seen) > MAX_CATEGORIES:
                raise HwmadError(
                    f"column {column.name!r} has {len(seen):,} categories, past hwmad's limit of {MAX_CATEGORIES:,}: "
                    "group them, or give it to --ignore"
                )
            fields.append(category_field(column.name, seen, missing=bool((indices < 0).any())))
        else:
            numbers = column_numbers(table, column)
            fields.append(
                number_field(column.name, numbers[rows], missing=bool(np.isnan(numbers).any()))
            )
            notes += lost_range(fields[-1], numbers)
    return fields
