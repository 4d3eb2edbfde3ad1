"""Build a whole network from its truth table, where it has few cases (`hwmad.circuit.cases`).

No unit is built. The output is a function of the fields, and what it costs depends on how each
field is given to it: by its cuts, by the top bits that the cuts read, or by the binary number of
the range that it lies in.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hwmad.circuit.cases import Cases, list_cases
from hwmad.circuit.claims import Signals, field_bits, sign_literal
from hwmad.circuit.passes.comparators import lowest_bit
from hwmad.circuit.passes.shannon import build_functions
from hwmad.logic.fabric import Fabric
from hwmad.logic.gates import Gates
from hwmad.logic.literals import literal_of
from hwmad.logic.nets import wires_of
from hwmad.model.model import Model
from hwmad.model.output import OutputLayout

_FEW_CUTS = 2
"""The ranges of a field with no more cuts would take as many bits to number."""


class Attempt(NamedTuple):
    """One way to build a truth table.

    Attributes
    ----------
    cases
        The cases. A field that has top bits in them is read by those.
    numbered
        Whether each other field is read by the number of its range, and not by its cuts.
    """

    cases: Cases
    numbered: bool


def attempts(model: Model) -> Iterator[Attempt]:
    """The ways that are worth trying for a `model`. There are none if it has too many cases."""
    fields = model.encoding.fields
    by_cuts = list_cases(model, [0] * len(fields))
    if by_cuts is None:
        return

    cut_counts = [0] * len(fields)
    read_bits = [0] * len(fields)
    for index in by_cuts.cuts:
        cut = model.encoding.cuts[index]
        field = fields[cut.field]
        # A cut at the lowest code is always true, and ignores every bit.
        constant = (cut.code - field.lowest) or (1 << field.width)
        ignored = lowest_bit(constant) if cut.test == ">=" else 0
        cut_counts[cut.field] += 1
        read_bits[cut.field] = max(read_bits[cut.field], field.width - ignored)

    def with_bits(most_bits: Sequence[int]) -> tuple[int, ...]:
        pairs = zip(read_bits, most_bits, strict=True)
        return tuple(bits if bits <= most else 0 for bits, most in pairs)

    # A field is read by its bits if they are no more than it would otherwise have signals.
    choices = [(with_bits(cut_counts), False), (tuple(read_bits), False)]
    if max(cut_counts) > _FEW_CUTS:
        choices.append((with_bits([count.bit_length() for count in cut_counts]), True))

    for top_bits, numbered in dict.fromkeys(choices):
        if cases := list_cases(model, top_bits):
            yield Attempt(cases, numbered)


def build_truth_table(
    gates: Gates,
    attempt: Attempt,
    signs: Signals,
    layout: OutputLayout,
    fabric: Fabric,
    most_gates: int,
) -> list[int]:
    """Build the output word, and return its literals.

    Parameters
    ----------
    gates
        Has the cuts, and receives the rest.
    attempt
        The cases, and how to read the fields.
    signs
        The cuts.
    layout
        The layout of the output word.
    fabric
        The family's cells.
    most_gates
        The length that `gates.gates` may reach. TooLargeError is raised if that is too few.
    """
    cases = attempt.cases
    encoding = cases.model.encoding
    values = cases.wire_values(signs)
    cuts_on = defaultdict(list)
    for index in cases.cuts:
        cuts_on[encoding.cuts[index].field].append(sign_literal(signs[index]))

    inputs = {}
    for field, cuts in cuts_on.items():
        top_bits = cases.top_bits[field]
        literals = field_bits(encoding, field)[-top_bits:] if top_bits else cuts
        signals = {literal_of(wire): values[wire] for wire in wires_of(literals)}

        if attempt.numbered and not top_bits and len(signals) > _FEW_CUTS:
            _, ranges = np.unique(cases.codes[:, field], return_inverse=True)
            bits = [(ranges >> place) & 1 == 1 for place in range(int(ranges.max()).bit_length())]
            built = build_functions(gates, signals, bits, fabric, most_gates)
            signals = dict(zip(built, bits, strict=True))
        inputs.update(signals)
    return build_functions(gates, inputs, cases.output_values(layout), fabric, most_gates)
