"""The handshake around a datapath: a stream in, a stream out, and nothing lost to back-pressure."""

from collections.abc import Iterable
from typing import Any, Protocol, runtime_checkable

from amaranth import Cat, Const, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import Component, In, Out

from hwmad.arithmetic import ceil_div
from hwmad.gateware.gather import Gatherer


class Datapath(Protocol):
    """The ports of an Amaranth component that a `StreamShell` can drive.

    Attributes
    ----------
    x : In
        A sample.
    y : Out
        Its result, a fixed number of enabled clocks later.
    en : In(1)
        The clock enable. While it is low, the datapath must stand still.
    """

    x: Signal
    y: Signal
    en: Signal


@runtime_checkable
class PacedDatapath(Datapath, Protocol):
    """A datapath that must be told of each sample, usually because one takes it several clocks.

    Attributes
    ----------
    start : In(1)
        High on the clocks on which it must read `x`.
    ready : Out(1)
        While this is low, the shell takes no beat.
    """

    start: Signal
    ready: Signal


@runtime_checkable
class WindowedDatapath(Datapath, Protocol):
    """A datapath that gives one result for a window of samples, and says itself when.

    Attributes
    ----------
    take : In(1)
        High on the clocks on which it must read `x` and `last`.
    last : In(1)
        The beat's `last`.
    closed : Out(1)
        High while `y` is a result.
    closed_last : Out(1)
        That result's `last`.
    """

    take: Signal
    last: Signal
    closed: Signal
    closed_last: Signal


@runtime_checkable
class VideoDatapath(WindowedDatapath, Protocol):
    """A windowed datapath that follows AXI4-Stream video.

    Attributes
    ----------
    user : In(1)
        The beat's `user`, which starts a frame.
    broken : Out(1)
        High from a broken frame until reset.
    """

    user: Signal
    broken: Signal


def beats_of(width: int, *, user: bool = False) -> stream.Signature:
    """A stream whose payload has `data` of `width` bits, padded to whole bytes, and `last`.

    With `user`, it has a bit of that name too.
    """
    members = {"data": 8 * ceil_div(width, 8), "last": 1}
    return stream.Signature(data.StructLayout(members | ({"user": 1} if user else {})))


def out_of_reset() -> Value:
    """Low during a reset of the `sync` domain.

    AXI wants each valid low from the first clock of a reset, which is before a register can follow.
    """
    return ~ResetSignal(allow_reset_less=True)


class StreamShell(Component):
    """Streams samples through a datapath, and streams their results out.

    A result is offered `latency` clocks after its sample's last beat was taken. At full rate, a
    sample is taken every `max(beats, interval)` clocks.

    A result that is refused moves to a skid register, and all else stands still from the next clock
    until it has left. So `i.ready` depends only on registers and the reset, never on `o.ready`.

    Parameters
    ----------
    datapath
        The component that computes the results: a `Datapath`, or one of its special kinds.
    latency
        The enabled clocks that it takes from `x` to `y`.
    used_inputs
        The bits of `x` that it reads. No others are stored.
    interval
        The fewest enabled clocks that it needs from one sample to the next.
    bus_width
        Take each sample in beats of this many bits, lowest bits first. By default a sample is one
        beat.

    Attributes
    ----------
    i : In(beats_of(bus_width or len(datapath.x)))
        The samples. `last` marks the end of a batch, and is not needed otherwise. For a
        `VideoDatapath`, they have `user` too.
    o : Out(beats_of(len(datapath.y)))
        The results, each with its sample's `last`.
    framing_error : Out(1)
        A `last` in the middle of a sample drops the sample, and raises this until reset. So
        does a broken frame of video.
    beats
        The beats in a sample.
    is_video
        Whether the datapath is a `VideoDatapath`.
    datapath, latency, interval, bus_width
        As given.
    """

    def __init__(
        self,
        datapath: Datapath,
        *,
        latency: int,
        used_inputs: Iterable[int],
        interval: int = 1,
        bus_width: int | None = None,
    ) -> None:
        self.datapath = datapath
        self.latency = latency
        self.interval = interval
        self.bus_width = bus_width
        self.beats = ceil_div(len(datapath.x), bus_width) if bus_width else 1
        self.is_video = isinstance(datapath, VideoDatapath)
        self._used_inputs = tuple(used_inputs)
        super().__init__(
            {
                "i": In(beats_of(bus_width or len(datapath.x), user=self.is_video)),
                "o": Out(beats_of(len(datapath.y))),
                "framing_error": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.datapath = datapath = self.datapath
        held = Signal()  # The skid register holds a refused result.
        take = Signal()  # A beat is taken.
        start = Signal()  # A sample's last beat is taken.
        m.d.comb += [datapath.en.eq(~held), take.eq(self.i.valid & self.i.ready)]

        final = self._gather(m, take)
        m.d.comb += start.eq(take & final)

        running = out_of_reset()
        ready = datapath.en & running
        if isinstance(datapath, PacedDatapath):
            m.d.comb += datapath.start.eq(start)
            ready &= datapath.ready
        if self.interval > 1:
            # Only the last beat has to wait. The others are gathered while the datapath is busy.
            too_soon = self._countdown(m, start, self.interval - 1, "rest").any()
            ready &= ~(final & too_soon)
        m.d.comb += self.i.ready.eq(ready)

        if isinstance(datapath, VideoDatapath):
            m.d.comb += [datapath.user.eq(self.i.p.user), self.framing_error.eq(datapath.broken)]
        if isinstance(datapath, WindowedDatapath):
            m.d.comb += [datapath.take.eq(take), datapath.last.eq(self.i.p.last)]
            valid, last = datapath.closed, datapath.closed_last
        else:
            valid, last = self._follow_datapath(m, start, self.i.p.last)

        result = Cat(last, datapath.y)
        skid = Signal(len(result), reset_less=True)
        with m.If(datapath.en):
            m.d.sync += skid.eq(result)
        m.d.sync += held.eq(self.o.valid & ~self.o.ready)
        m.d.comb += [
            self.o.valid.eq((held | valid) & running),
            Cat(self.o.p.last, self.o.p.data).eq(Mux(held, skid, result)),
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

    def _follow_datapath(self, m: Module, valid: Value, last: Value) -> tuple[Value, Value]:
        """Delay a sample's flags by `latency` enabled clocks, so that they leave with its result.

        The delay is cut into steps of `interval` clocks. Each step holds at most one sample, so it
        can be a counter in place of a long shift register.
        """
        for elapsed in range(0, self.latency, self.interval):
            clocks = min(self.interval, self.latency - elapsed)
            valid, last = self._delay(m, valid, last, clocks, suffix=str(elapsed + 1))
        return valid, last

    def _delay(
        self, m: Module, valid: Value, last: Value, clocks: int, suffix: str
    ) -> tuple[Value, Value]:
        """One step of `_follow_datapath`. The names of its registers end in `suffix`."""
        kept_last = Signal(name=f"last{suffix}", reset_less=True)
        enable = self.datapath.en
        with m.If(enable if clocks == 1 else (enable & valid)):
            m.d.sync += kept_last.eq(last)

        remaining = self._countdown(m, valid, clocks, f"valid{suffix}")
        if clocks == 1:
            return remaining, kept_last  # The counter is one flip-flop, which needs no decoding.
        return remaining == 1, kept_last

    def _countdown(self, m: Module, trigger: Value, clocks: int, name: str) -> Signal:
        """A counter that `trigger` sets to `clocks`, and that runs down to 0 on enabled clocks."""
        remaining = Signal(range(clocks + 1), name=name)
        one_less = remaining - remaining.any()  # It stops at 0.
        following = trigger if clocks == 1 else Mux(trigger, clocks, one_less)
        with m.If(self.datapath.en):
            m.d.sync += remaining.eq(following)
        return remaining
