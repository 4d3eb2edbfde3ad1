"""Class weights. Every rule honours them in one way: it is shown the heavier rows more often."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.cells import find
from hwmad.data.dataset import Labels
from hwmad.data.readers.table import listed
from hwmad.errors import HwmadError
from hwmad.learning.settings import ClassWeight

_MOST_GROWTH = 2
_FEWEST_ROWS = 100
_LIGHTEST = 1e-12


def class_weights(
    class_weight: ClassWeight, classes: tuple[str, ...], labels: Labels
) -> NDArray[np.float64]:
    weights = np.ones(len(classes))
    if class_weight == "balanced":
        weights /= np.maximum(1, np.bincount(labels, minlength=len(classes)))
    elif isinstance(class_weight, Mapping):
        for (name, weight), index in zip(
            class_weight.items(), find(list(map(str, class_weight)), classes), strict=True
        ):
            if index < 0:
                raise HwmadError(
                    f"there is no class {str(name)!r} to weight. The classes are {listed(classes)}"
                )
            if not 0 < weight < math.inf:
                raise HwmadError(f"the weight of class {str(name)!r} must be above 0, not {weight}")
            weights[index] = weight
    elif class_weight is not None:
        raise HwmadError(
            f"the class weight must be 'balanced', or a weight for each class, not {class_weight!r}"
        )
    return weights / max(1, weights.max() * _LIGHTEST)  # Sums of them must not overflow.


def resampled(weights: NDArray[np.float64], targets: NDArray[Any]) -> NDArray[np.intp]:
    """Row numbers, each as often as its weight asks. The lightest come once, unless that would be too many rows.

    However light it is, every class keeps some. `targets` are class indices, or rows of ±1.
    """
    shares = weights / weights.max()
    shares *= min(
        1 / max(shares.min(), _LIGHTEST), max(_MOST_GROWTH * len(weights), 10_000) / shares.sum()
    )
    order = np.argsort(weights, kind="stable")
    if shares.min() < 0.999:
        _, classes, sizes = np.unique(targets, axis=0, return_inverse=True, return_counts=True)
        shares = np.maximum(shares, np.minimum(1, _FEWEST_ROWS / sizes)[classes.ravel()])
        order = np.argsort(classes.ravel(), kind="stable")
    return np.repeat(order, np.diff(np.rint(shares[order].cumsum()).astype(np.intp), prepend=0))
