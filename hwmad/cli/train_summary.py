"""The summary that `hwmad train` prints."""

from typing import TYPE_CHECKING

from hwmad.wording import counted, hidden_in_words, joined

if TYPE_CHECKING:
    from hwmad.learning.metrics import Scores
    from hwmad.model.model import Model
    from hwmad.workflows.train import Trained

_MOST_CLASSES_SHOWN = 26
_SHORT_NAME_LENGTH = 12


def summary(trained: "Trained", *, size_was_searched: bool, tested: bool) -> list[str]:
    """Describe a newly trained model, as lines of text.

    Parameters
    ----------
    trained
        The model and its scores.
    size_was_searched
        Whether the number of units was left to the search.
    tested
        Whether the held-out rows came from --test.
    """
    from hwmad.learning.record import record_of  # It imports NumPy, which --help must not.

    model = trained.model
    record = record_of(model)
    lines = [
        f"Rule:     {record['rule']}",
        f"Inputs:   {_inputs(model)}",
        f"Network:  {_layers(model)}",
        f"Weights:  {_weights(model)}",
    ]
    if record.get("units") == "tables":
        tables = counted(model.network.shape[-2], "lookup table")
        lines.append(f"Tables:   the hidden layers are {tables}, with one output each")

    if trained.cells is not None:
        size = counted(trained.cells, f"{trained.family} logic cell")
        if "budget" in record:
            lines.append(f"Size:     {size}, of {record['budget']:,} allowed")
        elif size_was_searched:
            lines.append(f"Size:     about {size}, chosen automatically (--cells sets a budget)")
        else:
            lines.append(f"Size:     about {size}")

    lines.append(f"Training: {_accuracy(trained.training)}")
    if trained.held_out is None:
        lines.append(
            "No rows were held out, so the accuracy on new rows is unknown: "
            "--test or --holdout measures it."
        )
    elif tested:
        lines.append(f"Test:     {_accuracy(trained.held_out)}")
    else:
        lines.append(f"Held out: {_accuracy(trained.held_out)}")

    if len(model.classes) <= _MOST_CLASSES_SHOWN:
        lines.append("Confusion, with a row for each true class:")
        lines += _confusion_table(model.classes, trained.held_out or trained.training)
    return lines


def _inputs(model: "Model") -> str:
    cuts = model.encoding.cuts
    columns_read = len({cut.field for cut in cuts})
    columns = counted(len(model.encoding.fields), "column")
    return f"{counted(len(cuts), 'yes-or-no test')}, made on {columns_read:,} of {columns}"


def _layers(model: "Model") -> str:
    inputs, *hidden, outputs = model.network.shape
    return f"{counted(inputs, 'input')}, {hidden_in_words(hidden)}, {counted(outputs, 'output')}"


def _weights(model: "Model") -> str:
    layers = model.network.layers
    count = f"{model.network.connection_count:,} that are not zero"
    if model.integer is None:
        return f"{count}, as real numbers (`hwmad quantize` makes them integers)"

    *hidden, output = [f"{layer.weight_bits}-bit" for layer in layers]
    if all(width == output for width in hidden):
        return f"{count}, as {output} integers"
    where = "the hidden layer" if len(hidden) == 1 else "the hidden layers"
    widths = hidden[0] if len(set(hidden)) == 1 else joined(hidden)
    return f"{count}, as {widths} integers in {where} and {output} in the outputs"


def _accuracy(scores: "Scores") -> str:
    return (
        f"{scores.accuracy:.2%} of {scores.rows:,} rows right "
        f"(balanced over classes {scores.balanced_accuracy:.2%}; "
        f"the majority class gets {scores.majority:.2%})"
    )


def _confusion_table(classes: tuple[str, ...], scores: "Scores") -> list[str]:
    names = _distinct_names(classes)
    rows = [["", *names]]
    for name, counts in zip(names, scores.confusion, strict=True):
        rows.append([name, *map(str, counts)])

    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  " + " ".join(text.rjust(width) for text, width in zip(row, widths, strict=True))
        for row in rows
    ]


def _distinct_names(classes: tuple[str, ...]) -> list[str]:
    """Spell the classes in the shortest form in which no two look alike."""
    on_one_line = [" ".join(name.split()) for name in classes]
    shortened = [name[:_SHORT_NAME_LENGTH] for name in on_one_line]
    for names in (shortened, on_one_line):
        if len(set(names)) == len(names):
            return names
    return [repr(name) for name in classes]
