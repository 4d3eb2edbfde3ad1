"""Madaline Rule II (Widrow and Winter), with one of Mays's two rules or α-LMS as its update.

Mays's rules have a dead zone: a unit that is right is adapted too, while its confidence is below
that. `trials.UPDATE` describes the arguments of the updates.
"""

from typing import Any

from hwmad.compiled import callback
from hwmad.errors import HwmadError
from hwmad.learning.rules.search import Update, search
from hwmad.learning.rules.task import AnyArray, Learned, Task
from hwmad.learning.rules.trials import UPDATE

# The places in an update's settings.
_RATE, _LEVEL, _DEAD_ZONE = range(3)


@callback(UPDATE)
def _relaxation(s: float, d: float, n: float, settings: AnyArray) -> Any:
    """Mays's modified relaxation rule: `w += η·(L·d - s)·x/n`."""
    is_right = (s >= 0) == (d > 0)
    if is_right and abs(s) >= settings[_DEAD_ZONE]:
        return 0.0
    return settings[_RATE] * (settings[_LEVEL] * d - s) / n


@callback(UPDATE)
def _increment(s: float, d: float, n: float, settings: AnyArray) -> Any:
    """Mays's increment rule: `w += η·d·x/n`."""
    is_right = (s >= 0) == (d > 0)
    if is_right and abs(s) >= settings[_DEAD_ZONE]:
        return 0.0
    return settings[_RATE] * d / n


def update_of(
    *, update: str, rate: float, level: float | None = None, dead_zone: float | None = None
) -> Update:
    """The update that these options describe.

    Parameters
    ----------
    update
        "relaxation", "increment" or "lms".
    rate
        η, or for α-LMS, α.
    level
        L, the confidence that relaxation aims at. None is 1.
    dead_zone
        The confidence below which a right unit is adapted too. None is 0.
    """
    settings = (rate, level or 1, dead_zone or 0)
    if update == "increment":
        return Update(step=_increment, settings=settings)

    # α-LMS, `w += α·(d - s)·x/n`, is relaxation with a level of 1 and no dead zone.
    if rate > 2:
        raise HwmadError(
            f"the update {update} diverges at a rate of {rate:g}: give one of at most 2"
        )
    return Update(step=_relaxation, settings=settings, operations=2)


def learn(
    task: Task,
    *,
    update: str,
    rate: float,
    level: float | None,
    dead_zone: float | None,
    **search_options: Any,
) -> Learned:
    """Learn `task`. The named options go to `update_of`, and `search_options` to `search`."""
    chosen = update_of(update=update, rate=rate, level=level, dead_zone=dead_zone)
    return search(task, chosen, **search_options)
