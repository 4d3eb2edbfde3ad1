from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwmad.learning.problems import cube, monks, parity
from hwmad.learning.rules import improved, mr2
from hwmad.learning.rules.search import Start
from hwmad.learning.rules.table import RULES
from hwmad.learning.rules.task import Task
from hwmad.learning.rules.trials import trial_order

FLIP = improved.update_of(rate=0.125, steps="flip")


def one_sample(layers, x, wanted, update=FLIP, usage=None, **policy):
    """The layers, as rows with the bias last, after one presentation."""
    task = Task(np.array([x], np.int8), np.array([wanted]))
    start = Start(task, tuple(map(len, layers[:-1])), update, np.random.default_rng(0), **policy)
    start.weights[:] = np.concatenate([np.ravel(layer) for layer in layers])
    if usage:
        start.usage[0] = usage
    start.present(np.array([[0]]))
    return [
        np.column_stack([layer.weights, layer.biases]).tolist() for layer in start.network.layers
    ]


def wrong_outputs(layers, x, wanted):
    for layer in layers:
        x = np.where(np.array(layer) @ [*x, 1] >= 0, 1, -1)
    return int((x != wanted).sum())


@pytest.mark.parametrize(
    ("update", "c"),
    [
        (improved.update_of(rate=0.125, steps="single"), 0.125),
        (FLIP, 4 * 0.125),
        (mr2.update_of(update="relaxation", rate=0.5, level=2, dead_zone=0), 0.5 * 3.75 / 4),
        (mr2.update_of(update="increment", rate=1, level=1, dead_zone=0), 1 / 4),
        (mr2.update_of(update="lms", rate=1), 2.75 / 4),
    ],
)
def test_each_update_by_hand(update, c):
    # s = -1.75, d = +1 and n = 4.
    assert one_sample([[[-0.5, 0.25, 0, -1]]], [1, -1, 1], [1], update) == [
        [[-0.5 + c, 0.25 - c, c, -1 + c]]
    ]


@pytest.mark.parametrize("update", ["relaxation", "increment"])
def test_mays_also_adapts_a_right_unit_inside_the_dead_zone(update):
    rule = mr2.update_of(update=update, rate=1, level=1, dead_zone=0.5)
    (layer,) = one_sample([[[0.25, 0], [0.75, 0], [-1, 0]]], [1], [1, 1, 1], rule)
    assert layer[0] == {"relaxation": [0.625, 0.375], "increment": [0.75, 0.5]}[update]
    assert layer[1] == [0.75, 0]


@given(st.integers(-200, 200), st.integers(1, 16))
def test_the_closed_form_takes_as_many_steps_as_repeating_the_update(eighths, sixteenths):
    x, w, rate = np.array([1, -1, 1, 1]), np.array([0, 0, 0, eighths / 8]), sixteenths / 16
    d = -1 if eighths >= 0 else 1
    (layer,) = one_sample([[w]], x[:3], [d], improved.update_of(rate=rate, steps="flip"))
    while (w @ x >= 0) != (d > 0):
        w += rate * d * x
    assert layer == [w.tolist()]


def test_trials_go_by_rising_confidence_from_singles_to_triples():
    masks = [f"{trial:03b}" for trial in trial_order(3, 3)]
    assert masks == ["001", "010", "100", "011", "101", "110", "111"]


def moved_units(output, **options):
    """The hidden units that one wrong sample adapts, and whether it adapts the output unit."""
    hidden = [[-0.25 * rank, 0] for rank in (3, 1, 2, 4, 5, 6)]
    after = one_sample([hidden, [output]], [1], [1], **options)
    return [unit for unit in range(6) if after[0][unit] != hidden[unit]], after[1] != [output]


def test_the_least_confident_helpful_units_are_the_ones_adapted():
    assert moved_units([1, 1, 1, 0, 0, 0, 2]) == ([1], False)
    assert moved_units([1, -1, 1, 0, 0, 0, 0]) == ([2], False)
    assert moved_units([1, 1, 1, 0, 0, 0, 0]) == ([1, 2], False)
    assert moved_units([1, 1, 1, 0, 0, 0, -2]) == ([0, 1, 2], False)


def test_the_output_adapts_when_no_trial_helps():
    assert moved_units([1, 1, 1, 0, 0, 0, -2], trial_size=2) == ([], True)


def test_a_busy_unit_is_passed_over():
    assert moved_units([1, 1, 1, 0, 0, 0, 2], usage=[0, 5, 0, 0, 0, 0]) == ([2], False)


@given(st.integers(0, 2**32), st.lists(st.integers(1, 7), min_size=3, max_size=5))
def test_an_accepted_trial_lowers_the_samples_error(seed, sizes):
    random = np.random.default_rng(seed)
    layers = [random.normal(size=(units, n + 1)).tolist() for n, units in pairwise(sizes)]
    x, wanted = random.choice([-1, 1], sizes[0]), random.choice([-1, 1], sizes[-1])
    after = one_sample(layers, x, wanted)
    errors = [
        wrong_outputs(after[:depth] + layers[depth:], x, wanted) for depth in range(len(layers) + 1)
    ]
    for depth, (old, new) in enumerate(pairwise(errors)):
        assert new < old or after[depth] == layers[depth]
    assert errors[-1] == 0


@pytest.mark.parametrize("bits", [2, 3, 4, 5, 6])
def test_improved_solves_parity(bits):
    task = parity(bits).train
    for seed in range(3):
        assert task.error(RULES["improved"].learn(replace(task, seed=seed)).network) == 0


def test_restarts_rescue_stalled_starts():
    def solved(restarts):
        tasks = [replace(parity(2).train, hidden=(2,), seed=seed) for seed in range(20)]
        return sum(
            not task.error(RULES["improved"].learn(task, restarts=restarts).network)
            for task in tasks
        )

    assert solved(0) < 15 and solved(30) == 20


def test_several_targets_through_two_hidden_layers():
    x = cube(4)
    task = Task(x, np.column_stack([x[:, 0] * x[:, 1], x[:, 2] * x[:, 3], x[:, 0]]), (12, 8))
    network = RULES["mr2"].learn(task).network
    assert (network.shape, network.readout) == ((4, 12, 8, 3), "sign")
    assert (network.decide(x) == (task.targets > 0)).all()


@pytest.mark.parametrize("rule", ["improved", "mr2", "backprop"])
@pytest.mark.parametrize("number", [1, 2])
def test_monks_rules_generalize(rule, number):
    problem = monks(number, 0)
    assert problem.test.error(RULES[rule].learn(problem.train).network) <= 0.1


def test_samples_that_contradict_each_other_end_with_the_best_that_can_be_done():
    task = Task(np.repeat(cube(2), 3, axis=0), np.array([0, 0, 1, 1, 1, 0, 1, 1, 1, 0, 0, 0]))
    assert task.error(RULES["improved"].learn(task, epochs=500).network) == 2 / 12
