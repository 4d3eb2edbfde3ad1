"""Madaline Rule II (Widrow and Winter), with a choice of update."""

from typing import Any

from hwmad.compiled import callback
from hwmad.errors import HwmadError
from hwmad.learning.rules.search import Update, search
from hwmad.learning.rules.task import AnyArray, Learned, Task
from hwmad.learning.rules.trials import UPDATE


@callback(UPDATE)
def relaxation(s: float, d: float, n: float, settings: AnyArray) -> Any:
    """Mays's relaxation: `w += η·(L·d - s)·x/n`."""
    rate, level, dead_zone = settings[0], settings[1], settings[2]
    return 0.0 if (s >= 0) == (d > 0) and abs(s) >= dead_zone else rate * (level * d - s) / n


@callback(UPDATE)
def increment(s: float, d: float, n: float, settings: AnyArray) -> Any:
    """Mays's increment: `w += η·d·x/n`."""
    rate, dead_zone = settings[0], settings[2]
    return 0.0 if (s >= 0) == (d > 0) and abs(s) >= dead_zone else rate * d / n


def update_of(
    *, update: str, rate: float, level: float | None = None, dead_zone: float | None = None
) -> Update:
    # α-LMS, `w += α·(d - s)·x/n`, is relaxation toward 1 with no dead zone.
    settings = rate, level or 1, dead_zone or 0
    if update == "increment":
        return Update(increment, settings)
    if rate > 2:
        raise HwmadError(
            f"the update {update} diverges at a rate of {rate:g}: give one of at most 2"
        )
    return Update(relaxation, settings, operations=2)


def learn(
    task: Task, *, update: str, rate: float, level: Any, dead_zone: Any, **options: Any
) -> Learned:
    return search(
        task, update_of(update=update, rate=rate, level=level, dead_zone=dead_zone), **options
    )
