"""Assemble a sample from the beats of a narrower bus."""

from collections import defaultdict
from collections.abc import Iterable
from math import ceil
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.wiring import Component, In, Out

from hwmad.gateware.widths import MOST_BITS

# A chain's enable is a table of one bit for each beat. Past this many lanes, decoding each beat takes less logic.
_MOST_CHAINS = 16
# A chain keeps to one block of beats, so that neither it nor its table is too wide for the tools.
_BLOCK_BITS = 12
_BLOCK = 1 << _BLOCK_BITS


class Gatherer(Component):
    """Keeps the bits `used` of a `width`-bit sample that arrives lowest bits first, in one flip-flop each.

    `data` and `last` are taken on a clock with `take` high. While `final` is high, `data` is the sample's last
    beat and `x` is the whole sample, with zeros for its unused bits. That beat is not stored.
    A `last` on any other beat drops the sample and raises `torn` until reset.
    """

    def __init__(self, *, width: int, bus_width: int, used: Iterable[int]) -> None:
        self.beats = -(-width // bus_width)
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
            m.d.sync += self.torn.eq(self.torn | self.last & ~self.final)

        bus_width = len(self.data)
        bits = {bit: self.data[bit % bus_width] for bit in self._used}
        for number, (beats, lanes) in enumerate(shift_registers(self._used, bus_width, self.beats)):
            chain = Signal(len(beats) * len(lanes), name=f"stored{number}", reset_less=True)
            with m.If(self.take & _is_one_of(beat, beats)):
                m.d.sync += chain.eq(Cat(chain[len(lanes) :], *(self.data[lane] for lane in lanes)))
            bits.update(
                zip((at * bus_width + lane for at in beats for lane in lanes), chain, strict=True)
            )
        m.d.comb += self.x.eq(Cat(bits.get(bit, Const(0, 1)) for bit in range(len(self.x))))
        return m


def _is_one_of(counter: Signal, beats: tuple[int, ...]) -> Value:
    """The `beats` all lie in one block. A table has a bit for each beat of that block."""
    if len(beats) == 1:
        return counter == beats[0]
    table = Const(sum(1 << beat % _BLOCK for beat in beats))
    listed = table.bit_select(counter[:_BLOCK_BITS], 1)
    return (
        listed & (counter[_BLOCK_BITS:] == beats[0] // _BLOCK)
        if len(counter) > _BLOCK_BITS
        else listed
    )


def shift_registers(
    used: Iterable[int], bus_width: int, beats: int
) -> list[tuple[tuple[int, ...], list[int]]]:
    """For each shift register that stores `used` bits, the beats on which it shifts and the lanes that enter it.

    Flip-flops pack only with others of the same enable, so a narrow bus gets one chain for each lane.
    """
    stored = [divmod(bit, bus_width) for bit in sorted(used) if bit < (beats - 1) * bus_width]
    by_lane = defaultdict(list)
    for beat, lane in stored:
        by_lane[beat // _BLOCK, lane].append(beat)
    chains = defaultdict(list)
    for (_, lane), listed in by_lane.items():
        chains[tuple(listed)].append(lane)
    if len(chains) > _MOST_CHAINS * ceil(beats / _BLOCK):
        chains.clear()
        for beat, lane in stored:
            chains[beat,].append(lane)

    registers = []
    for shifts, lanes in chains.items():
        most_lanes = MOST_BITS // len(shifts)
        registers += [
            (shifts, lanes[first : first + most_lanes])
            for first in range(0, len(lanes), most_lanes)
        ]
    return registers
