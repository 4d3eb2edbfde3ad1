"""Cores that a release emitted. Never regenerate them: every later release must prove them."""

import shutil
from pathlib import Path

import pytest

import hwmad
from hwmad.verify.proof import parallel

FOLDERS = sorted((Path(__file__).parent / "files").iterdir())


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_released_core_is_proved_without_the_planner(folder, tmp_path, monkeypatch):
    def no_planner(*arguments):
        raise AssertionError("the saved certificate was not accepted")

    monkeypatch.setattr(parallel, "circuit_of", no_planner)
    copy = shutil.copytree(folder, tmp_path / "rtl")
    assert hwmad.prove(copy / "model.json", rtl=copy).verdict == "proved"
