"""`hwmad predict` and `hwmad encode`: one line for each row."""

import csv
import io
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from hwmad.cli.display import DataArgument, JsonOption, ModelArgument, note, show
from hwmad.cli.table import HeaderOption, IgnoreOption, TargetOption, table_options

if TYPE_CHECKING:
    from hwmad.workflows.predict import Predictions

_LINE_BREAKS = str.maketrans({"\n": r"\n", "\r": r"\r"})
_FORMULA = re.compile(r"(?![+-][\d.]*$)\s*[=+@-]")
"""The start of what a spreadsheet would run as a formula. A signed number, such as -1, is none."""


def label_lines(labels: Sequence[str]) -> str:
    """The `labels`, one on each line. A line break inside a label is escaped."""
    lines = {label: label.translate(_LINE_BREAKS) for label in set(labels)}
    return "\n".join(lines[label] for label in labels)


def _score_csv(result: "Predictions") -> str:
    """The labels and the scores as CSV, with a header and then one line for each row."""
    assert result.scores is not None and result.score_names is not None
    cells = {label: _text_cell(label) for label in set(result.labels)}
    text = io.StringIO()
    # Quotes mark a label such as 007 as text.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(["label", *(_text_cell(f"score_{name}") for name in result.score_names)])
    for label, scores in zip(result.labels, result.scores, strict=True):
        writer.writerow([cells[label], *scores.tolist()])
    return text.getvalue().removesuffix("\n")


def _text_cell(text: str) -> str:
    on_one_line = text.translate(_LINE_BREAKS)
    return f"'{on_one_line}" if _FORMULA.match(on_one_line) else on_one_line


def predict(
    model: ModelArgument,
    data: DataArgument,
    scores: Annotated[
        bool,
        typer.Option(
            "--scores",
            help="Print CSV, with the scores that `emit --scores` would give beside each label.",
        ),
    ] = False,
    target: TargetOption = None,
    header: HeaderOption = None,
    ignore: IgnoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print each row's label, or each window's, as the hardware would give it."""
    from hwmad.workflows.predict import predict

    result = predict(model, data, scores=scores, table=table_options(target, header, ignore))
    given = {name: value for name, value in vars(result).items() if value is not None}
    show(given, _score_csv(result) if scores else label_lines(result.labels), as_json=as_json)
    for line in result.notes:
        note(line)


def encode(
    model: ModelArgument,
    data: DataArgument,
    target: TargetOption = None,
    header: HeaderOption = None,
    ignore: IgnoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print each row, or each sample of each window, as the core's input word in hexadecimal."""
    from hwmad.workflows.predict import encode

    result = encode(model, data, table=table_options(target, header, ignore))
    words = result.hex
    show(vars(result) | {"words": words}, "\n".join(words), as_json=as_json)
    for line in result.notes:
        note(line)
