"""How well a model classifies some rows.

These few lines stand in for `sklearn.metrics`, which is slow to import and would take the index -1
for a class like any other. The tests check that the two agree.
"""

from dataclasses import dataclass

import numpy as np

from hwmad.data.dataset import Labels


@dataclass(frozen=True)
class Scores:
    """A model's results on some rows. Accuracies run from 0 to 1.

    Attributes
    ----------
    rows
        The number of rows.
    accuracy
        The share of them that the model gets right.
    balanced_accuracy
        The mean of the accuracies on each class.
    majority
        The accuracy of always giving the commonest class of the training rows.
    confusion
        The confusion matrix: `confusion[true][predicted]` counts rows.
    """

    rows: int
    accuracy: float
    balanced_accuracy: float
    majority: float
    confusion: tuple[tuple[int, ...], ...]


def score(labels: Labels, decisions: Labels, classes: int, commonest: int) -> Scores:
    """Compare decisions with labels.

    Parameters
    ----------
    labels, decisions
        Each row's true and predicted class index. -1 stands for a class that the model lacks. Such
        a row counts as wrong, and is left out of the confusion matrix.
    classes
        The number of the model's classes.
    commonest
        The index of the commonest class of the training rows.
    """
    known = (labels >= 0) & (decisions >= 0)
    right = known & (labels == decisions)

    pairs = labels[known] * classes + decisions[known]
    confusion = np.bincount(pairs, minlength=classes**2).reshape(classes, classes)

    # Adding 1 gives the label -1 a bin, so the unknown classes together count as one more class.
    rows_by_class = np.bincount(labels + 1)
    right_by_class = np.bincount(labels + 1, weights=right)
    present = rows_by_class > 0
    recalls = right_by_class[present] / rows_by_class[present]
    return Scores(
        rows=len(labels),
        accuracy=float(right.mean()),
        balanced_accuracy=float(recalls.mean()),
        majority=float((labels == commonest).mean()),
        confusion=tuple(map(tuple, confusion.tolist())),
    )
