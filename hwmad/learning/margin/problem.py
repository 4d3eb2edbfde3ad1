"""What the search needs to know of a task. Its rows are those of a table, or windows."""

from collections.abc import Hashable
from typing import Protocol, TypeVar

import numpy as np

from hwmad.learning.margin.folds import Fold
from hwmad.learning.margin.goal import Goal
from hwmad.learning.margin.hyperparameters import Hyperparameters, Space
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.run import TrainingRun
from hwmad.learning.settings import Settings

KernelSamples = TypeVar("KernelSamples")


class Problem(Protocol[KernelSamples]):
    """A task to learn.

    Attributes
    ----------
    settings
        What the user asked for.
    goal
        What is wanted for each training row.
    rows
        The number of training rows.
    """

    settings: Settings
    goal: Goal
    rows: int

    def spaces(self) -> list[Space]:
        """Say what to search, for each kind of unit that may be used."""

    def folds(self, random: np.random.Generator) -> list[Fold]:
        """Split the rows for validation, by `random`."""

    def threshold_folds(self, random: np.random.Generator) -> list[Fold]:
        """Split the rows by `random`, so that each validates once. Too few rows give no folds."""

    def some_of(self, rows: Array) -> Array:
        """Return as many of these `rows` as are quick to score, in a fixed random order."""

    def samples_key(self, hyperparameters: Hyperparameters) -> Hashable:
        """Return the part of the `hyperparameters` on which `samples` depends."""

    def samples(
        self,
        rows: Array,
        hyperparameters: Hyperparameters,
        random: np.random.Generator,
        *,
        final: bool,
    ) -> KernelSamples:
        """Convert some `rows` for the kernel, for a trial or a `final` run of `hyperparameters`."""

    def starts(self, hyperparameters: Hyperparameters) -> int:
        """Say from how many random starts to train the final network of these `hyperparameters`."""

    def new_run(
        self,
        hyperparameters: Hyperparameters,
        samples: KernelSamples,
        *,
        seed: int,
        final: bool,
        exact: bool,
    ) -> TrainingRun:
        """Prepare to train a network.

        Parameters
        ----------
        hyperparameters
            What the search chose, or is trying.
        samples
            What to learn from.
        seed
            Tells this run from others with the same settings.
        final
            Whether this is a final run and not a trial. A final run is longer.
        exact
            As for `TrainingRun`.
        """
