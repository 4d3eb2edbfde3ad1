"""Give a model integer weights."""

from dataclasses import dataclass, replace

import numpy as np

from hwmad.data.readers.table import DataSource, TableOptions
from hwmad.files import PathLike
from hwmad.learning.quantization import quantize_network
from hwmad.model.file import ModelSource, as_model, check_output, save_model
from hwmad.model.model import Model
from hwmad.model.network import Layer, Network
from hwmad.progress import Progress, silent
from hwmad.workflows.check import Checked, compare, read_rows


@dataclass(frozen=True)
class Quantized:
    """The model, with its real weights kept, and how it checks on the rows that it was quantized with."""

    model: Model
    check: Checked


def quantize(
    model: ModelSource,
    data: DataSource,
    output: PathLike | None = None,
    *,
    weight_bits: int | None = None,
    tolerance: float = 0.0,
    table: TableOptions = TableOptions(),
    progress: Progress = silent,
) -> Quantized:
    """Weights of `weight_bits`, or else the narrowest found that lose at most `tolerance` points of accuracy.

    At a tolerance of 0, no row may change its decision. A model that has only integers is narrowed, and those
    integers are kept as its real weights.
    """
    model = as_model(model)
    if output is not None:
        check_output(output)
    real = model.real or Network(
        tuple(
            Layer(layer.weights.astype(np.float64), layer.biases) for layer in model.hardware.layers
        ),
        model.hardware.readout,
    )
    rows = read_rows(model, data, table, tolerance, "train")
    signals = np.concatenate(list(model.batches(rows.codes)))
    integer = quantize_network(
        real,
        signals,
        weight_bits=weight_bits,
        tolerance=tolerance,
        labels=rows.labels,
        progress=progress,
    )
    model = replace(model, integer=integer, real=real)
    if output is not None:
        save_model(model, output)
    return Quantized(model, compare(model, rows, tolerance))
