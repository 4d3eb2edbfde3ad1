"""The hyperparameters: the values that the search starts from, and those that it tries."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

from hwmad.data.encoding import Encoding
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.training_set import TrainingSet
from hwmad.learning.settings import Settings

_USER_OPTIONS = ("fan_in", "noise", "margin", "confidence", "sum_share")
"""The hyperparameters that are options of the rule too. One that the user gives is not searched."""

_SIZES = (20, 60, 200, 600, 1800, 3100, 5400)
"""The sizes that are tried when there is no budget."""
_FIRST_SIZE = 600
_FEWEST_CUT_CELLS = 8
_LARGEST_SIZE = 16_000
_MANY_ROWS = 20_000
"""With fewer rows a network may overfit, so the margin is worth a search even with no budget."""
_ROWS_A_CELL = 100
"""With more rows for each cell, or an image's distorted copies, a network cannot overfit much."""
_SKEWED_RATIO = 20
"""Rebalancing is tried if one class has over this many times the rows of another."""


@dataclass(frozen=True, kw_only=True)
class Hyperparameters:
    """All that the search chooses.

    Attributes
    ----------
    units
        The kind of hidden unit: "adalines" or "tables".
    size
        The cells for the cuts, the hidden units and the readout's sums. The argmax is extra.
    fan_in
        The inputs of each hidden unit.
    cut_share
        The share of `size` that the cuts may take.
    sum_share
        The share of `size` that the adders of weighted sums of fields may take.
    unit_share
        The share of the remaining cells that the hidden units take, if they are Adalines.
    noise
        The standard deviation of the noise on each field, as a share of the span of its cuts.
        For a scanning model, it is that of a window's gain, and of its offset as a share of the
        channel's own.
    margin, confidence
        As in `adalines.state.StepParameters`. Tables have no confidence.
    smoothing
        As in `tables.kernel.TableParameters`. Adalines have none.
    span
        For a scanning model, the samples that the network reads along each axis of the window.
    slides
        Whether it keeps to that span. If not, it may read the whole window at a single position.
    rebalance
        How much more often the rows of rare classes are shown. A row's weight is divided by the
        size of its class to this power, so 0 changes nothing and 1 would make the classes equal.
    emphasis
        For a detector, how often its class is shown, as a multiple of all the others together.
    """

    units: str
    size: int
    fan_in: int
    cut_share: float = 0.25
    sum_share: float = 0.0
    unit_share: float = 0.45
    noise: float = 0.025
    margin: float = 1.0
    confidence: float = 0.4
    smoothing: float = 0.0
    span: int = 0
    slides: bool = True
    rebalance: float = 0.0
    emphasis: float = 1.0

    @property
    def cut_cells(self) -> float:
        """The cells that the cuts may take."""
        return max(self.cut_share * self.size, _FEWEST_CUT_CELLS)


class Axis(NamedTuple):
    """The `name` of a hyperparameter, and the `values` to try for it, in rising order.

    It `regularizes` if a higher value works against overfitting. If it `must_pay`, its first value
    is kept unless another is clearly better.
    """

    name: str
    values: tuple[Any, ...]
    regularizes: bool = False
    must_pay: bool = False


class Space(NamedTuple):
    """Where the search for one kind of unit will `start`, and the `axes` to vary, in order."""

    start: Hyperparameters
    axes: list[Axis]


_REBALANCE = Axis("rebalance", (0.0, 0.4, 0.7))
_EMPHASIS = Axis("emphasis", (0.1, 0.3, 1.0, 3.0))
_NOISE = Axis("noise", (0.0, 0.01, 0.025, 0.05, 0.1, 0.2), regularizes=True)
_MARGIN = Axis("margin", (0.5, 1.0, 2.0, 3.0))
_TABLE_MARGIN = Axis("margin", (1.2, 1.7, 2.5, 3.6))
_SMOOTHING = Axis("smoothing", (0.0, 0.12, 0.3, 0.5), regularizes=True)
_CONFIDENCE = Axis("confidence", (0.4, 0.7))
_CUT_SHARE = Axis("cut_share", (0.06, 0.12, 0.25, 0.4))
_SUM_SHARE = Axis("sum_share", (0.0, 0.15, 0.3, 0.5), must_pay=True)
_UNIT_SHARE = Axis("unit_share", (0.3, 0.45, 0.6))


def search_space(units: str, training_set: TrainingSet) -> Space:
    """Decide what to search for one kind of hidden `units`, on a `training_set`."""
    settings = training_set.settings
    class_sizes = training_set.class_sizes
    rows = int(class_sizes.sum())
    size, sizes = _sizes(settings, rows, len(class_sizes))
    start = Hyperparameters(
        units=units,
        size=size,
        fan_in=settings.prices.table_inputs,
        noise=_first_noise(training_set.encoding),
    )
    start, axes = class_balance(start, settings, class_sizes)
    axes.append(_NOISE)
    if len(training_set.summable_fields) and not settings.shape_is_given:
        axes.append(_SUM_SHARE)

    may_overfit = rows < _MANY_ROWS
    size_axis = Axis("size", sizes if settings.fixed_hidden is None else ())
    budget_axes = [size_axis]
    if training_set.cut_costs.sum() > min(_CUT_SHARE.values) * size:
        budget_axes.append(_CUT_SHARE)

    # The best noise depends on the others, so it is mostly searched again at the end.
    if units == "tables":
        start = replace(start, margin=1.7, smoothing=0.12 if settings.image else 0.3)
        # Smoothing also speeds up learning. So short trials overrate it for images, whose distorted
        # copies leave little to overfit.
        rule_axes = [_TABLE_MARGIN] if settings.image else [_SMOOTHING, _TABLE_MARGIN]
        if settings.cells:
            axes += [*budget_axes, *rule_axes, _NOISE]
        else:
            # The size comes late, since large networks make slow trials.
            axes += [*rule_axes, size_axis, _NOISE] if may_overfit else [size_axis]
    elif settings.cells:
        fan_ins = Axis("fan_in", (start.fan_in, start.fan_in + 2, 2 * start.fan_in + 2))
        axes += [*budget_axes, fan_ins, _UNIT_SHARE, _MARGIN, _CONFIDENCE, _NOISE]
    else:
        if settings.fixed_hidden is None:
            axes.append(size_axis)
        else:
            # The user has set the number of units and no budget, so wider ones may be worth having.
            start = replace(start, fan_in=16)
            axes.append(Axis("fan_in", (6, 16, 48)))
        axes += [_MARGIN, _NOISE] if may_overfit else [_NOISE]

    if settings.image or rows > _ROWS_A_CELL * size:
        axes = [axis._replace(regularizes=False) for axis in axes]
    return free_space(start, axes, settings)


def free_space(start: Hyperparameters, axes: list[Axis], settings: Settings) -> Space:
    """The space from `start` along `axes`, less any values that the `settings` fix."""
    options = settings.options
    given = {name: options[name] for name in _USER_OPTIONS if options[name] is not None}
    free_axes = [axis for axis in axes if axis.name not in given and len(axis.values) > 1]
    return Space(replace(start, **given), free_axes)


def class_balance(start: Hyperparameters, settings: Settings, class_sizes: Array) -> Space:
    """How to search from `start` for how often each class is shown, if the `settings` leave it.

    That is for a detector, and where the `class_sizes` differ widely.
    """
    if settings.recall:
        return Space(start, [_EMPHASIS])
    has_rare_class = class_sizes.max() > _SKEWED_RATIO * class_sizes.min()
    if has_rare_class and settings.class_weight is None:
        return Space(replace(start, rebalance=0.4), [_REBALANCE])
    return Space(start, [])


def smaller_sizes(size: int, space: Space) -> list[int]:
    """List `size`, and below it those of the `space` and one between each two, largest first."""
    sizes = [value for axis in space.axes if axis.name == "size" for value in axis.values]
    between = [round(math.sqrt(smaller * larger)) for smaller, larger in pairwise(sizes)]
    return sorted({size, *(other for other in sizes + between if other < size)}, reverse=True)


def _first_noise(encoding: Encoding) -> float:
    """Choose the noise to start from. A field with few cuts needs more before it has any effect."""
    cuts_by_field = Counter(cut.field for cut in encoding.cuts)
    gap = 1 / (median(cuts_by_field.values()) + 1)
    noise: float = min(_NOISE.values, key=lambda noise: abs(noise - gap / 4))
    return max(noise, Hyperparameters.noise)


def _sizes(settings: Settings, rows: int, classes: int) -> tuple[int, tuple[int, ...]]:
    """Return the size to start from, and all the sizes to try."""
    largest = min(_LARGEST_SIZE, max(200, 2 * rows))
    if not settings.cells:
        smallest = 5 * classes
        sizes = tuple(size for size in _SIZES if smallest <= size <= largest) or (smallest,)
        return min(sizes, key=lambda size: abs(size - _FIRST_SIZE)), sizes

    argmax_cells = settings.prices.argmax_class * (classes - 1)
    available = max(settings.cells - argmax_cells, settings.cells / 2, 1)
    full_size = round(min(largest, available))
    if full_size <= rows / 8:
        return full_size, (full_size,)
    # With so few rows for each cell, a smaller network may generalize better.
    smaller = [size for size in (full_size // 16, full_size // 4) if size >= 8 * classes]
    return full_size, (*smaller, full_size)
