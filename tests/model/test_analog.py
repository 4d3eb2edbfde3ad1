"""A first layer on the fields' values, as an ordinary Madaline."""

import numpy as np
import pytest

import hwmad
from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.model.analog import Reading, on_signals
from hwmad.model.layer import Layer
from hwmad.model.model import Model
from hwmad.model.network import Network

FIELDS = (Field("a", 5, signed=True), Field("b", 4), Field("c", 1, signed=True))
CODES = np.array([(a, b, c) for a in range(-16, 16) for b in range(16) for c in (-1, 0)])
READINGS = (Reading(0, 1), Reading(1), Reading(2))
VALUES = np.column_stack([CODES[:, 0] // 2, CODES[:, 1], CODES[:, 2]])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("readout", ["sign", "argmax"])
@pytest.mark.parametrize("shape", [(3,), (5, 3)])
@pytest.mark.parametrize("with_a_cut", [False, True])
def test_it_decides_as_the_analog_network_does(seed, readout, shape, with_a_cut):
    inputs, signals = READINGS, VALUES
    if with_a_cut:
        inputs += (Cut(1, "==", 3),)
        signals = np.column_stack([VALUES, np.where(CODES[:, 1] == 3, 1, -1)])

    random = np.random.default_rng(seed)
    layers = []
    for units in shape:
        weights = random.integers(-3, 4, (units, signals.shape[1]))
        biases = random.choice([-900, -7, -1, 0, 2, 900], units)
        layers.append(Layer(weights, biases))
        sums = signals @ weights.T + biases
        signals = np.where(sums >= 0, 1, -1)

    encoding, network = on_signals(FIELDS, inputs, Network(tuple(layers), readout))
    expected = sums.argmax(axis=1) if readout == "argmax" else sums >= 0
    assert (network.decide(encoding.signals(CODES)) == expected).all()


def test_a_real_network_predicts_from_the_values_and_is_saved_whole(tmp_path):
    line = Network((Layer(np.array([[0.5, -0.25, 2.0]]), np.array([1.1])),), "sign")
    model = Model(Encoding(FIELDS, ()), ("below", "above"), real=line, analog=READINGS)
    hwmad.save_model(model, tmp_path / "line.json")
    loaded = hwmad.load_model(tmp_path / "line.json")

    assert loaded.analog == READINGS
    assert hwmad.model_id(loaded) == hwmad.model_id(model)
    assert (loaded.decide(CODES) == (VALUES @ [0.5, -0.25, 2.0] + 1.1 >= 0)).all()
