import random

from hwmad.circuit.passes.moves import moves
from hwmad.circuit.passes.shape import Shape
from hwmad.logic.gates import Gates
from tests.circuit.passes.evaluation import (
    cases,
    every_fabric,
    random_columns,
    sum_of,
    sum_of_columns,
)

HEIGHTS = [(1, 2), (3, 1), (5, 0, 1), (2, 2, 1), (5, 2), (7, 1), (7, 0, 6), (4, 1, 6)]


def built(move):
    """Build a move on inputs of its own. Check that it gives the bits which it promises."""
    gates = Gates(sum(move.takes))
    columns = random_columns(random.Random(2), move.takes)
    if move.then:
        lowest, next_column = columns
        total, *carries = (bit for _, bit in move.build(gates, [lowest]).new)
        second_half = move.then(gates, [carries + next_column])
        new = [(1, total), *((2 * weight, bit) for weight, bit in second_half.new)]
    else:
        new = move.build(gates, columns).new
    promised = [2**place for place, count in enumerate(move.gives) for _ in range(count)]
    assert sorted(weight for weight, _ in new) == promised
    return {(sum_of_columns(columns, values), sum_of(new, values)) for values in cases(gates)}


def sums_left(heights, takes):
    """Every sum that the bits which a move leaves can have."""
    sums = {0}
    for place, height in enumerate(heights):
        left = height - (takes[place] if place < len(takes) else 0)
        assert left >= 0
        sums = {total + count * 2**place for total in sums for count in range(left + 1)}
    return sums


@every_fabric
def test_every_move_for_a_sum_is_exact(fabric):
    for heights in HEIGHTS[1:]:
        offered = list(moves(Shape(heights, None, 4), fabric))
        assert offered
        for move in offered:
            assert move.constant is None
            assert sums_left(heights, move.takes)
            assert all(before == after for before, after in built(move))


@every_fabric
def test_every_move_for_a_sign_keeps_the_comparison(fabric):
    outcomes = {}
    for heights in HEIGHTS:
        for threshold in range(1, Shape(heights, None).total + 1):
            for move in moves(Shape(heights, threshold), fabric):
                if move not in outcomes:
                    outcomes[move] = built(move)
                new_threshold = threshold + (move.constant or 0)
                for rest in sums_left(heights, move.takes):
                    for before, after in outcomes[move]:
                        assert (before + rest >= threshold) == (after + rest >= new_threshold)
    assert any(move.constant for move in outcomes)


@every_fabric
def test_a_sum_bit_that_cannot_matter_is_not_built(fabric):
    (move,) = (move for move in moves(Shape((3, 1), 4), fabric) if move.takes == (3,))
    assert (move.gives, move.cost) == ((0, 1), 1)
