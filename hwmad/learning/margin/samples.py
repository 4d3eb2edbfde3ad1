"""The training rows in the form that the kernel reads.

The kernel does not store signals, because it disturbs a row afresh each time that it shows it. It
stores a byte for each field, called a *position*, which says where the field's value lies among
the field's cuts. The cuts are spread evenly from 0 to 255, so that the same amount of noise suits
every field, whatever its units.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from hwmad.arithmetic import ceil_div
from hwmad.data.encoding import Codes, Encoding
from hwmad.learning.margin.batch import BATCH, BLOCK, BLOCKS
from hwmad.learning.margin.kernel_types import Array, RoundSamples
from hwmad.learning.margin.views import view_sources

_POSITIONS = 256
_MOST_CUTS_IN_A_COLUMN = 127
_NOISE_TABLE_SIZE = 1 << 14


@dataclass(frozen=True, eq=False)
class Samples:
    """Training rows, in which signal i is +1 where `positions[columns[0, i]] >= thresholds[i]`.

    Attributes
    ----------
    positions
        Bytes of shape (columns, rows + BLOCK). The first rows come again at the end, so that a
        block may start at any row. The last column is all zero: it is what lies outside an image.
    columns
        The column that each signal reads, of shape (views, signals). Row 0 is the row as it is.
        The other views, which only images have, make each pixel's signals read a nearby pixel.
    thresholds
        The position from which each signal is +1.
    means
        The mean of each signal.
    targets
        Class indices of shape (1, rows + BLOCK), or else ±1 of shape (outputs, rows + BLOCK).
    classes
        The number of classes, or 0 if the targets are ±1.
    rows
        The number of rows.
    """

    positions: Array
    columns: Array
    thresholds: Array
    means: Array
    targets: Array
    classes: int
    rows: int

    @property
    def outputs(self) -> int:
        """The number of units in the readout."""
        return self.classes or len(self.targets)

    def draw_round(
        self, count: int, signals: Array, noise: float, random: np.random.Generator
    ) -> RoundSamples:
        """Make the random choices for one round.

        Parameters
        ----------
        count
            How many samples to show.
        signals
            The indices of the signals that the network still reads.
        noise
            The standard deviation of the noise, as a share of the range of positions.
        random
            The source of the choices.
        """
        steps = max(1, ceil_div(count, BATCH))
        blocks = steps * BLOCKS
        blocks_per_epoch = ceil_div(self.rows, BLOCK)
        epochs = ceil_div(blocks, blocks_per_epoch)

        # Each epoch shows its blocks in a new order, and moves the borders between them.
        in_order = np.tile(np.arange(blocks_per_epoch) * BLOCK, (epochs, 1))
        shuffled = random.permuted(in_order, axis=1)
        moved = shuffled + random.integers(self.rows, size=(epochs, 1))
        first_rows = moved.ravel()[:blocks] % self.rows

        views = random.integers(len(self.columns), size=blocks)
        noise_seeds = random.integers(_NOISE_TABLE_SIZE, size=blocks)
        noise_table = random.normal(0, _POSITIONS * noise, _NOISE_TABLE_SIZE + BLOCK)
        return RoundSamples(
            positions=self.positions,
            columns=np.ascontiguousarray(self.columns[:, signals]),
            thresholds=self.thresholds[signals],
            targets=self.targets,
            noise=np.rint(noise_table).astype(np.int16),
            argmax=bool(self.classes),
            first_rows=first_rows.reshape(steps, BLOCKS),
            views=views.reshape(steps, BLOCKS),
            noise_seeds=noise_seeds.reshape(steps, BLOCKS),
            shown=count,
        )


def arrange(
    encoding: Encoding,
    codes: Codes,
    targets: Array,
    classes: int,
    rows: Array,
    image: tuple[int, int] | None = None,
) -> Samples:
    """Convert some rows of a table for the kernel.

    Parameters
    ----------
    encoding
        The fields, and a cut for each signal.
    codes
        The whole table.
    targets
        A class index for each row of the table or, if `classes` is 0, a row of ±1.
    classes
        The number of classes.
    rows
        The indices of the rows to take, in order. They may repeat.
    image
        The height and width of the image whose pixels the fields are, if they are.
    """
    padded_rows = np.resize(rows, len(rows) + BLOCK)
    groups = _signals_by_column(encoding)
    positions = np.zeros((len(groups) + 1, len(padded_rows)), np.uint8)
    columns = np.empty(len(encoding.cuts), np.uint32)
    thresholds = np.empty(len(encoding.cuts), np.int16)
    means = np.empty(len(encoding.cuts), np.float32)

    for column, signals in enumerate(groups):
        cuts = [encoding.cuts[signal] for signal in signals]
        values = encoding.column(cuts[0].field, codes)[padded_rows]
        spacing = _POSITIONS // (len(signals) + 1)
        if cuts[0].test == "==":
            positions[column] = (values == cuts[0].code) * np.uint8(_POSITIONS - 1)
        else:
            positions[column] = _positions(values, np.array([cut.code for cut in cuts]), spacing)
        columns[signals] = column
        thresholds[signals] = spacing * np.arange(1, len(signals) + 1)

        histogram = np.bincount(positions[column, : len(rows)], minlength=_POSITIONS)
        rows_below = histogram.cumsum()[thresholds[signals] - 1]
        means[signals] = 1 - 2 * rows_below / len(rows)

    if image is None:
        columns_by_view = columns[None]
    else:
        columns_by_view = _image_views(encoding, columns, image, outside=len(groups))
    targets_by_output = targets[padded_rows].reshape(len(padded_rows), -1).T
    return Samples(
        positions=positions,
        columns=columns_by_view,
        thresholds=thresholds,
        means=means,
        targets=np.ascontiguousarray(targets_by_output, np.int32),
        classes=classes,
        rows=len(rows),
    )


def _signals_by_column(encoding: Encoding) -> list[list[int]]:
    """Group the signals. A column holds a field's `>=` cuts in rising order, or one `==` cut."""
    groups: dict[tuple[int, int | None], list[int]] = defaultdict(list)
    cuts = encoding.cuts
    for signal in sorted(range(len(cuts)), key=lambda signal: cuts[signal].code):
        cut = cuts[signal]
        own_column = signal if cut.test == "==" else None
        groups[cut.field, own_column].append(signal)
    return [
        group[start : start + _MOST_CUTS_IN_A_COLUMN]
        for group in groups.values()
        for start in range(0, len(group), _MOST_CUTS_IN_A_COLUMN)
    ]


def _positions(values: Array, cut_codes: Array, spacing: int) -> Array:
    """Map values to bytes. The cuts land `spacing` apart, and values between are interpolated."""
    levels, level_of_value = _levels(values)
    bottom = min(levels[0], cut_codes[0] - 1)
    top = max(levels[-1], cut_codes[-1]) + 1
    edges = np.concatenate([[bottom], cut_codes, [top]])

    cuts_passed = np.searchsorted(cut_codes, levels, side="right")
    lower = edges[cuts_passed]
    upper = edges[cuts_passed + 1]
    fraction = (levels - lower + 0.5) / (upper - lower)
    past_lower = np.minimum(fraction * spacing, spacing - 1).astype(np.int64)
    positions: Array = cuts_passed * spacing + past_lower
    return positions.astype(np.uint8).take(level_of_value)


def _levels(values: Array) -> tuple[Array, Array]:
    """Return rising codes that include all of `values`, and the index of each value among them."""
    low = int(values.min())
    high = int(values.max())
    if high - low < len(values):  # Listing the whole of a narrow range is quicker than sorting.
        return np.arange(low, high + 1), values.astype(np.int64) - low
    return np.unique(values.astype(np.int64), return_inverse=True)


def _image_views(encoding: Encoding, columns: Array, image: tuple[int, int], outside: int) -> Array:
    """For each view, find the column that each signal reads. All pixels need the same cuts."""
    pixel_of_signal = np.array([cut.field for cut in encoding.cuts])
    column_of_pixel = np.full(image[0] * image[1], outside, np.uint32)
    column_of_pixel[pixel_of_signal] = columns

    sources = view_sources(image)[:, pixel_of_signal]
    return np.where(sources >= 0, column_of_pixel[sources], np.uint32(outside))
