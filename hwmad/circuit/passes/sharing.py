"""Share counters: a group of bits that several columns hold, all alike or all inverted, is counted once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwmad.circuit.passes.heap import Heap
from hwmad.circuit.passes.moves import Shape
from hwmad.circuit.passes.search import cheapest
from hwmad.logic.fabric import Fabric
from hwmad.logic.gates import Gates

# The search is quadratic, so a large layer is shared in tiles, which keeps the whole linear.
_TILE_HEAPS = 128
_TILE_WIRES = 1024
_EFFORT = 16_000
"""How many partners a wire may try, times the bits of its tile."""
_LEAST_GAIN = 0.3
_FALL = 0.7
_PROBES = 24


@dataclass(frozen=True)
class _Group:
    """Literals that `rows` all hold, both as positions in a tile's matrix, and the cells saved by sharing them."""

    gain: float
    members: list[int]
    rows: NDArray[np.intp]


def share_counters(gates: Gates, heaps: Sequence[Heap], fabric: Fabric) -> None:
    for tile in _slices(len(heaps), _TILE_HEAPS):
        wires = sorted(
            {bit >> 1 for heap in heaps[tile] for column in heap.columns for bit in column}
        )
        for part in _slices(len(wires), _TILE_WIRES):
            _share_tile(gates, heaps[tile], wires[part], fabric)


def _slices(length: int, most: int) -> Iterator[slice]:
    count = -(-length // most)
    return (slice(length * index // count, length * (index + 1) // count) for index in range(count))


def _share_tile(gates: Gates, heaps: Sequence[Heap], wires: list[int], fabric: Fabric) -> None:
    """Take the best groups first, in rounds. The counters of one round may be grouped in the next."""
    savings = _savings(fabric)
    hopes = dict.fromkeys(wires, float("inf"))
    bar = len(heaps) * fabric.bit_costs[0] * 2
    while hopes:
        places = [(heap, column) for heap in heaps for column in range(len(heap.columns))]
        wires = list(hopes)
        holds = _holdings(_signs(places, wires))
        partners = _partners(holds)
        for index, wire in enumerate(wires):
            while hopes[wire] >= bar:
                group = _best_group(holds, 2 * index, partners, savings)
                hopes[wire] = group.gain
                if group.gain >= bar:
                    for flip in (0, 1):
                        holds[np.ix_(group.rows ^ flip, np.array(group.members) ^ flip)] = 0
                    literals = [2 * wires[member >> 1] + (member & 1) for member in group.members]
                    users = [(*places[row >> 1], row & 1) for row in group.rows.tolist()]
                    hopes |= dict.fromkeys(
                        _count_once(gates, literals, users, fabric), float("inf")
                    )
        hopes = {wire: hope for wire, hope in hopes.items() if hope >= _LEAST_GAIN}
        bar = max(_LEAST_GAIN, _FALL * min(bar, max(hopes.values(), default=0)))


def likely_savings(signs: NDArray[np.int8], fabric: Fabric) -> tuple[float, float]:
    """From a few wires: the cells saved if each wire joined only its best group, and if each bit did as well.

    `signs` has a row for each place and a column for each wire: 1 for its literal, -1 for its complement, or 0.
    """
    holds, held = _holdings(signs[signs.any(axis=1)]), np.count_nonzero(signs, axis=0)
    seeds = np.searchsorted(
        held.cumsum(), (np.arange(_PROBES) + 0.5) * held.sum() / _PROBES
    ).tolist()
    savings, partners = _savings(fabric), _partners(holds)
    groups = [(_best_group(holds, 2 * seed, partners, savings), held[seed]) for seed in seeds]
    gains = [
        (group.gain / len(group.members), count, len(group.rows))
        for group, count in groups
        if group.gain
    ]
    bits_a_probe = held.sum() / _PROBES
    return (
        bits_a_probe * sum(gain / count for gain, count, _ in gains),
        bits_a_probe * sum(gain / rows for gain, _, rows in gains),
    )


def _savings(fabric: Fabric) -> dict[int, tuple[float, float]]:
    """For each size of counter: what it saves each place that uses it, and what it costs once."""
    return {
        size: (
            (size - size.bit_length()) * fabric.bit_costs[0],
            cheapest(Shape((size,), None, size.bit_length()), fabric)[0],
        )
        for size in fabric.shared_sizes
    }


def _partners(holds: NDArray[np.uint8]) -> int:
    return min(6, 1 + _EFFORT // max(1, int(np.count_nonzero(holds))))


def _signs(places: Sequence[tuple[Heap, int]], wires: Sequence[int]) -> NDArray[np.int8]:
    position = {wire: index for index, wire in enumerate(wires)}
    signs = np.zeros((len(places), len(wires)), dtype=np.int8)
    for row, (heap, column) in zip(signs, places, strict=True):
        held = [bit for bit in heap.columns[column] if bit >> 1 in position]
        row[[position[bit >> 1] for bit in held]] = [1 - 2 * (bit & 1) for bit in held]
    return signs


def _holdings(signs: NDArray[np.int8]) -> NDArray[np.uint8]:
    """Which literals each place holds. Row `2 * place + 1` is the place seen with every bit inverted."""
    holds = np.empty((2 * signs.shape[0], 2 * signs.shape[1]), dtype=np.uint8)
    holds[::2, ::2] = holds[1::2, 1::2] = signs > 0
    holds[::2, 1::2] = holds[1::2, ::2] = signs < 0
    return holds


def _best_group(
    holds: NDArray[np.uint8], seed: int, partners: int, savings: dict[int, tuple[float, float]]
) -> _Group:
    """Grow a group from the seed and each of its likeliest partners, always by the literal that loses fewest rows."""
    holders = holds[:, seed].nonzero()[0]
    best = _Group(0, [], holders)
    if len(holders) < 2:
        return best
    table = holds.take(holders, axis=0)
    counts = table.sum(axis=0, dtype=np.uint16)
    counts[seed] = 0
    candidates = (counts > 1).nonzero()[0]
    table = table.take(candidates, axis=1)
    for partner in (~counts[candidates]).argsort(kind="stable")[:partners].tolist():
        chosen, rows = [partner], table[:, partner].nonzero()[0]
        for size in range(3, max(savings) + 1):
            shared = table.take(rows, axis=0).sum(axis=0, dtype=np.uint16)
            shared[chosen] = 0
            chosen.append(int(shared.argmax()))
            if shared[chosen[-1]] < 2:
                break
            rows = rows[table[rows, chosen[-1]] > 0]
            if (
                size in savings
                and (gain := len(rows) * savings[size][0] - savings[size][1]) > best.gain
            ):
                best = _Group(gain, [seed, *candidates[chosen].tolist()], holders[rows])
    return best


def _count_once(
    gates: Gates, literals: list[int], users: list[tuple[Heap, int, int]], fabric: Fabric
) -> list[int]:
    """Replace the literals by their count in each (heap, column, inverted), and return the count's wires."""
    step = Heap(tuple((1, bit) for bit in literals)).total(
        gates, fabric, len(literals).bit_length()
    )
    for heap, column, inverted in users:
        for bit in literals:
            heap.columns[column].remove(bit ^ inverted)
        heap.constant += inverted * len(literals) << column
        heap.substitute(step, (-1 if inverted else 1) << column)
    return [bit >> 1 for _, bit in step.new]
