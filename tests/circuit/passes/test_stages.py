import random
from itertools import product

import pytest

from hwmad import HwmadError
from hwmad.circuit.passes.stages import Timing, check_stages
from hwmad.logic.block import Block
from hwmad.logic.gates import Chain
from tests.circuit.passes.evaluation import FABRICS

FABRIC = FABRICS["ice40"]


def block_of(level, inputs, wire, links=0):
    """A table, or a chain of which only the length matters."""
    chains = (Chain(carry_in=0, links=(None,) * links, inverted=0),) if links else ()
    return Block(level=level, inputs=frozenset(inputs), outputs=(wire,), chains=chains)


def random_blocks(generator):
    """Six blocks, in order of level, that read the input wire 1 or each other."""
    levels = {1: 0}
    blocks = []
    for wire in range(2, 8):
        inputs = generator.choices(list(levels)[-3:], k=2)
        levels[wire] = 1 + max(levels[source] for source in inputs)
        blocks.append(block_of(levels[wire], inputs, wire, generator.choice([0, 0, 3, 9])))
    return sorted(blocks, key=lambda block: block.level)


def period_of(blocks, stages):
    """The longest path within a stage, or infinity if a block reads a later stage."""
    stage_of = {1: 0}
    finish = {1: 0}
    for block, stage in zip(blocks, stages, strict=True):
        if any(stage_of[wire] > stage for wire in block.inputs):
            return float("inf")
        start = max((finish[wire] for wire in block.inputs if stage_of[wire] == stage), default=0)
        places = sum(len(chain.links) + 1 for chain in block.chains)
        (wire,) = block.outputs
        stage_of[wire] = stage
        finish[wire] = start + FABRIC.table_delay + FABRIC.carry.delay * places
    return max(finish.values())


@pytest.mark.parametrize("count", [1, 2, 3])
def test_no_placement_of_the_registers_has_a_shorter_period(count):
    generator = random.Random(18)
    for _ in range(6):
        blocks = random_blocks(generator)
        best = min(period_of(blocks, stages) for stages in product(range(count), repeat=6))

        timing = Timing(blocks, FABRIC)
        period = timing.shortest_period(count)
        stages = timing.stages(period).tolist()
        assert period == pytest.approx(best, abs=0.011)
        assert max(stages) < count
        assert period_of(blocks, stages) <= period + 1e-6


def test_clocks_and_stages_of_six_tables_in_a_row():
    timing = Timing([block_of(level, [level], level + 1) for level in range(1, 7)], FABRIC)
    two_tables = 1000 / (2 * FABRIC.table_delay + FABRIC.register_delay)
    assert timing.fmax(3) == pytest.approx(two_tables, rel=0.01)
    assert timing.fewest_stages(two_tables) == 3
    assert timing.fewest_stages(two_tables + 1) == 6
    assert timing.fewest_stages(10_000) == timing.most_stages == 6


def test_a_circuit_without_logic_needs_one_stage():
    timing = Timing([], FABRIC)
    assert timing.most_stages == timing.fewest_stages(100) == 1
    assert timing.fmax(1) > 0


@pytest.mark.parametrize("stages", [-1, 257, 1.5])
def test_an_impossible_number_of_stages_is_refused(stages):
    with pytest.raises(HwmadError, match=f"from 0 to 256, not {stages}"):
        check_stages(stages)
