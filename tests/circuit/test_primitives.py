"""Each family's tricks save the cells that they should, and the Verilog is still the model."""

import numpy as np
import pytest

import hwmad
from hwmad.circuit.plan import plan
from tests.networks import model_of


def counts(classes, bits):
    """Each class counts bits of its own, and the largest count wins."""
    weights = np.kron(np.eye(classes, dtype=int), [1] * bits)
    return model_of((weights, [0] * classes), readout="argmax")


@pytest.mark.parametrize(("bits", "sites"), [(7, 3), (18, 11), (30, 18), (85, 54)])
def test_an_xc7_count_takes_under_two_sites_for_three_bits(bits, sites):
    circuit = plan(counts(2, bits), family="xc7")
    assert circuit.part_cells[1] <= 2 * sites


def test_the_depth_of_a_count_grows_with_its_logarithm():
    assert plan(counts(2, 600), family="xc7").blocks[-1].level < 30


@pytest.mark.parametrize(("family", "cells_a_match"), [("xc7", 4), ("ice40", 6)])
def test_a_match_of_five_bits_takes_few_cells(family, cells_a_match):
    index_cells = 4
    assert plan(counts(8, 30), family=family).part_cells[-1] <= 7 * cells_a_match + index_cells


@pytest.mark.parametrize("family", ["xc7", "ice40", "ecp5"])
@pytest.mark.parametrize("stages", [0, 3, 12])
def test_counts_and_matches_are_proved_wherever_the_stages_end(tmp_path, family, stages):
    model = counts(5, 30)
    hwmad.emit(model, tmp_path, family=family, stages=stages)
    assert hwmad.prove(model, rtl=tmp_path).verdict == "proved"
