"""What the report measures on data."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hwmad.data.dataset import Labels
from hwmad.data.encoding import Codes, Field
from hwmad.data.readers.table import DataSource, TableOptions, has_training_pair
from hwmad.learning.metrics import Scores, score
from hwmad.learning.quantization import by_width
from hwmad.model.model import Model
from hwmad.model.network import Layer, Network
from hwmad.model.rows import load_rows
from hwmad.progress import Progress

_FITTED_VALUES = 4_000_000
_SAMPLED_ROWS = 2_000
_FOLDS = 3
_MOST_CLASSES = 30
_MOST_CATEGORIES = 100


@dataclass(frozen=True)
class Evaluation:
    """Accuracies are shares from 0 to 1.

    `confused` lists the classes, or of very many, those with the most errors.
    `logistic` learned from `fitted_rows` training rows or, if that is None, was cross-validated on the scored rows.
    `by_width` is the accuracy with the weights rounded to each width. `unrounded` is that of the real weights or, if
    there are none, of the model's own. `margins[layer][unit]` is the tenth percentile, median and ninetieth
    percentile of the unit's `|w·x + b|`, over the length of its weights.
    """

    scores: Scores
    confused: list[int]
    logistic: float | None
    fitted_rows: int | None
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
    def labelled(source: DataSource, *, training: bool) -> tuple[Codes, Labels, tuple[str, ...]]:
        rows = load_rows(model, source, table, pair="train" if training else "test", labelled=True)
        assert rows.labels is not None
        return rows.codes, rows.labels, rows.notes

    def accuracy(network: Network) -> float:
        return float((replace(model, integer=None, real=network).decide(codes) == labels).mean())

    progress("Reading the data", None)
    codes, labels, notes = labelled(data, training=False)
    if train is None and has_training_pair(data):
        train = data
    known_codes, known_labels, _ = (
        (codes, labels, ()) if train is None else labelled(train, training=True)
    )
    commonest = int(np.bincount(known_labels[known_labels >= 0]).argmax())
    trained_rows, held_rows = (model.training.get(name, 0) for name in ("rows", "held_out_rows"))
    if len(labels) in (trained_rows, trained_rows + held_rows):
        notes += (
            "These are as many rows as training had. If they are the same rows, the accuracy flatters the model.",
        )

    progress("Fitting the logistic baseline", None)
    order = np.random.default_rng(0).permutation(len(known_labels))
    fitted = order[: max(_SAMPLED_ROWS, _FITTED_VALUES // max(40, codes.shape[1]))]
    logistic = _logistic(
        model.encoding.fields,
        known_codes[fitted],
        known_labels[fitted],
        None if train is None else (codes, labels),
    )

    progress("Rounding to each width", None)
    signals = model.encoding.signals(known_codes[order[:_SAMPLED_ROWS]])
    unrounded = model.real or _as_real(model.network)
    declared = max(layer.weight_bits or 0 for layer in model.network.layers)
    rounded = by_width(unrounded, signals, range(1, 9 if model.real else min(declared, 9)))
    if model.real is None:
        rounded[declared] = model.network
    scores = score(labels, model.decide(codes), len(model.classes), commonest)
    errors = np.array(scores.confusion) * (1 - np.eye(len(model.classes)))
    return Evaluation(
        scores,
        sorted(
            np.argsort(-(errors + errors.T).sum(axis=0), kind="stable")[:_MOST_CLASSES].tolist()
        ),
        logistic,
        None if train is None else len(fitted),
        accuracy(unrounded),
        {bits: accuracy(network) for bits, network in rounded.items()},
        _margins(model, codes[:: -(-len(codes) // _SAMPLED_ROWS)]),
        notes,
    )


def _as_real(network: Network) -> Network:
    return Network(
        tuple(Layer(1.0 * layer.weights, layer.biases) for layer in network.layers), network.readout
    )


def _logistic(
    fields: tuple[Field, ...], codes: Codes, labels: Labels, test: tuple[Codes, Labels] | None
) -> float | None:
    """Logistic regression on the same fields: numbers standardised, categories one-hot. None if rows are too few."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    def values(codes: Codes) -> NDArray[np.float32]:
        missing = np.array(
            [None if field.categories else field.missing for field in fields], dtype=np.float64
        )
        return np.where(codes == missing, np.float32("nan"), codes.astype(np.float32))

    counts = np.unique(labels, return_counts=True)[1]
    if (counts >= (1 if test else _FOLDS)).sum() < 2:
        return None
    features = make_column_transformer(
        (
            OneHotEncoder(handle_unknown="ignore", max_categories=_MOST_CATEGORIES),
            [index for index, field in enumerate(fields) if field.categories],
        ),
        remainder=make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
    )
    baseline = make_pipeline(features, LogisticRegression(max_iter=200))
    with warnings.catch_warnings(
        action="ignore"
    ):  # About slow convergence and rare classes, which a baseline may have.
        if test is None:
            return float(cross_val_score(baseline, values(codes), labels, cv=_FOLDS).mean())
        baseline.fit(values(codes), labels)
        parts = np.array_split(test[0], test[0].size // _FITTED_VALUES + 1)
        return float(
            (np.concatenate([baseline.predict(values(part)) for part in parts]) == test[1]).mean()
        )


def _margins(model: Model, codes: Codes) -> tuple[NDArray[np.float64], ...]:
    """An argmax has one margin, which is the winner's lead over the runner-up."""
    network, margins = model.network, []
    for layer, sums in zip(
        network.layers, network.trace(model.encoding.signals(codes)), strict=True
    ):
        lengths = np.linalg.norm(layer.weights, axis=1)
        if layer is network.layers[-1] and network.readout == "argmax":
            sums, lengths = (
                np.diff(np.sort(sums)[:, -2:]),
                lengths.mean(keepdims=True)[: layer.units - 1],
            )
        margins.append(
            np.quantile(
                np.abs(sums[:, lengths > 0]) / lengths[lengths > 0], (0.1, 0.5, 0.9), axis=0
            ).T
        )
    return tuple(margins)
