"""The report's charts, as SVG. None holds any of the user's text."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from hwmad.model.model import Model
from hwmad.model.network import Network
from hwmad.reports.charts import BLUE, GREY, ORANGE, new_chart, to_svg
from hwmad.reports.evaluation import Evaluation

_MOST_NODES = 20


class _Point(msgspec.Struct):
    epoch: float
    training: float | None = None
    validation: float | None = None


def learning_curve(record: object) -> str | None:
    """None unless the model's free record holds a curve."""
    try:
        curve = msgspec.convert(record, list[_Point])
    except msgspec.ValidationError:
        return None
    axes = new_chart("Epoch", "Accuracy", percent=True)
    for name, label, colour in (
        ("training", "training rows", GREY),
        ("validation", "held-out rows", BLUE),
    ):
        if points := [
            (point.epoch, share) for point in curve if (share := getattr(point, name)) is not None
        ]:
            axes.plot(
                *zip(*points, strict=True),
                color=colour,
                label=label,
                marker="." * (len(points) < 20),
            )
    axes.locator_params("x", nbins=6, integer=True)
    return to_svg(axes) if axes.lines else None


def widths(evaluation: Evaluation, model: Model) -> str:
    axes = new_chart("Bits of a weight", "Accuracy", percent=True)
    if model.real:
        axes.axhline(evaluation.unrounded, color=GREY, linestyle="--", label="real weights")
    axes.plot(
        evaluation.by_width.keys(), evaluation.by_width.values(), "o-", color=BLUE, label="rounded"
    )
    if model.integer:
        bits = max(layer.weight_bits or 0 for layer in model.integer.layers)
        axes.plot(bits, evaluation.scores.accuracy, "D", color=ORANGE, label="this model")
    axes.set_xticks(list(evaluation.by_width))
    return to_svg(axes)


def margins(layers: Sequence[NDArray[np.float64]]) -> str:
    axes = new_chart("Units of each layer, by median margin", "|sum| / length of the weights")
    for place, units in enumerate(layers):
        low, middle, high = units[np.argsort(units[:, 1])].T
        x = place + np.linspace(-0.45, 0.45, len(units) + 2)[1:-1]
        axes.vlines(
            x,
            low,
            high,
            color=BLUE,
            alpha=0.3,
            linewidth=min(6, 180 / len(layers) / max(1, len(units))),
        )
        axes.plot(x, middle, ".", color=BLUE, markersize=8 if len(units) < 10 else 3)
    axes.set_xticks(range(len(layers)), [f"Layer {number}" for number in range(1, len(layers) + 1)])
    axes.set(xlim=(-0.5, len(layers) - 0.5), ylim=(0, None))
    return to_svg(axes)


def network(net: Network) -> str:
    """Working back from the outputs, the signals with the most weight on those shown, and the weights between them."""
    axes = new_chart("", "", size=(4.6, 3.4))
    shown = [np.arange(min(net.shape[-1], _MOST_NODES))]
    for layer in reversed(net.layers):
        shown.insert(
            0,
            np.sort(
                np.argsort(-np.abs(layer.weights[shown[0]]).sum(axis=0), kind="stable")[
                    :_MOST_NODES
                ]
            ),
        )
    heights = [np.linspace(1, 0, len(nodes) + 2)[1:-1] for nodes in shown]
    for place, layer in enumerate(net.layers):
        weights = layer.weights[np.ix_(shown[place + 1], shown[place])]
        for unit, source in np.argwhere(weights):
            strength = weights[unit, source] / np.abs(weights).max()
            ends = (place, place + 1), (heights[place][source], heights[place + 1][unit])
            axes.plot(
                *ends,
                color=BLUE if strength > 0 else ORANGE,
                linewidth=0.2 + 0.8 * abs(strength),
                alpha=0.55,
            )
    for place, (size, ys) in enumerate(zip(net.shape, heights, strict=True)):
        axes.plot([place] * len(ys), ys, "o", color="white", markeredgecolor="#222", markersize=6)
        count = f"{size:,}" if size == len(ys) else f"{len(ys)} of {size:,}"
        axes.text(place, 0, f"{count}\n{'units' if place else 'signals'}", ha="center", va="top")
    axes.set(xlim=(-0.25, len(net.layers) + 0.25), ylim=(-0.1, 1))
    axes.set_axis_off()
    return to_svg(axes)
