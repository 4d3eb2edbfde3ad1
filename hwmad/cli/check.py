"""`hwmad quantize` and `hwmad check`: integer weights, and how they compare with the real ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hwmad.cli.display import DataArgument, JsonOption, ModelArgument, note, progress_bar, show
from hwmad.cli.table import HeaderOption, TargetOption, table_options

if TYPE_CHECKING:
    from hwmad.learning.quantization.exact import Verdict
    from hwmad.workflows.check import Checked

_SHOWN = 10

ToleranceOption = Annotated[
    float | None,
    typer.Option(
        metavar="POINTS",
        help="The accuracy that may be lost. By default, no row may change its decision.",
    ),
]


def quantize(
    model: ModelArgument,
    data: DataArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL.json", help="The model file to write.")
    ],
    weight_bits: Annotated[
        int | None,
        typer.Option(
            metavar="B", help="The width. By default, the narrowest within the tolerance."
        ),
    ] = None,
    tolerance: ToleranceOption = None,
    target: TargetOption = None,
    header: HeaderOption = None,
    as_json: JsonOption = False,
) -> None:
    """Turn real weights into integers, and repair what rounding broke."""
    from hwmad.workflows.quantize import quantize

    table = table_options(target, header)
    with progress_bar() as progress:
        result = quantize(
            model,
            data,
            output,
            weight_bits=weight_bits,
            tolerance=tolerance or 0,
            table=table,
            progress=progress,
        ).check
    # A width given alone is an order, not a promise about accuracy.
    judged = weight_bits is None or tolerance is not None
    _report(result, [*summary(result), f"Wrote {output}"], judged=judged, as_json=as_json)


def check(
    model: ModelArgument,
    data: DataArgument,
    tolerance: ToleranceOption = None,
    min_accuracy: Annotated[
        float | None,
        typer.Option(
            metavar="PERCENT",
            help="Fail below this accuracy. By default, the majority class must be beaten.",
        ),
    ] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Also compare each unit on every possible input.")
    ] = False,
    time_limit: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="For --exact's integer programs.")
    ] = 60,
    target: TargetOption = None,
    header: HeaderOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare the integer network with the real one, and with the labels."""
    from hwmad.workflows.check import check

    with progress_bar() as progress:
        result = check(
            model,
            data,
            tolerance=tolerance or 0,
            min_accuracy=min_accuracy,
            exact=exact,
            time_limit=time_limit,
            table=table_options(target, header),
            progress=progress,
        )
    lines = [*summary(result), *_details(result), f"Checked against {'; '.join(result.checked)}"]
    if result.outcome != "failed":
        lines.append(
            "Passed" if result.outcome == "passed" else "Undecided: try a longer --time-limit"
        )
    _report(result, lines, judged=True, as_json=as_json)


def summary(result: "Checked") -> Iterator[str]:
    if result.real_accuracy is not None:
        yield f"Real weights:   {result.real_accuracy:.2%} of {result.rows:,} rows right"
    if result.integer_accuracy is not None:
        yield f"{f'{result.weight_bits}-bit weights:':15} {result.integer_accuracy:.2%} of {result.rows:,} rows right"
    if result.changes is not None:
        yield f"Decisions changed at {result.weight_bits} bits: {len(result.changes):,} of {result.rows:,}"


def _details(result: "Checked") -> Iterator[str]:
    yield from _some(
        [
            f"row {change.row}: {change.real} became {change.integer}"
            for change in result.changes or ()
        ]
    )
    if result.causes:
        yield "Units that depart from their real twins on those rows:"
        yield from _some(
            [
                f"layer {cause.layer}, unit {cause.unit}: on {cause.rows:,}"
                for cause in result.causes
            ]
        )
    if result.exact is not None:
        answers: Counter[str] = Counter(verdict.answer for verdict in result.exact)
        yield "Units on every input: {equal:,} equal, {differs:,} different, {unknown:,} undecided".format_map(
            answers
        )
        yield from _some(
            [_verdict(verdict) for verdict in result.exact if verdict.answer != "equal"]
        )


def _verdict(verdict: "Verdict") -> str:
    name = f"layer {verdict.layer}, " + (
        "the argmax" if verdict.unit is None else f"unit {verdict.unit}"
    )
    if verdict.signals is None:
        return f"{name}: undecided"
    if verdict.word is not None:
        return f"{name}: differs at x = {verdict.word:#x}"
    return (
        f"{name}: differs at the inputs {''.join('01'[signal > 0] for signal in verdict.signals)}"
    )


def _some(lines: Sequence[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:_SHOWN])
    if len(lines) > _SHOWN:
        yield f"  and {len(lines) - _SHOWN:,} more, which --json lists"


def _report(result: "Checked", lines: list[str], *, judged: bool, as_json: bool) -> None:
    for line in result.notes:
        note(line)
    show(
        result,
        "\n".join(lines + [f"Failed: {failure}" for failure in result.failures if judged]),
        as_json=as_json,
    )
    if judged:
        raise typer.Exit({"passed": 0, "failed": 1, "unknown": 3}[result.outcome])
