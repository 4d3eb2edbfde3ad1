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
from hwmad.targets import FAMILIES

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
    seconds = time.perf_counter() - started
    cpu = usage.ru_utime + usage.ru_stime
    print(f"| {label} | {seconds:.1f} | {cpu:.1f} | {usage.ru_maxrss / 1024:,.0f} |", flush=True)


def main():
    source = Path(sys.argv[1]).resolve()
    model = read_exchange(source)
    inputs, first, *rest = model.hardware.shape
    large = random_network((inputs, 11 * first, *rest), [-1, 1])
    print("| job | seconds | of CPU | MB |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        timed("alkaid", "-c", _ALKAID, source, f"{folder}/alkaid")
        for network, family in (*((model, family) for family in FAMILIES), (large, "generic")):
            save_model(network, path := f"{folder}/model.json")
            weights = sum(layer.connections.nnz for layer in network.hardware.layers)
            options = ("-o", f"{folder}/rtl", "--family", family, "--stages", "0")
            timed(f"hwmad, {family}, {weights:,} weights", "-m", "hwmad", "emit", path, *options)


if __name__ == "__main__":
    main()
