import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from hwmad import HwmadError, Layer, cosim, emit, save_model
from hwmad.errors import MissingToolError
from hwmad.export.checks import recorded_checks
from tests.hdl import needs_verilator
from tests.networks import model_of, random_model

MODEL = random_model((20, 5, 3), largest=3)
ROWS = np.random.default_rng(0).integers(0, 2, (40, 20))


@pytest.fixture(scope="module")
def emitted(tmp_path_factory):
    return emit(MODEL, tmp_path_factory.mktemp("rtl"), bus_width=8).folder


@pytest.fixture
def rtl(emitted, tmp_path):
    return shutil.copytree(emitted, tmp_path / "rtl")


def edit(folder, pattern, replacement):
    path = folder / "madaline.v"
    text, count = re.subn(pattern, replacement, path.read_text(), count=1)
    assert count == 1
    path.write_text(text)


def with_one_weight_changed(model):
    first, last = model.integer.layers
    weights = last.weights.copy()
    weights[0, 0] *= -1
    return replace(
        model, integer=replace(model.integer, layers=(first, Layer(weights, last.biases)))
    )


@pytest.mark.parametrize("simulator", ["netlist", "icarus"])
def test_the_verilog_on_disk_passes_and_the_check_is_recorded(rtl, simulator):
    result = cosim(MODEL, ROWS, rtl=rtl, simulator=simulator, rows=30)
    assert (result.passed, result.failure) == (True, None)
    assert (result.simulator, result.data_rows) == (simulator, 30)
    assert result.ran.startswith("the emitted Verilog")
    assert result.cycles > 3 * (result.data_rows + result.generated_rows)
    assert [(check.kind, check.outcome) for check in recorded_checks(rtl / "madaline.v")] == [
        ("cosim", "passed")
    ]


@pytest.mark.parametrize("stages", [0, 2])
def test_amaranths_simulator_says_that_it_did_not_run_the_verilog(stages):
    result = cosim(random_model((5, 3)), simulator="amaranth", stages=stages)
    assert result.passed is True
    assert result.ran == "the Amaranth design, and not the Verilog made of it"


def test_a_long_run_in_icarus_is_split_and_loses_no_row():
    result = cosim(MODEL, np.tile(ROWS, (20, 1)), simulator="icarus", stages=0)
    assert (result.passed, result.cycles) == (True, 800 + result.generated_rows)


@pytest.mark.parametrize("family", ["ice40", "ecp5", "xc7"])
def test_mapped_verilog_runs_on_yosyss_cell_models(family):
    model = random_model((14, 3), largest=3)
    assert cosim(model, simulator="icarus", family=family).failure is None


@needs_verilator
def test_verilator_carries_ports_of_more_than_2048_bits():
    weights = np.tile([[1, 0], [0, -1]], (50, 1))
    model = model_of((np.pad(weights, ((0, 0), (2100, 0))), np.arange(100) * 100_003))
    result = cosim(model, simulator="verilator", scores=True)
    assert (result.passed, result.simulator) == (True, "verilator")


@pytest.mark.parametrize(
    ("pattern", "replacement", "port"),
    [
        (r"held <= .*;", "held <= 1'b0;", "s_axis_tready"),
        (r"skid <= .*;", "skid <= ~skid;", "m_axis_t(data|last)"),
        (r"last2 <= .*;", "last2 <= 1'b0;", "m_axis_tlast"),
        (r"valid3 <= .*;", "valid3 <= en ? valid1 : valid3;", "m_axis_tvalid"),
        (r"valid2 <= .*;", "valid2 <= en ? valid1 : valid2;", "m_axis_tvalid"),
        (r"framing_error <= .*;", "framing_error <= 1'b0;", "framing_error"),
    ],
    ids=["no skid", "skid data", "tlast", "latency", "reset", "flag"],
)
def test_a_broken_handshake_is_caught_at_its_port(rtl, pattern, replacement, port):
    edit(rtl, pattern, replacement)
    result = cosim(MODEL, rtl=rtl)
    assert not result.passed
    assert re.match(rf"mismatch at cycle \d+, generated row \d+: wanted {port} = ", result.failure)


def test_an_unknown_output_is_a_mismatch_in_icarus(rtl):
    edit(rtl, r"assign m_axis_tdata = .*;", "assign m_axis_tdata = 8'hxx;")
    assert "but got an unknown value (X or Z)" in cosim(MODEL, rtl=rtl, simulator="icarus").failure


def test_a_changed_weight_exits_1_and_names_the_cycle_the_row_and_the_values(rtl, tmp_path):
    save_model(with_one_weight_changed(MODEL), tmp_path / "other.json")
    (tmp_path / "rows.csv").write_text("\n".join(",".join(map(str, row)) for row in ROWS))
    arguments = ["cosim", "other.json", "rows.csv", "--rtl", "rtl", "--json"]
    command = [sys.executable, "-m", "hwmad", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    result = json.loads(done.stdout)
    row = np.flatnonzero(MODEL.decide(ROWS) != with_one_weight_changed(MODEL).decide(ROWS))[0]
    assert (done.returncode, result["mismatch"]["row"]) == (1, row)
    assert result["mismatch"]["actual"] == MODEL.decide(ROWS)[row]
    assert re.match(
        rf"mismatch at cycle \d+, data row {row + 1}: wanted m_axis_tdata = 0x\d \(class",
        result["failure"],
    )
    assert recorded_checks(rtl / "madaline.v") == []


@pytest.mark.parametrize(
    ("other", "simulator"),
    [
        (replace(MODEL, classes=("c", "b", "a")), "netlist"),
        (with_one_weight_changed(MODEL), "amaranth"),
        (random_model((9, 2)), "netlist"),
    ],
    ids=["same logic", "same ports", "other ports"],
)
def test_a_folder_from_another_model_never_passes(rtl, other, simulator):
    result = cosim(other, rtl=rtl, simulator=simulator)
    assert not result.passed
    assert "was emitted from another model" in result.failure


def test_an_edit_that_shows_on_one_input_in_a_million_is_caught(tmp_path):
    emit(MODEL, tmp_path, stages=0)
    edit(tmp_path, r"module madaline\(", "module inner(")
    with (tmp_path / "madaline.v").open("a") as file:
        file.write(
            "module madaline(input [19:0] x, output [1:0] y);\nwire [1:0] z;\ninner core(x, z);\n"
        )
        file.write("assign y = z ^ (x == 20'h5a5a5);\nendmodule\n")
    assert "packed fields are 0x5a5a5" in cosim(MODEL, rtl=tmp_path).failure

    edit(tmp_path, r"z \^ .*;", "z;")
    assert cosim(MODEL, rtl=tmp_path).notes == (
        "The Verilog was edited, so it was also proved: it still equals the model.",
    )
    assert not cosim(MODEL, rtl=tmp_path, simulator="amaranth").passed


@pytest.mark.parametrize("simulator", ["netlist", "icarus"])
@pytest.mark.parametrize("replacement", ["m_axis_tlast;;(", "m_axis_end"], ids=["syntax", "port"])
def test_verilog_that_cannot_be_simulated_fails(rtl, simulator, replacement):
    path = rtl / "madaline.v"
    path.write_text(path.read_text().replace("m_axis_tlast", replacement))
    result = cosim(MODEL, rtl=rtl, simulator=simulator)
    assert (result.passed, result.ran) == (False, "nothing")


def test_a_comment_is_no_edit_and_the_waveform_has_the_ports(rtl, tmp_path):
    edit(rtl, "^", "// Our copyright.\n")
    result = cosim(MODEL, rtl=rtl, waves=tmp_path / "run.vcd")
    assert (result.passed, result.notes) == (True, ())
    waves = (tmp_path / "run.vcd").read_text()
    assert len(re.findall(r"\$var wire 8 \S+ m_axis_tdata \$end", waves)) == 2
    assert f"\n#{10 * result.cycles}\n" in waves


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"simulator": "modelsim"},
            "no simulator 'modelsim': choose from netlist, icarus, verilator, amaranth",
        ),
        ({"rtl": "rtl_out", "bus_width": 8}, "already made: leave out --bus-width"),
        ({"waves": "model.json"}, "ends in .vcd"),
        ({"rows": 0}, "at least 1"),
        ({"simulator": "amaranth", "family": "ice40"}, "cannot run ice40 primitives"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(HwmadError, match=message):
        cosim(random_model((3, 2)), **arguments)


def test_a_missing_simulator_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MissingToolError, match="conda install -c conda-forge verilator"):
        cosim(MODEL, simulator="verilator")
