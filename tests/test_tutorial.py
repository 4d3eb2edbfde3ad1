"""The tutorial and the boards' example as written, with a mock programmer and a simulated board."""

import re
import runpy
import shlex
import sys
from pathlib import Path

from typer.testing import CliRunner

from hwmad.cli import app
from tests.boards import write_program

ROOT = Path(__file__).parents[1]


def blocks(language):
    text = (ROOT / "docs" / "tutorial.md").read_text().replace("/dev/ttyUSB1", "sim")
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_tutorial_goes_from_a_table_to_a_board(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))  # No real programmer can be found.
    write_program(tmp_path, "openFPGALoader")
    labels = []
    for program, *arguments in map(shlex.split, "".join(blocks("sh")).splitlines()):
        if program == "python":
            exec(arguments[1])
        elif program != "pip":
            result = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert (program, result.exit_code) == ("hwmad", 0)
            labels += [result.stdout.split()] * (arguments[0] in ("predict", "run"))
    assert len(labels) == 3 and len(labels[0]) == 178 and labels[0] == labels[1] == labels[2]
    assert (tmp_path / "openFPGALoader.file").read_bytes() == (
        tmp_path / "build" / "top.bin"
    ).read_bytes()
    exec(*blocks("python"))
    assert capsys.readouterr().out == "['0']\n"


def test_the_boards_example_names_three_flowers(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example.py", "upduino", "-o", str(tmp_path)])
    runpy.run_path(str(ROOT / "boards" / "example.py"))
    assert capsys.readouterr().out.endswith("setosa versicolor virginica\n")
    assert re.search(r"set_io tie_high\S* 16", (tmp_path / "top.pcf").read_text())
