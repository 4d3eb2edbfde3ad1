"""Test accuracy against xc7 cells: the headline table, and its plot.

    python benchmarks/budget.py FOLDER WORK [--sets NAME ...] [--plot docs/images/budget.svg]

Training gets only the budget, the family, a seed and an image's shape. The test rows are read
afterwards. Each set's headline budget runs with three seeds, and the others with one. Results are
kept in the folder WORK. Empty it to train again.
"""

import json
from pathlib import Path
from statistics import median

from cells import COUNTER_HELP, count
from common import argument_parser, data_files, print_header, print_row, stopwatch
from matplotlib.figure import Figure

import hwmad
from hwmad.circuit.options import CoreOptions
from hwmad.export.design import make_design
from hwmad.files import write_file
from hwmad.model.rows import load_rows
from hwmad.reports.charts import BLUE, ORANGE, to_svg

BUDGETS = {
    "shuttle": (125, 60),
    "pendigits": (400, 200),
    "satimage": (450, 200),
    "letter": (1600, 800),
    "mnist": (1400, 700),
}
"""The first of each is the headline."""
IMAGES = {"mnist": (28, 28)}

# Each peer's cells and test accuracy. docs/measurements.md says how they were found.
PEERS = {
    "shuttle": ("TreeLUT", 251, 99.97),
    "pendigits": ("TreeLUT", 955, 96.2),
    "satimage": ("TreeLUT", 1282, 89.5),
    "letter": ("TreeLUT", 5606, 92.8),
    "mnist": ("TreeLUT", 4478, 96.6),
}

TICKS = (50, 100, 200, 500, 1000, 2000, 5000)


def run(name, budget, seed, arguments):
    record = arguments.work / f"{name}-{budget}-{seed}.result.json"
    if not record.exists():
        training, test = data_files(arguments.folder, name)
        output = arguments.work / f"{name}-{budget}-{seed}.json"
        with stopwatch() as elapsed:
            options = {"cells": budget, "family": "xc7", "image": IMAGES.get(name), "seed": seed}
            model = hwmad.train(training, output, **options).model
        rows = load_rows(model, test, labelled=True)
        verilog = make_design(model, CoreOptions(name="core", family="xc7", stages=0)).verilog
        result = {
            "accuracy": 100 * float((model.decide(rows.codes) == rows.labels).mean()),
            "cells": count(verilog, "core", "xc7", arguments.counter, quick=False)[0],
            "seconds": elapsed.cpu,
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
        peer, peer_cells, peer_accuracy = PEERS[name]
        axes.plot(peer_cells, peer_accuracy, "s", color=ORANGE, label=peer)
        cells = [peer_cells, *(cells for cells, _ in points)]
        lowest, highest = min(cells) / 1.3, max(cells) * 1.3
        ticks = [tick for tick in TICKS if lowest <= tick <= highest]
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
    return to_svg(axes)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--counter", help=COUNTER_HELP)
    parser.add_argument("--sets", nargs="+", choices=BUDGETS, default=list(BUDGETS))
    parser.add_argument("--plot", type=Path, help="also run the smaller budgets, and draw this SVG")
    arguments = parser.parse_args()

    by_seed = ("cells, by seed", "test accuracy, by seed")
    print_header("set", "budget", *by_seed, "median", "most CPU seconds", "peer")
    curves = {}
    for name in arguments.sets:
        budget = BUDGETS[name][0]
        results = [run(name, budget, seed, arguments) for seed in range(3)]
        cells = [result["cells"] for result in results]
        accuracies = [result["accuracy"] for result in results]
        curves[name] = [(max(cells), median(accuracies))]
        peer, peer_cells, peer_accuracy = PEERS[name]
        print_row(
            name,
            budget,
            ", ".join(map(str, cells)),
            ", ".join(f"{accuracy:.2f}" for accuracy in accuracies),
            f"**{median(accuracies):.2f}%**",
            round(max(result["seconds"] for result in results)),
            f"{peer}: {peer_accuracy}% in {peer_cells:,}",
        )
    if arguments.plot:
        for name, points in curves.items():
            results = [run(name, budget, 0, arguments) for budget in BUDGETS[name][1:]]
            points += [(result["cells"], result["accuracy"]) for result in results]
        write_file(arguments.plot, plot(curves))


if __name__ == "__main__":
    main()
