"""A bitstream for every board, an iCEBreaker's run at its pins, and MNIST on the iCEBreaker.

    python benchmarks/boards.py FOLDER [boards] [pins] [mnist] [-o DIR]

The models and the builds are left in DIR. A model that is there already is not trained again.
"""

from pathlib import Path

from common import argument_parser, data_files, print_header, print_row, shape_of, stopwatch

import hwmad
from hwmad.fpga.boards import BOARDS
from hwmad.model.rows import load_rows


def trained(path, training, test, **options):
    if not path.exists():
        hwmad.train(training, path, test=test, effort=0.25, **options)
    model = hwmad.load_model(path)
    rows = load_rows(model, test)
    accuracy = (model.decide(rows.codes) == rows.labels).mean()
    print(f"\n{shape_of(model)}: {accuracy:.2%} of the test rows right")
    return model


def print_builds(model, boards, folder):
    print_header("board", "stages", "cells", "flip-flops", "block RAMs", "Fmax", "clock", "CPU")
    for board in boards:
        with stopwatch() as elapsed:
            built = hwmad.build(model, folder / board, board=board)
        print_row(
            f"`{board}`",
            built.link.latency,
            f"{built.cells:,} of {built.chip.cells:,}",
            built.flip_flops,
            built.block_rams,
            f"{built.fmax:.1f} MHz",
            f"{built.link.clock / 1e6:g} MHz",
            "cached" if built.cached else f"{elapsed.cpu:.0f} s",
        )


def run_rows(model, data, count, port):
    codes = load_rows(model, data).codes[:count]
    with stopwatch() as elapsed, hwmad.connect(model, port) as board:
        first_clock = board.port.clocks
        board.decide(codes)
        simulated_seconds = (board.port.clocks - first_clock) / board.description.clock
    print(
        f"{port}: {count} rows, {board.disagreements} disagreements, {board.link.resent} repeated, "
        f"{count / simulated_seconds:,.0f} rows a simulated second, {elapsed.cpu:.0f} s of CPU",
        flush=True,
    )


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["boards", "pins", "mnist"])
    parser.add_argument("-o", "--output", type=Path, default=Path("build"))
    arguments = parser.parse_args()
    output = arguments.output

    if {"boards", "pins"} & set(arguments.parts):
        training, test = data_files(arguments.folder, "pendigits")
        model = trained(output / "pendigits.json", training, test, cells=500, family="ice40")
        print_builds(model, BOARDS if "boards" in arguments.parts else ["icebreaker"], output)
        if "pins" in arguments.parts:
            run_rows(model, test, 100, f"bitstream:{output / 'icebreaker'}")
            run_rows(model, test, 3498, "sim")

    if "mnist" in arguments.parts:
        training, test = data_files(arguments.folder, "mnist")
        model = trained(output / "mnist.json", training, test, board="icebreaker")
        print_builds(model, ["icebreaker"], output / "mnist")
        run_rows(model, test, 100, "sim")


if __name__ == "__main__":
    main()
