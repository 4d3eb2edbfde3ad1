"""How `train`, `check` and `report` print a model's scores."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hwmad.wording import percent

if TYPE_CHECKING:
    from hwmad.learning.metrics import Scores

_MOST_CLASSES_SHOWN = 26
_MOST_LEADING_LINES = 3
_SHORT_NAME_LENGTH = 12


def score_lines(
    heading: str, scores: "Scores", classes: Sequence[str], leading: Sequence[int], rows: str
) -> list[str]:
    """The `scores` after a `heading`: those of the `leading` classes, and then the accuracy.

    `rows` is the word for what was scored.
    """
    lines = [
        f"{classes[index]!r}: {_detection(scores, index, rows)}"
        for index in leading[:_MOST_LEADING_LINES]
    ]
    lines.append(
        f"{scores.accuracy:.2%} of {scores.rows:,} {rows} right "
        f"(balanced over classes {scores.balanced_accuracy:.2%}; "
        f"the majority class gets {scores.majority:.2%})"
    )
    indent = " " * len(heading)
    return [heading + lines[0], *(indent + line for line in lines[1:])]


def _detection(scores: "Scores", index: int, rows: str) -> str:
    class_rows = scores.class_rows[index]
    found = scores.confusion[index][index]
    return (
        f"recall {percent(scores.recall[index])} ({found:,} of {class_rows:,}), "
        f"precision {percent(scores.precision[index])}, "
        f"false alarms on {percent(scores.false_alarm_rate[index])} of the other {rows}"
    )


def class_table(scores: "Scores", classes: Sequence[str], rows: str) -> list[str]:
    """Each class's recall and precision or, of very many, those with the lowest recall."""
    shown = list(range(len(classes)))
    heading = "By class:"
    if len(classes) > _MOST_CLASSES_SHOWN:
        present = [index for index in shown if scores.class_rows[index]]
        shown = sorted(present, key=lambda index: scores.recall[index] or 0)[:_MOST_CLASSES_SHOWN]
        heading = "The classes with the lowest recall (--json gives all):"

    names = _distinct_names(classes)
    table = [["", rows, "recall", "precision"]]
    for index in shown:
        shares = map(percent, (scores.recall[index], scores.precision[index]))
        table.append([names[index], f"{scores.class_rows[index]:,}", *shares])
    return [heading, *_aligned(table, gap="  ")]


def confusion_table(scores: "Scores", classes: Sequence[str]) -> list[str]:
    """The confusion matrix, or nothing if the classes are too many."""
    if len(classes) > _MOST_CLASSES_SHOWN:
        return []
    names = _distinct_names(classes)
    table = [["", *names]]
    for name, counts in zip(names, scores.confusion, strict=True):
        table.append([name, *map(str, counts)])
    return ["Confusion, with a row for each true class:", *_aligned(table, gap=" ")]


def _aligned(table: list[list[str]], gap: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [
        "  " + gap.join(text.rjust(width) for text, width in zip(row, widths, strict=True))
        for row in table
    ]


def _distinct_names(classes: Sequence[str]) -> list[str]:
    """Spell the classes in the shortest form in which no two look alike."""
    on_one_line = [" ".join(name.split()) for name in classes]
    shortened = [name[:_SHORT_NAME_LENGTH] for name in on_one_line]
    for names in (shortened, on_one_line):
        if len(set(names)) == len(names):
            return names
    return [repr(name) for name in classes]
