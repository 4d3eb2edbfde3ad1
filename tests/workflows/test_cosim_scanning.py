"""`cosim` on scanning cores, and what it sends them."""

import re

import numpy as np
import pytest

import hwmad
from hwmad.circuit.options import CoreOptions
from hwmad.export.design import make_design
from hwmad.verify.cosim.corner_windows import corner_windows
from tests.faults import write_core
from tests.gateware.test_scanning import one_channel
from tests.hdl import needs_verilator, read_waves
from tests.scans import plain_totals, random_scan, random_windows

SIGNAL = random_scan((12,), 4, classes=5)
IMAGE = random_scan((3, 4))


@pytest.mark.parametrize(
    ("simulator", "model", "options"),
    [
        ("netlist", SIGNAL, {"family": "xc7", "scores": True}),
        ("netlist", IMAGE, {"style": "plain"}),
        ("icarus", SIGNAL, {"family": "ice40"}),
        ("icarus", IMAGE, {"style": "plain", "framing": "video", "scores": True}),
        ("amaranth", IMAGE, {"framing": "video"}),
        pytest.param("verilator", IMAGE, {"framing": "video"}, marks=needs_verilator),
    ],
)
def test_a_right_core_passes(simulator, model, options):
    windows = random_windows(model.encoding.fields, model.scan.window, 7)
    result = hwmad.cosim(model, windows, simulator=simulator, **options)
    assert (result.failure, result.data_rows) == (None, 7)
    assert result.generated_rows > 30


@pytest.mark.parametrize(("rows", "windows"), [(None, 8), (3, 3)])
def test_a_recording_is_sent_whole(tmp_path, rows, windows):
    (samples,) = random_windows(SIGNAL.encoding.fields, (42,), 1)
    np.savetxt(tmp_path / "walk.csv", samples, "%d", ",", header="a,b", comments="")
    waves = tmp_path / "run.vcd"
    result = hwmad.cosim(SIGNAL, tmp_path / "walk.csv", rows=rows, waves=waves)
    assert (result.passed, result.data_rows) == (True, windows)

    shown = read_waves(waves, result.cycles)
    first = shown["madaline"]["m_axis_tvalid"].index(1)
    totals = plain_totals(SIGNAL, samples[:12])
    assert shown["model"]["m_axis_tdata"][first] == np.argmax(totals)
    assert (shown["model"]["score0"][first] - totals[0]) % 32 == 0


def test_a_mismatch_names_the_window_and_the_cycle(tmp_path):
    design = make_design(IMAGE, CoreOptions(style="plain"))
    backwards = re.sub(r"(wire argmax.*) > ", r"\1 < ", design.verilog)
    windows = random_windows(IMAGE.encoding.fields, (3, 4), 3)
    result = hwmad.cosim(IMAGE, windows, rtl=write_core(tmp_path, design.manifest, backwards))
    assert result.failure.startswith(f"mismatch at cycle {result.mismatch.cycle}, data window 1: ")
    assert result.mismatch.wanted == np.argmax(plain_totals(IMAGE, windows[0]))


def test_generated_windows_reach_each_totals_bounds():
    model = one_channel(16, 16, [0, 1], [[1, -1], [1, 1]], [0, 0])
    totals = model.scores(corner_windows(model, model.scan, seed=0))
    assert (totals.min(axis=0).tolist(), totals.max(axis=0).tolist()) == ([-2, -30], [2, 30])
