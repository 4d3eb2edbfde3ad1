import random

import pytest

from hwmad.circuit.passes import carry_counters, counters
from hwmad.circuit.passes.counters import Rounding
from hwmad.logic.gates import Gates
from hwmad.logic.literals import FALSE, TRUE
from tests.circuit.passes.evaluation import (
    FABRICS,
    cases,
    input_literals,
    random_columns,
    sum_of,
    sum_of_columns,
)

every_chain = pytest.mark.parametrize("family", ["ice40", "ecp5", "xc7"])


def fresh(heights):
    return Gates(sum(heights)), random_columns(random.Random(1), heights)


def weights_of(step):
    return [weight for weight, _ in step.new]


def assert_exact(gates, columns, step):
    for values in cases(gates):
        assert sum_of(step.new, values) == sum_of_columns(columns, values)
        assert sum_of(step.old, values) == sum_of_columns(columns, values)
        for reason, _ in step.because:
            assert sum_of(reason.old, values) == sum_of(reason.new, values)


@pytest.mark.parametrize(
    ("counter", "heights", "weights", "tables"),
    [
        (counters.full_adder_cascade, (5,), [1, 2, 2], 4),
        (counters.full_adder_cascade, (7,), [1, 2, 2, 2], 5),
        (counters.two_full_adders, (5,), [1, 2, 2], 3),
    ],
)
def test_counters_of_tables_keep_the_sum(counter, heights, weights, tables):
    gates, columns = fresh(heights)
    before = len(gates.gates)
    step = counter(gates, columns)
    assert_exact(gates, columns, step)
    assert weights_of(step) == weights
    assert len(gates.gates) - before == tables


SIX, FOUR_ONE, TWO = carry_counters.STRETCHES


@pytest.mark.parametrize(
    ("stretches", "heights"),
    [
        ([SIX], (6,)),
        ([SIX], (7,)),
        ([FOUR_ONE], (5, 1)),
        ([SIX, SIX], (7, 0, 6)),
        ([SIX, FOUR_ONE], (6, 0, 4, 1)),
        ([TWO, SIX, TWO], (3, 6, 0, 2)),
    ],
)
def test_counters_on_one_chain_keep_the_sum(stretches, heights):
    gates, columns = fresh(heights)
    step = carry_counters.chained_counter(gates, columns, stretches, FABRICS["xc7"].carry)
    assert_exact(gates, columns, step)
    (chain,) = gates.chains
    assert len(chain.links) == sum(len(stretch.takes) for stretch in stretches)
    assert weights_of(step) == [2**place for place in range(len(chain.links) + 1)]


@pytest.mark.parametrize("unary", [False, True])
def test_a_lookup_rounds_and_saturates(unary):
    gates, columns = fresh((4, 2))
    step = counters.lookup(gates, columns, Rounding(shift=1, offset=1, low=1, high=3), unary=unary)
    assert weights_of(step) == ([2, 2] if unary else [2, 4])
    for values in cases(gates):
        halved = (sum_of_columns(columns, values) + 1) // 2
        assert sum_of(step.new, values) == 2 * (min(max(halved, 1), 3) - 1)


def test_a_rounding_link_adds_its_last_bit_to_the_rounded_others():
    gates, columns = fresh((5, 1))
    rounding = Rounding(shift=1, offset=0, low=0, high=2)
    step = carry_counters.rounding_link(gates, columns, rounding, FABRICS["xc7"].carry)
    for values in cases(gates):
        assert sum_of(step.new, values) == sum_of_columns(columns, values) // 2 * 2


@every_chain
@pytest.mark.parametrize("heights", [(2, 2), (3, 2, 2), (3, 1, 2, 1), (2, 1, 1)])
def test_a_ripple_adder_adds(family, heights):
    gates, columns = fresh(heights)
    step = carry_counters.ripple(gates, columns, FABRICS[family].carry)
    assert_exact(gates, columns, step)
    assert weights_of(step) == [2**place for place in range(len(heights) + 1)]


@every_chain
def test_a_constant_one_at_either_end_of_an_adder_takes_no_link(family):
    gates = Gates(3)
    a, b, c = input_literals(3)
    columns = [[TRUE, a], [b, c], [TRUE], [FALSE, TRUE]]
    step = carry_counters.ripple(gates, columns, FABRICS[family].carry)
    assert_exact(gates, columns, step)
    assert [len(chain.links) for chain in gates.chains] == [1]


def test_an_adder_of_complements_is_inverted_to_save_inverters():
    gates = Gates(4)
    a, b, c, d = (literal + 1 for literal in input_literals(4))
    carry_counters.ripple(gates, [[a, b], [c, d]], FABRICS["ice40"].carry)
    (chain,) = gates.chains
    assert chain.inverted
    assert {bit for link in chain.links for bit in link.operands} == {a, b, c, d}
