"""Compare the improved rule with Madaline Rule II, on generated problems or on a table."""

from collections.abc import Callable, Sequence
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
from hwmad.learning.study.design import run_study
from hwmad.learning.study.results import Study
from hwmad.learning.study.subjects import RATE_TASKS, TASKS, Subject, generated_subject, new_subject
from hwmad.progress import Progress, silent
from hwmad.reports.charts import require_charts
from hwmad.reports.study import FILES, comparison_tables, study_files

_MOST_ROWS = 1250
"""Thousands of networks are trained, so each sees only a sample of a large table."""


@dataclass(frozen=True)
class Studied:
    """The result of `study`.

    Attributes
    ----------
    results
        Every figure, with its confidence interval.
    tables
        The comparison of the rules, in Markdown.
    files
        The files that were written.
    notes
        Warnings about the data and the results.
    """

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
    """Compare the improved rule with Madaline Rule II over many seeds, and study its learning rate.

    Parameters
    ----------
    data
        A labelled table to study, or None for generated tasks.
    output
        The folder for tables and plots, or None to write none.
    tasks
        The names of the generated tasks, such as "xor" and "monks-2". None is all of them.
    hidden
        The size of each hidden layer. None is each task's own.
    epochs
        The most epochs of one training run. None is 200, or fewer on a large problem.
    seeds
        The number of seeds behind each figure.
    seed
        The first seed.
    jobs
        The number of processes, or None for one on each core. The results do not depend on it.
    table
        How to read `data`.
    force
        Whether to replace files in `output` that are not as hwmad wrote them.
    progress
        Told how far each stage has come.

    Returns
    -------
    Studied
        The results, and the files that were written.
    """
    _check_request(data, tasks, seeds)
    improved = RULES["improved"]
    hidden = improved.checked_hidden(hidden)
    epochs = improved.settings({"epochs": epochs})["epochs"]
    if hidden == ():
        raise HwmadError(
            "the study compares searches through hidden units, so it needs a hidden layer"
        )
    if output is not None:
        require_charts()
        check_replaceable(output, () if force else FILES)

    notes: list[str] = []
    if data is None:
        names = dict.fromkeys(tasks or TASKS)  # Without repeats, and in order.
        compared = [generated_subject(name, hidden, epochs) for name in names]
        rate_subjects = [subject for subject in compared if subject.name in (tasks or RATE_TASKS)]
    else:
        subject, notes = _table_subject(data, table, hidden, epochs)
        compared = rate_subjects = [subject]

    results = run_study(
        compared, rate_subjects, range(seed, seed + seeds), jobs=jobs or -1, progress=progress
    )
    if all(point.success.mean == 0 for point in results.comparison):
        notes.append(
            "No training run fitted every sample, so only the accuracies can be compared. "
            "Try more --hidden units or --epochs."
        )

    files: tuple[Path, ...] = ()
    if output is not None:
        write_generated(output, study_files(results), force=force)
        files = tuple(Path(output, name) for name in FILES)
    return Studied(
        results=results, tables=comparison_tables(results), files=files, notes=tuple(notes)
    )


def _check_request(data: DataSource | None, tasks: Sequence[str] | None, seeds: int) -> None:
    if seeds < 2:
        raise HwmadError(f"a confidence interval takes at least 2 seeds, not {seeds}")
    if data is not None and tasks:
        raise HwmadError("a study takes either a table or generated tasks, not both")
    for name in tasks or ():
        if name not in TASKS:
            raise HwmadError(f"there is no task {name!r}. The tasks are {', '.join(TASKS)}")


def _table_subject(
    data: DataSource, table: TableOptions, hidden: tuple[int, ...] | None, epochs: int | None
) -> tuple[Subject, list[str]]:
    """The user's table as a subject, and notes on how it was read."""
    dataset = load_dataset(data, table, holdout=None)
    notes = list(dataset.notes)
    encoding = Encoding(dataset.fields, default_cuts(dataset.fields, dataset.codes))

    # Each seed makes its own split, so the rows that were held out are put back.
    all_codes = np.vstack([dataset.codes, dataset.held_codes])
    all_labels = np.append(dataset.labels, dataset.held_labels)
    rows = np.random.default_rng(0).permutation(len(all_labels))[:_MOST_ROWS]
    if len(rows) < len(all_labels):
        notes.append(f"The study uses a random {len(rows):,} of the {len(all_labels):,} rows.")
    signals = encoding.signals(all_codes[rows])
    labels = all_labels[rows]

    # No rows are held out of a truth table or a very small table, which is learned whole.
    problem: Callable[[int], Problem]
    if len(dataset.held_labels):
        training_rows = len(rows) * 4 // 5
        problem = partial(split, signals, labels, training_rows)
    else:
        problem = partial(_whole, Task(signals, labels))

    default_hidden = (max(4, len(dataset.classes)),)
    return new_subject("table", problem, hidden or default_hidden, epochs), notes


def _whole(task: Task, _seed: int) -> Problem:
    return Problem(task)
