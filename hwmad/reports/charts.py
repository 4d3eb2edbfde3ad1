"""Matplotlib figures in one style, as SVG that is the same on every run."""

import io
from typing import Any

from hwmad.extras import require

BLUE = "#1f66b3"
ORANGE = "#d9690f"
GREY = "#7b8491"
GRID = "#e3e6ea"


def require_charts() -> None:
    """Fail at once, and say what to install, if Matplotlib is missing."""
    require("matplotlib", extra="plots")


def new_chart(
    x: str, y: str, *, percent: bool = False, size: tuple[float, float] = (4.6, 3)
) -> Any:
    """The axes of a new figure.

    Parameters
    ----------
    x, y
        The labels of the two axes.
    percent
        Whether the values on y are shares from 0 to 1, to be shown as percentages.
    size
        The width and the height, in inches.
    """
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    axes = Figure(figsize=size).add_subplot(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color=GRID)
    axes.set_axisbelow(True)
    if percent:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return axes


def to_svg(axes: Any) -> str:
    """The figure of `axes` as SVG, with a legend if anything in it has a label."""
    import matplotlib

    _, labels = axes.get_legend_handles_labels()
    if labels:
        axes.legend(frameon=False)

    # Without a fixed salt the SVG's ids are random, and its metadata holds the date.
    no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    text = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "hwmad"}):
        axes.figure.savefig(text, format="svg", bbox_inches="tight", metadata=no_metadata)
    return text.getvalue()
