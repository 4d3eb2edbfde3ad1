"""A UART of eight data bits, no parity and one stop bit, with `divisor` clocks in a bit."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

MIN_DIVISOR = 4


class Receiver(wiring.Component):
    """Offers each byte on `line` for one clock. A byte with a low stop bit is dropped."""

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__(
            {"line": In(1, init=1), "bytes": Out(stream.Signature(8, always_ready=True))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        line = Signal()
        m.submodules.synchronizer = FFSynchronizer(self.line, line, init=1)
        busy = Signal()
        timer = Signal(range(self._divisor))
        # The start bit is a zero among ones. When it reaches the end, the next bit is the stop bit.
        bits = Signal(9, reset_less=True)
        m.d.comb += self.bytes.payload.eq(bits[1:])

        with m.If(~busy):
            m.d.sync += [busy.eq(~line), timer.eq(self._divisor // 2 - 1), bits.eq(-1)]
        with m.Elif(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Else():
            m.d.sync += [timer.eq(self._divisor - 1), bits.eq(Cat(bits[1:], line))]
            m.d.comb += self.bytes.valid.eq(~bits[0] & line)
            glitch = bits.all() & line
            m.d.sync += busy.eq(bits[0] & ~glitch)
        return m


class Transmitter(wiring.Component):
    """Sends `bytes` on `line`, back to back."""

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"bytes": In(stream.Signature(8)), "line": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        timer = Signal(range(self._divisor))
        bits = Signal(9)  # The stop bit is the highest one, so this is empty once it has gone out.
        m.d.sync += timer.eq(timer - 1)
        with m.If(timer == 0):
            m.d.sync += timer.eq(self._divisor - 1)
            m.d.comb += self.bytes.ready.eq(bits == 0)
            with m.If(bits != 0):
                m.d.sync += Cat(self.line, bits).eq(bits)
            with m.Elif(self.bytes.valid):
                m.d.sync += Cat(self.line, bits).eq(Cat(0, self.bytes.payload, 1))
        return m
