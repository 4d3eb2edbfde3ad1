"""Lattice ECP5: LUT4, and CCU2C, which is two LUT4 on the carry chain.

In each half of a CCU2C, the LUT's output selects the carry in as the carry out. Otherwise the four
lowest bits of its table give the carry out, from inputs A and B. With input D tied high, the select
comes from the table's upper eight bits, so the two functions are independent.

A half that never selects is a break between two chains. Its total is the last carry of one chain,
and its carry out is the first carry of the next.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from hwmad.logic.block import Block
from hwmad.logic.fabric import Carry, EstimateFactors, Fabric
from hwmad.logic.gates import CarryPlace
from hwmad.logic.literals import is_constant, wire_of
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

_CCU2C_INPUTS = ("A0", "B0", "C0", "D0", "A1", "B1", "C1", "D1", "CIN")
_CCU2C_CELLS = 2


class _Half(NamedTuple):
    """Half of a CCU2C: the nets on its pins A and B, its LUT's table, and the net of its total."""

    inputs: list[int]
    table: int
    total: int


def _primitives(block: Block, nets: Nets) -> Iterator[Primitive]:
    if block.chains:
        yield from _chains(block, nets)
    else:
        yield _lut(block, nets)


def _lut(block: Block, nets: Nets) -> Primitive:
    inputs = padded(sorted(block.inputs), 4)
    (wire,) = block.outputs
    return Primitive(
        kind="LUT4",
        parameters={"INIT": (nets.table(nets.literal_on(wire), inputs), 16)},
        inputs=ports("ABCD", inputs),
        outputs={"Z": (wire,)},
    )


def _chains(block: Block, nets: Nets) -> Iterator[Primitive]:
    """The block's chains end to end, with a break before each."""
    halves: list[_Half] = []
    carry_out = nets.spare()  # The first break has no chain before it.
    for chain in block.chains:
        lowest, *higher = chain.links
        only_carries = is_constant(chain.carry_in) and wire_of(lowest.total) not in block.outputs
        if halves and higher and only_carries:
            # A comparator's first carry depends on two operands alone, so the break can give it.
            halves.append(_break(lowest.carry, lowest.operands, carry_out, nets))
            halves += [_adding_half(link, nets) for link in higher]
        else:
            halves.append(_break(chain.carry_in, [chain.carry_in], carry_out, nets))
            halves += [_adding_half(link, nets) for link in chain.links]
        carry_out = wire_of(chain.results[-1])

    # nextpnr adds a CCU2C at each end of the row in any case. The one in front can stand in for
    # the first break, unless the carry in has to be inverted.
    first = block.chains[0].carry_in
    if is_constant(first) or nets.literal_on(wire_of(first)) == first:
        carry_in = nets.net_of(first)
        del halves[0]
    else:
        carry_in = LOW

    # The one behind takes the last carry out, unless there is a half to spare for that.
    if len(halves) % 2:
        halves.append(_Half(inputs=[LOW, LOW], table=0, total=carry_out))
        carry_out = nets.spare()
    return _ccu2c_row(halves, carry_in, carry_out, nets)


def _break(carry: int, operands: Sequence[int], total: int, nets: Nets) -> _Half:
    """A half that ends a chain on the net `total`, and starts one with the literal `carry`."""
    inputs = padded(wires_of(operands), 2)
    return _Half(inputs=inputs, table=nets.table(carry, inputs), total=total)


def _adding_half(link: CarryPlace, nets: Nets) -> _Half:
    inputs = padded(wires_of(link.operands), 2)
    select = nets.table(link.select, [*inputs, LOW])
    data = nets.table(link.data, inputs)
    return _Half(inputs=inputs, table=(select << 8) | data, total=wire_of(link.total))


def _ccu2c_row(
    halves: Sequence[_Half], carry_in: int, carry_out: int, nets: Nets
) -> Iterator[Primitive]:
    """A CCU2C for each two halves, from the net `carry_in` to the net `carry_out`."""
    entering = carry_in
    for index in range(0, len(halves), 2):
        low, high = halves[index : index + 2]
        is_last = index + 2 == len(halves)
        leaving = carry_out if is_last else nets.spare()
        pins = (*low.inputs, LOW, HIGH, *high.inputs, LOW, HIGH, entering)
        yield Primitive(
            kind="CCU2C",
            parameters={
                "INIT0": (low.table, 16),
                "INIT1": (high.table, 16),
                "INJECT1_0": "NO",
                "INJECT1_1": "NO",
            },
            inputs=ports(_CCU2C_INPUTS, pins),
            outputs=ports(("S0", "S1", "COUT"), (low.total, high.total, leaving)),
            # The first also pays for the two that nextpnr adds.
            cells=3 * _CCU2C_CELLS if index == 0 else _CCU2C_CELLS,
        )
        entering = leaving


FABRIC = Fabric(
    table_inputs=4,
    counter_inputs=4,
    table_delay=1.1,
    register_delay=1.1,
    bit_costs=(1.42, 1.17, 1.0),
    estimate_factors=EstimateFactors(alone=1.05, first_saving=0.09, full_saving=0.67, total=1.24),
    shared_sizes=(3, 7),
    spare_cells=2,
    delays_in_ram=True,
    carry=Carry(
        entry_cost=0,
        exit_cost=1.2,
        delay=0.06,
        most_places=(64, 24),
        entry="table",
        inferred_step=2,
        inferred_extra=4,
    ),
    primitives=_primitives,
)

_SLOWNESS = 1.3

TARGET = Target(
    name="ecp5",
    fabric=FABRIC,
    block_ram=replace(RAM_18K, least_bits=1280),  # Its LUT RAMs are only 16 words deep.
    folded_costs=FoldedCosts(stored_bit=0.109, counted_bit=2.86, layer=109, fixed=237),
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
