"""The kernel against the rule's formulas, written out in NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.learning.margin.adalines.kernel import DECAY, run_steps
from hwmad.learning.margin.adalines.recipe import Recipe
from hwmad.learning.margin.adalines.state import StepParameters
from hwmad.learning.margin.adalines.trainer import AdalineTrainer
from hwmad.learning.margin.batch import BATCH, BLOCK
from hwmad.learning.margin.samples import arrange
from tests.networks import encodings


def bit_samples(signals, labels, classes):
    codes = (signals > 0).astype(np.uint8)
    return arrange(Encoding.of_bits(codes.shape[1]), codes, labels, classes, np.arange(len(codes)))


def dense(layer, values):
    matrix = np.zeros((len(values), len(layer.signals)))
    np.put_along_axis(matrix, layer.sources[:, : values.shape[1]], values, axis=1)
    return matrix


@pytest.mark.parametrize("seed", range(3))
def test_one_step_is_the_perceptron_step_on_the_unsure_units_of_samples_within_the_margin(seed):
    random = np.random.default_rng(seed)
    x, labels = random.choice([-1, 1], (BATCH, 12)), random.integers(0, 3, BATCH)
    recipe = Recipe(
        hidden=(7,),
        fan_in=4,
        magnitudes=(tuple(range(1, 8)), (1, 2)),
        connections=15,
        spare_units=1,
    )
    trainer = AdalineTrainer(bit_samples(x, labels, 3), recipe, np.zeros(12), random)
    trainer.train_round(0.0, 50 * BATCH, 0.04)
    layers = trainer._layer_states()
    samples = trainer.samples.draw_round(BATCH, trainer.signals, 0, random)
    samples.first_rows[0] = np.arange(0, BATCH, BLOCK)
    hidden, readout = layers
    # With a rate of 0, a step only brings the integer weights up to date.
    for _ in range(5):
        run_steps(
            layers, samples, StepParameters(rate=0.0, margin=1.0, confidence=0.5, connections=15)
        )
    before = [dense(layer, layer.latent) for layer in layers]
    w = dense(hidden, hidden.weights[:, :4])
    b = hidden.biases.copy()
    connected = dense(hidden, np.ones((7, 4)))

    connections = int(np.count_nonzero(readout.weights))
    parameters = StepParameters(rate=0.01, margin=1.0, confidence=0.5, connections=connections)
    wrong, close = run_steps(layers, samples, parameters)

    v = readout.weights.astype(int)
    sums = x @ w.T + b
    h = np.where(sums >= 0, 1, -1)
    scores = h @ v.T + readout.biases
    own = np.eye(3, dtype=bool)[labels]
    rivals = np.where(own, -np.inf, scores).argmax(axis=1)
    within = scores[own] - scores[np.arange(BATCH), rivals] < np.sqrt((v**2).sum() / 3) - 1e-4
    assert (wrong, close) == ((scores.argmax(axis=1) != labels).sum(), within.sum())
    assert 0 < close < BATCH

    d = (
        np.sign(v[labels] - v[rivals])
        * within[:, None]
        * (np.abs(sums) <= 0.5 * np.linalg.norm(w, axis=1))
    )
    assert d.any()
    stepped = before[0] + 0.01 / np.sqrt(hidden.usage[:, None] + 0.1) * (d.T @ (x - x.mean(axis=0)))
    stepped *= np.where((connected == 0) & d.any(axis=0)[:, None], 1 - DECAY * 0.01, 1)
    assert dense(hidden, hidden.latent) == pytest.approx(stepped, abs=1e-5)

    d = (own.astype(int) - np.eye(3, dtype=int)[rivals]) * within[:, None]
    stepped = before[1].clip(-2.5, 2.5) + 0.01 / np.sqrt(readout.usage[:, None] + 0.1) * (
        d.T @ (h - readout.means)
    )
    assert readout.latent == pytest.approx(stepped, abs=1e-4)


def test_the_network_that_is_returned_is_the_one_that_was_trained():
    random = np.random.default_rng(0)
    x = random.choice([-1, 1], (BATCH, 20))
    labels = (x[:, :3].sum(axis=1) > 0) + (x[:, 3] * x[:, 4] > 0).astype(int)
    recipe = Recipe(
        hidden=(12, 8),
        fan_in=5,
        magnitudes=((1, 2, 3), (1,), (1, 2)),
        connections=16,
        spare_units=1,
    )
    trainer = AdalineTrainer(bit_samples(x, labels, 3), recipe, np.zeros(20), random)
    trainer.train_round(0.0, 100 * BATCH, 0.04)
    wrong, _ = trainer.train_round(1.0, BATCH, 0.04)
    network = trainer.network()
    assert wrong == (network.decide(x) != labels).mean()
    assert [np.count_nonzero(layer.weights, axis=1).max() for layer in network.layers[:2]] == [5, 5]
    assert [np.abs(layer.weights).max() for layer in network.layers[:2]] == [3, 1]


@settings(max_examples=60)
@given(encodings(), st.integers(0, 1000), st.sampled_from([3, 200]))
def test_positions_give_the_encodings_own_signals(encoding, seed, rows):
    random = np.random.default_rng(seed)
    codes = np.column_stack(
        [random.integers(f.lowest, f.highest + 1, rows) for f in encoding.fields]
    )
    order = random.permutation(rows)
    samples = arrange(encoding, codes, np.zeros(rows, int), 2, order)
    signals = samples.thresholds <= samples.positions[samples.columns[0], :rows].T
    assert (signals == (encoding.signals(codes[order]) > 0)).all()


def test_a_field_may_have_more_cuts_than_a_byte_has_values():
    encoding = Encoding((Field("a", 10),), tuple(Cut(0, ">=", code) for code in range(1, 900, 2)))
    codes = np.arange(1024, dtype=np.uint16)[:, None]
    samples = arrange(encoding, codes, np.zeros(1024, int), 2, np.arange(1024))
    assert (
        (samples.thresholds <= samples.positions[samples.columns[0], :1024].T)
        == (encoding.signals(codes) > 0)
    ).all()


@pytest.mark.parametrize("shape", [(28, 28), (3, 200), (1, 40)])
def test_views_move_an_image_a_little_and_let_in_the_background(shape):
    pixels = shape[0] * shape[1]
    white = np.ones((1, pixels), np.uint8)
    samples = arrange(Encoding.of_bits(pixels), white, np.zeros(1, int), 2, np.arange(1), shape)
    assert samples.columns[0].tolist() == list(range(pixels))

    is_inside = samples.columns < pixels
    assert ((samples.positions[samples.columns, 0] >= samples.thresholds) == is_inside).all()
    assert 0.5 < is_inside.mean() < 1

    sources = np.unravel_index(samples.columns[is_inside], shape)
    places = np.unravel_index(np.nonzero(is_inside)[1], shape)
    for size, source, place in zip(shape, sources, places, strict=True):
        assert np.abs(source - place).mean() < 0.6 + 0.025 * size
    assert {-1, 0, 1} <= set((sources[1] - places[1]).tolist())
