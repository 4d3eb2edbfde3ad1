"""Make a board's bitstream from a linked core's Verilog, with Yosys, nextpnr and the packer."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amaranth import ClockSignal, Elaboratable, Instance, Module, ResetSignal, Signal, Value
from amaranth.build import ResourceError
from amaranth.build.run import BuildPlan
from amaranth.lib import io

from hwmad.fpga.boards import Board
from hwmad.fpga.report import REPORT, Measured, read_report
from hwmad.fpga.runner import NEXTPNR_LOG, place_and_route, run_cached
from hwmad.fpga.tools import find_toolchain
from hwmad.progress import Progress
from hwmad.targets import all_targets

MODULE = "linked_core"
"""The name that the Verilog module of a `LinkedCore` must have."""
VERILOG = f"{MODULE}.v"

FAMILY_FILES = {
    name
    for target in all_targets()
    if target.bitstream
    for name in (target.bitstream.file, target.bitstream.constraints)
}
"""The names of every family's bitstream and pin constraints."""

_YOSYS_LOG = "yosys.log"
_AMARANTH_YOSYS_LOG = "top.rpt"

# nextpnr's time limit grows with the chip.
_LEAST_MINUTES = 20
_CELLS_PER_MINUTE = 500


@dataclass(frozen=True, kw_only=True)
class Products:
    """What the tools made.

    Attributes
    ----------
    files
        The content of each of `file_names(board)`.
    report
        The design's size and speed.
    cached
        Whether these came from the cache.
    """

    files: dict[str, bytes]
    report: Measured
    cached: bool


def file_names(board: Board) -> list[str]:
    """The files of a build for `board`: bitstream, pin constraints, report, Verilog and logs."""
    recipe = board.bitstream
    return [recipe.file, recipe.constraints, REPORT, VERILOG, _YOSYS_LOG, NEXTPNR_LOG]


def make_bitstream(verilog: str, board: Board, *, seed: int, progress: Progress) -> Products:
    """Synthesize, place, route and pack a design. Missed timing is no error: the report shows it.

    Parameters
    ----------
    verilog
        The text of a `LinkedCore`, as a module named `MODULE`.
    board
        The board to build for.
    seed
        The placer's seed.
    progress
        Is told of each step.
    """
    plan = _build_plan(verilog, board, seed)
    listed = json.loads(plan.files["build_top.json"])["commands"]
    commands = [board.bitstream.adapt_command(command) for command in listed]
    yosys, nextpnr, packer = find_toolchain(*(command[0] for command in commands))
    yosys_arguments, nextpnr_arguments, packer_arguments = (command[1:] for command in commands)

    def run_tools(scratch: Path) -> tuple[dict[str, bytes], Measured]:
        folder = plan.extract(scratch / "work")

        progress("Synthesising", 0.1)
        yosys.run(*yosys_arguments, folder=folder)
        (folder / _AMARANTH_YOSYS_LOG).rename(folder / _YOSYS_LOG)

        progress("Placing and routing", 0.4)
        minutes = _LEAST_MINUTES + board.chip.cells // _CELLS_PER_MINUTE
        place_and_route(nextpnr, nextpnr_arguments, folder=folder, seed=seed, minutes=minutes)
        netlist = folder / nextpnr_arguments[nextpnr_arguments.index("--json") + 1]
        report = read_report(netlist, board.target.resources, device=board.name)

        progress("Packing the bitstream", 0.9)
        packer.run(*packer_arguments, folder=folder)
        return {name: (folder / name).read_bytes() for name in file_names(board)}, report

    done = run_cached(
        run_tools,
        kind="bitstreams",
        inputs=[plan.digest()],
        tools=[yosys, nextpnr],
        progress=progress,
    )
    files, report = done.value
    return Products(files=files, report=report, cached=done.from_cache)


def _build_plan(verilog: str, board: Board, seed: int) -> BuildPlan:
    """The scripts, constraints and commands with which Amaranth would build the design."""
    recipe = board.bitstream
    platform = board.platform()
    platform.add_file(VERILOG, verilog)
    options = f"--report {REPORT} --seed {seed} --freq {board.clock / 1e6} --timing-allow-fail"
    return platform.build(
        _Pins(),
        do_build=False,
        emit_src=False,
        script_after_read=recipe.before_synthesis,
        synth_opts=recipe.synthesis_options,
        nextpnr_opts=f"{options} {recipe.placer_options}",
    )


class _Pins(Elaboratable):
    """A board's top level, which has no ports: it requests its pins from the platform.

    It connects the linked core to the UART, with no delay, and blinks the first LED.
    """

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        uart = platform.request("uart", dir="-")
        m.submodules.rx = rx = io.Buffer("i", uart.rx)
        m.submodules.tx = tx = io.Buffer("o", uart.tx)
        reset = ResetSignal(allow_reset_less=True)
        m.submodules.core = Instance(MODULE, i_clk=ClockSignal(), i_rst=reset, i_rx=rx.i, o_tx=tx.o)

        # The counter wraps around every second or two.
        heartbeat = Signal(range(int(platform.default_clk_frequency)))
        m.d.sync += heartbeat.eq(heartbeat + 1)
        _drive_if_present(m, platform, "led", heartbeat[-1])
        _drive_if_present(m, platform, "tie_high", -1)  # -1 sets every pin of the resource.
        return m


def _drive_if_present(m: Module, platform: Any, resource: str, level: Value | int) -> None:
    with suppress(ResourceError):
        m.submodules[resource] = pin = io.Buffer("o", platform.request(resource, dir="-"))
        m.d.comb += pin.o.eq(level)
