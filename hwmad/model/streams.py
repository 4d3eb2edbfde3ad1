"""Read data as a scanning model's core would see it. Every command that runs one comes here."""

from dataclasses import dataclass, replace
from itertools import cycle, pairwise
from math import prod

import numpy as np
from numpy.typing import NDArray

from hwmad.data.cells import find_names
from hwmad.data.columns import Column, Table
from hwmad.data.encoding import Codes
from hwmad.data.readers.table import DataSource, Pair, TableOptions, locate, read_table
from hwmad.data.schema import Schema
from hwmad.data.streams.arrays import array_stream, holds_arrays, image_stream
from hwmad.data.streams.clocks import check_rates, is_clock, names_recordings
from hwmad.data.streams.files import FILE_NAME, FOLDER, File, read_files, source_name
from hwmad.data.streams.layouts import layout_of
from hwmad.data.streams.recordings import Layout, join_files
from hwmad.data.streams.stream import Recordings, Stream, window_starts
from hwmad.data.windows import Windows
from hwmad.errors import HwmadError
from hwmad.model.matching import class_indices, match_columns, model_hints
from hwmad.model.model import Model
from hwmad.model.scan import MOST_SAMPLES, Scan
from hwmad.wording import counted

_BLOCK_SAMPLES = 1 << 22
_NO_LABEL = -2
"""Unlike -1, which is a label that the model lacks."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Scanned:
    """Data that are encoded for one scanning model.

    Attributes
    ----------
    windows
        The windows that the core gives for each recording in turn, counted from its start. Their
        `samples` are those of all the recordings. A window has the label -1 unless all of its
        samples have the same one, and the model knows it.
    recordings
        Where each recording lies in those samples, and where it came from.
    has_labels
        Whether any window has a label that the model knows.
    out_of_range, unseen, notes
        As in `Rows`.
    """

    windows: Windows
    recordings: Recordings
    has_labels: bool
    out_of_range: dict[str, int]
    unseen: dict[str, int]
    notes: tuple[str, ...]

    def whole_recordings(self) -> list[Codes]:
        """Each recording's codes, of shape (samples, fields). A core takes `tlast` on the last."""
        borders = pairwise(self.recordings.borders.tolist())
        return [self.windows.samples[first:end] for first, end in borders]

    def origins(self) -> tuple[list[str], list[int]]:
        """Each window's file, and how many samples of that file come before the window."""
        recordings = self.recordings
        holders = recordings.holding(self.windows.starts)
        starts = self.windows.starts - recordings.borders[holders] + recordings.offsets[holders]
        return [recordings.files[index] for index in holders.tolist()], starts.tolist()


def load_windows(
    model: Model,
    data: DataSource,
    options: TableOptions = TableOptions(),
    *,
    pair: Pair = "test",
    labelled: bool = False,
) -> Scanned:
    """Read recordings or windows, and encode them for a scanning model.

    Parameters
    ----------
    model
        A model that has a `scan`.
    data
        Recordings, as a file, a folder or a DataFrame. Or windows that are cut already, each of
        which counts as a recording: an .npz file, an array, or a table with an image in each row.
    options
        How to read a table.
    pair
        Which arrays of an .npz file to read, or which subfolder if there are `train` and `test`.
    labelled
        Whether labels are required. Only the windows that have one label throughout are kept.
    """
    assert model.scan is not None
    rates = model.training.get("sample_rates")
    is_valid = isinstance(rates, dict) and all(isinstance(x, int | float) for x in rates.values())
    schema = replace(model.schema, sample_rates=rates if rates and is_valid else {})
    return read_windows(
        schema, model.scan.window, model.scan.hop, data, options, pair=pair, labelled=labelled
    )


def read_windows(
    schema: Schema,
    window: tuple[int, ...],
    hop: int,
    data: DataSource,
    options: TableOptions,
    *,
    pair: Pair = "test",
    labelled: bool = False,
) -> Scanned:
    """As `load_windows`, for a model that will have this `schema`, `window` and `hop`."""
    notes: list[str] = []
    length = prod(window)
    stream = _read(schema, window, data, options, pair, notes)
    if stream.is_cut:
        stream = stream.with_channels(_array_channels(schema, stream.parts[0].table))
    check_rates(stream.source, stream.sample_rates, "the training data", schema.sample_rates)
    stream.check_length(length)

    encoded = stream.encode(schema.fields)
    notes += encoded.warnings
    borders = stream.recordings.borders
    if short := np.count_nonzero(np.diff(borders) < length):
        notes.append(f"Recordings that are shorter than a window, and so give none: {short:,}.")

    starts = window_starts(borders[:-1], borders[1:], length, hop)
    labels = _window_labels(schema, stream, starts, length, notes, required=labelled)
    if labelled:
        has_label = labels != _NO_LABEL
        _report_unlabelled(stream, has_label, notes)
        starts, labels = starts[has_label], labels[has_label]

    windows = Windows(
        shape=window,
        samples=encoded.codes,
        starts=starts,
        labels=labels.clip(min=-1),
        groups=stream.recordings.holding(starts),
    )
    return Scanned(
        windows=windows,
        recordings=stream.recordings,
        has_labels=bool((labels >= 0).any()),
        out_of_range=encoded.out_of_range,
        unseen=encoded.unseen,
        notes=tuple(notes),
    )


def window_scores(model: Model, windows: Windows) -> NDArray[np.int64]:
    """The totals that a scanning `model` gives each of the `windows`, in bounded memory."""
    scan = model.scan
    assert scan is not None
    if scan.hop < scan.samples and len(windows) * scan.samples > 2 * len(windows.samples):
        return _overlapping_scores(model, scan, windows)
    step = max(1, _BLOCK_SAMPLES // scan.samples)
    blocks = [slice(first, first + step) for first in range(0, len(windows) or 1, step)]
    return np.concatenate([model.scores(windows.codes(block)) for block in blocks])


def _overlapping_scores(model: Model, scan: Scan, windows: Windows) -> NDArray[np.int64]:
    """Run the network once at each sample, and take each total as a difference of running sums.

    Windows that overlap have no cut on the position, so a sample gives the same sums in each.
    """
    order = np.argsort(windows.starts)
    starts = windows.starts[order]
    room = min(_BLOCK_SAMPLES // len(scan.taps), MOST_SAMPLES - scan.samples)
    totals = np.empty((len(starts), len(scan.biases)), np.int64)
    first = 0
    while first < len(starts):
        end = int(np.searchsorted(starts, starts[first] + room, side="right"))
        samples = windows.samples[starts[first] : starts[end - 1] + scan.samples]
        whole = replace(scan, window=(len(samples),), hop=len(samples))
        (signals,) = whole.tap_signals(model.encoding.fields, samples[None])
        running = np.pad(model.network.scores(signals).cumsum(axis=0), ((1, 0), (0, 0)))
        offsets = starts[first:end] - starts[first]
        totals[order[first:end]] = running[offsets + scan.positions] - running[offsets]
        first = end
    return totals + scan.biases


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


def _read(
    schema: Schema,
    window: tuple[int, ...],
    data: DataSource,
    options: TableOptions,
    pair: Pair,
    notes: list[str],
) -> Stream:
    options = replace(options, group=None)
    if holds_arrays(data):
        return array_stream(data, window, options, pair)
    if len(window) == 2:
        return _read_images(schema, window, data, options, notes)

    # The model may have taken its labels from the files' paths, and then needs no option for it.
    target = str(options.target or schema.target or "")
    if options.target in (FILE_NAME, FOLDER) and options.target not in schema.columns:
        options = replace(options, target=None)
    files = read_files(data, model_hints(schema, options), pair, notes)
    layouts = [_layout(schema, file, options, target) for file in files]
    return join_files(source_name(data), layouts, target, notes)


def _layout(schema: Schema, file: File, options: TableOptions, target: str) -> Layout:
    """Find the model's channels in a `file` of recordings, and its labels."""
    table = file.table
    ignored = [table.columns[locate(column, table.names)] for column in options.ignore]
    if table.matrix is not None:
        channels = [table.columns[index] for index in _array_channels(schema, table)]
        return layout_of(file, channels=channels, others=[], labels=_path_label(schema, file))

    if not schema.columns:
        # The model never saw a table, so its channels go by position, past any times and names.
        passed_over = [
            column.name
            for column in table.columns
            if names_recordings(column) or is_clock(table, column)
        ]
        options = replace(options, ignore=(*options.ignore, *passed_over))
    match = match_columns(
        schema,
        table.source,
        table.names,
        options,
        separate_labels=table.labels is not None,
        header=table.header,
    )
    channels = [table.columns[index] for index in match.fields]
    labels: Column | str | None = table.columns[match.target] if match.target >= 0 else table.labels
    others = [column for column in table.columns if column not in (*channels, *ignored, labels)]
    if labels is None and target in (FILE_NAME, FOLDER):
        labels = _path_label(schema, file)
    return layout_of(file, channels=channels, others=others, labels=labels)


def _path_label(schema: Schema, file: File) -> str:
    """The part of a file's path that is one of the model's classes, or else the likeliest part."""
    parts = [file.stem, file.unnumbered_stem]
    parts = [file.folder, *parts] if schema.target == FOLDER else [*parts, file.folder]
    indices = find_names(parts, schema.classes)
    known = [part for part, index in zip(parts, indices, strict=True) if index >= 0]
    if known:
        return known[0]
    return file.folder if schema.target == FOLDER else file.unnumbered_stem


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
    match = match_columns(
        flat,
        table.source,
        table.names,
        options,
        separate_labels=table.labels is not None,
        header=table.header,
    )
    labels = table.columns[match.target] if match.target >= 0 else table.labels
    return image_stream(table, [table.columns[index] for index in match.fields], window, labels)


def _window_labels(
    schema: Schema,
    stream: Stream,
    starts: NDArray[np.int64],
    length: int,
    notes: list[str],
    *,
    required: bool,
) -> NDArray[np.int64]:
    """Each window's index into the classes, -1 for another label, or `_NO_LABEL`."""
    if stream.labels is None:
        return np.full(len(starts), _NO_LABEL)
    target = stream.labels.keeping(schema.classes)
    indices = class_indices(schema, stream.source, target, notes, required=required, of="Stretches")
    # Two labels that the model lacks are still two, so each gets a number of its own for now.
    spelled = target.categories.indices
    borders, labels = stream.stretches(np.where(indices >= 0, indices, _NO_LABEL - 1 - spelled))
    labels[labels < _NO_LABEL] = -1
    stretch = np.searchsorted(borders, starts, side="right") - 1
    return np.where(starts + length <= borders[stretch + 1], labels[stretch], _NO_LABEL)


def _report_unlabelled(stream: Stream, has_label: NDArray[np.bool_], notes: list[str]) -> None:
    if stream.labels is None:
        raise HwmadError(
            f"{stream.source} has no labels, and this needs the true classes: "
            "add them, or give --target"
        )
    if not has_label.any():
        raise HwmadError(
            f"no window of {stream.source} has one label throughout: "
            "give longer stretches of each class, or check --target"
        )
    if not has_label.all():
        notes.append(
            "Windows that are not scored, as they lack one label throughout: "
            f"{(~has_label).sum():,} of {len(has_label):,}."
        )
