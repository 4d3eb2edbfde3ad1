"""Quantize a whole network: at a given width, or at the narrowest that keeps its decisions."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div, signed_width
from hwmad.data.encoding import Codes, Signals
from hwmad.errors import HwmadError
from hwmad.learning.quantization.analog import ScaledInputs, Scaler
from hwmad.learning.quantization.repair import forward, repair
from hwmad.learning.quantization.rounding import LatentLayer, Rounder
from hwmad.learning.quantization.slots import is_large_and_sparse
from hwmad.learning.quantization.ties import find_ties
from hwmad.learning.record import record_of, with_record
from hwmad.learning.rules.task import differs
from hwmad.model.analog import Reading, layer_of_cuts
from hwmad.model.layer import MAX_WEIGHT_BITS, Layer
from hwmad.model.model import Model
from hwmad.model.network import Network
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


def real_model(model: Model) -> Model:
    """What to quantize `model` from: its real network, or else its integer one as reals.

    If all the cuts of an integer model are Adalines on the fields' values, they become its first
    layer, so that their weights are narrowed too.
    """
    if model.real is not None:
        return replace(model, integer=None)
    layers = [
        Layer(layer.connections.astype(np.float64), layer.biases) for layer in model.hardware.layers
    ]
    analog: tuple[Reading, ...] = ()
    if found := layer_of_cuts(model.encoding):
        analog, first = found
        layers.insert(0, first)
    real = Network(tuple(layers), model.hardware.readout)
    return replace(model, integer=None, real=real, analog=analog)


def widest_weights(model: Model) -> int:
    """The bits of a weight in the integer layer of `model` that has most.

    Cuts count as a layer if they are all Adalines. A weight on an analog input counts without its
    input's power of two.
    """
    widths = [layer.weight_bits or 0 for layer in model.hardware.layers]
    recorded = record_of(model).get("analog_bits", 0)
    if model.real and model.analog and recorded in range(1, MAX_WEIGHT_BITS + 1):
        later_layers = len(model.real.layers) - 1
        return max([int(recorded), *widths[len(widths) - later_layers :]])
    if found := layer_of_cuts(model.encoding):
        weights = found[1].connections
        is_bipolar = weights.nnz == np.prod(weights.shape) and abs(weights).max() == 1
        widths.append(1 if is_bipolar else signed_width(int(weights.min()), int(weights.max())))
    return max(widths)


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


def quantize_model(
    model: Model,
    codes: Codes,
    *,
    weight_bits: int | None = None,
    tolerance: float = 0.0,
    labels: NDArray[Any] | None = None,
    progress: Progress = silent,
) -> Model:
    """The model with an integer network that decides as nearly as it can like its `real_model`.

    Parameters
    ----------
    model
        The model to quantize.
    codes
        The rows on which its decisions should be kept.
    weight_bits
        The width of the weights, or None for the narrowest that is found within the tolerance.
    tolerance, labels
        As for `within_tolerance`.
    progress
        Told how each width is doing.
    """
    check_tolerance(tolerance)
    quantizer = _Quantizer(real_model(model), codes, progress)
    if weight_bits is not None:
        return quantizer.finish(quantizer.quantize(weight_bits))

    quantize = cache(quantizer.quantize)

    def is_wide_enough(bits: int) -> bool:
        decisions = quantize(bits).decisions
        return within_tolerance(tolerance, quantizer.real_decisions, decisions, labels)

    # Bisect for the first width that is enough. The widest is left untested, as the last resort.
    widths = range(narrowest_width(quantizer.real), MAX_WEIGHT_BITS + 1)
    index = bisect_left(widths[:-1], True, key=is_wide_enough)
    return quantizer.finish(quantize(widths[index]))


def by_width(model: Model, codes: Codes, widths: Iterable[int]) -> dict[int, Model]:
    """The `model` rounded to each of `widths`, and repaired on the rows `codes`."""
    quantizer = _Quantizer(real_model(model), codes, silent)
    return {bits: quantizer.finish(quantizer.quantize(bits)) for bits in widths}


class _Attempt(NamedTuple):
    """An integer network, its decision on every row, and any analog inputs that it reads."""

    network: Network
    decisions: NDArray[np.int64]
    scaled: ScaledInputs | None


class _Quantizer:
    """Quantizes a model of real weights to any width, and keeps what the widths have in common."""

    def __init__(self, model: Model, codes: Codes, progress: Progress) -> None:
        self.model = model
        self.real = real = model.network
        self.codes = codes
        self.progress = progress
        self.real_decisions = np.concatenate([real.decide(x) for x in model.batches(codes)])
        self.ties = find_ties(real)

        sample_rows = self.repair_rows = _SAMPLE_ROWS
        if any(map(is_large_and_sparse, real.layers)):
            sample_rows = min(_SAMPLE_ROWS, ceil_div(_SAMPLE_SIGNALS, max(real.shape)))
            self.repair_rows = min(_SAMPLE_ROWS, ceil_div(_REPAIR_SUMS, max(real.shape)))
        self.sample = np.random.default_rng(0).permutation(len(codes))[:sample_rows]

        self.later_rounders = []
        signals = self._real_inputs(self.sample)
        for index, (before, layer) in enumerate(pairwise(real.layers), start=1):
            blocks = real.row_blocks(len(signals))
            signals = np.concatenate([before.signs(signals[block]) for block in blocks])
            self.later_rounders.append(self._rounder(index, layer, signals))

    def _real_inputs(self, rows: NDArray[np.intp] | slice) -> NDArray[Any]:
        return np.concatenate(list(self.model.batches(self.codes[rows])))

    def _rounder(self, index: int, layer: Layer, samples: NDArray[Any]) -> Rounder:
        is_argmax = self.real.readout == "argmax" and index == len(self.real.layers) - 1
        return Rounder(layer, samples, is_argmax=is_argmax, ties=self.ties[index])

    @cached_property
    def _scaler(self) -> Scaler:
        return Scaler(self.model.encoding.fields, self.model.analog, self.real, self.codes)

    @cached_property
    def _on_cuts(self) -> tuple[Signals, Rounder]:
        """With no analog inputs, the first layer's inputs and rounder are the same at any width."""
        signals = self._real_inputs(slice(None))
        return signals, self._rounder(0, self.real.layers[0], signals[self.sample])

    def _round_first(self, bits: int) -> tuple[LatentLayer, NDArray[Any], ScaledInputs | None]:
        """The first layer rounded, its inputs on every row, and how any analog ones are made."""
        if not self.model.analog:
            signals, rounder = self._on_cuts
            return rounder.round(bits), signals, None
        scaled, layer = self._scaler.scale(bits, self.codes[self.sample])
        values = scaled.values(self.codes)
        return self._rounder(0, layer, values[self.sample]).round(scaled.bits), values, scaled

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
        first, inputs, scaled = self._round_first(bits)
        layers = [first, *(rounder.round(bits) for rounder in self.later_rounders)]
        random = np.random.default_rng(bits)
        to_repair = np.full(len(inputs), len(inputs) <= _FEW_ROWS)
        affordable_rounds = _ADDITIONS / len(inputs) / sum(layer.slots.cost for layer in layers)
        most_rounds = min(_MOST_ROUNDS, max(_FEWEST_ROUNDS, affordable_rounds))

        attempts = []
        changed_counts = []
        while True:
            network = Network(tuple(layer.layer() for layer in layers), self.real.readout)
            decisions = self._decide(network, layers, inputs)
            changed = differs(decisions, self.real_decisions)
            attempts.append(_Attempt(network, decisions, scaled))
            changed_counts.append(int(changed.sum()))
            self.progress(f"{bits}-bit weights: {min(changed_counts):,} rows changed", None)
            if _should_stop(changed_counts, most_rounds):
                return attempts[np.argmin(changed_counts)]

            to_repair |= changed
            rows = random.permutation(np.flatnonzero(to_repair))[: self.repair_rows]
            layers = repair(layers, inputs[rows], self.real, self._real_inputs(rows), random)

    def _decide(
        self, network: Network, layers: list[LatentLayer], inputs: NDArray[Any]
    ) -> NDArray[np.int64]:
        """The decisions of an integer `network`, which is its latent `layers` rounded."""
        if not self.model.analog and not any(ties.exist for ties in self.ties):
            return network.decide(inputs)
        # An integer layer takes only ±1 inputs, and computes a tied sum once for each unit.
        blocks = (inputs[block].astype(np.float64) for block in network.row_blocks(len(inputs)))
        return np.concatenate([network.read_out(forward(layers, x)[1][-1]) for x in blocks])

    def finish(self, attempt: _Attempt) -> Model:
        """The model with the network of an `attempt`."""
        if attempt.scaled is None:
            return replace(self.model, integer=attempt.network)
        encoding, integer = attempt.scaled.on_signals(attempt.network)
        model = replace(self.model, encoding=encoding, integer=integer)
        return with_record(model, {"analog_bits": attempt.scaled.bits})


def _should_stop(changed_counts: list[int], most_rounds: float) -> bool:
    """Whether the rounds, which left this many rows changed, have succeeded or stalled."""
    rounds = len(changed_counts)
    if changed_counts[-1] == 0 or rounds > most_rounds:
        return True
    # With few rows left, a round's outcome is mostly luck, and it is worth trying for longer.
    patience = 6 if min(changed_counts) <= 10 else 2
    return rounds - int(np.argmin(changed_counts)) > patience
