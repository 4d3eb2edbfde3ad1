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
from hwmad.data.sums import Sum, Term, check_shift, number_sum, sum_bounds
from hwmad.model.layer import Layer
from hwmad.model.network import Network


class Reading(NamedTuple):
    """An analog input: the code of the field with the index `field`, less its `shift` low bits."""

    field: int
    shift: int = 0


class Missing(NamedTuple):
    """The index of the `cut` for a reading's missing code, and the reading's `value` then."""

    cut: int
    value: int


def missing_cuts(fields: Sequence[Field], inputs: Sequence[Reading | Cut]) -> dict[int, Missing]:
    """The cut for the missing code of each reading that has one, by index into the `inputs`."""
    equalities = {
        (each.field, each.code): index
        for index, each in enumerate(inputs)
        if isinstance(each, Cut) and each.test == "=="
    }
    found = {}
    for index, each in enumerate(inputs):
        code = fields[each.field].missing
        if isinstance(each, Reading) and code is not None and (each.field, code) in equalities:
            found[index] = Missing(equalities[each.field, code], code >> each.shift)
    return found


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
    if needs_bits(inputs, network):
        encoding, first = _on_bits(fields, inputs, first)
        return encoding, Network((first, *rest), network.readout)

    from scipy.sparse import eye_array

    # A network needs a layer, so if none is left, the cuts pass through one unchanged.
    unchanged = Layer(eye_array(first.units, dtype=np.int64), np.zeros(first.units, np.int64))
    return _as_cuts(fields, readings, first), Network(tuple(rest or [unchanged]), network.readout)


def needs_bits(inputs: Sequence[Reading | Cut], network: Network) -> bool:
    """Whether the first layer of `network`, on these `inputs`, cannot become cuts on sums.

    A cut gives only a sign, and its sum can hold no other cut.
    """
    gives_signs = len(network.layers) > 1 or network.readout == "sign"
    return not gives_signs or any(isinstance(each, Cut) for each in inputs)


def layer_of_cuts(encoding: Encoding) -> tuple[tuple[Reading, ...], Layer] | None:
    """The cuts of an `encoding` as a layer on readings, with whole real weights.

    It is None if any cut reads a field alone, or reads one twice, as the cut for a bit does.
    """
    from scipy.sparse import csr_array

    if not encoding.cuts or not all(encoding.is_sum(cut.field) for cut in encoding.cuts):
        return None
    if any(len({term.field for term in terms}) < len(terms) for terms in encoding.sums):
        return None
    matrix = encoding.sum_matrix
    weights = csr_array(matrix.weights[[cut.field - len(encoding.fields) for cut in encoding.cuts]])
    biases = -np.array([cut.code for cut in encoding.cuts])
    readings = tuple(map(Reading, matrix.fields.tolist(), matrix.shifts.tolist()))
    return readings, Layer(weights.astype(np.float64), biases)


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
        cuts.append(Cut(number_sum(terms, places, len(fields)), ">=", code))
    return Encoding(tuple(fields), tuple(cuts), tuple(places))


def _on_bits(
    fields: Sequence[Field], inputs: Sequence[Reading | Cut], layer: Layer
) -> tuple[Encoding, Layer]:
    """A cut for each bit of each reading, and a layer on those whose sums are twice as large.

    A bit's signal s is ±1, so twice a reading is its lowest value plus its highest, plus each
    bit's `s * 2**place`. Such a cut is only a wire in the core.
    """
    from scipy.sparse import csr_array

    places: dict[Sum, int] = {}
    columns: dict[Cut, int] = {}
    entries = []  # What a cut is worth, the input that it is a part of, and its column.
    middles = np.zeros(len(inputs), np.int64)
    for index, each in enumerate(inputs):
        if isinstance(each, Cut):
            entries.append((2, index, columns.setdefault(each, len(columns))))
            continue

        field = fields[each.field]
        middles[index] = (field.lowest >> each.shift) + (field.highest >> each.shift)
        cuts = []
        for bit in range(each.shift, field.width - 1):
            # A bit is the code from that bit up, less twice the code from the next bit up.
            terms = (Term(each.field, 1, bit), Term(each.field, -2, bit + 1))
            cuts.append(Cut(number_sum(terms, places, len(fields)), ">=", 1))
        # The top bit says whether the code is in the upper half of its range.
        cuts.append(Cut(each.field, ">=", (field.lowest + field.highest + 1) // 2))
        for place, cut in enumerate(cuts):
            entries.append((1 << place, index, columns.setdefault(cut, len(columns))))

    worths, *where = np.array(entries).T
    weights = layer.connections @ csr_array((worths, tuple(where)), (len(inputs), len(columns)))
    biases = 2 * layer.biases + layer.connections @ middles

    # Two readings of a field may cancel in its high bits. Those go, but a layer needs an input.
    read = np.unique(weights.nonzero()[1]).tolist() or [0]
    every_cut = Encoding(tuple(fields), tuple(columns), tuple(places))
    encoding = every_cut.with_cuts(every_cut.cuts[column] for column in read)
    return encoding, Layer(weights[:, read], biases)
