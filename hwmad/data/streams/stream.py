"""Samples as they were read, with their recordings and their labels, whatever their source."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.data.codes import Encoded, encode_columns
from hwmad.data.columns import Column, Table
from hwmad.data.encoding import Field
from hwmad.errors import HwmadError
from hwmad.wording import counted

Integers = NDArray[np.int64]


class Part(NamedTuple):
    """A `table` with a row for each sample, and those of its columns that are the `channels`."""

    table: Table
    channels: list[Column]


@dataclass(frozen=True, eq=False, kw_only=True)
class Recordings:
    """Where the unbroken sequences of samples lie. A window that came cut is one by itself.

    Attributes
    ----------
    borders
        The index of each recording's first sample, and last the number of all samples.
    files
        What each one was read from.
    offsets
        How many samples of its file come before each one.
    """

    borders: Integers
    files: tuple[str, ...]
    offsets: Integers

    def __len__(self) -> int:
        return len(self.files)

    def holding(self, samples: Integers) -> Integers:
        """The index of the recording that holds each of the `samples`."""
        return np.searchsorted(self.borders, samples, side="right") - 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Stream:
    """All the samples of a source, end to end and not yet encoded.

    Attributes
    ----------
    source
        What messages call it.
    parts
        The samples, a file or a block at a time.
    recordings
        Where they are broken.
    label_starts, labels
        The samples at which the label may change, and a row of `labels` for each of those. Every
        recording starts with one. `labels` is None if there are none.
    groups
        A row for each recording, that names its person or machine. None if none was asked for.
    columns
        The columns that a model must remember to read more data like this.
    sample_rates
        As in `WindowDataset`.
    is_cut
        Whether each recording is one window.
    """

    source: str
    parts: list[Part]
    recordings: Recordings
    label_starts: Integers
    labels: Column | None
    groups: Column | None = None
    columns: tuple[str, ...] = ()
    sample_rates: dict[str, float] = field(default_factory=dict)
    is_cut: bool = False

    def with_channels(self, indices: Sequence[int]) -> "Stream":
        """The stream with only the channels at these `indices`, in their order."""
        parts = [Part(table, [each[index] for index in indices]) for table, each in self.parts]
        return replace(self, parts=parts)

    def encode(self, fields: Sequence[Field]) -> Encoded:
        """Encode every sample, with one of the `fields` for each channel."""
        encoded = [encode_columns(part.table, part.channels, fields) for part in self.parts]
        return Encoded(
            codes=np.concatenate([each.codes for each in encoded]),
            out_of_range=dict(sum((Counter(each.out_of_range) for each in encoded), Counter())),
            unseen=dict(sum((Counter(each.unseen) for each in encoded), Counter())),
            spelling_notes=encoded[0].spelling_notes,
        )

    def stretches(self, labels: NDArray[Any]) -> tuple[Integers, Integers]:
        """Find the stretches of one label in one recording, given one of `labels` for each start.

        Returns their borders, as in `Recordings`, and the label of each.
        """
        is_first = np.isin(self.label_starts, self.recordings.borders)
        is_first[changes(labels)] = True
        borders = np.append(self.label_starts[is_first], self.recordings.borders[-1])
        return borders, labels[is_first]

    def check_length(self, window: int) -> None:
        """Refuse a `window` of more samples than any recording has."""
        longest = int(np.diff(self.recordings.borders).max())
        if longest >= window:
            return
        remedy = "give longer recordings, or train with a shorter window"
        if len(self.recordings) > len(self.parts):
            remedy += ". If a column is wrongly taken to part the recordings, give it to --ignore"
        raise HwmadError(
            f"a window of {window:,} samples is longer than every recording in {self.source}. "
            f"The longest has {counted(longest, 'sample')}: {remedy}"
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class _SampleTable(Table):
    """A table that works out its rows' numbers, which would take more room than the samples."""

    first: int
    samples_in_row: int

    def place(self, row: int, column: Column) -> str:
        number = (self.first + row) // self.samples_in_row + 1
        return f"{self.source}, data row {number}, channel {column.name!r}"


def sample_table(
    source: str, samples: NDArray[Any], first: int = 0, samples_in_row: int = 1
) -> Table:
    """The table of an array of `samples`, whose columns are the channels x0, x1 and so on.

    For messages, `first` samples of the `source` come before these, and each of its rows holds
    `samples_in_row` of them.
    """
    return _SampleTable(
        source=source,
        columns=tuple(Column(f"x{index}", values) for index, values in enumerate(samples.T)),
        rows=np.broadcast_to(np.intp(0), len(samples)),
        header=False,
        matrix=samples,
        first=first,
        samples_in_row=samples_in_row,
    )


def changes(values: NDArray[Any]) -> Integers:
    """The indices of the `values` that differ from the one before. NaN counts as equal to NaN."""
    differs = values[1:] != values[:-1]
    if values.dtype.kind == "f":
        differs &= ~(np.isnan(values[1:]) & np.isnan(values[:-1]))
    return np.flatnonzero(differs) + 1


def window_starts(firsts: Integers, ends: Integers, window: int, step: int) -> Integers:
    """The starts of all windows that fit between each of the `firsts` and its end in `ends`.

    They have `window` samples each, and follow each other from each first sample by `step`.
    """
    counts = np.maximum(0, (ends - firsts - window) // step + 1)
    places = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    return np.asarray(np.repeat(firsts, counts) + step * places)
