"""Turn a table's cells into the codes of their fields: all that a host does before the core."""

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


@dataclass(frozen=True, eq=False)
class Encoded:
    """The codes, and by field how many values were saturated, and how many were categories it does not list.

    `respelled` has a note for each column in which another spelling was taken for a category.
    """

    codes: Codes
    out_of_range: dict[str, int]
    unseen: dict[str, int]
    respelled: tuple[str, ...] = ()

    @property
    def warnings(self) -> tuple[str, ...]:
        kinds = {
            "out of range, and saturated": self.out_of_range,
            "of a category unseen in training": self.unseen,
        }
        return self.respelled + tuple(
            f"Values {kind}: {sum(counts.values()):,} ("
            + ", ".join(f"{count:,} in {name!r}" for name, count in list(counts.items())[:5])
            + (", ...)." if len(counts) > 5 else ").")
            for kind, counts in kinds.items()
            if counts
        )


def encode_columns(table: Table, columns: Sequence[Column], fields: Sequence[Field]) -> Encoded:
    """The codes come in the smallest integer type that holds every field."""
    lowest, highest = min(field.lowest for field in fields), max(field.highest for field in fields)
    dtype = np.min_scalar_type(min(lowest, ~highest) if lowest < 0 or highest >> 32 else highest)
    if (
        table.matrix is not None
        and tuple(columns) == table.columns
        and _holds_codes(table.matrix, fields)
    ):
        return Encoded(table.matrix.astype(dtype), {}, {})
    codes = np.empty((len(fields), len(table.rows)), dtype=dtype)
    out_of_range: dict[str, int] = {}
    unseen: dict[str, int] = {}
    respelled: list[str] = []
    for index, (column, field) in enumerate(zip(columns, fields, strict=True)):
        if field.categories is None:
            counts, (codes[index], count) = out_of_range, _numbers(table, column, field)
        else:
            counts, (codes[index], count) = unseen, _categories(table, column, field, respelled)
        if count:
            counts[field.name] = count
    return Encoded(np.ascontiguousarray(codes.T), out_of_range, unseen, tuple(respelled))


def _holds_codes(matrix: NDArray[Any], fields: Sequence[Field]) -> bool:
    """Whether an array is its own codes, as images are: then there is nothing to do column by column."""
    if matrix.dtype.kind == "f" or any(
        f.exponent or f.categories or f.missing is not None for f in fields
    ):
        return False
    ranges = zip(fields, matrix.min(axis=0).tolist(), matrix.max(axis=0).tolist(), strict=True)
    return all(field.lowest <= low and high <= field.highest for field, low, high in ranges)


def column_numbers(table: Table, column: Column) -> NDArray[Any]:
    numbers, words = column.numbers
    if len(words) and not is_word(text := column.text(words[0])):
        raise HwmadError(
            f"{table.place(words[0], column)}: {text[:60]!r} is not a plain number: its mark may part the thousands, "
            "or the decimals. Save the file with no mark between thousands, and with commas between its cells"
        )
    if len(words):
        raise HwmadError(
            f"{table.place(words[0], column)}: {column.text(words[0])[:60]!r} is not a plain number. Mend that cell, "
            "or empty it. If the column holds no measurements, train with --categorical or --ignore"
        )
    return numbers


def _numbers(table: Table, column: Column, field: Field) -> tuple[NDArray[Any], int]:
    if column.decimal == "," and field.exponent < 0 and field.highest * 2.0**field.exponent < 1000:
        # No value of this field is in the thousands, so 2.500 has one reading.
        with_points = replace(column, decimal=".")
        column = (
            with_points if len(column.numbers[1]) and not len(with_points.numbers[1]) else column
        )
    with np.errstate(over="ignore"):
        scaled = np.floor(column_numbers(table, column).astype(np.float64) * 2.0**-field.exponent)
    low, high = field.values
    saturated = np.count_nonzero(scaled < low) + np.count_nonzero(scaled > high)
    return _filled(table, column, field, scaled.clip(low, high), np.isnan(scaled)), int(saturated)


def _categories(
    table: Table, column: Column, field: Field, notes: list[str]
) -> tuple[NDArray[Any], int]:
    known = field.categories or ()
    names, rows = column.keeping(known).categories
    codes = np.array([*match_spellings(column.name, names, known, notes), -1])[rows]
    unseen = (codes < 0) & ((rows >= 0) | (field.missing is None))
    if unseen.any() and field.missing is None and len(known) > field.highest:
        row = int(unseen.argmax())
        raise HwmadError(
            f"{table.place(row, column)}: {column.text(row)[:60]!r} is not one of the field's categories, and it has "
            "no spare code. Mend that cell, or widen the field"
        )
    codes[codes < 0] = field.other
    return codes, int(unseen.sum())


def _filled(
    table: Table, column: Column, field: Field, codes: NDArray[Any], missing: NDArray[np.bool_]
) -> NDArray[Any]:
    if missing.any():
        if field.missing is None:
            raise HwmadError(
                f"{table.place(int(missing.argmax()), column)}: the value is missing, and the field has no code for "
                "that. Fill it in, or train on rows that lack it too, or give the field a missing code with --fields"
            )
        codes[missing] = field.missing
    return codes
