"""What the model asks of a circuit, as sums over its wires. The planner builds these, and the proof checks them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Cut, Encoding
from hwmad.logic.facts import Sign
from hwmad.logic.forms import Form, binary, input_literal
from hwmad.logic.literals import FALSE, TRUE
from hwmad.model.network import Layer

Literals = tuple[int, ...]


def cut_form(encoding: Encoding, cut: Cut) -> Form:
    """A sum that is at least 0 just when the cut gives +1."""
    field, offset = encoding.fields[cut.field], encoding.offsets[cut.field]
    bits = [input_literal(offset + place) for place in range(field.width)]
    bits[-1] ^= field.signed  # This counts the field from its lowest code.
    code = cut.code - field.lowest
    if cut.test == ">=":
        return Form.of([*binary(bits), (-code, TRUE)])
    return Form.of((-1, bit ^ (code >> place & 1)) for place, bit in enumerate(bits))


def unit_form(weights: NDArray[np.int64], bias: int, signals: Sequence[Sign | None]) -> Form:
    """`w·x + b`, where a signal x is `2 * literal - 1`."""
    form = Form(constant=int(bias) - int(weights.sum()))
    used = np.flatnonzero(weights).tolist()
    form.add(
        zip((2 * weights[used]).tolist(), (built(signals[index]) for index in used), strict=True)
    )
    return form


def bit_sum(weights: NDArray[np.int64]) -> tuple[Layer, list[Sign], int]:
    """A unit whose sum is twice that of the weights whose input bits are 1, those bits, and the sum's width."""
    layer = Layer(weights[None, :], weights.sum(keepdims=True))
    inputs = [Sign(input_literal(bit)) for bit in range(len(weights))]
    lowest, highest = (2 * int(weights[side].sum()) for side in (weights < 0, weights > 0))
    return layer, inputs, max(highest, ~lowest).bit_length() + 1


def built(sign: Sign | None) -> int:
    if sign is None:
        raise ValueError("a signal that is needed was not built")
    return sign.literal


def contending(layer: Layer, *, scores: bool) -> tuple[list[int], Layer]:
    """The units whose sums are needed, and the layer of those alone. A class that another always beats is not."""
    leader = int((layer.biases - np.abs(layer.weights).sum(axis=1)).argmax())
    closest = (
        layer.biases[leader]
        - layer.biases
        - np.abs(layer.weights - layer.weights[leader]).sum(axis=1)
    )
    units = [unit for unit, gap in enumerate(closest.tolist()) if scores or gap < (unit <= leader)]
    return units, Layer(layer.weights[units], layer.biases[units])


def greater_form(second: Sequence[int], first: Sequence[int]) -> Form:
    return Form.of([*binary(second), *binary(first, -1), (-1, TRUE)])


def seeded(
    units: Sequence[int], values: Sequence[Literals], remainders: Sequence[int], index_width: int
) -> list[tuple[Literals, Literals]]:
    """The value and the index of each class, in the order in which they win when their values are equal."""
    order = sorted(range(len(units)), key=lambda place: (-remainders[place], units[place]))
    return [(values[place], constant_bits(units[place], index_width)) for place in order]


def constant_bits(value: int, width: int) -> tuple[int, ...]:
    return tuple(TRUE if value >> place & 1 else FALSE for place in range(width))


def score_bits(value: Sequence[int], remainder: int) -> tuple[int, ...]:
    """Two's complement, from half of the same number in offset binary and the remainder of that halving."""
    *low, top = (*constant_bits(remainder, 1), *value)
    return (*low, top ^ 1)
