"""Estimate a folded core's cells and block RAMs. The constants are fitted to Yosys and nextpnr."""

from dataclasses import dataclass
from functools import lru_cache

from hwmad.circuit.plan import plan_encoder
from hwmad.data.encoding import Encoding
from hwmad.folded.folding import Folding, LayerFold
from hwmad.folded.image import bank_widths
from hwmad.logic.fabric import Fabric
from hwmad.model.model import Model
from hwmad.targets import find_target
from hwmad.targets.block_ram import declared_shape


@dataclass(frozen=True)
class FoldedEstimate:
    """These count the encoder, the layers and the loader, but not the register that gathers a sample from beats."""

    cells: int
    memory_flip_flops: int
    block_rams: int


def folded_estimate(model: Model, folding: Folding, family: str) -> FoldedEstimate:
    """For portable logic, the cells and the block RAMs are an ECP5's."""
    target = find_target(family)
    cost, ram = target.folded_costs, target.block_ram
    memories = [memory for layer in folding.layers for memory in layer.memories]
    cells = float(cost.fixed + _encoder_cells(model.encoding, target.cell_fabric or target.fabric))
    block_rams = memory_flip_flops = 0
    for depth, width in (
        (depth, width) for depth, whole in memories for width in bank_widths(whole)
    ):
        rows, columns = declared_shape(depth, width, target.padded_ram)
        tiling = ram.tiling(rows, columns)
        blocks, stacked = tiling.blocks, tiling.stacked
        in_logic = depth == 1 or rows * columns <= ram.least_bits * blocks
        block_rams += 0 if in_logic else blocks
        if depth == 1 or (in_logic and not ram.has_lut_ram):
            memory_flip_flops += width * (
                depth + (depth > 1)
            )  # The words, and the register that reads one.
        cells += 2 + width * (depth * cost.stored_bit if in_logic else stacked - 1)
    for layer in folding.layers:
        cells += (
            cost.layer
            + _ring(layer)
            + cost.counted_bit * layer.word_width
            + 2 * layer.parallel * layer.sum_width
        )
    return FoldedEstimate(round(cells), memory_flip_flops, block_rams)


def _ring(layer: LayerFold) -> int:
    return layer.chunks * layer.lanes


@lru_cache(maxsize=8)
def _encoder_cells(encoding: Encoding, fabric: Fabric) -> int:
    return plan_encoder(encoding, fabric).part_cells[0]
