"""Training's accuracy with default options, its speed beside XGBoost, and its memory at scale.

python benchmarks/training.py FOLDER defaults|speed|scale
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import argument_parser, data_files, print_header, print_row, shape_of, stopwatch

import hwmad

MONKS = ("monks-1", "monks-2", "monks-3")
SETS = (*MONKS, "pendigits", "satimage", "adult", "shuttle", "letter", "mnist")


def defaults(folder):
    print_header("set", "test accuracy", "shape", "xc7 cells, estimated", "CPU seconds")
    for name in SETS:
        training, test = data_files(folder, name)
        with stopwatch() as elapsed:
            trained = hwmad.train(training, test=test, family="xc7")
        accuracy = f"{trained.held_out.accuracy:.2%}"
        print_row(name, accuracy, shape_of(trained.model), trained.cells, round(elapsed.cpu))


def speed(folder):
    """hwmad's whole command is timed, and XGBoost's `fit` alone, with TreeLUT's settings."""
    from xgboost import XGBClassifier

    data, _ = data_files(folder, "mnist")
    print_header("trainer", "test accuracy", "CPU seconds")
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "m.json")
        command = [sys.executable, "-m", "hwmad", "train", data, "--test", data, "-o", output]
        # The first run fills Numba's cache.
        for options in ("--effort 0.01", "", "--cells 1800 --effort 0.1"):
            with stopwatch() as elapsed:
                subprocess.run(command + options.split(), stdout=subprocess.DEVNULL, check=True)
            accuracy = hwmad.load_model(output).training["held_out_accuracy"]
            print_row(f"hwmad train {options}", f"{accuracy:.2%}", f"{elapsed.cpu:.1f}")

    with np.load(data) as arrays:
        # TreeLUT keeps four bits of each pixel.
        x, x_test = (arrays[f"x_{part}"].reshape(-1, 784) >> 4 for part in ("train", "test"))
        y, y_test = arrays["y_train"], arrays["y_test"]
    classifier = XGBClassifier(n_estimators=30, max_depth=5, learning_rate=0.8)
    with stopwatch() as elapsed:
        classifier.fit(x, y)
    print_row("XGBoost", f"{classifier.score(x_test, y_test):.2%}", f"{elapsed.cpu:.1f}")


def write_table(path, rows):
    """50 real columns, and five classes that are linear in them."""
    random = np.random.default_rng(0)
    mix = random.normal(size=(50, 5))
    with path.open("w") as file:
        print(*(f"f{index}" for index in range(50)), "label", sep=",", file=file)
        for _ in range(rows // 25_000):
            x = random.normal(size=(25_000, 50))
            np.savetxt(file, np.column_stack([x, (x @ mix).argmax(axis=1)]), "%.4g", ",")


def scale(folder):
    """The whole command. The difference between 2 and 42 epochs gives the time of an epoch."""
    fixed = "--hidden 200 --fan-in 6 --noise 0 --epochs"
    runs = {250_000: [f"{fixed} 2", f"{fixed} 42"], 1_000_000: [f"{fixed} 2", f"{fixed} 42", ""]}
    print_header("rows", "options", "CPU seconds", "peak memory, GB")
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "table.csv")
        command = [sys.executable, "-m", "hwmad", "train", table, "-o", Path(scratch, "m.json")]
        for rows, option_lines in runs.items():
            write_table(table, rows)
            for options in option_lines:
                process = subprocess.Popen(command + options.split(), stdout=subprocess.DEVNULL)
                _, status, usage = os.wait4(process.pid, 0)
                if status:
                    raise SystemExit("training failed")
                seconds = usage.ru_utime + usage.ru_stime
                print_row(rows, options, f"{seconds:.1f}", f"{usage.ru_maxrss / 2**20:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (defaults, speed, scale)}
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=parts)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.folder)
