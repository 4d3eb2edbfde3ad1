"""No sample, and no person, is on both sides of a split."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwmad import HwmadError, TableOptions
from hwmad.data.dataset import load_dataset
from hwmad.data.encoding import Encoding
from hwmad.data.streams.dataset import load_window_dataset as load
from hwmad.learning.margin.folds import validation_folds
from hwmad.learning.margin.goal import Goal
from hwmad.learning.margin.training_set import TrainingSet
from hwmad.learning.settings import Settings
from tests.recordings import HEADER, recording, write_folder
from tests.tables import write


def distinct_signal(count, seed=0):
    """Samples that all differ, so that two windows overlap exactly if they share a value."""
    return np.random.default_rng(seed).permutation(count)


def check_apart(dataset):
    """Held-out windows, and each group of training windows, have samples of their own."""
    training = dataset.training
    codes = training.codes()
    sides = [codes[training.groups == group] for group in np.unique(training.groups)]
    sides = [set(side.ravel().tolist()) for side in (*sides, dataset.held.codes())]
    assert all(one.isdisjoint(other) for one, other in combinations(sides, 2))
    assert set(training.labels) == set(range(len(dataset.classes)))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    lengths=st.lists(st.integers(16, 400), min_size=2, max_size=6),
    step=st.sampled_from([1, 3, 4, 8, 12]),
    shuffles=st.booleans(),
    seed=st.integers(0, 99),
)
def test_windows_of_an_array_that_overlap_stay_together(lengths, step, shuffles, seed):
    signals = np.split(distinct_signal(sum(lengths), seed), np.cumsum(lengths)[:-1])
    cut = [np.lib.stride_tricks.sliding_window_view(each, 16)[::step] for each in signals]
    x = np.concatenate([*cut, cut[0][:1]])
    y = np.concatenate([[index % 2] * len(each) for index, each in enumerate(cut)] + [[0]])
    order = np.random.default_rng(seed).permutation(len(x)) if shuffles else np.arange(len(x))
    check_apart(load((x[order], y[order]), (16,), holdout=0.2, seed=seed))


@pytest.mark.parametrize("run", [1, 5, 200])
def test_one_long_chain_is_cut_into_stretches_and_loses_few_windows(run):
    x = np.lib.stride_tricks.sliding_window_view(distinct_signal(2412), 16)[::4]
    dataset = load((x, np.arange(600) // run % 3), (16,), holdout=0.2)
    check_apart(dataset)
    assert len(dataset.training) + len(dataset.held) > 520
    for label in range(3):
        assert 20 <= (dataset.held.labels == label).sum() <= 60
        assert len(set(dataset.training.groups[dataset.training.labels == label])) >= 3


def test_windows_that_only_share_silence_are_not_chained():
    x = np.zeros((100, 32), int)
    x[:, 12:20] = distinct_signal(800).reshape(100, 8)
    dataset = load((x, np.arange(100) % 2), (32,), holdout=0.2)
    assert (len(set(dataset.training.groups)), len(dataset.held)) == (80, 20)


def test_a_silence_in_an_overlap_does_not_break_the_chain():
    signal = distinct_signal(168)
    signal[80:86] = 0
    x = np.lib.stride_tricks.sliding_window_view(signal, 16)[::8]
    others = 1000 + distinct_signal(1600).reshape(100, 16)
    dataset = load((np.vstack([x, others]), [0] * 70 + [1] * 50), (16,))
    assert len(set(dataset.training.groups[:20])) == 1


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    files=st.lists(
        st.lists(st.tuples(st.sampled_from(["x", "y", ""]), st.integers(1, 150)), max_size=4),
        min_size=1,
        max_size=5,
    ),
    hop=st.sampled_from([2, 8]),
    seed=st.integers(0, 99),
)
def test_windows_of_recordings_never_cross_a_split(files, hop, seed, tmp_path_factory):
    values = iter(distinct_signal(4000, seed).tolist())
    tables = {
        f"{index}.csv": [["a", "label"]]
        + [
            [next(values), label]
            for label, count in [("x", 8), ("y", 8), *stretches]
            for _ in range(count)
        ]
        for index, stretches in enumerate(files)
    }
    folder = write_folder(tmp_path_factory.mktemp("recordings"), tables)
    check_apart(load(folder, (8,), hop, holdout=0.25, seed=seed))


def test_whole_recordings_are_held_out_by_the_hop_and_fit_no_field(tmp_path):
    files = {f"{n}.csv": [HEADER, *recording([("x", 64), ("y", 64)], n)] for n in range(5)}
    dataset = load(write_folder(tmp_path, files), (16,), 8, holdout=0.2)
    assert dataset.held.starts.tolist() == [*range(0, 49, 8), *range(64, 113, 8)]

    held = dataset.held.samples.tolist()
    (name,) = [name for name, rows in files.items() if [row[1:3] for row in rows[1:]] == held]
    files[name][1][1] = 10**6
    assert load(write_folder(tmp_path, files), (16,), 8, holdout=0.2).fields == dataset.fields


def test_an_array_of_an_npz_names_the_groups(tmp_path):
    people = np.arange(200) % 10
    x = distinct_signal(1600).reshape(200, 8) * 10 + people[:, None]
    np.savez(tmp_path / "a.npz", x_train=x, y_train=np.arange(200) // 100, who_train=people)
    for name in ("who", "who_train"):
        dataset = load(tmp_path / "a.npz", (8,), None, TableOptions(group=name), holdout=0.2)
        assert len(set(dataset.held.samples.ravel() % 10)) == 2
        assert len(set(dataset.training.samples.ravel() % 10)) == 8
        assert len(set(dataset.training.groups)) == 8
        rows = load_dataset(tmp_path / "a.npz", TableOptions(group=name), holdout=0.2)
        assert len(set(rows.held_codes.ravel() % 10)) == 2
    with pytest.raises(HwmadError, match="no array 'whom' or 'whom_train'"):
        load(tmp_path / "a.npz", (8,), None, TableOptions(group="whom"))


def people_table(tmp_path, label_of):
    values = distinct_signal(300).tolist()
    rows = [[10 * values[n] + n % 10, label_of(n), f"p{n % 10}"] for n in range(300)]
    return write(tmp_path, [["reading", "state", "who"], *rows])


def test_the_groups_of_a_table_are_no_feature_and_stay_in_one_fold(tmp_path):
    path = people_table(tmp_path, lambda n: "rare" if n == 3 else "ab"[n // 150])
    dataset = load_dataset(path, TableOptions(group="who"), holdout=0.2)
    assert ([field.name for field in dataset.fields], dataset.target) == (["reading"], "state")
    people = dataset.codes[:, 0] % 10
    assert len(set(people)) == 8 and set(people).isdisjoint(dataset.held_codes[:, 0] % 10)

    training_set = TrainingSet(
        encoding=Encoding(dataset.fields, ()),
        codes=dataset.codes,
        goal=Goal(dataset.labels, np.ones(240)),
        outputs=3,
        settings=Settings(),
        groups=dataset.groups,
    )
    folds = validation_folds(training_set, np.random.default_rng(0))
    assert len(folds) >= 4
    for training, validation in folds:
        assert len(validation) and set(people[training]).isdisjoint(people[validation])
        assert set(dataset.labels[training]) == {0, 1, 2}


def test_groups_that_are_the_classes_cannot_be_held_out(tmp_path):
    with pytest.raises(HwmadError, match="no group can be held out"):
        load_dataset(
            people_table(tmp_path, lambda n: n % 10), TableOptions(group="who"), holdout=0.2
        )
