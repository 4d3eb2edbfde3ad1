"""Recordings and arrays as windows: their forms, their breaks, and what is refused."""

import gzip
import io
import re
import wave
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile

from hwmad import Field, HwmadError, TableOptions
from hwmad.data.streams.dataset import load_window_dataset as load
from hwmad.model.streams import load_windows, window_scores
from tests.recordings import HEADER, recording, samples, untrained, write_folder
from tests.scans import plain_totals
from tests.tables import as_text, write

ROWS = recording([("", 5), ("walk", 40), ("", 7), ("run", 30), ("walk", 20), ("hop", 9)])


def found_in(rows, dataset, window):
    """The index in `rows` at which each training window starts."""
    index_of = {tuple(row[1:3]): index for index, row in enumerate(rows)}
    starts = []
    for codes in dataset.training.codes().tolist():
        start = index_of[tuple(codes[0])]
        assert codes == [row[1:3] for row in rows[start : start + window]]
        starts.append(start)
    return starts


def test_windows_lie_in_stretches_of_one_label(tmp_path):
    dataset = load(write(tmp_path, [HEADER, *ROWS]), (16,))
    assert [field.name for field in dataset.fields] == ["a", "b"]
    assert (dataset.classes, dataset.sample_rates) == (("run", "walk"), {"time": 100})
    starts = found_in(ROWS, dataset, 16)
    for start, label in zip(starts, dataset.training.labels, strict=True):
        assert {row[-1] for row in ROWS[start : start + 16]} == {dataset.classes[label]}
    assert {5, 52, 82} <= set(starts) and len(starts) > 20
    assert any("none lasts for a whole window: 'hop'" in note for note in dataset.notes)


def stamp(seconds, form):
    return (datetime(2024, 3, 1, 23, 59, 59) + timedelta(seconds=seconds)).strftime(form)


@pytest.mark.parametrize(
    "spell",
    [
        lambda time: time,
        lambda time: 1_700_000_000_000 + round(1000 * time),
        lambda time: round(time + np.random.default_rng(round(100 * time)).uniform(0, 0.006), 4),
        lambda time: round(time * 100 * 1.05),  # The clock rounds, so some steps are twice as long.
        lambda time: int(time * 10),
        lambda time: stamp(time, "%Y-%m-%dT%H:%M:%S.%f"),
        lambda time: stamp(time, "%d/%m/%Y %I:%M:%S.%f %p"),
        lambda time: stamp(time, "%b %d %Y %H:%M:%S.%f"),
    ],
    ids=["seconds", "unix", "jitter", "rounded", "coarse", "iso", "local", "month"],
)
@pytest.mark.parametrize("second_start", [0, 7])
def test_a_gap_or_a_restart_in_the_time_starts_a_recording(spell, second_start, tmp_path):
    rows = recording([("x", 150), ("y", 155)]) + recording([("y", 110)], 1, start=second_start)
    path = write(tmp_path, [HEADER, *([spell(row[0]), *row[1:]] for row in rows)])
    assert load_windows(untrained(path, (10,)), path).recordings.borders.tolist() == [0, 305, 415]
    assert not any(295 < start < 305 for start in found_in(rows, load(path, (10,)), 10))


def test_one_missing_sample_is_a_gap_unless_the_time_is_ignored(tmp_path):
    rows = recording([("x", 40), ("y", 40)])
    path = write(tmp_path, [HEADER, *rows[:25], *rows[26:]])
    model = untrained(path, (8,))
    assert load_windows(model, path).recordings.borders.tolist() == [0, 25, 79]
    assert len(load_windows(model, path, TableOptions(ignore=("time",))).recordings) == 1


def test_a_column_that_names_recordings_parts_them_and_is_no_channel(tmp_path):
    rows = [[n // 25, *row[1:]] for n, row in enumerate(recording([("x", 60), ("y", 40)]))]
    path = write(tmp_path, [["session_id", *HEADER[1:]], *rows])
    model = untrained(path, (10,))
    assert [field.name for field in model.encoding.fields] == ["a", "b"]
    assert load_windows(model, path).windows.starts.tolist() == [0, 10, 25, 35, 50, 60, 75, 85]


def test_a_folder_is_its_files_in_any_order_of_columns(tmp_path):
    first, second = recording([("x", 20), ("y", 20)]), recording([("y", 30)], seed=1)
    swapped = [[row[0], row[2], row[1], row[3]] for row in [HEADER, *second]]
    files = {
        "1.csv": [HEADER, *first],
        "2.csv.gz": gzip.compress(as_text(swapped).encode()),
        "README.txt": "Two takes.",
        ".hidden.csv": b"\0",
        "photo.png": b"\0",
    }
    dataset = load(write_folder(tmp_path, files), (20,))
    assert found_in(first + second, dataset, 20) == [0, 20, *range(40, 51)]
    assert any("'photo.png'" in note for note in dataset.notes)


@pytest.mark.parametrize(
    ("names", "options", "classes"),
    [
        (["walk_01", "walk_02", "go up (1)"], {}, ("go up", "walk")),
        (["null_1", "on_1"], {}, ("null", "on")),
        (["class0", "class1"], {}, ("class0", "class1")),
        (["yes/ann_1", "no/ann_1", "no/bob_1"], {}, ("no", "yes")),
        (["ann/walk", "ann/run", "bob/run"], {"target": "filename"}, ("run", "walk")),
        (["ann/walk", "ann/run", "bob/run"], {"group": "folder"}, ("run", "walk")),
        (["train/a1", "train/b1", "test/a2", "test/c2"], {}, ("a", "b")),
    ],
)
def test_the_paths_give_the_classes(names, options, classes, tmp_path):
    files = {f"{name}.csv": [["a", "b"], *samples(20, n).tolist()] for n, name in enumerate(names)}
    model = untrained(write_folder(tmp_path, files), (10,), None, TableOptions(**options))
    assert (model.classes, len(model.encoding.fields)) == (classes, 2)

    scanned = load_windows(model, tmp_path, labelled=True)
    for file, label in zip(scanned.origins()[0], scanned.windows.labels, strict=True):
        name = file.removeprefix(str(tmp_path))
        assert classes[label] in name if label >= 0 else name.endswith("c2.csv")


def test_a_last_column_of_lasting_numbers_holds_a_folders_labels(tmp_path):
    rows = [["a", "b", "state"], *(row[1:] for row in recording([(3, 30), (5, 30)]))]
    assert load(write_folder(tmp_path, {"a.csv": rows, "b.csv": rows}), (8,)).classes == ("3", "5")


@pytest.mark.parametrize(
    ("header", "order"),
    [
        (["activity", "time", "a", "b"], [3, 0, 1, 2]),
        (["a", "b", "activity", "time"], [1, 2, 3, 0]),
        (["time", "a", "b", "activity_id"], [0, 1, 2, 4]),
    ],
)
def test_the_labels_are_found_beside_the_channels(header, order, tmp_path):
    rows = [[*row, 1 + (row[-1] == "y")] for row in recording([("x", 30), ("y", 30)])]
    path = write(tmp_path, [header, *([row[index] for index in order] for row in rows)])
    for data in (path, tmp_path):
        dataset = load(data, (8,))
        assert dataset.target.startswith("activity") and len(dataset.fields) == 2


def test_very_many_timestamps_are_read_like_a_few(tmp_path, monkeypatch):
    rows = recording([("x", 40), ("y", 40)]) + recording([("y", 20)], 1, start=7)
    path = write(tmp_path, [HEADER, *([stamp(row[0], "%X.%f"), *row[1:]] for row in rows)])
    monkeypatch.setattr("hwmad.data.readers.arrow._MOST_TEXTS_AT_ONCE", 30)
    assert load_windows(untrained(path, (8,)), path).recordings.borders.tolist() == [0, 80, 100]


def wav(values, width, rate=8000):
    """`values`, which are 16-bit, as PCM of `width` bytes. Python's own writer makes it."""
    if width == 1:
        frames = (values // 256 + 128).astype(np.uint8).tobytes()
    else:
        wide = (values.ravel() << 8 * (width - 2)).tolist()
        frames = b"".join(value.to_bytes(width, "little", signed=True) for value in wide)
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((values.shape[1], width, rate, 0, "NONE", ""))
        file.writeframes(frames)
    return content.getvalue()


def test_wav_files_of_every_depth_have_one_scale(tmp_path):
    values = samples(16) // 4 * 256
    write_folder(
        tmp_path, {f"{'ab'[width % 2]}_{width}.wav": wav(values, width) for width in (1, 2, 3, 4)}
    )
    wavfile.write(tmp_path / "a_5.WAV", 8000, (values / 32768).astype(np.float32))
    dataset = load(tmp_path, (16,))
    assert dataset.training.codes().tolist() == [values.tolist()] * 5
    assert (dataset.classes, dataset.sample_rates) == (("a", "b"), {"WAV": 8000})


def test_images_are_the_same_flat_or_not_and_in_a_table(tmp_path):
    x = np.random.default_rng(0).integers(0, 256, (6, 4, 5, 3), np.uint8)
    y = np.arange(6) % 2
    header = ["id", "label", *(f"p{index}" for index in range(60))]
    rows = [[n, y[n], *x[n].ravel().tolist()] for n in range(6)]
    table = write(tmp_path, [header, *rows])
    forms = [(x, y), (x.reshape(6, 20, 3), y), (x.reshape(6, 60), y), table]
    for data in forms:
        assert (load(data, (4, 5)).training.codes() == x.reshape(6, 20, 3)).all()
    for trained_on in (forms[0], table):
        model = untrained(trained_on, (4, 5))
        unnumbered = write(tmp_path, [row[1:] for row in [header, *rows]], "new.csv")
        for data in (*forms[:3], unnumbered):
            windows = load_windows(model, data, labelled=True).windows
            assert (windows.codes() == x.reshape(6, 20, 3)).all() and (windows.labels == y).all()


def test_a_frame_is_a_recording_and_fields_can_be_pinned():
    frame = pd.DataFrame(ROWS, columns=HEADER)
    pinned = (Field("b", 12, signed=True, exponent=1),)
    for data in (frame, (frame[HEADER[:3]], frame["label"])):
        dataset = load(data, (30,), fields=pinned)
        assert dataset.fields == pinned
        assert dataset.training.codes()[0].tolist() == [[row[2] // 2] for row in ROWS[5:35]]


def test_words_are_a_channel_only_if_declared(tmp_path):
    rows = [[*row[:3], ("low", "high")[n % 2], row[3]] for n, row in enumerate(ROWS)]
    path = write(tmp_path, [["time", "a", "b", "gear", "label"], *rows])
    assert len(load(path, (16,)).fields) == 2
    declared = load(path, (16,), None, TableOptions(categorical=("gear",)))
    assert declared.fields[2].categories == ("high", "low")


GOOD = [HEADER, *recording([("x", 60), ("y", 60)])]
MONO = samples(20)[:, :1]


@pytest.mark.parametrize(
    ("files", "window", "message"),
    [
        ({"a.csv": GOOD}, 200, "longer than every recording in"),
        ({"a.csv": GOOD}, 100, "longer than every stretch of one label"),
        ({"a.csv": GOOD[:61]}, 8, "has only one class, 'x'"),
        ({"a.csv": GOOD, "b.csv": [row[1:] for row in GOOD]}, 8, "different columns"),
        ({"a.wav": wav(MONO, 2), "b.wav": wav(samples(20), 2)}, 8, "b.wav has 2 channels, but"),
        ({"a.wav": wav(MONO, 2), "b.wav": wav(MONO, 2, 8192)}, 8, "rate of 8,192 Hz, but"),
        (
            {"a.csv": GOOD, "b.csv": [HEADER, *recording([("x", 60)], period=0.02)]},
            8,
            "b.csv has a sample rate of 50 for each unit of 'time', but",
        ),
        ({"a.csv": GOOD, "b.csv": [*GOOD, [1.2, "oops", 1, "y"]]}, 8, "b.csv, data row 121"),
        ({"a.wav": wav(MONO, 2)}, 8, "names give only the class 'a'"),
        ({"a.wav": b"RIFF"}, 8, "as a WAV file"),
        ({"a.png": b""}, 8, "no tables or recordings"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unfit_recordings_are_refused(files, window, message, tmp_path):
    with pytest.raises(HwmadError, match=re.escape(message)):
        load(write_folder(tmp_path, files), (window,))


@pytest.mark.parametrize(
    ("shape", "window", "message"),
    [
        ((4, 30), (5, 5), "30 values, which is no frame of 5x5"),
        ((4, 5, 6), (6, 5), "the shape (5, 6), which is no frame of 6x5"),
        ((4, 3, 16), (16,), "no window of 16 samples"),
        ((4, 32), (16,), "no window of 16 samples"),
        ((4,), (16,), "give a row for each window"),
    ],
)
def test_an_array_of_another_size_is_refused(shape, window, message):
    with pytest.raises(HwmadError, match=re.escape(message)):
        load((np.zeros(shape), [0, 1, 0, 1]), window)


def test_other_data_than_the_models_are_refused(tmp_path):
    model = untrained(write(tmp_path, GOOD), (8,))
    refused = {
        "but the training data has 100": [HEADER, *recording([("x", 60)], period=0.02)],
        "lacks the model's column 'b'": [row[:2] for row in GOOD],
        "longer than every recording": GOOD[:8],
    }
    for message, rows in refused.items():
        with pytest.raises(HwmadError, match=message):
            load_windows(model, write(tmp_path, rows))
    with pytest.raises(HwmadError, match="has 3 channels, but the model reads 2"):
        load_windows(model, np.zeros((2, 8, 3)))


@pytest.mark.parametrize("names", [["x2", "x0", "x1"], ["x2", "x0"]])
def test_pinned_fields_choose_the_same_channels_of_an_array_at_prediction(names):
    x = np.arange(96).reshape(4, 8, 3)
    model = untrained((x, [0, 1, 0, 1]), (8,), fields=[Field(name, 8) for name in names])
    assert (load_windows(model, x).windows.codes() == x[..., [2, 0, 1][: len(names)]]).all()


def test_one_pinned_field_for_all_leaves_out_the_time(tmp_path):
    dataset = load(write(tmp_path, GOOD), (8,), fields=[Field("*", 12, signed=True)])
    assert [(field.name, field.width) for field in dataset.fields] == [("a", 12), ("b", 12)]


@pytest.mark.parametrize("hop", [1, 3])
def test_windows_that_overlap_much_get_their_own_totals(hop, tmp_path, monkeypatch):
    monkeypatch.setattr("hwmad.model.streams._BLOCK_SAMPLES", 200)
    path = write(tmp_path, [*GOOD, *recording([("x", 29)], seed=1)])
    model = untrained(path, (12,), hop)
    windows = load_windows(model, path).windows.take(slice(None, None, -1))
    wanted = [plain_totals(model, codes) for codes in windows.codes()]
    assert window_scores(model, windows).tolist() == wanted


def test_a_time_with_no_header_may_start_again(tmp_path):
    path = write(tmp_path, recording([("x", 120)]) + recording([("y", 120)], seed=1))
    model = untrained(path, (8,))
    assert [field.name for field in model.encoding.fields] == ["column2", "column3"]
    assert load_windows(model, path).recordings.borders.tolist() == [0, 120, 240]
