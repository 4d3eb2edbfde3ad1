from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from hwmad.errors import HwmadError
from hwmad.learning.problems import cube, parity
from hwmad.learning.rules import backprop, lms, mr1, partition, perceptron
from hwmad.learning.rules.table import RULES
from hwmad.learning.rules.task import Task


def rows(*values):
    return np.array(values, np.int8)


def noisy_task(seed=0):
    random = np.random.default_rng(seed)
    x = np.where(random.random((300, 6)) < 0.65, 1, -1).astype(np.int8)
    return Task(x, (x @ random.normal(size=6) + random.normal(size=300) > 0).astype(int))


def flat(network):
    return np.column_stack([network.layers[0].weights, network.layers[0].biases])


def test_perceptron_by_hand():
    w = np.zeros((1, 3))
    # A sum of 0 gives +1, so the first sample is right and the second is wrong. The third then
    # sums to -0.5, and is wrong too.
    perceptron.adapt(
        w, rows([1, 1, 1], [1, -1, 1], [-1, -1, 1]), rows([1], [-1], [1]), np.arange(3), 0.25
    )
    assert w.tolist() == [[-1, 0, 0]]


@pytest.mark.parametrize("seed", range(5))
def test_perceptron_keeps_novikoffs_mistake_bound(seed):
    teacher = np.random.default_rng(seed).integers(-3, 4, 9) + np.eye(9)[8] / 2
    x = np.column_stack([cube(8), np.ones(256, np.int8)])
    d = np.where(x @ teacher >= 0, 1, -1).astype(np.int8)[:, None]
    w, mistakes = np.zeros((1, 9)), 0
    while len(wrong := np.flatnonzero((x @ w.T >= 0) != (d > 0))):
        perceptron.adapt(w, x, d, wrong[:1], 0.5)
        mistakes += 1
        assert mistakes <= 9 * (teacher @ teacher) / np.abs(x @ teacher).min() ** 2
    task = Task(cube(8), d)
    assert task.error(RULES["perceptron"].learn(task).network) == 0


def test_lms_by_hand():
    w = np.array([[0.5, 0.25]])
    lms.adapt(w, rows([-1, 1]), rows([1]), np.arange(1), 0.125)
    assert w.tolist() == [[0.5 - 0.3125, 0.25 + 0.3125]]


def test_lms_reaches_the_wiener_solution():
    task = noisy_task()
    wiener = np.linalg.lstsq(task.inputs, task.wanted)[0].T
    assert np.abs(flat(RULES["lms"].learn(task, epochs=1000).network) - wiener).max() < 0.005


def test_lms_diverges_just_above_its_bound_and_not_below():
    task = noisy_task()

    def size(rate):
        w = np.zeros((1, 7))
        lms.adapt(w, task.inputs, task.wanted, np.tile(np.arange(300), 5), rate)
        return np.abs(w).max()

    assert size(0.95 / 7) < 20 and size(1.05 / 7) > 1e6


def test_hebb_by_hand():
    task = Task(cube(2), np.array([0, 0, 0, 1]))
    assert flat(RULES["hebb"].learn(task).network).tolist() == [[2, 2, -2]]


def test_hebb_does_not_overflow():
    task = Task(np.ones((1000, 1), np.int8), np.ones((1000, 1), np.int8))
    assert flat(RULES["hebb"].learn(task).network).tolist() == [[1000, 1000]]


@pytest.mark.parametrize(
    ("quorum", "d", "moved"),
    [(1, 1, []), (3, 1, [2]), (5, 1, [0, 2, 4]), (1, -1, [1, 3]), (2, -1, [3]), (3, -1, [])],
)
def test_mr1_adapts_the_fewest_and_least_confident_units(quorum, d, moved):
    w = np.array([[-3.0, 0], [2, 0], [-1, 0], [0.5, 0], [-2, 0]])
    expected = [d if unit in moved else s for unit, s in enumerate(w[:, 0])]
    mr1.adapt(w, rows([1, 1]), rows([d]), np.arange(1), quorum, 1.0)
    assert w.sum(axis=1).tolist() == expected


@pytest.mark.parametrize(("gate", "fires"), [("or", 1), ("majority", 3), ("and", 5)])
def test_mr1_solves_xor_under_a_fixed_gate(gate, fires):
    task = replace(parity(2).train, hidden=(5,))
    network = RULES["mr1"].learn(task, gate=gate).network
    assert task.error(network) == 0
    gate_is_on = (network.layers[1].sums(cube(5)) >= 0).ravel()
    units_on = (cube(5) > 0).sum(axis=1)
    assert (gate_is_on == (units_on >= fires)).all()


@pytest.mark.parametrize("sizes", [(4, 2), (4, 3, 2), (3, 4, 3, 1)])
@pytest.mark.parametrize(("gain", "blend"), [(1, 1), (3, 1), (1, 0.4)])
def test_backprop_gradient_against_finite_differences(sizes, gain, blend):
    random = np.random.default_rng(1)
    layers = [random.normal(0, 0.5, (units, n + 1)) for n, units in pairwise(sizes)]
    x, d = random.choice([-1.0, 1], (5, sizes[0])), random.choice([-1, 1], (5, sizes[-1]))

    def loss():
        z = x
        for w in layers:
            s = np.column_stack([z, np.ones(5)]) @ w.T
            z = blend * np.tanh(gain * s) + (1 - blend) * np.sign(s)
        return ((np.tanh(s) - d) ** 2).sum() / 10

    for w, gradient in zip(layers, backprop.gradients(layers, x, d, gain, blend)[1], strict=True):
        for place in np.ndindex(w.shape):
            before = loss()
            w[place] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(gradient[place], abs=1e-5)
            w[place] -= 1e-7


def test_the_adaptive_rate_rescues_a_rate_that_is_too_low():
    task = replace(parity(3).train, hidden=(8,))

    def error(schedule):
        options = {"rate": 0.002, "momentum": 0.5, "schedule": schedule, "epochs": 600}
        return task.error(RULES["backprop"].learn(task, **options).network)

    assert error("adaptive") == 0 < error("fixed")


@pytest.mark.parametrize("hardening", ["blend", "steepen"])
def test_backprop_ends_in_sign_units_that_solve_parity(hardening):
    task = parity(4).train
    assert RULES["backprop"].learn(task, hardening=hardening).curve[-1] == 0


@pytest.mark.parametrize("planes", ["regular", "irregular"])
@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    bits=st.integers(1, 7),
    classes=st.integers(1, 5),
    several=st.booleans(),
)
def test_partition_fits_any_truth_table(planes, seed, bits, classes, several):
    random = np.random.default_rng(seed)
    targets = (
        random.choice([-1, 1], (2**bits, classes))
        if several
        else random.integers(classes, size=2**bits)
    )
    network = RULES["partition"].learn(Task(cube(bits), targets), planes=planes).network
    decisions = network.decide(cube(bits))
    assert (decisions.reshape(targets.shape) == np.maximum(targets, 0)).all()


def test_regular_planes_cut_off_one_class_and_do_not_cross_inside_the_cube():
    x, labels = cube(4), np.random.default_rng(0).integers(3, size=16)
    layer = RULES["partition"].learn(Task(x, labels), planes="regular").network.layers[0]
    assert all(len(set(labels[side])) == 1 for side in (layer.sums(x) >= 0).T)
    for pair in map(list, combinations(range(layer.units), 2)):
        crossing = linprog(
            np.zeros(4), A_eq=layer.weights[pair], b_eq=-layer.biases[pair], bounds=(-1, 1)
        )
        assert crossing.status == 2


def test_partition_gives_contradicting_samples_their_majority():
    task = Task(rows([1], [1], [1], [-1]), np.array([0, 1, 1, 0]))
    assert RULES["partition"].learn(task).network.decide(rows([1], [-1])).tolist() == [[1], [0]]


def test_partition_refuses_to_grow_without_bound(monkeypatch):
    monkeypatch.setattr(partition, "MAX_REGIONS", 8)
    with pytest.raises(HwmadError, match="more than 8 regions"):
        RULES["partition"].learn(parity(4).train, planes="regular")
