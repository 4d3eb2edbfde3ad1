"""Build the signs of a layer's sums: simplify each exactly, then make it a truth table or a heap."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hwmad.circuit.passes.decompose import Split, build_split, decompose, most_inputs
from hwmad.circuit.passes.heap import Heap
from hwmad.circuit.passes.search import cheapest
from hwmad.circuit.passes.shrink import MOST_INPUTS, shrink
from hwmad.circuit.passes.sums import shared_heaps
from hwmad.logic.fabric import Fabric
from hwmad.logic.facts import Sign, Step, Steps
from hwmad.logic.forms import Form, Terms
from hwmad.logic.gates import Gates
from hwmad.logic.literals import FALSE, TRUE
from hwmad.logic.tables import tabulate, weighted_sums


@dataclass(frozen=True)
class _Simplified:
    """A sum with the same sign, the steps that lead to it, and, where tables beat a heap, those and their inputs."""

    form: Form
    steps: Steps = ()
    split: Split | None = None
    literals: tuple[int, ...] = ()


def build_sign(gates: Gates, form: Form, fabric: Fabric) -> Sign:
    """One sum on its own, such as a comparator's, whose weights are as plain as they can be."""
    return Sign(*Heap(form.terms()).sign(gates, fabric))


def build_signs(gates: Gates, forms: Sequence[Form], fabric: Fabric) -> list[Sign]:
    """A claim for each form. Forms that are equal, or opposite, up to scale are built once."""
    canonical = [_canonical(form) for form in forms]
    distinct = {terms: _simplify(Form.of(terms), fabric) for terms, _ in canonical}
    built = {terms: _without_heap(gates, unit) for terms, unit in distinct.items()}
    large = [terms for terms, result in built.items() if result is None]
    heaps = shared_heaps(gates, [distinct[terms].form for terms in large], fabric)
    built |= {terms: heap.sign(gates, fabric) for terms, heap in zip(large, heaps, strict=True)}
    signs = []
    for terms, claim in canonical:
        literal, steps = built[terms] or (FALSE, ())
        signs.append(
            replace(claim, literal=literal ^ claim.inverted, steps=distinct[terms].steps + steps)
        )
    return signs


def lone_cost(form: Form, fabric: Fabric) -> float:
    """The cells of a sign that shares nothing."""
    unit = _simplify(form, fabric)
    return unit.split.cost if unit.split else cheapest(Heap(unit.form.terms()).shape(), fabric)[0]


def _canonical(form: Form) -> tuple[Terms, Sign]:
    inverted = form.terms()[0][0] < 0
    divisor = form.divisor() or 1
    terms = (form.complement() if inverted else form).divided(divisor).terms()
    return terms, Sign(FALSE, (), divisor, inverted)


def _simplify(form: Form, fabric: Fabric) -> _Simplified:
    low, high = form.bounds()
    if low >= 0 or high < 0 or len(form.coefficients) > MOST_INPUTS:
        return _Simplified(form)
    # With every weight made positive, the unit is `Σ weight·literal >= -low`.
    ranked = sorted(
        (abs(value), 2 * wire + (value < 0)) for wire, value in form.coefficients.items()
    )
    weights, threshold = shrink(tuple(weight for weight, _ in ranked), -low)
    kept = tuple(
        (weight, literal) for weight, (_, literal) in zip(weights, ranked, strict=True) if weight
    )
    smaller = (*kept, (-threshold, TRUE))
    steps = ((Step(form.terms(), smaller), 1),) if Form.of(smaller) != form else ()
    weights, literals = zip(*kept, strict=True)
    split = None
    if len(weights) <= most_inputs(fabric):
        split = decompose(tabulate(weighted_sums(weights) >= threshold), len(weights), fabric)
    if split and split.rest and split.cost > cheapest(Heap(smaller).shape(), fabric)[0]:
        split = None
    return _Simplified(Form.of(smaller), steps, split, literals)


def _without_heap(gates: Gates, unit: _Simplified) -> tuple[int, Steps] | None:
    low, high = unit.form.bounds()
    if low >= 0 or high < 0:
        return TRUE if low >= 0 else FALSE, ()
    if unit.split is None:
        return None
    literal = build_split(gates, unit.split, unit.literals)
    return literal, ((Step(unit.form.terms(), ((1, literal), (-1, TRUE))), 1),)
