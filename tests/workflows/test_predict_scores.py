"""`predict --scores`, against simulated cores, and what the datasheet says of the scores."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import hwmad
from hwmad.cli import app
from hwmad.learning.problems import cube
from hwmad.model.layer import Layer
from hwmad.model.network import Network
from tests.hdl import icarus
from tests.networks import model_of, random_model
from tests.scans import FIELDS, random_scan, random_windows

BITS = (cube(5) > 0).astype(int)
LONE_SIGN = replace(random_model((5, 4, 1), largest=3, readout="sign"), classes=("no", "yes"))


def simulated_scores(folder, model, words):
    """The scores in each result that the emitted core gives for these `words`, in Icarus."""
    manifest = hwmad.emit(model, folder, scores=True).manifest
    sample, result = manifest.data_ports
    steps = "".join(f"x = {word}; @(negedge clk);\n" for word in words)
    layout = manifest.output
    offsets = range(layout.decision_width, layout.width, layout.score_width)
    scores = ', " ", '.join(f"$signed(y[{start} +: {layout.score_width}])" for start in offsets)
    (folder / "top.v").write_text(
        f"""module top;
          reg clk = 0, rst = 1, offered = 0;
          reg [{sample.width - 1}:0] x = 0;
          wire [{result.width - 1}:0] y;
          wire valid;
          madaline core(.clk(clk), .rst(rst), .s_axis_tdata(x), .s_axis_tvalid(offered),
            .s_axis_tlast(1'b0), .m_axis_tdata(y), .m_axis_tvalid(valid), .m_axis_tready(1'b1));
          always #1 clk = !clk;
          always @(posedge clk) if (valid) $display({scores});
          initial begin
            #4 rst = 0; #5 @(negedge clk) offered = 1;
            {steps} offered = 0;
            #{2 * manifest.latency + 4} $finish(0);
          end
        endmodule"""
    )
    lines = icarus(folder, "top.v", "madaline.v").stdout.splitlines()
    return [[int(score) for score in line.split()] for line in lines]


def printed(folder, model, *options):
    hwmad.save_model(model, folder / "model.json")
    np.savez(folder / "rows.npz", x_test=BITS[:, : len(model.encoding.fields)])
    arguments = ["predict", str(folder / "model.json"), str(folder / "rows.npz"), *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (random_model((5, 6, 3), largest=3), ["0", "1", "2"]),
        (random_model((5, 4, 2), largest=3, readout="sign"), ["0", "1"]),
        (LONE_SIGN, ["yes"]),
    ],
    ids=["argmax", "signs", "one sign"],
)
def test_a_tables_scores_are_the_cores(model, names, tmp_path):
    header, *rows = csv.reader(printed(tmp_path, model, "--scores").splitlines())
    assert header == ["label", *(f"score_{name}" for name in names)]
    assert [row[0] for row in rows] == printed(tmp_path, model).split()
    expected = simulated_scores(tmp_path / "rtl", model, hwmad.encode(model, BITS).words)
    assert [list(map(int, row[1:])) for row in rows] == expected
    assert json.loads(printed(tmp_path, model, "--scores", "--json"))["scores"] == expected
    assert "scores" not in printed(tmp_path, model, "--json")
    # The datasheet says that each score moves in steps of 2.
    assert not (np.diff(expected, axis=0) % 2).any()


@pytest.mark.parametrize("hop", [12, 3])
def test_a_streams_scores_are_the_cores(hop, tmp_path):
    model = random_scan((12,), hop)
    samples = random_windows(FIELDS, (96,), 1)[0]
    np.savetxt(tmp_path / "log.csv", samples, "%d", ",", header="a,b", comments="")
    scores = hwmad.predict(model, tmp_path / "log.csv", scores=True).scores
    # `encode` gives window after window, and with no overlap that is the stream itself.
    whole = replace(model, scan=replace(model.scan, hop=12))
    words = hwmad.encode(whole, tmp_path / "log.csv").words
    assert scores.tolist() == simulated_scores(tmp_path / "rtl", model, words)


def test_real_weights_give_real_sums(tmp_path):
    real = Network((Layer(np.array([[0.5, -0.125]]), np.array([0.25])),), "sign")
    model = replace(model_of(([[1, 1]], [0])), integer=None, real=real)
    scores = hwmad.predict(model, [[1, 0], [0, 1]], scores=True).scores
    assert scores.tolist() == [[0.875], [-0.375]]
    assert '"1",0.875' in printed(tmp_path, model, "--scores").splitlines()


@pytest.mark.parametrize(
    ("label", "cell"),
    [
        ("007", '"007"'),
        ("-1", '"-1"'),
        ('a,"b"\nc', r'"a,""b""\nc"'),
        ("=1+1", '"\'=1+1"'),
        ("-1+A1", '"\'-1+A1"'),
        ("\t@x", '"\'\t@x"'),
    ],
)
def test_a_label_stays_text(label, cell, tmp_path):
    model = replace(model_of(([[0], [0]], [1, 0]), readout="argmax"), classes=(label, "other"))
    header, first, *_ = printed(tmp_path, model, "--scores").splitlines()
    assert first == f"{cell},1,0"
    assert len(next(csv.reader([header]))) == 3


def test_the_datasheet_says_how_to_move_the_threshold(tmp_path):
    def datasheet(model, **options):
        manifest = hwmad.emit(model, tmp_path, **options).manifest
        return (tmp_path / "madaline.md").read_text(), manifest.output.score_width

    text, _ = datasheet(random_model((5, 2)))
    assert "Emit it with `--scores`" in text and "0 for class 0, and of 1 for class 1." in text
    assert "A class between them" not in text
    text, width = datasheet(random_model((5, 3)), scores=True)
    assert f"signed, and {width + 1} bits wide" in text and "A class between them" in text
    assert "The built-in decision is a threshold of 0." in datasheet(LONE_SIGN)[0]
