"""Table units against the rule's formulas, written out in NumPy, and against their Adalines."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwmad.data.encoding import Encoding
from hwmad.learning.margin.batch import BATCH, BLOCK
from hwmad.learning.margin.samples import arrange
from hwmad.learning.margin.tables.cover import table_layers
from hwmad.learning.margin.tables.kernel import Examples, TableParameters, TableState, run_steps
from hwmad.learning.margin.tables.recipe import TableRecipe
from hwmad.learning.margin.tables.trainer import TableTrainer
from hwmad.learning.margin.tables.wiring import adapt_wiring, rewire

SIGNALS = 12
STARTS = np.array([0, 4, 4, 9])  # The second class has no unit.
UNIT_CLASSES = np.repeat(np.arange(3), np.diff(STARTS))


def bit_samples(x, labels, classes):
    codes = (x > 0).astype(np.uint8)
    return arrange(Encoding.of_bits(x.shape[1]), codes, labels, classes, np.arange(len(x)))


def addresses_of(x, pins):
    return (x[:, pins] > 0) @ (1 << np.arange(pins.shape[1]))


def random_state(random, pins):
    return TableState(
        pins=np.array([random.permutation(SIGNALS)[:pins] for _ in UNIT_CLASSES]),
        latent=random.uniform(-1, 1, (2**pins, len(UNIT_CLASSES))).astype(np.float32),
        power=np.zeros(len(UNIT_CLASSES), np.float32),
        starts=STARTS,
        biases=np.array([0.2, 1.7, -0.9], np.float32),
    )


@pytest.mark.parametrize(("pins", "smoothing"), [(6, 0.0), (6, 0.3), (4, 0.5)])
def test_one_step_moves_the_addressed_entries_of_the_class_and_its_rival(pins, smoothing):
    random = np.random.default_rng(pins)
    x = random.choice([-1, 1], (BATCH, SIGNALS))
    labels = random.integers(0, 3, BATCH)
    state = random_state(random, pins)
    before = state.latent.copy()

    addresses = addresses_of(x, state.pins)
    outputs = np.take_along_axis(before, addresses, axis=0) >= 0
    sums = outputs @ np.eye(3)[UNIT_CLASSES] + [0, 2, -1]
    own = np.eye(3, dtype=bool)[labels]
    rivals = np.where(own, -np.inf, sums).argmax(axis=1)
    within = sums[own] - sums[np.arange(BATCH), rivals] < 0.5
    directions = (own - np.eye(3)[rivals]) * within[:, None]

    moves = np.zeros(before.shape)
    np.add.at(moves, (addresses, np.arange(len(UNIT_CLASSES))), directions[:, UNIT_CLASSES])
    distances = np.bitwise_count(np.arange(2**pins)[:, None] ^ np.arange(2**pins))
    moves = smoothing**distances @ moves
    stepped = (before + 0.05 * moves / np.sqrt((moves**2).mean(axis=0))).clip(-1, 1)

    samples = bit_samples(x, labels, 3).draw_round(BATCH, np.arange(SIGNALS), 0, random)
    samples.first_rows[0] = np.arange(0, BATCH, BLOCK)
    examples = Examples(
        signals=np.zeros((20, SIGNALS), np.int8),
        addresses=np.zeros((20, len(UNIT_CLASSES)), np.uint8),
        directions=np.zeros((20, 3), np.int8),
    )
    parameters = TableParameters(rate=0.05, margin=0.5, smoothing=smoothing, adapts_biases=True)
    wrong, close = run_steps(state, samples, parameters, examples)

    assert (wrong, close) == ((sums.argmax(axis=1) != labels).sum(), within.sum())
    assert 20 < close < BATCH
    assert state.latent == pytest.approx(stepped, abs=1e-4)
    for kept, every in zip(examples, (x, addresses, directions), strict=True):
        assert (kept == every[within][:20]).all()


@pytest.mark.parametrize("rows", [10, 200])
def test_a_signal_gains_merit_where_it_has_the_level_that_its_pin_wants(rows):
    random = np.random.default_rng(rows)
    x = random.choice([-1, 1], (rows, SIGNALS)).astype(np.int8)
    state = random_state(random, 6)
    addresses = addresses_of(x, state.pins)
    directions = np.array([random.permutation([-1, 0, 1]) for _ in x], np.int8)

    wanted_merits = []
    for unit, label in enumerate(UNIT_CLASSES):
        moved = directions[:, label] != 0
        table = (state.latent[:, unit] >= 0).astype(int)
        bits = 1 << np.arange(6)[:, None]
        effects = table[addresses[moved, unit] | bits] - table[addresses[moved, unit] & ~bits]
        moves = (effects * directions[moved, label]) @ (x[moved] - x[moved].mean(axis=0))
        wanted_merits.append(0.5 * moves / np.sqrt((moves**2).mean()))

    merits = np.zeros((len(UNIT_CLASSES), 6, SIGNALS), np.float32)
    adapt_wiring(merits, state, Examples(x, addresses.astype(np.uint8), directions), 0.5)
    assert merits == pytest.approx(np.array(wanted_merits), abs=1e-4)
    assert all(len(set(pins)) == 6 for pins in state.pins)


def test_a_pin_takes_its_best_signal_that_no_other_pin_reads():
    merits = np.array([[[9, 1, 0, 0], [9, 0, 2, 1], [9, 3, 8, 0]]], np.float32)
    pins = np.array([[0, 1, -1]])
    rewire(pins, merits)
    assert pins.tolist() == [[0, 2, 1]]


@settings(max_examples=40, deadline=None)
@given(st.integers(1, 6), st.integers(1, 9), st.integers(0, 1000))
def test_the_adalines_of_a_table_compute_it(pins, inputs, seed):
    random = np.random.default_rng(seed)
    shares_of_ones = np.array([0, 1, 0.05, 0.5, 0.5, 0.95])[:, None]
    tables = random.random((6, 2**pins)) < shares_of_ones
    wiring = random.integers(0, inputs, (6, pins))  # Two pins may read the same input.
    x = 2 * ((np.arange(2**inputs)[:, None] >> np.arange(inputs)) & 1) - 1

    signs = x
    for layer in table_layers(tables, wiring, inputs):
        signs = np.where(signs @ layer.weights.T + layer.biases >= 0, 1, -1)
    assert ((signs > 0) == np.take_along_axis(tables.T, addresses_of(x, wiring), axis=0)).all()


@pytest.mark.parametrize("signals", [3, 20])
def test_the_network_that_is_returned_is_the_one_that_was_trained(signals):
    random = np.random.default_rng(0)
    x = random.choice([-1, 1], (BATCH, signals))
    labels = random.integers(0, 4, BATCH)
    recipe = TableRecipe(units=9, pins=6, cut_cells=8)
    trainer = TableTrainer(bit_samples(x, labels, 4), recipe, np.ones(signals), random)
    for done in (0.0, 0.3, 0.7):
        trainer.train_round(done, 30 * BATCH, 0.04)
    wrong, _ = trainer.train_round(1.0, BATCH, 0.04)

    network = trainer.network()
    inputs = x[:, trainer.signals].astype(np.int8)
    assert (network.shape[0], network.shape[2]) == (min(signals, 8), 9)
    assert 0 < wrong == (network.decide(inputs) != labels).mean()
    assert (trainer.scores(inputs) == network.scores(inputs)).all()

    trainer.thin_readout(0)
    assert (trainer.scores(inputs) == trainer.network().scores(inputs)).all()


def test_pruning_does_not_empty_a_class_that_makes_no_mistake():
    random = np.random.default_rng(0)
    x = random.choice([-1, 1], (BATCH, SIGNALS))
    labels = np.where(x[:, 0] > 0, 0, random.integers(1, 3, BATCH))  # Only class 0 is easy.
    recipe = TableRecipe(units=24, pins=6, spare_units=1)
    trainer = TableTrainer(bit_samples(x, labels, 3), recipe, np.zeros(SIGNALS), random)
    for _ in range(10):
        trainer.train_round(0.5, 50 * BATCH, 0.04)
    trainer.thin_readout(18)
    assert trainer.network().layers[-1].fan_ins.tolist() == [6, 6, 6]
