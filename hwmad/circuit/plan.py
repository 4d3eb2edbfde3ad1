"""Plan a circuit: build its gates, and map them to a family's cells.

`plan` does so for a whole model. A folded core needs only two kinds of part, which `plan_encoder`
and `plan_sum` give. A scanning core has `plan_counts` and `plan_argmax` too.
`hwmad.circuit.certificate` has a check for each of these.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hwmad.circuit.circuit import Circuit
from hwmad.circuit.claims import (
    Counts,
    Signals,
    Sums,
    bit_sum,
    contending,
    sign_literal,
    unit_form,
    value_bits,
    weights_less,
)
from hwmad.circuit.passes.collapse import Units, build_table, choose_units
from hwmad.circuit.passes.encoder import build_cuts
from hwmad.circuit.passes.mapping import map_blocks
from hwmad.circuit.passes.readout import build_argmax, build_counts, build_totals, common_weights
from hwmad.circuit.passes.shannon import TooLargeError
from hwmad.circuit.passes.stages import check_stages
from hwmad.circuit.passes.truth_table import Attempt, attempts, build_truth_table
from hwmad.circuit.passes.units import build_signs
from hwmad.data.encoding import Encoding
from hwmad.errors import HwmadError
from hwmad.logic.fabric import Fabric
from hwmad.logic.facts import Certificate, Match, Sign, Totals
from hwmad.logic.gates import Gates
from hwmad.logic.literals import FALSE, wire_of
from hwmad.model.layer import Layer
from hwmad.model.model import Model
from hwmad.model.network import Network
from hwmad.model.output import OutputLayout
from hwmad.targets import find_target

_GATES_A_CELL = 3
"""Mapping seldom fits more gates in a cell, so a truth table with that many more is given up."""


def plan(
    model: Model, *, family: str = "generic", stages: int = 0, scores: bool = False
) -> Circuit:
    """Plan a model's encoder, layers and readout. The same arguments always give the same circuit.

    Parameters
    ----------
    model
        A model with integer weights.
    family
        The name of the FPGA family whose cells to use.
    stages
        The number of pipeline stages, or 0 for combinational logic.
    scores
        Whether the output word also has the last layer's sums.

    Returns
    -------
    Circuit
        The mapped logic, with the certificate that `check_certificate` checks.
    """
    check_stages(stages)
    if model.scan:
        raise HwmadError(
            "a scanning model remembers samples, so it is not one circuit from a row to a result: "
            "use hwmad.Core"
        )
    fabric = find_target(family).fabric
    layout = OutputLayout.of(model.hardware, scores=scores)
    builder, outputs = _build_layers(model, fabric, layout)
    best = builder.finish(outputs, stages=stages, scores=scores)

    for attempt in attempts(model):
        builder = _Builder(Gates(model.encoding.width), fabric)
        with suppress(TooLargeError):
            outputs = builder.add_truth_table(attempt, layout, _GATES_A_CELL * best.cells)
            tabled = builder.finish(outputs, stages=stages, scores=scores)
            best = min(best, tabled, key=lambda circuit: circuit.cells)
    return best


def _build_layers(
    model: Model, fabric: Fabric, layout: OutputLayout
) -> tuple["_Builder", list[int]]:
    """The gates of the encoder, of each layer and of the readout, and the output word."""
    network = model.hardware
    builder = _Builder(Gates(model.encoding.width), fabric)
    signals = builder.add_signals(model.encoding, network, needed_signals(network, layout))
    if _needs_sums(network, layout):
        return builder, builder.add_readout(network, signals, layout)
    return builder, [sign_literal(sign) for sign in signals]


def plan_encoder(
    encoding: Encoding, fabric: Fabric, needed: NDArray[np.bool_] | None = None
) -> Circuit:
    """Plan the comparators of an `encoding` alone, in the cells of a `fabric`.

    Output i is 1 where cut i gives +1. With a mask of `needed` cuts, the other outputs are 0.
    """
    if needed is None:
        needed = np.ones(len(encoding.cuts), dtype=bool)
    builder = _Builder(Gates(encoding.width), fabric)
    signals = builder.add_encoder(encoding, needed)
    outputs = [sign.literal if sign else FALSE for sign in signals]
    return builder.finish(outputs, stages=0, scores=False)


def plan_sum(weights: NDArray[np.int64], fabric: Fabric, *, stages: int) -> Circuit:
    """Plan twice the sum of the `weights` whose input bits are 1, in two's complement.

    The circuit is in the cells of the `fabric`, and has this many pipeline `stages`.
    """
    unit = bit_sum(weights)
    builder = _Builder(Gates(len(weights)), fabric)
    builder.end_part()  # The first part is always the encoder, which here is empty.
    (score,) = builder.add_sums(unit.layer, unit.inputs, unit.width).scores()
    return builder.finish(score, stages=stages, scores=True)


def plan_counts(network: Network, fabric: Fabric, *, scores: bool) -> tuple[Circuit, Counts]:
    """Plan a scanning `network` in the cells of a `fabric`, with one stage.

    Input bit i is the network's input i. The outputs are the bits of the `Counts`, with class 0
    lowest. With `scores`, the sums themselves are wanted, and not only their order.
    """
    last = network.layers[-1]
    read = _has_weight(weights_less(last, common_weights(last, int(scores))))
    encoding = Encoding.of_bits(network.shape[0])

    builder = _Builder(Gates(encoding.width), fabric)
    signals = builder.add_signals(encoding, network, _with_earlier_layers(network, [read]))
    outputs, counts = builder.add_counts(last, signals, scores=scores)
    return builder.finish(outputs, stages=1, scores=scores), counts


def plan_argmax(sums: Sums, input_width: int, index_width: int, fabric: Fabric) -> Circuit:
    """Plan the index of the first largest of some `sums`, in the cells of a `fabric`.

    Their values are bits of an input word of `input_width` bits. The circuit has one stage, and
    `index_width` outputs.
    """
    builder = _Builder(Gates(input_width), fabric)
    decision = builder.add_argmax(sums, range(len(sums.values)), index_width)
    return builder.finish(decision, stages=1, scores=False)


def plan_gates(gates: Gates, outputs: Sequence[int], fabric: Fabric) -> Circuit:
    """Map the `gates` that give some `outputs` to a `fabric`, with no stages and no facts."""
    return _Builder(gates, fabric).finish(outputs, stages=0, scores=False)


def needed_signals(network: Network, layout: OutputLayout) -> list[NDArray[np.bool_]]:
    """Which signals of the `network` can affect an output word with this `layout`.

    The first mask is for the cuts, and the rest are for the units of each layer. A last layer that
    gives sums, and not only signs, has no mask.
    """
    last = network.layers[-1]
    if _needs_sums(network, layout):
        _, last = contending(last, scores=bool(layout.scores))
        needed = [_has_weight(weights_less(last, common_weights(last, layout.score_width)))]
    else:
        needed = [_has_weight(last.connections), np.ones(last.units, dtype=bool)]
    return _with_earlier_layers(network, needed)


def _with_earlier_layers(
    network: Network, needed: list[NDArray[np.bool_]]
) -> list[NDArray[np.bool_]]:
    """Complete the masks, of which the first so far is for the last layer's inputs."""
    # Going backwards, a signal is needed if a needed unit gives it any weight.
    for layer in reversed(network.layers[:-1]):
        needed_units = np.flatnonzero(needed[0])
        needed.insert(0, _has_weight(layer.connections[needed_units]))
    return needed


def _has_weight(weights: csr_array) -> NDArray[np.bool_]:
    """Which inputs any row of the weights reads."""
    return np.bincount(weights.indices, minlength=weights.shape[1]) > 0


def _needs_sums(network: Network, layout: OutputLayout) -> bool:
    """Whether the last layer's sums are needed as numbers, and not only for their signs."""
    return network.readout == "argmax" or layout.scores > 0


class _Builder:
    """A circuit's gates and the facts about them, which grow one part at a time."""

    def __init__(self, gates: Gates, fabric: Fabric) -> None:
        self._fabric = fabric
        self._gates = gates
        self._part_ends: list[int] = []
        self._signs: list[tuple[Sign | None, ...]] = []
        self._totals: Totals | None = None
        self._matches: tuple[Match, ...] = ()
        self._top_bits: tuple[int, ...] | None = None

    def end_part(self) -> None:
        """Note that the gates so far belong to earlier parts, so that each part can be counted."""
        self._part_ends.append(len(self._gates.gates))

    def add_encoder(self, encoding: Encoding, needed: NDArray[np.bool_]) -> Signals:
        """Build a comparator for each cut that is needed."""
        built = build_cuts(self._gates, encoding, np.flatnonzero(needed).tolist(), self._fabric)
        signs = tuple(built.get(index) for index in range(len(encoding.cuts)))
        self._signs.append(signs)
        self.end_part()
        return signs

    def add_signals(
        self, encoding: Encoding, network: Network, needed: Sequence[NDArray[np.bool_]]
    ) -> Signals:
        """Build the cuts and the units that `needed_signals` gave, and return the last of them."""
        signals = self.add_encoder(encoding, needed[0])
        layers = network.layers[: len(needed) - 1]
        chosen = choose_units(layers, needed[-1], self.cut_bits(), self._fabric.table_inputs)
        for depth, units in enumerate(chosen, 1):
            signals = self.add_layer(layers[:depth], units)
        return signals

    def cut_bits(self) -> list[frozenset[int]]:
        """For each cut, the wires of the input word that its comparator reads."""
        return [
            self._gates.support(wire_of(sign.literal) if sign else 0) for sign in self._signs[0]
        ]

    def add_layer(self, layers: Sequence[Layer], units: Units) -> Signals:
        """Build the signs of some units in the last of the layers."""
        layer = layers[-1]
        built = {
            unit: build_table(self._gates, layers, unit, cone, self._signs)
            for unit, cone in units.items()
            if cone is not None
        }

        # The other units are built together, to share logic.
        summed = [unit for unit in units if unit not in built]
        inputs = self._signs[-1]
        forms = [unit_form(*layer.row(unit), layer.biases[unit], inputs) for unit in summed]
        built.update(zip(summed, build_signs(self._gates, forms, self._fabric), strict=True))

        signs = tuple(built.get(unit) for unit in range(layer.units))
        self._signs.append(signs)
        self.end_part()
        return signs

    def add_sums(self, layer: Layer, inputs: Sequence[Sign | None], score_width: int) -> Sums:
        """Build a layer's sums as numbers. With a `score_width` of 0, only their order is kept."""
        totals, remainders = build_totals(self._gates, layer, inputs, self._fabric, score_width)
        self._totals = totals
        self.end_part()
        return Sums.of(totals, remainders)

    def add_counts(
        self, layer: Layer, inputs: Signals, *, scores: bool
    ) -> tuple[list[int], Counts]:
        """Build a layer's sums as counts. Return all of their bits, and what they stand for."""
        self._totals, counts = build_counts(self._gates, layer, inputs, self._fabric, scores=scores)
        self.end_part()
        return [bit for step in self._totals.values for bit in value_bits(step)], counts

    def add_argmax(self, sums: Sums, units: Sequence[int], index_width: int) -> tuple[int, ...]:
        """Build the index of the first largest sum. `units` has each sum's class."""
        contenders = sums.contenders(units, index_width)
        decision, self._matches = build_argmax(self._gates, contenders, self._fabric)
        return decision

    def add_readout(self, network: Network, inputs: Signals, layout: OutputLayout) -> list[int]:
        """Build the last layer's sums and the decision, and return the output word."""
        units, last = contending(network.layers[-1], scores=bool(layout.scores))
        sums = self.add_sums(last, inputs, layout.score_width)
        if network.readout == "argmax":
            decision = self.add_argmax(sums, units, layout.decision_width)
        else:
            decision = sums.signs()
        return sums.output_word(decision, layout)

    def add_truth_table(self, attempt: Attempt, layout: OutputLayout, most_gates: int) -> list[int]:
        """Build the cuts, and the output word as their function, which counts as the last layer."""
        model = attempt.cases.model
        cuts = np.isin(range(len(model.encoding.cuts)), attempt.cases.cuts)
        signs = self.add_encoder(model.encoding, cuts)
        for depth in range(1, len(model.hardware.layers)):
            self.add_layer(model.hardware.layers[:depth], {})

        most_gates += len(self._gates.gates)
        outputs = build_truth_table(self._gates, attempt, signs, layout, self._fabric, most_gates)
        self._top_bits = attempt.cases.top_bits
        self.end_part()
        return outputs

    def finish(self, outputs: Sequence[int], *, stages: int, scores: bool) -> Circuit:
        """Map the gates that the outputs need to the fabric's cells."""
        gates = self._gates
        if self._fabric.primitives:
            # No synthesis tool will fold an inverter into a primitive, so each output needs a net
            # of the right polarity.
            outputs = [gates.with_polarity(literal, inverted=0) for literal in outputs]
        signs = (sign for signals in self._signs for sign in signals if sign)
        units = {wire_of(sign.literal) for sign in signs if sign.source is not None}
        blocks = tuple(map_blocks(gates, outputs, self._fabric, clocked=stages > 0, units=units))

        certificate = Certificate(
            gates=tuple(gates.gates),
            signs=tuple(self._signs),
            totals=self._totals,
            matches=self._matches,
            top_bits=self._top_bits,
        )
        return Circuit(
            fabric=self._fabric,
            scores=scores,
            stages=stages,
            outputs=tuple(outputs),
            blocks=blocks,
            gates=gates,
            certificate=certificate,
            part_ends=tuple(self._part_ends),
        )
