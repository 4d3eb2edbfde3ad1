"""Additions that are kept whole, against Python's integers."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st

from hwmad.logic.literals import negate
from hwmad.verify.netlist.graph import constant, resized
from hwmad.verify.netlist.sums import SumGraph

INPUTS = 5


def weighted(graph, leaf, weight, width):
    return graph.choose(leaf, constant(weight, width), constant(-weight, width))


def added(graph, words):
    total, *rest = words
    for word in rest:
        total = graph.add(total, word)
    return total


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_sums_of_sums_are_right_at_any_width_even_where_they_overflow(seed):
    """Each word is followed in plain integers, as its unsigned value on every input."""
    rng = random.Random(seed)
    graph = SumGraph()
    leaves = graph.leaves(INPUTS)
    rows = range(2**INPUTS)
    words = [(leaves, list(rows)), (constant(5, 4), [5] * len(rows))]
    words += [([leaf], [row >> at & 1 for row in rows]) for at, leaf in enumerate(leaves)]

    def operand(width):
        bits, values = rng.choice(words)
        dropped = rng.choice([0, 0, rng.randrange(len(bits))])
        bits, values = bits[dropped:], [value >> dropped for value in values]
        signed = rng.random() < 0.7
        if signed:
            values = [value - 2 * (value & 2 ** (len(bits) - 1)) for value in values]
        if rng.random() < 0.3:
            return [negate(bit) for bit in resized(bits, width, signed=signed)], [
                ~v for v in values
            ]
        return resized(bits, width, signed=signed), values

    for _ in range(12):
        width = rng.randint(1, 9)
        (these, firsts), (those, seconds) = operand(width), operand(width)
        carry = rng.getrandbits(1)
        totals = [(a + b + carry) % 2**width for a, b in zip(firsts, seconds, strict=True)]
        words.append((graph.add(these, those, carry), totals))

    # Some inputs are fixed first, so that sums are also copied while they are still symbolic.
    for row in rows:
        values = list(zip(leaves, constant(row, INPUTS), strict=True))
        for bits, totals in words:
            assert set(graph.support(bits)) <= set(leaves)
            partly = graph.substitute(bits, dict(values[:2]))
            assert graph.substitute(partly, dict(values[2:])) == constant(totals[row], len(bits))


def test_the_order_of_the_terms_makes_no_difference_but_an_overflow_does():
    graph = SumGraph()
    weights = dict(zip(graph.leaves(40), range(1, 41), strict=True))

    def total(width, seed):
        terms = [weighted(graph, leaf, weight, width) for leaf, weight in weights.items()]
        random.Random(seed).shuffle(terms)
        parts = [added(graph, terms[:25]), added(graph, terms[25:])]
        return resized(added(graph, parts), 16, signed=True)

    # The sum lies within ±820, and so needs 11 bits.
    assert total(11, seed=1) == total(14, seed=2) != total(10, seed=1)
    assert graph.support(total(11, seed=1)[-1:]) == list(weights)
