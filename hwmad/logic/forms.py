"""Linear forms: sums of literals with integer coefficients, with each literal taken as 0 or 1."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import gcd

from hwmad.logic.literals import TRUE, literal_of

Terms = tuple[tuple[int, int], ...]
"""A sum as (coefficient, literal) pairs. A constant is a term whose literal is TRUE."""


def input_literal(bit: int) -> int:
    """The literal of this `bit` of the input word. The inputs follow wire 0, the constant."""
    return literal_of(1 + bit)


def binary(bits: Sequence[int], scale: int = 1) -> Terms:
    """The unsigned number whose `bits` are these literals, lowest first, times `scale`."""
    return tuple((scale << place, bit) for place, bit in enumerate(bits))


@dataclass
class Form:
    """A sum with like terms gathered, so that equal sums compare equal.

    Attributes
    ----------
    coefficients
        The coefficient of each wire. None is 0.
    constant
        The sum's value when every wire is 0.
    """

    coefficients: dict[int, int] = field(default_factory=dict)
    constant: int = 0

    @classmethod
    def of(cls, terms: Iterable[tuple[int, int]]) -> "Form":
        """The sum of the (coefficient, literal) `terms`."""
        form = cls()
        form.add(terms)
        return form

    def add(self, terms: Iterable[tuple[int, int]], factor: int = 1) -> None:
        """Add `factor` times the (coefficient, literal) `terms` to this form."""
        # This loop is hot, so it spells out `wire_of` and `is_inverted`.
        for coefficient, literal in terms:
            amount = coefficient * factor
            wire = literal >> 1
            if literal & 1:
                # A wire's complement is `1 - wire`.
                self.constant += amount
                amount = -amount
            if wire == 0:
                continue
            total = self.coefficients.pop(wire, 0) + amount
            if total:
                self.coefficients[wire] = total

    def terms(self) -> Terms:
        """The terms in the order of their wires, and then the constant."""
        by_wire = sorted(self.coefficients.items())
        return (*[(value, literal_of(wire)) for wire, value in by_wire], (self.constant, TRUE))

    def bounds(self) -> tuple[int, int]:
        """The lowest and the highest value that the sum could take if its wires were unrelated."""
        low = self.constant + sum(value for value in self.coefficients.values() if value < 0)
        span = sum(map(abs, self.coefficients.values()))
        return low, low + span

    def divisor(self) -> int:
        """The greatest common divisor of the coefficients, which is 0 if there are none."""
        return gcd(*self.coefficients.values())

    def divided(self, divisor: int) -> "Form":
        """The quotient, rounded down, by a positive `divisor` of every coefficient.

        It is at least 0 exactly when this form is.
        """
        coefficients = {wire: value // divisor for wire, value in self.coefficients.items()}
        return Form(coefficients, self.constant // divisor)

    def complement(self) -> "Form":
        """The form `-1 - self`, which is at least 0 exactly when this one is not."""
        coefficients = {wire: -value for wire, value in self.coefficients.items()}
        return Form(coefficients, -self.constant - 1)
