"""What the report measures on data."""

import warnings
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div
from hwmad.data.dataset import Labels
from hwmad.data.encoding import Codes, Field
from hwmad.data.readers.table import DataSource, Pair, TableOptions, has_training_pair
from hwmad.data.windows import Windows
from hwmad.learning.metrics import Scores, score
from hwmad.learning.quantization.widths import (
    by_width,
    narrowest_width,
    real_weights,
    widest_weights,
)
from hwmad.model.model import Model
from hwmad.model.network import Network
from hwmad.model.rows import load_rows
from hwmad.model.streams import load_windows, window_scores
from hwmad.progress import Progress

_BASELINE_VALUES = 4_000_000
"""About the most values, rows times fields, that the logistic baseline is given at once."""
_BASELINE_ROWS = 100_000
_FEWEST_BASELINE_WINDOWS = 200
_TESTED_PER_FITTED = 10
"""It is scored on at most this many times the windows that it may learn from."""
_SAMPLED_ROWS = 2_000
"""The rows that the repair of rounded weights uses, and that the margins are measured on."""
_MARGIN_SUMS = 1 << 24
"""The most sums of one layer that margins are measured on. A very wide one gets fewer rows."""
_CROSS_VALIDATION_FOLDS = 3
_MOST_CLASSES = 30
_MOST_CATEGORIES = 100
_MOST_WEIGHT_BITS = 8


@dataclass(frozen=True)
class Evaluation:
    """The report's figures on labelled rows. Accuracies are shares from 0 to 1.

    Attributes
    ----------
    scores
        The model's accuracy and confusion matrix.
    confused
        The classes that the page's confusion matrix shows: all of them or, if there are very many,
        those with the most errors.
    logistic
        The accuracy of logistic regression on the same fields. None if the rows are too few.
    fitted_rows
        The number of training rows that it learned from. None if there were none, in which case it
        was cross-validated on the scored rows.
    unrounded
        The accuracy of the real weights or, if the model has none, of its integers.
    by_width
        The accuracy with the weights rounded to each number of bits. A scanning model, whose units
        are tables, has none of these, and no margins.
    margins
        For each layer and each unit, the 10th, 50th and 90th percentiles of `|w·x + b| / |w|`. An
        argmax layer has one entry, for the winner's lead. Units with no weights are left out.
    notes
        Warnings for the reader.
    """

    scores: Scores
    confused: list[int]
    logistic: float | None
    fitted_rows: int | None
    unrounded: float
    by_width: dict[int, float]
    margins: tuple[NDArray[np.float64], ...]
    notes: tuple[str, ...]


class _Labelled(NamedTuple):
    codes: Codes
    labels: Labels

    def take(self, rows: NDArray[np.int64]) -> "_Labelled":
        return _Labelled(self.codes[rows], self.labels[rows])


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
    if model.scan:
        return _evaluate_windows(model, data, train, table, progress)
    scored, notes = _read(model, data, table, "test")
    training = scored if train is None else _read(model, train, table, "train")[0]
    if _may_be_the_training_rows(model, len(scored.labels)):
        notes += (
            "These are as many rows as training had. "
            "If they are the same rows, the accuracy flatters the model.",
        )
    shuffled = np.random.default_rng(0).permutation(len(training.labels))

    progress("Fitting the logistic baseline", None)
    fields = model.encoding.fields
    most_rows = max(_SAMPLED_ROWS, min(_BASELINE_ROWS, _BASELINE_VALUES // len(fields)))
    fitted = training.take(shuffled[:most_rows])
    logistic = _logistic_accuracy(fields, fitted, None if train is None else scored)

    progress("Rounding to each width", None)
    rounded = _at_each_width(model, training.codes[shuffled[:_SAMPLED_ROWS]])

    def accuracy(network: Network) -> float:
        decisions = replace(model, integer=None, real=network).decide(scored.codes)
        return float((decisions == scored.labels).mean())

    majority_class = int(np.bincount(training.labels[training.labels >= 0]).argmax())
    scores = score(scored.labels, model.decide(scored.codes), len(model.classes), majority_class)
    margin_rows = min(_SAMPLED_ROWS, ceil_div(_MARGIN_SUMS, max(model.network.shape)))
    stride = ceil_div(len(scored.codes), margin_rows)
    return Evaluation(
        scores=scores,
        confused=_most_confused(np.array(scores.confusion)),
        logistic=logistic,
        fitted_rows=None if train is None else len(fitted.labels),
        unrounded=accuracy(real_weights(model)),
        by_width={bits: accuracy(network) for bits, network in rounded.items()},
        margins=_margins(model, scored.codes[::stride]),
        notes=notes,
    )


def _evaluate_windows(
    model: Model,
    data: DataSource,
    train: DataSource | None,
    table: TableOptions,
    progress: Progress,
) -> Evaluation:
    """`evaluate` for a scanning model. The baseline reads all of a window's samples as one row."""
    scanned = load_windows(model, data, table, labelled=True)
    scored = training = scanned.windows
    if train is not None:
        training = load_windows(model, train, table, pair="train", labelled=True).windows

    progress("Fitting the logistic baseline", None)
    fields = model.encoding.fields * prod(scored.shape)
    most_rows = max(_FEWEST_BASELINE_WINDOWS, _BASELINE_VALUES // len(fields))
    fitted = _flattened(training, most_rows)
    tested = None if train is None else _flattened(scored, _TESTED_PER_FITTED * most_rows)
    logistic = _logistic_accuracy(fields, fitted, tested)

    progress("Scoring", None)
    majority_class = int(np.bincount(training.labels[training.labels >= 0], minlength=1).argmax())
    decisions = window_scores(model, scored).argmax(axis=1)
    scores = score(scored.labels, decisions, len(model.classes), majority_class)
    return Evaluation(
        scores=scores,
        confused=_most_confused(np.array(scores.confusion)),
        logistic=logistic,
        fitted_rows=None if train is None else len(fitted.labels),
        unrounded=scores.accuracy,
        by_width={},
        margins=(),
        notes=scanned.notes,
    )


def _flattened(windows: Windows, most: int) -> _Labelled:
    """Up to `most` evenly spaced windows, each as a row.

    They stay in order, so that cross-validation seldom parts two that overlap.
    """
    chosen = windows.take(slice(None, None, ceil_div(len(windows), most)))
    return _Labelled(chosen.codes().reshape(len(chosen), -1), chosen.labels)


def _read(
    model: Model, source: DataSource, table: TableOptions, pair: Pair
) -> tuple[_Labelled, tuple[str, ...]]:
    rows = load_rows(model, source, table, pair=pair, labelled=True)
    assert rows.labels is not None
    return _Labelled(rows.codes, rows.labels), rows.notes


def _may_be_the_training_rows(model: Model, count: int) -> bool:
    trained = model.training.get("rows", 0)
    held_out = model.training.get("held_out_rows", 0)
    return count in (trained, trained + held_out)


def _at_each_width(model: Model, codes: Codes) -> dict[int, Network]:
    """The model's weights rounded to each width, and repaired on these rows."""
    signals = model.encoding.signals(codes)
    widths = range(narrowest_width(model.network), _MOST_WEIGHT_BITS + 1)
    if model.real is not None:
        return by_width(model.real, signals, widths)

    # Integers can only be narrowed. At their own width, they are the model itself.
    own_bits = widest_weights(model.network)
    narrower = [bits for bits in widths if bits < own_bits]
    return by_width(real_weights(model), signals, narrower) | {own_bits: model.network}


def _most_confused(confusion: NDArray[np.int64]) -> list[int]:
    """The classes that are most often mistaken for others, or others for them, in class order."""
    errors = confusion * (1 - np.eye(len(confusion)))
    errors_by_class = (errors + errors.T).sum(axis=0)
    worst_first = np.argsort(-errors_by_class, kind="stable")
    return sorted(worst_first[:_MOST_CLASSES].tolist())


def _logistic_accuracy(
    fields: tuple[Field, ...], train: _Labelled, test: _Labelled | None
) -> float | None:
    """The accuracy of logistic regression, with numbers standardised and categories one-hot.

    With no `test` rows, it is cross-validated on `train`. It is None if the rows are too few.
    """
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    _, class_sizes = np.unique(train.labels, return_counts=True)
    rows_needed = _CROSS_VALIDATION_FOLDS if test is None else 1
    if np.count_nonzero(class_sizes >= rows_needed) < 2:
        return None

    categorical = [index for index, field in enumerate(fields) if field.categories]
    features = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", max_categories=_MOST_CATEGORIES), categorical),
        remainder=make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
    )
    baseline = make_pipeline(features, LogisticRegression(max_iter=200))
    x = _with_nan_for_missing(fields, train.codes)

    # scikit-learn warns of slow convergence and rare classes, which a baseline may have.
    with warnings.catch_warnings(action="ignore"):
        if test is None:
            accuracies = cross_val_score(baseline, x, train.labels, cv=_CROSS_VALIDATION_FOLDS)
            return float(accuracies.mean())
        baseline.fit(x, train.labels)
        batches = np.array_split(test.codes, test.codes.size // _BASELINE_VALUES + 1)
        predicted = [baseline.predict(_with_nan_for_missing(fields, batch)) for batch in batches]
    return float((np.concatenate(predicted) == test.labels).mean())


def _with_nan_for_missing(fields: tuple[Field, ...], codes: Codes) -> NDArray[np.float32]:
    """The codes as reals, with NaN for a missing number. A missing category keeps its code."""
    # None becomes NaN here, which equals no code.
    missing_codes = np.array(
        [None if field.categories else field.missing for field in fields], dtype=np.float64
    )
    return np.where(codes == missing_codes, np.float32("nan"), codes.astype(np.float32))


def _margins(model: Model, codes: Codes) -> tuple[NDArray[np.float64], ...]:
    """`Evaluation.margins`, on these rows."""
    network = model.network
    sums_by_layer = network.trace(model.encoding.signals(codes))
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
