"""Count where each sample lies in its window, and follow the framing of video."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from amaranth import Const, Mux, Shape, Signal, Value

from hwmad.gateware.scanning.rtl import Rtl, all_of
from hwmad.model.scan import Scan


class Beat(NamedTuple):
    """The beat on the input: whether the core does `take` it, its `last`, and any video `user`."""

    take: Signal
    last: Signal
    user: Signal | None


class Position(NamedTuple):
    """What is known of the beat on the input.

    Attributes
    ----------
    coordinates
        Where it lies along each axis of the window. They mean nothing if windows overlap.
    opens, adds, closes
        The flags that `hwmad.circuit.scanning.machine` defines.
    error
        With video framing, the register that reports a broken frame.
    """

    coordinates: list[Value]
    opens: Signal
    adds: Signal
    closes: Signal
    error: Signal | None


class _Counter(NamedTuple):
    """A `register` that counts to `size` - 1, and the `value` that it gives this beat.

    With a size of 1 there is no register.
    """

    size: int
    register: Signal | None
    value: Value

    def equals(self, number: int) -> Value | None:
        """Whether the value is this `number`. None if it always is."""
        return None if self.register is None else self.value == int(number)

    def reaches(self, number: int) -> Value | None:
        """Whether the value is at least this `number`. None if it always is."""
        # Synthesis would spend a carry chain on `>=`. From the lowest bit up: where the number has
        # a 1, the value needs one too, and where it has a 0, a 1 in the value is enough.
        reached: Value | None = None
        for place, bit in enumerate(self.value):
            if number >> place & 1:
                reached = all_of(bit, reached)
            elif reached is not None:
                reached = bit | reached
        return reached


def add_position(rtl: Rtl, scan: Scan, beat: Beat) -> Position:
    """Add to `rtl` the counters that place each `beat` in the windows of a `scan`."""
    overlaps = scan.hop < scan.samples
    first = scan.clocks(scan.reach)
    if overlaps:
        rtl.comment("Where the sample lies: the hops of the oldest window, and the phase in a hop.")
        sizes = {"scan_hops": scan.samples // scan.hop, "scan_phase": scan.hop}
    else:
        rtl.comment("Where the sample lies in its window.")
        names = ("scan_sample",) if len(scan.window) == 1 else ("scan_row", "scan_column")
        sizes = dict(zip(names, scan.window, strict=True))

    counters = [_counter(rtl, name, size, beat.user) for name, size in sizes.items()]
    ends = [counter.equals(counter.size - 1) for counter in counters]
    at_end = rtl.wire("scan_at_end", all_of(*ends))
    _count(rtl, counters, beat, at_end, overlaps=overlaps)

    is_whole = error = None
    if beat.user is not None:
        is_whole, error = _add_framing(rtl, beat, beat.user, all_of(ends[-1]), at_end)

    if overlaps:
        rtl.comment("A window opens at its first position, and closes with its last sample.")
        opening = [counters[-1].equals(first % scan.hop)]
        is_position = []
    else:
        rtl.comment(
            "A window opens just before its first position, adds at each position, and closes\n"
            f"with its last sample. The first position is at {list(scan.reach)}."
        )
        place = np.unravel_index(max(0, first - 1), scan.window)
        opening = [counter.equals(int(at)) for counter, at in zip(counters, place, strict=True)]
        is_position = [
            counter.reaches(at) for counter, at in zip(counters, scan.reach, strict=True)
        ]

    return Position(
        coordinates=[counter.value for counter in counters],
        opens=rtl.wire("window_opens", all_of(beat.take, *opening)),
        adds=rtl.wire("window_adds", all_of(beat.take, *is_position)),
        closes=rtl.wire("window_closes", all_of(beat.take, at_end, is_whole)),
        error=error,
    )


def _counter(rtl: Rtl, name: str, size: int, restart: Signal | None) -> _Counter:
    if size == 1:
        return _Counter(size, None, Const(0, 1))
    shape = Shape.cast(range(size))
    register = rtl.register(name, shape, resets=True)
    if restart is None:
        return _Counter(size, register, register)
    return _Counter(size, register, rtl.wire(f"{name}_now", Mux(restart, 0, register), shape))


def _count(
    rtl: Rtl, counters: Sequence[_Counter], beat: Beat, at_end: Signal, *, overlaps: bool
) -> None:
    """Step the last counter on each beat, and any counter before it when that one wraps."""

    def load(counter: _Counter, step: Value, wraps: Value | None) -> None:
        if counter.register is None:
            return
        if beat.user is None:  # In video, `last` only ends a line.
            wraps = beat.last if wraps is None else wraps | beat.last
        rtl.load(counter.register, counter.value + step, beat.take, clear=all_of(beat.take, wraps))

    inner = counters[-1]
    inner_ends = inner.equals(inner.size - 1)
    if len(counters) == 1:
        load(inner, Const(1), at_end)
        return

    load(inner, Const(1), inner_ends)
    if overlaps:
        # The hops stay at their highest, since each further hop completes another window.
        load(counters[0], all_of(inner_ends, ~at_end), None)
    else:
        load(counters[0], all_of(inner_ends), at_end)


def _add_framing(
    rtl: Rtl, beat: Beat, user: Signal, line_ends: Value, at_end: Signal
) -> tuple[Signal, Signal]:
    """Whether the beat belongs to a frame that is whole so far, and the error's register."""
    rtl.comment("Video framing: `tuser` starts a frame, and `tlast` must end each of its lines.")
    is_open, seen, error = (
        rtl.register(name, Shape(1), resets=True)
        for name in ("frame_open", "frame_seen", "frame_error")
    )
    is_whole = rtl.wire("frame_whole", (user | is_open) & (beat.last == line_ends))
    rtl.load(is_open, is_whole & ~at_end, beat.take)
    rtl.load(seen, seen | user, beat.take)
    # Before the first frame, a stream may be joined anywhere without an error.
    rtl.load(error, error | (user & is_open) | ((seen | user) & ~is_whole), beat.take)
    return is_whole, error
