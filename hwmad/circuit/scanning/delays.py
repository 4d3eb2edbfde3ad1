"""Delay lines: cut into segments at their taps, with each segment in the storage that suits it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise

from hwmad.logic.fabric import Fabric

_LONGEST_REGISTER = 512
"""A longer segment is split, so that no register is too wide for the tools."""
_LONGEST_IN_FLIP_FLOPS = 16
"""A longer segment goes into shift-register LUTs, even if there are flip-flops to spare."""
_SHORTEST_IN_RAM = 16
_FEWEST_RAM_BITS = 1024
"""Segments of one length share a block RAM, if they have this many bits between them."""


class Storage(Enum):
    """What holds a segment."""

    CHAIN = auto()
    """Registers with an enable and no reset. Synthesis may put them in shift-register LUTs."""
    FLIP_FLOPS = auto()
    """Registers with a reset, which only serves to keep them out of shift-register LUTs."""
    RAM = auto()
    """A ring in block RAM."""


@dataclass(frozen=True, kw_only=True)
class Segment:
    """A stretch of `length` words of a delay line, of which only the last, word `end`, is read.

    Word 1 is the latest that entered the line.
    """

    end: int
    length: int
    storage: Storage = Storage.CHAIN


@dataclass(frozen=True, kw_only=True)
class DelayLine:
    """A delay line for words of `width` bits, as its `segments` in order."""

    width: int
    segments: tuple[Segment, ...]


def delay_lines(
    taps: Mapping[int, Iterable[int]], widths: Mapping[int, int], fabric: Fabric
) -> dict[int, DelayLine]:
    """Lay out lines that move together, in the cells of a `fabric`.

    For the key of each line, `taps` has the words that are read, counted from 1, and `widths` has
    the bits of a word.
    """
    stretches = {key: list(pairwise([0, *sorted(set(words))])) for key, words in taps.items()}

    bits_by_length: Counter[int] = Counter()
    for key, line in stretches.items():
        for start, end in line:
            bits_by_length[end - start] += (end - start) * widths[key]

    def segments(start: int, end: int) -> list[Segment]:
        length = end - start
        is_long = length >= _SHORTEST_IN_RAM and bits_by_length[length] >= _FEWEST_RAM_BITS
        if is_long and fabric.delays_in_ram:
            return [Segment(end=end, length=length, storage=Storage.RAM)]
        ends = [*range(start, end, _LONGEST_REGISTER), end]
        return [Segment(end=later, length=later - earlier) for earlier, later in pairwise(ends)]

    return {
        key: DelayLine(
            width=widths[key],
            segments=tuple(segment for stretch in line for segment in segments(*stretch)),
        )
        for key, line in sorted(stretches.items())
    }


def with_spare_flip_flops(
    groups: Sequence[dict[int, DelayLine]], spare: int, fabric: Fabric
) -> list[dict[int, DelayLine]]:
    """The `groups` of lines, with their shortest segments in up to `spare` flip-flops.

    A shift-register LUT takes a cell however short it is. Flip-flops take none, while there are
    enough of them beside the cells that the logic has anyway.
    """
    shortest = fabric.shortest_shift_lut
    if shortest is None:
        return list(groups)

    candidates = sorted(
        (segment.length, group, key, segment.end)
        for group, lines in enumerate(groups)
        for key, line in lines.items()
        for segment in line.segments
        if segment.length <= _LONGEST_IN_FLIP_FLOPS
    )
    chosen = set()
    for length, group, key, end in candidates:
        spare -= length * groups[group][key].width
        if length < shortest or spare >= 0:
            chosen.add((group, key, end))

    def moved(group: int, key: int, line: DelayLine) -> DelayLine:
        segments = (
            replace(segment, storage=Storage.FLIP_FLOPS)
            if (group, key, segment.end) in chosen
            else segment
            for segment in line.segments
        )
        return replace(line, segments=tuple(segments))

    return [
        {key: moved(group, key, line) for key, line in lines.items()}
        for group, lines in enumerate(groups)
    ]
