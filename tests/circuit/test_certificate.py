"""The checker must refuse whatever is wrong, whichever part of a plan or its facts is at fault."""

import random
from copy import copy
from dataclasses import replace

import pytest

from hwmad.circuit.certificate import CertificateError, check_certificate
from hwmad.circuit.plan import plan
from hwmad.targets import FAMILIES
from tests.networks import evaluate_nodes, model_of, oracle, random_model


def is_accepted(model, circuit):
    try:
        check_certificate(model, circuit)
    except CertificateError:
        return False
    return True


def with_gate(circuit, wire, row):
    """The circuit with one row of one gate's table inverted, in the facts and in the nodes alike."""
    gates = list(circuit.certificate.gates)
    gates[wire] = gates[wire][0], gates[wire][1] ^ 1 << row
    changed = copy(circuit.gates)
    changed.gates = gates
    return replace(
        circuit, gates=changed, certificate=replace(circuit.certificate, gates=tuple(gates))
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("readout", ["sign", "argmax"])
def test_a_changed_gate_is_accepted_only_if_the_circuit_is_still_right(family, readout):
    model = random_model((9, 16, 3), largest=3, readout=readout)
    circuit, generator = plan(model, family=family), random.Random(0)
    wanted, refused = [oracle(model, word)[0] for word in range(512)], 0
    for node in generator.choices(circuit.nodes, k=25):
        row = generator.randrange(1 << len(circuit.certificate.gates[node.wire][0]))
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
    model = random_model((12, 4))
    circuit = plan(model)
    assert not is_accepted(model, replace(circuit, outputs=circuit.outputs[::-1]))
    facts = replace(circuit.certificate, matches=circuit.certificate.matches[:-1])
    assert not is_accepted(model, replace(circuit, certificate=facts))
