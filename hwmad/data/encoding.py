"""The core's input: fields of bits, and the comparators that make ±1 signals of them."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div, signed_width
from hwmad.data.quantizer import Quantizer
from hwmad.data.sums import Sum, SumMatrix, Term, check_shift, number_sum, sum_bounds
from hwmad.errors import HwmadError

MAX_FIELD_BITS = 53  # A double holds every code of this width exactly.
MAX_EXPONENT = 960
MAX_POSITION = 65_535

_LIMB_BITS = 64

Codes = NDArray[np.integer]
"""Field values, of shape (rows, fields). A signed field's codes may be negative."""

Signals = NDArray[np.int8]
"""±1, of shape (rows, signals)."""


def as_signals(high: NDArray[np.bool_]) -> Signals:
    """+1 where `high` is true, and -1 elsewhere."""
    return high.astype(np.int8) * np.int8(2) - np.int8(1)


@dataclass(frozen=True)
class Field:
    """One column of a table as the core sees it: a few bits that hold an integer, the *code*.

    Parameters
    ----------
    name
        The name of the column.
    width
        The number of bits, from 1 to 53.
    signed
        Whether the code is in two's complement.
    exponent
        A number's code is `floor(value / 2**exponent)`, saturated. So -2 gives steps of 0.25.
    categories
        The categories, or None for a field of numbers. A category's code is its index here.
        A field of categories has no sign and no exponent.
    missing
        The code of a missing value, or None if the field has none. For numbers, it is the lowest
        or the highest code. For categories, it is any code that no category has.
    position
        Where its lowest bit lies in the input word, from 0 to 65,535. None puts it just above the
        field before it, or at bit 0 if it is the first.
    quantizer
        In an imported model, the network's own way to make a number's code. A field that has one
        has no exponent, categories or missing code.

    Raises
    ------
    HwmadError
        If a value is out of range, or the values contradict each other.

    Examples
    --------
    >>> Field("temperature", 10, signed=True, exponent=-2, missing=511).value_range
    (-512, 510)
    """

    name: str
    width: int
    signed: bool = False
    exponent: int = 0
    categories: tuple[str, ...] | None = None
    missing: int | None = None
    position: int | None = None
    quantizer: Quantizer | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.width <= MAX_FIELD_BITS:
            raise self._error(f"has {self.width} bits: give a width from 1 to {MAX_FIELD_BITS}")
        if abs(self.exponent) > MAX_EXPONENT:
            raise self._error(f"has the exponent {self.exponent}: keep it within ±{MAX_EXPONENT}")
        if self.position is not None and self.position not in range(MAX_POSITION + 1):
            raise self._error(
                f"has the position {self.position!r}: give a bit from 0 to {MAX_POSITION:,}"
            )
        if self.categories is not None:
            self._check_categories(self.categories)
        if self.missing is not None:
            self._check_missing_code(self.missing)
        if self.quantizer:
            self._check_quantizer(self.quantizer)

    def _check_quantizer(self, quantizer: Quantizer) -> None:
        if self.exponent or self.categories is not None or self.missing is not None:
            raise self._error(
                "has a quantizer, so it takes no exponent, categories or missing code"
            )
        if quantizer.lowest < self.lowest or quantizer.highest > self.highest:
            raise self._error("has a quantizer whose codes do not fit its bits: widen it")

    def _check_categories(self, categories: tuple[str, ...]) -> None:
        count = len(categories)
        if self.signed or self.exponent:
            raise self._error("has categories, so it takes no sign and no exponent")
        if count > self.highest + 1:
            raise self._error(f"has {count} categories, too many for {self.width} bits: widen it")
        if len(set(categories)) < count:
            raise self._error("lists a category twice")

    def _check_missing_code(self, code: int) -> None:
        if self.categories:
            is_allowed = code in range(len(self.categories), self.highest + 1)
            rule = "one that fits and that no category has"
        else:
            is_allowed = code in (self.lowest, self.highest)
            rule = f"{self.lowest} or {self.highest}"
        if not is_allowed:
            raise self._error(f"has the missing code {code}: it must be {rule}")

    def _error(self, problem: str) -> HwmadError:
        return HwmadError(f"field {self.name!r} {problem}")

    @property
    def lowest(self) -> int:
        """The lowest code that the bits can hold."""
        return -(1 << (self.width - 1)) if self.signed else 0

    @property
    def highest(self) -> int:
        """The highest code that the bits can hold."""
        return self.lowest + (1 << self.width) - 1

    @property
    def value_range(self) -> tuple[int, int]:
        """The lowest and the highest code that stand for a value, and not for a missing one."""
        if self.quantizer:
            return self.quantizer.lowest, self.quantizer.highest
        low = self.lowest + 1 if self.missing == self.lowest else self.lowest
        high = self.highest - 1 if self.missing == self.highest else self.highest
        return low, high

    @property
    def unseen_code(self) -> int:
        """The code of a category that is not listed: the missing code, or the first spare one."""
        return len(self.categories or ()) if self.missing is None else self.missing


def place_fields(fields: Sequence[Field]) -> tuple[int, ...]:
    """Where the lowest bit of each of the `fields` lies in the input word. None may overlap."""
    offsets = []
    next_bit = 0
    for field in fields:
        offsets.append(next_bit if field.position is None else int(field.position))
        next_bit = offsets[-1] + field.width

    lowest_first = sorted(zip(offsets, fields, strict=True), key=lambda placed: placed[0])
    for (lower_offset, lower), (offset, upper) in pairwise(lowest_first):
        top_bit = lower_offset + lower.width - 1
        if offset <= top_bit:
            raise HwmadError(
                f"field {upper.name!r} begins at bit {offset}, inside field {lower.name!r}, which "
                f"has bits {lower_offset} to {top_bit}: give one of them another position"
            )
    return tuple(offsets)


@dataclass(frozen=True)
class Cut:
    """A comparator that makes one input of the network: +1 if its test holds, and -1 if not.

    Attributes
    ----------
    field
        The index of the field that it reads. Past the fields, it counts on through the sums of its
        `Encoding`.
    test
        How it compares that number with `code`. A sum is only tested with `>=`.
    code
        The constant that it compares with.
    """

    field: int
    test: Literal[">=", "=="]
    code: int


@dataclass(frozen=True)
class Encoding:
    """The layout of the core's input word, and how the network's inputs are made from it.

    Attributes
    ----------
    fields
        The fields. They are packed from bit 0 upward, except where one has a `position`. Bits
        that belong to no field are ignored by a core, and are 0 in the words that are made here.
    cuts
        One comparator for each input of the network.
    sums
        Weighted sums of fields, which cuts may read as they do a field.
    """

    fields: tuple[Field, ...]
    cuts: tuple[Cut, ...]
    sums: tuple[Sum, ...] = ()

    def __post_init__(self) -> None:
        _ = self.offsets  # Placing the fields refuses an overlap.
        quantities = self.quantities
        for cut in self.cuts:
            if not 0 <= cut.field < len(quantities):
                raise HwmadError(
                    f"a cut reads field {cut.field}, but there are only {len(self.fields)} fields"
                )
            field = quantities[cut.field]
            if not field.lowest <= cut.code <= field.highest:
                raise HwmadError(
                    f"a cut compares field {field.name!r} with {cut.code}, "
                    f"outside {field.lowest} to {field.highest}"
                )
            if cut.test == "==" and self.is_sum(cut.field):
                raise HwmadError("a cut on a sum must have the test >=")

    @classmethod
    def of_bits(cls, count: int) -> "Encoding":
        """The encoding of `count` single bits, in which bit i of the input word is signal i."""
        fields = tuple(Field(name=f"x{index}", width=1) for index in range(count))
        cuts = tuple(Cut(field=index, test=">=", code=1) for index in range(count))
        return cls(fields, cuts)

    @cached_property
    def quantities(self) -> tuple[Field, ...]:
        """All that a cut may read: the fields, and then a signed field that can hold each sum."""
        held = []
        for number, terms in enumerate(self.sums):
            if not terms:
                raise HwmadError("a sum of fields needs at least one term")
            for term in terms:
                check_shift(self.fields, term.field, term.shift)
            # One past the highest sum is the code of a cut that never holds. One below the lowest
            # leaves room for a term before it is negated.
            lowest, highest = sum_bounds(terms, self.fields)
            width = signed_width(lowest - 1, highest + 1)
            if width > MAX_FIELD_BITS:
                raise HwmadError(
                    f"a sum of fields takes {width} bits, past the limit of {MAX_FIELD_BITS}: "
                    "use smaller weights or narrower fields"
                )
            held.append(Field(f"weighted{number}", width, signed=True))
        return (*self.fields, *held)

    def is_sum(self, index: int) -> bool:
        """Whether the one of the `quantities` with this `index` is a sum."""
        return index >= len(self.fields)

    def terms(self, index: int) -> Sum:
        """The one of the `quantities` with this `index`, as a sum. A field is a sum of one term."""
        return self.sums[index - len(self.fields)] if self.is_sum(index) else (Term(index, 1),)

    @property
    def fields_read(self) -> set[int]:
        """The indices of the fields that any cut reads, alone or in a sum."""
        compared = {cut.field for cut in self.cuts}
        return {term.field for index in compared for term in self.terms(index)}

    def with_cuts(self, cuts: Iterable[Cut]) -> "Encoding":
        """The same fields with some `cuts` on these `quantities`, and only the sums they read."""
        places: dict[Sum, int] = {}
        kept = []
        for cut in cuts:
            if self.is_sum(cut.field):
                place = number_sum(self.terms(cut.field), places, len(self.fields))
                cut = replace(cut, field=place)
            kept.append(cut)
        return Encoding(self.fields, tuple(kept), tuple(places))

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        """The position of each field's lowest bit."""
        return place_fields(self.fields)

    @cached_property
    def width(self) -> int:
        """The number of bits in the input word, which ends with its highest field."""
        placed = zip(self.fields, self.offsets, strict=True)
        return max(offset + field.width for field, offset in placed)

    @property
    def field_records(self) -> list[tuple[Any, ...]]:
        """All that defines each field, as plain values from which a digest can be made.

        The offsets are there only if the fields leave a gap or are out of order. So it makes no
        difference whether a packed field's position is spelled out.
        """
        pairs = list(zip(self.fields, self.offsets, strict=True))
        ends = [offset + field.width for field, offset in pairs]
        is_packed = list(self.offsets) == [0, *ends[:-1]]

        records: list[tuple[Any, ...]] = []
        for field, offset in pairs:
            number = (field.width, field.signed, field.exponent)
            record: tuple[Any, ...] = (field.name, *number, field.categories, field.missing)
            if field.quantizer:
                record += (astuple(field.quantizer),)
            records.append(record if is_packed else (*record, offset))
        return records

    @cached_property
    def _cut_arrays(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.bool_]]:
        """Each cut's field, its constant, and whether it tests for equality."""
        return (
            np.array([cut.field for cut in self.cuts], dtype=np.int64),
            np.array([cut.code for cut in self.cuts], dtype=np.int64),
            np.array([cut.test == "==" for cut in self.cuts], dtype=bool),
        )

    @cached_property
    def sum_matrix(self) -> SumMatrix:
        """The sums as a matrix."""
        return SumMatrix(self.sums)

    def values(self, codes: Codes) -> Codes:
        """The `quantities` on each row of `codes`: those codes, and then the sums."""
        return np.hstack([codes, self.sum_matrix.values(codes)]) if self.sums else codes

    def column(self, index: int, codes: Codes) -> Codes:
        """The column of `values(codes)` with this `index`, without the work for the others."""
        if self.is_sum(index):
            return SumMatrix([self.terms(index)]).values(codes)[:, 0]
        return codes[:, index]

    def signals(self, codes: Codes) -> Signals:
        """The output of every cut, for each row of `codes`."""
        fields, constants, is_equality = self._cut_arrays
        values = self.values(codes)[:, fields]
        return as_signals(np.where(is_equality, values == constants, values >= constants))

    def bits(self, codes: Codes) -> NDArray[np.uint8]:
        """The input word of each row of `codes` as 0 and 1, of shape (rows, width), bit 0 first."""
        bits = np.zeros((len(codes), self.width), dtype=np.uint8)
        for column, field, offset in zip(codes.T, self.fields, self.offsets, strict=True):
            shifted = column.astype(np.int64)[:, None] >> np.arange(field.width)
            bits[:, offset : offset + field.width] = shifted & 1
        return bits

    def pack(self, codes: Codes) -> list[int]:
        """The input word of each row of `codes`, which is the value of port `x`."""
        # A word can be wider than any NumPy integer, so it is built in 64-bit parts, or limbs.
        limbs = np.zeros((ceil_div(self.width, _LIMB_BITS), len(codes)), dtype="<u8")
        for column, field, offset in zip(codes.T, self.fields, self.offsets, strict=True):
            mask = (1 << field.width) - 1
            bits = (column.astype(np.int64) & mask).view(np.uint64)
            limb, shift = divmod(offset, _LIMB_BITS)
            limbs[limb] |= bits << shift
            if shift + field.width > _LIMB_BITS:
                limbs[limb + 1] |= bits >> (_LIMB_BITS - shift)

        packed = limbs.T.tobytes()
        word_bytes = limbs.itemsize * len(limbs)
        return [
            int.from_bytes(packed[start : start + word_bytes], "little")
            for start in range(0, len(packed), word_bytes)
        ]

    def unpack(self, words: list[int]) -> NDArray[np.int64]:
        """The codes in the input `words`. This undoes `pack`, and takes any pattern of bits."""
        codes = np.empty((len(words), len(self.fields)), dtype=np.int64)
        for index, (field, offset) in enumerate(zip(self.fields, self.offsets, strict=True)):
            mask = (1 << field.width) - 1
            lowest = field.lowest
            # Masking the distance from the lowest code extends the sign of a signed field.
            codes[:, index] = [(((word >> offset) - lowest) & mask) + lowest for word in words]
        return codes
