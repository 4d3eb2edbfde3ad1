"""Scanning models on a simulated board, with the real driver and a faulty line."""

import itertools
import json
import zlib
from collections import Counter

import numpy as np
import pytest
from typer.testing import CliRunner

import hwmad
from hwmad import HwmadError
from hwmad.cli import app
from hwmad.data.encoding import Field
from hwmad.link import driver as driver_module
from hwmad.link.driver import Driver
from hwmad.link.protocol import QUEUE_BYTES
from hwmad.verify.board.simulated import SimulatedBoard
from tests.boards import WIDE_FIELDS, FaultyPort, Unplugged, right_window_classes
from tests.scans import random_scan, random_windows

OVERLAPPING = random_scan((12,), hop=4, fields=WIDE_FIELDS, seed=1)
WINDOW_BYTES = 12 * 3


@pytest.fixture(scope="module")
def board():
    return SimulatedBoard.scanning(OVERLAPPING)


def windows_for(model, count, seed=0):
    return random_windows(model.encoding.fields, model.scan.window, count, seed)


@pytest.mark.parametrize(
    "options",
    [
        {"window": (12,)},  # A sample is one byte.
        {"window": (8,), "hop": 1, "fields": WIDE_FIELDS},
        {"window": (5, 6), "classes": 7, "fields": (Field("a", 16, signed=True), Field("b", 16))},
    ],
)
def test_each_kind_of_window_gets_its_label(options):
    model = random_scan(**options, seed=2)
    codes = windows_for(model, 40)
    wanted = right_window_classes(model, codes)
    assert len(set(wanted)) > 2
    with hwmad.connect(model, "sim") as connected:
        assert connected.decide(codes).tolist() == wanted
        assert (connected.disagreements, connected.link.resent) == (0, 0)


def test_the_board_speaks_the_documented_protocol(board):
    identity = bytes.fromhex(hwmad.model_id(OVERLAPPING)[:8])[::-1]
    payload = bytes(byte % 32 for byte in range(WINDOW_BYTES))
    words = [int.from_bytes(payload[at : at + 3], "little") for at in range(0, WINDOW_BYTES, 3)]
    label = bytes(right_window_classes(OVERLAPPING, [OVERLAPPING.encoding.unpack(words)]))
    board.write(b"\x7e\x02\x06" + payload)
    crc = zlib.crc32(b"\x02\x06" + payload + label + identity)
    assert board.read(1000) == b"\x06" + label + crc.to_bytes(4, "little")


def test_no_link_fault_gives_a_wrong_label_in_its_window_or_a_later_one(board):
    port = FaultyPort(board)
    driver = Driver(port, OVERLAPPING)
    codes = windows_for(OVERLAPPING, 60)
    wanted = np.array(right_window_classes(OVERLAPPING, codes))
    assert max(Counter(wanted).values()) < 40

    noticed = Counter()
    kinds = [
        *itertools.product(("drop", "add", "flip"), ("out", "in")),
        ("reset", "out"),
        ("noise", "out"),
    ]
    for seed in range(400):
        random = np.random.default_rng(seed)
        chosen = random.choice(len(codes), 3)
        kind, way = kinds[seed % len(kinds)]
        after = int(random.integers(3 * (WINDOW_BYTES + 3) if way == "out" else 18))
        port.arm(kind, way, after, int(random.choice([0x7D, 0x7E, *random.integers(1, 256, 4)])))

        resent = driver.link.resent
        assert driver.decide(codes[chosen]).tolist() == wanted[chosen].tolist(), seed
        assert port.fault is None
        noticed[kind, way] += driver.link.resent > resent
    assert min(noticed[kind] for kind in kinds) > 25, noticed


def test_repeated_frames_give_no_extra_or_shifted_labels(board):
    class Repeating(FaultyPort):
        def write(self, data):
            for frame in data.split(b"\x7e")[1:]:
                super().write(2 * (b"\x7e" + frame))

    driver = Driver(Repeating(board), OVERLAPPING)
    codes = windows_for(OVERLAPPING, 20)
    assert driver.decide(codes).tolist() == right_window_classes(OVERLAPPING, codes)


def test_part_of_a_window_left_by_an_earlier_program_does_no_harm(board):
    port = FaultyPort(board)
    codes = windows_for(OVERLAPPING, 6)
    wanted = right_window_classes(OVERLAPPING, codes)
    for after in range(1, WINDOW_BYTES + 3, 4):
        first = Driver(port, OVERLAPPING)
        port.arm("unplug", "out", after, 0)
        with pytest.raises(Unplugged):
            first.decide(codes[::-1])
        assert Driver(board, OVERLAPPING).decide(codes).tolist() == wanted


def test_a_window_may_be_longer_than_the_board_s_queue():
    model = random_scan((QUEUE_BYTES,), fields=WIDE_FIELDS, taps=4, hidden=(4,), seed=3)
    port = FaultyPort(SimulatedBoard.scanning(model))
    driver = Driver(port, model)
    codes = windows_for(model, 8)
    wanted = right_window_classes(model, codes)
    assert len(set(wanted)) > 1
    assert (driver.decide(codes).tolist(), driver.link.resent) == (wanted, 0)

    # A flag cuts the window short, so the board has to fill in most of it.
    for kind, value in [("add", 0x7E), ("drop", 0), ("reset", 0)]:
        resent = driver.link.resent
        port.arm(kind, "out", 20, value)
        assert driver.decide(codes).tolist() == wanted
        assert driver.link.resent == resent + 1


def test_run_labels_the_overlapping_windows_of_recordings_as_predict_does(
    board, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(driver_module, "_BATCH_BITS", 5 * 8 * WINDOW_BYTES)
    monkeypatch.setattr(SimulatedBoard, "scanning", lambda _: board)
    (tmp_path / "data").mkdir()
    cut = []
    for name, length in [("first", 50), ("second", 7), ("third", 31)]:
        [samples] = random_windows(WIDE_FIELDS, (length,), 1, seed=length)
        np.savetxt(f"data/{name}.csv", samples, "%d", ",", header="a,b,c", comments="")
        cut += [samples[start : start + 12] for start in range(0, length - 11, 4)]
    wanted = list(map(str, right_window_classes(OVERLAPPING, cut)))

    hwmad.save_model(OVERLAPPING, "model.json")
    result = CliRunner().invoke(app, "run model.json data --port sim --json")
    ran = json.loads(result.stdout)
    predicted = hwmad.predict(OVERLAPPING, "data")
    assert ran["labels"] == wanted == predicted.labels
    assert (ran["files"], ran["starts"]) == (predicted.files, predicted.starts)
    assert "15 windows on the simulated board. Disagreements" in result.stderr
    assert hwmad.connect(OVERLAPPING, board).predict("data") == wanted


def test_a_scanning_model_cannot_be_loaded(board):
    with pytest.raises(HwmadError, match="cannot be loaded: leave out --load"):
        hwmad.connect(OVERLAPPING, "sim", load=True)
    with pytest.raises(HwmadError, match="cannot be loaded"):
        Driver(board, OVERLAPPING).load(OVERLAPPING)
