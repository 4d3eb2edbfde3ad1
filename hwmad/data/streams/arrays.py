"""Windows that are cut already: the rows of an array, or of a table of images."""

import os
from collections.abc import Sequence
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.codes import column_numbers
from hwmad.data.columns import Column, Table
from hwmad.data.dataset import training_hints
from hwmad.data.kinds import is_named_identifier
from hwmad.data.limits import MAX_CELLS, check_limit
from hwmad.data.readers.arrays import label_column
from hwmad.data.readers.table import (
    DataSource,
    Pair,
    TableOptions,
    is_npz,
    locate,
    read_npz,
    read_table,
)
from hwmad.data.streams.stream import Part, Recordings, Stream, sample_table
from hwmad.data.target import find_group, find_target
from hwmad.errors import HwmadError
from hwmad.wording import counted

_BLOCK_SAMPLES = 1 << 20
"""Samples are encoded this many at a time, which bounds the memory that their floats take."""


def holds_arrays(data: DataSource) -> bool:
    """Whether `data` is an .npz file or an array, and not a table with columns of its own."""
    if isinstance(data, str | os.PathLike):
        return is_npz(data)
    return not hasattr(data[0] if isinstance(data, tuple) else data, "columns")


def array_stream(
    data: DataSource, window: Sequence[int], options: TableOptions, pair: Pair
) -> Stream:
    """Read an .npz file, an array, or a tuple of an array and its labels. A row is a `window`.

    Of the `options`, only the group applies. `pair` chooses among the arrays of a file.
    """
    if options.target is not None or options.ignore or options.categorical:
        raise HwmadError(
            "an array of windows has no columns to name: leave out --target, --ignore and "
            "--categorical"
        )
    groups = None
    if isinstance(data, str | os.PathLike):
        source = str(data)
        x, y, groups = read_npz(Path(data), pair, options.group)
    elif options.group is not None:
        raise HwmadError("an array has no column of groups: save it in an .npz with its groups")
    else:
        source = "the data"
        x, y = data if isinstance(data, tuple) else (data, None)

    values = np.asarray(x)
    if values.dtype.kind not in "biuf":
        raise HwmadError(f"{source} holds {values.dtype} values: give an array of real numbers")
    windows = _as_windows(source, values.view(np.uint8) if values.dtype == bool else values, window)
    labels = None if y is None else label_column(source, y, len(windows), [])
    return replace(_stream_of(source, windows, labels), groups=groups)


def training_images(
    data: DataSource, window: Sequence[int], options: TableOptions, notes: list[str]
) -> Stream:
    """Read a training table with an image of the size `window` in each row, by these `options`."""
    table = read_table(data, training_hints(options, ()))
    notes += table.notes
    target = find_target(table, options, (), notes)
    group = find_group(table, options, target)
    ignored = [table.columns[locate(column, table.names)] for column in options.ignore]
    pixels = [
        column
        for column in table.columns
        if column not in (target, group, *ignored) and not is_named_identifier(column.name)
    ]
    kept = {target.name, *(column.name for column in pixels)}
    columns = tuple(name for name in dict.fromkeys([*table.names, target.name]) if name in kept)
    return replace(image_stream(table, pixels, window, target), groups=group, columns=columns)


def image_stream(
    table: Table, pixels: list[Column], window: Sequence[int], labels: Column | None
) -> Stream:
    """The images of the size `window` in these columns of `table`, and their `labels`."""
    values = np.empty((len(table.rows), len(pixels)))
    for index, column in enumerate(pixels):
        values[:, index] = column_numbers(table, column)
    return _stream_of(table.source, _as_windows(table.source, values, window), labels)


def _as_windows(source: str, values: NDArray[Any], window: Sequence[int]) -> NDArray[Any]:
    """The `values` in the shape (windows, samples, channels), if each row is one `window`."""
    check_limit(source, values.size, MAX_CELLS, "values")
    row = values.shape[1:]
    samples = prod(window)
    fits = tuple(window) in (row, row[:-1])
    if len(window) == 2:
        is_flat = len(row) == 1 and row[0] % samples == 0
        fits = fits or is_flat or row[:-1] == (samples,)
    if fits and values.size:
        return values.reshape(len(values), samples, -1)

    if not row or not values.size:
        raise HwmadError(f"{source} has the shape {values.shape}: give a row for each window")
    found = counted(row[0], "value") if len(row) == 1 else f"the shape {row}"
    if len(window) == 2:
        height, width = window
        raise HwmadError(
            f"each row of {source} has {found}, which is no frame of {height}x{width} "
            f"({samples:,} pixels, with any channels last): check the window and the data"
        )
    raise HwmadError(
        f"each row of {source} has {found}, which is no window of {samples:,} samples: give an "
        f"array of (rows, {samples}) or (rows, {samples}, channels), or a table of recordings"
    )


def _stream_of(source: str, windows: NDArray[Any], labels: Column | None) -> Stream:
    count, length, channels = windows.shape
    samples = windows.reshape(-1, channels)
    tables = [
        sample_table(source, samples[first : first + _BLOCK_SAMPLES], first, length)
        for first in range(0, len(samples), _BLOCK_SAMPLES)
    ]
    borders = np.arange(count + 1) * length
    return Stream(
        source=source,
        parts=[Part(table, list(table.columns)) for table in tables],
        recordings=Recordings(borders=borders, files=(source,) * count, offsets=borders[:-1]),
        label_starts=borders[:-1],
        labels=labels,
        is_cut=True,
    )
