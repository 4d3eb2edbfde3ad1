"""Estimate a folded core's cells and block RAMs. The constants are fitted to Yosys and nextpnr."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from hwmad.circuit.block_ram import RAM_4K, block_ram, declared_shape
from hwmad.circuit.circuit import FamilyName
from hwmad.circuit.folding import Folding, LayerFold, encoder_models
from hwmad.circuit.image import bank_widths
from hwmad.circuit.plan import plan
from hwmad.data.encoding import Encoding
from hwmad.model.model import Model


@dataclass(frozen=True)
class FoldedEstimate:
    """These count the encoder, the layers and the loader, but not the register that gathers a sample from beats."""

    cells: int
    memory_flip_flops: int
    block_rams: int


@dataclass(frozen=True)
class _Cells:
    """What each bit of a memory in logic takes, each weight bit counted on a clock, each layer, and the rest."""

    stored_bit: float
    counted_bit: float
    layer: int
    fixed: int


_CELLS = {
    "ice40": _Cells(1.7, 2.7, 80, 370),
    "ecp5": _Cells(0.12, 2.7, 60, 320),
    "gowin": _Cells(0.12, 3.2, 60, 320),
    "xc7": _Cells(0.03, 1.0, 50, 200),
    "generic": _Cells(1.7, 3.2, 80, 370),
}


def folded_estimate(model: Model, folding: Folding, family: FamilyName | Literal["gowin"]) -> FoldedEstimate:
    """Block RAMs hold 4 kbit for `ice40` and `generic`, whose cells are an iCE40's, and 18 kbit for the others."""
    cost, ram = _CELLS[family], block_ram(family)
    memories = [memory for layer in folding.layers for memory in layer.memories]
    cells = float(cost.fixed + _encoder_cells(model.encoding, "ecp5" if family == "gowin" else family))
    block_rams = memory_flip_flops = 0
    for depth, width in ((depth, width) for depth, whole in memories for width in bank_widths(whole)):
        # A Gowin chip gets the generic core, whose memories are padded in case they end in an iCE40.
        rows, columns = declared_shape(depth, width, "generic" if family == "gowin" else family)
        blocks, stacked, _ = ram.tiles(rows, columns)
        in_logic = depth == 1 or rows * columns <= ram.worth * blocks
        block_rams += 0 if in_logic else blocks
        if depth == 1 or (in_logic and ram == RAM_4K):  # The other families keep a small memory in LUTs.
            memory_flip_flops += width * (depth + (depth > 1))  # The words, and the register that reads one.
        cells += 2 + width * (depth * cost.stored_bit if in_logic else stacked - 1)
    for layer in folding.layers:
        cells += cost.layer + _ring(layer) + cost.counted_bit * layer.word_width + 2 * layer.parallel * layer.sum_width
    return FoldedEstimate(round(cells), memory_flip_flops, block_rams)


def _ring(layer: LayerFold) -> int:
    return layer.chunks * layer.lanes


@lru_cache(maxsize=8)
def _encoder_cells(encoding: Encoding, family: FamilyName) -> int:
    return sum(plan(part, family=family).part_cells[0] for part in encoder_models(encoding))
