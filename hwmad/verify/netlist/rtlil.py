"""Have Yosys elaborate Verilog, and parse the result from RTLIL, Yosys's own text format.

Yosys's JSON would not do. It merges the two sides of an assignment, which hides both the
assignment's direction and any second driver.
"""

import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hwmad.builtin_yosys import run_builtin_yosys
from hwmad.errors import HwmadError

# Nothing is optimized, because the optimizer gives an x whatever value suits it.
_SCRIPT = (
    "read_verilog -noblackbox -noopt core.v; proc -noopt -norom; "
    "attrmap -remove src; write_rtlil -readable"
)
_DIRECTIONS = {"input", "output", "inout"}
_DECIMAL_OR_BINARY = re.compile(r"\d+('s?[01]+)?")


class UnreadableVerilogError(HwmadError):
    """Yosys cannot parse or elaborate the file."""


class UnsupportedVerilogError(HwmadError):
    """The file is Verilog, but no two-valued netlist on one clock describes it for certain."""

    def __str__(self) -> str:
        return f"the Verilog cannot be read as a plain netlist: {self.args[0]}"


@dataclass
class RtlilCell:
    """An instance of one of Yosys's operators, of a primitive or of a module.

    Attributes
    ----------
    kind
        What it is an instance of. Yosys's own kinds start with `$`.
    parameters
        The text of each parameter's value.
    ports
        The signal on each port, as RTLIL tokens.
    """

    kind: str
    parameters: dict[str, str] = field(default_factory=dict)
    ports: dict[str, list[str]] = field(default_factory=dict)

    def number(self, name: str) -> int:
        """The value of the parameter `name`, or 0 if it was left out."""
        text = self.parameters.get(name, "0")
        if not _DECIMAL_OR_BINARY.fullmatch(text):
            raise UnsupportedVerilogError(
                f"parameter {name} of a {self.kind} is {text}, which is not a plain number"
            )
        _, quote, digits = text.partition("'")
        return int(digits.lstrip("s"), 2) if quote else int(text)


class RtlilPort(NamedTuple):
    """A module's port: the name of its `wire`, and its `direction`."""

    wire: str
    direction: str


class RtlilMemory(NamedTuple):
    """A memory has `size` words of `width` bits, and its first word is at address `offset`."""

    width: int
    size: int
    offset: int


@dataclass
class RtlilModule:
    """One elaborated module.

    Attributes
    ----------
    widths
        The width of each wire.
    initial
        The initial value of each wire that has one, as an RTLIL constant.
    ports
        The ports by their position, which counts from 1.
    memories
        The shape of each memory.
    cells
        The instances in the module.
    assignments
        The RTLIL tokens of each assignment: the signal that is driven, and then its driver.
    """

    widths: dict[str, int] = field(default_factory=dict)
    initial: dict[str, str] = field(default_factory=dict)
    ports: dict[int, RtlilPort] = field(default_factory=dict)
    memories: dict[str, RtlilMemory] = field(default_factory=dict)
    cells: list[RtlilCell] = field(default_factory=list)
    assignments: list[list[str]] = field(default_factory=list)

    def add_outputs(self, names: Iterable[str]) -> None:
        """Make an output of each inner wire that has one of these `names` in the source."""
        ports = {port.wire for port in self.ports.values()}
        for wire in (f"\\{name}" for name in names):
            if wire in self.widths and wire not in ports:
                self.ports[len(self.ports) + 1] = RtlilPort(wire, "output")


def read_modules(verilog: bytes) -> dict[str, RtlilModule]:
    """Every module in the text `verilog`, by name.

    RTLIL puts a backslash before each name that comes from the source. Wires and memories keep it.
    Modules, and the kinds, ports and parameters of cells, do not.
    """
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "core.v").write_bytes(verilog)
        yosys = run_builtin_yosys(_SCRIPT, Path(folder))
    if yosys.returncode:
        last_line = yosys.stderr.strip().split("\n")[-1]
        reason = last_line.replace("core.v:", "line ").replace("ERROR: ", "")
        raise UnreadableVerilogError(
            f"Yosys cannot read the Verilog ({reason}): run `hwmad emit` again"
        )
    return _parse(yosys.stdout)


def _parse(text: str) -> dict[str, RtlilModule]:
    """RTLIL has one statement a line. The commonest statements are tested for first."""
    modules: dict[str, RtlilModule] = {}
    module = RtlilModule()
    cell = None  # The cell whose `end` has not come yet.
    initial = None  # An `init` attribute stands before the wire that it belongs to.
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
            wire = words[-1]
            module.widths[wire] = _option(words, "width", default=1)
            for direction in _DIRECTIONS.intersection(words):
                position = _option(words, direction)
                module.ports[position] = RtlilPort(wire, direction)
            if initial:
                module.initial[wire] = initial
                initial = None
        elif keyword == "cell":
            cell = RtlilCell(words[0].removeprefix("\\"))
            module.cells.append(cell)
        elif keyword == "end":
            cell = None
            initial = None
        elif keyword == "attribute" and words[0] == "\\init":
            initial = words[1]
        elif keyword == "memory":
            module.memories[words[-1]] = RtlilMemory(
                width=_option(words, "width", default=1),
                size=_option(words, "size"),
                offset=_option(words, "offset"),
            )
        elif keyword == "module":
            module = RtlilModule()
            modules[words[0].removeprefix("\\")] = module
    return modules


def _option(words: list[str], name: str, default: int = 0) -> int:
    """The number that follows the word `name` in a statement."""
    return int(words[words.index(name) + 1]) if name in words else default
