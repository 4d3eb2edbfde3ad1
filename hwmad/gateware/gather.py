"""Assemble a sample from the beats of a narrower bus.

A *beat* is one transfer on the bus, and a *lane* is one of its wires. So bit `i` of a sample
arrives in beat `i // bus_width`, on lane `i % bus_width`.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.wiring import Component, In, Out

from hwmad.arithmetic import ceil_div
from hwmad.data.encoding import Encoding
from hwmad.gateware.widths import MOST_BITS

_MOST_ENABLES = 16
"""A shift register's enable is a table with one bit for each beat. Past this many tables, it takes
less logic to decode each beat."""
_BLOCK_BITS = 12
_BLOCK = 1 << _BLOCK_BITS
"""A shift register keeps to one block of this many beats, so that neither it nor its table is too
wide for the tools."""


class ShiftRegister(NamedTuple):
    """A register that shifts in the bus's `lanes`, side by side, on each of the `beats`."""

    beats: tuple[int, ...]
    lanes: list[int]


class Gatherer(Component):
    """Stores the bits of a sample that are used, in one flip-flop each, as its beats arrive.

    It can take a beat on every clock. It adds no latency: the last beat is not stored, but passes
    straight from `data` to `x`.

    Parameters
    ----------
    width
        The bits in a sample.
    bus_width
        The bits in a beat.
    used
        The bits of a sample that anything reads.

    Attributes
    ----------
    data : In(bus_width)
        A beat. The sample's lowest bits come first.
    last : In(1)
        Marks the end of a batch. On any beat but a sample's final one, it drops the sample.
    take : In(1)
        High on the clocks on which `data` and `last` are taken.
    x : Out(width)
        The whole sample, while `final` is high. Its unused bits are 0.
    final : Out(1)
        High while the beat to come is the sample's final one.
    torn : Out(1)
        High from the dropping of a sample until reset.
    beats
        The beats in a sample.
    """

    def __init__(self, *, width: int, bus_width: int, used: Iterable[int]) -> None:
        self.beats = ceil_div(width, bus_width)
        self._used = sorted(used)
        super().__init__(
            {
                "data": In(bus_width),
                "last": In(1),
                "take": In(1),
                "x": Out(width),
                "final": Out(1),
                "torn": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        beat = Signal(range(self.beats))
        m.d.comb += self.final.eq(beat == self.beats - 1)
        with m.If(self.take):
            m.d.sync += beat.eq(Mux(self.final | self.last, 0, beat + 1))
            m.d.sync += self.torn.eq(self.torn | (self.last & ~self.final))

        # A bit comes straight from the bus, unless a shift register stores it.
        bus_width = len(self.data)
        sources = {bit: self.data[bit % bus_width] for bit in self._used}
        for number, (beats, lanes) in enumerate(shift_registers(self._used, bus_width, self.beats)):
            bits = [index * bus_width + lane for index in beats for lane in lanes]
            register = Signal(len(bits), name=f"stored{number}", reset_less=True)
            entering = [self.data[lane] for lane in lanes]
            with m.If(self.take & _is_one_of(beat, beats)):
                m.d.sync += register.eq(Cat(register[len(lanes) :], *entering))
            sources.update(zip(bits, register, strict=True))

        unused = Const(0, 1)
        m.d.comb += self.x.eq(Cat(sources.get(bit, unused) for bit in range(len(self.x))))
        return m


def field_bits(encoding: Encoding, fields: Iterable[int]) -> tuple[int, ...]:
    """The bits of a sample that belong to the fields of `encoding` with the indices `fields`."""
    bits: list[int] = []
    for index in fields:
        offset = encoding.offsets[index]
        bits += range(offset, offset + encoding.fields[index].width)
    return tuple(sorted(bits))


def shift_registers(used: Iterable[int], bus_width: int, beats: int) -> list[ShiftRegister]:
    """The registers that store the bits `used` of a sample of `beats` beats of `bus_width` bits.

    Flip-flops share a slice of the FPGA only if they share an enable. So on a narrow bus, each
    lane's bits go into one shift register, which has one enable.
    """
    final_beat_start = (beats - 1) * bus_width
    stored = [divmod(bit, bus_width) for bit in sorted(used) if bit < final_beat_start]

    beats_by_lane = defaultdict(list)
    for beat, lane in stored:
        beats_by_lane[beat // _BLOCK, lane].append(beat)

    # Lanes that are stored on the same beats share an enable.
    lanes_by_enable = defaultdict(list)
    for (_, lane), its_beats in beats_by_lane.items():
        lanes_by_enable[tuple(its_beats)].append(lane)

    if len(lanes_by_enable) > _MOST_ENABLES * ceil_div(beats, _BLOCK):
        # A wide bus gets a plain register for each beat instead.
        lanes_by_enable.clear()
        for beat, lane in stored:
            lanes_by_enable[(beat,)].append(lane)

    registers = []
    for enabled_beats, lanes in lanes_by_enable.items():
        most_lanes = MOST_BITS // len(enabled_beats)
        for first in range(0, len(lanes), most_lanes):
            registers.append(ShiftRegister(enabled_beats, lanes[first : first + most_lanes]))
    return registers


def _is_one_of(counter: Signal, beats: tuple[int, ...]) -> Value:
    """Whether `counter` is one of `beats`, which must all lie in the same block."""
    if len(beats) == 1:
        return counter == beats[0]

    table = Const(sum(1 << (beat % _BLOCK) for beat in beats))
    is_listed = table.bit_select(counter[:_BLOCK_BITS], 1)
    if len(counter) <= _BLOCK_BITS:
        return is_listed
    is_in_block = counter[_BLOCK_BITS:] == beats[0] // _BLOCK
    return is_listed & is_in_block
