"""The improved rule: the search of Madaline Rule II, with the perceptron's update `w += ρ·d·x`.

It is reconstructed from the opening chapters of "An Improved Learning Algorithm for Madaline
Networks", a master's thesis at Hohai University (2006). They leave open whether the update is taken
once, or until the unit flips.

`trials.UPDATE` describes the arguments of the two updates. Their only setting is the rate, ρ.
"""

import math
from typing import Any

from hwmad.compiled import callback
from hwmad.learning.rules.search import Update, search
from hwmad.learning.rules.task import AnyArray, Learned, Task
from hwmad.learning.rules.trials import UPDATE


@callback(UPDATE)
def _single_step(s: float, d: float, n: float, settings: AnyArray) -> Any:
    is_right = (s >= 0) == (d > 0)
    if is_right:
        return 0.0
    rate = settings[0]
    return rate * d


@callback(UPDATE)
def _until_flipped(s: float, d: float, n: float, settings: AnyArray) -> Any:
    is_right = (s >= 0) == (d > 0)
    if is_right:
        return 0.0
    rate = settings[0]
    # Each step moves the sum by ρ·n. A sum of 0 gives +1, so a rising sum need only reach 0, while
    # a falling sum must pass it.
    steps_to_zero = abs(s) / (rate * n)
    steps = math.ceil(steps_to_zero) if d > 0 else math.floor(steps_to_zero) + 1
    return steps * rate * d


def update_of(*, rate: float, steps: str) -> Update:
    """The update with ρ = `rate`. `steps` is "flip" to repeat it until the flip, or "single"."""
    if steps == "flip":
        return Update(step=_until_flipped, settings=(rate,), operations=3)
    return Update(step=_single_step, settings=(rate,))


def learn(task: Task, *, rate: float, steps: str, **search_options: Any) -> Learned:
    """Learn `task`. `rate` and `steps` go to `update_of`, and `search_options` to `search`."""
    return search(task, update_of(rate=rate, steps=steps), **search_options)
