"""Measure folded cores: folding.py FOLDER [table | cosim | boards], where FOLDER holds models/ and data/."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import hwmad
from hwmad.circuit.options import CoreOptions
from hwmad.cost.folded import folded_estimate
from hwmad.export.design import make_design
from hwmad.fpga.synthesis import measure
from hwmad.model.onnx_import import import_onnx

folder = Path(sys.argv[1])
mnist = folder / "data/mnist.npz"
tfc = import_onnx(folder / "models/finn_tfc_w1a1.onnx").model


def table():
    print(
        "| `--fold` | interval | latency | cells (estimate) | block RAMs (estimate) | samples a second at 12 MHz |"
    )
    print("|---" * 6 + "|")
    for fold in (2048, 600, 256, 64):
        design = make_design(tfc, CoreOptions(family="ice40", fold=fold))
        guess, core = folded_estimate(tfc, design.core.folding, "ice40"), design.manifest
        size = measure(design.verilog, core.name, "ice40", place=False)
        print(
            f"| {fold} | {core.interval:,} | {core.latency:,} | {size.cells:,} ({guess.cells:,}) "
            f"| {size.block_rams} ({guess.block_rams}) | {12e6 / core.interval:,.0f} |",
            flush=True,
        )


def cosim():
    started = time.process_time()
    print(
        hwmad.cosim(tfc, mnist, fold=600, family="ice40"),
        f"{time.process_time() - started:.0f} s of CPU",
    )


def boards():
    options = {
        "hidden": (448,),
        "weight_bits": 3,
        "fan_in": 160,
        "image": (28, 28),
        "effort": 8,
        "noise": 0,
    }
    own = hwmad.train(mnist, test=mnist, **options).model
    with np.load(mnist) as data:
        images, labels = data["x_test"].reshape(-1, 784), data["y_test"]
    for model, board, fold in ((tfc, "icebreaker", 600), (own, "ulx3s-25f", 2048)):
        right = (np.array(model.labels(model.decide(images)), int) == labels).mean()
        with tempfile.TemporaryDirectory() as output:
            print(
                model.hardware.shape,
                f"{right:.2%}",
                hwmad.build(model, output, board=board, fold=fold),
                flush=True,
            )


for part in sys.argv[2:] or ("table", "cosim", "boards"):
    {"table": table, "cosim": cosim, "boards": boards}[part]()
