"""The classic rules on the fields' values."""

import re

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import hwmad
from hwmad.cli import app
from hwmad.errors import HwmadError
from hwmad.model.rows import load_rows


def mixed_table(rows=300):
    """Columns of very different scales and offsets, and a sum that is linear in them."""
    random = np.random.default_rng(0)
    time, small, wide, gappy = random.uniform(-1, 1, (4, rows))
    kind = random.choice(["a", "b"], rows)
    is_missing = random.random(rows) < 0.2
    table = pd.DataFrame(
        {
            "time": 1_700_000_000 + np.rint(1000 * time).astype(int),
            "small": 1e-6 * small,
            "wide": np.rint(2.0**49 * wide).astype(int),
            "gappy": np.where(is_missing, np.nan, 40 + gappy),
            "kind": kind,
        }
    )
    return table, time - 2 * small + wide + np.where(is_missing, 0.7, gappy) + (kind == "a") - 0.5


def test_lms_reaches_the_least_squares_fit():
    x, sums = mixed_table()
    model = hwmad.train(
        (x, sums > 0), rule="lms", analog=True, real=True, holdout=0, epochs=200
    ).model

    numbers = x.drop(columns="kind")
    columns = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
    design = np.column_stack([columns, x.gappy.isna(), x.kind == "a", np.ones(len(x))])
    fitted = design @ np.linalg.lstsq(design, np.where(sums > 0, 1, -1))[0]
    assert model.scores(load_rows(model, x).codes)[:, 0] == pytest.approx(fitted, abs=0.03)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_perceptron_separates_what_planes_can_and_its_core_is_right(classes, tmp_path):
    x, sums = mixed_table()
    is_clear = abs(abs(sums) - 0.8) > 0.2
    x, y = x[is_clear], np.digitize(sums[is_clear], [0.8, -0.8][: classes - 1])
    trained = hwmad.train((x, y), rule="perceptron", analog=True, holdout=0, epochs=1000)
    assert trained.training.accuracy == 1

    hwmad.emit(trained.model, tmp_path)
    assert hwmad.prove(trained.model, rtl=tmp_path).verdict == "proved"


@pytest.mark.parametrize("rule", ["improved", "mr2", "mr1", "backprop", "hebb"])
def test_the_other_rules_learn_from_values(rule):
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (200, 2))
    # One plane cannot cut out a diagonal band.
    y = x.sum(axis=1) > 0 if rule == "hebb" else abs(x.sum(axis=1)) > 0.6
    x = x * [1e4, 1e-3] + [1e6, 5]
    options = {"hebb": {}, "mr1": {"gate": "or", "hidden": 2}}.get(rule, {"epochs": 200})
    assert hwmad.MadalineClassifier(rule, analog=True, **options).fit(x, y).score(x, y) > 0.93


def test_a_missing_number_that_training_never_saw_counts_as_the_mean():
    x = np.arange(100)[:, None]
    field = hwmad.Field("x0", 10, missing=1023)
    for threshold, of_the_mean in ((30, True), (70, False)):
        classifier = hwmad.MadalineClassifier("perceptron", analog=True, fields=[field])
        assert classifier.fit(x, x[:, 0] > threshold).predict([[np.nan]]) == of_the_mean


def test_the_printed_line_decides_as_the_model_does(tmp_path):
    x, sums = mixed_table()
    x.assign(y=sums > 0).to_csv(tmp_path / "data.csv", index=False)
    arguments = ["train", str(tmp_path / "data.csv"), "-o", str(tmp_path / "model.json")]
    output = CliRunner().invoke(app, [*arguments, "--rule", "lms", "--analog", "--real"]).output
    line = re.search(r"Line: +True if (.*) >= 0, else False", output)[1]

    line = line.replace("[gappy is missing]", "absent")
    line = re.sub(r"\[kind = (.)\]", r"(kind == '\1')", line)
    printed = x.assign(absent=x.gappy.isna()).fillna(0).eval(line)
    model = hwmad.load_model(tmp_path / "model.json")
    assert model.scores(load_rows(model, x).codes)[:, 0] == pytest.approx(printed, abs=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "it learns cuts on sums of fields by itself"),
        ({"rule": "partition"}, "it splits the cube"),
        ({"rule": "lms", "rate": 0.3}, "lms diverges at a rate of 0.3: with 1 inputs"),
    ],
)
def test_refusals(options, message):
    x = np.array([[0], [0], [0], [0], [9]])
    with pytest.raises(HwmadError, match=message):
        hwmad.train((x, x[:, 0] > 0), analog=True, **options)
