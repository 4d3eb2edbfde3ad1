"""Turn hyperparameters, which count cells, into a network's layer sizes and allowed weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hwmad.data.limits import MAX_WEIGHTS
from hwmad.learning.margin.hyperparameters import Hyperparameters
from hwmad.learning.settings import Settings

_ANY_MAGNITUDE = tuple(range(1, 16))
_POWERS_OF_TWO = (1, 2, 4)
_NARROW_FAN_IN = 8
_READOUT_DENSITY = 0.6
"""The largest share of the readout's weights that starts out connected."""
_SMALL_READOUT_DENSITY = 0.85
_SMALL_READOUT_WEIGHTS = 64
_EVERY_CONNECTION = 1 << 40


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What an `AdalineTrainer` trains, and how.

    Attributes
    ----------
    hidden
        The units in each hidden layer, once pruning has ended.
    fan_in
        The inputs of each hidden unit.
    magnitudes
        For each hidden layer and then the readout, the sizes that a connection's weight may have,
        in rising order. None keeps the weights real.
    connections
        How many weights of the readout should be other than zero.
    cut_cells
        What the cuts may cost in all, once pruning has ended.
    margin, confidence, noise
        As in `Hyperparameters`.
    spare_units
        Training starts with this many times the units in `hidden`.
    dense
        The indices of the layers whose units read every input, whatever `fan_in` says.
    """

    hidden: tuple[int, ...]
    fan_in: int
    magnitudes: tuple[tuple[int, ...], ...] | None
    connections: int
    cut_cells: float = math.inf
    margin: float = 1.0
    confidence: float = 0.4
    noise: float = 0.0
    spare_units: float = 1.5
    dense: tuple[int, ...] = ()


def make_recipe(
    hyperparameters: Hyperparameters,
    settings: Settings,
    *,
    outputs: int,
    cuts: int,
    all_cut_cells: float,
) -> Recipe:
    """Share the cells among the cuts, the hidden units and the readout.

    Parameters
    ----------
    hyperparameters
        The cells, and the shares.
    settings
        What the user asked for. A shape with no budget is not limited by the size at all.
    outputs
        The units of the readout.
    cuts
        The number of candidate cuts.
    all_cut_cells
        What the candidate cuts would cost if all were kept.
    """
    prices = settings.prices
    size = hyperparameters.size
    hidden = settings.fixed_hidden
    size_is_limited = hidden is None or settings.cells is not None

    cut_cells = all_cut_cells
    if size_is_limited:
        cut_cells = min(cut_cells, hyperparameters.cut_cells)
    layer_cells = max(size - cut_cells, size / 2)

    unit_cells = prices.unit(hyperparameters.fan_in)
    if hidden is None:
        by_share = layer_cells * hyperparameters.unit_share / unit_cells
        # A readout with few outputs cannot use up its share, so more units take the rest.
        readout_cells_per_unit = prices.connection * _READOUT_DENSITY * outputs
        to_fill = layer_cells / (unit_cells + readout_cells_per_unit)
        units = min(round(max(by_share, to_fill)), MAX_WEIGHTS // (cuts + outputs))
        hidden = (max(2, units),)

    readout_weights = outputs * (hidden[-1] if hidden else cuts)
    is_small = readout_weights <= _SMALL_READOUT_WEIGHTS
    connections = round(
        readout_weights * (_SMALL_READOUT_DENSITY if is_small else _READOUT_DENSITY)
    )
    if size_is_limited:
        readout_cells = max(layer_cells - sum(hidden) * unit_cells, layer_cells / 4)
        connections = min(connections, round(readout_cells / prices.connection))

    # A 1-bit weight is ±1 and cannot be zero, so such a layer has every connection.
    widths = declared_widths(settings, len(hidden) + 1)
    return Recipe(
        hidden=hidden,
        fan_in=hyperparameters.fan_in,
        magnitudes=None if settings.stays_real else _magnitudes(widths, hyperparameters.fan_in),
        connections=_EVERY_CONNECTION if widths[-1] == 1 else connections,
        cut_cells=max(cut_cells, 1e-9),
        margin=hyperparameters.margin,
        confidence=hyperparameters.confidence,
        noise=hyperparameters.noise,
        dense=tuple(depth for depth, bits in enumerate(widths) if bits == 1),
    )


def declared_widths(settings: Settings, layers: int) -> tuple[int | None, ...]:
    """List the width of weight that `settings` demand, or None, for each of so many `layers`."""
    if settings.like:
        return tuple(layer.weight_bits for layer in settings.like.network.layers)
    return (settings.weight_bits,) * layers


def _magnitudes(widths: Sequence[int | None], fan_in: int) -> tuple[tuple[int, ...], ...]:
    """Choose each layer's allowed magnitudes.

    A unit that is narrow enough to be a lookup table costs the same whatever its weights. In a
    wider sum every binary 1 of a weight costs cells, so there the weights are powers of two.
    """
    for_hidden = _ANY_MAGNITUDE if fan_in <= _NARROW_FAN_IN else _POWERS_OF_TWO
    hidden = [_fitting(for_hidden, bits) for bits in widths[:-1]]
    return (*hidden, _fitting(_POWERS_OF_TWO, widths[-1]))


def _fitting(magnitudes: tuple[int, ...], bits: int | None) -> tuple[int, ...]:
    """Keep the magnitudes that fit in `bits` with either sign. Even one bit holds ±1."""
    if bits is None:
        return magnitudes
    largest = max(1, 2 ** (bits - 1) - 1)
    return tuple(magnitude for magnitude in magnitudes if magnitude <= largest)
