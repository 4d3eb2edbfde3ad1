"""Compare a model's integer network with its real one, and with the labels."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from hwmad.data.dataset import Labels
from hwmad.data.encoding import Codes
from hwmad.data.readers.table import DataSource, Pair, TableOptions
from hwmad.errors import HwmadError
from hwmad.learning.metrics import Scores, balanced_accuracy_by_luck, leading_classes, score
from hwmad.learning.quantization.first_layers import first_sums, integer_counterparts
from hwmad.learning.quantization.widths import check_tolerance, widest_weights, within_tolerance
from hwmad.learning.rules.task import differs
from hwmad.model.file import ModelSource, as_model
from hwmad.model.layer import sign
from hwmad.model.model import Model
from hwmad.model.network import Network
from hwmad.model.rows import Rows, load_rows
from hwmad.model.streams import load_windows, window_scores
from hwmad.progress import Progress, silent

if TYPE_CHECKING:
    from hwmad.learning.quantization.exact import Verdict

_ROUNDING = 1e-9
"""Keeps floating-point error from deciding about an accuracy that is exactly at its limit."""


@dataclass(frozen=True)
class Change:
    """A `row`, counted from 1, and the labels that the `real` and `integer` networks give it."""

    row: int
    real: str
    integer: str


@dataclass(frozen=True)
class Cause:
    """An integer unit that is behind some of the changed decisions.

    Attributes
    ----------
    layer, unit
        Where it is, as indices from 0. Messages count the layers from 1.
    rows
        The changed rows on which it disagrees with the real unit, when both get the same inputs.
    """

    layer: int
    unit: int
    rows: int


@dataclass(frozen=True, kw_only=True)
class Checked:
    """The result of checking an integer network.

    Attributes
    ----------
    outcome
        "passed", "failed", or "unknown" if nothing failed but `exact` left a unit undecided.
    failures
        Each reason why the check failed.
    rows
        The number of rows that were checked.
    are_windows
        Whether those rows are the windows of a scanning model.
    weight_bits
        The bits of an integer weight, in the layer that has most.
    real_accuracy, integer_accuracy
        The share of the rows that each network gets right, from 0 to 1. It is None without labels,
        or without that network.
    scores
        The integer network's scores, with each class's recall and precision. None without labels.
    classes
        The model's classes, in the order of those scores.
    leading
        The indices of a detector's class and of any rare ones, whose recall is given first.
    changes
        The rows on which the two networks decide differently. None if there is no real network.
    causes
        The units behind those changes, the most frequent first.
    exact
        The verdict on each unit over all inputs, or None if that was not asked for.
    notes
        Warnings about the data.
    checked
        What the integer network was checked against, in words.
    """

    outcome: Literal["passed", "failed", "unknown"]
    failures: tuple[str, ...] = ()
    rows: int
    are_windows: bool = False
    weight_bits: int
    real_accuracy: float | None = None
    integer_accuracy: float | None
    scores: Scores | None
    classes: tuple[str, ...]
    leading: tuple[int, ...]
    changes: tuple[Change, ...] | None = None
    causes: tuple[Cause, ...] = ()
    exact: "tuple[Verdict, ...] | None" = None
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
    """Check a model's integer network against its real one, if it has one, and against the labels.

    Parameters
    ----------
    model
        A model with integer weights, or the path of its file.
    data
        The rows to check on. Of an .npz, the test pair is read. A scanning model is checked on
        the windows of `predict` that have one label throughout.
    tolerance
        The percentage points of accuracy that the integer network may lose. At 0, no row may
        change its decision.
    min_accuracy
        The accuracy to reach, in percent. If None, and the rows have labels, the network must do
        better than by always answering their majority class, or else have a balanced accuracy
        beyond the luck of random guesses.
    exact
        Whether each integer unit must also equal the real one on every possible input.
    time_limit
        The seconds that `exact` may spend on integer programs and enumerations.
    table
        How to read `data`.
    progress
        Told how far `exact` has come.

    Returns
    -------
    Checked
        The outcome and its evidence. A check that fails raises no error.
    """
    model = as_model(model)
    _ = model.hardware  # This refuses a model that has only real weights.
    if min_accuracy is not None and not 0 <= min_accuracy <= 100:
        raise HwmadError(f"the least accuracy is a percentage from 0 to 100, not {min_accuracy:g}")
    if exact and model.real is None:
        raise HwmadError(
            "the model has no real weights to compare its units with: leave out --exact"
        )

    if model.scan:
        check_tolerance(tolerance)
        result = _score_windows(model, data, table)
    else:
        needs_labels = model.real is None or min_accuracy is not None
        rows = read_rows(model, data, table, tolerance, "test", labelled=needs_labels)
        result = compare_networks(model, rows, tolerance)
    if model.real:
        result = _checked_against(result, "the real network's decisions")

    if min_accuracy is not None:
        result = _check_accuracy(result, min_accuracy)
    elif result.scores is not None:
        result = _check_baseline(result, result.scores)

    if exact and model.real:
        # SciPy's solvers take a second to import.
        from hwmad.learning.quantization.exact import compare_units

        verdicts = compare_units(model, rows.codes, seconds=time_limit, progress=progress)
        result = _check_verdicts(result, tuple(verdicts))
    return result


def _score_windows(model: Model, data: DataSource, table: TableOptions) -> Checked:
    """The scores of a scanning model, which has no real network."""
    scanned = load_windows(model, data, table, labelled=True)
    decisions = window_scores(model, scanned.windows).argmax(axis=1)
    result = _scored(model, decisions, scanned.windows.labels, scanned.notes)
    return replace(result, are_windows=True)


def _scored(
    model: Model, decisions: Labels, labels: Labels | None, notes: tuple[str, ...]
) -> Checked:
    """The result for the integer network's `decisions`, before anything is checked."""
    scores = None if labels is None else score(labels, decisions, len(model.classes))
    return Checked(
        outcome="passed",
        rows=len(decisions),
        weight_bits=widest_weights(model),
        integer_accuracy=scores.accuracy if scores else None,
        scores=scores,
        classes=model.classes,
        leading=leading_classes(model, scores) if scores else (),
        notes=notes,
    )


def _checked_against(result: Checked, what: str) -> Checked:
    return replace(result, checked=(*result.checked, what))


def _failed(result: Checked, reason: str) -> Checked:
    return replace(result, outcome="failed", failures=(*result.failures, reason))


def _check_accuracy(result: Checked, percent: float) -> Checked:
    result = _checked_against(result, f"an accuracy of {percent:g}%")
    accuracy = result.integer_accuracy or 0
    if 100 * accuracy < percent - _ROUNDING:
        return _failed(result, f"the accuracy, {accuracy:.2%}, is below {percent:g}%")
    return result


def _check_baseline(result: Checked, scores: Scores) -> Checked:
    """The network must beat a classifier that ignores its inputs."""
    baseline = "the majority class"
    baseline_accuracy = scores.majority
    classes_present = np.count_nonzero(scores.class_rows)
    # On rows of one class nothing can beat the majority, but a classifier could not know which.
    if classes_present == 1:
        baseline = "a guess among the classes"
        baseline_accuracy /= len(result.classes)

    against = f"{baseline}, which gets {baseline_accuracy:.2%} right"
    if scores.accuracy > baseline_accuracy:
        return _checked_against(result, against)
    reason = (
        f"the accuracy, {scores.accuracy:.2%}, is no better than that of {baseline}, "
        f"{baseline_accuracy:.2%}"
    )

    # A detector, or a model with class weights, gives up accuracy for the smaller classes' recall.
    if classes_present > 1:
        luck = balanced_accuracy_by_luck(scores)
        guesses = f"random guesses, whose balanced accuracy reaches {luck:.2%} by luck"
        if scores.balanced_accuracy > luck + _ROUNDING:
            return _checked_against(result, guesses)
        against += f"; {guesses}"
        reason += f", and the balanced accuracy, {scores.balanced_accuracy:.2%}, could be luck"
    result = _checked_against(result, against)
    return _failed(result, f"{reason}. Give --min-accuracy to set another limit")


def _check_verdicts(result: Checked, verdicts: "tuple[Verdict, ...]") -> Checked:
    answers = Counter(verdict.answer for verdict in verdicts)
    units = "each real unit"
    if answers["unknown"]:
        units = f"only {len(verdicts) - answers['unknown']:,} of {len(verdicts):,} real units"
    result = _checked_against(replace(result, exact=verdicts), f"{units} on every input")
    if answers["differs"]:
        reason = f"{answers['differs']:,} of {len(verdicts):,} units differ on some input"
        return _failed(result, reason)
    if answers["unknown"] and result.outcome == "passed":
        return replace(result, outcome="unknown")
    return result


def read_rows(
    model: Model,
    data: DataSource,
    table: TableOptions,
    tolerance: float,
    pair: Pair,
    *,
    labelled: bool = False,
) -> Rows:
    """Read the rows on which two networks are to be compared.

    Parameters
    ----------
    model
        The model, whose fields and classes the rows are read by.
    data, table
        The rows, and how to read them.
    tolerance
        The points of accuracy that may be lost. Above 0, rows for a classifier must have labels.
    pair
        Which pair of an .npz to read.
    labelled
        Whether the rows must have labels in any case.
    """
    check_tolerance(tolerance)
    measures_accuracy = tolerance > 0 and bool(model.classes)
    rows = load_rows(model, data, table, pair=pair, labelled=labelled or measures_accuracy)
    if rows.labels is not None and (rows.labels < 0).all():
        note = "No row's label is one of the model's classes."
        return replace(rows, labels=None, notes=(*rows.notes, note))
    return rows


def compare_networks(model: Model, rows: Rows, tolerance: float) -> Checked:
    """Run both networks of `model` on `rows`, and fail if more than `tolerance` points are lost."""
    integer = model.decide(rows.codes)
    result = _scored(model, integer, rows.labels, rows.notes)
    if model.real is None:
        return result

    real = replace(model, integer=None).decide(rows.codes)
    changed = np.flatnonzero(differs(real, integer))
    changes = tuple(
        Change(row=index + 1, real=real_label, integer=integer_label)
        for index, real_label, integer_label in zip(
            changed.tolist(),
            model.labels(real[changed]),
            model.labels(integer[changed]),
            strict=True,
        )
    )
    causes = _causes(model, model.real, rows.codes[changed])
    real_accuracy = None if rows.labels is None else float((real == rows.labels).mean())
    result = replace(result, real_accuracy=real_accuracy, changes=changes, causes=causes)

    if within_tolerance(tolerance, real, integer, rows.labels):
        return result
    if tolerance > 0:
        return _failed(result, f"more than {tolerance:g} points of accuracy are lost")
    return _failed(result, "decisions changed. Give --tolerance to allow some loss of accuracy")


def _causes(model: Model, real: Network, codes: Codes) -> tuple[Cause, ...]:
    """The integer units that disagree with the real ones on these rows.

    Each integer layer is given the real network's signals, so that no unit is blamed for a fault in
    an earlier layer.
    """
    counterparts = integer_counterparts(model)
    if counterparts is None:
        return ()
    rows_by_unit = [np.zeros(layer.units, np.int64) for layer in real.layers]
    for block in real.row_blocks(len(codes), len(model.encoding.quantities)):
        real_sums, integer_sums = first_sums(model, codes[block])
        for index, integer_layer in enumerate(counterparts):
            if index and integer_layer:
                signals = sign(real_sums)
                real_sums = real.layers[index].sums(signals)
                integer_sums = integer_layer.sums(signals)
            if real.readout == "argmax" and index == len(real.layers) - 1:
                winners = integer_sums.argmax(axis=1)
                blamed = winners[winners != real_sums.argmax(axis=1)]
                rows_by_unit[index] += np.bincount(blamed, minlength=real.shape[-1])
            else:
                rows_by_unit[index] += (sign(integer_sums) != sign(real_sums)).sum(axis=0)

    causes = [
        Cause(layer=layer, unit=unit, rows=int(counts[unit]))
        for layer, counts in enumerate(rows_by_unit)
        for unit in np.flatnonzero(counts).tolist()
    ]
    return tuple(sorted(causes, key=lambda cause: -cause.rows))
