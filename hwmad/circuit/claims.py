"""What a model asks of a circuit, as sums over the circuit's wires and as an order of output bits.

The planner builds logic for these claims, and the checker holds that logic against them. Nothing
here builds or checks anything. The proof trusts this module, so the tests compare its results with
an oracle that shares none of its code.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hwmad.data.encoding import Cut, Encoding
from hwmad.logic.facts import Sign, Step, Totals
from hwmad.logic.forms import Form, binary, input_literal
from hwmad.logic.literals import FALSE, TRUE, negate
from hwmad.model.layer import Layer
from hwmad.model.output import OutputLayout

Literals = tuple[int, ...]
"""The bits of a number, lowest first."""

Contender = tuple[Literals, Literals]
"""A class in the argmax's tournament: the bits of its value, and the bits of its index."""

Signals = Sequence[Sign | None]
"""The outputs of the encoder or of a layer, with None for each that is not built."""


def field_bits(encoding: Encoding, index: int) -> Literals:
    """The bits of a field of the `encoding`, as an unsigned number counted from its lowest code.

    For two's complement, that inverts the sign bit. `index` is the field's.
    """
    field = encoding.fields[index]
    *low_bits, top_bit = (input_literal(encoding.offsets[index] + at) for at in range(field.width))
    return (*low_bits, negate(top_bit, int(field.signed)))


def cut_form(encoding: Encoding, cut: Cut) -> Form:
    """A sum of input bits that is at least 0 exactly when this `cut` of the `encoding` gives +1."""
    if cut.test == ">=":
        form = Form(constant=-cut.code)
        for field, weight, shift in encoding.terms(cut.field):
            # The bits count from the field's lowest code, which a shift divides exactly.
            lowest = encoding.fields[field].lowest >> shift
            form.add([*binary(field_bits(encoding, field)[shift:]), (lowest, TRUE)], weight)
        return form

    # The test is for equality. Minus the number of bits that differ is 0 only if none does.
    bits = field_bits(encoding, cut.field)
    code = cut.code - encoding.fields[cut.field].lowest
    differing = [negate(bit, (code >> place) & 1) for place, bit in enumerate(bits)]
    return Form.of((-1, literal) for literal in differing)


def unit_form(inputs: NDArray[Any], weights: NDArray[Any], bias: int, signals: Signals) -> Form:
    """A unit's sum `weights·x + bias`, where x are the `signals` with the indices `inputs`.

    A signal x is ±1 and its literal is 0 or 1, so x is `2 * literal - 1`.
    """
    literals = [sign_literal(signals[index]) for index in inputs.tolist()]
    form = Form(constant=int(bias) - int(weights.sum()))
    form.add(zip((2 * weights).tolist(), literals, strict=True))
    return form


def weights_less(layer: Layer, common: NDArray[np.int64]) -> csr_array:
    """The weights of a `layer`, with the row `common` subtracted from each unit's."""
    every_unit = csr_array(np.ones((layer.units, 1), dtype=np.int64))
    difference: csr_array = layer.connections - every_unit @ csr_array(common[None, :])
    return difference


def relative_forms(layer: Layer, common: NDArray[np.int64], signals: Signals) -> list[Form]:
    """The sum of each unit of a `layer` that reads the `signals`, less `common·x`."""
    weights = weights_less(layer, common)
    return [
        unit_form(weights.indices[start:end], weights.data[start:end], bias, signals)
        for (start, end), bias in zip(pairwise(weights.indptr), layer.biases, strict=True)
    ]


def inputs_of(layer: Layer, units: Sequence[int]) -> list[int]:
    """The inputs that any of these `units` of a `layer` reads, in rising order."""
    read: set[int] = set()
    for unit in units:
        inputs, _ = layer.row(unit)
        read.update(inputs.tolist())
    return sorted(read)


def cone_sums(
    layers: Sequence[Layer],
    units: Sequence[int],
    input_values: Callable[[int], NDArray[Any]],
    cases: int,
) -> NDArray[np.int64]:
    """Run some units, and only the earlier units that they depend on.

    Parameters
    ----------
    layers
        Layers that follow one another.
    units
        Units of the last of them.
    input_values
        For an input of the first layer, its value in each case: 1 for +1, and 0 for -1.
    cases
        The number of cases.

    Returns
    -------
    The sums, of shape (units, cases).
    """
    *earlier, layer = layers
    read = inputs_of(layer, units)
    if earlier:
        is_high = cone_sums(earlier, read, input_values, cases) >= 0
    else:
        is_high = np.array([input_values(index) for index in read]).reshape(len(read), cases)

    weights = np.zeros((len(units), len(read)), dtype=np.int64)
    read_array = np.array(read)
    for row, unit in zip(weights, units, strict=True):
        inputs, values = layer.row(unit)
        row[read_array.searchsorted(inputs)] = values

    sums: NDArray[np.int64] = weights @ np.where(is_high, 1, -1) + layer.biases[units, None]
    return sums


def sign_literal(sign: Sign | None) -> int:
    """The literal of a signal's `sign`. It is a ValueError if the signal was not built."""
    if sign is None:
        raise ValueError("a signal that is needed was not built")
    return sign.literal


class BitSum(NamedTuple):
    """A weighted sum of input bits, stated as a unit so that it is built and checked like one.

    Attributes
    ----------
    layer
        One unit, whose sum is twice that of the weights whose input bits are 1.
    inputs
        The unit's signals, which are the input bits themselves.
    width
        The bits of its sum in two's complement.
    """

    layer: Layer
    inputs: list[Sign]
    width: int


def bit_sum(weights: NDArray[np.int64]) -> BitSum:
    """The unit that adds up twice the `weights` whose input bits are 1."""
    # With x = 2 * bit - 1, a bias of Σ w turns Σ w·x into 2 Σ w·bit.
    layer = Layer(weights[None, :], weights.sum(keepdims=True))
    inputs = [Sign(input_literal(bit)) for bit in range(len(weights))]

    lowest = 2 * int(weights[weights < 0].sum())
    highest = 2 * int(weights[weights > 0].sum())
    # In two's complement, a negative number takes as many bits as its bitwise complement.
    width = max(highest, ~lowest).bit_length() + 1
    return BitSum(layer=layer, inputs=inputs, width=width)


def contending(layer: Layer, *, scores: bool) -> tuple[list[int], Layer]:
    """The units of the last `layer` whose sums are needed, and a layer of those alone.

    With `scores`, all are needed. Otherwise a class is left out if the leader beats it on every
    input. Any class could serve as the leader, and the one with the highest lowest sum is taken.
    """
    if scores:
        return list(range(layer.units)), layer

    lowest_sums = layer.biases - layer.reach
    leader = int(lowest_sums.argmax())

    # The least, over all inputs, of the leader's sum minus each unit's. Where a unit has no weight,
    # the gap between their weights is the leader's. Each of its connections changes that gap.
    own = layer.connections
    leading = own[[leader]].toarray()[0, own.indices]
    changes = csr_array(
        (abs(own.data - leading) - abs(leading), own.indices, own.indptr), own.shape
    )
    weight_gaps = layer.reach[leader] + changes.sum(axis=1)
    least_leads = layer.biases[leader] - layer.biases - weight_gaps

    units = []
    for unit, least_lead in enumerate(least_leads.tolist()):
        can_pass = least_lead < 0
        # A tie goes to the lower index. This also keeps the leader, which ties with itself.
        can_win_a_tie = least_lead == 0 and unit <= leader
        if can_pass or can_win_a_tie:
            units.append(unit)
    return units, Layer(layer.connections[units], layer.biases[units])


def greater_form(second: Sequence[int], first: Sequence[int]) -> Form:
    """A sum that is at least 0 exactly when the unsigned number `second` is above `first`."""
    return Form.of([*binary(second), *binary(first, -1), (-1, TRUE)])


def top_place(first: Sequence[int], second: Sequence[int]) -> int:
    """The highest place in which two numbers, `first` and `second`, are not both a constant 0.

    The larger number's bit there is the OR of theirs, so it needs no multiplexer.
    """
    columns = enumerate(zip(first, second, strict=True))
    return max((place for place, column in columns if column != (FALSE, FALSE)), default=0)


def constant_bits(value: int, width: int) -> Literals:
    """The lowest `width` bits of `value`, as constant literals."""
    return tuple(TRUE if (value >> place) & 1 else FALSE for place in range(width))


def value_bits(step: Step) -> Literals:
    """The literals on the new side of a `step` in `Totals.values`."""
    return tuple(literal for _, literal in step.new)


@dataclass(frozen=True, kw_only=True)
class Counts:
    """A scanning network's last sums, as numbers that start from 0.

    Each sum, less a part that all have in common, is `divisor * count + constant`.

    Attributes
    ----------
    divisor
        A divisor of every coefficient.
    constants
        The lowest value of each sum.
    highest
        The highest value of each count.
    """

    divisor: int
    constants: tuple[int, ...]
    highest: tuple[int, ...]

    @classmethod
    def of(cls, forms: Sequence[Form], divisor: int) -> "Counts":
        """The counts of the sums `forms`, in steps of `divisor`."""
        bounds = [form.bounds() for form in forms]
        return cls(
            divisor=divisor,
            constants=tuple(lowest for lowest, _ in bounds),
            highest=tuple((highest - lowest) // divisor for lowest, highest in bounds),
        )

    @property
    def widths(self) -> list[int]:
        """The bits of each count. Even one that is always 0 has one."""
        return [max(1, highest.bit_length()) for highest in self.highest]


@dataclass(frozen=True)
class Sums:
    """The last layer's sums as wires, and how the output word is read from them.

    Each sum, less a part that all have in common, is `divisor * value + remainder`.

    Attributes
    ----------
    values
        The bits of each value, which is unsigned.
    remainders
        Each remainder, which is a constant below the divisor.
    """

    values: Sequence[Literals]
    remainders: Sequence[int]

    @classmethod
    def of(cls, totals: Totals, remainders: Sequence[int]) -> "Sums":
        """The sums whose values are in `totals`, with their `remainders`."""
        return cls([value_bits(step) for step in totals.values], remainders)

    def padded(self) -> "Sums":
        """The same sums, with zeros on top of any value that has fewer bits than another."""
        width = max(map(len, self.values))
        values = [(*value, *constant_bits(0, width - len(value))) for value in self.values]
        return Sums(values, self.remainders)

    def scores(self) -> list[Literals]:
        """Each whole sum in two's complement.

        This holds only if the divisor is 2, and the common part is the lowest number that a score's
        bits can hold. The remainder and the value are then the sum in offset binary, which differs
        from two's complement only in its top bit.
        """
        scores = []
        for value, remainder in zip(self.values, self.remainders, strict=True):
            *low_bits, top_bit = (*constant_bits(remainder, 1), *value)
            scores.append((*low_bits, negate(top_bit)))
        return scores

    def signs(self) -> Literals:
        """For each sum, a literal that is 1 if it is at least 0. It relies on `scores`."""
        return tuple(negate(score[-1]) for score in self.scores())

    def contenders(self, units: Sequence[int], index_width: int) -> list[Contender]:
        """The classes, ordered so that the earlier of two with equal values is the winner.

        Between equal values, the larger remainder makes the larger sum. Between equal sums, the
        lower index wins. `units` has each sum's class, whose index takes `index_width` bits.
        """
        order = sorted(range(len(units)), key=lambda at: (-self.remainders[at], units[at]))
        return [(self.values[at], constant_bits(units[at], index_width)) for at in order]

    def output_word(self, decision: Sequence[int], layout: OutputLayout) -> list[int]:
        """The bits of the `decision`, followed by those of any scores that the `layout` has."""
        scores = self.scores()[: layout.scores]
        return [*decision, *(bit for score in scores for bit in score)]
