"""Cuts and analog inputs, as the model file holds them."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.data.sums import Sum, Term, number_sum
from hwmad.errors import HwmadError
from hwmad.model.analog import Reading

FieldCut = tuple[int, Literal[">=", "=="], int]


class StoredTerm(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A `Term`."""

    field: int
    weight: int
    shift: int = 0


class SumCut(msgspec.Struct, forbid_unknown_fields=True):
    """A cut on a sum. Each has all of its sum's terms, so that it can be read alone."""

    terms: list[StoredTerm]
    test: Literal[">="]
    code: int


class StoredReading(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A `Reading`."""

    field: int
    shift: int = 0


def store_cut(cut: Cut) -> FieldCut:
    """A `cut` on a field, or on a quantity of a scanning model."""
    return (cut.field, cut.test, cut.code)


def store_cuts(encoding: Encoding) -> list[FieldCut | SumCut]:
    """The cuts of an `encoding`."""
    sums = [[StoredTerm(*term) for term in terms] for terms in encoding.sums]
    return [
        SumCut(sums[cut.field - len(encoding.fields)], ">=", cut.code)
        if encoding.is_sum(cut.field)
        else store_cut(cut)
        for cut in encoding.cuts
    ]


def read_encoding(fields: tuple[Field, ...], stored: Sequence[FieldCut | SumCut]) -> Encoding:
    """The encoding with these `fields` and `stored` cuts. Cuts with equal terms share a sum."""
    places: dict[Sum, int] = {}
    cuts = []
    for cut in stored:
        if isinstance(cut, SumCut):
            terms = tuple(Term(term.field, term.weight, term.shift) for term in cut.terms)
            cuts.append(Cut(number_sum(terms, places, len(fields)), ">=", cut.code))
        elif cut[0] < len(fields):
            cuts.append(Cut(*cut))
        else:
            raise HwmadError(f"a cut reads field {cut[0]}, but there are only {len(fields)} fields")
    return Encoding(fields, tuple(cuts), tuple(places))


def read_scan_cuts(stored: Sequence[FieldCut | SumCut]) -> tuple[Cut, ...]:
    """The `stored` cuts of a scanning model."""
    cuts = tuple(Cut(*cut) for cut in stored if isinstance(cut, tuple))
    if len(cuts) < len(stored):
        raise HwmadError("a scanning model's cuts read its quantities, and have no terms")
    return cuts


def store_analog(inputs: Sequence[Reading | Cut]) -> list[FieldCut | StoredReading]:
    """The analog `inputs` of a real network."""
    return [store_cut(each) if isinstance(each, Cut) else StoredReading(*each) for each in inputs]


def read_analog(stored: Sequence[FieldCut | StoredReading]) -> tuple[Reading | Cut, ...]:
    """The analog inputs that were `stored`."""
    return tuple(
        Cut(*each) if isinstance(each, tuple) else Reading(each.field, each.shift)
        for each in stored
    )
