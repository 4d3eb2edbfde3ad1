"""The tutorial and the boards' example as written, with a mock programmer and a simulated board."""

import json
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

from typer.testing import CliRunner

from hwmad.cli import app
from tests.boards import write_program
from tests.hdl import read_waves

ROOT = Path(__file__).parents[1]


TO_A_BOARD, XOR = (ROOT / "docs" / "tutorial.md").read_text().split("## Inside a network")


def blocks(language, text=TO_A_BOARD):
    return re.findall(f"```{language}\n(.*?)```", text.replace("/dev/ttyUSB1", "sim"), re.DOTALL)


def run_commands(text):
    """Run the shell's lines in `text`, and give the name and the output of each of hwmad's."""
    for program, *arguments in map(shlex.split, "".join(blocks("sh", text)).splitlines()):
        if program == "python":
            subprocess.run([sys.executable, *arguments], check=True)
        elif program != "pip":
            result = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert (program, result.exit_code) == ("hwmad", 0)
            yield arguments[0], result.stdout


def test_the_tutorial_goes_from_a_table_to_a_board(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))  # No real programmer can be found.
    write_program(tmp_path, "openFPGALoader")
    outputs = list(run_commands(TO_A_BOARD))
    labels = [output.split() for command, output in outputs if command in ("predict", "run")]
    assert len(labels) == 3 and len(labels[0]) == 178 and labels[0] == labels[1] == labels[2]
    assert (tmp_path / "openFPGALoader.file").read_bytes() == (
        tmp_path / "build" / "top.bin"
    ).read_bytes()
    exec(*blocks("python"))
    assert capsys.readouterr().out == "['0']\n"


def test_xor_has_the_weights_the_verilog_and_the_waves_that_are_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outputs = dict(run_commands(XOR))
    assert outputs["check"].endswith("Passed\n") and outputs["prove"].startswith("proved")
    first_layer = json.loads(Path("real.json").read_text())["real"][0]
    first_unit = (*first_layer["weights"][0], first_layer["biases"][0])
    assert "{:.2f} and {:.2f}, with a bias\nof {:.2f}".format(*first_unit) in XOR
    assert blocks("json", XOR)[0] in Path("xor.json").read_text()
    assert blocks("verilog", XOR)[0] in Path("xor/madaline.v").read_text()

    heading, _, *rows = (line.split("|")[1:-1] for line in re.findall(r"(?m)^\|.*", XOR))
    waves = read_waves(Path("xor.vcd"), cycles=4)
    for name, *values in zip(heading, *rows, strict=True):
        shown = (waves["model"] | waves["madaline"])[name.strip(" `")]
        assert shown == [int(value) % 8 for value in values]


def test_the_boards_example_names_three_flowers(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example.py", "upduino", "-o", str(tmp_path)])
    runpy.run_path(str(ROOT / "boards" / "example.py"))
    assert capsys.readouterr().out.endswith("setosa versicolor virginica\n")
    assert re.search(r"set_io tie_high\S* 16", (tmp_path / "top.pcf").read_text())


def test_the_stream_tutorial_goes_from_recordings_to_a_board(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "tutorial-stream.md").read_text()
    exec(*blocks("python", page), {})
    outputs = dict(run_commands(page))
    assert outputs["predict"] == outputs["run"] == blocks("text", page)[0]
