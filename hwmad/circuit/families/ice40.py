"""Lattice iCE40: each cell has a LUT4 and a carry, which is the majority of the LUT's I1 and I2 and the carry in.

It takes a cell to bring a carry into a chain, and another to take it out. One cell with I1 and I2 tied together could
do both for two chains in a row, but nextpnr's router often never ends on such a cell.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations

from hwmad.circuit.family import Carry, Family, Fit
from hwmad.circuit.mapping import Block
from hwmad.circuit.nets import HIGH, LOW, Nets, Primitive, padded, ports

_PINS = [f"I{index}" for index in range(4)]
_FOURTH_INPUT = 0xFF00


def _lut(inputs: Sequence[int], table: int, output: int, cells: int = 1) -> Primitive:
    return Primitive("SB_LUT4", {"LUT_INIT": (table, 16)}, ports(_PINS, inputs), {"O": (output,)}, cells)


def _primitives(block: Block, nets: Nets) -> Iterator[Primitive]:
    if not block.chains:
        # No carry may mistake this table for its own.
        orders = permutations(padded(sorted(block.inputs), 4))
        inputs = min(orders, key=lambda order: 2 * (order[1:3] in nets.carry_pins) + (order[3:] in nets.carry_pins))
        yield _lut(inputs, nets.table(nets.on(block.outputs[0]), inputs), block.outputs[0])
    for chain in block.chains:
        entering, result = nets.carrying(chain.carry_in ^ chain.inverted), chain.results[-1] >> 1
        feed = entering not in (LOW, HIGH)  # nextpnr adds this cell.
        for link in chain.links:
            operands = [nets.carrying(bit ^ chain.inverted) for bit in link.operands]
            needs_carry = link is not chain.links[-1] or result in block.outputs
            if link.total >> 1 in block.outputs:
                table = nets.table(link.select ^ nets.inverted(link.total >> 1), [LOW, *operands, LOW])
                table ^= _FOURTH_INPUT ^ 0xFFFF * chain.inverted
                yield _lut([LOW, *operands, entering], table, link.total >> 1, cells=1 - needs_carry)
            if needs_carry:
                pins = ports(("I0", "I1", "CI"), (*operands, entering))
                entering = nets.spare()
                yield Primitive("SB_CARRY", {}, pins, {"CO": (entering,)}, cells=1 + feed)
                feed = False
        if result in block.outputs:
            table = _FOURTH_INPUT ^ 0xFFFF * (chain.inverted ^ nets.inverted(result))
            yield _lut([LOW, LOW, LOW, entering], table, result)


FAMILY = Family(
    "ice40",
    table_inputs=4,
    counter_inputs=4,
    table_delay=1.1,
    register_delay=1.3,
    bit_costs=(1.65, 1.5, 1.35),
    fit=Fit(alone=1.02, first_saving=0.34, full_saving=0.47, total=1.08),
    shared_sizes=(3, 7),
    spare_cells=2,
    carry=Carry(entry_cost=1, exit_cost=1, delay=0.15, plain_pins=True),
    primitives=_primitives,
)
