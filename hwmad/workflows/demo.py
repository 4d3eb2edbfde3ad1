"""The whole path, twice, offline: from a table to co-simulated Verilog."""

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
from hwmad.learning.problems import MONKS_TRAINING_ROWS, robots
from hwmad.model.file import model_json
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.workflows.check import Checked, check
from hwmad.workflows.cosim import Cosimulation, cosim
from hwmad.workflows.emit import emit
from hwmad.workflows.quantize import quantize
from hwmad.workflows.train import train

_MONKS_TOLERANCE = 2
_DIGITS_ACCURACY = 95


@dataclass(frozen=True)
class Demonstration:
    """One core. Its folder also holds train.csv, test.csv and model.json. `check` is on the test rows."""

    title: str
    folder: Path
    verilog: Path
    shape: tuple[int, ...]
    estimated_cells: int
    check: Checked
    cosim: Cosimulation

    @property
    def passed(self) -> bool:
        return self.check.outcome == "passed" and self.cosim.passed


def demo(
    output: PathLike = "rtl_out", *, force: bool = False, progress: Progress = silent
) -> tuple[Demonstration, ...]:
    """Make the folders monks and digits in `output`."""
    return _monks(Path(output, "monks"), force, progress), _digits(
        Path(output, "digits"), force, progress
    )


def _monks(folder: Path, force: bool, progress: Progress) -> Demonstration:
    attributes, classes = robots(2)
    names = ("head", "body", "smiling", "holding", "jacket", "tie")
    rows = _write_tables(
        folder, names, attributes, classes, 1 - MONKS_TRAINING_ROWS[2] / len(classes), force
    )
    real = train(
        rows,
        table=TableOptions(categorical=names),
        holdout=0,
        rule="improved",
        real=True,
        progress=progress,
    )
    model = quantize(real.model, rows, progress=progress).model
    checked = check(model, folder / "test.csv", tolerance=_MONKS_TOLERANCE)
    return _build(
        "MONK's 2, by the thesis's rule with real weights", model, checked, folder, force, progress
    )


def _digits(folder: Path, force: bool, progress: Progress) -> Demonstration:
    digits = load_digits()
    rows = _write_tables(
        folder, digits.feature_names, digits.data.astype(int), digits.target, DEFAULT_HOLDOUT, force
    )
    model = train(rows, holdout=0, progress=progress).model
    checked = check(model, folder / "test.csv", min_accuracy=_DIGITS_ACCURACY)
    return _build(
        "Handwritten digits, by the default rule", model, checked, folder, force, progress
    )


def _write_tables(
    folder: Path, names: Any, x: NDArray[Any], y: NDArray[Any], holdout: float, force: bool
) -> Path:
    """Write train.csv and test.csv, and return the path of the first."""
    tables = {
        name: "".join(
            ",".join(map(str, row)) + "\n"
            for row in [[*names, "label"], *np.c_[x, y][rows].tolist()]
        )
        for name, rows in zip(
            ("train.csv", "test.csv"), stratified_split(y, holdout, 0), strict=True
        )
    }
    write_generated(folder, tables, force=force)
    return folder / "train.csv"


def _build(
    title: str, model: Model, checked: Checked, folder: Path, force: bool, progress: Progress
) -> Demonstration:
    write_generated(folder, {"model.json": model_json(model)}, force=force)
    emitted = emit(model, folder, name=folder.name, force=force, progress=progress)
    simulated = cosim(model, folder / "test.csv", rtl=folder, progress=progress)
    return Demonstration(
        title,
        folder,
        emitted.verilog,
        model.network.shape,
        emitted.estimated_cells,
        checked,
        simulated,
    )
