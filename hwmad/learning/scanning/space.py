"""The hyperparameters of a scanning model: where the search starts, and what it tries."""

from dataclasses import replace

from hwmad.learning.margin.hyperparameters import (
    Axis,
    Hyperparameters,
    Space,
    class_balance,
    free_space,
)
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.settings import Settings

_SIZES = (70, 200, 600, 1800)
"""The sizes that are tried when there is no budget."""
_FIRST_SIZE = 200
_LARGEST_SIZE = 4000
_SIGNAL_SPANS = (3, 8, 24, 72, 216)
_IMAGE_SPANS = (0.35, 0.6, 0.8, 0.9)
"""The sides of the patch, as shares of the image's longer side."""

_SLIDES = Axis("slides", (False, True), regularizes=True)
"""The whole window is no neighbour of the short spans, so it has an axis of its own."""
_NOISE = Axis("noise", (0.0, 0.06, 0.12, 0.2), regularizes=True)
_MARGIN = Axis("margin", (0.15, 0.35, 0.8, 1.7))
_TAP_SHARE = Axis("cut_share", (0.2, 0.35, 0.55))


def scan_space(
    window: tuple[int, ...], settings: Settings, class_sizes: Array, fixed_cells: float
) -> Space:
    """Decide what to search.

    Parameters
    ----------
    window
        Its samples, or an image's height and width.
    settings
        What the user asked for.
    class_sizes
        The number of training windows in each class.
    fixed_cells
        What the core takes beside its taps and its units.
    """
    size = _FIRST_SIZE
    if settings.cells:
        size = round(min(_LARGEST_SIZE, max(settings.cells - fixed_cells, settings.cells / 8, 1)))
    start = Hyperparameters(
        units="tables", size=size, fan_in=settings.prices.table_inputs, margin=0.8, smoothing=0.12
    )

    longest = max(window)
    if len(window) == 2:
        # Distorted copies leave little to overfit, and a pixel's taps are nearly free.
        spans = sorted({max(2, round(share * longest)) for share in _IMAGE_SPANS} | {longest})
        start = replace(start, span=round(0.8 * longest), noise=0.0, cut_share=0.2)
        axes = [Axis("span", tuple(spans)), _MARGIN]
    else:
        spans = [span for span in _SIGNAL_SPANS if span <= longest // 2] or [longest // 2]
        start = replace(start, span=min(24, spans[-1]), noise=0.12, cut_share=0.35)
        axes = [Axis("span", tuple(spans)), _SLIDES, _MARGIN, _NOISE, _TAP_SHARE]

    start, balance_axes = class_balance(start, settings, class_sizes)
    axes += balance_axes
    if not settings.cells:
        axes.append(Axis("size", _SIZES))
    return free_space(start, axes, settings)
