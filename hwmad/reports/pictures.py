"""The report's charts, as SVG. None holds any of the user's text, so none needs escaping."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from hwmad.learning.quantization.widths import widest_weights
from hwmad.model.model import Model
from hwmad.model.network import Network
from hwmad.reports.charts import BLUE, GREY, GRID, ORANGE, new_chart, to_svg
from hwmad.reports.evaluation import Evaluation

_MOST_NODES = 20
"""The most inputs or units that are drawn in one column of the network."""
_MOST_BARS = 500
"""The most units of a layer whose margins are drawn. More would not show, but swell the page."""
_MOST_DOTS = 60
"""A curve of recall with fewer points than this has a dot on each."""


class _CurvePoint(msgspec.Struct):
    epoch: float
    training: float | None = None
    validation: float | None = None


def learning_curve(record: object) -> str | None:
    """Accuracy by epoch, or None if `record` is not a curve.

    `record` comes from the model file's training record, which may hold anything.
    """
    try:
        curve = msgspec.convert(record, list[_CurvePoint])
    except msgspec.ValidationError:
        return None

    axes = new_chart("Epoch", "Accuracy", percent=True)
    lines = (("training", "training rows", GREY), ("validation", "held-out rows", BLUE))
    for name, label, colour in lines:
        points = [point for point in curve if getattr(point, name) is not None]
        if points:
            epochs = [point.epoch for point in points]
            accuracies = [getattr(point, name) for point in points]
            marker = "." if len(points) < 20 else ""
            axes.plot(epochs, accuracies, color=colour, label=label, marker=marker)
    axes.locator_params("x", nbins=6, integer=True)
    return to_svg(axes) if axes.lines else None


def detection(evaluation: Evaluation) -> str | None:
    """Recall against false alarms, with the model and its baseline marked. None with no curve."""
    if evaluation.detection is None:
        return None
    index = evaluation.detection.index
    curve = evaluation.detection.curve
    axes = new_chart("False alarms, as a share of the other classes", "Recall", percent=True)

    # A lower threshold than the last raises only false alarms, so the line runs on to 100%.
    rates = [*(point.false_alarm_rate for point in curve), 1]
    recalls = [*(point.recall for point in curve), 1]
    marker = "." if len(curve) < _MOST_DOTS else ""
    style = {"drawstyle": "steps-post", "marker": marker, "markevery": slice(-1), "clip_on": False}
    axes.plot(rates, recalls, color=BLUE, label="other thresholds", **style)
    marks = (
        (evaluation.scores, "D", ORANGE, "this model"),
        (evaluation.balanced_logistic, "s", GREY, "logistic regression"),
    )
    for scores, shape, colour, label in marks:
        if scores and scores.recall[index] is not None:
            rate, recall = scores.false_alarm_rate[index], scores.recall[index]
            axes.plot(rate, recall, shape, color=colour, label=label, clip_on=False)

    # The axis is logarithmic from its first tick, and linear below that so that it can show 0.
    ticks = [0, 0.0001, 0.001, 0.01, 0.1, 1]
    axes.set_xscale("symlog", linthresh=ticks[1], linscale=0.5)
    axes.set_xticks(ticks, [f"{100 * tick:g}%" for tick in ticks])
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    axes.grid(axis="x", color=GRID)
    return to_svg(axes)


def widths(evaluation: Evaluation, model: Model) -> str:
    """The accuracy in `evaluation` at each width of weight, with the `model` itself marked."""
    axes = new_chart("Bits of a weight", "Accuracy", percent=True)
    if model.real:
        axes.axhline(evaluation.unrounded, color=GREY, linestyle="--", label="real weights")
    bits = list(evaluation.by_width)
    axes.plot(bits, list(evaluation.by_width.values()), "o-", color=BLUE, label="rounded")
    if model.integer:
        own_bits = widest_weights(model)
        axes.plot(own_bits, evaluation.scores.accuracy, "D", color=ORANGE, label="this model")
    axes.set_xticks(bits)
    return to_svg(axes)


def margins(layers: Sequence[NDArray[np.float64]]) -> str:
    """A bar and a dot for each unit's margins, where `layers` is `Evaluation.margins`."""
    axes = new_chart("Units of each layer, by median margin", "|sum| / length of the weights")
    for place, all_units in enumerate(layers):
        by_median = all_units[np.argsort(all_units[:, 1])]
        evenly_spaced = np.linspace(0, len(by_median) - 1, min(len(by_median), _MOST_BARS))
        units = by_median[evenly_spaced.round().astype(int)]
        low, median, high = units.T
        x = place + _spread(-0.45, 0.45, len(units))
        line_width = min(6, 180 / len(layers) / max(1, len(units)))
        axes.vlines(x, low, high, color=BLUE, alpha=0.3, linewidth=line_width)
        axes.plot(x, median, ".", color=BLUE, markersize=8 if len(units) < 10 else 3)
    axes.set_xticks(range(len(layers)), [f"Layer {number}" for number in range(1, len(layers) + 1)])
    axes.set(xlim=(-0.5, len(layers) - 0.5), ylim=(0, None))
    return to_svg(axes)


def network(net: Network) -> str:
    """A diagram of `net`: a column of nodes for its inputs and for each layer, and the weights."""
    axes = new_chart("", "", size=(4.6, 3.4))
    shown = _strongest_nodes(net)
    heights = [_spread(1, 0, len(nodes)) for nodes in shown]

    for column, layer in enumerate(net.layers):
        weights = layer.connections[shown[column + 1]][:, shown[column]].toarray()
        for unit, source in np.argwhere(weights):
            strength = weights[unit, source] / np.abs(weights).max()
            axes.plot(
                (column, column + 1),
                (heights[column][source], heights[column + 1][unit]),
                color=BLUE if strength > 0 else ORANGE,
                linewidth=0.2 + 0.8 * abs(strength),
                alpha=0.55,
            )

    for column, (size, ys) in enumerate(zip(net.shape, heights, strict=True)):
        axes.plot([column] * len(ys), ys, "o", color="white", markeredgecolor="#222", markersize=6)
        count = f"{size:,}" if size == len(ys) else f"{len(ys)} of {size:,}"
        noun = "signals" if column == 0 else "units"
        axes.text(column, 0, f"{count}\n{noun}", ha="center", va="top")

    axes.set(xlim=(-0.25, len(net.layers) + 0.25), ylim=(-0.1, 1))
    axes.set_axis_off()
    return to_svg(axes)


def _strongest_nodes(net: Network) -> list[NDArray[np.int64]]:
    """The nodes to draw in each column: those with the most weight on the next column's."""
    shown = [np.arange(min(net.shape[-1], _MOST_NODES))]
    for layer in reversed(net.layers):
        influence = abs(layer.connections[shown[0]]).sum(axis=0)
        strongest = np.argsort(-influence, kind="stable")[:_MOST_NODES]
        shown.insert(0, np.sort(strongest))
    return shown


def _spread(start: float, end: float, count: int) -> NDArray[np.float64]:
    """`count` evenly spaced places between `start` and `end`, but on neither."""
    return np.linspace(start, end, count + 2)[1:-1]
