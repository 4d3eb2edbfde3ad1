"""What `prove` accepts as Verilog, held against Icarus.

The environment variable HWMAD_EDITS sets how many random edits of each kind are tried.
"""

import os
import random
import subprocess
from collections import Counter

import pytest

import hwmad
from hwmad.verify.netlist.subset import subset_fault
from tests import verilog_grammar
from tests.networks import model_of

MODEL = model_of(([[1, 1, -1], [1, -1, 1]], [0, 0]))
EDITS = int(os.environ.get("HWMAD_EDITS", 40))


def passes_in_icarus(folder):
    """Whether the emitted bench passes. Its wanted results come from the software model."""
    command = "iverilog -g2012 -o bench madaline_tb.v madaline.v && exec vvp -n bench"
    try:
        done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, timeout=20)
    except subprocess.TimeoutExpired:  # A simulation that hangs has failed.
        return False
    return "PASS" in done.stdout.decode()


def verdict_on(folder, verilog):
    (folder / "madaline.v").write_bytes(verilog.encode())
    try:
        return hwmad.prove(MODEL, rtl=folder, timeout=0).verdict
    except hwmad.HwmadError:
        return "unreadable"


@pytest.mark.parametrize(
    ("edit", "stages", "seed"),
    [(verilog_grammar.edit_combinational, 0, seed) for seed in range(3)]
    + [(verilog_grammar.edit_stream, 2, 0)],
)
def test_no_edit_that_fails_in_icarus_is_proved(edit, stages, seed, tmp_path):
    verilog = hwmad.emit(MODEL, tmp_path, stages=stages).verilog.read_text()
    rng = random.Random(seed)
    verdicts = Counter()
    false_proofs = []
    for _ in range(EDITS):
        edited, body = edit(verilog, rng)
        verdict = verdict_on(tmp_path, edited)
        verdicts[verdict] += 1
        if verdict == "proved" and not passes_in_icarus(tmp_path):
            false_proofs.append(body)
    print(dict(verdicts))
    assert false_proofs == []
    # The test would be empty if the edits were all accepted, or all refused.
    assert verdicts["proved"] > EDITS / 20
    assert verdicts["unknown"] > EDITS / 20


@pytest.mark.parametrize(
    "body",
    [
        "reg k; always @* k = 0; assign o = a | k;",
        "tri #(12) n = a; assign o = n;",
        "function f(input v); f = a; endfunction assign o = f(1'b0);",
        "(* init = 1'b0 *) wire k; assign o = a ^ k;",
        "reg p, q; always @* begin q = p; p = a; end assign o = q;",
        "assign o = a + 2'bx0;",
        "wire k; assign o = a + {k, 1'b0};",
        "wire k; assign o = a & ({1'b0, k} < 2'd2);",
        "assign o = a & ({1'b0, x[3]} < 2'd2);",
    ],
)
def test_what_only_yosys_gets_right_passes_neither_prove_nor_cosim(body, tmp_path):
    verilog = hwmad.emit(MODEL, tmp_path, stages=0).verilog.read_text()
    assert verdict_on(tmp_path, verilog_grammar.with_edit(verilog, body)) == "unknown"
    assert not passes_in_icarus(tmp_path)
    assert not hwmad.cosim(MODEL, rtl=tmp_path).passed


def test_a_pragma_is_seen_though_comments_are_no_edit(tmp_path):
    path = hwmad.emit(MODEL, tmp_path, stages=0).verilog
    path.write_text(f"// synthesis translate_off\n// synthesis translate_on\n{path.read_text()}")
    assert "line 1 has a pragma" in hwmad.cosim(MODEL, rtl=tmp_path).failure


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("always @(a[0]) r <= &a;", "an always block that is not on one rising edge"),
        ("always @(posedge clk) r = a[0];", "a blocking assignment"),
        ("and (y, a[0], a[1]);", "a primitive instantiation"),
        ("assign y = a[0], inner.w = 0;", "a scoped name"),
        ("assign #3 y = a[0];", "a delay"),
        ("`ifdef SYNTHESIS", "a compiler directive"),
        ("`timescale 1ns/1ps", "a compiler directive"),
        ('`include "other.v"', "a compiler directive"),
        ("// synthesis translate_off", "a pragma"),
        ("assign y = a[0] === 1'b1;", "a case equality"),
        ("assign y = a[r];", "a select whose index is not a plain number"),
        ("assign y = a[2];", "a fault (cannot refer to element 2"),
        ("assign y = (a + 1) >> 32;", "the number 1 with no width"),
        ("reg q;", "a reg with no initial value"),
        ("reg w [0:1];", "a memory"),
        ("LUT1 l(.I0(a[0]), .I0(a[1]), .O(y));", "a port or a parameter that is given twice"),
        ("LUT2 #(.INIT(2'sb10)) l(.I0(a[0]), .I1(a[1]), .O(y));", "a parameter that is not"),
    ],
)
def test_the_fault_and_its_line_are_named(body, fault):
    header = "module top(input clk, input [1:0] a, output y); reg r = 0; // 温度"
    text = f"{header}\n{body}\nendmodule"
    assert subset_fault(text.encode()).startswith(f"line 2 has {fault}")


def test_a_core_may_be_named_like_a_pragma(tmp_path):
    hwmad.emit(MODEL, tmp_path, name="cadence")
    assert hwmad.prove(MODEL, rtl=tmp_path).verdict == "proved"


def test_the_usual_directives_may_stand_above_a_module():
    text = b"`timescale 1ns / 1ps // Why not\r\n`default_nettype none\nmodule m; endmodule"
    assert subset_fault(text) is None
