"""`prove` on the plain style, whose sums are checked as linear identities."""

import random
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import hwmad
from hwmad.circuit.options import CoreOptions
from hwmad.cli import app
from hwmad.export.design import make_design
from hwmad.verify.netlist.netlist import parse_netlist
from hwmad.verify.netlist.sums import SumGraph
from hwmad.verify.proof.parallel import prove_plain
from tests import faults
from tests.circuit.models import level_model
from tests.networks import model_of, models, oracle, random_model

IRIS = hwmad.load_model(Path(__file__).parents[2] / "rtl_out" / "example" / "model.json")
WIDE = random_model((101, 9, 4), seed=2)


def plain(model, **options):
    design = make_design(model, CoreOptions(style="plain", **options))
    return design.verilog, design.manifest


def is_proved_by_sums(model, verilog, manifest):
    """Without the fallback to gates, which can decide a small core whatever its sums are."""
    netlist = parse_netlist(verilog.encode(), graph=SumGraph())
    return prove_plain(model, manifest, netlist) is not None


@settings(max_examples=20)
@given(models(), st.integers(0, 7), st.booleans(), st.booleans())
def test_any_plain_core_is_proved_by_its_sums(model, stages, scores, narrow):
    bus_width = 8 if narrow and stages else None
    assert is_proved_by_sums(
        model, *plain(model, stages=stages, scores=scores, bus_width=bus_width)
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_sum_with_several_thresholds_is_written_once_and_proved(seed):
    model = level_model((6, 4, 3), thresholds=5, weights=(-2, 1, 3), seed=seed)
    verilog, manifest = plain(model, stages=seed)
    assert len(re.findall(r"\(cut0(_q\d)? \?", verilog)) == 4
    assert is_proved_by_sums(model, verilog, manifest)


def test_the_command_proves_a_plain_core_in_memory_or_on_disk(tmp_path):
    hwmad.save_model(WIDE, tmp_path / "model.json")

    def run(command, *options):
        return CliRunner().invoke(app, [command, str(tmp_path / "model.json"), *map(str, options)])

    assert run("emit", "--style", "plain", "--bus-width", 16, "-o", tmp_path).exit_code == 0
    assert run("prove", "--rtl", tmp_path, "--timeout", 0).stdout.count("  shown: ") == 7
    assert "as emitted with --style plain" in run("prove", "--style", "plain").stdout
    assert run("cosim", "--style", "plain").exit_code == 0
    with pytest.raises(hwmad.HwmadError, match="already made: leave out --style"):
        hwmad.prove(WIDE, rtl=tmp_path, style="plain")


def test_terms_may_change_places_and_a_cut_may_be_written_another_way():
    verilog, manifest = plain(IRIS)
    reordered = re.sub(r"(\n +\+ \(.*\))(\n +\+ \(.*\))", r"\2\1", verilog)
    rewritten = reordered.replace("sepal_length >= 8'd208", "8'd207 < sepal_length")
    assert verilog != reordered != rewritten
    assert is_proved_by_sums(IRIS, rewritten, manifest)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(cut2 ? 5'sd2 : -5'sd2)", "(cut2 ? -5'sd2 : 5'sd2)"),
        ("(cut15 ? -5'sd2 : 5'sd2)", "(cut15 ? -5'sd2 : -5'sd2)"),
        ("layer1_unit3_sum = -5'sd1", "layer1_unit3_sum = 5'sd3"),
        ("wire signed [4:0] score0 =", "wire signed [3:0] score0 ="),
        ("~layer1_unit0_sum[4]", "~layer1_unit0_sum[3]"),
        ("petal_width >= 7'd56", "petal_width > 7'd56"),
        ("score2_q2 > argmax", "score2_q2 >= argmax"),
        ("reg signed [4:0] score1_q2", "reg [4:0] score1_q2"),
    ],
    ids=["weight", "half a weight", "bias", "width", "sign bit", "cut", "tie", "signedness"],
)
def test_an_edit_is_refuted(tmp_path, old, new):
    verilog, manifest = plain(IRIS, scores=True)
    assert old in verilog
    proof = hwmad.prove(IRIS, rtl=faults.write_core(tmp_path, manifest, verilog.replace(old, new)))
    assert proof.verdict == "refuted"
    assert proof.mismatch.wanted % 4 == oracle(IRIS, proof.word)[0]


def test_a_part_that_overflows_on_one_value_in_65536_is_never_proved(tmp_path):
    model = model_of(([[1] * 64], [0]))
    verilog, manifest = plain(model, stages=0)
    narrowed = verilog.replace("layer1_unit0_part1[5]", "layer1_unit0_part1[4]")
    assert not is_proved_by_sums(model, narrowed, manifest)
    folder = faults.write_core(tmp_path, manifest, narrowed)
    assert hwmad.prove(model, rtl=folder, timeout=5).verdict == "refuted"


@pytest.mark.parametrize(
    "mutate", [faults.change_a_constant, faults.swap_two_wires, faults.drop_a_register]
)
def test_a_mutant_whose_sums_are_proved_is_right_on_every_input_in_icarus(tmp_path, mutate):
    model = random_model((9, 5, 3), largest=3, seed=1)
    verilog, manifest = plain(model, bus_width=8)
    rng = random.Random(0)
    verdicts = []
    for _ in range(6):
        mutant = mutate(verilog, rng)
        verdicts.append(is_proved_by_sums(model, mutant, manifest))
        if verdicts[-1]:
            folder = faults.write_core(tmp_path, manifest, mutant)
            assert hwmad.cosim(model, rtl=folder, simulator="icarus").passed
    assert not all(verdicts)


def test_stored_beats_that_depend_on_a_sum_of_the_beat_counter_are_not_proved():
    """The two stored copies of that bit differ, though they come from one expression."""
    verilog, manifest = plain(IRIS, bus_width=8)
    added = """wire [1:0] ahead = beat + 2'd1; reg [1:0] seen = 0;
        always @(posedge clk) if (take) seen <= {seen[0], ahead[0]};
        wire cut0 = (seen[0] ^ seen[1]) ^ (sepal_length >= 8'd208);"""
    edited = verilog.replace("wire cut0 = sepal_length >= 8'd208;", added)
    assert edited != verilog
    assert not is_proved_by_sums(IRIS, edited, manifest)
