"""The parts of the proof, on graphs that are built directly."""

import random
import time
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwmad.circuit.plan import plan
from hwmad.logic.literals import FALSE, literal_of, negate, wire_of
from hwmad.verify.netlist.graph import Graph
from hwmad.verify.proof.equivalence import Equivalence
from hwmad.verify.proof.matching import Matcher
from hwmad.verify.proof.miter import DifferenceError, Function, Miter
from hwmad.verify.proof.sat import ONE_TURN, UndecidedError, satisfy
from tests.networks import random_model

LEAVES = 5
ROWS = range(2**LEAVES)
"""The rows of a truth table. Bit k of a row is the value of leaf k, which is net k + 1."""


def bit(number, place):
    return (number >> place) & 1


def with_complements(tables):
    return tables | {
        negate(literal): [1 - value for value in table] for literal, table in tables.items()
    }


def random_logic(rng):
    """A graph on five leaves, and each literal's truth table, worked out apart from the graph."""
    graph = Graph()
    tables = {FALSE: [0] * len(ROWS)}
    for place, leaf in enumerate(graph.leaves(LEAVES)):
        tables[leaf] = [bit(row, place) for row in ROWS]
    for _ in range(30):
        tables = with_complements(tables)
        pins = rng.choices(list(tables), k=3)
        select, high, low = (tables[pin] for pin in pins)
        table = [high[row] if select[row] else low[row] for row in ROWS]
        assert tables.setdefault(graph.mux(*pins), table) == table
    return graph, with_complements(tables)


@given(st.integers(0, 10**6))
def test_the_solver_agrees_with_truth_tables(seed):
    graph, tables = random_logic(random.Random(seed))
    for literal in list(tables)[-6:]:
        witness = satisfy(graph, literal, ONE_TURN)
        assert (witness is not None) == any(tables[literal])
        if witness is not None:
            row = sum(value << (wire_of(leaf) - 1) for leaf, value in witness.items())
            assert tables[literal][row]


@given(st.integers(0, 10**6))
def test_every_net_that_is_matched_is_equal_even_where_the_inputs_depend_on_each_other(seed):
    rng = random.Random(seed)
    graph, tables = random_logic(rng)
    inputs = rng.choices(list(tables), k=3)
    table = rng.getrandbits(8)
    addresses = [sum(tables[pin][row] << k for k, pin in enumerate(inputs)) for row in ROWS]
    wanted = [bit(table, address) for address in addresses]

    built = graph.lookup(table, inputs)
    found = Matcher(graph, range(len(graph.gates))).find(table, [[pin] for pin in inputs])
    assert built in found
    for row in ROWS:
        leaves = {literal_of(place + 1): bit(row, place) for place in range(LEAVES)}
        assert graph.substitute(found, leaves) == [wanted[row]] * len(found)


def test_the_solver_gives_up_at_its_deadline():
    graph = Graph()
    zero = [FALSE] * 6

    def count_ones(bits):
        total = zero
        for one in bits:
            total = graph.add(total, zero, carry=one)
        return total

    bits = graph.leaves(60)
    shuffled = random.Random(0).sample(bits, 60)
    with pytest.raises(UndecidedError):
        satisfy(graph, graph.differ(count_ones(bits), count_ones(shuffled)), ONE_TURN)


def test_a_fault_that_needs_forty_signs_of_a_deep_layer_is_traced_back_to_an_input():
    model = random_model((100, 48, 40, 12), seed=4)
    circuit = plan(model)
    graph = Graph()
    word = graph.leaves(100)
    planned = Miter(Function(graph=graph, word=word, result=[FALSE] * 4), circuit).literal

    def deep_signs(value):
        signals = model.encoding.signals(model.encoding.unpack([value]))
        (sums,) = model.integer.trace(signals)[1]
        return (sums >= 0).tolist()

    # The result is inverted whenever the layer has this one pattern of signs.
    rare = deep_signs(random.Random(0).getrandbits(100))
    agreements = (
        planned(sign) if is_high else negate(planned(sign))
        for sign, is_high in zip(circuit.units[1], rare, strict=True)
    )
    trigger = reduce(graph.both, agreements)
    result = [graph.xor(planned(output), trigger) for output in circuit.outputs]

    faulty = Function(graph=graph, word=word, result=result)
    with pytest.raises(DifferenceError) as difference:
        Equivalence(model, circuit, faulty, time.monotonic() + 60).prove()
    assert deep_signs(difference.value.word) == rare
