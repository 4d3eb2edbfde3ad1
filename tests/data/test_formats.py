"""ARFF, LIBSVM, MATLAB and folders give the rows that were saved in them, or a refusal."""

import bz2
import re

import numpy as np
import pytest
import scipy.sparse
from scipy.io import savemat

import hwmad
from hwmad import HwmadError, TableOptions
from hwmad.data.dataset import load_dataset
from hwmad.data.streams.dataset import load_window_dataset
from hwmad.model.rows import load_rows
from hwmad.model.streams import load_windows
from tests import recordings
from tests.tables import as_text, untrained, write

X = np.random.default_rng(0).integers(0, 9, (30, 3)) * [1, 2, 3]
Y = np.arange(30) % 2 + 1
ROWS = np.column_stack([X, Y]).tolist()
ARFF = "% demo\n@relation demo\n@attribute a real\n@attribute 'b b' integer\n@ATTRIBUTE c NUMERIC\n"
CELLS = np.array([[str(label)] for label in Y], dtype=object)


def libsvm(x, first=1, labels=Y):
    rows = [" ".join(f"{i + first}:{value}" for i, value in enumerate(row) if value) for row in x]
    return "".join(f"{label} {row}\n" for label, row in zip(labels, rows, strict=False))


def save(folder, content, name):
    if not isinstance(content, dict):
        return write(folder, content, name)
    savemat(folder / name, content, do_compression=True)
    return folder / name


SAVED_AS = {
    "t.arff": ARFF + "@attribute y {1,2}\n@data\n" + as_text(ROWS),
    "keel.dat": ARFF + "@attribute y{1, 2}\n@inputs a, c\n@outputs y\n@data\n" + as_text(ROWS),
    "sktime.ts": "# demo\n@problemName demo\n@data\n"
    + "".join("{},{}:{}:{}\n".format(*row) for row in ROWS),
    "one.svm": libsvm(X),
    "zero.libsvm.bz2": bz2.compress(libsvm(X, 0).encode()),
    "plain.mat": as_text(ROWS, " "),
    "pair.mat": {"X": X, "Y": Y[:, None], "rate": 50},
    "transposed.mat": {"inputs": X.T, "labels": Y, "subject": np.arange(30)},
    "one hot.mat": {"x": X.T, "t": np.eye(2)[Y - 1].T},
    "cells.mat": {"meas": scipy.sparse.csc_array(X * 1.0), "species": CELLS},
    "lone.mat": {"data": np.array(ROWS), "names": list("abcy"), "t": np.arange(30)},
    "vectors.mat": dict(zip("abcy", np.array(ROWS).T, strict=True)),
    "split.mat": {"XTrain": X, "YTrain": Y, "XTest": X, "YTest": Y},
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_training_and_scoring_read_what_was_saved(name, tmp_path):
    path = save(tmp_path, SAVED_AS[name], name)
    dataset = load_dataset(path)
    assert dataset.classes == ("1", "2")
    for rows in dataset, load_rows(dataset.schema, path, labelled=True):
        assert (rows.codes.tolist(), rows.labels.tolist()) == (X.tolist(), (Y - 1).tolist())


@pytest.mark.parametrize("trained_on", ["one.svm", "pair.mat", "lone.mat", "t.arff"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.svm", libsvm(X[:9] * [1, 1, 0], labels=[""] * 9)),
        ("t.mat", {"X": X[:9] * [1, 1, 0]}),
        ("t.mat", {"X": (X[:9] * [1, 1, 0]).T}),
        ("t.csv", (X[:9] * [1, 1, 0]).tolist()),
    ],
    ids=lambda value: str(value)[:5],
)
def test_rows_with_no_labels(trained_on, name, content, tmp_path):
    schema = load_dataset(save(tmp_path, SAVED_AS[trained_on], trained_on)).schema
    rows = load_rows(schema, save(tmp_path, content, name))
    assert (rows.codes.tolist(), rows.labels) == ((X[:9] * [1, 1, 0]).tolist(), None)


def test_one_sample_in_a_mat_file(tmp_path):
    schema = load_dataset((X, Y)).schema
    assert load_rows(schema, save(tmp_path, {"x": X[0]}, "t.mat")).codes.tolist() == X[:1].tolist()


def test_libsvm_indices_count_as_in_training(tmp_path):
    zero, one = (load_dataset(write(tmp_path, libsvm(X, i), "t.svm")).schema for i in (0, 1))
    assert load_rows(zero, write(tmp_path, "1 1:4\n", "t.svm")).codes.tolist() == [[0, 4, 0]]
    rows = load_rows(one, write(tmp_path, "1 1:4 99999999:1\n", "t.svm"))
    assert rows.codes.tolist() == [[4, 0, 0]] and "above 3 are passed over" in rows.notes[0]
    for schema, first in (zero, 1), (one, 0):
        with pytest.raises(HwmadError, match=f"counts its features from {first}, but"):
            load_rows(schema, write(tmp_path, libsvm(X, first), "t.svm"))


def test_arff_categories_stay_text(tmp_path):
    text = "@relation r\n@attribute x real\n@attribute y {'café au lait',a\\n}\n@data\n"
    dataset = load_dataset(write(tmp_path, text + "2,a\\n\n?, 'café au lait'\n3,?\n", "t.arff"))
    assert dataset.classes == ("a\\n", "café au lait")
    assert dataset.codes.tolist() == [[2], [dataset.fields[0].missing]]


def test_matlab_variables_can_be_named(tmp_path):
    path = save(tmp_path, {"X": X, "kind": Y, "who": np.arange(30) // 10}, "t.mat")
    dataset = load_dataset(path, TableOptions(target="kind", group="who"))
    assert (dataset.target, dataset.groups.tolist()) == ("kind", sorted([0, 1, 2] * 10))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.svm", "1 1:1\n2 2000000000:1\n", "more than 20,000 columns"),
        ("t.svm", "1 1:1\n2 99999999999999999999:1\n", "more than 20,000 columns"),
        ("t.svm", "1 20000:1\n" * 13_000, "more than 250,000,000 cells"),
        ("t.svm", "1,2 1:1\n", "several labels"),
        ("a1a", libsvm(X + 1), "looks like a LIBSVM file"),
        ("t.arff", ARFF + "@data\n{0 1}\n", "has sparse rows"),
        ("t.arff", ARFF + "@data\n1,2,3\n1,2\n", "line 8 has 2 cells, but there are 3 attributes"),
        ("t.arff", ARFF + "@data\n1,2,3,4\n", "line 7 has 4 cells"),
        ("t.mat", b"MATLAB 7.3".ljust(124) + b"\0\2IM", "save it again with the option '-v7'"),
        ("t.mat", {"X": scipy.sparse.csc_array((10**6, 1000))}, "more than 250,000,000 values"),
        ("t.mat", {"X": X, "a": Y, "b": Y}, "any of 'a', 'b'"),
        ("t.mat", {"X": X, "Y": Y[:-1]}, "'Y' has the shape (29,), which does not suit"),
        ("t.mat", {"X": X * 1j, "Y": Y}, "is complex"),
        ("t.mat", {"s": {"X": X}}, "no matrix outside a struct"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_refusal_names_the_cause(name, content, message, tmp_path):
    with pytest.raises(HwmadError, match=re.escape(message)):
        load_dataset(save(tmp_path, content, name))


def folder_of(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        save(path, content, name)
    return path


IDLE, PUNCH = X[:20].tolist(), X[20:].tolist()


@pytest.mark.parametrize(
    "files",
    [
        {"idle.csv": IDLE, "punch.csv": PUNCH},
        {"idle.1.csv": IDLE[:5], "idle.3.mat": {"x": X[5:20]}, "punch_1.txt": as_text(PUNCH, ";")},
        {"idle/3.csv": [["a", "b", "c"], *IDLE], "punch/3.csv": [["c", "b", "a"], *X[20:, ::-1]]},
        {"1.csv": [[*row, "idle"] for row in IDLE], "2.csv": [[*row, "punch"] for row in PUNCH]},
    ],
)
def test_a_folder_with_a_file_for_each_class(files, tmp_path):
    dataset = load_dataset(folder_of(tmp_path, files))
    assert dataset.classes == ("idle", "punch")
    for rows in dataset, load_rows(dataset.schema, tmp_path, labelled=True):
        assert (rows.codes.tolist(), rows.labels.tolist()) == (X.tolist(), [0] * 20 + [1] * 10)


def test_a_model_from_a_folder_takes_labels_from_a_name_or_a_column(tmp_path):
    header = ["a", "b", "c"]
    model = untrained(
        folder_of(tmp_path / "t", {"idle.csv": [header, *IDLE], "punch.csv": [header, *PUNCH]})
    )
    assert load_rows(model, write(tmp_path, PUNCH, "punch.9.csv")).labels.tolist() == [1] * 10
    labelled = write(tmp_path, [["label", *header], ["idle", 1, 2, 3]], "punch.csv")
    assert load_rows(model, labelled).labels.tolist() == [0]
    assert len(hwmad.predict(model, write(tmp_path, IDLE, "new.csv")).labels) == 20
    with pytest.raises(HwmadError, match="csv has no labels"):
        load_rows(model, tmp_path / "new.csv", labelled=True)


def test_a_folder_has_groups_and_no_clock_to_learn_from(tmp_path):
    files = {
        f"{name}.csv": [[start + row, *X[row]] for row in range(30)]
        for name, start in [("a_1", 900), ("a_2", 700), ("b_1", 50), ("b_2", 200)]
    }
    dataset = load_dataset(folder_of(tmp_path, files), TableOptions(group="filename"), holdout=0.5)
    assert (len(dataset.fields), len(set(dataset.groups)), len(dataset.held_labels)) == (3, 2, 60)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": IDLE, "b.csv": [*PUNCH, [1, "x", 3]]}, "b.csv, data row 11, column 'column2'"),
        ({"part1.csv": ROWS, "part2.csv": ROWS}, "--target 'column4', or --target filename"),
        ({"a.csv": [["x", *row] for row in IDLE], "b.csv": [["y", 1, 2, 3]]}, "--target 'column1'"),
        ({"a.csv": IDLE, "b.csv": ROWS}, "the files have different columns"),
    ],
)
def test_a_fault_in_a_folder_is_named(files, message, tmp_path):
    with pytest.raises(HwmadError, match=message):
        load_dataset(folder_of(tmp_path, files))


def test_recordings_in_mat_files(tmp_path):
    labels = np.repeat([1, 2], 15)
    folder_of(tmp_path, {f"{name}.mat": {"X": X.T, "Y": labels} for name in "ab"})
    dataset = load_window_dataset(tmp_path, (5,))
    assert (dataset.classes, len(dataset.fields)) == (("1", "2"), 3)
    windows = load_windows(recordings.untrained(tmp_path, (5,)), tmp_path, labelled=True).windows
    assert windows.labels.tolist() == [0, 0, 0, 1, 1, 1] * 2
