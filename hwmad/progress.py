"""How long jobs report their progress, without knowing who shows it."""

from collections.abc import Callable

Progress = Callable[[str, float | None], None]
"""A function that a long job calls from time to time, with two arguments: what it is doing, and the
share of that which is done. The share is from 0 to 1, or None if it is unknown."""


def silent(doing: str, share: float | None) -> None:
    """The default `Progress`, which shows neither `doing` nor `share`."""
