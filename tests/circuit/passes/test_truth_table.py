"""A model with few cases is built from its truth table, and checked on every case."""

from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwmad.circuit.cases import list_cases
from hwmad.circuit.certificate import CertificateError, check_certificate
from hwmad.circuit.estimate import estimate
from hwmad.circuit.plan import plan
from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.targets import FAMILIES
from tests.circuit.models import parity_layers, with_encoding
from tests.networks import evaluate_nodes, model_of, oracle, random_model

every_family = pytest.mark.parametrize("family", FAMILIES)


def random_on(encoding, *shape, seed=0, readout="argmax"):
    plain = random_model((len(encoding.cuts), *shape), largest=3, seed=seed)
    layers = [(layer.weights, layer.biases) for layer in plain.integer.layers]
    return with_encoding(encoding, *layers, readout=readout)


def thermometers(width, *codes):
    fields = tuple(Field(f"f{index}", width) for index in range(len(codes)))
    cuts = (Cut(index, ">=", code) for index, some in enumerate(codes) for code in some)
    return Encoding(fields, tuple(cuts))


@st.composite
def narrow_encodings(draw):
    """At most eight bits, with many cuts of both kinds."""
    widths = draw(st.sampled_from([(8,), (4, 4), (3, 3, 2), (5, 1, 1), (1,) * 8]))
    fields = [Field(f"f{at}", width, signed=draw(st.booleans())) for at, width in enumerate(widths)]
    cuts = [
        Cut(index, draw(st.sampled_from([">=", ">=", "=="])), code)
        for index, field in enumerate(fields)
        for code in draw(st.sets(st.integers(field.lowest, field.highest), min_size=1, max_size=7))
    ]
    return Encoding(tuple(fields), tuple(cuts))


def assert_right_everywhere(model, circuit):
    for word in range(2**model.encoding.width):
        assert evaluate_nodes(circuit, word) == oracle(model, word)[0]
    check_certificate(model, circuit)


@settings(max_examples=40)
@given(narrow_encodings(), st.sampled_from(list(FAMILIES)), st.sampled_from(["sign", "argmax"]))
def test_a_narrow_model_is_right_on_every_input(encoding, family, readout):
    model = random_on(encoding, 12, 4, readout=readout)
    assert_right_everywhere(model, plan(model, family=family))


@settings(max_examples=60)
@given(narrow_encodings(), st.data())
def test_the_cases_have_each_combination_that_can_occur_once(encoding, data):
    model = with_encoding(encoding, ([[1] * len(encoding.cuts)], [0]))
    top_bits = [data.draw(st.integers(0, field.width)) for field in encoding.fields]

    def as_seen(codes):
        tops = zip(codes, encoding.fields, top_bits, strict=True)
        seen = [(code - field.lowest) >> (field.width - count) for code, field, count in tops]
        for cut in encoding.cuts:
            code = codes[cut.field]
            seen.append(code >= cut.code if cut.test == ">=" else code == cut.code)
        return tuple(seen)

    every_input = product(*(range(field.lowest, field.highest + 1) for field in encoding.fields))
    listed = list_cases(model, top_bits).codes.tolist()
    assert sorted(map(as_seen, listed)) == sorted(set(map(as_seen, every_input)))


@pytest.mark.parametrize(("family", "cells"), [("xc7", 3), ("generic", 3), ("ice40", 13)])
def test_each_output_of_seven_bits_takes_a_few_tables(family, cells):
    model = random_model((7, 30, 10), largest=3)
    circuit = plan(model, family=family)
    assert sum(circuit.part_cells) <= 4 * cells
    assert estimate(model, family).cells == sum(circuit.part_cells)
    assert_right_everywhere(model, circuit)


@pytest.mark.parametrize(("family", "cells"), [("xc7", 2), ("ice40", 4)])
def test_equal_cofactors_are_built_once(family, cells):
    model = model_of(*parity_layers(10, [range(10)]))
    assert sum(plan(model, family=family).part_cells) <= cells + 1


@every_family
def test_thermometer_cuts_count_by_their_ranges(family):
    # These 21 cuts could have two million combinations, but only 512 can occur.
    codes = [range(start, 1000, 143) for start in (5, 77, 101)]
    model = random_on(thermometers(10, *codes), 30, 3)
    circuit = plan(model, family=family)
    assert circuit.certificate.top_bits is not None
    for first, second, third in product(*([0, *some] for some in codes)):
        word = first | second << 10 | third << 20
        assert evaluate_nodes(circuit, word) == oracle(model, word)[0]
    check_certificate(model, circuit)


@every_family
def test_a_model_that_differs_in_one_case_is_refused(family):
    first, (weights, biases) = parity_layers(9, [range(9)])
    circuit = plan(model_of(first, (weights, biases)), family=family)
    assert circuit.certificate.top_bits is not None
    weights[0, -1] = -1  # This Adaline fires only when all nine bits are 1.
    with pytest.raises(CertificateError, match="wrong in some case"):
        check_certificate(model_of(first, (weights, biases - 2)), circuit)


@pytest.mark.parametrize(
    ("top_bits", "message"),
    [
        ((0, 0), "do not fit together"),
        ((4,), "do not fit together"),
        ((4, 5), "too many cases"),
        ((4, -1), "too many cases"),
    ],
)
def test_wrong_top_bits_are_refused(top_bits, message):
    model = random_on(thermometers(4, range(1, 16, 2), range(1, 16, 2)), 30, 3)
    circuit = plan(model, family="xc7")
    assert circuit.certificate.top_bits == (4, 4)
    facts = replace(circuit.certificate, top_bits=top_bits)
    with pytest.raises(CertificateError, match=message):
        check_certificate(model, replace(circuit, certificate=facts))


def test_a_cut_that_the_model_reads_must_be_among_the_facts():
    model = random_model((7, 30, 3), largest=3)
    circuit = plan(model, family="xc7")
    cuts, *layers = circuit.certificate.signs
    facts = replace(circuit.certificate, signs=((None, *cuts[1:]), *layers))
    with pytest.raises(CertificateError, match="was not built"):
        check_certificate(model, replace(circuit, certificate=facts))
