import random
from itertools import compress, product

from hwmad.circuit.passes.heap import signed_digits
from hwmad.circuit.passes.shrink import shrink


def truth_table(weights, threshold):
    rows = product((0, 1), repeat=len(weights))
    return [sum(compress(weights, row)) >= threshold for row in rows]


def heap_bits(weights):
    return sum(len(signed_digits(weight)) for weight in weights)


def test_a_majority_in_disguise_gets_weights_of_one():
    assert shrink((9, 10, 11), 19) == ((1, 1, 1), 2)


def test_an_input_that_never_matters_gets_no_weight():
    assert shrink((1, 50, 51), 100) == ((0, 1, 1), 2)


def test_the_function_is_kept_and_the_heap_gets_smaller():
    generator = random.Random(12)
    before = after = 0
    for _ in range(60):
        weights = tuple(generator.randint(1, 127) for _ in range(generator.randint(1, 8)))
        threshold = generator.randint(1, sum(weights))
        smaller = shrink(weights, threshold)
        assert truth_table(*smaller) == truth_table(weights, threshold)
        assert heap_bits(smaller.weights) <= heap_bits(weights)
        before += heap_bits(weights)
        after += heap_bits(smaller.weights)
    assert after < 0.6 * before
