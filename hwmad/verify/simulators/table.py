"""The simulators by name. Each is imported only when it runs, since some are slow to import."""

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
    """A way to turn a `SimulationJob` into a `Trace`.

    Attributes
    ----------
    name
        What `--simulator` calls it.
    runs
        What it really simulates, in words for the user.
    entry_point
        The function that does the work, as `module:function`.
    missing
        Returns what is missing on this machine and how to install it, or None if nothing is.
    """

    name: str
    runs: str
    entry_point: str
    missing: Callable[[], str | None] = lambda: None

    def run(self, job: "SimulationJob") -> "Trace":
        """Simulate `job`."""
        trace: Trace = resolve_name(self.entry_point)(job)
        return trace


def _cocotb_missing() -> str | None:
    if not all(find_spec(module) for module in ("cocotb", "cocotbext", "cocotbext.axi")):
        return f"cocotb is not installed: {install_hint('sim')}"

    from find_libpython import find_libpython

    if not find_libpython():
        return "cocotb needs Python's shared library: on Debian, install libpython3-dev"
    return None


def _icarus_missing() -> str | None:
    remedy = "run `apt-get install iverilog` or `brew install icarus-verilog`"
    if not shutil.which("iverilog"):
        return f"iverilog was not found: {remedy}"
    return _cocotb_missing()


def _verilator_missing() -> str | None:
    remedy = "run `conda install -c conda-forge verilator` or `brew install verilator`"
    if not shutil.which("verilator"):
        return f"verilator was not found: {remedy}"

    banner = subprocess.run(["verilator", "--version"], capture_output=True, text=True).stdout
    version = re.search(r"\d+\.\d+", banner)
    if not version or float(version[0]) < float(_OLDEST_VERILATOR):
        return f"cocotb needs Verilator {_OLDEST_VERILATOR} or later: {remedy}"
    return _cocotb_missing()


SIMULATORS = {
    simulator.name: simulator
    for simulator in (
        Simulator(
            name="netlist",
            runs="the emitted Verilog, as the gates that Yosys reads from it",
            entry_point="hwmad.verify.simulators.bit_parallel:run",
        ),
        Simulator(
            name="icarus",
            runs="the emitted Verilog, under cocotb",
            entry_point="hwmad.verify.simulators.cocotb_sim:run_icarus",
            missing=_icarus_missing,
        ),
        Simulator(
            name="verilator",
            runs="the emitted Verilog, under cocotb",
            entry_point="hwmad.verify.simulators.cocotb_sim:run_verilator",
            missing=_verilator_missing,
        ),
        Simulator(
            name="amaranth",
            runs="the Amaranth design, and not the Verilog made of it",
            entry_point="hwmad.verify.simulators.amaranth_sim:run",
        ),
    )
}
"""Every simulator, in order of preference."""


def find_simulator(name: str | None) -> Simulator:
    """The simulator called `name` or, for None, the first one that is installed."""
    if name is None:
        return next(simulator for simulator in SIMULATORS.values() if not simulator.missing())
    if name not in SIMULATORS:
        raise HwmadError(f"there is no simulator {name!r}: choose from {', '.join(SIMULATORS)}")
    if missing := SIMULATORS[name].missing():
        raise MissingToolError(missing)
    return SIMULATORS[name]
