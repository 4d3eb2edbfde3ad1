from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.errors import HwmadError
from hwmad.learning.problems import cube, monks, parity
from hwmad.learning.quantization import by_width, exact, quantize_model, widths
from hwmad.learning.quantization.rounding import Rounder
from hwmad.learning.rules.table import RULES
from hwmad.model.layer import Layer, sign
from hwmad.model.model import Model
from hwmad.model.network import Network


def real_network(shape, seed=0, readout="argmax"):
    random = np.random.default_rng(seed)
    layers = (
        Layer(random.normal(size=(units, n)), random.normal(size=units))
        for n, units in pairwise(shape)
    )
    return Network(tuple(layers), readout)


def unit(weights, bias):
    return Network((Layer(np.array([weights]), np.array([bias])),), "sign")


def model_of(real, integer=None, encoding=None):
    classes = tuple(map(str, range(real.shape[-1]))) if real.readout == "argmax" else ()
    return Model(encoding or Encoding.of_bits(real.shape[0]), classes, integer, real)


def quantize_network(real, x, **options):
    return quantize_model(model_of(real), (x + 1) // 2, **options).integer


def changed(real, integer, x):
    return int((real.decide(x) != integer.decide(x)).reshape(len(x), -1).any(axis=1).sum())


@settings(max_examples=10)
@given(
    st.lists(st.integers(1, 6), min_size=2, max_size=4),
    st.integers(0, 999),
    st.sampled_from(["sign", "argmax"]),
)
def test_by_default_no_decision_changes(shape, seed, readout):
    real, x = real_network(shape, seed, readout), cube(shape[0])
    integer = quantize_network(real, x)
    assert integer.is_integer and integer.shape == real.shape and changed(real, integer, x) == 0


@pytest.mark.parametrize("bits", [None, 1, 2, 8, 24])
def test_a_real_bias_of_minus_a_half_keeps_a_sum_of_zero_negative(bits):
    integer = quantize_network(unit([1.0, 1.0], -0.5), cube(2)[3:], weight_bits=bits)
    assert integer.decide(cube(2)).ravel().tolist() == [0, 0, 0, 1]


def test_a_sum_of_exactly_zero_stays_positive():
    integer = quantize_network(unit([0.25, 0.25], 0.0), cube(2))
    assert integer.decide(cube(2)).ravel().tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize("bias", [-1e30, -1e-30, 0.0, 1e30])
@pytest.mark.parametrize("weight", [0.0, 1e-300, 1e30])
@pytest.mark.parametrize("bits", [None, 4])
def test_extreme_units(weight, bias, bits):
    real = Network((Layer(np.array([[weight, 0], [0.3, 0.2]]), np.array([bias, 0.0])),), "sign")
    assert changed(real, quantize_network(real, cube(2), weight_bits=bits), cube(2)) == 0


def test_widths_hold_and_pruned_weights_stay_zero():
    dense = real_network((8, 3)).layers[0]
    real = Network((Layer(dense.weights * (np.abs(dense.weights) > 0.5), dense.biases),), "argmax")
    for bits, model in by_width(model_of(real), (cube(8) + 1) // 2, (1, 2, 3, 5)).items():
        network = model.integer
        weights = network.layers[0].weights
        assert network.layers[0].weight_bits == bits
        assert np.abs(weights).max() <= max(1, 2 ** (bits - 1) - 1)
        if bits == 1:
            assert (np.abs(weights) == 1).all()
        else:
            assert not weights[real.layers[0].weights == 0].any()


def test_rounding_uses_the_correlation_of_thermometer_codes():
    random = np.random.default_rng(0)
    x = sign(random.random((500, 1)) - np.linspace(0.02, 0.98, 40))
    layer = real_network((40, 30)).layers[0]
    scales = 3 / np.abs(layer.weights).max(axis=1, keepdims=True)
    plain = Layer(np.rint(layer.weights * scales), layer.biases)

    def misfit(rounded):
        return np.mean(
            [
                1 - np.corrcoef(*pair)[0, 1]
                for pair in zip(layer.sums(x).T, rounded.sums(x).T, strict=True)
            ]
        )

    assert misfit(Rounder(layer, x, is_argmax=False).round(3).layer()) < misfit(plain) / 4


def test_repair_saves_bits(monkeypatch):
    real, x = real_network((60, 12, 4)), sign(np.random.default_rng(0).normal(size=(700, 60)))
    repaired = quantize_network(real, x)
    monkeypatch.setattr(widths, "_MOST_ROUNDS", 0)
    assert changed(real, repaired, x) == 0
    assert repaired.layers[0].weight_bits <= quantize_network(real, x).layers[0].weight_bits - 2


def test_a_tolerance_buys_a_narrower_width():
    real, x = real_network((8, 4)), cube(8)
    loose, strict = quantize_network(real, x, tolerance=10), quantize_network(real, x)
    assert loose.layers[0].weight_bits < strict.layers[0].weight_bits
    assert 0 < changed(real, loose, x) <= 25


@pytest.mark.parametrize("problem", [parity(2), parity(4), monks(1, 0), monks(2, 0)])
def test_the_improved_rules_networks_need_at_most_five_bits(problem):
    real = RULES["improved"].learn(problem.train).network
    integer, test = quantize_network(real, problem.train.signals), problem.test or problem.train
    assert problem.train.error(real) == problem.train.error(integer) == 0
    assert integer.layers[0].weight_bits <= 5 and test.error(integer) <= test.error(real) + 0.02


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight_bits": 0}, "1 to 24 bits, not 0"),
        ({"weight_bits": 25}, "not 25"),
        ({"tolerance": -1}, "0 to 100"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(HwmadError, match=message):
        quantize_network(unit([1.0], 0.0), cube(1), **options)


def verdicts(real, integer, encoding=None, seconds=60):
    model = model_of(real, integer, encoding)
    return list(exact.compare_units(model, model.encoding.unpack([0]), seconds=seconds))


def outputs(layer, signals, unit):
    sums = layer.weights @ signals + layer.biases
    return sums.argmax() if unit is None else sums[unit] >= 0


@pytest.mark.parametrize("probes", [0, 1 << 12], ids=["integer program", "enumeration"])
def test_exact_verdicts_agree_with_brute_force(monkeypatch, probes):
    monkeypatch.setattr(exact, "_PROBE_VALUES", max(probes, 6))
    answers = set()
    for seed, bits in product(range(3), (3, 7)):
        real = real_network((6, 4, 3), seed)
        integer = quantize_network(real, cube(6)[:4], weight_bits=bits)
        for verdict in verdicts(real, integer):
            layers = real.layers[verdict.layer], integer.layers[verdict.layer]
            inputs = cube(layers[0].inputs).tolist()
            apart = [
                x for x in inputs if len({outputs(layer, x, verdict.unit) for layer in layers}) == 2
            ]
            assert verdict.answer == ("differs" if apart else "equal")
            assert not apart or list(verdict.signals) in apart
            answers.add((verdict.unit is None, verdict.answer))
    assert len(answers) == 4


def test_exact_finds_the_one_input_in_2_to_the_40():
    real = unit([1.01] * 40, -39.0)
    (verdict,) = verdicts(real, unit([1] * 40, -41))
    assert (verdict.answer, verdict.word) == ("differs", 2**40 - 1)
    assert verdicts(real, unit([1] * 40, -40))[0].answer == "equal"
    assert verdicts(real, unit([1] * 40, -40), seconds=0)[0].answer == "unknown"


@pytest.mark.parametrize("probes", [2, 64])
def test_exact_considers_only_what_the_encoder_can_give(monkeypatch, probes):
    monkeypatch.setattr(exact, "_PROBE_VALUES", probes)
    thermometer = Encoding((Field("t", 4, signed=True),), (Cut(0, ">=", -3), Cut(0, ">=", 5)))
    real, integer = unit([0.9, 0.1], 0.0), unit([1, 1], 0)
    assert verdicts(real, integer)[0].signals == (-1, 1)
    assert verdicts(real, integer, thermometer)[0].answer == "equal"

    mixed = replace(thermometer, cuts=(Cut(0, ">=", 0), Cut(0, "==", -2)))
    assert verdicts(real, integer, mixed)[0].word == 0b1110
