"""Seeded faults in the text of an emitted core. `chance` is a `random.Random`."""

import re
from dataclasses import replace

from hwmad.export.design import code_digest
from hwmad.export.manifest import MANIFEST

# The right side of an assignment, or an input of a primitive.
_READ = re.compile(
    r"(?m)^(?:  assign [^=]*=| +\.(?!O\d?\(|CO|Z\(|S[01]\(|INIT|LUT_|INJECT)\w+\()(.*)$"
)
_NUMBER = r"(?P<number>(?P<width>\d+)'(?P<base>[hd])(?P<digits>[\da-f]+))"


def _reads(verilog, pattern):
    finder = re.compile(pattern)
    return [
        found
        for line in _READ.finditer(verilog)
        for found in finder.finditer(verilog, *line.span(1))
    ]


def _wires(verilog):
    """The places where a single bit is read."""
    scalars = set(re.findall(r"(?m)^  (?:wire|reg) (\w+)", verilog))
    names = _reads(verilog, r"(?<![\w'\\$])[A-Za-z_]\w*(\[\d+\])?(?![\w\[$])")
    return [found for found in names if found[1] or found[0] in scalars]


def _put(verilog, found, text, group=0):
    return verilog[: found.start(group)] + text + verilog[found.end(group) :]


def _flip_a_bit(verilog, found, chance):
    width, value = int(found["width"]), int(found["digits"], 16 if found["base"] == "h" else 10)
    return _put(verilog, found, f"{width}'h{value ^ 1 << chance.randrange(width):x}", "number")


def change_a_gate(verilog, chance):
    found = chance.choice(_reads(verilog, r"[&|^~]"))
    return _put(
        verilog,
        found,
        "" if found[0] == "~" else chance.choice([op for op in "&|^" if op != found[0]]),
    )


def flip_a_lut_bit(verilog, chance):
    return _flip_a_bit(
        verilog, chance.choice(list(re.finditer(rf"INIT\d?\({_NUMBER}", verilog))), chance
    )


def change_a_constant(verilog, chance):
    return _flip_a_bit(verilog, chance.choice(_reads(verilog, _NUMBER)), chance)


def swap_two_wires(verilog, chance):
    """The two are read close together, as a slip of an index would have them."""
    wires = _wires(verilog)
    first = chance.randrange(len(wires) - 8)
    one = wires[first]
    other = chance.choice([found for found in wires[first + 1 : first + 9] if found[0] != one[0]])
    return _put(_put(verilog, other, one[0]), one, other[0])


def drop_a_register(verilog, chance):
    """It becomes a wire from its input."""
    registers = set(re.findall(r"(?m)^ +(\w+) <= ", verilog))
    loads = [
        found for found in re.finditer(r"= \w+ \? (.*) : (\w+);", verilog) if found[2] in registers
    ]
    source, name = chance.choice(loads).groups()
    verilog = re.sub(
        rf"always @\(posedge clk\)\s+{name} <= .*;", lambda _: f"assign {name} = {source};", verilog
    )
    return re.sub(rf"(?m)^  reg (\S+ )?{name}\b.*$", rf"  wire \1{name};", verilog)


def upset_a_wire_once(verilog, manifest, word, chance):
    """In a combinational core, one bit is read inverted when the input is `word`. That need not reach the output."""
    found = chance.choice(_wires(verilog))
    return _put(verilog, found, f"({found[0]} ^ (x == {manifest.input_width}'h{word:x}))")


def misread_one_input(verilog, manifest, word, other):
    """A core of one beat takes the input `word` for `other`."""
    port, width = manifest.data_ports[0], manifest.input_width
    misread = f"{port.name}[{width - 1}:0] == {width}'h{word:x} ? {width}'h{other:x} : {port.name}"
    return wrapped(
        verilog,
        manifest,
        f"wire [{port.width - 1}:0] misread = {misread};",
        **{port.name: "misread"},
    )


def wrapped(verilog, manifest, body="", **connections):
    """The core inside a module that takes its name. A port passes through, unless `connections` names a net for it."""
    name, ports = manifest.name, manifest.ports
    header = ", ".join(f"{port.direction} [{port.width - 1}:0] {port.name}" for port in ports)
    pins = ", ".join(f".{port.name}({connections.get(port.name, port.name)})" for port in ports)
    inner = verilog.replace(f"module {name}(", "module inner(")
    return f"{inner}\nmodule {name}({header});\n{body}\n  inner core({pins});\nendmodule\n"


def write_core(folder, manifest, verilog):
    """The manifest vouches for the text, so that nothing but its behaviour can give a fault away."""
    folder.mkdir(exist_ok=True)
    (folder / manifest.verilog_file).write_text(verilog)
    (folder / MANIFEST).write_text(replace(manifest, verilog_digest=code_digest(verilog)).to_json())
    return folder
