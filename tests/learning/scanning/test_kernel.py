"""The scanning kernel against the model's own definition, and against the rule in NumPy."""

import numpy as np
import pytest

from hwmad.data.encoding import Encoding
from hwmad.data.windows import Windows
from hwmad.learning.margin.tables.kernel import TableParameters
from hwmad.learning.margin.tables.recipe import TableRecipe
from hwmad.learning.scanning.candidates import candidate_cuts
from hwmad.learning.scanning.kernel import WINDOWS, fill_examples, run_steps
from hwmad.learning.scanning.prices import TapPrices
from hwmad.learning.scanning.streams import Pool, pack_windows
from hwmad.learning.scanning.trainer import ScanTrainer
from hwmad.learning.settings import Settings
from hwmad.model.model import Model
from tests.scans import FIELDS, random_windows

SHAPES = [((10,), 4, 6), ((200,), 90, 6), ((64,), 64, 4), ((9, 11), 5, 6), ((4, 70), 3, 4)]


def trained_a_little(window, span, pins):
    random = np.random.default_rng(span)
    codes = random_windows(FIELDS, window, WINDOWS)
    labels = random.integers(3, size=WINDOWS)
    rows = np.arange(WINDOWS)
    samples = codes.reshape(-1, len(FIELDS))
    windows = Windows(
        shape=window, samples=samples, starts=rows * codes.shape[1], labels=labels, groups=rows
    )
    cuts = candidate_cuts(FIELDS, windows, hop=codes.shape[1])
    taps = cuts.taps(span)
    pool = Pool(pack_windows(codes, cuts), labels.astype(np.int32))
    recipe = TableRecipe(units=8, pins=pins, cut_cells=25)
    trainer = ScanTrainer(pool, cuts, taps, recipe, TapPrices(cuts, taps, Settings()), 3, random)
    for done in (0.0, 0.3, 0.7):
        trainer.train_round(done, 5 * WINDOWS, 0.05)
    return trainer, pool, codes


@pytest.mark.parametrize(("window", "span", "pins"), SHAPES)
def test_the_model_that_is_returned_is_the_one_that_was_trained(window, span, pins):
    trainer, pool, codes = trained_a_little(window, span, pins)
    assert trainer.tap_cells() <= 25
    for units in (8, 5, 0):
        trainer.thin_readout(units)
        model = Model(Encoding(FIELDS, ()), tuple("abc"), trainer.network(), scan=trainer.scan())
        assert (trainer.totals(pool.words) == model.scores(codes)).all()


@pytest.mark.parametrize(("window", "span", "pins"), SHAPES)
def test_an_entry_moves_once_for_each_position_that_addresses_it(window, span, pins):
    trainer, pool, codes = trained_a_little(window, span, pins)
    units = trainer._units
    state = units.state
    state.power[:] = 0
    before = state.latent.copy()

    signals = trainer.scan().tap_signals(FIELDS, codes)
    addresses = (signals[:, :, state.pins] > 0) @ (1 << np.arange(pins))
    outputs = before[addresses, np.arange(len(units))] >= 0
    sums = outputs.mean(axis=1) @ np.eye(3)[units.classes] + state.biases
    own = np.eye(3, dtype=bool)[pool.labels]
    rivals = np.where(own, -np.inf, sums).argmax(axis=1)
    within = sums[own] - sums[np.arange(WINDOWS), rivals] < 0.123
    directions = (own - np.eye(3)[rivals]) * within[:, None]

    moves = np.zeros(before.shape)
    np.add.at(moves, (addresses, np.arange(len(units))), directions[:, None, units.classes])
    moves /= signals.shape[1]
    stepped = (before + 0.05 * moves / np.sqrt((moves**2).mean(axis=0) + 1e-6)).clip(-1, 1)

    source = trainer._streams(pool)
    examples = units.room_for_examples(2)
    fill_examples(examples, state, source, np.array([3, 5]), source.positions[[0, -1]])
    assert (examples.signals == signals[[3, 5], [0, -1]]).all()
    assert (examples.addresses == addresses[[3, 5], [0, -1]]).all()

    moved = np.empty((1, 3, WINDOWS), np.int8)
    parameters = TableParameters(rate=0.05, margin=0.123, smoothing=0.0, adapts_biases=True)
    _, close = run_steps(state, source, np.arange(WINDOWS)[None], parameters, moved)
    assert 0 < close == within.sum()
    assert (directions == moved[0].T).all()
    assert state.latent == pytest.approx(stepped, abs=1e-4)
