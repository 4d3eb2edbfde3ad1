"""Literals, and integer linear forms over them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import gcd

from hwmad.logic.literals import TRUE

Terms = tuple[tuple[int, int], ...]
"""A sum of (coefficient, literal) products, with each literal taken as 0 or 1."""


def input_literal(bit: int) -> int:
    return 2 * (1 + bit)


def binary(bits: Sequence[int], scale: int = 1) -> Terms:
    """The number that the literals spell, lowest bit first, times `scale`."""
    return tuple((scale << place, bit) for place, bit in enumerate(bits))


@dataclass
class Form:
    """A sum with like terms gathered: a constant, and a coefficient other than 0 for each wire."""

    coefficients: dict[int, int] = field(default_factory=dict)
    constant: int = 0

    @classmethod
    def of(cls, terms: Iterable[tuple[int, int]]) -> "Form":
        form = cls()
        form.add(terms)
        return form

    def add(self, terms: Iterable[tuple[int, int]], factor: int = 1) -> None:
        for coefficient, literal in terms:
            amount, wire = coefficient * factor, literal >> 1
            if literal & 1:
                self.constant += amount
                amount = -amount
            if wire and (total := self.coefficients.pop(wire, 0) + amount):
                self.coefficients[wire] = total

    def terms(self) -> Terms:
        return (
            *((value, 2 * wire) for wire, value in sorted(self.coefficients.items())),
            (self.constant, TRUE),
        )

    def bounds(self) -> tuple[int, int]:
        """The lowest and the highest value, were the wires independent."""
        low = self.constant + sum(value for value in self.coefficients.values() if value < 0)
        return low, low + sum(map(abs, self.coefficients.values()))

    def divisor(self) -> int:
        """The step between the form's values, which is 0 for a constant."""
        return gcd(*self.coefficients.values())

    def divided(self, divisor: int) -> "Form":
        """The quotient, rounded down, by a divisor of every coefficient. It is at least 0 just when this form is."""
        return Form(
            {wire: value // divisor for wire, value in self.coefficients.items()},
            self.constant // divisor,
        )

    def complement(self) -> "Form":
        """The form that is at least 0 just when this one is not."""
        return Form({wire: -value for wire, value in self.coefficients.items()}, -self.constant - 1)
