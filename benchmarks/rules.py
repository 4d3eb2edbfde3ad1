"""The figures of docs/rules.md and docs/quantization.md.

Usage: python benchmarks/rules.py parity|monks|tables|quantize DATA_FOLDER

The folder holds mnist.npz, and train.csv and test.csv in each of monks-1, monks-2 and pendigits.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import hwmad
from hwmad.learning.problems import parity
from hwmad.learning.rules.table import RULES


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def parities(_):
    print("| bits | seeds solved, of 100 | mean hidden units |\n|---|---|---|")
    for bits in range(2, 7):
        task = parity(bits).train
        networks = [
            RULES["improved"].learn(replace(task, seed=seed)).network for seed in range(100)
        ]
        solved, units = (
            sum(not task.error(n) for n in networks),
            np.mean([n.shape[1] for n in networks]),
        )
        print(f"| {bits} | {solved} | {units:.1f} |", flush=True)


def monks(folder):
    print(
        "| set | rule | real: mean, lowest | integer: mean, lowest | most lost | widest | changed |\n|"
        + "---|" * 7
    )
    for name in ("monks-1", "monks-2"):
        train, test = folder / name / "train.csv", folder / name / "test.csv"
        default = np.array(
            [hwmad.train(train, test=test, seed=seed).held_out.accuracy for seed in range(10)]
        )
        print(
            f"| {name} | improved-margin | | {default.mean():.1%}, {default.min():.1%} | | | |",
            flush=True,
        )
        for rule in ("improved", "mr2", "backprop"):
            models = [
                hwmad.train(train, holdout=0, rule=rule, real=True, seed=seed).model
                for seed in range(10)
            ]
            results = [hwmad.quantize(model, train) for model in models]
            checks = [hwmad.check(result.model, test) for result in results]
            real, integer = np.array(
                [(check.real_accuracy, check.integer_accuracy) for check in checks]
            ).T
            print(
                f"| {name} | {rule} | {real.mean():.1%}, {real.min():.1%} | {integer.mean():.1%}, {integer.min():.1%} "
                f"| {100 * (real - integer).max():.1f} | {max(check.weight_bits for check in checks)} "
                f"| {sum(len(result.check.changes) for result in results)} |",
                flush=True,
            )


def tables(folder):
    print("| rule | shape | bits | test accuracy | CPU seconds |\n|---|---|---|---|---|")
    for rule in list(RULES)[1:]:
        data = folder / "pendigits"
        trained, seconds = timed(hwmad.train, data / "train.csv", test=data / "test.csv", rule=rule)
        network = trained.model.hardware
        shape, bits = "-".join(map(str, network.shape)), network.layers[0].weight_bits
        print(
            f"| {rule} | {shape} | {bits} | {trained.held_out.accuracy:.1%} | {seconds:.0f} |",
            flush=True,
        )


def quantize(folder):
    data = folder / "mnist.npz"
    model = hwmad.train(data, holdout=0, real=True, hidden=(256,)).model
    print(
        model.network.shape,
        "\n| asked | bits | changed | real | integer | CPU seconds |\n|" + "---|" * 6,
    )
    for options in ({}, {"tolerance": 0.5}, {"weight_bits": 2}):
        result, seconds = timed(hwmad.quantize, model, data, **options)
        check = hwmad.check(result.model, data)
        print(
            f"| {options} | {check.weight_bits} | {len(result.check.changes):,} | {check.real_accuracy:.2%} "
            f"| {check.integer_accuracy:.2%} | {seconds:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    {"parity": parities, "monks": monks, "tables": tables, "quantize": quantize}[sys.argv[1]](
        Path(sys.argv[2])
    )
