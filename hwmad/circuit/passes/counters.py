"""The counters: each takes bits from the columns of a heap, and returns the step that says what replaces them."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from hwmad.logic.fabric import Carry
from hwmad.logic.facts import Step
from hwmad.logic.forms import Terms, binary
from hwmad.logic.gates import CarryPlace, Chain, Gates
from hwmad.logic.literals import FALSE, TRUE
from hwmad.logic.tables import MAJORITY, MUX, XOR2, XOR4, tabulate, weighted_sums

Columns = Sequence[Sequence[int]]
"""Literals by column, lowest first, and in each column from the earliest to the latest."""

Digit = tuple[Sequence[int], tuple[int, ...]]
"""What a link adds: its operands, and 0, 1 or 2 for each row of their truth table."""

_CARRY_DEPTH = 0.1
_XOR_MAJORITY = tabulate(((row ^ row >> 1) & 1) + (row >> 2).bit_count() >= 2 for row in range(16))


class Rounding(NamedTuple):
    """Of a sum, only `(sum + offset) >> shift`, held between `low` and `high`, can matter."""

    shift: int
    offset: int
    low: int
    high: int

    @property
    def constant(self) -> int:
        """What is added to the sum when the result is counted from `low`."""
        return self.offset - (self.low << self.shift)


def terms_of(columns: Columns) -> Terms:
    return tuple((1 << place, bit) for place, column in enumerate(columns) for bit in column)


@cache
def _rounded(weights: tuple[int, ...], rounding: Rounding) -> tuple[int, ...]:
    shift, offset, low, high = rounding
    return tuple((np.clip(weighted_sums(weights) + offset >> shift, low, high) - low).tolist())


@cache
def _digit_tables(values: tuple[int, ...], unary: bool) -> tuple[int, ...]:
    if unary:
        return tuple(tabulate(value > level for value in values) for level in range(max(values)))
    return tuple(
        tabulate(value >> place & 1 for value in values)
        for place in range(max(values).bit_length())
    )


def lookup(gates: Gates, columns: Columns, rounding: Rounding, *, unary: bool = False) -> Step:
    """The rounded sum of a few bits, from one table for each bit of it."""
    old = terms_of(columns)
    weights, bits = zip(*old, strict=True)
    outputs = [
        gates.gate(table, *bits) for table in _digit_tables(_rounded(weights, rounding), unary)
    ]
    scale = 1 << rounding.shift
    new = tuple((scale, bit) for bit in outputs) if unary else binary(outputs, scale)
    return Step((*old, (rounding.constant, TRUE)), new)


def skipping(gates: Gates, columns: Columns) -> Step:
    """Two or three full adders in a row, on five or seven bits. With tables of four inputs, no inner sum is built."""
    a, b, c, d, e, *more = columns[0]
    parity = gates.gate(XOR4, a, b, c, d)
    # Where the first sum and d differ, e decides the carry. Where they agree, they do.
    carries = [gates.gate(MAJORITY, a, b, c), gates.gate(MUX, parity, d, e)]
    if more:
        carries.append(gates.gate(_XOR_MAJORITY, parity, e, *more))
    total = gates.gate(XOR4 if more else XOR2, parity, e, *more)
    return Step(terms_of(columns), ((1, total), *((2, carry) for carry in carries)))


def five_two(gates: Gates, columns: Columns) -> Step:
    """Five bits and two of the next column, in two twin tables, which each work out a hidden full adder."""
    (a, b, c, d, e), (f, g) = columns
    parity = [(row & 7).bit_count() % 2 + (row >> 3).bit_count() for row in range(32)]
    carry = [(row & 7).bit_count() // 2 + (row >> 3).bit_count() for row in range(32)]
    low = [gates.gate(table, a, b, c, d, e) for table in _digit_tables(tuple(parity), False)]
    high = [gates.gate(table, a, b, c, f, g) for table in _digit_tables(tuple(carry), False)]
    return Step(terms_of(columns), binary(low) + binary(high, 2))


def ripple(gates: Gates, columns: Columns, carry: Carry) -> Step:
    """A carry-chain adder: up to three bits of the lowest column, and up to two of each other."""
    first, *others = columns
    if len(first) == 2 and TRUE in first and others:
        return _ripple_above_a_constant(gates, columns, carry)
    if len(first) == 3:
        # The latest bit is the best carry in, unless it already is one.
        first = sorted(first, key=lambda bit: (bit >> 1,) not in gates.carry_pins)
    carry_in = first[2] if len(first) == 3 else FALSE
    pairs = [(*column, FALSE, FALSE)[:2] for column in (first, *others)]

    # A top place that only adds a constant 1 needs no link: its total is the carry inverted, and it passes the carry
    # on. Synthesis would find that too, and spend an inverter on it.
    constant_places = 0
    while len(pairs) > 1 and sorted(pairs[-1]) == [FALSE, TRUE]:
        pairs.pop()
        constant_places += 1

    pinned = [bit for pair in pairs for bit in pair] if carry.plain_pins else []
    chain = _chain(gates, carry, carry_in, [(pair, (0, 1, 1, 2)) for pair in pairs], pinned)
    adders = zip((carry_in, *chain.carries[1:]), pairs, chain.links, strict=False)
    steps = [
        Step(terms_of([[entering, *pair]]), binary([link.total, link.carry]))
        for entering, pair, link in adders
    ]

    *totals, carry_out = chain.results
    totals += [carry_out ^ 1] * constant_places
    steps += [
        Step(terms_of([[carry_out, TRUE]]), binary([carry_out ^ 1, carry_out]))
    ] * constant_places
    because = tuple((step, 1 << place) for place, step in enumerate(steps))
    return Step(terms_of(columns), binary([*totals, carry_out]), because)


def _ripple_above_a_constant(gates: Gates, columns: Columns, carry: Carry) -> Step:
    """A lone bit plus 1 needs no link either: its total is the bit inverted, and the bit itself is the carry."""
    first, second, *others = columns
    bit = max(first)
    lowest = Step(terms_of([first]), binary([bit ^ 1, bit]))
    above = ripple(gates, [[*second, bit], *others], carry)
    results = [bit ^ 1, *(result for _, result in above.new)]
    return Step(terms_of(columns), binary(results), ((lowest, 1), (above, 2)))


def seven(gates: Gates, columns: Columns, carry: Carry) -> Step:
    """Count up to seven bits in two links: the parity of five plus a sixth, then half of those five."""
    bits = list(columns[0])
    # Two of the bits enter by plain pins. Of any three, two have the same polarity.
    inverted = min(
        (0, 1), key=lambda polarity: sum(gates.lacks(bit, polarity) for bit in bits[-3:])
    )
    bits.sort(key=lambda bit: not gates.lacks(bit, inverted))
    *five, sixth, carry_in = (*bits, FALSE)[:7]
    digits = [
        ([*five, sixth], tuple((row & 31).bit_count() % 2 + (row >> 5) for row in range(64))),
        (five, tuple(row.bit_count() // 2 for row in range(32))),
    ]
    return Step(terms_of(columns), binary(_chain(gates, carry, carry_in, digits, [sixth]).results))


def five_one(gates: Gates, columns: Columns, carry: Carry) -> Step:
    """Five bits and one of the next column, in two links that each work out a hidden full adder."""
    (a, b, c, d, carry_in), (e,) = columns
    digits = [
        ([a, b, c, d], tuple((row & 7).bit_count() % 2 + (row >> 3) for row in range(16))),
        ([a, b, c, e], tuple((row & 7).bit_count() // 2 + (row >> 3) for row in range(16))),
    ]
    return Step(terms_of(columns), binary(_chain(gates, carry, carry_in, digits, []).results))


def rounding_link(gates: Gates, columns: Columns, rounding: Rounding, carry: Carry) -> Step:
    """One link: its table rounds all bits but the last to 0, 1 or 2, and its carry logic adds the last."""
    old = terms_of(columns)
    weights, bits = zip(*old[:-1], strict=True)
    chain = _chain(gates, carry, old[-1][1], [(bits, _rounded(weights, rounding))], [])
    return Step((*old, (rounding.constant, TRUE)), binary(chain.results, 1 << rounding.shift))


@cache
def _link_tables(values: tuple[int, ...]) -> tuple[int, int]:
    return tabulate(value == 1 for value in values), tabulate(value == 2 for value in values)


def _chain(
    gates: Gates, carry: Carry, carry_in: int, digits: Sequence[Digit], pinned: list[int]
) -> Chain:
    """Add digits on a carry chain. A `pinned` operand must be last in its link, where it also serves as the data."""
    pins = [*pinned, carry_in] if carry.entry == "pin" else pinned
    inverted = min((0, 1), key=lambda polarity: sum(gates.lacks(bit, polarity) for bit in pins))
    if carry.plain_pins:
        driven = {carry_in: gates.reserved([carry_in], inverted)[0]}
        settled = [gates.reserved(bits, inverted) for bits, _ in digits]
    else:
        driven = {bit: gates.driven(bit, inverted) for bit in pins}
        settled = [tuple(driven.get(bit, bit) for bit in bits) for bits, _ in digits]
    first = entering = driven.get(carry_in, carry_in)
    links = []
    for operands, (_, values) in zip(settled, digits, strict=True):
        select_table, data_table = _link_tables(values)
        select = gates.own_gate(select_table, *operands, delay=1)
        by_pin = carry.plain_pins or len(operands) == 6
        data = operands[-1] if by_pin else gates.own_gate(data_table, *operands, delay=1)
        total = gates.own_gate(XOR2, select, entering, delay=_CARRY_DEPTH)
        entering = gates.own_gate(MUX, select, data, entering, delay=_CARRY_DEPTH)
        links.append(CarryPlace(operands, select, data, total, entering))
    chain = Chain(first, tuple(links), inverted)
    if not carry.plain_pins:
        gates.inverted.update((bit >> 1, inverted) for bit in chain.results)
        if first in (FALSE, TRUE) and carry.entry == "pin":
            gates.inverted[links[0].total >> 1] = first  # Its net is the select itself.
    gates.chains.append(chain)
    return chain
