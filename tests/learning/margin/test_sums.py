"""The default rule's cuts on several fields."""

import numpy as np
import pytest

import hwmad
from hwmad.data.encoding import Field
from hwmad.learning.margin.discriminants import Moments, short_sums


def common_mode(seed, rows):
    """Two channels that swing together, and one of noise. The class is a small offset of one."""
    random = np.random.default_rng(seed)
    labels = random.integers(2, size=rows)
    swing = random.uniform(-900, 900, rows)
    means = np.column_stack([swing, 0 * swing, 60 * labels - swing / 2])
    return random.normal(means, (8, 300, 8)).round().astype(int), labels


@pytest.mark.parametrize("seed", range(4))
def test_a_proposed_sum_comes_close_to_least_squares(seed):
    random = np.random.default_rng(seed)
    values = random.normal(0, random.uniform(30, 400, 7), (2000, 7)).round()
    read = np.sort(random.choice(7, 3, replace=False))
    targets = values[:, read] @ (
        random.uniform(0.5, 1, 3) / values[:, read].std(axis=0) * [1, -1, 1]
    )
    fields = [Field(f"f{index}", 12, signed=True) for index in range(7)]

    def correlation(terms):
        total = sum(weight * (values[:, field] // 2**shift) for field, weight, shift in terms)
        return abs(np.corrcoef(total, targets)[0, 1])

    sums = short_sums(Moments.of(values, np.ones(2000), targets), np.arange(7), fields)
    best = max((terms for terms in sums if len(terms) == 3), key=correlation)
    assert [term.field for term in best] == read.tolist()
    assert correlation(best) > 0.99 and max(abs(term.weight) for term in best) <= 7


def test_a_difference_of_channels_is_found_and_its_core_is_proved():
    options = {"test": common_mode(1, 1000), "cells": 60, "family": "xc7", "effort": 0.1}
    options |= {"units": "tables", "noise": 0.025, "margin": 1.7}
    with_sums = hwmad.train(common_mode(0, 3000), **options)
    without = hwmad.train(common_mode(0, 3000), sum_share=0, **options)

    assert with_sums.held_out.accuracy > 0.98 > 0.9 > without.held_out.accuracy
    assert with_sums.cells <= 60 and not without.model.encoding.sums
    for style in ("small", "plain"):
        assert hwmad.prove(with_sums.model, style=style).verdict == "proved"
    assert hwmad.cosim(with_sums.model).passed


def test_no_sum_is_too_wide_for_a_model():
    values, labels = common_mode(0, 500)
    moments = Moments.of(values / 100, np.ones(500), labels)
    assert short_sums(moments, np.arange(3), [Field(name, 20) for name in "abc"])
    assert not short_sums(moments, np.arange(3), [Field(name, 53) for name in "abc"])


def test_sums_are_refused_where_there_can_be_none():
    x = np.array([["a", "b"], ["b", "b"], ["b", "a"], ["a", "a"]])
    with pytest.raises(hwmad.HwmadError, match=r"columns of numbers .* leave out sum_share"):
        hwmad.train((x, [0, 1, 0, 1]), sum_share=0.3)
