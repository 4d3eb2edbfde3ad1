"""Measure a Verilog module with Yosys and nextpnr, apart from any board."""

from dataclasses import replace
from pathlib import Path

from hwmad.fpga.harness import harness_verilog, used_input_nets
from hwmad.fpga.report import (
    REPORT,
    JsonModule,
    Measured,
    count_instances,
    read_modules,
    read_report,
)
from hwmad.fpga.runner import UnroutedError, place_and_route, run_cached
from hwmad.fpga.tools import Tool, find_toolchain
from hwmad.progress import Progress, silent
from hwmad.targets import find_target
from hwmad.targets.target import FAST_ABC, Target

_NETLIST = "net.json"
_HARNESSED_NETLIST = "timed.json"

_FULLEST = 0.8
"""The share of a chip's cells past which a design is not placed. A network's scattered connections
use up the wires before the cells, and then the router hardly ends."""
_ROUTING_MINUTES = 30


def measuring_tools(family: str) -> list[Tool]:
    """Yosys, and then nextpnr if there is one for `family`. A missing tool is an error."""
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
    """Find a module's size and speed on its family's reference chip. The result is cached.

    Parameters
    ----------
    verilog
        The design's text.
    top
        The name of its top module.
    family
        The FPGA family to synthesize for.
    place
        Also place and route it, with a register on every port, to find `fmax`. That is done only
        if there is a nextpnr for the family, and if the design fits the chip.
    quick
        Use ABC's short script, which saves minutes on portable logic.
    progress
        Is told of each step.
    """
    target = find_target(family)
    recipe = target.synthesis
    tools = measuring_tools(family)

    def run_tools(folder: Path) -> Measured:
        progress("Synthesising", None)
        (folder / "design.v").write_text(verilog, encoding="utf-8")
        module = _synthesize(tools[0], target, folder, top, quick=quick)
        if recipe.count_cells:
            return Measured(
                device=recipe.device,
                cells=recipe.count_cells(module),
                flip_flops=count_instances([module], target.resources.flip_flops),
                block_rams=count_instances([module], target.resources.block_rams),
                fmax=None,
            )

        yosys, nextpnr = tools
        size = _pack(nextpnr, target, folder)
        if not place or not _is_worth_placing(size, module, target):
            return replace(size, fmax=None)

        progress("Placing and routing", None)
        _add_harness(yosys, target, folder, top, module)
        return replace(size, fmax=_routed_fmax(nextpnr, target, folder))

    settings = repr((recipe.script, recipe.placer_options, place, quick))
    inputs = [verilog, top, settings]
    done = run_cached(run_tools, kind="synthesis", inputs=inputs, tools=tools, progress=progress)
    return done.value


def _synthesize(yosys: Tool, target: Target, folder: Path, top: str, *, quick: bool) -> JsonModule:
    """Map design.v to the family's primitives, and return its top module."""
    script = [FAST_ABC] if quick else []
    script += [
        "read_verilog -sv design.v",
        f"{target.synthesis.script} -top {top}",
        f"write_json {_NETLIST}",
    ]
    yosys.run("-q", "-p", "; ".join(script), folder=folder)
    return read_modules(folder / _NETLIST)[top]


def _pack(nextpnr: Tool, target: Target, folder: Path) -> Measured:
    """Let nextpnr pack the primitives into logic cells, which gives the size."""
    nextpnr.run(*_nextpnr_arguments(target, _NETLIST), "--pack-only", folder=folder)
    return read_report(folder / _NETLIST, target.resources, device=target.synthesis.device)


def _is_worth_placing(size: Measured, module: JsonModule, target: Target) -> bool:
    chip = target.synthesis
    with_harness = size.cells + len(used_input_nets(module))
    return with_harness < _FULLEST * chip.cells and size.block_rams <= chip.block_rams


def _add_harness(yosys: Tool, target: Target, folder: Path, top: str, module: JsonModule) -> None:
    """Write a netlist of the core inside its harness."""
    (folder / "harness.v").write_text(harness_verilog(top, module))
    script = [
        # The core is a black box while the harness is synthesized, and is put back afterwards.
        # So the netlist that is timed is the very one that was counted.
        f"read_json {_NETLIST}",
        "design -stash core",
        f"design -copy-from core {top}",
        f"blackbox {top}",
        "read_verilog harness.v",
        f"{target.synthesis.script} -top {top}_harness",
        f"delete ={top}",
        f"design -copy-from core {top}",
        "flatten",
        f"delete {top}",
        f"write_json {_HARNESSED_NETLIST}",
    ]
    yosys.run("-q", "-p", "; ".join(script), folder=folder)


def _routed_fmax(nextpnr: Tool, target: Target, folder: Path) -> float | None:
    """The Fmax of the core in its harness, or None if the router does not finish."""
    arguments = [*_nextpnr_arguments(target, _HARNESSED_NETLIST), "--timing-allow-fail"]
    try:
        place_and_route(nextpnr, arguments, folder=folder, seed=1, minutes=_ROUTING_MINUTES)
    except UnroutedError:
        return None
    netlist = folder / _HARNESSED_NETLIST
    return read_report(netlist, target.resources, device=target.synthesis.device).fmax


def _nextpnr_arguments(target: Target, netlist: str) -> list[str]:
    return [*target.synthesis.placer_options, "--quiet", "--report", REPORT, "--json", netlist]
