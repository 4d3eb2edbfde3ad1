"""Read a table as the model's own fields: the one way in for every command that runs a model on data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.cells import find, parse_number, spelling
from hwmad.data.codes import column_numbers, encode_columns
from hwmad.data.columns import Column, Hints, Reading, Table, position_names
from hwmad.data.encoding import Codes
from hwmad.data.readers.table import (
    DataSource,
    Pair,
    TableOptions,
    labelled_rows,
    listed,
    locate,
    read_table,
)
from hwmad.data.schema import Schema
from hwmad.data.spellings import match_spellings
from hwmad.errors import HwmadError
from hwmad.model.model import Model


@dataclass(frozen=True, eq=False)
class Rows:
    """`labels` index the model's classes, with -1 for any other or none. It is None if the data has no labels.

    `out_of_range` and `unseen` count values by field, and `notes` says the same to the user.
    """

    codes: Codes
    labels: NDArray[np.int64] | None
    out_of_range: dict[str, int]
    unseen: dict[str, int]
    notes: tuple[str, ...]


def load_rows(
    source: Model | Schema,
    data: DataSource,
    options: TableOptions = TableOptions(),
    *,
    pair: Pair = "test",
    labelled: bool = False,
) -> Rows:
    """`pair` chooses within an .npz. With `labelled`, labels are required, and rows that lack one are left out."""
    model = source.schema if isinstance(source, Model) else source
    fields = model.fields

    def spelled(names: tuple[str, ...]) -> list[int]:
        places, label = _match(model, str(data), names, options, apart=False)
        return [
            label,
            *(
                place
                for place, field in zip(places, fields, strict=True)
                if field.categories is not None
            ),
        ]

    known = () if _by_position(model) else model.columns
    values = frozenset(model.classes).union(*(field.categories or () for field in fields))
    reads = partial(_reads, model, options)
    table = read_table(
        data,
        Hints(options.header, (*known, str(options.target or "")), spelled, values, reads),
        pair,
    )
    places, label = _match(
        model,
        table.source,
        table.names,
        options,
        apart=table.labels is not None,
        header=table.header,
    )
    target = table.labels or (table.columns[label] if label >= 0 else None)
    target = target and target.keeping(model.classes)
    notes = list(table.notes)
    if labelled:
        if not model.classes:
            raise HwmadError(
                "the model gives signs and has no classes, so there is nothing to compare labels with"
            )
        if target is None:
            wanted = f"column {model.target!r}" if model.target and table.header else "labels"
            raise HwmadError(
                f"{table.source} has no {wanted}, and this needs the true classes: add them, or give --target"
            )
        table, target = labelled_rows(table, target, notes)
    columns = [table.columns[place] for place in places]
    codes: Codes
    if model.plain_bits:
        codes, out_of_range, unseen = _bits(table, columns), {}, {}
    else:
        encoded = encode_columns(table, columns, fields)
        codes, out_of_range, unseen = encoded.codes, encoded.out_of_range, encoded.unseen
        notes += encoded.warnings
    labels = None
    if target is not None and model.classes:
        names, rows = target.categories
        indices = match_spellings(target.name, names, model.classes, notes)
        labels = np.array([*indices, -1])[rows]
        if labelled and (
            foreign := [name for name, index in zip(names, indices, strict=True) if index < 0]
        ):
            if len(foreign) == len(names):
                raise HwmadError(
                    f"the labels of {table.source}, {listed(names, 4)}, are not the model's classes, "
                    f"{listed(model.classes, 4)}: check the file and --target"
                )
            count = (labels < 0).sum()
            notes.append(
                f"Rows of a class that the model lacks, counted wrong: {count:,} ({listed(foreign, 4)})."
            )
    return Rows(codes, labels, out_of_range, unseen, tuple(notes))


def _reads(
    model: Schema, options: TableOptions, names: tuple[str, ...], row: Sequence[str]
) -> Reading:
    """Whether the model can read the row: "perhaps" if some cell is then a category that it does not know."""
    try:
        places, _ = _match(model, "", names, options, apart=False)
    except HwmadError:
        # A separator at the end of each line makes a last column that is not one.
        return "no" if len(row) < 2 or row[-1] else _reads(model, options, names[:-1], row[:-1])
    if len(row) != len(names):
        return "no"
    reading: Reading = "surely"
    for field, place in zip(model.fields, places, strict=True):
        if field.categories is None:
            numbers = [
                number for mark in ".," if (number := parse_number(row[place], mark)) is not None
            ]
            if not numbers or (math.isnan(numbers[0]) and field.missing is None):
                return "no"
        else:
            word = spelling(row[place], field.categories)
            is_known = (
                field.missing is not None
                if word is None
                else find([word], field.categories)[0] >= 0
            )
            reading = reading if is_known else "perhaps"
    return reading


def _by_position(model: Schema) -> bool:
    """Whether the model never saw a header, so that its names are not the user's."""
    return model.columns == position_names(len(model.columns))


def _match(
    model: Schema,
    source: str,
    names: tuple[str, ...],
    options: TableOptions,
    *,
    apart: bool,
    header: bool = True,
) -> tuple[list[int], int]:
    """The place among `names` of each field's column, and of the label's or -1. The labels may have come `apart`."""
    wanted = [field.name for field in model.fields]
    label = -1 if options.target is None or apart else locate(options.target, names)
    ignored = {label, *(locate(column, names) for column in options.ignore)}
    if header and names != position_names(len(names)):
        places = find(wanted, names)
        if min(places) >= 0 and len(set(places)) == len(places):
            if label < 0 and model.target is not None:
                label = find([model.target], names)[0]
            if label < 0 and _by_position(model) and len(names) == len(wanted) + 1:
                (label,) = set(range(len(names))) - set(places)
            return places, -1 if label in places else label
        if not _by_position(model):
            absent = [
                name
                for name, place in zip(wanted, places, strict=True)
                if place < 0 or places.count(place) > 1
            ]
            raise HwmadError(
                f"{source} lacks the model's column{'s' * (len(absent) > 1)} {listed(absent, 6)}. It has "
                f"{listed(names, 6)}. Add or rename the columns, or give --no-header if its first row is data"
            )
    if len(names) == len(model.columns) and set(wanted) <= set(model.columns):
        places = find(wanted, model.columns)
        if ignored.isdisjoint(places):  # The options only repeat those of training.
            return places, find([model.target or ""], model.columns)[0] if label < 0 else label
    free = [place for place in range(len(names)) if place not in ignored]
    target = model.target or ""
    # Or the training table's layout among ignored columns, that without its label, or only the fields.
    layouts = [
        list(model.columns),
        [name for name in model.columns if name != target],
        wanted,
        [*wanted, target],
    ]
    for layout in layouts:
        if (
            len(layout) == len(free)
            and set(wanted) <= set(layout)
            and not (target in layout and (apart or label >= 0))
        ):
            place = dict(zip(layout, free, strict=True))
            return [place[name] for name in wanted], place.get(target, label)
    raise HwmadError(
        f"{source} has {len(free):,} columns, but the model takes {len(wanted):,} by position, and perhaps a label: "
        "give the columns that it was made for"
    )


def _bits(table: Table, columns: list[Column]) -> NDArray[np.uint8]:
    """The inputs of a bare network, which has no scale by which any other value could be read."""
    values: NDArray[Any]
    if table.matrix is not None and tuple(columns) == table.columns:
        values = table.matrix
    else:
        values = np.column_stack([column_numbers(table, column) for column in columns])
    high = values == 1
    if not (valid := high | (values == 0) | (values == -1)).all():
        row, index = divmod(int(valid.argmin()), len(columns))
        raise HwmadError(
            f"{table.place(row, columns[index])} holds {columns[index].text(row)!r}, but this model takes 0/1 or ±1. "
            "To give it bytes such as pixels, import it with --threshold"
        )
    bits: NDArray[np.uint8] = high.view(np.uint8)
    return bits
