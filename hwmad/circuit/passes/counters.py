"""Generalized parallel counters that are made of lookup tables.

A generalized parallel counter takes a few bits from neighbouring columns of a bit heap, and gives
fewer bits with the same weighted sum. The simplest is the full adder, which takes three bits of
weight 1, and gives one of weight 1 and one of weight 2.

Each counter here adds its gates to `gates`, and returns a `Step`. The step's old side is the bits
in `columns`, and its new side is the bits that replace them. Weights are relative to the counter's
own lowest column. The counters that use a carry chain are in `carry_counters.py`.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from hwmad.logic.facts import Step
from hwmad.logic.forms import Terms, binary
from hwmad.logic.gates import Gates
from hwmad.logic.literals import TRUE
from hwmad.logic.tables import MAJORITY, MUX, XOR2, XOR4, tabulate, weighted_sums

Columns = Sequence[Sequence[int]]
"""Literals by column, lowest column first. In a column, the earliest to arrive comes first."""

Values = tuple[int, ...]
"""A small number that is a function of some bits: its value for each row of their truth table."""


class Rounding(NamedTuple):
    """The part of a counter's sum that can matter: `clip((sum + offset) >> shift, low, high)`.

    When only the sign of a heap is wanted, a counter need not be exact. It gives this number,
    counted from `low`, which often takes fewer bits than the sum.

    Attributes
    ----------
    shift
        How many low bits are dropped.
    offset
        What is added before they are dropped.
    low
        Results below this one have the same effect as it has.
    high
        Results above this one have the same effect as it has.
    """

    shift: int
    offset: int
    low: int
    high: int

    @classmethod
    def exact(cls, largest: int) -> "Rounding":
        """The rounding that changes no sum from 0 to `largest`."""
        return cls(shift=0, offset=0, low=0, high=largest)

    @property
    def constant(self) -> int:
        """What the counter adds to the sum, by its offset and by counting from `low`."""
        return self.offset - (self.low << self.shift)


def terms_of(columns: Columns) -> Terms:
    """The sum that the `columns` stand for, in which a bit of column k has the weight 2**k."""
    return tuple((1 << place, bit) for place, column in enumerate(columns) for bit in column)


def values_of(function: Callable[..., int], inputs: int) -> Values:
    """Evaluate a `function` of `inputs` bits on each row of their truth table."""
    return tuple(
        function(*((row >> index) & 1 for index in range(inputs))) for row in range(1 << inputs)
    )


@cache
def rounded_values(weights: tuple[int, ...], rounding: Rounding) -> Values:
    """The sum of bits with these `weights` after the `rounding`, counted from its `low`."""
    shifted = (weighted_sums(weights) + rounding.offset) >> rounding.shift
    clipped = np.clip(shifted, rounding.low, rounding.high)
    return tuple((clipped - rounding.low).tolist())


@cache
def _binary_tables(values: Values) -> tuple[int, ...]:
    """A truth table for each bit of the number, lowest first."""
    width = max(values).bit_length()
    return tuple(tabulate((value >> place) & 1 for value in values) for place in range(width))


@cache
def _unary_tables(values: Values) -> tuple[int, ...]:
    """The truth tables of "more than 0", "more than 1" and so on, which add up to the number."""
    return tuple(tabulate(value > level for value in values) for level in range(max(values)))


def lookup(gates: Gates, columns: Columns, rounding: Rounding, *, unary: bool = False) -> Step:
    """Count a few bits directly, with one table for each bit of the result.

    Parameters
    ----------
    gates
        Receives the tables.
    columns
        The bits to count. One lookup table must be able to read them all.
    rounding
        The part of their sum that is wanted.
    unary
        Give the result as bits of equal weight, and not in binary.
    """
    old = terms_of(columns)
    weights, bits = zip(*old, strict=True)
    values = rounded_values(weights, rounding)
    scale = 1 << rounding.shift

    if unary:
        new = tuple((scale, gates.gate(table, *bits)) for table in _unary_tables(values))
    else:
        new = binary([gates.gate(table, *bits) for table in _binary_tables(values)], scale)
    return Step(old=(*old, (rounding.constant, TRUE)), new=new)


_THIRD_CARRY = tabulate(values_of(lambda parity, e, f, g: ((parity ^ e) + f + g) // 2, 4))


def full_adder_cascade(gates: Gates, columns: Columns) -> Step:
    """Add the five or seven bits of one column to `gates` as two or three full adders in a row.

    The first adder takes (a, b, c), the second takes that sum and (d, e), and the third takes
    that sum and (f, g). The sums between the adders are never built, since tables of four inputs
    can work from the parity of (a, b, c, d). So three adders take five tables, and not six.

    The result is one bit in the only column of `columns`, and each adder's carry in the next.
    """
    a, b, c, d, e, *last_two = columns[0]
    parity = gates.gate(XOR4, a, b, c, d)

    first_carry = gates.gate(MAJORITY, a, b, c)
    # Where the parity is 0, the first sum equals d, and so those two are the majority.
    # Where it is 1, they differ, and e decides.
    second_carry = gates.gate(MUX, parity, d, e)
    carries = [first_carry, second_carry]

    if last_two:
        carries.append(gates.gate(_THIRD_CARRY, parity, e, *last_two))
        total = gates.gate(XOR4, parity, e, *last_two)
    else:
        total = gates.gate(XOR2, parity, e)
    return Step(old=terms_of(columns), new=((1, total), *((2, carry) for carry in carries)))


_SUM_PLUS_TWO_BITS = values_of(lambda a, b, c, d, e: (a + b + c) % 2 + d + e, 5)


def two_full_adders(gates: Gates, columns: Columns) -> Step:
    """Add the five bits of the only column in `columns` to `gates`, as two full adders in a row.

    The first takes (a, b, c), and the second takes that sum and (d, e). The second's two results
    read five bits, so they fit one cell of a family whose LUTs have two outputs.

    The first's carry, which is the step's last term, should go to a full adder that takes two
    other bits. Mapping then merges it into that adder's cell, and three adders take two cells.
    """
    ((a, b, c, d, e),) = columns
    second = [gates.gate(table, a, b, c, d, e) for table in _binary_tables(_SUM_PLUS_TWO_BITS)]
    first_carry = gates.gate(MAJORITY, a, b, c)
    return Step(old=terms_of(columns), new=(*binary(second), (2, first_carry)))


def full_adder(gates: Gates, columns: Columns) -> Step:
    """Add the three bits of the only column in `columns`, with two tables added to `gates`."""
    return lookup(gates, columns, Rounding.exact(3))
