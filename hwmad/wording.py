"""Phrases for messages, summaries and reports. Nothing heavy is imported here."""

import math
from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    """A `number` with its `noun`, such as "1 clock" or "1,200 clocks"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def percent(share: float | None) -> str:
    """A `share` of 1 as a percentage. None stands for a share of nothing."""
    if share is None:
        return "n/a"
    # A few false alarms in very many rows must not read as none.
    decimals = 2 if share <= 0 else max(2, -math.floor(math.log10(100 * share)))
    return f"{share:.{decimals}%}"


def listed(names: Sequence[str], most: int = 12) -> str:
    """The first `most` of the `names` in quotes, and a count of the rest."""
    shown = ", ".join(map(repr, names[:most]))
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def joined(items: Sequence[str]) -> str:
    """The `items`, as in "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def hidden_in_words(hidden: Sequence[int]) -> str:
    """A phrase for the hidden layers, whose sizes are `hidden`."""
    if not hidden:
        return "no hidden layer"
    if len(hidden) == 1:
        return f"a hidden layer of {counted(hidden[0], 'unit')}"
    sizes = joined([f"{units:,}" for units in hidden])
    return f"{len(hidden)} hidden layers of {sizes} units"


def window_in_words(window: Sequence[int], hop: int) -> str:
    """A phrase for a scanning model's `window` and `hop`."""
    if len(window) == 2:
        return f"an image of {window[0]}x{window[1]} pixels, line by line"
    overlap = "with no overlap" if hop == window[0] else f"with a result every {hop:,}"
    return f"{window[0]:,} samples, {overlap}"


def shape_in_words(shape: tuple[int, ...], *, scans: bool = False, analog: bool = False) -> str:
    """Two sentences on a network of this `shape`, as in `Network`, which perhaps `scans`.

    With `analog`, its inputs are the fields' values.
    """
    inputs, *hidden, outputs = shape
    reads = f"makes {counted(inputs, 'yes-or-no test')} on each row"
    if analog:
        reads = f"reads {counted(inputs, 'value')} from each row"
    if scans:
        reads = f"reads {counted(inputs, 'tap')} of a delay line at each sample"
    return (
        f"The network {reads}. "
        f"It has {hidden_in_words(hidden)}, and {counted(outputs, 'output unit')}."
    )
