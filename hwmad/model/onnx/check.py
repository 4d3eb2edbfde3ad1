"""Compare an imported model with a run of its graph, layer by layer, on generated rows.

The two may differ only at a tie: where a sum is so close to a threshold, or to another score,
that the graph's rounding decides. Each stage is given the values that the model's signals stand
for, so such a difference does not spread to the layers after it.
"""

from collections.abc import Sequence

import numpy as np

from hwmad.data.encoding import Cut
from hwmad.errors import HwmadError
from hwmad.model.layer import sign
from hwmad.model.onnx.inputs import ImportedInput, code_ranges, values_of
from hwmad.model.onnx.integers import ROUNDING, Integers, Reals
from hwmad.model.onnx.layers import Levels
from hwmad.model.onnx.readout import ImportedLayer, chosen_class
from hwmad.model.onnx.switches import differ
from hwmad.model.onnx.tensors import Tensor

CHECKED_ROWS = 256

# In the generated rows, this share of the fields lies just beside a cut.
_SHARE_BESIDE_CUT = 0.8


def check_against_graph(entry: ImportedInput, layers: Sequence[ImportedLayer]) -> int:
    """Refuse the import if its `entry` or its `layers` disagree with the graph, bar ties.

    Returns the number of ties at which they differ.
    """
    codes = _generated_rows(entry)
    inputs: Tensor = entry.centred(codes)
    results = entry.first.of_values(values_of(entry.fields, codes)[:, entry.first.stage.order])
    if differ(results, entry.levels.values(inputs), entry.levels.largest).any():
        raise _disagreement(layers[0])

    ties = 0
    for imported in layers:
        stage = imported.sums.stage
        assert stage.product is not None
        products = stage.product.run(imported.sums.inputs.values(inputs))
        results = stage.after_steps(products[:, stage.order])

        # Double precision keeps these exact, for inputs wider than ±1 too.
        totals = inputs @ imported.layer.weights.T.astype(np.float64) + imported.layer.biases
        if imported.levels is None:
            ties += _check_argmax(imported, totals.argmax(axis=1), results)
        else:
            ties += _check_levels(imported, imported.levels, inputs, sign(totals), results)
            inputs = sign(totals)
    return ties


def _generated_rows(entry: ImportedInput) -> Integers:
    """Rows whose fields lie at their ends, on either side of their cuts, and anywhere."""
    random = np.random.default_rng(0)
    lowest, highest = code_ranges(entry.fields)
    codes = random.integers(lowest, highest, (CHECKED_ROWS, len(lowest)), endpoint=True)

    cuts = [each for each in entry.inputs if isinstance(each, Cut)]
    cut_fields = np.array([cut.field for cut in cuts], np.int64)
    cut_codes = np.array([cut.code for cut in cuts], np.int64)
    # From the first row to the last, the share of fields below their cuts rises from none to all.
    for row, share_below in zip(codes, np.linspace(0, 1, CHECKED_ROWS), strict=True):
        chosen = random.permutation(len(cut_codes))[: round(_SHARE_BESIDE_CUT * len(cut_codes))]
        is_below = random.random(len(chosen)) < share_below
        row[cut_fields[chosen]] = cut_codes[chosen] - is_below
    codes[0] = lowest
    codes[1] = highest
    return np.asarray(np.maximum(codes, lowest))


def _relative_noise(imported: ImportedLayer) -> float:
    """The rounding error of the graph's sums, which grows as the root of their number of terms."""
    return float(ROUNDING * np.sqrt(imported.layer.inputs))


def _check_levels(
    imported: ImportedLayer, levels: Levels, inputs: Tensor, signs: Tensor, results: Reals
) -> int:
    """Count the graph's `results` that differ from what the `signs` say. Each must be a tie."""
    sums = imported.sums
    differs = differ(results, levels.values(signs), levels.largest)
    largest_sums = sums.max_sums + np.abs(sums.shift) + np.abs(sums.bias / sums.scale)
    noise = _relative_noise(imported) * largest_sums

    for row in np.flatnonzero(differs.any(axis=1)):
        exact = sums.weights @ inputs[row]
        is_tie = differ(sums.outputs(exact - noise), sums.outputs(exact + noise), levels.largest)
        if (differs[row] & ~is_tie).any():
            raise _disagreement(imported)
    return int(differs.sum())


def _check_argmax(imported: ImportedLayer, classes: Integers, scores: Reals) -> int:
    """Count the `classes` that differ from those of the graph's `scores`. Each must be a tie."""
    sums = imported.sums
    largest_score = np.abs([sums.outputs(sums.max_sums), sums.outputs(-sums.max_sums)]).max()
    shortfall = scores.max(axis=1) - scores[np.arange(len(scores)), classes]
    if not (shortfall <= _relative_noise(imported) * largest_score).all():
        raise _disagreement(imported)

    assert imported.choice is not None
    return int((classes != [chosen_class(imported.choice, row) for row in scores]).sum())


def _disagreement(imported: ImportedLayer) -> HwmadError:
    return imported.sums.stage.product_node.refusal(
        "does not behave as a layer of Adalines: "
        "a run of the graph disagrees with the imported model"
    )
