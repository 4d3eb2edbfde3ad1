"""Build delay lines, in registers and in block RAM."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from amaranth import Cat, Mux, Shape, Signal, Value

from hwmad.circuit.scanning.delays import DelayLine, Storage
from hwmad.gateware.scanning.rtl import Ram, Rtl

Words = dict[int, dict[int, Value]]
"""For the key of each line, the words that can be read, by number. Word 0 is the line's input."""


class _Stored(NamedTuple):
    """A segment in RAM: the `key` of its line, and the number of its last word, `end`."""

    key: int
    end: int


def add_delay_lines(
    rtl: Rtl, stem: str, lines: Mapping[int, DelayLine], inputs: Mapping[int, Value], shift: Value
) -> Words:
    """Add some `lines` to `rtl`, and return their words.

    Each line takes in the one of the `inputs` that has its key, on each clock with `shift`. The
    names of its registers begin with the `stem` and that key.
    """
    words: Words = {key: {0: inputs[key]} for key in lines}

    in_ram = defaultdict(list)
    for key, line in lines.items():
        for segment in line.segments:
            if segment.storage is Storage.RAM:
                in_ram[segment.length].append(_Stored(key, segment.end))

    # A RAM may feed itself, so all outputs are declared before anything is connected.
    ram_words = {}
    for length, stored in in_ram.items():
        width = sum(lines[key].width for key, _ in stored)
        word = ram_words[length] = rtl.register(f"scan_{stem}_ram{length}_word", Shape(width))
        offset = 0
        for key, end in stored:
            words[key][end] = word[offset : offset + lines[key].width]
            offset += lines[key].width

    for key, line in lines.items():
        _add_registers(rtl, f"{stem}{key}", line, words[key], shift)
    for length, stored in in_ram.items():
        entering = [words[key][end - length] for key, end in stored]
        _add_ring(rtl, f"scan_{stem}_ram{length}", length, entering, ram_words[length], shift)
    return words


def _add_registers(
    rtl: Rtl, name: str, line: DelayLine, words: dict[int, Value], shift: Value
) -> None:
    """Add the segments of a line that are not in RAM, and note their last words."""
    for segment in line.segments:
        if segment.storage is Storage.RAM:
            continue
        register = rtl.register(
            f"{name}_line{segment.end}",
            Shape(segment.length * line.width),
            resets=segment.storage is Storage.FLIP_FLOPS,
        )
        value = words[segment.end - segment.length]
        if segment.length > 1:
            value = Cat(value, register[: -line.width])
        rtl.load(register, value, shift)
        words[segment.end] = register[-line.width :]


def _add_ring(
    rtl: Rtl, name: str, length: int, entering: Sequence[Value], word: Signal, shift: Value
) -> None:
    """Delay some values by `length` words, of which the last is the RAM's output register."""
    shape = Shape.cast(range(length))
    address = rtl.register(f"{name}_address", shape, resets=True)
    # The next address holds the oldest word.
    following = rtl.wire(f"{name}_next", Mux(address == length - 1, 0, address + 1), shape)
    rtl.load(address, following, shift)
    ram = Ram(
        name=name,
        depth=length,
        enable=shift,
        write_address=address,
        written=Cat(entering),
        read_address=following,
        word=word,
    )
    rtl.items.append(ram)
