"""From a data set to a model, by any rule."""

from dataclasses import replace

import numpy as np

from hwmad.data.dataset import Dataset, Labels
from hwmad.data.encoding import Codes, Encoding
from hwmad.data.limits import check_network
from hwmad.data.windows import WindowDataset
from hwmad.errors import HwmadError
from hwmad.learning.classic import fit_classic_rule
from hwmad.learning.margin.cuts import candidate_cuts
from hwmad.learning.margin.goal import Goal
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.options import RULE
from hwmad.learning.margin.rows import RowProblem
from hwmad.learning.margin.run import Monitor
from hwmad.learning.margin.search import search
from hwmad.learning.margin.training_set import TrainingSet
from hwmad.learning.record import TrainingRecord, record_of, with_record
from hwmad.learning.settings import Settings
from hwmad.learning.sign_labels import targets_of
from hwmad.learning.weighting import class_weights
from hwmad.model.model import Model
from hwmad.progress import Progress, silent

_MONITORED_ROWS = 1000
_CHECKED_WINDOWS = 500


def fit_model(
    dataset: Dataset, settings: Settings, progress: Progress = silent, *, signs: bool = False
) -> Model:
    """Train a model, and record in it how it was made.

    Parameters
    ----------
    dataset
        The rows. Those that are held out are scored for the learning curve, and decide nothing.
    settings
        The rule and its options.
    progress
        Is told how far the work has come.
    signs
        Whether the classes are sign labels, which each spell several ±1 targets. The readout then
        has a sign for each target. See `hwmad.learning.sign_labels`.
    """
    weight_of_class = class_weights(settings.class_weight, dataset.classes, dataset.labels)
    weights = weight_of_class[dataset.labels]
    target_of_class = _class_targets(dataset.classes, settings, signs=signs)

    fit = _fit_default_rule if settings.rule == RULE.name else fit_classic_rule
    model = fit(dataset, target_of_class, weights, settings, progress)
    model = replace(model, classes=() if signs else dataset.classes)
    return _described(model, dataset, settings, rows=len(weights))


def fit_windows(dataset: WindowDataset, settings: Settings, progress: Progress = silent) -> Model:
    """As `fit_model`, for a scanning model. The `settings` must have a window."""
    from hwmad.learning.scanning.fit import fit_scanning  # Training on a table has no use for it.

    model = replace(fit_scanning(dataset, settings, progress), classes=dataset.classes)
    if settings.recall:
        _check_detects(model, settings)
    elif settings.cells:
        windows = dataset.training
        weights = class_weights(settings.class_weight, dataset.classes, windows.labels)
        sample = np.random.default_rng(0).permutation(len(windows))[:_CHECKED_WINDOWS]
        labels = windows.labels[sample]
        _check_beats_majority(
            model.decide(windows.codes(sample)), labels, weights[labels], settings
        )
    if dataset.sample_rates:
        model = with_record(model, {"sample_rates": dataset.sample_rates})
    return _described(model, dataset, settings, rows=len(dataset.training))


def _described(
    model: Model, dataset: Dataset | WindowDataset, settings: Settings, *, rows: int
) -> Model:
    """The model with what it must remember of its data, and a record of its settings."""
    record = TrainingRecord(
        rule=settings.rule, seed=settings.seed, family=settings.family, rows=rows
    )
    if settings.image:
        record["image"] = list(settings.image)
    options = {name: value for name, value in settings.options.items() if value is not None}
    return replace(
        model,
        target=dataset.target or None,
        columns=dataset.columns,
        training={**record, **options, **model.training},
    )


def class_indices(model: Model, classes: tuple[str, ...], codes: Codes) -> Labels:
    """Return the decision of `model` on each row of `codes`, as an index into `classes`.

    Several signs give the index of their sign label, or -1 if that is not among the classes.
    """
    decisions = model.decide(codes)
    if decisions.ndim == 1 or decisions.shape[1] == 1:
        return decisions.reshape(len(codes))
    index_of = {name: index for index, name in enumerate(classes)}
    return np.array([index_of.get(name, -1) for name in model.labels(decisions)], np.int64)


def _class_targets(classes: tuple[str, ...], settings: Settings, *, signs: bool) -> Array:
    """What the network should give for each class: its index, or a row of ±1."""
    if signs:
        return targets_of(classes)
    if settings.like and settings.like.network.readout == "sign":
        return np.array([[-1], [1]])  # That model tells its two classes apart by one sign.
    return np.arange(len(classes))


def _fit_default_rule(
    dataset: Dataset, target_of_class: Array, weights: Array, settings: Settings, progress: Progress
) -> Model:
    """Train by `improved-margin`, which chooses its own cuts and learns integer weights."""
    if settings.like:
        encoding = settings.like.encoding
    else:
        progress("Choosing the cuts", None)
        cuts = candidate_cuts(
            dataset.fields, dataset.codes, dataset.labels, settings.image, settings.stored_bits
        )
        encoding = Encoding(dataset.fields, tuple(cuts))

    targets = target_of_class[dataset.labels]
    outputs = len(dataset.classes) if targets.ndim == 1 else targets.shape[1]
    check_network((len(encoding.cuts), *(settings.fixed_hidden or ()), outputs))
    training_set = TrainingSet(
        encoding=encoding,
        codes=dataset.codes,
        goal=Goal.of(targets, weights, dataset.classes, settings),
        outputs=outputs,
        settings=settings,
        groups=dataset.groups,
        fixed_cuts=settings.like is not None,
    )
    monitor = _held_out_monitor(dataset, target_of_class)
    model = search(RowProblem(training_set), progress, monitor).recorded_model()
    if settings.recall:
        _check_detects(model, settings)
    elif settings.cells:
        decisions = class_indices(model, dataset.classes, dataset.codes)
        _check_beats_majority(decisions, dataset.labels, weights, settings)
    return model


def _held_out_monitor(dataset: Dataset, target_of_class: Array) -> Monitor | None:
    """Draw a sample of the held-out rows, leaving out those of classes that training lacks."""
    known = np.flatnonzero(dataset.held_labels >= 0)
    if not len(known):
        return None
    rows = np.random.default_rng(0).permutation(known)[:_MONITORED_ROWS]
    return Monitor(dataset.held_codes[rows], target_of_class[dataset.held_labels[rows]])


def _check_detects(model: Model, settings: Settings) -> None:
    detector = record_of(model)["detector"]
    if detector["false_alarms"]["share"] >= detector["recall"]["share"]:
        remedy = "allow more cells, or ask" if settings.cells else "ask"
        raise HwmadError(
            f"at that recall, the network fires on the other classes as often as on "
            f"{detector['label']!r}: {remedy} for less, or give columns that tell them apart"
        )


def _check_beats_majority(
    decisions: Labels, labels: Labels, weights: Array, settings: Settings
) -> None:
    right = decisions == labels
    majority = np.bincount(labels, weights).max() / weights.sum()
    if np.average(right, weights=weights) <= majority + 1e-9:
        raise HwmadError(
            f"a budget of {settings.cells:,} {settings.family} cells is too small to beat the "
            f"majority class, which gets {majority:.1%} of the training rows right: "
            "allow more cells"
        )
