"""Constructive learning: split the cube until each region holds one class.

Each region becomes an AND unit over the sides that bound it, and each output an OR of its regions.

- Irregular: the splits are planes of any direction, which may cross. They form a layer of their own.
- Regular: a split fixes one input, so a region is a face of the cube, and its AND unit is the one plane that cuts that
  face off. Faces share no point, so these planes do not cross inside the cube.
"""

import numpy as np

from hwmad.errors import HwmadError
from hwmad.learning.rules.task import AnyArray, Learned, Matrix, Task

MAX_REGIONS = 2048
MAX_SIGNALS = 50_000_000
_MOST_FITTED_INPUTS = 512
_LARGEST_WEIGHT = 7
_THRESHOLDS = 64


def learn(task: Task, *, planes: str) -> Learned:
    if task.signals.size > MAX_SIGNALS:
        raise HwmadError(
            f"partition takes at most {MAX_SIGNALS:,} signals over all rows: use another rule"
        )
    targets, labels = np.unique(task.wanted, axis=0, return_inverse=True)
    splits: list[AnyArray] = []
    regions: list[tuple[dict[int, int], AnyArray]] = []
    pending: list[tuple[dict[int, int], AnyArray]] = [({}, np.arange(len(labels)))]
    while pending:
        sides, rows = pending.pop()
        x, (present, classes) = (
            task.signals[rows].astype(np.float32),
            np.unique(labels[rows], return_inverse=True),
        )
        if len(present) == 1 or (x == x[0]).all():
            regions.append((sides, targets[np.bincount(labels[rows]).argmax()]))
            task.progress(
                f"{len(regions)} regions", 1 - sum(len(rows) for _, rows in pending) / len(labels)
            )
            continue
        if len(regions) + len(pending) + 2 > MAX_REGIONS:
            raise HwmadError(
                f"these samples need more than {MAX_REGIONS} regions: use a rule that tolerates noise"
            )
        if planes == "regular":
            source = _purest(x > 0, classes)
            above = x[:, source] > 0
        else:
            candidates = _planes(x, classes)
            sums = task.inputs[rows] @ candidates.T
            source, best = len(splits), _purest(sums >= 0, classes)
            above = sums[:, best] >= 0
            splits.append(candidates[best])
        pending += [(sides | {source: 1}, rows[above]), (sides | {source: -1}, rows[~above])]
    first = [np.array(splits)] if splits else []
    network = task.network([*first, *_and_or(regions, len(splits) or task.signals.shape[1])])
    return Learned(network, (task.error(network),))


def _planes(x: AnyArray, classes: AnyArray) -> Matrix:
    """Planes across two directions: the least-squares one for the largest class, and the distance from one sample."""
    centred, largest = (
        x - x.mean(axis=0, dtype=np.float64),
        classes == np.bincount(classes).argmax(),
    )
    if x.shape[1] < min(len(x), _MOST_FITTED_INPUTS):
        fitted = np.linalg.solve(
            centred.T @ centred + np.eye(x.shape[1]) * len(x) / 10, centred.T @ largest
        )
    else:
        fitted = centred.T @ largest
    planes = []
    for w in (
        np.rint(fitted * _LARGEST_WEIGHT / (np.abs(fitted).max() + 1e-9)),
        x[0].astype(np.float64),
    ):
        levels = np.unique(x @ w)
        between = (levels[:-1] + levels[1:]) / 2
        planes += [
            np.append(w, -threshold) for threshold in between[:: len(between) // _THRESHOLDS + 1]
        ]
    return np.array(planes)


def _purest(above: AnyArray, classes: AnyArray) -> int:
    """Which column of `above` parts the samples with the least Gini impurity."""
    upper = np.array([above[classes == label].sum(axis=0) for label in range(classes.max() + 1)])
    lower = np.bincount(classes)[:, None] - upper
    with np.errstate(invalid="ignore"):
        return int(
            np.nanargmax(
                (upper**2).sum(axis=0) / upper.sum(axis=0)
                + (lower**2).sum(axis=0) / lower.sum(axis=0)
            )
        )


def _and_or(regions: list[tuple[dict[int, int], AnyArray]], inputs: int) -> tuple[Matrix, Matrix]:
    needed = [region for region in regions if (region[1] > 0).any()] or regions
    ands = np.zeros((len(needed), inputs + 1))
    for unit, (sides, _) in zip(ands, needed, strict=True):
        unit[list(sides)], unit[-1] = list(sides.values()), 0.5 - len(sides)
    members = np.array([target > 0 for _, target in needed], dtype=np.float64).T
    return ands, np.column_stack([members, members.sum(axis=1) - 1])
