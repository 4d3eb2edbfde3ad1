"""Plan a model's whole circuit: the encoder, the layers and the readout, mapped to a family and cut into stages."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from hwmad.circuit.circuit import Circuit
from hwmad.circuit.claims import bit_sum, built, contending, cut_form, score_bits, seeded, unit_form
from hwmad.circuit.passes.mapping import map_blocks
from hwmad.circuit.passes.readout import build_argmax, build_totals, common_weights
from hwmad.circuit.passes.stages import check_stages
from hwmad.circuit.passes.units import build_sign, build_signs
from hwmad.data.encoding import Encoding
from hwmad.logic.fabric import Fabric
from hwmad.logic.facts import Certificate, Match, Sign, Totals
from hwmad.logic.gates import Gates
from hwmad.model.model import Model
from hwmad.model.network import Network
from hwmad.model.output import OutputLayout
from hwmad.targets import find_target


def plan(
    model: Model, *, family: str = "generic", stages: int = 0, scores: bool = False
) -> Circuit:
    """The same model and options always give the same circuit."""
    check_stages(stages)
    network, target = model.hardware, find_target(family).fabric
    layout = OutputLayout.of(network, scores=scores)
    gates = Gates(model.encoding.width)
    needed = needed_signals(network, layout)

    cuts = zip(model.encoding.cuts, needed[0], strict=True)
    signs = [
        tuple(
            build_sign(gates, cut_form(model.encoding, cut), target) if used else None
            for cut, used in cuts
        )
    ]
    ends = [len(gates.gates)]
    for layer, wanted in zip(network.layers, needed[1:], strict=False):
        forms = map(unit_form, layer.weights[wanted], layer.biases[wanted], repeat(signs[-1]))
        claims = iter(build_signs(gates, list(forms), target))
        signs.append(tuple(next(claims) if used else None for used in wanted))
        ends.append(len(gates.gates))

    totals = None
    matches: tuple[Match, ...] = ()
    if len(signs) > len(network.layers):
        outputs = [built(sign) for sign in signs[-1]]
    else:
        units, last = contending(network.layers[-1], scores=scores)
        totals, remainders = build_totals(gates, last, signs[-1], target, layout.score_width)
        ends.append(len(gates.gates))
        values = [tuple(bit for _, bit in step.new) for step in totals.values]
        sums = list(map(score_bits, values, remainders))
        if network.readout == "argmax":
            decision, matches = build_argmax(
                gates, seeded(units, values, remainders, layout.decision_width), target
            )
        else:
            decision = tuple(bits[-1] ^ 1 for bits in sums)
        outputs = [*decision, *(bit for bits in sums[: layout.scores] for bit in bits)]

    return _mapped(
        gates,
        outputs,
        target,
        stages=stages,
        scores=scores,
        part_ends=tuple(ends),
        signs=tuple(signs),
        totals=totals,
        matches=matches,
    )


def plan_encoder(encoding: Encoding, fabric: Fabric) -> Circuit:
    """The comparators alone, as a folded core needs them. Output i is 1 where cut i gives +1."""
    gates = Gates(encoding.width)
    signs = tuple(build_sign(gates, cut_form(encoding, cut), fabric) for cut in encoding.cuts)
    ends = (len(gates.gates),)
    outputs = [sign.literal for sign in signs]
    return _mapped(gates, outputs, fabric, stages=0, scores=False, signs=(signs,), part_ends=ends)


def plan_sum(weights: NDArray[np.int64], fabric: Fabric, *, stages: int) -> Circuit:
    """Twice the sum of the `weights` whose input bits are 1, in two's complement, as a folded core needs it."""
    gates = Gates(len(weights))
    layer, inputs, width = bit_sum(weights)
    ends = [len(gates.gates)]
    totals, (remainder,) = build_totals(gates, layer, inputs, fabric, width)
    ends.append(len(gates.gates))
    outputs = score_bits([bit for _, bit in totals.values[0].new], remainder)
    return _mapped(
        gates, outputs, fabric, stages=stages, scores=True, totals=totals, part_ends=tuple(ends)
    )


def _mapped(
    gates: Gates,
    outputs: Sequence[int],
    fabric: Fabric,
    *,
    stages: int,
    scores: bool,
    part_ends: tuple[int, ...],
    signs: tuple[tuple[Sign | None, ...], ...] = (),
    totals: Totals | None = None,
    matches: tuple[Match, ...] = (),
) -> Circuit:
    """The circuit of the gates that the outputs need, in the fabric's cells."""
    if fabric.primitives:
        outputs = [gates.driven(literal, 0) for literal in outputs]
    blocks = tuple(map_blocks(gates, outputs, fabric, clocked=stages > 0))
    return Circuit(
        fabric=fabric,
        scores=scores,
        stages=stages,
        outputs=tuple(outputs),
        blocks=blocks,
        gates=gates,
        certificate=Certificate(tuple(gates.gates), signs, totals, matches),
        part_ends=part_ends,
    )


def needed_signals(network: Network, layout: OutputLayout) -> list[NDArray[np.bool_]]:
    """Which cuts, then which units of each layer, reach an output. A last layer that gives sums has no entry."""
    last = network.layers[-1]
    if network.readout == "argmax" or layout.scores:
        _, last = contending(last, scores=bool(layout.scores))
        needed = [(last.weights != common_weights(last, layout.score_width)).any(axis=0)]
    else:
        needed = [last.weights.any(axis=0), np.ones(last.units, dtype=bool)]
    for layer in reversed(network.layers[:-1]):
        needed.insert(0, layer.weights[needed[0]].any(axis=0))
    return needed
