"""Find a table's target, which is its column of labels, and check that it holds classes."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hwmad.data.cells import MISSING_WORDS, find_names, spelling_key
from hwmad.data.columns import Column, Table
from hwmad.data.encoding import Field
from hwmad.data.kinds import FEW_CLASSES, has_fractions, named_like_target
from hwmad.data.limits import MAX_CLASSES
from hwmad.data.readers.table import TableOptions, locate
from hwmad.data.spellings import merge_spellings
from hwmad.errors import HwmadError
from hwmad.wording import listed

# A last column with one of these names is just as likely to be the target.
_OUTPUT_NAMES = ("y", "out", "output", "outcome", "result")


def find_target(
    table: Table, options: TableOptions, pinned: Sequence[Field], notes: list[str]
) -> Column:
    """The labels of a training table.

    Parameters
    ----------
    table
        The training table.
    options
        They may name the target. A column that they ignore is not chosen for its name.
    pinned
        The fields that the user pinned. Their columns are not chosen for their names either.
    notes
        Gets a sentence if a column is chosen for its name.
    """
    if table.labels is not None:
        if options.target is not None and find_names(
            [str(options.target)], [table.labels.name]
        ) != [0]:
            raise HwmadError(
                f"{table.source} has its labels in an array of their own: leave out --target"
            )
        return table.labels
    if table.source.lower().endswith(".npz"):
        raise HwmadError(f"{table.source} has no array 'y_train': save the labels under that name")
    if options.target is not None:
        return table.columns[locate(options.target, table.names)]

    ruled_out = {locate(column, table.names) for column in options.ignore}
    ruled_out.update(find_names([field.name for field in pinned], table.names))
    if options.group is not None and table.groups is None and len(table.columns) > 1:
        group = locate(options.group, table.names)
        ruled_out.add(group)
        if group == len(table.columns) - 1:
            table = replace(table, columns=table.columns[:-1])
    return _default_target(table, ruled_out, notes)


def find_group(table: Table, options: TableOptions, target: Column) -> Column | None:
    """The column of `table` that the `options` name as its groups. It may not be the `target`."""
    if options.group is None or table.groups is not None:
        return table.groups
    group = table.columns[locate(options.group, table.names)]
    if group.name == target.name:
        raise HwmadError(f"{group.name!r} holds the labels: give --group another column")
    return group


def group_numbers(source: str, groups: Column) -> NDArray[np.int64]:
    """A number for each row of `groups`, which is a column of `source`. None may be missing."""
    numbers = merge_spellings(groups.keeping(MISSING_WORDS), []).categories.indices
    if (numbers < 0).any():
        raise HwmadError(
            f"some rows of {source} have no value in the column that --group names: fill it in"
        )
    return numbers


def _default_target(table: Table, ruled_out: Collection[int], notes: list[str]) -> Column:
    """The one column that is named like a target, or else the last. In doubt, the user is asked."""
    last = table.columns[-1]
    named = [
        table.columns[index] for index in named_like_target(table.names) if index not in ruled_out
    ]
    if not named or named == [last]:
        return last

    if len(named) > 1:
        rivals = named
    elif spelling_key(last.name) in _OUTPUT_NAMES or _may_be_a_feature(table, named[0]):
        rivals = [named[0], last]
    else:
        notes.append(
            f"The labels are taken from {named[0].name!r}, for its name. "
            "--target chooses another column."
        )
        return named[0]
    raise HwmadError(
        f"any of {listed([column.name for column in rivals])} in {table.source} may hold the "
        "labels: name one with --target"
    )


def _may_be_a_feature(table: Table, column: Column) -> bool:
    """Whether a column named `class` may be a feature, as in `age,class,survived`.

    It may if it stands among other columns, and the last column has few enough values for labels.
    """
    if spelling_key(column.name) != "class" or column is table.columns[0]:
        return False
    return 2 <= len(table.columns[-1].categories.names) <= FEW_CLASSES


def training_labels(
    table: Table, target: Column, notes: list[str], *, declared: bool
) -> tuple[Table, Column]:
    """Check a training table's labels, merge their spellings, and drop the rows that have none.

    Parameters
    ----------
    table
        The training table.
    target
        Its labels.
    notes
        Gets a sentence on the rows that are dropped, and one on the spellings that are merged.
    declared
        Whether the user declared the target categorical. Each distinct label is then a class,
        even NA.

    Returns
    -------
    The table and its target, with only the rows that have a label.
    """
    if declared:
        target = target.keeping(MISSING_WORDS)
    else:
        _check_holds_classes(table, target)
    check_class_count(table.source, target)

    table, target = labelled_rows(table, target, notes)
    if not declared:
        target = merge_spellings(target, notes)
        check_class_count(table.source, target)  # Merging may have left only one.
    return table, target


def _check_holds_classes(table: Table, target: Column) -> None:
    """Refuse a target whose values seldom repeat, such as a price or a person's name."""
    rows = len(target.values)
    numbers, word_rows = target.numbers
    if not len(word_rows):
        # Classes are often numbered, so whole numbers may have more values than fractions may.
        if has_fractions(numbers):
            most = min(FEW_CLASSES, max(2, rows / 2))
        else:
            most = max(20, min(rows / 2, 64), rows / 5)
        levels = len(np.unique(numbers[~np.isnan(numbers)]))
        if levels > min(most, MAX_CLASSES):
            raise _refusal(
                table.source,
                target,
                f"is continuous: it has {levels:,} different numbers in {rows:,} rows, and hwmad "
                "only classifies",
                ", or group the values into classes. If they are classes, give it to --categorical",
            )

    count = len(np.unique(target.values))
    if count > max(64, rows / 2):
        problem = f"has {count:,} different values in {rows:,} rows, so it names rows"
        raise _refusal(table.source, target, problem)


def check_class_count(source: str, target: Column) -> None:
    """Refuse the `target` of `source` if it has too many classes, or fewer than two."""
    count = len(np.unique(target.values))
    if count > MAX_CLASSES:
        problem = f"has {count:,} classes, past hwmad's limit of {MAX_CLASSES:,}"
        raise _refusal(source, target, problem)

    classes = target.categories.names
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if classes else "no labels"
        raise _refusal(source, target, f"has {found}: learning needs rows of at least two")


def _refusal(source: str, target: Column, problem: str, other_remedies: str = "") -> HwmadError:
    return HwmadError(
        f"the target {target.name!r} of {source} {problem}. "
        f"Name the column of classes with --target{other_remedies}"
    )


def labelled_rows(table: Table, target: Column, notes: list[str]) -> tuple[Table, Column]:
    """`table` and its `target` without the rows that have no label. `notes` is told of those."""
    is_unlabelled = target.categories.indices < 0
    if is_unlabelled.all():
        raise HwmadError(
            f"{table.source} has no labels in {target.name!r}: name their column with --target"
        )
    if not is_unlabelled.any():
        return table, target

    first = int(is_unlabelled.argmax())
    text = target.text(first)
    of_file = "" if table.files is None else f" of {table.files.text(first)}"
    note = (
        f"Rows left out for having no label: {is_unlabelled.sum():,}, "
        f"first data row {table.rows[first]}{of_file} ({text!r})."
    )
    if text in MISSING_WORDS:
        note += f" If that is a class, train with --categorical {target.name!r}."
    notes.append(note)
    return table.take(~is_unlabelled), target.take(~is_unlabelled)
