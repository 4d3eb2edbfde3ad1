"""Pinned fields: the input layout that a user gives with --fields, in place of a fitted one.

Their file is a JSON list of fields, or a model file or a manifest that has such a list.
"""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

import msgspec

from hwmad.data.encoding import Field, place_fields
from hwmad.data.opening import read_json, reading
from hwmad.data.quantizer import Quantizer
from hwmad.errors import HwmadError
from hwmad.files import PathLike
from hwmad.wording import listed

FieldsSource = PathLike | Sequence[Field]
"""The path of a file of fields, or the fields themselves."""

WILDCARD = "*"
"""The name of a lone field that stands for every column."""


class _FileWithFields(msgspec.Struct):
    """The part of a model file or a manifest that matters here. Only a manifest has `model_id`."""

    fields: list[dict[str, Any]]
    model_id: str | None = None


def as_fields(source: FieldsSource) -> tuple[Field, ...]:
    """The fields that `source` gives, read from a file if it is a path."""
    fields = _read_fields(source) if isinstance(source, str | os.PathLike) else tuple(source)
    place_fields(fields)  # An overlap is refused now, and not after the data has been read.
    return fields


def _read_fields(path: PathLike) -> tuple[Field, ...]:
    with reading(path, "a JSON list of fields"):
        found = msgspec.json.decode(read_json(path), type=list[dict[str, Any]] | _FileWithFields)
        if not isinstance(found, _FileWithFields):
            return parse_fields(found)
        if found.model_id:
            # A manifest adds each field's offset, which follows from the widths and positions.
            for entry in found.fields:
                entry.pop("offset", None)
        return parse_fields(found.fields)


def parse_fields(entries: list[dict[str, Any]]) -> tuple[Field, ...]:
    """The fields that the JSON objects `entries` describe.

    An unknown key is refused, since a typing mistake would silently change the layout.
    """
    _check_keys(Field, entries)
    fields = msgspec.convert(entries, tuple[Field, ...])
    _check_keys(Quantizer, [entry.get("quantizer") or {} for entry in entries])
    if not fields or len({field.name for field in fields}) < len(fields):
        raise HwmadError("there must be at least one field, and no two of one name")
    return fields


def _check_keys(kind: type[Field | Quantizer], entries: list[dict[str, Any]]) -> None:
    keys = [attribute.name for attribute in dataclasses.fields(kind)]
    if unknown := [key for entry in entries for key in entry if key not in keys]:
        raise HwmadError(
            f"a {kind.__name__.lower()} has the unknown key {unknown[0]!r}: use only {listed(keys)}"
        )


def is_wildcard(fields: Sequence[Field]) -> bool:
    """Whether the `fields` are a lone field named *."""
    return len(fields) == 1 and fields[0].name == WILDCARD


def repeat_field(field: Field, names: Sequence[str]) -> tuple[Field, ...]:
    """A copy of `field` under each of the `names`."""
    if field.position is not None and len(names) > 1:
        raise HwmadError(
            f"field {field.name!r} stands for {len(names):,} inputs, which cannot share one "
            "position: list a field for each, or leave out the position"
        )
    return tuple(dataclasses.replace(field, name=name) for name in names)


def imported_fields(fields: Sequence[Field] | None, inputs: int) -> tuple[Field, ...]:
    """The fields of an imported network with this many `inputs`, from the user's `fields`.

    The default is an unsigned byte for each input. A lone field of any name stands for every
    input, and its copies are named x0, x1 and so on. The caller checks that the count is right.
    """
    fields = fields or [Field(name=WILDCARD, width=8)]
    if is_wildcard(fields) or (len(fields) == 1 and inputs > 1):
        return repeat_field(fields[0], [f"x{index}" for index in range(inputs)])
    return tuple(fields)
