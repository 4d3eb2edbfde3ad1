"""A sweep gives the same files on one process, when resumed, and on a failing cluster."""

import csv
import json
import os
import shutil
import signal

import distributed
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import hwmad
from hwmad import HwmadError
from hwmad.circuit.plan import plan
from hwmad.cli import app
from hwmad.learning.front import Run, with_front
from hwmad.workflows.workers import run_jobs
from tests.tables import write

X = np.random.default_rng(0).integers(0, 8, (90, 3))
Y = (X[:, 0] + X[:, 1] > 7).astype(int)
DATA = X[:60], Y[:60]
OPTIONS = {"cells": (6, 20), "seeds": 2, "family": "xc7", "effort": 0.1, "test": (X[60:], Y[60:])}


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    return hwmad.sweep(DATA, tmp_path_factory.mktemp("sweep"), jobs=1, **OPTIONS)


def test_the_table_describes_the_model_files(swept):
    rows = list(csv.DictReader((swept.folder / "sweep.csv").read_text().splitlines()))
    assert sorted((int(row["budget"]), int(row["seed"])) for row in rows) == [
        (6, 0),
        (6, 1),
        (20, 0),
        (20, 1),
    ]
    for row in rows:
        model = hwmad.load_model(swept.folder / row["model"])
        assert plan(model, family="xc7").cells == int(row["cells"]) <= int(row["budget"])
        assert np.mean(np.array(hwmad.predict(model, X[60:]).labels, int) == Y[60:]) == float(
            row["test_accuracy"]
        )
    assert "xc7 cells" in (swept.folder / "front.svg").read_text()


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(0, 5)), min_size=1))
def test_the_front_is_what_nothing_beats(points):
    runs = with_front([Run(9, seed, *point, None, "") for seed, point in enumerate(points)])
    unbeaten = {
        p for p in points if not any(q != p and q[0] <= p[0] and q[1] >= p[1] for q in points)
    }
    assert [(run.cells, run.accuracy) for run in runs if run.on_front] == sorted(unbeaten)


def test_it_resumes_after_an_interruption(swept, tmp_path):
    def interrupt(doing, share):
        if share == 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hwmad.sweep(DATA, tmp_path, jobs=1, progress=interrupt, **OPTIONS)
    assert hwmad.sweep(DATA, tmp_path, jobs=1, **OPTIONS).resumed == 2
    assert files(tmp_path) == files(swept.folder)


def test_other_data_resumes_nothing(swept, tmp_path):
    shutil.copytree(swept.folder, tmp_path / "out")
    data = write(tmp_path, np.column_stack([X, 1 - Y])[:60].tolist())
    arguments = (
        f"sweep {data} -o {tmp_path}/out --cells 6 --seeds 1 --family xc7 --effort 0.1 --json"
    )
    printed = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
    assert (printed["resumed"], [run["model"] for run in printed["runs"]]) == (
        0,
        ["cells6-seed0.json"],
    )


def test_a_users_file_is_not_replaced(tmp_path):
    write(tmp_path, "mine", "sweep.csv")
    with pytest.raises(HwmadError, match=r"sweep\.csv was not written by hwmad"):
        hwmad.sweep(DATA, tmp_path, **OPTIONS)
    assert files(tmp_path) == {"sweep.csv": b"mine"}


def test_jobs_run_in_other_processes():
    results = dict(run_jobs(lambda base, job: (base + job, os.getpid()), 10, [1, 2, 3], jobs=2))
    assert sorted(results) == [11, 12, 13] and os.getpid() not in results.values()


def test_a_cluster_that_loses_a_worker_gives_the_same(swept, tmp_path):
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        distributed.LocalCluster(**settings, memory_limit=0, silence_logs=50) as cluster,
        cluster.get_client() as client,
    ):
        pids, killed = client.run(os.getpid), []

        def kill_a_busy_worker(doing, share):
            if share == 0.25:
                killed.append(
                    next(worker for worker, tasks in client.processing().items() if tasks)
                )
                os.kill(pids[killed[0]], signal.SIGKILL)

        hwmad.sweep(
            DATA,
            tmp_path,
            scheduler=cluster.scheduler_address,
            progress=kill_a_busy_worker,
            **OPTIONS,
        )
        assert killed[0] not in client.scheduler_info()["workers"]
    assert files(tmp_path) == files(swept.folder)


def test_a_bad_address_is_named(tmp_path):
    with pytest.raises(HwmadError, match="no Dask scheduler answers at 'nonsense://'"):
        hwmad.sweep(DATA, tmp_path, scheduler="nonsense://", **OPTIONS)


def test_if_every_budget_is_refused_the_largest_is_named(tmp_path, monkeypatch):
    def refuse(dataset, settings):
        raise HwmadError(f"{settings.cells} cells are too few")

    monkeypatch.setattr("hwmad.workflows.sweep.fit_model", refuse)
    with pytest.raises(HwmadError, match=r"^20 cells are too few"):
        hwmad.sweep(DATA, tmp_path, cells=[6, 20], seeds=1, jobs=1)
