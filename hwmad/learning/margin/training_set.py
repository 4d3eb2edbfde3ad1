"""The training set, which every run shares."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hwmad.data.encoding import Codes, Encoding
from hwmad.errors import HwmadError
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.settings import Settings


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The rows to learn, and what is asked of the network.

    Attributes
    ----------
    encoding
        The fields, and the candidate cuts.
    codes
        The training rows.
    targets
        A class index for each row or, for a readout of signs, a row of ±1.
    weights
        How much each row counts.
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
    targets: Array
    weights: Array
    outputs: int
    settings: Settings
    groups: Array | None = None
    fixed_cuts: bool = False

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
