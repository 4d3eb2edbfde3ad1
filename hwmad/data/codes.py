"""Turn a table's cells into the codes of their fields. That is all a host does before the core."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.cells import is_word
from hwmad.data.columns import Column, Table
from hwmad.data.encoding import Codes, Field
from hwmad.data.spellings import match_spellings
from hwmad.errors import HwmadError

_FIELDS_SHOWN = 5


@dataclass(frozen=True, eq=False, kw_only=True)
class Encoded:
    """A table's codes, and what had to be changed to get them.

    Attributes
    ----------
    codes
        The codes, of shape (rows, fields).
    out_of_range
        By field name, how many numbers were saturated. Fields with none are absent.
    unseen
        By field name, how many values were categories that the field does not list.
    spelling_notes
        A note for each column in which another spelling was taken for a known category.
    """

    codes: Codes
    out_of_range: dict[str, int]
    unseen: dict[str, int]
    spelling_notes: tuple[str, ...] = ()

    @property
    def warnings(self) -> tuple[str, ...]:
        """Sentences that tell the user of every change."""
        warnings = list(self.spelling_notes)
        if self.out_of_range:
            warnings.append(f"Values out of range, and saturated: {_tally(self.out_of_range)}.")
        if self.unseen:
            warnings.append(f"Values of a category unseen in training: {_tally(self.unseen)}.")
        return tuple(warnings)


def _tally(counts: dict[str, int]) -> str:
    """The total and the first few of its parts, such as "3 (2 in 'x', 1 in 'y')"."""
    parts = [f"{count:,} in {name!r}" for name, count in counts.items()]
    if len(parts) > _FIELDS_SHOWN:
        parts[_FIELDS_SHOWN:] = ["..."]
    return f"{sum(counts.values()):,} ({', '.join(parts)})"


def encode_columns(table: Table, columns: Sequence[Column], fields: Sequence[Field]) -> Encoded:
    """Encode each of the `columns` of `table` with the field at the same index of `fields`."""
    dtype = _smallest_dtype(fields)
    matrix = table.matrix_of(columns)
    if matrix is not None and _holds_codes(matrix, fields):
        return Encoded(codes=matrix.astype(dtype), out_of_range={}, unseen={})

    codes = np.empty((len(fields), len(table.rows)), dtype=dtype)
    out_of_range: dict[str, int] = {}
    unseen: dict[str, int] = {}
    notes: list[str] = []
    for index, (column, field) in enumerate(zip(columns, fields, strict=True)):
        if field.categories is None:
            codes[index], count = _encode_numbers(table, column, field)
            if count:
                out_of_range[field.name] = count
        else:
            codes[index], count = _encode_categories(table, column, field, notes)
            if count:
                unseen[field.name] = count

    return Encoded(
        codes=np.ascontiguousarray(codes.T),
        out_of_range=out_of_range,
        unseen=unseen,
        spelling_notes=tuple(notes),
    )


def _smallest_dtype(fields: Sequence[Field]) -> np.dtype[Any]:
    """The smallest integer type that holds the codes of every field."""
    lowest = min(field.lowest for field in fields)
    highest = max(field.highest for field in fields)
    # uint64 is avoided, as NumPy turns it into floats when it meets a signed type.
    if lowest >= 0 and highest < 2**32:
        return np.min_scalar_type(highest)
    # A signed type holds `highest` if it holds -highest - 1.
    return np.min_scalar_type(min(lowest, -highest - 1))


def _holds_codes(matrix: NDArray[Any], fields: Sequence[Field]) -> bool:
    """Whether an array needs no encoding, as with pixels: each value is already its own code."""
    if matrix.dtype.kind == "f":
        return False
    if any(
        field.exponent or field.quantizer or field.categories or field.missing is not None
        for field in fields
    ):
        return False
    ranges = zip(fields, matrix.min(axis=0).tolist(), matrix.max(axis=0).tolist(), strict=True)
    return all(field.lowest <= low and high <= field.highest for field, low, high in ranges)


def column_numbers(table: Table, column: Column) -> NDArray[Any]:
    """The numbers in a `column` of `table`, with NaN for a missing one. Other text is refused."""
    numbers, word_rows = column.numbers
    if not len(word_rows):
        return numbers

    text = column.text(word_rows[0])
    problem = f"{table.place(word_rows[0], column)}: {text[:60]!r} is not a plain number"
    if is_word(text):
        raise HwmadError(
            f"{problem}. Mend that cell, or empty it. If the column holds no measurements, "
            "train with --categorical or --ignore"
        )
    raise HwmadError(
        f"{problem}: its mark may part the thousands, or the decimals. Save the file with no "
        "mark between thousands, and with commas between its cells"
    )


def _encode_numbers(table: Table, column: Column, field: Field) -> tuple[NDArray[Any], int]:
    """The codes of a column of numbers, and how many of them were saturated."""
    numbers = column_numbers(table, _with_fields_decimal_mark(column, field))
    if field.quantizer:
        scaled = field.quantizer.codes(numbers.astype(np.float64))
    else:
        with np.errstate(over="ignore"):
            scaled = np.floor(numbers.astype(np.float64) * 2.0**-field.exponent)

    low, high = field.value_range
    saturated = np.count_nonzero(scaled < low) + np.count_nonzero(scaled > high)
    codes = scaled.clip(low, high)

    is_missing = np.isnan(scaled)
    if is_missing.any():
        if field.missing is None:
            raise HwmadError(
                f"{table.place(int(is_missing.argmax()), column)}: the value is missing, and the "
                "field has no code for that. Fill it in, or train on rows that lack it too, or "
                "give the field a missing code with --fields"
            )
        codes[is_missing] = field.missing
    return codes, int(saturated)


def _with_fields_decimal_mark(column: Column, field: Field) -> Column:
    """The column read with decimal points, if its field shows that they can be nothing else.

    In a file with semicolons, 2.500 may be 2.5 or 2500. For a field of fractions that stays
    below 1,000, it can only be 2.5.
    """
    has_small_fractions = field.exponent < 0 and field.highest * 2.0**field.exponent < 1000
    if column.decimal == "," and has_small_fractions and len(column.numbers.word_rows):
        with_points = replace(column, decimal=".")
        if not len(with_points.numbers.word_rows):
            return with_points
    return column


def _encode_categories(
    table: Table, column: Column, field: Field, notes: list[str]
) -> tuple[NDArray[Any], int]:
    """The codes of a column of categories, and how many values the field does not list."""
    known = field.categories or ()
    names, indices = column.keeping(known).categories
    code_of_name = match_spellings(column.name, names, known, notes)
    # A missing value has the index -1, so it picks the -1 at the end.
    codes = np.array([*code_of_name, -1])[indices]

    is_unseen = codes < 0
    if field.missing is not None:
        is_unseen &= indices >= 0

    has_spare_code = field.missing is not None or len(known) <= field.highest
    if is_unseen.any() and not has_spare_code:
        row = int(is_unseen.argmax())
        raise HwmadError(
            f"{table.place(row, column)}: {column.text(row)[:60]!r} is not one of the field's "
            "categories, and it has no spare code. Mend that cell, or widen the field"
        )
    codes[codes < 0] = field.unseen_code
    return codes, int(is_unseen.sum())
