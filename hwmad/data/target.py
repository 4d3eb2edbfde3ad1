"""Find a training table's column of labels, and check that it holds classes."""

from collections.abc import Collection

import numpy as np

from hwmad.data.cells import loose
from hwmad.data.columns import Column, Table
from hwmad.data.kinds import has_fractions
from hwmad.data.limits import MAX_CLASSES
from hwmad.data.readers.table import listed
from hwmad.errors import HwmadError

_TARGET_NAMES = ("label", "labels", "class", "target")
_OUTPUT_NAMES = ("y", "out", "output", "outcome", "result")
_FEW_CLASSES = 12


def named_like_target(names: tuple[str, ...]) -> list[int]:
    return [place for place, name in enumerate(names) if loose(name) in _TARGET_NAMES]


def default_target(table: Table, ignored: Collection[str], notes: list[str]) -> Column:
    """The one column that is named like a target, or else the last. In doubt, the user is asked."""
    last = table.columns[-1]
    named = [
        table.columns[place]
        for place in named_like_target(table.names)
        if table.names[place] not in ignored
    ]
    if not named or named == [last]:
        return last
    # Among other columns, "class" may as well be a feature, such as a passenger's.
    is_among_features = (
        named[0] is not table.columns[0] and 2 <= len(last.categories[0]) <= _FEW_CLASSES
    )
    if (
        len(named) > 1
        or loose(last.name) in _OUTPUT_NAMES
        or (is_among_features and loose(named[0].name) == "class")
    ):
        rivals = [column.name for column in (named if len(named) > 1 else [*named, last])]
        raise HwmadError(
            f"any of {listed(rivals)} in {table.source} may hold the labels: name one with --target"
        )
    notes.append(
        f"The labels are taken from {named[0].name!r}, for its name. --target chooses another column."
    )
    return named[0]


def check_classes(table: Table, target: Column, *, declared: bool) -> None:
    """Refuse a target that a classifier cannot learn. One that was `declared` categorical is not second-guessed."""
    where = f"the target {target.name!r} of {table.source}"
    choose = "Name the column of classes with --target"
    count, rows = len(np.unique(target.values)), len(target.values)
    numbers, words = target.numbers
    levels = len(np.unique(numbers[~np.isnan(numbers)]))
    # Classes come back again and again. Whole numbers get more benefit of the doubt than fractions do.
    most = (
        min(12, max(2, rows / 2))
        if has_fractions(numbers)
        else max(20, min(rows / 2, 64), rows / 5)
    )
    if not declared and not len(words) and levels > min(most, MAX_CLASSES):
        raise HwmadError(
            f"{where} is continuous: it has {levels:,} different numbers in {rows:,} rows, and hwmad only classifies. "
            f"{choose}, or group the values into classes. If they are classes, give it to --categorical"
        )
    if not declared and count > max(64, rows / 2):
        raise HwmadError(
            f"{where} has {count:,} different values in {rows:,} rows, so it names rows. {choose}"
        )
    if count > MAX_CLASSES:
        raise HwmadError(
            f"{where} has {count:,} classes, past hwmad's limit of {MAX_CLASSES:,}. {choose}"
        )
    if len(classes := target.categories[0]) < 2:
        held = f"only one class, {classes[0]!r}" if classes else "no labels"
        raise HwmadError(f"{where} has {held}: learning needs rows of at least two. {choose}")
