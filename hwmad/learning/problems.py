"""Generated problems, for the study and the demo."""

from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Signals
from hwmad.learning.rules.task import Task
from hwmad.model.network import Layer, Network, sign

MONKS_VALUES = (3, 3, 2, 3, 4, 2)
"""How many values each attribute of the MONK's robots takes (Thrun et al., 1991)."""
MONKS_TRAINING_ROWS = {1: 124, 2: 169, 3: 122}


@dataclass(frozen=True, eq=False)
class Problem:
    """Samples to learn from, and others to test on. A truth table has no others."""

    train: Task
    test: Task | None = None


def cube(bits: int) -> Signals:
    return np.array(list(product((-1, 1), repeat=bits)), dtype=np.int8)


@cache
def parity(bits: int) -> Problem:
    signals = cube(bits)
    return Problem(Task(signals, (signals > 0).sum(axis=1) % 2))


@cache
def symmetry(bits: int) -> Problem:
    signals = cube(bits)
    return Problem(Task(signals, (signals == signals[:, ::-1]).all(axis=1).astype(np.int64)))


def robots(rule: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """All 432 robots, with attributes from 1, and their classes under one of the three MONK's rules."""
    attributes = np.array(list(product(*(range(1, count + 1) for count in MONKS_VALUES))))
    a1, a2, _, a4, a5, _ = attributes.T
    classes = {
        1: (a1 == a2) | (a5 == 1),
        2: (attributes == 1).sum(axis=1) == 2,
        3: (a5 == 3) & (a4 == 1) | (a5 != 4) & (a2 != 3),
    }
    return attributes, classes[rule].astype(np.int64)


@lru_cache(512)
def monks(rule: int, seed: int) -> Problem:
    """As many robots as the published training set has, drawn afresh and with no noise. The rest are the test."""
    attributes, classes = robots(rule)
    one_hot = np.hstack(
        [
            np.eye(count)[column - 1]
            for column, count in zip(attributes.T, MONKS_VALUES, strict=True)
        ]
    )
    return split(sign(one_hot - 0.5), classes, MONKS_TRAINING_ROWS[rule], seed)


@lru_cache(128)
def teacher(shape: tuple[int, int, int], rows: int, seed: int) -> Problem:
    """The signs that a random network gives to random inputs: `rows` to learn from, and as many to test on."""
    random = np.random.default_rng([seed, *shape])
    inputs, hidden, outputs = shape
    first = Layer(random.normal(size=(hidden, inputs)), random.normal(size=hidden))
    second = Layer(random.normal(size=(outputs, hidden)), np.zeros(outputs))
    signals = sign(random.normal(size=(2 * rows, inputs)))
    return split(signals, sign(Network((first, second), "sign").trace(signals)[-1]), rows, seed)


def split(signals: Signals, targets: NDArray[Any], rows: int, seed: int) -> Problem:
    """A random `rows` of the samples to learn from, and the rest to test on."""
    train, test = np.split(np.random.default_rng([seed, rows]).permutation(len(signals)), [rows])
    return Problem(Task(signals[train], targets[train]), Task(signals[test], targets[test]))
