"""One setting of one rule on one problem, run from many seeds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from math import nan
from typing import Any

import numpy as np

from hwmad.learning.problems import Problem
from hwmad.learning.rules.search import Start
from hwmad.learning.rules.table import RULES
from hwmad.learning.rules.task import AnyArray, differs

_PROBED_SAMPLES = 3

RUN = np.dtype(
    [
        (name, np.float64)
        for name in (
            "success",
            "presentations",
            "operations",
            "training",
            "test",
            "confidence",
            "step",
            "disturbance",
        )
    ]
)
"""What one start came to. `training` and `test` are accuracies. `confidence` and `step` are means over its updates."""


@dataclass(frozen=True)
class Subject:
    """A problem for each seed, the hidden layers that learn it, and the epochs that a start may take."""

    name: str
    problem: Callable[[int], Problem]
    hidden: tuple[int, ...]
    epochs: int


def run_seeds(
    subject: Subject, rule: str, options: Mapping[str, Any], seeds: range, *, probe: bool = False
) -> AnyArray:
    """One start from each seed, with no restart. Every rule meets the same samples and the same first weights."""
    update = import_module(RULES[rule].module).update_of(**options)
    runs = np.zeros(len(seeds), RUN)
    for index, seed in enumerate(seeds):
        problem = subject.problem(seed)
        start = Start(problem.train, subject.hidden, update, np.random.default_rng(seed))
        mistakes, disturbance = start.run(1), _disturbance(start) if probe else nan
        while mistakes[-1] and len(mistakes) < subject.epochs:
            mistakes += start.run(min(len(mistakes) + 8, subject.epochs - len(mistakes)))
        network, tally = start.network, start.tally[0]
        runs[index] = (
            not mistakes[-1],
            len(mistakes) * len(problem.train.signals),
            tally["additions"] + update.operations * tally["updates"],
            1 - problem.train.error(network),
            1 - problem.test.error(network) if problem.test else nan,
            *(
                tally[total] / tally["updates"] if tally["updates"] else nan
                for total in ("confidence", "step")
            ),
            disturbance,
        )
    return runs


def _disturbance(start: Start) -> float:
    """The share of the other samples whose outputs change when one wrong sample is mended. It leaves no trace."""
    task, kept = (
        start.task,
        [(array, array.copy()) for array in (start.weights, start.usage, start.tally)],
    )
    before = start.network.trace(task.signals)[-1] >= 0
    shares = []
    for row in np.flatnonzero(differs(before, task.wanted > 0))[:_PROBED_SAMPLES]:
        start.present(np.array([[row]]))
        shares.append(
            np.delete(differs(before, start.network.trace(task.signals)[-1] >= 0), row).mean()
        )
        for array, copy in kept:
            array[:] = copy
    return float(np.mean(shares)) if shares else nan
