"""What is run: tuning by grid search, the comparison of the rules, and the studies of the rate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from hwmad.learning.rules.task import AnyArray
from hwmad.learning.study.estimates import paired_comparison, student_interval, wilson_interval
from hwmad.learning.study.results import Claim, Point, Study
from hwmad.learning.study.runs import run_seeds
from hwmad.learning.study.subjects import Subject
from hwmad.progress import Progress

_STUDIED_RATES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
_TUNED_RATES = [float(f"{rate:.2g}") for rate in np.geomspace(0.001, 10, 16)]


class RuleForm(NamedTuple):
    """A form of a `rule`, and the `grid` of options from which tuning chooses its best."""

    rule: str
    grid: list[dict[str, Any]]


_UNTIL_THE_FLIP = "improved, until the flip"

CONTENDERS = {
    _UNTIL_THE_FLIP: RuleForm(
        "improved", [{"steps": "flip", "rate": rate} for rate in _TUNED_RATES]
    ),
    "improved, single step": RuleForm(
        "improved", [{"steps": "single", "rate": rate} for rate in _TUNED_RATES]
    ),
    "Mays's relaxation": RuleForm(
        "mr2",
        [
            {"update": "relaxation", "rate": rate, "level": level, "dead_zone": zone * level}
            for rate, level, zone in product((0.5, 1.0, 1.4, 1.8), (0.5, 20.0), (0, 0.5))
        ],
    ),
    "Mays's increment": RuleForm(
        "mr2",
        [
            {"update": "increment", "rate": rate, "dead_zone": zone * rate}
            for rate, zone in product((0.1, 0.5, 3.0, 30.0), (0, 0.125, 0.25, 0.5))
        ],
    ),
}
"""The contenders by name. Every grid has 16 entries, so that all are tuned equally."""


@dataclass(frozen=True)
class _Experiment:
    """One contender, with one choice of options, on one subject."""

    subject: Subject
    contender: str
    options: dict[str, Any]

    @property
    def rule(self) -> str:
        return CONTENDERS[self.contender].rule


class _Outcome(NamedTuple):
    """An experiment, and its `runs.RUN` record for each seed."""

    experiment: _Experiment
    runs: AnyArray


def run_study(
    compared: Sequence[Subject],
    rate_subjects: Sequence[Subject],
    seeds: range,
    *,
    jobs: int,
    progress: Progress,
) -> Study:
    """Run the whole study.

    Parameters
    ----------
    compared
        The subjects on which the contenders are tuned and compared.
    rate_subjects
        The subjects on which the learning rate is studied.
    seeds
        The seeds of the results. Tuning takes a third as many, from those that follow.
    jobs
        The number of processes, or -1 for one on each core.
    progress
        Told how far each of the three stages has come.
    """
    tuning_seeds = range(seeds.stop, seeds.stop + max(2, len(seeds) // 3))
    with Parallel(jobs, return_as="generator") as parallel:

        def run(
            stage: str, experiments: list[_Experiment], seeds: range, *, disturbance: bool = False
        ) -> list[_Outcome]:
            calls = [
                delayed(run_seeds)(
                    each.subject, each.rule, each.options, seeds, disturbance=disturbance
                )
                for each in experiments
            ]
            outcomes = []
            for experiment, runs in zip(experiments, parallel(calls), strict=True):
                outcomes.append(_Outcome(experiment, runs))
                progress(stage, len(outcomes) / len(experiments))
            return outcomes

        tuning = run("Tuning", _tuning_experiments(compared), tuning_seeds)
        tuned = [
            _best_tuned(tuning, subject, [contender])
            for subject, contender in product(compared, CONTENDERS)
        ]
        comparison = run("Comparing the rules", tuned, seeds)
        rates = run("Studying the rate", _rate_experiments(rate_subjects), seeds, disturbance=True)

    return Study(
        seeds=tuple(seeds),
        tuning_seeds=tuple(tuning_seeds),
        comparison=tuple(map(_point, comparison)),
        claims=tuple(_claim(subject, tuning, comparison) for subject in compared),
        rates=tuple(map(_rate_point, rates)),
    )


def _tuning_experiments(subjects: Sequence[Subject]) -> list[_Experiment]:
    return [
        _Experiment(subject=subject, contender=name, options=options)
        for subject in subjects
        for name, contender in CONTENDERS.items()
        for options in contender.grid
    ]


def _rate_experiments(subjects: Sequence[Subject]) -> list[_Experiment]:
    return [
        _Experiment(
            subject=replace(subject, hidden=hidden),
            contender=_UNTIL_THE_FLIP,
            options={"steps": "flip", "rate": rate},
        )
        for subject in subjects
        for hidden in _hidden_variants(subject.hidden)
        for rate in _STUDIED_RATES
    ]


def _hidden_variants(hidden: tuple[int, ...]) -> list[tuple[int, ...]]:
    """The layers as given, twice and four times as wide, and twice as wide with a layer more."""
    doubled = tuple(2 * units for units in hidden)
    quadrupled = tuple(4 * units for units in hidden)
    return [hidden, doubled, quadrupled, (*doubled, hidden[-1])]


def _best_tuned(tuning: list[_Outcome], subject: Subject, contenders: list[str]) -> _Experiment:
    """The experiment on `subject`, by any of `contenders`, that cost least in tuning."""
    candidates = (
        outcome
        for outcome in tuning
        if outcome.experiment.subject is subject and outcome.experiment.contender in contenders
    )
    return min(candidates, key=_tuning_cost).experiment


def _tuning_cost(outcome: _Outcome) -> tuple[float, float]:
    """The presentations for each success, failed starts included.

    Where no start succeeded this is infinite, and the higher training accuracy breaks the tie.
    """
    runs = outcome.runs
    successes = runs["success"].sum()
    per_success = runs["presentations"].sum() / successes if successes else np.inf
    return per_success, -runs["training_accuracy"].mean()


def _claim(subject: Subject, tuning: list[_Outcome], comparison: list[_Outcome]) -> Claim:
    def best_form(rule: str) -> _Outcome:
        forms = [name for name, contender in CONTENDERS.items() if contender.rule == rule]
        best = _best_tuned(tuning, subject, forms)
        return next(outcome for outcome in comparison if outcome.experiment is best)

    improved = best_form("improved")
    mays = best_form("mr2")

    def is_higher(measure: str) -> int | None:
        return paired_comparison(improved.runs[measure], mays.runs[measure])

    def is_cheaper(measure: str) -> int | None:
        return paired_comparison(
            _if_successful(mays.runs, measure), _if_successful(improved.runs, measure)
        )

    return Claim(
        task=subject.name,
        improved=improved.experiment.contender,
        mays=mays.experiment.contender,
        verdicts={
            "success": is_higher("success"),
            "presentations": is_cheaper("presentations"),
            "operations": is_cheaper("operations"),
            "test_accuracy": is_higher("test_accuracy"),
        },
    )


def _if_successful(runs: AnyArray, measure: str) -> AnyArray:
    """The measure for each seed, or NaN where the start did not succeed."""
    return np.where(runs["success"], runs[measure], np.nan)


def _point(outcome: _Outcome) -> Point:
    experiment, runs = outcome
    return Point(
        task=experiment.subject.name,
        hidden=experiment.subject.hidden,
        epochs=experiment.subject.epochs,
        contender=experiment.contender,
        options=experiment.options,
        success=wilson_interval(runs["success"]),
        presentations=student_interval(_if_successful(runs, "presentations")),
        operations=student_interval(_if_successful(runs, "operations")),
        test_accuracy=student_interval(runs["test_accuracy"], highest=1),
    )


def _rate_point(outcome: _Outcome) -> Point:
    experiment, runs = outcome
    # An update of k perceptron steps has the size k·rate.
    steps = runs["step"] / experiment.options["rate"]
    return replace(
        _point(outcome),
        confidence=student_interval(runs["confidence"]),
        steps=student_interval(steps),
        disturbance=student_interval(runs["disturbance"]),
    )
