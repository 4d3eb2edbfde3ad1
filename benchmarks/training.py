"""Training's accuracy with default options, its speed beside XGBoost, and its memory on a million rows.

python benchmarks/training.py DATA_FOLDER defaults|speed|scale
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import hwmad

QUICK_MNIST = {"hidden": (1000,), "fan_in": 6, "noise": 0.1, "epochs": 10}


def timed(job):
    wall, processor = time.perf_counter(), time.process_time()
    result = job()
    return (
        result,
        f"{time.perf_counter() - wall:.1f} s, {time.process_time() - processor:.1f} s of CPU",
    )


def defaults(data):
    for name in (
        "monks-1",
        "monks-2",
        "monks-3",
        "pendigits",
        "satimage",
        "adult",
        "shuttle",
        "letter",
        "mnist",
    ):
        parts = ["mnist.npz"] * 2 if name == "mnist" else [f"{name}/train.csv", f"{name}/test.csv"]
        trained, took = timed(
            lambda parts=parts: hwmad.train(data / parts[0], test=data / parts[1], family="xc7")
        )
        shape = "-".join(map(str, trained.model.network.shape))
        print(
            f"| {name} | {trained.held_out.accuracy:.2%} | {shape} | {trained.cells:,} | {took} |",
            flush=True,
        )


def speed(data):
    """Both start from arrays in memory. XGBoost has TreeLUT's settings: 4-bit pixels, 30 rounds, depth 5, eta 0.8."""
    from xgboost import XGBClassifier

    with np.load(data / "mnist.npz") as arrays:
        x, x_test = (arrays[f"x_{part}"].reshape(-1, 784) for part in ("train", "test"))
        y, y_test = arrays["y_train"], arrays["y_test"]
    hwmad.MadalineClassifier(**QUICK_MNIST).fit(x[:500], y[:500])  # Fills Numba's cache.
    for name, classifier, shift in (
        ("hwmad", hwmad.MadalineClassifier(**QUICK_MNIST), 0),
        ("XGBoost", XGBClassifier(n_estimators=30, max_depth=5, learning_rate=0.8), 4),
    ):
        _, took = timed(lambda classifier=classifier, shift=shift: classifier.fit(x >> shift, y))
        print(f"{name}: {classifier.score(x_test >> shift, y_test):.2%} in {took}", flush=True)


def scale(_):
    """The command on a CSV file of 50 real columns, with default options, then for 2 and for 42 epochs."""
    random = np.random.default_rng(0)
    mix = random.normal(size=(50, 5))
    fixed = ["--hidden", "200", "--fan-in", "6", "--noise", "0", "--epochs"]
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        table.write_text(",".join([*(f"f{index}" for index in range(50)), "label\n"]))
        for quarter in range(1, 5):
            with table.open("a") as file:
                for _ in range(10):
                    x = random.normal(size=(25_000, 50))
                    np.savetxt(file, np.column_stack([x, (x @ mix).argmax(axis=1)]), "%.4g", ",")
            for options in {
                1: [[*fixed, "2"], [*fixed, "42"]],
                4: [[*fixed, "2"], [*fixed, "42"], []],
            }.get(quarter, []):
                command = [
                    sys.executable,
                    "-m",
                    "hwmad",
                    "train",
                    table,
                    "-o",
                    Path(folder, "m.json"),
                    *options,
                ]
                _, status, usage = os.wait4(
                    subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0
                )
                used = f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 2**20:.2f} GB"
                print(
                    f"{quarter * 250_000:,} rows, {' '.join(options) or 'defaults'}: {used}, status {status}",
                    flush=True,
                )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (defaults, speed, scale)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.data)
