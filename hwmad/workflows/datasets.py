"""The data of `train` and `sweep`, as rows or as windows: reading them, and scoring on them."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from hwmad.data.dataset import DEFAULT_HOLDOUT, Dataset, Labels, hold_out, load_dataset
from hwmad.data.encoding import Codes, Field
from hwmad.data.kinds import is_named_time
from hwmad.data.readers.table import DataSource, TableOptions
from hwmad.data.splits import hold_out_groups
from hwmad.data.streams.dataset import load_window_dataset
from hwmad.data.windows import WindowDataset, Windows
from hwmad.errors import HwmadError
from hwmad.files import PathLike
from hwmad.learning.fit import class_indices
from hwmad.learning.metrics import Scores, score
from hwmad.learning.settings import Settings
from hwmad.learning.sign_labels import with_sign_labels
from hwmad.model.model import Model
from hwmad.model.rows import load_rows
from hwmad.model.streams import read_windows, window_scores

_SCORED_TRAINING_SAMPLES = 1 << 20
"""Of more training windows than hold this many samples, only a selection is scored."""
_FEWEST_SCORED_WINDOWS = 1000

AnyDataset = Dataset | WindowDataset


def read_dataset(
    data: DataSource,
    settings: Settings,
    *,
    table: TableOptions,
    fields: PathLike | Sequence[Field] | None,
    holdout: float | None,
) -> AnyDataset:
    """Read the training data that the `settings` call for. The rest is as for `train`."""
    seed = settings.seed
    if settings.window:
        return load_window_dataset(
            data, settings.window, settings.hop, table, fields=fields, holdout=holdout, seed=seed
        )
    data = with_sign_labels(data)
    if settings.like is None:
        return load_dataset(data, table, fields=fields, holdout=holdout, seed=seed)
    if fields is not None:
        raise HwmadError("like and fields cannot be given together: the model settles the fields")
    return _dataset_like(settings.like, data, table, holdout, seed)


def with_test(
    dataset: AnyDataset, test: DataSource, table: TableOptions, settings: Settings
) -> AnyDataset:
    """Return `dataset` with the data of `test` in place of what it holds out.

    Of the options in `table`, only `header` applies, and the ignoring of a recording's time. The
    `settings` give the window. Call this before training, so that a bad file costs no time.
    """
    options = TableOptions(header=table.header)
    if isinstance(dataset, WindowDataset):
        assert settings.window and settings.hop
        times = tuple(column for column in table.ignore if is_named_time(str(column)))
        options = replace(options, ignore=times)
        scanned = read_windows(
            dataset.schema, settings.window, settings.hop, test, options, labelled=True
        )
        notes = (*dataset.notes, *(f"Test data: {note}" for note in scanned.notes))
        return replace(dataset, held=scanned.windows, notes=notes)

    rows = load_rows(dataset.schema, with_sign_labels(test), options, labelled=True)
    assert rows.labels is not None
    notes = (*dataset.notes, *(f"Test rows: {note}" for note in rows.notes))
    return replace(dataset, held_codes=rows.codes, held_labels=rows.labels, notes=notes)


def _dataset_like(
    model: Model, data: DataSource, table: TableOptions, holdout: float | None, seed: int
) -> Dataset:
    """Read the rows in the model's own fields, and with its classes in its order."""
    rows = load_rows(model, data, table, pair="train", labelled=True, grouped=True)
    assert rows.labels is not None
    if (rows.labels < 0).any():
        raise HwmadError(
            "the data has classes that the model lacks, so it cannot keep its shape. "
            f"{rows.notes[-1]}"
        )

    notes = list(rows.notes)
    share = DEFAULT_HOLDOUT if holdout is None else holdout
    if rows.groups is None:
        kept, held = hold_out(list(rows.codes.T), rows.labels, share, seed, notes)
    else:
        kept, held = hold_out_groups(rows.groups, rows.labels, model.classes, share, seed, notes)
    return Dataset(
        fields=model.encoding.fields,
        classes=model.classes,
        target=model.target or "",
        columns=model.columns,
        codes=rows.codes[kept],
        labels=rows.labels[kept],
        held_codes=rows.codes[held],
        held_labels=rows.labels[held],
        notes=tuple(notes),
        groups=None if rows.groups is None else rows.groups[kept],
    )


def held_out_count(dataset: AnyDataset) -> int:
    """The rows, or the windows, that `dataset` holds out."""
    return len(dataset.held if isinstance(dataset, WindowDataset) else dataset.held_labels)


def training_scores(model: Model, dataset: AnyDataset) -> Scores:
    """The scores of `model` on the training rows of `dataset`, or on a selection of its windows."""
    if isinstance(dataset, Dataset):
        return _row_scores(model, dataset, dataset.codes, dataset.labels)
    windows = dataset.training
    most = max(_FEWEST_SCORED_WINDOWS, _SCORED_TRAINING_SAMPLES // prod(windows.shape))
    chosen = np.random.default_rng(0).permutation(len(windows))[:most]
    return _window_scores(model, dataset, windows.take(chosen))


def held_out_scores(model: Model, dataset: AnyDataset) -> Scores | None:
    """The scores of `model` on what `dataset` holds out, or None if that is nothing."""
    if not held_out_count(dataset):
        return None
    if isinstance(dataset, Dataset):
        return _row_scores(model, dataset, dataset.held_codes, dataset.held_labels)
    return _window_scores(model, dataset, dataset.held)


def _row_scores(model: Model, dataset: Dataset, codes: Codes, labels: Labels) -> Scores:
    decisions = class_indices(model, dataset.classes, codes)
    commonest = int(np.bincount(dataset.labels).argmax())
    return score(labels, decisions, len(dataset.classes), commonest)


def _window_scores(model: Model, dataset: WindowDataset, windows: Windows) -> Scores:
    decisions = window_scores(model, windows).argmax(axis=1)
    commonest = int(np.bincount(dataset.training.labels).argmax())
    return score(windows.labels, decisions, len(dataset.classes), commonest)
