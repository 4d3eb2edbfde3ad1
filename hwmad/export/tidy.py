"""Make the module that Yosys writes fit for a user's design.

Its ports are put in order, its dead wires are dropped, and it gets the lint waivers that it needs.
This relies on the layout of Yosys's `write_verilog`: one declaration or assignment on each line.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from hwmad.export.module import Line, ModuleText, rename_net, with_waivers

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
_NAMELESS = re.compile(r"(?<![\w$\\])_\d+_(?![\w$])")
_OPERATOR = re.compile(r"[&|^?~]")


@dataclass(frozen=True, kw_only=True)
class _Body:
    """A module's lines by kind. Each dictionary maps a net's name to the line that declares it."""

    inputs: dict[str, str]
    outputs: dict[str, str]
    registers: dict[str, str]
    wires: dict[str, str]
    statements: list[str]


def tidy(text: str, ports: list[str], *, taken: Collection[str], inline: bool) -> ModuleText:
    """Tidy the only module in `text`.

    Parameters
    ----------
    text
        What Yosys wrote.
    ports
        The ports come out in this order, and then any others.
    taken
        Names that no inner net may keep, in any letter case.
    inline
        Write nameless wires into the lines that read them, where that is safe. It is not for a
        module with memories, whose ports a synthesis tool must be able to recognize.
    """
    module = text[text.index("\nmodule ") : text.rindex("endmodule")]
    header, _, body_text = module.partition(");\n")
    ports = _ordered_ports(header, ports)

    body = _parse_body(body_text)
    taken = {name.lower() for name in taken}
    if clashes := [net for net in body.wires | body.registers if net.lower() in taken]:
        for net in clashes:
            body_text = rename_net(body_text, net, taken)
        body = _parse_body(body_text)
    if inline:
        body = _live(body)[0]  # A dead statement must not count as a wire's reader.
        body = replace(body, statements=_inlined(body.statements))

    body, whole_reads = _live(body)

    def declaration(net: str, line: str) -> Line:
        waivers = []
        if whole_reads.get(net, 0) < 1:
            waivers.append("UNUSED")
        if " = " in line:
            waivers.append("PROCASSINIT")
        return Line(line, tuple(waivers))

    port_lines = body.inputs | body.outputs
    sections = [
        [declaration(net, line) for net, line in (body.registers | body.wires).items()],
        [Line(line, ("WIDTH",) if _ARITHMETIC.match(line) else ()) for line in body.statements],
    ]
    return ModuleText(
        ports={port: declaration(port, port_lines[port]) for port in ports},
        body="\n\n".join(with_waivers(section) for section in sections if section),
    )


def _ordered_ports(header: str, first: Iterable[str]) -> list[str]:
    """The ports as the module's `header` spells them, beginning with those named in `first`."""
    _, _, port_list = header.partition("(")
    spellings = {port.strip("\\"): port for port in re.findall(_NAME, port_list)}
    ordered = [spellings.pop(port) for port in first]
    return ordered + list(spellings.values())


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


def _live(body: _Body) -> tuple[_Body, dict[str, int]]:
    """The body without the wires that nothing reads, and the nets that are left.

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
    wires = {net: line for net, line in body.wires.items() if net in whole_reads}
    return replace(body, wires=wires, statements=live), whole_reads


def _inlined(statements: list[str]) -> list[str]:
    """The statements, with the value of each nameless wire that is read once put in its place.

    The wire's own assignment is then dead. Verilog works an expression out at the width of what is
    around it, so this keeps to copies, multiplexers and bitwise operators, whose operands Amaranth
    makes as wide as their results.
    """
    mentions = Counter(_NAMELESS.findall("\n".join(statements)))
    values = {}
    whole_reads: set[str] = set()
    for line in statements:
        if _ARITHMETIC.match(line):
            continue
        assignment = _ASSIGNMENT.match(line)
        value = line[assignment.end() :] if assignment else line
        whole_reads.update(net for net, bracket in _USE.findall(value) if not bracket)
        if assignment and assignment[0] == f"  assign {assignment['net']} = ":
            values[assignment["net"]] = value.removesuffix(";")

    def in_place(found: re.Match[str]) -> str:
        wire = found[0]
        is_target = found.string[: found.start()] == "  assign "
        if is_target or mentions[wire] != 2 or wire not in values or wire not in whole_reads:
            return wire
        value = _NAMELESS.sub(in_place, values[wire])
        stands_alone = found.string.rpartition("= ")[2].removesuffix(";") == wire
        return value if stands_alone or not _OPERATOR.search(value) else f"({value})"

    return [_NAMELESS.sub(in_place, line) for line in statements]
