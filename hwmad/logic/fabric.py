"""What the planner knows about an FPGA family's logic. `hwmad.targets` describes each family."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from hwmad.arithmetic import ceil_div

if TYPE_CHECKING:
    from hwmad.logic.block import Block
    from hwmad.logic.nets import Nets, Primitive


@dataclass(frozen=True, eq=False, kw_only=True)
class Carry:
    """A family's carry chain. Each place of it adds one column of bits, and costs one cell.

    Attributes
    ----------
    entry_cost
        The cells that it takes to bring a carry into a chain.
    exit_cost
        The cells that it takes to bring a chain's last carry out.
    delay
        Nanoseconds for each place.
    most_places
        Chains may be laid end to end, so that the cell which ends one also starts the next. These
        are the most places in such a row: in a combinational core, and in a pipelined one.
    direct_operands
        Whether operands reach the carry logic without passing a lookup table. If so, they must
        arrive in the chain's polarity. The results do pass a table, so they may have either.
    entry
        How a carry comes into a chain: by a pin, which cannot invert it, or through a table.
    inferred_step, inferred_extra
        An adder that synthesis infers takes its width, rounded up to a multiple of the step, and
        this many more cells.
    """

    entry_cost: float
    exit_cost: float
    delay: float
    most_places: tuple[int, int] = (1, 1)
    direct_operands: bool = False
    entry: Literal["pin", "table"] = "pin"
    inferred_step: int = 1
    inferred_extra: int = 0


@dataclass(frozen=True, kw_only=True)
class EstimateFactors:
    """The weights that the quick estimate gives to a layer's `hwmad.circuit.estimate.HeapTerms`.

    benchmarks/fit_estimate.py fits them to the plans of random layers.

    Attributes
    ----------
    alone
        For the cells that the layer's sums would take if they shared no counter.
    first_saving, full_saving
        For the low and the high guess at what sharing counters saves.
    total
        For each sum that is wanted as a whole number, and not only for its sign.
    """

    alone: float
    first_saving: float
    full_saving: float
    total: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Fabric:
    """A family's logic cells: all that the planner and the estimates know of what they cost.

    A sum is built as a bit heap: columns of bits of equal weight, which counters reduce. A counter
    replaces several bits by the fewer bits of their sum, as a full adder replaces three by two.

    Attributes
    ----------
    table_inputs
        The inputs of the largest lookup table.
    counter_inputs
        The inputs of the largest table that is used in a counter or a comparator.
    table_delay
        Nanoseconds through a table and its routing.
    register_delay
        Nanoseconds that a register takes from each clock period.
    bit_costs
        Roughly the cells that it takes to remove one bit from a heap, for each column from the
        lowest up. The last figure also holds for all higher columns.
    estimate_factors
        The fitted factors of the quick estimate.
    shared_sizes
        The sizes of counter, in input bits, that are worth sharing between units.
    paired_inputs
        Two tables share a cell if they have at most this many inputs between them. It is 0 if a
        cell holds only one table.
    spare_cells
        The cells that the placer adds to every design, to drive the constants.
    flip_flops_a_cell
        How many flip-flops lie beside each cell, if that sets a floor on the count of cells.
        Otherwise it is 0.
    flip_flop_takes_cell
        Whether a flip-flop that follows no table of its own takes a whole cell. It does where a
        cell has only one output.
    shortest_shift_lut
        Synthesis puts this many flip-flops in a row, or more, into one shift-register LUT. It is
        None if the family has no such LUT.
    delays_in_ram
        Whether a scanning core's longest delays go into block RAM.
    flip_flops_start_low
        Whether flip-flops can only power up as 0. In other families, one with a synchronous set or
        reset is cheapest if it powers up with the value that this gives it.
    carry
        The carry chain, or None if the planner is to use none.
    primitives
        A function that gives the vendor's cells for a block, or None for portable logic.
    """

    table_inputs: int
    counter_inputs: int
    table_delay: float
    register_delay: float
    bit_costs: tuple[float, ...]
    estimate_factors: EstimateFactors
    shared_sizes: tuple[int, ...]
    paired_inputs: int = 0
    spare_cells: int = 0
    flip_flops_a_cell: int = 0
    flip_flop_takes_cell: bool = False
    shortest_shift_lut: int | None = None
    delays_in_ram: bool = False
    flip_flops_start_low: bool = False
    carry: Carry | None = None
    primitives: "Callable[[Block, Nets], Iterator[Primitive]] | None" = None

    @property
    def comparing_chain(self) -> Carry | None:
        """The carry chain, if that is the better way to compare two numbers.

        Small tables compare only one bit each, in series. A chain is then far quicker, for about
        as many cells.
        """
        return self.carry if self.table_inputs < 6 else None

    def table_cost(self, inputs: int, outputs: int) -> int:
        """The cells for `outputs` functions that all read the same `inputs` wires."""
        return ceil_div(outputs, 2) if inputs <= self.paired_inputs else outputs
