"""Lattice iCE40: SB_LUT4 and SB_CARRY.

Each logic cell has one of each. Its carry out is the majority of its carry in and of the LUT's pins
I1 and I2. The LUT can read the carry in on pin I3.

It takes a cell to bring a carry into a chain, and another to take it out. One cell with I1 and I2
tied together could do both for two chains in a row, but nextpnr's router often never finishes with
such a cell.

A comparator on the chain leaves its LUTs idle. Each can hold a table that reads the same two
operands and one more net, such as the multiplexer that passes on the larger of them.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations

from hwmad.logic.block import Block
from hwmad.logic.fabric import Carry, EstimateFactors, Fabric
from hwmad.logic.gates import Chain
from hwmad.logic.literals import negate, wire_of
from hwmad.logic.nets import HIGH, LOW, Nets, Primitive, padded, ports
from hwmad.logic.tables import MUX, compose, inverse, variables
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

_LUT_INPUTS = 4
_LUT_PINS = ("I0", "I1", "I2", "I3")
_COPY_OF_I3 = variables(_LUT_INPUTS)[3]


def _primitives(block: Block, nets: Nets) -> Iterator[Primitive]:
    if not block.chains:
        yield _lone_lut(block, nets)
    for chain in block.chains:
        yield from _chain(chain, block, nets)


def _lut(inputs: Sequence[int], table: int, output: int, cells: int = 1) -> Primitive:
    return Primitive(
        kind="SB_LUT4",
        parameters={"LUT_INIT": (table, 16)},
        inputs=ports(_LUT_PINS, inputs),
        outputs={"O": (output,)},
        cells=cells,
    )


def _lone_lut(block: Block, nets: Nets) -> Primitive:
    """A table's LUT: an idle one in a carry's cell, if one suits, and otherwise its own cell."""
    (wire,) = block.outputs
    literal = nets.literal_on(wire)

    if len(block.inputs) < _LUT_INPUTS:
        for operands in permutations(sorted(block.inputs), 2):
            if operands in nets.idle_luts:
                # The table ignores pin I3. But nextpnr finds a carry's LUT by the carry in there.
                others = padded(block.inputs.difference(operands), 1)
                table = nets.table(literal, [*others, *operands, LOW])
                return _lut(
                    [*others, *operands, nets.idle_luts.pop(operands)], table, wire, cells=0
                )

    # The pins are ordered so that no carry mistakes this LUT for its own.
    def likeness_to_a_carry(pins: tuple[int, ...]) -> tuple[bool, bool]:
        _, i1, i2, i3 = pins
        return (i1, i2) in nets.carry_pins, (i3,) in nets.carry_pins

    inputs = tuple(padded(sorted(block.inputs), _LUT_INPUTS))
    if any(likeness_to_a_carry(inputs)):
        inputs = min(permutations(inputs), key=likeness_to_a_carry)
    return _lut(inputs, nets.table(literal, inputs), wire)


def _chain(chain: Chain, block: Block, nets: Nets) -> Iterator[Primitive]:
    """A LUT for each sum bit that is read, and an SB_CARRY for each carry that is."""
    carry = nets.net_of(negate(chain.carry_in, chain.inverted))
    carry_out = wire_of(chain.results[-1])
    # nextpnr adds a cell to bring in a carry that is not constant. The first SB_CARRY pays for it.
    entry_cells = 0 if carry in (LOW, HIGH) else 1
    # Pin I3 has the carry in the chain's polarity. This table is the carry itself.
    true_carry = inverse(_COPY_OF_I3, _LUT_INPUTS, chain.inverted)

    for link in chain.links:
        operands = [nets.net_of(negate(bit, chain.inverted)) for bit in link.operands]
        needs_carry = link is not chain.links[-1] or carry_out in block.outputs

        total = wire_of(link.total)
        if total in block.outputs:
            # The total is `select ^ carry`, so inverting the select inverts the total.
            select = nets.table(negate(link.select, nets.inverted(total)), [LOW, *operands, LOW])
            cells = 0 if needs_carry else 1  # The LUT shares the SB_CARRY's cell, if there is one.
            yield _lut([LOW, *operands, carry], select ^ true_carry, total, cells)

        elif link is chain.links[-1] and link is not chain.links[0]:
            # Only the carry out is read, and the LUT that would bring it out can work it out too.
            select, data = (
                nets.table(bit, [LOW, *operands, LOW]) for bit in (link.select, link.data)
            )
            table = compose(MUX, (select, data, true_carry), _LUT_INPUTS)
            table = inverse(table, _LUT_INPUTS, nets.inverted(carry_out))
            yield _lut([LOW, *operands, carry], table, carry_out)
            return
        else:
            nets.idle_luts[tuple(operands)] = carry

        if needs_carry:
            inputs = ports(("I0", "I1", "CI"), (*operands, carry))
            carry = nets.spare()
            yield Primitive(
                kind="SB_CARRY",
                parameters={},
                inputs=inputs,
                outputs={"CO": (carry,)},
                cells=1 + entry_cells,
            )
            entry_cells = 0

    if carry_out in block.outputs:
        # A carry can leave the chain only through the next cell's LUT.
        table = inverse(true_carry, _LUT_INPUTS, nets.inverted(carry_out))
        yield _lut([LOW, LOW, LOW, carry], table, carry_out)


FABRIC = Fabric(
    table_inputs=4,
    counter_inputs=4,
    table_delay=1.1,
    register_delay=1.3,
    bit_costs=(1.65, 1.5, 1.35),
    estimate_factors=EstimateFactors(alone=1.02, first_saving=0.33, full_saving=0.46, total=0.77),
    shared_sizes=(3, 7),
    spare_cells=2,
    flip_flop_takes_cell=True,
    delays_in_ram=True,
    flip_flops_start_low=True,
    carry=Carry(entry_cost=1, exit_cost=1, delay=0.15, direct_operands=True),
    primitives=_primitives,
)

# Yosys 0.71 lets the undefined bits of a block RAM that is not full spoil the bits beside them. So
# synthesis stops once the RAMs are mapped, sets those bits to 0, and then goes on.
_ZERO_SPARE_BITS = (
    "synth_ice40 -top top -run :map_ram; "
    "memory_libmap -lib +/ice40/brams.txt; "
    "setundef -zero -params t:$__ICE40_RAM4K_"
)

TARGET = Target(
    name="ice40",
    fabric=FABRIC,
    block_ram=RAM_4K,
    padded_ram=RAM_4K,
    folded_costs=FoldedCosts(stored_bit=1.3, counted_bit=2.89, layer=87.5, fixed=284),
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
        # A network's cells share few inputs. Packed tightly, they need more wires than the default
        # router can find.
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
