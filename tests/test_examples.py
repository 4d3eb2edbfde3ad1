"""The committed core, the bench in sim/, and the examples of docs/integration.md."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hwmad
from tests.hdl import icarus

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "rtl_out" / "example"
ENVIRONMENT = os.environ | {
    "PYTHON": sys.executable,
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}


def test_the_committed_core_is_current(tmp_path):
    subprocess.run([EXAMPLE / "regenerate.sh", tmp_path], env=ENVIRONMENT, check=True)
    stale = [
        path.name
        for path in tmp_path.iterdir()
        if path.read_bytes() != (EXAMPLE / path.name).read_bytes()
    ]
    assert not stale, "run rtl_out/example/regenerate.sh"


def test_the_cocotb_bench_runs_from_a_copy(tmp_path):
    for name in ("Makefile", "bench.py"):
        shutil.copy(ROOT / "sim" / name, tmp_path)
    done = subprocess.run(
        ["make", f"RTL={EXAMPLE}"], cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True
    )
    assert "TESTS=4 PASS=4" in done.stdout, done.stdout + done.stderr


def integration_examples(language):
    page = (ROOT / "docs" / "integration.md").read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def test_the_alarm_example_follows_its_threshold(tmp_path):
    model, rows = EXAMPLE / "model.json", EXAMPLE / "rows.csv"
    core = hwmad.emit(model, tmp_path, name="iris", stages=0, scores=True)
    x, y = core.manifest.ports
    thresholds = (-32, -12, 0, 1, 7)
    steps = "".join(
        f'x = {word}; threshold = {threshold}; #1 $display("%b", alarm);\n'
        for word in hwmad.encode(model, rows).words
        for threshold in thresholds
    )
    (tmp_path / "top.v").write_text(
        f"""{integration_examples("verilog")[1]}
        module top;
          reg [{x.width - 1}:0] x;
          reg signed [{core.manifest.output.score_width}:0] threshold;
          wire [{y.width - 1}:0] y;
          wire [{-(-y.width // 8) * 8 - 1}:0] result = y;
          wire alarm;
          iris core(x, y);
          virginica_alarm example(result, threshold, alarm);
          initial begin {steps} end
        endmodule"""
    )
    printed = icarus(tmp_path, "top.v", "iris.v").stdout.split()
    alarms = (np.array(printed) == "1").reshape(-1, len(thresholds))

    predicted = hwmad.predict(model, rows, scores=True)
    leads = predicted.scores[:, 2] - predicted.scores[:, :2].max(axis=1)
    assert np.array_equal(alarms, leads[:, None] >= thresholds)
    built_in = alarms[:, thresholds.index(1)]
    assert built_in.tolist() == [label == "virginica" for label in predicted.labels]


@pytest.mark.parametrize("language", ["verilog", "python", "c"])
def test_the_integration_examples_name_the_flower(tmp_path, language):
    code = integration_examples(language)[0]
    source = tmp_path / {"verilog": "top.v", "python": "top.py", "c": "main.c"}[language]
    source.write_text(code)
    if language == "verilog":
        assert icarus(tmp_path, source, EXAMPLE / "iris.v").stdout.startswith("class 2\n")
    elif language == "python":
        assert (
            subprocess.check_output([sys.executable, source], cwd=ROOT, text=True) == "virginica\n"
        )
    else:
        subprocess.run(
            ["gcc", "-Wall", "-Werror", f"-I{EXAMPLE}", source, "-o", tmp_path / "main"], check=True
        )
        encode = [
            sys.executable,
            "-m",
            "hwmad",
            "encode",
            EXAMPLE / "model.json",
            EXAMPLE / "rows.csv",
        ]
        word = subprocess.check_output(encode, text=True).split()[-1]
        assert subprocess.check_output([tmp_path / "main"], text=True) == f"{word}\nvirginica\n"
