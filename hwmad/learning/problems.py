"""Generated problems, for the study and the demo."""

from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Signals
from hwmad.learning.rules.task import Task, to_signs
from hwmad.model.layer import Layer, sign
from hwmad.model.network import Network

MONKS_ATTRIBUTES = {"head": 3, "body": 3, "smiling": 2, "holding": 3, "jacket": 4, "tie": 2}
"""The MONK's problems (Thrun et al., 1991) classify robots by attributes of this many values."""
MONKS_TRAINING_ROWS = {1: 124, 2: 169, 3: 122}
"""The size of the published training set of each of the three problems."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Samples to `train` on, and others to `test` on. A truth table has no others."""

    train: Task
    test: Task | None = None


def cube(bits: int) -> Signals:
    """Every row of `bits` signals of ±1, in counting order."""
    return np.array(list(product((-1, 1), repeat=bits)), dtype=np.int8)


@cache
def parity(bits: int) -> Problem:
    """The truth table of whether an odd number of `bits` inputs are +1."""
    signals = cube(bits)
    ones = (signals > 0).sum(axis=1)
    return Problem(Task(signals, ones % 2))


@cache
def symmetry(bits: int) -> Problem:
    """The truth table of whether `bits` inputs read the same backwards."""
    signals = cube(bits)
    is_symmetric = (signals == signals[:, ::-1]).all(axis=1)
    return Problem(Task(signals, is_symmetric.astype(np.int64)))


def robots(number: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The attributes, counted from 1, and the classes of all 432 robots in MONK's `number`."""
    values = (range(1, count + 1) for count in MONKS_ATTRIBUTES.values())
    attributes = np.array(list(product(*values)))
    head, body, _, holding, jacket, _ = attributes.T
    classes = {
        1: (head == body) | (jacket == 1),
        2: (attributes == 1).sum(axis=1) == 2,
        3: ((jacket == 3) & (holding == 1)) | ((jacket != 4) & (body != 3)),
    }
    return attributes, classes[number].astype(np.int64)


@lru_cache(512)
def monks(number: int, seed: int) -> Problem:
    """MONK's problem `number`, one-hot encoded and with no noise.

    The training set has the published size, but is drawn from `seed`. The rest are the test.
    """
    attributes, classes = robots(number)
    one_hot = [
        np.eye(count)[column - 1]
        for column, count in zip(attributes.T, MONKS_ATTRIBUTES.values(), strict=True)
    ]
    return split(to_signs(np.hstack(one_hot)), classes, MONKS_TRAINING_ROWS[number], seed)


@lru_cache(128)
def teacher(shape: tuple[int, int, int], rows: int, seed: int) -> Problem:
    """A teacher-student problem: learn the signs that a random network gives to random inputs.

    `shape` is that network's inputs, hidden units and outputs. There are `rows` samples to train
    on, and as many to test on. The network and the samples are drawn from `seed`.
    """
    random = np.random.default_rng([seed, *shape])
    inputs, hidden, outputs = shape
    first = Layer(random.normal(size=(hidden, inputs)), random.normal(size=hidden))
    second = Layer(random.normal(size=(outputs, hidden)), np.zeros(outputs))
    signals = sign(random.normal(size=(2 * rows, inputs)))
    targets = sign(Network((first, second), "sign").trace(signals)[-1])
    return split(signals, targets, rows, seed)


def split(signals: Signals, targets: NDArray[Any], rows: int, seed: int) -> Problem:
    """Part `signals` and `targets` at random, by `seed`: `rows` to train on, the rest to test."""
    order = np.random.default_rng([seed, rows]).permutation(len(signals))
    train, test = np.split(order, [rows])
    return Problem(Task(signals[train], targets[train]), Task(signals[test], targets[test]))
