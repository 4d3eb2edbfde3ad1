"""Rows as the beats that carry them."""

import numpy as np

from hwmad.data.encoding import Codes, Encoding
from hwmad.export.manifest import Manifest
from hwmad.verify.cosim.words import WordRows, byte_count

_BATCH_BITS = 1 << 24  # Each bit takes a byte until it is packed, so rows are packed in batches.


def input_beats(encoding: Encoding, codes: Codes, manifest: Manifest, seed: int) -> WordRows:
    """The values that a core's data input takes, to be sent some rows.

    Parameters
    ----------
    encoding
        How the fields of a row are packed into bits.
    codes
        The rows.
    manifest
        The core's ports.
    seed
        The seed of the padding after each row. On a stream the padding is random, since the core
        must ignore it. A combinational core has no pins for it, so there it is zero.

    Returns
    -------
    WordRows
        `manifest.beats` values for each row.
    """
    sample_port, _ = manifest.data_ports
    beat_bytes = byte_count(sample_port.width)
    padding_bits = 8 * beat_bytes * manifest.beats - encoding.width
    padding_levels = 2 if manifest.is_stream else 1
    random = np.random.default_rng(seed)

    batch_rows = max(1, _BATCH_BITS // encoding.width)
    batches = []
    for start in range(0, len(codes), batch_rows):
        bits = encoding.bits(codes[start : start + batch_rows])
        padding = random.integers(0, padding_levels, (len(bits), padding_bits), dtype=np.uint8)
        batches.append(np.packbits(np.hstack([bits, padding]), axis=1, bitorder="little"))
    return np.vstack(batches).reshape(-1, beat_bytes)
