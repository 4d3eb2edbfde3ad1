"""Choose the cheapest counters for a heap, by a beam search over its column heights."""

import heapq
from functools import lru_cache
from itertools import zip_longest
from operator import mul
from typing import NamedTuple

from hwmad.circuit.passes.moves import Move, Shape, moves
from hwmad.logic.fabric import Fabric

_BEAM = 2
_CROWD = 12
"""While the lowest column is taller than this, choices hardly interact, and the search is greedy."""
_MOVE_COST = 0.03
"""Of two equally small plans, the one with fewer counters is usually the faster."""
_EARLY_COST = 1e-6
"""After that, small counters go first: those on a field's lowest bits are then common to many comparators."""


Plan = tuple[tuple[int, Move], ...]
"""Moves in order, each with the column at which it starts."""


class Route(NamedTuple):
    """A plan so far: its cost, its last moves, and the route before them."""

    cost: float
    last: Plan = ()
    before: "Route | None" = None

    def moves(self) -> Plan:
        parts, route = [self.last], self
        while route.before:
            route = route.before
            parts.append(route.last)
        return tuple(move for part in reversed(parts) for move in part)


def is_done(shape: Shape) -> bool:
    if shape.threshold is None:
        return not shape.heights
    return shape.heights == (1,) or not 0 < shape.threshold <= shape.total


def settled(shape: Shape) -> tuple[Shape, int]:
    """The heap without its finished columns, and how many low ones those were."""
    heights, threshold, width = shape
    if threshold is None:
        heights = heights[:width]
    closed, end = 0, len(heights)
    while closed < end and heights[closed] <= (threshold is None):
        closed += 1
    while end > closed and heights[end - 1] == 0:
        end -= 1
    if threshold is None:
        return Shape(heights[closed:end], None, width - closed), closed
    return Shape(heights[closed:end], -(-threshold >> closed)), closed


def after(shape: Shape, move: Move, times: int) -> Shape:
    columns = zip_longest(shape.heights, move.takes, move.gives, fillvalue=0)
    heights = tuple([height + (given - taken) * times for height, taken, given in columns])
    return Shape(heights, shape.threshold and shape.threshold + (move.constant or 0), shape.width)


@lru_cache(maxsize=1 << 14)
def cheapest(shape: Shape, fabric: Fabric) -> tuple[float, Plan]:
    """The cost in cells, and the plan."""
    start, column = settled(shape)
    bit_costs = fabric.bit_costs + fabric.bit_costs[-1:] * (len(shape.heights) + 16)
    # Heaps compete with those that have as many bits and the same lowest column.
    beams = {(-sum(start.heights), column): {start: Route(0)}}
    waiting, top = list(beams), max(shape.width, shape.total.bit_length())
    best = Route(float("inf"))
    while waiting:
        key = heapq.heappop(waiting)
        beam, column = beams.pop(key), key[1]
        ranked = sorted(
            beam, key=lambda heap: beam[heap].cost + sum(map(mul, heap.heights, bit_costs))
        )
        for heap in ranked[:_BEAM]:
            route = beam[heap]
            if route.cost >= best.cost:
                continue
            if is_done(heap):
                best = route
                continue
            for move, times in _worthwhile(heap, fabric, bit_costs):
                following, closed = settled(after(heap, move, times))
                place = (-sum(following.heights), column + closed)
                if place[0] <= key[0] and (
                    place[1] > top or (not closed and following.heights >= heap.heights)
                ):
                    continue  # It gets no nearer to the end.
                if place not in beams:
                    beams[place] = {}
                    heapq.heappush(waiting, place)
                cost = route.cost + (move.cost + _MOVE_COST) * times + _EARLY_COST * place[0]
                if following not in beams[place] or cost < beams[place][following].cost:
                    beams[place][following] = Route(cost, ((column, move),) * times, route)
    plan = best.moves()
    return sum(move.cost for _, move in plan), plan


def _worthwhile(
    heap: Shape, fabric: Fabric, bit_costs: tuple[float, ...]
) -> list[tuple[Move, int]]:
    """Moves, each with the number of times to make it."""
    found = moves(heap, fabric)
    if heap.heights[0] <= _CROWD:
        return [(move, 1) for move in found]
    move = min(found, key=lambda move: _net_cost(move, bit_costs))
    spare = (heap.heights[0] - _CROWD, *heap.heights[1:])
    times = min(height // taken for height, taken in zip(spare, move.takes, strict=False) if taken)
    return [(move, max(1, times) if move.constant is None else 1)]


def _net_cost(move: Move, bit_costs: tuple[float, ...]) -> float:
    gain: float = sum(map(mul, move.takes, bit_costs)) - sum(map(mul, move.gives, bit_costs))
    return move.cost - gain
