"""Make the module that Yosys writes fit for a user's design.

Its ports are put in order, its dead wires are dropped, and it gets the lint waivers that it needs.
This relies on the layout of Yosys's `write_verilog`: one declaration or assignment on each line.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

# An escaped identifier, or a plain one that is not the end of a number or a primitive's port.
_NAME = r"\\\S+|(?<![\w$'.])[A-Za-z_][\w$]*"
# A name, and then the bracket that selects some of its bits, if there is one.
_USE = re.compile(rf"({_NAME})(?![\w$])( ?\[)?")
_DECLARATION = re.compile(
    rf"  (?P<kind>input|output|wire|reg) (?:signed )?(?:\[\d+:\d+\] )?(?P<net>{_NAME})"
)
_ASSIGNMENT = re.compile(rf"  assign (?P<net>{_NAME})[^=]*= ")
_REGISTER_TARGET = re.compile(r"^ *\S+ +<= ")
_ARITHMETIC = re.compile(r"  assign .* (?:[-+*<>!]|[=!<>]=|<<|>>>?) ")

# Why each of Verilator's rules is waived.
_REASONS = {
    "UNUSED": "these are read in slices, if at all, and the network need not depend on every bit",
    "PROCASSINIT": "registers have a power-up value, so that no output is ever unknown",
    "WIDTH": (
        "a table shifted by its inputs keeps only its lowest bit, "
        "and short operands are meant to be extended"
    ),
}


class _Line(NamedTuple):
    """A line of Verilog, and the lint rules that must be waived for it."""

    text: str
    waivers: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class _Body:
    """A module's lines by kind. Each dictionary maps a net's name to the line that declares it."""

    inputs: dict[str, str]
    outputs: dict[str, str]
    registers: dict[str, str]
    wires: dict[str, str]
    statements: list[str]


def tidy(text: str, name: str, ports: list[str]) -> str:
    """Tidy the module `name`, which is the only one in `text`.

    Its ports come out in the order of `ports`, and then any others.
    """
    module = text[text.index("\nmodule ") : text.rindex("endmodule")]
    header, _, body_text = module.partition(");\n")
    ports = _ordered_ports(header, ports)
    if name not in ports:
        body_text = _rename_net(body_text, name)  # A net must not hide its module's name.

    body = _parse_body(body_text)
    statements, whole_reads = _live_statements(body)
    live_wires = {net: line for net, line in body.wires.items() if net in whole_reads}

    def declaration(net: str, line: str) -> _Line:
        waivers = []
        if whole_reads.get(net, 0) < 1:
            waivers.append("UNUSED")
        if " = " in line:
            waivers.append("PROCASSINIT")
        return _Line(line, tuple(waivers))

    port_lines = body.inputs | body.outputs
    sections = [
        [declaration(port, port_lines[port]) for port in ports],
        [declaration(net, line) for net, line in (body.registers | live_wires).items()],
        [_Line(line, ("WIDTH",) if _ARITHMETIC.match(line) else ()) for line in statements],
    ]
    tidy_body = "\n\n".join(_with_waivers(section) for section in sections if section)

    # An escaped name must end with a blank.
    port_list = ",\n".join(f"  {port} " if port.startswith("\\") else f"  {port}" for port in ports)
    return f"module {name}(\n{port_list}\n);\n{tidy_body}\nendmodule\n"


def _ordered_ports(header: str, first: Iterable[str]) -> list[str]:
    """The ports as the module's `header` spells them, beginning with those named in `first`."""
    _, _, port_list = header.partition("(")
    spellings = {port.strip("\\"): port for port in re.findall(_NAME, port_list)}
    ordered = [spellings.pop(port) for port in first]
    return ordered + list(spellings.values())


def _rename_net(body: str, net: str) -> str:
    # The pattern checks the character before the name only after matching the name. That lets the
    # search skip quickly through a large file.
    whole_name = rf"{net}(?<=[ {{~\[(]{net})(?![\w$])"
    return re.sub(whole_name, f"{net}_net", body)


def _parse_body(text: str) -> _Body:
    declared: dict[str, dict[str, str]] = defaultdict(dict)
    statements = []
    for line in text.splitlines():
        if match := _DECLARATION.match(line):
            declared[match["kind"]][match["net"]] = line
        else:
            statements.append(line)

    # Yosys declares each port a second time, as a wire.
    ports = declared["input"] | declared["output"]
    return _Body(
        inputs=declared["input"],
        outputs=declared["output"],
        registers=declared["reg"],
        wires={net: line for net, line in declared["wire"].items() if net not in ports},
        statements=statements,
    )


def _live_statements(body: _Body) -> tuple[list[str], dict[str, int]]:
    """The statements without the assignments that nothing reads, and the nets that are left.

    Each of those nets has the number of times that it is read as a whole, rather than in slices.
    """
    # The search begins at the outputs, and at all that the registers and the primitives read.
    pending = list(body.outputs)
    expressions = defaultdict(list)
    assigned_nets: list[str | None] = []
    for line in body.statements:
        if assignment := _ASSIGNMENT.match(line):
            assigned_nets.append(assignment["net"])
            expressions[assignment["net"]].append(line[assignment.end() :])
        else:
            assigned_nets.append(None)
            pending.append(_REGISTER_TARGET.sub("", line))

    # A wire that is never assigned is a primitive's output. The search will meet it in that
    # primitive's connections, which is no read, so its count begins at -1.
    whole_reads = {net: -1 for net in body.wires if net not in expressions}
    while pending:
        for net, bracket in _USE.findall(pending.pop()):
            whole_reads[net] = whole_reads.get(net, 0) + (0 if bracket else 1)
            pending += expressions.pop(net, ())

    live = [
        line
        for line, assigned in zip(body.statements, assigned_nets, strict=True)
        if assigned is None or assigned in whole_reads
    ]
    return live, whole_reads


def _with_waivers(lines: list[_Line]) -> str:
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
