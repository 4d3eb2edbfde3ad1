"""The cycle model of a folded core's AXI4-Lite port, which shares nothing with the gateware, and a manager for it."""

import zlib
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hwmad.folded.image import Register

Transaction = tuple[int, int | None]
"""An address, and the word to write there, or None to read."""

_SLVERR = 2
_CLOCKS_TO_TAKE = 5


class Driven(NamedTuple):
    awaddr: int = 0
    awvalid: int = 0
    wdata: int = 0
    wstrb: int = 0
    wvalid: int = 0
    bready: int = 0
    araddr: int = 0
    arvalid: int = 0
    rready: int = 0


class BusAnswer(NamedTuple):
    awready: int = 0
    wready: int = 0
    bresp: int = 0
    bvalid: int = 0
    arready: int = 0
    rdata: int = 0
    rresp: int = 0
    rvalid: int = 0


BUS_CYCLE = np.dtype([(f"s_axil_{pin}", np.uint32) for pin in Driven._fields + BusAnswer._fields])

Manager = Callable[[BusAnswer], Driven]
"""Gives the pins of each clock in turn. It is shown that clock's answer, which no pin can affect."""


@dataclass
class Contents:
    """What outlasts a reset. `first_rows` says, by model id, where each model's results start among all results."""

    signature: int
    words: int
    model_id: int
    first_rows: dict[int, int]


@dataclass
class Bus:
    """The port from one reset to the next. `cycles` records its pins, beginning with the clock of that reset."""

    contents: Contents
    manager: Manager
    cycles: list[tuple[int, ...]] = field(default_factory=lambda: [Driven() + BusAnswer()])
    _load: list[int] | None = None
    _waited: int = 0
    _response: int | None = None
    _read: int | None = None

    @property
    def first_row(self) -> int:
        return self.contents.first_rows[self.contents.model_id]

    def clock(self, idle: bool) -> bool:
        """Go through one clock, on which the layers are `idle` or not. Returns whether the stream may take a beat."""
        taking, is_open = (
            self._waited == _CLOCKS_TO_TAKE,
            self.contents.model_id != 0 and not self._waited,
        )
        responding, reading = self._response is not None, self._read is not None
        answer = BusAnswer(
            taking,
            taking,
            self._response or 0,
            responding,
            not reading,
            self._read or 0,
            0,
            reading,
        )
        pins = self.manager(answer)
        self.cycles.append(pins + answer)
        if reading and pins.rready:
            self._read = None
        elif not reading and pins.arvalid:
            readable: dict[int, int] = {
                Register.BEGIN: self.contents.signature,
                Register.MODEL_ID: self.contents.model_id,
            }
            self._read = readable.get(pins.araddr, 0)
        if pins.bready:
            self._response = None
        if taking:
            self._waited, self._response = 0, 0 if self._write(pins.awaddr, pins.wdata) else _SLVERR
        elif self._waited:
            self._waited += idle
        else:
            self._waited = int(pins.awvalid and pins.wvalid and not responding)
        return is_open

    def _write(self, address: int, word: int) -> bool:
        contents, load, self._load = self.contents, self._load, None
        whole = load is not None and len(load) == 1 + contents.words
        if address == Register.BEGIN and word == contents.signature:
            self._load, contents.model_id = [word], 0
        elif address == Register.DATA and load and not whole:
            self._load = load
            load.append(word)
        elif (
            address == Register.COMMIT
            and load
            and whole
            and word == zlib.crc32(np.array(load, "<u4").tobytes())
        ):
            contents.model_id = load[-1]
            return True
        return self._load is not None


def scripted(transactions: Iterable[Transaction], *, delay: int, seed: int) -> Manager:
    """After `delay` clocks, one transaction at a time. Each channel is late now and then."""
    queue, random = deque(transactions), np.random.default_rng(seed)
    unsent: set[str] = set()
    offered: set[str] = set()
    under_way = False

    def drive(answer: BusAnswer) -> Driven:
        nonlocal delay, under_way
        delay -= 1
        if delay >= 0 or not queue:
            return Driven()
        address, word = queue[0]
        if not under_way:
            unsent.update(["ar"] if word is None else ["aw", "w"])
        *on_time, ready = (random.random(3) < 0.8).tolist()
        offered.update(
            channel for channel, now in zip(sorted(unsent), on_time, strict=False) if now
        )
        pins = Driven(
            address,
            "aw" in offered,
            word or 0,
            15,
            "w" in offered,
            ready,
            address,
            "ar" in offered,
            ready,
        )
        if answer.awready or (word is None and answer.arready):
            unsent.difference_update(offered)
            offered.clear()
        under_way = not (ready and (answer.bvalid or answer.rvalid))
        if not under_way:
            queue.popleft()
        return pins

    return drive
