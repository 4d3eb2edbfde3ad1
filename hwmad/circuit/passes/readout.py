"""The last layer's sums as binary numbers, and the tournament that finds the largest.

An argmax only needs the order of the sums. That order survives subtracting the same amount from
all of them, and dividing all by a common factor. So each sum is built as the unsigned number

    (sum - common·x - offset) // divisor

where `x` is the layer's input, and the other three are chosen to make the numbers cheap. What the
division drops is a constant for each class. It takes no logic, since it can only break a tie: the
caller lists the classes with larger remainders first, and a tie goes to the earlier one.
"""

from collections.abc import Sequence
from math import gcd
from typing import NamedTuple

import numpy as np

from hwmad.circuit.claims import Counts, Literals, relative_forms, top_place
from hwmad.circuit.passes.carry_counters import ripple
from hwmad.circuit.passes.comparators import build_carry_out
from hwmad.circuit.passes.counters import values_of
from hwmad.circuit.passes.levels import read_levels
from hwmad.circuit.passes.references import IntMatrix, sparsest_shift
from hwmad.circuit.passes.sums import shared_heaps
from hwmad.logic.fabric import Fabric
from hwmad.logic.facts import Match, Sign, Step, Totals
from hwmad.logic.forms import Form
from hwmad.logic.gates import Gates
from hwmad.logic.literals import TRUE, negate
from hwmad.logic.nets import wires_of
from hwmad.logic.tables import MUX, OR2, tabulate
from hwmad.model.layer import Layer

_OFFSETS_TRIED = 256

_MOST_WIRES_COMPARED_BY_TABLES = 6
"""A comparison of more wires goes on a carry chain, in a family where that is quicker."""

_ONE_OF_FOUR = tabulate(values_of(lambda low, high, *four: four[low + 2 * high], 6))
_CHOICE_OR_LOW = tabulate(values_of(lambda low, high, *two: low if high else two[low], 4))
_PASSED_OR_CHOICE = tabulate(values_of(lambda bit, high, *two: two[bit] if high else bit, 4))


class _Format(NamedTuple):
    """A sum is built as `(sum - offset) // divisor`, in `width` bits."""

    offset: int
    divisor: int
    width: int


def common_weights(layer: Layer, score_width: int) -> IntMatrix:
    """The row that is subtracted from each unit's weights in the last `layer`, to save bits.

    An argmax ignores what all sums have in common. But a `score_width` above 0 means that the sums
    themselves are wanted, and then the row is all 0.
    """
    common = np.zeros(layer.inputs, dtype=np.int64)

    # Where half of the units or more have no weight, a shift adds as many digits as it cancels.
    readers = np.bincount(layer.connections.indices, minlength=layer.inputs)
    crowded = np.flatnonzero(2 * readers > layer.units)
    if not score_width:
        common[crowded] = sparsest_shift(layer.connections[:, crowded].toarray())
    return common


def build_totals(
    gates: Gates, layer: Layer, signals: Sequence[Sign | None], fabric: Fabric, score_width: int
) -> tuple[Totals, list[int]]:
    """Build the sums of the last layer as unsigned numbers of one width.

    Parameters
    ----------
    gates
        Receives the logic.
    layer
        The units whose sums are wanted.
    signals
        The layer's inputs. One that no sum reads may be None.
    fabric
        The family's cells.
    score_width
        The bits of each sum in the output word, or 0 if only the order of the sums matters.

    Returns
    -------
    totals
        The bits of the numbers, and how the numbers relate to the sums.
    remainders
        For each unit, the constant that the division drops.
    """
    common = common_weights(layer, score_width)
    forms = relative_forms(layer, common, signals)

    offset, divisor, width = _score_format(score_width) if score_width else _narrowest_format(forms)
    for form in forms:
        form.add([(-offset, TRUE)])

    quotients = [form.divided(divisor) for form in forms]
    values = _build_numbers(gates, quotients, [width] * len(forms), fabric)
    totals = Totals(common=tuple(common.tolist()), offset=offset, divisor=divisor, values=values)
    remainders = [form.constant % divisor for form in forms]
    return totals, remainders


def build_counts(
    gates: Gates, layer: Layer, signals: Sequence[Sign | None], fabric: Fabric, *, scores: bool
) -> tuple[Totals, Counts]:
    """Build the sums of a scanning network's last layer, each counted from its own lowest value.

    `gates`, `layer`, `signals` and `fabric` are as for `build_totals`. With `scores`, the sums
    themselves are wanted, and not only their order.
    """
    common = common_weights(layer, int(scores))
    forms = relative_forms(layer, common, signals)
    divisor = 2 if scores else gcd(*(form.divisor() for form in forms)) or 1
    counts = Counts.of(forms, divisor)
    for form, constant in zip(forms, counts.constants, strict=True):
        form.constant -= constant

    quotients = [form.divided(divisor) for form in forms]
    values = _build_numbers(gates, quotients, counts.widths, fabric)
    return Totals(common=tuple(common.tolist()), offset=0, divisor=divisor, values=values), counts


def _build_numbers(
    gates: Gates, forms: Sequence[Form], widths: Sequence[int], fabric: Fabric
) -> tuple[Step, ...]:
    """For each sum, the step from it to its bits."""
    rewritten = read_levels(gates, forms, fabric)
    heaps = shared_heaps(gates, [form for form, _ in rewritten], fabric)
    numbers = []
    for form, (_, steps), heap, width in zip(forms, rewritten, heaps, widths, strict=True):
        total = heap.total(gates, fabric, width)
        numbers.append(Step(old=form.terms(), new=total.new, because=steps + total.because))
    return tuple(numbers)


def _score_format(score_width: int) -> _Format:
    """Offset binary, which is two's complement with its top bit inverted, less the lowest bit.

    An input of ±1 changes a sum by an even amount, so the lowest bit is a constant.
    """
    most_negative = -(1 << (score_width - 1))
    return _Format(offset=most_negative, divisor=2, width=score_width - 1)


def _narrowest_format(forms: Sequence[Form]) -> _Format:
    """The format with the fewest bits that keeps the order of the sums."""
    divisor = gcd(*(form.divisor() for form in forms)) or 1
    lows, highs = zip(*(form.divided(divisor).bounds() for form in forms), strict=True)
    lowest = min(lows)
    highest = max(highs)
    width = (highest - lowest).bit_length()

    # The width usually has room to spare, so several offsets fit. Each 1 in a sum's constant is
    # one more bit on its heap, so take the offset that leaves the fewest.
    def constant_ones(offset: int) -> int:
        return sum((low - offset).bit_count() for low in lows)

    overflowing = highest - (1 << width)
    offsets = range(lowest, max(overflowing, lowest - _OFFSETS_TRIED), -1)
    offset = min(offsets, key=constant_ones)
    return _Format(offset=offset * divisor, divisor=divisor, width=width)


def build_argmax(
    gates: Gates, contenders: Sequence[tuple[Literals, Literals]], fabric: Fabric
) -> tuple[Literals, tuple[Match, ...]]:
    """Build a balanced knockout tournament that finds the largest value.

    Parameters
    ----------
    gates
        Receives the logic.
    contenders
        The bits of each class's value and of its index, lowest first. Of equal values, the one
        that comes earlier wins.
    fabric
        The family's cells.

    Returns
    -------
    index
        The bits of the winner's index.
    matches
        Each comparison in order, for the certificate.
    """
    remaining = list(contenders)
    matches = []
    while len(remaining) > 1:
        # This is one round. A winner replaces its pair, so the next pair is one position on.
        for position in range(len(remaining) // 2):
            first_value, first_index = remaining[position]
            second_value, second_index = remaining.pop(position + 1)

            second_wins = build_greater(gates, second_value, first_value, fabric)
            value = _larger(gates, second_wins.literal, first_value, second_value)
            index = _select(gates, second_wins.literal, first_index, second_index)

            remaining[position] = (value, index)
            matches.append(
                Match(position=position, second_wins=second_wins, value=value, index=index)
            )

    _, winner = remaining[0]
    return winner, tuple(matches)


def _select(gates: Gates, select: int, when_0: Literals, when_1: Literals) -> Literals:
    """A multiplexer between two words."""
    pairs = zip(when_0, when_1, strict=True)
    return tuple(gates.gate(MUX, select, low, high) for low, high in pairs)


def _larger(gates: Gates, second_wins: int, first: Literals, second: Literals) -> Literals:
    """The larger of two numbers. Its top bit fits the comparator's last cell, if that holds two."""
    top = top_place(first, second)
    top_bits = (gates.gate(OR2, *column) for column in zip(first[top:], second[top:], strict=True))
    return (*_select(gates, second_wins, first[:top], second[:top]), *top_bits)


def build_multiplexer(
    gates: Gates, address: Sequence[int], choices: Sequence[int], fabric: Fabric
) -> int:
    """Build the literal of `choices[address]` in `gates`, for a `fabric`.

    The `address` is lowest bit first. One that is past the last choice gives any of them.
    """
    if len(choices) == 1:
        return choices[0]
    fours = [choices[first : first + 4] for first in range(0, len(choices), 4)]
    chosen = [_one_of_four(gates, address, four, fabric) for four in fours]
    return build_multiplexer(gates, address[2:], chosen, fabric)


def _one_of_four(
    gates: Gates, address: Sequence[int], choices: Sequence[int], fabric: Fabric
) -> int:
    if len(choices) <= 2:
        return gates.gate(MUX, address[0], choices[0], choices[-1])

    low, high = address[:2]
    first, second, third, fourth = (*choices, choices[-1])[:4]
    if fabric.table_inputs >= 6:
        return gates.gate(_ONE_OF_FOUR, low, high, first, second, third, fourth)
    # Two small tables do. The first gives its own choice, or else passes on the address's low bit.
    passed = gates.gate(_CHOICE_OR_LOW, low, high, first, second)
    return gates.gate(_PASSED_OR_CHOICE, passed, high, third, fourth)


def build_greater(
    gates: Gates, second: Sequence[int], first: Sequence[int], fabric: Fabric
) -> Sign:
    """Build `second > first`, of two unsigned numbers, in `gates` for a `fabric`."""
    # In n bits, `second + (not first)` is `second - first - 1 + 2**n`. So it carries out of the
    # top just when second is greater.
    columns = [[ours, negate(theirs)] for ours, theirs in zip(second, first, strict=True)]
    del columns[top_place(first, second) + 1 :]

    chain = fabric.comparing_chain
    if chain is None or len(wires_of([*first, *second])) <= _MOST_WIRES_COMPARED_BY_TABLES:
        return build_carry_out(gates, columns, fabric)

    step = ripple(gates, columns, chain)
    _, carry_out = step.new[-1]
    return Sign(literal=carry_out, steps=((step, 1),))
