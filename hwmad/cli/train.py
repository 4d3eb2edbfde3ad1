"""`hwmad train`."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hwmad.cli.display import DataArgument, JsonOption, SeedOption, note, progress_bar, show
from hwmad.cli.table import (
    CategoricalOption,
    FieldsOption,
    HeaderOption,
    IgnoreOption,
    TargetOption,
    table_options,
)
from hwmad.errors import HwmadError
from hwmad.learning.margin.options import RULE
from hwmad.learning.rules.table import RULES
from hwmad.targets import FAMILIES

if TYPE_CHECKING:
    from hwmad.learning.metrics import Scores
    from hwmad.workflows.train import Trained

_MOST_CLASSES_SHOWN = 26


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


def train(
    data: DataArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    target: TargetOption = None,
    test: Annotated[
        Path | None, _option("DATA", "Rows on which to report the accuracy. They decide nothing.")
    ] = None,
    holdout: Annotated[
        float | None, _option("SHARE", "With no --test, the share of rows set aside for that.")
    ] = None,
    rule: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of {', '.join(RULES)}.")
    ] = RULE.name,
    hidden: Annotated[
        str | None, _option("SIZES", "The hidden layers, such as 64,32, or 0 for none.")
    ] = None,
    weight_bits: Annotated[
        int | None, _option("B", "The width of a weight: 1 is ±1, and 2 is ternary.")
    ] = None,
    real: Annotated[
        bool, typer.Option("--real", help="Keep real weights, for `hwmad quantize`.")
    ] = False,
    cells: Annotated[
        int | None, _option("N", "The most logic cells that the combinational core may take.")
    ] = None,
    family: Annotated[
        str | None, _option("F", f"Whose cells to shape the network for: {', '.join(FAMILIES)}.")
    ] = None,
    board: Annotated[
        str | None, _option("B", "Take the family and the cells from a board.")
    ] = None,
    like: Annotated[
        Path | None, _option("MODEL", "Keep this model's shape, widths and encoding.")
    ] = None,
    class_weight: Annotated[
        str | None, _option("WEIGHTS", "balanced, or a list such as fraud=20,ok=1.")
    ] = None,
    image: Annotated[
        str | None, _option("HxW", "The columns are an image's pixels: train on shifted copies.")
    ] = None,
    fields: FieldsOption = None,
    header: HeaderOption = None,
    ignore: IgnoreOption = None,
    categorical: CategoricalOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Train a network on a table, and write it as a model file. Ctrl-C keeps the best network so far."""
    given: dict[str, Any] = {
        "hidden": hidden_sizes(hidden),
        "class_weight": parse_class_weight(class_weight),
        "image": parse_image(image),
    }
    from hwmad.workflows.train import train

    with progress_bar() as progress:
        trained = train(
            data,
            output,
            test=test,
            table=table_options(target, header, ignore, categorical),
            fields=fields,
            holdout=holdout,
            rule=rule,
            weight_bits=weight_bits,
            real=real,
            cells=cells,
            family=family,
            board=board,
            like=like,
            seed=seed,
            progress=progress,
            **given | options,
        )
    for text in trained.notes:
        note(text)
    model = trained.model
    result = {
        "model": output,
        **{name: value for name, value in model.training.items() if name != "curve"},
        "shape": model.network.shape,
        "weight_bits": [layer.weight_bits for layer in model.network.layers],
        "cells": trained.cells,
        "family": trained.family,
        "classes": model.classes,
        "training": trained.training,
        "held_out": trained.held_out,
    }
    chosen = rule == RULE.name and hidden is None and like is None and weight_bits != 1
    show(
        result,
        "\n".join([*_summary(trained, chosen, test is not None), f"Wrote {output}"]),
        as_json=as_json,
    )


def _with_rule_options() -> inspect.Signature:
    """The command's signature, with an option for each name in the table of rules. The rule checks the value."""
    users: dict[str, dict[str, list[str]]] = {}
    for rule in RULES.values():
        for option in rule.options:
            choices = f" One of {', '.join(option.choices)}." if option.choices else ""
            users.setdefault(option.name, {}).setdefault(option.help + choices, []).append(
                rule.name
            )
    parameters = list(inspect.signature(train).parameters.values())[:-1]
    for name, helps in users.items():
        help = " ".join(f"{text} ({', '.join(rules)})" for text, rules in helps.items())
        annotation = Annotated[str | None, _option("VALUE", help)]
        parameters.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
        )
    train.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return inspect.Signature(parameters)


train.__signature__ = _with_rule_options()  # type: ignore[attr-defined]


def hidden_sizes(text: str | None) -> tuple[int, ...] | None:
    try:
        return (
            None
            if text is None
            else ()
            if text.strip() in ("0", "")
            else tuple(map(int, text.split(",")))
        )
    except ValueError:
        raise HwmadError(
            f"--hidden takes sizes with commas between, such as 64,32, not {text!r}"
        ) from None


def parse_image(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    height, _, width = text.lower().partition("x")
    if not (height.isdecimal() and width.isdecimal()):
        raise HwmadError(f"--image takes a height and a width, such as 28x28, not {text!r}")
    return int(height), int(width)


def parse_class_weight(text: str | None) -> str | dict[str, float] | None:
    if text is None or text == "balanced":
        return text
    try:
        return {
            name.strip(): float(weight)
            for name, weight in (pair.rsplit("=", 1) for pair in text.split(","))
        }
    except ValueError:
        raise HwmadError(
            f"--class-weight takes balanced, or a list such as fraud=20,ok=1, not {text!r}"
        ) from None


def _summary(trained: "Trained", chosen: bool, tested: bool) -> list[str]:
    model, record = trained.model, trained.model.training
    layers = model.network.layers
    widths = (
        "/".join(str(layer.weight_bits) for layer in layers) + "-bit" if model.integer else "real"
    )
    connections = sum(int((layer.weights != 0).sum()) for layer in layers)
    lines = [
        f"Network:  {'-'.join(map(str, model.network.shape))}, {connections:,} {widths} weights, by {record['rule']}"
    ]
    if "budget" in record:
        lines.append(
            f"Size:     {trained.cells:,} {trained.family} cells, of {record['budget']:,} allowed"
        )
    elif trained.cells is not None:
        why = (
            ", chosen as the point where more cells stopped paying (--cells sets another)"
            if chosen
            else ""
        )
        lines.append(f"Size:     about {trained.cells:,} {trained.family} cells{why}")
    lines.append(f"Training: {_accuracy(trained.training)}")
    if trained.held_out:
        lines.append(f"{'Test:    ' if tested else 'Held out:'} {_accuracy(trained.held_out)}")
    else:
        lines.append(
            "No rows were held out, so the accuracy on new rows is unknown: --test or --holdout measures it."
        )
    if len(model.classes) <= _MOST_CLASSES_SHOWN:
        lines += _confusion(model.classes, trained.held_out or trained.training)
    return lines


def _accuracy(scores: "Scores") -> str:
    return (
        f"{scores.accuracy:.2%} of {scores.rows:,} rows right (balanced {scores.balanced_accuracy:.2%}; "
        f"the majority class gets {scores.majority:.2%})"
    )


def _confusion(classes: tuple[str, ...], scores: "Scores") -> list[str]:
    whole = [" ".join(name.split()) for name in classes]
    # The shortest form in which no two look alike.
    forms = [name[:12] for name in whole], whole, list(map(repr, classes))
    names = next(form for form in forms if len(set(form)) == len(form))
    rows = [
        ["", *names],
        *([name, *map(str, counts)] for name, counts in zip(names, scores.confusion, strict=True)),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = [
        "  " + " ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True))
        for row in rows
    ]
    return ["Confusion, with a row for each true class:", *table]
