"""Quantize a whole network: at a given width, or at the narrowest that keeps its decisions."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div
from hwmad.data.encoding import Signals
from hwmad.errors import HwmadError
from hwmad.learning.quantization.repair import repair
from hwmad.learning.quantization.rounding import Rounder
from hwmad.learning.quantization.slots import is_large_and_sparse
from hwmad.learning.rules.task import differs
from hwmad.model.model import Model
from hwmad.model.network import MAX_WEIGHT_BITS, Layer, Network
from hwmad.progress import Progress, silent

_SAMPLE_ROWS = 4096
"""The rows that the inputs' covariance is taken from, and the most that are repaired at once."""
_SAMPLE_SIGNALS = 1 << 26
_REPAIR_SUMS = 1 << 20
"""A large sparse network gets fewer rows, so that no layer has more signals or sums than these."""
_FEW_ROWS = 1024
"""With no more rows than this, every repair takes them all, changed or not."""
_FEWEST_ROUNDS = 3
_MOST_ROUNDS = 16
_ADDITIONS = 2e11
"""The work of deciding rows for one width, which sets the rounds of repair between those limits."""


def real_weights(model: Model) -> Network:
    """The network to quantize `model` from: its real one, or else its integer one as reals."""
    if model.real is not None:
        return model.real
    layers = tuple(
        Layer(layer.connections.astype(np.float64), layer.biases) for layer in model.hardware.layers
    )
    return Network(layers, model.hardware.readout)


def widest_weights(network: Network) -> int:
    """The bits of a weight in the layer of `network` that has most. It is 0 for real weights."""
    return max(layer.weight_bits or 0 for layer in network.layers)


def narrowest_width(network: Network) -> int:
    """The fewest bits that `network` can be rounded to.

    One bit has no zero, so it would connect every unit of a large sparse layer to every input.
    """
    return 2 if any(map(is_large_and_sparse, network.layers)) else 1


def check_tolerance(points: float) -> None:
    """Refuse a tolerance of `points` that is not a percentage."""
    if not 0 <= points <= 100:
        raise HwmadError(f"the tolerance is in points of accuracy, from 0 to 100, not {points:g}")


def within_tolerance(
    tolerance: float, real: NDArray[Any], integer: NDArray[Any], labels: NDArray[Any] | None
) -> bool:
    """Whether the integer network's decisions are close enough to the real network's.

    Parameters
    ----------
    tolerance
        The percentage points of accuracy that may be lost. At 0, no decision may change.
    real, integer
        The decisions of the two networks.
    labels
        The right decisions. If they are None, the real network's stand in for them.
    """
    truth = real if labels is None or tolerance == 0 else labels
    rows_lost = int(differs(integer, truth).sum()) - int(differs(real, truth).sum())
    # The small term keeps floating-point error from failing a loss of exactly the tolerance.
    return 100 * rows_lost <= tolerance * len(real) + 1e-9


def quantize_network(
    real: Network,
    signals: Signals,
    *,
    weight_bits: int | None = None,
    tolerance: float = 0.0,
    labels: NDArray[Any] | None = None,
    progress: Progress = silent,
) -> Network:
    """An integer network that decides as nearly as it can like a real one.

    Parameters
    ----------
    real
        The network to quantize.
    signals
        The rows on which its decisions should be kept.
    weight_bits
        The width of the weights, or None for the narrowest that is found within the tolerance.
    tolerance, labels
        As for `within_tolerance`.
    progress
        Told how each width is doing.
    """
    check_tolerance(tolerance)
    quantizer = _Quantizer(real, signals, progress)
    if weight_bits is not None:
        return quantizer.quantize(weight_bits).network

    quantize = cache(quantizer.quantize)

    def is_wide_enough(bits: int) -> bool:
        decisions = quantize(bits).decisions
        return within_tolerance(tolerance, quantizer.real_decisions, decisions, labels)

    # Bisect for the first width that is enough. The widest is left untested, as the last resort.
    widths = range(narrowest_width(real), MAX_WEIGHT_BITS + 1)
    index = bisect_left(widths[:-1], True, key=is_wide_enough)
    return quantize(widths[index]).network


def by_width(real: Network, signals: Signals, widths: Iterable[int]) -> dict[int, Network]:
    """The network `real` rounded to each of `widths`, and repaired on the rows `signals`."""
    quantizer = _Quantizer(real, signals, silent)
    return {bits: quantizer.quantize(bits).network for bits in widths}


class _Attempt(NamedTuple):
    """An integer network, and its decision on every row."""

    network: Network
    decisions: NDArray[np.int64]


class _Quantizer:
    """Quantizes one network to any width, and keeps what the widths have in common."""

    def __init__(self, real: Network, signals: Signals, progress: Progress) -> None:
        self.real = real
        self.signals = signals
        self.progress = progress
        self.real_decisions = real.decide(signals)

        sample_rows = self.repair_rows = _SAMPLE_ROWS
        if any(map(is_large_and_sparse, real.layers)):
            sample_rows = min(_SAMPLE_ROWS, ceil_div(_SAMPLE_SIGNALS, max(real.shape)))
            self.repair_rows = min(_SAMPLE_ROWS, ceil_div(_REPAIR_SUMS, max(real.shape)))

        sample = signals[np.random.default_rng(0).permutation(len(signals))[:sample_rows]]
        self.rounders = []
        for number, layer in enumerate(real.layers, start=1):
            is_argmax = real.readout == "argmax" and number == len(real.layers)
            self.rounders.append(Rounder(layer, sample, is_argmax=is_argmax))
            blocks = real.row_blocks(len(sample))
            sample = np.concatenate([layer.signs(sample[block]) for block in blocks])

        cost = sum(rounder.slots.cost for rounder in self.rounders)
        affordable_rounds = _ADDITIONS / len(signals) / cost
        self.most_rounds = min(_MOST_ROUNDS, max(_FEWEST_ROUNDS, affordable_rounds))

    def quantize(self, bits: int) -> _Attempt:
        """The network of this width that changed the fewest decisions.

        Each round decides all the rows, and then repairs those that have ever changed.
        """
        if not 1 <= bits <= MAX_WEIGHT_BITS:
            raise HwmadError(f"weights have 1 to {MAX_WEIGHT_BITS} bits, not {bits}")
        if bits < narrowest_width(self.real):
            raise HwmadError(
                "1-bit weights are all ±1, so every zero of this large sparse network would become "
                "a connection: use 2 bits, which can hold 0"
            )
        layers = [rounder.round(bits) for rounder in self.rounders]
        random = np.random.default_rng(bits)
        to_repair = np.full(len(self.signals), len(self.signals) <= _FEW_ROWS)

        attempts = []
        changed_counts = []
        while True:
            network = Network(tuple(layer.layer() for layer in layers), self.real.readout)
            decisions = network.decide(self.signals)
            changed = differs(decisions, self.real_decisions)
            attempts.append(_Attempt(network, decisions))
            changed_counts.append(int(changed.sum()))
            self.progress(f"{bits}-bit weights: {min(changed_counts):,} rows changed", None)
            if self._should_stop(changed_counts):
                return attempts[np.argmin(changed_counts)]

            to_repair |= changed
            rows = random.permutation(np.flatnonzero(to_repair))[: self.repair_rows]
            layers = repair(layers, self.real, self.signals[rows], random)

    def _should_stop(self, changed_counts: list[int]) -> bool:
        """Whether the rounds, which left this many rows changed, have succeeded or stalled."""
        rounds = len(changed_counts)
        if changed_counts[-1] == 0 or rounds > self.most_rounds:
            return True
        # With few rows left, a round's outcome is mostly luck, and it is worth trying for longer.
        patience = 6 if min(changed_counts) <= 10 else 2
        return rounds - int(np.argmin(changed_counts)) > patience
