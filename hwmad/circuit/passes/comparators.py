"""Compare a number with another, or with constants, by lookup tables in series.

In n bits, `a + (not b)` carries out of the top just when a is greater than b. And `x + (2**n - c)`
does so just when x is at least c. So a comparator is an adder of which only the carries are built.
Each table reads a *span* of columns and the carry into them, and gives the carry out.

The cuts on one field are planned together, since they can share three things:

- Cuts whose constants agree in their low bits share the tables for those bits.
- Where a LUT has two outputs, two tables on the same span may share a cell.
- Cuts that lie close together agree in their *upper* bits. Two comparators tell whether the field's
  upper bits reach that value and whether they pass it. Each of the cuts reads those two instead.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from math import inf
from typing import NamedTuple

from hwmad.circuit.claims import constant_bits
from hwmad.circuit.passes.counters import Columns, terms_of
from hwmad.logic.fabric import Fabric
from hwmad.logic.facts import Sign, Step
from hwmad.logic.forms import Terms, binary
from hwmad.logic.gates import Gates
from hwmad.logic.literals import FALSE, TRUE, is_constant
from hwmad.logic.nets import wires_of
from hwmad.logic.tables import packed, weighted_sums

_MOST_UPPER_BITS = 12
"""The proof tries every value of the shared upper bits, so there must not be too many."""

_COLUMNS_A_STEP = 7
"""Unread columns are dropped this many at a time, as the proof tries every value of those too."""

_TABLE_PENALTY = 0.01
"""Cells added for each table. Of two equally small plans, that with fewer is usually faster."""


class _Spans(NamedTuple):
    """The column at which each span `ends`, lowest first, and the `cost` of all in cells."""

    cost: float
    ends: tuple[int, ...]


class _Layout(NamedTuple):
    """How to build the cuts on one field.

    Attributes
    ----------
    cost
        Its cells, roughly.
    ends
        For each constant, the column at which each of its spans ends.
    upper
        The constants whose cuts share comparators for the bits above their last span.
    """

    cost: float
    ends: dict[int, tuple[int, ...]]
    upper: frozenset[int] = frozenset()


def build_carry_out(gates: Gates, columns: Columns, fabric: Fabric) -> Sign:
    """Build the carry out of an adder, with each table reading as many columns as it can.

    Parameters
    ----------
    gates
        Receives the tables.
    columns
        Two bits in each column, lowest first.
    fabric
        The family's cells.

    Returns
    -------
    Sign
        The claim about the columns' sum, less `2**len(columns)`.
    """
    ends = []
    wires = 0
    for place, column in enumerate(columns):
        added = len(wires_of(column))
        if wires + added > fabric.counter_inputs:
            ends.append(place)
            wires = 1  # The next table reads the carry.
        wires += added
    return _in_series(gates, columns, [*ends, len(columns)])


def build_thresholds(
    gates: Gates, bits: Sequence[int], constants: Collection[int], fabric: Fabric
) -> dict[int, Sign]:
    """Build `number >= constant` for each of some constants.

    Parameters
    ----------
    gates
        Receives the tables.
    bits
        The literals of an unsigned number, lowest first.
    constants
        Values that the number can have.
    fabric
        The family's cells.

    Returns
    -------
    dict
        For each constant, the claim about `number - constant`.
    """
    width = len(bits)
    layout = _cheapest_layout(frozenset(constants) - {0}, width, fabric)

    def columns_for(constant: int) -> Columns:
        return list(zip(bits, constant_bits(-constant, width), strict=True))

    signs = {0: Sign(TRUE), 1 << width: Sign(FALSE)}
    for constant, ends in layout.ends.items():
        if constant not in layout.upper:
            signs[constant] = _in_series(gates, columns_for(constant), ends)

    for constant in sorted(layout.upper):
        ends = layout.ends[constant]
        split = ends[-1]
        reaches, passes = (signs[bound].literal for bound in _upper_bounds(constant, split))

        # The upper bits of `number - constant` matter only as less than, equal to or more than 0.
        difference = (*binary(bits[split:]), (-(constant >> split), TRUE))
        saturate = Step(old=difference, new=((1, reaches), (1, passes), (-1, TRUE)))

        # Those two bits are one more column, and the last table reads it too.
        columns = [*columns_for(constant)[:split], (reaches, passes)]
        sign = _in_series(gates, columns, [*ends[:-1], split + 1])
        signs[constant] = Sign(sign.literal, ((saturate, 1 << split), *sign.steps))

    gates.note_base((signs[constant].literal for constant in constants), bits)
    return {constant: signs[constant] for constant in constants}


def thresholds_cost(constants: Collection[int], width: int, fabric: Fabric) -> float:
    """Roughly the cells of `build_thresholds`, for these `constants`, `width` and `fabric`."""
    return _cheapest_layout(frozenset(constants) - {0}, width, fabric).cost


def _in_series(gates: Gates, columns: Columns, ends: Sequence[int]) -> Sign:
    """The carry out of the columns, by a table for each span."""
    # Low columns with only one bit make no carry, so they are dropped.
    first = next((at for at, column in enumerate(columns) if FALSE not in column), len(columns))
    steps = []
    for start in range(0, first, _COLUMNS_A_STEP):
        dropped = columns[start : min(first, start + _COLUMNS_A_STEP)]
        steps.append((Step(old=terms_of(dropped), new=()), 1 << start))

    carry = FALSE
    for start, end in pairwise([first, *(end for end in ends if end > first)]):
        old = ((1, carry), *terms_of(columns[start:end]))
        weight = 1 << (end - start)
        carry = _at_least(gates, old, weight)
        steps.append((Step(old=old, new=((weight, carry),)), 1 << start))
    return Sign(literal=carry, steps=tuple(steps))


def _at_least(gates: Gates, terms: Terms, threshold: int) -> int:
    """The literal of one table that says whether a sum reaches a threshold."""
    varying = [(weight, bit) for weight, bit in terms if not is_constant(bit)]
    constant = sum(weight for weight, bit in terms if bit == TRUE)
    sums = weighted_sums(weight for weight, _ in varying)
    return gates.gate(packed(sums >= threshold - constant), *(bit for _, bit in varying))


def _upper_bounds(constant: int, split: int) -> tuple[int, int]:
    """The multiples of `2**split` just below and just above a constant."""
    below = constant >> split << split
    return below, below + (1 << split)


def lowest_bit(constant: int) -> int:
    """The column of the lowest 1 of a `constant`. A comparison with it ignores the bits below."""
    return (constant & -constant).bit_length() - 1


@lru_cache(maxsize=1 << 10)
def _cheapest_layout(constants: frozenset[int], width: int, fabric: Fabric) -> _Layout:
    """Try each column from which upper bits could be shared, and also sharing none."""
    best = _plain_layout(constants, width, fabric)
    wide = [code for code in constants if width - lowest_bit(code) > fabric.counter_inputs]

    for split in range(max(1, width - _MOST_UPPER_BITS), width - 2):
        crossing = [code for code in wide if lowest_bit(code) < split]
        neighbours = Counter(code >> split for code in crossing)
        upper = frozenset(code for code in crossing if neighbours[code >> split] > 1)
        if not upper:
            continue

        bounds = {bound for code in upper for bound in _upper_bounds(code, split)}
        plain = _plain_layout((constants - upper | bounds) - {0, 1 << width}, width, fabric)
        lower = _cheapest_spans(upper, split, fabric, whole_width=width)
        if plain.cost + lower.cost < best.cost:
            ends = plain.ends | dict.fromkeys(upper, lower.ends)
            best = _Layout(cost=plain.cost + lower.cost, ends=ends, upper=upper)
    return best


def _plain_layout(constants: Collection[int], width: int, fabric: Fabric) -> _Layout:
    """All cuts have the same spans, except that those which read few bits may be single tables."""
    layouts = []
    for most_bits in sorted({fabric.counter_inputs, fabric.paired_inputs, 0}, reverse=True):
        narrow = sorted(code for code in constants if width - lowest_bit(code) <= most_bits)
        others = sorted(set(constants).difference(narrow))
        spans = _cheapest_spans(others, width, fabric, whole_width=width)

        start = min(map(lowest_bit, narrow), default=width)
        ends = dict.fromkeys(narrow, (width,)) | dict.fromkeys(others, spans.ends)
        cost = spans.cost + _span_cost(narrow, start, width, fabric)
        layouts.append(_Layout(cost=cost, ends=ends))
    return min(layouts, key=lambda layout: layout.cost)


def _cheapest_spans(
    constants: Collection[int], width: int, fabric: Fabric, *, whole_width: int
) -> _Spans:
    """Divide the low `width` columns into spans, by dynamic programming.

    If the field's `whole_width` is more, the last tables also read the shared upper comparators.
    """
    if not constants:
        return _Spans(cost=0, ends=())

    first = min(map(lowest_bit, constants))
    best = {first: _Spans(cost=0, ends=())}
    for end in range(first + 1, width + 1):
        options = []
        for start in range(max(first, end - fabric.counter_inputs), end):
            if end == width < whole_width:
                cost = _span_cost(constants, start, end, fabric, upper_width=whole_width - width)
            else:
                cost = _span_cost({code % (1 << end) for code in constants}, start, end, fabric)
            options.append(_Spans(cost=best[start].cost + cost, ends=(*best[start].ends, end)))
        best[end] = min(options)
    return best[width]


def _span_cost(
    constants: Iterable[int], start: int, end: int, fabric: Fabric, upper_width: int = 0
) -> float:
    """The cells of a table for each constant, on the columns from `start` to just below `end`."""
    tables = 0
    pairable: Counter[object] = Counter()
    for constant in filter(None, constants):
        low_part = constant % (1 << start)
        inputs = end - max(start, lowest_bit(constant)) + bool(low_part)
        upper_part = constant >> end
        if upper_width:
            # Every number reaches the lowest value, and none passes the highest.
            inputs += 1 if upper_part in (0, (1 << upper_width) - 1) else 2

        if inputs > fabric.counter_inputs:
            return inf
        if inputs > 1:
            tables += 1
            if inputs <= fabric.paired_inputs:
                # A table with a pin to spare can pair with one that has another carry.
                has_room = inputs < fabric.paired_inputs
                pairable[upper_part, 0 if has_room else low_part] += 1

    pairs = sum(count // 2 for count in pairable.values())
    return tables - pairs + _TABLE_PENALTY * tables
