"""Tell what a training column holds: numbers, categories, or only the names or the order of its rows."""

import re
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hwmad.data.cells import is_word
from hwmad.data.columns import Column, Table, position_names

ColumnKind = Literal["numbers", "categories", "names", "empty"]

_FEW = 16
_ID = re.compile(
    r"(?i:(.*[ _.-])?(id|idx)|index|row|unnamed: 0|(sample|row|serial|case|record)[ _.a-z]*(no\.?|number))"
    r"|.*[a-z]I[dD]|#"
)
_TIME = re.compile(
    r"(?i)(.*[ _.-])?(t|ts|time|timestamp|date|datetime|epoch|uptime|elapsed|ticks?|millis|micros|ms|secs?|seconds"
    r"|counter|seq|sequence|frame|sample)([ _.(\[-].*)?"
)
_DATE_OR_TIME = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d|\d\d?:\d\d")
_UNIX_TIME = 1e9
_FEWEST_ROWS_TO_TELL = 20
_DECORATED_NUMBER = re.compile(r"[($€£¥ +-]*\d[\d.,' ]*(\s*[^\W\d]{1,6}(/\w{1,3})?|\s*[%)€°-]\w?)?")


def kind_of(table: Table, column: Column) -> ColumnKind:
    numbers, words = column.numbers
    present = numbers[~np.isnan(numbers)]
    if not len(words):
        if not len(present):
            return "empty"
        return "names" if _numbers_rows(table, column, present) else "numbers"
    names, rows = column.categories
    if not any(map(is_word, names)):
        return (
            "numbers"  # Some have two readings, such as 1,234, which the user is asked to settle.
        )
    if len(present):
        # Among a few values, a word that keeps coming back is one of them: 2, 3, 4, "5 or more".
        recurring = np.bincount(rows[words]).max() >= max(3, len(rows) / 20)
        if len(present) >= len(words) and not (len(names) <= _FEW and recurring):
            return "numbers"
    if _ID.fullmatch(column.name) and len(names) >= 0.9 * len(rows):
        return "names"
    if (
        len(names) > _FEW
        and np.mean([bool(_DECORATED_NUMBER.fullmatch(name)) for name in names[:1000]]) > 0.9
    ):
        return "numbers"  # With units or separators, which the user is asked to remove.
    return "names" if len(names) >= max(10, 0.9 * len(rows)) else "categories"


def _numbers_rows(table: Table, column: Column, values: NDArray[Any]) -> bool:
    """Distinct whole numbers can be measurements, so a name or an order must also say that they are not."""
    leads = column is table.columns[0] and len(table.columns) > 2
    # pandas and R leave their index unnamed.
    called_id = _ID.fullmatch(column.name) or (
        leads and table.header and column.name in position_names(1)
    )
    if (
        not (called_id or leads)
        or has_fractions(values)
        or len(np.unique(values)) < 0.9 * len(column.values)
    ):
        return False
    if called_id or len(values) < 20:
        return bool(called_id)
    steps = np.diff(values.astype(np.float64))
    counts_rows = values[0] in (0, 1) and (steps == 1).all()
    serial = not table.header and values.min() >= 10_000 and (steps >= 0).mean() >= 0.8
    return bool(counts_rows or serial)


def has_fractions(values: NDArray[Any]) -> bool:
    return bool((values > np.floor(values)).any())


def only_rises(column: Column) -> bool:
    """Whether the column runs one way with the rows, as a time or a counter does.

    In a log that was recorded class after class, it would tell the classes apart, and be of no use on new rows.
    """
    if len(column.values) < _FEWEST_ROWS_TO_TELL:
        return False
    numbers, words = column.numbers
    if len(words):
        names, rows = column.categories
        is_time = all(_DATE_OR_TIME.match(name) for name in names[:_FEW])
        return (
            is_time and len(names) > 2 and int(np.count_nonzero(np.diff(rows))) < 1.1 * len(names)
        )
    called_time = bool(_TIME.fullmatch(column.name))
    if not called_time and _turns(numbers[:100]):
        return False  # Most columns end here, at little cost.
    present = numbers[~np.isnan(numbers)]
    moves = int(np.count_nonzero(present[1:] != present[:-1]))
    if called_time:
        # Several recordings may follow each other in any order, and a clock may tick more slowly than the rows come.
        return moves > 2 and _turns(present) <= moves // _FEWEST_ROWS_TO_TELL
    # A column of a few values in order is a feature by which the table was sorted.
    is_fine = 2 * moves >= len(numbers) or (moves > 2 and float(present.min()) >= _UNIX_TIME)
    return is_fine and not _turns(present)


def _turns(values: NDArray[Any]) -> int:
    """How many steps go against the way of most."""
    return int(
        min(np.count_nonzero(values[1:] < values[:-1]), np.count_nonzero(values[1:] > values[:-1]))
    )
