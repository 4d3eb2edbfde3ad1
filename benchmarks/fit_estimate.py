"""Fit the quick estimate to the plans of random layers, and print each family's `EstimateFactors`.

    python benchmarks/fit_estimate.py [FAMILY ...]

Run it after a change to the planner or to a family's costs. None of these layers is one that
cells.py measures.
"""

import sys

import numpy as np
from designs import random_network
from scipy.optimize import nnls

from hwmad.circuit.estimate import HeapTerms, heap_terms
from hwmad.circuit.passes.readout import common_weights
from hwmad.circuit.plan import plan
from hwmad.targets import FAMILIES, find_target

LAYERS = 120
VALUES = ([-1, 1], [-1, 1], [-2, -1, -1, 1, 1, 2], range(-3, 4), range(-7, 8), range(-31, 32))
TERM_SIGNS = HeapTerms(alone=1, first_saving=-1, full_saving=-1, total=1)
"""The estimate subtracts the savings, and adds the rest."""


def log_uniform(random, low, high):
    return round(low * (high / low) ** random.random())


def random_layer(seed):
    """A model of one layer. Small ones are as common as large ones, and dense as sparse."""
    random = np.random.default_rng([1, seed])
    inputs = log_uniform(random, 18, 250)
    units = log_uniform(random, 3, 64)
    fan_in = inputs if inputs < 70 else int(random.integers(18, 70))

    # Each set of values comes once with each readout, in turn.
    readout = "argmax" if seed % 2 else "sign"
    values = VALUES[(seed // 2) % len(VALUES)]
    return random_network((inputs, units), values, fan_in=fan_in, readout=readout, seed=seed)


def relative_terms(model, family):
    """The signed terms of a layer's estimate, as shares of the cells in its plan."""
    (layer,) = model.hardware.layers
    totals = model.hardware.readout == "argmax"
    weights = layer.weights - common_weights(layer, 0) if totals else layer.weights
    terms = heap_terms(weights, find_target(family).fabric, totals=totals)
    _, layer_cells, _ = plan(model, family=family).part_cells
    return np.multiply(terms, TERM_SIGNS) / layer_cells


def fit(family):
    """The factors, and each layer's error: least squares on the relative error, none below 0."""
    rows = np.array([relative_terms(random_layer(seed), family) for seed in range(LAYERS)])
    factors, _ = nnls(rows, np.ones(LAYERS))
    return factors, np.abs(rows @ factors - 1)


def main():
    for family in sys.argv[1:] or FAMILIES:
        factors, errors = fit(family)
        arguments = ", ".join(
            f"{name}={factor:.2f}" for name, factor in zip(HeapTerms._fields, factors, strict=True)
        )
        print(
            f"{family} EstimateFactors({arguments})",
            f"error: median {np.median(errors):.1%}, largest {errors.max():.1%}",
        )


if __name__ == "__main__":
    main()
