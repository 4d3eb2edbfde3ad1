"""What is run: tuning, then the comparison of the rules, then the studies of the rate."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from hwmad.learning import problems
from hwmad.learning.rules.search import affordable_epochs
from hwmad.learning.rules.task import AnyArray
from hwmad.learning.study.estimates import Interval, lead, mean, share
from hwmad.learning.study.runs import Subject, run_seeds
from hwmad.progress import Progress

MOST_EPOCHS = 200
_WORK = 1.5e8
"""The additions that one start may take, which is what limits the epochs on a large problem."""
RATES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)

_TUNED_RATES = [float(f"{rate:.2g}") for rate in np.geomspace(0.001, 10, 16)]
CONTENDERS: dict[str, tuple[str, list[dict[str, Any]]]] = {
    "improved, until the flip": (
        "improved",
        [{"steps": "flip", "rate": rate} for rate in _TUNED_RATES],
    ),
    "improved, single step": (
        "improved",
        [{"steps": "single", "rate": rate} for rate in _TUNED_RATES],
    ),
    "Mays's relaxation": (
        "mr2",
        [
            {"update": "relaxation", "rate": rate, "level": level, "dead_zone": zone * level}
            for rate, level, zone in product((0.5, 1.0, 1.4, 1.8), (0.5, 20.0), (0, 0.5))
        ],
    ),
    "Mays's increment": (
        "mr2",
        [
            {"update": "increment", "rate": rate, "dead_zone": zone * rate}
            for rate, zone in product((0.1, 0.5, 3.0, 30.0), (0, 0.125, 0.25, 0.5))
        ],
    ),
}
"""Each contender's rule, and the 16 settings from which its best is chosen."""

_GENERATED: dict[str, tuple[Callable[[int], problems.Problem], int]] = {
    "xor": (lambda _: problems.parity(2), 3),
    "parity-4": (lambda _: problems.parity(4), 4),
    "parity-6": (lambda _: problems.parity(6), 8),
    "symmetry-6": (lambda _: problems.symmetry(6), 3),
    "monks-1": (partial(problems.monks, 1), 3),
    "monks-2": (partial(problems.monks, 2), 3),
    "monks-3": (partial(problems.monks, 3), 3),
    "teacher": (partial(problems.teacher, (16, 3, 3), 500), 6),
    "teacher-large": (partial(problems.teacher, (16, 3, 3), 4000), 3),
}
TASKS = tuple(_GENERATED)
RATE_TASKS = ("parity-4", "monks-2")


@dataclass(frozen=True)
class Point:
    """One setting over all seeds. `presentations` and `operations` are those of the starts that succeeded.

    In the studies of the rate, `confidence` is an adapted unit's |s|, `steps` is the steps that its flip took, and
    `disturbance` is the share of the other samples whose outputs change when one sample is mended.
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
    """The better reading of the improved rule against the better of Mays's updates, as chosen in tuning.

    For each measure, +1 means that the improved rule is clearly better, -1 clearly worse, and 0 neither.
    """

    task: str
    improved: str
    mays: str
    verdicts: dict[str, int | None]


@dataclass(frozen=True)
class Study:
    seeds: tuple[int, ...]
    tuning_seeds: tuple[int, ...]
    comparison: tuple[Point, ...]
    claims: tuple[Claim, ...]
    rates: tuple[Point, ...]


def generated(name: str, hidden: tuple[int, ...] | None, epochs: int | None) -> Subject:
    problem, units = _GENERATED[name]
    return subject(name, problem, hidden or (units,), epochs)


def subject(
    name: str,
    problem: Callable[[int], problems.Problem],
    hidden: tuple[int, ...],
    epochs: int | None,
) -> Subject:
    return Subject(
        name,
        problem,
        hidden,
        epochs or min(MOST_EPOCHS, affordable_epochs(problem(0).train, hidden, _WORK)),
    )


def run_study(
    compared: Sequence[Subject],
    probed: Sequence[Subject],
    seeds: range,
    *,
    jobs: int,
    progress: Progress,
) -> Study:
    tuning_seeds = range(seeds.stop, seeds.stop + max(2, len(seeds) // 3))
    with Parallel(jobs, return_as="generator") as parallel:

        def run_all(
            doing: str, plan: Iterable[tuple[Subject, str, Any]], seeds: range, **how: bool
        ) -> list[AnyArray]:
            calls = [
                delayed(run_seeds)(on, CONTENDERS[name][0], options, seeds, **how)
                for on, name, options in plan
            ]
            results = []
            for result in parallel(calls):
                results.append(result)
                progress(doing, len(results) / len(calls))
            return results

        pairs = list(product(compared, CONTENDERS))
        grid = [(on, name, options) for on, name in pairs for options in CONTENDERS[name][1]]
        costs = [_cost(runs) for runs in run_all("Tuning", grid, tuning_seeds)]
        size = len(grid) // len(pairs)
        bests = [
            min(range(first, first + size), key=costs.__getitem__)
            for first in range(0, len(grid), size)
        ]
        chosen = [grid[best] for best in bests]
        results = run_all("Comparing the rules", chosen, seeds)
        plan = [
            (replace(on, hidden=hidden), next(iter(CONTENDERS)), {"steps": "flip", "rate": rate})
            for on in probed
            for hidden, rate in product(_structures(on.hidden), RATES)
        ]
        rates = run_all("Studying the rate", plan, seeds, probe=True)

    claims = []
    for on in compared:
        ranked = sorted(
            (i for i, entry in enumerate(chosen) if entry[0] is on), key=lambda i: costs[bests[i]]
        )
        ours, theirs = (
            next(i for i in ranked if CONTENDERS[chosen[i][1]][0] == rule)
            for rule in ("improved", "mr2")
        )
        claims.append(
            Claim(
                on.name,
                chosen[ours][1],
                chosen[theirs][1],
                _verdicts(results[ours], results[theirs]),
            )
        )
    comparison = tuple(_point(*entry, runs) for entry, runs in zip(chosen, results, strict=True))
    by_rate = tuple(_rate_point(*entry, runs) for entry, runs in zip(plan, rates, strict=True))
    return Study(tuple(seeds), tuple(tuning_seeds), comparison, tuple(claims), by_rate)


def _structures(hidden: tuple[int, ...]) -> list[tuple[int, ...]]:
    """As compared, twice and four times as wide, and twice as wide with a layer more."""
    wide = tuple(2 * units for units in hidden)
    return [hidden, wide, tuple(4 * units for units in hidden), (*wide, hidden[-1])]


def _cost(runs: AnyArray) -> tuple[float, float]:
    """Presentations for each success, failed starts included. Where none succeeded, the training error decides."""
    successes = runs["success"].sum()
    return runs["presentations"].sum() / successes if successes else np.inf, -runs[
        "training"
    ].mean()


def _converged(runs: AnyArray, measure: str) -> AnyArray:
    return np.where(runs["success"], runs[measure], np.nan)


def _verdicts(ours: AnyArray, theirs: AnyArray) -> dict[str, int | None]:
    return {
        "success": lead(ours["success"], theirs["success"]),
        "presentations": lead(
            _converged(theirs, "presentations"), _converged(ours, "presentations")
        ),
        "operations": lead(_converged(theirs, "operations"), _converged(ours, "operations")),
        "test_accuracy": lead(ours["test"], theirs["test"]),
    }


def _point(on: Subject, contender: str, options: dict[str, Any], runs: AnyArray) -> Point:
    costs = mean(_converged(runs, "presentations")), mean(_converged(runs, "operations"))
    return Point(
        on.name,
        on.hidden,
        on.epochs,
        contender,
        options,
        share(runs["success"]),
        *costs,
        mean(runs["test"], highest=1),
    )


def _rate_point(on: Subject, contender: str, options: dict[str, Any], runs: AnyArray) -> Point:
    return replace(
        _point(on, contender, options, runs),
        confidence=mean(runs["confidence"]),
        steps=mean(runs["step"] / options["rate"]),
        disturbance=mean(runs["disturbance"]),
    )
