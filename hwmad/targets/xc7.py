"""AMD 7-series: LUT6, which splits in two over five inputs, and CARRY4.

In a slice, each place of the carry chain takes its select from its own LUT's O6, and its data from that LUT's O5
or from a bypass pin. The first place's bypass pin is also the only way in for a carry. A place has one pin for
its total or its carry. So a place that only lets a carry in or out still takes a LUT site.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hwmad.logic.block import Block
from hwmad.logic.fabric import Carry, EstimateFactors, Fabric
from hwmad.logic.gates import Chain
from hwmad.logic.nets import HIGH, LOW, Nets, Primitive, padded, ports, wires_of
from hwmad.targets.block_ram import RAM_18K
from hwmad.targets.target import (
    CellModels,
    FoldedCosts,
    Resources,
    Synthesis,
    Target,
)
from hwmad.targets.xc7_sites import FLIP_FLOPS_A_SITE, PAIRED_INPUTS, SITES_A_SLICE, lut_sites

_PINS = [f"I{index}" for index in range(6)]


class _Place(NamedTuple):
    select: int
    data: int
    total: int
    carry: int


def _primitives(block: Block, nets: Nets) -> Iterator[Primitive]:
    if block.tables:
        yield _lut(nets, sorted(block.inputs), [(nets.on(wire), wire) for wire in block.tables])
    for chain in block.chains:
        yield from _chain(chain, block, nets)


def _lut(nets: Nets, inputs: Sequence[int], outputs: Sequence[tuple[int, int]]) -> Primitive:
    """One or two (literal, net) pairs, as functions of the inputs."""
    if len(outputs) == 1:
        ((literal, net),), inputs = outputs, inputs or [LOW]
        init = nets.table(literal, inputs), 1 << len(inputs)
        return Primitive(f"LUT{len(inputs)}", {"INIT": init}, ports(_PINS, inputs), {"O": (net,)})
    five = padded(inputs, 5)
    upper, lower = (nets.table(literal, five) for literal, _ in outputs)
    driven = ports(("O6", "O5"), (net for _, net in outputs))
    return Primitive(
        "LUT6_2", {"INIT": (upper << 32 | lower, 64)}, ports(_PINS, [*five, HIGH]), driven
    )


def _chain(chain: Chain, block: Block, nets: Nets) -> Iterator[Primitive]:
    places: list[_Place] = []
    start = nets.carrying(chain.carry_in ^ chain.inverted)
    for link in chain.links:
        select, total, bypassed = nets.spare(), link.total >> 1, link.data in link.operands
        if not places and start in (LOW, HIGH):
            # Taken from the chain, this total might be the select inverted, for which Yosys would spend a LUT.
            select, total = total, select
        data = nets.carrying(link.data ^ chain.inverted) if bypassed else nets.spare()
        outputs = [(link.select, select), (link.data ^ chain.inverted, data)]
        yield _lut(nets, wires_of(link.operands), outputs[: 2 - bypassed])
        if bypassed and not places and start not in (LOW, HIGH):
            # The bypass pin is taken, so the carry enters as the data of a place that never propagates.
            places, start = [_Place(LOW, start, nets.spare(), nets.spare())], LOW
        places.append(_Place(select, data, total, link.carry >> 1))
    last = places[-1]
    if last.total in block.outputs and last.carry in block.outputs:
        # The place's pin is taken by its total, so the carry leaves as the total of one more place.
        places[-1:] = [
            last._replace(carry=nets.spare()),
            _Place(LOW, LOW, last.carry, nets.spare()),
        ]
    used = len(places)
    places += [
        _Place(LOW, LOW, nets.spare(), nets.spare()) for _ in range(-len(places) % SITES_A_SLICE)
    ]
    cascade = LOW
    for first in range(0, len(places), SITES_A_SLICE):
        selects, datas, totals, carries = zip(*places[first : first + SITES_A_SLICE], strict=True)
        inputs = {"CI": (cascade,), "CYINIT": (start,), "S": selects, "DI": datas}
        # Even a constant select must come from the place's own LUT. Places above the last in use are free.
        constant_selects = selects[: used - first].count(LOW)
        yield Primitive(
            "CARRY4",
            {},
            inputs,
            {"O": totals, "CO": carries},
            cells=constant_selects,
            least_cells=SITES_A_SLICE,
        )
        cascade, start = carries[-1], LOW


FABRIC = Fabric(
    table_inputs=6,
    counter_inputs=6,
    twin_inputs=PAIRED_INPUTS,
    table_delay=0.75,
    register_delay=0.6,
    bit_costs=(0.67,),
    fit=EstimateFactors(alone=1.02, first_saving=1.15, full_saving=0.27, total=0.19),
    shared_sizes=(3,),
    carry=Carry(entry_cost=0, exit_cost=1, delay=0.1),
    flip_flops_a_cell=FLIP_FLOPS_A_SITE,
    shortest_shift_lut=3,
    primitives=_primitives,
)

TARGET = Target(
    name="xc7",
    fabric=FABRIC,
    block_ram=RAM_18K,
    folded_costs=FoldedCosts(stored_bit=0.03, counted_bit=1.0, layer=50, fixed=200),
    resources=Resources(block_rams=("RAMB",), flip_flops=("FD",)),
    synthesis=Synthesis(
        script="synth_xilinx -flatten -noiopad -noclkbuf -nowidelut -nodsp -nolutram -abc9",
        device="7-series",
        count_cells=lut_sites,
    ),
    primitive_names=r"LUT[1-6]|LUT6_2|CARRY4|MUXF[78]|INV|FD[RSCP]E",
    cell_models=CellModels(folder="xilinx"),
    vendor_tool="Vivado",
)
