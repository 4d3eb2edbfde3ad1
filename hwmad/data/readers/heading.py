"""Find where a table starts among the first rows of a file, and what its columns are called."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from hwmad.data.cells import find, is_word, parse_number, spelling
from hwmad.data.columns import Hints, Reading, position_names, quoted_row
from hwmad.data.limits import check_shape
from hwmad.errors import HwmadError

_MOST_TITLE_ROWS = 20
_ROWS_SHOWN = 3

Row = list[str]


@dataclass(frozen=True)
class Heading:
    """The data begins at row `start`, counted from 0. A column that the header leaves unnamed has its position's.

    `notes` name the rows above it that were left out, and a header that is only a guess.
    """

    start: int
    names: tuple[str, ...]
    header: bool
    notes: tuple[str, ...] = ()


def find_heading(source: str, sample: list[Row], hints: Hints) -> Heading:
    """A row that the caller's model can read is never passed over: it is data, or else the file is refused."""
    places = [place for place, row in enumerate(sample) if any(map(str.strip, row))]
    if not places:
        raise HwmadError(f"{source} is empty: give a table with a row for each sample")
    rows = [[cell.strip() for cell in sample[place]] for place in places]
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    check_shape(source, 0, width)

    top = _titles(rows, width)
    header = hints.header
    is_named = _has_known_names(rows[top], rows[top + 1 :], hints)
    if header is None:
        header = is_named or _looks_like_header(rows[top], rows[top + 1 :], hints)
    if not (header and is_named):
        top, header = _settled_by_model(source, rows, top, header, hints)
    notes = [f"Left out, as a title: {_some(rows[:top])}."] if top else []
    first, body = rows[top], rows[top + 1 :]
    if not header:
        return Heading(
            places[top - 1] + 1 if top else 0, position_names(len(first)), False, tuple(notes)
        )

    if not (hints.header or is_named or _heads_numbers(first, body)):
        notes.append(
            f"The row {quoted_row(first)} is taken as the header. If it is data, give --no-header."
        )
    if (
        len(first) + 1 == width
        and len({row[0] for row in body if len(row) == width}) == len(body) > 9
    ):
        first = ["", *first]  # R writes no name above its row names.
    names = tuple(
        cell or name for cell, name in zip(first, position_names(len(first)), strict=True)
    )

    has_units = _holds_units(body) and _is_passed_over(
        source, body[0], hints.reads(names, body[0]), "a row of units"
    )
    if has_units:
        notes.append(f"Left out, as a row of units: {quoted_row(body[0])}.")
    return Heading(places[top + has_units] + 1, names, True, tuple(notes))


def _settled_by_model(
    source: str, rows: list[Row], top: int, header: bool, hints: Hints
) -> tuple[int, bool]:
    """The first row of the table and whether it is a header, once no row that the model can read is guessed away."""
    if hints.header:
        return top, True
    for index, row in enumerate(rows[:top]):
        if not _is_passed_over(source, row, hints.reads(position_names(len(row)), row), "a title"):
            return index, False
    if header and hints.reads(position_names(len(rows[top])), rows[top]) != "no":
        raise HwmadError(
            f"{source}: the row {quoted_row(rows[top])} may be the header, or data. Give --header or --no-header"
        )
    return top, header


def _is_passed_over(source: str, row: Row, reading: Reading, looks_like: str) -> bool:
    if reading == "perhaps":
        raise HwmadError(
            f"{source}: the row {quoted_row(row)} may be {looks_like}, or data with values that the model does not "
            "know. Remove it, or move it further down"
        )
    return reading == "no"


def _some(rows: list[Row]) -> str:
    more = (
        f" and {len(rows) - _ROWS_SHOWN} more rows below those" if len(rows) > _ROWS_SHOWN else ""
    )
    return ", ".join(map(quoted_row, rows[:_ROWS_SHOWN])) + more


def _titles(rows: list[Row], width: int) -> int:
    """How many rows stand above the table. A short first row of data is not one: it is reported as ragged."""
    filled = [[cell for cell in row if cell] for row in rows]
    top = 0
    while top + 1 < len(rows) and is_word(filled[top][0]):
        comment = filled[top][0].startswith("#") and len(rows[top]) != width
        lone = len(filled[top]) == 1 and (len(rows[top]) != width or median(map(len, filled)) > 2)
        if not (comment or lone):
            break
        top += 1
    # Longer titles, and names of groups of columns, show by the fuller row of words that heads the numbers.
    wordy = [all(map(is_word, cells)) for cells in filled]
    for below in range(top + 1, min(len(rows) - 1, _MOST_TITLE_ROWS)):
        above = range(top, below)
        sparser = all(
            len(rows[each]) != width or len(filled[each]) < len(filled[below]) for each in above
        )
        heads_numbers = (
            len(rows[below]) == width and wordy[below] and any(map(_is_number, filled[below + 1]))
        )
        if heads_numbers and sparser and all(is_word(filled[each][0]) for each in above):
            return below
    return top


def _is_number(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and not is_word(cell)


def _cells_above(first: Row, body: list[Row]) -> list[tuple[str, set[str]]]:
    """Each cell of the first row that holds something, with the cells of its column."""
    below = [{row[index] for row in body if index < len(row)} for index in range(len(first))]
    return [(cell, column) for cell, column in zip(first, below, strict=True) if spelling(cell)]


def _possible_names(
    columns: list[tuple[str, set[str]]], hints: Hints
) -> list[tuple[str, set[str]]]:
    """Those whose first cell is a word that the column holds nowhere else."""
    return [
        (cell, column)
        for cell, column in columns
        if is_word(cell) and cell not in column | hints.values
    ]


def _has_known_names(first: Row, body: list[Row], hints: Hints) -> bool:
    """Whether the row holds the names of the model's columns, or one that the user gave."""
    if len(set(first)) == len(first) and set(first) <= set(hints.names):
        return True
    words = [cell for cell, _ in _possible_names(_cells_above(first, body), hints)]
    return max(find(words, hints.names), default=-1) >= 0


def _heads_numbers(first: Row, body: list[Row]) -> bool:
    """A row of words above a column of numbers cannot be data."""
    columns = _cells_above(first, body)
    return all(is_word(cell) for cell, _ in columns) and any(
        any(map(_is_number, column)) for _, column in columns
    )


def _looks_like_header(first: Row, body: list[Row], hints: Hints) -> bool:
    """Each column votes: a word that it holds nowhere else is a name, and anything else is data."""
    columns = _cells_above(first, body)
    named = _possible_names(columns, hints)
    if 2 * len(named) > len(columns):
        return True
    # Names can be numbers that rise: positions, or years and wavelengths beside the name of the label.
    numbers = [parse_number(cell) or 0 for cell, _ in columns if not is_word(cell)]
    steps = {after - before for before, after in pairwise(numbers)}
    if len(body) > 9 and steps and min(steps) > 0:
        beside_label = any(2 * len(column) < len(body) for _, column in named) and (
            steps == {1} or len(numbers) > 3
        )
        foreign = len(numbers) > 4 or any(cell not in column for cell, column in columns)
        if beside_label or (numbers == list(range(len(columns))) and len(numbers) > 2 and foreign):
            return True
    # A word above numbers is a name, unless most of the row is data: then it is a stray word.
    return 2 * len(named) == len(columns) and any(
        column and all(map(_is_number, column)) for _, column in named
    )


def _holds_units(body: list[Row]) -> bool:
    """Whether the first row below the header has a word, a dash or nothing above each of several columns of numbers."""
    if len(body) < 3 or any(map(_is_number, body[0])):
        return False
    above_numbers = [
        cell for cell, *rest in zip(*body[:3], strict=False) if all(map(_is_number, rest))
    ]
    units = [cell for cell in above_numbers if cell not in ("-", "")]
    # Dashes alone, in a row that holds any other value, are missing numbers.
    says_units = all(map(is_word, units)) if units else set(body[0]) <= {"-", ""}
    return len(above_numbers) > 1 and says_units
