"""The software commands on a scanning model."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import hwmad
from hwmad import HwmadError
from hwmad.cli import app
from tests.recordings import HEADER, recording, untrained, write_folder
from tests.scans import plain_totals
from tests.tables import write

FIRST = recording([("", 3), ("x", 30), ("y", 21)])
SECOND = recording([("y", 13)], seed=1, start=9)
THIRD = recording([("z", 9), ("w", 7)], seed=2)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def model_file(tmp_path):
    path = tmp_path / "model.json"
    hwmad.save_model(untrained(write(tmp_path, [HEADER, *FIRST, *SECOND]), (8,), 4), path)
    return path


@pytest.fixture
def folder(tmp_path):
    files = {"a.csv": [HEADER, *FIRST, *SECOND], "b.csv": [HEADER, *THIRD]}
    return write_folder(tmp_path / "new", files)


STARTS = {"a.csv": [*range(0, 45, 4), 54, 58], "b.csv": [0, 4, 8]}
WINDOWS = [
    rows[start : start + 8]
    for rows, starts in zip([FIRST + SECOND, THIRD], STARTS.values(), strict=True)
    for start in starts
]


def plain_labels(model_file):
    model = hwmad.load_model(model_file)
    totals = [plain_totals(model, [row[1:3] for row in window]) for window in WINDOWS]
    return [model.classes[np.argmax(each)] for each in totals]


def test_predict_gives_the_cores_windows_whatever_the_labels(model_file, folder):
    result = json.loads(run("predict", model_file, folder, "--json").stdout)
    assert result["labels"] == plain_labels(model_file) and len(set(result["labels"])) == 2
    assert list(zip(result["files"], result["starts"], strict=True)) == [
        (str(folder / name), start) for name, starts in STARTS.items() for start in starts
    ]
    write(folder, [row[:3] for row in [HEADER, *FIRST, *SECOND]], "a.csv")
    assert run("predict", model_file, folder).stdout.split() == result["labels"]


def test_encode_gives_each_sample_of_each_window(model_file, folder):
    words = [a % 1024 + b % 1024 * 1024 for window in WINDOWS for _, a, b, _ in window]
    assert run("encode", model_file, folder).stdout.split() == [f"{word:05x}" for word in words]


def test_check_and_report_score_the_windows_of_one_label(model_file, folder, tmp_path):
    right = [
        label == window[0][-1]
        for label, window in zip(plain_labels(model_file), WINDOWS, strict=True)
        if len({row[-1] for row in window}) == 1
    ]
    checked = hwmad.check(model_file, folder)
    assert (checked.rows, checked.integer_accuracy) == (12, np.mean(right))
    assert "of 12 windows right" in run("check", model_file, folder).stdout

    report = hwmad.report(model_file, folder, tmp_path / "report.html", family="xc7")
    assert report.evaluation.scores.accuracy == np.mean(right)
    emitted = hwmad.emit(model_file, tmp_path / "rtl", family="xc7")
    assert report.hardware.latency == hwmad.read_manifest(tmp_path / "rtl").latency
    assert sum(report.hardware.part_cells.values()) == emitted.estimated_cells
    assert "8 samples, with a result every 4" in report.path.read_text()


def test_there_is_nothing_to_quantize(model_file, folder):
    with pytest.raises(HwmadError, match="nothing to quantize"):
        hwmad.quantize(model_file, folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": "0.4"}, "whole number of samples.*--confidence"),
        ({"window": 2}, "at least 4 samples.*--confidence"),
        ({"window": "wide"}, "a window is a number of samples"),
        ({"window": "2x2x2"}, "a window is a number of samples"),
        ({"window": 128, "hop": 50}, "a hop of 50 does not divide.*such as 64"),
        ({"window": "8x8", "hop": 8}, "images cannot overlap"),
        ({"hop": 8}, "give a window too"),
        ({"window": 8, "rule": "lms"}, "lms has no option window"),
        ({"window": 8, "hidden": (4,)}, "hidden describes Adalines"),
        ({"window": 8, "confidence": 0.5}, "confidence describes Adalines"),
        ({"window": (8, 8), "image": (8, 8)}, "distorted copies by itself"),
    ],
)
def test_options_that_do_not_suit_a_window_are_refused_before_reading(options, message):
    with pytest.raises(HwmadError, match=message):
        hwmad.train("absent.csv", **options)


def tones(count, seed):
    """Windows of a slow or a fast tone in any phase, beside a channel of noise."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 2
    angles = np.outer(0.2 + labels, np.arange(32)) + random.uniform(0, 7, (count, 1))
    x = np.stack([100 * np.sin(angles), random.normal(0, 50, angles.shape)], axis=-1)
    return x.astype(np.int16), np.array(["slow", "fast"])[labels]


@pytest.fixture
def archive(tmp_path):
    (x, y), (x_test, y_test) = tones(200, 0), tones(60, 1)
    people = np.arange(200) // 20
    np.savez(tmp_path / "tones.npz", x_train=x, y_train=y, x_test=x_test, y_test=y_test, who=people)
    return tmp_path / "tones.npz"


def test_train_tests_as_check_does_and_says_what_it_made(archive, tmp_path):
    path = tmp_path / "tones.json"
    options = ["--window", 32, "--hop", 16, "--group", "who", "--effort", 0.05]
    printed = run("train", archive, "--test", archive, "-o", path, *options).stdout
    accuracy = hwmad.check(path, archive).integer_accuracy
    assert accuracy > 0.9 and f"Test:     {accuracy:.2%} of 60 windows" in printed
    assert "32 samples, with a result every 16" in printed and "for the whole core" in printed


def test_a_sweep_of_windows_resumes_only_on_the_same_samples(archive, tmp_path):
    options = {"window": 32, "cells": [200], "seeds": 1, "effort": 0.05, "jobs": 1}
    first = hwmad.sweep(archive, tmp_path / "sweep", **options)
    assert first.runs[0].cells <= 200 and first.held_out_rows == 40
    assert hwmad.sweep(archive, tmp_path / "sweep", **options).resumed == 1

    arrays = dict(np.load(archive))
    arrays["x_train"][100, 5, 1] += 1
    np.savez(archive, **arrays)
    assert hwmad.sweep(archive, tmp_path / "sweep", **options).resumed == 0


def test_the_estimator_scans_an_array_of_three_axes():
    (x, y), (x_test, y_test) = tones(200, 0), tones(60, 1)
    estimator = hwmad.MadalineClassifier(effort=0.05).fit(x, y, groups=np.arange(200) // 20)
    assert estimator.model_.scan.window == (32,) and estimator.score(x_test, y_test) > 0.9
    assert (
        (estimator.decision_function(x_test) > 0) == (estimator.predict(x_test) == "slow")
    ).all()
