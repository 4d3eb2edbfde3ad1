import random

from hwmad.circuit.passes.units import build_signs, lone_cost
from hwmad.logic.forms import Form
from hwmad.logic.gates import Gates
from hwmad.logic.literals import FALSE, TRUE
from tests.circuit.passes.evaluation import cases, every_fabric, input_literals, sum_of, value_of


def terms_of(weights, constant):
    return (*zip(weights, input_literals(len(weights)), strict=True), (constant, TRUE))


def form_of(weights, constant):
    return Form.of(terms_of(weights, constant))


@every_fabric
def test_units_of_every_size_give_their_signs(fabric):
    generator = random.Random(15)
    sums = []
    for inputs in (1, 3, 5, 7, 8, 10, 16, 20, 20):
        weights = generator.choices([-9, -4, -2, -1, 1, 2, 3, 6], k=inputs)
        sums.append(terms_of(weights, -(sum(weights) // 2) - 1))

    gates = Gates(20)
    signs = build_signs(gates, [Form.of(terms) for terms in sums], fabric)
    for values in cases(gates, 128):
        for terms, sign in zip(sums, signs, strict=True):
            assert value_of(sign.literal, values) == (sum_of(terms, values) >= 0)


@every_fabric
def test_scaled_and_opposite_units_are_built_once(fabric):
    weights = [1, -2, 3, 1] * 4
    unit = form_of(weights, -12)
    scaled = form_of([3 * weight for weight in weights], -34)
    opposite = form_of([-weight for weight in weights], 11)

    alone = Gates(16)
    (only,) = build_signs(alone, [unit], fabric)
    together = Gates(16)
    signs = build_signs(together, [unit, scaled, opposite], fabric)
    assert together.gates == alone.gates
    assert [sign.literal for sign in signs] == [only.literal, only.literal, only.literal ^ 1]


@every_fabric
def test_constants_and_units_that_follow_one_input_take_no_logic(fabric):
    gates = Gates(3)
    before = len(gates.gates)
    forms = [form_of([1, 2], 0), form_of([1, 2], -4), form_of([], 0), form_of([1, 2, 9], -5)]
    signs = build_signs(gates, forms, fabric)
    assert [sign.literal for sign in signs] == [TRUE, FALSE, TRUE, input_literals(3)[2]]
    assert len(gates.gates) == before


@every_fabric
def test_a_unit_that_fits_a_table_costs_one_cell_whatever_its_weights(fabric):
    assert lone_cost(form_of([91, -53, 77, 45], -80), fabric) == 1
    assert lone_cost(form_of([1] * 20, -10), fabric) > 1
