"""The host's end of the link: requests and replies over a byte stream that may lose, add or change bytes."""

import json
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Protocol

from hwmad.errors import HwmadError
from hwmad.link import protocol
from hwmad.link.protocol import Description, RequestKind

ATTEMPTS = 4
_WINDOW_BYTES = (
    4096  # Enough to cover a USB adapter's delay, and no more than a serial driver buffers.
)
_WINDOW_REQUESTS = 128  # Half the tags, so that a late reply is not taken for a newer request's.
_BRIDGE_CLOCKS = 16  # The bridge's own steps between the parts of a request.


class ByteStream(Protocol):
    """What the link needs of a serial port. `read` returns fewer bytes only after a timeout."""

    def write(self, data: bytes, /) -> object: ...
    def read(self, size: int, /) -> bytes: ...
    def close(self) -> None: ...


class LinkError(HwmadError):
    """The board's replies did not come, or did not pass their CRC."""


class HostLink:
    """`resent` counts the requests that had to be repeated."""

    def __init__(self, port: ByteStream) -> None:
        self.resent = 0
        self._port = port
        self._tag = 0

    def identify(self) -> tuple[int, Description]:
        """The id of the model on the board, which is zero after an unfinished load, and what the bitstream is."""
        [(_, reply)] = self._exchange(
            RequestKind.IDENTIFY, [b""], protocol.DESCRIPTION_BYTES + protocol.ID_BYTES
        )
        text, model_id = reply[: -protocol.ID_BYTES], reply[-protocol.ID_BYTES :]
        with suppress(ValueError, TypeError):
            description = Description(**json.loads(text))
            if description.version == protocol.VERSION:
                return int.from_bytes(model_id, "little"), description
        raise HwmadError(
            "the board's bitstream is from another release of hwmad: build and flash it again"
        )

    def classify(
        self,
        samples: Sequence[bytes],
        *,
        result_bytes: int,
        model_id: int,
        description: Description,
    ) -> Iterator[tuple[int, bytes]]:
        """Each sample's index and result, once, in the order in which they come back."""
        clocks = max(map(len, samples), default=0) + description.latency + _BRIDGE_CLOCKS
        return self._exchange(
            RequestKind.CLASSIFY,
            samples,
            result_bytes,
            unsent=model_id.to_bytes(protocol.ID_BYTES, "little"),
            work=-(-clocks // (10 * description.divisor)),
        )

    def write(self, writes: Sequence[tuple[int, int]]) -> Iterator[int]:
        """Write each word to its address and yield its index. Order matters, so a lost one raises `LinkError`."""
        payloads = [
            address.to_bytes(protocol.ADDRESS_BYTES) + word.to_bytes(protocol.WORD_BYTES)
            for address, word in writes
        ]
        resent = self.resent
        for index, _ in self._exchange(RequestKind.WRITE, payloads, 0):
            if self.resent != resent:
                raise LinkError("a frame of the load was lost or corrupt: check the cable")
            yield index

    def _exchange(
        self,
        kind: RequestKind,
        payloads: Sequence[bytes],
        size: int,
        *,
        unsent: bytes = b"",
        work: int = 0,
    ) -> Iterator[tuple[int, bytes]]:
        """Keep a window of requests in flight, and repeat those whose reply of `size` bytes does not come.

        `unsent` ends the bytes that a reply's CRC covers. `work` is the board's time for a request, in bytes.
        """
        reply_size = 1 + size + protocol.CHECK_BYTES
        busy = reply_size + work
        longest = max(busy, max(map(len, payloads), default=0))
        window = min(_WINDOW_REQUESTS, max(2, _WINDOW_BYTES // longest))
        waiting = deque(range(len(payloads)))
        flying: dict[
            int, tuple[int, int]
        ] = {}  # By tag, oldest first: the index, and the request's CRC.
        reply, junk, failures, heard = b"", 0, 0, False

        def repeat(*, before: int | None = None) -> None:
            while flying and (oldest := next(iter(flying))) != before:
                waiting.append(flying.pop(oldest)[0])
                self.resent += 1

        while waiting or flying:
            if waiting and len(flying) <= window // 2:
                frames = []
                while waiting and len(flying) < window:
                    index = waiting.popleft()
                    request = self._request(kind, payloads[index])
                    flying[self._tag] = index, zlib.crc32(request)
                    frames.append(_paced(protocol.framed(request), busy))
                self._port.write(b"".join(frames))

            reply += self._port.read(reply_size - len(reply))
            if len(reply) < reply_size or junk > 2 * _WINDOW_BYTES:
                failures, heard = failures + 1, heard or bool(reply)
                if failures == ATTEMPTS:
                    raise LinkError(_CORRUPT if heard else _SILENT)
                repeat()
                reply, junk = b"", 0
                continue
            tag, body, check = reply[0], reply[1 : 1 + size], reply[1 + size :]
            if tag in flying and check == _check(body + unsent, flying[tag][1]):
                repeat(before=tag)  # The board answers in order.
                yield flying.pop(tag)[0], body
                reply, junk, failures, heard = b"", 0, 0, False
            else:
                reply, junk = reply[1:], junk + 1  # A reply has no flag. It is known by its CRC.

    def _request(self, kind: RequestKind, payload: bytes) -> bytes:
        self._tag = (self._tag + 1) % 256
        request = bytes([kind, self._tag]) + payload
        return request + _check(request) if kind is RequestKind.WRITE else request


_SILENT = (
    "timed out: nothing answers on the port. Check that it is the board's port, "
    "that `hwmad flash` has put a bitstream on it, and that --baud is the rate that it was built for"
)
_CORRUPT = (
    f"the replies were corrupt {ATTEMPTS} times in a row. "
    "Check the cable, that --baud is the rate that the bitstream was built for, and that hwmad built it"
)


def _check(covered: bytes, crc: int = 0) -> bytes:
    return zlib.crc32(covered, crc).to_bytes(protocol.CHECK_BYTES, "little")


def _paced(frame: bytes, busy: int) -> bytes:
    """There is no flow control, so spare flags hold back the next frame for as long as the queue cannot."""
    return frame + bytes([protocol.FLAG]) * (busy - min(len(frame), protocol.QUEUE_BYTES // 2))
