"""A network whose activations have several levels must be right, and read them in binary."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwmad.circuit.certificate import CertificateError, check_certificate
from hwmad.circuit.plan import plan
from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.targets import FAMILIES
from tests.circuit.models import with_encoding
from tests.circuit.test_plan import assert_right, sampled_estimate, some_words


def level_model(shape, *, thresholds, steps=(1,), weights=(-1, 0, 1), field_width=3, seed=0):
    """A model whose fields and hidden sums each have some thresholds, which are read as a level.

    Each threshold makes its level rise by one of the `steps`. Half of the hidden ones are negated.
    """
    random = np.random.default_rng(seed)
    fields = tuple(Field(f"f{index}", field_width) for index in range(shape[0]))
    codes = random.integers(1, 2**field_width, (shape[0], thresholds))
    cuts = tuple(Cut(at, ">=", code) for at, row in enumerate(codes.tolist()) for code in row)

    layers = []
    signs = np.ones(len(cuts), dtype=int)
    for units in shape[1:]:
        rows = np.repeat(random.choice(weights, (units, len(signs) // thresholds)), thresholds, 1)
        rows *= signs * random.choice(steps, len(signs))
        if len(layers) < len(shape) - 2:
            signs = random.choice([-1, 1], units * thresholds)
            rows = np.repeat(rows, thresholds, axis=0) * signs[:, None]
        spread = np.linalg.norm(rows, axis=1)
        layers.append((rows, np.rint(random.normal(0, 1, len(rows)) * spread).astype(int)))
    readout = "argmax" if shape[-1] > 2 else "sign"
    return with_encoding(Encoding(fields, cuts), *layers, readout=readout)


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
