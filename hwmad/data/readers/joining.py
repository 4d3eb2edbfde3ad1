"""Join the files of a folder into one table, with labels from their paths if they have none."""

from dataclasses import replace

import numpy as np

from hwmad.data.cells import MISSING_WORDS, find_names
from hwmad.data.columns import Column, Hints, Table
from hwmad.data.kinds import FEW_CLASSES, has_fractions, kind_of, named_like_target
from hwmad.data.limits import check_shape
from hwmad.data.readers.folders import (
    FILE_NAME,
    File,
    known_label,
    labelling_part,
    path_labels,
    path_part,
    path_parts,
    same_columns,
    separate_labels,
)
from hwmad.errors import HwmadError


def join_tables(source: str, files: list[File], hints: Hints, notes: list[str]) -> Table:
    """The `files` of the folder `source` end to end, by the `hints`, with these `notes` too."""
    first = files[0].table
    columns = same_columns(files, ignored=())
    check_shape(source, sum(len(file.table.rows) for file in files), len(columns))
    labels = separate_labels(files)
    table = Table(
        source=source,
        columns=tuple(map(_joined, columns.values())),
        rows=np.concatenate([file.table.rows for file in files]),
        header=first.header,
        labels=_joined(labels) if labels else None,
        files=_for_each_row("file", files, path_parts(files, FILE_NAME)),
    )
    if part := path_part(hints.group, table):
        table = replace(table, groups=_for_each_row(part, files, path_parts(files, part)))

    if hints.features:
        table = with_known_labels(table, files, hints)
    elif part := path_part(hints.target, table) or _default_part(table, files, hints):
        target = _for_each_row(part, files, path_labels(files, part, notes))
        table = replace(table, columns=(*table.columns, target))
    return replace(table, notes=tuple(notes))


def with_known_labels(table: Table, files: list[File], hints: Hints) -> Table:
    """The `table` of the `files`, with labels for the model in the `hints` if it lacks a column."""
    if table.labels is not None or (hints.target and not path_part(hints.target, table)):
        return table
    if table.header:
        if find_names([hints.model_target or ""], table.names) != [-1]:
            return table
        named = [table.columns[index] for index in named_like_target(table.names)]
        if named := [column for column in named if column.name not in hints.features]:
            return replace(table, labels=named[0])
    elif len(table.columns) > len(hints.features):
        return table

    part = str(hints.target or hints.model_target)
    labels = [known_label(file, part, sorted(hints.values)) for file in files]
    # A file such as new.csv has no label, though its name could be one.
    if hints.target is None and max(find_names(labels, sorted(hints.values))) < 0:
        return table
    return replace(table, labels=_for_each_row(part, files, labels))


def _default_part(table: Table, files: list[File], hints: Hints) -> str | None:
    """The part of the paths that holds a training table's labels, unless a column does."""
    if hints.target is not None or table.labels is not None or named_like_target(table.names):
        return None
    last = table.columns[-1]
    holds_labels = _changes_with_files(table, last) and not has_fractions(last.numbers.values)
    if len(files) == 1 or (holds_labels and last.name != hints.group):
        return None

    # Labels that stayed among the features would give the class away.
    part = labelling_part(files, hints.group)
    rivals = [
        column
        for column in table.columns
        if _changes_with_files(table, column) and kind_of(table, column) == "categories"
    ]
    values = len(np.unique(last.values))
    is_numbered = part == FILE_NAME and len({file.unnumbered_stem for file in files}) == 1
    if values > 1 and (
        kind_of(table, last) == "categories" or (is_numbered and values <= FEW_CLASSES)
    ):
        rivals.append(last)
    if names := [column.name for column in rivals if column.name != hints.group]:
        raise HwmadError(
            f"the labels of {table.source} may be in a column, or in the paths: "
            f"give --target {names[0]!r}, or --target {part}"
        )
    return part


def _changes_with_files(table: Table, column: Column) -> bool:
    """Whether a `column` has one value all through each file, and not the same in all."""
    assert table.files is not None
    changes = column.values[1:] != column.values[:-1]
    starts_file = np.diff(table.files.values) != 0
    return bool(changes.any() and not changes[~starts_file].any())


def _for_each_row(name: str, files: list[File], texts: list[str]) -> Column:
    """The column called `name` that has one of the `texts` for all the rows of each file."""
    column = Column.of_texts(name, texts).keeping(MISSING_WORDS)  # As in null_01.csv.
    return replace(column, values=column.values.repeat([len(file.table.rows) for file in files]))


def _joined(parts: list[Column]) -> Column:
    """The `parts` end to end. Some may have been read as numbers, and some as text."""
    name = parts[0].name
    marks = {part.decimal for part in parts if part.texts is not None}
    has_only_numbers = len(marks) > 1 and not any(len(part.numbers.word_rows) for part in parts)
    if not marks or has_only_numbers:
        return Column(name, np.concatenate([part.numbers.values for part in parts]))

    decimal = min(marks)  # That is the comma if there are both, under which 2.500 is refused.
    texts: list[str] = []
    indices = []
    for part in parts:
        _, rows, distinct_of_row = np.unique(part.values, return_index=True, return_inverse=True)
        indices.append(distinct_of_row + len(texts))
        own = map(part.text, rows)
        texts += own if part.texts is not None else (text.replace(".", decimal) for text in own)
    return replace(Column.of_texts(name, texts).take(np.concatenate(indices)), decimal=decimal)
