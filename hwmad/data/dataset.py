"""From a table to labelled codes, with fields fitted on the training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.cells import MISSING_WORDS, find_names
from hwmad.data.codes import encode_columns
from hwmad.data.columns import Column, Hints, Table
from hwmad.data.encoding import Codes, Field
from hwmad.data.features import Features, fit_fields, informative_features, pinned_features
from hwmad.data.fields_file import FieldsSource, as_fields
from hwmad.data.kinds import named_like_target
from hwmad.data.readers.table import DataSource, TableOptions, locate, read_table
from hwmad.data.schema import Schema
from hwmad.data.splits import Indices, first_copies, hold_out_groups, stratified_split
from hwmad.data.target import (
    find_group,
    find_target,
    group_numbers,
    training_labels,
)
from hwmad.errors import HwmadError

DEFAULT_HOLDOUT = 0.2
FEWEST_ROWS_TO_SPLIT = 50
_LARGEST_TRUTH_TABLE = 4096

Labels = NDArray[np.int64]
"""The index of each row's class."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Encoded rows with their labels, split into training rows and held-out rows.

    Attributes
    ----------
    fields
        The field of each feature. The held-out rows had no part in fitting them.
    classes
        The names of the classes.
    target
        The name of the column of labels.
    columns
        The names of all the table's columns, in order. It is empty for a bare array.
    codes, labels
        The training rows, and the index into `classes` of each.
    held_codes, held_labels
        The same for the held-out rows.
    notes
        Sentences for the user, on what was guessed, merged or left out.
    groups
        A number for each training row's person or machine, or None if there are no groups.
    """

    fields: tuple[Field, ...]
    classes: tuple[str, ...]
    target: str
    columns: tuple[str, ...]
    codes: Codes
    labels: Labels
    held_codes: Codes
    held_labels: Labels
    notes: tuple[str, ...]
    groups: NDArray[np.int64] | None = None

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
    """Read a training table, choose a field for each feature, and encode the rows.

    Parameters
    ----------
    data
        A file, an array or a DataFrame, or a tuple of rows and their labels.
    options
        How to read the table.
    fields
        Pinned fields, to use in place of fitted ones.
    holdout
        The share of the rows to hold out. None means a fifth, or no rows at all if the table is
        tiny or is a whole truth table.
    seed
        Decides which rows are held out.
    every_column
        Whether to take the table as it is: no column is left out for what it seems to hold, and
        each distinct label is a class.
    """
    pinned = None if fields is None else as_fields(fields)
    table = read_table(data, training_hints(options, pinned or ()))
    notes = list(table.notes)

    target = find_target(table, options, pinned or (), notes)
    declared, ignored = _declared_and_ignored(table, target, options)
    if not table.header and table.labels is None:
        notes.append("There is no header, so the columns go by position.")
    is_declared = every_column or target.name in declared
    table, target = training_labels(table, target, notes, declared=is_declared)
    classes, labels = target.categories
    group = find_group(table, options, target)
    groups = None if group is None else group_numbers(table.source, group)

    candidates = _candidates(table, declared, ignored)
    if pinned is None:
        features = informative_features(
            table, candidates, declared, notes, every_column=every_column
        )
    else:
        features = pinned_features(table, candidates, pinned, notes)
    if not features.columns:
        raise HwmadError(
            f"{table.source} has no column to learn from beside {target.name!r}: "
            "check its separator and --ignore"
        )

    if holdout is None:
        holdout = 0 if _needs_every_row(features.columns) else DEFAULT_HOLDOUT
    if groups is None:
        values = [_comparable(column) for column in features.columns] if holdout else []
        kept, held = hold_out(values, labels, holdout, seed, notes)
    else:
        kept, held = hold_out_groups(groups, labels, classes, holdout, seed, notes)
    chosen_fields = features.pinned or fit_fields(table, features, kept, notes)
    encoded = encode_columns(table, features.columns, chosen_fields)
    if features.pinned:
        notes += encoded.warnings

    return Dataset(
        fields=chosen_fields,
        classes=classes,
        target=target.name,
        columns=_column_names(table, features, chosen_fields),
        # With no rows held out, this spares a copy of what may be a large array.
        codes=encoded.codes[kept] if len(held) else encoded.codes,
        labels=labels[kept],
        held_codes=encoded.codes[held],
        held_labels=labels[held],
        notes=tuple(notes),
        groups=None if groups is None else groups[kept],
    )


def training_hints(
    options: TableOptions, pinned: tuple[Field, ...], *, last_is_target: bool = True
) -> Hints:
    """What the `options` and the `pinned` fields say about a file before it is read.

    `last_is_target` is whether its last column is likely to hold the labels.
    """

    def text_columns(names: tuple[str, ...]) -> list[int]:
        """The columns that may hold the labels, and those that are known to hold categories."""
        if options.target is None:
            indices = named_like_target(names) + [len(names) - 1] * last_is_target
        else:
            indices = [locate(options.target, names)]
        indices += [locate(column, names) for column in options.categorical]
        indices += find_names([str(options.group or "")], names)
        return indices + find_names([field.name for field in pinned if field.categories], names)

    named = (options.target or "", options.group or "", *options.ignore)
    return Hints(
        header=options.header,
        names=tuple(map(str, named)),
        target=options.target,
        group=options.group,
        text_columns=text_columns,
    )


def _declared_and_ignored(
    table: Table, target: Column, options: TableOptions
) -> tuple[frozenset[str], frozenset[str]]:
    """The names of the columns that are declared categorical, and of those that are no features."""
    names = table.names
    # Labels that came as an array of their own have a name, but are not among the columns.
    declared = {
        target.name if column == target.name else names[locate(column, names)]
        for column in options.categorical
    }
    ignored = {names[locate(column, names)] for column in options.ignore}
    if options.group is not None and table.groups is None:
        ignored.add(names[locate(options.group, names)])
    if table.labels is None:
        ignored.add(target.name)
    return frozenset(declared), frozenset(ignored)


def _candidates(table: Table, declared: frozenset[str], ignored: frozenset[str]) -> list[Column]:
    """The columns that may be features. In one that is declared categorical, NA is a category."""
    return [
        column.keeping(MISSING_WORDS) if column.name in declared else column
        for column in table.columns
        if column.name not in ignored
    ]


def _column_names(table: Table, features: Features, fields: tuple[Field, ...]) -> tuple[str, ...]:
    """The table's layout, as a model remembers it. A feature goes by the name of its field."""
    pairs = zip(features.columns, fields, strict=True)
    field_names = {column.name: field.name for column, field in pairs}
    names = tuple(field_names.get(name, name) for name in table.names)
    if table.labels is None:
        return names
    # A bare array has no layout to remember.
    return (*names, table.labels.name) if table.header else ()


def hold_out(
    columns: Sequence[NDArray[Any]], labels: Labels, share: float, seed: int, notes: list[str]
) -> tuple[Indices, Indices]:
    """Split the rows by class, and never put copies of one row on both sides.

    Parameters
    ----------
    columns
        The values of each feature, by which copies are found. They are unused if `share` is 0.
    labels
        The class of each row.
    share
        The share of the rows to hold out.
    seed
        Decides which rows those are.
    notes
        Gets a sentence if there are copies.

    Returns
    -------
    The indices of the rows to train on, and of the rows to hold out.
    """
    if not share:
        return stratified_split(labels, share, seed)

    first = first_copies(columns)
    if copies := np.count_nonzero(first != np.arange(len(first))):
        notes.append(
            f"Rows that are copies of others, and are trained on or held out with them: {copies:,}."
        )
    return stratified_split(labels, share, seed, first)


def _comparable(column: Column) -> NDArray[Any]:
    """A number for each row, which is the same for two spellings of one value."""
    numbers, word_rows = column.numbers
    return column.categories.indices if len(word_rows) else numbers


def _needs_every_row(columns: list[Column]) -> bool:
    """Whether no row can be spared, because the table is tiny or is a whole truth table."""
    rows = len(columns[0].values)
    if rows < FEWEST_ROWS_TO_SPLIT:
        return True
    if rows > _LARGEST_TRUTH_TABLE or rows != 2 ** len(columns):
        return False
    if any(len(np.unique(column.values)) != 2 for column in columns):
        return False
    matrix = np.column_stack([column.values for column in columns])
    return len(np.unique(matrix, axis=0)) == rows
