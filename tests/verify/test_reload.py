import pytest
from amaranth.lib import crc
from typer.testing import CliRunner

import hwmad
from hwmad.cli import app
from hwmad.errors import HwmadError
from hwmad.folded import core as folded
from hwmad.model.file import save_model
from tests.networks import random_model

MODEL = random_model((11, 4, 3), largest=2)


@pytest.mark.parametrize(
    ("simulator", "options"),
    [
        ("netlist", {"fold": 1, "family": "xc7"}),
        ("netlist", {"fold": 7, "bus_width": 8, "scores": True, "family": "ice40"}),
        ("icarus", {"fold": 3}),
    ],
)
def test_a_folded_core_follows_the_cycle_model_on_both_buses(simulator, options):
    result = hwmad.cosim(MODEL, simulator=simulator, **options)
    assert result.passed, result.failure
    assert "reloaded it over AXI4-Lite" in result.ran


def test_a_loader_that_commits_a_corrupt_image_fails(monkeypatch):
    right = crc.Processor.elaborate

    def gullible(self, platform):
        m = right(self, platform)
        m.d.comb += self.match_detected.eq(1)
        return m

    monkeypatch.setattr(crc.Processor, "elaborate", gullible)
    assert "of the reload: wanted s_axi" in hwmad.cosim(MODEL, fold=6).failure


def test_a_loader_that_does_not_wait_for_the_samples_under_way_fails(monkeypatch):
    right = folded.FoldedLogic.elaborate

    def hasty(self, platform):
        m = right(self, platform)
        m.d.comb += self.loader.idle.eq(1)
        return m

    monkeypatch.setattr(folded.FoldedLogic, "elaborate", hasty)
    failure = hwmad.cosim(MODEL, fold=6).failure
    assert "of the reload: wanted s_axil_awready = 0x0, but got 0x1" in failure


def test_the_weights_command_serves_an_emitted_core(tmp_path):
    hwmad.emit(MODEL, tmp_path, fold=6)
    other = random_model((11, 4, 3), largest=2, seed=1)
    save_model(other, tmp_path / "other.json")
    command = ["weights", str(tmp_path / "other.json"), "--rtl", str(tmp_path)]
    lines = CliRunner().invoke(app, command).stdout.split("\n")
    own = hwmad.weights(MODEL, rtl=tmp_path)
    theirs = hwmad.weights(other, rtl=tmp_path)
    assert (lines[0], lines[-3]) == (f"0 {own.writes[0][1]:08x}", f"4 {theirs.model_id:08x}")
    datasheet = (tmp_path / "madaline.md").read_text()
    assert f"now 0x{own.model_id:08x}" in datasheet
    assert "samples a second" in datasheet
    assert "block RAMs" in datasheet

    with pytest.raises(HwmadError, match=r"shape: \[11, 5, 3\], but the core's: \[11, 4, 3\]"):
        hwmad.weights(random_model((11, 5, 3), largest=2), rtl=tmp_path)
    hwmad.emit(MODEL, tmp_path / "parallel")
    with pytest.raises(HwmadError, match="emit it with --fold"):
        hwmad.weights(MODEL, rtl=tmp_path / "parallel")
