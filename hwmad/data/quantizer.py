"""An imported network's own input quantizer, which the host applies before the core."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.errors import HwmadError


@dataclass(frozen=True)
class Quantizer:
    """How a value becomes a code. It works in single precision, so that ties fall as in ONNX.

    Parameters
    ----------
    lowest, highest
        The codes at which it saturates.
    step, zero_point
        With a step, the code is `value / step + zero_point`, rounded to the nearest whole number,
        and to the even one on a tie.
    edges
        With no step, the rising values from which each code after the lowest begins.

    Raises
    ------
    HwmadError
        If it has neither a positive step nor an edge for each of those codes.

    Examples
    --------
    >>> Quantizer(-2, 1, step=0.5).codes(np.array([-0.75, 0.25, 0.3])).tolist()
    [-2.0, 0.0, 1.0]
    >>> Quantizer(0, 2, edges=(0.1, 5)).codes(np.array([0, 0.1, 7])).tolist()
    [0.0, 1.0, 2.0]
    """

    lowest: int
    highest: int
    step: float | None = None
    zero_point: float = 0.0
    edges: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        edges = _single(self.edges)
        if self.step is None:
            rises = bool((edges[1:] >= edges[:-1]).all())
            is_valid = rises and len(edges) == self.highest - self.lowest and not self.zero_point
        else:
            is_valid = not self.edges and 0 < float(_single(self.step)) < np.inf
        is_finite = np.isfinite([*edges, self.zero_point]).all()
        if not (is_valid and is_finite and self.lowest < self.highest):
            raise HwmadError(
                "a quantizer needs two codes or more, and either a positive step, or a rising "
                "edge for each code after the lowest"
            )

    def codes(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """The codes of the `values`, before saturation. A NaN stays a NaN."""
        if self.step is not None:
            return rounded(values, self.step, self.zero_point)
        reached = np.searchsorted(_single(self.edges), _single(values), side="right")
        return np.where(np.isnan(values), np.nan, self.lowest + reached)

    def values(self, codes: NDArray[np.integer]) -> NDArray[np.float64]:
        """A value for each of the `codes` that has that code, if any has."""
        if self.step is not None:
            return np.asarray((codes - self.zero_point) * float(_single(self.step)))
        edges = _single(self.edges)
        # The lowest code gets a value well clear of zero, below which a graph may underflow.
        below = min(np.nextafter(edges[0], -np.inf), edges[0] - np.float32(2**-30))
        return np.append(below, edges).astype(np.float64)[codes - self.lowest]

    @property
    def formula(self) -> str:
        """How a code is made, in a few words."""
        if self.step is not None:
            shift = f" + {self.zero_point:.9g}" if self.zero_point else ""
            return f"round(value / {self.step:.9g}{shift})"
        shown = [f"{edge:.9g}" for edge in self.edges]
        if len(shown) > 8:
            shown[3:-1] = ["..."]
        return f"one step up at each of {', '.join(shown)}"


def rounded(values: Any, step: Any, zero_point: Any) -> NDArray[np.float64]:
    """The codes of `values` by the formula of a `Quantizer` with this `step` and `zero_point`."""
    with np.errstate(over="ignore"):
        steps = _single(values) / _single(step)
    return np.asarray(np.rint(steps.astype(np.float64) + zero_point))


def _single(values: Any) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return np.asarray(values, np.float32)
