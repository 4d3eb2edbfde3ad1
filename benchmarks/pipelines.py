"""Fmax and cells times latency on ECP5: hwmad's stream core beside alkaid's pipeline, with as many stages.

    python benchmarks/pipelines.py FOLDER_OF_NPZ [--stages 4] [--only NAME ...]

Both are placed by nextpnr with seed 1, between registers. Latency is the stages over Fmax. alkaid is tried with
and without shared subexpressions, and each of its figures is the better one. hwmad's core includes its handshake.
"""

import argparse
from pathlib import Path

import peers
from designs import check, networks

from hwmad.circuit.options import CoreOptions
from hwmad.export.design import make_design
from hwmad.fpga.synthesis import measure


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--stages", type=int, nargs="+", default=[4])
    parser.add_argument("--only", nargs="+")
    arguments = parser.parse_args()
    print(
        "| network | stages | alkaid: cells, MHz | alkaid CSE | hwmad | Fmax ratio | cells × latency ratio |"
    )
    print("|---" + "|--:" * 6 + "|")
    for name, model in networks(arguments.folder).items():
        for stages in arguments.stages if name in (arguments.only or [name]) else ():
            theirs = []
            for cse in (False, True):
                verilog = peers.alkaid(model.hardware, cse=cse, stages=stages)
                check(verilog, "peer", model, clocks=stages + 1)
                theirs.append(measure(verilog, "peer", "ecp5", quick=True))
            design = make_design(model, CoreOptions(name="core", family="ecp5", stages=stages))
            ours = measure(design.verilog, "core", "ecp5")
            speed = ours.fmax / max(result.fmax for result in theirs)
            size = ours.cells / ours.fmax / min(result.cells / result.fmax for result in theirs)
            figures = " | ".join(
                f"{result.cells:,}, {result.fmax:.0f}" for result in (*theirs, ours)
            )
            print(f"| {name} | {stages} | {figures} | {speed:.2f} | {size:.2f} |", flush=True)


if __name__ == "__main__":
    main()
