"""What a scanning model should learn, from generated signals."""

from dataclasses import replace

import numpy as np
import pytest

import hwmad
from hwmad.cost.scan import scan_size
from hwmad.learning.scanning.fit import _WindowProblem


def tones(count, seed):
    """Three pitches at random phases, in noise. No single sample says anything of the class."""
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=count)
    phases = (0.3 + 0.35 * labels[:, None]) * np.arange(64) + random.uniform(0, 7, (count, 1))
    return np.rint(100 * np.sin(phases) + random.normal(0, 25, phases.shape)).astype(int), labels


def pulses(count, seed):
    """The class is where in the window a pulse lies, so sliding alone cannot tell it."""
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=count)
    x = random.normal(0, 20, (count, 32))
    x[np.arange(count), 12 + 3 * labels] += 150
    return np.rint(x).astype(int), labels


@pytest.mark.parametrize(("family", "cells"), [("xc7", 150), ("ice40", 400)])
def test_tones_are_told_apart_within_a_budget_for_the_whole_core(family, cells):
    options = {"window": 64, "cells": cells, "family": family, "effort": 0.1}
    trained = hwmad.train(tones(600, 0), test=tones(300, 1), **options)
    assert trained.held_out.accuracy > 0.95
    assert 0.7 * cells < scan_size(trained.model, family).cells == trained.cells <= cells


@pytest.mark.parametrize("hop", [32, 8])
def test_data_that_are_read_by_position_are_learned(hop):
    trained = hwmad.train(pulses(900, 0), test=pulses(300, 1), window=32, hop=hop, effort=0.15)
    assert trained.held_out.accuracy > 0.95


def test_a_budget_below_the_accumulators_says_so():
    with pytest.raises(hwmad.HwmadError, match="12 xc7 cells is too small"):
        hwmad.train(tones(200, 0), window=64, cells=12, family="xc7", effort=0.01)


def test_a_seed_repeats():
    models = [hwmad.train(tones(100, 0), window=64, effort=0.01, seed=s).model for s in (1, 1, 2)]
    ids = [hwmad.model_id(model) for model in models]
    assert ids[0] == ids[1] != ids[2]


def test_a_last_run_that_goes_wrong_gives_way_to_its_trial(monkeypatch):
    samples = _WindowProblem.samples

    def spoiled(problem, *arguments, final):
        pool = samples(problem, *arguments, final=final)
        return replace(pool, labels=(pool.labels + 1) % 3) if final else pool

    monkeypatch.setattr(_WindowProblem, "samples", spoiled)
    trained = hwmad.train(tones(600, 0), test=tones(300, 1), window=64, effort=0.1)
    assert trained.held_out.accuracy > 0.95
