"""The results of a sweep, and their Pareto front: the runs that no smaller run matches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Run:
    """One model of a sweep. The attributes are the columns of the sweep's table, in order.

    Attributes
    ----------
    budget, seed
        What it was trained with.
    cells
        The planner's count for its combinational core.
    accuracy
        Its accuracy on the held-out rows, or on the training rows if none were held out. This
        decides the front.
    test_accuracy
        Its accuracy on the test rows, if any were given. This decides nothing.
    model
        The name of its file in the sweep's folder.
    on_front
        Whether it is on the front. Of several runs with the same cells and accuracy, only one is.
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
    """What `sweep` returns.

    Attributes
    ----------
    folder
        The folder that holds the models, the table and the plot.
    family
        The FPGA family whose cells were counted.
    runs
        Every run that gave a model, from the fewest cells to the most.
    held_out_rows
        How many rows were held out.
    resumed
        How many of the runs were already in the folder.
    notes
        Remarks for the user on how the data was read, and on budgets that gave no model.
    """

    folder: Path
    family: str
    runs: tuple[Run, ...]
    held_out_rows: int
    resumed: int
    notes: tuple[str, ...]

    @property
    def front(self) -> tuple[Run, ...]:
        """The runs that are more accurate than every smaller one."""
        return tuple(run for run in self.runs if run.on_front)


def with_front(runs: Sequence[Run]) -> tuple[Run, ...]:
    """Sort the `runs` by their cells, and mark those that are on the front."""
    marked = []
    best_accuracy = -1.0
    for run in sorted(runs, key=lambda run: (run.cells, -run.accuracy, run.budget, run.seed)):
        marked.append(replace(run, on_front=run.accuracy > best_accuracy))
        best_accuracy = max(best_accuracy, run.accuracy)
    return tuple(marked)
