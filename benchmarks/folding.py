"""Folded cores: their size, a co-simulation of FINN's TFC, and two builds.

python benchmarks/folding.py FOLDER [sizes] [cosim] [boards]
"""

import tempfile
from pathlib import Path

from common import argument_parser, print_header, print_row, shape_of, stopwatch

import hwmad
from hwmad.circuit.options import CoreOptions
from hwmad.cost.folded import folded_estimate
from hwmad.export.design import make_design
from hwmad.fpga.synthesis import measure
from hwmad.model.rows import load_rows


def sizes(tfc, mnist):
    estimated = ("cells (estimate)", "block RAMs (estimate)")
    print_header("`--fold`", "interval", "latency", *estimated, "samples a second at 12 MHz")
    for fold in (2048, 600, 256, 64):
        design = make_design(tfc, CoreOptions(family="ice40", fold=fold))
        core = design.manifest
        estimate = folded_estimate(tfc, design.core.folding, "ice40")
        size = measure(design.verilog, core.name, "ice40", place=False)
        print_row(
            fold,
            core.interval,
            core.latency,
            f"{size.cells:,} ({estimate.cells:,})",
            f"{size.block_rams} ({estimate.block_rams})",
            round(12e6 / core.interval),
        )


def cosim(tfc, mnist):
    with stopwatch() as elapsed:
        print(hwmad.cosim(tfc, mnist, fold=600, family="ice40"))
    print(f"{elapsed.cpu:.0f} s of CPU")


def boards(tfc, mnist):
    own = hwmad.train(
        mnist,
        test=mnist,
        hidden=(448,),
        weight_bits=3,
        fan_in=160,
        image=(28, 28),
        effort=8,
        noise=0,
    ).model
    for model, board, fold in ((tfc, "icebreaker", 600), (own, "ulx3s-25f", 2048)):
        rows = load_rows(model, mnist)
        accuracy = (model.decide(rows.codes) == rows.labels).mean()
        with tempfile.TemporaryDirectory() as output:
            built = hwmad.build(model, output, board=board, fold=fold)
        print(shape_of(model), f"{accuracy:.2%}", built, flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sizes, cosim, boards)}
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    imported = hwmad.import_model(arguments.folder / "models/TFC_1W1A.onnx", input_scale=1 / 255)
    for name in arguments.parts:
        parts[name](imported.model, arguments.folder / "data/mnist.npz")
