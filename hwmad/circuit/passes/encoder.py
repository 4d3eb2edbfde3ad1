"""Build the encoder's cuts: a field at a time, and those on sums as a layer of units."""

from collections import defaultdict
from collections.abc import Iterable

from hwmad.circuit.claims import cut_form, field_bits
from hwmad.circuit.passes.comparators import build_thresholds
from hwmad.circuit.passes.heap import Heap
from hwmad.circuit.passes.units import build_signs
from hwmad.data.encoding import Encoding
from hwmad.logic.fabric import Fabric
from hwmad.logic.facts import Sign
from hwmad.logic.gates import Gates


def build_cuts(
    gates: Gates, encoding: Encoding, indices: Iterable[int], fabric: Fabric
) -> dict[int, Sign]:
    """Build some of an encoding's cuts.

    Parameters
    ----------
    gates
        Receives the logic.
    encoding
        The fields and the cuts.
    indices
        The cuts to build.
    fabric
        The family's cells.

    Returns
    -------
    dict
        For each index, the claim about its `cut_form`.
    """
    signs = {}
    thresholds: dict[int, dict[int, int]] = defaultdict(dict)
    on_sums = {}
    for index in indices:
        cut = encoding.cuts[index]
        if encoding.is_sum(cut.field):
            on_sums[index] = cut_form(encoding, cut)
        elif cut.test == ">=":
            thresholds[cut.field][index] = cut.code - encoding.fields[cut.field].lowest
        else:
            signs[index] = Heap(cut_form(encoding, cut).terms()).sign(gates, fabric)

    for field, constants in thresholds.items():
        built = build_thresholds(gates, field_bits(encoding, field), constants.values(), fabric)
        signs.update((index, built[constant]) for index, constant in constants.items())
    signs.update(zip(on_sums, build_signs(gates, list(on_sums.values()), fabric), strict=True))
    return signs
