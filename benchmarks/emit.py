"""Seconds and peak memory from weights to Verilog, beside alkaid, and on ten times the weights.

python benchmarks/emit.py NETWORK.npz
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from designs import random_network

from hwmad.model.exchange import read_exchange
from hwmad.model.file import save_model

_ALKAID = """import sys, pathlib, peers
from hwmad.model.exchange import read_exchange
peers.alkaid_model(read_exchange(sys.argv[1]).hardware, pathlib.Path(sys.argv[2]))"""


def timed(label, *arguments):
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=Path(__file__).parent, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{label} failed")
    print(
        f"| {label} | {time.perf_counter() - started:.1f} | {usage.ru_maxrss / 1024:,.0f} |",
        flush=True,
    )


def main():
    source = Path(sys.argv[1]).resolve()
    model = read_exchange(source)
    inputs, first, *rest = model.hardware.shape
    large = random_network((inputs, 11 * first, *rest), [-1, 1])
    print("| job | seconds | MB |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        timed("alkaid", "-c", _ALKAID, source, f"{folder}/alkaid")
        for network, family in (
            (model, "generic"),
            (model, "xc7"),
            (model, "ice40"),
            (large, "generic"),
        ):
            save_model(network, path := f"{folder}/model.json")
            weights = sum(layer.weights.size for layer in network.hardware.layers)
            options = ("-o", f"{folder}/rtl", "--family", family, "--stages", "0")
            timed(f"hwmad, {family}, {weights:,} weights", "-m", "hwmad", "emit", path, *options)


if __name__ == "__main__":
    main()
