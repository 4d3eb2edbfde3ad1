import json
import re
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import hwmad
from hwmad import HwmadError
from hwmad.cli import app
from hwmad.fpga import fit, flow
from hwmad.fpga.boards import BOARDS, find_board
from tests.boards import (
    WIDE_FIELDS,
    random_codes,
    right_classes,
    right_window_classes,
    small_model,
    write_program,
)
from tests.networks import random_model
from tests.scans import random_scan, random_windows

MODEL, OTHER = small_model(1), small_model(2)
CODES = random_codes(MODEL, 12)
TEMPLATE = Path(__file__).parents[2] / "boards" / "template.py"
needs_icestorm = pytest.mark.skipif(not shutil.which("icebox_vlog"), reason="needs IceStorm")


def labels(model):
    return list(map(str, right_classes(model, CODES)))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return hwmad.build(MODEL, tmp_path_factory.mktemp("build"), board="icebreaker", baud=3_000_000)


@pytest.fixture
def own_board(tmp_path, monkeypatch):
    """Writes the template, with one change, as a module in the current folder."""

    def write(module, old="", new=""):
        (tmp_path / f"{module}.py").write_text(TEMPLATE.read_text().replace(old, new))
        return f"{module}:MyBoard"

    monkeypatch.chdir(tmp_path)
    return write


def test_the_figures_are_nextpnr_s(built):
    report = json.loads((built.folder / "report.json").read_text())
    assert built.cells == report["utilization"]["ICESTORM_LC"]["used"]
    assert [built.fmax] == [clock["achieved"] for clock in report["fmax"].values()]
    assert built.fmax > 12 and 100 < built.flip_flops < built.cells
    estimated = fit.candidates(MODEL, find_board("icebreaker"), fold=None, stages=None)[0]
    # Nearly all of so small a design is the link, whose allowance is rounded up.
    assert built.cells <= estimated.cells < built.cells + 50


@needs_icestorm
def test_the_bitstream_itself_classifies_at_its_pins(built):
    result = hwmad.run(MODEL, CODES, port=f"bitstream:{built.folder}")
    assert (result.labels, result.resent) == (labels(MODEL), 0)


@needs_icestorm
def test_a_second_model_is_loaded_at_the_pins_of_a_folded_bitstream(tmp_path):
    hwmad.build(MODEL, tmp_path, board="icebreaker", fold=20, baud=3_000_000)
    with hwmad.connect(MODEL, f"bitstream:{tmp_path}") as board:
        assert board.predict(CODES) == labels(MODEL)
        board.load(OTHER)
        assert board.predict(CODES) == labels(OTHER) != labels(MODEL)


@needs_icestorm
def test_a_scanning_bitstream_classifies_overlapping_windows_at_its_pins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = random_scan((12,), hop=4, fields=WIDE_FIELDS, seed=1)
    hwmad.save_model(model, "model.json")
    summary = CliRunner().invoke(app, "build model.json --board icebreaker --baud 3000000").stdout
    assert "scanning, with a window of 12 samples" in summary

    estimated = fit.candidates(model, find_board("icebreaker"), fold=None, stages=None)[0]
    record = json.loads(Path("build/build.json").read_text())
    assert estimated.cells == pytest.approx(record["cells"], rel=0.15)

    codes = random_windows(WIDE_FIELDS, (12,), 8)
    wanted = list(map(str, right_window_classes(model, codes)))
    assert hwmad.run(model, codes, port="bitstream:build").labels == wanted
    assert len(set(wanted)) > 1


def test_folding_is_no_remedy_for_a_scanning_model(tmp_path):
    for fold in (9, "auto"):
        with pytest.raises(HwmadError, match="cannot be folded: leave out --fold"):
            hwmad.build(random_scan(), tmp_path, board="icebreaker", fold=fold)
    with pytest.raises(
        HwmadError,
        match=r"block RAMs, of 30\. A scanning core cannot be folded, .* longer --hop: "
        r"`hwmad train --window 8192 --board icebreaker`",
    ):
        hwmad.build(random_scan((8192,), hop=1), tmp_path, board="icebreaker")


def test_a_second_build_comes_from_the_cache(built, tmp_path):
    again = hwmad.build(MODEL, tmp_path, board="iCEBreaker", baud=3_000_000)
    assert again.cached
    assert (tmp_path / "top.bin").read_bytes() == (built.folder / "top.bin").read_bytes()


def test_the_command_explains_its_figures(built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hwmad.save_model(MODEL, "model.json")
    summary = CliRunner().invoke(app, "build model.json --board icebreaker --baud 3000000").stdout
    assert f"{built.cells:,} of the chip's 5,280 logic cells" in summary
    assert f"{built.fmax:.1f} MHz is the fastest clock" in summary
    assert "run `hwmad flash build`" in summary


@pytest.mark.parametrize(
    ("board", "mark"), [("ulx3s-12f", b"LFE5U-12F"), ("tangnano9k", b"1010010111000011")]
)
def test_the_other_toolchains_make_bitstreams(board, mark, tmp_path):
    result = hwmad.build(MODEL, tmp_path, board=board)
    assert mark in (tmp_path / result.bitstream).read_bytes()[:1000]
    assert result.cells > 300 and result.flip_flops > 100
    assert hwmad.run(MODEL, CODES, port=f"sim:{tmp_path}").labels == labels(MODEL)


def test_missed_timing_fails_the_build_of_a_user_s_board(own_board, tmp_path):
    hwmad.save_model(MODEL, "model.json")
    board = own_board("overclocked", "Clock(12e6)", "Clock(400e6)")
    result = CliRunner().invoke(app, f"build model.json --board {board} -o out --stages 2")
    assert result.exit_code == 1
    assert "missed timing: with --stages 2" in result.stderr
    assert "400 MHz" in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_design_larger_than_its_estimate_is_refused_too(tmp_path, monkeypatch):
    board, model = "amaranth_boards.icestick:ICEStickPlatform", random_model((200, 9))
    monkeypatch.setattr(fit.Candidate, "within", lambda self, *_: self.fold is None)
    with pytest.raises(HwmadError, match="does not fit"):
        hwmad.build(model, tmp_path, board=board)


def test_a_model_too_large_is_refused_with_a_folding_that_fits(tmp_path, monkeypatch):
    monkeypatch.setattr("hwmad.workflows.build.make_bitstream", None)
    model, board = random_model((200, 64, 10)), find_board("icebreaker")
    [auto, *smaller] = fit.candidates(model, board, fold="auto", stages=None)
    assert auto.within(board) and all(other.fold > auto.fold for other in smaller)
    with pytest.raises(
        HwmadError,
        match=rf"does not fit the icebreaker: .* of 5,280\. Build it with `--fold {auto.fold}`",
    ):
        hwmad.build(model, tmp_path, board="icebreaker")
    with pytest.raises(
        HwmadError, match=r"block RAMs, of 30\. No folding fits, .* --board icebreaker"
    ):
        hwmad.build(
            random_model((300, 200, 10), largest=3), tmp_path, board="icebreaker", fold="auto"
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"board": "icebraker"}, "there is no board 'icebraker': choose from icebreaker, upduino"),
        ({"board": "nowhere:Board"}, "cannot load the board nowhere:Board: No module"),
        ({"board": "json:loads"}, "is not an Amaranth platform"),
        ({"board": "amaranth_boards.upduino_v1:UpduinoV1Platform"}, "a `uart` resource"),
        ({"board": "amaranth_boards.arty_a7:ArtyA7_35Platform"}, "cannot build for the xc7a35ti"),
        ({"fold": "many"}, "a number of clocks, or auto, not 'many'"),
        ({"fold": 0}, "the fold must be"),
        ({"fold": 9, "stages": 2}, "leave out --stages"),
        ({"stages": 0}, "stage"),
        ({"baud": 2_700_000}, "cannot make 2,700,000 baud"),
        ({"baud": 0}, "cannot make 0 baud"),
    ],
)
def test_bad_options_are_refused(options, message, tmp_path):
    with pytest.raises(HwmadError, match=message):
        hwmad.build(MODEL, tmp_path, **{"board": "icebreaker"} | options)
    assert not list(tmp_path.iterdir())


def test_a_user_s_file_is_not_overwritten(tmp_path):
    (tmp_path / "report.json").write_text("mine")
    with pytest.raises(HwmadError, match=r"report\.json was not written by hwmad"):
        hwmad.build(MODEL, tmp_path, board="icebreaker")


@pytest.mark.parametrize("name", BOARDS)
def test_a_board_s_budget_leaves_room(name):
    board = find_board(name)
    assert 0 < board.cell_budget(784) < board.cell_budget(0) < board.chip.cells - 300


@pytest.mark.parametrize(
    ("name", "constraints", "pins"),
    [
        ("upduino", "top.pcf", {"14", "15", "16", "20"}),
        ("ulx3s-25f", "top.lpf", {"B2", "G2", "L2", "L4", "M1"}),
    ],
)
def test_a_board_s_design_drives_only_the_pins_that_it_should(name, constraints, pins):
    """The UPduino's LED, on pin 39, has no resistor. L2 is the ULX3S's wifi_gpio0."""
    plan = find_board(name).platform().build(flow._Pins(), do_build=False)
    placed = re.findall(
        r'(?m)^(?:set_io \S+ |LOCATE COMP \S+ SITE ")(\w+)', plan.files[constraints]
    )
    assert set(placed) - {"D6"} == pins  # D6 is the ULX3S's reset button.


class TestFlash:
    @pytest.fixture
    def programs(self, tmp_path, monkeypatch):
        """The only folder on PATH, so that no real programmer can run."""
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.delenv("ICEPROG", raising=False)
        monkeypatch.setattr("hwmad.fpga.tools._PLACES", (None,))
        return tmp_path

    def test_openfpgaloader_comes_first(self, built, programs):
        write_program(programs, "openFPGALoader")
        write_program(programs, "iceprog")
        assert hwmad.flash(built.folder).programmer == "openFPGALoader"
        assert (programs / "openFPGALoader.arguments").read_text() == "-b ice40_generic top.bin\n"
        assert (programs / "openFPGALoader.file").read_bytes() == (
            built.folder / "top.bin"
        ).read_bytes()
        assert not (programs / "iceprog.file").exists()

    def test_then_the_board_s_own_programmer(self, built, programs):
        write_program(programs, "iceprog")
        hwmad.flash(built.folder)
        assert (programs / "iceprog.file").read_bytes() == (built.folder / "top.bin").read_bytes()

    @pytest.mark.parametrize("name", ["openFPGALoader", "iceprog"])
    def test_a_failure_says_what_to_check(self, built, programs, name):
        write_program(programs, name, status=1)
        with pytest.raises(HwmadError, match=f"(?s){name} failed.*the board is plugged in"):
            hwmad.flash(built.folder)

    def test_a_chip_that_does_not_start_is_a_failure(self, built, programs):
        (programs / "openFPGALoader").write_text(
            "#!/bin/sh\nprintf 'Wait for CDONE '\nprintf '\\033[31mFail\\033[0m\\n' >&2\n"
        )
        (programs / "openFPGALoader").chmod(0o755)
        with pytest.raises(HwmadError, match="the FPGA has not started"):
            hwmad.flash(built.folder)

    def test_the_upduino_has_another_cable(self, built, programs):
        write_program(programs, "openFPGALoader")
        record = shutil.copytree(built.folder, programs / "copy") / "build.json"
        record.write_text(record.read_text().replace("icebreaker", "upduino"))
        hwmad.flash(record.parent)
        assert (
            programs / "openFPGALoader.arguments"
        ).read_text() == "-b ice40_generic -c ft232 top.bin\n"

    def test_no_programmer(self, built, programs):
        with pytest.raises(HwmadError, match="install openFPGALoader or iceprog"):
            hwmad.flash(built.folder)

    def test_a_changed_bitstream_is_not_flashed(self, built, programs):
        write_program(programs, "openFPGALoader")
        folder = shutil.copytree(built.folder, programs / "copy")
        (folder / "top.bin").write_bytes(b"cut short")
        with pytest.raises(HwmadError, match="has changed since it was built"):
            hwmad.flash(folder)
        assert not (programs / "openFPGALoader.file").exists()


def test_the_tang_nano_s_page_moves_the_link_to_an_adapter(tmp_path, monkeypatch):
    (code,) = re.findall(
        r"(?s)```python\n(.*?)```", TEMPLATE.with_name("tangnano9k.md").read_text()
    )
    (tmp_path / "adapter.py").write_text(code)
    monkeypatch.chdir(tmp_path)
    constraints = (
        find_board("adapter:WithAdapter")
        .platform()
        .build(flow._Pins(), do_build=False)
        .files["top.cst"]
    )
    assert re.findall(r'IO_LOC "uart\S+ (\d+)', constraints) == ["25", "26"]
