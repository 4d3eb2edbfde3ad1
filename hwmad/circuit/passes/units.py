"""Build the signs of a layer's sums.

Sums that differ only in their constants are one sum with several thresholds. Where that is cheaper,
it becomes one bit heap with a comparator for each (`thresholds.py`).

Any other sum is first simplified without changing its sign. It then becomes one of three things: a
constant if its sign never changes, lookup tables if it has few inputs and they are cheaper, and
otherwise a bit heap. All the heaps of a layer share counters.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from hwmad.circuit.passes.decompose import Split, build_split, decompose, most_inputs
from hwmad.circuit.passes.heap import Heap
from hwmad.circuit.passes.levels import FEWEST_THRESHOLDS, read_levels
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
    """A form as its `terms` less a `threshold`, once complemented if `inverted`, and divided.

    The terms have no constant, and `divisor` is what it was divided by.
    """

    terms: Terms
    threshold: int
    divisor: int
    inverted: bool


_Tested = tuple[Form, Collection[int]]
"""A sum, and the thresholds with which it is compared."""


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
    thresholds = _thresholds_by_sum(canonical)
    rewritten = read_levels(gates, [Form.of(terms) for terms in thresholds], fabric)
    restated = dict(zip(thresholds, rewritten, strict=True))

    tested = [(restated[terms].form, values) for terms, values in thresholds.items()]
    built = dict(zip(thresholds, _build_tests(gates, tested, fabric), strict=True))

    signs = []
    for form, unit in zip(forms, canonical, strict=True):
        if unit is None:
            signs.append(Sign(TRUE if form.constant >= 0 else FALSE))
            continue
        terms, threshold, divisor, inverted = unit
        sign = built[terms][threshold]
        steps = restated[terms].steps + sign.steps
        signs.append(Sign(negate(sign.literal, inverted), steps, divisor, inverted))
    return signs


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
    for terms, thresholds in _thresholds_by_sum(map(_canonical, forms)).items():
        total = Form.of(terms)
        if _is_cheaper_shared(total, thresholds, fabric):
            cost += compared_cost(Heap(terms), thresholds, fabric)
        else:
            cost += sum(lone_cost(_less(total, value), fabric) for value in thresholds)
    return cost


def _thresholds_by_sum(canonical: Iterable[_Canonical | None]) -> dict[Terms, list[int]]:
    """The distinct thresholds on each sum."""
    thresholds: dict[Terms, list[int]] = defaultdict(list)
    for unit in filter(None, canonical):
        known = thresholds[unit.terms]
        if unit.threshold not in known:
            known.append(unit.threshold)
    return thresholds


def _build_tests(gates: Gates, tested: Sequence[_Tested], fabric: Fabric) -> list[dict[int, Sign]]:
    """For each sum and each of its thresholds, build the claim about their difference."""
    built: list[dict[int, Sign]] = [{} for _ in tested]
    shared = []
    lone = []
    for signs, (form, thresholds) in zip(built, tested, strict=True):
        if _is_cheaper_shared(form, thresholds, fabric):
            shared.append((signs, form, thresholds))
            continue
        for threshold in thresholds:
            simple = _simplify(_less(form, threshold), fabric)
            constant = _constant_sign(simple.form)
            if constant is not None:
                signs[threshold] = Sign(constant)
            elif simple.split is not None:
                (literal,) = build_split(gates, simple.split, simple.literals)
                signs[threshold] = Sign(literal, (*simple.steps, _enumerated(simple.form, literal)))
            else:
                lone.append((signs, threshold, simple))

        # So far, the signs are tables of the sum's own wires.
        if len(signs) == len(thresholds) >= FEWEST_THRESHOLDS:
            by_weight = sorted(form.coefficients, key=lambda wire: abs(form.coefficients[wire]))
            gates.note_base((sign.literal for sign in signs.values()), map(literal_of, by_weight))

    forms = [*(simple.form for _, _, simple in lone), *(form for _, form, _ in shared)]
    heaps = shared_heaps(gates, forms, fabric)
    for heap, (signs, threshold, simple) in zip(heaps[: len(lone)], lone, strict=True):
        sign = heap.sign(gates, fabric)
        signs[threshold] = Sign(sign.literal, simple.steps + sign.steps)
    for heap, (signs, _, thresholds) in zip(heaps[len(lone) :], shared, strict=True):
        signs.update(build_compared(gates, heap, thresholds, fabric))

    # A heap may read other wires than its sum's, by way of a reference. So the signs of a sum that
    # has no base yet are their own.
    for signs in built:
        if len(signs) >= FEWEST_THRESHOLDS:
            literals = [sign.literal for sign in signs.values()]
            gates.note_base(literals, literals)
    return built


def _less(form: Form, threshold: int) -> Form:
    return Form(form.coefficients, form.constant - threshold)


def _is_cheaper_shared(form: Form, thresholds: Collection[int], fabric: Fabric) -> bool:
    """Whether one sum and its comparators take fewer cells than a sign for each threshold."""
    if len(thresholds) < 2 or len(form.coefficients) <= fabric.table_inputs:
        return False
    if any(_constant_sign(_less(form, value)) is not None for value in thresholds):
        return False
    together = compared_cost(Heap(form.terms()), thresholds, fabric)
    apart = (lone_cost(_less(form, value), fabric) for value in thresholds)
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


def _enumerated(form: Form, literal: int) -> tuple[Step, int]:
    """The step to the `literal` from a sum so small that the proof can try every case."""
    # `literal - 1` is at least 0 just when the literal is 1, so it may replace the whole sum.
    return Step(old=form.terms(), new=((1, literal), (-1, TRUE))), 1


def _canonical(form: Form) -> _Canonical | None:
    """Make the first coefficient positive, and divide out any factor common to all of them.

    The result is None if the form's sign never changes.
    """
    if _constant_sign(form) is not None:
        return None
    inverted = form.coefficients[min(form.coefficients)] < 0
    divisor = form.divisor()

    if inverted:
        form = form.complement()
    *terms, (constant, _) = form.divided(divisor).terms()
    return _Canonical(terms=tuple(terms), threshold=-constant, divisor=divisor, inverted=inverted)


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
