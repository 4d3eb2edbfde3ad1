import json
import subprocess
import sys
from dataclasses import fields

import pytest

from hwmad import HwmadError, Layer, Model, Network, emit, read_manifest, save_model
from hwmad.circuit.options import CoreOptions
from hwmad.data.encoding import Encoding
from hwmad.export.folder import write_generated
from tests.networks import random_model
from tests.scans import random_scan

MODEL = random_model((12, 4, 3))


def hwmad(folder, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "hwmad", *arguments], cwd=folder, capture_output=True, text=True
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_command_writes_the_contracts_ports_and_labels_its_estimate(tmp_path):
    save_model(MODEL, tmp_path / "model.json")
    done = hwmad(
        tmp_path, "emit", "model.json", "--name", "tiny", "--stages", "5", "--bus-width", "8"
    )
    assert done.returncode == 0, done.stderr
    assert "AXI4-Stream, with a latency of 5 clocks" in done.stdout
    assert "It can take a sample every 2 clocks" in done.stdout
    assert "A sample is 12 bits on s_axis_tdata, sent in 2 beats of 8 bits" in done.stdout
    assert "Estimate for the whole core (generic): " in done.stdout
    manifest = json.loads((tmp_path / "rtl_out" / "manifest.json").read_text())
    streams = [
        f"{side}_axis_t{signal}" for side in "sm" for signal in ("data", "valid", "ready", "last")
    ]
    assert [port["name"] for port in manifest["ports"]] == ["clk", "rst", *streams, "framing_error"]
    assert (manifest["latency"], manifest["classes"]) == (5, ["0", "1", "2"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model.json", "--name", "end"], "'end' is not a legal module name"),
        (["cut.json"], "cut.json"),
        (["absent.json"], "absent.json"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_no_output(tmp_path, arguments, message):
    save_model(MODEL, tmp_path / "model.json")
    (tmp_path / "cut.json").write_text((tmp_path / "model.json").read_text()[:200])
    done = hwmad(tmp_path, "emit", *arguments, "-o", "out")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_model_with_only_real_weights_is_sent_to_quantize(tmp_path):
    real = Model(Encoding.of_bits(2), (), real=Network((Layer([[0.5, 1.0]], [0.0]),), "sign"))
    with pytest.raises(HwmadError, match="run `hwmad quantize`"):
        emit(real, tmp_path)


def test_emitting_again_replaces_only_its_own_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    emitted = emit(MODEL, tmp_path)
    emit(MODEL, tmp_path, stages=0)
    assert [port.name for port in read_manifest(tmp_path).ports] == ["x", "y"]
    assert (tmp_path / "notes.txt").read_text() == "mine"

    emitted.verilog.write_text("// my edit")
    before = contents(tmp_path)
    with pytest.raises(
        HwmadError, match=r"madaline\.v was changed after hwmad wrote it, and would be lost"
    ):
        emit(MODEL, tmp_path)
    assert contents(tmp_path) == before
    assert emit(MODEL, tmp_path, force=True).manifest == emitted.manifest


def test_a_users_file_of_the_same_name_stops_all_writing(tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    with pytest.raises(HwmadError, match=r"manifest\.json was not written by hwmad"):
        write_generated(tmp_path, {"core.v": "", "manifest.json": "[]"})
    assert contents(tmp_path) == {"manifest.json": b"{}"}
    with pytest.raises(HwmadError, match="it is a file"):
        write_generated(tmp_path / "manifest.json", {"core.v": ""})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "Give a folder that `hwmad emit` wrote"),
        ('{"name": "a', "truncated"),
        ("{}", "missing required field"),
    ],
)
def test_a_damaged_manifest_is_named(tmp_path, text, message):
    if text:
        (tmp_path / "manifest.json").write_text(text)
    with pytest.raises(HwmadError, match=message):
        read_manifest(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "../core"}, "not a legal module name"),
        ({"family": "max10"}, "there is no family 'max10'"),
        ({"bus_width": 12}, "multiple of 8"),
    ],
)
def test_a_manifest_with_illegal_options_is_refused(tmp_path, change, message):
    emit(MODEL, tmp_path)
    path = tmp_path / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(HwmadError, match=f"is not a core's manifest .*{message}"):
        read_manifest(tmp_path)


def test_the_manifest_records_every_option_of_a_core(tmp_path):
    chosen = {
        "name": "tiny",
        "family": "ice40",
        "stages": 2,
        "bus_width": 8,
        "scores": True,
        "fold": 9,
        "style": "small",
    }
    assert [*chosen, "framing"] == [option.name for option in fields(CoreOptions)]
    emit(MODEL, tmp_path, **chosen)
    assert read_manifest(tmp_path).options == CoreOptions(**chosen)
    assert list(json.loads((tmp_path / "manifest.json").read_text()))[:8] == ["format", *chosen]

    # Only a scanning core has a framing.
    emit(random_scan((4, 5)), tmp_path / "video", framing="video")
    assert read_manifest(tmp_path / "video").options.framing == "video"


def test_doctor_says_how_to_install_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = hwmad(tmp_path, "doctor", "--json")
    findings = {finding["name"]: finding for finding in json.loads(done.stdout)}
    assert done.returncode == 0
    assert findings["netlist"]["found"] and findings["yosys"]["found"]
    assert "apt-get install iverilog" in findings["icarus"]["remedy"]
