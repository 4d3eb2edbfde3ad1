"""Matplotlib figures in one style, as SVG that is the same on every run."""

import io
from typing import Any

from hwmad.extras import require

BLUE, ORANGE, GREY = "#1f66b3", "#d9690f", "#7b8491"


def require_charts() -> None:
    require("matplotlib", extra="plots")


def new_chart(
    x: str, y: str, *, percent: bool = False, size: tuple[float, float] = (4.6, 3)
) -> Any:
    """The axes of a new figure. With `percent`, values on y are shares from 0 to 1."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    axes = Figure(figsize=size).add_subplot(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e3e6ea")
    axes.set_axisbelow(True)
    if percent:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return axes


def to_svg(axes: Any) -> str:
    import matplotlib

    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False)
    text = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "hwmad"}):
        metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        axes.figure.savefig(text, format="svg", bbox_inches="tight", metadata=metadata)
    return text.getvalue()
