"""Pipelining: decide between which blocks the registers go.

Placing a given number of ranks of registers for the shortest clock period is a case of retiming.
The circuit has no loops, so a simple method solves it for the delay model used here:

- For a given period, go through the blocks in order, and put each in the earliest stage that it
  can finish in. That is the stage of its latest input or, if too little of the period is left
  there, the next one. No placement with that period has fewer stages.
- For a given number of stages, find the shortest such period by bisection.

A wire then gets a register at the end of each stage between its driver and its last reader. The
number of registers is not minimised. All times are in nanoseconds.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.errors import HwmadError
from hwmad.logic.block import Block
from hwmad.logic.fabric import Fabric

MAX_STAGES = 256

_PERIOD_PRECISION = 0.01
"""The bisection stops when it knows the period to within this."""

_ROUNDING_ALLOWANCE = 1e-9
"""A path that fills the period exactly must still fit, in spite of floating-point error."""


def check_stages(stages: int) -> None:
    """Raise HwmadError unless a core can have this many `stages`."""
    if stages not in range(MAX_STAGES + 1):
        raise HwmadError(f"the number of stages must be from 0 to {MAX_STAGES}, not {stages!r}")


def block_delay(block: Block, fabric: Fabric) -> float:
    """The time from any input of a `block` to any of its outputs, in this `fabric`."""
    if not block.chains or fabric.carry is None:
        return fabric.table_delay
    return fabric.table_delay + fabric.carry.delay * block.places


class _Level(NamedTuple):
    """The blocks of one level, which do not depend on each other, and so are timed together.

    Attributes
    ----------
    blocks
        Their numbers.
    sources
        The numbers of the blocks that the first one reads, then those that the second reads, and
        so on.
    starts
        Where each block's part of `sources` begins.
    """

    blocks: slice
    sources: NDArray[np.int64]
    starts: NDArray[np.int64]


class Timing:
    """A circuit's delay model, held in arrays so that many periods can be tried quickly.

    A *period* here is the time for the logic of one stage. The clock's is `register_delay` longer.

    Parameters
    ----------
    blocks
        The circuit's blocks, in rising order of level.
    fabric
        The family's cells.

    Attributes
    ----------
    register_delay
        The time that a register takes from each clock period.
    delays
        The delay of each block, numbered from 1. Item 0 stands for the circuit's inputs, and is 0.
    """

    def __init__(self, blocks: Sequence[Block], fabric: Fabric) -> None:
        self.register_delay = fabric.register_delay
        self.delays = np.array([0, *(block_delay(block, fabric) for block in blocks)])

        driver = {wire: number for number, block in enumerate(blocks, 1) for wire in block.outputs}
        self._levels: list[_Level] = []
        first = 1
        for _, group in groupby(blocks, key=lambda block: block.level):
            # Each list begins with item 0, because `reduceat` cannot handle an empty one.
            sources = [[0, *(driver.get(wire, 0) for wire in block.inputs)] for block in group]
            level = _Level(
                blocks=slice(first, first + len(sources)),
                sources=np.concatenate(sources),
                starts=np.cumsum([0, *map(len, sources[:-1])]),
            )
            self._levels.append(level)
            first += len(sources)

    def stages(self, period: float) -> NDArray[np.int64]:
        """The earliest stage of each block, from 0, for a `period` that fits the slowest block."""
        stage = np.zeros(len(self.delays), dtype=np.int64)
        # When each block's outputs are ready within its stage, as a fraction of the period.
        finish = np.zeros(len(self.delays))

        for blocks, sources, starts in self._levels:
            # A fraction is at most 1, so `2 * stage + fraction` orders arrivals by their stage
            # first. One maximum then finds both parts for each block's latest input.
            arrivals = stage[sources] * 2.0 + finish[sources]
            latest = np.maximum.reduceat(arrivals, starts)
            input_stage = latest // 2
            input_time = latest % 2

            # A block that would overrun the period starts the next stage instead.
            delay = self.delays[blocks] / period
            overruns = input_time + delay > 1 + _ROUNDING_ALLOWANCE
            stage[blocks] = np.where(overruns, input_stage + 1, input_stage)
            finish[blocks] = np.where(overruns, delay, input_time + delay)
        return stage[1:]

    @cached_property
    def most_stages(self) -> int:
        """The stages at which the slowest block sets the period, so that more cannot help."""
        return self._stage_count(self.delays.max() or 1)

    def fmax(self, count: int) -> float:
        """An estimate, in MHz, of the fastest clock with `count` stages."""
        return 1000 / (self.shortest_period(count) + self.register_delay)

    def fewest_stages(self, mhz: float) -> int:
        """An estimate of the stages that a clock of `mhz` needs, or `most_stages` if none do."""
        period = 1000 / mhz - self.register_delay
        if period <= self.delays.max():
            return self.most_stages
        return self._stage_count(period)

    def shortest_period(self, count: int) -> float:
        """The shortest period with which the circuit fits in `count` stages."""
        slowest_block = float(self.delays.max())
        if slowest_block == 0:
            return 1.0  # There is no logic, so any period will do.
        if self._stage_count(slowest_block) <= count:
            return slowest_block

        too_short = slowest_block
        enough = slowest_block * len(self._levels)
        while enough - too_short > _PERIOD_PRECISION:
            middle = (too_short + enough) / 2
            if self._stage_count(middle) <= count:
                enough = middle
            else:
                too_short = middle
        return enough

    def _stage_count(self, period: float) -> int:
        return int(self.stages(period).max(initial=0)) + 1
