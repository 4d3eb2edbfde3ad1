"""Training rows in the form that the kernel reads: a byte for each field, which noise and shifts can disturb."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from hwmad.data.encoding import Codes, Encoding
from hwmad.learning.margin.kernel import RUN, Array

_CUTS_A_COLUMN = 127


@dataclass(frozen=True, eq=False)
class Samples:
    """A position says where a row's code lies among its field's cuts, which are spread evenly from 0 to 255.

    Signal i is +1 where `positions[columns[0, i]]` reaches `bounds[i]`. Further rows of `columns` give the same
    signal in a shifted image. The first rows come again at the end, so that a run may start at any row.
    """

    positions: Array
    columns: Array
    bounds: Array
    means: Array
    targets: Array
    classes: int
    rows: int

    @property
    def outputs(self) -> int:
        return self.classes or len(self.targets)


def arrange(
    encoding: Encoding,
    codes: Codes,
    targets: Array,
    classes: int,
    rows: Array,
    image: tuple[int, int] | None = None,
) -> Samples:
    """The given `rows`, in their order. `targets` are class indices or, with no `classes`, rows of ±1."""
    order = np.resize(rows, len(rows) + RUN)
    groups = _groups(encoding)
    positions = np.zeros(
        (len(groups) + 1, len(order)), np.uint8
    )  # The last column is what lies outside an image.
    columns, bounds = (
        np.empty(len(encoding.cuts), np.uint32),
        np.empty(len(encoding.cuts), np.int16),
    )
    means = np.empty(len(encoding.cuts), np.float32)
    for column, signals in enumerate(groups):
        first = encoding.cuts[signals[0]]
        values, step = codes[:, first.field][order], 256 // (len(signals) + 1)
        if first.test == "==":
            positions[column] = (values == first.code) * np.uint8(255)
        else:
            positions[column] = _place(
                values, np.array([encoding.cuts[signal].code for signal in signals]), step
            )
        columns[signals], bounds[signals] = column, step * np.arange(1, len(signals) + 1)
        below = np.bincount(positions[column, : len(rows)], minlength=256).cumsum()[
            bounds[signals] - 1
        ]
        means[signals] = 1 - 2 * below / len(rows)
    shifted = (
        columns[None] if image is None else _shifts(encoding, columns, image, outside=len(groups))
    )
    labels = np.ascontiguousarray(targets[order].reshape(len(order), -1).T, np.int32)
    return Samples(positions, shifted, bounds, means, labels, classes, len(rows))


def _groups(encoding: Encoding) -> list[list[int]]:
    """The signals that share a column: a field's `>=` cuts in rising order, or one `==` cut."""
    groups: dict[tuple[int, int | None], list[int]] = defaultdict(list)
    for signal, cut in sorted(enumerate(encoding.cuts), key=lambda item: item[1].code):
        groups[cut.field, signal if cut.test == "==" else None].append(signal)
    size = _CUTS_A_COLUMN
    return [
        group[start : start + size]
        for group in groups.values()
        for start in range(0, len(group), size)
    ]


def _place(values: Array, cuts: Array, step: int) -> Array:
    levels, inverse = _levels(values)
    passed = np.searchsorted(cuts, levels, side="right")
    edges = np.concatenate([[min(levels[0], cuts[0] - 1)], cuts, [max(levels[-1], cuts[-1]) + 1]])
    within = (levels - edges[passed] + 0.5) / (edges[passed + 1] - edges[passed])
    positions: Array = passed * step + np.minimum(within * step, step - 1).astype(np.int64)
    return positions.astype(np.uint8).take(inverse)


def _levels(values: Array) -> tuple[Array, Array]:
    """Rising codes that include all of `values`, and the index of each value in them. Narrow fields need no sort."""
    low, high = int(values.min()), int(values.max())
    if high - low < len(values):
        return np.arange(low, high + 1), values.astype(np.int64) - low
    return np.unique(values.astype(np.int64), return_inverse=True)


def _shifts(encoding: Encoding, columns: Array, image: tuple[int, int], outside: int) -> Array:
    """For no shift, and each of one pixel, the column that a signal reads. All pixels must have the same cuts."""
    height, width = image
    fields = np.array([cut.field for cut in encoding.cuts])
    of_pixel = np.full(height * width, outside, np.uint32)
    of_pixel[fields] = columns
    framed = np.pad(of_pixel.reshape(image), 1, constant_values=outside)
    corners = [(1, 1), (1, 1), (0, 1), (2, 1), (1, 0), (1, 2), (0, 0), (0, 2), (2, 0), (2, 2)]
    return np.array(
        [framed[top : top + height, left : left + width].ravel()[fields] for top, left in corners]
    )
