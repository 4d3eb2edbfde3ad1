"""Hold a model's integer network against its real one, and against the labels."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Codes
from hwmad.data.readers.table import DataSource, Pair, TableOptions
from hwmad.errors import HwmadError
from hwmad.learning.quantization.widths import check_tolerance, within
from hwmad.learning.rules.task import differs
from hwmad.model.file import ModelSource, as_model
from hwmad.model.model import Model
from hwmad.model.network import Network, sign
from hwmad.model.rows import Rows, load_rows
from hwmad.progress import Progress, silent

if TYPE_CHECKING:
    from hwmad.learning.quantization.exact import Verdict


@dataclass(frozen=True)
class Change:
    """A row, counted from 1, and the label that each network gives it."""

    row: int
    real: str
    integer: str


@dataclass(frozen=True)
class Cause:
    """A unit, and on how many of the changed rows it departs from its real twin when both get the same inputs."""

    layer: int
    unit: int
    rows: int


@dataclass(frozen=True)
class Checked:
    """Accuracies are shares from 0 to 1, and None without labels. `failures` says why the check failed.

    `checked` says what the integer network was held against.
    """

    outcome: Literal["passed", "failed", "unknown"]
    failures: tuple[str, ...]
    rows: int
    weight_bits: int
    real_accuracy: float | None
    integer_accuracy: float | None
    changes: tuple[Change, ...] | None
    causes: tuple[Cause, ...]
    exact: "tuple[Verdict, ...] | None"
    notes: tuple[str, ...]
    checked: tuple[str, ...] = ()


def check(
    model: ModelSource,
    data: DataSource,
    *,
    tolerance: float = 0.0,
    min_accuracy: float | None = None,
    exact: bool = False,
    time_limit: float = 60.0,
    table: TableOptions = TableOptions(),
    progress: Progress = silent,
) -> Checked:
    """`tolerance` is the points of accuracy that may be lost. At 0, no row may change its decision.

    `min_accuracy` is in percent. Without it, labelled rows must come out better than by always giving their commonest
    class. With `exact`, every unit must also equal its real twin on every input.
    """
    model = as_model(model)
    integer = model.hardware
    if min_accuracy is not None and not 0 <= min_accuracy <= 100:
        raise HwmadError(f"the least accuracy is a percentage from 0 to 100, not {min_accuracy:g}")
    if exact and model.real is None:
        raise HwmadError(
            "the model has no real weights to compare its units with: leave out --exact"
        )
    labelled = model.real is None or min_accuracy is not None
    rows = read_rows(model, data, table, tolerance, "test", labelled=labelled)
    result = compare(model, rows, tolerance)
    failures, outcome = list(result.failures), result.outcome
    checked = ["the real network's decisions"] if model.real else []
    if min_accuracy is not None:
        checked.append(f"an accuracy of {min_accuracy:g}%")
        if 100 * (result.integer_accuracy or 0) < min_accuracy - 1e-9:
            failures.append(
                f"the accuracy, {result.integer_accuracy:.2%}, is below {min_accuracy:g}%"
            )
    elif rows.labels is not None and result.integer_accuracy is not None:
        rival, share = _baseline(rows.labels, len(model.classes))
        checked.append(f"{rival}, which gets {share:.2%} right")
        if result.integer_accuracy <= share:
            failures.append(
                f"the accuracy, {result.integer_accuracy:.2%}, is no better than that of {rival}, {share:.2%}. "
                "--min-accuracy sets another bar"
            )
    if exact and model.real:
        from hwmad.learning.quantization.exact import (
            compare_units,  # SciPy's solvers take a second to import.
        )

        checked.append("each real unit on every input")
        verdicts = tuple(
            compare_units(
                model.encoding, model.real, integer, seconds=time_limit, progress=progress
            )
        )
        answers, result = (
            Counter(verdict.answer for verdict in verdicts),
            replace(result, exact=verdicts),
        )
        if answers["differs"]:
            failures.append(
                f"{answers['differs']:,} of {len(verdicts):,} units differ on some input"
            )
        outcome = "unknown" if answers["unknown"] else outcome
    return replace(
        result,
        outcome="failed" if failures else outcome,
        failures=tuple(failures),
        checked=tuple(checked),
    )


def _baseline(labels: NDArray[np.int64], classes: int) -> tuple[str, float]:
    """What a classifier that reads nothing would do, and its accuracy. On rows of one class, it cannot know which."""
    counts = np.bincount(labels[labels >= 0])
    if np.count_nonzero(counts) == 1:
        return "a guess among the classes", int(counts.max()) / len(labels) / classes
    return "the majority class", int(counts.max()) / len(labels)


def read_rows(
    model: Model,
    data: DataSource,
    table: TableOptions,
    tolerance: float,
    pair: Pair,
    *,
    labelled: bool = False,
) -> Rows:
    """The rows, with labels where they are needed to tell the accuracy lost."""
    check_tolerance(tolerance)
    rows = load_rows(
        model, data, table, pair=pair, labelled=labelled or bool(tolerance and model.classes)
    )
    if rows.labels is not None and (rows.labels < 0).all():
        return replace(
            rows, labels=None, notes=(*rows.notes, "No row's label is one of the model's classes.")
        )
    return rows


def compare(model: Model, rows: Rows, tolerance: float) -> Checked:
    def accuracy(decisions: NDArray[np.int64]) -> float | None:
        return None if rows.labels is None else float((decisions == rows.labels).mean())

    integer, bits = (
        model.decide(rows.codes),
        max(layer.weight_bits or 0 for layer in model.hardware.layers),
    )
    result = Checked(
        "passed", (), len(integer), bits, None, accuracy(integer), None, (), None, rows.notes
    )
    if model.real is None:
        return result
    real = replace(model, integer=None).decide(rows.codes)
    changed = np.flatnonzero(differs(real, integer))
    changes = tuple(
        map(
            Change,
            (changed + 1).tolist(),
            model.labels(real[changed]),
            model.labels(integer[changed]),
        )
    )
    causes = _causes(model, model.real, rows.codes[changed])
    result = replace(result, real_accuracy=accuracy(real), changes=changes, causes=causes)
    if within(tolerance, real, integer, rows.labels):
        return result
    failure = (
        f"more than {tolerance:g} points are lost"
        if tolerance
        else "decisions changed, and the tolerance is 0"
    )
    return replace(result, outcome="failed", failures=(failure,))


def _causes(model: Model, real: Network, codes: Codes) -> tuple[Cause, ...]:
    counts: Counter[tuple[int, int]] = Counter()
    for signals in model.batches(codes):
        for index, (twin, layer) in enumerate(zip(real.layers, model.hardware.layers, strict=True)):
            wanted, actual = twin.sums(signals), layer.sums(signals)
            if twin is real.layers[-1] and real.readout == "argmax":
                units = actual.argmax(axis=1)[actual.argmax(axis=1) != wanted.argmax(axis=1)]
            else:
                units = np.nonzero(sign(actual) != sign(wanted))[1]
            counts.update(
                {
                    (index, unit): rows
                    for unit, rows in enumerate(np.bincount(units).tolist())
                    if rows
                }
            )
            signals = sign(wanted)
    return tuple(Cause(*place, rows) for place, rows in counts.most_common())
