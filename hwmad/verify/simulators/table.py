"""The table of simulators. Each is a function from a `SimulationJob` to a `Trace`, imported only when it runs."""

import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from hwmad.errors import HwmadError, MissingToolError
from hwmad.extras import install_hint

if TYPE_CHECKING:
    from hwmad.verify.cosim.job import SimulationJob, Trace

_OLDEST_VERILATOR = "5.036"


@dataclass(frozen=True)
class Simulator:
    """`runs` says what it really simulates. `lacks` gives what is missing and how to install it, or None."""

    name: str
    runs: str
    home: str
    lacks: Callable[[], str | None] = lambda: None

    def run(self, job: "SimulationJob") -> "Trace":
        trace: Trace = resolve_name(self.home)(job)
        return trace


def _cocotb_lacks() -> str | None:
    if not (find_spec("cocotb") and find_spec("cocotbext") and find_spec("cocotbext.axi")):
        return f"cocotb is not installed: {install_hint('sim')}"
    from find_libpython import find_libpython

    return (
        None
        if find_libpython()
        else "cocotb needs Python's shared library: on Debian, install libpython3-dev"
    )


def _icarus_lacks() -> str | None:
    if not shutil.which("iverilog"):
        return "iverilog was not found: run `apt-get install iverilog` or `brew install icarus-verilog`"
    return _cocotb_lacks()


def _verilator_lacks() -> str | None:
    remedy = "run `conda install -c conda-forge verilator` or `brew install verilator`"
    if not shutil.which("verilator"):
        return f"verilator was not found: {remedy}"
    found = re.search(
        r"\d+\.\d+",
        subprocess.run(["verilator", "--version"], capture_output=True, text=True).stdout,
    )
    if not found or float(found[0]) < float(_OLDEST_VERILATOR):
        return f"cocotb needs Verilator {_OLDEST_VERILATOR} or later: {remedy}"
    return _cocotb_lacks()


SIMULATORS = {
    simulator.name: simulator
    for simulator in (
        Simulator(
            "netlist",
            "the emitted Verilog, as the gates that Yosys reads from it",
            "hwmad.verify.simulators.bit_parallel:run",
        ),
        Simulator(
            "icarus",
            "the emitted Verilog, under cocotb",
            "hwmad.verify.simulators.cocotb_sim:run_icarus",
            _icarus_lacks,
        ),
        Simulator(
            "verilator",
            "the emitted Verilog, under cocotb",
            "hwmad.verify.simulators.cocotb_sim:run_verilator",
            _verilator_lacks,
        ),
        Simulator(
            "amaranth",
            "the Amaranth design, and not the Verilog made of it",
            "hwmad.verify.simulators.amaranth_sim:run",
        ),
    )
}
"""The best first."""


def find_simulator(name: str | None) -> Simulator:
    """With no name, the best that is present."""
    if name is None:
        return next(simulator for simulator in SIMULATORS.values() if not simulator.lacks())
    if name not in SIMULATORS:
        raise HwmadError(f"there is no simulator {name!r}: choose from {', '.join(SIMULATORS)}")
    if lack := SIMULATORS[name].lacks():
        raise MissingToolError(lack)
    return SIMULATORS[name]
