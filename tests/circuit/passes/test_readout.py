import numpy as np
import pytest

from hwmad.circuit.passes.readout import build_argmax, build_totals, common_weights
from hwmad.logic.facts import Sign
from hwmad.logic.gates import Gates
from hwmad.model.layer import Layer
from tests.circuit.passes.evaluation import (
    bits_of,
    cases,
    every_fabric,
    input_literals,
    number_of,
    sum_of,
    value_of,
)


def dot(weights, signals):
    return sum(weight * signal for weight, signal in zip(weights, signals, strict=True))


@every_fabric
@pytest.mark.parametrize("score_width", [0, 8])
def test_the_totals_and_remainders_give_back_the_sums(fabric, score_width):
    generator = np.random.default_rng(16)
    layer = Layer(3 * generator.integers(-4, 5, (4, 6)), generator.integers(-9, 10, 4))
    literals = input_literals(6)
    gates = Gates(6)
    signs = [Sign(literal) for literal in literals]
    totals, remainders = build_totals(gates, layer, signs, fabric, score_width)
    assert totals.divisor == (2 if score_width else 6)

    units = list(zip(layer.weights, layer.biases, totals.values, remainders, strict=True))
    for values in cases(gates):
        signals = [2 * value_of(literal, values) - 1 for literal in literals]
        left_out = dot(totals.common, signals) + totals.offset
        for weights, bias, step, remainder in units:
            built = totals.divisor * sum_of(step.new, values) + remainder
            assert built + left_out == dot(weights, signals) + bias


def test_what_all_classes_share_is_dropped_unless_scores_are_wanted():
    layer = Layer(np.array([[5, 1, 0], [5, 0, 0], [5, 0, 1]]), np.zeros(3, dtype=np.int64))
    assert common_weights(layer, 0).tolist() == [5, 0, 0]
    assert common_weights(layer, 8).tolist() == [0, 0, 0]


@every_fabric
@pytest.mark.parametrize(("classes", "width"), [(1, 2), (2, 4), (3, 2), (7, 1), (5, 5)])
def test_the_tournament_finds_the_first_of_the_largest(fabric, classes, width):
    literals = input_literals(classes * width)
    numbers = [tuple(literals[index * width : (index + 1) * width]) for index in range(classes)]
    contenders = [(number, tuple(bits_of(index, 3))) for index, number in enumerate(numbers)]
    gates = Gates(classes * width)
    winner, matches = build_argmax(gates, contenders, fabric)
    assert len(matches) == classes - 1

    for values in cases(gates):
        scores = [number_of(number, values) for number in numbers]
        assert number_of(winner, values) == scores.index(max(scores))


@every_fabric
@pytest.mark.parametrize("lowest_bits", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_a_tie_goes_to_the_first_when_both_lowest_bits_are_constants(fabric, lowest_bits):
    literals = input_literals(8)
    first = (lowest_bits[0], *literals[:4])
    second = (lowest_bits[1], *literals[4:])
    gates = Gates(8)
    winner, _ = build_argmax(gates, [(first, (0,)), (second, (1,))], fabric)
    for values in cases(gates):
        assert number_of(winner, values) == (number_of(second, values) > number_of(first, values))
