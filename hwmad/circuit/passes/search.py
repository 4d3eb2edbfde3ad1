"""Choose cheap counters for a bit heap, by a beam search over its shape.

A state of the search is a trimmed `Shape`. A move applies one counter to its lowest column, so
the heap is finished from the bottom up. There are far too many sequences of moves to try them all.
A beam search compares states that have come equally far, and goes on from only the best few.

Here, states have come equally far if they have as many bits left and the same lowest column. Each
such group is a *beam*. Its states are ranked by their cost so far, plus a guess at what their
remaining bits will cost. Beams with more bits are expanded first, so that the routes into a beam
are known by the time that it is ranked. The result is usually cheap, but need not be the cheapest.
"""

import heapq
from functools import cache, lru_cache
from itertools import zip_longest
from math import inf
from operator import itemgetter, mul
from typing import NamedTuple

from hwmad.circuit.passes.moves import Move, moves
from hwmad.circuit.passes.shape import Heights, Shape
from hwmad.logic.fabric import Fabric

_BEAM_WIDTH = 2
"""How many states of each beam are expanded."""

_GREEDY_HEIGHT = 12
"""While the lowest column is taller than this, choices hardly interact, so the search is greedy."""

_MOVE_PENALTY = 0.03
"""Cells added for each move. Of two equally small plans, that with fewer is usually faster."""

_BITS_LEFT_BONUS = 1e-6
"""Cells taken off for each bit that a move leaves, so that in a tie small counters go first."""

_MARGIN = 1.5
"""A state is dropped if it looks worse than another of its column by the cost of this many bits."""

_SPARE_COLUMNS = 16
"""How far above a heap's top column its carries are priced."""


class PlacedMove(NamedTuple):
    """A `move`, and the `column` of the whole heap at which it starts."""

    column: int
    move: Move


class Plan(NamedTuple):
    """The `moves` that finish a heap, in order, and their `cost` in cells."""

    cost: float
    moves: tuple[PlacedMove, ...]


class _Route(NamedTuple):
    """How a state was reached: by the route `before`, then `move` made `times` at `column`.

    The `cost` includes the penalty and the bonus that break ties.
    """

    cost: float
    before: "_Route | None" = None
    column: int = 0
    move: Move | None = None
    times: int = 0


_Beam = dict[Shape, _Route]
"""States that have come equally far, each with the cheapest route to it."""


class _Frontier:
    """The beams that wait to be expanded: those with most bits first, then the lowest column."""

    def __init__(self) -> None:
        self._beams: dict[tuple[int, int], _Beam] = {}
        self._queue: list[tuple[int, int]] = []

    def __bool__(self) -> bool:
        return bool(self._queue)

    def beam(self, bits: int, column: int) -> _Beam:
        """The beam of the states with this many `bits` from this `column` up, made if need be."""
        key = (-bits, column)  # The queue gives its smallest key first.
        if key not in self._beams:
            self._beams[key] = {}
            heapq.heappush(self._queue, key)
        return self._beams[key]

    def pop(self) -> tuple[int, int, _Beam]:
        """Remove the next beam. Return its number of bits, its lowest column and its states."""
        key = heapq.heappop(self._queue)
        negated_bits, column = key
        return -negated_bits, column, self._beams.pop(key)


@lru_cache(maxsize=1 << 14)
def cheapest(shape: Shape, fabric: Fabric) -> Plan:
    """The cheapest plan that the search finds for a heap of this `shape` in this `fabric`."""
    bit_costs = _bit_costs(fabric, len(shape.heights) + _SPARE_COLUMNS)
    margin = _MARGIN * bit_costs[0]
    top_column = max(shape.width, shape.total.bit_length())

    start, column = shape.trimmed()
    frontier = _Frontier()
    frontier.beam(sum(start.heights), column)[start] = _Route(cost=0)
    best = _Route(cost=inf)
    best_outlooks: dict[int, float] = {}

    while frontier:
        bits, column, beam = frontier.pop()
        for outlook, state in _most_promising(beam, bit_costs):
            route = beam[state]
            best_outlooks[column] = min(best_outlooks.get(column, inf), outlook)
            # The last state that is left must go on, however it looks.
            leeway = best_outlooks[column] + margin - outlook if frontier else inf
            if route.cost >= best.cost or leeway < 0:
                continue
            if state.is_finished():
                best = route
                continue

            for move, times in _moves_to_try(state, fabric, leeway):
                following, finished_columns = after(state, move, times).trimmed()
                bits_left = sum(following.heights)
                next_column = column + finished_columns

                # So that the search ends, a move that removes no bit must finish a column or move
                # bits to higher ones, and must not go past the top.
                if bits_left >= bits:
                    moved_up = finished_columns > 0 or following.heights < state.heights
                    if not moved_up or next_column > top_column:
                        continue

                cost = route.cost + (move.cost + _MOVE_PENALTY) * times
                cost -= _BITS_LEFT_BONUS * bits_left
                next_beam = frontier.beam(bits_left, next_column)
                known = next_beam.get(following)
                if known is None or cost < known.cost:
                    next_beam[following] = _Route(cost, route, column, move, times)

    return _plan_of(best)


def after(shape: Shape, move: Move, times: int) -> Shape:
    """The `shape`, not yet trimmed, once a `move` has been made this many `times`.

    A move that rounds suits only one threshold, so it can be made only once.
    """
    heights = list(shape.heights)
    heights += [0] * (len(move.gives) - len(heights))
    for place, change in _changes(move.takes, move.gives):
        heights[place] += change * times

    threshold = shape.threshold
    if threshold is not None and move.constant is not None:
        threshold += move.constant
    return Shape(tuple(heights), threshold, shape.width, shape.unread)


@cache
def _changes(takes: Heights, gives: Heights) -> list[tuple[int, int]]:
    """Each column whose height a move changes, and by how much."""
    columns = enumerate(zip_longest(takes, gives, fillvalue=0))
    return [(place, given - taken) for place, (taken, given) in columns if given != taken]


def _likely_cost(heights: Heights, bit_costs: tuple[float, ...]) -> float:
    """A guess at the cells that it takes to get rid of these bits."""
    cost: float = sum(map(mul, heights, bit_costs))
    return cost


def _most_promising(beam: _Beam, bit_costs: tuple[float, ...]) -> list[tuple[float, Shape]]:
    """The states of a beam that are worth expanding, best first, with their likely cost in all."""
    outlooks = [
        (route.cost + _likely_cost(state.heights, bit_costs), state)
        for state, route in beam.items()
    ]
    return sorted(outlooks, key=itemgetter(0))[:_BEAM_WIDTH]


@cache
def _net_cost(takes: Heights, gives: Heights, cost: float, fabric: Fabric) -> float:
    """The cost of a move, less that of the bits which it gets rid of."""
    bit_costs = _bit_costs(fabric, len(gives))
    return cost - (_likely_cost(takes, bit_costs) - _likely_cost(gives, bit_costs))


def _bit_costs(fabric: Fabric, columns: int) -> tuple[float, ...]:
    """The price of a bit in at least this many columns. The fabric's last holds for all higher."""
    return fabric.bit_costs + fabric.bit_costs[-1:] * columns


def _moves_to_try(state: Shape, fabric: Fabric, leeway: float) -> list[tuple[Move, int]]:
    """Moves, each with the number of times to make it.

    Any move may finish the column. The others may waste only the cells of the `leeway`.
    """

    def net_cost(move: Move) -> float:
        return _net_cost(move.takes, move.gives, move.cost, fabric)

    height = state.heights[0]
    if height <= _GREEDY_HEIGHT:
        offered = moves(state, fabric)
        return [
            (move, 1) for move in offered if move.takes[0] == height or net_cost(move) <= leeway
        ]

    best = min(moves(state, fabric), key=net_cost)
    if best.constant is not None:
        return [(best, 1)]

    # Better moves may need a bit in the next column, which this move will give.
    if not any(state.heights[1:2]):
        return [(best, 1)]

    # Repeat the best move until the column is short enough to search, or another runs out of bits.
    times = (height - _GREEDY_HEIGHT) // best.takes[0]
    for bits, taken, given in zip(state.heights[1:], best.takes[1:], best.gives[1:], strict=False):
        if taken > given:
            times = min(times, 1 + (bits - taken) // (taken - given))
    return [(best, max(1, times))]


def _plan_of(last: _Route) -> Plan:
    """Follow a route back to its start, and list its moves in order."""
    placed: list[PlacedMove] = []
    route: _Route | None = last
    while route is not None and route.move is not None:
        placed += [PlacedMove(route.column, route.move)] * route.times
        route = route.before
    placed.reverse()
    return Plan(cost=sum(move.cost for _, move in placed), moves=tuple(placed))
