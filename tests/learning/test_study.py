import csv
from dataclasses import replace

import numpy as np
import pytest

import hwmad
from hwmad.learning.problems import Problem, monks, parity, robots, symmetry, teacher
from hwmad.learning.rules.task import Task
from hwmad.learning.study import design
from hwmad.learning.study.estimates import paired_comparison, student_interval, wilson_interval
from hwmad.learning.study.runs import run_seeds
from hwmad.learning.study.subjects import Subject, generated_subject

FLIP = {"steps": "flip", "rate": 0.2}


def test_generated_problems_have_their_known_counts():
    assert [int(robots(rule)[1].sum()) for rule in (1, 2, 3)] == [216, 142, 228]
    assert (parity(6).train.targets.sum(), symmetry(6).train.targets.sum()) == (32, 8)
    problem = monks(2, 7)
    assert len(problem.train.signals) == 169
    assert len(np.unique(np.vstack([problem.train.signals, problem.test.signals]), axis=0)) == 432
    assert teacher((16, 3, 3), 50, 0).test.wanted.shape == (50, 3)


def test_intervals_against_worked_values():
    assert wilson_interval(np.ones(100)).low == pytest.approx(100 / (100 + 1.96**2), abs=1e-4)

    interval = student_interval(np.array([9, 10, 11, np.nan]))
    assert interval.high == pytest.approx(10 + 4.303 / 3**0.5, abs=1e-3)
    assert student_interval(np.array([1, np.nan])) is None

    first, second = np.random.default_rng(0).normal(size=(2, 100))
    assert [paired_comparison(first + shift, second) for shift in (-1, 0, 1)] == [-1, 0, 1]


def test_the_tallies_of_one_unit_that_learns_one_sample():
    problem = Problem(Task(np.ones((1, 3), np.int8), np.array([1])))
    subject = Subject(name="one", problem=lambda _: problem, hidden=(), epochs=9)
    runs = run_seeds(subject, "improved", FLIP, range(20))
    # A unit that is right at once takes one pass of 4 additions. Otherwise it takes two passes,
    # an update of 4 additions, and 3 operations to size that update.
    costs = {tuple(run) for run in runs[["presentations", "operations"]].tolist()}
    assert costs == {(1, 4), (2, 15)}
    assert set(runs["step"][runs["presentations"] == 2]) == {0.2}


def test_measuring_the_disturbance_leaves_the_run_as_it_was():
    subject = generated_subject("monks-2", None, 20)
    plain = run_seeds(subject, "improved", FLIP, range(4))
    measured = run_seeds(subject, "improved", FLIP, range(4), disturbance=True)
    assert (plain["operations"] == measured["operations"]).all()
    assert 0 < measured["disturbance"].mean() < 0.5


def test_a_hopeless_contender_loses(monkeypatch):
    contenders = {
        name: design.RuleForm(rule, grid[-1:])
        for name, (rule, grid) in design.CONTENDERS.items()
        if rule == "improved"
    }
    contenders["stuck"] = design.RuleForm(
        "mr2",
        [{"update": "increment", "rate": 1e-9, "level": 1, "dead_zone": 0}],
    )
    monkeypatch.setattr(design, "CONTENDERS", contenders)
    subject = replace(generated_subject("monks-1", None, None), epochs=50)
    (claim,) = design.run_study([subject], [], range(10), jobs=1, progress=lambda *_: None).claims
    assert claim.verdicts == {
        "success": 1,
        "presentations": None,
        "operations": None,
        "test_accuracy": 1,
    }


def test_every_contender_is_tuned_equally():
    assert {len(grid) for _, grid in design.CONTENDERS.values()} == {16}


def test_a_study_writes_its_files_and_does_not_depend_on_the_processes(tmp_path):
    options = {"tasks": ["xor"], "seeds": 6, "epochs": 20}
    results = hwmad.study(output=tmp_path, jobs=1, **options).results
    assert results == hwmad.study(jobs=2, **options).results
    assert not set(results.seeds) & set(results.tuning_seeds)
    rows = list(csv.DictReader((tmp_path / "study.csv").read_text().splitlines()))
    assert float(rows[0]["mean"]) == results.comparison[0].success.mean
    assert {row["measure"] for row in rows} >= {"success", "confidence", "steps", "disturbance"}
    assert (tmp_path / "rates.png").read_bytes().startswith(b"\x89PNG")
    assert "reconstruction" in (tmp_path / "study.md").read_text()


def test_a_study_of_a_table():
    x = np.random.default_rng(0).normal(size=(100, 2))
    results = hwmad.study((x, (x[:, 0] > 0).astype(int)), seeds=2, epochs=10, jobs=1).results
    assert all(point.test_accuracy.mean > 0.7 for point in results.comparison)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seeds": 1}, "at least 2 seeds"),
        ({"tasks": ["chess"]}, "no task 'chess'. The tasks are xor"),
        ({"tasks": ["xor"], "data": "a.csv"}, "not both"),
        ({"hidden": ()}, "needs a hidden layer"),
    ],
)
def test_bad_studies_are_refused(options, message):
    with pytest.raises(hwmad.HwmadError, match=message):
        hwmad.study(**options)


def test_a_users_file_is_not_replaced(tmp_path):
    (tmp_path / "study.md").write_text("mine")
    with pytest.raises(hwmad.HwmadError, match="was not written by hwmad"):
        hwmad.study(output=tmp_path)
