"""Estimate a model's logic cells in milliseconds, by costing a sample of its units and building none."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray

from hwmad.circuit.claims import contending
from hwmad.circuit.passes.heap import Heap, digits
from hwmad.circuit.passes.readout import common_weights
from hwmad.circuit.passes.references import IntMatrix, digit_counts, find_references
from hwmad.circuit.passes.search import cheapest
from hwmad.circuit.passes.sharing import likely_savings
from hwmad.circuit.passes.shrink import MOST_INPUTS
from hwmad.circuit.passes.units import lone_cost
from hwmad.circuit.plan import needed_signals, plan
from hwmad.data.encoding import Encoding
from hwmad.logic.fabric import Fabric
from hwmad.logic.forms import Form
from hwmad.logic.literals import TRUE
from hwmad.model.model import Model
from hwmad.model.output import OutputLayout
from hwmad.targets import find_target

_PLANNED_WEIGHTS = 600
"""A network this small is nearly as quick to plan, and chance decides much of its size."""
_SMALL_SAMPLES = 16
_HEAP_SAMPLES = 4


@dataclass(frozen=True)
class Estimate:
    """Cells of the combinational core. `readout` is the argmax alone."""

    encoder: int
    layers: tuple[int, ...]
    readout: int

    @property
    def cells(self) -> int:
        return self.encoder + sum(self.layers) + self.readout


def estimate(model: Model, family: str) -> Estimate:
    network, target = model.hardware, find_target(family).fabric
    if sum(np.count_nonzero(layer.weights) for layer in network.layers) <= _PLANNED_WEIGHTS:
        encoder, *sizes, readout = plan(model, family=family).part_cells
        return Estimate(encoder, tuple(sizes), readout)
    needed = needed_signals(network, OutputLayout.of(network))
    varying, layers, argmax = needed[0], [], 0.0
    for layer, wanted in zip(network.layers, needed[1:], strict=False):
        weights = layer.weights * varying
        varying = wanted & (
            np.abs(layer.weights).sum(axis=1) >= np.maximum(layer.biases + 1, -layer.biases)
        )
        layers.append(_signs(weights[varying], layer.biases[varying], target))
    if network.readout == "argmax":
        _, last = contending(network.layers[-1], scores=False)
        weights = (last.weights - common_weights(last, 0)) * varying
        weights //= np.gcd.reduce(weights, axis=None) or 1
        layers.append(_heaps(weights, target, totals=True))
        argmax = _argmax(last.units, int(np.abs(weights).sum(axis=1).max()).bit_length(), target)
    return Estimate(
        round(_encoder(model.encoding, needed[0], target)), tuple(map(round, layers)), round(argmax)
    )


def _encoder(encoding: Encoding, used: NDArray[np.bool_], family: Fabric) -> float:
    """A comparator is tables in series, from its constant's lowest 1 up. Equal low parts are built once."""
    tables, size = {}, family.counter_inputs
    for cut in (encoding.cuts[index] for index in np.flatnonzero(used)):
        field = encoding.fields[cut.field]
        code, top = cut.code - field.lowest, field.width
        bottom = 0 if cut.test == "==" else (code & -code or 1 << top).bit_length() - 1
        while top - bottom > 1:
            inputs = min(top - bottom, size)
            tables[cut.field, cut.test, top, code % (1 << top)] = family.table_cost(inputs, 2) / 2
            top -= size - 1
    return sum(tables.values())


def _signs(weights: IntMatrix, biases: IntMatrix, family: Fabric) -> float:
    units = np.column_stack([weights, biases])
    units = units[list({row.tobytes(): unit for unit, row in enumerate(units)}.values())]
    weights, biases = units[:, :-1], units[:, -1]
    weights //= (divisors := np.maximum(1, np.gcd.reduce(weights, axis=1)))[:, None]
    constants = (biases - divisors * weights.sum(axis=1)) // (2 * divisors)
    inputs = np.count_nonzero(weights, axis=1)
    small = np.flatnonzero((inputs > family.table_inputs) & (inputs <= MOST_INPUTS))
    cells = _sampled(
        lambda at: lone_cost(_form(weights[small[at]], int(constants[small[at]])), family),
        inputs[small] - family.table_inputs + 2,
        _SMALL_SAMPLES,
    )
    single = np.count_nonzero((inputs > 1) & (inputs <= family.table_inputs))
    return float(single + cells + _heaps(weights[inputs > MOST_INPUTS], family, totals=False))


def _heaps(weights: IntMatrix, family: Fabric, *, totals: bool) -> float:
    alone, first_saving, full_saving, whole_sums = heap_terms(weights, family, totals=totals)
    fit = family.fit
    saved = fit.first_saving * first_saving + fit.full_saving * full_saving
    return max(fit.alone * alone - saved + fit.total * whole_sums, alone / 4)


def heap_terms(
    weights: IntMatrix, family: Fabric, *, totals: bool
) -> tuple[float, float, float, int]:
    """The four figures of a layer that a family's `Fit` weighs, in the order of its fields."""
    weights = weights[:, weights.any(axis=0)]
    if weights.size == 0:
        return 0, 0, 0, 0
    found = find_references(weights)
    shared = np.unique(found.choices[found.signs != 0])
    rows = np.concatenate([found.rests(weights), found.rows[shared]])
    widths = [int(reach).bit_length() for reach in np.abs(found.rows).sum(axis=1)]

    def cost(row: int) -> float:
        heap = Heap(_form(rows[row], 0).terms())
        if row < len(weights) and found.signs[row]:
            for place in range(widths[found.choices[row]]):
                heap.column(place).append(TRUE)
        reach = heap.shape().total
        heap.constant = -(reach // 2)
        width = reach.bit_length() if totals or row >= len(weights) else None
        return cheapest(heap.shape(width), family)[0]

    alone = _sampled(cost, digit_counts(rows).sum(axis=1) + 1, _HEAP_SAMPLES)
    return alone, *likely_savings(_planes(rows), family), totals * len(rows)


def _planes(weights: IntMatrix) -> NDArray[np.int8]:
    """The sign of each weight's digit in each column of its heap, with a row for each heap and column."""
    values, where = np.unique(weights, return_inverse=True)
    signs = np.zeros((len(values), int(np.abs(values).max()).bit_length() + 1), dtype=np.int8)
    for row, value in zip(signs, values.tolist(), strict=True):
        for digit in digits(value):
            row[abs(digit).bit_length() - 1] = np.sign(digit)
    return signs[where.reshape(weights.shape)].transpose(0, 2, 1).reshape(-1, weights.shape[1])


def _form(weights: IntMatrix, constant: int) -> Form:
    return Form(
        {wire + 1: int(weights[wire]) for wire in np.flatnonzero(weights).tolist()}, constant
    )


def _sampled(cost: Callable[[int], float], sizes: NDArray[np.integer], most: int) -> float:
    """The total cost of some items, from that of a few which are spread evenly over their total size."""
    if len(sizes) <= most:
        return sum(map(cost, range(len(sizes))))
    order, total = np.argsort(sizes, kind="stable"), int(sizes.sum())
    chosen = order[
        np.searchsorted(sizes[order].cumsum(), (np.arange(most) + 0.5) * total / most)
    ].tolist()
    return total * sum(cost(item) / int(sizes[item]) for item in chosen) / most


def _argmax(classes: int, width: int, family: Fabric) -> float:
    """Each match compares, and all but the last pass on a value and a bit or so of the index."""
    compare = (
        width + 1 if family.comparing_chain else ceil((2 * width - 1) / (family.counter_inputs - 1))
    )
    return (
        (classes - 1) * compare + max(0, classes - 2) * (width + 1.2) * family.table_cost(5, 2) / 2
        if width
        else 0
    )
