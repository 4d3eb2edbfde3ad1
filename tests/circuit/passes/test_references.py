import numpy as np

from hwmad.circuit.passes.heap import signed_digits
from hwmad.circuit.passes.references import digit_counts, find_references, sparsest_shift
from hwmad.circuit.passes.sums import shared_heaps
from hwmad.logic.forms import Form
from hwmad.logic.gates import Gates
from tests.circuit.passes.evaluation import (
    cases,
    every_fabric,
    input_literals,
    sum_of,
    sum_of_columns,
)


def heap_bits(weights):
    return sum(len(signed_digits(weight)) for weight in np.ravel(weights).tolist())


def two_clusters():
    """Twelve rows, each one weight away from one of two rows or from its negative."""
    centres = np.random.default_rng(9).choice([-5, -3, 3, 5], (2, 30))
    rows = np.array([sign * centre for centre in centres for sign in (1, -1) * 3])
    return rows + np.eye(12, 30, dtype=np.int64)


def test_digit_counts_agree_with_the_digits():
    weights = range(-300, 301)
    assert digit_counts(np.array(weights)).tolist() == [
        len(signed_digits(weight)) for weight in weights
    ]


def test_the_sparsest_shift_is_the_best_of_the_weights():
    weights = np.random.default_rng(10).integers(-7, 8, (9, 20))
    candidates = {0, *weights.ravel().tolist()}
    for column, shift in zip(weights.T, sparsest_shift(weights), strict=True):
        assert heap_bits(column - shift) == min(heap_bits(column - value) for value in candidates)


def test_clusters_and_their_negatives_are_found():
    weights = two_clusters()
    found = find_references(weights)
    assert len(found.rows) == 2
    assert heap_bits(found.rests(weights)) == 12


def test_one_reference_halves_a_dense_binary_layer():
    weights = np.random.default_rng(11).choice([-1, 1], (16, 128))
    assert heap_bits(find_references(weights).rests(weights)) <= weights.size / 2


def test_a_sparse_layer_gets_no_reference():
    weights = np.eye(8, dtype=np.int64)
    found = find_references(weights)
    assert not found.signs.any()
    assert np.array_equal(found.rests(weights), weights)


@every_fabric
def test_heaps_that_use_references_keep_their_sums(fabric):
    sums = [tuple(zip(row, input_literals(30), strict=True)) for row in two_clusters().tolist()]
    gates = Gates(30)
    heaps = shared_heaps(gates, [Form.of(terms) for terms in sums], fabric)
    assert all(sum(map(len, heap.columns)) < 12 for heap in heaps)
    for values in cases(gates, 32):
        for heap, terms in zip(heaps, sums, strict=True):
            assert sum_of_columns(heap.columns, values) + heap.constant == sum_of(terms, values)
