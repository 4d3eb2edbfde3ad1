"""Turn the sums of one layer into bit heaps that share all that they can."""

from collections.abc import Sequence

import numpy as np

from hwmad.circuit.passes.heap import Heap
from hwmad.circuit.passes.references import IntMatrix, find_references, is_too_sparse
from hwmad.circuit.passes.sharing import share_counters
from hwmad.logic.fabric import Fabric
from hwmad.logic.forms import Form, Terms
from hwmad.logic.gates import Gates
from hwmad.logic.literals import TRUE, literal_of


def shared_heaps(gates: Gates, forms: Sequence[Form], fabric: Fabric) -> list[Heap]:
    """Build what the sums have in common, and return what is left to build of each.

    Parameters
    ----------
    gates
        Receives the sums of the reference rows (`references.py`) and the shared counters
        (`sharing.py`).
    forms
        The sums of one layer.
    fabric
        The family's cells.

    Returns
    -------
    list of Heap
        A heap for each form, with the same sum, ready for `Heap.sign` or `Heap.total`.
    """
    wires = sorted({wire for form in forms for wire in form.coefficients})
    if is_too_sparse(sum(len(form.coefficients) for form in forms), len(forms) * len(wires)):
        heaps = [Heap(form.terms()) for form in forms]
        share_counters(gates, heaps, fabric)
        return heaps

    found = find_references(_weight_matrix(forms, wires))
    uses = list(zip(found.choices.tolist(), found.signs.tolist(), strict=True))

    used = sorted({choice for choice, sign in uses if sign != 0})
    references = {choice: Heap(_unsigned_sum(found.rows[choice], wires)) for choice in used}

    heaps = []
    for form, (choice, sign) in zip(forms, uses, strict=True):
        shared = references[choice].terms if sign != 0 else ()
        heaps.append(Heap(form.terms(), shared=shared, shared_factor=sign))

    # The references are compressed only after this, so that they can share counters too.
    share_counters(gates, [*heaps, *references.values()], fabric)

    totals = {}
    for choice, reference in references.items():
        _, highest = Form.of(reference.terms).bounds()
        totals[choice] = reference.total(gates, fabric, highest.bit_length())

    for heap, (choice, sign) in zip(heaps, uses, strict=True):
        if sign != 0:
            heap.substitute(totals[choice], sign)
    return heaps


def _weight_matrix(forms: Sequence[Form], wires: Sequence[int]) -> IntMatrix:
    """The coefficients, with a row for each form and a column for each wire."""
    position = {wire: index for index, wire in enumerate(wires)}
    weights = np.zeros((len(forms), len(wires)), dtype=np.int64)
    for row, form in zip(weights, forms, strict=True):
        columns = [position[wire] for wire in form.coefficients]
        row[columns] = list(form.coefficients.values())
    return weights


def _unsigned_sum(weights: IntMatrix, wires: Sequence[int]) -> Terms:
    """The weighted sum of the wires, plus the constant that makes its lowest value 0."""
    form = Form.of(zip(weights.tolist(), map(literal_of, wires), strict=True))
    lowest, _ = form.bounds()
    form.add([(-lowest, TRUE)])
    return form.terms()
