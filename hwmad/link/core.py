"""A core behind the bridge: all of a board's design but its pins."""

from dataclasses import replace
from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwmad.folded.core import FoldedCore
from hwmad.folded.image import compatibility, short_id
from hwmad.gateware.core import Core
from hwmad.gateware.stream import StreamShell
from hwmad.link.bridge import Bridge
from hwmad.link.feeder import Feeder, used_sample_bits
from hwmad.link.protocol import Description, classify_bytes
from hwmad.model.model import Model


class LinkedCore(wiring.Component):
    """A classifier that a host can use over a UART.

    A scanning core gets each request as a recording of exactly one window, ended by `last`. So it
    gives one result, and keeps nothing of a request, however damaged, that could affect the next.

    Parameters
    ----------
    core
        The classifier, whose input bus must be one byte wide unless it scans. If it is a
        `FoldedCore`, the host can also load other weights into it.
    model
        The model that `core` was made from.
    clock
        The frequency of the `sync` domain, in hertz.
    baud
        The rate of the UART.

    Attributes
    ----------
    rx : In(1)
        The UART's receive line, from the host.
    tx : Out(1)
        The UART's transmit line, to the host.
    description : Description
        What the design tells a host about itself. This is not a port.
    """

    def __init__(self, core: StreamShell, model: Model, *, clock: int, baud: int) -> None:
        self._core = core
        self._model = model
        description = Description(clock=clock, baud=baud, latency=core.latency)
        if isinstance(core, FoldedCore):
            description = replace(description, fold=core.interval, form=compatibility(model))
        self.description = description
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        machine = core.machine if isinstance(core, Core) else None
        m.submodules.bridge = bridge = Bridge(
            self.description,
            sample_bytes=classify_bytes(self._model),
            result_bytes=len(core.o.p.data) // 8,
            marks_last=machine is not None,
        )
        m.d.comb += [bridge.rx.eq(self.rx), self.tx.eq(bridge.tx)]

        byte_input = core.i
        if machine:
            feeder = Feeder(self._model.encoding.width, used_sample_bits(machine))
            m.submodules.feeder = feeder
            wiring.connect(m, feeder.o, core.i)
            byte_input = feeder.i
            m.d.comb += byte_input.p.last.eq(bridge.sample_last)
        m.d.comb += [
            byte_input.p.data.eq(bridge.sample.payload),
            byte_input.valid.eq(bridge.sample.valid),
            bridge.sample.ready.eq(byte_input.ready),
        ]
        m.d.comb += [
            bridge.result.payload.eq(core.o.p.data),
            bridge.result.valid.eq(core.o.valid),
            core.o.ready.eq(bridge.result.ready),
        ]

        if isinstance(core, FoldedCore):
            m.d.comb += bridge.model_id.eq(core.model_id)
            _drive_bus(m, bridge.write, core.axil)
        else:
            m.d.comb += bridge.model_id.eq(short_id(self._model))
        return m


def _drive_bus(m: Module, write: Any, bus: Any) -> None:
    """Make an AXI4-Lite write of each transfer on the stream `write`."""
    # The address and the data may be taken on different clocks, so each has a bit here.
    taken = Signal(2)
    both_wanted = write.valid.replicate(2)
    m.d.comb += [
        Cat(bus.awvalid, bus.wvalid).eq(both_wanted & ~taken),
        bus.awaddr.eq(write.p.address),
        bus.wdata.eq(write.p.word),
        bus.wstrb.eq(-1),
        bus.bready.eq(1),
        write.ready.eq(bus.bvalid),
    ]
    m.d.sync += taken.eq(both_wanted & (taken | Cat(bus.awready, bus.wready)))
