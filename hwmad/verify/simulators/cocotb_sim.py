"""Run the Verilog in Icarus or Verilator, under cocotb.

The bench runs in the simulator's process. It gets its job, and returns its trace, as a pickle in
an exchange file.
"""

import logging
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

from cocotb_tools.runner import Runner, get_runner

from hwmad.files import write_file
from hwmad.fpga.cell_models import CELL_MODEL_DEFINES, cell_models
from hwmad.fpga.tools import ToolError
from hwmad.progress import silent
from hwmad.verify.cosim.cycles import offset_rows
from hwmad.verify.cosim.job import EXCHANGE_VARIABLE, SimulationJob, Trace

_MOST_PARTS = 4
_LOG_LINES_SHOWN = 10


def run_icarus(job: SimulationJob) -> Trace:
    """Simulate `job` in Icarus Verilog."""
    return _run(job, "icarus", [])


def run_verilator(job: SimulationJob) -> Trace:
    """Simulate `job` in Verilator."""
    module = job.manifest.name
    ports = job.manifest.ports

    # cocotb makes every net public, which keeps Verilator from optimising any of them. Only the
    # ports need to be.
    control = job.folder / "ports.vlt"
    rules = (f'public_flat_rw -module "{module}" -var "{port.name}"\n' for port in ports)
    control.write_text("`verilator_config\n" + "".join(rules))
    only_ports_public = ["--no-public-flat-rw", str(control)]

    # By default VPI cuts a value short at 64 words of 32 bits.
    words = max(port.width for port in ports) // 32 + 64
    wide_values = ["-CFLAGS", f"-DVL_VALUE_STRING_MAX_WORDS={words}"]

    quick_build = ["-CFLAGS", "-O0", "--no-timing", "-Wno-fatal", "-Wno-lint"]
    return _run(job, "verilator", only_ports_public + wide_values + quick_build)


def _run(job: SimulationJob, simulator: str, build_arguments: list[str]) -> Trace:
    """Compile once, and simulate the rows in a few parts, side by side."""
    runner = _compile(job, simulator, build_arguments)

    # The parts do not depend on the number of processors, so that a seed gives the same cycles on
    # every machine.
    first_rows, parts = zip(*job.parts(_MOST_PARTS), strict=True)

    job.progress(f"Simulating {len(job.beats):,} beats in {simulator}", None)
    simulate = partial(_simulate_part, simulator, runner)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return Trace.joined(list(pool.map(simulate, parts, first_rows)))


def _compile(job: SimulationJob, simulator: str, build_arguments: list[str]) -> Runner:
    models = cell_models(job.manifest.family, job.folder)
    log = job.folder / "build.log"
    runner = get_runner(simulator)
    runner.log.setLevel(logging.CRITICAL)

    job.progress(f"Compiling the Verilog with {simulator}", None)
    try:
        runner.build(
            sources=[job.verilog, *models],
            includes=[model.parent for model in models],
            defines=dict.fromkeys(CELL_MODEL_DEFINES, 1),
            build_args=build_arguments,
            hdl_toplevel=job.manifest.name,
            build_dir=job.folder / "build",
            timescale=("1ns", "1ps"),
            log_file=log,
        )
    except (RuntimeError, OSError) as error:
        raise _failure(simulator, log) from error
    return runner


def _simulate_part(simulator: str, runner: Runner, job: SimulationJob, first: int) -> Trace:
    """Simulate the part that begins at the row `first`, in a process and a folder of its own."""
    folder = job.folder / f"from_{first}"
    exchange = folder / "exchange.pickle"
    log = folder / "run.log"

    write_file(exchange, pickle.dumps(replace(job, progress=silent)))

    # The runner reports a failure by raising or by exiting. Either way the exchange file then still
    # holds the job, and not a trace.
    with suppress(RuntimeError, SystemExit):
        copy(runner).test(
            test_module=job.bench,
            hdl_toplevel=job.manifest.name,
            hdl_toplevel_library="top",
            hdl_toplevel_lang="verilog",
            extra_env={EXCHANGE_VARIABLE: str(exchange), "COCOTB_REWRITE_ASSERTION_FILES": ""},
            test_dir=folder,
            log_file=log,
        )
    trace = pickle.loads(exchange.read_bytes())
    if not isinstance(trace, Trace):
        raise _failure(simulator, log)

    offset_rows(trace.cycles, first, job.manifest)
    return trace


def _failure(simulator: str, log: Path) -> ToolError:
    last_lines = log.read_text(errors="replace").splitlines()[-_LOG_LINES_SHOWN:]
    return ToolError(f"{simulator} failed:\n" + "\n".join(last_lines))
