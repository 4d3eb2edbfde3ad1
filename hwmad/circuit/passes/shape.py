"""The shape of a bit heap: how many bits each column has, and what is wanted of their sum.

What a heap costs hardly depends on which wires its bits are. So counters are chosen from the shape
alone, and all heaps of one shape share one search.
"""

from operator import lshift
from typing import NamedTuple

from hwmad.arithmetic import ceil_div

Heights = tuple[int, ...]
"""A number of bits for each column, lowest column first."""


def largest_sum(heights: Heights) -> int:
    """The sum of columns of these `heights` when every bit is 1."""
    return sum(map(lshift, heights, range(len(heights))))


class Shape(NamedTuple):
    """A heap without its wires. Either a comparison is wanted of it, or its sum in binary.

    Attributes
    ----------
    heights
        The number of bits in each column.
    threshold
        For a comparison, the result is whether the bits add up to at least this. It is None if
        the sum is wanted.
    width
        How many low bits of the sum are wanted. It is 0 for a comparison.
    unread
        How many of the lowest of those nothing will read, so that only their carries count.
    """

    heights: Heights
    threshold: int | None
    width: int = 0
    unread: int = 0

    @property
    def total(self) -> int:
        """The sum when every bit is 1."""
        return largest_sum(self.heights)

    def trimmed(self) -> tuple["Shape", int]:
        """The shape without the columns that need no more work, and how many low ones went."""
        heights, threshold, width, unread = self
        if threshold is None:
            heights = heights[:width]
            finished_height = 1  # A lone bit with no carries to come is a bit of the result.
        else:
            finished_height = 0

        start = 0
        end = len(heights)
        while start < end and heights[start] <= finished_height:
            start += 1
        while end > start and heights[end - 1] == 0:
            end -= 1

        if threshold is None:
            return Shape(heights[start:end], None, width - start, max(0, unread - start)), start
        # The remaining bits add up to a multiple of 2**start, so the threshold rounds up.
        return Shape(heights[start:end], ceil_div(threshold, 1 << start)), start

    def is_finished(self) -> bool:
        """Whether a trimmed shape gives its result without another counter."""
        if self.threshold is None:
            return not self.heights
        if self.heights == (1,):
            return True  # The last bit is the result.
        return self.threshold <= 0 or self.threshold > self.total  # The result is a constant.
