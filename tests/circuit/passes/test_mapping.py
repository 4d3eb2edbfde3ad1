import random

import pytest

from hwmad.circuit.passes.carry_counters import ripple
from hwmad.circuit.passes.heap import Heap
from hwmad.circuit.passes.mapping import map_blocks
from hwmad.logic.gates import Gates
from tests.circuit.passes.evaluation import FABRICS, cases, every_fabric, input_literals

AND2, XOR2, XOR3, MAJORITY = 0x8, 0x6, 0x96, 0xE8


def wires(literals):
    return {literal // 2 for literal in literals}


def mapped(gates, outputs, family, clocked=False):
    return map_blocks(gates, outputs, FABRICS[family], clocked=clocked)


@every_fabric
def test_each_block_fits_its_cell_and_is_a_function_of_earlier_ones(fabric):
    generator = random.Random(17)
    gates = Gates(8)
    terms = tuple((generator.randint(1, 200), literal) for literal in input_literals(8))
    outputs = [bit for _, bit in Heap(terms).total(gates, fabric, 11).new]
    every_case = cases(gates)

    levels = dict.fromkeys(range(9), 0)
    for block in map_blocks(gates, outputs, fabric, clocked=False):
        assert block.level == 1 + max(levels[wire] for wire in block.inputs)
        assert levels.keys().isdisjoint(block.outputs)
        levels.update(dict.fromkeys(block.outputs, block.level))

        if not block.chains:
            most_inputs = {1: fabric.table_inputs, 2: fabric.paired_inputs}[len(block.tables)]
            assert len(block.inputs) <= most_inputs

        results = {}
        for values in every_case:
            result = [values[wire] for wire in block.outputs]
            assert (
                results.setdefault(tuple(values[wire] for wire in block.inputs), result) == result
            )
    assert wires(outputs) <= levels.keys()


def test_unread_gates_and_links_are_dropped():
    gates = Gates(6)
    a, b, c, d, e, f = input_literals(6)
    gates.gate(AND2, a, f)
    step = ripple(gates, [[a, b], [c, d], [e, f]], FABRICS["xc7"].carry)
    _, second_bit = step.new[1]
    (block,) = mapped(gates, [second_bit], "xc7")
    assert [len(chain.links) for chain in block.chains] == [2]
    assert block.inputs == wires([a, b, c, d])


@pytest.mark.parametrize(("family", "cells"), [("xc7", 1), ("ice40", 2), ("generic", 2)])
def test_a_table_merges_into_a_reader_that_has_room(family, cells):
    gates = Gates(5)
    a, b, c, d, e = input_literals(5)
    output = gates.gate(MAJORITY, gates.gate(XOR3, a, b, c), d, e)
    assert len(mapped(gates, [output], family)) == cells


def test_an_output_is_not_merged_away():
    gates = Gates(3)
    a, b, c = input_literals(3)
    inner = gates.gate(XOR2, a, b)
    outputs = [inner, gates.gate(AND2, inner, c)]
    blocks = mapped(gates, outputs, "ice40")
    assert {wire for block in blocks for wire in block.outputs} == wires(outputs)


@pytest.mark.parametrize(("family", "cells"), [("xc7", 2), ("generic", 3), ("ice40", 4)])
def test_tables_pair_up_where_a_cell_has_two_outputs(family, cells):
    gates = Gates(8)
    a, b, c, d, e, f, g, h = input_literals(8)
    full_adder = [gates.gate(XOR3, a, b, c), gates.gate(MAJORITY, a, b, c)]
    overlapping = [gates.gate(XOR3, d, e, f), gates.gate(XOR3, f, g, h)]
    assert len(mapped(gates, full_adder + overlapping, family)) == cells


@pytest.mark.parametrize(
    ("family", "clocked", "joined"),
    [("ecp5", False, [10]), ("ecp5", True, [8, 2]), ("ice40", False, [1] * 10)],
)
def test_chains_are_joined_up_to_the_limit_of_the_family(family, clocked, joined):
    gates = Gates(40)
    literals = input_literals(40)
    outputs = []
    for start in range(0, 40, 4):
        a, b, c, d = literals[start : start + 4]
        step = ripple(gates, [[a, b], [c, d]], FABRICS[family].carry)
        outputs += [bit for _, bit in step.new]
    assert [len(block.chains) for block in mapped(gates, outputs, family, clocked)] == joined
