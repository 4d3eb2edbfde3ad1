"""Small models, their right answers, and a port that damages what passes through it."""

import stat
from dataclasses import replace

import numpy as np

from hwmad.data.encoding import Cut, Encoding, Field
from tests.networks import oracle, random_model

FIELDS = (Field("a", 8), Field("b", 7, signed=True), Field("c", 9))
CUTS = tuple(
    Cut(field, ">=", code)
    for field, codes in enumerate([(70, 126, 190), (-21, 0, 30), (125, 300)])
    for code in codes
)


def small_model(seed):
    """Three bytes a sample. Those of all seeds fit one folded core."""
    return replace(
        random_model((len(CUTS), 9, 4), seed=seed, largest=3), encoding=Encoding(FIELDS, CUTS)
    )


def random_codes(model, count, seed=0):
    """Rows in which a quarter of the bytes are flags and escapes."""
    random = np.random.default_rng(seed)
    shape = (count, -(-model.encoding.width // 8))
    packed = np.where(
        random.random(shape) < 0.25,
        random.choice([0x7D, 0x7E], shape),
        random.integers(0, 256, shape),
    )
    return model.encoding.unpack([int.from_bytes(bytes(row), "little") for row in packed.tolist()])


def right_classes(model, codes):
    return [oracle(model, word)[0] for word in model.encoding.pack(codes)]


def write_program(folder, name, status=0):
    """A mock programmer, which keeps its arguments and a copy of the file that it was given."""
    path = folder / name
    path.write_text(
        f'#!/bin/sh\necho "$@" > "$0.arguments"\nfor last; do :; done\n/bin/cp "$last" "$0.file"\n'
        f"[ {status} = 0 ] || echo 'unable to open ftdi device' >&2\nexit {status}\n"
    )
    path.chmod(path.stat().st_mode | stat.S_IXUSR)


class Unplugged(Exception):
    pass


class FaultyPort:
    """Passes bytes to and from a simulated board, with one fault each time that it is armed."""

    def __init__(self, board):
        self.board, self.fault, self.spare = board, None, b""

    def arm(self, kind, way, after, value):
        self.fault, self.way, self.after, self.value = kind, way, after, value

    def write(self, data):
        for piece in self._damaged("out", data):
            self.board.write(piece)

    def read(self, size):
        while len(self.spare) < size and (data := self.board.read(size - len(self.spare))):
            self.spare += b"".join(self._damaged("in", data))
        data, self.spare = self.spare[:size], self.spare[size:]
        return data

    def close(self):
        pass

    def _damaged(self, way, data):
        if not self.fault or way != self.way or self.after >= len(data):
            if self.fault and way == self.way:
                self.after -= len(data)
            yield data
            return
        kind, self.fault = self.fault, None
        hit, rest = data[self.after], data[self.after + 1 :]
        yield data[: self.after]
        if kind == "unplug":
            raise Unplugged
        if kind == "reset":
            self.board.reset()
        if kind == "noise":
            self.board.drive(
                np.random.default_rng(self.value).integers(0, 2, self.value, np.uint8).tobytes()
            )
        yield (
            bytes(
                {"drop": [], "add": [self.value, hit], "flip": [hit ^ self.value]}.get(kind, [hit])
            )
            + rest
        )
