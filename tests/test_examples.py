"""The committed core, the bench in sim/, and the examples of docs/integration.md."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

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


@pytest.mark.parametrize("language", ["verilog", "python", "c"])
def test_the_integration_examples_name_the_flower(tmp_path, language):
    page = (ROOT / "docs" / "integration.md").read_text(encoding="utf-8")
    (code,) = re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)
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
