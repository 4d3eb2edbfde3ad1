"""A UART with eight data bits, no parity and one stop bit. The lowest bit goes first."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

MIN_DIVISOR = 4
"""The fewest clocks that a bit may take."""


class Receiver(wiring.Component):
    """Receives bytes, by sampling each bit in its middle.

    A byte with a low stop bit is dropped. So is a start bit that is over before its middle.

    Parameters
    ----------
    divisor
        The clocks that one bit takes.

    Attributes
    ----------
    line : In(1)
        The serial line, which is high when idle. It need not be synchronous to the clock.
    bytes : Out(stream.Signature(8, always_ready=True))
        Each byte is offered for one clock, in the middle of its stop bit.
    """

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
        timer = Signal(range(self._divisor))  # The clocks until the middle of the next bit.
        # This shift register starts as all ones, which saves a bit counter: when the start bit, a
        # zero, has reached the low end, the bit on the line is the stop bit.
        bits = Signal(9, reset_less=True)
        m.d.comb += self.bytes.payload.eq(bits[1:])

        with m.If(~busy):
            m.d.sync += [busy.eq(~line), timer.eq(self._divisor // 2 - 1), bits.eq(-1)]
        with m.Elif(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Else():
            m.d.sync += [timer.eq(self._divisor - 1), bits.eq(Cat(bits[1:], line))]
            at_stop_bit = ~bits[0]
            m.d.comb += self.bytes.valid.eq(at_stop_bit & line)
            false_start = bits.all() & line
            m.d.sync += busy.eq(bits[0] & ~false_start)
        return m


class Transmitter(wiring.Component):
    """Sends bytes, with no pause between those that are offered in time.

    Parameters
    ----------
    divisor
        The clocks that one bit takes.

    Attributes
    ----------
    bytes : In(stream.Signature(8))
        The bytes to send. While the line is free, `ready` is high on one clock in `divisor`.
    line : Out(1)
        The serial line, which is high when idle.
    """

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"bytes": In(stream.Signature(8)), "line": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        timer = Signal(range(self._divisor))  # The clocks until the next bit.
        # The bits still to send. Zeros shift in behind the stop bit, which is a one, so this is
        # zero exactly when the stop bit has gone out.
        bits = Signal(9)
        line_and_bits = Cat(self.line, bits)

        m.d.sync += timer.eq(timer - 1)
        with m.If(timer == 0):
            m.d.sync += timer.eq(self._divisor - 1)
            m.d.comb += self.bytes.ready.eq(bits == 0)
            with m.If(bits != 0):
                m.d.sync += line_and_bits.eq(bits)  # This shifts the next bit onto the line.
            with m.Elif(self.bytes.valid):
                m.d.sync += line_and_bits.eq(Cat(0, self.bytes.payload, 1))
        return m
