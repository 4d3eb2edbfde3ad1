"""Models whose units are small Madalines that each fit one table, or have several levels."""

import numpy as np

from hwmad import Model
from hwmad.data.encoding import Cut, Encoding, Field
from tests.networks import model_of


def parity_layers(inputs, groups):
    """Two layers, as (weights, biases), that give the parity of each group of inputs.

    The first has an Adaline for each count that a group may reach. The second adds those with
    alternating signs.
    """
    counters = sum(map(len, groups))
    first = np.zeros((counters, inputs), dtype=int), np.zeros(counters, dtype=int)
    second = np.zeros((len(groups), counters), dtype=int), np.full(len(groups), -1)
    unit = 0
    for index, group in enumerate(groups):
        for count in range(1, len(group) + 1):
            first[0][unit, list(group)] = 1
            first[1][unit] = len(group) - 2 * count
            second[0][index, unit] = 1 if count % 2 else -1
            unit += 1
    return first, second


def table_model(tables_a_class, *, pins, classes_a_table=1, inputs=60):
    """A model over plain bits, in which each class counts some parities of `pins` random inputs."""
    random = np.random.default_rng(0)
    classes = len(tables_a_class)
    tables = sum(tables_a_class)
    groups = [random.choice(inputs, pins, replace=False) for _ in range(tables)]

    readout = np.zeros((classes, tables), dtype=int)
    for table, owner in enumerate(np.repeat(range(classes), tables_a_class)):
        readout[random.choice(classes, classes_a_table - 1, replace=False), table] = -1
        readout[owner, table] = 1
    layers = *parity_layers(inputs, groups), (readout, tables_a_class)
    return model_of(*layers, readout="argmax")


def with_encoding(encoding, *layers, readout="sign"):
    """Like `model_of`, with these cuts in place of plain bits."""
    plain = model_of(*layers, readout=readout)
    return Model(encoding, plain.classes, integer=plain.integer)


def level_model(shape, *, thresholds, steps=(1,), weights=(-1, 0, 1), field_width=3, seed=0):
    """A model whose fields and hidden sums each have some thresholds, which are read as a level.

    Each threshold makes its level rise by one of the `steps`. Half of the hidden ones are negated.
    """
    random = np.random.default_rng(seed)
    fields = tuple(Field(f"f{index}", field_width) for index in range(shape[0]))
    codes = random.integers(1, 2**field_width, (shape[0], thresholds))
    cuts = tuple(Cut(at, ">=", code) for at, row in enumerate(codes.tolist()) for code in row)

    layers = []
    signs = np.ones(len(cuts), dtype=int)
    for units in shape[1:]:
        rows = np.repeat(random.choice(weights, (units, len(signs) // thresholds)), thresholds, 1)
        rows *= signs * random.choice(steps, len(signs))
        if len(layers) < len(shape) - 2:
            signs = random.choice([-1, 1], units * thresholds)
            rows = np.repeat(rows, thresholds, axis=0) * signs[:, None]
        spread = np.linalg.norm(rows, axis=1)
        layers.append((rows, np.rint(random.normal(0, 1, len(rows)) * spread).astype(int)))
    readout = "argmax" if shape[-1] > 2 else "sign"
    return with_encoding(Encoding(fields, cuts), *layers, readout=readout)
