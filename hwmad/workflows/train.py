"""`hwmad train`: from a table, or from recordings, to a model file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hwmad.circuit.estimate import estimate
from hwmad.cost.scan import scan_size
from hwmad.data.encoding import Field
from hwmad.data.readers.table import DataSource, TableOptions
from hwmad.data.windows import WindowDataset
from hwmad.errors import HwmadError
from hwmad.files import PathLike
from hwmad.learning.detector import Recall
from hwmad.learning.fit import fit_model, fit_windows
from hwmad.learning.margin.options import RULE
from hwmad.learning.metrics import Scores
from hwmad.learning.record import TrainingRecord, record_of, with_record
from hwmad.learning.settings import ClassWeight, Settings, WindowSize, window_shape
from hwmad.learning.sign_labels import has_several_targets
from hwmad.model.file import ModelSource, as_model, check_output, save_model
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.workflows.datasets import held_out_scores, read_dataset, training_scores, with_test


@dataclass(frozen=True, eq=False)
class Trained:
    """What `train` returns.

    Attributes
    ----------
    model
        The trained model.
    training
        Its scores on the training rows. For a scanning model a row is a window, and of very many
        only a selection is scored.
    held_out
        Its scores on the test rows, or else on the rows that were set aside, if there are any.
    cells
        The size of its combinational core: the planner's count under a budget, and otherwise an
        estimate. None if the weights are real. For a scanning model it is that of the whole core.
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
    analog: bool = False,
    cells: int | None = None,
    family: str | None = None,
    board: str | None = None,
    like: ModelSource | None = None,
    class_weight: ClassWeight = None,
    recall: Mapping[Any, float] | None = None,
    image: tuple[int, int] | None = None,
    window: WindowSize | None = None,
    hop: int | None = None,
    group: str | int | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **options: Any,
) -> Trained:
    """Train a model on a table or, with a `window`, on a stream.

    Parameters
    ----------
    data
        A file, a folder of tables, a DataFrame, or a pair `(x, y)`. `y` may have a column for
        each of several ±1 targets, which become a readout of signs. With a `window`, also a
        folder of recordings.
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
    analog
        Whether a classic rule reads the values of the numbers, and not cuts on them.
    cells
        The most logic cells that the combinational core may take. With a `window`, the whole core.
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
    recall
        Makes a detector: one label, and the percentage of its rows to catch, as in `{"fault": 90}`.
        `model.training["detector"]` then has the recall and the false alarms to expect.
    image
        The height and width of the image whose pixels the columns are, to train on shifted copies.
    window
        Makes a scanning model, which takes a sample at a time: the samples in a window, or an
        image's height and width.
    hop
        The samples from the start of one window to the start of the next. None is a whole window.
    group
        The column, or the array of an .npz file, that names each row's person or machine. Whole
        groups are then held out.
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
        analog=analog,
        cells=cells,
        family=family or "generic",
        stored_bits=stored_bits,
        like=None if like is None else as_model(like),
        class_weight=class_weight,
        recall=None if recall is None else Recall.of(recall),
        image=image,
        window=window_shape(window),
        hop=hop,
        seed=seed,
        options=options,
    )
    if output is not None:
        check_output(output)

    if test is not None:
        if holdout:
            raise HwmadError(
                "test and holdout cannot be given together: the test rows are the held-out ones"
            )
        holdout = 0
    if group is not None:
        table = replace(table, group=group)

    progress("Reading the data", None)
    dataset = read_dataset(data, settings, table=table, fields=fields, holdout=holdout)
    if test is not None:
        dataset = with_test(dataset, test, table, settings)
    if isinstance(dataset, WindowDataset):
        model = fit_windows(dataset, settings, progress)
    else:
        model = fit_model(dataset, settings, progress, signs=has_several_targets(data))

    progress("Scoring", None)
    training = training_scores(model, dataset)
    held_out = held_out_scores(model, dataset)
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
    if model.scan:
        return scan_size(model, settings.family).cells
    return estimate(model, settings.family).cells
