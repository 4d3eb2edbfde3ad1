"""`hwmad quantize` and `hwmad check`: make integer weights, and compare them with the real ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hwmad.cli.display import DataArgument, JsonOption, ModelArgument, note, progress_bar, show
from hwmad.cli.scores import class_table, score_lines
from hwmad.cli.table import HeaderOption, IgnoreOption, TargetOption, table_options

if TYPE_CHECKING:
    from hwmad.learning.quantization.exact import Verdict
    from hwmad.workflows.check import Checked

_MOST_LISTED = 10
_EXIT_STATUS = {"passed": 0, "failed": 1, "unknown": 3}

ToleranceOption = Annotated[
    float | None,
    typer.Option(
        metavar="POINTS",
        help="The percentage points of accuracy that the integer weights may lose. "
        "By default, no row may change its decision.",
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
            metavar="B",
            help="The bits of each weight. By default, the fewest that stay within --tolerance.",
        ),
    ] = None,
    tolerance: ToleranceOption = None,
    target: TargetOption = None,
    header: HeaderOption = None,
    as_json: JsonOption = False,
) -> None:
    """Round real weights to integers, keeping the decisions on DATA as far as possible."""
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

    # A width given with no tolerance is wanted whatever it costs, so it cannot fail.
    can_fail = weight_bits is None or tolerance is not None
    _finish(result, [*summary(result), f"Wrote {output}"], can_fail=can_fail, as_json=as_json)


def check(
    model: ModelArgument,
    data: DataArgument,
    tolerance: ToleranceOption = None,
    min_accuracy: Annotated[
        float | None,
        typer.Option(
            metavar="PERCENT",
            help="Fail below this accuracy. "
            "By default, the model must beat always answering the commonest class or, in balanced "
            "accuracy, random guesses.",
        ),
    ] = None,
    exact: Annotated[
        bool,
        typer.Option(
            "--exact",
            help="Also require each integer unit to equal the real one on every possible input.",
        ),
    ] = False,
    time_limit: Annotated[
        float,
        typer.Option(
            min=0, metavar="SECONDS", help="The most time for the solver that --exact uses."
        ),
    ] = 60,
    target: TargetOption = None,
    header: HeaderOption = None,
    ignore: IgnoreOption = None,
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
            table=table_options(target, header, ignore),
            progress=progress,
        )

    lines = [*summary(result), *_details(result), f"Checked against {'; '.join(result.checked)}"]
    if result.outcome == "passed":
        lines.append("Passed")
    elif result.outcome == "unknown":
        lines.append(f"Undecided: {_remedy(result.exact or ())}")
    _finish(result, lines, can_fail=True, as_json=as_json)


def _remedy(verdicts: Sequence["Verdict"]) -> str:
    if all(each.too_many_inputs for each in verdicts if each.answer == "unknown"):
        return "the fields have too many values to try them all, so more time would not help"
    return "try a longer --time-limit"


def summary(result: "Checked") -> Iterator[str]:
    """The lines that give the accuracies in `result`, and how many decisions changed."""
    rows = _rows_word(result)
    if result.scores:
        heading = f"{result.weight_bits}-bit weights:".ljust(16)
        yield from score_lines(heading, result.scores, result.classes, result.leading, rows)
    if result.real_accuracy is not None:
        yield f"Real weights:   {result.real_accuracy:.2%} of {result.rows:,} {rows} right"
    if result.changes is not None:
        changed = f"{len(result.changes):,} of {result.rows:,}"
        yield f"Decisions changed at {result.weight_bits} bits: {changed}"


def _details(result: "Checked") -> Iterator[str]:
    changes = result.changes or ()
    yield from _listed([f"row {each.row}: {each.real} became {each.integer}" for each in changes])

    if result.causes:
        yield "Integer units that disagree with the real ones, and on how many of those rows:"
        yield from _listed(
            [
                f"layer {each.layer + 1}, unit {each.unit}: on {each.rows:,}"
                for each in result.causes
            ]
        )

    if result.exact is not None:
        answers = Counter(verdict.answer for verdict in result.exact)
        yield (
            f"Units on every input: {answers['equal']:,} equal, "
            f"{answers['differs']:,} different, {answers['unknown']:,} undecided"
        )
        unequal = [verdict for verdict in result.exact if verdict.answer != "equal"]
        yield from _listed([_verdict_line(verdict) for verdict in unequal])

    if result.scores:
        yield from class_table(result.scores, result.classes, _rows_word(result))


def _rows_word(result: "Checked") -> str:
    return "windows" if result.are_windows else "rows"


def _verdict_line(verdict: "Verdict") -> str:
    unit = "the argmax" if verdict.unit is None else f"unit {verdict.unit}"
    name = f"layer {verdict.layer + 1}, {unit}"
    if verdict.too_many_inputs:
        return f"{name}: not checked on every input, but a search found no difference"
    if verdict.signals is None:
        return f"{name}: undecided"
    if verdict.word is not None:
        return f"{name}: differs at x = {verdict.word:#x}"
    bits = "".join("1" if signal > 0 else "0" for signal in verdict.signals)
    if verdict.inputs is not None:
        return f"{name}: differs where the inputs {', '.join(map(str, verdict.inputs))} are {bits}"
    return f"{name}: differs at the inputs {bits}"


def _listed(lines: Sequence[str]) -> Iterator[str]:
    """The first few lines, indented, and a count of the rest."""
    yield from (f"  {line}" for line in lines[:_MOST_LISTED])
    if len(lines) > _MOST_LISTED:
        yield f"  and {len(lines) - _MOST_LISTED:,} more, which --json lists"


def _finish(result: "Checked", lines: list[str], *, can_fail: bool, as_json: bool) -> None:
    """Print the result. If the command can fail, give the reasons and set the exit status."""
    for line in result.notes:
        note(line)
    failures = [f"Failed: {failure}" for failure in result.failures] if can_fail else []
    show(result, "\n".join([*lines, *failures]), as_json=as_json)
    if can_fail:
        raise typer.Exit(_EXIT_STATUS[result.outcome])
