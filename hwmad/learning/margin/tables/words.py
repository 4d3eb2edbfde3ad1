"""Pack booleans into machine words, so that one instruction works on 64 of them."""

import numpy as np

from hwmad.arithmetic import ceil_div
from hwmad.learning.margin.kernel_types import Array


def pack_words(bits: Array) -> Array:
    """Pack the last axis of `bits` into 64-bit words, lowest bit first, and padded with zeros."""
    packed = np.packbits(bits, axis=-1, bitorder="little")
    words = ceil_div(bits.shape[-1], 64)
    padded = np.zeros((*packed.shape[:-1], 8 * words), np.uint8)
    padded[..., : packed.shape[-1]] = packed
    return padded.view("<u8")
