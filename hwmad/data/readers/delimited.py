"""Tables as text, such as CSV. The first lines settle the layout, and Arrow reads the rest."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from hwmad.data.cells import MISSING_NUMBERS, parse_number
from hwmad.data.columns import Hints, Table, position_names
from hwmad.data.readers.arff import has_at_header, without_at_header
from hwmad.data.readers.arrow import TEXT, arrow_columns
from hwmad.data.readers.dialect import (
    decimal_mark,
    has_only_points,
    has_stray_semicolons,
    sample_rows,
    single_spaced,
)
from hwmad.data.readers.heading import Heading, find_heading
from hwmad.data.readers.libsvm import refuse_libsvm
from hwmad.data.readers.serial_log import Log, has_stray_lines, looks_like_log, read_log
from hwmad.data.readers.text import BLOCK_BYTES, TextFile, find_encoding
from hwmad.data.readers.trimming import empty_rows
from hwmad.errors import HwmadError
from hwmad.wording import counted

# Arrow matches missing values exactly, so each is also listed as it stands in `1, ?, 3`.
_MISSING = frozenset(padding + word for padding in ("", " ") for word in MISSING_NUMBERS)
# What a blank line may hold beside separators. Ctrl-Z ends some files from DOS.
_BLANKS = " \t\x1a"

# Arrow names the column that holds a word only in the text of its error.
_NOT_A_NUMBER = re.compile(r"In CSV column #(\d+):.*conversion error to double")
# After this many failed readings, every column is read as text.
_MOST_ATTEMPTS = 4


@dataclass(frozen=True, kw_only=True)
class _Layout:
    """How a file is written.

    Attributes
    ----------
    encoding, separator, decimal
        The text encoding, the character between cells, and the decimal mark.
    heading
        What stands above the data.
    skipped_lines
        How many lines that takes.
    is_numeric
        For each column, whether Arrow reads it straight into numbers, and not as text.
    missing
        The ways in which those columns spell a missing value.
    """

    encoding: str
    separator: str
    decimal: str
    heading: Heading
    skipped_lines: int
    is_numeric: tuple[bool, ...]
    missing: frozenset[str]


class _Parsed(NamedTuple):
    """The rows that Arrow read, and the start of each comment line that it found among them."""

    rows: pa.Table
    comments: list[str]


class _RaggedRow(Exception):
    """Arrow met a `row` with too few or too many cells for the `layout`."""

    def __init__(self, row: Any, layout: _Layout) -> None:
        self.row = row
        self.layout = layout


def read_delimited(file: TextFile, hints: Hints) -> tuple[Table, NDArray[np.bool_]]:
    """Read the table in a text `file`. The `hints` guide the guesses.

    Returns the table, and for each of its rows whether it has nothing in any cell.
    """
    start = file.start
    refuse_libsvm(file.source, start)
    has_semicolons = has_stray_semicolons(start, hints.values)

    # Most files go to Arrow as they stand. Only the others are taken apart line by line.
    if not (has_semicolons or has_at_header(start) or looks_like_log(start, hints)):
        with suppress(_RaggedRow):
            table, is_empty = _read_plain(file, hints)
            if not has_stray_lines(table):
                return table, is_empty

    text = file.text()
    if has_semicolons:
        text = re.sub(r"(?m);[ \t]*$", "", text)
    if has_at_header(start):
        text, has_names = without_at_header(text)
        hints = replace(hints, header=has_names)
    return _read_log(file, read_log(file.source, text, hints), hints)


def _read_log(file: TextFile, log: Log, hints: Hints) -> tuple[Table, NDArray[np.bool_]]:
    """As `read_delimited`, for the `log` that was found in the `file`."""
    if log.has_names:
        hints = replace(hints, header=True)
    numbers = list(log.lines)
    try:
        table, is_empty = _read_plain(file.with_text("\n".join(log.lines.values()) + "\n"), hints)
    except _RaggedRow as ragged:
        row, layout = ragged.row, ragged.layout
        above = "header" if layout.heading.header else "first row"
        raise HwmadError(
            f"{file.source}, data row {row.number - layout.skipped_lines} (line "
            f"{numbers[row.number - 1]}) has {counted(row.actual_columns, 'cell')}, but the "
            f"{above} has {row.expected_columns}: {row.text[:60]!r}. Mend or remove it"
        ) from None

    # The rows are the last of the lines, as the others are the heading.
    breaks = np.searchsorted(numbers[len(numbers) - len(table.rows) :], log.restarts) + 1
    return replace(table, notes=log.notes + table.notes, breaks=tuple(breaks.tolist())), is_empty


def _read_plain(file: TextFile, hints: Hints) -> tuple[Table, NDArray[np.bool_]]:
    """As `read_delimited`, for a `file` that has nothing but a heading, rows and comments."""
    layout = _guess_layout(file, file.encoding, hints)
    file.check_size(len(layout.is_numeric))
    layout, (parsed, comments) = _parse_revising(file, layout, hints)

    row_numbers = np.arange(1, len(parsed) + 1)
    arrays = parsed.columns
    del parsed  # Each of the arrays can now be freed as soon as it is converted.
    columns = arrow_columns(layout.heading.names, arrays, layout.decimal)
    if layout.decimal == "," and layout.separator != "," and has_only_points(columns):
        columns = tuple(replace(column, decimal=".") for column in columns)

    notes = layout.heading.notes
    if comments:
        notes += (f"Left out, as comments: {len(comments):,}, first {comments[0]!r}.",)
    table = Table(
        source=file.source,
        columns=columns,
        rows=row_numbers,
        header=layout.heading.header,
        notes=notes,
    )
    _check_quotes(table, layout.separator)

    is_empty = empty_rows(table)
    if is_empty.any() and any(layout.is_numeric):
        # Among numbers, a missing value such as ? looks like an empty cell. Only the text tells.
        as_text = _parse(file, layout, as_text=True).rows
        suspects = as_text.take(np.flatnonzero(is_empty)).to_pylist()
        is_empty[is_empty] = [not "".join(row.values()).strip() for row in suspects]
    return table, is_empty


def _guess_layout(file: TextFile, encoding: str, hints: Hints) -> _Layout:
    """The layout of a `file` in this `encoding`, from its first block."""
    text = file.start if encoding == file.encoding else file.head.decode(encoding, "replace")
    known = hints.values.union(hints.names)
    sample = sample_rows(text, whole=len(file.head) < BLOCK_BYTES, known=known)
    heading = find_heading(file.source, sample.rows, hints)

    names = heading.names
    body = [row for row in sample.rows[heading.start :] if len(row) == len(names)]
    columns = [{row[index] for row in body} for index in range(len(names))]
    decimal = decimal_mark(columns, sample.separator)

    # A separator at the end of each line, as in `1,2,yes,`, makes an empty, unnamed last column.
    # The caller must not take that for the column of labels.
    last_is_empty = bool(body) and not "".join(columns[-1]).strip()
    if last_is_empty and names[-1] == position_names(len(names))[-1]:
        names = names[:-1]
    text_columns = hints.text_columns_among(names)

    numbers = {cell: parse_number(cell, decimal) for cell in set[str]().union(*columns)}
    # Arrow reads no hexadecimal numbers, so those stay text for now.
    plain = {
        cell for cell, value in numbers.items() if value is not None and "x" not in cell.lower()
    }
    is_numeric = tuple(
        index not in text_columns and column <= plain for index, column in enumerate(columns)
    )
    missing = {cell for cell, value in numbers.items() if value is not None and math.isnan(value)}
    return _Layout(
        encoding=encoding,
        separator=sample.separator,
        decimal=decimal,
        heading=heading,
        skipped_lines=sample.lines[heading.start],
        is_numeric=is_numeric,
        missing=_MISSING | missing,
    )


def _parse_revising(file: TextFile, layout: _Layout, hints: Hints) -> tuple[_Layout, _Parsed]:
    """Parse the file, and revise its layout where the first lines were misleading.

    Further down, there may be a word in a column of numbers, or the `café` that first shows
    that the file is not in UTF-8.
    """
    for _ in range(_MOST_ATTEMPTS):
        try:
            return layout, _parse(file, layout)
        except (pa.ArrowInvalid, UnicodeDecodeError) as error:
            if failed_column := _NOT_A_NUMBER.match(str(error)):
                is_numeric = list(layout.is_numeric)
                is_numeric[int(failed_column[1])] = False
                layout = replace(layout, is_numeric=tuple(is_numeric))
            else:
                encoding = find_encoding(file.source, file.open().read())
                layout = _guess_layout(file, encoding, hints)

    layout = replace(layout, is_numeric=(False,) * len(layout.is_numeric))
    return layout, _parse(file, layout)


def _parse(file: TextFile, layout: _Layout, *, as_text: bool = False) -> _Parsed:
    """Parse the file with this layout. With `as_text`, every cell is read as a plain string.

    The first try uses every core, and suits only a regular file. The second uses one, as only
    then can Arrow number the ragged rows, which are those with too few or too many cells.
    """
    if as_text:
        types = [pa.string()] * len(layout.is_numeric)
    else:
        types = [pa.float64() if is_numeric else TEXT for is_numeric in layout.is_numeric]

    with suppress(pa.ArrowInvalid):
        return _Parsed(_read_csv(file, layout, types, on_ragged=None), comments=[])

    comments = []
    ragged = []

    def on_ragged(row: Any) -> str:
        if not row.text.strip(layout.separator + _BLANKS):
            return "skip"
        if row.text.startswith("# "):
            comments.append(row.text[:60])
            return "skip"
        ragged.append(row)
        return "error"

    try:
        return _Parsed(_read_csv(file, layout, types, on_ragged), comments)
    except pa.ArrowInvalid:
        if not ragged:
            raise
    raise _RaggedRow(ragged[0], layout)


def _read_csv(
    file: TextFile, layout: _Layout, types: list[Any], on_ragged: Callable[[Any], str] | None
) -> pa.Table:
    """One run of Arrow's reader. Without `on_ragged`, it is parallel and takes no irregularity."""
    is_parallel = on_ragged is None
    is_one_column = len(types) == 1
    types_by_name = {str(index): column_type for index, column_type in enumerate(types)}

    # Arrow takes only UTF-8, with a single character between cells. Other text is rewritten.
    stream = file.open()
    is_utf8 = layout.encoding.lower().startswith("utf-8")
    if layout.separator == " " or is_one_column or not is_utf8:
        text = stream.read().decode(layout.encoding)
        if is_one_column:
            # Here an empty line is an empty cell, unless it only ends the file.
            text = text.rstrip() + "\n"
        if layout.separator == " ":
            text = single_spaced(text)
        stream = pa.BufferReader(text.encode())

    read_options = pa.csv.ReadOptions(
        use_threads=is_parallel,
        block_size=max(BLOCK_BYTES, 4096 * len(types)),  # A wide table needs larger blocks.
        skip_rows=layout.skipped_lines,
        column_names=list(types_by_name),
    )
    parse_options = pa.csv.ParseOptions(
        delimiter=layout.separator,
        newlines_in_values=not is_parallel,
        ignore_empty_lines=not is_one_column,
        invalid_row_handler=on_ragged,
    )
    convert_options = pa.csv.ConvertOptions(
        column_types=types_by_name, null_values=layout.missing, decimal_point=layout.decimal
    )
    return pa.csv.read_csv(stream, read_options, parse_options, convert_options)


def _check_quotes(table: Table, separator: str) -> None:
    """Refuse a quote that is left open in the last column, as in `1,2,"good`.

    That cell takes in all the rows below it, and no row is left ragged to show the mistake. Its
    signs are lines that look like rows, and a final line break. One sign alone may be innocent.
    """
    last = table.columns[-1]
    separators_in_row = len(table.columns) - 1
    for index, text in enumerate(last.texts or ()):
        signs = sum(line.count(separator) == separators_in_row for line in text.splitlines()[1:])
        if text.endswith("\n"):
            signs += 1
        if signs > 1:
            row = int((last.values == index).argmax())
            raise HwmadError(
                f"{table.place(row, last)}: a quote is never closed, so the rows below are part "
                "of this cell. Remove it"
            )
