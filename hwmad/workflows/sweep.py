"""`hwmad sweep`: train over budgets and seeds, and find the front of accuracy against cells."""

import csv
import io
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import astuple, dataclass, fields, replace
from importlib.metadata import version
from itertools import product
from pathlib import Path

import numpy as np

from hwmad.circuit.plan import plan
from hwmad.data.dataset import Dataset, load_dataset
from hwmad.data.fields_file import FieldsSource
from hwmad.data.readers.table import DataSource, TableOptions
from hwmad.errors import HwmadError
from hwmad.export.folder import check_replaceable, write_generated
from hwmad.files import PathLike, digest
from hwmad.learning.fit import fit_model
from hwmad.learning.settings import ClassWeight, Settings
from hwmad.model.file import load_model, model_json
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.reports.charts import BLUE, GREY, ORANGE, new_chart, require_charts, to_svg
from hwmad.workflows.train import with_test
from hwmad.workflows.workers import run_jobs

DEFAULT_BUDGETS = (50, 100, 200, 400, 800, 1600)
MAX_RUNS = 10_000
TABLE, PLOT = "sweep.csv", "front.svg"


@dataclass(frozen=True)
class Run:
    """`cells` is the planner's count. A run is on the front if every other with no more cells is less accurate.

    `accuracy` is on the held-out rows, which choose the front. `test_accuracy` chooses nothing.
    """

    budget: int
    seed: int
    cells: int
    accuracy: float
    test_accuracy: float | None
    model: str
    on_front: bool = False


@dataclass(frozen=True)
class Swept:
    """`runs` are in order of cells. `resumed` of them were already in the folder. With no `held_out_rows`, accuracy
    is on the training rows."""

    folder: Path
    family: str
    runs: tuple[Run, ...]
    held_out_rows: int
    resumed: int
    notes: tuple[str, ...]

    @property
    def front(self) -> tuple[Run, ...]:
        return tuple(run for run in self.runs if run.on_front)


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
    effort: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> Swept:
    """Train for each budget in `cells` with seeds 0 to `seeds - 1`, all on one split of the rows.

    Each model is saved as it arrives, and one that the folder already has is not trained again. The work is shared
    among `jobs` processes (by default, one a core), or on the Dask cluster at the address `scheduler`.
    """
    require_charts()
    if not 0 < len(cells) * seeds <= MAX_RUNS:
        raise HwmadError(
            f"a sweep takes 1 to {MAX_RUNS:,} runs, not {len(cells)} budgets times {seeds} seeds"
        )
    folder = Path(output)
    common = Settings(
        family=family, class_weight=class_weight, image=image, options={"effort": effort}
    )
    # The largest go first, so that no worker is left with a long one at the end.
    wanted = [
        replace(common, cells=budget, seed=seed)
        for budget, seed in product(sorted(set(cells))[::-1], range(seeds))
    ]
    if not force:
        check_replaceable(folder, [TABLE, PLOT, *(_name(each.cells, each.seed) for each in wanted)])
    progress("Reading the data", None)
    dataset = load_dataset(data, table, fields=fields, holdout=holdout)
    key = _key(dataset, common)
    runs: list[Run] = []
    tested = None if test is None else with_test(dataset, test, table)

    def collect(model: Model) -> None:
        on_test = None if tested is None else _accuracy(model, tested)
        record = model.training
        budget, seed, accuracy = record["budget"], record["seed"], record[_accuracy_name(dataset)]
        runs.append(Run(budget, seed, record["cells"], accuracy, on_test, _name(budget, seed)))

    pending = []
    for settings in wanted:
        if saved := _saved(folder, settings, key):
            collect(saved)
        else:
            pending.append(settings)
    resumed, refusals = len(runs), set()
    with closing(run_jobs(_train, dataset, pending, jobs=jobs, scheduler=scheduler)) as results:
        progress("Training", resumed / len(wanted))
        for done, result in enumerate(results, resumed + 1):
            if isinstance(result, str):
                refusals.add(result)
                continue
            model = replace(result, training=result.training | {"sweep": key})
            write_generated(
                folder,
                {_name(model.training["budget"], model.training["seed"]): model_json(model)},
                force=force,
            )
            collect(model)
            progress("Training", done / len(wanted))
    if not runs:
        raise HwmadError(max(refusals))
    notes = (*(tested or dataset).notes, *(f"No model: {refusal}." for refusal in sorted(refusals)))
    swept = Swept(folder, family, with_front(runs), len(dataset.held_labels), resumed, notes)
    write_generated(folder, {TABLE: _table(swept), PLOT: _plot(swept)}, force=force)
    return swept


def with_front(runs: Sequence[Run]) -> tuple[Run, ...]:
    marked, best = [], -1.0
    for run in sorted(runs, key=lambda run: (run.cells, -run.accuracy, run.budget, run.seed)):
        marked.append(replace(run, on_front=run.accuracy > best))
        best = max(best, run.accuracy)
    return tuple(marked)


def _name(budget: int | None, seed: int) -> str:
    return f"cells{budget}-seed{seed}.json"


def _accuracy(model: Model, dataset: Dataset) -> float:
    held = len(dataset.held_labels)
    codes, labels = (
        (dataset.held_codes, dataset.held_labels) if held else (dataset.codes, dataset.labels)
    )
    return float((model.decide(codes) == labels).mean())


def _accuracy_name(dataset: Dataset) -> str:
    return "held_out_accuracy" if len(dataset.held_labels) else "training_accuracy"


def _key(dataset: Dataset, common: Settings) -> str:
    """A hash of all but the budget and the seed that decides a run's model."""
    parts = (
        part.tobytes() if isinstance(part, np.ndarray) else repr(part)
        for part in vars(replace(dataset, notes=())).values()
    )
    return digest(version("hwmad"), repr(common), *parts)


def _saved(folder: Path, settings: Settings, key: str) -> Model | None:
    with suppress(HwmadError):
        model = load_model(folder / _name(settings.cells, settings.seed))
        if [model.training.get(name) for name in ("sweep", "budget", "seed")] == [
            key,
            settings.cells,
            settings.seed,
        ]:
            return model
    return None


def _train(dataset: Dataset, settings: Settings) -> Model | str:
    """On a worker: the model with its size and accuracy recorded, or why this budget has none."""
    try:
        model = fit_model(dataset, settings)
    except HwmadError as error:
        return str(error)
    if model.training.get("interrupted"):
        raise KeyboardInterrupt  # Saved, a half-trained model would pass for a finished one on resuming.
    record = {
        "cells": plan(model, family=settings.family).cells,
        "held_out_rows": len(dataset.held_labels),
        _accuracy_name(dataset): _accuracy(model, dataset),
    }
    return replace(model, training=model.training | record)


def _table(swept: Swept) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [[field.name for field in fields(Run)], *map(astuple, swept.runs)]
    )
    return text.getvalue()


def _plot(swept: Swept) -> str:
    rows = "held-out" if swept.held_out_rows else "training"
    axes = new_chart(
        f"{swept.family} cells", f"Accuracy on the {rows} rows", percent=True, size=(6.4, 4)
    )
    sizes, front = (
        [max(1, run.cells) for run in swept.runs],
        [max(1, run.cells) for run in swept.front],
    )
    axes.plot(sizes, [run.accuracy for run in swept.runs], ".", color=GREY, label="every run")
    axes.step(
        front,
        [run.accuracy for run in swept.front],
        "o-",
        where="post",
        color=BLUE,
        label="the front",
    )
    if swept.front[0].test_accuracy is not None:
        axes.plot(
            front,
            [run.test_accuracy for run in swept.front],
            "x",
            color=ORANGE,
            label="the front, on test rows",
        )
    axes.set_xscale("log")
    ticks = [lead * 10**power for power in range(7) for lead in (1, 2, 5)]
    ticks = [tick for tick in ticks if min(sizes) / 2.5 < tick < 2.5 * max(sizes)]
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    return to_svg(axes)
