"""Turn the sums of one layer into heaps that share all that they can."""

from collections.abc import Sequence

import numpy as np

from hwmad.circuit.passes.heap import Heap
from hwmad.circuit.passes.references import find_references
from hwmad.circuit.passes.sharing import share_counters
from hwmad.logic.fabric import Fabric
from hwmad.logic.forms import Form
from hwmad.logic.gates import Gates
from hwmad.logic.literals import TRUE


def shared_heaps(gates: Gates, forms: Sequence[Form], fabric: Fabric) -> list[Heap]:
    wires = sorted({wire for form in forms for wire in form.coefficients})
    position = {wire: index for index, wire in enumerate(wires)}
    weights = np.zeros((len(forms), len(wires)), dtype=np.int64)
    for row, form in zip(weights, forms, strict=True):
        row[[position[wire] for wire in form.coefficients]] = list(form.coefficients.values())
    found = find_references(weights)
    uses = list(zip(found.choices.tolist(), found.signs.tolist(), strict=True))

    references = {}
    for choice in sorted({choice for choice, sign in uses if sign}):
        form = Form.of(zip(found.rows[choice].tolist(), (2 * wire for wire in wires), strict=True))
        form.add([(-form.bounds()[0], TRUE)])
        references[choice] = Heap(form.terms())
    heaps = []
    for form, (choice, sign) in zip(forms, uses, strict=True):
        heaps.append(
            Heap(form.terms(), apart=(references[choice].terms, sign) if sign else ((), 0))
        )
    share_counters(gates, [*heaps, *references.values()], fabric)

    totals = {
        choice: heap.total(gates, fabric, Form.of(heap.terms).bounds()[1].bit_length())
        for choice, heap in references.items()
    }
    for heap, (choice, sign) in zip(heaps, uses, strict=True):
        if sign:
            heap.substitute(totals[choice], sign)
    return heaps
