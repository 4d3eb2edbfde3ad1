"""A sweep's results as a table and a plot."""

import csv
import io
from collections.abc import Sequence
from dataclasses import astuple, fields

from hwmad.learning.front import Run, Swept
from hwmad.reports.charts import BLUE, GREY, ORANGE, new_chart, to_svg

TABLE = "sweep.csv"
PLOT = "front.svg"


def sweep_files(swept: Swept) -> dict[str, str]:
    """Return the text of the table and of the plot of `swept`, by their file names."""
    return {TABLE: _table(swept), PLOT: _plot(swept)}


def _table(swept: Swept) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(field.name for field in fields(Run))
    writer.writerows(astuple(run) for run in swept.runs)
    return text.getvalue()


def _plot(swept: Swept) -> str:
    rows = "held-out" if swept.held_out_rows else "training"
    axes = new_chart(
        f"{swept.family} cells", f"Accuracy on the {rows} rows", percent=True, size=(6.4, 4)
    )

    sizes = _sizes(swept.runs)
    axes.plot(sizes, [run.accuracy for run in swept.runs], ".", color=GREY, label="every run")

    front_sizes = _sizes(swept.front)
    accuracies = [run.accuracy for run in swept.front]
    axes.step(front_sizes, accuracies, "o-", where="post", color=BLUE, label="the front")
    if swept.front[0].test_accuracy is not None:
        on_test = [run.test_accuracy for run in swept.front]
        axes.plot(front_sizes, on_test, "x", color=ORANGE, label="the front, on test rows")

    axes.set_xscale("log")
    round_numbers = [digit * 10**power for power in range(7) for digit in (1, 2, 5)]
    ticks = [tick for tick in round_numbers if min(sizes) / 2.5 < tick < 2.5 * max(sizes)]
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    return to_svg(axes)


def _sizes(runs: Sequence[Run]) -> list[int]:
    """List the runs' cells. A logarithmic axis has no place for 0, so that is drawn as 1."""
    return [max(1, run.cells) for run in runs]
