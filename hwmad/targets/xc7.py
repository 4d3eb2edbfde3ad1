"""AMD 7-series: LUT6, which splits into two LUTs over five inputs, and CARRY4.

In a slice, each place of the carry chain takes its select from its own LUT's output O6. Here it
takes its data from that LUT's output O5, which leaves the first place's bypass pin free for a carry
in. A place has one output pin, for its total or for its carry. So a place that only lets a carry
out still takes a LUT site.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hwmad.logic.block import Block
from hwmad.logic.fabric import Carry, EstimateFactors, Fabric
from hwmad.logic.gates import Chain
from hwmad.logic.literals import negate, wire_of
from hwmad.logic.nets import HIGH, LOW, Nets, Primitive, padded, ports, wires_of
from hwmad.targets.block_ram import RAM_18K
from hwmad.targets.target import CellModels, FoldedCosts, Resources, Synthesis, Target
from hwmad.targets.xc7_sites import FLIP_FLOPS_A_SITE, PAIRED_INPUTS, SITES_A_SLICE, lut_sites

_LUT_PINS = ("I0", "I1", "I2", "I3", "I4", "I5")


class _Output(NamedTuple):
    """A literal that a LUT computes, and the net that it drives."""

    literal: int
    net: int


class _Place(NamedTuple):
    """The nets of one place of a CARRY4."""

    select: int
    data: int
    total: int
    carry: int


def _primitives(block: Block, nets: Nets) -> Iterator[Primitive]:
    if block.tables:
        outputs = [_Output(nets.literal_on(wire), wire) for wire in block.tables]
        yield _lut(sorted(block.inputs), outputs, nets)
    for chain in block.chains:
        yield from _chain(chain, block, nets)


def _lut(inputs: Sequence[int], outputs: Sequence[_Output], nets: Nets) -> Primitive:
    """One LUT site, which computes one or two outputs from the same input nets."""
    if len(outputs) == 1:
        (output,) = outputs
        pins = inputs or [LOW]  # There is no LUT0, so a constant is a LUT1.
        return Primitive(
            kind=f"LUT{len(pins)}",
            parameters={"INIT": (nets.table(output.literal, pins), 1 << len(pins))},
            inputs=ports(_LUT_PINS, pins),
            outputs={"O": (output.net,)},
        )

    # O6 reads the whole table, and O5 reads its lower half. With the sixth pin high, they are
    # unrelated. With six inputs, O5 must be what O6 is when the sixth is low.
    o6, o5 = outputs
    pins = padded(inputs, PAIRED_INPUTS)
    if len(inputs) > PAIRED_INPUTS:
        pins.append(inputs[-1])
        table = nets.table(o6.literal, pins)
    else:
        table = (nets.table(o6.literal, pins) << 32) | nets.table(o5.literal, pins)
        pins.append(HIGH)
    return Primitive(
        kind="LUT6_2",
        parameters={"INIT": (table, 64)},
        inputs=ports(_LUT_PINS, pins),
        outputs={"O6": (o6.net,), "O5": (o5.net,)},
    )


def _chain(chain: Chain, block: Block, nets: Nets) -> Iterator[Primitive]:
    """A LUT for each link of the chain, and then the CARRY4s."""
    places: list[_Place] = []
    carry_in = nets.net_of(negate(chain.carry_in, chain.inverted))
    starts_constant = carry_in in (LOW, HIGH)

    for link in chain.links:
        is_first = not places
        if is_first and starts_constant:
            # This total is the select, perhaps inverted, so the LUT drives it directly. If it came
            # from the chain, Yosys might spend another LUT on the inversion.
            select = wire_of(link.total)
            total = nets.spare()
        else:
            select = nets.spare()
            total = wire_of(link.total)

        data = nets.spare()
        data_literal = negate(link.data, chain.inverted)
        lut_outputs = [_Output(link.select, select), _Output(data_literal, data)]
        yield _lut(wires_of(link.operands), lut_outputs, nets)
        places.append(_Place(select=select, data=data, total=total, carry=wire_of(link.carry)))

    last = places[-1]
    if last.total in block.outputs and last.carry in block.outputs:
        # The total has the place's output pin, so the carry leaves as the total of one more place.
        places[-1] = last._replace(carry=nets.spare())
        places.append(_Place(select=LOW, data=LOW, total=last.carry, carry=nets.spare()))
    yield from _carry4s(places, carry_in, nets)


def _idle_place(nets: Nets) -> _Place:
    """A place that nothing reads."""
    return _Place(select=LOW, data=LOW, total=nets.spare(), carry=nets.spare())


def _carry4s(places: Sequence[_Place], carry_in: int, nets: Nets) -> Iterator[Primitive]:
    """A CARRY4 for each four places. The first takes the net `carry_in`, and the rest cascade."""
    cascade = LOW
    for first in range(0, len(places), SITES_A_SLICE):
        used = places[first : first + SITES_A_SLICE]
        padding = [_idle_place(nets) for _ in range(SITES_A_SLICE - len(used))]
        selects, data, totals, carries = zip(*used, *padding, strict=True)
        yield Primitive(
            kind="CARRY4",
            parameters={},
            inputs={
                "CI": (cascade,),
                "CYINIT": (carry_in if first == 0 else LOW,),
                "S": selects,
                "DI": data,
            },
            outputs={"O": totals, "CO": carries},
            # Even a constant select must come from its place's own LUT. The padding is free.
            cells=sum(place.select == LOW for place in used),
            least_cells=SITES_A_SLICE,
        )
        cascade = carries[-1]


FABRIC = Fabric(
    table_inputs=6,
    counter_inputs=6,
    paired_inputs=PAIRED_INPUTS,
    table_delay=0.75,
    register_delay=0.6,
    bit_costs=(0.67,),
    estimate_factors=EstimateFactors(alone=1.05, first_saving=0.56, full_saving=0.46, total=0.01),
    shared_sizes=(3, 7),
    carry=Carry(entry_cost=0, exit_cost=1, delay=0.1),
    flip_flops_a_cell=FLIP_FLOPS_A_SITE,
    shortest_shift_lut=3,
    primitives=_primitives,
)

TARGET = Target(
    name="xc7",
    fabric=FABRIC,
    block_ram=RAM_18K,
    folded_costs=FoldedCosts(stored_bit=0.0259, counted_bit=1.11, layer=39.7, fixed=154),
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
