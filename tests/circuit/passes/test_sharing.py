import random

import numpy as np
import pytest

from hwmad.circuit.passes import sharing
from hwmad.circuit.passes.heap import Heap
from hwmad.circuit.passes.sharing import likely_savings, share_counters
from hwmad.logic.gates import Gates
from tests.circuit.passes.evaluation import (
    FABRICS,
    cases,
    every_fabric,
    input_literals,
    sum_of,
    sum_of_columns,
)


def heaps_of(rows):
    return [Heap(tuple(zip(row, input_literals(len(row)), strict=True))) for row in rows]


def bit_count(heap):
    return sum(map(len, heap.columns))


def assert_sums_are_kept(gates, heaps):
    for values in cases(gates, 32):
        for heap in heaps:
            total = sum_of_columns(heap.columns, values) + heap.constant
            assert total == sum_of(heap.terms, values)


@every_fabric
def test_one_full_adder_serves_other_columns_and_complements(fabric):
    gates = Gates(3)
    heaps = heaps_of([[1, 1, -1], [4, 4, -4], [-2, -2, 2]])
    before = len(gates.gates)
    share_counters(gates, heaps, fabric)
    assert len(gates.gates) - before == 2
    assert [bit_count(heap) for heap in heaps] == [2, 2, 2]
    assert_sums_are_kept(gates, heaps)


@every_fabric
def test_bits_of_mixed_polarity_are_not_shared(fabric):
    heaps = heaps_of([[1, 1, 1], [1, 1, -1], [1, -1, 1]])
    share_counters(Gates(3), heaps, fabric)
    assert [bit_count(heap) for heap in heaps] == [3, 3, 3]


@every_fabric
@pytest.mark.parametrize("tiled", [False, True])
def test_a_dense_layer_loses_bits_and_keeps_its_sums(fabric, tiled, monkeypatch):
    if tiled:
        monkeypatch.setattr(sharing, "_TILE_HEAPS", 7)
        monkeypatch.setattr(sharing, "_TILE_WIRES", 13)
    generator = random.Random(8)
    heaps = heaps_of([generator.choices([-3, -1, 1, 2], k=24) for _ in range(12)])
    before = sum(map(bit_count, heaps))

    gates = Gates(24)
    share_counters(gates, heaps, fabric)
    assert sum(map(bit_count, heaps)) < 0.9 * before
    assert_sums_are_kept(gates, heaps)


def test_the_likely_savings_are_exact_for_one_group():
    # Five places use one full adder in place of five, and it is one cell of portable logic.
    signs = np.array([[1, 1, -1]] * 3 + [[-1, -1, 1]] * 2, dtype=np.int8)
    assert likely_savings(signs, FABRICS["generic"]) == pytest.approx((4, 4))
    assert likely_savings(np.eye(4, dtype=np.int8), FABRICS["generic"]) == (0, 0)
