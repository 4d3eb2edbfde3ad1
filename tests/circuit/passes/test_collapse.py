"""A unit that depends on few signals is one table, whatever lies between."""

import random
from dataclasses import replace

import numpy as np
import pytest

from hwmad.circuit.certificate import CertificateError, check_certificate
from hwmad.circuit.estimate import estimate
from hwmad.circuit.plan import plan
from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.targets import FAMILIES, find_target
from tests.circuit.models import parity_layers, table_model, with_encoding
from tests.networks import evaluate_nodes, model_of, oracle

every_family = pytest.mark.parametrize("family", FAMILIES)


def assert_right(model, circuit):
    generator = random.Random(0)
    for _ in range(60):
        word = generator.getrandbits(model.encoding.width)
        assert evaluate_nodes(circuit, word) == oracle(model, word)[0]
    check_certificate(model, circuit)


def with_sign(circuit, layer, unit, **changes):
    signs = [list(signals) for signals in circuit.certificate.signs]
    signs[layer][unit] = replace(signs[layer][unit], **changes)
    return replace(circuit, certificate=replace(circuit.certificate, signs=signs))


@every_family
def test_each_table_unit_is_one_cell_and_its_adalines_are_none(family):
    model = table_model([9, 7, 8], pins=find_target(family).fabric.table_inputs)
    circuit = plan(model, family=family)
    assert circuit.part_cells[:3] == (0, 0, 24)
    assert_right(model, circuit)


@every_family
def test_tables_that_read_tables_are_one_cell_each(family):
    groups = [range(start, start + 4) for start in range(0, 16, 4)]
    model = model_of(*parity_layers(16, groups), *parity_layers(4, [range(4)]))
    circuit = plan(model, family=family)
    assert circuit.part_cells == (0, 0, 4, 0, 1, 0)
    assert_right(model, circuit)


def test_tables_with_five_cuts_between_them_share_a_site_however_late_a_cut_is():
    # Only the second table of each pair reads a comparator, and that is three tables deep.
    fields = [Field(f"bit{index}", 1) for index in range(8)] + [Field("wide", 16)]
    cuts = [Cut(index, ">=", 1) for index in range(8)] + [Cut(8, ">=", 12345)]
    groups = [[0, 1, 2, 3], [0, 1, 2, 3, 8], [4, 5, 6, 7], [5, 6, 7, 8]]
    model = with_encoding(Encoding(tuple(fields), tuple(cuts)), *parity_layers(9, groups))
    circuit = plan(model, family="xc7")
    assert circuit.part_cells[1:3] == (0, 2)
    assert_right(model, circuit)


@pytest.mark.parametrize("family", ["xc7", "ice40", "ecp5"])
@pytest.mark.parametrize("codes", [(32, 96, 160, 224), range(16, 256, 32)])
def test_a_table_reads_the_few_bits_behind_its_cuts(family, codes):
    cuts = tuple(Cut(0, ">=", code) for code in codes)
    alternating = [(-1) ** index for index in range(len(cuts))]
    # Other fields keep the whole network from being one table.
    others = tuple(Cut(1 + index, ">=", 1) for index in range(20))
    fields = (Field("level", 8), *(Field(f"bit{index}", 1) for index in range(20)))
    weights = np.zeros((21, len(cuts) + 20), dtype=int)
    weights[0, : len(cuts)] = alternating
    weights[1:, len(cuts) :] = np.eye(20)
    model = with_encoding(Encoding(fields, cuts + others), (weights, [-1] + [0] * 20))
    circuit = plan(model, family=family)
    assert sum(circuit.part_cells) == 1
    assert_right(model, circuit)


def test_a_table_is_refused_for_a_model_whose_hidden_adaline_differs():
    groups = [range(start, start + 6) for start in range(0, 24, 6)]
    (weights, biases), second = parity_layers(24, groups)
    circuit = plan(model_of((weights, biases), second), family="xc7")
    biases[5] -= 2
    with pytest.raises(CertificateError, match="a table is not its unit"):
        check_certificate(model_of((weights, biases), second), circuit)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"wires": (1, 2, 3)}, "do not fit together"),
        ({"source": 1}, "was not built"),
        ({"source": 2}, "no earlier layer"),
        ({"source": -1}, "no earlier layer"),
        ({"literal": 2}, "a table is not its unit"),
        ({"wires": tuple(range(1, 25))}, "too many inputs"),
    ],
)
def test_a_wrong_fact_about_a_table_is_refused(changes, message):
    model = model_of(*parity_layers(24, [range(start, start + 6) for start in range(0, 24, 6)]))
    with pytest.raises(CertificateError, match=message):
        check_certificate(model, with_sign(plan(model, family="xc7"), 2, 0, **changes))


@every_family
@pytest.mark.parametrize("classes_a_table", [1, 5])
def test_the_estimate_of_a_table_network_is_near_its_plan(family, classes_a_table):
    pins = find_target(family).fabric.table_inputs
    model = table_model([20] * 10, pins=pins, classes_a_table=classes_a_table)
    assert estimate(model, family).cells == pytest.approx(
        plan(model, family=family).cells, rel=0.15
    )
