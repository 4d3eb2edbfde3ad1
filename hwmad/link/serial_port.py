"""A real serial port, whose failures come as messages that say what to do."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager

import serial
from serial.tools.list_ports import comports

from hwmad.errors import HwmadError


class SerialPort:
    """A `ByteStream` on a serial port, which no other program may use while it is open.

    Parameters
    ----------
    name
        The port, such as `/dev/ttyUSB1` or `COM4`.
    baud
        Its rate.
    timeout
        The longest wait for a reply, in seconds. A write may wait ten times as long for room.
    """

    def __init__(self, name: str, *, baud: int, timeout: float) -> None:
        self._name = name
        try:
            # Given no name, pyserial does not open the port yet, so DTR can be set first.
            self._serial = serial.Serial(
                port=None,
                baudrate=baud,
                timeout=timeout,
                write_timeout=10 * timeout,
                exclusive=True,
            )
            self._serial.port = name
            # The UPduino's DTR seems to share a wire with a pin that the design holds high. An
            # asserted DTR is low, and would fight that pin.
            self._serial.dtr = False
            self._serial.open()
        except (OSError, ValueError, OverflowError) as error:
            raise HwmadError(_explain_failed_open(name, error)) from error

    def write(self, data: bytes, /) -> None:
        """Send all of `data`."""
        with self._reporting_disconnection():
            self._serial.write(data)

    def read(self, size: int, /) -> bytes:
        """Receive `size` bytes, or fewer after a timeout."""
        with self._reporting_disconnection():
            return bytes(self._serial.read(size))

    def close(self) -> None:
        """Release the port."""
        self._serial.close()

    @contextmanager
    def _reporting_disconnection(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise HwmadError(
                f"lost the board on {self._name} ({error}): check the cable, and run again"
            ) from error


def _explain_failed_open(name: str, error: Exception) -> str:
    code = _error_number(error)
    if code == errno.ENOENT:
        usb_ports = sorted(port.device for port in comports() if port.vid)
        return (
            f"no board at {name}: plug it in, or try `--port sim`. "
            f"USB serial ports now present: {', '.join(usb_ports) or 'none'}"
        )
    if code in (errno.EACCES, errno.EPERM):
        return (
            f"no permission to open {name}: "
            "join the group that owns it (often dialout or uucp), then log in again"
        )
    if code in (errno.EBUSY, errno.EAGAIN):
        return f"{name} is in use: close the program that has it open"
    return f"cannot use {name} as a serial port: {error}"


def _error_number(error: Exception) -> int | None:
    """The `errno` behind one of pyserial's errors, as it would be on POSIX."""
    code: int | None = getattr(error, "errno", None)
    if code is not None:
        return code

    # On Windows, pyserial only quotes the system's error in its own message.
    quoted = re.search(r": \w+Error\((\d+), ", str(error))
    if not quoted:
        return None
    code = int(quoted[1])
    # Windows denies access to a port that is in use.
    return errno.EBUSY if code == errno.EACCES else code
