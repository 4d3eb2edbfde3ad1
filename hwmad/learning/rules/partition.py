"""Constructive learning: grow a decision tree, and write it as a network.

The inputs are the corners of a cube. The tree splits the cube until each region (a leaf) holds one
class. Each region then becomes an AND unit over the splits that bound it, and each output an OR of
its regions. There are two kinds of split:

- Irregular: a plane of any direction, as in an oblique tree. The planes may cross, and they form a
  layer of their own.
- Regular: one input is fixed, so a region is a face of the cube, and its AND unit is the one plane
  that cuts that face off. Faces share no point, so these planes do not cross inside the cube.
"""

from typing import NamedTuple

import numpy as np

from hwmad.errors import HwmadError
from hwmad.learning.rules.task import AnyArray, Learned, Matrix, Task

MAX_REGIONS = 2048
MAX_SIGNALS = 50_000_000
_MOST_REGRESSION_INPUTS = 512
_LARGEST_WEIGHT = 7
_MOST_THRESHOLDS = 64

_Sides = dict[int, int]
"""The side, ±1, of each split that bounds a region. A key indexes the planes or the inputs."""


class _Node(NamedTuple):
    """A region that may need splitting, and the samples that lie in it."""

    sides: _Sides
    rows: AnyArray


class _Leaf(NamedTuple):
    """A finished region, and the outputs, each ±1, that are wanted in it."""

    sides: _Sides
    wanted: AnyArray


def learn(task: Task, *, planes: str) -> Learned:
    """Fit every sample of `task`, with `planes` that are "irregular" or "regular"."""
    if task.signals.size > MAX_SIGNALS:
        raise HwmadError(
            f"partition takes at most {MAX_SIGNALS:,} signals over all rows: use another rule"
        )
    leaves, split_planes = _grow_tree(task, regular=planes == "regular")
    if split_planes:
        layers = [np.array(split_planes), *_and_or_layers(leaves, len(split_planes))]
    else:
        layers = [*_and_or_layers(leaves, task.signals.shape[1])]
    network = task.network(layers)
    return Learned(network, (task.error(network),))


def _grow_tree(task: Task, *, regular: bool) -> tuple[list[_Leaf], list[AnyArray]]:
    """The leaves, and the plane of each split. A regular tree has no planes."""
    # Each distinct row of wanted outputs counts as a class.
    wanted_by_label, labels = np.unique(task.wanted, axis=0, return_inverse=True)
    planes: list[AnyArray] = []
    leaves: list[_Leaf] = []
    pending = [_Node(sides={}, rows=np.arange(len(labels)))]
    while pending:
        sides, rows = pending.pop()
        x = task.signals[rows].astype(np.float32)
        labels_present, classes = np.unique(labels[rows], return_inverse=True)

        # No split can part samples with the same inputs, so those take their majority.
        if len(labels_present) == 1 or (x == x[0]).all():
            majority = np.bincount(labels[rows]).argmax()
            leaves.append(_Leaf(sides, wanted_by_label[majority]))
            rows_left = sum(len(node.rows) for node in pending)
            task.progress(f"{len(leaves)} regions", 1 - rows_left / len(labels))
            continue

        if len(leaves) + len(pending) + 2 > MAX_REGIONS:
            raise HwmadError(
                f"these samples need more than {MAX_REGIONS} regions: "
                "use a rule that tolerates noise"
            )
        if regular:
            split = _purest(x > 0, classes)
            above = x[:, split] > 0
        else:
            candidates = _candidate_planes(x, classes)
            above_each = task.inputs[rows] @ candidates.T >= 0
            best = _purest(above_each, classes)
            above = above_each[:, best]
            split = len(planes)
            planes.append(candidates[best])
        pending.append(_Node(sides | {split: 1}, rows[above]))
        pending.append(_Node(sides | {split: -1}, rows[~above]))
    return leaves, planes


def _candidate_planes(x: AnyArray, classes: AnyArray) -> Matrix:
    """Planes, each with its bias last, at many thresholds along two directions.

    The first direction parts the largest class from the rest. The second measures the Hamming
    distance from the first sample, and so can always cut that sample off.
    """
    fitted = _regression_direction(x, classes == np.bincount(classes).argmax())
    in_small_integers = np.rint(fitted * _LARGEST_WEIGHT / (np.abs(fitted).max() + 1e-9))

    planes = []
    for w in (in_small_integers, x[0].astype(np.float64)):
        sums = np.unique(x @ w)
        midpoints = (sums[:-1] + sums[1:]) / 2
        stride = len(midpoints) // _MOST_THRESHOLDS + 1
        planes += [np.append(w, -threshold) for threshold in midpoints[::stride]]
    return np.array(planes)


def _regression_direction(x: AnyArray, is_member: AnyArray) -> AnyArray:
    """The weights of a ridge regression of `is_member` on `x`.

    With too many inputs for that, it is the direction between the means of the two groups.
    """
    rows, inputs = x.shape
    centred = x - x.mean(axis=0, dtype=np.float64)
    direction: AnyArray = centred.T @ is_member
    if inputs < min(rows, _MOST_REGRESSION_INPUTS):
        ridge = np.eye(inputs) * rows / 10
        direction = np.linalg.solve(centred.T @ centred + ridge, direction)
    return direction


def _purest(above: AnyArray, classes: AnyArray) -> int:
    """Which column of `above` parts the samples with the least Gini impurity."""
    # The samples on each side, of shape (classes, candidate splits).
    upper = np.array([above[classes == label].sum(axis=0) for label in range(classes.max() + 1)])
    lower = np.bincount(classes)[:, None] - upper

    # A side of N samples has a weighted impurity of N - Σ count²/N, so the largest sum of the
    # second terms wins. A split with an empty side scores NaN, and is left out.
    with np.errstate(invalid="ignore"):
        upper_purity = (upper**2).sum(axis=0) / upper.sum(axis=0)
        lower_purity = (lower**2).sum(axis=0) / lower.sum(axis=0)
    return int(np.nanargmax(upper_purity + lower_purity))


def _and_or_layers(leaves: list[_Leaf], inputs: int) -> tuple[Matrix, Matrix]:
    """A layer with an AND unit for each region, and a layer with an OR unit for each output."""
    # A region in which no output is +1 needs no unit, but a layer cannot be empty.
    needed = [leaf for leaf in leaves if (leaf.wanted > 0).any()] or leaves

    ands = np.zeros((len(needed), inputs + 1))
    for unit, leaf in zip(ands, needed, strict=True):
        unit[list(leaf.sides)] = list(leaf.sides.values())
        unit[-1] = 0.5 - len(leaf.sides)

    # With k regions, an OR unit's inputs sum to -k when none is on, and to 2 - k when one is.
    or_weights = np.array([leaf.wanted > 0 for leaf in needed], dtype=np.float64).T
    or_biases = or_weights.sum(axis=1) - 1
    return ands, np.column_stack([or_weights, or_biases])
