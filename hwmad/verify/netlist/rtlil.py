"""Have Yosys elaborate Verilog, and parse its RTLIL.

Yosys's JSON would not do: it merges the two sides of an assignment, which hides its direction and a second driver.
"""

import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from hwmad.builtin_yosys import run_builtin_yosys
from hwmad.errors import HwmadError

# Nothing is optimized, since optimizing gives x whatever value suits it.
_SCRIPT = "read_verilog -noblackbox -noopt core.v; proc -noopt -norom; attrmap -remove src; write_rtlil -readable"


class UnreadableVerilogError(HwmadError):
    """Yosys cannot parse or elaborate the file."""


class UnsupportedVerilogError(HwmadError):
    """The file is Verilog, but no two-valued netlist on one clock describes it for certain."""

    def __str__(self) -> str:
        return f"the Verilog cannot be read as a plain netlist: {self.args[0]}"


@dataclass
class RtlilCell:
    """`ports` hold signals as lists of RTLIL tokens."""

    kind: str
    parameters: dict[str, str] = field(default_factory=dict)
    ports: dict[str, list[str]] = field(default_factory=dict)

    def number(self, name: str) -> int:
        """A parameter's value. One that is left out is 0."""
        text = self.parameters.get(name, "0")
        if not re.fullmatch(r"\d+('s?[01]+)?", text):
            raise UnsupportedVerilogError(
                f"parameter {name} of a {self.kind} is {text}, which is not a plain number"
            )
        return int(text.rpartition("'")[2].lstrip("s"), 2 if "'" in text else 10)


@dataclass
class RtlilModule:
    """`ports` gives each port's name and direction by its position, from 1. `memories` gives width, size and offset."""

    widths: dict[str, int] = field(default_factory=dict)
    initial: dict[str, str] = field(default_factory=dict)
    ports: dict[int, tuple[str, str]] = field(default_factory=dict)
    memories: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    cells: list[RtlilCell] = field(default_factory=list)
    assignments: list[list[str]] = field(default_factory=list)


def read_modules(verilog: bytes) -> dict[str, RtlilModule]:
    """Every module in the text. Names of modules, cell kinds, ports and parameters lose their backslash."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "core.v").write_bytes(verilog)
        done = run_builtin_yosys(_SCRIPT, Path(folder))
        if done.returncode:
            reason = (
                done.stderr.strip()
                .rpartition("\n")[2]
                .replace("core.v:", "line ")
                .replace("ERROR: ", "")
            )
            raise UnreadableVerilogError(
                f"Yosys cannot read the Verilog ({reason}): run `hwmad emit` again"
            )
        return _parse(done.stdout)


def _parse(text: str) -> dict[str, RtlilModule]:
    modules: dict[str, RtlilModule] = {}
    module, cell, initial = RtlilModule(), None, None
    for line in text.split("\n"):
        keyword, *words = line.strip(" ").split(" ")
        if keyword == "connect":
            if cell:
                cell.ports[words[0].removeprefix("\\")] = words[1:]
            else:
                module.assignments.append(words)
        elif keyword == "parameter" and cell:
            name, *value = (word for word in words if word != "signed")
            cell.parameters[name.removeprefix("\\")] = " ".join(value)
        elif keyword == "wire":
            module.widths[words[-1]] = _option(words, "width", 1)
            for direction in {"input", "output", "inout"}.intersection(words):
                module.ports[_option(words, direction)] = (words[-1], direction)
            if initial:
                module.initial[words[-1]], initial = initial, None
        elif keyword == "cell":
            cell = RtlilCell(words[0].removeprefix("\\"))
            module.cells.append(cell)
        elif keyword == "end":
            cell = initial = None
        elif keyword == "attribute" and words[0] == "\\init":
            initial = words[1]
        elif keyword == "memory":
            module.memories[words[-1]] = (
                _option(words, "width", 1),
                _option(words, "size"),
                _option(words, "offset"),
            )
        elif keyword == "module":
            module = modules[words[0].removeprefix("\\")] = RtlilModule()
    return modules


def _option(words: list[str], name: str, default: int = 0) -> int:
    return int(words[words.index(name) + 1]) if name in words else default
