"""Lattice iCE40: each cell has a LUT4 and a carry, which is the majority of the LUT's I1 and I2 and the carry in.

It takes a cell to bring a carry into a chain, and another to take it out. One cell with I1 and I2 tied together could
do both for two chains in a row, but nextpnr's router often never ends on such a cell.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations

from hwmad.logic.block import Block
from hwmad.logic.fabric import Carry, EstimateFactors, Fabric
from hwmad.logic.nets import HIGH, LOW, Nets, Primitive, padded, ports
from hwmad.targets.block_ram import RAM_4K
from hwmad.targets.target import (
    Bitstream,
    CellModels,
    Chip,
    FoldedCosts,
    Resources,
    Synthesis,
    Target,
)

_PINS = [f"I{index}" for index in range(4)]
_FOURTH_INPUT = 0xFF00


def _lut(inputs: Sequence[int], table: int, output: int, cells: int = 1) -> Primitive:
    return Primitive(
        "SB_LUT4", {"LUT_INIT": (table, 16)}, ports(_PINS, inputs), {"O": (output,)}, cells
    )


def _primitives(block: Block, nets: Nets) -> Iterator[Primitive]:
    if not block.chains:
        # No carry may mistake this table for its own.
        orders = permutations(padded(sorted(block.inputs), 4))
        inputs = min(
            orders,
            key=lambda order: 2 * (order[1:3] in nets.carry_pins) + (order[3:] in nets.carry_pins),
        )
        yield _lut(inputs, nets.table(nets.on(block.outputs[0]), inputs), block.outputs[0])
    for chain in block.chains:
        entering, result = nets.carrying(chain.carry_in ^ chain.inverted), chain.results[-1] >> 1
        feed = entering not in (LOW, HIGH)  # nextpnr adds this cell.
        for link in chain.links:
            operands = [nets.carrying(bit ^ chain.inverted) for bit in link.operands]
            needs_carry = link is not chain.links[-1] or result in block.outputs
            if link.total >> 1 in block.outputs:
                table = nets.table(
                    link.select ^ nets.inverted(link.total >> 1), [LOW, *operands, LOW]
                )
                table ^= _FOURTH_INPUT ^ 0xFFFF * chain.inverted
                yield _lut(
                    [LOW, *operands, entering], table, link.total >> 1, cells=1 - needs_carry
                )
            if needs_carry:
                pins = ports(("I0", "I1", "CI"), (*operands, entering))
                entering = nets.spare()
                yield Primitive("SB_CARRY", {}, pins, {"CO": (entering,)}, cells=1 + feed)
                feed = False
        if result in block.outputs:
            table = _FOURTH_INPUT ^ 0xFFFF * (chain.inverted ^ nets.inverted(result))
            yield _lut([LOW, LOW, LOW, entering], table, result)


FABRIC = Fabric(
    table_inputs=4,
    counter_inputs=4,
    table_delay=1.1,
    register_delay=1.3,
    bit_costs=(1.65, 1.5, 1.35),
    fit=EstimateFactors(alone=1.02, first_saving=0.34, full_saving=0.47, total=1.08),
    shared_sizes=(3, 7),
    spare_cells=2,
    flip_flop_takes_cell=True,
    carry=Carry(entry_cost=1, exit_cost=1, delay=0.15, plain_pins=True),
    primitives=_primitives,
)

# Yosys 0.71 lets the undefined bits of a block RAM that is not full spoil the bits beside them, so define them first.
_ZERO_SPARE_BITS = "synth_ice40 -top top -run :map_ram; memory_libmap -lib +/ice40/brams.txt; setundef -zero -params t:$__ICE40_RAM4K_"

TARGET = Target(
    name="ice40",
    fabric=FABRIC,
    block_ram=RAM_4K,
    padded_ram=RAM_4K,
    folded_costs=FoldedCosts(stored_bit=1.7, counted_bit=2.7, layer=80, fixed=370),
    resources=Resources(
        cells=("ICESTORM_LC",), block_rams=("ICESTORM_RAM",), flip_flops=("SB_DFF",)
    ),
    synthesis=Synthesis(
        script="synth_ice40",
        device="iCE40 HX8K",
        placer="nextpnr-ice40",
        placer_options=("--hx8k", "--package", "ct256"),
        cells=7_680,
        block_rams=32,
    ),
    primitive_names=r"SB_[A-Z0-9_]+",
    # Without this macro the models give ports default values, which Icarus cannot parse.
    cell_models=CellModels(folder="ice40", defines=("NO_ICE40_DEFAULT_ASSIGNMENTS",)),
    bitstream=Bitstream(
        file="top.bin",
        constraints="top.pcf",
        before_synthesis=_ZERO_SPARE_BITS,
        synthesis_options="-run map_ram:",
        # A network's cells share few inputs. Packed tightly, they need more wires than the first router finds.
        placer_options="--placer-heap-beta 0.6 --router router2",
    ),
    chips=(
        Chip(devices=("iCE40LP1K", "iCE40HX1K"), cells=1280, block_rams=16, slowness=1.8),
        Chip(devices=("iCE5LP4K",), cells=3520, block_rams=20, slowness=2.2),
        Chip(devices=("iCE40UP5K",), cells=5280, block_rams=30, slowness=3),
        # nextpnr opens up the whole die of the 4K parts.
        Chip(
            devices=("iCE40LP4K", "iCE40HX4K", "iCE40LP8K", "iCE40HX8K"),
            cells=7680,
            block_rams=32,
            slowness=1.8,
        ),
    ),
    tools={"nextpnr-ice40": "ice40", "icepack": "ice40", "iceunpack": "ice40"},
)
