"""Several ±1 targets, carried through a data set as one label.

A data set has one label for each row, and so do the splits, the class weights and the scores. A
row's several targets are therefore spelled as a *sign label*: a string with 1 for +1 and 0 for -1,
so that (+1, -1, +1) is "101". Each combination that occurs is then a class. A rule gets the
targets back from the labels, and `Model.labels` spells the trained network's signs in the same way.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hwmad.data.readers.table import DataSource
from hwmad.errors import HwmadError


def has_several_targets(data: DataSource) -> bool:
    """Tell whether `data` is a pair `(x, y)` in which `y` has two columns or more."""
    if not isinstance(data, tuple):
        return False
    y = data[1]
    return np.ndim(y) == 2 and np.shape(y)[1] >= 2


def with_sign_labels(data: DataSource) -> DataSource:
    """Spell the targets of `data` as sign labels if it has several, or else return it as it is."""
    if not has_several_targets(data):
        return data
    assert isinstance(data, tuple)
    targets = np.asarray(data[1])
    if not np.isin(targets, (-1, 1)).all():
        raise HwmadError("several targets at once must each be +1 or -1")
    digits = np.where(targets > 0, "1", "0")
    return data[0], np.array(["".join(row) for row in digits])


def targets_of(sign_labels: Sequence[str]) -> NDArray[np.int8]:
    """Return the row of ±1 targets that each of the `sign_labels` spells."""
    rows = [[1 if digit == "1" else -1 for digit in label] for label in sign_labels]
    return np.array(rows, np.int8)
