"""From a linked core's Verilog to a bitstream: Yosys, nextpnr and the packer, with results kept by hash."""

import json
import re
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amaranth import ClockSignal, Elaboratable, Instance, Module, ResetSignal, Signal
from amaranth.build import ResourceError
from amaranth.lib import io

from hwmad.cache import cached, locked
from hwmad.files import digest
from hwmad.fpga.boards import Board
from hwmad.fpga.report import Utilization, read_report
from hwmad.fpga.tools import Tool, ToolError, find_toolchain
from hwmad.progress import Progress
from hwmad.targets import all_targets

MODULE = "linked_core"
VERILOG = f"{MODULE}.v"
REPORT = "report.json"
_LOGS = {"top.rpt": "yosys.log", "top.tim": "nextpnr.log"}
_ROUNDS, _SEEDS = 300, 3
_MINUTES, _CELLS_A_MINUTE = 20, 500  # nextpnr's router never gives up by itself.
_NO_ROOM = re.compile(
    r"(unable|failed) to (place|expand|find legal)|no BELs remaining|utilisation limit",
    re.IGNORECASE,
)


_RECIPES = [target.bitstream for target in all_targets() if target.bitstream]
FAMILY_FILES = {name for recipe in _RECIPES for name in (recipe.file, recipe.constraints)}


class OverfullError(ToolError):
    """nextpnr found no room for the design."""


@dataclass(frozen=True)
class Products:
    """`files` has the content of each of `file_names`."""

    files: dict[str, bytes]
    report: Utilization
    cached: bool


class _Pins(Elaboratable):
    """The linked core on a platform's UART, and a heartbeat on its first LED."""

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        uart = platform.request("uart", dir="-")
        m.submodules.rx, m.submodules.tx = rx, tx = io.Buffer("i", uart.rx), io.Buffer("o", uart.tx)
        reset = ResetSignal(allow_reset_less=True)
        m.submodules.core = Instance(MODULE, i_clk=ClockSignal(), i_rst=reset, i_rx=rx.i, o_tx=tx.o)
        heartbeat = Signal(range(int(platform.default_clk_frequency)))
        m.d.sync += heartbeat.eq(heartbeat + 1)
        for name, level in (("led", heartbeat[-1]), ("tie_high", -1)):
            with suppress(ResourceError):
                m.submodules[name] = pin = io.Buffer("o", platform.request(name, dir="-"))
                m.d.comb += pin.o.eq(level)
        return m


def file_names(board: Board) -> list[str]:
    """The bitstream, the pin constraints, nextpnr's report, the Verilog and the logs."""
    recipe = board.bitstream
    return [recipe.file, recipe.constraints, REPORT, VERILOG, *_LOGS.values()]


def make_bitstream(verilog: str, board: Board, *, seed: int, progress: Progress) -> Products:
    """Missed timing is no error here: the report shows it."""
    platform, recipe = board.platform(), board.bitstream
    platform.add_file(VERILOG, verilog)
    options = f"--report {REPORT} --seed {seed} --freq {board.clock / 1e6} --timing-allow-fail"
    plan = platform.build(
        _Pins(),
        do_build=False,
        emit_src=False,
        script_after_read=recipe.before_synthesis,
        synth_opts=recipe.synthesis_options,
        nextpnr_opts=f"{options} {recipe.placer_options}",
    )
    commands = [
        recipe.adapt_command(command)
        for command in json.loads(plan.files["build_top.json"])["commands"]
    ]
    tools = find_toolchain(*(command[0] for command in commands))
    progress("Starting the tools (their first run ever takes about a minute)", 0)
    key = digest(plan.digest(), *(tool.version() for tool in tools[:2]))
    was_cached = True

    def make() -> tuple[dict[str, bytes], Utilization]:
        nonlocal was_cached
        was_cached = False
        with tempfile.TemporaryDirectory(prefix="hwmad-") as scratch:
            work = plan.extract(Path(scratch, "work"))
            report = _run(tools, commands, work, board, progress)
            return {name: (work / name).read_bytes() for name in file_names(board)}, report

    with locked(key):
        files, report = cached("bitstreams", key, make)
    return Products(files, report, was_cached)


def _run(
    tools: list[Tool], commands: list[list[str]], work: Path, board: Board, progress: Progress
) -> Utilization:
    minutes = _MINUTES + board.chip.cells // _CELLS_A_MINUTE
    yosys, nextpnr, packer = tools
    progress("Synthesising", 0.1)
    yosys.run(*commands[0][1:], folder=work)
    progress("Placing and routing", 0.4)
    try:
        _place(nextpnr, commands[1][1:], work, minutes)
    except ToolError as error:
        if _NO_ROOM.search(str(error)):
            raise OverfullError(str(error)) from error
        raise
    progress("Packing the bitstream", 0.9)
    packer.run(*commands[2][1:], folder=work)
    netlist = work / commands[1][commands[1].index("--json") + 1]
    for log, name in _LOGS.items():
        (work / log).rename(work / name)
    return read_report(work / REPORT, netlist, board.target.resources)


def _place(nextpnr: Tool, arguments: list[str], work: Path, minutes: int) -> None:
    """With some placements router2 fights over two wires for ever. Then try other seeds, and last the first router."""
    log, seed = work / "top.tim", arguments.index("--seed") + 1

    def stuck() -> bool:
        return log.exists() and f"iter={_ROUNDS} " in log.read_text()

    for attempt in range(_SEEDS + 1):
        log.unlink(missing_ok=True)
        with suppress(subprocess.TimeoutExpired):
            nextpnr.run(*arguments, folder=work, timeout=60 * minutes, stuck=stuck)
            return
        if not stuck():
            break
        arguments[seed] = str(int(arguments[seed]) + 1)
        if attempt == _SEEDS - 1:
            arguments[arguments.index("router2")] = "router1"
    raise ToolError(
        f"{nextpnr.name} had not finished after {minutes} minutes. The design is most likely too crowded to route: "
        "build it with a larger --fold, or train a smaller model with `hwmad train --board`"
    )
