"""A bitstream for every board, an iCEBreaker bitstream run at its pins, and MNIST on the iCEBreaker.

    python benchmarks/boards.py DATA_FOLDER [boards] [pins] [mnist] [--mnist-model FILE] [-o DIR]

DATA_FOLDER holds pendigits/train.csv, pendigits/test.csv and mnist.npz. Each build is left in DIR.
"""

import argparse
import os
from pathlib import Path

import hwmad
from hwmad.fpga.boards import BOARDS
from hwmad.model.rows import load_rows

HEAD = (
    "| board | stages | cells | flip-flops | block RAMs | Fmax | clock | CPU time |\n|" + "---|" * 8
)


def cpu_seconds():
    return sum(os.times()[:4])


def build_row(model, board, folder):
    start = cpu_seconds()
    built = hwmad.build(model, folder, board=board)
    seconds = "cached" if built.cached else f"{cpu_seconds() - start:.0f} s"
    print(
        f"| `{board}` | {built.link.latency} | {built.cells:,} of {built.chip.cells:,} | {built.flip_flops:,} "
        f"| {built.block_rams} | {built.fmax:.1f} MHz | {built.link.clock / 1e6:g} MHz | {seconds} |",
        flush=True,
    )


def run_rows(model, data, count, port):
    codes, start = load_rows(model, data).codes[:count], cpu_seconds()
    with hwmad.connect(model, port) as board:
        clocks = board.port.clocks
        board.decide(codes)
        rate = count * board.description.clock / (board.port.clocks - clocks)
    print(
        f"{port}: {count} rows, {board.disagreements} disagreements, {board.link.resent} repeated, "
        f"{rate:,.0f} rows a simulated second, {cpu_seconds() - start:.0f} s of CPU",
        flush=True,
    )


def report_accuracy(model, data):
    rows = load_rows(model, data)
    print(
        f"{model.hardware.shape}: {(model.decide(rows.codes) == rows.labels).mean():.2%} of the test rows right"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["boards", "pins", "mnist"])
    parser.add_argument("--mnist-model", type=Path, help="use this one, and train none")
    parser.add_argument("-o", "--output", type=Path, default=Path("build"))
    arguments = parser.parse_args()
    output, digits, mnist = (
        arguments.output,
        arguments.data / "pendigits",
        arguments.data / "mnist.npz",
    )

    if {"boards", "pins"} & set(arguments.parts):
        if not (path := output / "pendigits.json").exists():
            hwmad.train(
                digits / "train.csv", path, holdout=0, cells=500, family="ice40", effort=0.25
            )
        model = hwmad.load_model(path)
        report_accuracy(model, digits / "test.csv")
        print(HEAD)
        for board in BOARDS if "boards" in arguments.parts else ["icebreaker"]:
            build_row(model, board, output / board)
        if "pins" in arguments.parts:
            run_rows(model, digits / "test.csv", 100, f"bitstream:{output / 'icebreaker'}")
            run_rows(model, digits / "test.csv", 3498, "sim")

    if "mnist" in arguments.parts:
        if not (path := arguments.mnist_model):
            hwmad.train(
                mnist, path := output / "mnist.json", test=mnist, board="icebreaker", effort=0.25
            )
        model = hwmad.load_model(path)
        report_accuracy(model, mnist)
        print(HEAD)
        build_row(model, "icebreaker", output / "mnist")
        run_rows(model, mnist, 100, "sim")


if __name__ == "__main__":
    main()
