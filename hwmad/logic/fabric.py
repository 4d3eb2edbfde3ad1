"""What the planner knows about a kind of FPGA. Each one is described in its own file in `targets/`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from hwmad.logic.block import Block
    from hwmad.logic.nets import Nets, Primitive


@dataclass(frozen=True, eq=False)
class Carry:
    """A family's carry chain. A link costs one cell."""

    entry_cost: float
    """Cells for bringing a carry into a chain."""
    exit_cost: float
    """Cells for taking its last carry out."""
    delay: float
    """Nanoseconds for each place."""
    packing: tuple[int, int] = (1, 1)
    """How many places may be strung together so that chains share their breaks: without a clock, and with one."""
    plain_pins: bool = False
    """Operands pass no lookup table, so they must arrive in the chain's polarity. Results pass one."""
    entry: Literal["pin", "table"] = "pin"
    """What the carry in passes on its way in."""


@dataclass(frozen=True)
class EstimateFactors:
    """The estimate's factors for a layer of heaps, which benchmarks/fit_estimate.py finds."""

    alone: float
    """For the cost of the heaps if they shared nothing."""
    first_saving: float
    full_saving: float
    """For the two figures of `sharing.likely_savings`."""
    total: float
    """For each heap whose whole sum is wanted."""


@dataclass(frozen=True, eq=False)
class Fabric:
    """A family's logic cells: all that the planner and the estimates know of what they cost."""

    table_inputs: int
    """The inputs of the largest lookup table."""
    counter_inputs: int
    """The inputs of the largest table that is used as a counter."""
    table_delay: float
    """Nanoseconds through a table and its routing."""
    register_delay: float
    """Nanoseconds that a register takes from each clock period."""
    bit_costs: tuple[float, ...]
    """Roughly the cells that it takes to get rid of a heap's bit, from the lowest column up."""
    fit: EstimateFactors
    shared_sizes: tuple[int, ...]
    """The sizes of counter that are worth sharing between units."""
    twin_inputs: int = 0
    """Two functions share a cell if they have at most this many inputs between them."""
    spare_cells: int = 0
    """Cells that drive the constants."""
    flip_flops_a_cell: int = 0
    """How many flip-flops lie beside each cell, where that sets a floor on the count."""
    flip_flop_takes_cell: bool = False
    """Whether a flip-flop that follows no table of its own takes a whole cell, as a cell has only one output."""
    shortest_shift_lut: int | None = None
    """Synthesis puts this many flip-flops in a row, or more, into one shift-register LUT."""
    carry: Carry | None = None
    primitives: "Callable[[Block, Nets], Iterator[Primitive]] | None" = None
    """The vendor's cells for a block, or None for portable logic."""

    @property
    def comparing_chain(self) -> Carry | None:
        """Small tables compare one place each, in series. A chain is then far quicker for about the same cells."""
        return self.carry if self.table_inputs < 6 else None

    def table_cost(self, inputs: int, outputs: int) -> int:
        """Cells for some functions of the same inputs."""
        return (outputs + 1) // 2 if inputs <= self.twin_inputs else outputs
