import re
import zlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwmad
from hwmad.cost.folded import folded_estimate
from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.errors import HwmadError
from hwmad.export.verilog import to_verilog
from hwmad.folded.folding import fold, foldings
from hwmad.folded.image import Register, check_compatible, compatibility, load_writes, short_id
from hwmad.targets import find_target
from tests.networks import model_of, models, random_model

TFC_SHAPE = (784, 64, 64, 64, 10)


@settings(max_examples=40)
@given(models(), st.integers(1, 500))
def test_a_folding_keeps_within_its_clocks_and_its_interval_names_it(model, clocks):
    folding = fold(model, clocks)
    assert folding.interval <= clocks
    assert fold(model, folding.interval) == folding
    assert folding in foldings(model)
    for layer in folding.layers:
        assert layer.lanes * layer.chunks >= layer.inputs
        assert layer.parallel * layer.groups >= layer.units


def test_a_network_of_tfcs_shape_fits_the_block_ram_of_an_icebreaker():
    model = random_model(TFC_SHAPE)
    cost = folded_estimate(model, fold(model, 600), "ice40")
    assert 59_008 <= fold(model, 600).memory_bits <= cost.block_rams * 4096 <= 28 * 4096
    assert cost.cells < folded_estimate(model, fold(model, 100), "ice40").cells


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clocks": 0}, "whole number of clocks from 1"),
        ({"clocks": 2}, "hardly smaller than the parallel core: give 4 or more"),
        ({"clocks": 9, "stages": 0}, "a folded core has a clock"),
    ],
)
def test_impossible_foldings_are_refused(options, message):
    with pytest.raises(HwmadError, match=message):
        fold(random_model(TFC_SHAPE), **options)


def test_the_writes_of_a_small_model_worked_by_hand():
    model = model_of(([[1, -2, 0], [-1, 1, 1]], [0, 99]))
    (begin, signature), *data, (commit, check) = load_writes(model, fold(model, 1))
    # First come six 2-bit weights, and then two stored biases of 5 bits. Each of those is the bias,
    # limited to the largest dot product, 6, less the sum of the unit's weights.
    words = [0b01_01_11_00_10_01, 0b00101_00001, short_id(model)]
    assert (begin, data, commit) == (
        Register.BEGIN,
        [(Register.DATA, word) for word in words],
        Register.COMMIT,
    )
    assert check == zlib.crc32(b"".join(word.to_bytes(4, "little") for word in (signature, *words)))


def with_encoding(model, width=4, name="a", code=3):
    return replace(
        model,
        encoding=Encoding((Field(name, width),), tuple(Cut(0, ">=", code + i) for i in range(5))),
    )


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (
            with_encoding(random_model((5, 4, 2))),
            r"shape: \[5, 4, 2\], but the core's: \[5, 3, 2\]",
        ),
        (
            with_encoding(random_model((5, 3, 2), largest=7)),
            r"weight widths: \[4, 4\], but the core's: \[1, 1\]",
        ),
        (
            with_encoding(random_model((5, 3, 2), readout="sign")),
            "readout: sign, but the core's: argmax",
        ),
        (with_encoding(random_model((5, 3, 2)), width=6), "input width: 6, but the core's: 4"),
        (with_encoding(random_model((5, 3, 2)), name="b"), r"\(its encoding has other fields"),
        (with_encoding(random_model((5, 3, 2)), code=4), r"\(its encoding has other cuts\)"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_with_the_difference(other, message):
    built = compatibility(with_encoding(random_model((5, 3, 2))))
    check_compatible(
        replace(with_encoding(random_model((5, 3, 2), seed=1)), classes=("no", "yes")), built
    )
    with pytest.raises(HwmadError, match=message):
        check_compatible(other, built)


def test_scores_that_outgrow_the_core_are_refused():
    folding = fold(model_of((np.ones((2, 3), int), [0, 1])), 2, scores=True)
    assert load_writes(model_of((np.ones((2, 3), int), [4, -5])), folding)
    with pytest.raises(HwmadError, match="scores need more than the core's 4 bits"):
        load_writes(model_of((np.ones((2, 3), int), [5, 0])), folding)


@pytest.mark.parametrize("family", ["ice40", "gowin"])
def test_a_bank_is_costed_in_the_shape_that_is_built(family):
    """Only an iCE40's memories are padded: there, 600 words of 17 bits become 768 of 32."""
    model = random_model((17, 600), readout="sign")
    core = hwmad.FoldedCore(model, fold=600, family=family)
    memories = re.findall(r"reg \[(\d+):0\] \S+ +\[(\d+):0\]", to_verilog(core, "core"))
    shapes = [(int(last_row) + 1, int(top_bit) + 1) for top_bit, last_row in memories]
    assert ((600, 17) in shapes) == (family == "gowin")

    ram = find_target(family).block_ram
    built = sum(ram.tiling(depth, width).blocks for depth, width in shapes)
    assert folded_estimate(model, core.folding, family).block_rams == built
