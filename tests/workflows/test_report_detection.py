"""The report on a rare class, and on the fields that a network relies on."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

import hwmad
from hwmad.cli import app
from hwmad.model.analog import Reading, on_signals
from hwmad.model.layer import Layer
from hwmad.model.network import Network
from hwmad.model.streams import load_windows
from hwmad.reports import baseline
from hwmad.reports.detection import detection
from hwmad.reports.labelled import LabelledRows
from hwmad.reports.reliance import reliance
from hwmad.wording import percent
from tests.networks import model_of, random_model
from tests.scans import FIELDS, random_scan, random_windows
from tests.workflows.test_report import text_of

WEIGHTS = [3, 2, 2, 1, 1, 1, 0, 0]
DETECTOR = replace(
    model_of(([[0] * 8, WEIGHTS], [0, -4]), readout="argmax"), classes=("ok", "<fault>")
)


def faults(count, seed):
    """Rows of bits, with a rare class 1 where most of the first six are set."""
    random = np.random.default_rng(seed)
    x = random.integers(0, 2, (count, 8))
    return x, (x @ WEIGHTS + random.normal(0, 0.7, count) > 9).astype(int)


@pytest.mark.parametrize(
    ("model", "index"),
    [
        *((random_model((8, 6, 3), largest=2), index) for index in range(3)),
        *((replace(model_of(([WEIGHTS], [2])), classes=("0", "1")), index) for index in range(2)),
    ],
)
def test_the_curve_is_scikit_learns_and_the_built_in_threshold_is_the_decision(model, index):
    x = faults(600, 0)[0]
    decisions = model.decide(x)
    random = np.random.default_rng(1)
    labels = np.where(random.random(600) < 0.8, decisions, random.permutation(decisions))
    found = detection(model, LabelledRows(x, labels), index)

    sums = hwmad.predict(model, x, scores=True).scores.tolist()
    sums = [row if len(row) > 1 else [0, *row] for row in sums]
    leads = np.array([row[index] - max(row[:index] + row[index + 1 :]) for row in sums])
    rates, recalls, thresholds = metrics.roc_curve(labels == index, leads, drop_intermediate=False)
    rises = np.diff(recalls, prepend=0) > 0
    curve = [(point.threshold, point.recall, point.false_alarm_rate) for point in found.curve]
    assert curve == list(zip(thresholds[rises], recalls[rises], rates[rises], strict=True))

    for point in found.listed:
        assert point.precision == metrics.precision_score(labels == index, leads >= point.threshold)
    listed = [point.recall for point in found.listed]
    assert min(recalls[recalls >= 0.9]) in listed
    assert max(recalls[rates <= 0.01]) in [0, *listed]

    assert (leads == 0).any()
    if (len(model.classes), index) == (3, 1):
        assert found.built_in is None
    else:
        assert np.array_equal(leads >= found.built_in, decisions == index)


def test_the_page_leads_with_the_rare_class(tmp_path):
    (x, y), (test_x, test_y) = faults(900, 0), faults(700, 1)
    names = np.array(DETECTOR.classes)
    np.savez(tmp_path / "d.npz", x_train=x, y_train=names[y], x_test=test_x, y_test=names[test_y])
    hwmad.save_model(DETECTOR, tmp_path / "m.json")
    line = f"report {tmp_path}/m.json {tmp_path}/d.npz -o {tmp_path}/r.html --json"
    evaluation = json.loads(CliRunner().invoke(app, line.split()).stdout)["evaluation"]

    logistic = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    expected = metrics.recall_score(test_y, logistic.fit(x, y).predict(test_x), average=None)
    assert evaluation["balanced_logistic"]["recall"] == pytest.approx(expected, abs=0.005)

    recall = metrics.recall_score(test_y, DETECTOR.decide(test_x))
    page = text_of(tmp_path / "r.html")
    assert page.index(f"{recall:.2%} recall of “&lt;fault&gt;”") < page.index("Accuracy")
    assert f"lead ≥ 1 (built in) {recall:.2%}" in text_of(tmp_path / "r.html", 'id="thresholds">')


def test_a_detectors_class_is_drawn_though_it_is_not_rare(tmp_path):
    model = replace(random_scan(), training={"detector": {"label": "1", "asked": 0.9}})
    x = random_windows(FIELDS, (12,), 90)
    result = hwmad.report(model, (x, model.decide(x)), tmp_path / "r.html")
    assert result.evaluation.detection.index == 1
    assert "a tie with later classes only" in text_of(result.path, 'id="thresholds">')
    assert "The channels that it relies on" in text_of(result.path)


def test_a_model_that_reads_values(tmp_path):
    x, y = faults(300, 0)
    real = Network((Layer(np.array([WEIGHTS], float), np.array([-9.5])),), "sign")
    analog = tuple(map(Reading, range(8)))
    model = replace(DETECTOR, classes=("0", "1"), integer=None, real=real, analog=analog)
    result = hwmad.report(model, (x, y), tmp_path / "r.html")
    assert result.evaluation.unrounded == np.mean((x @ WEIGHTS > 9) == y)
    assert result.evaluation.detection.curve[0].threshold == 0.5
    assert "reads 8 values from each row" in text_of(result.path)
    assert "Run hwmad quantize" in text_of(result.path, 'id="thresholds">')

    coarse = Network((Layer(np.array([WEIGHTS]), np.array([-8])),), "sign")
    encoding, integer = on_signals(model.encoding.fields, analog, coarse)
    both = replace(model, encoding=encoding, integer=integer)
    evaluation = hwmad.report(both, (x, y), tmp_path / "r.html").evaluation
    assert evaluation.unrounded == result.evaluation.unrounded
    assert evaluation.scores.accuracy == np.mean((x @ WEIGHTS >= 8) == y)


def test_a_tiny_share_does_not_read_as_none():
    shares = [None, 0, 1 / 34_770, 0.00051, 1]
    assert list(map(percent, shares)) == ["n/a", "0.00%", "0.003%", "0.05%", "100.00%"]


def test_a_balanced_baselines_sample_keeps_the_rare_rows(monkeypatch):
    monkeypatch.setattr(baseline, "_MOST_ROWS", 1)
    x, _ = faults(20_000, 0)
    rows = LabelledRows(x, x.all(axis=1).astype(int))
    scores = baseline.logistic_baseline(DETECTOR, rows, None, balanced=True).scores
    assert (scores.rows, scores.class_rows[1]) == (2000, rows.labels.sum())


@pytest.mark.parametrize("fields", [4, 40])
def test_the_losses_of_an_and_gate(fields):
    # Shuffling one input loses half of the class 1, and a sixth of the class 0.
    weights = [0] * (fields - 2) + [1, 1]
    model = replace(model_of(([weights], [-1])), classes=("0", "1"))
    x = np.random.default_rng(0).integers(0, 2, (4000, fields))
    first, second, *rest = reliance(model, LabelledRows(x, x[:, -1] & x[:, -2]))
    assert {first.field, second.field} == {f"x{fields - 2}", f"x{fields - 1}"}
    assert (first.loss, second.loss) == pytest.approx((1 / 3, 1 / 3), abs=0.02)
    assert [each.loss for each in rest] == [0] * (min(fields, 32) - 2)


def test_a_channel_that_is_constant_costs_nothing():
    model = random_scan()
    x = random_windows(FIELDS, (12,), 200)
    x[..., 1] = 3
    windows = load_windows(model, (x, model.decide(x)), labelled=True).windows
    varying, constant = reliance(model, windows)
    assert (varying.field, constant.field, constant.loss) == ("a", "b", 0)
    assert varying.loss > 0.2
