"""Check that a planned circuit computes its model for every input, from the local facts that the planner left.

Nothing here trusts a pass of the planner. It reads only the gates' truth tables, and the model.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from math import gcd

import numpy as np
from numpy.typing import NDArray

from hwmad.circuit.circuit import Circuit
from hwmad.circuit.claims import (
    Literals,
    bit_sum,
    built,
    contending,
    cut_form,
    greater_form,
    score_bits,
    seeded,
    unit_form,
)
from hwmad.data.encoding import Encoding
from hwmad.logic.facts import INPUT, Certificate, Gate, Sign, Step, Steps, Totals
from hwmad.logic.forms import Form, Terms, binary
from hwmad.logic.gates import cone
from hwmad.logic.literals import FALSE, TRUE
from hwmad.logic.nets import wires_of
from hwmad.logic.tables import MUX, compose, rows, variables
from hwmad.model.model import Model
from hwmad.model.network import Layer
from hwmad.model.output import OutputLayout

_MOST_ENUMERATED = 20
_NEAR = 3


class CertificateError(Exception):
    """A fact does not hold, so the circuit is not shown to be right. This is a fault in the planner."""


def check_certificate(model: Model, circuit: Circuit) -> None:
    """Raise CertificateError unless `circuit.nodes` and `circuit.outputs` compute the model."""
    _check(
        circuit,
        model.encoding.width,
        lambda checker: _outputs(checker, model, circuit.certificate, circuit.scores),
    )


def check_encoder(encoding: Encoding, circuit: Circuit) -> None:
    """Raise CertificateError unless the circuit's outputs are the encoding's signals, as `plan_encoder` promises."""

    def signals(checker: _Checker) -> list[int]:
        (signs,) = circuit.certificate.signs
        _check_cuts(checker, encoding, signs)
        return [built(sign) for sign in signs]

    _check(circuit, encoding.width, signals)


def check_sum(weights: NDArray[np.int64], circuit: Circuit) -> None:
    """Raise CertificateError unless the circuit's outputs are the sum that `plan_sum` promises."""

    def total(checker: _Checker) -> list[int]:
        layer, inputs, width = bit_sum(weights)
        totals = circuit.certificate.totals
        if totals is None:
            raise CertificateError("the sums are missing")
        (value,), (remainder,) = _values(checker, layer, inputs, totals)
        bits = score_bits(value, remainder)
        _check_scores(totals, [bits], width)
        return list(bits)

    _check(circuit, len(weights), total)


def _check(
    circuit: Circuit, input_width: int, wanted_outputs: Callable[["_Checker"], list[int]]
) -> None:
    try:
        _check_nodes(circuit, input_width)
        checker = _Checker(circuit.certificate.gates)
        for place, (literal, output) in enumerate(
            zip(wanted_outputs(checker), circuit.outputs, strict=True)
        ):
            _require(
                checker.computes(output, variables(1)[0], [literal]),
                f"output {place} is another wire",
            )
    except (LookupError, ValueError) as error:
        raise CertificateError(f"the facts do not fit together: {error!r}") from error


def _check_cuts(checker: "_Checker", encoding: Encoding, signs: Sequence[Sign | None]) -> None:
    for cut, sign in zip(encoding.cuts, signs, strict=True):
        if sign:
            checker.sign(cut_form(encoding, cut), sign)


def _check_scores(totals: Totals, sums: Sequence[Literals], width: int) -> None:
    frame = (any(totals.common), totals.divisor, totals.offset, {len(bits) for bits in sums})
    _require(frame == (False, 2, -1 << width - 1, {width}), "the scores are misaligned")


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise CertificateError(otherwise)


def _check_nodes(circuit: Circuit, input_width: int) -> None:
    """The gates have no loop, and the nodes, which are what is built, compute the gates of the same wires."""
    gates = circuit.certificate.gates
    for wire, (sources, table) in enumerate(gates):
        _require(all(source < wire for source in sources), f"wire {wire} depends on a later one")
        _require(
            (table == INPUT) == (0 < wire <= input_width), f"wire {wire} is mistaken for an input"
        )
    driven = set(range(input_width + 1))
    for node in circuit.nodes:
        known = dict(zip(node.inputs, variables(len(node.inputs)), strict=True))
        _require(
            driven.issuperset(node.inputs) and node.wire not in driven,
            f"node {node.wire} is out of order",
        )
        _require(
            node.table == cone(gates, 2 * node.wire, known, len(known)),
            f"node {node.wire} is another function",
        )
        driven.add(node.wire)
    _require(driven.issuperset(wires_of(circuit.outputs)), "an output has no node")


def _outputs(
    checker: "_Checker", model: Model, certificate: Certificate, scores: bool
) -> list[int]:
    """Literals that are shown to equal the bits of the model's output word."""
    network, signs = model.hardware, certificate.signs
    _check_cuts(checker, model.encoding, signs[0])
    for layer, signals, units in zip(network.layers, signs, signs[1:], strict=False):
        for weights, bias, sign in zip(layer.weights, layer.biases, units, strict=True):
            if sign:
                checker.sign(unit_form(weights, bias, signals), sign)
    if certificate.totals is None:
        _require(network.readout == "sign" and not scores, "the sums are missing")
        return [built(sign) for sign in signs[len(network.layers)]]

    totals, layout = certificate.totals, OutputLayout.of(network, scores=scores)
    contenders, last = contending(network.layers[-1], scores=scores)
    values, remainders = _values(checker, last, signs[len(network.layers) - 1], totals)
    sums = [
        score_bits(value, remainder) for value, remainder in zip(values, remainders, strict=True)
    ]
    if scores or network.readout == "sign":
        _check_scores(totals, sums, layout.score_width)
    if network.readout == "sign":
        decision = [bits[-1] ^ 1 for bits in sums]
    else:
        decision = _winner(
            checker, certificate, seeded(contenders, values, remainders, layout.decision_width)
        )
    return [*decision, *(bit for bits in sums[: layout.scores] for bit in bits)]


def _values(
    checker: "_Checker", layer: Layer, signals: Sequence[Sign | None], totals: Totals
) -> tuple[list[Literals], list[int]]:
    values: list[Literals] = []
    remainders = []
    for weights, bias, step in zip(layer.weights, layer.biases, totals.values, strict=True):
        form = unit_form(weights - np.array(totals.common), int(bias) - totals.offset, signals)
        values.append(tuple(bit for _, bit in step.new))
        remainders.append(form.constant % totals.divisor)
        _require(_quotient(form, totals.divisor) == Form.of(step.old), "a total adds other terms")
        _require(
            step.new == binary(values[-1]) and checker.is_equality(step), "a total is not the sum"
        )
    return values, remainders


def _winner(
    checker: "_Checker", certificate: Certificate, contenders: list[tuple[Literals, Literals]]
) -> list[int]:
    """Neighbours meet, and the earlier keeps a tie, so the last one left is the first of the largest."""
    for match in certificate.matches:
        _require(match.position >= 0, "a match has no contenders")
        first, second = contenders[match.position : match.position + 2]
        checker.sign(greater_form(second[0], first[0]), match.second_wins)
        for results, low, high in zip((match.value, match.index), first, second, strict=True):
            for result, *pair in zip(results, low, high, strict=True):
                _require(
                    checker.computes(result, MUX, [match.second_wins.literal, *pair]),
                    "a match keeps the loser",
                )
        contenders[match.position : match.position + 2] = [(match.value, match.index)]
    ((_, index),) = contenders
    return list(index)


def _quotient(form: Form, divisor: int) -> Form:
    _require(
        divisor > 0 and form.divisor() % divisor == 0, "a divisor leaves a remainder that varies"
    )
    return form.divided(divisor)


@lru_cache(maxsize=1 << 12)
def _sums(tables: tuple[tuple[int, int], ...], inputs: int) -> NDArray[np.int64]:
    _require(
        sum(abs(coefficient) for coefficient, _ in tables) < 1 << 62,
        "a step's numbers are too large",
    )
    terms = (coefficient * rows(table, inputs).astype(np.int64) for coefficient, table in tables)
    return sum(terms, start=np.zeros(1 << inputs, dtype=np.int64))


class _Checker:
    def __init__(self, gates: Sequence[Gate]) -> None:
        self.gates = gates
        self._equalities: dict[Step, bool] = {}

    def sign(self, form: Form, claim: Sign) -> None:
        form = _quotient(form.complement() if claim.inverted else form, claim.divisor)
        self._apply(form, claim.steps, exact=False)
        literal = claim.literal ^ claim.inverted
        own = form.coefficients.pop(literal >> 1, 0)
        low, high = form.bounds()
        when_false, when_true = (own, 0) if literal & 1 else (0, own)
        _require(
            literal == FALSE or low + when_true >= 0, "a sum may be negative while its sign is 1"
        )
        _require(literal == TRUE or high + when_false < 0, "a sum may reach 0 while its sign is 0")

    def computes(self, literal: int, table: int, operands: Sequence[int]) -> bool:
        known, inputs = self._independent(operands)
        result, *tables = (cone(self.gates, bit, known, inputs) for bit in (literal, *operands))
        return result == compose(table, tuple(tables), inputs)

    def is_equality(self, step: Step) -> bool:
        if step not in self._equalities:
            follows = self._follows(step) if step.because else np.array_equal(*self._sides(step))
            self._equalities[step] = follows
        return self._equalities[step]

    def _follows(self, step: Step) -> bool:
        """The sides differ by a multiple of something that is too large to fit between them."""
        difference = Form.of(step.old)
        difference.add(step.new, -1)
        low, high = difference.bounds()
        self._apply(difference, step.because, exact=True)
        modulus = gcd(difference.divisor(), difference.constant)
        return modulus == 0 or -modulus < low <= high < modulus

    def _apply(self, form: Form, steps: Steps, *, exact: bool) -> None:
        for step, factor in steps:
            form.add(step.old, -factor)
            if not self.is_equality(step):
                _require(
                    not exact and not step.because and self._hides(form, step, factor),
                    "a step changes a sum",
                )
            form.add(step.new, factor)

    def _hides(self, rest: Form, step: Step, factor: int) -> bool:
        """Whichever side is added to it, do the same values of the rest bring the sum to 0 or above?"""
        low, high = rest.bounds()
        stride = rest.divisor() or 1
        for old, new in set(zip(*(side.tolist() for side in self._sides(step)), strict=True)):
            strides_short = (-((low + side * factor) // stride) for side in (old, new))
            if len({min(max(short, 0), (high - low) // stride + 1) for short in strides_short}) > 1:
                return False
        return True

    def _sides(self, step: Step) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        known, inputs = self._independent([literal for _, literal in step.old])

        def side(terms: Terms) -> NDArray[np.int64]:
            return _sums(
                tuple((value, cone(self.gates, bit, known, inputs)) for value, bit in terms), inputs
            )

        return side(step.old), side(step.new)

    def _independent(self, literals: Sequence[int]) -> tuple[dict[int, int], int]:
        """A truth table for each wire: its own input, unless it is plainly a function of the wires before it."""
        wires = sorted(wires_of(literals))
        _require(len(wires) <= _MOST_ENUMERATED, "a step has too many inputs to enumerate")
        known: dict[int, int] = {}
        for wire, table in zip(wires, variables(len(wires)), strict=True):
            with suppress(LookupError):
                table = cone(self.gates, 2 * wire, known, len(wires), _NEAR)
            known[wire] = table
        return known, len(wires)
