"""Tables as text. The first lines settle the layout and the types, and Arrow reads the rest."""

import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from hwmad.data.cells import MISSING_NUMBERS, parse_number
from hwmad.data.columns import Hints, Table, position_names
from hwmad.data.limits import MAX_CELLS, MAX_FILE_BYTES, MAX_ROWS, check_limit, check_shape
from hwmad.data.readers.arrow import TEXT, arrow_columns
from hwmad.data.readers.dialect import decimal_mark, has_only_points, sample_rows, single_spaced
from hwmad.data.readers.heading import Heading, find_heading
from hwmad.data.readers.trimming import empty_rows
from hwmad.errors import HwmadError

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_MISSING = frozenset(padding + word for padding in ("", " ") for word in MISSING_NUMBERS)
_REVISIONS = 4
_BLOCK_BYTES = 1 << 20
_UNCOUNTED_BYTES = MAX_CELLS  # Every cell takes at least a byte.

Opener = Callable[[], Any]


@dataclass(frozen=True)
class _Layout:
    """`numeric` says which columns are read straight into numbers, and `missing` how they spell a missing value.

    Reading fills `comments` with those that it passed over among the rows.
    """

    encoding: str
    separator: str
    decimal: str
    heading: Heading
    skipped_lines: int
    numeric: list[bool]
    missing: frozenset[str]
    comments: list[str] = field(default_factory=list)


def read_delimited(path: Path, hints: Hints) -> tuple[Table, NDArray[np.bool_]]:
    """The table, and which of its rows have nothing in any cell."""
    source = "standard input" if str(path) == "-" else str(path)
    opened = _opener(path, source)
    with opened() as stream:
        head = stream.read(_BLOCK_BYTES)
    layout = _layout(source, head, hints)
    _check_size(source, opened, len(layout.numeric))
    layout, parsed = _read_revising(source, opened, layout, hints)

    rows, arrays, heading = np.arange(1, len(parsed) + 1), parsed.columns, layout.heading
    del parsed
    columns = arrow_columns(heading.names, arrays, layout.decimal)
    if layout.decimal == "," and layout.separator != "," and has_only_points(columns):
        columns = tuple(replace(column, decimal=".") for column in columns)
    comments = [
        f"Left out, as comments: {len(layout.comments):,}, first {text!r}."
        for text in layout.comments[:1]
    ]
    table = Table(source, columns, rows, heading.header, notes=(*heading.notes, *comments))
    _check_quotes(table, layout.separator)

    empty = empty_rows(table)
    if empty.any() and any(layout.numeric):
        # Only as text is a missing value, such as ?, told from an empty cell.
        texts = _read(source, opened, layout, as_text=True).take(np.flatnonzero(empty)).to_pylist()
        empty[empty] = [not "".join(row.values()).strip() for row in texts]
    return table, empty


def _read_revising(
    source: str, opened: Opener, layout: _Layout, hints: Hints
) -> tuple[_Layout, pa.Table]:
    """The first lines can mislead: further down may be a word among numbers, or the file's first accent."""
    for _ in range(_REVISIONS):
        try:
            return layout, _read(source, opened, layout)
        except (pa.ArrowInvalid, UnicodeDecodeError) as error:
            if failed := re.match(r"In CSV column #(\d+):.*conversion error to double", str(error)):
                layout.numeric[int(failed[1])] = False
            else:
                layout = _layout(source, opened().read(), hints)
    layout = replace(layout, numeric=[False] * len(layout.numeric))
    return layout, _read(source, opened, layout)


def _opener(path: Path, source: str) -> Opener:
    """A way to read the unpacked bytes more than once, even from a pipe."""
    raw = path
    if not path.is_file():
        pipe = sys.stdin.buffer if str(path) == "-" else path.open("rb")
        content = bytearray()
        while len(content) <= MAX_FILE_BYTES and (block := pipe.read(_BLOCK_BYTES)):
            content += block
        raw = pa.py_buffer(content)
    with pa.input_stream(raw, compression=None) as stream:
        check_limit(source, stream.size(), MAX_FILE_BYTES, "bytes")
        compression = "gzip" if stream.read(2) == b"\x1f\x8b" else None
    if compression:
        # A file of ordinary size is unpacked just once. Of a huge one, only the start is held until its size is known.
        unpacked = np.empty(_UNCOUNTED_BYTES, np.uint8)
        if (size := pa.input_stream(raw, compression).readinto(unpacked)) < _UNCOUNTED_BYTES:
            raw, compression = pa.py_buffer(unpacked[:size]), None
    return lambda: pa.input_stream(raw, compression)


def _check_size(source: str, opened: Opener, columns: int) -> None:
    """Count the lines a block at a time, so that a refusal costs no memory."""
    size = lines = 0
    with opened() as stream:
        if stream.seekable() and stream.size() < min(_UNCOUNTED_BYTES, MAX_ROWS * columns):
            return
        while block := stream.read(_BLOCK_BYTES):
            size += len(block)
            lines += int(
                np.count_nonzero(
                    np.frombuffer(block, np.uint8) == ord("\n" if b"\n" in block else "\r")
                )
            )
            check_limit(source, size, MAX_FILE_BYTES, "bytes")
            check_shape(source, lines - 1, columns)


def _layout(source: str, head: bytes, hints: Hints) -> _Layout:
    encoding = "utf-8"
    if not head.isascii() or b"\0" in head:
        encoding = (
            chardet.detect(head, max_bytes=len(head), include_encodings=_ENCODINGS)["encoding"]
            or ""
        )
    text = head[:_BLOCK_BYTES].decode(encoding or "ascii", "replace")
    if not encoding or "\0" in text:
        raise HwmadError(
            f"{source} is not text: give a CSV, or an .xlsx, .parquet or .npz file named as what it is"
        )
    sample = sample_rows(
        text, whole=len(head) < _BLOCK_BYTES, known=hints.values.union(hints.names)
    )
    heading = find_heading(source, sample.rows, hints)
    body = [row for row in sample.rows[heading.start :] if len(row) == len(heading.names)]
    columns = [{row[index] for row in body} for index in range(len(heading.names))]
    cells = set[str]().union(*columns)
    decimal = decimal_mark(columns, sample.separator)
    numbers = {cell: parse_number(cell, decimal) for cell in cells}
    # A separator at the end of each line makes a last column that is not one.
    last_is_empty = bool(body) and not "".join(columns[-1]).strip()
    trailing = last_is_empty and heading.names[-1] == position_names(len(columns))[-1]
    spelled = hints.spelled_among(heading.names[: -1 if trailing else None])
    numeric = [
        index not in spelled and None not in map(numbers.get, column)
        for index, column in enumerate(columns)
    ]
    missing = _MISSING | {
        cell for cell, number in numbers.items() if number is not None and math.isnan(number)
    }
    return _Layout(
        encoding, sample.separator, decimal, heading, sample.lines[heading.start], numeric, missing
    )


def _read(
    source: str, opened: Opener, layout: _Layout, *, threads: bool = True, as_text: bool = False
) -> pa.Table:
    """All cores read a regular file. One alone reads any other again, as only then can Arrow number its rows."""
    types = {
        str(index): pa.float64() if number else TEXT for index, number in enumerate(layout.numeric)
    }
    types = dict.fromkeys(types, pa.string()) if as_text else types
    ragged = []
    layout.comments.clear()

    def on_ragged(row: Any) -> str:
        if not row.text.strip(layout.separator + " \t\x1a"):
            return "skip"
        if row.text.startswith("# "):
            layout.comments.append(row.text[:60])
            return "skip"
        ragged.append(row)
        return "error"

    stream = opened()
    # In a table of one column, an empty line is an empty cell, unless it only ends the file.
    one_column = len(types) == 1
    if layout.separator == " " or one_column or not layout.encoding.lower().startswith("utf-8"):
        text = stream.read().decode(layout.encoding)
        text = text.rstrip() + "\n" if one_column else text
        stream = pa.BufferReader(
            (single_spaced(text) if layout.separator == " " else text).encode()
        )
    block = max(_BLOCK_BYTES, 4096 * len(types))
    try:
        return pa.csv.read_csv(
            stream,
            pa.csv.ReadOptions(
                use_threads=threads,
                block_size=block,
                skip_rows=layout.skipped_lines,
                column_names=types,
            ),
            pa.csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=not threads,
                ignore_empty_lines=not one_column,
                invalid_row_handler=None if threads else on_ragged,
            ),
            pa.csv.ConvertOptions(
                column_types=types, null_values=layout.missing, decimal_point=layout.decimal
            ),
        )
    except pa.ArrowInvalid:
        if not (threads or ragged):
            raise
    if threads:
        return _read(source, opened, layout, threads=False, as_text=as_text)
    row, above = ragged[0], "header" if layout.heading.header else "first row"
    raise HwmadError(
        f"{source}, data row {row.number - layout.skipped_lines} (line {row.number}) has {row.actual_columns} "
        f"cell{'s' * (row.actual_columns > 1)}, but the {above} has {len(types)}: {row.text[:60]!r}. Mend or remove it"
    )


def _check_quotes(table: Table, separator: str) -> None:
    """A quote left open in the last column takes in the rows below it, and leaves no row ragged."""
    last = table.columns[-1]
    for index, word in enumerate(last.words or ()):
        swallowed = sum(
            line.count(separator) == len(table.columns) - 1 for line in word.splitlines()[1:]
        )
        if swallowed + word.endswith("\n") > 1:
            place = table.place(int((last.values == index).argmax()), last)
            raise HwmadError(
                f"{place}: a quote is never closed, so the rows below are part of this cell. Remove it"
            )
