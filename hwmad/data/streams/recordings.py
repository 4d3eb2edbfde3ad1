"""From files with a row for each sample to one stream: which column is what, and the breaks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hwmad.data.columns import Column
from hwmad.data.readers.folders import File
from hwmad.data.streams.clocks import check_rates, timing
from hwmad.data.streams.stream import Integers, Part, Recordings, Stream, changes


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    """What the columns of one file are for.

    Attributes
    ----------
    file
        The file.
    channels
        The columns that the model reads, in the order of its fields.
    clocks
        The columns in which a gap starts a new recording.
    names
        The columns in which any change does.
    labels, group
        Each is a column, or one text for the whole file, or None if there is none.
    """

    file: File
    channels: list[Column]
    clocks: list[Column]
    names: list[Column]
    labels: Column | str | None
    group: Column | str | None = None


def join_files(source: str, layouts: Sequence[Layout], target: str, notes: list[str]) -> Stream:
    """Put the files end to end.

    Parameters
    ----------
    source
        What messages call them all.
    layouts
        The files, and their columns.
    target
        What the labels are called.
    notes
        Gets a sentence if there are gaps.
    """
    rates: dict[str, float] = {}
    rates_source = ""
    offsets = []
    label_rows = []
    gap_places = []
    for layout in layouts:
        table = layout.file.table
        timings = {clock.name: timing(clock) for clock in layout.clocks}
        own_rates = {name: each.rate for name, each in timings.items() if each.rate}
        own_rates |= layout.file.sample_rates
        check_rates(table.source, own_rates, rates_source, rates)
        if not rates:
            rates, rates_source = own_rates, table.source

        resets = np.flatnonzero(np.isin(table.rows, table.breaks) if table.breaks else False)
        gaps = _merged(*(each.gaps for each in timings.values()), resets)
        gap_places += [(table, row) for row in gaps[1:].tolist()]
        offsets.append(_merged(gaps, *map(_changes_of, [*layout.names, layout.group])))
        label_rows.append(_merged(offsets[-1], _changes_of(layout.labels)))

    if gap_places:
        table, row = gap_places[0]
        notes.append(
            f"Gaps in the time or the log, which each start a new recording: {len(gap_places):,}, "
            f"first before data row {table.rows[row]} of {table.source}."
        )

    firsts = np.cumsum([0, *(len(layout.file.table.rows) for layout in layouts)])
    files = [layout.file.table.source for layout in layouts]
    recordings = Recordings(
        borders=np.append(_end_to_end(offsets, firsts), firsts[-1]),
        files=tuple(file for file, rows in zip(files, offsets, strict=True) for _ in rows),
        offsets=np.concatenate(offsets),
    )
    return Stream(
        source=source,
        parts=[Part(layout.file.table, layout.channels) for layout in layouts],
        recordings=recordings,
        label_starts=_end_to_end(label_rows, firsts),
        labels=_cells_at(target, [layout.labels for layout in layouts], label_rows),
        groups=_cells_at("group", [layout.group for layout in layouts], offsets),
        sample_rates=rates,
    )


def _merged(*rows: Integers) -> Integers:
    """All of the `rows` and row 0, in order and once each."""
    return np.unique(np.concatenate([[0], *rows]))


def _changes_of(cells: Column | str | None) -> Integers:
    return changes(cells.values) if isinstance(cells, Column) else np.empty(0, np.int64)


def _end_to_end(rows: list[Integers], firsts: Integers) -> Integers:
    """Each file's `rows` as indices into the stream, in which the files start at `firsts`."""
    return np.concatenate([own + first for own, first in zip(rows, firsts, strict=False)])


def _cells_at(
    name: str, cells_by_file: list[Column | str | None], rows_by_file: list[Integers]
) -> Column | None:
    """One column of each file's cells at its rows, or None if no file has any."""
    if all(cells is None for cells in cells_by_file):
        return None
    texts: list[str] = []
    for cells, rows in zip(cells_by_file, rows_by_file, strict=True):
        texts += map(cells.text, rows) if isinstance(cells, Column) else [cells or ""] * len(rows)
    return Column.of_texts(name, texts)
