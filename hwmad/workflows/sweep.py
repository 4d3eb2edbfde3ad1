"""`hwmad sweep`: train over budgets and seeds, and find the Pareto front of accuracy and size."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import is_dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hwmad.circuit.plan import plan
from hwmad.cost.scan import scan_size
from hwmad.data.fields_file import FieldsSource
from hwmad.data.readers.table import DataSource, TableOptions
from hwmad.data.windows import WindowDataset
from hwmad.errors import HwmadError
from hwmad.export.folder import check_replaceable, write_generated
from hwmad.files import PathLike, digest
from hwmad.learning.fit import fit_model, fit_windows
from hwmad.learning.front import Run, Swept, with_front
from hwmad.learning.record import TrainingRecord, record_of, with_record
from hwmad.learning.settings import ClassWeight, Settings, WindowSize, window_shape
from hwmad.model.file import load_model, model_json
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.reports.charts import require_charts
from hwmad.reports.sweep import PLOT, TABLE, sweep_files
from hwmad.workflows.datasets import (
    AnyDataset,
    held_out_count,
    held_out_scores,
    read_dataset,
    training_scores,
    with_test,
)
from hwmad.workflows.workers import run_jobs

DEFAULT_BUDGETS = (50, 100, 200, 400, 800, 1600)
MAX_RUNS = 10_000


class _Refusal(NamedTuple):
    """Why a `budget` gave no model."""

    budget: int
    reason: str


def sweep(
    data: DataSource,
    output: PathLike = "sweep",
    *,
    cells: Sequence[int] = DEFAULT_BUDGETS,
    seeds: int = 3,
    family: str = "generic",
    test: DataSource | None = None,
    table: TableOptions = TableOptions(),
    fields: FieldsSource | None = None,
    holdout: float | None = None,
    class_weight: ClassWeight = None,
    image: tuple[int, int] | None = None,
    window: WindowSize | None = None,
    hop: int | None = None,
    group: str | int | None = None,
    effort: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> Swept:
    """Train the default rule for each budget and seed, all on one split of the rows.

    Each model is saved as it arrives, and one that the folder already has is not trained again.

    Parameters
    ----------
    data
        A file, a DataFrame, or a pair `(x, y)`.
    output
        The folder for the models, the table and the plot.
    cells
        The budgets: each is the most logic cells that a combinational core may take.
    seeds
        How many seeds to try at each budget, counting from 0.
    family
        The FPGA family whose cells are counted.
    test
        More rows on which to measure each model. They decide nothing.
    table
        Which column holds the labels, and how to read the others.
    fields
        The layout of the input word, or a file that holds it. None fits one to the data.
    holdout
        The share of rows to set aside for comparing the models. None is a fifth, unless the table
        is tiny or a whole truth table.
    class_weight
        "balanced", or a weight for some of the labels.
    image
        The height and width of the image whose pixels the columns are, to train on shifted copies.
    window, hop, group
        As for `hwmad.train`. With a window, a budget is that of the whole core.
    effort
        A factor on the length of training. None is 1.
    jobs
        How many processes of this machine to use. None is one for each core.
    scheduler
        The address of a Dask scheduler, whose workers are then used instead.
    force
        Whether to replace files in the folder that hwmad did not write.
    progress
        Is called with what is being done, and the share of it that is done.

    Returns
    -------
    Swept
        Every run's size and accuracy, and which runs are on the front.
    """
    require_charts()
    if not 0 < len(cells) * seeds <= MAX_RUNS:
        raise HwmadError(
            f"a sweep takes 1 to {MAX_RUNS:,} runs, not {len(cells)} budgets times {seeds} seeds"
        )
    folder = Path(output)
    common = Settings(
        family=family,
        class_weight=class_weight,
        image=image,
        window=window_shape(window),
        hop=hop,
        options={"effort": effort},
    )
    # The largest go first, so that no worker is left with a long one at the end.
    wanted = [
        replace(common, cells=budget, seed=seed)
        for budget in sorted(set(cells), reverse=True)
        for seed in range(seeds)
    ]
    if not force:
        model_files = [_file_name(settings.cells, settings.seed) for settings in wanted]
        check_replaceable(folder, [TABLE, PLOT, *model_files])

    progress("Reading the data", None)
    if group is not None:
        table = replace(table, group=group)
    dataset = read_dataset(data, common, table=table, fields=fields, holdout=holdout)
    test_set = None if test is None else with_test(dataset, test, table, common)
    key = _resume_key(dataset, common)

    runs = []
    pending = []
    for settings in wanted:
        if saved := _saved_model(folder, settings, key):
            runs.append(_run_of(saved, dataset, test_set))
        else:
            pending.append(settings)
    resumed = len(runs)

    refusals: dict[int, str] = {}
    with closing(run_jobs(_train, dataset, pending, jobs=jobs, scheduler=scheduler)) as results:
        progress("Training", resumed / len(wanted))
        for done, result in enumerate(results, resumed + 1):
            if isinstance(result, _Refusal):
                refusals[result.budget] = result.reason
            else:
                model = with_record(result, {"sweep": key})
                run = _run_of(model, dataset, test_set)
                write_generated(folder, {run.model: model_json(model)}, force=force)
                runs.append(run)
            progress("Training", done / len(wanted))
    if not runs:
        raise HwmadError(refusals[max(refusals)])

    notes = list((test_set or dataset).notes)
    notes += [f"No model: {refusals[budget]}." for budget in sorted(refusals)]
    swept = Swept(
        folder=folder,
        family=family,
        runs=with_front(runs),
        held_out_rows=held_out_count(dataset),
        resumed=resumed,
        notes=tuple(notes),
    )
    write_generated(folder, sweep_files(swept), force=force)
    return swept


def _train(dataset: AnyDataset, settings: Settings) -> Model | _Refusal:
    """Train on a worker. Return the model with its size and accuracy, or why there is none."""
    try:
        if isinstance(dataset, WindowDataset):
            model = fit_windows(dataset, settings)
        else:
            model = fit_model(dataset, settings)
    except HwmadError as error:
        return _Refusal(budget=settings.cells or 0, reason=str(error))
    if record_of(model).get("interrupted"):
        # If a half-trained model were saved, it would pass for a finished one on resuming.
        raise KeyboardInterrupt

    family = settings.family
    cells = scan_size(model, family).cells if model.scan else plan(model, family=family).cells
    record = TrainingRecord(cells=cells, held_out_rows=held_out_count(dataset))
    if held_out_count(dataset):
        record["held_out_accuracy"] = _accuracy(model, dataset)
    else:
        record["training_accuracy"] = _accuracy(model, dataset)
    return with_record(model, record)


def _run_of(model: Model, dataset: AnyDataset, test_set: AnyDataset | None) -> Run:
    """Describe a model that `_train` made, in this sweep or in one that is being resumed."""
    record = record_of(model)
    has_held_out = held_out_count(dataset) > 0
    return Run(
        budget=record["budget"],
        seed=record["seed"],
        cells=record["cells"],
        accuracy=record["held_out_accuracy"] if has_held_out else record["training_accuracy"],
        test_accuracy=None if test_set is None else _accuracy(model, test_set),
        model=_file_name(record["budget"], record["seed"]),
    )


def _accuracy(model: Model, dataset: AnyDataset) -> float:
    """Measure the accuracy on the held-out rows or, if there are none, on the training rows."""
    return (held_out_scores(model, dataset) or training_scores(model, dataset)).accuracy


def _file_name(budget: int | None, seed: int) -> str:
    return f"cells{budget}-seed{seed}.json"


def _resume_key(dataset: AnyDataset, common: Settings) -> str:
    """Hash everything that decides a run's model, except its budget and its seed."""
    return digest(version("hwmad"), repr(common), _hashed(replace(dataset, notes=())))


def _hashed(value: object) -> str:
    """A hash of all of `value`. The `repr` of a large array would leave most of it out."""
    if isinstance(value, np.ndarray):
        return digest(value.tobytes())
    if is_dataclass(value):
        return digest(*map(_hashed, vars(value).values()))
    return digest(repr(value))


def _saved_model(folder: Path, settings: Settings, key: str) -> Model | None:
    """Load the model that an earlier sweep made from the same data and settings, if any."""
    try:
        model = load_model(folder / _file_name(settings.cells, settings.seed))
    except HwmadError:
        return None
    record = record_of(model)
    is_same_run = (
        record.get("sweep") == key
        and record.get("budget") == settings.cells
        and record.get("seed") == settings.seed
    )
    return model if is_same_run else None
