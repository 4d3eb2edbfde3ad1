"""How a text table is written, as its first lines show: the separator, and the decimal mark."""

import csv
import io
import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import islice

from hwmad.data.cells import POINT_OR_THOUSANDS
from hwmad.data.columns import Column

_SEPARATORS = "\t;|, "
_SAMPLE_LINES = 100
_SAMPLE_CELLS = 1_000
_LINE = re.compile(r"[^\r\n]*(\r\n?|\n)|[^\r\n]+")
_DECIMAL_COMMA = re.compile(r"-?[\d. \xa0\u202f]*\d,\d+([eE][+-]?\d+)?")
_DECIMAL_POINT = re.compile(r"[+-]?\d*\.\d+([eE][+-]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"-?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Sample:
    """The first rows under one separator. Row i starts on line `lines[i]`, counted from 0."""

    separator: str
    rows: list[list[str]]
    lines: list[int]

    @property
    def agreement(self) -> float:
        """The share of the rows that have the most common width above one."""
        widths = Counter(len(row) for row in self.rows if any(row))
        return max((count for width, count in widths.items() if width > 1), default=0) / max(
            1, widths.total()
        )


def sample_rows(text: str, *, whole: bool, known: Container[str] = ()) -> Sample:
    """The rows under the separator that suits them best. Unless the text is `whole`, its last line is cut short.

    `known` has the names and the categories of a model that is to read them.
    """
    lines = [
        line[0].rstrip("\r\n") + "\n" for line in islice(_LINE.finditer(text), _SAMPLE_LINES + 1)
    ]
    text = "".join(
        lines if len(lines) == 1 or (whole and len(lines) <= _SAMPLE_LINES) else lines[:-1]
    )
    samples = [
        _split(text, separator)
        for separator in _SEPARATORS
        if separator in text or separator == ","
    ]
    # Spaces also pad cells and part words, and a comma may be a decimal mark, so they must win clearly.
    handicap = {",": 0.2, " ": 0.5}
    best = max(samples, key=lambda each: each.agreement * (1 - handicap.get(each.separator, 0)))
    if best.separator == " ":
        # A table of one column has no separator, but its cells may have spaces.
        single_words = sum(len(row) == 1 for row in best.rows)
        if 2 * single_words >= len(best.rows) or any(
            line.strip() in known for line in lines if line.strip()
        ):
            return _split(text, ",")
    return best if best.agreement else _split(text, ",")


def _split(text: str, separator: str) -> Sample:
    reader = csv.reader(
        io.StringIO(single_spaced(text) if separator == " " else text), delimiter=separator
    )
    rows, lines, cells = [], [0], 0
    for row in reader:
        rows.append(row)
        lines.append(reader.line_num)
        cells += len(row)
        if cells > _SAMPLE_CELLS and len(rows) > 30:
            break
    return Sample(separator, rows, lines)


def single_spaced(text: str) -> str:
    return "".join(" ".join(line.split()) + "\n" for line in io.StringIO(text, newline=None))


def decimal_mark(columns: list[set[str]], separator: str) -> str:
    """A comma if some cell can be read in no other way, or if semicolons part the cells and no cell needs a point.

    Under a decimal comma 2.500 is not read at all, as it may be 2.5 or 2500.
    """
    cells = {cell.strip() for column in columns for cell in column}
    commas = [cell for cell in cells if _has_decimal_comma(cell)]
    if separator == ";":
        return "," if commas or not any(map(_has_decimal_point, cells)) else "."
    if not all(map(_THOUSANDS_COMMA.fullmatch, commas)):
        return ","
    may_group = (
        separator != ","
        and not any(map(_has_decimal_point, cells))
        and any(map(_seems_grouped, columns))
    )
    return "," if may_group else "."


def has_only_points(columns: Sequence[Column]) -> bool:
    """Whether a table that was read with decimal commas shows, past its first lines, that it has points instead."""
    words = [word.strip() for column in columns for word in column.words or ()]
    if not any(map(_has_decimal_point, words)) or any(map(_has_decimal_comma, words)):
        return False
    return not any(column.words is None and (column.values % 1 > 0).any() for column in columns)


def _has_decimal_comma(cell: str) -> bool:
    return "," in cell and bool(_DECIMAL_COMMA.fullmatch(cell))


def _has_decimal_point(cell: str) -> bool:
    return bool(_DECIMAL_POINT.fullmatch(cell)) and not POINT_OR_THOUSANDS.fullmatch(cell)


def _seems_grouped(column: set[str]) -> bool:
    """As 900 beside 1.500 does. Written with three decimals, it would be 900.000."""
    cells = [cell.strip() for cell in column]
    return any(map(POINT_OR_THOUSANDS.fullmatch, cells)) and any(
        re.fullmatch(r"-?[1-9]\d{0,2}", c) for c in cells
    )
