"""Find a scanning model's channels, and the labels, in new recordings, arrays or images."""

from dataclasses import replace
from itertools import cycle
from math import prod

from hwmad.data.cells import find_names
from hwmad.data.columns import Column, Table
from hwmad.data.readers.folders import FILE_NAME, FOLDER, File, known_label
from hwmad.data.readers.table import DataSource, Pair, TableOptions, locate, read_table
from hwmad.data.schema import Schema
from hwmad.data.streams.arrays import array_stream, holds_arrays, image_stream
from hwmad.data.streams.clocks import is_clock, names_recordings
from hwmad.data.streams.files import read_recordings, source_name
from hwmad.data.streams.layouts import layout_of
from hwmad.data.streams.recordings import Layout, join_files
from hwmad.data.streams.stream import Stream
from hwmad.errors import HwmadError
from hwmad.model.matching import model_columns, model_hints
from hwmad.wording import counted


def model_stream(
    schema: Schema,
    window: tuple[int, ...],
    data: DataSource,
    options: TableOptions,
    pair: Pair,
    notes: list[str],
) -> Stream:
    """Read `data`, with a channel for each field of `schema`.

    `window`, `options` and `pair` are as for `read_windows`, and `notes` gets the reader's.
    """
    options = replace(options, group=None)
    if holds_arrays(data):
        stream = array_stream(data, window, options, pair)
    elif len(window) == 2:
        stream = _read_images(schema, window, data, options, notes)
    else:
        return _recordings_stream(schema, data, options, pair, notes)
    return stream.with_channels(_array_channels(schema, stream.parts[0].table))


def _recordings_stream(
    schema: Schema, data: DataSource, options: TableOptions, pair: Pair, notes: list[str]
) -> Stream:
    # The model may have taken its labels from the files' paths, and then needs no option for it.
    target = str(options.target or schema.target or "")
    if options.target in (FILE_NAME, FOLDER) and options.target not in schema.columns:
        options = replace(options, target=None)
    files = read_recordings(data, model_hints(schema, options), pair, notes)
    layouts = [_layout(schema, file, options, target) for file in files]
    return join_files(source_name(data), layouts, target, notes)


def _layout(schema: Schema, file: File, options: TableOptions, target: str) -> Layout:
    """Find the model's channels in a `file` of recordings, and its labels."""
    table = file.table
    ignored = [table.columns[locate(column, table.names)] for column in options.ignore]
    if table.matrix is not None:
        channels = [table.columns[index] for index in _array_channels(schema, table)]
        label = table.labels or known_label(file, schema.target, schema.classes)
        return layout_of(file, channels=channels, others=[], labels=label)

    if not schema.columns:
        # The model never saw a table, so its channels go by position, past any times and names.
        passed_over = [
            column.name
            for column in table.columns
            if names_recordings(column) or is_clock(table, column)
        ]
        options = replace(options, ignore=(*options.ignore, *passed_over))
    labels: Column | str | None
    channels, labels = model_columns(schema, table, options)
    others = [column for column in table.columns if column not in (*channels, *ignored, labels)]
    if labels is None and target in (FILE_NAME, FOLDER):
        labels = known_label(file, schema.target, schema.classes)
    return layout_of(file, channels=channels, others=others, labels=labels)


def _read_images(
    schema: Schema,
    window: tuple[int, ...],
    data: DataSource,
    options: TableOptions,
    notes: list[str],
) -> Stream:
    """Read a table with an image in each row, as if each of its values had a field of its own."""
    count = prod(window) * len(schema.fields)
    names = [name for name in schema.columns if name != schema.target]
    if len(names) != count:
        names = [f"x{index}" for index in range(count)]
    fields = tuple(replace(field, name=name) for name, field in zip(names, cycle(schema.fields)))
    flat = replace(schema, fields=fields)

    table = read_table(data, model_hints(flat, options))
    notes += table.notes
    if len(table.columns) < count:
        raise HwmadError(
            f"each row of {table.source} has {counted(len(table.columns), 'value')}, but the "
            f"model's frame of {window[0]}x{window[1]} takes {count:,}: give images of that size"
        )
    if options.target is None and find_names([schema.target or ""], table.names) != [-1]:
        options = replace(options, target=schema.target)
    pixels, labels = model_columns(flat, table, options)
    return image_stream(table, pixels, window, labels)


def _array_channels(schema: Schema, table: Table) -> list[int]:
    """The index of each field's channel in the `table` of an array or a WAV file.

    Fields that are named as those channels are go by name, since they may be some of them only.
    """
    by_name = find_names([field.name for field in schema.fields], table.names)
    if min(by_name) >= 0 and (len(by_name) == len(table.names) or schema.columns == table.names):
        return by_name
    if len(by_name) != len(table.names):
        raise HwmadError(
            f"{table.source} has {counted(len(table.names), 'channel')}, but the model reads "
            f"{len(by_name):,}: give data like those it was trained on"
        )
    return list(range(len(by_name)))
