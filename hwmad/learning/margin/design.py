"""The choices that the search makes, and the network that follows from them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hwmad.data.encoding import Encoding
from hwmad.data.limits import MAX_WEIGHTS
from hwmad.learning.margin.cuts import bits_read
from hwmad.learning.margin.kernel import Array
from hwmad.learning.margin.trainer import Recipe
from hwmad.learning.settings import Settings
from hwmad.model.model import Model
from hwmad.targets import find_target

TUNED = ("fan_in", "noise", "margin", "window")
"""The options that the search chooses unless the user did."""
_SIZES = (20, 60, 200, 600, 1800, 5400)
_ROWS_TO_SPARE = 20_000
"""With fewer rows a network may overfit, so the margin is worth a search even with no budget."""
_POWERS = (1, 2, 4)
_LARGEST = 16_000
_FILL = 0.6
"""The largest share of the readout's weights that starts out connected."""


@dataclass(frozen=True)
class Prices:
    """Rough costs, for choosing a shape and comparing trials. The last network answers to the planner's count."""

    table_inputs: int
    heap_bit: float
    argmax_class: float

    @classmethod
    def of(cls, settings: Settings) -> "Prices":
        """With neither a family nor a budget, a network is shaped for tables of six inputs."""
        family = find_target(
            "xc7" if settings.family == "generic" and not settings.cells else settings.family
        ).fabric
        heap_bit = 0.85 * family.bit_costs[0]
        return cls(family.table_inputs, heap_bit, 15 * heap_bit)

    def unit(self, fan_in: int) -> float:
        return (
            1 if fan_in <= self.table_inputs else self.heap_bit * (fan_in - self.table_inputs / 2)
        )

    def cuts(self, encoding: Encoding) -> Array:
        bits = np.array([bits_read(encoding.fields, cut) for cut in encoding.cuts])
        costs: Array = np.where(
            bits <= 1, 0, np.maximum(bits - 1, self.table_inputs / 2) / (self.table_inputs - 1)
        )
        return costs

    def guess(self, model: Model) -> int:
        *hidden, readout = (layer.weights for layer in model.network.layers)
        cells = self.heap_bit * np.count_nonzero(readout) + self.argmax_class * max(
            0, readout.any(axis=1).sum() - 1
        )
        read = readout.any(axis=0)
        for weights in reversed(hidden):
            cells += sum(map(self.unit, np.count_nonzero(weights[read], axis=1).tolist()))
            read = weights[read].any(axis=0)
        return round(float(cells + self.cuts(model.encoding)[read].sum()))


@dataclass(frozen=True)
class Hyperparameters:
    """`size` counts the cells of the cuts, the units and the class sums. The cuts may take `cut_share` of them, and
    the units take `unit_share` of the rest. A row is shown in proportion to its class's size to the power `-lift`.
    """

    size: int
    fan_in: int
    cut_share: float = 0.25
    unit_share: float = 0.45
    noise: float = 0.025
    margin: float = 1.0
    window: float = 0.4
    lift: float = 0.0


Knob = tuple[str, tuple[Any, ...]]
"""A field of `Hyperparameters`, and its values in rising order."""


def first_design(
    settings: Settings, class_sizes: Array, cut_cells: float
) -> tuple[Hyperparameters, list[Knob]]:
    """Where the search starts, and the knobs that it turns, in order. What the user set is left alone."""
    prices, rows, classes = Prices.of(settings), int(class_sizes.sum()), len(class_sizes)
    fan_in, most = prices.table_inputs, min(_LARGEST, max(200, 2 * rows))
    skewed = settings.class_weight is None and class_sizes.max() > 20 * class_sizes.min()
    noise, margin = ("noise", (0.0, 0.01, 0.025, 0.05, 0.1, 0.2)), ("margin", (0.5, 1.0, 2.0, 3.0))
    knobs: list[Knob] = [("lift", (0.0, 0.4, 0.7) if skewed else ()), noise]
    if settings.cells:
        size = round(
            min(
                most,
                max(settings.cells - prices.argmax_class * (classes - 1), settings.cells / 2, 1),
            )
        )
        sizes = (
            *(size // part for part in (16, 4) if size // part >= 8 * classes and size > rows / 8),
            size,
        )
    else:
        sizes = tuple(size for size in _SIZES if 5 * classes <= size <= most) or (5 * classes,)
        size = min(sizes, key=lambda size: abs(size - 600))
    if shape_of(settings) is None:
        knobs.append(("size", sizes))
    elif not settings.cells:
        fan_in = 16
        knobs.append(("fan_in", (6, 16, 48)))
    if settings.cells:
        knobs += [
            ("cut_share", (0.06, 0.12, 0.25, 0.4) if cut_cells > 0.06 * size else ()),
            ("fan_in", (fan_in, fan_in + 2, 2 * fan_in + 2)),
            ("unit_share", (0.3, 0.45, 0.6)),
            margin,
            ("window", (0.4, 0.7)),
        ]
    elif rows < _ROWS_TO_SPARE:
        knobs.append(margin)
    given = {name: value for name in TUNED if (value := settings.options[name]) is not None}
    start = replace(Hyperparameters(size, fan_in, lift=0.4 * bool(skewed)), **given)
    return start, [
        (name, values) for name, values in (*knobs, noise) if name not in given and len(values) > 1
    ]


def shape_of(settings: Settings) -> tuple[int, ...] | None:
    """The hidden layers, unless they are left to the search."""
    if settings.like:
        return settings.like.network.shape[1:-1]
    if settings.hidden is None:
        return (128,) if settings.weight_bits == 1 else None
    return tuple(settings.hidden)


def widths_of(settings: Settings, layers: int) -> tuple[int | None, ...]:
    """The width that each layer must declare."""
    if settings.like:
        return tuple(layer.weight_bits for layer in settings.like.network.layers)
    return (settings.weight_bits,) * layers


def recipe_of(
    design: Hyperparameters, settings: Settings, outputs: int, cuts: int, cut_cells: float
) -> Recipe:
    """All the `cuts` on offer would cost `cut_cells`."""
    prices, hidden = Prices.of(settings), shape_of(settings)
    sized = hidden is None or settings.cells is not None
    allowance = min(cut_cells, max(design.cut_share * design.size, 8)) if sized else cut_cells
    room, unit = max(design.size - allowance, design.size / 2), prices.unit(design.fan_in)
    if hidden is None:
        units = max(
            room * design.unit_share / unit, room / (unit + prices.heap_bit * _FILL * outputs)
        )
        hidden = (max(2, min(round(units), MAX_WEIGHTS // (cuts + outputs))),)
    weights = outputs * (hidden[-1] if hidden else cuts)
    connections = round(weights * (_FILL if weights > 64 else 0.85))
    if sized:
        connections = min(
            connections, round(max(room - sum(hidden) * unit, room / 4) / prices.heap_bit)
        )
    widths = widths_of(settings, len(hidden) + 1)
    # A unit that fits a table costs the same whatever its weights. Elsewhere each binary digit costs.
    wishes = [range(1, 16) if design.fan_in <= 8 else _POWERS] * len(hidden) + [_POWERS]
    magnitudes = tuple(
        tuple(size for size in wish if bits is None or size == 1 or size < 1 << bits - 1)
        for wish, bits in zip(wishes, widths, strict=True)
    )
    return Recipe(
        hidden,
        design.fan_in,
        None if settings.real or (settings.like and not settings.like.integer) else magnitudes,
        connections=1 << 40 if widths[-1] == 1 else connections,
        cut_cells=max(allowance, 1e-9),
        margin=design.margin,
        window=design.window,
        noise=design.noise,
        dense=tuple(depth for depth, bits in enumerate(widths) if bits == 1),
    )
