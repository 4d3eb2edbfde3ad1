"""What a study finds, as plain data."""

from dataclasses import dataclass
from typing import Any

from hwmad.learning.study.estimates import Interval


@dataclass(frozen=True)
class Point:
    """One setting of one contender on one task, over all the seeds.

    A measure is None where fewer than two seeds give it. The last three are measured only in the
    studies of the rate.

    Attributes
    ----------
    task, hidden, epochs
        The task's name, the size of each hidden layer, and the most epochs of a start.
    contender, options
        The name of the contender, and the options that it ran with.
    success
        The share of the starts that reached an epoch with no mistake.
    presentations
        The samples that a successful start was shown, over all its epochs.
    operations
        The arithmetic operations that a successful start took.
    test_accuracy
        The share of the test samples that a start got right in the end.
    confidence
        The size of a unit's sum, |s|, when it was adapted.
    steps
        The perceptron steps that it took to flip a unit.
    disturbance
        The share of the other samples whose outputs change when one wrong sample is learned.
    """

    task: str
    hidden: tuple[int, ...]
    epochs: int
    contender: str
    options: dict[str, Any]
    success: Interval
    presentations: Interval | None
    operations: Interval | None
    test_accuracy: Interval | None
    confidence: Interval | None = None
    steps: Interval | None = None
    disturbance: Interval | None = None


@dataclass(frozen=True)
class Claim:
    """Whether the thesis's claim holds on one task.

    Attributes
    ----------
    task
        The task's name.
    improved, mays
        The form of the improved rule, and the one of Mays's rules, that did best in tuning.
    verdicts
        For each measure: +1 if the improved rule is clearly better, -1 if it is clearly worse, 0 if
        neither, and None if too few seeds give the measure.
    """

    task: str
    improved: str
    mays: str
    verdicts: dict[str, int | None]


@dataclass(frozen=True)
class Study:
    """All the results.

    Attributes
    ----------
    seeds
        The seeds that the results come from.
    tuning_seeds
        The other seeds, on which the contenders' options were chosen.
    comparison
        Each contender with its best options, on each task.
    claims
        The verdicts on each task.
    rates
        The improved rule at each learning rate, in networks of several sizes.
    """

    seeds: tuple[int, ...]
    tuning_seeds: tuple[int, ...]
    comparison: tuple[Point, ...]
    claims: tuple[Claim, ...]
    rates: tuple[Point, ...]
