"""Run the Verilog in Icarus or Verilator, under cocotb."""

import logging
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
from cocotb_tools.runner import get_runner

from hwmad.files import write_file
from hwmad.fpga.cell_models import CELL_MODEL_DEFINES, cell_models
from hwmad.fpga.tools import ToolError
from hwmad.progress import silent
from hwmad.verify.cosim.cycles import shift
from hwmad.verify.cosim.job import SimulationJob, Trace

_ROWS_A_PART = 1000
_MOST_PARTS = 4


def run_icarus(job: SimulationJob) -> Trace:
    return _run(job, "icarus", [])


def run_verilator(job: SimulationJob) -> Trace:
    ports = job.manifest.ports
    # cocotb makes every net public, which keeps Verilator from optimising any. Only the ports need to be.
    control = job.folder / "ports.vlt"
    rules = (f'public_flat_rw -module "{job.manifest.name}" -var "{port.name}"\n' for port in ports)
    control.write_text("`verilator_config\n" + "".join(rules))
    # By default VPI cuts a value short at 2,048 bits.
    words = max(port.width for port in ports) // 32 + 64
    arguments = [
        "--no-public-flat-rw",
        str(control),
        "-CFLAGS",
        f"-DVL_VALUE_STRING_MAX_WORDS={words}",
    ]
    return _run(
        job, "verilator", [*arguments, "-CFLAGS", "-O0", "--no-timing", "-Wno-fatal", "-Wno-lint"]
    )


def _run(job: SimulationJob, simulator: str, arguments: list[str]) -> Trace:
    models, log = cell_models(job.manifest.family, job.folder), job.folder / "build.log"
    runner = get_runner(simulator)
    runner.log.setLevel(logging.CRITICAL)
    job.progress(f"Compiling the Verilog with {simulator}", None)
    try:
        runner.build(
            sources=[job.verilog, *models],
            includes=[model.parent for model in models],
            defines=dict.fromkeys(CELL_MODEL_DEFINES, 1),
            build_args=arguments,
            hdl_toplevel=job.manifest.name,
            build_dir=job.folder / "build",
            timescale=("1ns", "1ps"),
            log_file=log,
        )
    except (RuntimeError, OSError) as error:
        raise _failure(simulator, log) from error

    def simulate(first: int, end: int) -> Trace:
        folder, beats = job.folder / f"from_{first}", job.manifest.beats
        exchange, log = folder / "exchange.pickle", folder / "run.log"
        part = replace(
            job,
            beats=job.beats[first * beats : end * beats],
            seed=job.seed + first,
            progress=silent,
        )
        write_file(exchange, pickle.dumps(part))
        environment = {"HWMAD_EXCHANGE": str(exchange), "COCOTB_REWRITE_ASSERTION_FILES": ""}
        # The runner reports a failure by raising or by exiting. Either way the bench has left no trace.
        with suppress(RuntimeError, SystemExit):
            copy(runner).test(
                job.bench,
                job.manifest.name,
                "top",
                "verilog",
                extra_env=environment,
                test_dir=folder,
                log_file=log,
            )
        trace = pickle.loads(exchange.read_bytes())
        if not isinstance(trace, Trace):
            raise _failure(simulator, log)
        shift(trace.cycles, first, job.manifest)
        return trace

    # The parts do not depend on the number of processors, so that a seed gives the same cycles on every machine.
    borders = np.linspace(
        0, job.rows, min(_MOST_PARTS, -(-job.rows // _ROWS_A_PART)) + 1, dtype=int
    ).tolist()
    job.progress(f"Simulating {job.rows:,} rows in {simulator}", None)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return Trace.joined(list(pool.map(simulate, borders[:-1], borders[1:])))


def _failure(simulator: str, log: Path) -> ToolError:
    return ToolError(
        f"{simulator} failed:\n" + "\n".join(log.read_text(errors="replace").splitlines()[-10:])
    )
