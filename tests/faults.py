"""Put faults into the text of an emitted core, for the tests and for benchmarks/mutations.py.

Each fault takes the text `verilog` and returns a faulty copy. `manifest` is the core's manifest,
and `rng` is a `random.Random`. A fault raises IndexError if the text has no place for it.
"""

import re
from dataclasses import replace

from hwmad.export.design import code_digest
from hwmad.export.manifest import MANIFEST

# Its group is the right side of an assignment, a further term of a sum, or what is connected to an
# input of a primitive.
_READ = re.compile(
    r"(?m)(?:^  (?:assign|wire) [^=\n]*=|^ +\+ |^ +\w+ <=)(?P<value>.*)$"
    r"|\.(?!O\d?\(|CO|Z\(|S[01]\(|INIT|LUT_|INJECT)\w+\((?P<pin>[^)]*)"
)
_NUMBER = r"(?P<number>(?P<width>\d+)'s?(?P<base>[hd])(?P<digits>[\da-f]+))"
# A name, with the index of one bit as its group if it has one.
_NAME = r"(?<![\w'\\$])[A-Za-z_]\w*(\[\d+\])?(?![\w\[$])"
_SWAP_DISTANCE = 8


def _reads(verilog, pattern):
    """The matches of a pattern in the places where values are read."""
    finder = re.compile(pattern)
    return [
        found
        for line in _READ.finditer(verilog)
        for found in finder.finditer(verilog, *line.span(line.lastgroup))
    ]


def _bit_reads(verilog):
    """The places where a single bit is read."""
    scalars = set(re.findall(r"(?m)^  (?:wire|reg) (\w+)", verilog))
    return [found for found in _reads(verilog, _NAME) if found[1] or found[0] in scalars]


def _replace_match(verilog, found, text, group=0):
    return verilog[: found.start(group)] + text + verilog[found.end(group) :]


def _flip_a_bit(verilog, number, rng):
    width = int(number["width"])
    value = int(number["digits"], 16 if number["base"] == "h" else 10)
    flipped = value ^ (1 << rng.randrange(width))
    sign = "s" if "'s" in number["number"] else ""
    return _replace_match(verilog, number, f"{width}'{sign}h{flipped:x}", group="number")


def change_a_gate(verilog, rng):
    """An inverter disappears, or one of AND, OR and XOR becomes another."""
    gate = rng.choice(_reads(verilog, r"[&|^~]"))
    if gate[0] == "~":
        return _replace_match(verilog, gate, "")
    others = [operator for operator in "&|^" if operator != gate[0]]
    return _replace_match(verilog, gate, rng.choice(others))


def flip_a_lut_bit(verilog, rng):
    """One bit of a primitive's truth table is inverted."""
    tables = list(re.finditer(rf"INIT\d?\({_NUMBER}", verilog))
    return _flip_a_bit(verilog, rng.choice(tables), rng)


def change_a_constant(verilog, rng):
    """One bit of a number in an expression is inverted."""
    return _flip_a_bit(verilog, rng.choice(_reads(verilog, _NUMBER)), rng)


def swap_two_wires(verilog, rng):
    """Two bits that are read close together change places, as after a slip in an index."""
    reads = _bit_reads(verilog)
    index = rng.randrange(len(reads) - _SWAP_DISTANCE)
    first = reads[index]
    following = reads[index + 1 : index + 1 + _SWAP_DISTANCE]
    second = rng.choice([found for found in following if found[0] != first[0]])

    # The later one is replaced first, so that the earlier one's position stays true.
    verilog = _replace_match(verilog, second, first[0])
    return _replace_match(verilog, first, second[0])


def drop_a_register(verilog, rng):
    """One of the pipeline's registers becomes a wire from its input."""
    load = rng.choice(list(re.finditer(r"(?m)^    (\w+_q\d+) <= en \? (.*) : \1;\n", verilog)))
    name, source = load.groups()
    verilog = _replace_match(verilog, load, "")
    verilog = re.sub(rf"(?m)^  reg (.*\b{name}) = .*$", r"  wire \1;", verilog)
    return verilog.replace("endmodule", f"  assign {name} = {source};\nendmodule")


def upset_a_wire_once(verilog, manifest, word, rng):
    """In a combinational core, one bit is read inverted when the input is `word`.

    That need not reach the output.
    """
    read = rng.choice(_bit_reads(verilog))
    is_the_word = f"x == {manifest.input_width}'h{word:x}"
    return _replace_match(verilog, read, f"({read[0]} ^ ({is_the_word}))")


def misread_one_input(verilog, manifest, word, other):
    """A core that takes a sample in one beat mistakes the input `word` for `other`."""
    port, _ = manifest.data_ports
    width = manifest.input_width
    misread = f"{port.name}[{width - 1}:0] == {width}'h{word:x} ? {width}'h{other:x} : {port.name}"
    body = f"wire [{port.width - 1}:0] misread = {misread};"
    return wrapped(verilog, manifest, body, **{port.name: "misread"})


def wrapped(verilog, manifest, body="", **connections):
    """The core inside a module that takes its name, and that also holds the Verilog `body`.

    Each port passes straight through, unless `connections` names another net for it.
    """
    name = manifest.name
    ports = manifest.ports
    header = ", ".join(f"{port.direction} [{port.width - 1}:0] {port.name}" for port in ports)
    pins = ", ".join(f".{port.name}({connections.get(port.name, port.name)})" for port in ports)
    inner = verilog.replace(f"module {name}(", "module inner(")
    return f"{inner}\nmodule {name}({header});\n{body}\n  inner core({pins});\nendmodule\n"


def write_core(folder, manifest, verilog):
    """Write the text and its manifest into `folder`, and return that folder.

    The manifest gets the text's digest, so that only its behaviour can give a fault away.
    """
    folder.mkdir(exist_ok=True)
    (folder / manifest.verilog_file).write_text(verilog)
    (folder / MANIFEST).write_text(replace(manifest, verilog_digest=code_digest(verilog)).to_json())
    return folder
