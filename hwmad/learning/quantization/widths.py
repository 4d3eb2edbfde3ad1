"""A whole network at a given width, or at the narrowest that keeps its decisions."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Signals
from hwmad.errors import HwmadError
from hwmad.learning.quantization.repair import repair
from hwmad.learning.quantization.rounding import Rounder
from hwmad.learning.rules.task import decide_all, differs
from hwmad.model.network import MAX_WEIGHT_BITS, Network, sign
from hwmad.progress import Progress, silent

_SAMPLE = 4096
"""The rows that the inputs' correlations are taken from, and the most that are repaired at once."""
_ROUNDS = 16
_WORK = 2e11
"""The additions that the rounds of one width may spend on looking at the rows, unless three rounds take more."""


def check_tolerance(points: float) -> None:
    if not 0 <= points <= 100:
        raise HwmadError(f"the tolerance is in points of accuracy, from 0 to 100, not {points:g}")


def within(
    tolerance: float, real: NDArray[Any], integer: NDArray[Any], labels: NDArray[Any] | None
) -> bool:
    """Whether the integer decisions lose at most `tolerance` points of accuracy. At 0, no decision may change.

    Where there are no labels, the real decisions stand in for them.
    """
    truth = real if labels is None or not tolerance else labels
    lost = int(differs(integer, truth).sum()) - int(differs(real, truth).sum())
    return 100 * lost <= tolerance * len(real) + 1e-9


def quantize_network(
    real: Network,
    signals: Signals,
    *,
    weight_bits: int | None = None,
    tolerance: float = 0.0,
    labels: NDArray[Any] | None = None,
    progress: Progress = silent,
) -> Network:
    """`real` with weights of `weight_bits`, or else of the narrowest width found that is `within` the tolerance."""
    check_tolerance(tolerance)
    quantizer = _Quantizer(real, signals, progress)
    if weight_bits is not None:
        return quantizer.at(weight_bits)[0]
    at = cache(quantizer.at)
    widths = range(1, MAX_WEIGHT_BITS)
    found = bisect_left(
        widths, True, key=lambda bits: within(tolerance, quantizer.wanted, at(bits)[1], labels)
    )
    return at(found + 1)[0]


def by_width(
    real: Network, signals: Signals, widths: Iterable[int] = range(1, 9)
) -> dict[int, Network]:
    """`real` rounded and repaired at each of the widths."""
    quantizer = _Quantizer(real, signals, silent)
    return {bits: quantizer.at(bits)[0] for bits in widths}


class _Quantizer:
    def __init__(self, real: Network, signals: Signals, progress: Progress) -> None:
        self.real, self.signals, self.progress = real, signals, progress
        self.wanted = decide_all(real, signals)
        self.rounds = min(
            _ROUNDS, max(3, _WORK / len(signals) / sum(layer.weights.size for layer in real.layers))
        )
        sample = signals[np.random.default_rng(0).permutation(len(signals))[:_SAMPLE]]
        inputs = [sample, *map(sign, real.trace(sample)[:-1])]
        self.rounders = [
            Rounder(layer, x, compared=real.readout == "argmax" and index == len(inputs) - 1)
            for index, (layer, x) in enumerate(zip(real.layers, inputs, strict=True))
        ]

    def at(self, bits: int) -> tuple[Network, NDArray[np.int64]]:
        """The network of this width that changed the fewest decisions, and its decisions.

        Each round repairs the rows that have changed so far, and then looks at all of them again.
        """
        if not 1 <= bits <= MAX_WEIGHT_BITS:
            raise HwmadError(f"weights have 1 to {MAX_WEIGHT_BITS} bits, not {bits}")
        drafts, random = (
            [rounder.draft(bits) for rounder in self.rounders],
            np.random.default_rng(bits),
        )
        watched = np.full(len(self.signals), len(self.signals) <= _SAMPLE // 4)
        rounds: list[tuple[int, Network, NDArray[np.int64]]] = []
        while True:
            network = Network(tuple(draft.layer() for draft in drafts), self.real.readout)
            decisions = decide_all(network, self.signals)
            changed = differs(decisions, self.wanted)
            rounds.append((int(changed.sum()), network, decisions))
            counts = [count for count, *_ in rounds]
            self.progress(f"{bits}-bit weights: {min(counts):,} rows changed", None)
            # With few rows left, a round's outcome is mostly luck, and it is worth waiting for.
            patience = 6 if min(counts) <= 10 else 2
            if (
                not counts[-1]
                or len(rounds) > self.rounds
                or len(rounds) - np.argmin(counts) > patience
            ):
                return rounds[np.argmin(counts)][1:]
            watched |= changed
            rows = random.permutation(np.flatnonzero(watched))[:_SAMPLE]
            drafts = repair(drafts, self.real, self.signals[rows], random)
