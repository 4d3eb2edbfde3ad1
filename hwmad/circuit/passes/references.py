"""Share whole sums: write each row of weights as a common reference row, or its negative, plus a sparser rest.

Two rows of ±1 differ in half of their places at most, so one reference halves the bits of a dense binary layer.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

IntMatrix = NDArray[np.int64]

_REFERENCE_WEIGHT = 1.3
"""A reference's own bits cost more than a rest's, which have other rests to share counters with."""
_MOST_REFERENCES = 16
_MOST_VALUES = 32
_ROUNDS = 6


@dataclass(frozen=True)
class References:
    """Row j is `signs[j] * rows[choices[j]]` plus a rest. A sign of 0 means that it uses no reference."""

    rows: IntMatrix
    choices: IntMatrix
    signs: IntMatrix
    cost: float

    def rests(self, weights: IntMatrix) -> IntMatrix:
        return (
            weights - self.signs[:, None] * self.rows[self.choices] if len(self.rows) else weights
        )


def digit_counts(weights: IntMatrix) -> NDArray[np.uint8]:
    """How many heap bits each weight makes."""
    magnitudes = np.abs(weights)
    counts: NDArray[np.uint8] = np.bitwise_count(magnitudes ^ 3 * magnitudes)
    return counts


def sparsest_shift(weights: IntMatrix, price: float = 0) -> IntMatrix:
    """For each column, the value to subtract that leaves the fewest digits, when its own cost `price` each."""
    values, counts = np.unique(weights, return_counts=True)
    common = values[np.argsort(-counts, kind="stable")[:_MOST_VALUES]]
    candidates = np.concatenate([[0], common])
    costs = np.array([digit_counts(weights - value).sum(axis=0) for value in candidates])
    shift: IntMatrix = candidates[
        (costs + price * digit_counts(candidates)[:, None]).argmin(axis=0)
    ]
    return shift


def find_references(weights: IntMatrix) -> References:
    """Cluster the rows around ever more references, while that pays."""
    nothing = np.zeros(len(weights), dtype=np.int64)
    best = References(weights[:0], nothing, nothing, float(digit_counts(weights).sum()))
    # With most weights 0, a reference adds more digits than it cancels.
    count = 1 if np.count_nonzero(weights) > weights.size / 4 else _MOST_REFERENCES + 1
    while count <= min(_MOST_REFERENCES, len(weights) // 2):
        found = _assign(weights, weights[:: len(weights) // count][:count])
        for _ in range(_ROUNDS):
            found = _assign(weights, _centres(weights, found))
        if found.cost >= best.cost:
            break
        best, count = found, count * 2
    return best


def _assign(weights: IntMatrix, rows: IntMatrix) -> References:
    options = [(0, 0), *((choice, sign) for choice in range(len(rows)) for sign in (1, -1))]
    widths = np.ceil(np.log2(np.abs(rows).sum(axis=1) + 1))
    costs = np.array(
        [
            digit_counts(weights - sign * rows[choice]).sum(axis=1) + abs(sign) * widths[choice]
            for choice, sign in options
        ]
    )
    choices, signs = np.array(options)[costs.argmin(axis=0)].T
    own = digit_counts(rows[np.unique(choices[signs != 0])]).sum()
    return References(
        rows, choices, signs, float(costs.min(axis=0).sum() + _REFERENCE_WEIGHT * own)
    )


def _centres(weights: IntMatrix, found: References) -> IntMatrix:
    centres = []
    for choice, row in enumerate(found.rows):
        members = (found.choices == choice) & (found.signs != 0)
        if (
            members.sum() < 2
        ):  # Unrelated rows only gain from a reference together, so let it try them all.
            members = np.ones(len(weights), dtype=bool)
        facing = np.where(weights[members] @ row >= 0, 1, -1)
        centres.append(sparsest_shift(weights[members] * facing[:, None], _REFERENCE_WEIGHT))
    return np.array(centres)
