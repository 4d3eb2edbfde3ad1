"""A plan must compute its model, waste no cells, and be close to the quick estimate."""

import random
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwmad import HwmadError, Model
from hwmad.circuit.certificate import check_certificate
from hwmad.circuit.estimate import estimate
from hwmad.circuit.plan import plan
from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.model.output import OutputLayout
from hwmad.targets import FAMILIES
from tests.networks import evaluate_nodes, model_of, models, oracle, random_model

every_family = pytest.mark.parametrize("family", FAMILIES)


def assert_right(model, circuit, words):
    """The circuit agrees with the oracle on these input words, and its certificate is accepted."""
    layout = OutputLayout.of(model.integer, scores=circuit.scores)
    for word in words:
        wanted, sums = oracle(model, word)
        for unit in range(layout.scores):
            twos_complement = sums[unit] % 2**layout.score_width
            wanted += twos_complement << layout.score_offset(unit)
        assert evaluate_nodes(circuit, word) == wanted
    check_certificate(model, circuit)


def sampled_estimate(model, family):
    """The estimate by sampling, even of a model so small that `estimate` would just plan it."""
    with patch("hwmad.circuit.estimate._PLANNED_WEIGHTS", -1):
        return estimate(model, family)


def some_words(model, count=12):
    """The words of all zeros and of all ones, and `count` random ones."""
    generator = random.Random(0)
    width = model.encoding.width
    return [0, 2**width - 1, *(generator.getrandbits(width) for _ in range(count))]


@settings(max_examples=160)
@given(models(), st.sampled_from(list(FAMILIES)), st.integers(0, 6), st.booleans())
def test_any_model_gives_a_right_and_certified_circuit(model, family, stages, scores):
    circuit = plan(model, family=family, stages=stages, scores=scores)
    assert_right(model, circuit, some_words(model))
    if circuit.certificate.top_bits is not None:
        with patch("hwmad.circuit.plan.attempts", return_value=[]):
            by_layers = plan(model, family=family, stages=stages, scores=scores)
        assert_right(model, by_layers, some_words(model))
        assert circuit.cells < by_layers.cells

    stage_of = {node.wire: node.stage for node in circuit.nodes}
    for node in circuit.nodes:
        assert node.stage < max(stages, 1)
        assert all(stage_of.get(wire, 0) <= node.stage for wire in node.inputs)


@every_family
@pytest.mark.parametrize(
    ("shape", "largest", "density"), [((70, 24, 5), 1, 1), ((40, 12, 3), 7, 0.6)]
)
def test_layers_that_share_much_are_right(family, shape, largest, density):
    model = random_model(shape, largest=largest, density=density)
    assert_right(model, plan(model, family=family), some_words(model))


@every_family
def test_every_count_and_threshold_is_certified(family):
    for inputs in (15, 16, 23):
        model = model_of(([[1] * inputs] * (inputs + 2), range(-inputs - 1, inputs + 3, 2)))
        word_for_each_count = [2**count - 1 for count in range(inputs + 1)]
        assert_right(model, plan(model, family=family), word_for_each_count)


@every_family
def test_wide_comparators_are_right_on_both_sides_of_their_constant(family):
    codes = [-(2**47), -(2**47) + 1, -1, 0, 123_456_789_012_345, 2**47 - 1]
    cuts = tuple(Cut(0, test, code) for code in codes for test in (">=", "=="))
    identity = model_of((np.eye(len(cuts), dtype=int), [0] * len(cuts))).integer
    model = Model(Encoding((Field("wide", 48, signed=True),), cuts), (), integer=identity)
    words = [(code + step) % 2**48 for code in codes for step in (-1, 0, 1)]
    assert_right(model, plan(model, family=family), words)


@every_family
def test_constant_duplicate_opposite_and_unused_units_cost_nothing(family):
    row = np.random.default_rng(0).integers(-5, 6, 30)
    alone = plan(model_of(([row], [1])), family=family)
    # The units are the row, its multiple, its opposite, a constant, and one that nothing reads.
    hidden = [row, 3 * row, -row, row[::-1], row[::-1]], [1, 4, -2, 1000, 0]
    crowded = plan(model_of(hidden, ([[1, 1, -1, 1, 0]], [-1])), family=family)
    assert crowded.cells == alone.cells


def test_large_weights_shrink_to_the_small_ones_with_the_same_function():
    large = model_of(([[1000 + index for index in range(13)]], [0]))
    small = model_of(([[1] * 13], [0]))
    assert plan(large, family="ice40").cells == plan(small, family="ice40").cells


def test_a_unit_of_six_inputs_is_one_table_and_an_outweighed_input_is_not_read():
    circuit = plan(model_of(([[90, -80, 71, 60, -55, 43, 1]], [6])), family="xc7")
    assert (circuit.cells, circuit.used_inputs) == (1, (0, 1, 2, 3, 4, 5))


def test_a_class_that_cannot_win_costs_nothing():
    weights = np.random.default_rng(0).integers(-1, 2, (3, 20))
    live = plan(model_of((weights, [0, 1, 0]), readout="argmax"), family="xc7")
    more = plan(model_of(([*weights, [0] * 20], [0, 1, 0, -100]), readout="argmax"), family="xc7")
    assert more.cells == live.cells


@every_family
def test_units_together_cost_less_than_apart(family):
    (layer,) = random_model((48, 16), readout="sign").integer.layers
    apart = sum(
        plan(model_of(([w], [b])), family=family).cells
        for w, b in zip(layer.weights, layer.biases, strict=True)
    )
    assert plan(model_of((layer.weights, layer.biases)), family=family).cells < 0.7 * apart


def test_stages_are_balanced():
    timing = plan(random_model((60, 20, 6)), family="ecp5", stages=1).timing
    whole = timing.shortest_period(1)
    longest_block = timing.delays.max()
    for count in (2, 3, 5):
        ideal = whole / count
        assert ideal - 0.02 <= timing.shortest_period(count) <= ideal + longest_block
        assert timing.fewest_stages(timing.fmax(count) - 0.01) == count


@every_family
@pytest.mark.parametrize(
    ("shape", "largest", "density"), [((150, 30, 8), 1, 0.15), ((30, 16, 4), 3, 0.8)]
)
def test_the_estimate_is_near_the_plan(family, shape, largest, density):
    model = random_model(shape, largest=largest, density=density, seed=3)
    planned = plan(model, family=family).cells
    assert estimate(model, family).cells == pytest.approx(planned, rel=0.1)
    assert sampled_estimate(model, family).cells == pytest.approx(planned, rel=0.1)


@every_family
def test_a_small_model_is_estimated_exactly(family):
    model = random_model((20, 8, 3), largest=3)
    found = estimate(model, family)
    assert (found.encoder, *found.layers, found.readout) == plan(model, family=family).part_cells


@settings(max_examples=40)
@given(models(), st.sampled_from(list(FAMILIES)))
def test_any_model_has_an_estimate_for_each_part(model, family):
    planned = sum(plan(model, family=family).part_cells)
    for found in (estimate(model, family), sampled_estimate(model, family)):
        assert len(found.layers) == len(model.integer.layers)
        assert min(found.encoder, found.readout, *found.layers) >= 0
        # There is no such bound above, since the planner can reduce an odd model to a constant.
        assert found.cells >= planned / 2 - 2


@pytest.mark.parametrize(
    ("options", "message"),
    [({"family": "xc9"}, "no family 'xc9'"), ({"stages": -1}, "from 0 to 256, not -1")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(HwmadError, match=message):
        plan(random_model((3, 2)), **options)
