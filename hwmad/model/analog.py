"""Networks whose first layer reads the fields' values, and not only ±1 signals.

That is how Widrow's Adaline, the textbook's perceptron and many imported networks are stated. A
model may keep real weights in this form. `on_signals` turns integer ones into an ordinary Madaline.
SciPy is imported late, since opening a model must be quick.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Codes, Cut, Encoding, Field, as_signals
from hwmad.data.sums import Sum, Term, check_shift, sum_bounds
from hwmad.model.network import Layer, Network


class Reading(NamedTuple):
    """An analog input: the code of the field with the index `field`, less its `shift` low bits."""

    field: int
    shift: int = 0


def check_inputs(fields: Sequence[Field], inputs: Sequence[Reading | Cut]) -> None:
    """Refuse `inputs` that read something which the `fields` lack."""
    Encoding(tuple(fields), tuple(each for each in inputs if isinstance(each, Cut)))
    for each in inputs:
        if isinstance(each, Reading):
            check_shift(fields, each.field, each.shift)


def input_values(inputs: Sequence[Reading | Cut], codes: Codes) -> NDArray[np.int64]:
    """The `inputs` on each row of `codes`, of shape (rows, inputs). A cut gives ±1."""
    values = codes[:, [each.field for each in inputs]].astype(np.int64)
    for column, each in zip(values.T, inputs, strict=True):
        if isinstance(each, Reading):
            column >>= each.shift
        else:
            column[:] = as_signals(
                column == each.code if each.test == "==" else column >= each.code
            )
    return values


def on_signals(
    fields: Sequence[Field], inputs: Sequence[Reading | Cut], network: Network
) -> tuple[Encoding, Network]:
    """An encoding and a network on its ±1 signals, which together decide as `network` does.

    Parameters
    ----------
    fields
        The fields of the input word.
    inputs
        What each input of the first layer of `network` is.
    network
        An integer network.
    """
    first, *rest = network.layers
    readings = [each for each in inputs if isinstance(each, Reading)]
    gives_signs = bool(rest) or network.readout == "sign"
    if len(readings) < len(inputs) or not gives_signs:
        # A cut gives only a sign, and its sum can hold no other cut.
        encoding, first = _on_bits(fields, inputs, first)
        return encoding, Network((first, *rest), network.readout)

    from scipy.sparse import eye_array

    # A network needs a layer, so if none is left, the cuts pass through one unchanged.
    unchanged = Layer(eye_array(first.units, dtype=np.int64), np.zeros(first.units, np.int64))
    return _as_cuts(fields, readings, first), Network(tuple(rest or [unchanged]), network.readout)


def _as_cuts(fields: Sequence[Field], readings: Sequence[Reading], layer: Layer) -> Encoding:
    """A cut for each unit of the layer. Units with the same weights share a sum."""
    places: dict[Sum, int] = {}
    cuts = []
    for unit, bias in enumerate(layer.biases.tolist()):
        read, weights = layer.row(unit)
        terms = tuple(
            Term(readings[index].field, weight, readings[index].shift)
            for index, weight in zip(read.tolist(), weights.tolist(), strict=True)
        )
        terms = terms or (Term(field=0, weight=0),)  # A unit with no weights is a constant.
        # Any threshold out of reach acts like the first one that is.
        lowest, highest = sum_bounds(terms, fields)
        code = min(max(-bias, lowest), highest + 1)
        cuts.append(Cut(places.setdefault(terms, len(fields) + len(places)), ">=", code))
    return Encoding(tuple(fields), tuple(cuts), tuple(places))


def _on_bits(
    fields: Sequence[Field], inputs: Sequence[Reading | Cut], layer: Layer
) -> tuple[Encoding, Layer]:
    """A cut for each bit of each reading, and a layer on those whose sums are twice as large.

    A bit's signal s is ±1, so twice a reading is its lowest value plus its highest, plus each
    bit's `s * 2**place`. Such a cut is only a wire in the core.
    """
    from scipy.sparse import csr_array

    cuts: list[Cut] = []
    sums: list[Sum] = []
    sources: list[int] = []  # For each cut, the input that it is a part of, and its worth there.
    worths: list[int] = []
    middles = np.zeros(len(inputs), np.int64)
    for index, each in enumerate(inputs):
        if isinstance(each, Cut):
            cuts.append(each)
            sources.append(index)
            worths.append(2)
            continue

        field = fields[each.field]
        middles[index] = (field.lowest >> each.shift) + (field.highest >> each.shift)
        for bit in range(each.shift, field.width - 1):
            # A bit is the code from that bit up, less twice the code from the next bit up.
            cuts.append(Cut(len(fields) + len(sums), ">=", 1))
            sums.append((Term(each.field, 1, bit), Term(each.field, -2, bit + 1)))
        # The top bit says whether the code is in the upper half of its range.
        cuts.append(Cut(each.field, ">=", (field.lowest + field.highest + 1) // 2))
        places = range(field.width - each.shift)
        sources += [index] * len(places)
        worths += [1 << place for place in places]

    spread = csr_array((worths, (sources, range(len(cuts)))), (len(inputs), len(cuts)))
    biases = 2 * layer.biases + layer.connections @ middles
    encoding = Encoding(tuple(fields), tuple(cuts), tuple(sums))
    return encoding, Layer(layer.connections @ spread, biases)
