"""Read data as a scanning model's core would see it. Every command that runs one comes here."""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import prod

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Codes
from hwmad.data.readers.table import DataSource, Pair, TableOptions
from hwmad.data.schema import Schema
from hwmad.data.streams.clocks import check_rates
from hwmad.data.streams.stream import Recordings, Stream, window_starts
from hwmad.data.windows import Windows
from hwmad.errors import HwmadError
from hwmad.model.matching import class_indices
from hwmad.model.model import Model
from hwmad.model.scan import MOST_SAMPLES, Scan
from hwmad.model.stream_matching import model_stream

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
    stream = model_stream(schema, window, data, options, pair, notes)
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
