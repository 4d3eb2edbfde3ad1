"""The rows that some runs learn from, with as many sums of fields as each run can afford."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace

from hwmad.cost.prices import stored_bits
from hwmad.data.encoding import Cut, Encoding
from hwmad.learning.margin.hyperparameters import Hyperparameters
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.samples import Samples, arrange
from hwmad.learning.margin.sums import FoundSum
from hwmad.learning.margin.training_set import TrainingSet

_MOST_FOR_ONE_SUM = 0.5
"""The first sum is allowed more than its share, up to this share of the network's cells."""


class ShownRows:
    """Rows in the order in which they are shown.

    Parameters
    ----------
    training_set
        The table, with candidate cuts on single fields.
    order
        The indices of the rows. They may repeat.
    sums
        The sums that were learned from these rows alone, so that a fold's validation rows have no
        part in them. It is a `tee`, whose copies each start from the first sum, and find no more of
        them than are asked for.
    """

    def __init__(self, training_set: TrainingSet, order: Array, sums: Iterator[FoundSum]) -> None:
        self._training_set = training_set
        self._order = order
        self._sums = sums
        self._arranged: dict[Encoding, tuple[TrainingSet, Samples]] = {}

    def with_sums(self, hyperparameters: Hyperparameters) -> tuple[TrainingSet, Samples]:
        """The training set with the sums that the `hyperparameters` allow, and its samples."""
        encoding = self._encoding(hyperparameters)
        if encoding not in self._arranged:
            training_set = replace(self._training_set, encoding=encoding)
            samples = arrange(
                encoding,
                training_set.codes,
                training_set.targets,
                classes=training_set.outputs if training_set.has_classes else 0,
                rows=self._order,
                image=training_set.settings.image,
            )
            self._arranged[encoding] = training_set, samples
        return self._arranged[encoding]

    def _encoding(self, hyperparameters: Hyperparameters) -> Encoding:
        encoding = self._training_set.encoding
        if not hyperparameters.sum_share:
            return encoding

        most_bits = self._training_set.settings.stored_bits
        cells = 0.0
        for found in copy(self._sums):
            cells += found.cells
            share = hyperparameters.sum_share if encoding.sums else _MOST_FOR_ONE_SUM
            if cells > max(share, hyperparameters.sum_share) * hyperparameters.size:
                break
            index = len(encoding.quantities)
            cuts = (*encoding.cuts, *(Cut(index, ">=", code) for code in found.thresholds))
            larger = Encoding(encoding.fields, cuts, (*encoding.sums, found.terms))
            if most_bits and stored_bits(larger) > most_bits:
                break
            encoding = larger
        return encoding
