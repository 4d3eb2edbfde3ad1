"""Layers, dense and sparse, against plain Python integers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array, csr_array

from hwmad import HwmadError, Layer, Network


def test_a_sparse_layer_is_stored_in_canonical_form():
    # Out of order, with a stored zero, a repeat that adds up, and a repeat that cancels.
    entries = [(1, 3, 2), (1, 0, -1), (0, 2, 0), (1, 3, 1), (2, 1, 4), (2, 1, -4)]
    units, inputs, weights = zip(*entries, strict=True)
    layer = Layer(coo_array((weights, (units, inputs)), shape=(3, 4)), [0, 1, 2])

    rows = [[part.tolist() for part in layer.row(unit)] for unit in range(3)]
    assert rows == [[[], []], [[0, 3], [-1, 3]], [[], []]]
    assert layer.weights.tolist() == [[0, 0, 0, 0], [-1, 0, 0, 3], [0, 0, 0, 0]]
    assert layer.weight_bits == 3


def test_a_layer_keeps_a_read_only_copy():
    given_weights = csr_array(np.array([[1, 0], [0, 2]]))
    layer = Layer(given_weights, [0, 0])
    given_weights.data[0] = 7
    given_weights.indices[0] = 1

    assert layer.weights.tolist() == [[1, 0], [0, 2]]
    with pytest.raises(ValueError, match="read-only"):
        layer.row(0)[1][0] = 5


def test_a_huge_unsigned_weight_does_not_wrap_round():
    with pytest.raises(HwmadError, match="past the limit of 24"):
        Layer(np.array([[2**64 - 1]], np.uint64), [0])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    reach=st.sampled_from([3, 126, 127, 128, 32766, 32767, 32768, 2**24 - 2]),
    inputs=st.sampled_from([3, 2000]),
    bias=st.sampled_from([-(2**40), -2, -1, 0, 1, 2**40]),
    polarity=st.sampled_from([-1, 1]),
)
def test_sums_and_signs_are_exact_at_the_ends_of_every_number_type(reach, inputs, bias, polarity):
    row = [reach // 2, reach - reach // 2 - 1, 1]
    weights = np.zeros((3, inputs), int)
    weights[:, :3] = row
    biases = [polarity * reach + bias, bias, 0]
    signals = np.ones((8, inputs), np.int8)
    signals[:, :3] = [[1 if word >> bit & 1 else -1 for bit in range(3)] for word in range(8)]

    products = [sum(w * x for w, x in zip(row, xs[:3], strict=True)) for xs in signals.tolist()]
    wanted = np.array([[product + each for each in biases] for product in products])
    layer = Layer(csr_array(weights), biases)
    assert (layer.sums(signals) == wanted).all()
    assert (layer.signs(signals) == np.where(wanted >= 0, 1, -1)).all()


def test_a_network_too_large_to_be_dense_decides_rows_in_blocks():
    units = 300_000
    copies = csr_array((np.ones(units, int), np.arange(units) % 2, np.arange(units + 1)))
    chain = csr_array((np.ones(units, int), np.arange(units), np.arange(units + 1)))
    zeros = np.zeros(units, int)
    layers = (Layer(copies, zeros), Layer(chain, zeros), Layer(copies.T, [0, 0]))
    signals = np.random.default_rng(0).choice(np.array([-1, 1], np.int8), (40, 2))

    assert (Network(layers, "sign").decide(signals) == (signals > 0)).all()
