"""The compiled code that both kinds of unit use: load a batch, and find the samples to learn from.

Arrays keep the samples in their last axis, so that loops over a batch become vector instructions.
The casts are deliberate. Numba widens arithmetic to 64 bits, which makes vectors shorter, and it
tests a signed index for being negative, which prevents vector code.

Numba checks only the date of a kernel's own file before it reuses compiled code. After a change
here or in `kernel_types.py`, touch the files that have kernels too.
"""

from typing import Any

import numpy as np
from numba import int64, njit
from numba.extending import intrinsic

from hwmad.learning.margin.kernel_types import Array, RoundSamples

BLOCK = 64
"""How many consecutive rows of the training table are read together."""
BLOCKS = 4
"""The blocks in a batch."""
BATCH = BLOCK * BLOCKS
"""The samples in a step."""

# Without wrappers for Python and C, a helper compiles in half the time. It is cached as part of
# the kernel that calls it.
helper = njit(
    no_cpython_wrapper=True, no_cfunc_wrapper=True, fastmath={"reassoc", "nsz"}, error_model="numpy"
)


@intrinsic
def popcount(context: Any, word: Any) -> Any:
    """Count the bits that are set in a 64-bit word."""
    return int64(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@helper
def load_batch(samples: RoundSamples, step: int, signals: Array, targets: Array) -> None:
    """Fill `signals` and `targets` with the batch of one step.

    A signal is +1 if its field's value, plus noise, reaches a threshold. `samples.py` has scaled
    each value to a byte, its *position*. For an image, a *view* reads a nearby pixel's.
    """
    positions = samples.positions
    noise = samples.noise
    noise_mask = len(noise) - BLOCK - 1  # The table's length is a power of two, plus one block.
    for block in range(BLOCKS):
        first_row = np.uint64(samples.first_rows[step, block])
        view = samples.views[step, block]
        seed = samples.noise_seeds[step, block]
        first_sample = np.uint64(block * BLOCK)

        for signal in range(len(signals)):
            column = samples.columns[view, signal]
            threshold = samples.thresholds[signal]
            # This hash gives the cuts of one column the same noise, and other columns another.
            noise_start = np.uint64((seed + column * (2 * seed + 1) * BLOCK + column) & noise_mask)
            for index in range(np.uint64(BLOCK)):
                row = np.uint64(index)
                position = np.int16(positions[column, first_row + row] + noise[noise_start + row])
                signals[signal, first_sample + row] = 1 if position >= threshold else -1

        for output in range(len(targets)):
            for index in range(BLOCK):
                target = samples.targets[output, np.int64(first_row) + index]
                targets[output, block * BLOCK + index] = target


@helper
def direct_readout(
    sums: Array, directions: Array, targets: Array, argmax: bool, shown: int, margin: np.float32
) -> tuple[int, int]:
    """Set the readout's `directions`. Count the wrong samples, and those within the margin.

    A sample's *lead* is its smallest gap, and its *rival* is the unit with that gap. Under an
    argmax, a gap is the sum of the sample's class minus that of another. Otherwise it is how far a
    unit's sum lies on the side of its target. That is doubled, so that one margin suits both.

    Only the first `shown` samples of the batch count.
    """
    wrong = 0
    within_margin = 0
    directions[:, shown:] = 0
    for sample in range(shown):
        label = targets[0, sample]
        rival = 0
        lead = np.float32(1e30)
        for unit in range(len(sums)):
            if argmax:
                directions[unit, sample] = 0
                # A class is not its own rival. With a gap equal to the lead, it changes nothing.
                behind = np.float32(sums[label, sample] - sums[unit, sample])
                gap = behind if unit != label else lead
            else:
                gap = np.float32(2 * targets[unit, sample] * sums[unit, sample])
                directions[unit, sample] = targets[unit, sample] if gap < margin else 0
            rival = unit if gap < lead else rival
            lead = gap if gap < lead else lead

        if lead < margin:
            within_margin += 1
            if argmax:
                directions[label, sample] = 1
                directions[rival, sample] = -1

        # An argmax gives a tie to the lower class, and the sign of zero is +1.
        loses_a_tie = (rival < label) if argmax else (targets[rival, sample] < 0)
        if lead < 0 or (lead == 0 and loses_a_tie):
            wrong += 1
    return wrong, within_margin
