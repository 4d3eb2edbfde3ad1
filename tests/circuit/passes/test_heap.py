import random

from hwmad.circuit.passes.heap import Heap, signed_digits
from hwmad.logic.gates import Gates
from hwmad.logic.literals import TRUE
from tests.circuit.passes.evaluation import (
    cases,
    every_fabric,
    random_literals,
    sum_of,
    sum_of_columns,
    value_of,
)


def random_terms(generator, inputs, largest):
    literals = random_literals(generator, inputs)
    return tuple((generator.randint(-largest, largest), literal) for literal in literals)


def test_digits_are_the_fewest_signed_powers_of_two():
    powers = [sign * 2**place for place in range(9) for sign in (1, -1)]
    fewest = {0: 0}
    for count in range(1, 6):
        for total in [total + power for total in fewest for power in powers]:
            fewest.setdefault(total, count)

    for weight in range(-200, 201):
        assert sum(signed_digits(weight)) == weight
        assert set(signed_digits(weight)) <= set(powers)
        assert len(signed_digits(weight)) == fewest[weight]


def test_digits_are_plain_binary_where_that_is_as_short():
    assert signed_digits(3) == (1, 2)
    assert signed_digits(7) == (-1, 8)


def test_the_columns_and_the_constant_add_up_to_the_sum():
    terms = (*random_terms(random.Random(5), 6, 100), (17, TRUE))
    heap = Heap(terms)
    for values in cases(Gates(6)):
        assert sum_of_columns(heap.columns, values) + heap.constant == sum_of(terms, values)


@every_fabric
def test_the_sign_is_right_for_every_threshold(fabric):
    terms = random_terms(random.Random(6), 6, 7)
    lowest = sum(min(weight, 0) for weight, _ in terms)
    highest = sum(max(weight, 0) for weight, _ in terms)
    gates = Gates(6)
    signs = {
        threshold: Heap((*terms, (-threshold, TRUE))).sign(gates, fabric)
        for threshold in range(lowest, highest + 2)
    }
    for values in cases(gates):
        total = sum_of(terms, values)
        for threshold, sign in signs.items():
            assert value_of(sign.literal, values) == (total >= threshold)


@every_fabric
def test_the_total_is_the_sum_in_binary(fabric):
    generator = random.Random(7)
    for inputs, largest in [(1, 9), (6, 100), (40, 1), (30, 7)]:
        terms = random_terms(generator, inputs, largest)
        span = sum(abs(weight) for weight, _ in terms)
        terms += ((3 - sum(min(weight, 0) for weight, _ in terms), TRUE),)
        gates = Gates(inputs)
        step = Heap(terms).total(gates, fabric, (span + 3).bit_length())
        for values in cases(gates, 64):
            assert sum_of(step.new, values) == sum_of(terms, values)
