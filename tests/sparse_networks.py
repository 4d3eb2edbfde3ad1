"""Networks in the form of table units, at any size: wide layers of units with few connections."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from hwmad import Field, Layer, Model, Network
from hwmad.data.encoding import Cut, Encoding

PINS = 6


def table_model(inputs, first, second, classes, *, seed=0):
    """A model with these numbers of `inputs`, units in its hidden layers, and `classes`.

    Each input is a byte with one cut. Each second-layer unit reads its own first-layer units,
    which share six inputs, and it counts toward one class.
    """
    random = np.random.default_rng(seed)
    owners = np.sort(np.append(np.arange(second), random.integers(0, second, first - second)))
    pins = np.array([random.choice(inputs, PINS, replace=False) for _ in range(second)])

    weights = random.choice([-3, -2, -1, 1, 2, 3], first * PINS)
    places = (np.repeat(np.arange(first), PINS), pins[owners].ravel())
    terms = Layer(csr_array((weights, places), (first, inputs)), random.integers(-7, -1, first))

    any_term = csr_array((np.ones(first, int), (owners, np.arange(first))))
    tables = Layer(any_term, np.bincount(owners) - 1)

    votes = csr_array((np.ones(second, int), (np.arange(second) % classes, np.arange(second))))
    network = Network((terms, tables, Layer(votes, np.zeros(classes, int))), "argmax")

    fields = tuple(Field(f"x{index}", 8) for index in range(inputs))
    cuts = tuple(Cut(index, ">=", 128) for index in range(inputs))
    return Model(Encoding(fields, cuts), tuple(map(str, range(classes))), integer=network)


def with_real_weights(model, spread):
    """`model` with real weights that are up to `spread` times its integers away from them."""
    random = np.random.default_rng(0)
    layers = []
    for layer in model.integer.layers:
        weights = layer.connections.astype(float)
        weights.data *= random.uniform(1 - spread, 1 + spread, weights.nnz)
        layers.append(Layer(weights, layer.biases + 0.5))
    return replace(model, real=Network(tuple(layers), "argmax"))


def random_rows(model, count, seed=0):
    """This many random rows for a `table_model`, and the classes that it gives them."""
    shape = (count, len(model.encoding.fields))
    rows = np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)
    return rows, model.decide(rows)
