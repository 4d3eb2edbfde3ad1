"""The frame of an emitted Verilog module: its header, its ports and its lint waivers."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from hwmad.export.interfaces import interface_attributes

# Why each of Verilator's rules is waived.
_REASONS = {
    "UNUSED": "some of these are read in slices, or are named only to be seen in a waveform",
    "PROCASSINIT": "registers have a power-up value, so that no output is ever unknown",
    "WIDTH": "a shifted table keeps only its lowest bit, and short operands are to be extended",
}


class Line(NamedTuple):
    """A line of Verilog, and the lint rules that must be waived for it."""

    text: str
    waivers: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ModuleText:
    """A Verilog module that has no name yet.

    Attributes
    ----------
    ports
        The declaration of each port, in order, by its name.
    body
        All that follows those.
    """

    ports: dict[str, Line]
    body: str

    def named(self, name: str) -> str:
        """The whole text of the module `name`."""
        attributes = interface_attributes(list(self.ports))
        declarations = [
            Line("\n".join([*attributes.get(port, ()), line.text]), line.waivers)
            for port, line in self.ports.items()
        ]

        # A net must not hide its module's name.
        body = self.body if name in self.ports else rename_net(self.body, name)

        # An escaped name must end with a blank.
        spelled = [f"  {port} " if port.startswith("\\") else f"  {port}" for port in self.ports]
        port_list = ",\n".join(spelled)
        return (
            f"module {name}(\n{port_list}\n);\n{with_waivers(declarations)}\n\n{body}\nendmodule\n"
        )


def rename_net(body: str, net: str, taken: Iterable[str] = ()) -> str:
    """The text `body` with another name for `net`, which is none of the names `taken`."""
    others = " ".join([body, *taken])
    new_name = f"{net}_net"
    while new_name in others:
        new_name += "_"

    # The pattern checks the character before the name only after matching the name. That lets the
    # search skip quickly through a large file.
    whole_name = rf"{net}(?<=[ {{~\[(]{net})(?![\w$])"

    def renamed(found: re.Match[str]) -> str:
        before = body[body.rfind("\n", 0, found.start()) + 1 : found.start()]
        is_comment = before.lstrip().startswith(("//", "/*"))
        return net if is_comment else new_name

    return re.sub(whole_name, renamed, body)


def with_waivers(lines: Sequence[Line]) -> str:
    """The text of `lines`. Those that need the same waivers are gathered inside one set of them."""
    text = []
    by_waivers = sorted(lines, key=lambda line: line.waivers)
    for rules, group in groupby(by_waivers, key=lambda line: line.waivers):
        for rule in rules:
            text.append(f"  // Lint waiver: {_REASONS[rule]}.")
            text.append(f"  /* verilator lint_off {rule} */")
        text += [line.text for line in group]
        text += [f"  /* verilator lint_on {rule} */" for rule in rules]
    return "\n".join(text)


def declaration(kind: str, name: str, width: int = 1, *, signed: bool = False) -> str:
    """As in `wire signed [7:0] name`, where `kind` is "wire". It has no semicolon."""
    sign = " signed" if signed else ""
    bits = f" [{width - 1}:0]" if width > 1 else ""
    return f"{kind}{sign}{bits} {name}"


def select(name: str, whole_width: int, offset: int, width: int = 1) -> str:
    """The `width` bits from `offset` upward of the net `name`, which has `whole_width` bits."""
    if width == whole_width:
        return name  # A net of one bit is a scalar, which takes no select.
    return f"{name}[{offset + width - 1}:{offset}]" if width > 1 else f"{name}[{offset}]"


def concatenation(parts: Sequence[str]) -> str:
    """The `parts` side by side, with the first of them lowest."""
    return parts[0] if len(parts) == 1 else "{" + ", ".join(reversed(parts)) + "}"


def clocked_block(enable: str, loads: Iterable[tuple[str, str]]) -> list[str]:
    """The lines that load registers on each clock with `enable`. `loads` has (register, value)."""
    # With `if`, Yosys would take time that grows with the registers times the size of the design.
    assignments = [f"    {name} <= {enable} ? {value} : {name};" for name, value in loads]
    return ["  always @(posedge clk) begin", *assignments, "  end"] if assignments else []
