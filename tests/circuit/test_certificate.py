"""The checker must refuse whatever is wrong, whether the logic or the facts are at fault."""

import random
from copy import copy
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

from hwmad.circuit.certificate import CertificateError, check_certificate, check_encoder, check_sum
from hwmad.circuit.plan import plan, plan_encoder, plan_sum
from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.targets import FAMILIES, find_target
from tests.networks import evaluate_nodes, model_of, oracle, random_model


def is_accepted(model, circuit):
    try:
        check_certificate(model, circuit)
    except CertificateError:
        return False
    return True


def with_gate(circuit, wire, row):
    """The circuit with one row of one gate's table inverted, in its facts and its nodes alike."""
    gates = list(circuit.certificate.gates)
    sources, table = gates[wire]
    gates[wire] = sources, table ^ (1 << row)

    changed = copy(circuit.gates)
    changed.gates = gates
    certificate = replace(circuit.certificate, gates=tuple(gates))
    return replace(circuit, gates=changed, certificate=certificate)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("readout", ["sign", "argmax"])
def test_a_changed_gate_is_accepted_only_if_the_circuit_is_still_right(family, readout):
    model = random_model((9, 16, 3), largest=3, readout=readout)
    with patch("hwmad.circuit.plan.attempts", return_value=[]):  # It is to be built by layers.
        circuit = plan(model, family=family)
    wanted = [oracle(model, word)[0] for word in range(512)]

    generator = random.Random(0)
    refused = 0
    for node in generator.choices(circuit.nodes, k=25):
        sources, _ = circuit.certificate.gates[node.wire]
        row = generator.randrange(1 << len(sources))
        changed = with_gate(circuit, node.wire, row)
        if is_accepted(model, changed):
            assert [evaluate_nodes(changed, word) for word in range(512)] == wanted
        else:
            refused += 1
    assert refused >= 20


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("change", [-2, 2])
def test_a_difference_on_one_input_in_a_billion_is_refused(family, change):
    circuit = plan(model_of(([[1] * 30], [-28 + change])), family=family)
    assert not is_accepted(model_of(([[1] * 30], [-28])), circuit)


@pytest.mark.parametrize("scores", [False, True])
def test_another_tie_break_is_refused(scores):
    weights = [[1, 1, -1, 1], [1, -1, 1, 1], [-1, 1, 1, 1]]
    circuit = plan(model_of((weights, [0, 0, 0]), readout="argmax"), scores=scores)
    assert not is_accepted(model_of((weights, [0, 1, 0]), readout="argmax"), circuit)


def test_swapped_outputs_and_a_missing_match_are_refused():
    model = random_model((16, 4))
    circuit = plan(model)
    assert not is_accepted(model, replace(circuit, outputs=circuit.outputs[::-1]))
    facts = replace(circuit.certificate, matches=circuit.certificate.matches[:-1])
    assert not is_accepted(model, replace(circuit, certificate=facts))


@pytest.mark.parametrize("family", FAMILIES)
def test_an_encoder_is_accepted_only_for_its_own_cuts(family):
    def encoding(code):
        return Encoding((Field("level", 9, signed=True),), (Cut(0, ">=", code), Cut(0, "==", 7)))

    circuit = plan_encoder(encoding(-37), find_target(family).fabric)
    check_encoder(encoding(-37), circuit)
    with pytest.raises(CertificateError, match="a step changes a sum"):
        check_encoder(encoding(-36), circuit)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_sum_is_accepted_only_for_its_own_weights(family):
    weights = np.array([1, 2, -4] * 5)
    circuit = plan_sum(weights, find_target(family).fabric, stages=2)
    check_sum(weights, circuit)
    with pytest.raises(CertificateError, match="a total adds other terms"):
        check_sum(weights[::-1], circuit)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("place", "message"), [(0, "keeps the loser"), (-1, "wrong top bit")])
def test_a_match_that_passes_on_another_bit_is_refused(family, place, message):
    model = model_of((np.kron(np.eye(3, dtype=int), [1] * 7), [0, 0, 0]), readout="argmax")
    circuit = plan(model, family=family)
    first, *others = circuit.certificate.matches
    value = list(first.value)
    _, value[place] = circuit.certificate.totals.values[0].new[place]
    facts = replace(circuit.certificate, matches=(replace(first, value=tuple(value)), *others))
    with pytest.raises(CertificateError, match=message):
        check_certificate(model, replace(circuit, certificate=facts))
