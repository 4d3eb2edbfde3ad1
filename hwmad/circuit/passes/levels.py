"""Read several thresholds on one number as a level in binary.

An activation of four levels is three units with one sum, and the next layer gives all three the
same weight. So it reads only `t1 + t2 + t3`, which is a number of two bits. In general, a *level*
is a weighted sum of thresholds on one base (`Gates.bases`), of which every sum reads a multiple.

Its bits are tables of the base itself where that is cheap, and mapping then drops the comparators.
Otherwise a counter adds up the comparators' results.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import gcd, inf
from typing import NamedTuple

import numpy as np

from hwmad.circuit.passes.decompose import MOST_OUTPUTS, Split, build_split, decompose_word
from hwmad.circuit.passes.heap import Heap, signed_digits
from hwmad.circuit.passes.search import cheapest
from hwmad.logic.fabric import Fabric
from hwmad.logic.facts import Step, Steps
from hwmad.logic.forms import Form, binary
from hwmad.logic.gates import Gates, cone
from hwmad.logic.literals import TRUE, literal_of
from hwmad.logic.tables import as_variables, rows

FEWEST_THRESHOLDS = 3
"""A level of fewer has as many bits as thresholds."""

_MOST_BASE_WIRES = 12
"""The proof tries every value of a base from which a level is read, so it must not be too wide."""

_UNSHARED = 0.5
"""Roughly the part of a heap bit's cost that is left once a layer has shared its counters."""

_Column = tuple[tuple[int, int], ...]
"""The sums that read something, as (index of the sum, coefficient)."""


class Rewritten(NamedTuple):
    """A `form` that equals an earlier one, and the `steps` that lead from that one to it."""

    form: Form
    steps: Steps


class _Tables(NamedTuple):
    """A level, less its `lowest` value, as a `split` function of the literals of a `base`."""

    base: list[int]
    split: Split
    lowest: int


def read_levels(gates: Gates, forms: Sequence[Form], fabric: Fabric) -> list[Rewritten]:
    """Build the levels that save cells, and restate some sums over their bits.

    Parameters
    ----------
    gates
        Has the thresholds, and receives the levels.
    forms
        The sums of one layer.
    fabric
        The family's cells.
    """
    steps: list[list[tuple[Step, int]]] = [[] for _ in forms]
    for level, column in _levels(gates, forms):
        if step := _build_level(gates, level, column, fabric):
            for index, factor in column:
                steps[index].append((step, factor))

    rewritten = []
    for form, applied in zip(forms, steps, strict=True):
        restated = Form(dict(form.coefficients), form.constant) if applied else form
        for step, factor in applied:
            restated.add(step.old, -factor)
            restated.add(step.new, factor)
        rewritten.append(Rewritten(restated, tuple(applied)))
    return rewritten


def _levels(gates: Gates, forms: Sequence[Form]) -> Iterator[tuple[Form, _Column]]:
    """Each level, with the multiple of it that each sum reads."""
    sizes = Counter(gates.bases.values())
    crowded = {wire for wire, base in gates.bases.items() if sizes[base] >= FEWEST_THRESHOLDS}
    columns = defaultdict(list)
    for index, form in enumerate(forms):
        for wire in crowded.intersection(form.coefficients):
            columns[wire].append((index, form.coefficients[wire]))

    # Columns that are multiples of each other are equal once they are in their lowest terms.
    levels: dict[tuple[tuple[int, ...], _Column], Form] = defaultdict(Form)
    for wire, column in sorted(columns.items()):
        coefficients = [coefficient for _, coefficient in column]
        scale = gcd(*coefficients) * (1 if coefficients[0] > 0 else -1)
        reduced = tuple((index, coefficient // scale) for index, coefficient in column)
        levels[gates.bases[wire], reduced].coefficients[wire] = scale

    for (_, reduced), level in levels.items():
        if len(level.coefficients) >= FEWEST_THRESHOLDS:
            divisor = level.divisor()
            yield level.divided(divisor), tuple((at, value * divisor) for at, value in reduced)


def _build_level(gates: Gates, level: Form, column: _Column, fabric: Fabric) -> Step | None:
    """Build a level's bits, and return the step that puts them in its place, if that pays."""
    lowest, highest = level.bounds()
    width = (highest - lowest).bit_length()

    # This heap's sum is the level counted from 0.
    counter = Heap(level.terms()).plus(-lowest)
    counter_cost = cheapest(counter.shape(width), fabric).cost

    # Tables take the place of the comparators.
    base, comparator_gates = _behind(gates, level)
    tables = _as_tables(gates, level, base, fabric)
    tables_cost = tables.split.cost - comparator_gates if tables else inf

    bits_saved = 0
    for _, factor in column:
        bits_saved += sum(len(signed_digits(factor * step)) for step in level.coefficients.values())
        bits_saved -= width * len(signed_digits(factor))
    saving = bits_saved * fabric.bit_costs[0] * _UNSHARED
    if bits_saved <= 0 or saving <= min(counter_cost, tables_cost):
        return None

    if tables is None or counter_cost < tables_cost:
        total = counter.total(gates, fabric, width)
        return Step(old=level.terms(), new=(*total.new, (lowest, TRUE)), because=((total, 1),))

    # The checker tries every value of the wires on a step's old side. Only those of the base show
    # how the thresholds are related, so this step replaces 0 times each by `bits - level`.
    bits = build_split(gates, tables.split, tables.base)
    negated = ((-step, literal) for step, literal in level.terms())
    new = (*binary(bits), (tables.lowest, TRUE), *negated)
    return Step(old=tuple((0, literal) for literal in tables.base), new=new)


def _behind(gates: Gates, level: Form) -> tuple[list[int], int]:
    """The wires of its base that a level's comparators read, and the number of their gates."""
    base = gates.bases[next(iter(level.coefficients))]
    reached = set(level.coefficients)
    waiting = list(reached)
    for wire in waiting:
        if wire not in base:
            sources, _ = gates.gates[wire]
            waiting += [source for source in sources if source not in reached]
            reached.update(sources)
    read = [wire for wire in base if wire in reached]
    return read, len(reached) - len(read)


def _as_tables(gates: Gates, level: Form, base: list[int], fabric: Fabric) -> _Tables | None:
    """The level as a function of the wires of its base, if it is small enough to be one."""
    lowest, highest = level.bounds()
    if len(base) > _MOST_BASE_WIRES or (highest - lowest).bit_length() > MOST_OUTPUTS:
        return None

    known = as_variables(base)
    values = np.zeros(1 << len(base), dtype=np.int64)
    for step, literal in level.terms():
        table = cone(gates.gates, literal, known, len(base))
        values += step * rows(table, len(base)).astype(np.int64)

    lowest = int(values.min())
    split = decompose_word((values - lowest).astype(np.uint8).tobytes(), fabric)
    return _Tables([literal_of(wire) for wire in base], split, lowest) if split else None
