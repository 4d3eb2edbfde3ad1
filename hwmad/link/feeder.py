"""Feed a scanning core, which takes a whole sample a beat, from the link's bytes."""

from collections.abc import Iterable
from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwmad.circuit.scanning.machine import Machine
from hwmad.gateware.gather import Gatherer
from hwmad.gateware.stream import beats_of


class Feeder(wiring.Component):
    """Turns a stream of bytes into a stream of samples, with no latency and no pause.

    Parameters
    ----------
    width
        The bits in a sample.
    used
        The bits of a sample that the core reads. The others are not stored, and come out as 0.

    Attributes
    ----------
    i : In(beats_of(8))
        The bytes of each sample, lowest first.
    o : Out(beats_of(width))
        The samples, each with the `last` of its final byte.
    """

    def __init__(self, width: int, used: Iterable[int]) -> None:
        self._gatherer = Gatherer(width=width, bus_width=8, used=used)
        super().__init__({"i": In(beats_of(8)), "o": Out(beats_of(width))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.gatherer = gatherer = self._gatherer
        m.d.comb += [
            self.i.ready.eq(self.o.ready),
            gatherer.take.eq(self.i.valid & self.i.ready),
            gatherer.data.eq(self.i.p.data),
            gatherer.last.eq(self.i.p.last),
        ]
        m.d.comb += [
            self.o.valid.eq(self.i.valid & gatherer.final),
            self.o.p.data.eq(gatherer.x),
            self.o.p.last.eq(self.i.p.last),
        ]
        return m


def used_sample_bits(machine: Machine) -> list[int]:
    """The bits of a sample that the scanning core `machine` reads."""
    encoding = machine.model.encoding
    quantity_offsets = machine.scan.encoding(encoding.fields).offsets
    compared = set(machine.parts.cuts.used_inputs) if machine.parts else None

    used = set()
    for index in machine.quantities:
        quantity = machine.scan.quantities[index]
        if quantity.field is None:
            continue
        lowest = encoding.offsets[quantity.field] + quantity.shift
        for bit in range(encoding.fields[quantity.field].width - quantity.shift):
            # A planned cut may ignore low bits, but a subtractor's carry needs them all.
            if quantity.lag or compared is None or quantity_offsets[index] + bit in compared:
                used.add(lowest + bit)
    return sorted(used)
