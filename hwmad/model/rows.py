"""Read a table as a model's own fields. Every command that runs a model on data comes here."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hwmad.data.codes import Encoded, column_numbers, encode_columns
from hwmad.data.columns import Column, Table
from hwmad.data.encoding import Codes
from hwmad.data.readers.table import DataSource, Pair, TableOptions, read_table
from hwmad.data.schema import Schema
from hwmad.data.target import find_group, group_numbers, labelled_rows
from hwmad.errors import HwmadError
from hwmad.model.matching import class_indices, model_columns, model_hints
from hwmad.model.model import Model
from hwmad.model.streams import load_windows


@dataclass(frozen=True, eq=False)
class Rows:
    """A table that is encoded for one model.

    Attributes
    ----------
    codes
        The fields' codes, of shape (rows, fields). For a scanning model a row is a window, and
        the shape is (rows, samples, fields).
    labels
        Each row's index into the model's classes, or -1 for any other label or none. It is None
        if the table has no labels, or the model has no classes.
    out_of_range
        By field name, how many numbers were saturated.
    unseen
        By field name, how many values were categories that the model does not know.
    notes
        Sentences for the user, on those values and on any rows that were left out.
    groups
        As in `Dataset`.
    """

    codes: Codes
    labels: NDArray[np.int64] | None
    out_of_range: dict[str, int]
    unseen: dict[str, int]
    notes: tuple[str, ...]
    groups: NDArray[np.int64] | None = None


def load_rows(
    source: Model | Schema,
    data: DataSource,
    options: TableOptions = TableOptions(),
    *,
    pair: Pair = "test",
    labelled: bool = False,
    grouped: bool = False,
) -> Rows:
    """Read a table, match its columns to a model's fields, and encode its rows.

    Parameters
    ----------
    source
        The model, or only its schema.
    data
        A file, an array or a DataFrame, or a tuple of rows and their labels.
    options
        How to read the table.
    pair
        Which arrays to read, if the data is an .npz file.
    labelled
        Whether labels are required. Rows that have none are then left out.
    grouped
        Whether the group in the `options` applies. It needs labels too.
    """
    if isinstance(source, Model) and source.scan:
        scanned = load_windows(source, data, options, pair=pair, labelled=labelled)
        return Rows(
            codes=scanned.windows.codes(),
            labels=scanned.windows.labels if scanned.has_labels else None,
            out_of_range=scanned.out_of_range,
            unseen=scanned.unseen,
            notes=scanned.notes,
        )

    schema = source.schema if isinstance(source, Model) else source
    options = options if grouped else replace(options, group=None)
    table = read_table(data, model_hints(schema, options), pair)
    notes = list(table.notes)
    columns, target = model_columns(schema, table, options)
    if target is not None:
        target = target.keeping(schema.classes)
    if labelled:
        table, target = labelled_rows(table, _required_target(schema, table, target), notes)
        # Rows may have gone, so the columns are taken again.
        columns, _ = model_columns(schema, table, options)

    if schema.plain_bits:
        encoded = _encode_bits(table, columns)
    else:
        encoded = encode_columns(table, columns, schema.fields)
    notes += encoded.warnings

    labels = None
    if target is not None and schema.classes:
        labels = class_indices(schema, table.source, target, notes, required=labelled)
    group = None if target is None else find_group(table, options, target)
    return Rows(
        codes=encoded.codes,
        labels=labels,
        out_of_range=encoded.out_of_range,
        unseen=encoded.unseen,
        notes=tuple(notes),
        groups=None if group is None else group_numbers(table.source, group),
    )


def _required_target(schema: Schema, table: Table, target: Column | None) -> Column:
    """The target, for a command that compares the model's labels with the true ones."""
    if not schema.classes:
        raise HwmadError(
            "the model gives signs and has no classes, so there is nothing to compare labels with"
        )
    if target is None:
        wanted = f"column {schema.target!r}" if schema.target and table.header else "labels"
        raise HwmadError(
            f"{table.source} has no {wanted}, and this needs the true classes: "
            "add them, or give --target"
        )
    return target


def _encode_bits(table: Table, columns: list[Column]) -> Encoded:
    """The inputs of a bare network. It has no scale, so only 0/1 and ±1 have a meaning."""
    values = table.matrix_of(columns)
    if values is None:
        values = np.column_stack([column_numbers(table, column) for column in columns])

    is_high = values == 1
    is_valid = is_high | (values == 0) | (values == -1)
    if not is_valid.all():
        row, index = divmod(int(is_valid.argmin()), len(columns))
        column = columns[index]
        raise HwmadError(
            f"{table.place(row, column)} holds {column.text(row)!r}, but this model takes 0/1 or "
            "±1. To give it bytes such as pixels, import it with --threshold"
        )
    return Encoded(codes=is_high.view(np.uint8), out_of_range={}, unseen={})
