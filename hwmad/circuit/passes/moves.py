"""The counters that the search may apply to the lowest column of a heap.

A heap (`heap.py`) is a sum held as columns of bits, where a bit of column k is worth 2**k. What is
wanted is either that sum in binary, or whether it is at least a threshold. Costs are in logic
cells. A cell holds one lookup table, or in some families two that have few inputs between them. A
*link* is one place of a carry chain (`carry_counters.py`).

A *move* is a counter as the search sees it: how many bits it takes from each column, how many it
gives back, and how many cells it costs. No gate is built until the search has chosen its moves.

To add a counter, write its builder in `counters.py` or `carry_counters.py`, and offer it here.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from operator import le
from typing import NamedTuple

from hwmad.circuit.passes import carry_counters, counters
from hwmad.circuit.passes.counters import Columns, Rounding
from hwmad.circuit.passes.shape import Heights, Shape, largest_sum
from hwmad.logic.fabric import Carry, Fabric
from hwmad.logic.facts import Step
from hwmad.logic.gates import Gates

CounterBuilder = Callable[[Gates, Columns], Step]

_FULL_ADDER_INPUTS = 3

_LONGEST_COUNTER = 4
"""A counter on the carry chain spans at most this many columns. Longer ones gain little."""

_CHAIN_PENALTY = 0.02
"""Cells added to the cost of a chain. Chains constrain placement, so tables should win a tie."""


class Move(NamedTuple):
    """One counter, applied to the lowest column of a heap.

    Attributes
    ----------
    build
        Builds the counter on the bits that were taken for it.
    takes
        How many bits it takes from each column.
    gives
        How many bits it gives to each column.
    cost
        The cells that it needs.
    constant
        What a counter that rounds adds to the sum, and so to the threshold. It is None for an
        exact counter.
    one_polarity
        Whether its bits enter a carry chain directly. They must then be all inverted or all
        uninverted, and each exception costs an inverter.
    then
        A second half, which is built a column higher, on the last bit that `build` gives and two
        others. `build` then gets only the bits of the lowest column.
    """

    build: CounterBuilder
    takes: Heights
    gives: Heights
    cost: float
    constant: int | None = None
    one_polarity: bool = False
    then: CounterBuilder | None = None


_THREE_ADDERS = Move(
    build=counters.two_full_adders, then=counters.full_adder, takes=(5, 1), gives=(1, 1, 1), cost=2
)


def moves(shape: Shape, fabric: Fabric) -> Iterator[Move]:
    """The moves that are worth trying on a `shape` in this `fabric`.

    The shape's lowest column must still need work, as it does after `Shape.trimmed`.
    The order matters, because the search keeps the first of two moves that are equally good.
    """
    heights = shape.heights
    total = shape.total

    for count in _lookup_sizes(shape, total, fabric):
        takes = _lowest_bits(heights, count)
        if shape.threshold is None:
            yield from _exact_lookups(takes, shape.width, _unread_outputs(shape, takes), fabric)
        else:
            rest = total - largest_sum(takes)
            rounding = _rounding(heights, shape.threshold, takes, rest)
            yield from _rounding_lookups(takes, rounding, rest > 0, fabric)

    if fabric.counter_inputs == 4:  # The family has LUT4s.
        yield from _cascades(shape)

    if fabric.paired_inputs >= 5 and len(heights) > 1 and heights[0] >= 5 and heights[1] >= 1:
        yield _THREE_ADDERS

    if fabric.carry:
        if fabric.table_inputs >= 6:
            # No chain takes more bits than this, and capping the heights lets the cache hit.
            capped = (
                min(heights[0], 7),
                *[min(height, 6) for height in heights[1:_LONGEST_COUNTER]],
            )
            yield from _chained_counters(capped, shape.width, fabric.carry)
        capped = (min(heights[0], 3), *[min(height, 2) for height in heights[1:]])
        yield from _ripple_adders(capped, shape.width, fabric.carry)


def _lookup_sizes(shape: Shape, total: int, fabric: Fabric) -> Iterable[int]:
    """The numbers of bits that are worth counting with plain tables."""
    heights = shape.heights
    largest = fabric.counter_inputs
    if heights[0] <= largest:
        # The tables can take the whole lowest column, and perhaps bits of higher ones too.
        return range(min(heights[0], _FULL_ADDER_INPUTS), min(sum(heights), largest) + 1)

    # In a taller column, a full table only beats a full adder if it needs few outputs. That is so
    # when few bits of the sum are wanted, or when a threshold near either end saturates the count.
    # A count that saturates at 3 still fits two outputs.
    if shape.threshold is None:
        few_outputs = shape.width <= 3
    else:
        few_outputs = min(shape.threshold, total + 1 - shape.threshold) <= 3
    return (_FULL_ADDER_INPUTS, largest) if few_outputs else (_FULL_ADDER_INPUTS,)


@cache
def _lowest_bits(heights: Heights, count: int) -> Heights:
    """How the `count` bits of least weight are spread over the columns."""
    takes = []
    for height in heights:
        taken = min(height, count)
        takes.append(taken)
        count -= taken
        if count == 0:
            break
    return tuple(takes)


def _unread_outputs(shape: Shape, takes: Heights) -> int:
    """How many low outputs of a counter nothing reads: those of unread columns that it empties."""
    emptied = len(takes) - (takes[-1] < shape.heights[len(takes) - 1])
    return min(emptied, shape.unread)


@cache
def _exact_lookups(takes: Heights, width: int, unread: int, fabric: Fabric) -> list[Move]:
    """The tables that add the taken bits exactly, unless there is only one bit."""
    inputs = sum(takes)
    if inputs <= 1:
        return []

    largest = largest_sum(takes)
    outputs = largest.bit_length()
    # Nothing reads the outputs above the wanted width either, so mapping drops them too.
    cost = fabric.table_cost(inputs, min(outputs, width) - unread)
    build = partial(counters.lookup, rounding=Rounding.exact(largest))
    return [Move(build=build, takes=takes, gives=(1,) * outputs, cost=cost)]


def _rounding(heights: Heights, threshold: int, takes: Heights, rest: int) -> Rounding:
    """The part of the taken bits' sum that can change the comparison with the threshold.

    `rest` is the largest sum of the bits that are not taken. The counter will give
    `clip((sum + offset) >> shift, low, high) - low`.

    For example, take three bits of weight 1, leave one of weight 2, and compare with 4. Then all
    that matters is whether the three add up to 2 or more, which is one table and not two.
    """
    largest = largest_sum(takes)

    # Find the lowest column that keeps a bit. The rest is then a multiple of 2**shift. If no bit
    # remains, any column above the taken sum will do, since the rest is 0.
    shift = len(takes) - 1
    if heights[shift] == takes[shift]:
        occupied = (place for place in range(len(takes), len(heights)) if heights[place])
        shift = next(occupied, largest.bit_length())

    # Add to both sides what makes the threshold such a multiple too. The low bits of the taken sum
    # then cannot matter, and everything below is in units of 2**shift.
    offset = (-threshold) % (1 << shift)
    needed = (threshold + offset) >> shift

    # At `low` or less, the comparison fails whatever the rest is. At `needed` or more, it holds.
    low = max(0, needed - (rest >> shift) - 1)
    high = min((largest + offset) >> shift, needed)
    return Rounding(shift, offset, low, high)


@cache
def _rounding_lookups(
    takes: Heights, rounding: Rounding, bits_remain: bool, fabric: Fabric
) -> list[Move]:
    """The ways to build the rounded sum of the taken bits."""
    inputs = sum(takes)
    largest_result = rounding.high - rounding.low
    outputs = largest_result.bit_length()
    dropped_columns = (0,) * rounding.shift
    is_exact = rounding == Rounding.exact(largest_sum(takes))

    in_binary = Move(
        build=partial(counters.lookup, rounding=rounding),
        takes=takes,
        gives=dropped_columns + (1,) * outputs,
        cost=fabric.table_cost(inputs, outputs) if inputs > 1 else 0,
        constant=None if is_exact else rounding.constant,
    )
    if is_exact or largest_result != 2:
        return [in_binary]

    # A result of 0, 1 or 2 is two bits in unary as well. Those cannot spell 3, so the heap's
    # largest sum stays smaller, and later counters may saturate sooner.
    in_unary = in_binary._replace(
        build=partial(counters.lookup, rounding=rounding, unary=True),
        gives=(*dropped_columns, 2),
    )
    fits_a_link = 2 < inputs <= fabric.paired_inputs and len(takes) <= rounding.shift + 1
    if not (fabric.carry and bits_remain and fits_a_link):
        return [in_binary, in_unary]

    # It is also just what a link of a chain adds, and the link takes one more bit as its carry in.
    # Column `shift` has that bit, because it is the lowest in which one remains.
    link_takes = list(takes) + [0] * (rounding.shift + 1 - len(takes))
    link_takes[rounding.shift] += 1
    on_a_link = Move(
        build=partial(carry_counters.rounding_link, rounding=rounding, carry=fabric.carry),
        takes=tuple(link_takes),
        gives=(*dropped_columns, 1, 1),
        cost=1 + fabric.carry.exit_cost + _CHAIN_PENALTY,
        constant=rounding.constant,
    )
    return [in_binary, in_unary, on_a_link]


def _cascades(shape: Shape) -> Iterator[Move]:
    """Full adders in a row, for a family whose tables have four inputs.

    `counters.full_adder_cascade` builds two adders from four tables, and three from five.
    """
    height = shape.heights[0]
    # A column's last bit cannot change a comparison with an even threshold. So if a cascade takes
    # the whole column, nothing reads its sum bit. The move still gives that bit, but mapping
    # later drops its table, so the cost leaves it out.
    is_unread = shape.unread > 0 if shape.threshold is None else shape.threshold % 2 == 0

    if height == 5 and is_unread:
        yield Move(build=counters.full_adder_cascade, takes=(5,), gives=(1, 2), cost=3)
    if height >= 7:
        cost = 4 if height == 7 and is_unread else 5
        yield Move(build=counters.full_adder_cascade, takes=(7,), gives=(1, 3), cost=cost)


@cache
def _chained_counters(heights: Heights, width: int, carry: Carry) -> list[Move]:
    """Counters on a chain whose tables have six inputs, such as (6,0,7;5).

    Each stretch of the chain takes the most bits that its columns allow. Only stretches of six bits
    do better than tables alone, so a counter has one, unless it is the top of a sum.
    """
    found = []
    left = [*heights, 0]
    takes = [0] * len(left)
    stretches: list[carry_counters.Stretch] = []
    links = 0
    if heights[0] in (3, 5, 7):  # The odd bit is the carry in.
        left[0] -= 1
        takes[0] += 1

    while links < len(heights):
        fitting = (
            stretch
            for stretch in carry_counters.STRETCHES
            if all(map(le, stretch.takes, left[links:]))
        )
        stretch = next(fitting, None)
        if stretch is None:
            break
        stretches.append(stretch)
        for count in stretch.takes:
            takes[links] += count
            links += 1

        is_top = 0 < width <= links
        if is_top or carry_counters.STRETCHES[0] in stretches:
            used = takes[:links] if takes[links - 1] else takes[: links - 1]
            move = Move(
                build=partial(carry_counters.chained_counter, stretches=(*stretches,), carry=carry),
                takes=tuple(used),
                gives=(1,) * (links + 1),
                cost=links + (0 if is_top else carry.exit_cost) + _CHAIN_PENALTY,
            )
            found.append(move)
    return found


@cache
def _ripple_adders(heights: Heights, width: int, carry: Carry) -> list[Move]:
    """An adder of each length, from two links up to the first empty column."""
    if heights[0] < 2:
        return []

    takes: Heights = (min(heights[0], 3),)
    entry_cost = carry.entry_cost if takes[0] == 3 else 0  # A third bit is the carry in.
    found = []
    for height in heights[1:]:
        if height == 0:
            break
        takes += (min(height, 2),)
        links = len(takes)
        exit_cost = 0 if links == width else carry.exit_cost
        adder = Move(
            build=partial(carry_counters.ripple, carry=carry),
            takes=takes,
            gives=(1,) * (links + 1),
            cost=links + (entry_cost + exit_cost) + _CHAIN_PENALTY,
            one_polarity=carry.direct_operands,
        )
        found.append(adder)
    return found
