"""Rows as the beats that carry them."""

import numpy as np

from hwmad.data.encoding import Codes, Encoding
from hwmad.export.manifest import Manifest
from hwmad.verify.cosim.words import WordRows, byte_count

_BATCH_BITS = 1 << 24


def input_beats(encoding: Encoding, codes: Codes, manifest: Manifest, seed: int) -> WordRows:
    """A stream's padding is noise, since a core must ignore it."""
    size = byte_count(manifest.data_ports[0].width)
    random = np.random.default_rng(seed)
    padding = 8 * size * manifest.beats - encoding.width
    step = max(1, _BATCH_BITS // encoding.width)
    batches = []
    for start in range(0, len(codes), step):
        bits = encoding.bits(codes[start : start + step])
        noise = random.integers(0, 1 + manifest.is_stream, (len(bits), padding), dtype=np.uint8)
        batches.append(np.packbits(np.hstack([bits, noise]), axis=1, bitorder="little"))
    return np.vstack(batches).reshape(-1, size)
