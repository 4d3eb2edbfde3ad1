"""Find where a table starts among the first rows of a file, and what its columns are called.

Any of these three kinds of row may stand above the data:

    Weekly export          titles
    site,depth,label       the header
    -,mm,-                 a row of units
    north,3.5,good

A row that the caller's model can read is never left out. It is data, or the file is refused.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from hwmad.data.cells import category_name, find_names, is_number, is_word, parse_number
from hwmad.data.columns import Hints, Readable, position_names, quoted_row
from hwmad.data.limits import check_shape
from hwmad.errors import HwmadError

_MOST_TITLE_ROWS = 20
_ROWS_SHOWN = 3
# A pattern in fewer rows of data than this may be chance.
_FEWEST_ROWS_FOR_PATTERN = 10

Row = list[str]


@dataclass(frozen=True, kw_only=True)
class Heading:
    """What stands above a table's data.

    Attributes
    ----------
    start
        The index of the row at which the data begins.
    names
        The columns' names. A column that has none is named by its position.
    header
        Whether the names come from a header.
    notes
        Sentences on the rows that were left out, and on a header that is only a guess.
    """

    start: int
    names: tuple[str, ...]
    header: bool
    notes: tuple[str, ...] = ()


class _TopCell(NamedTuple):
    """A cell of the table's first row, and the distinct cells below it."""

    text: str
    below: set[str]


def find_heading(source: str, sample: list[Row], hints: Hints) -> Heading:
    """The heading of the file `source`, from a `sample` of its first rows and the `hints`."""
    # Blank rows have no part in the guesses. `indices` leads back to the rows of the sample.
    indices = [index for index, row in enumerate(sample) if any(map(str.strip, row))]
    if not indices:
        raise HwmadError(f"{source} is empty: give a table with a row for each sample")
    rows = [[cell.strip() for cell in sample[index]] for index in indices]
    width = usual_width(rows)
    check_shape(source, 0, width)

    top = _count_titles(rows, width)
    below = _without_repeated_header(rows[top], rows[top + 1 :])
    has_known_names = _has_known_names(rows[top], below, hints)
    header = hints.header
    if header is None:
        header = has_known_names or _looks_like_header(rows[top], below, hints)
    is_sure_header = header and (has_known_names or bool(hints.header))
    if not is_sure_header:
        top, header = _checked_against_model(source, rows, top, header, hints)

    notes = [f"Left out, as a title: {_quoted_rows(rows[:top])}."] if top else []
    first = rows[top]
    body = rows[top + 1 :]
    if not header:
        start = indices[top - 1] + 1 if top else 0
        names = position_names(len(first))
        return Heading(start=start, names=names, header=False, notes=tuple(notes))

    if not is_sure_header and not _is_words_above_numbers(first, body):
        notes.append(
            f"The row {quoted_row(first)} is taken as the header. If it is data, give --no-header."
        )
    if _has_unnamed_row_names(first, body, width):
        first = ["", *first]
    defaults = position_names(len(first))
    names = tuple(cell or default for cell, default in zip(first, defaults, strict=True))

    last_heading_row = top
    if _starts_with_units(body) and body[0] != first:
        readable = hints.model_reads(names, body[0])
        if _may_leave_out(source, body[0], readable, "a row of units"):
            notes.append(f"Left out, as a row of units: {quoted_row(body[0])}.")
            last_heading_row += 1
    start = indices[last_heading_row] + 1
    return Heading(start=start, names=names, header=True, notes=tuple(notes))


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells in a row. In a tie the lower rows win, as titles come first."""
    [(width, _)] = Counter(map(len, reversed(rows))).most_common(1)
    return width


def _without_repeated_header(first: Row, body: list[Row]) -> list[Row]:
    """The `body` without its copies of the `first` row, if those may be a header that comes again.

    They may if they are few, and share no cell with the other rows.
    """
    others = [row for row in body if row != first]
    copies = len(body) - len(others)
    if not copies or any(cell.text in cell.below for cell in _top_cells(first, others)):
        return body
    rows_for_each_copy = 2 if _is_words_above_numbers(first, others) else 20
    return others if rows_for_each_copy * copies <= len(others) else body


def _checked_against_model(
    source: str, rows: list[Row], top: int, header: bool, hints: Hints
) -> tuple[int, bool]:
    """Correct the guesses, so that they leave out no row that the model can read.

    The guesses are `top`, the index of the table's first row, and whether that is a `header`.
    For example, `sum,,,` looks like a title, but it is data to a model with the category `sum`.
    """

    def readable(row: Row) -> Readable:
        return hints.model_reads(position_names(len(row)), row)

    for index, title in enumerate(rows[:top]):
        if not _may_leave_out(source, title, readable(title), "a title"):
            return index, False
    if header and readable(rows[top]) != "no":
        raise HwmadError(
            f"{source}: the row {quoted_row(rows[top])} may be the header, or data. "
            "Give --header or --no-header"
        )
    return top, header


def _may_leave_out(source: str, row: Row, readable: Readable, looks_like: str) -> bool:
    """Whether the model cannot read the row. If that is in doubt, the file is refused."""
    if readable == "perhaps":
        raise HwmadError(
            f"{source}: the row {quoted_row(row)} may be {looks_like}, or data with values that "
            "the model does not know. Remove it, or move it further down"
        )
    return readable == "no"


def _quoted_rows(rows: list[Row]) -> str:
    shown = ", ".join(map(quoted_row, rows[:_ROWS_SHOWN]))
    if len(rows) > _ROWS_SHOWN:
        return f"{shown} and {len(rows) - _ROWS_SHOWN} more rows below those"
    return shown


def _filled(row: Row) -> Row:
    return [cell for cell in row if cell]


def _count_titles(rows: list[Row], width: int) -> int:
    """How many rows stand above the table.

    A title starts with a word. So a short first row such as `1,2` is not one, and is later
    reported as having too few cells.
    """
    usually_filled = median(len(_filled(row)) for row in rows)
    top = 0
    while top + 1 < len(rows) and _is_plain_title(rows[top], width, usually_filled):
        top += 1

    for index in range(top + 1, min(len(rows) - 1, _MOST_TITLE_ROWS)):
        if _is_header_below_titles(rows[top:index], rows[index], rows[index + 1], width):
            return index
    return top


def _is_plain_title(row: Row, width: int, usually_filled: float) -> bool:
    """Whether the row is a title on its face: `# rate: 5`, `Weekly export` or `Weekly export,,,`.

    The last form counts only if most rows fill more than two cells. Otherwise it may well be
    data with a missing value.
    """
    cells = _filled(row)
    if not is_word(cells[0]):
        return False
    if len(row) != width:
        return len(cells) == 1 or cells[0].startswith("#")
    return len(cells) == 1 and usually_filled > 2


def _is_header_below_titles(above: list[Row], row: Row, below: Row, width: int) -> bool:
    """Whether the row is the header, which shows that the rows above it are titles.

    This finds titles of several cells, such as `Exported:,2024,,`, and names of groups of columns,
    such as `Inputs,,,Output`. The header is a fuller row of words, with numbers just below it.
    """
    cells = _filled(row)
    if len(row) != width or not all(map(is_word, cells)) or not any(map(is_number, below)):
        return False
    for title in above:
        title_cells = _filled(title)
        is_sparser = len(title) != width or len(title_cells) < len(cells)
        if not (is_sparser and is_word(title_cells[0])):
            return False
    return True


def _top_cells(first: Row, body: list[Row]) -> list[_TopCell]:
    """The cells of the first row that are not missing values, each with the cells below it."""
    return [
        _TopCell(text, {row[index] for row in body if index < len(row)})
        for index, text in enumerate(first)
        if category_name(text)
    ]


def _possible_names(cells: list[_TopCell], hints: Hints) -> list[_TopCell]:
    """The words that their columns hold nowhere else, and that are no known category or class."""
    return [
        cell
        for cell in cells
        if is_word(cell.text) and cell.text not in cell.below and cell.text not in hints.values
    ]


def _has_known_names(first: Row, body: list[Row], hints: Hints) -> bool:
    """Whether the row has a name that the caller expects, such as `quality` in --target quality.

    A row that consists of such names alone counts even if they are numbers, as in `400,410,425`.
    """
    if len(set(first)) == len(first) and set(first) <= set(hints.names):
        return True
    words = [cell.text for cell in _possible_names(_top_cells(first, body), hints)]
    return any(index >= 0 for index in find_names(words, hints.names))


def _is_words_above_numbers(first: Row, body: list[Row]) -> bool:
    """Whether the row is all words and a column below it has numbers, as with `a,y` over `1,no`.

    Such a row cannot be data, so the user needs no note that it was taken as the header.
    """
    cells = _top_cells(first, body)
    has_numbers_below = any(any(map(is_number, cell.below)) for cell in cells)
    return has_numbers_below and all(is_word(cell.text) for cell in cells)


def _looks_like_header(first: Row, body: list[Row], hints: Hints) -> bool:
    """Let each column vote: a word that it holds nowhere else is a name, and all else is data.

    So `colour,size` above `red,big` is a header, but `red,big` above `red,small` is not.
    """
    cells = _top_cells(first, body)
    names = _possible_names(cells, hints)
    if 2 * len(names) > len(cells):
        return True
    if _has_numbers_as_names(cells, names, len(body)):
        return True

    # A word above nothing but numbers breaks a tie, as in `size,2024` over `1,2`. With fewer
    # votes than half, the row is data with a stray word in it.
    is_tie = 2 * len(names) == len(cells)
    return is_tie and any(name.below and all(map(is_number, name.below)) for name in names)


def _has_numbers_as_names(cells: list[_TopCell], names: list[_TopCell], body_rows: int) -> bool:
    """Whether the first row names its columns with rising numbers.

    They may be years or wavelengths beside the name of the labels, as in `400,410,425,430,y`.
    Or they may be positions, as in the `0,1,2` that pandas writes for unnamed columns.
    """
    numbers = [parse_number(cell.text) or 0 for cell in cells if not is_word(cell.text)]
    steps = {after - before for before, after in pairwise(numbers)}
    are_rising = bool(steps) and min(steps) > 0
    if body_rows < _FEWEST_ROWS_FOR_PATTERN or not are_rising:
        return False

    # The values in a column of labels repeat. Two or three numbers could rise by chance, so
    # those must be consecutive.
    has_label_name = any(2 * len(name.below) < body_rows for name in names)
    if has_label_name and (steps == {1} or len(numbers) > 3):
        return True

    # A short row such as 0,1,2 may be data, if each of its values comes again below.
    are_positions = len(numbers) > 2 and numbers == list(range(len(cells)))
    is_unlike_data = len(numbers) > 4 or any(cell.text not in cell.below for cell in cells)
    return are_positions and is_unlike_data


def _has_unnamed_row_names(header: Row, body: list[Row], width: int) -> bool:
    """Whether the rows start with a distinct name that has no cell in the header.

    R writes tables in that way: `x y` above `r1 0 1`.
    """
    if len(header) + 1 != width or len(body) < _FEWEST_ROWS_FOR_PATTERN:
        return False
    if not any(row[-1] for row in body):
        return False  # The rows only end in a separator.
    row_names = {row[0] for row in body if len(row) == width}
    return len(row_names) == len(body)


def _starts_with_units(body: list[Row]) -> bool:
    """Whether the first row below the header gives units, as `-,°C,mm` does over `north,21.5,3`.

    Such a row has no number. Above each of several columns of numbers, it has a word, a dash or
    nothing.
    """
    if len(body) < 3 or any(map(is_number, body[0])):
        return False
    above_numbers = [
        cell for cell, *below in zip(*body[:3], strict=False) if all(map(is_number, below))
    ]
    if len(above_numbers) < 2:
        return False

    if units := [cell for cell in above_numbers if cell not in ("-", "")]:
        return all(map(is_word, units))
    # In a row that holds any other value, such as `north,-,-`, dashes are missing numbers.
    return set(body[0]) <= {"-", ""}
