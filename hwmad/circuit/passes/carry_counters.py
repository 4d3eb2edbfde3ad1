"""Generalized parallel counters that use the FPGA's carry chain.

One place of a chain, a *link*, is a lookup table followed by dedicated carry logic. In effect the
table works out a digit of 0, 1 or 2, and the carry logic adds the incoming carry to that digit:

    select = (digit == 1)
    data   = (digit == 2)
    total  = select XOR carry in
    carry  = carry in if select else data

In a ripple-carry adder, the digit is the sum of two bits. But it may be any function of the
table's inputs, and so a link can count more than two bits.

A table reads a wire in either polarity for nothing, but a *plain pin*, which enters the carry logic
without passing a table, needs an inverter if its net has the wrong one. An adder also works with
all of its inputs and outputs inverted, so each chain takes the polarity that needs fewer inverters.

As in `counters.py`, each counter adds to `gates`, and returns the `Step` that replaces the bits in
`columns`. `carry` describes the family's chain.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from hwmad.circuit.passes.counters import (
    Columns,
    Rounding,
    Values,
    rounded_values,
    terms_of,
    values_of,
)
from hwmad.logic.fabric import Carry
from hwmad.logic.facts import Step
from hwmad.logic.forms import binary
from hwmad.logic.gates import CarryPlace, Chain, Gates
from hwmad.logic.literals import FALSE, TRUE, is_constant, negate, wire_of
from hwmad.logic.tables import MUX, XOR2, tabulate

_CARRY_LOGIC_DELAY = 0.1
"""The delay of a link's carry logic, where that of a table is 1."""

_FULL_TABLE = 6
"""With this many operands, a link's table has no free second output for the data.

That output then gives the first one's value for when the last operand is 0.
"""

_SUM_OF_TWO = values_of(lambda a, b: a + b, 2)
_SUM_OF_THREE_PLUS_BIT = values_of(lambda a, b, c, bit: (a + b + c) % 2 + bit, 4)
_CARRY_OF_THREE_PLUS_BIT = values_of(lambda a, b, c, bit: (a + b + c) // 2 + bit, 4)
_PARITY_OF_FIVE_PLUS_BIT = values_of(lambda *bits: sum(bits[:5]) % 2 + bits[5], 6)
_HALF_OF_FIVE = values_of(lambda *bits: sum(bits) // 2, 5)


class _Digit(NamedTuple):
    """What one link adds: 0, 1 or 2, as a function of its operands."""

    operands: Sequence[int]
    values: Values


class Stretch(NamedTuple):
    """One or two links of a counter on the chain.

    Attributes
    ----------
    takes
        How many bits it takes from the column of each link.
    links
        For each link, which of those bits it reads, counted from the lowest column's first, and
        its digit for each value of them.
    """

    takes: tuple[int, ...]
    links: tuple[tuple[tuple[int, ...], Values], ...]


STRETCHES = (
    # The first link adds the parity of five bits to a sixth. The second adds half of their count.
    Stretch(
        takes=(6, 0),
        links=(((0, 1, 2, 3, 4, 5), _PARITY_OF_FIVE_PLUS_BIT), ((0, 1, 2, 3, 4), _HALF_OF_FIVE)),
    ),
    # A full adder on three bits is implied. One link adds its sum to a bit, and the next its carry.
    Stretch(
        takes=(4, 1),
        links=(((0, 1, 2, 3), _SUM_OF_THREE_PLUS_BIT), ((0, 1, 2, 4), _CARRY_OF_THREE_PLUS_BIT)),
    ),
    Stretch(takes=(2,), links=(((0, 1), _SUM_OF_TWO),)),
)
"""The stretches for tables of six inputs, those that take most bits first."""


def ripple(gates: Gates, columns: Columns, carry: Carry) -> Step:
    """A ripple-carry adder, with a link for each column.

    Parameters
    ----------
    gates
        Receives the chain.
    columns
        Up to three bits in the lowest column, of which one is the carry in, and up to two in each
        of the others.
    carry
        The family's carry chain.

    Returns
    -------
    Step
        The sum in binary. The step may be too wide to check by enumeration, so its `because` has
        a full adder's step for each column.
    """
    lowest, *higher = columns
    if higher and len(lowest) == 2 and TRUE in lowest:
        return _ripple_above_constant(gates, columns, carry)

    carry_in = FALSE
    if len(lowest) == 3:
        # The latest bit is the best carry in, unless it already is another chain's.
        *lowest, carry_in = sorted(lowest, key=lambda bit: (wire_of(bit),) not in gates.carry_pins)
    pairs = [(*column, FALSE, FALSE)[:2] for column in (lowest, *higher)]

    # A top place that only adds a constant 1 needs no link: its total is the carry inverted, and
    # it passes the carry on. Synthesis would find that too, and spend an inverter on it.
    constant_places = 0
    while len(pairs) > 1 and sorted(pairs[-1]) == [FALSE, TRUE]:
        pairs.pop()
        constant_places += 1

    digits = [_Digit(pair, _SUM_OF_TWO) for pair in pairs]
    pinned = [bit for pair in pairs for bit in pair] if carry.direct_operands else []
    chain = _build_chain(gates, carry, carry_in, digits, pinned)

    # The steps name the heap's own bits, and not any copies that the chain had to make of them.
    steps = []
    entering = carry_in
    for pair, link in zip(pairs, chain.links, strict=True):
        steps.append(Step(old=terms_of([[entering, *pair]]), new=binary([link.total, link.carry])))
        entering = link.carry

    *totals, carry_out = chain.results
    for _ in range(constant_places):
        totals.append(negate(carry_out))
        steps.append(_plus_one([carry_out, TRUE], carry_out))

    return Step(
        old=terms_of(columns),
        new=binary([*totals, carry_out]),
        because=tuple((step, 1 << place) for place, step in enumerate(steps)),
    )


def _plus_one(column: Sequence[int], bit: int) -> Step:
    """A `column` of `bit` and 1 takes no logic. Its total is `not bit`, and its carry is `bit`."""
    return Step(old=terms_of([column]), new=binary([negate(bit), bit]))


def _ripple_above_constant(gates: Gates, columns: Columns, carry: Carry) -> Step:
    """An adder whose lowest column is one bit plus 1. Its chain can start a column higher."""
    lowest, second, *higher = columns
    bit = lowest[1] if lowest[0] == TRUE else lowest[0]  # It may be a constant too.

    above = ripple(gates, [[*second, bit], *higher], carry)
    results = [negate(bit), *(result for _, result in above.new)]
    because = ((_plus_one(lowest, bit), 1), (above, 2))
    return Step(old=terms_of(columns), new=binary(results), because=because)


def chained_counter(
    gates: Gates, columns: Columns, stretches: Sequence[Stretch], carry: Carry
) -> Step:
    """A counter of several stretches on one chain. Two stretches of six bits make a (6,0,6;5).

    Parameters
    ----------
    gates
        Receives the chain.
    columns
        The bits that the stretches take. One more in the lowest column is the carry in.
    stretches
        The stretches, lowest first.
    carry
        The family's carry chain, whose tables must have six inputs.

    Returns
    -------
    Step
        The sum in binary. Its `because` has a step for each stretch.
    """
    # The carry in enters by a plain pin, and a link's sixth operand is as particular. Each is the
    # last bit of its column, so the bits that suit the chain's polarity are moved to the end.
    inverted = _cheaper_polarity(gates, columns[0][-3:])
    left = [
        sorted(bits, key=lambda bit: not gates.needs_inverter(bit, inverted)) for bits in columns
    ]
    carry_in = left[0].pop() if len(left[0]) > stretches[0].takes[0] else FALSE

    digits: list[_Digit] = []
    parts = []
    for stretch in stretches:
        first = len(digits)
        taken = left[first : first + len(stretch.takes)]
        # All bits but the lowest column's last play the same part. In order, they make fewer
        # distinct truth tables, which are cached.
        (*alike, last), *higher = taken
        bits = [*sorted(alike), last, *(bit for column in higher for bit in column)]
        digits += [_Digit([bits[at] for at in pins], values) for pins, values in stretch.links]
        parts.append((first, len(digits), taken))

    pinned = [digit.operands[-1] for digit in digits if len(digit.operands) == _FULL_TABLE]
    chain = _build_chain(gates, carry, carry_in, digits, pinned)

    because = []
    carries = (carry_in, *chain.carries[1:])  # The chain may start from a copy of its carry in.
    for first, end, taken in parts:
        old = ((1, carries[first]), *terms_of(taken))
        step = Step(old=old, new=binary([*chain.results[first:end], carries[end]]))
        because.append((step, 1 << first))
    return Step(old=terms_of(columns), new=binary(chain.results), because=tuple(because))


def rounding_link(gates: Gates, columns: Columns, rounding: Rounding, carry: Carry) -> Step:
    """One link, whose table rounds all bits but the last, and whose carry logic adds the last.

    Parameters
    ----------
    gates
        Receives the chain.
    columns
        The bits to count. The last must be in column `rounding.shift`.
    rounding
        It must leave 0, 1 or 2 of the sum of the other bits.
    carry
        The family's carry chain.
    """
    old = terms_of(columns)
    *rounded, (_, carry_in) = old
    weights, bits = zip(*rounded, strict=True)

    digit = _Digit(bits, rounded_values(weights, rounding))
    chain = _build_chain(gates, carry, carry_in, [digit], pinned=[])
    return Step(
        old=(*old, (rounding.constant, TRUE)), new=binary(chain.results, 1 << rounding.shift)
    )


def _cheaper_polarity(gates: Gates, pins: Sequence[int]) -> int:
    """1 if these literals need fewer inverters to enter an inverted chain, and otherwise 0."""
    return min(
        (0, 1), key=lambda inverted: sum(gates.needs_inverter(bit, inverted) for bit in pins)
    )


def _build_chain(
    gates: Gates, carry: Carry, carry_in: int, digits: Sequence[_Digit], pinned: list[int]
) -> Chain:
    """Add `digits`, lowest first, on a new carry chain.

    `pinned` has the operands whose nets must have the chain's polarity.
    """
    pins = [*pinned, carry_in] if carry.entry == "pin" else pinned
    inverted = _cheaper_polarity(gates, pins)

    # Swap each literal on a plain pin for an equal one whose net has the chain's polarity.
    if carry.direct_operands:
        (start,) = gates.reserve_carry_pins([carry_in], inverted)
        operands = [gates.reserve_carry_pins(digit.operands, inverted) for digit in digits]
    else:
        driven = {bit: gates.with_polarity(bit, inverted) for bit in pins}
        start = driven.get(carry_in, carry_in)
        operands = [tuple(driven.get(bit, bit) for bit in digit.operands) for digit in digits]

    links = []
    entering = start
    for link_operands, digit in zip(operands, digits, strict=True):
        link = _build_link(gates, carry, entering, link_operands, digit.values)
        links.append(link)
        entering = link.carry
    chain = Chain(carry_in=start, links=tuple(links), inverted=inverted)

    # Results that pass no table on their way out keep the chain's polarity.
    if not carry.direct_operands:
        for bit in chain.results:
            gates.inverted[wire_of(bit)] = inverted
        if is_constant(start) and carry.entry == "pin":
            # The first total's net is then the select itself: its complement if the carry in is 1.
            gates.inverted[wire_of(links[0].total)] = int(start == TRUE)

    gates.chains.append(chain)
    return chain


def _build_link(
    gates: Gates, carry: Carry, entering: int, operands: tuple[int, ...], values: Values
) -> CarryPlace:
    """The gates of one link, which adds the carry `entering` to a digit of its operands."""
    select = gates.own_gate(_table_of_value(values, 1), *operands, delay=1)
    if carry.direct_operands:
        # The data only matters where the digit is 0 or 2, and there it equals either operand.
        data = operands[-1]
    elif len(operands) == _FULL_TABLE:
        # The digit is the last operand plus a function of the others, which serves likewise.
        without_last = values[: len(values) // 2]
        data = gates.own_gate(_table_of_value(without_last, 1), *operands[:-1], delay=1)
    else:
        data = gates.own_gate(_table_of_value(values, 2), *operands, delay=1)

    total = gates.own_gate(XOR2, select, entering, delay=_CARRY_LOGIC_DELAY)
    leaving = gates.own_gate(MUX, select, data, entering, delay=_CARRY_LOGIC_DELAY)
    return CarryPlace(operands=operands, select=select, data=data, total=total, carry=leaving)


@cache
def _table_of_value(values: Values, wanted: int) -> int:
    """The truth table that is 1 where the digit has the `wanted` value."""
    return tabulate(value == wanted for value in values)
