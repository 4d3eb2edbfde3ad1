"""A serial port whose other end is a simulation of a board's two UART pins."""

from abc import ABC, abstractmethod

import numpy as np

from hwmad.link.protocol import Description

_QUIET_BYTES = 4  # No reply pauses for this long, once the core has answered.


class PinPort(ABC):
    """Simulated time passes only while bytes are being written or waited for. `clocks` counts it."""

    def __init__(self, description: Description) -> None:
        self.clocks = 0
        self._divisor = description.divisor
        self._patience = description.latency + 10 * _QUIET_BYTES * self._divisor
        self._levels = b""
        self._received = bytearray()

    @abstractmethod
    def tick(self, rx: bytes) -> bytes:
        """Run one clock for each level of the board's `rx` pin, 0 or 1, and return the levels of `tx`."""

    @abstractmethod
    def close(self) -> None: ...

    def write(self, data: bytes, /) -> None:
        characters = np.frombuffer(data, np.uint8).astype(np.uint16) << 1 | 1 << 9
        bits = (characters[:, None] >> np.arange(10) & 1).astype(np.uint8)
        self.drive(bits.repeat(self._divisor).tobytes())

    def read(self, size: int, /) -> bytes:
        quiet = 0
        while len(self._received) < size and quiet < self._patience:
            before, idle = len(self._received), 10 * self._divisor * (size - len(self._received))
            self.drive(b"\1" * idle)
            quiet = quiet + idle if len(self._received) == before else 0
        data = bytes(self._received[:size])
        del self._received[:size]
        return data

    def drive(self, rx: bytes) -> None:
        """`tick`, and decode what the board sends meanwhile, by sampling each bit in its middle."""
        self.clocks += len(rx)
        levels, step, at = self._levels + self.tick(rx), self._divisor, 0
        while (start := levels.find(0, at)) >= 0 and start + 10 * step <= len(levels):
            middle = start + step // 2
            at = middle + 9 * step
            self._received.append(
                sum(bit << place for place, bit in enumerate(levels[middle + step : at : step]))
            )
        self._levels = levels[start:] if start >= 0 else b""
