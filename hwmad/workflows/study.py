"""Put the thesis's claim to the test, on generated problems or on a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from hwmad.data.cuts import default_cuts
from hwmad.data.dataset import load_dataset
from hwmad.data.encoding import Encoding
from hwmad.data.readers.table import DataSource, TableOptions
from hwmad.errors import HwmadError
from hwmad.export.folder import check_replaceable, write_generated
from hwmad.files import PathLike
from hwmad.learning.problems import Problem, split
from hwmad.learning.rules.table import RULES
from hwmad.learning.rules.task import Task
from hwmad.learning.study.design import RATE_TASKS, TASKS, Study, generated, run_study, subject
from hwmad.learning.study.runs import Subject
from hwmad.progress import Progress, silent
from hwmad.reports.charts import require_charts
from hwmad.reports.study import FILES, comparison_tables, study_files

_MOST_ROWS = 1250
"""Thousands of networks are trained, so each sees only a sample of a large table."""


@dataclass(frozen=True)
class Studied:
    """`tables` is the comparison in Markdown."""

    results: Study
    tables: str
    files: tuple[Path, ...]
    notes: tuple[str, ...]


def study(
    data: DataSource | None = None,
    output: PathLike | None = None,
    *,
    tasks: Sequence[str] | None = None,
    hidden: Sequence[int] | None = None,
    epochs: int | None = None,
    seeds: int = 100,
    seed: int = 0,
    jobs: int | None = None,
    table: TableOptions = TableOptions(),
    force: bool = False,
    progress: Progress = silent,
) -> Studied:
    """Run `seeds` seeds from `seed` on, in `jobs` processes, and write tables and plots into the folder `output`."""
    if seeds < 2:
        raise HwmadError(f"a confidence interval takes at least 2 seeds, not {seeds}")
    if data is not None and tasks:
        raise HwmadError("a study takes either a table or generated tasks, not both")
    if unknown := [name for name in tasks or () if name not in TASKS]:
        raise HwmadError(f"there is no task {unknown[0]!r}. The tasks are {', '.join(TASKS)}")
    sizes, epochs = (
        RULES["improved"].checked_hidden(hidden),
        RULES["improved"].settings({"epochs": epochs})["epochs"],
    )
    if sizes == ():
        raise HwmadError(
            "the study compares searches through hidden units, so it needs a hidden layer"
        )
    if output is not None:
        require_charts()
        check_replaceable(output, () if force else FILES)
    notes: list[str] = []
    if data is None:
        compared = [generated(name, sizes, epochs) for name in dict.fromkeys(tasks or TASKS)]
        probed = [on for on in compared if tasks or on.name in RATE_TASKS]
    else:
        compared = probed = [_table_subject(data, table, sizes, epochs, notes)]
    results = run_study(
        compared, probed, range(seed, seed + seeds), jobs=jobs or -1, progress=progress
    )
    if not any(point.success.mean for point in results.comparison):
        notes.append(
            "No start fitted every sample, so only accuracy compares. Try more --hidden units or --epochs."
        )
    if output is not None:
        write_generated(output, study_files(results), force=force)
    files = () if output is None else tuple(Path(output, name) for name in FILES)
    return Studied(results, comparison_tables(results), files, tuple(notes))


def _table_subject(
    data: DataSource,
    table: TableOptions,
    hidden: tuple[int, ...] | None,
    epochs: int | None,
    notes: list[str],
) -> Subject:
    dataset = load_dataset(data, table, holdout=None)
    notes += dataset.notes
    encoding = Encoding(dataset.fields, default_cuts(dataset.fields, dataset.codes))
    codes, labels = (
        np.vstack([dataset.codes, dataset.held_codes]),
        np.append(dataset.labels, dataset.held_labels),
    )
    rows = np.random.default_rng(0).permutation(len(labels))[:_MOST_ROWS]
    if len(rows) < len(labels):
        notes.append(f"The study uses a random {len(rows):,} of the {len(labels):,} rows.")
    signals, labels = encoding.signals(codes[rows]), labels[rows]
    if len(dataset.held_labels):
        problem = partial(split, signals, labels, len(rows) * 4 // 5)
    else:
        problem = partial(lambda task, _: Problem(task), Task(signals, labels))
    return subject("table", problem, hidden or (max(4, len(dataset.classes)),), epochs)
