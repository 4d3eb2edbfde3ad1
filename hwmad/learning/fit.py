"""From a data set to a model, by any rule."""

from dataclasses import replace

import numpy as np

from hwmad.data.cuts import default_cuts
from hwmad.data.dataset import Dataset, Labels
from hwmad.data.encoding import Codes, Encoding
from hwmad.data.limits import check_network
from hwmad.errors import HwmadError
from hwmad.learning.margin.cuts import offer_cuts
from hwmad.learning.margin.design import TUNED, shape_of
from hwmad.learning.margin.job import TrainingSet
from hwmad.learning.margin.kernel import Array
from hwmad.learning.margin.options import RULE
from hwmad.learning.margin.search import search
from hwmad.learning.quantization import quantize_network
from hwmad.learning.rules.table import find_rule
from hwmad.learning.rules.task import Task
from hwmad.learning.settings import Settings
from hwmad.learning.weighting import class_weights, resampled
from hwmad.model.model import Model
from hwmad.progress import Progress, silent

_WATCHED_ROWS = 1000


def fit_model(
    dataset: Dataset, settings: Settings, progress: Progress = silent, *, signs: bool = False
) -> Model:
    """With `signs`, each class is a string of 0 and 1 that spells several ±1 targets, and the readout gives signs.

    The held rows are only watched, for the learning curve.
    """
    weights = class_weights(settings.class_weight, dataset.classes, dataset.labels)[dataset.labels]
    targets: Array = dataset.labels
    if signs:
        targets = np.array(
            [[1 if bit == "1" else -1 for bit in name] for name in dataset.classes], np.int8
        )[targets]
    learn = _by_margin if settings.rule == RULE.name else _by_table
    model = learn(dataset, targets, weights, settings, progress)
    options = {name: value for name, value in settings.options.items() if value is not None}
    record = {
        "rule": settings.rule,
        "seed": settings.seed,
        "family": settings.family,
        "rows": len(targets),
    }
    record |= options | model.training
    classes = () if signs else dataset.classes
    return replace(
        model,
        classes=classes,
        target=dataset.target or None,
        columns=dataset.columns,
        training=record,
    )


def class_indices(model: Model, classes: tuple[str, ...], codes: Codes) -> Labels:
    """Each row's decision as an index into `classes`, or -1 for signs that spell none of them."""
    decisions = model.decide(codes)
    if decisions.ndim == 1 or decisions.shape[1] == 1:
        return decisions.reshape(len(codes))
    places = {name: index for index, name in enumerate(classes)}
    return np.array([places.get(name, -1) for name in model.labels(decisions)], np.int64)


def _by_margin(
    dataset: Dataset, targets: Array, weights: Array, settings: Settings, progress: Progress
) -> Model:
    def watch(model: Model) -> float:
        return float(
            (
                class_indices(model, dataset.classes, dataset.held_codes[rows])
                == dataset.held_labels[rows]
            ).mean()
        )

    rows = np.random.default_rng(0).permutation(len(dataset.held_labels))[:_WATCHED_ROWS]
    if like := settings.like:
        encoding = like.encoding
        if like.network.readout == "sign" and targets.ndim == 1:
            targets = 2 * targets[:, None] - 1
    else:
        progress("Choosing the cuts", None)
        cuts = offer_cuts(
            dataset.fields, dataset.codes, dataset.labels, settings.image, settings.stored_bits
        )
        encoding = Encoding(dataset.fields, tuple(cuts))
    outputs = len(dataset.classes) if targets.ndim == 1 else targets.shape[1]
    check_network((len(encoding.cuts), *(shape_of(settings) or ()), outputs))
    problem = TrainingSet(
        encoding, dataset.codes, targets, weights, outputs, settings, fixed_cuts=like is not None
    )
    found = search(problem, progress, watch if len(rows) else None)
    chosen = {name: getattr(found.design, name) for name in TUNED}
    record = {
        **found.model.training,
        **chosen,
        "designs_tried": found.designs_tried,
        "interrupted": found.interrupted,
    }
    if settings.cells:
        _check_useful(found.model, dataset, weights, settings)
    return replace(found.model, training={**record, "curve": found.curve})


def _check_useful(model: Model, dataset: Dataset, weights: Array, settings: Settings) -> None:
    right = class_indices(model, dataset.classes, dataset.codes) == dataset.labels
    majority = np.bincount(dataset.labels, weights).max() / weights.sum()
    if np.average(right, weights=weights) <= majority + 1e-9:
        raise HwmadError(
            f"a budget of {settings.cells:,} {settings.family} cells is too small to beat the majority class, "
            f"which gets {majority:.1%} of the training rows right: allow more cells"
        )


def _by_table(
    dataset: Dataset, targets: Array, weights: Array, settings: Settings, progress: Progress
) -> Model:
    encoding = Encoding(dataset.fields, default_cuts(dataset.fields, dataset.codes))
    hidden = None if settings.hidden is None else tuple(settings.hidden)
    check_network((len(encoding.cuts), *(hidden or ()), len(dataset.classes)))
    signals, rows = encoding.signals(dataset.codes), np.sort(resampled(weights, targets))
    learned = find_rule(settings.rule).learn(
        Task(signals[rows], targets[rows], hidden, settings.seed, progress), **settings.options
    )
    real, integer = learned.network, None
    if not settings.real:
        labels = targets if targets.ndim == 1 else None
        integer = quantize_network(
            real, signals, weight_bits=settings.weight_bits, labels=labels, progress=progress
        )
    curve = [
        {"epoch": epoch, "training": 1 - wrong, "validation": None}
        for epoch, wrong in enumerate(learned.curve, 1)
    ]
    return Model(
        encoding,
        dataset.classes if targets.ndim == 1 else (),
        integer,
        real,
        training={"curve": curve},
    )
