"""What a core uses, and what its flip-flops add to that. Nothing here imports Amaranth."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise

from hwmad.arithmetic import ceil_div
from hwmad.circuit.circuit import Circuit
from hwmad.logic.fabric import Fabric


@dataclass(frozen=True, kw_only=True)
class Size:
    """What a core, or a part of one, uses. Sizes can be added.

    Attributes
    ----------
    cells
        Logic cells, including those that only hold a flip-flop.
    flip_flops
        Flip-flops.
    block_rams
        Block RAMs.
    """

    cells: int = 0
    flip_flops: int = 0
    block_rams: int = 0

    def __add__(self, other: "Size") -> "Size":
        return Size(
            cells=self.cells + other.cells,
            flip_flops=self.flip_flops + other.flip_flops,
            block_rams=self.block_rams + other.block_rams,
        )


def pipeline_size(circuit: Circuit) -> Size:
    """The registers that carry each wire of a `circuit` to the stages that read it."""
    reading_stages = defaultdict(set)
    for block, stage in zip(circuit.blocks, circuit.block_stages, strict=True):
        for wire in block.inputs:
            reading_stages[wire].add(stage)

    delays = []
    beside_their_table = 0
    for wire, lifetime in circuit.lifetimes.items():
        if not lifetime:
            continue
        # Between two stages that read the wire, its registers are a plain delay line.
        taps = sorted({lifetime.start, *reading_stages[wire], lifetime.stop})
        delays += [later - earlier for earlier, later in pairwise(taps)]

        # A flip-flop shares the cell of the table before it, if nothing else reads that table.
        follows_a_table = wire > circuit.input_width
        if follows_a_table and lifetime.start not in reading_stages[wire]:
            beside_their_table += 1

    cells = lone_flip_flop_cells(sum(delays) - beside_their_table, circuit.fabric)
    return delays_size(delays, circuit.fabric) + Size(cells=cells)


def delays_size(lengths: list[int], fabric: Fabric) -> Size:
    """Delays of these `lengths`. A long one is one shift-register LUT, if the `fabric` has any."""
    shortest = fabric.shortest_shift_lut
    in_luts = [length for length in lengths if shortest and length >= shortest]
    return Size(cells=len(in_luts), flip_flops=sum(lengths) - sum(in_luts))


def lone_flip_flop_cells(flip_flops: int, fabric: Fabric) -> int:
    """The cells of a `fabric` that are taken by `flip_flops` that follow no table of their own."""
    return flip_flops if fabric.flip_flop_takes_cell else 0


def with_room_for_flip_flops(size: Size, fabric: Fabric) -> Size:
    """The `size`, with at least as many cells as it takes the `fabric` to hold its flip-flops."""
    if not fabric.flip_flops_a_cell:
        return size
    least_cells = ceil_div(size.flip_flops, fabric.flip_flops_a_cell)
    return replace(size, cells=max(size.cells, least_cells))
