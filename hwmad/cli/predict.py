"""`hwmad predict` and `hwmad encode`: one line for each row."""

from collections.abc import Sequence

from hwmad.cli.display import DataArgument, JsonOption, ModelArgument, note, show
from hwmad.cli.table import HeaderOption, IgnoreOption, TargetOption, table_options

_LINE_BREAKS = str.maketrans({"\n": r"\n", "\r": r"\r"})


def label_lines(labels: Sequence[str]) -> str:
    """The `labels`, one on each line. A line break inside a label is escaped."""
    lines = {label: label.translate(_LINE_BREAKS) for label in set(labels)}
    return "\n".join(lines[label] for label in labels)


def predict(
    model: ModelArgument,
    data: DataArgument,
    target: TargetOption = None,
    header: HeaderOption = None,
    ignore: IgnoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print each row's label, or each window's, as the hardware would give it."""
    from hwmad.workflows.predict import predict

    result = predict(model, data, table=table_options(target, header, ignore))
    given = {name: value for name, value in vars(result).items() if value is not None}
    show(given, label_lines(result.labels), as_json=as_json)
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
