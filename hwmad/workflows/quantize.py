"""Give a model integer weights."""

from dataclasses import dataclass, replace

from hwmad.data.readers.table import DataSource, TableOptions
from hwmad.errors import HwmadError
from hwmad.files import PathLike
from hwmad.learning.quantization.widths import quantize_model
from hwmad.model.file import ModelSource, as_model, check_output, save_model
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.workflows.check import Checked, compare_networks, read_rows


@dataclass(frozen=True)
class Quantized:
    """The result of `quantize`.

    Attributes
    ----------
    model
        The model, which now has integer weights and keeps its real ones.
    check
        How its two networks compare on the rows that it was quantized with.
    """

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
    """Round a model's weights to integers, and repair the decisions that this changes.

    Parameters
    ----------
    model
        A model, or the path of its file. One that has only integer weights is narrowed, and those
        integers are kept as its real weights.
    data
        The rows whose decisions should be kept. Of an .npz, the training pair is read.
    output
        The model file to write, or None to write none.
    weight_bits
        The width of the weights, or None for the narrowest that is found within the tolerance.
    tolerance
        The percentage points of accuracy that may be lost. At 0, no row may change its decision.
    table
        How to read `data`.
    progress
        Told how each width is doing.

    Returns
    -------
    Quantized
        The model, and its check. It is returned and written even if the check fails.
    """
    model = as_model(model)
    if model.scan:
        raise HwmadError(
            "a scanning model is trained in integers, and its units are lookup tables, so there is "
            "nothing to quantize: emit it as it is, or train with fewer --cells"
        )
    if output is not None:
        check_output(output)
    rows = read_rows(model, data, table, tolerance, "train")
    model = quantize_model(
        model,
        rows.codes,
        weight_bits=weight_bits,
        tolerance=tolerance,
        labels=rows.labels,
        progress=progress,
    )
    if model.encoding.sums and not model.analog:
        note = "The cuts on sums of fields keep their weights: only the layers were rounded."
        rows = replace(rows, notes=(*rows.notes, note))
    if output is not None:
        save_model(model, output)
    return Quantized(model, compare_networks(model, rows, tolerance))
