"""Common-subexpression sharing: count a group of bits once for all the heaps that hold it.

A heap (`heap.py`) is one unit's sum, held as columns of bits. Each bit is a literal: a wire or its
complement (`logic/literals.py`).

The units of a layer read the same wires, so the same few bits often lie together in a column of
several heaps. If `a + b + c` is in five columns, one full adder serves all five. It also serves a
column that holds their complements, because `(not a) + (not b) + (not c) = 3 - (a + b + c)`.

The method is greedy. It grows a group from each wire, and shares the groups that save most cells
first. The outputs of a shared counter are wires like any other, so they may be shared in turn.

The search works on a matrix of 0 and 1 called `holds`. A *place* is one column of one heap, and
`holds[row, member]` says whether a place holds a literal:

- Member `2 * i` is the i-th wire under study, and `2 * i + 1` is its complement. Members are
  numbered like literals, so the functions for literals work on them.
- Row `2 * p` is place p, and row `2 * p + 1` is the same place with every bit inverted.

If a place holds a wire more than once, the matrix shows only one of those bits. That can miss a
saving, but breaks no sum.

So a group can be shared by all the rows that have a 1 for each of its members.
"""

from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div
from hwmad.circuit.passes.heap import Heap
from hwmad.circuit.passes.search import cheapest
from hwmad.circuit.passes.shape import Shape
from hwmad.logic.fabric import Fabric
from hwmad.logic.gates import Gates
from hwmad.logic.literals import is_inverted, literal_of, negate, wire_of

# The search takes quadratic time, so a large layer is cut into tiles of at most this many heaps
# and wires. Nothing is shared between tiles, and the time for the layer is linear.
_TILE_HEAPS = 128
_TILE_WIRES = 1024

_MOST_PARTNERS = 6
"""A group is grown from a wire and a partner. This many partners are tried in a small tile."""

_PARTNER_BUDGET = 16_000
"""A fuller matrix gets fewer: one, and one more for each time that its ones go into this number."""

_LEAST_GAIN = 0.3
"""A group that saves fewer cells than this is not shared."""

_GAIN_DECAY = 0.7
"""A round shares only the groups that gain at least this share of the best gain still known."""

_LARGEST_BYTE = 255

_SAMPLED_WIRES = 24
"""How many wires `likely_savings` tries."""


class _Place(NamedTuple):
    """One column of one heap."""

    heap: Heap
    column: int


class _CounterPrice(NamedTuple):
    """The cells that a shared counter saves in each place that uses it, and costs once."""

    saving: float
    cost: float


class _Group(NamedTuple):
    """Sharing these `members`, in the `rows` that hold them all, saves `gain` cells."""

    gain: float
    members: list[int]
    rows: NDArray[np.intp]


class Savings(NamedTuple):
    """Two estimates of the cells that sharing saves, which `estimate.py` blends.

    Attributes
    ----------
    first
        The saving if each wire were shared just once, in its best group.
    full
        The saving if every bit of each wire saved as much as its bits in that group do.
    """

    first: float
    full: float


def share_counters(gates: Gates, heaps: Sequence[Heap], fabric: Fabric) -> None:
    """Build the counters that are worth sharing, and put their results on the heaps.

    Parameters
    ----------
    gates
        Receives the counters.
    heaps
        The heaps of one layer, which are changed in place. Each keeps its sum.
    fabric
        The family's cells.
    """
    for heap_slice in _even_slices(len(heaps), _TILE_HEAPS):
        tile = heaps[heap_slice]
        wires = sorted({wire_of(bit) for heap in tile for column in heap.columns for bit in column})
        for wire_slice in _even_slices(len(wires), _TILE_WIRES):
            _share_tile(gates, tile, wires[wire_slice], fabric)


def likely_savings(signs: NDArray[np.int8], fabric: Fabric) -> Savings:
    """Estimate what `share_counters` would save, from a sample of the wires.

    Parameters
    ----------
    signs
        A row for each column of each heap, and an entry in it for each wire. The entry is 1 if
        the column holds the wire, -1 if it holds its complement, and otherwise 0.
    fabric
        The family's cells.
    """
    holds = _holds(signs[signs.any(axis=1)])
    prices = _counter_prices(fabric)
    partners = _partner_count(holds)

    # Sample evenly over the bits, so that each sampled wire stands for equally many of them.
    wire_bits = np.count_nonzero(signs, axis=0)
    positions = (np.arange(_SAMPLED_WIRES) + 0.5) * wire_bits.sum() / _SAMPLED_WIRES
    sampled = np.searchsorted(wire_bits.cumsum(), positions).tolist()
    bits_per_sample = wire_bits.sum() / _SAMPLED_WIRES

    # Both lists hold the cells saved for each bit. The first spreads a wire's gain over all of its
    # bits, and the second over only those that are in the group.
    first_gains = []
    full_gains = []
    for index in sampled:
        group = _best_group(holds, literal_of(index), partners, prices)
        if group.gain:
            gain_per_wire = group.gain / len(group.members)
            first_gains.append(gain_per_wire / wire_bits[index])
            full_gains.append(gain_per_wire / len(group.rows))
    return Savings(first=bits_per_sample * sum(first_gains), full=bits_per_sample * sum(full_gains))


def _even_slices(length: int, most: int) -> Iterator[slice]:
    """Cut a sequence into the fewest slices of at most `most` items, of nearly equal length."""
    count = ceil_div(length, most)
    for index in range(count):
        yield slice(length * index // count, length * (index + 1) // count)


def _share_tile(gates: Gates, heaps: Sequence[Heap], wires: list[int], fabric: Fabric) -> None:
    """Share groups in rounds, each of which accepts smaller gains than the one before.

    To find the very best group each time would mean a search from every wire. But a wire's gain
    tends only to fall as other groups take its bits. So its last known gain is kept, and it is
    searched again only in a round that would accept that much.
    """
    prices = _counter_prices(fabric)
    last_gains = dict.fromkeys(wires, inf)
    # The first round asks for about the most that a group can gain: two bits fewer in every heap.
    # `bit_costs[0]` is the cells that it takes to get rid of one bit of a heap's lowest column.
    required_gain = len(heaps) * fabric.bit_costs[0] * 2

    while last_gains:
        places = [_Place(heap, column) for heap in heaps for column in range(len(heap.columns))]
        wires = list(last_gains)
        holds = _holds(_signs(places, wires))
        partners = _partner_count(holds)

        for index, wire in enumerate(wires):
            while last_gains[wire] >= required_gain:
                group = _best_group(holds, literal_of(index), partners, prices)
                last_gains[wire] = group.gain
                if group.gain >= required_gain:
                    _clear_group(holds, group)
                    outputs = _share_group(gates, group, wires, places, fabric)
                    # The counter's outputs join the matrix in the next round.
                    last_gains.update(dict.fromkeys(outputs, inf))

        last_gains = {wire: gain for wire, gain in last_gains.items() if gain >= _LEAST_GAIN}
        best_left = min(required_gain, max(last_gains.values(), default=0))
        required_gain = max(_LEAST_GAIN, _GAIN_DECAY * best_left)


def _counter_prices(fabric: Fabric) -> dict[int, _CounterPrice]:
    """The price of each size of counter that the family shares."""
    prices = {}
    for size in fabric.shared_sizes:
        outputs = size.bit_length()
        plan = cheapest(Shape(heights=(size,), threshold=None, width=outputs), fabric)
        prices[size] = _CounterPrice(saving=(size - outputs) * fabric.bit_costs[0], cost=plan.cost)
    return prices


def _partner_count(holds: NDArray[np.uint8]) -> int:
    """How many partners each wire may try: fewer in a fuller matrix, where each takes longer."""
    ones = max(1, int(np.count_nonzero(holds)))
    return min(_MOST_PARTNERS, 1 + _PARTNER_BUDGET // ones)


def _signs(places: Sequence[_Place], wires: Sequence[int]) -> NDArray[np.int8]:
    """For each place and wire: 1 if it holds the wire, -1 if its complement, and otherwise 0."""
    position = {wire: index for index, wire in enumerate(wires)}
    signs = np.zeros((len(places), len(wires)), dtype=np.int8)
    for row, (heap, column) in zip(signs, places, strict=True):
        # This visits every bit in every round, so `wire_of` and `is_inverted` are spelled out.
        held = [bit for bit in heap.columns[column] if (bit >> 1) in position]
        row[[position[bit >> 1] for bit in held]] = [-1 if bit & 1 else 1 for bit in held]
    return signs


def _holds(signs: NDArray[np.int8]) -> NDArray[np.uint8]:
    """The matrix that the module's docstring describes."""
    places, wires = signs.shape
    holds = np.empty((2 * places, 2 * wires), dtype=np.uint8)
    has_wire = signs > 0
    has_complement = signs < 0

    holds[0::2, 0::2] = has_wire
    holds[0::2, 1::2] = has_complement
    holds[1::2, 0::2] = has_complement
    holds[1::2, 1::2] = has_wire
    return holds


def _best_group(
    holds: NDArray[np.uint8], first: int, partners: int, prices: dict[int, _CounterPrice]
) -> _Group:
    """The best group found that has the member `first`. Its gain is 0 if none pays.

    A group starts as `first` and one of the `partners` literals that lie with it most often. It
    then grows a literal at a time, always by the one that keeps the most rows.
    """
    holders = holds[:, first].nonzero()[0]
    best = _Group(gain=0, members=[], rows=holders)
    if len(holders) < 2:
        return best

    def counts_in(rows: NDArray[np.intp], chosen: list[int]) -> NDArray[np.integer]:
        """How many of the rows hold each member that is not yet chosen."""
        # Bytes are added far more quickly than wider numbers.
        count_type = np.uint8 if len(rows) <= _LARGEST_BYTE else np.uint16
        counts: NDArray[np.integer] = np.add.reduce(holds.take(rows, axis=0), 0, count_type)
        for member in chosen:
            counts[member] = 0
        return counts

    largest = max(prices)
    with_first = counts_in(holders, [first])
    for _ in range(partners):
        chosen = [first]
        sharers = holders
        counts = with_first
        while True:
            member = int(counts.argmax())
            kept = int(counts[member])
            counts[member] = 0  # In `with_first`, this passes the turn to the next partner.
            # A group only loses rows as it grows, and the largest size gains most from each.
            if kept < 2 or kept * prices[largest].saving - prices[largest].cost <= best.gain:
                break
            chosen = [*chosen, member]
            sharers = sharers[holds[sharers, member].view(bool)]

            if price := prices.get(len(chosen)):
                gain = kept * price.saving - price.cost
                if gain > best.gain:
                    best = _Group(gain=gain, members=chosen, rows=sharers)
            if len(chosen) == largest:
                break
            counts = counts_in(sharers, chosen)
    return best


def _clear_group(holds: NDArray[np.uint8], group: _Group) -> None:
    """Take a group's bits out of the matrix, in which each bit appears twice."""
    members = np.array(group.members)
    holds[np.ix_(group.rows, members)] = 0
    # Flipping the lowest bit gives a place's other row, and a literal's complement.
    holds[np.ix_(group.rows ^ 1, members ^ 1)] = 0


def _share_group(
    gates: Gates, group: _Group, wires: Sequence[int], places: Sequence[_Place], fabric: Fabric
) -> list[int]:
    """Build a group's counter, and use it in each of the group's places. Return its wires."""
    literals = [literal_of(wires[wire_of(member)], is_inverted(member)) for member in group.members]
    # The counter is built as a small heap of its own. `step` says that the sum of the literals
    # equals the binary number in `step.new`.
    group_sum = Heap(tuple((1, bit) for bit in literals))
    step = group_sum.total(gates, fabric, len(literals).bit_length())

    for row in group.rows.tolist():
        place, inverted = divmod(row, 2)
        heap, column = places[place]
        for bit in literals:
            heap.columns[column].remove(negate(bit, inverted))

        weight = 1 << column
        if inverted:
            # The complements of n bits add up to n, less the count of the bits themselves.
            heap.constant += len(literals) * weight
            heap.substitute(step, -weight)
        else:
            heap.substitute(step, weight)
    return [wire_of(bit) for _, bit in step.new]
