"""One sum with several thresholds must be right, certified, and built once."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwmad.circuit.passes.units import build_signs, lone_cost, sum_cost
from hwmad.circuit.plan import plan_gates
from hwmad.circuit.sum_checker import SumChecker
from hwmad.logic.forms import Form
from hwmad.logic.gates import Gates
from hwmad.targets import FAMILIES, find_target
from tests.networks import evaluate_nodes


def weights_of_bits(fields):
    """The weight of each input bit, in a sum of fields that are each (weight, width)."""
    return [weight << place for weight, width in fields for place in range(width)]


def form_of(weights, threshold):
    return Form(dict(enumerate(weights, 1)), -threshold)


def built(forms, inputs, fabric):
    """The circuit with an output for the sign of each form, once its facts have been checked."""
    gates = Gates(inputs)
    signs = build_signs(gates, forms, fabric)
    checker = SumChecker(gates.gates)
    for form, sign in zip(forms, signs, strict=True):
        checker.check_sign(form, sign)
    return plan_gates(gates, [sign.literal for sign in signs], fabric)


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.integers(-9, 9).filter(bool), st.integers(1, 16)), min_size=1, max_size=5
    ),
    st.sampled_from([1, 4, 64]),
    st.sampled_from(list(FAMILIES)),
    st.integers(0, 2**32),
)
def test_each_threshold_is_right_on_both_of_its_sides(fields, spacing, family, seed):
    generator = random.Random(seed)
    weights = weights_of_bits(fields)
    words = [0, 2 ** len(weights) - 1, *(generator.getrandbits(len(weights)) for _ in range(4))]
    sums = [sum(w for bit, w in enumerate(weights) if word >> bit & 1) for word in words]

    tests = [
        (generator.choice([1, -1, 3]), (total // spacing + above) * spacing)
        for total in generator.sample(sums, generator.randint(1, 4))
        for above in (0, 1)
    ]
    forms = [form_of([scale * w for w in weights], scale * value) for scale, value in tests]
    circuit = built(forms, len(weights), find_target(family).fabric)
    for word, total in zip(words, sums, strict=True):
        wanted = [scale * (total - value) >= 0 for scale, value in tests]
        assert evaluate_nodes(circuit, word) == sum(bit << at for at, bit in enumerate(wanted))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_sum_is_built_once_and_costs_less_for_round_thresholds(family):
    fabric = find_target(family).fabric
    weights = weights_of_bits([(3, 8), (-2, 7), (5, 8)])
    odd = [form_of(weights, value) for value in (301, 555, 842, 1107)]
    round_ = [form_of(weights, value) for value in (256, 512, 768, 1024)]
    odd_cells, round_cells = (built(forms, len(weights), fabric).cells for forms in (odd, round_))

    assert round_cells < odd_cells < 0.6 * sum(lone_cost(form, fabric) for form in odd)
    assert sum_cost(odd, fabric) == pytest.approx(odd_cells, rel=0.25)
