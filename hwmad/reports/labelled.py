"""The labelled rows, or windows, that the report measures on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.data.dataset import Labels
from hwmad.data.encoding import Codes
from hwmad.data.windows import Windows


class LabelledRows(NamedTuple):
    """A table's codes, of shape (rows, fields), and its labels. It is read as `Windows` are."""

    all_codes: Codes
    labels: Labels

    def codes(self, which: NDArray[np.intp]) -> Codes:
        """Copy out the rows that `which` chooses."""
        return self.all_codes[which]


Labelled = LabelledRows | Windows


def even_chances(labels: Labels) -> NDArray[np.float64]:
    """The chance of drawing each row, such that every class is as likely as any other."""
    _, class_of_row, class_rows = np.unique(labels, return_inverse=True, return_counts=True)
    return np.asarray(1 / (class_rows[class_of_row] * len(class_rows)))
