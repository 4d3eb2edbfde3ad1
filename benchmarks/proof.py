"""Time `prove`, and TFC's way from weights to 10,000 simulated images beside alkaid's.

    python benchmarks/proof.py FOLDER prove [--family F] [--style small|plain]
    python benchmarks/proof.py FOLDER simulate [--only hwmad|alkaid]

alkaid needs Verilator on PATH. hwmad runs as a user runs it, in new processes. `simulate` starts
with empty caches, Numba's too.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from common import argument_parser, print_row, stopwatch
from peers import alkaid_model

import hwmad


@contextmanager
def timed(what):
    with stopwatch() as elapsed:
        yield
    print_row(what, f"{elapsed.wall:.1f} s", f"{elapsed.cpu:.1f} s of CPU")


def command(*arguments, **environment):
    """A command that does not exit 0 ends the benchmark."""
    line = [sys.executable, "-m", "hwmad", *map(str, arguments)]
    subprocess.run(line, env=os.environ | environment, stdout=subprocess.DEVNULL, check=True)


def prove(folder, scratch, family, style):
    for path in [*sorted((folder / "nets").glob("*.npz")), folder / "models" / "tfc.npz"]:
        model, core = scratch / f"{path.stem}.json", scratch / path.stem
        hwmad.emit(hwmad.import_model(path, model).model, core, family=family, style=style)
        with timed(f"{path.stem}, {family}, {style}"):
            command("prove", model, "--rtl", core)


def simulate(folder, scratch, only):
    model = hwmad.import_model(folder / "models" / "tfc.npz", scratch / "tfc.json").model
    with np.load(folder / "data" / "mnist.npz") as mnist:
        bits = (mnist["x_test"].reshape(-1, 784) >= 128).astype(np.uint8)
        labels = mnist["y_test"]
    np.savez(scratch / "bits.npz", x_train=bits[:1], y_train=labels[:1], x_test=bits, y_test=labels)
    caches = {"HWMAD_CACHE": str(scratch / "cache"), "NUMBA_CACHE_DIR": str(scratch / "numba")}
    if only != "alkaid":
        with timed("hwmad: emit"):
            command("emit", scratch / "tfc.json", "-o", scratch / "core", **caches)
        for state in ("cold", "cached"):
            with timed(f"hwmad: cosim, {state}"):
                command(
                    "cosim",
                    scratch / "tfc.json",
                    scratch / "bits.npz",
                    "--rtl",
                    scratch / "core",
                    **caches,
                )
    if only != "hwmad":
        with timed("alkaid: write"):
            peer = alkaid_model(model.hardware, scratch / "alkaid")
        with timed("alkaid: build and run"):
            peer._compile()  # Its public `compile` would write the Verilog a second time.
            decisions = peer.predict(bits.astype(float))
        agreeing = (decisions.ravel() == model.decide(bits)).sum()
        print(f"alkaid agrees with the model on {agreeing:,} images")


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path, help="holds nets/, models/ and data/")
    parser.add_argument("job", choices=["prove", "simulate"])
    parser.add_argument("--family", default="generic")
    parser.add_argument("--style", default="small")
    parser.add_argument("--only", choices=["hwmad", "alkaid"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if arguments.job == "prove":
            prove(arguments.folder, Path(name), arguments.family, arguments.style)
        else:
            simulate(arguments.folder, Path(name), arguments.only)
