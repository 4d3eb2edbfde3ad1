"""Read recordings for training: choose their labels, their groups and their channels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hwmad.data.cells import MISSING_WORDS, find_names
from hwmad.data.columns import Column, Table
from hwmad.data.dataset import training_hints
from hwmad.data.encoding import Field
from hwmad.data.features import pinned_features
from hwmad.data.fields_file import is_wildcard
from hwmad.data.kinds import follows_row_order, has_fractions, kind_of
from hwmad.data.readers.table import DataSource, TableOptions, locate
from hwmad.data.streams.clocks import is_clock, is_named_recording, names_recordings
from hwmad.data.streams.files import FILE_NAME, FOLDER, File, is_folder, read_files, source_name
from hwmad.data.streams.recordings import Layout, join_files
from hwmad.data.streams.stream import Stream, changes
from hwmad.data.target import find_target, named_like_target
from hwmad.errors import HwmadError
from hwmad.wording import counted, listed

_SHORTEST_MEAN_LABEL = 16
"""A column of numbers is taken for labels only if they last this many samples."""

_Columns = dict[str, list[Column]]
"""By its name in the first file, a column as each of the files has it."""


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
    files = read_files(data, hints, "train", notes)
    first = files[0].table
    ignored = {_name_of(column, first) for column in options.ignore}
    columns = _same_columns(files, ignored)

    group = None if options.group is None else _name_or_path_part(options.group, first)
    if options.target is not None and first.labels is None:
        target = _name_or_path_part(options.target, first)
    else:
        target = _default_target(files, columns, group, pinned or (), is_folder(data), notes)
    if group == target and group in columns:
        raise HwmadError(f"{group!r} holds the labels: give --group another column")
    label_columns = [first.labels] if first.labels else columns.pop(target, None)
    groups = None if group is None else columns.pop(group, None) or _path_parts(files, group)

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
    labels: list[Column | str] = [*(label_columns or _path_labels(files, target, notes))]
    for index, label in enumerate(labels):
        layout = layout_of(
            files[index],
            channels=[columns[name][index] for name in channels],
            others=[each[index] for name, each in columns.items() if name not in channels],
            labels=label,
        )
        layouts.append(replace(layout, group=groups[index] if groups else None))
    stream = join_files(source_name(data), layouts, target, notes)
    if label_columns is None and stream.labels:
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
    if column in (FILE_NAME, FOLDER) and find_names([str(column)], table.names) == [-1]:
        return str(column)
    return _name_of(column, table)


def _same_columns(files: list[File], ignored: set[str]) -> _Columns:
    """The columns that are not `ignored`. Every file must have them, in any order, and no more."""
    first = files[0].table
    columns: _Columns = {name: [] for name in first.names if name not in ignored}
    for file in files:
        table = file.table
        indices = find_names(list(columns), table.names)
        extra = set(range(len(table.names))) - {*indices, *find_names(list(ignored), table.names)}
        if -1 in indices or extra:
            raise HwmadError(
                f"the files have different channels: {table.source} has {_described(table)}, but "
                f"{first.source} has {_described(first)}. Give files that all have the same"
            )
        for each, index in zip(columns.values(), indices, strict=True):
            each.append(table.columns[index])
    return columns


def _described(table: Table) -> str:
    if table.header:
        return f"the columns {listed(table.names)}"
    return counted(len(table.columns), "column" if table.matrix is None else "channel")


def _default_target(
    files: list[File],
    columns: _Columns,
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
    has_subfolders = len({file.folder for file in files}) > 1
    return FOLDER if has_subfolders and group != FOLDER else FILE_NAME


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
    files: list[File], columns: _Columns, declared: set[str], notes: list[str]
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


def _path_parts(files: list[File], part: str) -> list[str]:
    """Each file's folder or its whole name, whichever `part` is."""
    return [file.folder if part == FOLDER else file.table.source for file in files]


def _path_labels(files: list[File], part: str, notes: list[str]) -> list[str]:
    """Each file's label, from that `part` of its path."""
    if part == FOLDER:
        labels = [file.folder for file in files]
    else:
        labels = [file.unnumbered_stem for file in files]
        # In class0.csv and class1.csv, the number is all that tells the classes apart.
        if len(set(labels)) == 1:
            labels = [file.stem for file in files]

    classes = sorted(set(labels))
    if len(classes) < 2:
        raise HwmadError(
            f"the files' names give only the class {classes[0]!r}: give files such as walk_01.csv "
            "and run_01.csv, or name the column of labels with --target"
        )
    whose = "subfolders'" if part == FOLDER else "files'"
    notes.append(
        f"The labels are the {whose} names: {listed(classes, 6)}. --target chooses others."
    )
    return labels
