"""The columns that are no channels, but tell where recordings end: times, and their names."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.data.columns import Column, Table
from hwmad.data.kinds import (
    has_fractions,
    is_named_identifier,
    is_named_time,
    looks_like_time,
)
from hwmad.data.streams.files import WAV_CLOCK
from hwmad.data.streams.stream import Integers, changes
from hwmad.errors import HwmadError

# A header such as "subject", "Session ID" or "trial_no".
_RECORDING_NAME = re.compile(
    r"(?i)(subject|user|person|participant|patient|volunteer|machine|device|session|recording"
    r"|trial|run|experiment|series|segment|file)([ _.-]?(id|no|nr|num|number|name))?|id"
)
# The end of 09:15:02.25, with or without its hours, wherever it stands in a cell.
_TIME_OF_DAY = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)")
_FULL_TIME = re.compile(r"\d:\d\d:\d\d")
_HALF_A_DAY = 12 * 60 * 60
_FEWEST_RISES = 16
_RISES_FOR_EACH_FALL = 100
"""These two tell a time from a signal, where the column's name does not."""
_FEWEST_TICKS_FOR_A_RATE = 50
_RATE_TOLERANCE = 0.05
"""The clocks of loggers drift and stutter, so rates that are this close count as the same."""


class Timing(NamedTuple):
    """The rows that follow the `gaps` in a time column, and its `rate` if that can be told."""

    gaps: Integers
    rate: float | None


def is_clock(table: Table, column: Column) -> bool:
    """Whether a `column` of `table` holds the samples' times, or counts them."""
    if _holds_timestamps(column):
        return True
    numbers, word_rows = column.numbers
    if len(word_rows):
        return False
    # It may fall, where a recording starts again from 0.
    rises = int(np.count_nonzero(numbers[1:] > numbers[:-1]))
    falls = int(np.count_nonzero(numbers[1:] < numbers[:-1]))
    if is_named_time(column.name) or is_named_identifier(column.name):
        return 4 * falls <= rises
    is_first = column is table.columns[0] and len(table.columns) > 1
    rises_often = rises >= max(_FEWEST_RISES, len(numbers) / 2)
    return is_first and rises_often and _RISES_FOR_EACH_FALL * falls <= rises


def is_named_recording(name: str) -> bool:
    """Whether a column's `name` is like `subject` or `Session ID`."""
    return bool(_RECORDING_NAME.fullmatch(name))


def names_recordings(column: Column) -> bool:
    """Whether `column` is named like `subject` or `batch_id`, and seldom changes."""
    if not (is_named_recording(column.name) or is_named_identifier(column.name)):
        return False
    is_steady = 4 * len(changes(column.values)) < len(column.values)
    return is_steady and not has_fractions(column.values)


def _holds_timestamps(column: Column) -> bool:
    if column.texts is None:
        return False
    texts = [text.strip() for text in column.texts[:16] if text.strip()]
    return bool(texts) and all(looks_like_time(text) or _FULL_TIME.search(text) for text in texts)


def timing(clock: Column) -> Timing:
    """Find where a `clock` goes back or leaps ahead, and the samples for each unit of its time."""
    steps = _steps(clock)
    ticks = steps[steps > 0]  # A coarse clock gives several samples the same time.
    if not len(ticks):
        return Timing(np.flatnonzero(steps < 0) + 1, None)

    # A steady clock has a gap where one sample is missing. One that is rounded or jitters often
    # takes a longer step than usual, and only a step well past those is a gap.
    usual = np.quantile(ticks, 0.5, method="lower")
    longest_ordinary = np.quantile(ticks[ticks <= 3 * usual], 0.99, method="lower")
    is_gap = (steps < 0) | (steps > 1.5 * longest_ordinary)

    within = steps[~is_gap & np.isfinite(steps)]
    has_rate = np.count_nonzero(within) >= min(len(within), _FEWEST_TICKS_FOR_A_RATE) > 0
    rate = float(f"{len(within) / within.sum():.6g}") if has_rate else None
    return Timing(np.flatnonzero(is_gap) + 1, rate)


def _steps(clock: Column) -> NDArray[Any]:
    """The time from each row to the next, or NaN where it is not known."""
    if clock.texts is None or not _holds_timestamps(clock):
        return np.diff(clock.numbers.values.astype(np.float64))
    # Dates are written in too many ways, and the time of day shows a gap as well. The modulo
    # carries it over midnight, and over one o'clock where the hours count to 12.
    seconds = np.fromiter(map(_seconds, clock.texts), np.float64, len(clock.texts))
    return np.asarray(np.diff(seconds[clock.values]) % _HALF_A_DAY)


def _seconds(text: str) -> float:
    found = _TIME_OF_DAY.search(text)
    if found is None:
        return math.nan
    hours, minutes, seconds = found.groups()
    return 3600 * int(hours or 0) + 60 * int(minutes) + float(seconds.replace(",", "."))


def check_rates(
    source: str, rates: Mapping[str, float], other: str, other_rates: Mapping[str, float]
) -> None:
    """Refuse `source` if its `rates` are not the `other_rates`, which are those of `other`."""
    for clock, rate in rates.items():
        wanted = other_rates.get(clock, rate)
        if clock == WAV_CLOCK and rate != wanted:
            raise HwmadError(
                f"{source} has a sample rate of {rate:,g} Hz, but {other} has {wanted:,g} Hz: "
                "resample it"
            )
        if not math.isclose(rate, wanted, rel_tol=_RATE_TOLERANCE):
            raise HwmadError(
                f"{source} has a sample rate of {rate:,g} for each unit of {clock!r}, but {other} "
                f"has {wanted:,g}: resample it. If only the unit differs, give --ignore {clock!r}"
            )
