"""Choose the columns of a training table that the network will read, and fit their fields."""

from dataclasses import dataclass, replace

import numpy as np

from hwmad.data.cells import find_names
from hwmad.data.codes import column_numbers
from hwmad.data.columns import Column, Table
from hwmad.data.encoding import Field
from hwmad.data.fields import category_field, number_field, resolution_notes
from hwmad.data.fields_file import is_wildcard, repeat_field
from hwmad.data.kinds import follows_row_order, kind_of, may_be_numbers
from hwmad.data.limits import MAX_CATEGORIES
from hwmad.data.spellings import merge_spellings
from hwmad.data.splits import Indices
from hwmad.errors import HwmadError
from hwmad.wording import listed


@dataclass(frozen=True, eq=False, kw_only=True)
class Features:
    """The columns that the network will read.

    Attributes
    ----------
    columns
        The columns, in the order of their fields.
    categorical
        The names of the columns that hold categories. It matters only if fields are to be fitted.
    pinned
        The field of each column, if the user gave them. Otherwise they are still to be fitted.
    """

    columns: list[Column]
    categorical: frozenset[str] = frozenset()
    pinned: tuple[Field, ...] = ()


def informative_features(
    table: Table,
    candidates: list[Column],
    declared: frozenset[str],
    notes: list[str],
    *,
    every_column: bool,
) -> Features:
    """Leave out the columns that can say nothing about a new row, and find the categories.

    Parameters
    ----------
    table
        The training table.
    candidates
        Its columns, but for the labels and those that the user ignores.
    declared
        The names of the columns that the user declared categorical. They are always kept.
    notes
        Gets a sentence for each column that is left out, or whose spellings are merged.
    every_column
        Whether to keep every candidate, whatever it seems to hold.
    """
    if table.matrix is not None and not table.header:
        # An array's columns are the features that the user chose, and they go by position.
        return Features(columns=candidates, categorical=declared)

    categorical = set(declared)
    kept = []
    in_row_order = []
    for column in candidates:
        kind = "categories" if column.name in declared else kind_of(table, column)
        if not every_column and column.name not in declared:
            if kind in ("identifiers", "categories") and may_be_numbers(column):
                notes.append(
                    f"Column {column.name!r} is not read as numbers, for the text in cells such as "
                    f"{column.categories.names[0]!r}. If it is a measurement, remove that text."
                )
            if kind in ("identifiers", "empty"):
                reason = "only names rows" if kind == "identifiers" else "is empty"
                notes.append(f"Column {column.name!r} {reason}, so it is left out.")
                continue
            if _follows_row_order(table, column):
                in_row_order.append(column.name)

        if kind == "categories" or (kind == "identifiers" and len(column.numbers.word_rows)):
            categorical.add(column.name)
            column = merge_spellings(column, notes)
        kept.append(column)

    # If there is nothing else to learn from, these are features that the table is sorted by.
    if len(in_row_order) < len(kept):
        kept = [column for column in kept if column.name not in in_row_order]
        for name in in_row_order:
            notes.append(
                f"Column {name!r} only rises or falls with the rows, like a time or a counter, so "
                "it is left out. If it is a measurement, shuffle the rows, or keep it with "
                "--fields."
            )
    return Features(columns=kept, categorical=frozenset(categorical))


def _follows_row_order(table: Table, column: Column) -> bool:
    """Whether a `column` follows the order of the rows in its `table`, or in each of its files."""
    if follows_row_order(column):
        return True
    if table.files is None:
        return False
    starts = np.flatnonzero(np.diff(table.files.values)) + 1
    parts = (replace(column, values=values) for values in np.split(column.values, starts))
    return all(map(follows_row_order, parts))


def pinned_features(
    table: Table, candidates: list[Column], fields: tuple[Field, ...], notes: list[str]
) -> Features:
    """Find the column of each field that the user pinned: by name, or else by position.

    Parameters
    ----------
    table
        The training table.
    candidates
        Its columns, but for the labels and those that the user ignores.
    fields
        The pinned fields. A lone field named * stands for every candidate.
    notes
        Gets a sentence on the candidates that have no field.
    """
    if not fields:
        raise HwmadError("there must be at least one field: give some, or leave out the fields")

    names = [column.name for column in candidates]
    if is_wildcard(fields):
        return Features(columns=candidates, pinned=repeat_field(fields[0], names))

    indices = find_names([field.name for field in fields], names)
    if min(indices) < 0:
        if not table.header and len(fields) == len(candidates):
            return Features(columns=candidates, pinned=fields)
        absent = fields[indices.index(-1)].name
        raise HwmadError(
            f"{table.source} has no column for the field {absent!r}. "
            f"Its features are {listed(names)}"
        )

    used = set(indices)
    if unused := [name for index, name in enumerate(names) if index not in used]:
        notes.append(f"Left out, having no pinned field: {listed(unused)}.")
    return Features(columns=[candidates[index] for index in indices], pinned=fields)


def fit_fields(
    table: Table, features: Features, rows: Indices, notes: list[str]
) -> tuple[Field, ...]:
    """Fit a field to each feature.

    Parameters
    ----------
    table
        The training table.
    features
        The columns that need a field.
    rows
        The rows to fit to. The others are held out. They decide only whether a field has a
        missing code, since they must be encoded too, and that tells nothing of their values.
    notes
        Gets a sentence for each column whose values no field can resolve.
    """
    if table.matrix is not None and table.matrix.dtype == np.uint8 and not features.categorical:
        # Bytes, such as an image's pixels, share one width. Otherwise a corner that happens to
        # be dark in every training image would shift the layout.
        brightest = table.matrix.max(axis=1)[rows]
        shared = number_field("", brightest, missing=False)
        return repeat_field(shared, [column.name for column in features.columns])

    fields = []
    for column in features.columns:
        if column.name in features.categorical:
            field = fit_categories(column, rows)
        else:
            numbers = column_numbers(table, column)
            field = number_field(column.name, numbers[rows], missing=bool(np.isnan(numbers).any()))
            notes += resolution_notes(field, numbers)
        fields.append(field)
    return tuple(fields)


def fit_categories(column: Column, rows: Indices) -> Field:
    """The field for the categories that a `column` has in these `rows`."""
    names, indices = column.categories
    seen = tuple(names[index] for index in np.unique(indices[rows]) if index >= 0)
    if len(seen) > MAX_CATEGORIES:
        raise HwmadError(
            f"column {column.name!r} has {len(seen):,} categories, past hwmad's limit of "
            f"{MAX_CATEGORIES:,}: group them, or give it to --ignore"
        )
    return category_field(column.name, seen, missing=bool((indices < 0).any()))
