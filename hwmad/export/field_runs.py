"""Runs of like fields, so that a datasheet can list hundreds of pixels in one row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hwmad.export.manifest import PlacedField

MOST_LISTED = 64
"""Up to this many fields are each given a row, since their names matter more than the room."""


@dataclass(frozen=True, kw_only=True)
class FieldRun:
    """Neighbouring fields that differ only in their names, and that are evenly spaced.

    Attributes
    ----------
    first, last
        The fields at its two ends.
    count
        How many fields it has.
    stride
        The bits from one field's lowest bit to the next one's.
    """

    first: PlacedField
    last: PlacedField
    count: int
    stride: int


def field_runs(fields: Sequence[PlacedField], *, are_pixels: bool = False) -> list[FieldRun]:
    """The `fields` in order. They are joined into runs if they are many, or `are_pixels`."""
    may_join = are_pixels or len(fields) > MOST_LISTED
    runs: list[FieldRun] = []
    for field in fields:
        if may_join and runs and _continues(runs[-1], field):
            run = runs[-1]
            stride = field.offset - run.last.offset
            runs[-1] = FieldRun(first=run.first, last=field, count=run.count + 1, stride=stride)
        else:
            runs.append(FieldRun(first=field, last=field, count=1, stride=field.width))
    return runs


def _continues(run: FieldRun, field: PlacedField) -> bool:
    last = run.last
    is_alike = replace(field, name=last.name, position=last.position, offset=last.offset) == last
    stride = field.offset - last.offset
    return is_alike and stride > 0 and (run.count == 1 or stride == run.stride)
