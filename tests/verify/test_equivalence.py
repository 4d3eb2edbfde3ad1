"""The parts of the proof, on graphs that are built directly."""

import random
import time
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwmad.circuit.plan import plan
from hwmad.logic.literals import FALSE
from hwmad.verify.netlist.graph import Graph
from hwmad.verify.proof.equivalence import DifferenceError, Equivalence
from hwmad.verify.proof.matching import Matcher
from hwmad.verify.proof.probe import Function, Probe
from hwmad.verify.proof.sat import UndecidedError, satisfy
from tests.networks import random_model

ROWS = range(32)


def random_logic(chance):
    """A graph on five leaves, and each literal's truth table, worked out apart from the graph."""
    graph = Graph()
    tables = {FALSE: [0] * 32} | {
        leaf: [row >> k & 1 for row in ROWS] for k, leaf in enumerate(graph.leaves(5))
    }
    for _ in range(30):
        tables |= {literal ^ 1: [1 - bit for bit in table] for literal, table in tables.items()}
        pins = chance.choices(list(tables), k=3)
        table = [
            high if select else low
            for select, high, low in zip(*map(tables.get, pins), strict=True)
        ]
        assert tables.setdefault(graph.mux(*pins), table) == table
    return graph, tables | {
        literal ^ 1: [1 - bit for bit in table] for literal, table in tables.items()
    }


@given(st.integers(0, 10**6))
def test_the_solver_agrees_with_truth_tables(seed):
    graph, tables = random_logic(random.Random(seed))
    for literal in list(tables)[-6:]:
        witness = satisfy(graph, literal, 0)
        assert (witness is not None) == any(tables[literal])
        assert (
            witness is None
            or tables[literal][sum(bit << (leaf // 2 - 1) for leaf, bit in witness.items())]
        )


@given(st.integers(0, 10**6))
def test_every_net_that_is_matched_is_equal_even_where_the_inputs_depend_on_each_other(seed):
    chance = random.Random(seed)
    graph, tables = random_logic(chance)
    inputs, table = chance.choices(list(tables), k=3), chance.getrandbits(8)
    wanted = [
        table >> sum(tables[pin][row] << k for k, pin in enumerate(inputs)) & 1 for row in ROWS
    ]
    built = graph.lookup(table, inputs)
    found = Matcher(graph, range(len(graph.gates))).find(table, [[pin] for pin in inputs])
    assert built in found
    for literal in found:
        values = [
            graph.substitute([literal], {2 * k + 2: row >> k & 1 for k in range(5)})[0]
            for row in ROWS
        ]
        assert values == wanted


def test_the_solver_gives_up_at_its_deadline():
    graph = Graph()
    bits = graph.leaves(60)

    def count(bits):
        return reduce(lambda total, bit: graph.add(total, [FALSE] * 6, bit)[:-1], bits, [FALSE] * 6)

    with pytest.raises(UndecidedError):
        satisfy(graph, graph.differ(count(bits), count(random.Random(0).sample(bits, 60))), 0)


def test_a_fault_that_needs_forty_signs_of_a_deep_layer_is_traced_back_to_an_input():
    model = random_model((100, 48, 40, 12), seed=4)
    circuit, graph = plan(model), Graph()
    word = graph.leaves(100)
    planned = Probe(Function(graph, word, [FALSE] * 4), circuit).literal

    def signs(value):
        return (
            model.integer.trace(model.encoding.signals(model.encoding.unpack([value])))[1][0] >= 0
        ).tolist()

    rare = signs(random.Random(0).getrandbits(100))
    trigger = reduce(
        graph.both, (planned(circuit.units[1][unit]) ^ sign ^ 1 for unit, sign in enumerate(rare))
    )
    result = [graph.xor(planned(output), trigger) for output in circuit.outputs]
    with pytest.raises(DifferenceError) as difference:
        Equivalence(model, circuit, Function(graph, word, result), time.monotonic() + 60).prove()
    assert signs(difference.value.word) == rare
