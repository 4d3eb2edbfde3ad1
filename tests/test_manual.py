"""The README's commands, the Python examples that stand alone, and the manual's links."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from hwmad.cli import app
from hwmad.learning.vibration import vibration_log

ROOT = Path(__file__).parents[1]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("boards/*.md")])


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def test_the_readme_goes_from_a_table_to_a_proof(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "rtl_out" / "example" / "rows.csv", "table.csv")
    # The README's stream is a file that the demo leaves.
    Path("rtl_out/vibration").mkdir(parents=True)
    Path("rtl_out/vibration/train.csv").write_text(vibration_log(12, 512, seed=0))
    for line in re.findall(r"^hwmad (\w+ \S+\.\w+ .*)", text("README.md"), re.MULTILINE):
        result = CliRunner().invoke(app, shlex.split(line, comments=True), catch_exceptions=False)
        assert result.exit_code == 0
    assert result.stdout.startswith("proved")


def test_the_python_example_ends_in_a_proof(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"```python\n(.*?)```", text("docs/commands.md"), re.DOTALL)
    exec(code)
    accuracy, verdict = capsys.readouterr().out.split()
    assert (float(accuracy) > 0.8, verdict) == (True, "proved")


def test_every_command_is_listed():
    names = {command.name or command.callback.__name__ for command in app.registered_commands}
    assert set(re.findall(r"^\| \[?`([a-z]+)\b", text("docs/commands.md"), re.MULTILINE)) == names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_worked_example_prints_and_emits_what_it_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = text("docs/worked-example.md")
    python, printed, verilog = (
        "".join(re.findall(f"```{language}\n(.*?)```", page, re.DOTALL))
        for language in ("python", "text", "verilog")
    )
    exec(python, {})
    assert capsys.readouterr().out == printed
    assert verilog in Path("rtl/madaline.v").read_text()
