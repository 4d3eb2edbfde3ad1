"""The samples that some windows cover, without those between them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.streams.stream import Integers


class Spans:
    """The stretches of samples that are covered by overlapping windows of `length` at `starts`."""

    def __init__(self, starts: Integers, length: int) -> None:
        ordered = np.sort(starts)
        is_first = np.diff(ordered, prepend=-length) >= length
        # Each span runs from one of the firsts to just before its end.
        self.firsts = ordered[is_first]
        self.ends = ordered[np.roll(is_first, -1)] + length

    def gather(self, samples: NDArray[Any]) -> NDArray[Any]:
        """Only those of the `samples` that are covered."""
        bounds = zip(self.firsts.tolist(), self.ends.tolist(), strict=True)
        return np.concatenate([samples[:0], *(samples[first:end] for first, end in bounds)])

    def gathered(self, indices: Integers) -> Integers:
        """Where the samples with these `indices` are in what `gather` gives."""
        lengths = self.ends - self.firsts
        span = np.searchsorted(self.firsts, indices, side="right") - 1
        return np.asarray(indices - self.ends[span] + lengths.cumsum()[span])
