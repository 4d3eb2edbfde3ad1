"""Compare an imported model with a run of its graph, layer by layer, on generated rows.

The two may differ only at a tie: where a sum is so close to a threshold, or to another score,
that the graph's rounding decides. Each layer is given the graph's own signals, so such a
difference does not spread to the layers after it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hwmad.data.encoding import Encoding
from hwmad.errors import HwmadError
from hwmad.model.network import Layer, sign
from hwmad.model.onnx.chain import Operation, Stage, run_steps
from hwmad.model.onnx.integers import ROUNDING, Integers
from hwmad.model.onnx.layers import Levels, StageSums, chosen_class
from hwmad.model.onnx.tensors import Tensor

CHECKED_ROWS = 256

# In the generated rows, this share of the fields lies just beside its cut.
_SHARE_BESIDE_CUT = 0.8


@dataclass(frozen=True, eq=False, kw_only=True)
class ImportedInput:
    """A graph's first stage, and the encoding that was made of it.

    Attributes
    ----------
    stage
        The stage.
    encoding
        The fields, each with one cut.
    levels
        The graph's values for the cuts' signals.
    scale, offset
        The graph is given `scale * value + offset` for each field's value.
    """

    stage: Stage
    encoding: Encoding
    levels: Levels
    scale: float
    offset: float


@dataclass(frozen=True, eq=False, kw_only=True)
class ImportedLayer:
    """A later stage, and the layer that was made of it.

    Attributes
    ----------
    sums
        The stage, with its product in terms of integers.
    layer
        The integer layer.
    levels
        The graph's values for the layer's signs, or None for an argmax readout.
    choice
        For an argmax readout, the graph's steps after the scores, such as a Softmax.
    """

    sums: StageSums
    layer: Layer
    levels: Levels | None
    choice: tuple[Operation, ...] = ()


def check_against_graph(inputs: ImportedInput, layers: Sequence[ImportedLayer]) -> int:
    """Refuse the import if its `inputs` or `layers` disagree with the graph, other than at ties.

    Returns the number of ties at which they differ.
    """
    codes = _generated_rows(inputs.encoding)
    tensors = _run_input_stage(inputs, codes)
    signals = inputs.levels.signals(_flat_rows(tensors))
    if (signals != inputs.encoding.signals(codes)).any():
        raise _disagreement(layers[0])

    ties = 0
    for imported in layers:
        stage = imported.sums.stage
        assert stage.product is not None
        tensors = [run_steps((stage.product, *stage.steps), tensor) for tensor in tensors]
        if imported.levels is None:
            ties += _check_argmax(imported, signals, tensors)
        else:
            graph_signs = imported.levels.signals(_flat_rows(tensors))
            ties += _check_signs(imported, signals, graph_signs)
            signals = graph_signs
    return ties


def _generated_rows(encoding: Encoding) -> Integers:
    """Rows whose fields lie at their ends, on either side of their cuts, and anywhere."""
    random = np.random.default_rng(0)
    lowest = np.array([field.lowest for field in encoding.fields])
    highest = np.array([field.highest for field in encoding.fields])
    cuts = np.array([cut.code for cut in sorted(encoding.cuts, key=lambda cut: cut.field)])

    codes = np.empty((CHECKED_ROWS, len(cuts)), np.int64)
    # From the first row to the last, the share of fields below their cuts rises from none to all.
    for row, share_below in zip(codes, np.linspace(0, 1, CHECKED_ROWS), strict=True):
        is_below = random.random(len(cuts)) < share_below
        beside = np.maximum(np.where(is_below, cuts - 1, cuts), lowest)
        anywhere = random.integers(lowest, highest, endpoint=True)
        is_beside = random.random(len(cuts)) < _SHARE_BESIDE_CUT
        row[:] = np.where(is_beside, beside, anywhere)
    codes[0] = lowest
    codes[1] = highest
    return codes


def _run_input_stage(inputs: ImportedInput, codes: Integers) -> list[Tensor]:
    """The tensor that leaves the graph's first stage, for each row."""
    field_steps = np.exp2([field.exponent for field in inputs.encoding.fields])
    values = codes * field_steps * inputs.scale + inputs.offset
    example = inputs.stage.example
    return [
        run_steps(inputs.stage.steps, row.astype(example.dtype).reshape(example.shape))
        for row in values
    ]


def _flat_rows(tensors: list[Tensor]) -> Tensor:
    return np.stack([tensor.ravel() for tensor in tensors])


def _relative_noise(layer: Layer) -> float:
    """The rounding error of the graph's sums, which grows as the root of their number of terms."""
    return float(ROUNDING * np.sqrt(layer.inputs))


def _check_signs(imported: ImportedLayer, signals: Tensor, graph_signs: Tensor) -> int:
    """Count the signs that differ from the graph's. Each must be a tie."""
    sums = imported.sums
    differs = graph_signs != sign(imported.layer.sums(signals))
    noise = _relative_noise(imported.layer) * (sums.max_sums + np.abs(sums.bias / sums.scale))

    for row in np.flatnonzero(differs.any(axis=1)):
        exact = sums.weights @ signals[row]
        is_tie = sums.outputs(exact - noise) != sums.outputs(exact + noise)
        if (differs[row] & ~is_tie).any():
            raise _disagreement(imported)
    return int(differs.sum())


def _check_argmax(imported: ImportedLayer, signals: Tensor, tensors: list[Tensor]) -> int:
    """Count the rows whose class differs from the graph's. Each must be a tie."""
    sums = imported.sums
    scores = _flat_rows(tensors)
    classes = imported.layer.sums(signals).argmax(axis=1)

    largest_score = np.abs([sums.outputs(sums.max_sums), sums.outputs(-sums.max_sums)]).max()
    shortfall = scores.max(axis=1) - scores[np.arange(len(scores)), classes]
    if (shortfall > _relative_noise(imported.layer) * largest_score).any():
        raise _disagreement(imported)

    if imported.choice:
        graph_classes = [chosen_class(run_steps(imported.choice, tensor)) for tensor in tensors]
    else:
        graph_classes = scores.argmax(axis=1).tolist()
    return int((classes != graph_classes).sum())


def _disagreement(imported: ImportedLayer) -> HwmadError:
    return imported.sums.stage.product_node.refusal(
        "does not behave as an integer layer: a run of the graph disagrees with the imported model"
    )
