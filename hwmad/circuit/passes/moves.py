"""The counters that fit the lowest column of a heap, seen only by what they take, give and cost."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from operator import lshift
from typing import NamedTuple

from hwmad.circuit.passes import counters
from hwmad.circuit.passes.counters import Columns, Rounding
from hwmad.logic.fabric import Carry, Fabric
from hwmad.logic.facts import Step
from hwmad.logic.gates import Gates

Heights = tuple[int, ...]
CounterBuilder = Callable[[Gates, Columns], Step]


class Shape(NamedTuple):
    """A heap from its lowest open column up. Either `threshold` is tested, or `width` bits of the sum are wanted."""

    heights: Heights
    threshold: int | None
    width: int = 0

    @property
    def total(self) -> int:
        return _total(self.heights)


class Move(NamedTuple):
    build: CounterBuilder
    takes: Heights
    gives: Heights
    cost: float
    constant: int | None = None
    """What a move that rounds adds to the sum and the threshold. An exact move has none."""
    aligned: bool = False
    """Its bits must all have one polarity."""


def moves(shape: Shape, fabric: Fabric) -> Iterator[Move]:
    heights, most, total = shape.heights, fabric.counter_inputs, shape.total
    if heights[0] <= most:
        counts: Iterable[int] = range(min(heights[0], 3), min(sum(heights), most) + 1)
    else:
        # Beside a full adder, a whole table pays only where its count saturates, or just its lowest bit is wanted.
        margin = (
            shape.width
            if shape.threshold is None
            else min(shape.threshold, total + 1 - shape.threshold)
        )
        counts = (3, most) if margin <= 3 else (3,)
    for count in counts:
        yield from _lookups(shape, total, _lowest(heights, count), fabric)
    drops_last = shape.threshold is not None and shape.threshold % 2 == 0
    if fabric.counter_inputs == 4:
        for count in (5, 7):
            unread = drops_last and heights[0] == count
            if heights[0] >= count and (count == 7 or unread):
                yield Move(counters.skipping, (count,), (1, count // 2), count // 2 + 2 - unread)
    if fabric.twin_inputs >= 5 and heights[0] >= 5 and heights[1:2] >= (2,):
        yield Move(counters.five_two, (5, 2), (1, 2, 1), 2)
    if fabric.carry:
        capped = (min(heights[0], 7), *[min(height, 2) for height in heights[1:]])
        yield from _chains(capped, shape.width, fabric, fabric.carry)


def _total(heights: Heights) -> int:
    return sum(map(lshift, heights, range(len(heights))))


@cache
def _lowest(heights: Heights, count: int) -> Heights:
    takes = []
    for height in heights:
        takes.append(min(height, count))
        count -= takes[-1]
        if count == 0:
            break
    return tuple(takes)


def _lookups(shape: Shape, total: int, takes: Heights, fabric: Fabric) -> list[Move]:
    most, last = _total(takes), len(takes) - 1
    if shape.threshold is None:
        return _exact(takes, shape.width, fabric)
    # The other bits are all multiples of 2**shift, and can only reach so far.
    rest, shift = total - most, last
    if shape.heights[last] == takes[last]:
        shift = next(
            (place for place in range(last + 1, len(shape.heights)) if shape.heights[place]),
            most.bit_length(),
        )
    offset = -shape.threshold % (1 << shift)
    needed = shape.threshold + offset >> shift
    low, high = max(0, needed - (rest >> shift) - 1), min(most + offset >> shift, needed)
    return _roundings(takes, Rounding(shift, offset, low, high), rest > 0, fabric)


@cache
def _exact(takes: Heights, width: int, fabric: Fabric) -> list[Move]:
    most, count = _total(takes), sum(takes)
    build = partial(counters.lookup, rounding=Rounding(0, 0, 0, most))
    cost = fabric.table_cost(count, min(most.bit_length(), width))
    return [Move(build, takes, (1,) * most.bit_length(), cost)] if count > 1 else []


@cache
def _roundings(takes: Heights, rounding: Rounding, more: bool, fabric: Fabric) -> list[Move]:
    span, count, below = rounding.high - rounding.low, sum(takes), (0,) * rounding.shift
    outputs = span.bit_length()
    exact = rounding == Rounding(0, 0, 0, _total(takes))
    constant = None if exact else rounding.constant
    cost = fabric.table_cost(count, outputs) if count > 1 else 0
    found = [
        Move(
            partial(counters.lookup, rounding=rounding),
            takes,
            below + (1,) * outputs,
            cost,
            constant,
        )
    ]
    if span == 2 and not exact:
        build = partial(counters.lookup, rounding=rounding, unary=True)
        found.append(Move(build, takes, (*below, 2), cost, constant))
        if more and fabric.carry and 2 < count <= fabric.twin_inputs:
            padded = takes + (0,) * (rounding.shift + 1 - len(takes))
            if len(padded) == rounding.shift + 1:
                link = partial(counters.rounding_link, rounding=rounding, carry=fabric.carry)
                price = 1 + fabric.carry.exit_cost + _SLACK
                found.append(
                    Move(link, (*padded[:-1], padded[-1] + 1), (*below, 1, 1), price, constant)
                )
    return found


_SLACK = 0.02
"""Chains constrain placement, so tables win a tie."""


@cache
def _chains(heights: Heights, width: int, fabric: Fabric, carry: Carry) -> list[Move]:
    found = []
    if fabric.table_inputs >= 6:
        # Both of these have two links, and three bits of result.
        two_links = 2 + carry.exit_cost * (width not in (1, 2)) + _SLACK
        if heights[0] >= 6:
            # A seventh bit is the carry in. The first link's data has that pin, so it needs a place of its own.
            cost = two_links + (heights[0] == 7)
            found.append(Move(partial(counters.seven, carry=carry), heights[:1], (1, 1, 1), cost))
        if heights[0] >= 5 and heights[1:2] >= (1,):
            found.append(
                Move(partial(counters.five_one, carry=carry), (5, 1), (1, 1, 1), two_links)
            )
    takes: Heights = (min(heights[0], 3),)
    for height in heights[1:] if heights[0] >= 2 else ():
        if height == 0:
            break
        takes += (min(height, 2),)
        breaks = carry.entry_cost * (takes[0] == 3) + carry.exit_cost * (len(takes) != width)
        gives, cost = (1,) * (len(takes) + 1), len(takes) + breaks + _SLACK
        found.append(
            Move(
                partial(counters.ripple, carry=carry), takes, gives, cost, aligned=carry.plain_pins
            )
        )
    return found
