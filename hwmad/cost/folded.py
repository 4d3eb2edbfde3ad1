"""Estimate a folded core's cells and block RAMs.

The estimate is linear in the constants of the family's `FoldedCosts`. benchmarks/fit_folded.py
fits those constants to Yosys and nextpnr.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import NamedTuple

from hwmad.circuit.plan import plan_encoder
from hwmad.data.encoding import Encoding
from hwmad.folded.folding import Folding
from hwmad.folded.image import bank_widths
from hwmad.logic.fabric import Fabric
from hwmad.model.model import Model
from hwmad.targets import find_target
from hwmad.targets.block_ram import declared_shape
from hwmad.targets.target import FoldedCosts, Target

_BANK_CELLS = 2
"""The cells that any bank takes, however it is stored."""
_ACCUMULATOR_BIT_CELLS = 2
"""One cell adds a bit of a running sum, and another chooses between that sum and the bias."""


@dataclass(frozen=True, kw_only=True)
class FoldedEstimate:
    """The size of a folded core's encoder, layers and loader.

    The registers that gather a sample from several beats are not included.

    Attributes
    ----------
    cells
        Logic cells.
    memory_flip_flops
        The flip-flops of the memories that are too small for any RAM.
    block_rams
        Block RAMs.
    """

    cells: int
    memory_flip_flops: int
    block_rams: int


class FoldedTerms(NamedTuple):
    """A folded core's cells as `known + Σ count * constant`, over the constants of `FoldedCosts`.

    Attributes
    ----------
    known
        The cells that depend on no fitted constant.
    counts
        How many times the core pays each constant, by the constant's name.
    """

    known: float
    counts: dict[str, float]


class _Bank(NamedTuple):
    """A slice of a memory that the loader can write at once, and where synthesis puts it.

    `blocks` is the number of its block RAMs, or 0 if it is built from logic. `stacked` of them lie
    one above another, so a read must choose between that many.
    """

    depth: int
    width: int
    blocks: int
    stacked: int


def folded_estimate(model: Model, folding: Folding, family: str) -> FoldedEstimate:
    """The size of the core that runs `model` with this `folding`, on the named `family`.

    For portable logic, the cells and the block RAMs are an ECP5's.
    """
    target = find_target(family)
    banks = list(_banks(folding, target))
    return FoldedEstimate(
        cells=round(_cells(model, folding, banks, target, target.folded_costs)),
        memory_flip_flops=sum(_flip_flops(bank, target) for bank in banks),
        block_rams=sum(bank.blocks for bank in banks),
    )


def folded_terms(model: Model, folding: Folding, family: str) -> FoldedTerms:
    """The terms of `folded_estimate(model, folding, family).cells`, for fitting its constants."""
    target = find_target(family)
    banks = list(_banks(folding, target))
    names = [constant.name for constant in fields(FoldedCosts)]
    zeros = FoldedCosts(**dict.fromkeys(names, 0))
    known = _cells(model, folding, banks, target, zeros)

    # The formula is linear, so setting one constant to 1 reveals that constant's term.
    counts = {
        name: _cells(model, folding, banks, target, replace(zeros, **{name: 1})) - known
        for name in names
    }
    return FoldedTerms(known, counts)


def _cells(
    model: Model, folding: Folding, banks: list[_Bank], target: Target, costs: FoldedCosts
) -> float:
    cells = float(costs.fixed + _encoder_cells(model.encoding, target.folded_fabric))

    for bank in banks:
        # Each bit of a word is either stored in logic, or chosen from among the stacked blocks.
        cells_a_bit = bank.stacked - 1 if bank.blocks else bank.depth * costs.stored_bit
        cells += _BANK_CELLS + bank.width * cells_a_bit

    for layer in folding.layers:
        input_ring = layer.chunks * layer.lanes
        counters = costs.counted_bit * layer.word_width
        accumulators = _ACCUMULATOR_BIT_CELLS * layer.parallel * layer.sum_width
        cells += costs.layer + input_ring + counters + accumulators
    return cells


def _banks(folding: Folding, target: Target) -> Iterator[_Bank]:
    """The banks of every layer's weights and biases."""
    ram = target.block_ram
    for layer in folding.layers:
        for depth, memory_width in layer.memories:
            for width in bank_widths(memory_width):
                rows, columns = declared_shape(depth, width, target.padded_ram)
                tiling = ram.tiling(rows, columns)
                in_logic = depth == 1 or rows * columns <= ram.least_bits * tiling.blocks
                blocks = 0 if in_logic else tiling.blocks
                yield _Bank(depth=depth, width=width, blocks=blocks, stacked=tiling.stacked)


def _flip_flops(bank: _Bank, target: Target) -> int:
    if bank.depth == 1:
        return bank.width
    if bank.blocks or target.block_ram.has_lut_ram:
        return 0
    # One register holds each word, and one more holds the word that was read.
    return bank.width * (bank.depth + 1)


@lru_cache(maxsize=8)
def _encoder_cells(encoding: Encoding, fabric: Fabric) -> int:
    """This is cached because choosing a folding estimates hundreds with the same encoder."""
    return plan_encoder(encoding, fabric).part_cells[0]
