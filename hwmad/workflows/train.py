"""`hwmad train`: from a table to a model file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hwmad.circuit.estimate import estimate
from hwmad.data.dataset import DEFAULT_HOLDOUT, Dataset, Labels, hold_out, load_dataset
from hwmad.data.encoding import Codes, Field
from hwmad.data.readers.table import DataSource, TableOptions
from hwmad.errors import HwmadError
from hwmad.files import PathLike
from hwmad.learning.fit import class_indices, fit_model
from hwmad.learning.margin.options import RULE
from hwmad.learning.metrics import Scores, score
from hwmad.learning.record import TrainingRecord, record_of, with_record
from hwmad.learning.settings import ClassWeight, Settings
from hwmad.learning.sign_labels import has_several_targets, with_sign_labels
from hwmad.model.file import ModelSource, as_model, check_output, save_model
from hwmad.model.model import Model
from hwmad.model.rows import load_rows
from hwmad.progress import Progress, silent


@dataclass(frozen=True, eq=False)
class Trained:
    """What `train` returns.

    Attributes
    ----------
    model
        The trained model.
    training
        Its scores on the training rows.
    held_out
        Its scores on the test rows, or else on the rows that were set aside, if there are any.
    cells
        The size of its combinational core: the planner's count under a budget, and otherwise an
        estimate. None if the weights are real.
    family
        The FPGA family whose cells those are.
    notes
        Remarks for the user on how the data was read.
    """

    model: Model
    training: Scores
    held_out: Scores | None
    cells: int | None
    family: str
    notes: tuple[str, ...]


def train(
    data: DataSource,
    output: PathLike | None = None,
    *,
    test: DataSource | None = None,
    table: TableOptions = TableOptions(),
    fields: PathLike | Sequence[Field] | None = None,
    holdout: float | None = None,
    rule: str = RULE.name,
    hidden: Sequence[int] | None = None,
    weight_bits: int | None = None,
    real: bool = False,
    cells: int | None = None,
    family: str | None = None,
    board: str | None = None,
    like: ModelSource | None = None,
    class_weight: ClassWeight = None,
    image: tuple[int, int] | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **options: Any,
) -> Trained:
    """Train a model on a table.

    Parameters
    ----------
    data
        A file, a DataFrame, or a pair `(x, y)`. `y` may have a column for each of several ±1
        targets, which become a readout of signs.
    output
        The model file to write, if any.
    test
        Rows on which to measure the accuracy. They decide nothing.
    table
        Which column holds the labels, and how to read the others.
    fields
        The layout of the input word, or a file that holds it. None fits one to the data.
    holdout
        With no `test`, the share of rows to set aside for measuring the accuracy. None is a fifth,
        unless the table is tiny or a whole truth table.
    rule
        The name of the learning rule.
    hidden
        The units in each hidden layer. None leaves the shape to the rule.
    weight_bits
        The width of the weights: 1 is ±1, and 2 is ternary. None gives as many bits as they need.
    real
        Whether to keep real weights, for `hwmad.quantize`.
    cells
        The most logic cells that the combinational core may take.
    family
        The FPGA family whose cells are counted, and whose lookup tables the units are shaped for.
        None is "generic".
    board
        A board that the model must fit. It sets both `cells` and `family`.
    like
        A model, or its file, whose fields, cuts, classes, shape and widths are to be kept. The
        result can then be loaded into that model's folded core.
    class_weight
        "balanced", or a weight for some of the labels.
    image
        The height and width of the image whose pixels the columns are, to train on shifted copies.
    seed
        The seed of every random choice, including which rows are set aside.
    progress
        Is called with what is being done, and the share of it that is done.
    **options
        The rule's own options, such as `effort` or `epochs`. `MadalineClassifier` lists them all.

    Returns
    -------
    Trained
        The model, with its scores and its size.
    """
    stored_bits = None
    if board is not None:
        if cells is not None or family is not None:
            raise HwmadError("board cannot be given with cells or family: the board settles both")
        if like is not None or real or rule != RULE.name:
            raise HwmadError(
                "board cannot be given with like, real or another rule: "
                "only the default rule can size an integer network for a board"
            )
        from hwmad.fpga.boards import find_board  # It imports Amaranth, which is slow.

        found = find_board(board)
        family = found.family
        # Training takes the stored bits off this budget, once it knows how many there are.
        cells = found.cell_budget(stored_bits=0)
        stored_bits = found.most_stored_bits

    settings = Settings(
        rule=rule,
        hidden=hidden,
        weight_bits=weight_bits,
        real=real,
        cells=cells,
        family=family or "generic",
        stored_bits=stored_bits,
        like=None if like is None else as_model(like),
        class_weight=class_weight,
        image=image,
        seed=seed,
        options=options,
    )
    if output is not None:
        check_output(output)

    progress("Reading the data", None)
    dataset = _read(data, settings, test=test, table=table, fields=fields, holdout=holdout)
    model = fit_model(dataset, settings, progress, signs=has_several_targets(data))

    progress("Scoring", None)
    training = _scores(model, dataset, dataset.codes, dataset.labels)
    held_out = None
    if len(dataset.held_labels):
        held_out = _scores(model, dataset, dataset.held_codes, dataset.held_labels)
    model = with_record(model, _record_of_scores(training, held_out))

    if output is not None:
        save_model(model, output)
    return Trained(
        model=model,
        training=training,
        held_out=held_out,
        cells=_cells(model, settings),
        family=settings.family,
        notes=dataset.notes,
    )


def with_test(dataset: Dataset, test: DataSource, table: TableOptions) -> Dataset:
    """Return `dataset` with the rows of `test` in place of its held-out rows.

    Of the options in `table`, only `header` applies. Call this before training, so that a bad file
    costs no time.
    """
    rows = load_rows(dataset.schema, test, TableOptions(header=table.header), labelled=True)
    assert rows.labels is not None
    notes = (*dataset.notes, *(f"Test rows: {note}" for note in rows.notes))
    return replace(dataset, held_codes=rows.codes, held_labels=rows.labels, notes=notes)


def _read(
    data: DataSource,
    settings: Settings,
    *,
    test: DataSource | None,
    table: TableOptions,
    fields: PathLike | Sequence[Field] | None,
    holdout: float | None,
) -> Dataset:
    """Read the training rows, and the rows on which the accuracy will be measured."""
    if test is not None:
        if holdout:
            raise HwmadError(
                "test and holdout cannot be given together: the test rows are the held-out ones"
            )
        holdout = 0

    data = with_sign_labels(data)
    if settings.like is None:
        dataset = load_dataset(data, table, fields=fields, holdout=holdout, seed=settings.seed)
    elif fields is None:
        dataset = _dataset_like(settings.like, data, table, holdout, settings.seed)
    else:
        raise HwmadError("like and fields cannot be given together: the model settles the fields")

    if test is None:
        return dataset
    return with_test(dataset, with_sign_labels(test), table)


def _dataset_like(
    model: Model, data: DataSource, table: TableOptions, holdout: float | None, seed: int
) -> Dataset:
    """Read the rows in the model's own fields, and with its classes in its order."""
    rows = load_rows(model, data, table, pair="train", labelled=True)
    assert rows.labels is not None
    if (rows.labels < 0).any():
        raise HwmadError(
            "the data has classes that the model lacks, so it cannot keep its shape. "
            f"{rows.notes[-1]}"
        )

    notes = list(rows.notes)
    share = DEFAULT_HOLDOUT if holdout is None else holdout
    kept, held = hold_out(list(rows.codes.T), rows.labels, share, seed, notes)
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
    )


def _scores(model: Model, dataset: Dataset, codes: Codes, labels: Labels) -> Scores:
    decisions = class_indices(model, dataset.classes, codes)
    commonest = int(np.bincount(dataset.labels).argmax())
    return score(labels, decisions, len(dataset.classes), commonest)


def _record_of_scores(training: Scores, held_out: Scores | None) -> TrainingRecord:
    record = TrainingRecord(training_accuracy=training.accuracy)
    if held_out is not None:
        record["held_out_rows"] = held_out.rows
        record["held_out_accuracy"] = held_out.accuracy
        record["held_out_balanced_accuracy"] = held_out.balanced_accuracy
        record["held_out_majority"] = held_out.majority
    return record


def _cells(model: Model, settings: Settings) -> int | None:
    if model.integer is None:
        return None
    if settings.cells:
        return int(record_of(model)["cells"])
    return estimate(model, settings.family).cells
