"""What hwmad knows of an FPGA family: its cells, its RAM, its tools and its chips."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from hwmad.logic.fabric import Fabric
from hwmad.targets.block_ram import BlockRam

FAST_ABC = "scratchpad -copy abc9.script.default.fast abc9.script"
"""A Yosys command that picks ABC's short script. The default one spends minutes on adder trees."""


@dataclass(frozen=True, kw_only=True)
class FoldedCosts:
    """The logic cells that the parts of a folded core take.

    `hwmad.cost.folded` has the formula. benchmarks/fit_folded.py fits these constants to measured
    cores, and prints them beside the ones in use.

    Attributes
    ----------
    stored_bit
        For each bit of a memory that is too small for a block RAM.
    counted_bit
        For each weight bit that is added up on one clock.
    layer
        For each layer's schedule.
    fixed
        For the loader and the handshake.
    """

    stored_bit: float
    counted_bit: float
    layer: float
    fixed: float


@dataclass(frozen=True, kw_only=True)
class CellModels:
    """Yosys's simulation models of the family's primitives.

    Attributes
    ----------
    folder
        The folder, among Yosys's data, that has their `cells_sim.v`.
    defines
        The macros to compile them with.
    only
        A pattern for the modules to take, if Icarus cannot parse the whole file.
    """

    folder: str
    defines: tuple[str, ...] = ()
    only: str | None = None


@dataclass(frozen=True, kw_only=True)
class Resources:
    """The names under which the tools report a family's resources.

    Attributes
    ----------
    cells
        nextpnr's names for logic cells.
    block_rams
        nextpnr's names for block RAMs. With no placer, the prefixes of their types in Yosys's
        netlist.
    flip_flops
        The prefixes of the flip-flops' types in Yosys's netlist.
    """

    cells: tuple[str, ...] = ()
    block_rams: tuple[str, ...]
    flip_flops: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Synthesis:
    """How to measure a core apart from any board.

    Attributes
    ----------
    script
        Yosys's command, without its `-top`.
    device
        The chip that the figures are for, in words.
    placer, placer_options
        nextpnr's program, if there is one for the family, and the options that choose the chip.
    cells, block_rams
        How many that chip has.
    count_cells
        With no placer, a function that counts the logic cells in a module of Yosys's JSON netlist.
    """

    script: str
    device: str
    placer: str | None = None
    placer_options: tuple[str, ...] = ()
    cells: int = 0
    block_rams: int = 0
    count_cells: Callable[[dict[str, Any]], int] | None = None


@dataclass(frozen=True, kw_only=True)
class Bitstream:
    """How to make a bitstream from the commands that an Amaranth platform gives.

    Attributes
    ----------
    file, constraints
        The names of the bitstream and of the file of pins.
    before_synthesis
        Yosys's commands to run once the design is read.
    synthesis_options, placer_options
        For Yosys's `synth_*` command, and for nextpnr.
    adapt_command
        Corrects one of the platform's commands, where that is out of date.
    """

    file: str
    constraints: str
    before_synthesis: str = ""
    synthesis_options: str = ""
    placer_options: str = ""
    adapt_command: Callable[[list[str]], list[str]] = list


@dataclass(frozen=True, kw_only=True)
class Chip:
    """A chip that a board may carry.

    `slowness` and `growth` are bounds, rounded up so that a build's first attempt succeeds.
    benchmarks/fit_chips.py measures both on a board's builds, and prints them beside these.

    Attributes
    ----------
    devices
        The prefixes that identify it in the `device` or `part` of an Amaranth platform.
    cells, block_rams
        How many it has. Its cells are four-input LUTs.
    slowness
        The clock period of a routed design, divided by the period that the planner expects.
    growth
        How many of its cells one planned cell takes.
    """

    devices: tuple[str, ...]
    cells: int
    block_rams: int
    slowness: float
    growth: float = 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Target:
    """One family of FPGAs.

    Attributes
    ----------
    name
        Its name in `--family`, which is also that of its module.
    fabric
        Its lookup tables, carry chain and delays, which the planner maps to.
    block_ram, folded_costs
        What a folded core is built from and costs.
    padded_ram
        The block RAM whose rows a folded core's memories must fill, if there is one.
    cell_fabric
        The fabric in whose cells a folded core is counted, if that is not `fabric`. Portable
        logic needs one, as it has no cells of its own.
    resources
        How the tools name what a design uses.
    synthesis
        How `emit --synth` measures a core.
    primitive_names
        A pattern for the names of its primitives, which no core may take.
    cell_models
        For simulating the primitives. Portable logic needs none.
    bitstream, chips
        For `build`, if the open tools can make the family's bitstreams.
    tools
        The names of its programs, each with the pip extra that installs it.
    vendor_tool
        The maker's tool for which `emit` writes a script that takes its primitives, if any.
    """

    name: str
    fabric: Fabric
    block_ram: BlockRam
    folded_costs: FoldedCosts
    padded_ram: BlockRam | None = None
    cell_fabric: Fabric | None = None
    resources: Resources
    synthesis: Synthesis
    primitive_names: str | None = None
    cell_models: CellModels | None = None
    bitstream: Bitstream | None = None
    chips: tuple[Chip, ...] = ()
    tools: Mapping[str, str] = field(default_factory=dict)
    vendor_tool: str | None = None

    @property
    def is_portable(self) -> bool:
        """Whether its cores instantiate no primitive."""
        return self.fabric.primitives is None

    @property
    def folded_fabric(self) -> Fabric:
        """The fabric in whose cells a folded core is counted."""
        return self.cell_fabric or self.fabric
