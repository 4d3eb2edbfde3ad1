import random
from itertools import compress

import pytest

from hwmad.circuit.passes.decompose import build_split, decompose
from hwmad.logic.gates import Gates
from tests.circuit.passes.evaluation import (
    FABRICS,
    bits_of,
    every_fabric,
    input_literals,
    value_of,
    wire_values,
)


def table_of(function, inputs):
    return sum(function(bits_of(row, inputs)) << row for row in range(2**inputs))


def checked_split(table, inputs, fabric):
    """Decompose a table, and check the gates on every row."""
    split = decompose(table, inputs, fabric)
    gates = Gates(inputs)
    (result,) = build_split(gates, split, input_literals(inputs))
    assert max(len(sources) for sources, _ in gates.gates) <= fabric.table_inputs
    for row in range(2**inputs):
        assert value_of(result, wire_values(gates, row)) == (table >> row) & 1
    return split


@pytest.mark.parametrize(
    ("family", "inputs", "cells"), [("ice40", 4, 1), ("ice40", 7, 2), ("xc7", 11, 2)]
)
def test_parity_takes_the_fewest_tables(family, inputs, cells):
    table = table_of(lambda bits: sum(bits) % 2, inputs)
    assert checked_split(table, inputs, FABRICS[family]).cost == cells


def test_a_bound_set_of_scattered_inputs_is_found():
    def function(bits):
        inner = bits[0] & (bits[2] ^ (bits[4] | bits[6]))
        return bits[1] if inner else bits[3] ^ bits[5]

    split = checked_split(table_of(function, 7), 7, FABRICS["ice40"])
    assert (split.bound, split.cost) == ((0, 2, 4, 6), 2)


@every_fabric
def test_threshold_functions_are_kept(fabric):
    generator = random.Random(13)
    inputs = fabric.table_inputs + 2
    for _ in range(5):
        weights = sorted(generator.choices([1, 2], k=inputs))
        threshold = generator.randint(2, sum(weights) - 1)
        table = sum(
            (sum(compress(weights, bits_of(row, inputs))) >= threshold) << row
            for row in range(2**inputs)
        )
        assert checked_split(table, inputs, fabric).rest is not None


def test_a_random_function_does_not_split():
    assert decompose(random.Random(14).getrandbits(2**8), 8, FABRICS["ice40"]) is None
