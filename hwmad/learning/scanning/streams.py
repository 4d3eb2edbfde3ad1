"""Turn windows into the packed streams of their cuts, with distorted copies to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from hwmad.arithmetic import ceil_div
from hwmad.data.encoding import Codes, Field
from hwmad.data.windows import Windows
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.tables.words import pack_words
from hwmad.learning.margin.views import view_sources
from hwmad.learning.scanning.candidates import CandidateCuts

_MOST_BYTES = 128 << 20
_BLOCK_SAMPLES = 1 << 17
"""Windows are converted in blocks of about this many samples, which stay in the cache."""


@dataclass(frozen=True, eq=False)
class Pool:
    """Windows as `words` of shape (windows, cuts on samples, words), and their `labels`."""

    words: Array
    labels: Array


def pack_stream(bits: Array) -> Array:
    """Pack the last axis of `bits` as the kernel wants it, with a spare word first."""
    words = pack_words(bits)
    return np.concatenate([np.zeros_like(words[..., :1]), words], axis=-1)


def most_windows(cuts: CandidateCuts) -> int:
    """How many windows with these `cuts` a pool may hold, so that its memory is bounded."""
    return max(1, _MOST_BYTES // (8 * prod(_stream_shape(cuts))))


def pack_windows(codes: Codes, cuts: CandidateCuts) -> Array:
    """The streams of the `cuts` on samples, for `codes` of shape (windows, samples, fields)."""
    words = np.empty((len(codes), *_stream_shape(cuts)), np.uint64)
    for block in _blocks(len(codes), cuts):
        grid = codes[block].reshape(-1, *cuts.window, len(cuts.fields))
        values = {}
        for row, cut in enumerate(cuts.on_samples):
            if cut.field not in values:
                values[cut.field] = cuts.quantities[cut.field].values(grid).reshape(len(grid), -1)
            compare = np.greater_equal if cut.test == ">=" else np.equal
            words[block, row] = pack_stream(compare(values[cut.field], cut.code))
    return words


def make_pool(
    windows: Windows, which: Array, cuts: CandidateCuts, noise: float, random: np.random.Generator
) -> Pool:
    """Convert some windows, each with a distortion of its own.

    Parameters
    ----------
    windows, which
        All the windows, and the indices of those to take. They may repeat.
    cuts
        The cuts whose streams are wanted.
    noise
        How much each window's gain and offset vary, as in `Hyperparameters`.
    random
        The source of that variation, and of an image's views.
    """
    words = np.empty((len(which), *_stream_shape(cuts)), np.uint64)
    views = view_sources(windows.shape) if len(windows.shape) == 2 else None
    for block in _blocks(len(which), cuts):
        codes = windows.codes(which[block])
        if views is not None:
            codes = _viewed(codes, views[random.integers(len(views), size=len(codes))])
        if noise:
            codes = _varied(codes, cuts.fields, cuts.spreads, noise, random)
        words[block] = pack_windows(codes, cuts)
    return Pool(words, windows.labels[which].astype(np.int32))


def _stream_shape(cuts: CandidateCuts) -> tuple[int, int]:
    return len(cuts.on_samples), ceil_div(cuts.samples, 64) + 1


def _blocks(windows: int, cuts: CandidateCuts) -> list[slice]:
    size = ceil_div(_BLOCK_SAMPLES, cuts.samples)
    return [slice(start, start + size) for start in range(0, windows, size)]


def _viewed(codes: Codes, sources: Array) -> Codes:
    """Show each image in its own view. The background is an image's lowest value."""
    background = codes.min(axis=1, keepdims=True)
    # The source -1 is the background, as it comes last.
    return np.take_along_axis(np.concatenate([codes, background], 1), sources[:, :, None], axis=1)


def _varied(
    codes: Codes, fields: Sequence[Field], spreads: Array, noise: float, random: np.random.Generator
) -> Codes:
    """Give each window and channel another gain about its mean, and another offset."""
    varied = codes.astype(np.int64)
    for index, field in enumerate(fields):
        if field.categories is None and field.missing is None:
            values = varied[:, :, index]
            means = values.mean(axis=1, keepdims=True)
            gains = np.exp(random.normal(0, noise, means.shape))
            offsets = random.normal(0, noise * spreads[index], means.shape)
            values[:] = np.rint((values - means) * gains + means + offsets)
    return varied
