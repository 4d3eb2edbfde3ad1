"""Turn a capture of a serial port into a plain table.

    09:00:00.000 -> 31,ay:0.3       the monitor's time, and a line that was cut
    09:00:00.010 -> IMU ready       a message
    09:00:00.020 -> ax:0.1,ay:0.2   a row, here with a name for each value

Every line that is left out is named. None that the caller's model can read is left out.
"""

import csv
import io
import random
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby, islice, takewhile

import numpy as np

from hwmad.data.cells import is_number, is_word
from hwmad.data.columns import Hints, Table, quoted_row
from hwmad.data.kinds import looks_like_time
from hwmad.data.limits import check_shape
from hwmad.data.readers.dialect import (
    first_lines,
    sample_rows,
    split_line,
    without_spare_separators,
)
from hwmad.data.readers.heading import Heading, find_heading, usual_width
from hwmad.errors import HwmadError

# The Arduino IDE writes `09:00:00.000 -> `, PlatformIO `09:00:00.000 > `, and minicom brackets.
_TIME = re.compile(r"\d\d:\d\d:\d\d[.,\d]* -?>|\[[-\d ]*\d\d:\d\d:\d\d[.\d]*\] ")
_TIME_OR_ITS_END = re.compile(r"^([\d:.,]* ?-?>|\[?[-\d :.]*\]) ?")
_INVISIBLE = re.compile(r"\0|\x1b\[[\d;]*[mK]")  # A zero byte, or a terminal's colour code.
_NOISE = re.compile(r"[\0-\x08\x0e-\x19\x1b-\x1f\ufffd]")
_NO_HEADER = re.compile(rf"[:=]|^# |{_NOISE.pattern}")

_NAMED_NUMBER = re.compile(r"(?<![^\s,;|])([^\W\d][^\s,;|:=]*)\s*[:=]\s*[-+]?\.?\d")
_NAMED_CELL = re.compile(r"([^\W\d][^:=]*)[:=](.*)")
_SEPARATOR = re.compile(r"[,;|\t]")
_PADDED_COLON = re.compile(r"\s*([:=])\s*")
_DECIMAL_COMMA = re.compile(r"[:=]\s*-?\d+,\d+[;|\s]+[^\W\d]")
# A space parts cells after a number and before a name. So `sit down` is one cell.
_BETWEEN_CELLS = re.compile(r"[,;|\t]|(?<=\d) | (?=[^\s,;|:=]+[:=])")
_UNNAMED = "unnamed"

_LINES_NAMED = 8
_SAMPLE_LINES = 1000
_SAMPLE_ROWS = 100
_FEWEST_WHOLE_ROWS = 3
_FEWEST_ROWS_FOR_CUT_LABEL = 20

_Lines = dict[int, str]
"""The text of each line by its number."""


@dataclass(frozen=True, kw_only=True)
class Log:
    """A log as a plain table.

    Attributes
    ----------
    lines
        The table's lines, by their numbers in the log.
    left_out
        The log's other lines.
    restarts
        The number of a line in each place where samples were lost, as at a reset.
    has_names
        Whether the first line is a header that was made of the values' names.
    notes
        Sentences for the user.
    """

    lines: _Lines
    left_out: _Lines
    restarts: list[int]
    has_names: bool = False
    notes: tuple[str, ...] = ()


def looks_like_log(start: str, hints: Hints) -> bool:
    """Whether the `start` of a file has a monitor's times, names before its values, or noise."""
    lines = first_lines(start)
    return _has_times(lines) or _has_names(lines, hints) or any(map(_NOISE.search, lines))


def has_stray_lines(table: Table) -> bool:
    """Whether a `table` that was read as it stands has its header, or a message, among its rows."""
    # Such a line turns every column into text, but for an empty one that a last separator makes.
    *others, last = table.columns
    if any(column.texts is None for column in others):
        return False
    columns = others if others and last.blank().all() else [*others, last]
    last = columns[-1]
    if table.header and last.name in map(str.strip, last.texts or ()):
        return True
    word_rows = [column.numbers.word_rows for column in columns]
    fewest = min(word_rows, key=len)
    is_rare = 0 < 2 * len(fewest) < len(table.rows)
    return is_rare and bool(np.all([np.isin(fewest, rows) for rows in word_rows], axis=0).any())


def read_log(source: str, text: str, hints: Hints) -> Log:
    """The table in the `text` of the log `source`. The `hints` say which rows must stay."""
    text = _INVISIBLE.sub("", text)
    texts = text.rstrip("\n").split("\n")
    notes = []
    if _has_times(first_lines(text)):
        texts = [_TIME_OR_ITS_END.sub("", line) for line in texts]
        notes.append("The serial monitor's time at the start of each line is left out.")

    lines = dict(enumerate(texts, 1))
    if _has_names([line for line in texts[:_SAMPLE_LINES] if line.strip()], hints):
        log = _named_rows(source, lines, hints)
    else:
        log = _plain_rows(source, lines, hints)

    if log.left_out:
        first = min(log.left_out)
        notes.append(
            f"Lines left out, as cut short, messages or repeated headers: {_ranges(log.left_out)}. "
            f"The first is {log.left_out[first][:60]!r}."
        )
    return replace(log, notes=(*notes, *log.notes))


def without_cut_labels(table: Table, hints: Hints) -> Table:
    """The `table` without a last row that ends in `sha` below rows that end in `shake`.

    The same goes for a first row that starts with `ake`. The `hints` say which rows must stay.
    """
    count = len(table.rows)
    if count < _FEWEST_ROWS_FOR_CUT_LABEL:
        return table
    stays = np.ones(count, dtype=bool)
    notes = list(table.notes)
    ends = ((0, table.columns[0], str.endswith), (-1, table.columns[-1], str.startswith))
    for row, column, holds in ends:
        part = column.text(row)
        if column.texts is None or not is_word(part):
            continue
        counts = np.bincount(column.values)
        labels = [column.texts[index].strip() for index in np.flatnonzero(counts > 2).tolist()]
        cells = [each.text(row) for each in table.columns]
        is_new = counts[column.values[row]] == 1 and part not in labels
        is_cut = is_new and any(holds(label, part) for label in labels)
        if is_cut and hints.model_reads(table.names, cells) == "no":
            stays[row] = False
            notes.append(
                f"Left out, as cut short: data row {table.rows[row]} ({quoted_row(cells)})."
            )
    return table if stays.all() else replace(table.take(stays), notes=tuple(notes))


def _has_times(lines: list[str]) -> bool:
    return 2 * sum(bool(_TIME.match(line)) for line in lines) > len(lines)


def _runs(lines: _Lines) -> list[list[int]]:
    """The numbers of the `lines`, in runs of consecutive ones."""
    # Within a run, a number and its place in the list rise together.
    runs = groupby(enumerate(sorted(lines)), lambda pair: pair[1] - pair[0])
    return [[number for _, number in run] for _, run in runs]


def _ranges(lines: _Lines) -> str:
    """Such as "1, 40-52, 97"."""
    runs = _runs(lines)
    shown = runs[:_LINES_NAMED]
    text = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in shown)
    more = len(lines) - sum(map(len, shown))
    return f"{text} and {more:,} more" if more else text


def _has_names(lines: list[str], hints: Hints) -> bool:
    """Whether most lines are like `ax:0.1,ay:0.2`, and are no table with cells such as `k=3`."""
    named = [line for line in lines if _NAMED_NUMBER.search(line)]
    if 2 * len(named) <= len(lines):
        return False
    line = named[len(named) // 2]
    names = _NAMED_NUMBER.findall(line)
    cells = [cell.strip() for cell in _SEPARATOR.split(line)]
    top = [cell.strip() for cell in _SEPARATOR.split(lines[0])]

    has_categories = any(_NAMED_NUMBER.match(cell) and cell in hints.values for cell in cells)
    has_header = len(top) == len(cells) > 1 and not re.search("[:=]", lines[0])
    if '"' in line or has_categories or (has_header and set(top).isdisjoint(names)):
        return False
    # One name may lead three axes, as in `acc:1,2,3,gyro:4,5,6,idle`.
    most_cells = 2 if len(names) == 1 else 4 * len(names)
    return len(_named_cells(line, has_decimal_commas=False)) <= most_cells


def _named_cells(line: str, has_decimal_commas: bool) -> dict[str, str]:
    """The cells of a line by their names. Those that have none are `unnamed1`, `unnamed2`..."""
    line = _PADDED_COLON.sub(r"\1", line)
    if has_decimal_commas:
        line = line.replace(",", ".")
    parts = _BETWEEN_CELLS.split(line) if _SEPARATOR.search(line) else line.split()

    cells: dict[str, str] = {}
    unnamed = 0
    for part in filter(None, map(str.strip, parts)):
        if match := _NAMED_CELL.fullmatch(part):
            name, part = match.groups()
            while name in cells:  # As in `Accel X:1 Gyro X:2`.
                name += "_"
        else:
            unnamed += 1
            name = f"{_UNNAMED}{unnamed}"
        cells[name] = part
    return cells


def _named_rows(source: str, lines: _Lines, hints: Hints) -> Log:
    """A log with a name before each value, as CSV. A name that a line lacks is a missing value."""
    lines = {number: line for number, line in lines.items() if line.strip()}
    sample = list(lines.values())[:_SAMPLE_LINES]
    has_decimal_commas = 2 * sum(bool(_DECIMAL_COMMA.search(line)) for line in sample) > len(sample)
    rows = {number: _named_cells(line, has_decimal_commas) for number, line in lines.items()}
    layouts = Counter(tuple(cells) for cells in rows.values())
    # In a tie the longer wins, as the other may have been cut.
    usual = max(layouts, key=lambda layout: (layouts[layout], len(layout)))
    usual_names = {name for name in usual if not name.startswith(_UNNAMED)}

    # Another name is a column too if it comes with the usual ones. A broken name does not recur.
    uses: Counter[str] = Counter()
    for layout, count in layouts.items():
        if usual_names.intersection(layout):
            uses.update({name: count for name in layout if not name.startswith(_UNNAMED)})
    others = [name for name, count in uses.items() if count > 2 or name in hints.names]
    names = (*(name for name in others if name not in usual), *usual)
    check_shape(source, len(rows), len(names))

    ends = (min(lines), max(lines))
    table = {0: _csv_line(names)}
    left_out = {}
    for number, cells in rows.items():
        row = [cells.get(name, "") for name in names]
        has_values = not usual_names.isdisjoint(cells)
        is_cut = number in ends and not all(map(cells.get, usual))
        is_broken = not cells.keys() <= set(names) or _NOISE.search(lines[number])
        if has_values and (not (is_cut or is_broken) or hints.model_reads(names, row) != "no"):
            table[number] = _csv_line(row)
        else:
            left_out[number] = lines[number]

    repeats = Counter(tuple(rows[number]) for number in left_out)
    for number, line in left_out.items():
        if _NAMED_NUMBER.search(line) and repeats[tuple(rows[number])] > max(2, len(table) / 3):
            raise HwmadError(
                f"{source}, line {number}: many lines are like {line[:60]!r}, and have other names "
                "than the rest. Print all the values of a sample on one line"
            )
    restarts = [
        run[0] for run in _runs(left_out) if run[1:] or not usual_names.isdisjoint(rows[run[0]])
    ]
    return Log(lines=table, left_out=left_out, restarts=restarts, has_names=True)


def _csv_line(cells: list[str] | tuple[str, ...]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(cells)
    return line.getvalue()


@dataclass(frozen=True, kw_only=True)
class _Usual:
    """What most lines of a plain log are like.

    Attributes
    ----------
    separator, width
        The character between their cells, and the number of those.
    is_numeric
        Whether half of their cells are numbers. Only then can a message be told from a row.
    words, most_words
        The words that stand beside those numbers, such as labels, and the most in one row.
    """

    separator: str
    width: int
    is_numeric: bool
    words: frozenset[str]
    most_words: int

    def cells(self, line: str) -> list[str]:
        return split_line(line, self.separator)

    def is_message(self, line: str) -> bool:
        cells = self.cells(line)
        if len(cells) != self.width and (line.startswith("# ") or _NOISE.search(line)):
            return True
        if not self.is_numeric:
            return False
        words = _words(cells)
        if not self.words.isdisjoint(words):
            return False
        # Split at its spaces, a sentence often has a number among its words.
        if self.separator == " " and len(words) > max(1, self.most_words):
            return True
        may_be_row = len(cells) == self.width and any(map(_is_reading, cells))
        return 2 * len(words) > len(cells) and not may_be_row


def _words(cells: list[str]) -> list[str]:
    return [cell for cell in cells if not _is_reading(cell) and is_word(cell)]


def _is_reading(cell: str) -> bool:
    return is_number(cell) or looks_like_time(cell)


def _usual(lines: _Lines, hints: Hints) -> _Usual:
    # The sample is drawn from all over the log, as its start may be nothing but messages. A line
    # with an open quote would take in the lines after it.
    texts = [line for line in lines.values() if line.strip() and line.count('"') % 2 == 0]
    text = "\n".join(random.Random(0).sample(texts, min(len(texts), _SAMPLE_ROWS)))
    sample = sample_rows(text, whole=True, known=hints.values.union(hints.names))
    rows = [[cell.strip() for cell in row] for row in sample.rows if any(row)]
    width = usual_width(rows or [[""]])
    numeric = [row for row in rows if 2 * sum(map(_is_reading, row)) >= len(row) == width]
    # A separator at the end of every row makes no column.
    separator = sample.separator
    full = (line for line in lines.values() if line.count(separator) == width - 1)
    if separator != " " and {line.rstrip(" ")[-1:] for line in full} == {separator}:
        width -= 1
    return _Usual(
        separator=separator,
        width=width,
        is_numeric=2 * len(numeric) > len(rows),
        words=frozenset(word for row in numeric for word in _words(row)),
        most_words=max((len(_words(row)) for row in numeric), default=0),
    )


def _plain_rows(source: str, lines: _Lines, hints: Hints) -> Log:
    """A log of plain rows, without what interrupts them. A faulty row stays, to be refused."""
    usual = _usual(lines, hints)
    if usual.width > 1:  # In a table of one column, an empty line is a row.
        lines = {
            number: without_spare_separators(line, usual.separator, usual.width)
            for number, line in lines.items()
            if line.strip(" \t\x1a")
        }
    messages = {number for number, line in lines.items() if usual.is_message(line)}
    ragged = {number for number, line in lines.items() if len(usual.cells(line)) != usual.width}
    has_cells_of_several_lines = any(
        line.count('"') % 2 for number, line in lines.items() if number not in messages
    )
    if has_cells_of_several_lines or len(lines) - len(ragged) < _FEWEST_WHOLE_ROWS:
        return Log(lines=lines, left_out={}, restarts=[])

    heading, above = _heading(source, lines, usual, messages, hints)
    copies = {number for number, line in lines.items() if tuple(usual.cells(line)) in above}
    odd = (messages | ragged | copies) - set(above.values())
    runs = [list(run) for is_odd, run in groupby(lines, odd.__contains__) if is_odd]
    first, last = min(lines), max(lines)

    left_out = {}
    restarts = []
    notes = []
    for run in runs:
        # A capture may start or stop within a line. A reset may cut one on each of its sides.
        pieces = [number for number in run if number in ragged and number not in messages]
        most_pieces = 2 if len(run) > len(pieces) else int(first in run or last in run)
        for number in run:
            cells = usual.cells(lines[number])
            padding = [""] * (usual.width - len(cells))
            row = padding + cells if number == first else cells + padding
            is_readable = hints.model_reads(heading.names, row) != "no"
            if number not in pieces:  # It is a message, or a header.
                is_row = number not in ragged and (is_readable or _renames(cells, heading))
                can_go = number in copies or not is_row
            elif is_readable and number == last:
                lines[number] += usual.separator * len(padding)  # It may only lack its label.
                notes.append(f"Line {last} is short, and its last cells are read as missing.")
                can_go = False
            else:
                can_go = bool(padding) and len(pieces) <= most_pieces and not is_readable
            if can_go:
                left_out[number] = lines[number]
        # A lone message, such as `battery low`, loses no samples. A header means a reset.
        if pieces or run[1:] or run[0] not in ragged:
            restarts.append(run[0])

    kept = {number: line for number, line in lines.items() if number not in left_out}
    return Log(lines=kept, left_out=left_out, restarts=restarts, notes=tuple(notes))


def _heading(
    source: str, lines: _Lines, usual: _Usual, messages: set[int], hints: Hints
) -> tuple[Heading, dict[tuple[str, ...], int]]:
    """The table's heading, and the number of each of its lines by the line's cells."""
    # A boot loader's `load:0x3fff0018,len:4` is no header.
    candidates = (
        (number, usual.cells(line))
        for number, line in lines.items()
        if not (number in messages and _NO_HEADER.search(line))
    )
    start = dict(islice(candidates, _SAMPLE_LINES))
    whole = {number: cells for number, cells in start.items() if len(cells) == usual.width}
    heading = find_heading(source, list(whole.values())[:_SAMPLE_ROWS], hints)
    above = list(whole.items())[: heading.start]

    # Without this, the first sound row would be blamed, or a faulty header be left out.
    for number, cells in takewhile(lambda line: line[0] not in whole, start.items()):
        is_parted = usual.separator != " " or not set(cells).isdisjoint(hints.names)
        is_all_words = len(cells) > 1 and all(is_word(cell) for cell in cells if cell)
        is_faulty = is_all_words if number in messages else len(cells) > usual.width
        if is_faulty and not heading.header and (is_parted or number not in messages):
            raise HwmadError(
                f"{source}, line {number} has {len(cells)} cells where the rows have "
                f"{usual.width}: {lines[number][:60]!r}. If it is the header, give it one name for "
                "each column. If not, remove it"
            )
    return heading, {tuple(cells): number for number, cells in reversed(above)}


def _renames(cells: list[str], heading: Heading) -> bool:
    """Whether the `cells` are another header, below which the columns may mean something else."""
    return heading.header and not set(cells).isdisjoint(heading.names)
