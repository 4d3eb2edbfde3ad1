"""The classic learning rules, and quantization.

python benchmarks/rules.py FOLDER parity|monks|tables|quantize|analog
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from common import argument_parser, data_files, print_header, print_row, shape_of, stopwatch

import hwmad
from hwmad.learning import problems
from hwmad.learning.rules.table import RULES

SEEDS = range(10)


def parity(folder):
    print_header("bits", "seeds solved, of 100", "mean hidden units")
    for bits in range(2, 7):
        task = problems.parity(bits).train
        rule = RULES["improved"]
        networks = [rule.learn(replace(task, seed=seed)).network for seed in range(100)]
        solved = sum(not task.error(network) for network in networks)
        units = np.mean([network.shape[1] for network in networks])
        print_row(bits, solved, f"{units:.1f}")


def mean_and_lowest(accuracies):
    return f"{np.mean(accuracies):.1%}, {min(accuracies):.1%}"


def monks(folder):
    accuracies = ("real: mean, lowest", "integer: mean, lowest")
    print_header("set", "rule", *accuracies, "most points lost", "most bits", "decisions changed")
    for name in ("monks-1", "monks-2"):
        training, test = data_files(folder, name)
        default = [hwmad.train(training, test=test, seed=seed).held_out.accuracy for seed in SEEDS]
        print_row(name, "improved-margin", "", mean_and_lowest(default), "", "", "")

        for rule in ("improved", "mr2", "backprop"):
            results = []
            for seed in SEEDS:
                model = hwmad.train(training, holdout=0, rule=rule, real=True, seed=seed).model
                results.append(hwmad.quantize(model, training))
            checks = [hwmad.check(result.model, test) for result in results]
            real = np.array([check.real_accuracy for check in checks])
            integer = np.array([check.integer_accuracy for check in checks])
            print_row(
                name,
                rule,
                mean_and_lowest(real),
                mean_and_lowest(integer),
                f"{100 * (real - integer).max():.1f}",
                max(check.weight_bits for check in checks),
                sum(len(result.check.changes) for result in results),
            )


def tables(folder):
    training, test = data_files(folder, "pendigits")
    print_header("rule", "shape", "weight bits", "test accuracy", "CPU seconds")
    for rule in list(RULES)[1:]:
        with stopwatch() as elapsed:
            trained = hwmad.train(training, test=test, rule=rule)
        print_row(
            f"`{rule}`",
            shape_of(trained.model),
            trained.model.hardware.layers[0].weight_bits,
            f"{trained.held_out.accuracy:.1%}",
            round(elapsed.cpu),
        )


def quantize(folder):
    data, _ = data_files(folder, "mnist")
    _quantize_each_way(hwmad.train(data, holdout=0, real=True, hidden=(256,)).model, data)


def analog(folder):
    data, _ = data_files(folder, "mnist")
    options = {"rule": "backprop", "analog": True, "hidden": (64, 64), "epochs": 10}
    _quantize_each_way(hwmad.train(data, holdout=0, real=True, **options).model, data)


def _quantize_each_way(model, data):
    print(model.network.shape)
    print_header("asked for", "bits", "decisions changed", "real", "integer", "CPU seconds")
    for options in ({}, {"tolerance": 0.5}, {"weight_bits": 2}):
        with stopwatch() as elapsed:
            result = hwmad.quantize(model, data, **options)
        check = hwmad.check(result.model, data)
        print_row(
            options,
            check.weight_bits,
            len(result.check.changes),
            f"{check.real_accuracy:.2%}",
            f"{check.integer_accuracy:.2%}",
            round(elapsed.cpu),
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (parity, monks, tables, quantize, analog)}
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=parts)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.folder)
