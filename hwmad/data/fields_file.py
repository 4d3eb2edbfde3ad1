"""The file that pins the input layout: a JSON list of fields, or a model file or manifest that has one."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

import msgspec

from hwmad.data.encoding import Field
from hwmad.data.opening import read_json, reading
from hwmad.data.readers.table import listed
from hwmad.errors import HwmadError
from hwmad.files import PathLike

FieldsSource = PathLike | Sequence[Field]

_KEYS = [field.name for field in dataclasses.fields(Field)]


class _Holder(msgspec.Struct):
    fields: list[dict[str, Any]]
    model_id: str | None = None


def as_fields(source: FieldsSource) -> tuple[Field, ...]:
    return read_fields(source) if isinstance(source, str | os.PathLike) else tuple(source)


def read_fields(path: PathLike) -> tuple[Field, ...]:
    with reading(path, "a JSON list of fields"):
        found = msgspec.json.decode(read_json(path), type=list[dict[str, Any]] | _Holder)
        holder = found if isinstance(found, _Holder) else _Holder(found)
        # A manifest adds each field's offset, which follows from the widths.
        added = {"offset"} if holder.model_id else set()
        return parse_fields(
            [{key: entry[key] for key in entry.keys() - added} for entry in holder.fields]
        )


def parse_fields(entries: list[dict[str, Any]]) -> tuple[Field, ...]:
    """An unknown key is refused: it is a slip that would silently change the layout."""
    if unknown := [key for entry in entries for key in entry if key not in _KEYS]:
        raise HwmadError(f"a field has the unknown key {unknown[0]!r}: use only {listed(_KEYS)}")
    fields = msgspec.convert(entries, tuple[Field, ...])
    if not fields or len({field.name for field in fields}) < len(fields):
        raise HwmadError("there must be at least one field, and no two of one name")
    return fields
