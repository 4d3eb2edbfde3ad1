"""The core's input: fields of bits, and the comparators that make ±1 signals of them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hwmad.errors import HwmadError

MAX_FIELD_BITS = 53  # A double holds every code of this width exactly.
MAX_EXPONENT = 960

Codes = NDArray[np.integer]
"""Field values, of shape (rows, fields). A signed field's codes may be negative."""

Signals = NDArray[np.int8]
"""±1, of shape (rows, signals)."""


@dataclass(frozen=True)
class Field:
    """One column as the core sees it: `width` bits that hold a code.

    A number's code is `floor(value / 2**exponent)`, saturated. A category's code is its index in `categories`.
    `missing` is the code of an empty cell, where the column has one.
    """

    name: str
    width: int
    signed: bool = False
    exponent: int = 0
    categories: tuple[str, ...] | None = None
    missing: int | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.width <= MAX_FIELD_BITS:
            raise HwmadError(
                f"field {self.name!r} has {self.width} bits: give a width from 1 to {MAX_FIELD_BITS}"
            )
        if abs(self.exponent) > MAX_EXPONENT:
            raise HwmadError(
                f"field {self.name!r} has the exponent {self.exponent}: keep it within ±{MAX_EXPONENT}"
            )
        if self.categories is not None and (self.signed or self.exponent):
            raise HwmadError(
                f"field {self.name!r} has categories, so it takes no sign and no exponent"
            )
        count = len(self.categories or ())
        if count > self.highest + 1:
            raise HwmadError(
                f"field {self.name!r} has {count} categories, too many for {self.width} bits: widen it"
            )
        if len(set(self.categories or ())) < count:
            raise HwmadError(f"field {self.name!r} lists a category twice")
        spare = range(count, self.highest + 1) if count else (self.lowest, self.highest)
        if self.missing is not None and self.missing not in spare:
            rule = (
                "one that fits and that no category has"
                if count
                else f"{self.lowest} or {self.highest}"
            )
            raise HwmadError(
                f"field {self.name!r} has the missing code {self.missing}: it must be {rule}"
            )

    @property
    def lowest(self) -> int:
        return -(1 << (self.width - 1)) if self.signed else 0

    @property
    def highest(self) -> int:
        return self.lowest + (1 << self.width) - 1

    @property
    def values(self) -> tuple[int, int]:
        """The lowest and the highest code that stand for a value. They stop short of the missing code."""
        return self.lowest + (self.missing == self.lowest), self.highest - (
            self.missing == self.highest
        )

    @property
    def other(self) -> int:
        """The code of a category that the field does not list: the missing code, or else the first that is spare."""
        return len(self.categories or ()) if self.missing is None else self.missing


@dataclass(frozen=True)
class Cut:
    """A comparator: +1 when the code of field number `field` is at least (`>=`), or equal to (`==`), `code`."""

    field: int
    test: Literal[">=", "=="]
    code: int


@dataclass(frozen=True)
class Encoding:
    """Fields packed from bit 0 upward with no gaps, and one cut for each input of the network."""

    fields: tuple[Field, ...]
    cuts: tuple[Cut, ...]

    def __post_init__(self) -> None:
        for cut in self.cuts:
            if not 0 <= cut.field < len(self.fields):
                raise HwmadError(
                    f"a cut reads field {cut.field}, but there are only {len(self.fields)} fields"
                )
            field = self.fields[cut.field]
            if not field.lowest <= cut.code <= field.highest:
                raise HwmadError(
                    f"a cut compares field {field.name!r} with {cut.code}, outside {field.lowest} to {field.highest}"
                )

    @classmethod
    def of_bits(cls, count: int) -> "Encoding":
        """Bit i of the input word is signal i."""
        return cls(
            tuple(Field(f"x{i}", 1) for i in range(count)),
            tuple(Cut(i, ">=", 1) for i in range(count)),
        )

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        """The position of each field's lowest bit."""
        return tuple(accumulate((field.width for field in self.fields[:-1]), initial=0))

    @property
    def width(self) -> int:
        return self.offsets[-1] + self.fields[-1].width

    def signals(self, codes: Codes) -> Signals:
        values = codes[:, [cut.field for cut in self.cuts]]
        bounds = np.array([cut.code for cut in self.cuts], dtype=np.int64)
        equality = np.array([cut.test == "==" for cut in self.cuts], dtype=bool)
        high = np.where(equality, values == bounds, values >= bounds)
        return high.astype(np.int8) * np.int8(2) - np.int8(1)

    def bits(self, codes: Codes) -> NDArray[np.uint8]:
        """The input word of each row as 0 and 1, of shape (rows, width), lowest bit first."""
        bits = np.empty((len(codes), self.width), dtype=np.uint8)
        for column, field, offset in zip(codes.T, self.fields, self.offsets, strict=True):
            bits[:, offset : offset + field.width] = (
                column.astype(np.int64)[:, None] >> np.arange(field.width) & 1
            )
        return bits

    def pack(self, codes: Codes) -> list[int]:
        """The input word of each row: the value of port `x`."""
        limbs = np.zeros((-(-self.width // 64), len(codes)), dtype="<u8")
        for column, field, offset in zip(codes.T, self.fields, self.offsets, strict=True):
            bits = (column.astype(np.int64) & (1 << field.width) - 1).view(np.uint64)
            limb, shift = divmod(offset, 64)
            limbs[limb] |= bits << shift
            if shift + field.width > 64:
                limbs[limb + 1] |= bits >> 64 - shift
        packed, size = limbs.T.tobytes(), 8 * len(limbs)
        return [
            int.from_bytes(packed[start : start + size], "little")
            for start in range(0, len(packed), size)
        ]

    def unpack(self, words: list[int]) -> NDArray[np.int64]:
        """The codes in any input words. Every bit pattern has some."""
        codes = np.empty((len(words), len(self.fields)), dtype=np.int64)
        for index, (field, offset) in enumerate(zip(self.fields, self.offsets, strict=True)):
            mask, lowest = (1 << field.width) - 1, field.lowest
            codes[:, index] = [((word >> offset) - lowest & mask) + lowest for word in words]
        return codes
