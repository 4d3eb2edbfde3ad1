"""A network whose activations have several levels must be right, and read them in binary."""

from dataclasses import replace
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwmad.circuit.certificate import CertificateError, check_certificate
from hwmad.circuit.plan import plan
from hwmad.targets import FAMILIES
from tests.circuit.models import level_model
from tests.circuit.test_plan import assert_right, sampled_estimate, some_words


@settings(max_examples=30)
@given(
    st.builds(
        level_model,
        st.lists(st.integers(1, 6), min_size=2, max_size=4),
        thresholds=st.integers(2, 9),
        steps=st.sampled_from([(1,), (1, 2, -1), (17, 18), (1, 100)]),
        weights=st.sampled_from([(-1, 1), (-1, 0, 0, 1), (-3, 0, 2, 7)]),
        field_width=st.sampled_from([2, 4, 8, 14]),
        seed=st.integers(0, 2**32),
    ),
    st.sampled_from(list(FAMILIES)),
    st.booleans(),
)
def test_any_levels_give_a_right_and_certified_circuit(model, family, scores):
    with patch("hwmad.circuit.plan.attempts", return_value=[]):
        circuit = plan(model, family=family, scores=scores)
    assert_right(model, circuit, some_words(model))


@pytest.mark.parametrize("family", ["xc7", "ice40"])
def test_levels_save_cells_and_the_estimate_knows_it(family):
    model = level_model((14, 10, 8, 4), thresholds=7, field_width=6)
    planned = plan(model, family=family).cells
    with patch("hwmad.circuit.passes.levels._levels", return_value=[]):
        assert planned < 0.85 * plan(model, family=family).cells
    assert sampled_estimate(model, family).cells == pytest.approx(planned, rel=0.15)


def test_a_level_whose_bits_are_swapped_is_refused():
    model = level_model((8, 1), thresholds=7, weights=(1,), field_width=4)
    circuit = plan(model, family="xc7")
    cuts, (sign,) = circuit.certificate.signs
    (level, factor), *later = sign.steps
    (_, low), (_, high), *others = level.new
    swapped = replace(level, new=((1, high), (2, low), *others))
    signs = cuts, (replace(sign, steps=((swapped, factor), *later)),)
    forged = replace(circuit, certificate=replace(circuit.certificate, signs=signs))
    with pytest.raises(CertificateError, match="a step changes a sum"):
        check_certificate(model, forged)
