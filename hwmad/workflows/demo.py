"""Three worked examples that need no download: from data to co-simulated Verilog."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits

from hwmad.data.dataset import DEFAULT_HOLDOUT
from hwmad.data.readers.table import TableOptions
from hwmad.data.splits import stratified_split
from hwmad.export.folder import write_generated
from hwmad.files import PathLike
from hwmad.learning.problems import MONKS_ATTRIBUTES, MONKS_TRAINING_ROWS, robots
from hwmad.learning.vibration import CONDITIONS, vibration_log
from hwmad.model.file import model_json
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.workflows.check import Checked, check
from hwmad.workflows.cosim import Cosimulation, cosim
from hwmad.workflows.emit import emit
from hwmad.workflows.quantize import quantize
from hwmad.workflows.train import train

_TRAIN = "train.csv"
_TEST = "test.csv"
_MONKS_TOLERANCE = 2
"""The points of test accuracy that quantizing may lose."""
_DIGITS_MIN_ACCURACY = 95
_VIBRATION_MIN_ACCURACY = 95
_VIBRATION_WINDOW = 128
_VIBRATION_EFFORT = 0.25


@dataclass(frozen=True)
class Demonstration:
    """One of the demo's cores.

    Attributes
    ----------
    title
        The problem, and how it was learned.
    folder
        The folder with the core, model.json, train.csv and test.csv.
    verilog
        The core's Verilog file.
    shape
        The number of the network's inputs, then of units in each layer.
    estimated_cells
        The core's size in logic cells, as `emit` estimates it.
    check
        How the integer network does on the test rows.
    cosim
        How the simulated core compares with the model.
    """

    title: str
    folder: Path
    verilog: Path
    shape: tuple[int, ...]
    estimated_cells: int
    check: Checked
    cosim: Cosimulation

    @property
    def passed(self) -> bool:
        """Whether both the check and the co-simulation passed."""
        return self.check.outcome == "passed" and self.cosim.passed


def demo(
    output: PathLike = "rtl_out", *, force: bool = False, progress: Progress = silent
) -> tuple[Demonstration, ...]:
    """Train, check, emit and co-simulate three small classifiers.

    Parameters
    ----------
    output
        The folder in which to make the folders monks, digits and vibration.
    force
        Whether to replace files there that are not as hwmad wrote them.
    progress
        Told of each stage.

    Returns
    -------
    tuple of Demonstration
        The cores for the second MONK's problem, for handwritten digits, and for a motor's
        vibration.
    """
    monks = _monks(Path(output, "monks"), force, progress)
    digits = _digits(Path(output, "digits"), force, progress)
    vibration = _vibration(Path(output, "vibration"), force, progress)
    return monks, digits, vibration


def _monks(folder: Path, force: bool, progress: Progress) -> Demonstration:
    """The classic path: learn real weights, and then quantize them."""
    attributes, classes = robots(2)
    names = tuple(MONKS_ATTRIBUTES)
    holdout = 1 - MONKS_TRAINING_ROWS[2] / len(classes)
    write_generated(folder, _tables(names, attributes, classes, holdout), force=force)

    trained = train(
        folder / _TRAIN,
        table=TableOptions(categorical=names),
        holdout=0,
        rule="improved",
        real=True,
        progress=progress,
    )
    model = quantize(trained.model, folder / _TRAIN, progress=progress).model
    checked = check(model, folder / _TEST, tolerance=_MONKS_TOLERANCE)

    title = "MONK's 2, a logic puzzle: trained with --rule improved, then rounded to integers"
    return _emit_and_simulate(title, model, checked, folder, force, progress)


def _digits(folder: Path, force: bool, progress: Progress) -> Demonstration:
    """The default path, which learns integer weights directly."""
    digits = load_digits()
    tables = _tables(digits.feature_names, digits.data.astype(int), digits.target, DEFAULT_HOLDOUT)
    write_generated(folder, tables, force=force)

    model = train(folder / _TRAIN, holdout=0, progress=progress).model
    checked = check(model, folder / _TEST, min_accuracy=_DIGITS_MIN_ACCURACY)

    title = "Handwritten digits of 8x8 pixels: trained in integers by the default rule"
    return _emit_and_simulate(title, model, checked, folder, force, progress)


def _vibration(folder: Path, force: bool, progress: Progress) -> Demonstration:
    """A stream: the core takes a sample on each clock, and gives a class for each window."""
    logs = {
        _TRAIN: vibration_log(recordings=12, samples=4 * _VIBRATION_WINDOW, seed=0),
        _TEST: vibration_log(recordings=8, samples=2 * _VIBRATION_WINDOW, seed=1),
    }
    write_generated(folder, logs, force=force)

    model = train(
        folder / _TRAIN,
        holdout=0,
        window=_VIBRATION_WINDOW,
        effort=_VIBRATION_EFFORT,
        progress=progress,
    ).model
    checked = check(model, folder / _TEST, min_accuracy=_VIBRATION_MIN_ACCURACY)

    title = (
        f"A simulated motor's vibration, in {len(CONDITIONS)} conditions: a stream, "
        f"trained with --window {_VIBRATION_WINDOW}"
    )
    return _emit_and_simulate(title, model, checked, folder, force, progress)


def _tables(
    names: Sequence[str], x: NDArray[Any], y: NDArray[Any], holdout: float
) -> dict[str, str]:
    """The text of the training and the test table, by file name. `holdout` is the test's share."""
    cells = np.column_stack([x, y])

    def csv(rows: NDArray[Any]) -> str:
        lines = [[*names, "label"], *cells[rows].tolist()]
        return "".join(",".join(map(str, line)) + "\n" for line in lines)

    training_rows, test_rows = stratified_split(y, holdout, 0)
    return {_TRAIN: csv(training_rows), _TEST: csv(test_rows)}


def _emit_and_simulate(
    title: str, model: Model, checked: Checked, folder: Path, force: bool, progress: Progress
) -> Demonstration:
    write_generated(folder, {"model.json": model_json(model)}, force=force)
    emitted = emit(model, folder, name=folder.name, force=force, progress=progress)
    simulated = cosim(model, folder / _TEST, rtl=folder, progress=progress)
    return Demonstration(
        title=title,
        folder=folder,
        verilog=emitted.verilog,
        shape=model.network.shape,
        estimated_cells=emitted.estimated_cells or 0,
        check=checked,
        cosim=simulated,
    )
