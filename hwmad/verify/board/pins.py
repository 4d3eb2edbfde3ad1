"""A serial port whose other end is a simulation of a board's two UART pins.

A pin's history is a `bytes` with its level, 0 or 1, on each clock.
"""

from abc import ABC, abstractmethod

import numpy as np

from hwmad.link.protocol import BITS_PER_CHARACTER, Description

IDLE = b"\1"
"""One clock of an idle line."""

_QUIET_BYTES = 4  # Once the core has answered, no reply pauses for this many byte times.


class PinPort(ABC):
    """A `ByteStream` that plays the host's UART. A subclass simulates the board, in `tick`.

    Simulated time passes only while bytes are being written or waited for.

    Parameters
    ----------
    description
        The board's description, which gives the UART's rate and the core's latency.

    Attributes
    ----------
    clocks
        How many clocks have been simulated.
    """

    def __init__(self, description: Description) -> None:
        self.clocks = 0
        self._clocks_per_bit = description.divisor
        self._clocks_per_byte = description.clocks_per_byte
        self._timeout_clocks = description.latency + _QUIET_BYTES * self._clocks_per_byte
        self._unfinished_byte = b""  # The levels of `tx` since a start bit.
        self._received = bytearray()

    @abstractmethod
    def tick(self, rx: bytes) -> bytes:
        """Run a clock for each level of the board's pin `rx`, and return the levels of `tx`."""

    @abstractmethod
    def close(self) -> None:
        """End the simulation."""

    def write(self, data: bytes, /) -> None:
        """Send `data` to the board, with no pause between bytes."""
        data_bits = np.frombuffer(data, np.uint8).astype(np.uint16)
        stop_bit = 1 << (BITS_PER_CHARACTER - 1)
        characters = (data_bits << 1) | stop_bit  # Bit 0 is the start bit, which is low.
        bits = (characters[:, None] >> np.arange(BITS_PER_CHARACTER)) & 1
        self.drive(bits.astype(np.uint8).repeat(self._clocks_per_bit).tobytes())

    def read(self, size: int, /) -> bytes:
        """Run the board until it has sent `size` bytes, or has been silent for too long."""
        silent_clocks = 0
        while len(self._received) < size and silent_clocks < self._timeout_clocks:
            had = len(self._received)
            clocks = (size - had) * self._clocks_per_byte
            self.drive(IDLE * clocks)
            silent_clocks = silent_clocks + clocks if len(self._received) == had else 0

        data = bytes(self._received[:size])
        del self._received[:size]
        return data

    def drive(self, rx: bytes) -> None:
        """Put any levels on the pin `rx`, and keep what the board sends meanwhile for `read`."""
        self.clocks += len(rx)
        self._decode(self._unfinished_byte + self.tick(rx))

    def _decode(self, tx: bytes) -> None:
        """Receive the bytes in the levels of `tx`, by sampling each bit in its middle."""
        bit_clocks = self._clocks_per_bit
        start = tx.find(0)
        while start >= 0 and start + self._clocks_per_byte <= len(tx):
            first_data_bit = start + bit_clocks // 2 + bit_clocks
            stop_bit = first_data_bit + 8 * bit_clocks
            bits = tx[first_data_bit:stop_bit:bit_clocks]
            self._received.append(sum(bit << place for place, bit in enumerate(bits)))
            start = tx.find(0, stop_bit)
        self._unfinished_byte = tx[start:] if start >= 0 else b""
