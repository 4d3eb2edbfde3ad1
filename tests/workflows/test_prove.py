"""`prove` on emitted cores, on rewritten ones and on faulty ones."""

import json
import random
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import hwmad
from hwmad.circuit.options import CoreOptions
from hwmad.cli import app
from hwmad.data.encoding import Cut, Encoding
from hwmad.export.checks import recorded_checks
from hwmad.export.design import make_design
from hwmad.fpga.tools import find_tool
from hwmad.verify.proof import equivalence, handshake, parallel, stream
from hwmad.verify.proof.folded import HELD, IMAGE, LEFT_TO_SIMULATION, PARTS, SAME
from tests import faults
from tests.hdl import icarus
from tests.networks import model_of, models, oracle, random_model

SMALL = random_model((10, 8, 7, 3), largest=3, seed=1)
WIDE = random_model((101, 9, 4), seed=2)
RARE = 0x1B3F5A9C0D2E4F6071829304A5


@cache
def core(model, **options):
    design = make_design(model, CoreOptions(**options))
    return design.verilog, design.manifest


@pytest.fixture
def prove(tmp_path):
    """Proves a text, which it first writes into `tmp_path` with its manifest."""

    def prove_text(model, verilog, manifest, **options):
        return hwmad.prove(model, rtl=faults.write_core(tmp_path, manifest, verilog), **options)

    return prove_text


def assert_refuted(model, proof):
    assert proof.verdict == "refuted"
    assert proof.mismatch.wanted == oracle(model, proof.word)[0] != proof.mismatch.actual


@settings(max_examples=8)
@given(
    models(),
    st.sampled_from(["generic", "ice40", "ecp5", "xc7"]),
    st.integers(0, 6),
    st.booleans(),
    st.booleans(),
)
def test_any_emitted_core_is_proved(tmp_path_factory, model, family, stages, scores, narrow):
    folder = tmp_path_factory.mktemp("core")
    bus_width = 8 if narrow and stages else None
    hwmad.emit(model, folder, family=family, stages=stages, scores=scores, bus_width=bus_width)
    assert hwmad.prove(model, rtl=folder, timeout=0).unproved == ()


@pytest.mark.parametrize(
    ("family", "bus_width"), [("generic", 8), ("ice40", 24), ("ecp5", 48), ("xc7", 128)]
)
def test_every_family_is_proved_with_all_the_rules_of_its_stream(prove, family, bus_width):
    proof = prove(WIDE, *core(WIDE, family=family, bus_width=bus_width), timeout=0)
    rules = {
        handshake.STALL,
        stream.ORDER,
        handshake.HOLD,
        handshake.RESET,
        stream.BEATS,
        parallel.KNOWN,
    }
    assert proof.verdict == "proved"
    assert set(proof.proved) == rules | {"the result is the model's for all 2^101 inputs"}


def test_names_and_wrappers_do_not_matter(prove):
    verilog, manifest = core(WIDE, bus_width=8)
    declared = set(re.findall(r"(?m)^  (?:wire|reg) (?:\[\S+ )?(\w+)", verilog))
    inner = declared - {port.name for port in manifest.ports}
    names = {name: f"q{index}" for index, name in enumerate(sorted(inner))}
    renamed = re.sub(r"(?<![\w'\\])\w+", lambda word: names.get(word[0], word[0]), verilog)
    assert prove(WIDE, faults.wrapped(renamed, manifest), manifest).verdict == "proved"


@pytest.mark.parametrize(
    "passes", ["opt -full; techmap; opt", "synth -noabc; abc -g AND,OR,XOR; opt_clean"]
)
def test_a_file_that_yosys_rewrote_is_proved(prove, tmp_path, passes):
    model = random_model((30, 9, 4), largest=3)
    verilog, manifest = core(model, bus_width=8)
    (tmp_path / "old.v").write_text(verilog)
    find_tool("yosys").run(
        "-q", "-p", f"read_verilog old.v; proc; {passes}; write_verilog new.v", folder=tmp_path
    )
    assert prove(model, (tmp_path / "new.v").read_text(), manifest).verdict == "proved"


@pytest.mark.parametrize(
    ("mutate", "family"),
    [
        (faults.change_a_gate, "generic"),
        (faults.change_a_constant, "generic"),
        (faults.flip_a_lut_bit, "xc7"),
        (faults.swap_two_wires, "ice40"),
        (faults.drop_a_register, "ecp5"),
    ],
)
def test_verdicts_on_mutants_agree_with_icarus_on_every_input(prove, tmp_path, mutate, family):
    """Icarus reads the file itself. cosim's default simulator would share the proof's reader."""
    verilog, manifest = core(SMALL, family=family, stages=2)
    rng = random.Random(0)
    verdicts = set()
    for _ in range(3):
        verdict = prove(SMALL, mutate(verilog, rng), manifest).verdict
        if verdict != "unknown":
            simulation = hwmad.cosim(SMALL, rtl=tmp_path, simulator="icarus")
            assert simulation.generated_rows >= 2**SMALL.encoding.width
            assert simulation.passed == (verdict == "proved")
            assert (simulation.mismatch is not None) == (verdict == "refuted")
        verdicts.add(verdict)
    assert "refuted" in verdicts


@pytest.mark.parametrize("stages", [0, 3])
def test_a_fault_on_one_input_of_2_to_the_101_is_found(prove, stages):
    verilog, manifest = core(WIDE, stages=stages)
    other = next(
        word
        for word in (RARE * k % 2**101 for k in range(99))
        if oracle(WIDE, word)[0] != oracle(WIDE, RARE)[0]
    )
    proof = prove(WIDE, faults.misread_one_input(verilog, manifest, RARE, other), manifest)
    assert_refuted(WIDE, proof)
    assert proof.word % 2**101 == RARE


def test_padding_bits_are_inputs_too(prove):
    verilog, manifest = core(WIDE, stages=3)
    word = (5 << 101) | RARE
    body = f"wire [103:0] d = s_axis_tdata == 104'h{word:x} ? ~s_axis_tdata : s_axis_tdata;"
    proof = prove(WIDE, faults.wrapped(verilog, manifest, body, s_axis_tdata="d"), manifest)
    assert_refuted(WIDE, proof)
    assert proof.word == word


# One fault shows on a single input. Another shows only after 2^40 clocks, which no simulation sees.
RARELY = f"s_axis_tdata == 104'h{RARE:x}"
LATE = "reg [39:0] age = 0; always @(posedge clk) age <= age + 1; wire late = &age;"


@pytest.mark.parametrize(
    ("port", "body", "verdict", "rule"),
    [
        ("s_axis_tvalid", f"wire t = s_axis_tvalid & !({RARELY});", "refuted", stream.ORDER),
        ("s_axis_tlast", f"wire t = s_axis_tlast ^ ({RARELY});", "refuted", stream.ORDER),
        ("m_axis_tready", "wire t = 1;", "refuted", handshake.HOLD),
        ("rst", "wire t = 0;", "refuted", handshake.RESET),
        ("m_axis_tready", f"{LATE} wire t = m_axis_tready | late;", "unknown", handshake.HOLD),
        ("s_axis_tvalid", f"{LATE} wire t = s_axis_tvalid | late;", "unknown", stream.ORDER),
        (
            "m_axis_tdata",
            f"{LATE} wire [7:0] t; assign m_axis_tdata = t ^ late;",
            "unknown",
            handshake.HOLD,
        ),
        (
            "m_axis_tdata",
            "wire [7:0] t; assign m_axis_tdata = {1'bz, t[6:0]};",
            "refuted",
            parallel.KNOWN,
        ),
    ],
)
def test_a_broken_rule_is_named(prove, port, body, verdict, rule):
    verilog, manifest = core(WIDE, stages=3)
    proof = prove(WIDE, faults.wrapped(verilog, manifest, body, **{port: "t"}), manifest)
    assert proof.verdict == verdict
    assert rule in proof.unproved


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("reg valid2 = 1'h0", "reg valid2 = 1'h1", handshake.RESET),
        ("beat = 4'h0", "beat = 4'h1", handshake.RESET),
        ("(framing_error |", "(1'h0 |", stream.BEATS),
        ("take = s_axis_tvalid & s_axis_tready", "take = s_axis_tvalid", handshake.STALL),
    ],
)
def test_faults_inside_the_shell(prove, old, new, rule):
    verilog, manifest = core(WIDE, bus_width=8)
    assert old in verilog
    assert rule in prove(WIDE, verilog.replace(old, new), manifest).unproved


@pytest.mark.parametrize("lie", [{"latency": 2}, {"latency": 4}, {"scores": True}, {"beats": 2}])
def test_the_manifest_is_not_trusted(prove, lie):
    verilog, manifest = core(WIDE, stages=3)
    assert prove(WIDE, verilog, replace(manifest, **lie)).verdict != "proved"


def test_an_extra_port_or_a_directive_leaves_it_unknown(prove):
    verilog, manifest = core(WIDE, stages=0)
    extra = faults.wrapped(verilog, manifest).replace(
        "module madaline(", "module madaline(input debug, "
    )
    proof = prove(WIDE, extra, manifest)
    assert "input debug has 1 bits, and should have none" in proof.unproved[0]

    hidden = prove(WIDE, f"`ifndef SYNTHESIS\n`endif\n{verilog}", manifest)
    assert (hidden.verdict, hidden.proved) == ("unknown", ())
    assert "line 1 has a compiler directive" in hidden.unproved[0]


def test_a_faulty_plan_is_not_proved_though_the_file_matches_it(prove, monkeypatch):
    other = changed(SMALL, 1, 3)
    verilog, manifest = core(other, stages=0)
    circuit = parallel.circuit_of(other, manifest)
    monkeypatch.setattr(parallel, "circuit_of", lambda *_: circuit)
    proof = prove(SMALL, verilog, manifest)
    assert_refuted(SMALL, proof)
    assert "plan is at fault" in proof.unproved[0]


def changed(model, layer, unit):
    """The model with one unit's largest weight negated."""
    layers = [(layer.weights.copy(), layer.biases) for layer in model.integer.layers]
    weights = layers[layer][0][unit]
    weights[np.abs(weights).argmax()] *= -1
    return model_of(*layers, readout="argmax")


DEEP = random_model((40, 16, 12, 6), seed=3)


@pytest.mark.parametrize(
    ("layer", "unit", "scores"), [(0, 5, False), (1, 3, False), (2, 1, False), (2, 4, True)]
)
def test_the_first_wrong_unit_is_named(prove, layer, unit, scores):
    proof = prove(DEEP, *core(changed(DEEP, layer, unit), stages=0, scores=scores))
    assert proof.where == f"layer {layer + 1}, unit {unit}"


def test_an_inverted_unit_is_named_and_not_its_readers(prove):
    layers = [(layer.weights.copy(), layer.biases) for layer in DEEP.integer.layers]
    layers[1][0][:, 7] *= -1
    proof = prove(DEEP, *core(model_of(*layers, readout="argmax"), family="ice40"))
    assert_refuted(DEEP, proof)
    assert proof.where == "layer 1, unit 7"


def test_a_folded_core_is_never_called_proved(prove):
    verilog, manifest = core(SMALL, fold=20)
    proof = prove(SMALL, faults.wrapped(verilog, manifest), manifest)
    assert proof.verdict == "unknown"
    assert proof.proved == (SAME, IMAGE, PARTS, HELD)
    assert proof.unproved == LEFT_TO_SIMULATION

    proof = prove(SMALL, *core(changed(SMALL, 1, 3), fold=20))
    assert_refuted(SMALL, proof)
    assert proof.unproved[:2] == (SAME, IMAGE)

    ignores_ready = faults.wrapped(verilog, manifest, m_axis_tready="1'b1")
    assert HELD in prove(SMALL, ignores_ready, manifest).unproved


def test_the_command_and_its_exit_status(tmp_path):
    hwmad.save_model(SMALL, tmp_path / "model.json")
    command = ["prove", str(tmp_path / "model.json")]
    verilog, manifest = core(SMALL, stages=0)

    def run(text, *options):
        folder = faults.write_core(tmp_path, manifest, text)
        return CliRunner().invoke(app, [*command, "--rtl", str(folder), *options])

    default = CliRunner().invoke(app, command)
    assert (default.exit_code, default.stdout.split()[0]) == (0, "proved:")
    assert json.loads(run(verilog, "--json").stdout)["verdict"] == "proved"
    assert [check.outcome for check in recorded_checks(tmp_path / "madaline.v")] == ["passed"]
    refuted = run(
        faults.wrapped(verilog, manifest, "wire [1:0] t; assign y = t ^ (x == 10'h2a5);", y="t")
    )
    assert refuted.exit_code == 1
    assert "input: 0x2a5" in refuted.stdout
    with pytest.raises(
        hwmad.HwmadError, match=r"emitted from another model \(the model takes 101 bits"
    ):
        hwmad.prove(WIDE, rtl=tmp_path)
    assert run(f"`define A\n{verilog}").exit_code == 3


def test_another_models_files_are_not_proved_though_the_weights_are_the_same(tmp_path):
    renamed = replace(SMALL, classes=("a", "b", "c"))
    hwmad.emit(renamed, tmp_path / "other")
    with pytest.raises(hwmad.HwmadError, match=r"manifest\.json was emitted from another model"):
        hwmad.prove(SMALL, rtl=tmp_path / "other")
    for name in ("madaline.h", "madaline.md"):
        hwmad.emit(SMALL, tmp_path / "own", force=True)
        (tmp_path / "own" / name).write_bytes((tmp_path / "other" / name).read_bytes())
        with pytest.raises(hwmad.HwmadError, match=f"{name} was emitted from another model"):
            hwmad.prove(SMALL, rtl=tmp_path / "own")


def test_a_small_core_written_by_hand_is_decided_by_trying_every_input(prove, monkeypatch):
    monkeypatch.setattr(equivalence, "satisfy", None)  # Any use of the solver now fails.
    model = random_model((12, 9, 1), largest=5, readout="sign")
    table = sum(oracle(model, word)[0] << word for word in range(2**12))

    def written(table):
        verilog = (
            f"module madaline(input [11:0] x, output y); assign y = 4096'h{table:x} >> x; endmodule"
        )
        return prove(model, verilog, core(model, stages=0)[1], timeout=0)

    assert written(table).verdict == "proved"
    assert written(table ^ (1 << 2749)).word == 2749


def test_only_a_core_with_a_bus_width_is_said_to_assemble_beats(prove):
    assert not any("framing_error" in claim for claim in prove(SMALL, *core(SMALL)).proved)


def test_a_result_that_is_offered_in_a_reset_is_refuted(prove):
    verilog, manifest = core(SMALL)
    body = """wire t; reg refused = 0; always @(posedge clk) refused <= t & ~m_axis_tready;
        assign m_axis_tvalid = t | rst & refused;"""
    proof = prove(SMALL, faults.wrapped(verilog, manifest, body, m_axis_tvalid="t"), manifest)
    assert proof.verdict == "refuted"
    assert proof.mismatch.port == "m_axis_tvalid"
    assert handshake.RESET in proof.unproved


@pytest.mark.parametrize("options", [{"stages": 0}, {"bus_width": 8}, {"bus_width": 65536}])
def test_a_sample_of_more_bits_than_a_signal_can_have(options, tmp_path):
    """Its cuts read bits at both ends, and on both sides of each seam in the Verilog's input."""
    fields = tuple(hwmad.Field(f"f{index}", 50) for index in range(1400))
    cuts = tuple(Cut(index, ">=", 2**49 + 1) for index in (0, 655, 1299, 1300, 1310, 1399))
    model = replace(random_model((6, 3)), encoding=Encoding(fields, cuts))
    hwmad.emit(model, tmp_path, **options)
    assert hwmad.prove(model, rtl=tmp_path).verdict == "proved"
    if "stages" in options:
        assert "PASS" in icarus(tmp_path, "madaline_tb.v", "madaline.v").stdout
