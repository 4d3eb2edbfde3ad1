"""Every case that a network can tell apart, for a model that has few enough to try them all.

The cuts on a field divide its codes into ranges, and the network treats all codes of a range alike.
So one code from each range stands for the rest, and five thermometer cuts make six cases, not 32.
A circuit may also read some of a field's top bits, which divide the ranges further.

Like `hwmad.circuit.claims`, this is used by the planner and trusted by the proof.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from hwmad.circuit.claims import Signals, field_bits, inputs_of, sign_literal
from hwmad.data.encoding import Cut, Field
from hwmad.logic.literals import is_constant, is_inverted, wire_of
from hwmad.model.model import Model
from hwmad.model.output import OutputLayout, output_words

MOST_CASES = 1 << 12


@dataclass(frozen=True)
class Cases:
    """Rows that between them stand for every input word.

    Attributes
    ----------
    model
        The model that treats each input like one of the rows.
    cuts
        The cuts that its output can depend on. In each, too, the input is like its row.
    top_bits
        For each field, how many of its top bits the input and its row have in common.
    codes
        The rows, of shape (cases, fields).
    """

    model: Model
    cuts: Sequence[int]
    top_bits: tuple[int, ...]
    codes: NDArray[np.int64]

    def wire_values(self, signs: Signals) -> dict[int, NDArray[np.bool_]]:
        """The value in each case of the top bits' wires, and of those of the cuts' `signs`."""
        encoding = self.model.encoding
        is_high = encoding.signals(self.codes) > 0
        literals = {sign_literal(signs[cut]): is_high[:, cut] for cut in self.cuts}

        for index, (field, count) in enumerate(zip(encoding.fields, self.top_bits, strict=True)):
            for place in range(field.width - count, field.width):
                unsigned = self.codes[:, index] - field.lowest
                literals[field_bits(encoding, index)[place]] = (unsigned >> place) & 1 == 1

        return {
            wire_of(literal): values ^ bool(is_inverted(literal))
            for literal, values in literals.items()
            if not is_constant(literal)
        }

    def output_values(self, layout: OutputLayout) -> list[NDArray[np.bool_]]:
        """The value in each case of each bit of an output word with this `layout`."""
        words = np.array(output_words(self.model, self.codes, layout=layout), dtype=object)
        return [((words >> place) & 1).astype(bool) for place in range(layout.width)]


def connected_cuts(model: Model) -> list[int]:
    """The cuts from which connections lead to the last layer of a `model`."""
    layers = model.hardware.layers
    signals = list(range(layers[-1].units))
    for layer in reversed(layers):
        signals = inputs_of(layer, signals)
    return signals


def list_cases(model: Model, top_bits: Sequence[int]) -> Cases | None:
    """The cases of a `model`, or None if there are over `MOST_CASES`, or it has cuts on sums.

    `top_bits` says for each field how many of its top bits must be told apart too.
    """
    encoding = model.encoding
    cuts = connected_cuts(model)
    if any(encoding.is_sum(encoding.cuts[index].field) for index in cuts):
        return None  # A cut on a sum does not divide any one field into ranges.

    cuts_on = defaultdict(list)
    for index in cuts:
        cuts_on[encoding.cuts[index].field].append(encoding.cuts[index])

    choices = []
    count = 1
    for index, (field, bits) in enumerate(zip(encoding.fields, top_bits, strict=True)):
        if not 0 <= bits <= min(field.width, MOST_CASES.bit_length() - 1):
            return None
        choices.append(_distinct_codes(field, cuts_on[index], bits))
        count *= len(choices[-1])
        if count > MOST_CASES:
            return None

    codes = np.array(list(product(*choices)), dtype=np.int64)
    return Cases(model=model, cuts=cuts, top_bits=tuple(top_bits), codes=codes)


def _distinct_codes(field: Field, cuts: Sequence[Cut], top_bits: int) -> list[int]:
    """A code for each combination of values that a field's cuts and top bits can have."""
    step = 1 << (field.width - top_bits)
    starts = set(range(field.lowest, field.highest + 1, step))
    starts.update(cut.code for cut in cuts)
    starts.update(cut.code + 1 for cut in cuts if cut.test == "==" and cut.code < field.highest)

    # Ranges differ in their top bits or in some cut, except that an equality may part two that
    # are alike.
    thresholds = sorted(cut.code for cut in cuts if cut.test == ">=")
    equalities = {cut.code for cut in cuts if cut.test == "=="}
    distinct = {}
    for code in sorted(starts):
        equals = code if code in equalities else None
        distinct[(code - field.lowest) // step, bisect(thresholds, code), equals] = code
    return list(distinct.values())
