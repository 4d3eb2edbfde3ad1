"""The board's end of the link: frames on a UART become samples, results and register writes."""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.crc.catalog import CRC32_ETHERNET
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from hwmad.link import protocol
from hwmad.link.protocol import Description, RequestKind
from hwmad.link.uart import Receiver, Transmitter

WRITE = data.StructLayout({"word": 8 * protocol.WORD_BYTES, "address": 8 * protocol.ADDRESS_BYTES})
"""The payload of a write request."""

_FRAME_BYTE = data.StructLayout({"byte": 8, "first": 1})


class _Deframer(wiring.Component):
    """Receives frames, takes out their flags and escapes, and queues the bytes that remain.

    Parameters
    ----------
    divisor
        The clocks that one bit takes on the line.

    Attributes
    ----------
    line : In(1)
        The UART's receive line.
    frames : Out(stream.Signature(_FRAME_BYTE))
        The bytes of the frames. `first` marks the one that starts a frame.
    """

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"line": In(1, init=1), "frames": Out(stream.Signature(_FRAME_BYTE))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.receiver = receiver = Receiver(self._divisor)
        m.d.comb += receiver.line.eq(self.line)
        head = self._queue(m)

        byte = receiver.bytes.payload
        first = Signal()  # A flag has come, and no data since.
        escaped = Signal()  # The byte before was an escape.
        unescaped = byte ^ Mux(escaped, protocol.ESCAPE_MASK, 0)
        m.d.comb += head.data.eq(Cat(unescaped, first))
        with m.If(receiver.bytes.valid):
            m.d.sync += escaped.eq(byte == protocol.ESCAPE)
            with m.If(byte != protocol.ESCAPE):
                m.d.sync += first.eq(byte == protocol.FLAG)
                m.d.comb += head.en.eq(byte != protocol.FLAG)
        return m

    def _queue(self, m: Module) -> Any:
        """Add a ring buffer that feeds `frames`, and return its write port.

        With no guard against overflow it is a third the size of a FIFO. If bytes are lost, the CRC
        tells the host.
        """
        m.submodules.queue = queue = Memory(shape=_FRAME_BYTE, depth=protocol.QUEUE_BYTES, init=[])
        head = queue.write_port()
        tail = queue.read_port()

        has_bytes = tail.addr != head.addr
        output_is_free = self.frames.ready | ~self.frames.valid
        m.d.comb += tail.en.eq(has_bytes & output_is_free)
        m.d.comb += self.frames.payload.eq(tail.data)
        output_is_refused = self.frames.valid & ~self.frames.ready
        m.d.sync += self.frames.valid.eq(tail.en | output_is_refused)

        for port in (head, tail):
            with m.If(port.en):
                m.d.sync += port.addr.eq(port.addr + 1)
        return head


@dataclass(frozen=True, eq=False)
class _Datapath:
    """What the states of the bridge share, and the steps that they are made of.

    A state handles one part of a request or a reply, which has a fixed number of bytes. Each
    method adds logic to the state in which it is called. After `length` bytes, the state machine
    goes on to the state `then`.
    """

    m: Module
    frames: Any  # The stream of received bytes.
    reply: Any  # The stream of bytes to send.
    crc: Any  # The CRC processor, which runs over the request and then the reply.
    count: Signal  # The bytes that the present state has handled.
    kind: Signal  # The kind of the present request.

    def step(self, when: Any, length: int, *, then: str) -> None:
        """On each clock with `when` high, count a byte and put it through the CRC."""
        m = self.m
        with m.If(when):
            m.d.comb += self.crc.valid.eq(1)
            m.d.sync += self.count.eq(self.count + 1)
            with m.If(self.count == length - 1):
                m.d.sync += self.count.eq(0)
                m.next = then

    def receive(self, length: int, *, then: str, ready: Any = 1) -> None:
        """Take bytes of the request, on clocks with `ready` high."""
        # A frame that is cut short is filled up with the next frame's first byte, which stays in
        # the queue. So the core never holds half a sample, and the CRC shows what it got.
        self.m.d.comb += self.frames.ready.eq(ready & ~self.frames.payload.first)
        self.step(self.frames.valid & ready, length, then=then)

    def offer(self, byte: Any, valid: Any) -> None:
        """Give `byte` to the CRC and, while `valid` is high, to the transmitter."""
        self.m.d.comb += [
            self.reply.payload.eq(byte),
            self.reply.valid.eq(valid),
            self.crc.data.eq(self.reply.payload),
        ]

    def send(self, byte: Any, length: int, *, then: str, valid: Any = 1) -> None:
        """Send `byte`, which may depend on `count`, on clocks with `valid` high."""
        self.offer(byte, valid)
        self.step(valid & self.reply.ready, length, then=then)

    def byte_of(self, value: Any) -> Any:
        """The byte of `value` that `count` selects, lowest first."""
        last_byte = len(value) // 8 - 1
        return value.word_select(self.count[: last_byte.bit_length()], 8)


class Bridge(wiring.Component):
    """Serves one request at a time from a UART, and replies on it.

    A sample goes to the core as it arrives, unchecked. That is safe because the reply's CRC covers
    the request as it was received, the result and `model_id`. So the host accepts a reply only if
    all three are what it expects. A write has lasting effects, so it goes out only after a CRC of
    its own has matched.

    Every request goes through the states `idle`, `kind`, `tag` and `choose`. Then, by its kind::

        identify    describe, id, check
        classify    sample, result, id, check
        write       collect, verify, write, check

    Parameters
    ----------
    description
        What the bridge tells a host. It also sets the UART's rate. Writes are served only if it is
        that of a folded core.
    sample_bytes, result_bytes
        The sizes of a sample and of a result. For a scanning core, a whole window is the sample.
    marks_last
        Whether to drive `sample_last`, which otherwise stays low.

    Attributes
    ----------
    rx : In(1)
        The UART's receive line.
    tx : Out(1)
        The UART's transmit line.
    sample : Out(stream.Signature(8))
        The bytes of each sample, lowest first.
    sample_last : Out(1)
        High beside a sample's last byte.
    result : In(stream.Signature(8 * result_bytes))
        The result of each sample.
    write : Out(stream.Signature(WRITE))
        Each register write whose CRC has matched.
    model_id : In(32)
        The id of the model in the core. While it is zero, no sample goes out.
    """

    def __init__(
        self, description: Description, *, sample_bytes: int, result_bytes: int, marks_last: bool
    ) -> None:
        self._marks_last = marks_last
        self._description = description
        self._sample_bytes = sample_bytes
        self._result_bytes = result_bytes
        self._serves_writes = description.fold is not None
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "sample": Out(stream.Signature(8)),
                "sample_last": Out(1),
                "result": In(stream.Signature(8 * result_bytes)),
                "write": Out(stream.Signature(WRITE)),
                "model_id": In(8 * protocol.ID_BYTES),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.deframer = deframer = _Deframer(self._description.divisor)
        m.submodules.transmitter = transmitter = Transmitter(self._description.divisor)
        m.d.comb += [deframer.line.eq(self.rx), self.tx.eq(transmitter.line)]

        idle = Signal()
        m.submodules.crc = crc = ResetInserter(idle)(CRC32_ETHERNET(data_width=8).create())
        longest_part = max(self._sample_bytes, self._result_bytes, protocol.DESCRIPTION_BYTES)
        count = Signal(range(longest_part))
        kind = Signal(RequestKind, reset_less=True)
        path = _Datapath(
            m=m, frames=deframer.frames, reply=transmitter.bytes, crc=crc, count=count, kind=kind
        )
        description_byte = self._description_rom(m, address=count)

        # Unless a state says otherwise, the received byte goes to everything that takes a byte.
        for destination in (crc.data, path.reply.payload, self.sample.payload):
            m.d.comb += destination.eq(path.frames.payload.byte)

        with m.FSM():
            self._header_states(m, path, idle)
            with m.State("describe"):
                path.send(description_byte, protocol.DESCRIPTION_BYTES, then="id")
            self._classify_states(m, path)
            self._trailer_states(m, path)
            if self._serves_writes:
                self._write_states(m, path)
        return m

    def _description_rom(self, m: Module, address: Signal) -> Any:
        """Add a memory that holds the description, and return the byte at `address`."""
        text = self._description.to_bytes()
        m.submodules.description = memory = Memory(shape=8, depth=len(text), init=text)
        # The byte comes a clock late. The UART is slower than that, so it is there when it is sent.
        description = memory.read_port()
        m.d.comb += description.addr.eq(address)
        return description.data

    def _header_states(self, m: Module, path: _Datapath, idle: Signal) -> None:
        """Wait for a frame, note its kind, echo its tag, and choose how to go on."""
        frames = path.frames
        with m.State("idle"):
            # Whatever is left of the frame before is dropped.
            m.d.comb += [idle.eq(1), frames.ready.eq(~frames.payload.first)]
            with m.If(frames.valid & frames.payload.first):
                m.next = "kind"

        with m.State("kind"):
            m.d.comb += [frames.ready.eq(1), path.crc.valid.eq(1)]
            m.d.sync += path.kind.eq(frames.payload.byte)
            m.next = "tag"

        with m.State("tag"):
            m.d.comb += path.reply.valid.eq(frames.valid)
            path.receive(protocol.TAG_BYTES, then="choose", ready=path.reply.ready)

        with m.State("choose"):
            m.next = "idle"  # A request that cannot be served gets no more than its tag.
            with m.If(path.kind == RequestKind.IDENTIFY):
                m.next = "describe"
            with m.If((path.kind == RequestKind.CLASSIFY) & (self.model_id != 0)):
                m.next = "sample"
            if self._serves_writes:
                with m.If(path.kind == RequestKind.WRITE):
                    m.next = "collect"

    def _classify_states(self, m: Module, path: _Datapath) -> None:
        """Pass a sample to the core, and send its result."""
        with m.State("sample"):
            m.d.comb += self.sample.valid.eq(path.frames.valid)
            path.receive(self._sample_bytes, then="result", ready=self.sample.ready)
            if self._marks_last:
                m.d.comb += self.sample_last.eq(path.count == self._sample_bytes - 1)

        with m.State("result"):
            byte = path.byte_of(self.result.payload)
            path.send(byte, self._result_bytes, then="id", valid=self.result.valid)
            is_last_byte = path.count == self._result_bytes - 1
            m.d.comb += self.result.ready.eq(path.reply.ready & is_last_byte)

    def _trailer_states(self, m: Module, path: _Datapath) -> None:
        """End a reply with the model id and the CRC."""
        with m.State("id"):
            # After a result the id only goes through the CRC, and is not sent.
            is_sent = path.kind == RequestKind.IDENTIFY
            path.offer(path.byte_of(self.model_id), valid=is_sent)
            path.step(path.reply.ready | ~is_sent, protocol.ID_BYTES, then="check")

        with m.State("check"):
            # The CRC's register holds the complement of its output. Fed its own lowest byte, it
            # just shifts down by a byte, so no multiplexer is needed to select the next one.
            path.send(path.crc.crc[:8], protocol.CRC_BYTES, then="idle")
            m.d.comb += path.crc.data.eq(~path.reply.payload)

    def _write_states(self, m: Module, path: _Datapath) -> None:
        """Collect an address and a word, and pass them on only if the request's CRC matches."""
        write = Signal(WRITE.size, reset_less=True)
        m.d.comb += self.write.payload.eq(write)

        with m.State("collect"):
            path.receive(WRITE.size // 8, then="verify")
            with m.If(path.frames.valid):
                m.d.sync += write.eq(Cat(path.frames.payload.byte, write))

        with m.State("verify"):
            path.receive(protocol.CRC_BYTES, then="write")

        with m.State("write"):
            m.d.comb += self.write.valid.eq(path.crc.match_detected)
            with m.If(self.write.ready | ~path.crc.match_detected):
                m.next = "check"
