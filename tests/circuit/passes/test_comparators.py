import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwmad.circuit.certificate import CertificateError, check_encoder
from hwmad.circuit.plan import plan_encoder
from hwmad.data.encoding import Cut, Encoding, Field
from tests.circuit.passes.evaluation import FABRICS, every_fabric
from tests.networks import evaluate_nodes


def cuts_on(field, codes):
    return Encoding((field,), tuple(Cut(0, ">=", code) for code in codes))


@st.composite
def clustered_cuts(draw):
    """Cuts on one field, which may be round numbers, and may lie close together."""
    field = Field("level", draw(st.integers(1, 20)), signed=draw(st.booleans()))
    centre = draw(st.sampled_from([0, field.highest]) | st.integers(field.lowest, field.highest))
    spread = 2 ** draw(st.integers(0, field.width))
    nearby = st.integers(max(field.lowest, centre - spread), min(field.highest, centre + spread))
    drawn = draw(
        st.lists(st.tuples(nearby, st.integers(0, field.width - 1)), min_size=1, max_size=9)
    )
    return cuts_on(field, [code >> zeros << zeros for code, zeros in drawn])


@settings(max_examples=150)
@given(clustered_cuts(), st.sampled_from(list(FABRICS)))
def test_cuts_are_right_around_their_constants_and_certified(encoding, family):
    circuit = plan_encoder(encoding, FABRICS[family])
    check_encoder(encoding, circuit)

    (field,) = encoding.fields
    generator = random.Random(0)
    codes = {cut.code + step for cut in encoding.cuts for step in (-1, 0, 1)}
    codes |= {code ^ (1 << generator.randrange(field.width)) for code in codes}
    for code in codes:
        if field.lowest <= code <= field.highest:
            wanted = sum((code >= cut.code) << at for at, cut in enumerate(encoding.cuts))
            assert evaluate_nodes(circuit, code % 2**field.width) == wanted


@pytest.mark.parametrize(("family", "cells"), [("xc7", 3 + 8), ("ice40", 5 + 8 + 8)])
def test_cuts_that_lie_close_together_share_their_upper_bits(family, cells):
    # Alone, a cut on 14 bits takes three LUT6 or five LUT4.
    encoding = cuts_on(Field("level", 14), [8192 + 1024 + code for code in range(1, 16, 2)])
    assert plan_encoder(encoding, FABRICS[family]).part_cells[0] <= cells


def test_two_cuts_on_eight_bits_take_two_sites():
    assert plan_encoder(cuts_on(Field("level", 8), [37, 203]), FABRICS["xc7"]).cells == 2


@every_fabric
@pytest.mark.parametrize("change", [1, 16, 2048])
def test_shared_upper_bits_are_refused_for_another_constant(fabric, change):
    field = Field("level", 14)
    codes = [9001, 9003, 9005, 9007]
    circuit = plan_encoder(cuts_on(field, codes), fabric)
    with pytest.raises(CertificateError):
        check_encoder(cuts_on(field, [*codes[:-1], codes[-1] + change]), circuit)
