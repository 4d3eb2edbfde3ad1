"""How well a model classifies some rows.

These few lines stand in for `sklearn.metrics`, which is slow to import and would take the index -1
for a class like any other. The tests check that the two agree.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwmad.data.dataset import Labels
from hwmad.model.model import Model

_RARE_RATIO = 5
"""A class is rare if another has more than this many times its rows."""
_GUESSERS = 10_000
_LUCKY_SHARE = 0.001
"""The share of those random guessers that do better than what is put down to chance."""


@dataclass(frozen=True)
class Scores:
    """A model's results on some rows. Accuracies and other shares run from 0 to 1.

    Attributes
    ----------
    rows
        The number of rows.
    accuracy
        The share of them that the model gets right.
    balanced_accuracy
        The mean of the accuracies on each class.
    majority
        The accuracy of always giving the commonest class of the training rows or, where those are
        not at hand, of these.
    confusion
        The confusion matrix: `confusion[true][predicted]` counts rows.
    class_rows
        The number of rows of each class, in the model's order.
    recall
        For each class, the share of its rows that the model gives it. None if it has no rows.
    precision
        For each class, the share of the rows given it that are its own. None if it is never given.
    false_alarm_rate
        For each class, the share of the other rows that are given it. None if there are no others.
    """

    rows: int
    accuracy: float
    balanced_accuracy: float
    majority: float
    confusion: tuple[tuple[int, ...], ...]
    class_rows: tuple[int, ...]
    recall: tuple[float | None, ...]
    precision: tuple[float | None, ...]
    false_alarm_rate: tuple[float | None, ...]


def score(labels: Labels, decisions: Labels, classes: int, commonest: int | None = None) -> Scores:
    """Compare decisions with labels.

    Parameters
    ----------
    labels, decisions
        Each row's true and predicted class index. -1 stands for a class that the model lacks. Such
        a row counts as wrong, and is left out of the confusion matrix.
    classes
        The number of the model's classes.
    commonest
        The index of the commonest class of the training rows. None takes that of `labels`.
    """
    known = (labels >= 0) & (decisions >= 0)
    right = known & (labels == decisions)

    pairs = labels[known] * classes + decisions[known]
    confusion = np.bincount(pairs, minlength=classes**2).reshape(classes, classes)

    class_rows = _count_by_class(labels, classes)
    given = _count_by_class(decisions, classes)
    found = confusion.diagonal()
    if commonest is None:
        commonest = int(class_rows.argmax())
    return Scores(
        rows=len(labels),
        accuracy=float(right.mean()),
        balanced_accuracy=balanced_accuracy(labels, decisions),
        majority=float((labels == commonest).mean()),
        confusion=tuple(map(tuple, confusion.tolist())),
        class_rows=tuple(class_rows.tolist()),
        recall=_shares(found, class_rows),
        precision=_shares(found, given),
        false_alarm_rate=_shares(given - found, len(labels) - class_rows),
    )


def balanced_accuracy(labels: Labels, decisions: Labels) -> float:
    """The mean recall of the classes that have rows. The arguments are as for `score`."""
    right = (labels >= 0) & (labels == decisions)
    # Adding 1 gives the label -1 a bin, so the unknown classes together count as one more class.
    rows_by_class = np.bincount(labels + 1)
    right_by_class = np.bincount(labels + 1, weights=right)
    present = rows_by_class > 0
    return float((right_by_class[present] / rows_by_class[present]).mean())


def _count_by_class(indices: Labels, classes: int) -> NDArray[np.intp]:
    return np.bincount(indices[indices >= 0], minlength=classes)


def _shares(parts: NDArray[np.intp], wholes: NDArray[np.intp]) -> tuple[float | None, ...]:
    pairs = zip(parts.tolist(), wholes.tolist(), strict=True)
    return tuple(part / whole if whole else None for part, whole in pairs)


def rare_classes(scores: Scores) -> list[int]:
    """The indices of the classes that are rare among the scored rows, the lowest recall first."""
    rows = scores.class_rows
    most = max(rows)
    rare = [index for index, count in enumerate(rows) if 0 < _RARE_RATIO * count < most]
    return sorted(rare, key=lambda index: scores.recall[index] or 0)


def leading_classes(model: Model, scores: Scores) -> tuple[int, ...]:
    """The classes whose recall says more than the accuracy: a detector's, then the rare ones."""
    detector = model.training.get("detector")
    label = detector.get("label") if isinstance(detector, dict) else None
    asked = [index for index, name in enumerate(model.classes) if name == label]
    return (*asked, *(index for index in rare_classes(scores) if index not in asked))


def balanced_accuracy_by_luck(scores: Scores) -> float:
    """The balanced accuracy that only one random guesser in 1,000 would pass on the scored rows.

    The guessers ignore the inputs, and give each class as often as the model does. They are
    simulated, because a normal approximation is far out for a class of a few rows.
    """
    class_rows = np.array(scores.class_rows)
    present = class_rows > 0
    how_often = np.sum(scores.confusion, axis=0) / max(1, class_rows.sum())

    shape = (_GUESSERS, np.count_nonzero(present))
    found = np.random.default_rng(0).binomial(class_rows[present], how_often[present], shape)
    recall_sums = (found / class_rows[present]).sum(axis=1)
    # As in `balanced_accuracy`, any unknown classes count as one more, which is never found.
    classes = np.count_nonzero(present) + int(class_rows.sum() < scores.rows)
    return float(np.quantile(recall_sums, 1 - _LUCKY_SHARE, method="higher") / classes)
