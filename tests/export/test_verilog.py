import itertools
import os
import random
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwmad import Field, Model, cosim, emit, prove, save_model
from hwmad.circuit.options import STYLES, CoreOptions
from hwmad.data.encoding import Cut, Encoding
from hwmad.export.design import make_design
from hwmad.fpga.tools import find_tool
from hwmad.verify.cosim.corners import corner_rows
from tests.hdl import evaluate, icarus, lint, needs_verilator
from tests.networks import model_of, models, oracle, random_model

MODEL = random_model((21, 7, 3), largest=3)


def outputs(folder, model, words, **options):
    return evaluate(folder, make_design(model, CoreOptions(stages=0, **options)), words)


@pytest.mark.parametrize("style", STYLES)
@settings(max_examples=12)
@given(models(), st.booleans())
def test_the_verilog_equals_plain_integer_arithmetic(tmp_path_factory, style, model, scores):
    chance = random.Random(0)
    words = [chance.getrandbits(model.encoding.width) for _ in range(20)]
    words += model.encoding.pack(corner_rows(model)[::-4])
    design = make_design(model, CoreOptions(stages=0, scores=scores, style=style))
    layout = design.manifest.output
    for word, output in zip(
        words, evaluate(tmp_path_factory.mktemp("core"), design, words), strict=True
    ):
        decision, sums = oracle(model, word)
        rest, seen = divmod(output, 2**layout.decision_width)
        assert seen == decision
        for total in sums if scores else ():
            rest, bits = divmod(rest, 2**layout.score_width)
            assert total == bits - 2 * (bits & 2 ** (layout.score_width - 1))
        assert rest == 0


@pytest.mark.parametrize("style", STYLES)
@settings(max_examples=4)
@given(models(), st.integers(1, 6), st.sampled_from([None, 8, 24]), st.booleans())
def test_any_streaming_core_keeps_the_cycle_model(style, model, stages, bus_width, scores):
    assert (
        cosim(model, stages=stages, bus_width=bus_width, scores=scores, style=style).failure is None
    )


def test_a_sum_of_zero_gives_plus_one(tmp_path):
    assert outputs(tmp_path, model_of(([[1, 1]], [0])), [0b00, 0b01, 0b10, 0b11]) == [0, 1, 1, 1]


def test_the_largest_sums_do_not_overflow(tmp_path):
    model = model_of(([[1] * 8, [-128] + [0] * 7], [0, 0]))
    low_first, all_high = outputs(tmp_path, model, [0xFE, 0xFF], scores=True)
    # Two signs, and then two sums of 9 bits.
    assert low_first == 0b11 | (6 << 2) | (128 << 11)
    assert all_high == 0b01 | (8 << 2) | ((-128 % 512) << 11)


def test_a_threshold_out_of_reach_gives_a_constant(tmp_path):
    weights = [[1, 1, 1]] * 4 + [[0, 0, 0]] * 2
    model = model_of((weights, [4, -4, 1000, -1000, 0, -1]))
    assert outputs(tmp_path, model, range(8)) == [0b010101] * 8


def test_signed_fields_are_packed_in_twos_complement(tmp_path):
    encoding = Encoding(
        (Field("a", 4, True), Field("b", 4, True)), (Cut(0, "==", -1), Cut(1, ">=", 0))
    )
    model = Model(encoding, (), integer=model_of(([[1, 0], [0, 1]], [0, 0])).integer)
    assert outputs(tmp_path, model, [0x0F, 0xF0, 0x77, 0x8F]) == [0b11, 0b00, 0b10, 0b01]


@pytest.mark.parametrize("width", [9, 65])
def test_each_bit_reaches_its_own_feature(tmp_path, width):
    identity = [[int(row == column) for column in range(width)] for row in range(width)]
    walking = [1 << bit for bit in range(width)]
    assert outputs(tmp_path, model_of((identity, [0] * width)), walking) == walking


def test_the_argmax_orders_negative_sums_and_gives_a_tie_to_the_lowest(tmp_path):
    # The scores are (-3, -1, -2) and (-1, -3, -4), then (2, 2) and (0, 4).
    assert outputs(
        tmp_path, model_of(([[-1], [1], [1]], [-2, -2, -3]), readout="argmax"), [1, 0]
    ) == [1, 0]
    assert outputs(tmp_path, model_of(([[1], [-1]], [1, 3]), readout="argmax"), [1, 0]) == [0, 1]


@pytest.mark.parametrize("style", STYLES)
def test_one_unit_of_4096_inputs(tmp_path, style):
    words = [0, 2**4096 - 1, 2**2048 - 1, 2**2047 - 1, 2**4096 - 2**2048]
    assert outputs(tmp_path, model_of(([[1] * 4096], [0])), words, style=style) == [0, 1, 1, 0, 1]


@pytest.mark.parametrize("standard", ["2005", "2012"])
def test_no_output_is_unknown_when_the_input_never_changes(tmp_path, standard):
    (tmp_path / "still.v").write_text(make_design(MODEL, CoreOptions(name="still")).verilog)
    (tmp_path / "bench.v").write_text("""
        module bench;
          reg clk = 0, rst = 1;
          wire [7:0] data;
          wire ready, valid, last;
          still core(clk, rst, 24'd0, 1'b1, ready, 1'b0, data, valid, 1'b1, last);
          initial repeat (6) begin
            #1 clk = 1; #1 clk = 0; rst = 0; #1 $display("%b%b%b %0d", ready, valid, last, data);
          end
        endmodule""")
    lines = icarus(tmp_path, "bench.v", "still.v", standard=standard).stdout.splitlines()
    assert not re.search("[xXzZ]", "".join(lines))
    assert lines[3:] == [f"110 {oracle(MODEL, 0)[0]}"] * 3


def test_two_cores_live_in_one_design_in_icarus_and_yosys(tmp_path):
    other = random_model((21, 5, 4), seed=5)
    emit(MODEL, tmp_path, name="a", stages=0)
    emit(other, tmp_path, name="a_logic", stages=0)
    emit(other, tmp_path, name="stream", bus_width=8, scores=True)
    (tmp_path / "bench.v").write_text("""
        module bench;
          wire [1:0] first, second;
          a one(21'h1234a, first);
          a_logic two(21'h1234a, second);
          initial #1 $display("%0d %0d", first, second);
        endmodule""")
    run = icarus(tmp_path, "bench.v", "a.v", "a_logic.v", "stream.v", standard="2005")
    assert run.stdout.split() == [str(oracle(model, 0x1234A)[0]) for model in (MODEL, other)]
    script = "read_verilog a.v a_logic.v stream.v; hierarchy -check; proc; check -assert"
    assert find_tool("yosys").run("-q", "-p", script, folder=tmp_path).strip() == ""


@needs_verilator
@pytest.mark.parametrize(
    "options",
    [
        {"stages": 0},
        {"name": "held"},
        {"bus_width": 8, "scores": True},
        {"fold": 16},
        {"style": "plain", "bus_width": 8, "scores": True},
        *({"family": family} for family in ("ice40", "ecp5", "xc7")),
    ],
    ids=str,
)
def test_verilator_finds_nothing_to_warn_of(tmp_path, options):
    design = make_design(random_model((21, 7, 3), largest=3, density=0.5), CoreOptions(**options))
    (tmp_path / design.manifest.verilog_file).write_text(design.verilog)
    assert lint(tmp_path, design.manifest) == ""

    lines = design.verilog.splitlines()
    waived = [
        (reason, line.split()[3])
        for reason, line in itertools.pairwise(lines)
        if "lint_off" in line
    ]
    assert all(reason.startswith("  // Lint waiver: ") for reason, _ in waived)
    assert sorted(rule for _, rule in waived) == sorted(
        re.findall(r"lint_on (\w+)", design.verilog)
    )


@needs_verilator
@pytest.mark.parametrize("style", STYLES)
@settings(max_examples=10)
@given(models(), st.integers(0, 5), st.booleans())
def test_any_core_passes_lint_and_is_proved(tmp_path_factory, style, model, stages, scores):
    folder = tmp_path_factory.mktemp("core")
    manifest = emit(model, folder, style=style, stages=stages, scores=scores).manifest
    assert lint(folder, manifest) == ""
    assert prove(model, rtl=folder, timeout=0).verdict == "proved"


def test_the_bytes_depend_on_nothing_but_the_model_and_the_options(tmp_path):
    save_model(MODEL, tmp_path / "model.json")
    files = emit(MODEL, tmp_path / "here").files
    other = {"PYTHONHASHSEED": "7", "YOSYS": "/no/such/yosys", "AMARANTH_USE_YOSYS": "system"}
    command = [sys.executable, "-m", "hwmad", "emit", "model.json", "-o", "there"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | other, check=True)
    for name in files:
        text = (tmp_path / "here" / name).read_text()
        assert text == (tmp_path / "there" / name).read_text()
        assert not re.search(r"Yosys \d|\.py\b|site-packages|always @\*", text)
