"""A real serial port, whose failures come as messages that say what to do."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager

import serial
from serial.tools.list_ports import comports

from hwmad.errors import HwmadError


class SerialPort:
    """`timeout` is the longest wait, in seconds, for a reply or for room to write."""

    def __init__(self, name: str, *, baud: int, timeout: float) -> None:
        self._name = name
        try:
            self._serial = serial.Serial(
                None, baud, timeout=timeout, write_timeout=10 * timeout, exclusive=True
            )
            # The UPduino's DTR seems to share a wire with a pin that the design holds high. Asserted, DTR is low.
            self._serial.port, self._serial.dtr = name, False
            self._serial.open()
        except (OSError, ValueError, OverflowError) as error:
            raise HwmadError(_why_not(name, error)) from error

    def write(self, data: bytes, /) -> None:
        with self._connected():
            self._serial.write(data)

    def read(self, size: int, /) -> bytes:
        with self._connected():
            return bytes(self._serial.read(size))

    def close(self) -> None:
        self._serial.close()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise HwmadError(
                f"lost the board on {self._name} ({error}): check the cable, and run again"
            ) from error


def _why_not(name: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    if code is None and (quoted := re.search(r": \w+Error\((\d+), ", str(error))):
        # On Windows pyserial only quotes the system's error. There, access is denied when the port is in use.
        code = errno.EBUSY if int(quoted[1]) == errno.EACCES else int(quoted[1])
    if code == errno.ENOENT:
        present = ", ".join(sorted(port.device for port in comports() if port.vid)) or "none"
        return f"no board at {name}: plug it in, or try `--port sim`. USB serial ports now present: {present}"
    if code in (errno.EACCES, errno.EPERM):
        return f"no permission to open {name}: join the group that owns it (often dialout or uucp), then log in again"
    if code in (errno.EBUSY, errno.EAGAIN):
        return f"{name} is in use: close the program that has it open"
    return f"cannot use {name} as a serial port: {error}"
