"""The link's protocol: all that the bridge and the host driver must agree on. docs/protocol.md describes it."""

import json
from dataclasses import asdict, dataclass
from enum import IntEnum
from typing import Any

from hwmad.errors import HwmadError

VERSION = 1
DEFAULT_BAUD = 1_000_000

FLAG = 0x7E
ESCAPE = 0x7D
ESCAPE_MASK = 0x20

ID_BYTES = 4
CHECK_BYTES = 4
ADDRESS_BYTES = 3
WORD_BYTES = 4
DESCRIPTION_BYTES = 384
QUEUE_BYTES = 256


class RequestKind(IntEnum):
    """A request's first byte."""

    IDENTIFY = 1
    CLASSIFY = 2
    WRITE = 3


@dataclass(frozen=True)
class Description:
    """What a bitstream says of itself.

    `clock` is in hertz. `latency` counts the clocks from a sample's last byte to its result. Only a folded core has
    a `fold`, and a `form`: what a model must share with the one that was built, to be loaded.
    """

    clock: int
    baud: int
    latency: int
    fold: int | None = None
    form: dict[str, Any] | None = None
    version: int = VERSION

    @property
    def divisor(self) -> int:
        """The clocks in one bit on the wire."""
        return round(self.clock / self.baud)

    def to_bytes(self) -> bytes:
        text = json.dumps(asdict(self), separators=(",", ":")).encode()
        if len(text) > DESCRIPTION_BYTES:
            raise HwmadError(
                "the model has too many layers for a folded core on a board: keep to 25 or fewer"
            )
        return text.ljust(DESCRIPTION_BYTES)


def framed(request: bytes) -> bytes:
    """A request as it goes on the wire: after a flag, and with no flag inside it."""
    for special in (ESCAPE, FLAG):
        request = request.replace(bytes([special]), bytes([ESCAPE, special ^ ESCAPE_MASK]))
    return bytes([FLAG]) + request
