"""The host's end of the link: requests and replies over a wire that may lose, add or change bytes.

The host keeps a sliding window of requests in flight, and repeats those that get no good reply.
"""

import json
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from hwmad.arithmetic import ceil_div
from hwmad.errors import HwmadError
from hwmad.link import protocol
from hwmad.link.protocol import Description, RequestKind

ATTEMPTS = 4
"""How many failures in a row it takes for the host to give up."""

_TAGS = 256
# This is enough to cover a USB adapter's delay, and no more than a serial driver buffers.
_WINDOW_BYTES = 4096
# Only half the tags are in flight, so that a late reply is not taken for a newer request's.
_WINDOW_REQUESTS = _TAGS // 2
# This many bytes with no good reply among them count as a failure, as a timeout does.
_MOST_SKIPPED_BYTES = 2 * _WINDOW_BYTES
_BRIDGE_CLOCKS = 16  # The bridge's own steps between the parts of a request.

_SILENT = (
    "timed out: nothing answers on the port. Check that it is the board's port, that `hwmad flash` "
    "has put a bitstream on it, and that --baud is the rate that it was built for"
)
_CORRUPT = (
    f"the replies were corrupt {ATTEMPTS} times in a row. Check the cable, "
    "that --baud is the rate that the bitstream was built for, and that hwmad built it"
)


class ByteStream(Protocol):
    """What the link needs of a serial port. An open `serial.Serial` has it."""

    def write(self, data: bytes, /) -> object:
        """Send all of `data`."""

    def read(self, size: int, /) -> bytes:
        """Receive `size` bytes. Fewer are returned only after a timeout."""

    def close(self) -> None:
        """Release the port."""


class LinkError(HwmadError):
    """The board's replies did not come, or did not pass their CRC."""


class Identity(NamedTuple):
    """A board's answer to an identify request.

    Attributes
    ----------
    model_id
        The id of the model that it holds. It is zero after an unfinished load.
    description
        What its bitstream is.
    """

    model_id: int
    description: Description


class _Request(NamedTuple):
    """A request that is in flight."""

    payload_index: int
    crc: int  # The CRC of the reply carries on from that of the request.


class _Window:
    """The requests of one exchange that still lack a reply. At most `size` may be in flight."""

    def __init__(self, requests: int, size: int) -> None:
        self.size = size
        self.unsent = deque(range(requests))
        self.in_flight: dict[int, _Request] = {}  # By tag, oldest first.

    def requeue(self, *, before_tag: int | None = None) -> int:
        """Count the requests in flight as lost, or only those before one. Returns how many."""
        lost = 0
        while self.in_flight and (oldest := next(iter(self.in_flight))) != before_tag:
            self.unsent.append(self.in_flight.pop(oldest).payload_index)
            lost += 1
        return lost


class HostLink:
    """Makes the requests of the protocol.

    Parameters
    ----------
    port
        The open port to the board.

    Attributes
    ----------
    resent
        How many requests have had to be repeated.
    """

    def __init__(self, port: ByteStream) -> None:
        self.resent = 0
        self._port = port
        self._tag = 0

    def identify(self) -> Identity:
        """Ask the board what it is, and which model it holds."""
        body_bytes = protocol.DESCRIPTION_BYTES + protocol.ID_BYTES
        [(_, body)] = self._exchange(RequestKind.IDENTIFY, [b""], body_bytes=body_bytes)
        text = body[: protocol.DESCRIPTION_BYTES]
        model_id = int.from_bytes(body[protocol.DESCRIPTION_BYTES :], "little")

        with suppress(ValueError, TypeError):
            description = Description(**json.loads(text))
            if description.version == protocol.VERSION:
                return Identity(model_id, description)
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
        """Have the board classify some samples.

        Parameters
        ----------
        samples
            The input word of each row, lowest byte first, or those of each window in turn.
        result_bytes
            The size of a result.
        model_id
            The id of the model that the board should hold. Another model's replies fail their CRC.
        description
            The board's description, from which the time that a sample takes is worked out.

        Yields
        ------
        tuple of int and bytes
            Each sample's index and its result, once, in the order in which they come back.
        """
        sample_bytes = max(map(len, samples), default=0)
        work_clocks = sample_bytes + description.latency + _BRIDGE_CLOCKS
        return self._exchange(
            RequestKind.CLASSIFY,
            samples,
            body_bytes=result_bytes,
            crc_suffix=model_id.to_bytes(protocol.ID_BYTES, "little"),
            work_time=ceil_div(work_clocks, description.clocks_per_byte),
        )

    def write(self, writes: Sequence[tuple[int, int]]) -> Iterator[int]:
        """Make the `writes`, each an address and a word, and yield the index of each when done.

        Their order matters, so one that is lost raises `LinkError`.
        """
        payloads = [
            address.to_bytes(protocol.ADDRESS_BYTES) + word.to_bytes(protocol.WORD_BYTES)
            for address, word in writes
        ]
        resent_before = self.resent
        for index, _ in self._exchange(RequestKind.WRITE, payloads, body_bytes=0):
            if self.resent != resent_before:
                raise LinkError("a frame of the load was lost or corrupt: check the cable")
            yield index

    def _exchange(
        self,
        kind: RequestKind,
        payloads: Sequence[bytes],
        *,
        body_bytes: int,
        crc_suffix: bytes = b"",
        work_time: int = 0,
    ) -> Iterator[tuple[int, bytes]]:
        """Make a request with each payload, and yield its index and the body of its reply.

        `crc_suffix` ends what a reply's CRC covers, but is not sent. `work_time` is how long the
        board works on a request. Times are in units of one byte on the wire.
        """
        reply_bytes = protocol.TAG_BYTES + body_bytes + protocol.CRC_BYTES
        busy_time = reply_bytes + work_time
        request_time = max(busy_time, max(map(len, payloads), default=0))
        window_size = min(_WINDOW_REQUESTS, max(2, _WINDOW_BYTES // request_time))
        window = _Window(len(payloads), window_size)

        failures = 0
        heard_anything = False
        while window.unsent or window.in_flight:
            self._fill(window, kind, payloads, busy_time)
            reply, is_good = self._read_reply(window, reply_bytes, crc_suffix)
            if is_good:
                failures = 0
                heard_anything = False
                tag = reply[0]
                # The board answers in order, so any older request in flight has been lost.
                self.resent += window.requeue(before_tag=tag)
                body = reply[protocol.TAG_BYTES : -protocol.CRC_BYTES]
                yield window.in_flight.pop(tag).payload_index, body
            else:
                failures += 1
                heard_anything = heard_anything or bool(reply)
                if failures == ATTEMPTS:
                    raise LinkError(_CORRUPT if heard_anything else _SILENT)
                self.resent += window.requeue()

    def _fill(
        self, window: _Window, kind: RequestKind, payloads: Sequence[bytes], busy_time: int
    ) -> None:
        """Once the window is half empty, fill it. A few large writes are faster than many small."""
        if not window.unsent or len(window.in_flight) > window.size // 2:
            return

        frames = []
        while window.unsent and len(window.in_flight) < window.size:
            index = window.unsent.popleft()
            self._tag = (self._tag + 1) % _TAGS
            request = bytes([kind, self._tag]) + payloads[index]
            if kind is RequestKind.WRITE:
                request += _crc_bytes(request)
            window.in_flight[self._tag] = _Request(index, zlib.crc32(request))
            frames.append(_paced(protocol.framed(request), busy_time))
        self._port.write(b"".join(frames))

    def _read_reply(
        self, window: _Window, reply_bytes: int, crc_suffix: bytes
    ) -> tuple[bytes, bool]:
        """Look for a good reply. Returns the bytes that were looked at last, and if they are one.

        A reply has no flag, and is known only by its tag and its CRC. So after damage, bytes are
        skipped one at a time until those match.
        """
        reply = b""
        skipped = 0
        while True:
            reply += self._port.read(reply_bytes - len(reply))
            if len(reply) < reply_bytes or skipped > _MOST_SKIPPED_BYTES:
                return reply, False

            request = window.in_flight.get(reply[0])
            body = reply[protocol.TAG_BYTES : -protocol.CRC_BYTES]
            crc = reply[-protocol.CRC_BYTES :]
            if request is not None and crc == _crc_bytes(body + crc_suffix, request.crc):
                return reply, True
            reply = reply[1:]
            skipped += 1


def _crc_bytes(covered: bytes, crc_so_far: int = 0) -> bytes:
    return zlib.crc32(covered, crc_so_far).to_bytes(protocol.CRC_BYTES, "little")


def _paced(frame: bytes, busy_time: int) -> bytes:
    """Pad a frame with flags, so that the next one does not overflow the board's queue.

    There is no flow control. While the board is busy with this request it queues the next one, for
    which half of the queue is allowed. Flags, which are not queued, fill the rest of that time.
    """
    queued_meanwhile = min(len(frame), protocol.QUEUE_BYTES // 2)
    flags = max(0, busy_time - queued_meanwhile)
    return frame + bytes([protocol.FLAG]) * flags
