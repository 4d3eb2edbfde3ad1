"""The samples as the compiled kernels take them: in a named tuple, since Numba can read those."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

Array = NDArray[Any]


class RoundSamples(NamedTuple):
    """The samples of one round, with all of its random choices already made.

    A batch consists of blocks of consecutive rows. In a block that is shown with a given view,
    signal i is +1 where `positions[columns[view, i]]`, plus noise, reaches `thresholds[i]`.

    Attributes
    ----------
    positions, columns, thresholds, targets
        As in `samples.Samples`, but only for the signals that have not been pruned.
    noise
        A table of random offsets to the positions. Its length is a power of two, plus one block.
    argmax
        Whether the targets are class indices, and not ±1 for each output.
    first_rows
        The row at which each block starts, of shape (steps, BLOCKS).
    views
        The row of `columns` that each block uses, of the same shape.
    noise_seeds
        The number that decides where each block reads `noise`, of the same shape.
    shown
        How many samples the round shows. The rest of the last batch adapts nothing.
    """

    positions: Array
    columns: Array
    thresholds: Array
    targets: Array
    noise: Array
    argmax: bool
    first_rows: Array
    views: Array
    noise_seeds: Array
    shown: int
