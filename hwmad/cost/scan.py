"""The size of a whole scanning core, and rough prices of its parts for training.

The planner counts the cuts, the network and the argmax exactly. The counters, the adders and the
flags are left to synthesis, so they are counted by formulas that allow it a few cells too many.
benchmarks/scanning_size.py compares the result with Yosys and nextpnr.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from typing import Self

from hwmad.arithmetic import ceil_div
from hwmad.circuit.options import CoreOptions
from hwmad.circuit.scanning.adders import adds_in_tables
from hwmad.circuit.scanning.delays import DelayLine, Storage
from hwmad.circuit.scanning.machine import Machine, plan_machine, serial_argmax_keeps_totals
from hwmad.circuit.scanning.parts import key_width
from hwmad.cost.size import Size, lone_flip_flop_cells, pipeline_size, with_room_for_flip_flops
from hwmad.logic.fabric import Fabric
from hwmad.model.model import Model
from hwmad.targets import find_target

_SHIFT_LUT_BITS = 32
_SPARE_FLIP_FLOP_PRICE = 1 / 8
"""A flip-flop beside a cell is free only until they run out, so training must not squander them."""
_CONTROL_TABLES = 11
"""For the handshake, and for the enables and the clears of the registers."""
_SMALL_TABLES_MORE = 5
"""Some of those functions have too many inputs for one table of four."""
_VIDEO_TABLES = 8
_SERIAL_TABLES = 6
"""For the serial argmax's enables, beside those that decode its step."""


def scan_size(model: Model, family: str) -> Size:
    """The size of the whole core that `emit` writes by default for a scanning `model` and `family`.

    Synthesis should count no more cells. That needs block RAM to be on if `block_rams` is not 0,
    which takes delays of one length with 1,024 bits or more between them.
    """
    return machine_size(plan_machine(model, CoreOptions(family=family)))


def machine_size(machine: Machine) -> Size:
    """The size of the whole core of a `machine` in the small style."""
    fabric = machine.fabric
    size = Size(cells=fabric.spare_cells)
    for circuit in machine.circuits:
        size += Size(cells=circuit.cells - fabric.spare_cells) + pipeline_size(circuit)
    for lines in (machine.sample_lines, machine.cut_lines, machine.snapshot_lines):
        size += _lines_size(lines.values(), machine)

    size += _front_size(machine) + _totals_size(machine) + _decision_size(machine)
    video = machine.options.framing is not None
    size += _position_size(machine.scan.window, machine.scan.hop, fabric, video=video)
    size += _handshake_size(machine.layout.width, machine.stages, machine.latency, fabric)
    return with_room_for_flip_flops(size, fabric)


@dataclass(frozen=True)
class ScanPrices:
    """What the parts around a scanning network cost, in the cells of a `fabric`.

    They are quick enough to use in the middle of training. `Prices` has the cuts and the units.
    """

    fabric: Fabric

    @classmethod
    def of(cls, family: str) -> Self:
        """The prices for the `family` of this name."""
        return cls(find_target(family).fabric)

    def delay_line(self, delays: Iterable[int]) -> float:
        """Price the delay line of one cut, whose taps have these `delays` in samples."""
        words = sorted({0, *(delay + 1 for delay in delays)})
        return sum(self._segment(later - earlier) for earlier, later in pairwise(words))

    def difference(self, width: int, lag: int) -> float:
        """Price the difference of two samples of `width` bits that are `lag` samples apart."""
        subtractor: float = _subtractor_cells(width + 1, self.fabric)
        if adds_in_tables(2 * width, self.fabric):
            subtractor = _table_adder_price(width, width)
        return subtractor + width * self._segment(lag)

    def fixed(self, *, classes: int, window: Sequence[int], hop: int, units_a_class: int) -> float:
        """Price the accumulators, the argmax, the position counter and the handshake.

        Parameters
        ----------
        classes
            The number of classes.
        window, hop
            As in `Scan`.
        units_a_class
            The most that a class's count can reach at one position.
        """
        fabric = self.fabric
        samples = prod(window)
        overlaps = hop < samples
        width = max(1, (samples * units_a_class).bit_length())
        count_width = max(1, units_a_class.bit_length())

        each_class: float = _adder_cells(width, fabric)
        if adds_in_tables(width, fabric):
            each_class = _table_adder_price(width, count_width)
        if overlaps:
            if adds_in_tables(width, fabric):
                each_class += _table_adder_price(width, width) + _table_adder_price(width, 0)
            else:
                each_class += _subtractor_cells(width, fabric) + _adder_cells(width, fabric)
            each_class += width * self._segment(samples // hop)

        index_width = (classes - 1).bit_length()
        if serial_argmax_keeps_totals(classes, hop, hop, fabric) is None:
            argmax = (classes - 1) * width * (1 if fabric.table_inputs >= 6 else 2)
        else:
            multiplexer = ceil_div(classes - 1, 3) * (1 if fabric.table_inputs >= 6 else 2)
            argmax = width * (multiplexer + 1) + _serial_size(width, index_width, fabric).cells

        shell = _position_size(window, hop, fabric) + _handshake_size(index_width, 1, 4, fabric)
        return classes * each_class + argmax + shell.cells + fabric.spare_cells

    def _segment(self, length: int) -> float:
        """The price of one bit's delay of `length` samples, with no tap on the way."""
        fabric = self.fabric
        if fabric.flip_flop_takes_cell:
            return length
        in_flip_flops = _SPARE_FLIP_FLOP_PRICE * length
        if not fabric.shortest_shift_lut:
            return in_flip_flops
        return min(in_flip_flops, ceil_div(length, _SHIFT_LUT_BITS))


def _lines_size(lines: Iterable[DelayLine], machine: Machine) -> Size:
    """The size of delay lines that move together."""
    fabric = machine.fabric
    shortest = fabric.shortest_shift_lut
    size = Size()
    ram_widths: Counter[int] = Counter()
    for line in lines:
        for segment in line.segments:
            if segment.storage is Storage.RAM:
                ram_widths[segment.length] += line.width
            elif segment.storage is Storage.CHAIN and shortest and segment.length >= shortest:
                luts = ceil_div(segment.length, _SHIFT_LUT_BITS)
                # Synthesis may leave the last word in a flip-flop.
                size += Size(cells=luts * line.width, flip_flops=line.width)
            else:
                size += _registers(segment.length * line.width, fabric)

    block_ram = find_target(machine.options.family).block_ram
    for depth, width in ram_widths.items():
        size += _counter_size(depth, fabric) + Size(cells=depth.bit_length())
        # The RAM's output has no power-up value, so synthesis adds a gate to each bit.
        size += Size(cells=width + 2, block_rams=block_ram.tiling(depth, width).blocks)
    return size


def _front_size(machine: Machine) -> Size:
    """The subtractors, less the flip-flops that share a cell with the cut before them."""
    fabric = machine.fabric
    inferred = {} if machine.subtractors else machine.differences
    cells = sum(_subtractor_cells(field.width + 1, fabric) for field in inferred.values())

    assert machine.parts, "the plain style has no size"
    cuts = machine.parts.cuts
    read = {wire for block in cuts.blocks for wire in block.inputs}
    wires = {
        cuts.outputs[cut] >> 1
        for cut, line in machine.cut_lines.items()
        if line.segments[0].storage is not Storage.RAM
    }
    after_a_table = sum(wire > cuts.input_width and wire not in read for wire in wires)
    return Size(cells=cells - lone_flip_flop_cells(after_a_table, fabric))


def _totals_size(machine: Machine) -> Size:
    fabric = machine.fabric
    size = Size()
    for accumulator in machine.accumulators:
        width = accumulator.width
        cells = 0 if machine.adders else _adder_cells(width, fabric)
        if machine.snapshot_lines and not machine.gains:
            # A start value is a third operand. Its row of half adders takes in any inverters.
            with_start = _adder_cells(width, fabric) + width * fabric.table_cost(2, 2)
            cells += with_start if accumulator.start else _subtractor_cells(width, fabric)
        elif not (machine.snapshot_lines or any(machine.scan.reach)):
            cells += ceil_div(width, _tables_a_cell(fabric))  # These bring in the start value.
        size += Size(cells=cells, flip_flops=width * (1 + machine.keeps_totals))
    return size


def _decision_size(machine: Machine) -> Size:
    if machine.match:
        width = key_width(machine.accumulators)
        return _serial_size(width, machine.layout.decision_width, machine.fabric)

    score_bits = sum(each.width for each in machine.accumulators) if machine.options.scores else 0
    size = _registers(score_bits * machine.argmax_clocks, machine.fabric)
    shortest = machine.fabric.shortest_shift_lut
    return size + Size(cells=score_bits if shortest and machine.argmax_clocks >= shortest else 0)


def _serial_size(width: int, index_width: int, fabric: Fabric) -> Size:
    """What a serial argmax has beside its multiplexer and its comparator."""
    step = _counter_size(1 << index_width, fabric)
    return (
        step
        + Size(cells=_SERIAL_TABLES // _tables_a_cell(fabric))
        + _registers(width + index_width + 2, fabric)
    )


def _position_size(window: Sequence[int], hop: int, fabric: Fabric, *, video: bool = False) -> Size:
    """The counters, and the tests of them: for the end, for the opening and for a position."""
    samples = prod(window)
    size = Size(cells=_VIDEO_TABLES, flip_flops=3) if video else Size()
    for count in (samples // hop, hop) if hop < samples else window:
        bits = (count - 1).bit_length()
        tests = 2 * ceil_div(bits, fabric.table_inputs - 1)
        size += _counter_size(count, fabric) + Size(cells=tests + video * bits)
    return size


def _handshake_size(result_width: int, stages: int, latency: int, fabric: Fabric) -> Size:
    """The control logic, the flags beside the pipeline, and the skid register."""
    skid_bits = result_width + 1
    tables = _CONTROL_TABLES + (_SMALL_TABLES_MORE if fabric.table_inputs < 6 else 0)
    tables += ceil_div(skid_bits, _tables_a_cell(fabric))
    flags = 2 * (stages + 1) + 2 * min(latency, stages + 8)
    registers = _registers(flags + skid_bits + 1, fabric)
    return Size(cells=tables) + registers


def _counter_size(count: int, fabric: Fabric) -> Size:
    """A counter with `count` values, and the test for its last."""
    bits = (count - 1).bit_length()
    if not bits:
        return Size()
    cells = _adder_cells(bits, fabric) + ceil_div(bits, fabric.table_inputs - 1)
    return Size(cells=cells, flip_flops=bits)


def _table_adder_price(width: int, paired_width: int) -> float:
    """Price an adder in LUTs of two outputs. Only its lowest `paired_width` places add two bits."""
    return 0.8 * paired_width + 0.6 * (width - paired_width)


def _adder_cells(width: int, fabric: Fabric) -> int:
    """An adder that synthesis puts on the carry chain."""
    if fabric.carry is None:
        return width
    step = fabric.carry.inferred_step
    return step * ceil_div(width, step) + fabric.carry.inferred_extra


def _subtractor_cells(width: int, fabric: Fabric) -> int:
    needs_inverters = fabric.carry is not None and fabric.carry.direct_operands
    return _adder_cells(width, fabric) + (width if needs_inverters else 0)


def _registers(bits: int, fabric: Fabric) -> Size:
    """Flip-flops that follow no table of their own."""
    return Size(cells=lone_flip_flop_cells(bits, fabric), flip_flops=bits)


def _tables_a_cell(fabric: Fabric) -> int:
    return 2 if fabric.paired_inputs >= 5 else 1
