"""hwmad needs no cache, explains a machine's faults, and leaves a host program as it was."""

import errno
import gc
import os
import subprocess
import sys
import tracemalloc

import pytest

import hwmad
from hwmad import cli
from hwmad.cache import cached
from tests.networks import random_model

MODEL = random_model((12, 5, 3))


def test_a_damaged_entry_is_computed_again(tmp_path, monkeypatch):
    monkeypatch.setenv("HWMAD_CACHE", str(tmp_path))
    assert cached("kind", "key", lambda: 1111) == cached("kind", "key", lambda: 2222) == 1111
    (entry,) = (tmp_path / "kind").iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", whole[:-3], whole[:-3] + b"\1" + whole[-2:]):
        entry.write_bytes(damaged)
        assert cached("kind", "key", lambda: 1111) == 1111
        assert entry.read_bytes() == whole


def test_cosim_passes_where_no_cache_can_be_made(tmp_path):
    hwmad.save_model(MODEL, tmp_path / "model.json")
    nowhere = str(tmp_path / "model.json" / "cache")
    environment = os.environ | dict.fromkeys(
        ("HWMAD_CACHE", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), nowhere
    )
    command = [sys.executable, "-m", "hwmad", "cosim", "model.json"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_kernel_is_compiled_again_when_its_cache_is_damaged(tmp_path):
    (tmp_path / "double.py").write_text(
        "from hwmad.compiled import kernel\n@kernel()\ndef double(x):\n    return 2 * x\n"
        "print(double(21), sum(double.stats.cache_hits.values()))\n"
    )

    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(
            [sys.executable, "double.py"], cwd=tmp_path, env=environment, text=True
        ).split()

    assert [run(), run()] == [["42", "0"], ["42", "1"]]
    for entry in (tmp_path / "cache").rglob("*.nb?"):
        entry.write_bytes(b"")
    assert [run(), run()] == [["42", "0"], ["42", "1"]]


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (
            OSError(errno.ENOSPC, "No space left on device"),
            "No space left on device: check the room on the disk",
        ),
        (MemoryError(), "out of memory"),
        (ImportError("failed to map segment from shared object"), "lift any limit on memory"),
    ],
)
def test_a_fault_of_the_machine_is_no_failed_check(error, message, monkeypatch, capsys):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("hwmad.workflows.prove.prove", fail)
    monkeypatch.setattr(sys, "argv", ["hwmad", "prove", "model.json"])
    monkeypatch.setattr(gc, "set_threshold", lambda _: None)
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    assert message in capsys.readouterr().err


def test_emit_leaves_the_garbage_collector_alone_and_nothing_behind(tmp_path, monkeypatch):
    for name in ("disable", "freeze", "unfreeze", "set_threshold"):
        monkeypatch.setattr(gc, name, None)
    model, held = random_model((60, 20, 4)), []
    hwmad.emit(model, tmp_path)
    tracemalloc.start()
    for _ in range(3):
        hwmad.emit(model, tmp_path)
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[0] < 100_000
