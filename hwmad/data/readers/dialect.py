"""Guess how a text table is written from its first lines: the separator and the decimal mark."""

import csv
import io
import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import islice

from hwmad.data.cells import POINT_OR_THOUSANDS
from hwmad.data.columns import Column

# Of two separators that suit a file equally well, the earlier one here wins.
_SEPARATORS = "\t;|, "
# A comma may be a decimal mark, as in `1,5;2,5`. Spaces also pad cells and part words, as in
# `New York, 3`. So these two lose a share of their score, and win only by a clear margin.
_PENALTIES = {",": 0.2, " ": 0.5}

_SAMPLE_LINES = 100
# The sample of a wide table ends early, once it has more than this many cells and rows.
_ENOUGH_CELLS = 1_000
_ENOUGH_ROWS = 30

_LINE = re.compile(r"[^\r\n]*(\r\n?|\n)|[^\r\n]+")
_DECIMAL_COMMA = re.compile(r"-?[\d. \xa0\u202f]*\d,\d+([eE][+-]?\d+)?")  # 2,5 or 1.234,5
_DECIMAL_POINT = re.compile(r"[+-]?\d*\.\d+([eE][+-]?\d+)?")  # 2.5 or .5e3
_COMMA_OR_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")  # 1,234
_BELOW_THOUSAND = re.compile(r"-?[1-9]\d{0,2}")  # 900


@dataclass(frozen=True, kw_only=True)
class Sample:
    """The first rows of a file, split at one separator.

    Attributes
    ----------
    separator
        The character between cells. A space stands for any run of white space.
    rows
        The cells of each row.
    lines
        The line on which each row starts, counted from 0. A quoted cell can span lines.
    """

    separator: str
    rows: list[list[str]]
    lines: list[int]

    @property
    def agreement(self) -> float:
        """The share of the rows that have the commonest number of cells, other than one cell."""
        widths = Counter(len(row) for row in self.rows if any(row))
        agreeing = max((count for width, count in widths.items() if width > 1), default=0)
        return agreeing / max(1, widths.total())


def sample_rows(text: str, *, whole: bool, known: Container[str] = ()) -> Sample:
    """Split a file's first lines at the separator that gives most of them the same length.

    Parameters
    ----------
    text
        The start of the file.
    whole
        Whether that is all of the file. If not, its last line may be cut short, and is not used.
    known
        The names of columns and the categories that the caller expects.
    """
    matches = islice(_LINE.finditer(text), _SAMPLE_LINES + 1)
    lines = [match[0].rstrip("\r\n") + "\n" for match in matches]
    uses_last_line = len(lines) == 1 or (whole and len(lines) <= _SAMPLE_LINES)
    text = "".join(lines if uses_last_line else lines[:-1])

    samples = [
        _split(text, separator)
        for separator in _SEPARATORS
        if separator in text or separator == ","
    ]
    best = max(samples, key=_score)
    is_one_column = not best.agreement or (
        best.separator == " " and _spaces_are_inside_cells(best, lines, known)
    )
    return _split(text, ",") if is_one_column else best


def first_lines(text: str) -> list[str]:
    """Those of the first lines of `text` that are not blank, without their ends."""
    matches = islice(_LINE.finditer(text), _SAMPLE_LINES)
    return [match[0].rstrip("\r\n") for match in matches if match[0].strip()]


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one `line`, without padding. A `separator` is as in `Sample`."""
    if separator == " ":
        line = " ".join(line.split())
    cells = next(csv.reader([line], delimiter=separator)) if '"' in line else line.split(separator)
    return [cell.strip() for cell in cells]


def without_spare_separators(line: str, separator: str, width: int) -> str:
    """The `line` without any empty cells past its first `width`."""
    if not line.rstrip(" ").endswith(separator):
        return line
    spare = max(0, len(split_line(line, separator)) - width)
    return line.rstrip(" ").removesuffix(separator * spare)


def has_stray_semicolons(start: str, known: Container[str]) -> bool:
    """Whether lines at the `start` of a file end as `1,2,walk;` does, with no other semicolon.

    `known` is as for `sample_rows`.
    """
    lines = [line.rstrip() for line in first_lines(start)]
    ended = [line[:-1] for line in lines if line.endswith(";")]
    return (
        bool(ended)
        and 2 * sum(";" in line[:-1] for line in lines) < len(lines)
        and not all(map(_has_decimal_comma, ended))
        and not any(f"{line.rpartition(',')[2].strip()};" in known for line in ended)
    )


def _score(sample: Sample) -> float:
    return sample.agreement * (1 - _PENALTIES.get(sample.separator, 0))


def _spaces_are_inside_cells(sample: Sample, lines: list[str], known: Container[str]) -> bool:
    """Whether a file that splits at spaces is one column, with lines like `Paris` and `New York`.

    It is if at least half of the lines have no space, or if a whole line is a known name or value.
    """
    single_words = sum(len(row) == 1 for row in sample.rows)
    if 2 * single_words >= len(sample.rows):
        return True
    return any(line.strip() in known for line in lines if line.strip())


def _split(text: str, separator: str) -> Sample:
    if separator == " ":
        text = single_spaced(text)
    reader = csv.reader(io.StringIO(text), delimiter=separator)

    rows = []
    lines = [0]
    cells = 0
    for row in reader:
        rows.append(row)
        lines.append(reader.line_num)
        cells += len(row)
        if cells > _ENOUGH_CELLS and len(rows) > _ENOUGH_ROWS:
            break
    return Sample(separator=separator, rows=rows, lines=lines)


def single_spaced(text: str) -> str:
    """`text` with one space between the words of each line, and none at the line's ends."""
    return "".join(" ".join(line.split()) + "\n" for line in io.StringIO(text, newline=None))


def decimal_mark(columns: list[set[str]], separator: str) -> str:
    """The decimal mark, "." or ",", of a file with this `separator`.

    `columns` has the distinct cells of each column in the first rows. Under a decimal comma, a
    cell such as 2.500 is refused, as it may be 2.5 or 2500. So the comma is also the safe answer
    where a point may group thousands.
    """
    cells = {cell.strip() for column in columns for cell in column}
    with_commas = [cell for cell in cells if _has_decimal_comma(cell)]

    # The mark in 2,5 can only be a decimal comma. That in 1,234 may group thousands.
    if not all(map(_COMMA_OR_THOUSANDS.fullmatch, with_commas)):
        return ","
    if separator == ",":
        return "."

    has_points = any(map(_has_decimal_point, cells))
    if separator == ";":
        # Semicolons are the custom where the comma is the decimal mark.
        return "." if has_points and not with_commas else ","
    return "," if not has_points and any(map(_points_group_thousands, columns)) else "."


def has_only_points(columns: Sequence[Column]) -> bool:
    """Whether `columns` that were read with decimal commas turn out to have points instead.

    That happens in a file with semicolons whose first 0.25 comes after many lines of 2.500.
    """
    texts = [text.strip() for column in columns for text in column.texts or ()]
    if not any(map(_has_decimal_point, texts)) or any(map(_has_decimal_comma, texts)):
        return False
    # In a column that was read as numbers, any fraction came from a decimal comma.
    return not any(column.texts is None and (column.values % 1 > 0).any() for column in columns)


def _has_decimal_comma(cell: str) -> bool:
    return "," in cell and bool(_DECIMAL_COMMA.fullmatch(cell))


def _has_decimal_point(cell: str) -> bool:
    """Whether the cell has a point that cannot group thousands: 0.25 has, but 2.500 has not."""
    return bool(_DECIMAL_POINT.fullmatch(cell)) and not POINT_OR_THOUSANDS.fullmatch(cell)


def _points_group_thousands(column: set[str]) -> bool:
    """Whether a column has cells like both 1.500 and 900.

    If 1.500 had three decimals, then 900 would have been written as 900.000.
    """
    cells = [cell.strip() for cell in column]
    has_ambiguous_point = any(map(POINT_OR_THOUSANDS.fullmatch, cells))
    return has_ambiguous_point and any(map(_BELOW_THOUSAND.fullmatch, cells))
