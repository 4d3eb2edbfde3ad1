"""Tell what a training column holds: numbers, categories, or only its rows' names or order."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hwmad.data.cells import is_word, spelling_key
from hwmad.data.columns import Column, Table, position_names

ColumnKind = Literal["numbers", "categories", "identifiers", "empty"]

FEW_CLASSES = 12
"""A column with up to this many values may hold classes, whatever those values are."""

_FEW_VALUES = 16
# In fewer rows than this, the values may be in order by chance.
_FEWEST_ROWS_FOR_ORDER = 20
# The values of a column are distinct if there are at least this many for each row.
_DISTINCT_SHARE = 0.9
# A value from here up may be a Unix time: this one was in 2001.
_UNIX_TIME = 1e9

# A column with one of these names is taken for the target, wherever it stands.
_TARGET_NAMES = ("label", "labels", "class", "target")
# A header such as "id", "patient_id", "userID", "Unnamed: 0", "Sample code number" or "#".
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|idx)|index|row|unnamed: 0"
    r"|(sample|row|serial|case|record)[ _.a-z]*(no\.?|number))"
    r"|.*[a-z]I[dD]|#"
)
# A header such as "t", "time (s)", "start_date" or "frame".
_TIME_NAME = re.compile(
    r"(?i)(.*[ _.-])?(t|ts|time|timestamp|date|datetime|epoch|uptime|elapsed|ticks?|millis|micros"
    r"|ms|secs?|seconds|counter|seq|sequence|frame|sample)([ _.(\[-].*)?"
)
# A cell that starts like 2024-03-01, 1/3/24 or 09:15.
_DATE_OR_TIME = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d|\d\d?:\d\d")
# A cell such as "$1,200", "5 kg", "30 km/h", "12%" or "(40)".
_NUMBER_WITH_UNIT = re.compile(r"[($€£¥ +-]*\d[\d.,' ]*(\s*[^\W\d]{1,6}(/\w{1,3})?|\s*[%)€°-]\w?)?")
# A number with something around it that marks it as one: "T=4", "[12]", "v2.5" or "1.5e3 rpm".
_MARKED_NUMBER = re.compile(
    r"[^\d]*([=:(\[<>~]\s*[-+]?\d[\d.,]*|\d*\.\d+(e[-+]?\d+)?)[^\d]*|[-+]?\d+ ?[^\w\s-]\S*"
)
# Hexadecimal as Arduino prints it, such as "1A3".
_BARE_HEX = re.compile(r"[\dA-F]{1,4}")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


def named_like_target(names: tuple[str, ...]) -> list[int]:
    """The indices of the `names` that suggest labels, such as `Label` or `class`."""
    return [index for index, name in enumerate(names) if spelling_key(name) in _TARGET_NAMES]


def is_named_identifier(name: str) -> bool:
    """Whether a column's `name` is like `id` or `row number`."""
    return bool(_IDENTIFIER_NAME.fullmatch(name))


def is_named_time(name: str) -> bool:
    """Whether a column's `name` is like `t` or `time (s)`."""
    return bool(_TIME_NAME.fullmatch(name))


def looks_like_time(text: str) -> bool:
    """Whether a cell's `text` starts like a date or a time of day."""
    return bool(_DATE_OR_TIME.match(text))


def kind_of(table: Table, column: Column) -> ColumnKind:
    """What a `column` of `table` holds.

    A column that was meant as numbers is "numbers" even if some cells cannot be read. Encoding
    then names the first of those, and the user can mend it.
    """
    numbers, word_rows = column.numbers
    present = numbers[~np.isnan(numbers)]
    if not len(word_rows):
        if not len(present):
            return "empty"
        return "identifiers" if _are_row_numbers(table, column, present) else "numbers"

    names = column.categories.names
    if not any(map(is_word, names)):
        # The cells that could not be read are ambiguous numbers, such as 1,234.
        return "numbers"
    if len(present) >= len(word_rows) and not _has_recurring_word(column):
        return "numbers"

    is_distinct = len(names) >= _DISTINCT_SHARE * len(numbers)
    if is_distinct and is_named_identifier(column.name):
        return "identifiers"
    if _are_decorated_numbers(names):
        return "numbers"
    return "identifiers" if is_distinct and len(names) >= 10 else "categories"


def _has_recurring_word(column: Column) -> bool:
    """Whether a word keeps coming back among a few values, as in a column of 2, 3, 4 and 5more.

    Such a word is a category, and not a typing mistake.
    """
    names, indices = column.categories
    repeats = np.bincount(indices[column.numbers.word_rows]).max()
    return len(names) <= _FEW_VALUES and bool(repeats >= max(3, len(indices) / 20))


def _are_decorated_numbers(names: tuple[str, ...]) -> bool:
    """Whether there are many distinct texts, and nearly all look like "5 kg", "T=4" or "1A3"."""
    if len(names) <= _FEW_VALUES:
        return False
    sample = names[:: len(names) // 1000 + 1]
    # Codes such as A12 and B07 are no hexadecimal numbers, as those would often end in a letter.
    ends_in_letter = np.mean([name[-1].isalpha() for name in sample]) > 0.2
    if ends_in_letter and all(map(_BARE_HEX.fullmatch, sample)):
        return True
    has_unit = [bool(_NUMBER_WITH_UNIT.fullmatch(name)) for name in sample]
    is_marked = [bool(_MARKED_NUMBER.fullmatch(name)) for name in sample]
    return bool(
        np.mean(has_unit) > 0.9 or (np.mean(is_marked) > 0.9 and _differ_in_numbers(sample))
    )


def _differ_in_numbers(names: Sequence[str]) -> bool:
    """Whether nearly all the `names` are the same text around one number."""
    around = Counter(tuple(_NUMBER.sub("\n", name).split("\n")) for name in names)
    [(parts, count)] = around.most_common(1)
    return len(parts) == 2 and any(parts) and count > 0.9 * len(names)


def may_be_numbers(column: Column) -> bool:
    """Whether a `column` of categories has many that differ only in a number, as T4 and T17 do."""
    names = column.categories.names
    are_many = len(names) > min(_FEW_VALUES, max(3, len(column.values) // 2))
    return are_many and _differ_in_numbers(names[:1000])


def _are_row_numbers(table: Table, column: Column, values: NDArray[Any]) -> bool:
    """Whether a column of numbers only identifies the rows.

    Distinct whole numbers can be measurements too. So the column must also be named like an
    identifier, or stand first and be in order.
    """
    is_first = column is table.columns[0] and len(table.columns) > 2
    # pandas and R write their index first, and give it no name.
    is_unnamed_index = is_first and table.header and column.name in position_names(1)
    is_named = is_unnamed_index or is_named_identifier(column.name)
    if not (is_named or is_first):
        return False
    if has_fractions(values) or len(np.unique(values)) < _DISTINCT_SHARE * len(column.values):
        return False
    if is_named:
        return True
    if len(values) < _FEWEST_ROWS_FOR_ORDER:
        return False

    steps = np.diff(values.astype(np.float64))
    counts_rows = values[0] in (0, 1) and (steps == 1).all()
    # With no header to name them, serial numbers are long and mostly rise: 842302, 842517...
    is_serial = not table.header and values.min() >= 10_000 and (steps >= 0).mean() >= 0.8
    return bool(counts_rows or is_serial)


def has_fractions(values: NDArray[Any]) -> bool:
    """Whether any of the `values` is not a whole number. NaN does not count."""
    return bool((values > np.floor(values)).any())


def follows_row_order(column: Column) -> bool:
    """Whether `column` only rises or only falls with the rows, as a time or a counter does.

    In a log that was recorded class after class, such a column would tell the classes apart, and
    yet be of no use on new rows.
    """
    if len(column.values) < _FEWEST_ROWS_FOR_ORDER:
        return False
    numbers, word_rows = column.numbers
    if len(word_rows):
        return _are_timestamps(column)

    is_named = is_named_time(column.name)
    if not is_named and _reversals(numbers[:100]):
        return False  # Most columns end here, at little cost.

    present = numbers[~np.isnan(numbers)]
    changes = int(np.count_nonzero(present[1:] != present[:-1]))
    if is_named:
        # A few reversals are allowed, as several recordings may follow each other in any order.
        # So are repeats, as a clock may tick more slowly than the rows come.
        return changes > 2 and _reversals(present) <= changes // _FEWEST_ROWS_FOR_ORDER

    # A few values in order, such as 1, 1, 2, 2, 3, 3, are a feature that the table is sorted by.
    changes_often = 2 * changes >= len(numbers)
    is_unix_time = changes > 2 and float(present.min()) >= _UNIX_TIME
    return (changes_often or is_unix_time) and not _reversals(present)


def _are_timestamps(column: Column) -> bool:
    """Whether the texts are dates or times that seldom come back: 09:00, 09:00, 09:01, 09:02."""
    names, indices = column.categories
    if len(names) <= 2 or not all(map(looks_like_time, names[:_FEW_VALUES])):
        return False
    changes = int(np.count_nonzero(np.diff(indices)))
    return changes < 1.1 * len(names)


def _reversals(values: NDArray[Any]) -> int:
    """How many steps from one value to the next go against the direction of most steps."""
    falls = np.count_nonzero(values[1:] < values[:-1])
    rises = np.count_nonzero(values[1:] > values[:-1])
    return int(min(falls, rises))
