"""Measure a Verilog module with Yosys and nextpnr, apart from any board. Results are kept by hash."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwmad.cache import cached
from hwmad.files import digest
from hwmad.fpga.report import read_report
from hwmad.fpga.tools import Tool, find_toolchain
from hwmad.progress import Progress, silent
from hwmad.targets import find_target
from hwmad.targets.target import FAST_ABC, Target

_FULLEST = 0.8
"""A network's scattered connections use up a chip's wires before its cells, and then the router hardly ends."""
_PLACING_SECONDS = 1800


@dataclass(frozen=True)
class Measured:
    """`fmax` is in MHz, between registers on every port. It is None where the design was not placed."""

    device: str
    cells: int
    flip_flops: int
    block_rams: int
    fmax: float | None


def measuring_tools(family: str) -> list[Tool]:
    placer = find_target(family).synthesis.placer
    return find_toolchain("yosys", placer) if placer else find_toolchain("yosys")


def measure(
    verilog: str,
    top: str,
    family: str,
    *,
    place: bool = True,
    quick: bool = False,
    progress: Progress = silent,
) -> Measured:
    """`quick` picks ABC's short script. A design is placed only if nextpnr has the family, and it fits the device."""
    target, tools = find_target(family), measuring_tools(family)
    flow, names = target.synthesis, target.resources
    progress("Starting the tools (their first run ever takes about a minute)", None)
    key = digest(
        verilog,
        top,
        repr((flow.script, flow.placer_options, place, quick)),
        *(tool.version() for tool in tools),
    )

    def run() -> Measured:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "design.v").write_text(verilog, encoding="utf-8")
            progress("Synthesising", None)
            script = f"{FAST_ABC * quick}; read_verilog -sv design.v; {flow.script} -top {top}; write_json net.json"
            tools[0].run("-q", "-p", script.removeprefix(";"), folder=folder)
            module = json.loads((folder / "net.json").read_text())["modules"][top]
            if flow.count_cells is None:
                return _by_nextpnr(tools, target, folder, top, module if place else None, progress)
        kinds = [cell["type"] for cell in module["cells"].values()]
        flip_flops, rams = (
            sum(kind.startswith(prefix) for kind in kinds)
            for prefix in (names.flip_flops, names.block_rams)
        )
        return Measured(flow.device, flow.count_cells(module), flip_flops, rams, None)

    return cached("synthesis", key, run)


def _by_nextpnr(
    tools: list[Tool],
    target: Target,
    folder: Path,
    top: str,
    placed: dict[str, Any] | None,
    progress: Progress,
) -> Measured:
    (yosys, nextpnr), flow = tools, target.synthesis
    options = (*flow.placer_options, "--quiet", "--report", "report.json")
    nextpnr.run(*options, "--json", "net.json", "--pack-only", folder=folder)
    size = read_report(folder / "report.json", folder / "net.json", target.resources)
    fmax = None
    if (
        placed
        and size.cells + len(_read_inputs(placed)) < _FULLEST * flow.cells
        and size.block_rams <= flow.block_rams
    ):
        progress("Placing and routing", None)
        (folder / "harness.v").write_text("\n".join(_harness(top, placed)))
        # The core is put back only after synthesis, so that the netlist that was counted is the one that is timed.
        script = (
            f"read_json net.json; design -stash core; design -copy-from core {top}; blackbox {top}; "
            f"read_verilog harness.v; {flow.script} -top {top}_harness; delete ={top}; design -copy-from core {top}; "
            f"flatten; delete {top}; write_json timed.json"
        )
        yosys.run("-q", "-p", script, folder=folder)
        placing = (*options, "--json", "timed.json", "--seed", "1", "--timing-allow-fail")
        with suppress(subprocess.TimeoutExpired):
            nextpnr.run(*placing, folder=folder, timeout=_PLACING_SECONDS)
            fmax = read_report(folder / "report.json", folder / "timed.json", target.resources).fmax
    return Measured(flow.device, size.cells, size.flip_flops, size.block_rams, fmax)


def _read_inputs(module: dict[str, Any]) -> dict[int, int]:
    """A number for each net of an input port that anything reads, apart from the clock."""
    ports = module["ports"]
    read = {
        net
        for cell in module["cells"].values()
        for nets in cell["connections"].values()
        for net in nets
    }
    read.update(
        net for port in ports.values() if port["direction"] == "output" for net in port["bits"]
    )
    inputs = (
        port["bits"]
        for name, port in ports.items()
        if port["direction"] == "input" and name != "clk"
    )
    return {
        net: index
        for index, net in enumerate(net for nets in inputs for net in nets if net in read)
    }


def _harness(top: str, module: dict[str, Any]) -> Iterator[str]:
    """A register on every port, so that all paths are timed, behind two pins, so that any width can be placed."""
    sources = _read_inputs(module)
    yield f"module {top}_harness(input clk, input serial);"
    yield f"  (* keep *) reg [{len(sources)}:0] source;"
    yield "  always @(posedge clk) source <= {source, serial};"
    connections = []
    for name, port in module["ports"].items():
        if port["direction"] == "output":
            yield f"  wire [{len(port['bits']) - 1}:0] from_{name};"
            yield f"  (* keep *) reg [{len(port['bits']) - 1}:0] seen_{name};"
            yield f"  always @(posedge clk) seen_{name} <= from_{name};"
            connections.append(f".{name}(from_{name})")
        else:
            bits = (
                f"source[{sources[net]}]" if net in sources else "1'b0"
                for net in reversed(port["bits"])
            )
            connections.append(".clk(clk)" if name == "clk" else f".{name}({{{', '.join(bits)}}})")
    yield f"  {top} core({', '.join(connections)});"
    yield "endmodule"
