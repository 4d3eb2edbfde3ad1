"""Windows of samples, which a scanning model learns from and classifies."""

from dataclasses import dataclass, field, replace
from math import prod

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Codes, Field
from hwmad.data.schema import Schema


@dataclass(frozen=True, eq=False, kw_only=True)
class Windows:
    """Windows that are cut from one array of samples, so that overlapping ones take no more room.

    Attributes
    ----------
    shape
        A window's samples, as `(N,)`, or an image's height and width.
    samples
        The codes of all the samples, of shape (samples, fields). An image is in raster order.
    starts
        The index of each window's first sample.
    labels
        The class index of each window, or -1 if it has none that the model knows.
    groups
        A number for each window. Those with the same number must stay on one side of any split,
        and any two windows that share a sample have the same number.
    """

    shape: tuple[int, ...]
    samples: Codes
    starts: NDArray[np.int64]
    labels: NDArray[np.int64]
    groups: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, which: slice | NDArray[np.integer]) -> "Windows":
        """Some of the windows, chosen by `which`. They share the samples with these."""
        return replace(
            self, starts=self.starts[which], labels=self.labels[which], groups=self.groups[which]
        )

    def codes(self, which: slice | NDArray[np.integer] = slice(None)) -> Codes:
        """Copy out some windows, chosen by `which`, in the shape (windows, samples, fields)."""
        rows = self.starts[which][:, None] + np.arange(prod(self.shape))
        return self.samples.take(rows, axis=0)


@dataclass(frozen=True, eq=False, kw_only=True)
class WindowDataset:
    """Labelled windows, split into those to train on and those that are held out.

    Attributes
    ----------
    fields
        The field of each channel. The held-out windows had no part in fitting them.
    classes, target, columns, notes
        As in `Dataset`.
    training, held
        The windows. No two of them, one from each, share a sample or a group.
    sample_rates
        By the name of each time column, the samples in one unit of it. WAV files have their rate
        under "WAV". Data with another rate are refused.
    """

    fields: tuple[Field, ...]
    classes: tuple[str, ...]
    target: str
    columns: tuple[str, ...]
    training: Windows
    held: Windows
    notes: tuple[str, ...]
    sample_rates: dict[str, float] = field(default_factory=dict)

    @property
    def schema(self) -> Schema:
        """How to read more windows like these."""
        return Schema(
            fields=self.fields,
            classes=self.classes,
            target=self.target,
            columns=self.columns,
            sample_rates=self.sample_rates,
        )
