"""Compare one sum with several thresholds: build it in binary, and then a comparator for each.

Any constant may be added to the sum and to all of its thresholds. Its 1s are more bits to add up,
but it can make thresholds round. A comparator reads no bit below its threshold's lowest 1, and a
bit that none reads is not built.
"""

from collections.abc import Collection
from typing import NamedTuple

from hwmad.circuit.passes.comparators import build_thresholds, lowest_bit, thresholds_cost
from hwmad.circuit.passes.heap import Heap
from hwmad.circuit.passes.search import cheapest
from hwmad.logic.fabric import Fabric
from hwmad.logic.facts import Sign
from hwmad.logic.forms import Form
from hwmad.logic.gates import Gates


class _Number(NamedTuple):
    """The sum plus `offset` in `width` bits, of which the lowest `unread` are not wanted.

    The `cost` is in cells, and includes the comparators.
    """

    cost: float
    offset: int
    width: int
    unread: int


def build_compared(
    gates: Gates, heap: Heap, thresholds: Collection[int], fabric: Fabric
) -> dict[int, Sign]:
    """Build `sum >= threshold` for each of some thresholds.

    Parameters
    ----------
    gates
        Receives the logic.
    heap
        The sum.
    thresholds
        Two or more, each above the sum's lowest value and at most its highest.
    fabric
        The family's cells.

    Returns
    -------
    dict
        For each threshold, the claim about `sum - threshold`.
    """
    _, offset, width, unread = _cheapest_number(heap, thresholds, fabric)
    total = heap.plus(offset).total(gates, fabric, width, unread)

    bits = [bit for _, bit in total.new]
    signs = build_thresholds(gates, bits, [value + offset for value in thresholds], fabric)
    return {
        code - offset: Sign(sign.literal, steps=((total, 1), *sign.steps))
        for code, sign in signs.items()
    }


def compared_cost(heap: Heap, thresholds: Collection[int], fabric: Fabric) -> float:
    """The cells that `build_compared` takes for this `heap`, `thresholds` and `fabric`."""
    return _cheapest_number(heap, thresholds, fabric).cost


def _cheapest_number(heap: Heap, thresholds: Collection[int], fabric: Fabric) -> _Number:
    lowest, highest = Form.of(heap.terms).bounds()

    def number(offset: int) -> _Number:
        codes = [value + offset for value in thresholds]
        width = (highest + offset).bit_length()
        unread = min(map(lowest_bit, codes))
        adding = cheapest(heap.plus(offset).shape(width, unread), fabric).cost
        return _Number(adding + thresholds_cost(codes, width, fabric), offset, width, unread)

    # This offset cancels the heap's own constant, and keeps the number from being negative.
    free = -min(heap.constant, lowest)

    # The thresholds agree in this many low bits, so one offset clears those in all of them.
    first, *others = sorted(thresholds)
    agreeing = min(lowest_bit(other - first) for other in others)
    rounding = -(first + free) % (1 << agreeing)
    return min(map(number, {free, free + rounding}))
