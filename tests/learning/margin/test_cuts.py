import numpy as np
import pytest

from hwmad.cost.prices import bits_read, stored_bits
from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.learning.margin.cuts import candidate_cuts


@pytest.mark.parametrize("signed", [False, True])
def test_bits_read_are_those_on_which_a_cut_depends(signed):
    field = Field("a", 5, signed)
    for code in range(field.lowest, field.highest + 1):
        encoding = Encoding((field,), (Cut(0, ">=", code),))
        signs = encoding.signals(encoding.unpack(list(range(32))))[:, 0]
        matters = sum((signs != signs[np.arange(32) ^ (1 << bit)]).any() for bit in range(5))
        assert bits_read([field], encoding.cuts[0]) == matters


def test_the_border_of_a_rare_class_is_a_candidate():
    codes = np.random.default_rng(0).integers(0, 4096, (5000, 1))
    labels = (codes[:, 0] >= 4075).astype(int)
    cuts = candidate_cuts([Field("a", 12)], codes, labels, None, None)
    assert any(((codes[:, 0] >= cut.code) == labels).all() for cut in cuts)


def test_pixels_are_cut_where_it_is_free():
    codes = np.random.default_rng(0).integers(0, 256, (300, 700), dtype=np.uint8)
    cuts = candidate_cuts(
        [Field(f"p{i}", 8) for i in range(700)], codes, codes[:, 0] % 2, None, None
    )
    assert {cut.code for cut in cuts} == {128}


def test_a_limit_on_stored_bits_keeps_the_relevant_field():
    codes = np.random.default_rng(0).integers(0, 256, (2000, 30))
    fields = tuple(Field(f"f{i}", 8) for i in range(30))
    cuts = candidate_cuts(fields, codes, (codes[:, 17] >= 128).astype(int), None, 12)
    assert stored_bits(Encoding(fields, tuple(cuts))) <= 12
    assert Cut(17, ">=", 128) in cuts
