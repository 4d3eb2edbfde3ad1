"""A block: the cells that are mapped together, and that stay together in one pipeline stage."""

from dataclasses import dataclass, field

from hwmad.logic.gates import Chain

Tables = dict[int, frozenset[int]]
"""The inputs of the lookup table that drives each wire."""


@dataclass(frozen=True)
class Block:
    """Cells that stay together in one pipeline stage: `tables` that share a cell, or `chains` strung in a row."""

    level: int
    inputs: frozenset[int]
    outputs: tuple[int, ...]
    tables: Tables = field(default_factory=dict)
    chains: tuple[Chain, ...] = ()

    @property
    def places(self) -> int:
        """Links, and a break before each chain."""
        return sum(len(chain.links) + 1 for chain in self.chains)
