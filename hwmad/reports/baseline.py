"""The report's baseline: logistic regression on the model's own fields."""

import warnings
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div
from hwmad.data.dataset import Labels
from hwmad.data.encoding import Codes, Field
from hwmad.learning.metrics import Scores, score
from hwmad.model.model import Model
from hwmad.reports.labelled import Labelled, even_chances

_MOST_VALUES = 4_000_000
"""About the most values, rows times fields, that the baseline is given at once."""
_MOST_ROWS = 100_000
_FEWEST_ROWS = 2_000
_FEWEST_WINDOWS = 200
_TESTED_PER_FITTED = 10
"""It is scored on at most this many times the windows that it may learn from."""
_CROSS_VALIDATION_FOLDS = 3
_MOST_CATEGORIES = 100


@dataclass(frozen=True)
class Baseline:
    """The baseline's `scores`, and the number of rows that it was `fitted` on."""

    scores: Scores
    fitted: int


def logistic_baseline(
    model: Model, training: Labelled, test: Labelled | None, *, balanced: bool = False
) -> Baseline | None:
    """Fit and score logistic regression, or return None if the rows are too few.

    Parameters
    ----------
    model
        The model, for its fields and classes. All of a window's samples are read as one row.
    training
        The rows to learn from. Of very many, it takes a sample.
    test
        The rows to score. If None, it is cross-validated on that sample.
    balanced
        Whether every class has the same total weight. A sample then favours the smaller classes,
        so its accuracy and precision mean little. Its recall and balanced accuracy are unbiased.
    """
    from sklearn.model_selection import cross_val_predict

    fields = model.encoding.fields * prod(model.scan.window if model.scan else ())
    fewest = _FEWEST_WINDOWS if model.scan else _FEWEST_ROWS
    most = max(fewest, min(_MOST_ROWS, _MOST_VALUES // len(fields)))
    fitted = _sample(training.labels, most, balanced=balanced)
    if not model.scan:
        # A table may be sorted. Windows stay in order, so that folds seldom part two that overlap.
        fitted = np.random.default_rng(0).permutation(fitted)
    x = _with_nan_for_missing(fields, training.codes(fitted))
    labels = training.labels[fitted]

    _, class_sizes = np.unique(labels, return_counts=True)
    rows_needed = _CROSS_VALIDATION_FOLDS if test is None else 1
    if np.count_nonzero(class_sizes >= rows_needed) < 2:
        return None

    pipeline = _pipeline(fields, balanced=balanced)
    # scikit-learn warns of slow convergence and rare classes, which a baseline may have.
    with warnings.catch_warnings(action="ignore"):
        if test is None:
            decisions = cross_val_predict(pipeline, x, labels, cv=_CROSS_VALIDATION_FOLDS)
        else:
            pipeline.fit(x, labels)
            most_tested = _TESTED_PER_FITTED * most if model.scan else len(test.labels)
            tested = _sample(test.labels, most_tested, balanced=balanced)
            labels = test.labels[tested]
            batches = np.array_split(tested, ceil_div(len(tested), most))
            inputs = (_with_nan_for_missing(fields, test.codes(batch)) for batch in batches)
            decisions = np.concatenate([pipeline.predict(batch) for batch in inputs])
    return Baseline(scores=score(labels, decisions, len(model.classes)), fitted=len(fitted))


def _sample(labels: Labels, most: int, *, balanced: bool) -> NDArray[np.intp]:
    """The indices of up to `most` different rows, in rising order."""
    if len(labels) <= most:
        return np.arange(len(labels))
    chances = even_chances(labels) if balanced else None
    return np.sort(np.random.default_rng(0).choice(len(labels), most, replace=False, p=chances))


def _pipeline(fields: tuple[Field, ...], *, balanced: bool) -> Any:
    """Logistic regression, with numbers standardised and categories one-hot."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    categorical = [index for index, field in enumerate(fields) if field.categories]
    features = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", max_categories=_MOST_CATEGORIES), categorical),
        remainder=make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
    )
    class_weight = "balanced" if balanced else None
    return make_pipeline(features, LogisticRegression(max_iter=200, class_weight=class_weight))


def _with_nan_for_missing(fields: tuple[Field, ...], codes: Codes) -> NDArray[np.float32]:
    """The codes as rows of reals, with NaN for a missing number but not for a missing category."""
    codes = codes.reshape(len(codes), len(fields))
    # None becomes NaN here, which equals no code.
    missing_codes = np.array(
        [None if field.categories else field.missing for field in fields], dtype=np.float64
    )
    return np.where(codes == missing_codes, np.float32("nan"), codes.astype(np.float32))
