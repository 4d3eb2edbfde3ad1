"""Accumulators and subtractors in lookup tables, for a family whose LUTs have two outputs.

A place of the carry chain takes a whole cell for one bit of a sum. But a group of places with five
inputs between them needs only half a cell for each bit and for its carry. That is two places of an
adder, or four of the upper places of an accumulator, which only count carries.
"""

from collections.abc import Collection, Sequence
from itertools import accumulate

from hwmad.circuit.circuit import Circuit
from hwmad.circuit.claims import Literals, constant_bits
from hwmad.circuit.plan import plan_gates
from hwmad.circuit.scanning.totals import Accumulator
from hwmad.data.encoding import Field
from hwmad.logic.fabric import Fabric
from hwmad.logic.forms import input_literal
from hwmad.logic.gates import Gates, cone
from hwmad.logic.literals import FALSE, TRUE, literal_of, negate
from hwmad.logic.nets import wires_of
from hwmad.logic.tables import as_variables

_MOST_TABLE_BITS = 20
"""A wider sum would pass too many tables in series, so it is left to the carry chain."""


def adds_in_tables(width: int, fabric: Fabric) -> bool:
    """Whether sums of `width` bits suit the tables of a `fabric` better than its chain."""
    return fabric.paired_inputs >= 5 and width <= _MOST_TABLE_BITS


def plan_accumulators(accumulators: Sequence[Accumulator], fabric: Fabric) -> Circuit:
    """Plan the adders of the `accumulators`, in the cells of a `fabric`.

    The inputs are each one's value and then its count. The outputs are the sums, side by side.
    """
    widths = [width for each in accumulators for width in (each.width, each.count_width)]
    gates = Gates(sum(widths))
    words = _input_words(widths)

    outputs = []
    for value, count in zip(words[::2], words[1::2], strict=True):
        padded = (*count, *[FALSE] * (len(value) - len(count)))
        outputs += _add(gates, value, padded, FALSE, fabric)
    return plan_gates(gates, outputs, fabric)


def plan_gains(accumulators: Sequence[Accumulator], fabric: Fabric) -> Circuit:
    """Plan the totals of running `accumulators`, in the cells of a `fabric`.

    The inputs are each one's value and then its snapshot. The outputs are their differences, each
    plus its start value.
    """
    widths = [each.width for each in accumulators for _ in range(2)]
    gates = Gates(sum(widths))
    words = _input_words(widths)

    outputs = []
    for each, value, snapshot in zip(accumulators, words[::2], words[1::2], strict=True):
        gain = _subtract(gates, value, snapshot, fabric)
        outputs += _add(gates, gain, constant_bits(each.start, each.width), FALSE, fabric)
    return plan_gates(gates, outputs, fabric)


def plan_differences(
    samples: Sequence[Field], read: Sequence[Collection[int]], fabric: Fabric
) -> Circuit:
    """Plan a subtractor for each of the fields `samples`, in the cells of a `fabric`.

    The inputs are each one's present and then its earlier code. The outputs are the differences,
    each one bit wider than its field. Their bits are 0, except for the places that are `read`.
    """
    widths = [field.width for field in samples for _ in range(2)]
    gates = Gates(sum(widths))
    words = _input_words(widths)

    outputs = []
    for field, now, earlier, places in zip(samples, words[::2], words[1::2], read, strict=True):
        now, earlier = ((*bits, bits[-1] if field.signed else FALSE) for bits in (now, earlier))
        bits = _subtract(gates, now, earlier, fabric)
        outputs += [bit if place in places else FALSE for place, bit in enumerate(bits)]
    return plan_gates(gates, outputs, fabric)


def _input_words(widths: Sequence[int]) -> list[Literals]:
    spans = zip(widths, accumulate(widths), strict=True)
    return [tuple(map(input_literal, range(end - width, end))) for width, end in spans]


def _subtract(
    gates: Gates, first: Sequence[int], second: Sequence[int], fabric: Fabric
) -> list[int]:
    # In two's complement, minus a number is its complement plus 1.
    return _add(gates, first, [negate(bit) for bit in second], TRUE, fabric)


def _add(
    gates: Gates, first: Sequence[int], second: Sequence[int], carry: int, fabric: Fabric
) -> list[int]:
    """Build the sum of two numbers of one width and a carry, without its last carry."""
    columns = list(zip(first, second, strict=True))
    bits = []
    while columns:
        group = [columns.pop(0)]
        while columns and len(_wires(carry, [*group, columns[0]])) <= fabric.paired_inputs:
            group.append(columns.pop(0))

        # The group's places are added as truth tables over its wires.
        wires = _wires(carry, group)
        inputs = list(map(literal_of, wires))
        known = as_variables(wires)
        carried = cone(gates.gates, carry, known, len(wires))
        for column in group:
            one, other = (cone(gates.gates, bit, known, len(wires)) for bit in column)
            bits.append(gates.gate(one ^ other ^ carried, *inputs))
            carried = (one & other) | (carried & (one | other))
        carry = gates.gate(carried, *inputs)
    return bits


def _wires(carry: int, columns: Sequence[tuple[int, int]]) -> list[int]:
    return wires_of([carry, *(bit for column in columns for bit in column)])
