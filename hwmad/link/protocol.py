"""All that the bridge and the host's driver must agree on. docs/protocol.md describes it."""

import json
from dataclasses import asdict, dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from hwmad.arithmetic import ceil_div
from hwmad.errors import HwmadError

if TYPE_CHECKING:  # The command line imports this module, and must start without NumPy.
    from hwmad.model.model import Model

VERSION = 1
DEFAULT_BAUD = 1_000_000
BITS_PER_CHARACTER = 10  # On the wire a byte has a start bit, eight data bits and a stop bit.

# Requests are framed as in HDLC. A flag starts each one. Inside a request, a flag or an escape is
# sent as an escape, followed by that byte XOR the mask.
FLAG = 0x7E
ESCAPE = 0x7D
ESCAPE_MASK = 0x20

TAG_BYTES = 1
ID_BYTES = 4
CRC_BYTES = 4
ADDRESS_BYTES = 3
WORD_BYTES = 4
DESCRIPTION_BYTES = 384
QUEUE_BYTES = 256  # How much the board can receive while it is busy replying.


class RequestKind(IntEnum):
    """A request's first byte."""

    IDENTIFY = 1
    """Asks for the board's `Description` and the id of its model."""
    CLASSIFY = 2
    """Carries a sample, or a scanning model's whole window, and asks for its result."""
    WRITE = 3
    """Carries one write to a folded core's AXI4-Lite port."""


@dataclass(frozen=True)
class Description:
    """What a bitstream says about itself.

    Attributes
    ----------
    clock
        The frequency of its clock, in hertz.
    baud
        The rate of its UART.
    latency
        The clocks from the last byte of a sample to its result.
    fold
        For a folded core, the clocks from one sample to the next. Otherwise None.
    form
        For a folded core, what a model must share with the built one to be loaded. Otherwise None.
    version
        The version of the protocol that it speaks.
    """

    clock: int
    baud: int
    latency: int
    fold: int | None = None
    form: dict[str, Any] | None = None
    version: int = VERSION

    @property
    def divisor(self) -> int:
        """The clocks that one bit takes on the wire."""
        return round(self.clock / self.baud)

    @property
    def clocks_per_byte(self) -> int:
        """The clocks that one byte takes on the wire."""
        return BITS_PER_CHARACTER * self.divisor

    def to_bytes(self) -> bytes:
        """The description as the board sends it: JSON, padded with spaces to a fixed length."""
        text = json.dumps(asdict(self), separators=(",", ":")).encode()
        if len(text) > DESCRIPTION_BYTES:
            raise HwmadError(
                "the model has too many layers for a folded core on a board: keep to 25 or fewer"
            )
        return text.ljust(DESCRIPTION_BYTES)


def classify_bytes(model: "Model") -> int:
    """The length of a classify request's payload for `model`. Each sample fills whole bytes."""
    samples = model.scan.samples if model.scan else 1
    return samples * ceil_div(model.encoding.width, 8)


def framed(request: bytes) -> bytes:
    """The `request` as it goes on the wire: after a flag, and with no flag inside it."""
    # Escapes go first, or those that stand for flags would be escaped again.
    for special in (ESCAPE, FLAG):
        request = request.replace(bytes([special]), bytes([ESCAPE, special ^ ESCAPE_MASK]))
    return bytes([FLAG]) + request
