"""Small models, their right answers, and a port that damages what passes through it."""

import stat
from dataclasses import replace

import numpy as np

from hwmad.arithmetic import ceil_div
from hwmad.data.encoding import Cut, Encoding, Field
from tests.networks import oracle, random_model
from tests.scans import plain_totals

FIELDS = (Field("a", 8), Field("b", 7, signed=True), Field("c", 9))
WIDE_FIELDS = (Field("a", 9, signed=True), Field("b", 5), Field("c", 7, signed=True))
"""For a scanning model whose samples take three bytes, with three bits to spare."""
CUTS = tuple(
    Cut(field, ">=", code)
    for field, codes in enumerate([(70, 126, 190), (-21, 0, 30), (125, 300)])
    for code in codes
)


def small_model(seed):
    """A model with samples of three bytes. The models of every `seed` fit one folded core."""
    return replace(
        random_model((len(CUTS), 9, 4), seed=seed, largest=3), encoding=Encoding(FIELDS, CUTS)
    )


def random_codes(model, count, seed=0):
    """`count` rows for `model`, in which a quarter of the bytes are flags and escapes."""
    random = np.random.default_rng(seed)
    shape = (count, ceil_div(model.encoding.width, 8))
    packed = np.where(
        random.random(shape) < 0.25,
        random.choice([0x7D, 0x7E], shape),
        random.integers(0, 256, shape),
    )
    return model.encoding.unpack([int.from_bytes(bytes(row), "little") for row in packed.tolist()])


def right_classes(model, codes):
    """The class of each row of `codes`, worked out from `model` by plain arithmetic."""
    return [oracle(model, word)[0] for word in model.encoding.pack(codes)]


def right_window_classes(model, codes):
    """As `right_classes`, for the windows `codes` of a scanning `model`."""
    return [int(np.argmax(plain_totals(model, window))) for window in codes]


def uart_levels(data, divisor):
    """The level of a serial line on each clock, as it sends `data` at `divisor` clocks a bit."""
    levels = []
    for byte in data:
        data_bits = [(byte >> place) & 1 for place in range(8)]
        for bit in (0, *data_bits, 1):
            levels += [bit] * divisor
    return bytes(levels)


def write_program(folder, name, status=0):
    """Put a mock programmer called `name` in `folder`, which exits with `status`.

    It keeps its arguments, and a copy of the file that it was given, beside itself.
    """
    path = folder / name
    path.write_text(
        "#!/bin/sh\n"
        'echo "$@" > "$0.arguments"\n'
        "for last; do :; done\n"
        '/bin/cp "$last" "$0.file"\n'
        f"[ {status} = 0 ] || echo 'unable to open ftdi device' >&2\nexit {status}\n"
    )
    path.chmod(path.stat().st_mode | stat.S_IXUSR)


class Unplugged(Exception):
    """Stands for a cable that is pulled out in the middle of a transfer."""


class FaultyPort:
    """Passes bytes to and from a simulated `board`, with one fault each time that it is armed.

    `fault` is the kind of fault that is still to come, or None.
    """

    def __init__(self, board):
        self.board = board
        self.fault = None
        self._unread = b""

    def arm(self, kind, way, after, value):
        """Plan the next fault.

        Parameters
        ----------
        kind
            "drop", "add" or "flip" a byte, "reset" the board, put "noise" on its pin, or "unplug".
        way
            "out" for the bytes to the board, or "in" for those from it.
        after
            How many bytes pass that way unharmed first.
        value
            The byte to add, the bits to flip, or the number of clocks of noise.
        """
        self.fault = kind
        self._way = way
        self._after = after
        self._value = value

    def write(self, data):
        for piece in self._damaged("out", data):
            self.board.write(piece)

    def read(self, size):
        while len(self._unread) < size and (data := self.board.read(size - len(self._unread))):
            self._unread += b"".join(self._damaged("in", data))
        data = self._unread[:size]
        self._unread = self._unread[size:]
        return data

    def close(self):
        pass

    def _damaged(self, way, data):
        """The data in pieces, so that what comes before a fault is passed on before it happens."""
        if not self.fault or way != self._way:
            yield data
            return
        if self._after >= len(data):
            self._after -= len(data)
            yield data
            return

        kind = self.fault
        self.fault = None
        yield data[: self._after]

        if kind == "unplug":
            raise Unplugged
        if kind == "reset":
            self.board.reset()
        if kind == "noise":
            noise = np.random.default_rng(self._value).integers(0, 2, self._value, np.uint8)
            self.board.drive(noise.tobytes())

        hit = data[self._after]
        replacements = {"drop": [], "add": [self._value, hit], "flip": [hit ^ self._value]}
        yield bytes(replacements.get(kind, [hit])) + data[self._after + 1 :]
