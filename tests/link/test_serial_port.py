"""pyserial itself, on a pseudo-terminal whose other end the test serves."""

import errno
import os
import select
import threading
from contextlib import contextmanager

import pytest
import serial

import hwmad
from hwmad import HwmadError
from hwmad.verify.board.simulated import SimulatedBoard
from tests.boards import random_codes, right_classes, small_model

MODEL = small_model(1)


@contextmanager
def terminal(answer):
    """The name of a port whose bytes go to `answer`. That returns the reply, or None to hang up."""
    ours, theirs = os.openpty()
    finished = threading.Event()

    def serve():
        while not finished.is_set():
            if select.select([ours], [], [], 0.05)[0]:
                if (reply := answer(os.read(ours, 4096))) is None:
                    break
                os.write(ours, reply)
        os.close(ours)

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield os.ttyname(theirs)
    finally:
        finished.set()
        thread.join()
        os.close(theirs)


@pytest.fixture(scope="module")
def board():
    simulated = SimulatedBoard.parallel(MODEL)

    def answer(data):
        simulated.write(data)
        return simulated.read(10 * len(data) + 400)

    answer(b"~")  # Compile the simulator before any timeout runs.
    return answer


def test_rows_go_through_a_serial_port(board):
    codes = random_codes(MODEL, 300)
    with terminal(board) as port:
        result = hwmad.run(MODEL, codes, port=port, timeout=20)
    assert result.labels == list(map(str, right_classes(MODEL, codes)))
    assert (result.disagreements, result.simulated, result.resent) == (0, False, 0)


def test_a_wrong_bitstream_is_named_and_the_port_is_released(board):
    with terminal(board) as port:
        with pytest.raises(
            HwmadError, match=f"wrong bitstream: the board holds model {hwmad.model_id(MODEL)[:8]}"
        ):
            hwmad.connect(small_model(2), port, timeout=20)
        with hwmad.connect(MODEL, port, timeout=20), pytest.raises(HwmadError, match="is in use"):
            hwmad.connect(MODEL, port)


def test_silence_is_a_timeout():
    with (
        terminal(lambda data: b"") as port,
        pytest.raises(HwmadError, match="timed out: nothing answers"),
    ):
        hwmad.connect(MODEL, port, timeout=0.02)


def test_replies_that_never_pass_their_crc_are_called_corrupt(board):
    with (
        terminal(lambda data: board(data).replace(b"v", b"w")) as port,
        pytest.raises(HwmadError, match="corrupt"),
    ):
        hwmad.connect(MODEL, port, timeout=0.3)


def test_a_board_that_is_unplugged_is_reported():
    with terminal(lambda data: None) as port, pytest.raises(HwmadError, match="lost the board"):
        hwmad.connect(MODEL, port, timeout=20)


def test_a_missing_port_and_a_plain_file_are_told_apart(tmp_path):
    with pytest.raises(HwmadError, match=r"no board at .*ttyUSB9: plug it in"):
        hwmad.connect(MODEL, str(tmp_path / "ttyUSB9"))
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(HwmadError, match=r"cannot use .* as a serial port"):
        hwmad.connect(MODEL, str(tmp_path / "notes"))
    assert (tmp_path / "notes").read_text() == "mine"


def test_no_permission_names_the_remedy(monkeypatch, tmp_path):
    def denied(path, flags):  # File modes do not stop root, who may be running the tests.
        raise PermissionError(errno.EACCES, "Permission denied")

    with (
        monkeypatch.context() as patch,
        pytest.raises(HwmadError, match=r"no permission .* dialout"),
    ):
        patch.setattr(serial.serialposix.os, "open", denied)
        hwmad.connect(MODEL, str(tmp_path / "ttyUSB0"))


@pytest.mark.parametrize(
    ("quoted", "message"),
    [
        (
            "FileNotFoundError(2, 'The system cannot find the file specified.', None, 2)",
            "no board at COM4",
        ),
        ("PermissionError(13, 'Access is denied.', None, 5)", "COM4 is in use"),
    ],
)
def test_windows_errors_have_their_remedies_and_dtr_is_off(quoted, message, monkeypatch):
    def open_as_on_windows(port):
        assert port.dtr is False
        raise serial.SerialException(f"could not open port 'COM4': {quoted}")

    monkeypatch.setattr(serial.Serial, "open", open_as_on_windows)
    with pytest.raises(HwmadError, match=message):
        hwmad.connect(MODEL, "COM4")
