"""Check that a planned circuit computes its model for every input, from the planner's facts.

Nothing here trusts a pass of the planner. The sums that must be computed come from the model,
through `hwmad.circuit.claims`. The facts only say which wires compute them and why, and
`hwmad.circuit.sum_checker` confirms each from the gates' truth tables. The argument has four steps:

1. The gates have no loop, and the nodes, which are what is built, compute what the gates do.
2. Layer by layer, each signal's literal is the sign of its sum over literals already confirmed.
3. If the readout needs them, some wires hold the last sums, and the tournament finds the largest.
4. Each output of the circuit equals the literal that steps 2 and 3 confirmed for that bit.

A circuit that is built from the model's truth table has signs only for its cuts. In place of steps
3 and 4, its outputs are compared with the model's in every case that `hwmad.circuit.cases` lists.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from hwmad.circuit.cases import list_cases
from hwmad.circuit.circuit import Circuit
from hwmad.circuit.claims import (
    Contender,
    Counts,
    Literals,
    Signals,
    Sums,
    bit_sum,
    cone_sums,
    contending,
    cut_form,
    greater_form,
    relative_forms,
    sign_literal,
    top_place,
    unit_form,
    value_bits,
)
from hwmad.circuit.sum_checker import CertificateError, SumChecker, checked_quotient, require
from hwmad.data.encoding import Encoding
from hwmad.logic.facts import INPUT, Certificate, Gate, Match, Sign, Step, Totals
from hwmad.logic.forms import Form, binary
from hwmad.logic.gates import cone
from hwmad.logic.literals import FALSE, literal_of
from hwmad.logic.nets import wires_of
from hwmad.logic.tables import COPY, MUX, OR2, as_variables, packed, rows
from hwmad.model.layer import Layer
from hwmad.model.model import Model
from hwmad.model.network import Network
from hwmad.model.output import OutputLayout

__all__ = [
    "CertificateError",
    "check_argmax",
    "check_certificate",
    "check_encoder",
    "check_sum",
    "checked_counts",
]


def check_certificate(model: Model, circuit: Circuit) -> None:
    """Raise CertificateError unless the nodes and outputs of `circuit` compute the `model`."""
    network = model.hardware
    certificate = circuit.certificate
    with _checking(circuit, model.encoding.width) as checker:
        _check_signals(checker, model.encoding, network, certificate)

        layout = OutputLayout.of(network, scores=circuit.scores)
        if certificate.top_bits is None:
            wanted = _checked_readout(checker, network, certificate, layout)
            _check_outputs(checker, circuit, wanted)
        else:
            _check_cases(checker, model, circuit, certificate.top_bits, layout)


def check_encoder(
    encoding: Encoding, circuit: Circuit, needed: Collection[int] | None = None
) -> None:
    """Raise CertificateError unless `circuit` is what `plan_encoder` promises for `encoding`.

    If the indices of the `needed` cuts are given, it need not have the others.
    """
    with _checking(circuit, encoding.width) as checker:
        (signs,) = circuit.certificate.signs
        _check_cuts(checker, encoding, signs)
        wanted = [
            sign_literal(sign) if sign or needed is None or cut in needed else FALSE
            for cut, sign in enumerate(signs)
        ]
        _check_outputs(checker, circuit, wanted)


def checked_counts(network: Network, circuit: Circuit) -> Counts:
    """What the outputs of `circuit` stand for, if it is what `plan_counts` promises for `network`.

    Otherwise this raises CertificateError.
    """
    certificate = circuit.certificate
    totals = certificate.totals
    if totals is None:
        raise CertificateError("the sums are missing")
    is_aligned = totals.divisor == 2 and not any(totals.common)
    require(is_aligned or not circuit.scores, "the scores are misaligned")

    encoding = Encoding.of_bits(network.shape[0])
    with _checking(circuit, encoding.width) as checker:
        _check_signals(checker, encoding, network, certificate)
        inputs = certificate.signs[len(network.layers) - 1]
        forms = _relative_forms(network.layers[-1], inputs, totals)
        for form, step in zip(forms, totals.values, strict=True):
            lowest, _ = form.bounds()
            _check_total(checker, form, lowest, totals.divisor, step)

        counts = Counts.of(forms, totals.divisor)
        values = [value_bits(step) for step in totals.values]
        require(list(map(len, values)) == counts.widths, "a count is another size")
        _check_outputs(checker, circuit, [bit for value in values for bit in value])
    return counts


def check_argmax(sums: Sums, input_width: int, index_width: int, circuit: Circuit) -> None:
    """Raise CertificateError unless `circuit` is what `plan_argmax` promises.

    `sums`, `input_width` and `index_width` are as for that function.
    """
    with _checking(circuit, input_width) as checker:
        contenders = sums.contenders(range(len(sums.values)), index_width)
        winner = _checked_winner(checker, contenders, circuit.certificate.matches)
        _check_outputs(checker, circuit, winner)


def check_sum(weights: NDArray[np.int64], circuit: Circuit) -> None:
    """Raise CertificateError unless `circuit` is what `plan_sum` promises for `weights`."""
    with _checking(circuit, len(weights)) as checker:
        unit = bit_sum(weights)
        totals = circuit.certificate.totals
        if totals is None:
            raise CertificateError("the sums are missing")

        sums = _checked_sums(checker, unit.layer, unit.inputs, totals)
        _check_scores(totals, sums, unit.width)
        (score,) = sums.scores()
        _check_outputs(checker, circuit, score)


@contextmanager
def _checking(circuit: Circuit, input_width: int) -> Iterator[SumChecker]:
    """Check the circuit's structure, and give a checker for its gates.

    Facts of the wrong length, or that name the wrong wires, raise LookupError or ValueError
    wherever they are used. Inside this context, those too are refusals.
    """
    gates = circuit.certificate.gates
    try:
        _check_gates(gates, input_width)
        _check_nodes(circuit, input_width)
        yield SumChecker(gates)
    except (LookupError, ValueError) as error:
        raise CertificateError(f"the facts do not fit together: {error!r}") from error


def _check_gates(gates: Sequence[Gate], input_width: int) -> None:
    """Every wire is a function of the input word: there is no loop, and no other free wire."""
    for wire, (sources, table) in enumerate(gates):
        require(all(source < wire for source in sources), f"wire {wire} depends on a later one")
        is_input = 1 <= wire <= input_width
        marked_as_input = table == INPUT
        require(marked_as_input == is_input, f"wire {wire} is mistaken for an input")


def _check_nodes(circuit: Circuit, input_width: int) -> None:
    """The facts are about gates, but nodes are what is built. Each must equal its wire's gate."""
    driven = set(range(input_width + 1))
    for node in circuit.nodes:
        require(
            driven.issuperset(node.inputs) and node.wire not in driven,
            f"node {node.wire} is out of order",
        )
        known = as_variables(node.inputs)
        table = cone(circuit.certificate.gates, literal_of(node.wire), known, len(known))
        require(node.table == table, f"node {node.wire} is another function")
        driven.add(node.wire)
    require(driven.issuperset(wires_of(circuit.outputs)), "an output has no node")


def _check_signals(
    checker: SumChecker, encoding: Encoding, network: Network, certificate: Certificate
) -> None:
    """Each cut and each unit that was built is the model's."""
    _check_cuts(checker, encoding, certificate.signs[0])

    # A last layer that gives sums has no signs. Reading the outputs fails if any other lacks them.
    for depth in range(1, len(certificate.signs)):
        _check_layer(checker, network.layers[:depth], certificate.signs[: depth + 1])


def _check_cuts(checker: SumChecker, encoding: Encoding, signs: Signals) -> None:
    """Each comparator that was built gives its cut's signal."""
    for cut, sign in zip(encoding.cuts, signs, strict=True):
        if sign is not None:
            checker.check_sign(cut_form(encoding, cut), sign)


def _check_layer(checker: SumChecker, layers: Sequence[Layer], signs: Sequence[Signals]) -> None:
    """Each unit that was built in the last of the layers gives the sign of its sum.

    `signs` has the outputs of the encoder and of each layer. It is safe to skip the other units,
    because `sign_literal` fails on any use of a missing signal.
    """
    layer = layers[-1]
    *earlier, outputs = signs
    require(len(earlier) == len(layers) and len(outputs) == layer.units, "a layer is another size")
    for unit, sign in enumerate(outputs):
        if sign is None:
            continue
        if sign.source is None:
            checker.check_sign(unit_form(*layer.row(unit), layer.biases[unit], earlier[-1]), sign)
        else:
            require(0 <= sign.source < len(layers), "a table starts from no earlier layer")
            _check_table(checker, layers[sign.source :], earlier[sign.source], unit, sign)


def _check_table(
    checker: SumChecker, layers: Sequence[Layer], inputs: Signals, unit: int, sign: Sign
) -> None:
    """The sign equals the model's unit, for every value of the few wires that both depend on."""
    count = len(sign.wires)
    table_of = checker.tables_over(sign.wires)

    def input_values(index: int) -> NDArray[np.uint8]:
        return rows(table_of(sign_literal(inputs[index])), count)

    (sums,) = cone_sums(layers, [unit], input_values, 1 << count)
    require(table_of(sign.literal) == packed(sums >= 0), "a table is not its unit")


def _check_cases(
    checker: SumChecker,
    model: Model,
    circuit: Circuit,
    top_bits: Sequence[int],
    layout: OutputLayout,
) -> None:
    """The outputs are functions of the cuts and the top bits, and are right in every case."""
    cases = list_cases(model, top_bits)
    if cases is None:
        raise CertificateError("the model has too many cases to try")

    known = cases.wire_values(circuit.certificate.signs[0])
    for output, wanted in zip(circuit.outputs, cases.output_values(layout), strict=True):
        actual = checker.values(output, known, len(wanted))
        require(np.array_equal(actual, wanted), "an output is wrong in some case")


def _checked_readout(
    checker: SumChecker, network: Network, certificate: Certificate, layout: OutputLayout
) -> list[int]:
    """Literals that are shown to equal the output word, once every sign has been checked."""
    depth = len(network.layers)
    totals = certificate.totals
    if totals is None:
        require(network.readout == "sign" and not layout.scores, "the sums are missing")
        return [sign_literal(sign) for sign in certificate.signs[depth]]

    # The checker decides for itself which classes may be left out.
    units, last = contending(network.layers[-1], scores=bool(layout.scores))
    sums = _checked_sums(checker, last, certificate.signs[depth - 1], totals)

    # An argmax needs only the order of the sums. Scores and signs need the sums themselves.
    if layout.scores or network.readout == "sign":
        _check_scores(totals, sums, layout.score_width)

    if network.readout == "argmax":
        contenders = sums.contenders(units, layout.decision_width)
        decision = _checked_winner(checker, contenders, certificate.matches)
    else:
        decision = sums.signs()
    return sums.output_word(decision, layout)


def _checked_sums(checker: SumChecker, layer: Layer, inputs: Signals, totals: Totals) -> Sums:
    """The layer's sums, once each of the totals is shown to be the number that it claims to be.

    The planner may choose any common weights, offset and divisor. They are the same for all units,
    so they keep the order of the sums. The remainders are worked out here, from the model.
    """
    remainders = []
    for form, step in zip(_relative_forms(layer, inputs, totals), totals.values, strict=True):
        _check_total(checker, form, totals.offset, totals.divisor, step)
        remainders.append((form.constant - totals.offset) % totals.divisor)
    return Sums.of(totals, remainders)


def _relative_forms(layer: Layer, inputs: Signals, totals: Totals) -> list[Form]:
    require(len(totals.common) == layer.inputs, "the common weights are another size")
    return relative_forms(layer, np.array(totals.common, dtype=np.int64), inputs)


def _check_total(checker: SumChecker, form: Form, offset: int, divisor: int, step: Step) -> None:
    """The step starts from `(form - offset) // divisor`, ends in a binary number, and is exact."""
    quotient = checked_quotient(Form(form.coefficients, form.constant - offset), divisor)
    require(Form.of(step.old) == quotient, "a total adds other terms")
    is_binary = step.new == binary(value_bits(step))
    require(is_binary and checker.is_equality(step), "a total is not the sum")


def _check_scores(totals: Totals, sums: Sums, width: int) -> None:
    """The totals are scaled and offset as `Sums.scores` needs, for scores of `width` bits."""
    lowest_score = -(1 << (width - 1))
    is_aligned = (
        not any(totals.common)
        and totals.divisor == 2
        and totals.offset == lowest_score
        and {len(score) for score in sums.scores()} == {width}
    )
    require(is_aligned, "the scores are misaligned")


def _checked_winner(
    checker: SumChecker, contenders: Sequence[Contender], matches: Sequence[Match]
) -> Literals:
    """The index of the first contender with the largest value, once every match is checked.

    Only neighbours meet, and the earlier one wins a tie. So the planner may order the matches in
    any way, and the last contender left is still the first of the largest.
    """
    remaining = list(contenders)
    for match in matches:
        require(match.position >= 0, "a match has no contenders")
        pair = slice(match.position, match.position + 2)
        (first_value, first_index), (second_value, second_index) = remaining[pair]

        checker.check_sign(greater_form(second_value, first_value), match.second_wins)
        select = match.second_wins.literal
        top = top_place(first_value, second_value)
        _check_multiplexer(
            checker, match.value[:top], select, first_value[:top], second_value[:top]
        )
        for bit, *operands in zip(
            match.value[top:], first_value[top:], second_value[top:], strict=True
        ):
            require(checker.computes(bit, OR2, operands), "a match has the wrong top bit")
        _check_multiplexer(checker, match.index, select, first_index, second_index)
        remaining[pair] = [(match.value, match.index)]

    # This fails if the matches leave more than one contender.
    ((_, index),) = remaining
    return index


def _check_multiplexer(
    checker: SumChecker, result: Literals, select: int, low: Literals, high: Literals
) -> None:
    """The result is `high` when the literal `select` is 1, and otherwise `low`."""
    for bit, low_bit, high_bit in zip(result, low, high, strict=True):
        require(checker.computes(bit, MUX, [select, low_bit, high_bit]), "a match keeps the loser")


def _check_outputs(checker: SumChecker, circuit: Circuit, wanted: Sequence[int]) -> None:
    """Each output equals the wanted literal. It may be a copy, made to get the right polarity."""
    for place, (literal, output) in enumerate(zip(wanted, circuit.outputs, strict=True)):
        require(checker.computes(output, COPY, [literal]), f"output {place} is another wire")
