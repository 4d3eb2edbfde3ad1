"""Fmax, and cells times latency, on ECP5: hwmad's stream core beside alkaid's pipeline.

    python benchmarks/pipelines.py FOLDER [--stages 4] [--only NAME ...]

Both have as many stages, and are placed by nextpnr with seed 1, between registers. Latency is the
stages over Fmax. alkaid is tried with and without shared subexpressions, and the ratios use the
better of the two. hwmad's core includes its handshake.
"""

from pathlib import Path

import peers
from common import argument_parser, print_header, print_row
from designs import check, networks

from hwmad.circuit.options import CoreOptions
from hwmad.export.design import make_design
from hwmad.fpga.synthesis import measure


def compare(name, model, stages):
    theirs = []
    for cse in (False, True):
        verilog = peers.alkaid(model.hardware, cse=cse, stages=stages)
        check(verilog, "peer", model, clocks=stages + 1)
        theirs.append(measure(verilog, "peer", "ecp5", quick=True))
    design = make_design(model, CoreOptions(name="core", family="ecp5", stages=stages))
    ours = measure(design.verilog, "core", "ecp5")

    speed = ours.fmax / max(result.fmax for result in theirs)
    size = ours.cells / ours.fmax / min(result.cells / result.fmax for result in theirs)
    figures = [f"{result.cells:,}, {result.fmax:.0f}" for result in (*theirs, ours)]
    print_row(name, *figures, f"{speed:.2f}", f"{size:.2f}")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--stages", type=int, default=4)
    parser.add_argument("--only", nargs="+")
    arguments = parser.parse_args()
    models = networks(arguments.folder / "nets")
    generators = ("alkaid: cells, MHz", "alkaid CSE", "hwmad")
    print_header("network", *generators, "Fmax ratio", "cells × latency ratio")
    for name in arguments.only or models:
        compare(name, models[name], arguments.stages)


if __name__ == "__main__":
    main()
