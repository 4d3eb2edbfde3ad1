"""Build the signs of a layer's sums.

Each sum is first simplified without changing its sign. It then becomes one of three things: a
constant if its sign never changes, lookup tables if it has few inputs and they are cheaper, and
otherwise a bit heap, which shares counters with the layer's other heaps.

Sums that differ only in their constants are one sum with several thresholds. Where that is cheaper,
they have one heap between them (`thresholds.py`).
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from hwmad.circuit.passes.decompose import Split, build_split, decompose, most_inputs
from hwmad.circuit.passes.heap import Heap
from hwmad.circuit.passes.search import cheapest
from hwmad.circuit.passes.shrink import MOST_SHRUNK_INPUTS, shrink
from hwmad.circuit.passes.sums import shared_heaps
from hwmad.circuit.passes.thresholds import build_compared, compared_cost
from hwmad.logic.fabric import Fabric
from hwmad.logic.facts import Sign, Step, Steps
from hwmad.logic.forms import Form, Terms
from hwmad.logic.gates import Gates
from hwmad.logic.literals import FALSE, TRUE, literal_of, negate
from hwmad.logic.tables import tabulate, weighted_sums


class _Canonical(NamedTuple):
    """The `terms` of a sum, after it was complemented if `inverted`, and divided by `divisor`."""

    terms: Terms
    divisor: int
    inverted: bool


@dataclass(frozen=True)
class _Simplified:
    """A sum that is ready to build.

    Attributes
    ----------
    form
        A sum with the same sign as the original.
    steps
        The steps from the original to `form`.
    split
        The sign as lookup tables, or None if it is not to be built that way.
    literals
        The inputs of `split`.
    """

    form: Form
    steps: Steps = ()
    split: Split | None = None
    literals: tuple[int, ...] = ()


def build_signs(gates: Gates, forms: Sequence[Form], fabric: Fabric) -> list[Sign]:
    """Build the signs of a layer's sums.

    Parameters
    ----------
    gates
        Receives the logic.
    forms
        The sums. Those that are equal or opposite, apart from their scale, are built once. So is a
        sum that several have apart from their constants, if that is cheaper.
    fabric
        The family's cells.

    Returns
    -------
    list of Sign
        For each form, the literal that is 1 when it is at least 0, and the steps that show this.
    """
    canonical = [_canonical(form) for form in forms]
    distinct = dict.fromkeys(unit.terms for unit in canonical)
    shared = {
        terms: thresholds
        for terms, thresholds in _thresholds_by_sum(distinct).items()
        if _is_cheaper_shared(terms, thresholds, fabric)
    }
    simplified = {
        terms: _simplify(Form.of(terms), fabric)
        for terms in distinct
        if _threshold(terms) not in shared.get(terms[:-1], ())
    }

    built: dict[Terms, Sign] = {}
    needing_heaps = []
    for terms, simple in simplified.items():
        constant = _constant_sign(simple.form)
        if constant is not None:
            built[terms] = Sign(literal=constant)
        elif simple.split is not None:
            literal = build_split(gates, simple.split, simple.literals)
            built[terms] = _enumerated_sign(simple.form, literal)
        else:
            needing_heaps.append(terms)

    lone_forms = [simplified[terms].form for terms in needing_heaps]
    heaps = shared_heaps(gates, [*lone_forms, *map(Form.of, shared)], fabric)
    for terms, heap in zip(needing_heaps, heaps, strict=False):
        built[terms] = heap.sign(gates, fabric)
    for terms, simple in simplified.items():
        built[terms] = Sign(built[terms].literal, simple.steps + built[terms].steps)

    for terms, heap in zip(shared, heaps[len(lone_forms) :], strict=True):
        for threshold, sign in build_compared(gates, heap, shared[terms], fabric).items():
            built[_less(terms, threshold)] = sign

    return [
        Sign(
            literal=negate(built[unit.terms].literal, unit.inverted),
            steps=built[unit.terms].steps,
            divisor=unit.divisor,
            inverted=unit.inverted,
        )
        for unit in canonical
    ]


def lone_cost(form: Form, fabric: Fabric) -> float:
    """The cells of this `fabric` that the sign of a `form` takes if it shares nothing."""
    simple = _simplify(form, fabric)
    if simple.split is not None:
        return simple.split.cost
    return _heap_cost(simple.form.terms(), fabric)


def sum_cost(forms: Sequence[Form], fabric: Fabric) -> float:
    """The cells of this `fabric` for the signs of `forms` that are thresholds on one sum.

    They may differ in their scale and sign. Forms of other sums are counted too, but as if
    different sums shared nothing.
    """
    cost = 0.0
    distinct = dict.fromkeys(_canonical(form).terms for form in forms)
    for terms, thresholds in _thresholds_by_sum(distinct).items():
        if _is_cheaper_shared(terms, thresholds, fabric):
            cost += compared_cost(Heap(terms), thresholds, fabric)
        else:
            cost += sum(lone_cost(Form.of(_less(terms, value)), fabric) for value in thresholds)
    return cost


def _thresholds_by_sum(distinct: Iterable[Terms]) -> dict[Terms, list[int]]:
    """Group canonical forms by their terms without the constant. Constant signs are left out."""
    thresholds = defaultdict(list)
    for terms in distinct:
        if _constant_sign(Form.of(terms)) is None:
            thresholds[terms[:-1]].append(_threshold(terms))
    return thresholds


def _threshold(terms: Terms) -> int:
    """What the other terms of a form must reach. Its last term is its constant."""
    constant, _ = terms[-1]
    return -constant


def _less(terms: Terms, threshold: int) -> Terms:
    return (*terms, (-threshold, TRUE))


def _is_cheaper_shared(terms: Terms, thresholds: Collection[int], fabric: Fabric) -> bool:
    """Whether one sum and its comparators take fewer cells than a sign for each threshold."""
    if len(thresholds) < 2 or len(terms) <= fabric.table_inputs:
        return False
    together = compared_cost(Heap(terms), thresholds, fabric)
    apart = (lone_cost(Form.of(_less(terms, value)), fabric) for value in thresholds)
    return any(so_far > together for so_far in accumulate(apart))


def _heap_cost(terms: Terms, fabric: Fabric) -> float:
    return cheapest(Heap(terms).shape(), fabric).cost


def _constant_sign(form: Form) -> int | None:
    """TRUE or FALSE if the sum's sign never changes, and otherwise None."""
    lowest, highest = form.bounds()
    if lowest >= 0:
        return TRUE
    if highest < 0:
        return FALSE
    return None


def _enumerated_sign(form: Form, literal: int) -> Sign:
    """The claim that `literal` is the sign of a sum so small that the proof can try every case."""
    # `literal - 1` is at least 0 just when the literal is 1, so it may replace the whole sum.
    step = Step(old=form.terms(), new=((1, literal), (-1, TRUE)))
    return Sign(literal=literal, steps=((step, 1),))


def _canonical(form: Form) -> _Canonical:
    """Make the first coefficient positive, and divide out any factor common to all of them."""
    first_coefficient, _ = form.terms()[0]
    inverted = first_coefficient < 0
    divisor = form.divisor() or 1

    if inverted:
        form = form.complement()
    return _Canonical(terms=form.divided(divisor).terms(), divisor=divisor, inverted=inverted)


def _simplify(form: Form, fabric: Fabric) -> _Simplified:
    """Shrink the weights of a sum with few inputs, and decide whether to build it as tables."""
    if len(form.coefficients) > MOST_SHRUNK_INPUTS or _constant_sign(form) is not None:
        return _Simplified(form=form)

    # A wire with a negative coefficient is read inverted, which makes every weight positive. The
    # sum is then its lowest value plus the weights of the literals that are 1.
    lowest, _ = form.bounds()
    by_weight = sorted(
        (abs(coefficient), literal_of(wire, coefficient < 0))
        for wire, coefficient in form.coefficients.items()
    )
    weights, literals = zip(*by_weight, strict=True)
    weights, threshold = shrink(weights, -lowest)

    # An input whose weight is now 0 never mattered.
    kept = [(weight, literal) for weight, literal in zip(weights, literals, strict=True) if weight]
    weights, literals = zip(*kept, strict=True)
    smaller_terms = (*kept, (-threshold, TRUE))
    smaller = Form.of(smaller_terms)

    steps: Steps = ()
    if smaller != form:
        steps = ((Step(old=form.terms(), new=smaller_terms), 1),)

    split = None
    if len(weights) <= most_inputs(fabric):
        table = tabulate(weighted_sums(weights) >= threshold)
        split = decompose(table, len(weights), fabric)

    # A single table is always kept, but several must cost no more than a heap.
    if split and split.rest and split.cost > _heap_cost(smaller_terms, fabric):
        split = None
    return _Simplified(form=smaller, steps=steps, split=split, literals=literals)
