"""`train --recall`, and the threshold between two weighted classes."""

import json

import numpy as np
import pytest
from scipy.stats import binomtest, norm
from typer.testing import CliRunner

import hwmad
from hwmad.cli import app
from hwmad.learning.detector import Recall, deciding_leads, measured_share, with_threshold
from hwmad.learning.margin.goal import Goal
from tests.networks import random_model

QUICK = {"cells": 60, "family": "xc7", "effort": 0.05, "noise": 0.05, "units": "tables"}
GAP = 2.5


def shifted(seed, rows, share=0.05):
    """One channel of noise, which a fault raises by `GAP` standard deviations."""
    random = np.random.default_rng(seed)
    is_fault = random.random(rows) < share
    readings = random.normal(GAP * is_fault, 1).round(3)
    return readings[:, None], np.where(is_fault, "fault", "ok")


@pytest.mark.parametrize("percent", [60, 95])
def test_the_recall_is_met_near_the_fewest_false_alarms_that_it_allows(percent):
    test = shifted(1, 20_000)
    trained = hwmad.train(shifted(0, 6000), test=test, recall={"FAULT": percent}, **QUICK)
    recall, false_alarms = trained.held_out.recall[0], trained.held_out.false_alarm_rate[0]

    assert percent - 2 < 100 * recall < percent + (100 - percent) * 0.7
    assert false_alarms < 1.3 * norm.sf(GAP - norm.ppf(recall)) + 0.003
    expected = trained.model.training["detector"]
    assert (expected["label"], expected["asked"]) == ("fault", percent / 100)
    assert expected["recall"]["share"] == pytest.approx(recall, abs=0.06)
    assert expected["false_alarms"]["share"] == pytest.approx(false_alarms, rel=0.4)
    assert trained.cells <= 60


def test_recall_that_costs_no_false_alarm_is_not_given_up():
    x, y = shifted(0, 2000)
    x[y == "fault"] += 20
    x = np.column_stack([x, x + shifted(1, 2000)[0]])  # This gives the faults many scores.
    trained = hwmad.train((x, y), recall={"fault": 70}, **QUICK)
    assert trained.held_out.accuracy == 1


def test_balanced_classes_part_halfway_between_their_means():
    model = hwmad.train(shifted(0, 3000), class_weight="balanced", **QUICK).model
    labels = hwmad.predict(model, np.array([[GAP / 2 - 0.4], [GAP / 2 + 0.4]])).labels
    assert labels == ["ok", "fault"]


def test_a_scanning_model_can_be_a_detector():
    def windows(seed):
        random = np.random.default_rng(seed)
        labels = random.choice(3, 1500, p=(0.6, 0.3, 0.1))
        return random.normal(0, 40 * 1.4 ** labels[:, None], (1500, 16)).round(), labels

    options = {"window": 16, "cells": 200, "effort": 0.03, "margin": 0.8, "noise": 0}
    trained = hwmad.train(windows(0), test=windows(1), recall={2: 90}, **options)
    assert trained.held_out.recall[2] > 0.85 and trained.held_out.false_alarm_rate[2] < 0.5
    assert trained.held_out.recall[0] > 0.5


@pytest.mark.parametrize("label", range(4))
@pytest.mark.parametrize("threshold", [-3, -0.5, 0, 2])
def test_a_moved_model_fires_just_where_the_lead_reaches_the_threshold(label, threshold):
    model = random_model((9, 4), seed=label)
    codes = model.encoding.unpack(list(range(512)))
    fires = with_threshold(model, label, threshold).decide(codes) == label
    assert (fires == (deciding_leads(model.scores(codes), label) >= threshold)).all()


@pytest.mark.parametrize(("count", "rows"), [(0, 9), (9, 9), (41, 45), (3, 5000)])
def test_intervals_and_support_are_those_of_the_binomial_test(count, rows):
    found = measured_share(count, rows)
    assert (found["low"], found["high"]) == pytest.approx(binomtest(count, rows).proportion_ci())
    chance = binomtest(count, rows, 0.8, alternative="greater").pvalue
    assert Recall("x", 0.8).is_shown_by(np.array([count]), rows) == [chance <= 0.2]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.arange(40) % 2, "no rows can be set aside"),
        (np.arange(200) > 0, "no rows can be set aside"),
        (np.arange(200) % 2, "fires on the other classes as often as on '1': allow more cells"),
    ],
)
def test_rows_that_make_no_detector_are_refused(labels, message):
    values = np.random.default_rng(0).permutation(len(labels))[:, None]
    options = QUICK | {"cells": 1, "holdout": 0}
    with pytest.raises(hwmad.HwmadError, match=message):
        hwmad.train((values, labels.astype(int)), recall={1: 90}, **options)


def test_a_fold_of_one_class_still_tells_good_networks_from_bad():
    goal = Goal(np.array([0, 0, 1, 1]), np.ones(4), label=1, recall=Recall("1", 0.9))
    right = np.array([[0, 4], [0, 6]])
    for rows, sums in ((np.array([2, 3]), right), (np.array([0, 1]), -right)):
        assert goal.losses(sums, rows).mean() < 0.01 < goal.losses(-sums, rows).mean()


def test_the_estimator_records_its_own_label():
    fitted = hwmad.MadalineClassifier(recall={"fault": 80}, **QUICK).fit(*shifted(0, 1000))
    assert fitted.model_.training["detector"]["label"] == "fault"


@pytest.fixture
def train(tmp_path):
    x, y = shifted(0, 600)
    np.savetxt(
        tmp_path / "log.csv", np.column_stack([x, y]), "%s", ",", header="v,state", comments=""
    )
    command = [
        "train",
        str(tmp_path / "log.csv"),
        "-o",
        str(tmp_path / "m.json"),
        "--effort",
        "0.02",
    ]
    return lambda *options: CliRunner().invoke(app, [*command, *options])


def test_the_command_prints_what_to_expect(train, tmp_path):
    said = train("--recall", "fault=75%", "--units", "tables", "--noise", "0.05").stdout
    expected = json.loads((tmp_path / "m.json").read_text())["training"]["detector"]["recall"]
    assert "Detector: set to catch 75% of 'fault'" in said
    assert f"from {expected['rows']} rows)" in said and "false alarms  " in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["fault=99"], r"99% takes 161 rows of its class .* has \d\d such rows.* at most 9\d"),
        (["falt=90"], "no class 'falt' to set a recall for. The classes are .*fault"),
        (["fault=100"], "above 1 and below 100, such as 90, not 100"),
        (["fault=0.9"], "above 1 and below 100, such as 90, not 0.9"),
        (["fault=nan"], "above 1 and below 100"),
        (["90"], "takes a class and a percentage"),
        (["fault=90", "--real"], "recall needs integer weights"),
    ],
)
def test_a_recall_that_cannot_be_set_is_refused(train, tmp_path, options, message):
    with pytest.raises(hwmad.HwmadError, match=message):
        raise train("--recall", *options).exception
    assert not (tmp_path / "m.json").exists()
