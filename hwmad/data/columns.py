"""A table in memory, whatever it was read from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.data.cells import MISSING_WORDS, category_name, parse_number
from hwmad.errors import HwmadError

FLOAT_INTEGER_LIMIT = 1 << 53
"""From here up, a float cannot hold every whole number."""


class Numbers(NamedTuple):
    """A column read as numbers.

    `values` has each row's number, or NaN. `word_rows` lists the rows whose text is neither a
    number nor a missing value.
    """

    values: NDArray[Any]
    word_rows: NDArray[np.intp]


class Categories(NamedTuple):
    """A column read as categories.

    `names` has the distinct categories: numbers first, by value, and then words. `indices` has
    each row's index into them, or -1 for a missing value.
    """

    names: tuple[str, ...]
    indices: NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a table, stored either as numbers or as indices into a list of texts.

    Attributes
    ----------
    name
        The name from the header, or else one that is made from the column's position.
    values
        Without `texts`, each row's number, or NaN. With them, each row's index into `texts`.
    texts
        The texts that the cells hold, or None for a column that is stored as numbers.
    decimal
        The decimal mark of any numbers among the `texts`.
    not_missing
        The words, such as NA, that are a category or a class here and not a missing value.
    """

    name: str
    values: NDArray[Any]
    texts: Sequence[str] | None = None
    decimal: str = "."
    not_missing: frozenset[str] = frozenset()

    @classmethod
    def of_texts(cls, name: str, texts: Iterable[str]) -> "Column":
        """The column called `name` whose cells are the `texts`, one for each row."""
        index_of: dict[str, int] = {}
        indices = [index_of.setdefault(text, len(index_of)) for text in texts]
        return cls(name=name, values=np.array(indices, dtype=np.int32), texts=tuple(index_of))

    def take(self, rows: NDArray[Any]) -> "Column":
        """The column with only the `rows`, given as indices or as a mask."""
        return replace(self, values=self.values[rows])

    def keeping(self, words: Iterable[str]) -> "Column":
        """The same column, in which none of the `words`, such as NA, means a missing value."""
        not_missing = MISSING_WORDS.intersection(words)
        return replace(self, not_missing=not_missing) if not_missing else self

    def text(self, row: int) -> str:
        """The cell at index `row` as text, without padding."""
        return self._text_of(self.values[row]).strip()

    def blank(self) -> NDArray[np.bool_]:
        """For each row, whether its cell is empty. In a column of numbers, every NaN is."""
        if self.texts is None:
            return np.asarray(np.isnan(self.values))
        is_blank = np.array([not text.strip() for text in self.texts], dtype=bool)
        return is_blank.take(self.values)

    @cached_property
    def numbers(self) -> Numbers:
        """The cells read as numbers."""
        if self.texts is None:
            return Numbers(self.values, np.empty(0, dtype=np.intp))
        parsed = [parse_number(text, self.decimal) for text in self.texts]
        is_word = np.array([number is None for number in parsed], dtype=bool)
        values = np.array(parsed, dtype=np.float64)  # None becomes NaN.
        return Numbers(values[self.values], np.flatnonzero(is_word[self.values]))

    @cached_property
    def categories(self) -> Categories:
        """The cells read as categories."""
        distinct, distinct_of_row = np.unique(self.values, return_inverse=True)
        written = [category_name(self._text_of(value), self.not_missing) for value in distinct]

        # If both are there, 1 and 1.0 are one category, under the shorter spelling.
        present = set(written)
        merged = []
        for text in written:
            shorter = _without_zero_fraction(text)
            merged.append(shorter if shorter in present else text)

        names = sorted({text for text in merged if text is not None}, key=self._sort_key)
        index_of = {name: index for index, name in enumerate(names)}
        indices = [-1 if text is None else index_of[text] for text in merged]
        return Categories(tuple(names), np.array(indices, dtype=np.intp)[distinct_of_row])

    def _text_of(self, value: Any) -> str:
        if self.texts is None:
            return str(value).removesuffix(".0")
        return str(self.texts[value])

    def _sort_key(self, text: str) -> tuple[bool, float, str]:
        """Numbers come first, by value, and then words."""
        number = parse_number(text, self.decimal)
        if number is None or np.isnan(number):
            return True, 0, text
        return False, number, text


def _without_zero_fraction(text: str | None) -> str | None:
    """`3` for `3.0` or `3,00`. Any other text comes back unchanged."""
    if text is None:
        return None
    whole, point, fraction = text.replace(",", ".").partition(".")
    if point and whole.lstrip("-").isdigit() and not fraction.strip("0"):
        return whole
    return text


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    """Columns of equal length.

    Attributes
    ----------
    source
        What messages call the table, such as its file's path.
    columns
        The columns, in the source's order.
    rows
        Each row's number in the source, for messages. The first row below the header is 1.
    header
        Whether the columns' names are the user's own.
    labels
        The labels, if they came as an array of their own and not as one of the columns.
    groups
        Each row's person or machine, if those came as an array of their own.
    matrix
        All the columns as one array of numbers, if they came as one. It allows some shortcuts.
    files
        Each row's file, if the source is a folder. The `rows` then count within each file.
    breaks
        The numbers of the rows before which a log lost samples, as at a reset.
    notes
        Sentences for the user, on the rows that were left out and on what was guessed.
    """

    source: str
    columns: tuple[Column, ...]
    rows: NDArray[np.intp]
    header: bool
    labels: Column | None = None
    groups: Column | None = None
    matrix: NDArray[Any] | None = None
    files: Column | None = None
    breaks: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """The columns' names."""
        return tuple(column.name for column in self.columns)

    def take(self, rows: NDArray[Any]) -> "Table":
        """The table with only the `rows`, given as indices or as a mask."""
        columns = tuple(column.take(rows) for column in self.columns)
        labels = None if self.labels is None else self.labels.take(rows)
        groups = None if self.groups is None else self.groups.take(rows)
        files = None if self.files is None else self.files.take(rows)
        return replace(
            self,
            columns=columns,
            rows=self.rows[rows],
            labels=labels,
            groups=groups,
            files=files,
            matrix=None,
        )

    def matrix_of(self, columns: Sequence[Column]) -> NDArray[Any] | None:
        """The table's `matrix`, if it has one and the `columns` are all of its own, in order."""
        return self.matrix if tuple(columns) == self.columns else None

    def place(self, row: int, column: Column) -> str:
        """Where the user finds the cell at index `row` of `column`, for a message."""
        source = self.source if self.files is None else self.files.text(row)
        return f"{source}, data row {self.rows[row]}, column {column.name!r}"


Readable = Literal["surely", "perhaps", "no"]
"""Whether a model can read a row. "perhaps" means only with categories that it does not know."""


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the caller knows before a file is read, which helps to tell data from other rows.

    Attributes
    ----------
    header
        Whether the file has a header, or None to find out.
    names
        Known names of columns. A first row that holds one is the header.
    values
        Known classes and categories. They are never taken for names of columns.
    features
        The columns of the model's training table in order, but for its labels. Training has none.
    target, group
        The columns that the user named as the labels and the groups. Each may also be an array
        of a file, or a part of the paths in a folder.
    model_target
        What the labels were called when the model was trained.
    text_columns
        Takes the columns' names, and gives the indices of those that must be read as text even
        if they look like numbers. That keeps the category 010 apart from 10.
    model_reads
        Takes the columns' names and a row, and says whether the caller's model can read that row.
        In training there is no model, so the answer is always "no".
    """

    header: bool | None = None
    names: tuple[str, ...] = ()
    values: frozenset[str] = frozenset()
    features: tuple[str, ...] = ()
    target: str | int | None = None
    group: str | int | None = None
    model_target: str | None = None
    text_columns: Callable[[tuple[str, ...]], Iterable[int]] = lambda names: ()
    model_reads: Callable[[tuple[str, ...], Sequence[str]], Readable] = lambda names, row: "no"

    def text_columns_among(self, names: tuple[str, ...]) -> set[int]:
        """The indices of the text columns in a table whose columns have these `names`."""
        try:
            return set(self.text_columns(names))
        except HwmadError:
            # The names do not suit the caller, who will say so once the table is read.
            return set()


def position_names(count: int) -> tuple[str, ...]:
    """What the `count` columns of a file with no header are called."""
    return tuple(f"column{position}" for position in range(1, count + 1))


def quoted_row(cells: Sequence[str]) -> str:
    """The start of the row that has these `cells`, for a message."""
    text = ",".join(cell.strip() for cell in cells[:30]).rstrip(",")
    return repr(text if len(text) <= 60 else text[:57] + "...")
