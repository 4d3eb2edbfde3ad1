"""The handshake around a datapath: a stream in, a stream out, and nothing lost under back-pressure."""

from collections.abc import Iterable
from typing import Any

from amaranth import Cat, Const, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import Component, In, Out

from hwmad.gateware.gather import Gatherer


def beats_of(width: int) -> stream.Signature:
    """A stream whose payload is `data`, padded to whole bytes, and `last`."""
    return stream.Signature(data.StructLayout({"data": -(-width // 8) * 8, "last": 1}))


def out_of_reset() -> Value:
    """AXI wants each valid low from the first clock of a reset, which is before a register can follow."""
    return ~ResetSignal(allow_reset_less=True)


class StreamShell(Component):
    """Streams samples from `i` through `datapath`, and their results to `o`. `last` leaves with its sample's result.

    The datapath has `x`, `y` and `en`. Counting only clocks with `en` high, it reads `x` on one clock, and `y` is
    the result `latency` clocks later. It reads only the bits `used_inputs`. One that takes several clocks for a
    sample also has `start`, which is high on the clocks on which it must read `x`, at least `interval` apart, and
    `ready`, which it may lower to hold all beats back.

    With `bus_width`, a sample takes `beats` beats, lowest bits first. A `last` in the middle of a sample drops
    it, and raises `framing_error` until reset.

    A result is offered `latency` clocks after its sample's last beat was taken. If it is refused, it moves to a
    skid register, and all else stands still from the next clock until it has left. So `i.ready` depends on
    registers and the reset alone, and never on `o.ready`.
    """

    def __init__(
        self,
        datapath: Any,
        *,
        latency: int,
        used_inputs: Iterable[int],
        interval: int = 1,
        bus_width: int | None = None,
    ) -> None:
        self.datapath, self.latency, self.interval, self.bus_width = (
            datapath,
            latency,
            interval,
            bus_width,
        )
        self.beats = -(-len(datapath.x) // bus_width) if bus_width else 1
        self._used_inputs = tuple(used_inputs)
        super().__init__(
            {
                "i": In(beats_of(bus_width or len(datapath.x))),
                "o": Out(beats_of(len(datapath.y))),
                "framing_error": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.datapath = datapath = self.datapath
        held, take, start = (Signal(name=name) for name in ("held", "take", "start"))
        m.d.comb += [datapath.en.eq(~held), take.eq(self.i.valid & self.i.ready)]

        final = self._gather(m, take)
        m.d.comb += start.eq(take & final)
        running = out_of_reset()
        ready = datapath.en & running
        if hasattr(datapath, "start"):
            m.d.comb += datapath.start.eq(start)
            ready &= datapath.ready
        if self.interval > 1:
            ready &= ~(final & self._countdown(m, start, self.interval - 1, "rest").any())
        m.d.comb += self.i.ready.eq(ready)

        valid, last = start, self.i.p.last
        for elapsed in range(0, self.latency, self.interval):
            valid, last = self._delay(
                m, valid, last, min(self.interval, self.latency - elapsed), str(elapsed + 1)
            )

        result = Cat(last, datapath.y)
        skid = Signal(len(result), reset_less=True)
        with m.If(datapath.en):
            m.d.sync += skid.eq(result)
        m.d.sync += held.eq(self.o.valid & ~self.o.ready)
        offered = Mux(held, skid, result)
        m.d.comb += [
            self.o.valid.eq((held | valid) & running),
            Cat(self.o.p.last, self.o.p.data).eq(offered),
        ]
        return m

    def _gather(self, m: Module, take: Value) -> Value:
        """Drive the datapath's input. The value returned is high on the last beat of a sample."""
        if self.bus_width is None or self.beats == 1:
            m.d.comb += self.datapath.x.eq(self.i.p.data)
            return Const(1)
        m.submodules.gatherer = gatherer = Gatherer(
            width=len(self.datapath.x), bus_width=self.bus_width, used=self._used_inputs
        )
        m.d.comb += [
            gatherer.data.eq(self.i.p.data),
            gatherer.last.eq(self.i.p.last),
            gatherer.take.eq(take),
            self.datapath.x.eq(gatherer.x),
            self.framing_error.eq(gatherer.torn),
        ]
        return gatherer.final

    def _delay(
        self, m: Module, valid: Value, last: Value, clocks: int, suffix: str
    ) -> tuple[Value, Value]:
        """`valid` and `last`, some clocks later. Samples are too far apart for two to be in here at once."""
        kept = Signal(name=f"last{suffix}", reset_less=True)
        with m.If(self.datapath.en & valid if clocks > 1 else self.datapath.en):
            m.d.sync += kept.eq(last)
        left = self._countdown(m, valid, clocks, f"valid{suffix}")
        return left == 1 if clocks > 1 else left, kept

    def _countdown(self, m: Module, trigger: Value, clocks: int, name: str) -> Signal:
        """A counter that `trigger` sets to `clocks`, and that then runs down to 0 while the datapath moves."""
        left = Signal(range(clocks + 1), name=name)
        with m.If(self.datapath.en):
            m.d.sync += left.eq(Mux(trigger, clocks, left - left.any()) if clocks > 1 else trigger)
        return left
