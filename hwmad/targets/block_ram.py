"""How a bank of weights lies in a family's block RAMs."""

from dataclasses import dataclass

from hwmad.arithmetic import ceil_div


@dataclass(frozen=True, order=True, kw_only=True)
class Tiling:
    """A memory laid out as a grid of block RAMs. Tilings sort with the fewest blocks first.

    Attributes
    ----------
    blocks
        The block RAMs in all.
    stacked
        How many lie one above another, to make up the memory's depth.
    depth, width
        The words of each block, and the bits of each word.
    """

    blocks: int
    stacked: int
    depth: int
    width: int


@dataclass(frozen=True, kw_only=True)
class BlockRam:
    """A kind of block RAM.

    Attributes
    ----------
    kilobits
        Its size.
    shapes
        The depths and widths that it can take, the shallowest first.
    least_bits
        Synthesis builds a memory from logic unless it has more than this many bits for each block.
    has_lut_ram
        Whether that logic is LUT RAM. Otherwise it is flip-flops.
    """

    kilobits: int
    shapes: tuple[tuple[int, int], ...]
    least_bits: int
    has_lut_ram: bool

    def tiling(self, depth: int, width: int) -> Tiling:
        """The fewest blocks that hold a bank of `depth` words of `width` bits."""
        tilings = []
        for rows, columns in self.shapes:
            stacked = ceil_div(depth, rows)
            blocks = stacked * ceil_div(width, columns)
            tilings.append(Tiling(blocks=blocks, stacked=stacked, depth=rows, width=columns))
        return min(tilings)


RAM_4K = BlockRam(
    kilobits=4, shapes=((256, 16), (512, 8), (1024, 4), (2048, 2)), least_bits=64, has_lut_ram=False
)
RAM_18K = BlockRam(
    kilobits=18,
    shapes=((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1)),
    least_bits=2048,
    has_lut_ram=True,
)


def declared_shape(depth: int, width: int, padded_ram: BlockRam | None) -> tuple[int, int]:
    """The shape in which to declare a bank of `depth` words of `width` bits.

    The bank is enlarged to fill the rows of `padded_ram`, if one is given. On an iCE40, Yosys 0.71
    lets the undefined bits of a row spoil the initial bits beside them.
    """
    if padded_ram is None or depth * width < padded_ram.least_bits:
        return depth, width

    tiling = padded_ram.tiling(depth, width)
    shallowest, _ = padded_ram.shapes[0]
    # A deeper shape packs several words into each physical row, so its depth must be filled too.
    rows = depth if depth <= shallowest else tiling.stacked * tiling.depth
    columns = ceil_div(width, tiling.width) * tiling.width
    return rows, columns
