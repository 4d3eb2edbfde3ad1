"""The cycle model of a folded core's AXI4-Lite port, and a bus manager to drive it.

Like the model of the streams in `cycles`, it shares no code with the gateware on purpose.
"""

import zlib
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hwmad.folded.image import Register

_OKAY = 0
_SLVERR = 2
_ALL_BYTES = 0b1111
_NO_MODEL = 0

# The core takes a write this many clocks after it is offered, if no sample is in its layers.
_CLOCKS_TO_TAKE = 5
_ON_TIME_CHANCE = 0.8


class Transaction(NamedTuple):
    """A write of `word` to `address` or, if `word` is None, a read of it."""

    address: int
    word: int | None = None


class BusInputs(NamedTuple):
    """The AXI4-Lite pins that the manager drives, on one clock."""

    awaddr: int = 0
    awvalid: int = 0
    wdata: int = 0
    wstrb: int = 0
    wvalid: int = 0
    bready: int = 0
    araddr: int = 0
    arvalid: int = 0
    rready: int = 0


class BusOutputs(NamedTuple):
    """The AXI4-Lite pins that the core drives, on one clock."""

    awready: int = 0
    wready: int = 0
    bresp: int = 0
    bvalid: int = 0
    arready: int = 0
    rdata: int = 0
    rresp: int = 0
    rvalid: int = 0


BUS_PORTS = tuple(f"s_axil_{pin}" for pin in BusInputs._fields + BusOutputs._fields)
BUS_CYCLE = np.dtype([(port, np.uint32) for port in BUS_PORTS])

Manager = Callable[[BusOutputs], BusInputs]
"""Is called once on each clock, with the core's outputs, and returns the inputs of the same clock.

That is no loop, since the outputs depend only on the core's registers.
"""


@dataclass
class Contents:
    """What a folded core keeps through a reset.

    Attributes
    ----------
    signature
        The word that must be written to `Register.BEGIN` to start a load.
    words
        How many words a load writes to `Register.DATA`.
    model_id
        The id of the model at work, or 0 while there is none.
    first_rows
        By model id, where that model's results start in the list of all expected results.
    """

    signature: int
    words: int
    model_id: int
    first_rows: dict[int, int]


class BusModel:
    """The AXI4-Lite port of an ideal core, from one reset to the next.

    Parameters
    ----------
    contents
        What the core holds. A load changes it in place.
    manager
        Drives the port's inputs.

    Attributes
    ----------
    cycles
        The pins on each clock so far, in the order of `BUS_CYCLE`. The first is that of the reset.
    """

    def __init__(self, contents: Contents, manager: Manager) -> None:
        self.cycles: list[tuple[int, ...]] = [BusInputs() + BusOutputs()]
        self._contents = contents
        self._manager = manager
        self._load: list[int] | None = None  # The signature and the words of a load under way.
        self._write_wait = 0  # The clocks that a write has waited, or 0 if none is waiting.
        self._write_response: int | None = None
        self._read_data: int | None = None

    @property
    def first_row(self) -> int:
        """Where the results of the model at work start in the list of all expected results."""
        return self._contents.first_rows[self._contents.model_id]

    def clock(self, idle: bool) -> bool:
        """Go through one clock, and return whether the input stream may take a beat on it.

        `idle` says that no sample is in the core's layers. A write waits for that.
        """
        stream_is_open = self._contents.model_id != _NO_MODEL and self._write_wait == 0
        takes_write = self._write_wait == _CLOCKS_TO_TAKE
        outputs = BusOutputs(
            awready=takes_write,
            wready=takes_write,
            bresp=self._write_response or 0,
            bvalid=self._write_response is not None,
            arready=self._read_data is None,
            rdata=self._read_data or 0,
            rresp=_OKAY,
            rvalid=self._read_data is not None,
        )
        inputs = self._manager(outputs)
        self.cycles.append(inputs + outputs)

        self._clock_read_channels(inputs, outputs)
        self._clock_write_channels(inputs, outputs, idle)
        return stream_is_open

    def _clock_read_channels(self, inputs: BusInputs, outputs: BusOutputs) -> None:
        if outputs.rvalid and inputs.rready:
            self._read_data = None
        elif outputs.arready and inputs.arvalid:
            readable: dict[int, int] = {
                Register.BEGIN: self._contents.signature,
                Register.MODEL_ID: self._contents.model_id,
            }
            self._read_data = readable.get(inputs.araddr, 0)

    def _clock_write_channels(self, inputs: BusInputs, outputs: BusOutputs, idle: bool) -> None:
        if inputs.bready:
            self._write_response = None

        if outputs.awready:
            accepted = self._write(inputs.awaddr, inputs.wdata)
            self._write_response = _OKAY if accepted else _SLVERR
            self._write_wait = 0
        elif self._write_wait > 0:
            if idle:
                self._write_wait += 1
        elif inputs.awvalid and inputs.wvalid and not outputs.bvalid:
            self._write_wait = 1

    def _write(self, address: int, word: int) -> bool:
        """Carry out a write, and return whether it was accepted. A refused one ends the load."""
        contents = self._contents
        if address == Register.BEGIN and word == contents.signature:
            self._load = [word]
            contents.model_id = _NO_MODEL
            return True

        load = self._load
        if load is None:
            return False
        is_complete = len(load) == 1 + contents.words
        if address == Register.DATA and not is_complete:
            load.append(word)
            return True

        self._load = None
        if address == Register.COMMIT and is_complete and word == _crc(load):
            contents.model_id = load[-1]  # An image ends with the id of its model.
            return True
        return False


def _crc(words: list[int]) -> int:
    return zlib.crc32(np.array(words, "<u4").tobytes())


class ScriptedManager:
    """A `Manager` that makes one transaction at a time. Each channel is late now and then.

    Parameters
    ----------
    transactions
        What to read and write, in order.
    delay
        The clocks to wait before the first transaction.
    seed
        The seed of the lateness.
    """

    def __init__(self, transactions: Iterable[Transaction], *, delay: int, seed: int) -> None:
        self._queue = deque(transactions)
        self._delay = delay
        self._random = np.random.default_rng(seed)
        self._under_way = False
        self._untaken: set[str] = set()  # The channels that the core has yet to take.
        self._offered: set[str] = set()  # Those of them whose valid is high.

    def __call__(self, outputs: BusOutputs) -> BusInputs:
        self._delay -= 1
        if self._delay >= 0 or not self._queue:
            return BusInputs()

        address, word = self._queue[0]
        is_read = word is None
        if not self._under_way:
            self._untaken.update(["ar"] if is_read else ["aw", "w"])
            self._under_way = True

        # There are two draws for the channels of a request, and one for that of the response.
        *on_time, ready = (self._random.random(3) < _ON_TIME_CHANCE).tolist()
        for channel, is_on_time in zip(sorted(self._untaken), on_time, strict=False):
            if is_on_time:
                self._offered.add(channel)
        inputs = BusInputs(
            awaddr=address,
            awvalid="aw" in self._offered,
            wdata=word or 0,
            wstrb=_ALL_BYTES,
            wvalid="w" in self._offered,
            bready=ready,
            araddr=address,
            arvalid="ar" in self._offered,
            rready=ready,
        )

        if outputs.awready or (is_read and outputs.arready):
            self._untaken -= self._offered
            self._offered.clear()
        if ready and (outputs.bvalid or outputs.rvalid):
            self._queue.popleft()
            self._under_way = False
        return inputs
