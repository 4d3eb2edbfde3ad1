"""Lattice ECP5: LUT4, and CCU2C, which is two LUT4 on the carry chain.

In each half of a CCU2C the LUT selects the carry in, or else the four lowest bits of its table give the carry out.
With input D tied high the two functions are independent. A half that never selects ends one chain by its total,
and starts the next by its carry.
"""

from collections.abc import Iterator
from typing import NamedTuple

from hwmad.logic.block import Block
from hwmad.logic.fabric import Carry, EstimateFactors, Fabric
from hwmad.logic.nets import HIGH, LOW, Nets, Primitive, padded, ports, wires_of
from hwmad.targets.block_ram import RAM_18K
from hwmad.targets.target import (
    Bitstream,
    CellModels,
    Chip,
    FoldedCosts,
    Resources,
    Synthesis,
    Target,
)

_PINS = ("A0", "B0", "C0", "D0", "A1", "B1", "C1", "D1", "CIN")


class _Half(NamedTuple):
    inputs: list[int]
    table: int
    total: int


def _primitives(block: Block, nets: Nets) -> Iterator[Primitive]:
    if not block.chains:
        inputs, (wire,) = padded(sorted(block.inputs), 4), block.outputs
        yield Primitive(
            "LUT4",
            {"INIT": (nets.table(nets.on(wire), inputs), 16)},
            ports("ABCD", inputs),
            {"Z": (wire,)},
        )
        return
    halves, leaving = [], nets.spare()
    for chain in block.chains:
        inputs = padded(wires_of([chain.carry_in]), 2)
        halves.append(_Half(inputs, nets.table(chain.carry_in, inputs), leaving))
        for link in chain.links:
            inputs = padded(wires_of(link.operands), 2)
            table = nets.table(link.select, [*inputs, LOW]) << 8 | nets.table(link.data, inputs)
            halves.append(_Half(inputs, table, link.total >> 1))
        leaving = chain.results[-1] >> 1
    # nextpnr adds a CCU2C at each end of a string in any case, so let those carry the first bit in and the last out.
    first, entering = block.chains[0].carry_in, LOW
    if first < 2 or nets.on(first >> 1) == first:
        entering, halves = nets.carrying(first), halves[1:]
    if len(halves) % 2:
        halves, leaving = [*halves, _Half([LOW, LOW], 0, leaving)], nets.spare()
    for index in range(0, len(halves), 2):
        low, high = halves[index : index + 2]
        parameters: dict[str, tuple[int, int] | str] = {
            "INIT0": (low.table, 16),
            "INIT1": (high.table, 16),
        }
        parameters |= {"INJECT1_0": "NO", "INJECT1_1": "NO"}
        pins = ports(_PINS, (*low.inputs, LOW, HIGH, *high.inputs, LOW, HIGH, entering))
        entering = nets.spare() if index + 2 < len(halves) else leaving
        outputs = ports(("S0", "S1", "COUT"), (low.total, high.total, entering))
        yield Primitive("CCU2C", parameters, pins, outputs, cells=2 if index else 6)


FABRIC = Fabric(
    table_inputs=4,
    counter_inputs=4,
    table_delay=1.1,
    register_delay=1.1,
    bit_costs=(1.42, 1.17, 1.0),
    fit=EstimateFactors(alone=1.05, first_saving=0.12, full_saving=0.68, total=1.64),
    shared_sizes=(3, 7),
    spare_cells=2,
    carry=Carry(entry_cost=0, exit_cost=1.2, delay=0.06, packing=(64, 24), entry="table"),
    primitives=_primitives,
)

_SLOWNESS = 1.3

TARGET = Target(
    name="ecp5",
    fabric=FABRIC,
    block_ram=RAM_18K,
    folded_costs=FoldedCosts(stored_bit=0.12, counted_bit=2.7, layer=60, fixed=320),
    resources=Resources(
        cells=("TRELLIS_COMB",), block_rams=("DP16KD",), flip_flops=("TRELLIS_FF",)
    ),
    synthesis=Synthesis(
        script="synth_ecp5 -nolutram -nodsp -nowidelut",
        device="ECP5 85F",
        placer="nextpnr-ecp5",
        placer_options=("--85k", "--out-of-context"),
        cells=83_640,
        block_rams=208,
    ),
    primitive_names=r"TRELLIS_[A-Z_]+|LUT4|CCU2C|PFUMX|L6MUX21",
    cell_models=CellModels(folder="ecp5", only=r"LUT\d|CCU2C|PFUMX|L6MUX21"),
    bitstream=Bitstream(file="top.bit", constraints="top.lpf", synthesis_options="-nowidelut"),
    chips=(
        Chip(devices=("LFE5U-12F",), cells=12_144, block_rams=32, slowness=_SLOWNESS),
        Chip(
            devices=("LFE5U-25F", "LFE5UM-25F", "LFE5UM5G-25F"),
            cells=24_288,
            block_rams=56,
            slowness=_SLOWNESS,
        ),
        Chip(
            devices=("LFE5U-45F", "LFE5UM-45F", "LFE5UM5G-45F"),
            cells=43_848,
            block_rams=108,
            slowness=_SLOWNESS,
        ),
        Chip(
            devices=("LFE5U-85F", "LFE5UM-85F", "LFE5UM5G-85F"),
            cells=83_640,
            block_rams=208,
            slowness=_SLOWNESS,
        ),
    ),
    tools={"nextpnr-ecp5": "ecp5", "ecppack": "ecp5"},
)
