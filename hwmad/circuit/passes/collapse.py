"""Collapse whatever depends on few signals into one lookup table.

The *cone* of a unit is the units of earlier layers that it reads, directly or through others. If
all of a cone starts from so few signals that one table can read them, then the unit is that table,
and nothing inside the cone is built for it. So a few Adalines on the same six cuts, under one more
Adaline, cost a single LUT6.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.circuit.claims import Signals, cone_sums, inputs_of, sign_literal
from hwmad.logic.facts import Sign
from hwmad.logic.gates import Gates, cone
from hwmad.logic.literals import literal_of
from hwmad.logic.nets import wires_of
from hwmad.logic.tables import as_variables, packed, rows
from hwmad.model.layer import Layer

_MOST_CONNECTIONS = 1024
"""A cone is not followed back through a layer in which it has more connections than this."""


class Cone(NamedTuple):
    """Where the table of a unit starts.

    Attributes
    ----------
    source
        The layer whose outputs it is a function of, counted from 1. The encoder is layer 0.
    signals
        Those outputs.
    reads_bits
        Whether the signals are too many cuts for a table, which reads their input bits instead.
    """

    source: int
    signals: Sequence[int]
    reads_bits: bool = False


Units = dict[int, Cone | None]
"""The units of a layer that must be built, each with its cone if it is to be one table."""


def choose_units(
    layers: Sequence[Layer],
    wanted: NDArray[np.bool_],
    cut_bits: Sequence[frozenset[int]],
    table_inputs: int,
) -> list[Units]:
    """Decide which units of each layer are built, and which of those are single tables.

    Parameters
    ----------
    layers
        The layers whose signs are computed, from the first on.
    wanted
        Which outputs of the last of them are read.
    cut_bits
        For each cut, the input bits that it depends on.
    table_inputs
        The most inputs of a table.
    """
    # Item 0 is for the cuts. Going backwards, each unit adds the signals that it will read.
    read: list[set[int]] = [set() for _ in layers]
    read.append(set(np.flatnonzero(wanted).tolist()))

    chosen: list[Units] = []
    for depth in range(len(layers), 0, -1):
        units: Units = {}
        for unit in sorted(read[depth]):
            found = _deepest_cone(layers[:depth], unit, cut_bits, table_inputs)
            if found is None:
                inputs, _ = layers[depth - 1].row(unit)
                read[depth - 1].update(inputs.tolist())
            else:
                read[found.source].update(found.signals)
            units[unit] = found
        chosen.insert(0, units)
    return chosen


def _deepest_cone(
    layers: Sequence[Layer], unit: int, cut_bits: Sequence[frozenset[int]], table_inputs: int
) -> Cone | None:
    """Of the cones of a unit in the last layer that fit a table, the one that starts earliest."""
    found = None
    signals = [unit]
    for source in reversed(range(len(layers))):
        if sum(len(layers[source].row(signal)[0]) for signal in signals) > _MOST_CONNECTIONS:
            return found
        signals = inputs_of(layers[source], signals)
        if len(signals) <= table_inputs:
            found = Cone(source, signals)

    if len(signals) > table_inputs and len(_bits_of(signals, cut_bits)) <= table_inputs:
        return Cone(0, signals, reads_bits=True)
    return found


def _bits_of(cuts: Sequence[int], cut_bits: Sequence[frozenset[int]]) -> frozenset[int]:
    return frozenset().union(*(cut_bits[cut] for cut in cuts))


def build_table(
    gates: Gates, layers: Sequence[Layer], unit: int, found: Cone, signs: Sequence[Signals]
) -> Sign:
    """Build a unit as one table, by running its cone on every row of the table.

    Parameters
    ----------
    gates
        Receives the table.
    layers
        The network's layers, up to the unit's own.
    unit
        The unit's index in the last of those.
    found
        Its cone.
    signs
        The outputs of the encoder, and of each layer before the unit's.
    """
    literals = {signal: sign_literal(signs[found.source][signal]) for signal in found.signals}
    wires = wires_of(literals.values())
    if found.reads_bits:
        wires = sorted(frozenset().union(*map(gates.support, wires)))

    known = as_variables(wires)
    values = {
        signal: rows(cone(gates.gates, literal, known, len(wires)), len(wires))
        for signal, literal in literals.items()
    }
    (sums,) = cone_sums(layers[found.source :], [unit], values.__getitem__, 1 << len(wires))
    literal = gates.gate(packed(sums >= 0), *map(literal_of, wires))
    gates.note_base([literal], map(literal_of, wires))
    return Sign(literal=literal, source=found.source, wires=tuple(wires))
