"""`prove` on scanning cores: right ones are proved, and each verdict holds in Icarus."""

import random
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import Phase, given, settings

import hwmad
from hwmad.circuit.options import CoreOptions
from hwmad.export.design import Design, make_design
from tests.faults import wrapped, write_core
from tests.gateware.test_scanning import (
    contract,
    cores,
    in_icarus,
    long_delays,
    one_channel,
    traffic,
)
from tests.scan_faults import FAULTS, last_output
from tests.scans import random_scan

DESIGNS = {
    "serial": (random_scan((24,), classes=6), {"family": "xc7"}),
    "overlap": (random_scan((12,), 3, seed=1), {"family": "ice40", "scores": True}),
    "video": (random_scan((4, 5), seed=2), {"style": "plain", "framing": "video"}),
    "plain overlap": (random_scan((8,), 2, seed=3), {"style": "plain"}),
    "rings": (long_delays(), {"family": "ice40"}),
}
SMALL_DESIGNS = ["serial", "overlap", "video", "plain overlap"]


@cache
def design_of(name):
    model, options = DESIGNS[name]
    return model, make_design(model, CoreOptions(**options))


def prove_text(folder, model, design, verilog):
    return hwmad.prove(model, rtl=write_core(folder, design.manifest, verilog), timeout=10)


def check_verdict(folder, model, design, verilog):
    """Prove an edited core, and hold the verdict against Icarus and the gateware's own oracle."""
    manifest = design.manifest
    proof = prove_text(folder, model, design, verilog)
    if proof.verdict == "refuted":
        mismatch = proof.mismatch
        assert last_output(folder, manifest, proof.stream, mismatch.port) == mismatch.actual
        write_core(folder, manifest, design.verilog)
        assert last_output(folder, manifest, proof.stream, mismatch.port) == mismatch.wanted
    elif proof.verdict == "proved":
        video = bool(manifest.framing)
        sent = traffic(model, 100 * model.scan.samples, video=video)
        seen = in_icarus(folder, model, Design(manifest=manifest, verilog=verilog), sent)
        assert seen == contract(model, manifest.output, manifest.latency, sent, video=video)
    return proof


@settings(max_examples=20, phases=[Phase.generate])
@given(cores())
def test_every_kind_of_core_is_proved(core):
    model, options = core
    design = make_design(model, CoreOptions(**options))
    with TemporaryDirectory() as folder:
        proof = prove_text(Path(folder), model, design, design.verilog)
    assert (proof.verdict, proof.unproved) == ("proved", ())


@pytest.mark.parametrize("hop", [16, 8])
@pytest.mark.parametrize("style", ["small", "plain"])
def test_classes_with_equal_or_constant_counts_are_proved(tmp_path, hop, style):
    model = one_channel(16, hop, [0, 8], [[4, 4], [4, 4], [0, 0], [-1, -7]], [3, 4, 1, 0])
    hwmad.emit(model, tmp_path, style=style, scores=True)
    assert hwmad.prove(model, rtl=tmp_path).verdict == "proved"


@pytest.mark.parametrize("name", SMALL_DESIGNS)
def test_each_verdict_on_a_faulty_core_holds_in_icarus(tmp_path, name):
    model, design = design_of(name)
    rng = random.Random(name)
    mutants = []
    for fault in FAULTS.values():
        with suppress(IndexError):  # The text has no place for this kind of fault.
            mutants.append(fault(design.verilog, rng))
    verdicts = [check_verdict(tmp_path, model, design, text).verdict for text in mutants]
    assert verdicts.count("refuted") >= 5


def test_a_ring_is_proved_only_as_it_was_emitted(tmp_path):
    model, design = design_of("rings")
    proof = prove_text(tmp_path, model, design, design.verilog)
    assert proof.verdict == "proved"
    assert "each memory is a delay line" in proof.proved

    written = re.search(r"(\w+)\[([a-z]\w+)\] <=", design.verilog)
    same_address = re.sub(
        rf"<= {written[1]}\[\w+\]", f"<= {written[1]}[{written[2]}]", design.verilog
    )
    assert prove_text(tmp_path, model, design, same_address).verdict != "proved"

    uninitialized = re.sub(rf" +{written[1]}\[3\] = .*\n", "", design.verilog)
    assert "can hold an x" in prove_text(tmp_path, model, design, uninitialized).unproved[0]


def test_a_fault_in_one_rare_state_is_refuted(tmp_path):
    model, design = design_of("serial")
    body = """
        reg [4:0] idle = 5'd0;
        always @(posedge clk) if (rst) idle <= 5'd0;
          else if (s_axis_tready) idle <= s_axis_tvalid ? 5'd0 : idle + 5'd1;
        wire ends = s_axis_tlast | (idle == 5'd31 & s_axis_tvalid);
    """
    verilog = wrapped(design.verilog, design.manifest, body, s_axis_tlast="ends")
    assert check_verdict(tmp_path, model, design, verilog).verdict == "refuted"


def test_a_sample_that_is_misread_once_is_not_proved(tmp_path):
    model, design = design_of("rings")
    body = "wire [47:0] misread = s_axis_tdata ^ {48{s_axis_tdata[39:0] == 40'h123456789}};"
    verilog = wrapped(design.verilog, design.manifest, body, s_axis_tdata="misread")
    proof = prove_text(tmp_path, model, design, verilog)
    assert proof.verdict == "unknown"
    assert proof.unproved[0].startswith("each tap holds")


def test_names_and_the_manifest_are_not_relied_on(tmp_path):
    model, design = design_of("overlap")
    renamed = re.sub(r"\b(sum|cut|tap|window|scan|count|total)", r"n_\1", design.verilog)
    assert prove_text(tmp_path, model, design, renamed).verdict == "proved"

    late = replace(design, manifest=replace(design.manifest, latency=design.manifest.latency + 1))
    assert prove_text(tmp_path, model, late, design.verilog).verdict == "refuted"
