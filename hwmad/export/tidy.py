"""Make the module that Yosys writes fit for a user's design: ports in order, no dead wires, and lint waivers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

_NAME = r"\\\S+|(?<![\w$'.])[A-Za-z_][\w$]*"
_USE = re.compile(rf"({_NAME})(?![\w$])( ?\[)?")
_DECLARATION = re.compile(rf"  (input|output|wire|reg) (?:signed )?(?:\[\d+:\d+\] )?({_NAME})")
_ASSIGNMENT = re.compile(rf"  assign ({_NAME})[^=]*= ")
_ARITHMETIC = re.compile(r"  assign .* (?:[-+*<>!]|[=!<>]=|<<|>>>?) ")

Waivers = tuple[str, ...]
_REASONS = {
    "UNUSED": "these are read in slices, if at all, and the network need not depend on every bit",
    "PROCASSINIT": "registers have a power-up value, so that no output is ever unknown",
    "WIDTH": "a table shifted by its inputs keeps only its lowest bit, and short operands are meant to be extended",
}


def tidy(text: str, name: str, ports: list[str]) -> str:
    """`text` holds the one module `name`. Its ports come out in the order of `ports`, and then any others."""
    header, _, body = text[text.index("\nmodule ") : text.rindex("endmodule")].partition(");\n")
    listed = {port.strip("\\"): port for port in re.findall(_NAME, header.partition("(")[2])}
    ports = [listed.pop(port) for port in ports] + list(listed.values())
    if name not in ports:
        body = re.sub(
            rf"{name}(?<=[ {{~\[(]{name})(?![\w$])", f"{name}_net", body
        )  # A net must not hide its module.

    declared: dict[str, dict[str, str]] = defaultdict(dict)
    statements = []
    for line in body.splitlines():
        if match := _DECLARATION.match(line):
            declared[match[1]][match[2]] = line
        else:
            statements.append(line)
    directions = declared["input"] | declared["output"]
    wires = {net: line for net, line in declared["wire"].items() if net not in directions}
    statements, whole_reads = _live(statements, list(declared["output"]), wires)

    def with_waivers(net: str, line: str) -> tuple[Waivers, str]:
        return ("UNUSED",) * (whole_reads.get(net, 0) < 1) + ("PROCASSINIT",) * (
            " = " in line
        ), line

    nets = declared["reg"] | {net: line for net, line in wires.items() if net in whole_reads}
    sections = [
        [with_waivers(port, directions[port]) for port in ports],
        [with_waivers(net, line) for net, line in nets.items()],
        [(("WIDTH",) * bool(_ARITHMETIC.match(line)), line) for line in statements],
    ]
    # An escaped name ends at a blank.
    opening = ",\n".join(f"  {port} " if port.startswith("\\") else f"  {port}" for port in ports)
    body = "\n\n".join("\n".join(_waived(section)) for section in sections if section)
    return f"module {name}(\n{opening}\n);\n{body}\nendmodule\n"


def _live(
    statements: list[str], outputs: list[str], wires: Iterable[str]
) -> tuple[list[str], dict[str, int]]:
    """Drop the assignments that nothing reads. For each net that is left, count how often it is read as a whole."""
    targets = [_ASSIGNMENT.match(line) for line in statements]
    drivers = defaultdict(list)
    pending = list(outputs)
    for line, target in zip(statements, targets, strict=True):
        if target:
            drivers[target[1]].append(line[target.end() :])
        else:
            pending.append(re.sub(r"^ *\S+ +<= ", "", line))
    # A wire that is never assigned hangs on a primitive's output, and that mention of it is no read.
    reads = {net: -1 for net in wires if net not in drivers}
    while pending:
        for net, index in _USE.findall(pending.pop()):
            reads[net] = reads.get(net, 0) + (not index)
            pending += drivers.pop(net, ())
    return [
        line
        for line, target in zip(statements, targets, strict=True)
        if not target or target[1] in reads
    ], reads


def _waived(entries: list[tuple[Waivers, str]]) -> Iterator[str]:
    """The lines, with those that need the same waivers gathered between them."""
    for rules, group in groupby(sorted(entries, key=itemgetter(0)), key=itemgetter(0)):
        for rule in rules:
            yield f"  // Lint waiver: {_REASONS[rule]}.\n  /* verilator lint_off {rule} */"
        yield from (line for _, line in group)
        yield from (f"  /* verilator lint_on {rule} */" for rule in rules)
