"""Tables in Excel and OpenDocument workbooks."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineWorkbook

from hwmad.data.columns import Hints, Table
from hwmad.data.limits import MAX_SHEET_BYTES, check_limit, check_shape
from hwmad.data.readers.arrays import cell_text, column_of_cells
from hwmad.data.readers.heading import find_heading

_SAMPLE_ROWS = 50


def read_workbook(path: Path, hints: Hints) -> Table:
    """The table in the workbook at `path`. The `hints` help to find its header."""
    _check_archive(path)
    rows = _main_sheet(path)

    sample = [[cell_text(cell) for cell in row] for row in rows[:_SAMPLE_ROWS]]
    heading = find_heading(str(path), sample, hints)
    body = rows[heading.start :]
    columns = tuple(
        column_of_cells(name, [row[index] for row in body])
        for index, name in enumerate(heading.names)
    )
    return Table(
        source=str(path),
        columns=columns,
        rows=np.arange(1, len(body) + 1),
        header=heading.header,
        notes=heading.notes,
    )


def _check_archive(path: Path) -> None:
    """A workbook is a ZIP archive. Refuse one that is damaged, or too large when unpacked."""
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        check_limit(path, size, MAX_SHEET_BYTES, "bytes when unpacked")
        # The sheet reader skips checksums, and would read damaged cells as if they were whole.
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(f"its part {damaged} is damaged")


def _main_sheet(path: Path) -> list[list[Any]]:
    """The rows of the first sheet that has at least a quarter as many cells as the largest.

    That passes over a cover sheet, such as one that only says "Exported by ...".
    """
    with CalamineWorkbook.from_path(path) as book:
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]
        largest = max(sheet.height * sheet.width for sheet in sheets)
        sheet = next(sheet for sheet in sheets if 4 * sheet.height * sheet.width >= largest)
        check_shape(path, sheet.height, sheet.width)
        return sheet.to_python()
