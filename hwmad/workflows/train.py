"""`hwmad train`: from a table to a model file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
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
from hwmad.learning.settings import ClassWeight, Settings
from hwmad.model.file import ModelSource, as_model, check_output, save_model
from hwmad.model.model import Model
from hwmad.model.rows import load_rows
from hwmad.progress import Progress, silent


@dataclass(frozen=True, eq=False)
class Trained:
    """`held_out` scores the test rows, or else those set aside. `cells` is the size of the combinational core in
    `family`: the planner's count under a budget, else an estimate, and None for real weights."""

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
    """Train a model, and save it as `output` if that is given. `options` are those of the rule.

    `data` may be a pair `(x, y)`, in which `y` may have a column for each of several ±1 targets.
    """
    budget = _budget(cells, family, board)
    template = None if like is None else as_model(like)
    settings = Settings(
        rule,
        hidden,
        weight_bits,
        real,
        *budget,
        template,
        class_weight=class_weight,
        image=image,
        seed=seed,
        options=options,
    )
    if output is not None:
        check_output(output)
    if test is not None and holdout:
        raise HwmadError(
            "test and holdout cannot be given together: the test rows are the held-out ones"
        )
    progress("Reading the data", None)
    data, signs = _spelled(data)
    holdout = holdout if test is None else 0
    if template is None:
        dataset = load_dataset(data, table, fields=fields, holdout=holdout, seed=seed)
    elif fields is None:
        dataset = _dataset_like(template, data, table, holdout, seed)
    else:
        raise HwmadError("like and fields cannot be given together: the model settles the fields")
    if test is not None:
        dataset = with_test(dataset, _spelled(test)[0], table)
    model = fit_model(dataset, settings, progress, signs=signs)

    def scores(codes: Codes, labels: Labels) -> Scores:
        commonest = int(np.bincount(dataset.labels).argmax())
        return score(
            labels, class_indices(model, dataset.classes, codes), len(dataset.classes), commonest
        )

    progress("Scoring", None)
    training = scores(dataset.codes, dataset.labels)
    held_out = scores(dataset.held_codes, dataset.held_labels) if len(dataset.held_labels) else None
    results = {"training_accuracy": training.accuracy}
    if held_out:
        results |= {
            f"held_out_{name}": value
            for name, value in asdict(held_out).items()
            if name != "confusion"
        }
    model = replace(model, training=model.training | results)
    if output is not None:
        save_model(model, output)
    return Trained(
        model, training, held_out, _cells(model, settings), settings.family, dataset.notes
    )


def _budget(
    cells: int | None, family: str | None, board: str | None
) -> tuple[int | None, str, int | None]:
    """The cells, the family, and the most input bits that may be stored."""
    if board is None:
        return cells, family or "generic", None
    if cells is not None or family is not None:
        raise HwmadError("board cannot be given with cells or family: the board settles both")
    from hwmad.fpga.boards import find_board

    found = find_board(board)
    return found.cell_budget(0), found.family, found.cell_budget(0) - found.cell_budget(1 << 30)


def _spelled(data: DataSource) -> tuple[DataSource, bool]:
    """Several ±1 targets become one label that spells them, as `predict` prints them."""
    if not isinstance(data, tuple) or np.ndim(data[1]) != 2 or np.shape(data[1])[1] < 2:
        return data, False
    targets = np.asarray(data[1])
    if not np.isin(targets, (-1, 1)).all():
        raise HwmadError("several targets at once must each be +1 or -1")
    return (data[0], np.array(["".join(row) for row in np.where(targets > 0, "1", "0")])), True


def _dataset_like(
    model: Model, data: DataSource, table: TableOptions, holdout: float | None, seed: int
) -> Dataset:
    """The rows in the model's own fields, and with its classes in its order."""
    rows = load_rows(model, data, table, pair="train", labelled=True)
    assert rows.labels is not None
    if (rows.labels < 0).any():
        raise HwmadError(
            f"the data has classes that the model lacks, so it cannot keep its shape. {rows.notes[-1]}"
        )
    notes = list(rows.notes)
    share = DEFAULT_HOLDOUT if holdout is None else holdout
    kept, held = hold_out(list(rows.codes.T), rows.labels, share, seed, notes)
    parts = rows.codes[kept], rows.labels[kept], rows.codes[held], rows.labels[held]
    return Dataset(
        model.encoding.fields,
        model.classes,
        model.target or "",
        model.columns,
        *parts,
        tuple(notes),
    )


def with_test(dataset: Dataset, test: DataSource, table: TableOptions) -> Dataset:
    """Read the test rows before training, so that a bad file costs no time."""
    rows = load_rows(dataset.schema, test, TableOptions(header=table.header), labelled=True)
    assert rows.labels is not None
    notes = (*dataset.notes, *(f"Test rows: {note}" for note in rows.notes))
    return replace(dataset, held_codes=rows.codes, held_labels=rows.labels, notes=notes)


def _cells(model: Model, settings: Settings) -> int | None:
    if model.integer is None:
        return None
    return (
        int(model.training["cells"]) if settings.cells else estimate(model, settings.family).cells
    )
