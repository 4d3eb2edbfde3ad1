"""Pipelining: cut the blocks into stages of equal delay, by a model of each block's delay."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from hwmad.errors import HwmadError
from hwmad.logic.block import Block
from hwmad.logic.fabric import Fabric

MAX_STAGES = 256
_PRECISION = 0.01


def check_stages(stages: int) -> None:
    if stages not in range(MAX_STAGES + 1):
        raise HwmadError(f"the number of stages must be from 0 to {MAX_STAGES}, not {stages!r}")


def block_delay(block: Block, fabric: Fabric) -> float:
    """Nanoseconds from any input to any output."""
    if not block.chains or fabric.carry is None:
        return fabric.table_delay
    return fabric.table_delay + fabric.carry.delay * block.places


class Timing:
    """The blocks as arrays, a level at a time, so that many periods can be tried quickly."""

    def __init__(self, blocks: Sequence[Block], fabric: Fabric) -> None:
        self.register_delay = fabric.register_delay
        source = {wire: index for index, block in enumerate(blocks, 1) for wire in block.outputs}
        self.delays = np.array([0, *(block_delay(block, fabric) for block in blocks)])
        self.levels = []
        first = 1
        for _, group in groupby(blocks, key=lambda block: block.level):
            reads = [[0, *(source.get(wire, 0) for wire in block.inputs)] for block in group]
            starts = np.cumsum([0, *map(len, reads[:-1])])
            self.levels.append((slice(first, first + len(reads)), np.concatenate(reads), starts))
            first += len(reads)

    def stages(self, period: float) -> NDArray[np.int64]:
        """The stage of each block, with each as early as a period of logic allows."""
        stage, finish = np.zeros(len(self.delays), dtype=np.int64), np.zeros(len(self.delays))
        for level, reads, starts in self.levels:
            # Scaled like this, a later stage always outweighs a later time within one.
            latest = np.maximum.reduceat(stage[reads] * 2.0 + finish[reads], starts)
            stage[level] = latest // 2
            ready = latest % 2 + self.delays[level] / period
            late = ready > 1 + 1e-9
            stage[level] += late
            finish[level] = np.where(late, self.delays[level] / period, ready)
        return stage[1:]

    @cached_property
    def most_stages(self) -> int:
        """More than this many cannot shorten the period."""
        return int(self.stages(self.delays.max() or 1).max(initial=0)) + 1

    def fmax(self, count: int) -> float:
        """An estimate, in MHz, of the fastest clock with `count` stages."""
        return 1000 / (self.shortest_period(count) + self.register_delay)

    def fewest_stages(self, mhz: float) -> int:
        """An estimate of the stages that a clock needs, or `most_stages` if no number will do."""
        period = 1000 / mhz - self.register_delay
        return (
            self.most_stages
            if period <= self.delays.max()
            else int(self.stages(period).max(initial=0)) + 1
        )

    def shortest_period(self, count: int) -> float:
        """The least delay of logic between registers that `count` stages allow."""
        low, high = float(self.delays.max()), float(self.delays.max()) * len(self.levels)
        if low == 0 or self.stages(low).max() < count:
            return low or 1.0
        while high - low > _PRECISION:
            middle = (low + high) / 2
            low, high = (low, middle) if self.stages(middle).max() < count else (middle, high)
        return high
