"""Test accuracy against xc7 cells: the table and the plot of docs/training.md.

    python benchmarks/budget.py DATA_FOLDER WORK_FOLDER [--counter SCRIPT] [--plot docs/images/budget.svg]

Training gets only the budget, the family and a seed. The test rows are read afterwards. Each set's headline budget
runs with three seeds, and its smaller ones with one. Results are kept in WORK_FOLDER: empty it to train again.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import median

from cells import count
from matplotlib.figure import Figure

import hwmad
from hwmad.circuit.options import CoreOptions
from hwmad.export.design import make_design
from hwmad.files import write_file
from hwmad.model.rows import load_rows
from hwmad.reports.charts import BLUE, GREY, ORANGE, to_svg

BUDGETS = {
    "shuttle": (125, 60, 90),
    "pendigits": (480, 200, 950),
    "satimage": (640, 130, 300),
    "letter": (2800, 700, 1400),
    "mnist": (2160, 500, 1000),
}
"""The first of each is about half of TreeLUT's cells."""

# Cells and test accuracy. TreeLUT's include its comparators, but no argmax. docs/training.md says how they were found.
TREELUT = {
    "shuttle": [(251, 99.97)],
    "pendigits": [(955, 96.2)],
    "satimage": [(1282, 89.5)],
    "letter": [(5606, 92.8)],
    "mnist": [(4478, 96.6)],
}
DWN = {"mnist": [(692, 97.1), (1413, 97.9), (4082, 98.3)]}
"""As published, in Vivado's LUTs, with no encoder."""


def run(name, budget, seed, arguments):
    record = arguments.work / f"{name}-{budget}-{seed}.result.json"
    if not record.exists():
        parts = ["mnist.npz"] * 2 if name == "mnist" else [f"{name}/train.csv", f"{name}/test.csv"]
        training, test = (arguments.data / part for part in parts)
        output, start = arguments.work / f"{name}-{budget}-{seed}.json", time.process_time()
        model = hwmad.train(training, output, cells=budget, family="xc7", seed=seed).model
        seconds = time.process_time() - start
        rows = load_rows(model, test, labelled=True)
        verilog = make_design(model, CoreOptions(name="core", family="xc7", stages=0)).verilog
        result = {
            "accuracy": 100 * float((model.decide(rows.codes) == rows.labels).mean()),
            "cells": count(verilog, "core", "xc7", arguments.counter, quick=False)[0],
            "seconds": seconds,
        }
        write_file(record, json.dumps(result))
    return json.loads(record.read_text())


def plot(curves):
    figure = Figure(figsize=(11, 6), layout="constrained")
    for place, (name, points) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(
            2, 3, place, title=name, xscale="log", xlabel="xc7 cells", ylabel="test accuracy, %"
        )
        axes.plot(*zip(*sorted(points), strict=True), "o-", color=BLUE, label="hwmad")
        axes.plot(*zip(*TREELUT[name], strict=True), "s", color=ORANGE, label="TreeLUT")
        if name in DWN:
            axes.plot(
                *zip(*DWN[name], strict=True), "^--", color=GREY, label="DWN, without its encoder"
            )
        cells = [cells for cells, _ in (*points, *TREELUT[name], *DWN.get(name, ()))]
        ticks = [
            t
            for t in (50, 100, 200, 500, 1000, 2000, 5000)
            if min(cells) / 1.3 <= t <= 1.3 * max(cells)
        ]
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
    return to_svg(axes)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument(
        "--counter", help="a script whose count(files, top, family) counts, in place of hwmad's own"
    )
    parser.add_argument("--sets", nargs="+", choices=BUDGETS, default=list(BUDGETS))
    parser.add_argument("--plot", type=Path, help="also run the smaller budgets, and draw this SVG")
    arguments = parser.parse_args()
    print(
        "| set | budget | cells, by seed | test accuracy, by seed | median | CPU seconds | TreeLUT |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    curves = {}
    for name in arguments.sets:
        results = [run(name, BUDGETS[name][0], seed, arguments) for seed in range(3)]
        cells, accuracies, seconds = (
            [result[key] for result in results] for key in ("cells", "accuracy", "seconds")
        )
        curves[name] = [(max(cells), median(accuracies))]
        seeds = f"{', '.join(map(str, cells))} | {', '.join(f'{accuracy:.2f}' for accuracy in accuracies)}"
        peer = "{1}% in {0}".format(*TREELUT[name][-1])
        print(
            f"| {name} | {BUDGETS[name][0]} | {seeds} | **{median(accuracies):.2f}%** | {max(seconds):.0f} | {peer} |",
            flush=True,
        )
    if arguments.plot:
        for name, points in curves.items():
            results = [run(name, budget, 0, arguments) for budget in BUDGETS[name][1:]]
            points += [(result["cells"], result["accuracy"]) for result in results]
        write_file(arguments.plot, plot(curves))


if __name__ == "__main__":
    main()
