"""Take off a table what spreadsheets add to one: empty rows, a last row of totals, and empty columns at its sides."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hwmad.data.columns import Hints, Table, position_names, quoted_row
from hwmad.errors import HwmadError

_TOTALS = ("total", "totals", "grand total", "sum")


def empty_rows(table: Table) -> NDArray[np.bool_]:
    """The rows with nothing in any cell. In a column that was read as numbers, any missing value looks empty."""
    empty = np.ones(len(table.rows), dtype=bool)
    for column in table.columns:
        if empty.any():
            empty &= column.blank()
    return empty


def trimmed(table: Table, empty: NDArray[np.bool_], hints: Hints) -> Table:
    """A row that the caller's model can read stays. The table's notes name each other one that goes."""
    table = _without_empty_sides(table)
    left_out, notes = np.zeros_like(empty), list(table.notes)
    if empty.any():
        where = f"{empty.sum():,}, first data row {table.rows[empty.argmax()]}"
        if hints.reads(table.names, [""] * len(table.names)) == "surely":
            notes.append(f"Rows of empty cells, read as missing values: {where}.")
        else:
            notes.append(f"Rows of empty cells, left out: {where}.")
            left_out |= empty
    if (~empty).sum() > 2 and _is_total(
        table, last := int(np.flatnonzero(~empty)[-1]), hints, notes
    ):
        left_out[last] = True
    table = replace(table, notes=tuple(notes))
    return table.take(~left_out) if left_out.any() else table


def _is_total(table: Table, row: int, hints: Hints, notes: list[str]) -> bool:
    first = table.columns[0]
    word = first.text(row)
    if word.casefold() not in _TOTALS or (first.values == first.values[row]).sum() > 1:
        return False
    cells = [column.text(row) for column in table.columns]
    name = f"data row {table.rows[row]} ({quoted_row(cells)})"
    reading = hints.reads(table.names, cells)
    if reading == "no":
        notes.append(f"Left out, as a row of totals: {name}.")
        return True
    if reading == "surely" and word.casefold() in map(str.casefold, hints.values):
        return False
    raise HwmadError(
        f"{table.source}: {name} may be a row of totals, or data. Remove it, or move it further up"
    )


def _without_empty_sides(table: Table) -> Table:
    columns = list(zip(table.columns, position_names(len(table.columns)), strict=True))
    for side in (0, -1):
        while (
            len(columns) > 1
            and columns[side][0].name == columns[side][1]
            and columns[side][0].blank().all()
        ):
            if not table.header and (side == 0 or len(table.rows) < 10):
                break  # With no header, these may be missing values, and the others' positions depend on them.
            del columns[side]
    return replace(table, columns=tuple(column for column, _ in columns))
