"""The last layer's sums as numbers, and the tournament that finds the largest."""

from collections.abc import Sequence
from math import gcd

import numpy as np

from hwmad.circuit.claims import Literals, greater_form, unit_form
from hwmad.circuit.passes import counters
from hwmad.circuit.passes.references import IntMatrix, sparsest_shift
from hwmad.circuit.passes.sums import shared_heaps
from hwmad.circuit.passes.units import build_sign
from hwmad.logic.fabric import Fabric
from hwmad.logic.facts import Match, Sign, Totals
from hwmad.logic.gates import Gates
from hwmad.logic.literals import FALSE, TRUE
from hwmad.logic.tables import MUX
from hwmad.model.network import Layer

_OFFSETS_TRIED = 256
_LONGEST_TABLE_COMPARISON = 3


def common_weights(layer: Layer, score_width: int) -> IntMatrix:
    """An argmax ignores what all sums have in common, so that is left out, unless the sums are wanted too."""
    return np.zeros(layer.inputs, dtype=np.int64) if score_width else sparsest_shift(layer.weights)


def build_totals(
    gates: Gates, layer: Layer, signals: Sequence[Sign | None], fabric: Fabric, score_width: int
) -> tuple[Totals, list[int]]:
    """The sums, and the remainder that the division drops from each, which is a constant."""
    common = common_weights(layer, score_width)
    forms = [
        unit_form(row - common, bias, signals)
        for row, bias in zip(layer.weights, layer.biases, strict=True)
    ]
    if score_width:
        divisor, offset, width = 2, -1 << score_width - 1, score_width - 1
    else:
        divisor = gcd(*(form.divisor() for form in forms)) or 1
        offset, width = _frame([form.divided(divisor).bounds() for form in forms])
        offset *= divisor
    for form in forms:
        form.add([(-offset, TRUE)])
    heaps = shared_heaps(gates, [form.divided(divisor) for form in forms], fabric)
    values = tuple(heap.total(gates, fabric, width) for heap in heaps)
    return Totals(tuple(common.tolist()), offset, divisor, values), [
        form.constant % divisor for form in forms
    ]


def _frame(bounds: Sequence[tuple[int, int]]) -> tuple[int, int]:
    """The narrowest width for the sums, and the offset within it that leaves their constants with fewest ones."""
    lowest, highest = min(low for low, _ in bounds), max(high for _, high in bounds)
    width = (highest - lowest).bit_length()
    offsets = range(lowest, max(highest - (1 << width), lowest - _OFFSETS_TRIED), -1)
    return min(
        offsets, key=lambda offset: sum((low - offset).bit_count() for low, _ in bounds)
    ), width


def build_argmax(
    gates: Gates, contenders: list[tuple[Literals, Literals]], fabric: Fabric
) -> tuple[Literals, tuple[Match, ...]]:
    """The index of the largest value, from a balanced tournament in which a tie goes to the earlier contender."""
    matches = []
    while len(contenders) > 1:
        for position in range(len(contenders) // 2):
            first, second = contenders[position : position + 2]
            second_wins = _greater(gates, second[0], first[0], fabric)
            value, index = (
                tuple(
                    gates.gate(MUX, second_wins.literal, *pair) for pair in zip(*bits, strict=True)
                )
                for bits in zip(first, second, strict=True)
            )
            contenders[position : position + 2] = [(value, index)]
            matches.append(Match(position, second_wins, value, index))
    return contenders[0][1], tuple(matches)


def _greater(gates: Gates, second: Sequence[int], first: Sequence[int], fabric: Fabric) -> Sign:
    form = greater_form(second, first)
    if (chain := fabric.comparing_chain) and len(form.coefficients) > 2 * _LONGEST_TABLE_COMPARISON:
        columns = [[one, other ^ 1] for one, other in zip(second, first, strict=True)]
        while columns[-1] == [FALSE, TRUE]:
            columns.pop()
        step = counters.ripple(gates, columns, chain)
        return Sign(step.new[-1][1], ((step, 1),))
    return build_sign(gates, form, fabric)
