"""`hwmad train`."""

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
from hwmad.cli.train_summary import summary
from hwmad.errors import HwmadError
from hwmad.learning.margin.options import RULE
from hwmad.learning.rules.table import RULES
from hwmad.targets import FAMILIES

if TYPE_CHECKING:
    from hwmad.workflows.train import Trained

_RULE_HELP = " ".join(
    ["The learning rule.", *(f"{rule.name}: {rule.summary}" for rule in RULES.values())]
)


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


def _rule_option(name: str) -> Any:
    """Declare an option of the rules, with each rule's help. The rule checks and converts it."""
    rules_by_help: dict[str, list[str]] = {}
    for rule in RULES.values():
        for option in rule.options:
            if option.name == name:
                choices = f" One of {', '.join(option.choices)}." if option.choices else ""
                rules_by_help.setdefault(option.help + choices, []).append(rule.name)
    helps = [f"{text} (For {', '.join(rules)}.)" for text, rules in rules_by_help.items()]
    return _option("VALUE", " ".join(helps))


ClassWeightOption = Annotated[
    str | None,
    _option(
        "WEIGHTS",
        "Make some classes count for more: balanced, or a list such as fraud=20,ok=1.",
    ),
]
ImageOption = Annotated[
    str | None,
    _option(
        "HxW",
        "The columns are the pixels of an image of this size, such as 28x28. "
        "Train on slightly shifted and distorted copies too.",
    ),
]
WindowOption = Annotated[
    str | None,
    _option(
        "N|HxW",
        "Classify a stream: windows of N samples, or images of H by W pixels. "
        "The core then takes one sample a clock.",
    ),
]
HopOption = Annotated[
    int | None,
    _option("N", "The samples from one window's start to the next. Default: a whole window."),
]
GroupOption = Annotated[
    str | None,
    _option(
        "COLUMN",
        "The column, or the array of an .npz, that names each row's person or machine. "
        "Whole ones are held out.",
    ),
]


def train(
    data: DataArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    target: TargetOption = None,
    test: Annotated[
        Path | None,
        _option("DATA", "Data on which to measure the accuracy. It does not affect training."),
    ] = None,
    holdout: Annotated[
        float | None,
        _option(
            "SHARE",
            "With no --test, the share of rows to set aside for measuring the accuracy. "
            "Default: 0.2, or 0 for a tiny table.",
        ),
    ] = None,
    rule: Annotated[str, typer.Option(metavar="NAME", help=_RULE_HELP)] = RULE.name,
    hidden: Annotated[
        str | None,
        _option("SIZES", "The units in each hidden layer, such as 64,32, or 0 for no such layer."),
    ] = None,
    weight_bits: Annotated[
        int | None, _option("B", "The bits in a weight: 1 allows ±1, and 2 allows 0 as well.")
    ] = None,
    real: Annotated[
        bool, typer.Option("--real", help="Keep real weights, for `hwmad quantize`.")
    ] = False,
    analog: Annotated[
        bool,
        typer.Option(
            "--analog",
            help="Have a classic rule read the numbers themselves, and not yes-or-no tests on "
            "them. One unit then draws a straight line.",
        ),
    ] = False,
    cells: Annotated[
        int | None,
        _option(
            "N",
            "The most logic cells (LUTs) that the core may take, without its registers. "
            "With --window, the whole core.",
        ),
    ] = None,
    family: Annotated[
        str | None,
        _option("F", f"The FPGA family to shape the network for: {', '.join(FAMILIES)}."),
    ] = None,
    board: Annotated[
        str | None,
        _option("B", "Fit this board, such as icebreaker. It sets --family and --cells."),
    ] = None,
    like: Annotated[
        Path | None,
        _option(
            "MODEL",
            "Keep this model's inputs, classes, shape and weight widths, so that the new weights "
            "can be loaded into its folded core.",
        ),
    ] = None,
    class_weight: ClassWeightOption = None,
    recall: Annotated[
        str | None,
        _option(
            "CLASS=PERCENT",
            "Make a detector that catches this share of a class, such as fault=90, "
            "with the fewest false alarms.",
        ),
    ] = None,
    image: ImageOption = None,
    window: WindowOption = None,
    hop: HopOption = None,
    group: GroupOption = None,
    fields: FieldsOption = None,
    header: HeaderOption = None,
    ignore: IgnoreOption = None,
    categorical: CategoricalOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
    rate: Annotated[str | None, _rule_option("rate")] = None,
    epochs: Annotated[str | None, _rule_option("epochs")] = None,
    patience: Annotated[str | None, _rule_option("patience")] = None,
    effort: Annotated[str | None, _rule_option("effort")] = None,
    units: Annotated[str | None, _rule_option("units")] = None,
    fan_in: Annotated[str | None, _rule_option("fan_in")] = None,
    margin: Annotated[str | None, _rule_option("margin")] = None,
    confidence: Annotated[str | None, _rule_option("confidence")] = None,
    noise: Annotated[str | None, _rule_option("noise")] = None,
    sum_share: Annotated[str | None, _rule_option("sum_share")] = None,
    steps: Annotated[str | None, _rule_option("steps")] = None,
    restarts: Annotated[str | None, _rule_option("restarts")] = None,
    trial_size: Annotated[str | None, _rule_option("trial_size")] = None,
    usage: Annotated[str | None, _rule_option("usage")] = None,
    update: Annotated[str | None, _rule_option("update")] = None,
    level: Annotated[str | None, _rule_option("level")] = None,
    dead_zone: Annotated[str | None, _rule_option("dead_zone")] = None,
    gate: Annotated[str | None, _rule_option("gate")] = None,
    decay: Annotated[str | None, _rule_option("decay")] = None,
    momentum: Annotated[str | None, _rule_option("momentum")] = None,
    schedule: Annotated[str | None, _rule_option("schedule")] = None,
    hardening: Annotated[str | None, _rule_option("hardening")] = None,
    planes: Annotated[str | None, _rule_option("planes")] = None,
) -> None:
    """Train a network on a table or on recordings, and write it as a model file.

    Ctrl-C stops early, and keeps the best network so far.
    """
    # These are parsed before the slow import, so that a typing mistake is reported at once.
    layer_sizes = hidden_sizes(hidden)
    class_weights = parse_class_weight(class_weight)
    wanted_recall = _parse_recall(recall)
    image_size = parse_image(image)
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
            hidden=layer_sizes,
            weight_bits=weight_bits,
            real=real,
            analog=analog,
            cells=cells,
            family=family,
            board=board,
            like=like,
            class_weight=class_weights,
            recall=wanted_recall,
            image=image_size,
            window=window,
            hop=hop,
            group=group,
            seed=seed,
            progress=progress,
            rate=rate,
            epochs=epochs,
            patience=patience,
            effort=effort,
            units=units,
            fan_in=fan_in,
            margin=margin,
            confidence=confidence,
            noise=noise,
            sum_share=sum_share,
            steps=steps,
            restarts=restarts,
            trial_size=trial_size,
            usage=usage,
            update=update,
            level=level,
            dead_zone=dead_zone,
            gate=gate,
            decay=decay,
            momentum=momentum,
            schedule=schedule,
            hardening=hardening,
            planes=planes,
        )
    for text in trained.notes:
        note(text)

    size_was_searched = rule == RULE.name and hidden is None and like is None and weight_bits != 1
    lines = summary(trained, size_was_searched=size_was_searched, tested=test is not None)
    lines.append(f"Wrote {output}")
    show(_json_result(trained, output), "\n".join(lines), as_json=as_json)


def _json_result(trained: "Trained", output: Path) -> dict[str, Any]:
    model = trained.model
    return {
        "model": output,
        **{name: value for name, value in model.training.items() if name != "curve"},
        **({"window": model.scan.window, "hop": model.scan.hop} if model.scan else {}),
        "shape": model.network.shape,
        "weight_bits": [layer.weight_bits for layer in model.network.layers],
        "cells": trained.cells,
        "family": trained.family,
        "classes": model.classes,
        "training": trained.training,
        "held_out": trained.held_out,
    }


def hidden_sizes(text: str | None) -> tuple[int, ...] | None:
    """Parse the `text` of --hidden, in which 0 means no hidden layer."""
    if text is None:
        return None
    if text.strip() in ("0", ""):
        return ()
    try:
        return tuple(int(size) for size in text.split(","))
    except ValueError:
        raise HwmadError(
            f"--hidden takes sizes with commas between, such as 64,32, not {text!r}"
        ) from None


def parse_image(text: str | None) -> tuple[int, int] | None:
    """Parse the `text` of --image into a height and a width."""
    if text is None:
        return None
    height, _, width = text.lower().partition("x")
    if not (height.isdecimal() and width.isdecimal()):
        raise HwmadError(f"--image takes a height and a width, such as 28x28, not {text!r}")
    return int(height), int(width)


def _parse_recall(text: str | None) -> dict[str, float] | None:
    if text is None:
        return None
    try:
        label, percent = text.rsplit("=", 1)
        return {label.strip(): float(percent.strip().removesuffix("%"))}
    except ValueError:
        raise HwmadError(
            f"--recall takes a class and a percentage, such as fault=90, not {text!r}"
        ) from None


def parse_class_weight(text: str | None) -> str | dict[str, float] | None:
    """Parse the `text` of --class-weight."""
    if text is None or text == "balanced":
        return text
    weights = {}
    try:
        for pair in text.split(","):
            name, weight = pair.rsplit("=", 1)
            weights[name.strip()] = float(weight)
    except ValueError:
        raise HwmadError(
            f"--class-weight takes balanced, or a list such as fraud=20,ok=1, not {text!r}"
        ) from None
    return weights
