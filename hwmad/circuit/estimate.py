"""Estimate a model's logic cells quickly, by costing a sample of its units.

It follows the planner's choices, and builds no gate but the encoder's. A unit that depends on few
signals becomes lookup tables, and any other becomes a bit heap: columns of bits that counters add.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hwmad.arithmetic import ceil_div
from hwmad.circuit.claims import contending, weights_less
from hwmad.circuit.parallel import DistinctSums, OverLevels, distinct_sums, over_levels
from hwmad.circuit.passes.collapse import Units, choose_units
from hwmad.circuit.passes.comparators import thresholds_cost
from hwmad.circuit.passes.heap import Heap, signed_digits
from hwmad.circuit.passes.pairing import find_pairs
from hwmad.circuit.passes.readout import common_weights
from hwmad.circuit.passes.references import IntMatrix, digit_counts, find_references
from hwmad.circuit.passes.search import cheapest
from hwmad.circuit.passes.sharing import likely_savings
from hwmad.circuit.passes.shrink import MOST_SHRUNK_INPUTS
from hwmad.circuit.passes.truth_table import attempts
from hwmad.circuit.passes.units import sum_cost
from hwmad.circuit.plan import needed_signals, plan, plan_encoder
from hwmad.logic.fabric import Fabric
from hwmad.logic.forms import Form
from hwmad.logic.literals import TRUE, wire_of
from hwmad.model.model import Model
from hwmad.model.network import Network
from hwmad.model.output import OutputLayout
from hwmad.targets import find_target

_PLANNED_WEIGHTS = 600
"""A network is simply planned if no more weights than this could share logic. That is nearly as
quick, and chance decides much of its size."""
_SMALL_UNIT_SAMPLES = 16
_HEAP_SAMPLES = 4
_LEAST_SHARE = 0.25
"""However much its heaps share, a layer is taken to cost this part of what they would alone."""
_INDEX_BITS_A_MATCH = 0.8
"""The multiplexers that a match needs for the winner's index, most of whose bits are constant."""


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """The logic cells of a combinational core.

    Attributes
    ----------
    encoder
        Those of the comparators.
    layers
        Those of each layer.
    readout
        Those of the argmax alone. The sums that it compares are the last layer's.
    """

    encoder: int
    layers: tuple[int, ...]
    readout: int

    @property
    def cells(self) -> int:
        """The cells in all."""
        return self.encoder + sum(self.layers) + self.readout


class HeapTerms(NamedTuple):
    """The figures of a layer of heaps, which the `EstimateFactors` of the same names weigh.

    Attributes
    ----------
    alone
        The cells that the heaps would take if they shared no counter.
    first_saving
        The cells saved if each wire joined only its best shared counter.
    full_saving
        The cells saved if every bit of every heap did as well as that.
    total
        The number of heaps whose whole sum is wanted, and not only its sign.
    """

    alone: float = 0
    first_saving: float = 0
    full_saving: float = 0
    total: int = 0


class _Signals(NamedTuple):
    """The outputs of the encoder or of a layer.

    Attributes
    ----------
    varying
        Which are used and not constant. The others cost nothing, and nor do the weights on them.
    bases
        A label for each, which is the same for thresholds on one field or sum.
    comparator_cells
        What one of those thresholds costs.
    """

    varying: NDArray[np.bool_]
    bases: IntMatrix
    comparator_cells: float

    def read_by(self, weights: csr_array, fabric: Fabric) -> OverLevels:
        """The next layer's `weights` on the signals that vary, as they are read in a `fabric`."""
        read = np.unique(weights.indices)
        read = read[self.varying[read]]
        return over_levels(weights[:, read].toarray(), self.bases[read], fabric.table_inputs)


def estimate(model: Model, family: str) -> Estimate:
    """Roughly the cells that `plan` would give the `model` on the named `family`."""
    network = model.hardware
    fabric = find_target(family).fabric
    needed = needed_signals(network, OutputLayout.of(network))
    encoder = plan_encoder(model.encoding, fabric, needed[0])
    cut_bits = [encoder.gates.support(wire_of(literal)) for literal in encoder.outputs]
    sign_layers = network.layers[: len(needed) - 1]
    chosen = choose_units(sign_layers, needed[-1], cut_bits, fabric.table_inputs)

    if _shareable_weights(network, chosen) <= _PLANNED_WEIGHTS or any(attempts(model)):
        planned_encoder, *planned_layers, readout = plan(model, family=family).part_cells
        return Estimate(encoder=planned_encoder, layers=tuple(planned_layers), readout=readout)

    # A negative label is that of a signal which has its base to itself.
    parts = [float(encoder.part_cells[0])]
    fields = [cut.field if cut.test == ">=" else ~at for at, cut in enumerate(model.encoding.cuts)]
    signals = _Signals(needed[0], np.array(fields), parts[0] / max(1, needed[0].sum()))

    for layer, units in zip(sign_layers, chosen, strict=True):
        can_vary = (layer.biases - layer.reach < 0) & (layer.biases + layer.reach >= 0)
        summed = [unit for unit in _summed(units) if can_vary[unit]]
        weights, offsets, saved = signals.read_by(layer.connections[summed], fabric)
        parts[-1] -= saved * signals.comparator_cells

        sums = distinct_sums(weights, layer.biases[summed] + offsets)
        cells, comparator_cells = _sign_cells(sums, fabric)
        parts.append(cells + _table_cells(units, can_vary, fabric))

        bases = ~np.arange(layer.units)
        bases[summed] = sums.of_unit
        signals = _Signals(can_vary, bases, comparator_cells)

    argmax = 0.0
    if network.readout == "argmax":
        _, last = contending(network.layers[-1], scores=False)
        weights, _, saved = signals.read_by(weights_less(last, common_weights(last, 0)), fabric)
        parts[-1] -= saved * signals.comparator_cells

        weights //= np.gcd.reduce(weights, axis=None) or 1
        parts.append(_heap_cells(weights, fabric, totals=True))
        width = int(np.abs(weights).sum(axis=1).max()).bit_length()
        argmax = _argmax_cells(last.units, width, fabric)

    encoder_cells, *layers = (max(0, round(cells)) for cells in parts)
    return Estimate(encoder=encoder_cells, layers=tuple(layers), readout=round(argmax))


def _summed(units: Units) -> list[int]:
    """The units that are not single tables."""
    return [unit for unit, cone in units.items() if cone is None]


def _shareable_weights(network: Network, chosen: Sequence[Units]) -> int:
    """The connections that take the planner most time: those of sums that may share counters."""
    layers = zip(network.layers, chosen, strict=False)
    count = sum(layer.connections[_summed(units)].nnz for layer, units in layers)
    if network.readout == "argmax":
        # An input that only one class reads is in no shared counter.
        inputs = network.layers[-1].connections.indices
        count += len(inputs) - len(np.unique(inputs))
    return int(count)


def _table_cells(units: Units, can_vary: NDArray[np.bool_], fabric: Fabric) -> int:
    """The cells of the units that are single tables. A table of one signal is only a wire."""
    tables = {
        unit: frozenset(cone.signals)
        for unit, cone in units.items()
        if cone and can_vary[unit] and len(cone.signals) > 1
    }
    return len(tables) - len(find_pairs(tables, fabric.paired_inputs, lambda one, other: True))


def _sign_cells(sums: DistinctSums, fabric: Fabric) -> tuple[float, float]:
    """The cells of sums that are compared with thresholds, and those of a typical comparator."""
    weights, thresholds, _ = sums
    inputs = np.count_nonzero(weights, axis=1)
    signs = np.array([len(values) for values in thresholds], dtype=np.int64)
    single_tables = signs[(inputs > 1) & (inputs <= fabric.table_inputs)].sum()

    # A small sum is too large for one table, but has few enough inputs to be simplified exactly.
    small = np.flatnonzero((inputs > fabric.table_inputs) & (inputs <= MOST_SHRUNK_INPUTS))

    def small_sum_cells(position: int) -> float:
        row = small[position]
        return sum_cost([_form(weights[row], -value) for value in thresholds[row]], fabric)

    rough_sizes = inputs[small] - fabric.table_inputs + 1 + signs[small]
    small_cells = _sampled_total(small_sum_cells, rough_sizes, _SMALL_UNIT_SAMPLES)

    # A large sum with several thresholds is built whole, and then compared with each.
    is_large = inputs > MOST_SHRUNK_INPUTS
    large_cells = _heap_cells(weights[is_large], fabric, totals=signs[is_large] > 1)
    shared = np.flatnonzero(is_large & (signs > 1))

    def comparators_cells(position: int) -> float:
        row = shared[position]
        lowest, highest = _form(weights[row], 0).bounds()
        codes = [value - lowest for value in thresholds[row] if lowest < value <= highest]
        return thresholds_cost(codes, (highest - lowest).bit_length(), fabric)

    comparators = _sampled_total(comparators_cells, signs[shared], _HEAP_SAMPLES)
    typical = comparators / signs[shared].sum() if len(shared) else 1
    return float(single_tables + small_cells + large_cells + comparators), float(typical)


def _heap_cells(weights: IntMatrix, fabric: Fabric, *, totals: bool | NDArray[np.bool_]) -> float:
    terms = heap_terms(weights, fabric, totals=totals)
    factors = fabric.estimate_factors
    saved = factors.first_saving * terms.first_saving + factors.full_saving * terms.full_saving
    cells = factors.alone * terms.alone - saved + factors.total * terms.total
    return max(cells, _LEAST_SHARE * terms.alone)


def heap_terms(
    weights: IntMatrix, fabric: Fabric, *, totals: bool | NDArray[np.bool_]
) -> HeapTerms:
    """The figures from which the cells of a layer of heaps are estimated.

    Parameters
    ----------
    weights
        A row for each unit.
    fabric
        The cells to count in.
    totals
        Whether the units' whole sums are wanted, and not only their signs: for all, or for each.
    """
    is_total = np.broadcast_to(totals, len(weights))
    weights = weights[:, weights.any(axis=0)]
    if weights.size == 0:
        return HeapTerms()

    # As in the planner, a unit may be a shared reference row plus a sparser rest. So there is a
    # heap for each unit's rest, and then one for each reference that is used.
    references = find_references(weights)
    used = np.unique(references.choices[references.signs != 0])
    rows = np.concatenate([references.rests(weights), references.rows[used]])
    reference_widths = [int(reach).bit_length() for reach in np.abs(references.rows).sum(axis=1)]

    def lone_heap_cells(row: int) -> float:
        heap = Heap(_form(rows[row], 0).terms())
        is_reference = row >= len(weights)
        if not is_reference and references.signs[row]:
            # The reference's sum adds a bit to each column. Any literal can stand in for it.
            for place in range(reference_widths[references.choices[row]]):
                heap.column(place).append(TRUE)

        # The threshold is put in the middle of the heap's range, as a typical one.
        reach = heap.shape().total
        width = reach.bit_length() if is_reference or is_total[row] else None
        heap.constant = -(reach // 2) if width is None else 0
        cells, _ = cheapest(heap.shape(width), fabric)
        return cells

    heap_bits = digit_counts(rows).sum(axis=1)
    alone = _sampled_total(lone_heap_cells, heap_bits + 1, _HEAP_SAMPLES)
    first_saving, full_saving = likely_savings(_digit_signs(rows), fabric)
    return HeapTerms(
        alone=alone,
        first_saving=first_saving,
        full_saving=full_saving,
        total=int(is_total.sum()) + len(used) * bool(is_total.any()),
    )


def _digit_signs(weights: IntMatrix) -> NDArray[np.int8]:
    """The signed binary digits of the weights, as -1, 0 or 1.

    There is a row for each column of each heap, and a column for each input.
    """
    # There are few distinct weights, so each is written in digits only once.
    values, value_indices = np.unique(weights, return_inverse=True)
    places = int(np.abs(values).max()).bit_length() + 1
    value_digits = np.zeros((len(values), places), dtype=np.int8)
    for row, value in zip(value_digits, values.tolist(), strict=True):
        for digit in signed_digits(value):
            place = abs(digit).bit_length() - 1
            row[place] = np.sign(digit)

    by_heap_input_place = value_digits[value_indices.reshape(weights.shape)]
    return by_heap_input_place.transpose(0, 2, 1).reshape(-1, weights.shape[1])


def _form(weights: IntMatrix, constant: int) -> Form:
    """A row of weights as a sum over wires 1 and up."""
    used = np.flatnonzero(weights).tolist()
    return Form({1 + index: int(weights[index]) for index in used}, constant)


def _sampled_total(cost: Callable[[int], float], sizes: NDArray[np.integer], samples: int) -> float:
    """The total cost of some items, from the cost per unit of size of only a few.

    This is systematic sampling, with each item's chance in proportion to its size.
    """
    if len(sizes) <= samples:
        return sum(map(cost, range(len(sizes))))

    # Lay the items end to end from the smallest up, and take those at evenly spaced marks.
    order = np.argsort(sizes, kind="stable")
    total_size = int(sizes.sum())
    marks = (np.arange(samples) + 0.5) * total_size / samples
    chosen = order[np.searchsorted(sizes[order].cumsum(), marks)].tolist()
    return total_size * sum(cost(item) / int(sizes[item]) for item in chosen) / samples


def _argmax_cells(classes: int, width: int, fabric: Fabric) -> float:
    """The cells of a tournament between values of `width` bits."""
    if width == 0:
        return 0

    # Two multiplexers with one select have five inputs between them.
    multiplexer = fabric.table_cost(5, outputs=2) / 2
    chain = fabric.comparing_chain
    if chain is None:
        # The first table reads whole columns, and each later one also reads the table before it.
        first_columns = fabric.counter_inputs // 2
        later_columns = (fabric.counter_inputs - 1) // 2
        comparator = 1 + ceil_div(max(0, width - first_columns), later_columns)
        # Where a cell has two outputs, the top bit shares the comparator's last.
        value_bits = width - 1 if multiplexer < 1 else width
    elif chain.direct_operands:
        # The chain leaves its tables idle, and they hold all multiplexers but the top bit's.
        comparator = width
        value_bits = 1
    else:
        comparator = width + 1
        value_bits = width

    # Every match compares, and all but the final pass on their winner.
    matches = classes - 1
    multiplexers = max(0, matches - 1) * value_bits + matches * _INDEX_BITS_A_MATCH
    return matches * comparator + multiplexers * multiplexer
