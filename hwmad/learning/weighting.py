"""Class weights. Every rule honours them in one way: it is shown the heavier rows more often."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.cells import find_names
from hwmad.data.dataset import Labels
from hwmad.errors import HwmadError
from hwmad.learning.settings import ClassWeight
from hwmad.wording import listed

_MOST_GROWTH = 2
"""Resampling may multiply the number of rows by this, or take it to `_ROWS_ALWAYS_ALLOWED`."""
_ROWS_ALWAYS_ALLOWED = 10_000
_FEWEST_ROWS_OF_A_CLASS = 100
_LIGHTEST = 1e-12


def class_weights(
    class_weight: ClassWeight, classes: tuple[str, ...], labels: Labels
) -> NDArray[np.float64]:
    """Return a weight for each class.

    Parameters
    ----------
    class_weight
        None for equal weights, "balanced" to give every class the same total, or a mapping from
        some of the classes to their weights.
    classes
        The names of the classes.
    labels
        The class index of each training row.
    """
    weights = np.ones(len(classes))
    if class_weight == "balanced":
        weights /= np.maximum(1, np.bincount(labels, minlength=len(classes)))
    elif isinstance(class_weight, Mapping):
        names = [str(name) for name in class_weight]
        indices = find_names(names, classes)
        for name, index, weight in zip(names, indices, class_weight.values(), strict=True):
            if index < 0:
                raise HwmadError(
                    f"there is no class {name!r} to weight. The classes are {listed(classes)}"
                )
            if not 0 < weight < math.inf:
                raise HwmadError(f"the weight of class {name!r} must be above 0, not {weight}")
            weights[index] = weight
    elif class_weight is not None:
        raise HwmadError(
            f"the class weight must be 'balanced', or a weight for each class, not {class_weight!r}"
        )
    # Huge weights are scaled down, so that sums of them cannot overflow.
    return weights / max(1, weights.max() * _LIGHTEST)


def resampled(weights: NDArray[np.float64], targets: NDArray[Any]) -> NDArray[np.intp]:
    """Return row indices, in which each row comes in proportion to its entry in `weights`.

    The lightest rows come once each, unless that would make too many rows. Then some are left out,
    but every class keeps up to 100. `targets` give each row's class, as an index or as a row of ±1.
    """
    copies = weights / weights.max()
    most_rows = max(_MOST_GROWTH * len(weights), _ROWS_ALWAYS_ALLOWED)
    scale_for_lightest = 1 / max(copies.min(), _LIGHTEST)
    copies *= min(scale_for_lightest, most_rows / copies.sum())

    order = np.argsort(weights, kind="stable")
    if copies.min() < 0.999:
        _, classes, sizes = np.unique(targets, axis=0, return_inverse=True, return_counts=True)
        class_of_row = classes.ravel()
        fewest_copies = np.minimum(1, _FEWEST_ROWS_OF_A_CLASS / sizes)
        copies = np.maximum(copies, fewest_copies[class_of_row])
        order = np.argsort(class_of_row, kind="stable")

    # This is systematic resampling. Rounding the running total, with like rows side by side, gives
    # whole numbers of copies that add up to the right number for each class.
    totals = np.rint(copies[order].cumsum()).astype(np.intp)
    return np.repeat(order, np.diff(totals, prepend=0))
