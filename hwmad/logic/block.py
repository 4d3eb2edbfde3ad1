"""A block: the cells that are mapped together, and that stay together in one pipeline stage."""

from dataclasses import dataclass, field

from hwmad.logic.gates import Chain

Tables = dict[int, frozenset[int]]
"""For each wire, the input wires of the lookup table that drives it."""


@dataclass(frozen=True)
class Block:
    """Either lookup tables that share one logic cell, or carry chains that lie end to end.

    Attributes
    ----------
    level
        One more than the highest level among the blocks that it reads. Inputs are at level 0.
    inputs
        The wires that it reads.
    outputs
        The wires that it drives, and that something reads.
    tables
        Its lookup tables, if it has no chains.
    chains
        Its carry chains, in order, if it has no tables.
    """

    level: int
    inputs: frozenset[int]
    outputs: tuple[int, ...]
    tables: Tables = field(default_factory=dict)
    chains: tuple[Chain, ...] = ()

    @property
    def places(self) -> int:
        """Its length along the FPGA's carry chain. Each chain takes one extra place to start."""
        return sum(len(chain.links) + 1 for chain in self.chains)
