from hypothesis import given, settings
from hypothesis import strategies as st

from hwmad.circuit.passes.pairing import pair_tables
from hwmad.logic.block import Block

INPUTS = 8


def blocks_of(*inputs):
    """A table for each set of inputs. Wires below INPUTS are free, and tables drive the next."""
    return [
        Block(level=0, inputs=frozenset(read), outputs=(wire,), tables={wire: frozenset(read)})
        for wire, read in enumerate(inputs, INPUTS)
    ]


def wires_by_cell(blocks, may_wait=frozenset()):
    return [[block.outputs[0] for block in cell] for cell in pair_tables(blocks, 5, may_wait)]


@st.composite
def circuits(draw):
    wires = range(INPUTS, INPUTS + draw(st.integers(1, 25)))
    return blocks_of(*(draw(st.sets(st.integers(0, wire - 1), max_size=6)) for wire in wires))


@settings(max_examples=100)
@given(circuits(), st.booleans())
def test_every_table_is_in_one_cell_that_fits_and_reads_only_earlier_cells(blocks, all_may_wait):
    may_wait = {block.outputs[0] for block in blocks if all_may_wait}
    ready = list(range(INPUTS))
    for cell in pair_tables(blocks, 5, may_wait):
        inputs = frozenset().union(*(block.inputs for block in cell))
        assert len(inputs) <= {1: 6, 2: 5}[len(cell)]
        assert inputs <= set(ready)
        ready += [block.outputs[0] for block in cell]
    assert sorted(ready) == list(range(INPUTS + len(blocks)))


def test_a_wide_table_gets_the_partner_that_a_narrow_one_would_take():
    blocks = blocks_of({0, 1}, {0, 1, 2}, {0, 1, 2, 3, 4}, {5, 6, 7})
    assert sorted(wires_by_cell(blocks)) == [[8, 11], [9, 10]]


def test_a_table_on_the_longest_path_waits_only_if_it_may():
    wide = [{0, 1, 2, 3, 4, 5}, {8, 3, 4, 5, 6, 7}]
    blocks = blocks_of({0, 1, 2}, *wide, {0, 1, 2, 9})
    assert [8, 11] not in wires_by_cell(blocks)
    assert [8, 11] in wires_by_cell(blocks, may_wait={8, 11})
