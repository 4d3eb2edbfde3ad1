"""A table in memory, whatever it was read from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hwmad.data.cells import MISSING_WORDS, parse_number, spelling
from hwmad.errors import HwmadError

EXACT_WHOLE = 1 << 53
"""From here up, a float cannot hold every whole number."""


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, with NaN where one is missing. Or, with `words`, each row's index into those texts.

    `literal` has any words, such as NA, that are a category or a class here, and not a missing value.
    """

    name: str
    values: NDArray[Any]
    words: Sequence[str] | None = None
    decimal: str = "."
    literal: frozenset[str] = frozenset()

    @classmethod
    def of_texts(cls, name: str, texts: Iterable[str]) -> "Column":
        seen: dict[str, int] = {}
        indices = np.array([seen.setdefault(text, len(seen)) for text in texts], dtype=np.int32)
        return cls(name, indices, tuple(seen))

    def take(self, rows: NDArray[Any]) -> "Column":
        return replace(self, values=self.values[rows])

    def keeping(self, words: Iterable[str]) -> "Column":
        """The column in which none of the words means a missing value."""
        literal = MISSING_WORDS.intersection(words)
        return replace(self, literal=literal) if literal else self

    def text(self, row: int) -> str:
        return (
            _written(self.values[row])
            if self.words is None
            else self.words[self.values[row]].strip()
        )

    def blank(self) -> NDArray[np.bool_]:
        if self.words is None:
            return np.asarray(np.isnan(self.values))
        return np.array([not word.strip() for word in self.words], dtype=bool).take(self.values)

    @cached_property
    def numbers(self) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """Each row's number, NaN where it has none, and the rows that hold a word."""
        if self.words is None:
            return self.values, np.empty(0, dtype=np.intp)
        parsed = [parse_number(word, self.decimal) for word in self.words]
        is_word = np.array([number is None for number in parsed], dtype=bool)
        return np.array(parsed, dtype=np.float64)[self.values], np.flatnonzero(is_word[self.values])

    @cached_property
    def categories(self) -> tuple[tuple[str, ...], NDArray[np.intp]]:
        """The distinct spellings, numbers first and by value, and each row's index into them, -1 if it is missing."""
        distinct, rows = np.unique(self.values, return_inverse=True)
        written = (
            _written(value) if self.words is None else self.words[value] for value in distinct
        )
        texts = [spelling(text, self.literal) for text in written]
        # 1 and 1.0 are one category, under the shorter spelling.
        present = set(texts)
        texts = [
            whole if (whole := _without_zero_fraction(text)) in present else text for text in texts
        ]
        names = sorted({text for text in texts if text is not None}, key=self._order)
        index = {name: position for position, name in enumerate(names)}
        return tuple(names), np.array(
            [-1 if text is None else index[text] for text in texts], dtype=np.intp
        )[rows]

    def _order(self, text: str) -> tuple[bool, float, str]:
        number = parse_number(text, self.decimal)
        return (True, 0, text) if number is None or np.isnan(number) else (False, number, text)


def _written(number: Any) -> str:
    return str(number).removesuffix(".0")


def _without_zero_fraction(text: str | None) -> str | None:
    whole, point, fraction = (text or "").replace(",", ".").partition(".")
    return whole if point and whole.lstrip("-").isdigit() and not fraction.strip("0") else text


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length. `rows` numbers each row as in the source, where the first below the header is 1.

    `header` is whether the names are the user's own. `labels` came as an array apart from the columns.
    `matrix` is the array of numbers whose columns these are, if they came as one. `notes` name the rows of the
    source that were left out.
    """

    source: str
    columns: tuple[Column, ...]
    rows: NDArray[np.intp]
    header: bool
    labels: Column | None = None
    matrix: NDArray[Any] | None = None
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def take(self, rows: NDArray[Any]) -> "Table":
        columns = tuple(column.take(rows) for column in self.columns)
        labels = self.labels and self.labels.take(rows)
        return replace(self, columns=columns, rows=self.rows[rows], labels=labels, matrix=None)

    def place(self, row: int, column: Column) -> str:
        return f"{self.source}, data row {self.rows[row]}, column {column.name!r}"


Reading = Literal["surely", "perhaps", "no"]


@dataclass(frozen=True)
class Hints:
    """What the caller knows before a file is read.

    `header` settles whether there is one. A row that holds one of `names` is the header, and `values` are
    never names. `spelled` takes the columns' names and gives the positions of those whose spelling must be kept,
    even if they look like numbers. `reads` takes the columns' names and a row, and says whether the caller's model
    can read it: "surely", "perhaps" if only as categories that it does not know, or "no". Training has no model.
    """

    header: bool | None = None
    names: tuple[str, ...] = ()
    spelled: Callable[[tuple[str, ...]], Iterable[int]] = lambda names: ()
    values: frozenset[str] = frozenset()
    reads: Callable[[tuple[str, ...], Sequence[str]], Reading] = lambda names, row: "no"

    def spelled_among(self, names: tuple[str, ...]) -> set[int]:
        """None, if the names do not suit the caller, who will say so once the table is read."""
        try:
            return set(self.spelled(names))
        except HwmadError:
            return set()


def position_names(count: int) -> tuple[str, ...]:
    """What columns are called in a file with no header."""
    return tuple(f"column{position}" for position in range(1, count + 1))


def quoted_row(cells: Sequence[str]) -> str:
    """The start of a row, for a message."""
    text = ",".join(cell.strip() for cell in cells[:30]).rstrip(",")
    return repr(text if len(text) <= 60 else text[:57] + "...")
