"""Run Verilog in Icarus with benches of the tests' own, which share nothing with hwmad's."""

import subprocess

import pytest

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
