"""Fit the factors of the quick estimate to the plans of random layers, and print each family's `Fit`.

    python benchmarks/fit_estimate.py [FAMILY ...]

Run it after a change to the planner or to a family's costs. None of these layers is one that cells.py measures.
"""

import sys

import numpy as np
from designs import random_network
from scipy.optimize import nnls

from hwmad.circuit.estimate import heap_terms
from hwmad.circuit.passes.readout import common_weights
from hwmad.circuit.plan import plan
from hwmad.targets import FAMILIES, find_target

LAYERS = 120
VALUES = ([-1, 1], [-1, 1], [-2, -1, -1, 1, 1, 2], range(-3, 4), range(-7, 8), range(-31, 32))


def random_layer(seed):
    random = np.random.default_rng([1, seed])
    # Small layers are as common as large ones, and dense ones as sparse ones.
    inputs, units = (
        round(low * (high / low) ** random.random()) for low, high in ((18, 250), (3, 64))
    )
    fan_in = inputs if inputs < 70 else int(random.integers(18, 70))
    readout = "argmax" if seed % 2 else "sign"
    return random_network(
        (inputs, units), VALUES[seed // 2 % len(VALUES)], fan_in=fan_in, readout=readout, seed=seed
    )


def fit(family):
    """Least squares on the relative error, with no factor below 0."""
    rows = []
    for model in map(random_layer, range(LAYERS)):
        (layer,) = model.hardware.layers
        totals = model.hardware.readout == "argmax"
        weights = layer.weights - totals * common_weights(layer, 0)
        terms = np.array(heap_terms(weights, find_target(family).fabric, totals=totals)) * [
            1,
            -1,
            -1,
            1,
        ]
        rows.append(terms / plan(model, family=family).part_cells[1])
    factors, _ = nnls(np.array(rows), np.ones(LAYERS))
    return factors, np.abs(rows @ factors - 1)


for name in sys.argv[1:] or FAMILIES:
    factors, errors = fit(name)
    print(
        name,
        "EstimateFactors(alone={:.2f}, first_saving={:.2f}, full_saving={:.2f}, total={:.2f})".format(
            *factors
        ),
        end=" ",
    )
    print(f"error: median {np.median(errors):.1%}, largest {errors.max():.1%}")
