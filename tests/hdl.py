"""Run Verilog in Icarus with benches of the tests' own, which share nothing with hwmad's."""

import subprocess
from collections import defaultdict

import pytest
from vcd.reader import TokenKind, tokenize

from hwmad.fpga.cell_models import CELL_MODEL_DEFINES, cell_models
from hwmad.verify.simulators.table import SIMULATORS

needs_verilator = pytest.mark.skipif(
    SIMULATORS["verilator"].missing() is not None, reason="needs Verilator 5.036"
)


def icarus(folder, *files, standard="2012"):
    """Compile `files` in `folder` to this Verilog `standard`, and return the finished simulation.

    A warning from the compiler is an error.
    """
    built = subprocess.run(
        ["iverilog", f"-g{standard}", "-o", "bench.vvp", *files],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert (built.returncode, built.stderr) == (0, "")
    return subprocess.run(
        ["vvp", "-n", "bench.vvp"], cwd=folder, capture_output=True, text=True, timeout=300
    )


def evaluate(folder, design, words):
    """What the combinational `design` gives for each of the input `words`, run in `folder`."""
    x, y = design.manifest.ports
    steps = "".join(f'x = {x.width}\'h{word:x}; #1 $display("%h", y);\n' for word in words)
    (folder / "core.v").write_text(design.verilog)
    (folder / "bench.v").write_text(
        f"module bench; reg [{x.width - 1}:0] x; wire [{y.width - 1}:0] y;\n"
        f"{design.manifest.name} core(x, y);\ninitial begin\n{steps}end\nendmodule\n"
    )
    return [int(line, 16) for line in icarus(folder, "bench.v", "core.v").stdout.split()]


def lint(folder, manifest):
    """All that Verilator objects to in the core that has this `manifest`, in `folder`."""
    command = ["verilator", "--lint-only", "-Wall"]
    for library in cell_models(manifest.family, folder):
        waiver = f'`verilator_config\nlint_off -file "{library.parent}/*"\n'
        (folder / "models.vlt").write_text(waiver)
        command += ["models.vlt", "-v", library, f"-I{library.parent}", "-Wno-SPECIFYIGN"]
        command += ["--timescale", "1ps/1ps", *(f"-D{macro}" for macro in CELL_MODEL_DEFINES)]
    linted = subprocess.run(
        [*command, manifest.verilog_file], cwd=folder, capture_output=True, text=True
    )
    return linted.stderr or ("failed" if linted.returncode else "")


def read_waves(path, cycles):
    """For each scope and name, its value in each cycle, or None where it is unknown."""
    names = {}
    changes = defaultdict(dict)
    scope = time = None
    with path.open("rb") as file:
        for token in tokenize(file):
            if token.kind is TokenKind.SCOPE:
                scope = token.scope.ident
            elif token.kind is TokenKind.VAR:
                names[token.var.id_code] = scope, token.var.reference
            elif token.kind is TokenKind.CHANGE_TIME:
                time = token.time_change
            elif token.kind in (TokenKind.CHANGE_SCALAR, TokenKind.CHANGE_VECTOR):
                code, value = token.data
                changes[code][time] = None if "x" in str(value) else int(value)

    waves = defaultdict(dict)
    for code, (scope, name) in names.items():
        values = [None]
        for cycle in range(cycles):
            values.append(changes[code].get(10 * cycle, values[-1]))
        waves[scope][name] = values[1:]
    return waves
