"""Copies of a row never fall on both sides of a split."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import hwmad
from hwmad.data.encoding import Encoding
from hwmad.data.splits import first_copies, stratified_split
from hwmad.learning.margin.folds import validation_folds
from hwmad.learning.margin.goal import Goal
from hwmad.learning.margin.training_set import TrainingSet
from hwmad.learning.settings import Settings


def copied(seed, columns=8):
    """Rows that come one to six times, and for each its number among the different rows."""
    random = np.random.default_rng(seed)
    which = random.permutation(np.repeat(np.arange(120), random.integers(1, 7, 120)))
    return random.integers(0, 50, (120, columns))[which], which


@given(st.integers(0, 1000), st.floats(0.05, 0.6), st.sampled_from([4, 9, 70]))
def test_copies_stay_together_and_every_class_keeps_rows(seed, share, columns):
    x, which = copied(seed, columns)
    labels = which % 3
    labels[seed % len(x)] = 3  # One row contradicts its copies.
    kept, held = stratified_split(labels, share, seed, first_copies(list(x.T)))
    assert set(which[kept]).isdisjoint(which[held])
    assert sorted([*kept, *held]) == list(range(len(x)))
    assert set(labels[kept]) == set(labels)
    assert share - 0.06 < len(held) / len(x) < share + 0.01


def test_the_searchs_folds_keep_copies_together():
    x, which = copied(0)
    problem = TrainingSet(Encoding.of_bits(8), x, Goal(which % 2, np.ones(len(x))), 2, Settings())
    folds = validation_folds(problem, np.random.default_rng(0))
    assert all(set(which[training]).isdisjoint(which[validation]) for training, validation in folds)
    assert sorted(np.concatenate([validation for _, validation in folds])) == list(range(len(x)))


def test_random_labels_are_not_learned_through_copies():
    x, which = copied(1)
    labels = np.random.default_rng(2).integers(2, size=120)[which]
    trained = hwmad.train((x, labels), hidden=(60,), fan_in=6, noise=0, effort=0.3, holdout=0.4)
    assert trained.training.accuracy > 0.95 and trained.held_out.accuracy < 0.7


def test_rows_that_chance_repeats_are_not_copies():
    """Kept together, a quarter of XOR's truth table would never be trained on."""
    x = np.random.default_rng(0).integers(0, 2, (400, 2))
    assert first_copies(list(x.T)).tolist() == list(range(400))
