"""The improved rule: the search of Madaline Rule II, with the perceptron's update `w += ρ·d·x`.

It is reconstructed from the opening chapters of "An Improved Learning Algorithm for Madaline Networks", a master's
thesis at Hohai University (2006). They leave open whether the update is taken once, or until the unit flips.
"""

import math
from typing import Any

from hwmad.compiled import callback
from hwmad.learning.rules.search import Update, search
from hwmad.learning.rules.task import AnyArray, Learned, Task
from hwmad.learning.rules.trials import UPDATE


@callback(UPDATE)
def single(s: float, d: float, n: float, settings: AnyArray) -> Any:
    return 0.0 if (s >= 0) == (d > 0) else settings[0] * d


@callback(UPDATE)
def flip(s: float, d: float, n: float, settings: AnyArray) -> Any:
    """Each step moves the sum by ρ·n. A sum of 0 gives +1, so the way down must pass it."""
    if (s >= 0) == (d > 0):
        return 0.0
    rate = settings[0]
    steps = math.ceil(abs(s) / (rate * n)) if d > 0 else math.floor(abs(s) / (rate * n)) + 1
    return steps * rate * d


def update_of(*, rate: float, steps: str) -> Update:
    return Update(flip, (rate,), operations=3) if steps == "flip" else Update(single, (rate,))


def learn(task: Task, *, rate: float, steps: str, **options: Any) -> Learned:
    return search(task, update_of(rate=rate, steps=steps), **options)
