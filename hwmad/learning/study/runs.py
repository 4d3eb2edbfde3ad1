"""One setting of one rule on one problem, run from many seeds."""

from collections.abc import Mapping
from math import nan
from typing import Any

import numpy as np

from hwmad.learning.rules import improved, mr2
from hwmad.learning.rules.search import Start, Update
from hwmad.learning.rules.task import AnyArray, differs
from hwmad.learning.study.subjects import Subject

_DISTURBING_SAMPLES = 3
"""The number of wrong samples that the disturbance is averaged over."""

RUN = np.dtype(
    [
        ("success", np.float64),  # 1 if an epoch had no mistake, or else 0.
        ("presentations", np.float64),
        ("operations", np.float64),
        ("training_accuracy", np.float64),
        ("test_accuracy", np.float64),
        ("confidence", np.float64),  # The mean |s| of a unit when it was adapted.
        ("step", np.float64),  # The mean |c| of its update, `w += c·x`.
        ("disturbance", np.float64),
    ]
)
"""The results of one start. `results.Point` defines the measures. What is not measured is NaN."""


def run_seeds(
    subject: Subject,
    rule: str,
    options: Mapping[str, Any],
    seeds: range,
    *,
    disturbance: bool = False,
) -> AnyArray:
    """Train once from each seed, with no restart, and return a `RUN` record for each.

    For a given seed, every rule gets the same samples and the same first weights.

    Parameters
    ----------
    subject
        What to train on.
    rule, options
        "improved" or "mr2", and the options of its `update_of`.
    seeds
        The seeds.
    disturbance
        Whether to measure the disturbance too, after the first epoch.
    """
    update = improved.update_of(**options) if rule == "improved" else mr2.update_of(**options)
    runs = np.zeros(len(seeds), RUN)
    for index, seed in enumerate(seeds):
        for measure, value in _run(subject, update, seed, disturbance).items():
            runs[measure][index] = value
    return runs


def _run(subject: Subject, update: Update, seed: int, with_disturbance: bool) -> dict[str, float]:
    problem = subject.problem(seed)
    start = Start(problem.train, subject.hidden, update, np.random.default_rng(seed))
    mistakes = start.run(1)
    disturbance = _disturbance(start) if with_disturbance else nan

    # A call shuffles the samples for all its epochs at once. Most starts end early, so the calls
    # begin short and roughly double.
    while mistakes[-1] > 0 and len(mistakes) < subject.epochs:
        epochs_done = len(mistakes)
        mistakes += start.run(min(epochs_done + 8, subject.epochs - epochs_done))

    network = start.network
    tally = start.tally[0]
    updates = tally["updates"]
    return {
        "success": 1 if mistakes[-1] == 0 else 0,
        "presentations": len(mistakes) * len(problem.train.signals),
        "operations": tally["additions"] + update.operations * updates,
        "training_accuracy": 1 - problem.train.error(network),
        "test_accuracy": 1 - problem.test.error(network) if problem.test else nan,
        "confidence": tally["confidence"] / updates if updates else nan,
        "step": tally["step"] / updates if updates else nan,
        "disturbance": disturbance,
    }


def _disturbance(start: Start) -> float:
    """The share of the other samples whose outputs change when one wrong sample is learned.

    `start` is put back as it was, so that measuring does not alter the run.
    """

    def outputs() -> AnyArray:
        return start.network.trace(start.task.signals)[-1] >= 0

    state = (start.weights, start.usage, start.tally)
    saved = [array.copy() for array in state]
    before = outputs()
    wrong_rows = np.flatnonzero(differs(before, start.task.wanted > 0))

    shares = []
    for row in wrong_rows[:_DISTURBING_SAMPLES]:
        start.present(np.array([[row]]))
        changed = differs(before, outputs())
        shares.append(np.delete(changed, row).mean())
        for array, copy in zip(state, saved, strict=True):
            array[:] = copy
    return float(np.mean(shares)) if shares else nan
