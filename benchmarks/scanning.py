"""Scanning models: test accuracy within a budget of cells, and training time beside MiniRocket's.

    python benchmarks/scanning.py FOLDER budget|minirocket|length [--sets NAME ...]

Training gets only the window, the budget, the family and a seed. The test windows are read
afterwards. The cells are those of the whole core that `emit` writes by default.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from cells import COUNTER_HELP, count
from common import argument_parser, print_header, print_row, stopwatch

import hwmad
from hwmad.circuit.options import CoreOptions
from hwmad.export.design import make_design

SETS = {"har": (128, 800), "cwru": (512, 500), "mnist": ("28x28", 1800)}
"""The window and the budget of each."""


def budget(arguments):
    by_seed = ("cells, by seed", "test accuracy, by seed")
    print_header("set", "window", "budget", *by_seed, "median", "most CPU seconds")
    for name in arguments.sets:
        window, cells = SETS[name]
        data = arguments.folder / f"data/{name}.npz"
        counts, accuracies, seconds = [], [], []
        for seed in range(3):
            with stopwatch() as elapsed:
                model = hwmad.train(data, window=window, cells=cells, family="xc7", seed=seed).model
            seconds.append(elapsed.cpu)
            accuracies.append(100 * hwmad.check(model, data).integer_accuracy)
            verilog = make_design(model, CoreOptions(name="core", family="xc7")).verilog
            counts.append(count(verilog, "core", "xc7", arguments.counter, quick=False)[0])
        print_row(
            name,
            window,
            cells,
            ", ".join(map(str, counts)),
            ", ".join(f"{accuracy:.2f}" for accuracy in accuracies),
            f"**{median(accuracies):.2f}%**",
            round(max(seconds)),
        )


def minirocket(arguments):
    """aeon's MiniRocket with 5,000 kernels, on one thread, from arrays in memory."""
    from aeon.classification.convolution_based import MiniRocketClassifier

    print_header("set", "test accuracy", "CPU seconds")
    for name in sorted(set(arguments.sets) - {"mnist"}):
        with np.load(arguments.folder / f"data/{name}.npz") as arrays:
            # aeon wants the channels before the samples.
            x, x_test = (
                arrays[key].swapaxes(1, 2).astype(np.float32) for key in ("x_train", "x_test")
            )
            y, y_test = arrays["y_train"], arrays["y_test"]
        MiniRocketClassifier(n_kernels=5000).fit(x[::50], y[::50])  # Fills Numba's cache.
        with stopwatch() as elapsed:
            classifier = MiniRocketClassifier(n_kernels=5000, random_state=0).fit(x, y)
        print_row(name, f"{classifier.score(x_test, y_test):.2%}", round(elapsed.cpu))


def write_recording(path, minutes):
    """Six channels at 1 kHz. Every ten seconds, a tone in noise takes one of four pitches."""
    random = np.random.default_rng(0)
    with path.open("w") as file:
        print("time", *"abcdef", "label", sep=",", file=file)
        for stretch in range(6 * minutes):
            time = 10 * stretch + np.arange(10_000) / 1000
            label = random.integers(4)
            tone = np.sin(2 * np.pi * (40 + 15 * label) * time[:, None] + np.arange(6))
            channels = 500 * (tone + random.normal(size=tone.shape))
            rows = np.column_stack([time, channels, np.full(len(time), label)])
            np.savetxt(file, rows, ["%.3f", *["%d"] * 7], ",")


def length(arguments):
    """The whole command, on one long recording."""
    print_header("minutes", "held-out accuracy", "CPU seconds", "peak memory, GB")
    with tempfile.TemporaryDirectory() as scratch:
        recording = Path(scratch, "recording.csv")
        model = Path(scratch, "m.json")
        command = [
            sys.executable,
            "-m",
            "hwmad",
            "train",
            recording,
            "--window",
            "256",
            "-o",
            model,
        ]
        for minutes in (6, 60):
            write_recording(recording, minutes)
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise SystemExit("training failed")
            accuracy = hwmad.load_model(model).training["held_out_accuracy"]
            seconds = round(usage.ru_utime + usage.ru_stime)
            print_row(minutes, f"{accuracy:.2%}", seconds, f"{usage.ru_maxrss / 2**20:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (budget, minirocket, length)}
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--counter", help=COUNTER_HELP)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
