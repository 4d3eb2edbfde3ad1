import random
from collections import Counter

import pytest

from hwmad.circuit.passes.search import cheapest
from hwmad.circuit.passes.shape import Shape
from tests.circuit.passes.evaluation import FABRICS, every_fabric


def replay(shape, plan):
    """The heights and the threshold after a plan, which must never take a bit that is not there."""
    heights = Counter(dict(enumerate(shape.heights)))
    threshold = shape.threshold
    for column, move in plan.moves:
        heights.subtract(dict(enumerate(move.takes, column)))
        assert min(heights.values()) >= 0
        heights.update(dict(enumerate(move.gives, column)))
        if move.constant:
            threshold += move.constant * 2**column
    return heights, threshold


def random_heights(generator):
    return tuple(generator.randint(1, 30) for _ in range(generator.randint(1, 4)))


@every_fabric
def test_a_plan_for_a_sum_leaves_one_bit_in_each_column(fabric):
    generator = random.Random(3)
    for _ in range(8):
        heights = random_heights(generator)
        width = Shape(heights, None).total.bit_length()
        shape = Shape(heights, None, width)
        plan = cheapest(shape, fabric)
        left, _ = replay(shape, plan)
        assert [left[column] for column in range(width)] == [1] * width
        assert plan.cost == pytest.approx(sum(move.cost for _, move in plan.moves))


@every_fabric
def test_a_plan_for_a_sign_leaves_one_bit_that_decides(fabric):
    generator = random.Random(4)
    for _ in range(8):
        heights = random_heights(generator)
        shape = Shape(heights, generator.randint(1, Shape(heights, None).total))
        left, threshold = replay(shape, cheapest(shape, fabric))
        (column,) = left.elements()
        assert 0 < threshold <= 2**column


@pytest.mark.parametrize("bits", [3, 7, 15, 63])
def test_portable_logic_counts_with_the_fewest_full_adders(bits):
    # A full adder removes one bit, and nothing removes more.
    width = bits.bit_length()
    assert cheapest(Shape((bits,), None, width), FABRICS["generic"]).cost == bits - width


@every_fabric
def test_a_low_threshold_costs_less_than_the_sum_and_a_constant_nothing(fabric):
    whole_sum = cheapest(Shape((31,), None, 5), fabric).cost
    assert 0 < cheapest(Shape((31,), 2), fabric).cost < whole_sum
    assert cheapest(Shape((31,), 0), fabric).moves == ()
    assert cheapest(Shape((31,), 32), fabric).moves == ()


def test_trimming_drops_finished_columns_and_rounds_the_threshold_up():
    assert Shape((0, 0, 3, 1, 0), 5).trimmed() == (Shape((3, 1), 2), 2)
    assert Shape((1, 0, 2, 1, 4), None, 4).trimmed() == (Shape((2, 1), None, 2), 2)
