"""Read recordings for training: choose their labels, their groups and their channels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hwmad.data.cells import MISSING_WORDS
from hwmad.data.columns import Column, Table
from hwmad.data.dataset import training_hints
from hwmad.data.encoding import Field
from hwmad.data.features import pinned_features
from hwmad.data.fields_file import is_wildcard
from hwmad.data.kinds import follows_row_order, has_fractions, kind_of, named_like_target
from hwmad.data.readers.folders import (
    Columns,
    File,
    labelling_part,
    path_labels,
    path_part,
    path_parts,
    same_columns,
    separate_labels,
)
from hwmad.data.readers.table import DataSource, TableOptions, locate
from hwmad.data.streams.clocks import is_clock, is_named_recording, names_recordings
from hwmad.data.streams.files import is_folder, read_recordings, source_name
from hwmad.data.streams.recordings import Layout, join_files
from hwmad.data.streams.stream import Stream, changes
from hwmad.data.target import find_target
from hwmad.errors import HwmadError
from hwmad.wording import listed

_SHORTEST_MEAN_LABEL = 16
"""A column of numbers is taken for labels only if they last this many samples."""


def training_recordings(
    data: DataSource, options: TableOptions, pinned: tuple[Field, ...] | None, notes: list[str]
) -> Stream:
    """Read a table of recordings, or a folder of them.

    Parameters
    ----------
    data
        A file, a folder or a DataFrame.
    options
        How to read each table. The target and the group may also be `FILE_NAME` or `FOLDER`.
    pinned
        The fields that the user gave, if any. Exactly their columns are then the channels.
    notes
        Gets sentences on what was guessed or left out.
    """
    hints = training_hints(options, pinned or (), last_is_target=False)
    files = read_recordings(data, hints, "train", notes)
    first = files[0].table
    ignored = {_name_of(column, first) for column in options.ignore}
    columns = same_columns(files, ignored)

    group = None if options.group is None else _name_or_path_part(options.group, first)
    if options.target is not None and first.labels is None:
        target = _name_or_path_part(options.target, first)
    else:
        target = _default_target(files, columns, group, pinned or (), is_folder(data), notes)
    if group == target and group in columns:
        raise HwmadError(f"{group!r} holds the labels: give --group another column")
    label_columns = separate_labels(files) or columns.pop(target, [])
    groups = None if group is None else columns.pop(group, None) or path_parts(files, group)

    declared = {_name_of(column, first) for column in options.categorical if column != target}
    if pinned is None or is_wildcard(pinned):
        channels = _channels(files, columns, declared, notes)
    else:
        candidates = [each[0] for each in columns.values()]
        channels = [each.name for each in pinned_features(first, candidates, pinned, notes).columns]
    if not channels:
        raise HwmadError(
            f"{first.source} has no channel to learn from beside the labels in {target!r}: "
            "check its separator, --target and --ignore"
        )

    layouts = []
    labels: list[Column | str] = [*(label_columns or path_labels(files, target, notes))]
    for index, label in enumerate(labels):
        layout = layout_of(
            files[index],
            channels=[columns[name][index] for name in channels],
            others=[each[index] for name, each in columns.items() if name not in channels],
            labels=label,
        )
        layouts.append(replace(layout, group=groups[index] if groups else None))
    stream = join_files(source_name(data), layouts, target, notes)
    if not label_columns and stream.labels:
        stream = replace(stream, labels=stream.labels.keeping(MISSING_WORDS))  # As in null_01.csv.
    return replace(stream, columns=() if first.matrix is not None else first.names)


def layout_of(
    file: File, *, channels: list[Column], others: list[Column], labels: Column | str | None
) -> Layout:
    """The layout of a `file` with these `channels` and `labels`. Its `others` may break it up."""
    names = [column for column in others if names_recordings(column)]
    clocks = [column for column in others if column not in names and is_clock(file.table, column)]
    return Layout(file=file, channels=channels, clocks=clocks, names=names, labels=labels)


def _name_of(column: str | int, table: Table) -> str:
    return table.names[locate(column, table.names)]


def _name_or_path_part(column: str | int, table: Table) -> str:
    """The name of a `column` that the user gave. A real one goes before a part of the path."""
    return path_part(column, table) or _name_of(column, table)


def _default_target(
    files: list[File],
    columns: Columns,
    group: str | None,
    pinned: Sequence[Field],
    in_folder: bool,
    notes: list[str],
) -> str:
    """The name of the labels' column, or else of the part of each file's path that holds them."""
    first = files[0].table
    if first.labels is not None:
        return first.labels.name
    free = [
        name for name, each in columns.items() if name != group and _may_be_target(first, each[0])
    ]
    if not free:
        raise HwmadError(f"{first.source} has no column but times and names: check --ignore")
    if named_like_target(tuple(free)):
        table = replace(first, columns=tuple(columns[name][0] for name in free))
        return find_target(table, TableOptions(), pinned, notes).name

    # Of numbers, only the last column can be told from a channel that seldom changes.
    found = [
        name
        for name in free
        if (name == free[-1] or "categories" in _kinds(files, columns[name]))
        and _holds_labels(files, columns[name])
    ]
    if len(free) > 1 and found and (len(found) == 1 or found[-1] == free[-1]):
        notes.append(f"The labels are taken from {found[-1]!r}. --target chooses another column.")
        return found[-1]
    if len(found) > 1:
        raise HwmadError(
            f"any of {listed(found)} in {first.source} may hold the labels: name one with --target"
        )
    if not in_folder:
        return free[-1]
    return labelling_part(files, group)


def _may_be_target(table: Table, column: Column) -> bool:
    """Whether it is neither a time nor a recording's name. `activity_id` only looks like one."""
    if names_recordings(column):
        return not is_named_recording(column.name)
    return not is_clock(table, column)


def _holds_labels(files: list[File], columns: list[Column]) -> bool:
    """Whether a column, as the `files` have it, holds words, or whole numbers that last."""
    runs = sum(len(changes(column.values)) + 1 for column in columns)
    if runs == len(columns) and len({column.text(0) for column in columns}) == 1:
        return False
    if "categories" in _kinds(files, columns):
        return True
    is_steady = runs * _SHORTEST_MEAN_LABEL <= sum(len(column.values) for column in columns)
    return is_steady and not any(has_fractions(column.numbers.values) for column in columns)


def _kinds(files: list[File], columns: list[Column]) -> set[str]:
    """What a column holds in the `files`. Only one with words needs a close look."""
    kinds: set[str] = set()
    for file, column in zip(files, columns, strict=True):
        numbers, word_rows = column.numbers
        if len(word_rows):
            kinds.add(kind_of(file.table, column))
        else:
            kinds.add("empty" if np.isnan(numbers).all() else "numbers")
    return kinds


def _channels(
    files: list[File], columns: Columns, declared: set[str], notes: list[str]
) -> list[str]:
    """The names of the columns that hold measurements, or that are `declared` categorical."""
    channels = []
    for name, each in columns.items():
        if name not in declared and (reason := _why_no_channel(files, each)):
            notes.append(f"Column {name!r} {reason}, so it is no channel.")
        else:
            channels.append(name)
    return channels


def _why_no_channel(files: list[File], columns: list[Column]) -> str | None:
    if files[0].table.matrix is not None:
        return None
    if all(map(names_recordings, columns)):
        return "names the recordings"
    if all(is_clock(file.table, column) for file, column in zip(files, columns, strict=True)):
        return "is the time"
    kinds = _kinds(files, columns)
    if "numbers" not in kinds:
        return "is empty" if kinds == {"empty"} else "holds words (--categorical keeps it)"
    if all(map(follows_row_order, columns)):
        return "only rises or falls (--fields keeps it)"
    return None
