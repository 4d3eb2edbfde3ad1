"""From recordings or an array to labelled windows, split so that their accuracy is honest."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from hwmad.data.cells import MISSING_WORDS, find_names
from hwmad.data.codes import column_numbers
from hwmad.data.columns import Column
from hwmad.data.dataset import DEFAULT_HOLDOUT, FEWEST_ROWS_TO_SPLIT
from hwmad.data.encoding import Codes, Field
from hwmad.data.features import fit_categories, pinned_features
from hwmad.data.fields import number_field
from hwmad.data.fields_file import FieldsSource, as_fields
from hwmad.data.readers.table import DataSource, TableOptions, locate
from hwmad.data.spellings import merge_spellings
from hwmad.data.splits import first_copies, group_split, hold_out_groups
from hwmad.data.streams.arrays import array_stream, holds_arrays, training_images
from hwmad.data.streams.layouts import training_recordings
from hwmad.data.streams.overlaps import find_chains
from hwmad.data.streams.spans import Spans
from hwmad.data.streams.stream import Stream, window_starts
from hwmad.data.streams.stretches import LARGE_SHARE, Placed, cut_large_groups
from hwmad.data.target import check_class_count, group_numbers
from hwmad.data.windows import WindowDataset, Windows
from hwmad.errors import HwmadError
from hwmad.wording import counted, listed

_ENOUGH_WINDOWS = 4000
"""With fewer than this, training windows start more often than every quarter of a window."""
_NEARLY_ALL = 0.9


def load_window_dataset(
    data: DataSource,
    window: Sequence[int],
    hop: int | None = None,
    options: TableOptions = TableOptions(),
    *,
    fields: FieldsSource | None = None,
    holdout: float | None = 0.0,
    seed: int = 0,
    groups: Any = None,
) -> WindowDataset:
    """Read training data, cut it into windows, split those, and fit a field to each channel.

    Parameters
    ----------
    data
        Recordings, as a file, a folder or a DataFrame. Or windows that are cut already: an .npz
        file, a tuple of an array and its labels, or a table with an image in each row.
    window
        The samples of a window as `(N,)`, or an image's height and width.
    hop
        The samples between the starts of held-out windows. None is the whole window.
    options
        How to read a table, and which column or array holds the groups.
    fields
        Pinned fields, to use in place of fitted ones.
    holdout
        The share of the windows to hold out. None means a fifth, or none if there are very few.
    seed
        Decides which windows are held out.
    groups
        For an array, the person or machine of each of its rows.
    """
    shape = tuple(window)
    length = prod(shape)
    pinned = None if fields is None else as_fields(fields)
    notes: list[str] = []
    stream = _read(data, shape, options, pinned, notes)
    if groups is not None:
        stream = replace(stream, groups=Column.of_texts("groups", map(str, groups)))
    stream.check_length(length)

    target, classes, windows = _labelled_windows(stream, length, options, notes)
    if stream.is_cut:
        windows = _lined_up(stream, windows, shape, notes)
    if stream.groups is not None:
        of_recording = group_numbers(stream.source, stream.groups)
        windows = replace(windows, groups=of_recording[stream.recordings.holding(windows.starts)])
        windows = windows.apart()

    training, held = _split(stream, windows, classes, holdout, seed, notes)
    # The trainer validates on whole groups, so each class needs several. A user's own groups are
    # cut only for a class that would otherwise have next to nothing left to learn from.
    training = cut_large_groups(training, LARGE_SHARE if stream.groups is None else _NEARLY_ALL)
    if not stream.is_cut:
        held = _following_hop(held, hop or length)

    if pinned is None:
        chosen = _fit_fields(stream, options, Spans(training.starts, length))
    else:
        first = stream.parts[0]
        features = pinned_features(first.table, first.channels, pinned, notes)
        chosen = features.pinned
        stream = stream.with_channels([first.channels.index(each) for each in features.columns])
    encoded = stream.encode(chosen)
    if pinned is not None:
        notes += encoded.warnings

    return WindowDataset(
        fields=chosen,
        classes=classes,
        target=target,
        columns=_remembered_columns(stream, chosen),
        training=_windows(training, shape, encoded.codes),
        held=_windows(held, shape, encoded.codes),
        notes=tuple(notes),
        sample_rates=stream.sample_rates,
    )


def _remembered_columns(stream: Stream, fields: tuple[Field, ...]) -> tuple[str, ...]:
    """The layout of the data, as a model remembers it. A channel goes by the name of its field."""
    table, channels = stream.parts[0]
    if table.matrix is not None:
        # An array has no layout to remember, unless some of its channels are not read.
        return stream.columns or (table.names if len(channels) < len(table.names) else ())
    field_names = {column.name: field.name for column, field in zip(channels, fields, strict=True)}
    return tuple(field_names.get(name, name) for name in stream.columns)


def _read(
    data: DataSource,
    window: tuple[int, ...],
    options: TableOptions,
    pinned: tuple[Field, ...] | None,
    notes: list[str],
) -> Stream:
    if holds_arrays(data):
        stream = array_stream(data, window, options, "train")
    elif len(window) == 2:
        stream = training_images(data, window, options, notes)
    else:
        stream = training_recordings(data, options, pinned, notes)

    channels = len(stream.parts[0].channels)
    if len(window) == 2 and channels > 1:
        notes.append(f"Each row is taken for an image with {channels:,} channels in each pixel.")
    if not stream.is_cut and channels == window[0] > 8:
        notes.append(
            f"Each row is taken for one sample of {channels:,} channels. If it is a whole window, "
            "save the rows in an .npz file."
        )
    return stream


def _labelled_windows(
    stream: Stream, length: int, options: TableOptions, notes: list[str]
) -> tuple[str, tuple[str, ...], Placed]:
    """The target's name, its classes, and windows of one class, grouped by their recordings."""
    if stream.labels is None:
        raise HwmadError(f"{stream.source} has no labels: give y_train beside x_train")
    target = stream.labels
    if find_names([target.name], list(map(str, options.categorical))) != [-1]:
        target = target.keeping(MISSING_WORDS)
    else:
        target = merge_spellings(target, notes)
    names, indices = target.categories

    borders, labels = stream.stretches(indices)
    lengths = np.where(labels >= 0, np.diff(borders), 0)
    if lengths.max() < length and names:
        raise HwmadError(
            f"a window of {length:,} samples is longer than every stretch of one label in "
            f"{stream.source}. The longest has {counted(int(lengths.max()), 'sample')}: give a "
            f"shorter window, or if {target.name!r} holds no labels, name theirs with --target"
        )
    fits = lengths >= length
    present = np.unique(labels[fits])
    classes = tuple(names[index] for index in present)
    if too_short := sorted(set(names) - set(classes)):
        notes.append(f"Classes left out, as none lasts for a whole window: {listed(too_short, 6)}.")
    check_class_count(stream.source, Column.of_texts(target.name, classes).keeping(classes))
    if unlabelled := int(np.diff(borders)[labels < 0].sum()):
        what, count = ("Rows", unlabelled // length) if stream.is_cut else ("Samples", unlabelled)
        note = f"{what} left out for having no label: {count:,}."
        if words := sorted(MISSING_WORDS.intersection(target.texts or ()) - set(names)):
            note += f" If {words[0]!r} is a class, train with --categorical {target.name!r}."
        notes.append(note)

    # Windows that start more often than the hop cost nothing, and show each event at more places.
    step = int(np.clip(lengths.sum() // _ENOUGH_WINDOWS, length // 16, length // 4)) or 1
    starts = window_starts(borders[:-1][fits], borders[1:][fits], length, step)
    label_of_window = labels[np.searchsorted(borders, starts, side="right") - 1]
    windows = Placed(
        length=length,
        starts=starts,
        positions=starts,
        labels=np.searchsorted(present, label_of_window),
        groups=stream.recordings.holding(starts),
    )
    return target.name, classes, windows


def _lined_up(stream: Stream, windows: Placed, shape: tuple[int, ...], notes: list[str]) -> Placed:
    """Group the windows that came cut: each with its copies, and with those that it overlaps."""
    samples = np.concatenate([np.asarray(part.table.matrix) for part in stream.parts])
    values = samples.reshape(len(stream.recordings), windows.length, -1)
    first = first_copies(list(values.reshape(len(values), -1).T))
    originals, original_of = np.unique(first, return_inverse=True)
    chain, position = originals, originals * windows.length
    if len(shape) == 1:
        chain, position = find_chains(values[originals])

    overlapping = int((np.bincount(chain)[chain] > 1).sum())
    if overlapping:
        notes.append(
            f"Windows that overlap others, and are trained on or held out with them: "
            f"{overlapping:,}."
        )
    rows = original_of[windows.starts // windows.length]
    windows = replace(windows, positions=position[rows], groups=chain[rows])
    return windows.take(np.argsort(windows.positions, kind="stable"))


def _split(
    stream: Stream,
    windows: Placed,
    classes: tuple[str, ...],
    share: float | None,
    seed: int,
    notes: list[str],
) -> tuple[Placed, Placed]:
    """The windows to train on, and those to hold out."""
    if share is None:
        is_tiny = len(windows.starts) < FEWEST_ROWS_TO_SPLIT
        share = 0 if is_tiny else DEFAULT_HOLDOUT
    if stream.groups is not None:
        kept, held = hold_out_groups(windows.groups, windows.labels, classes, share, seed, notes)
        return windows.take(kept), windows.take(held)

    last_whole = windows.groups.max()
    if share:
        windows = cut_large_groups(windows, LARGE_SHARE, least_in_small=0.75 * share)
    kept, held = group_split(windows.groups, windows.labels, classes, share, seed, notes)
    if (windows.groups[held] > last_whole).any():
        notes.append(
            "There are too few recordings to hold out whole ones, so long stretches are held out. "
            "The accuracy on a new recording may be lower."
        )
    elif len(held) and not stream.is_cut:
        count = len(np.unique(windows.groups[held]))
        notes.append(f"Held out whole: {count:,} of {len(stream.recordings):,} recordings.")
    return windows.take(kept), windows.take(held)


def _following_hop(windows: Placed, hop: int) -> Placed:
    """Windows over the same samples as `windows`, which start every `hop` samples."""
    spans = Spans(windows.starts, windows.length)
    starts = window_starts(spans.firsts, spans.ends, windows.length, hop)
    before = windows.take(np.searchsorted(windows.starts, starts, side="right") - 1)
    return replace(before, starts=starts, positions=starts)


def _windows(placed: Placed, shape: tuple[int, ...], codes: Codes) -> Windows:
    """The windows in the order of their source, with their own samples and no others."""
    placed = placed.take(np.argsort(placed.starts))
    spans = Spans(placed.starts, placed.length)
    return Windows(
        shape=shape,
        samples=spans.gather(codes),
        starts=spans.gathered(placed.starts),
        labels=placed.labels,
        groups=np.unique(placed.groups, return_inverse=True)[1],
    )


def _fit_fields(stream: Stream, options: TableOptions, training: Spans) -> tuple[Field, ...]:
    """Fit a field to each channel. Other samples decide only whether it has a missing code."""
    names = stream.parts[0].table.names
    target = stream.labels.name if stream.labels else ""
    declared = [names[locate(each, names)] for each in options.categorical if each != target]
    fields = []
    for index, first in enumerate(stream.parts[0].channels):
        columns = [(part.table, part.channels[index]) for part in stream.parts]
        if find_names([first.name], declared) != [-1]:
            texts = (each.text(row) for _, each in columns for row in range(len(each.values)))
            joined = Column.of_texts(first.name, texts).keeping(MISSING_WORDS)
            fields.append(fit_categories(joined, training.gather(np.arange(len(joined.values)))))
        else:
            numbers = np.concatenate([column_numbers(table, each) for table, each in columns])
            has_missing = bool(np.isnan(numbers).any())
            fields.append(number_field(first.name, training.gather(numbers), missing=has_missing))
    return tuple(fields)
