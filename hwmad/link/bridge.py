"""The board's end of the link: frames on a UART, turned into a core's samples, results and register writes."""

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
_FRAME_BYTE = data.StructLayout({"byte": 8, "first": 1})


class _Deframer(wiring.Component):
    """The bytes of the frames on `line`, without flags and escapes. They queue while the bridge is replying."""

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"line": In(1, init=1), "frames": Out(stream.Signature(_FRAME_BYTE))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.receiver = receiver = Receiver(self._divisor)
        m.d.comb += receiver.line.eq(self.line)

        # A ring with no guard against overflow is a third the size of a FIFO, and the CRC shows what was lost.
        m.submodules.queue = queue = Memory(shape=_FRAME_BYTE, depth=protocol.QUEUE_BYTES, init=[])
        head, tail = queue.write_port(), queue.read_port()
        m.d.comb += tail.en.eq((tail.addr != head.addr) & (self.frames.ready | ~self.frames.valid))
        m.d.comb += self.frames.payload.eq(tail.data)
        m.d.sync += self.frames.valid.eq(tail.en | self.frames.valid & ~self.frames.ready)
        for port in (head, tail):
            with m.If(port.en):
                m.d.sync += port.addr.eq(port.addr + 1)

        byte, first, escaped = receiver.bytes.payload, Signal(), Signal()
        m.d.comb += head.data.eq(Cat(byte ^ Mux(escaped, protocol.ESCAPE_MASK, 0), first))
        with m.If(receiver.bytes.valid):
            m.d.sync += escaped.eq(byte == protocol.ESCAPE)
            with m.If(byte != protocol.ESCAPE):
                m.d.sync += first.eq(byte == protocol.FLAG)
                m.d.comb += head.en.eq(byte != protocol.FLAG)
        return m


class Bridge(wiring.Component):
    """Serves one request at a time from `rx`, and replies on `tx`.

    A sample goes out on `sample` as it arrives, unchecked. That is safe because one CRC runs over the request as it
    was received, the result and `model_id`, so the host accepts a reply only if all three are what it expects.
    A `write` has effects that last, so it goes out only after a CRC of its own has matched.
    No sample goes out while `model_id` is zero.
    """

    def __init__(self, description: Description, *, sample_bytes: int, result_bytes: int) -> None:
        self._description = description
        self._sample_bytes = sample_bytes
        self._result_bytes = result_bytes
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "sample": Out(stream.Signature(8)),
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
        frames, reply = deframer.frames, transmitter.bytes
        received = frames.payload

        idle = Signal()
        m.submodules.crc = crc = ResetInserter(idle)(CRC32_ETHERNET(data_width=8).create())
        count = Signal(
            range(max(self._sample_bytes, self._result_bytes, protocol.DESCRIPTION_BYTES))
        )
        kind = Signal(RequestKind, reset_less=True)

        # The UART is slower than the memory's one clock of delay, so a byte is always there when it is sent.
        text = self._description.to_bytes()
        m.submodules.description = memory = Memory(shape=8, depth=len(text), init=text)
        description = memory.read_port()
        m.d.comb += description.addr.eq(count)

        def step(when: Any, length: int, then: str) -> None:
            """Put a byte through the CRC, and leave the state after `length` of them."""
            with m.If(when):
                m.d.comb += crc.valid.eq(1)
                m.d.sync += count.eq(count + 1)
                with m.If(count == length - 1):
                    m.d.sync += count.eq(0)
                    m.next = then

        def receive(length: int, then: str, *, ready: Any = 1) -> None:
            # A frame that is cut short is filled up with the next one's first byte, which stays in the queue.
            # So the core never holds half a sample, and the CRC shows what it got.
            m.d.comb += frames.ready.eq(ready & ~received.first)
            step(frames.valid & ready, length, then)

        def send(byte: Any, length: int, then: str, *, valid: Any = 1) -> None:
            m.d.comb += [reply.payload.eq(byte), reply.valid.eq(valid), crc.data.eq(reply.payload)]
            step(valid & reply.ready, length, then)

        m.d.comb += [
            byte.eq(received.byte) for byte in (crc.data, reply.payload, self.sample.payload)
        ]
        loadable = self._description.fold is not None
        with m.FSM():
            with m.State("idle"):
                m.d.comb += [idle.eq(1), frames.ready.eq(~received.first)]
                with m.If(frames.valid & received.first):
                    m.next = "kind"
            with m.State("kind"):
                m.d.comb += [frames.ready.eq(1), crc.valid.eq(1)]
                m.d.sync += kind.eq(received.byte)
                m.next = "tag"
            with m.State("tag"):
                m.d.comb += reply.valid.eq(frames.valid)
                receive(1, "choose", ready=reply.ready)
            with m.State("choose"):
                m.next = "idle"
                with m.If(kind == RequestKind.IDENTIFY):
                    m.next = "describe"
                with m.If((kind == RequestKind.CLASSIFY) & (self.model_id != 0)):
                    m.next = "sample"
                if loadable:
                    with m.If(kind == RequestKind.WRITE):
                        m.next = "collect"

            with m.State("describe"):
                send(description.data, protocol.DESCRIPTION_BYTES, "id")
            with m.State("sample"):
                m.d.comb += self.sample.valid.eq(frames.valid)
                receive(self._sample_bytes, "result", ready=self.sample.ready)
            with m.State("result"):
                byte = _byte_of(self.result.payload, count)
                send(byte, self._result_bytes, "id", valid=self.result.valid)
                m.d.comb += self.result.ready.eq(reply.ready & (count == self._result_bytes - 1))
            with m.State("id"):
                shown = kind == RequestKind.IDENTIFY
                byte = _byte_of(self.model_id, count)
                m.d.comb += [
                    reply.payload.eq(byte),
                    reply.valid.eq(shown),
                    crc.data.eq(reply.payload),
                ]
                step(reply.ready | ~shown, protocol.ID_BYTES, "check")
            with m.State("check"):
                # Fed its own lowest byte, the CRC's register just shifts the next one down.
                send(crc.crc[:8], protocol.CHECK_BYTES, "idle")
                m.d.comb += crc.data.eq(~reply.payload)

            if loadable:
                write = Signal(WRITE.size, reset_less=True)
                m.d.comb += self.write.payload.eq(write)
                with m.State("collect"):
                    receive(WRITE.size // 8, "verify")
                    with m.If(frames.valid):
                        m.d.sync += write.eq(Cat(received.byte, write))
                with m.State("verify"):
                    receive(protocol.CHECK_BYTES, "write")
                with m.State("write"):
                    m.d.comb += self.write.valid.eq(crc.match_detected)
                    with m.If(self.write.ready | ~crc.match_detected):
                        m.next = "check"
        return m


def _byte_of(value: Any, count: Signal) -> Any:
    return value.word_select(count[: (len(value) // 8 - 1).bit_length()], 8)
