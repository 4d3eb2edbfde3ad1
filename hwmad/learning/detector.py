"""A detector's threshold, and what to expect of it.

A row's *lead* is the score of the detected class, less that of the best other class. Ties aside,
the core gives that class from a lead of 0 up. So a threshold is taken off the class's bias.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc, betaincinv

from hwmad.data.cells import find_names
from hwmad.errors import HwmadError
from hwmad.learning.record import Share
from hwmad.model.layer import Layer
from hwmad.model.model import Model
from hwmad.model.network import Network
from hwmad.wording import counted, listed

CONFIDENCE = 0.8
"""How sure the validation rows must make it that the recall on new rows is as high as was asked."""
_INTERVAL = (0.025, 0.975)


class Recall(NamedTuple):
    """A request to catch this `share`, from 0 to 1, of the rows of the class `label`."""

    label: str
    share: float

    @classmethod
    def of(cls, request: Mapping[Any, float]) -> "Recall":
        """Check a user's `request`, which maps one label to a percentage."""
        if not isinstance(request, Mapping) or len(request) != 1:
            raise HwmadError(f"recall takes one class and its percentage, not {request!r}")
        ((label, percent),) = request.items()
        # A value up to 1 was surely meant as a share.
        if not isinstance(percent, int | float | np.number) or not 1 < percent < 100:
            raise HwmadError(
                f"the recall must be a percentage above 1 and below 100, such as 90, not {percent}"
            )
        return cls(str(label), float(percent) / 100)

    def class_index(self, classes: Sequence[str]) -> int:
        """The index of its class among the `classes`."""
        (index,) = find_names([self.label], classes)
        if index < 0:
            raise HwmadError(
                f"there is no class {self.label!r} to set a recall for. "
                f"The classes are {listed(classes)}"
            )
        return int(index)

    def check_support(self, rows: int) -> None:
        """Refuse it if catching every one of so many validation `rows` would not show it."""
        needed = math.ceil(math.log(1 - CONFIDENCE) / math.log(self.share))
        if rows >= needed:
            return
        most = math.floor(1000 * (1 - CONFIDENCE) ** (1 / rows)) / 10
        raise HwmadError(
            f"a recall of {100 * self.share:g}% takes {needed:,} rows of its class to validate on, "
            f"and training has {counted(rows, 'such row')}: give more, or ask for at most {most:g}%"
        )

    def is_shown_by(self, caught: NDArray[Any], rows: int) -> NDArray[np.bool_]:
        """Whether each count of `caught` rows, out of so many `rows`, shows this recall."""
        # This is the chance of catching as many, if the true recall were only just what is asked.
        return np.asarray(bdtrc(caught - 1, rows, self.share) <= 1 - CONFIDENCE)


def class_leads(sums: NDArray[Any], label: int) -> NDArray[Any]:
    """The lead of the class `label` in each row of `sums`."""
    return np.asarray(sums[:, label] - np.delete(sums, label, axis=1).max(axis=1))


def deciding_leads(sums: NDArray[Any], label: int) -> NDArray[Any]:
    """As `class_leads` for integer `sums`, less 1 where the class `label` would lose a tie."""
    return class_leads(sums + (np.arange(sums.shape[1]) < label), label)


def count_reaching(leads: NDArray[Any], thresholds: Any) -> Any:
    """How many of the `leads`, which are in rising order, reach each of the `thresholds`."""
    return len(leads) - leads.searchsorted(thresholds)


def with_threshold(model: Model, label: int, threshold: float) -> Model:
    """The integer `model`, moved to give `label` where `deciding_leads` reach the `threshold`."""
    shift = math.ceil(threshold) * (np.arange(len(model.classes)) == label)
    if model.scan:
        biases = tuple((model.scan.biases - shift).tolist())
        return replace(model, scan=replace(model.scan, biases=biases))

    *hidden, last = model.hardware.layers
    moved = Layer(last.connections, last.biases - shift, last.weight_bits)
    return replace(model, integer=Network((*hidden, moved), "argmax"))


def measured_share(count: int, rows: int) -> Share:
    """The share that a `count` is of so many `rows`, with its Clopper-Pearson interval of 95%."""
    low, high = _INTERVAL
    return Share(
        share=count / rows,
        low=float(betaincinv(count, rows - count + 1, low)) if count else 0.0,
        high=float(betaincinv(count + 1, rows - count, high)) if count < rows else 1.0,
        rows=rows,
    )
