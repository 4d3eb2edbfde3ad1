"""A bitstream for every board, an iCEBreaker's run at its pins, and two larger models on it.

    python benchmarks/boards.py FOLDER [boards] [pins] [mnist] [recordings] [-o DIR]

The models and the builds are left in DIR. A model that is there already is not trained again.
`recordings` needs FOLDER/data/har-recordings, with the folders train and test, and is left out
without it.
"""

from pathlib import Path

import numpy as np
from common import argument_parser, data_files, print_header, print_row, shape_of, stopwatch

import hwmad
from hwmad.fpga.boards import BOARDS
from hwmad.model.rows import load_rows
from hwmad.model.streams import load_windows


def trained(path, training, test, **options):
    if not path.exists():
        hwmad.train(training, path, test=test, effort=0.25, **options)
    model = hwmad.load_model(path)
    rows = load_rows(model, test, labelled=True)
    accuracy = (model.decide(rows.codes) == rows.labels).mean()
    print(f"\n{shape_of(model)}: {accuracy:.2%} of the test rows right")
    return model


def print_builds(model, boards, folder):
    print_header("board", "latency", "cells", "flip-flops", "block RAMs", "Fmax", "clock", "CPU")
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


def run_windows(model, data, count, port):
    """Compare the board with `predict` on `count` windows, spread evenly over the recordings."""
    windows = load_windows(model, data).windows
    chosen = np.linspace(0, len(windows) - 1, min(count, len(windows))).round().astype(int)
    predicted = np.array(hwmad.predict(model, data).labels)[chosen]
    with stopwatch() as elapsed, hwmad.connect(model, port) as board:
        labels = model.labels(board.decide(windows.take(chosen)))
    print(
        f"{port}: {len(chosen):,} windows of {len(set(predicted))} classes, "
        f"{(predicted != labels).sum()} differ from predict, {board.link.resent} repeated, "
        f"{elapsed.cpu:.0f} s of CPU",
        flush=True,
    )


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["boards", "pins", "mnist", "recordings"])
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

    recordings = arguments.folder / "data/har-recordings"
    if "recordings" in arguments.parts and not recordings.is_dir():
        print(f"\nThere is no {recordings}, so the scanning model is left out.")
    elif "recordings" in arguments.parts:
        training, test = recordings / "train", recordings / "test"
        model = trained(output / "har.json", training, test, window=128, board="icebreaker")
        print_builds(model, ["icebreaker"], output / "har")
        run_windows(model, test, 12, f"bitstream:{output / 'har/icebreaker'}")
        run_windows(model, test, 200, "sim")


if __name__ == "__main__":
    main()
