"""The training set, which every run shares."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hwmad.data.encoding import Codes, Encoding
from hwmad.errors import HwmadError
from hwmad.learning.margin.goal import Goal
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.settings import Settings

_MOST_SUMMABLE_FIELDS = 128
"""Every pair of them is tried as a sum."""


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The rows to learn, and what is asked of the network.

    Attributes
    ----------
    encoding
        The fields, and the candidate cuts.
    codes
        The training rows.
    goal
        What is wanted for each row.
    outputs
        The units of the readout.
    settings
        What the user asked for.
    groups
        Each row's person or machine, which must stay in one validation fold, or None.
    fixed_cuts
        Whether the model must keep every cut, as it must to be like another model.
    """

    encoding: Encoding
    codes: Codes
    goal: Goal
    outputs: int
    settings: Settings
    groups: Array | None = None
    fixed_cuts: bool = False

    @property
    def targets(self) -> Array:
        """As in `Goal`."""
        return self.goal.targets

    @property
    def has_classes(self) -> bool:
        """Whether the targets are class indices, and not rows of ±1."""
        return self.targets.ndim == 1

    @cached_property
    def cut_costs(self) -> Array:
        """The cells of each cut. Fixed cuts count as free, so that none is pruned."""
        if self.fixed_cuts:
            return np.zeros(len(self.encoding.cuts))
        return self.settings.prices.cuts(self.encoding)

    @cached_property
    def summable_fields(self) -> Array:
        """The indices of the fields that sums may read. There are none, or at least two."""
        numbers = np.flatnonzero(
            [
                field.categories is None and field.missing is None and field.width > 1
                for field in self.encoding.fields
            ]
        )
        may_add_cuts = self.has_classes and not self.fixed_cuts and not self.settings.image
        if may_add_cuts and 2 <= len(numbers) <= _MOST_SUMMABLE_FIELDS:
            return numbers
        if self.settings.options["sum_share"]:
            raise HwmadError(
                f"sums need classes, 2 to {_MOST_SUMMABLE_FIELDS} columns of numbers with no "
                "missing value, and neither like nor image: leave out sum_share"
            )
        return numbers[:0]

    @cached_property
    def class_sizes(self) -> Array:
        """The rows in each class. Several ±1 targets count as classes of equal size."""
        if self.has_classes:
            return np.bincount(self.targets, minlength=self.outputs)
        return np.full(self.outputs, len(self.targets) / self.outputs)

    @property
    def unit_kinds(self) -> tuple[str, ...]:
        """The kinds of hidden unit to try. A table unit counts toward a class, so it needs one."""
        if self.has_classes:
            return self.settings.unit_kinds
        if "adalines" not in self.settings.unit_kinds:
            raise HwmadError("table units learn classes, not several ±1 targets: leave out units")
        return ("adalines",)
