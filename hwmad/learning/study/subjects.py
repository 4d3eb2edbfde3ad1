"""What the study trains on: a problem, with a size of network and a limit on the epochs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from hwmad.learning.problems import Problem, monks, parity, symmetry, teacher
from hwmad.learning.rules.search import affordable_epochs

_MOST_EPOCHS = 200
_ADDITIONS_PER_START = 1.5e8
"""The work that one start may take, which is what limits the epochs on a large problem."""


@dataclass(frozen=True)
class Subject:
    """One task of the study.

    Attributes
    ----------
    name
        Its name in the tables.
    problem
        Gives the samples for a seed.
    hidden
        The size of each hidden layer.
    epochs
        The most epochs that a start may take.
    """

    name: str
    problem: Callable[[int], Problem]
    hidden: tuple[int, ...]
    epochs: int


class _Generated(NamedTuple):
    problem: Callable[[int], Problem]
    hidden_units: int


_GENERATED = {
    "xor": _Generated(lambda _seed: parity(2), hidden_units=3),
    "parity-4": _Generated(lambda _seed: parity(4), hidden_units=4),
    "parity-6": _Generated(lambda _seed: parity(6), hidden_units=8),
    "symmetry-6": _Generated(lambda _seed: symmetry(6), hidden_units=3),
    "monks-1": _Generated(partial(monks, 1), hidden_units=3),
    "monks-2": _Generated(partial(monks, 2), hidden_units=3),
    "monks-3": _Generated(partial(monks, 3), hidden_units=3),
    "teacher": _Generated(partial(teacher, (16, 3, 3), 500), hidden_units=6),
    "teacher-large": _Generated(partial(teacher, (16, 3, 3), 4000), hidden_units=3),
}
TASKS = tuple(_GENERATED)
RATE_TASKS = ("parity-4", "monks-2")
"""The tasks on which the learning rate is studied, unless the user names some."""


def generated_subject(name: str, hidden: tuple[int, ...] | None, epochs: int | None) -> Subject:
    """The task `name` of `TASKS`. Where `hidden` or `epochs` is None, it gets its default."""
    task = _GENERATED[name]
    return new_subject(name, task.problem, hidden or (task.hidden_units,), epochs)


def new_subject(
    name: str, problem: Callable[[int], Problem], hidden: tuple[int, ...], epochs: int | None
) -> Subject:
    """A `Subject` with these attributes. If `epochs` is None, the problem's size sets it."""
    if epochs is None:
        affordable = affordable_epochs(problem(0).train, hidden, _ADDITIONS_PER_START)
        epochs = min(_MOST_EPOCHS, affordable)
    return Subject(name=name, problem=problem, hidden=hidden, epochs=epochs)
