"""What the report measures on data."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div
from hwmad.data.encoding import Codes
from hwmad.data.readers.table import DataSource, Pair, TableOptions, has_training_pair
from hwmad.data.windows import Windows
from hwmad.learning.metrics import Scores, leading_classes, score
from hwmad.learning.quantization.widths import (
    by_width,
    narrowest_width,
    real_model,
    widest_weights,
)
from hwmad.model.model import Model
from hwmad.model.rows import load_rows
from hwmad.model.streams import load_windows, window_scores
from hwmad.progress import Progress
from hwmad.reports.baseline import logistic_baseline
from hwmad.reports.detection import Detection, detection
from hwmad.reports.labelled import Labelled, LabelledRows
from hwmad.reports.reliance import Reliance, reliance

_SAMPLED_ROWS = 2_000
"""The rows that the repair of rounded weights uses, and that the margins are measured on."""
_MARGIN_SUMS = 1 << 24
"""The most sums of one layer that margins are measured on. A very wide one gets fewer rows."""
_MOST_CLASSES = 30
_MOST_WEIGHT_BITS = 8


@dataclass(frozen=True)
class Evaluation:
    """The report's figures on labelled rows. Accuracies are shares from 0 to 1.

    Attributes
    ----------
    scores
        The model's accuracy, its confusion matrix, and each class's recall and precision.
    are_windows
        Whether the rows are the windows of a scanning model.
    classes
        The model's classes, in the order of those scores.
    leading
        The indices of a detector's class and of any rare ones, whose recall is given first.
    detection
        The recall against the false alarms of the first of those, if there is one.
    confused
        The classes that the page's confusion matrix shows: all of them or, if there are very many,
        those with the most errors.
    logistic
        The accuracy of logistic regression on the same fields. None if the rows are too few.
    fitted_rows
        The number of training rows that it learned from. None if there were none, in which case it
        was cross-validated on the scored rows.
    balanced_logistic
        With a leading class, the scores of logistic regression with balanced class weights. They
        may be on a sample that favours the smaller classes, which changes accuracy and precision.
    reliance
        The fields whose shuffling costs the most balanced accuracy.
    unrounded
        The accuracy of the real weights or, if the model has none, of its integers.
    by_width
        The accuracy with the weights rounded to each number of bits. A scanning model, whose units
        are tables, has none of these, and no margins. Nor has a model with analog inputs.
    margins
        For each layer and each unit, the 10th, 50th and 90th percentiles of `|w·x + b| / |w|`. An
        argmax layer has one entry, for the winner's lead. Units with no weights are left out.
    notes
        Warnings for the reader.
    """

    scores: Scores
    are_windows: bool
    classes: tuple[str, ...]
    leading: tuple[int, ...]
    detection: Detection | None
    confused: list[int]
    logistic: float | None
    fitted_rows: int | None
    balanced_logistic: Scores | None
    reliance: tuple[Reliance, ...]
    unrounded: float
    by_width: dict[int, float]
    margins: tuple[NDArray[np.float64], ...]
    notes: tuple[str, ...]


def evaluate(
    model: Model,
    data: DataSource,
    train: DataSource | None,
    table: TableOptions,
    progress: Progress,
) -> Evaluation:
    """Score a model, its baselines, and its weights at other widths.

    Parameters
    ----------
    model
        The model.
    data
        The labelled rows to score.
    train
        The rows that the baselines and the repair of rounded weights learn from. If None, they are
        the training pair of `data` where that has one, or else the scored rows themselves.
    table
        How to read the tables.
    progress
        Told of each stage.
    """
    progress("Reading the data", None)
    if train is None and has_training_pair(data):
        train = data
    scored, notes = _read(model, data, table, "test")
    training = scored if train is None else _read(model, train, table, "train")[0]

    progress("Scoring", None)
    if isinstance(scored, Windows):
        decisions = window_scores(model, scored).argmax(axis=1)
    else:
        decisions = model.decide(scored.all_codes)
    majority_class = int(np.bincount(training.labels[training.labels >= 0], minlength=1).argmax())
    scores = score(scored.labels, decisions, len(model.classes), majority_class)
    leading = leading_classes(model, scores)

    progress("Fitting the logistic baseline", None)
    test = None if train is None else scored
    logistic = logistic_baseline(model, training, test)
    balanced = logistic_baseline(model, training, test, balanced=True) if leading else None

    progress("Shuffling each field", None)
    evaluation = Evaluation(
        scores=scores,
        are_windows=isinstance(scored, Windows),
        classes=model.classes,
        leading=leading,
        detection=detection(model, scored, leading[0]) if leading else None,
        confused=_most_confused(np.array(scores.confusion)),
        logistic=logistic.scores.accuracy if logistic else None,
        fitted_rows=logistic.fitted if logistic and train is not None else None,
        balanced_logistic=balanced.scores if balanced else None,
        reliance=reliance(model, scored),
        unrounded=scores.accuracy,
        by_width={},
        margins=(),
        notes=notes,
    )
    if isinstance(scored, Windows):
        return evaluation
    if model.real and model.integer:
        real_decisions = replace(model, integer=None).decide(scored.all_codes)
        evaluation = replace(evaluation, unrounded=float((real_decisions == scored.labels).mean()))
    progress("Rounding to each width", None)
    return _with_widths_and_margins(evaluation, model, scored, training)


def _with_widths_and_margins(
    evaluation: Evaluation, model: Model, scored: LabelledRows, training: Labelled
) -> Evaluation:
    """Add the figures that need Adalines."""
    shuffled = np.random.default_rng(0).permutation(len(training.labels))
    rounded = _at_each_width(model, training.codes(shuffled[:_SAMPLED_ROWS]))

    def accuracy(narrowed: Model) -> float:
        return float((narrowed.decide(scored.all_codes) == scored.labels).mean())

    margin_rows = min(_SAMPLED_ROWS, ceil_div(_MARGIN_SUMS, max(model.network.shape)))
    stride = ceil_div(len(scored.labels), margin_rows)
    return replace(
        evaluation,
        by_width={bits: accuracy(narrowed) for bits, narrowed in rounded.items()},
        margins=_margins(model, scored.all_codes[::stride]),
    )


def _read(
    model: Model, source: DataSource, table: TableOptions, pair: Pair
) -> tuple[Labelled, tuple[str, ...]]:
    """The labelled rows or windows of `source`, and the notes on them."""
    if model.scan:
        scanned = load_windows(model, source, table, pair=pair, labelled=True)
        return scanned.windows, scanned.notes

    rows = load_rows(model, source, table, pair=pair, labelled=True)
    assert rows.labels is not None
    notes = rows.notes
    if _may_be_the_training_rows(model, len(rows.labels)):
        notes += (
            "These are as many rows as training had. "
            "If they are the same rows, the accuracy flatters the model.",
        )
    return LabelledRows(rows.codes, rows.labels), notes


def _may_be_the_training_rows(model: Model, count: int) -> bool:
    trained = model.training.get("rows", 0)
    held_out = model.training.get("held_out_rows", 0)
    return count in (trained, trained + held_out)


def _at_each_width(model: Model, codes: Codes) -> dict[int, Model]:
    """The model with its weights rounded to each width, and repaired on these rows."""
    widths = range(narrowest_width(real_model(model).network), _MOST_WEIGHT_BITS + 1)
    if model.real is not None:
        return by_width(model, codes, widths)

    # Integers can only be narrowed. At their own width, they are the model itself.
    own_bits = widest_weights(model)
    narrower = [bits for bits in widths if bits < own_bits]
    return by_width(model, codes, narrower) | {own_bits: model}


def _most_confused(confusion: NDArray[np.int64]) -> list[int]:
    """The classes that are most often mistaken for others, or others for them, in class order."""
    errors = confusion * (1 - np.eye(len(confusion)))
    errors_by_class = (errors + errors.T).sum(axis=0)
    worst_first = np.argsort(-errors_by_class, kind="stable")
    return sorted(worst_first[:_MOST_CLASSES].tolist())


def _margins(model: Model, codes: Codes) -> tuple[NDArray[np.float64], ...]:
    """`Evaluation.margins`, on these rows."""
    network = model.network
    sums_by_layer = network.trace(np.concatenate(list(model.batches(codes))))
    margins = []
    for layer, sums in zip(network.layers, sums_by_layer, strict=True):
        lengths = layer.lengths
        if layer is network.layers[-1] and network.readout == "argmax":
            # The one margin is the winner's lead over the runner-up. A lone class has none.
            top_two = np.sort(sums)[:, -2:]
            sums = np.diff(top_two)
            lengths = lengths.mean(keepdims=True) if layer.units > 1 else np.empty(0)

        has_weights = lengths > 0
        distances = np.abs(sums[:, has_weights]) / lengths[has_weights]
        margins.append(np.quantile(distances, (0.1, 0.5, 0.9), axis=0).T)
    return tuple(margins)
