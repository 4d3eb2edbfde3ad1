"""Matching a file's columns to a model's fields, and the commands that print a line a row."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import hwmad
from hwmad import HwmadError, TableOptions
from hwmad.cli import app
from hwmad.data.dataset import load_dataset
from hwmad.model.rows import load_rows
from tests.networks import oracle
from tests.tables import HEADER, sample_rows, untrained, write

ROWS = sample_rows()
TABLE = [HEADER, *ROWS]


@pytest.fixture
def model(tmp_path):
    return untrained(write(tmp_path, TABLE, "train.csv"))


@pytest.mark.parametrize(
    ("rows", "labelled"),
    [
        ([row[::-1] for row in TABLE], True),
        (
            [[name.upper() for name in HEADER], *([cell.title() for cell in row] for row in ROWS)],
            True,
        ),
        ([["extra", *HEADER], *(["x", *row] for row in ROWS)], True),
        ([row[:-1] for row in TABLE], False),
        (ROWS, True),
        ([row[:-1] for row in ROWS], False),
    ],
    ids=["reversed", "letter case", "extra", "no label", "no header", "neither"],
)
def test_columns_match_by_name_or_else_by_position(rows, labelled, model, tmp_path):
    trained, read = load_dataset(tmp_path / "train.csv"), load_rows(model, write(tmp_path, rows))
    assert read.codes.tolist() == trained.codes.tolist()
    # The only notes say which spellings were merged.
    assert len(read.notes) == (2 if rows[0][0] == "SITE" else 0)
    assert read.labels.tolist() == trained.labels.tolist() if labelled else read.labels is None


@pytest.mark.parametrize(
    "columns", [slice(None), slice(1, None), slice(1, 3)], ids=["same", "no label", "fields"]
)
@pytest.mark.parametrize("count", [1, 2, 12])
def test_a_model_remembers_a_headerless_layout(columns, count, tmp_path):
    rows = [["yes", "red", "big", "x"], ["no", "blue", "small", "y"]] * 6
    model = untrained(write(tmp_path, rows), TableOptions(target=1, ignore=(4,)))
    read = load_rows(model, write(tmp_path, [row[columns] for row in rows[:count]]))
    assert read.codes.tolist() == ([[1, 0], [0, 1]] * 6)[:count]


def test_trainings_own_options_and_pinned_names_keep_the_layout(tmp_path):
    path, options = (
        write(tmp_path, [[row % 2, row, 7 - row, 5] for row in range(8)]),
        TableOptions(1, ignore=(4,)),
    )
    model = untrained(path, options, fields=[hwmad.Field("left", 3), hwmad.Field("right", 3)])
    for given in (options, TableOptions(), TableOptions(1), TableOptions(ignore=(4,))):
        rows = load_rows(model, path, given)
        assert (rows.codes.tolist(), rows.labels.tolist()) == (
            [[row, 7 - row] for row in range(8)],
            [0, 1] * 4,
        )


def test_strange_values_are_saturated_and_counted(model, tmp_path):
    _, temperature, count, offset = model.encoding.fields
    rows = load_rows(
        model,
        write(tmp_path, [HEADER, ["mars", "1e9", "-1", "-1e9", "ugly"], ROWS[0]]),
        labelled=True,
    )
    assert rows.codes[0].tolist() == [3, temperature.missing - 1, 0, offset.lowest]
    assert (rows.out_of_range, rows.unseen) == (
        {temperature.name: 1, count.name: 1, offset.name: 1},
        {"site": 1},
    )
    assert rows.labels[0] == -1
    assert [note.partition(" (")[0] for note in rows.notes] == [
        "Values out of range, and saturated: 3",
        "Values of a category unseen in training: 1",
        "Rows of a class that the model lacks, counted wrong: 1",
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([row[1:] for row in TABLE], "lacks the model's column 'site'"),
        ([row[:2] for row in ROWS], "has 2 columns, but the model takes 4 by position"),
        ([row[:-1] for row in TABLE], "has no column 'label'"),
        (
            [HEADER, ROWS[0], ["north", "1", "many", "1", "good"]],
            "data row 2, column 'count': 'many' is not",
        ),
        (
            [HEADER, ["north", "1", "", "1", "good"]],
            "data row 1, column 'count': the value is missing",
        ),
        ([HEADER, ["north", "1", "1", "1", "7"]], "'7', are not the model's classes"),
    ],
)
def test_a_file_that_does_not_suit_the_model(rows, message, model, tmp_path):
    with pytest.raises(HwmadError, match=message):
        load_rows(model, write(tmp_path, rows), labelled=True)


def test_a_row_of_missing_values_gets_its_line(tmp_path):
    model = untrained(write(tmp_path, "a,b,y\n1,?,0\n?,2,1\n"))
    assert load_rows(model, write(tmp_path, "a,b\n1,2\n,\n?,?\n")).codes.tolist() == [
        [1, 2],
        [3, 3],
        [3, 3],
    ]


def test_each_command_takes_its_pair_of_an_npz(tmp_path):
    np.savez(tmp_path / "d.npz", x_train=[[0], [3]], y_train=[5, 7], x_test=[[2]], y_test=[7.0])
    model = untrained(tmp_path / "d.npz")
    assert load_rows(model, tmp_path / "d.npz", pair="train").codes.tolist() == [[0], [3]]
    assert load_rows(model, tmp_path / "d.npz").labels.tolist() == [1]


def test_the_encoded_words_give_the_predicted_labels(model, tmp_path):
    hwmad.save_model(replace(model, classes=("two\nlines", "=1+1")), tmp_path / "model.json")

    def run(command, *options):
        arguments = [command, str(tmp_path / "model.json"), str(tmp_path / "train.csv"), *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    decisions = [oracle(model, int(word, 16))[0] for word in run("encode").split()]
    assert set(decisions) == {0, 1}
    assert run("predict").splitlines() == [(r"two\nlines", "=1+1")[index] for index in decisions]
    assert json.loads(run("predict", "--json"))["labels"] == [
        ("two\nlines", "=1+1")[index] for index in decisions
    ]
    assert json.loads(run("encode", "--json"))["words"] == run("encode").split()


def imported_by(*arguments, status=0):
    command = [sys.executable, "-X", "importtime", "-m", "hwmad", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == status and "Traceback" not in result.stderr
    return {
        line.rpartition("|")[2].strip().partition(".")[0] for line in result.stderr.splitlines()
    }


def test_start_up_imports_nothing_heavy(model, tmp_path):
    heavy = {"amaranth", "matplotlib", "numba", "pandas", "scipy", "sklearn"}
    hwmad.save_model(model, tmp_path / "model.json")
    assert not imported_by("--help") & (heavy | {"numpy", "pyarrow"})
    assert imported_by("predict", tmp_path / "model.json", tmp_path / "train.csv") & (
        heavy | {"numpy"}
    ) == {"numpy"}
    assert (
        not imported_by("predict", tmp_path / "train.csv", tmp_path / "train.csv", status=2) & heavy
    )
