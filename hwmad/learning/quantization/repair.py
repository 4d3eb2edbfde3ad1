"""Mend the decisions that rounding changed, by more steps of the perceptron rule on the latent weights.

On a changed row, each hidden unit that disagrees with its real twin steps toward it, and the readout steps toward the
real decision. The steps are small, so the weights that were closest to rounding the other way are the ones that move.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Signals
from hwmad.learning.quantization.rounding import Floats, LatentLayer, largest_weight
from hwmad.model.network import Network, sign

_RATE = 0.3
_STEPS = 400
_WORK = 3e9
"""The most additions in one call, unless they would not pay for 20 steps."""


def repair(
    drafts: list[LatentLayer], real: Network, signals: Signals, random: np.random.Generator
) -> list[LatentLayer]:
    """Drafts that decide these rows as `real` does, or else the closest that the steps came."""
    hidden, wanted = [sign(sums) for sums in real.trace(signals)[:-1]], real.decide(signals)
    weights = sum(draft.latent.size for draft in drafts)
    fewest, best, first, streaks = (
        len(signals),
        drafts,
        signals.astype(np.float64),
        np.zeros(len(signals)),
    )
    for _ in range(int(np.clip(_WORK / weights / (len(signals) + 200), 20, _STEPS))):
        inputs, sums = [first], []
        for draft in drafts:
            image, biases = draft.image()
            sums.append(inputs[-1] @ image.T + biases)
            inputs.append(sign(sums[-1]).astype(np.float64))
        readout = _readout_gaps(sums[-1], wanted)
        changed = readout.any(axis=1)
        if changed.sum() <= fewest:
            fewest, best = changed.sum(), drafts
        if not fewest:
            break
        gaps = [_gaps(s[changed], d[changed]) for s, d in zip(sums[:-1], hidden, strict=True)]
        # The more of its inputs are wrong, the less the readout is to blame.
        gaps.append(
            readout[changed]
            / (1 + 3 * sum(np.count_nonzero(gap, axis=1, keepdims=True) for gap in gaps))
        )
        # Steps are uneven, which breaks cycles, and they grow for a row that stays wrong.
        streaks = (streaks + 1) * changed
        rates = _RATE * (1 + streaks[changed, None] / 10).clip(max=8)
        drafts = [
            _stepped(draft, x[changed] - draft.mean, gap * rates * random.random(gap.shape))
            for draft, x, gap in zip(drafts, inputs[:-1], gaps, strict=True)
        ]
    return best


def _gaps(sums: Floats, wanted: Signals) -> Floats:
    """How far, and which way, each sum must move to give the wanted sign."""
    return np.where(sign(sums) == wanted, 0, wanted - sums)


def _readout_gaps(sums: Floats, decisions: NDArray[Any]) -> Floats:
    if decisions.ndim == 2:
        return _gaps(sums, sign(decisions - 0.5))
    rows, rivals, gaps = np.arange(len(sums)), sums.argmax(axis=1), np.zeros_like(sums)
    lead = (sums[rows, rivals] - sums[rows, decisions] + 1) / 2
    gaps[rows, decisions] += lead
    gaps[rows, rivals] -= lead
    return gaps


def _stepped(draft: LatentLayer, x: Floats, gaps: Floats) -> LatentLayer:
    """`w += ρ·d·x`, with ρ sized to close the gap, averaged over a unit's rows."""
    steps = gaps / ((x**2).sum(axis=1, keepdims=True) + 1) / np.count_nonzero(gaps, axis=0).clip(1)
    limit = largest_weight(draft.bits) + 0.5
    latent = (draft.latent + steps.T @ x * draft.free).clip(-limit, limit)
    return replace(draft, latent=latent, centre=draft.centre + steps.sum(axis=0))
