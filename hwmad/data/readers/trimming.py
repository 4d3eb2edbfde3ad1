"""Remove what spreadsheets add to a table: empty rows, a row of totals, empty outer columns."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hwmad.data.columns import Hints, Table, position_names, quoted_row
from hwmad.errors import HwmadError

_TOTALS = ("total", "totals", "grand total", "sum")


def empty_rows(table: Table) -> NDArray[np.bool_]:
    """For each row of `table`, whether it has nothing in any cell.

    In a column that was read as numbers, any missing value looks empty.
    """
    is_empty = np.ones(len(table.rows), dtype=bool)
    for column in table.columns:
        if not is_empty.any():
            break
        is_empty &= column.blank()
    return is_empty


def trimmed(table: Table, is_empty: NDArray[np.bool_], hints: Hints) -> Table:
    """`table` without the rows that `is_empty` marks, a row of totals, or empty outer columns.

    A row stays if the model in the `hints` can read it. The table's notes name the rows that go.
    """
    table = _without_empty_sides(table)
    notes = list(table.notes)
    is_left_out = np.zeros_like(is_empty)

    if is_empty.any():
        where = f"{is_empty.sum():,}, first data row {table.rows[is_empty.argmax()]}"
        if hints.model_reads(table.names, [""] * len(table.names)) == "surely":
            notes.append(f"Rows of empty cells, read as missing values: {where}.")
        else:
            notes.append(f"Rows of empty cells, left out: {where}.")
            is_left_out |= is_empty

    # A total needs at least two rows above it.
    filled_rows = np.flatnonzero(~is_empty)
    if len(filled_rows) > 2:
        last = int(filled_rows[-1])
        if _is_total(table, last, hints):
            notes.append(f"Left out, as a row of totals: {_describe_row(table, last)}.")
            is_left_out[last] = True

    table = replace(table, notes=tuple(notes))
    return table.take(~is_left_out) if is_left_out.any() else table


def _is_total(table: Table, row: int, hints: Hints) -> bool:
    """Whether the row is like `Total,800,1000`, and no other row starts with the same word.

    If the model has a category `sum` and can read the row, it is data. If the model could read
    it in some other way, the file is refused.
    """
    first = table.columns[0]
    word = first.text(row).casefold()
    if word not in _TOTALS or (first.values == first.values[row]).sum() > 1:
        return False

    readable = hints.model_reads(table.names, _cells(table, row))
    if readable == "no":
        return True
    if readable == "surely" and word in map(str.casefold, hints.values):
        return False
    raise HwmadError(
        f"{table.source}: {_describe_row(table, row)} may be a row of totals, or data. "
        "Remove it, or move it further up"
    )


def _cells(table: Table, row: int) -> list[str]:
    return [column.text(row) for column in table.columns]


def _describe_row(table: Table, row: int) -> str:
    return f"data row {table.rows[row]} ({quoted_row(_cells(table, row))})"


def _without_empty_sides(table: Table) -> Table:
    """Drop the unnamed, empty columns at either side, as when every line is like `,1,2,yes,`.

    With no header, such cells may be missing values. The columns on the left then stay, since
    the others' positions depend on them. Those on the right go only if there are enough rows to
    rule out chance.
    """
    default_names = position_names(len(table.columns))

    def is_padding(index: int) -> bool:
        column = table.columns[index]
        return column.name == default_names[index] and bool(column.blank().all())

    start = 0
    stop = len(table.columns)
    if table.header:
        while stop - start > 1 and is_padding(start):
            start += 1
    if table.header or len(table.rows) >= 10:
        while stop - start > 1 and is_padding(stop - 1):
            stop -= 1
    return replace(table, columns=table.columns[start:stop])
