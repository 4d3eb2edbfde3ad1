"""Share whole sums: write each row of weights as a reference row plus a sparser rest.

If a unit's weights are `w = ±r + rest`, then its sum is `±(r·x) + rest·x`. The reference's sum
`r·x` is built once, as a binary number, and each unit that uses it adds only those few bits to the
bits of its own rest.

This pays even for unrelated rows of ±1. Such a row agrees with the reference, or else with its
negative, in at least half of its places, and there its rest is 0. Elsewhere the rest is ±2, which
is still one bit. So one reference halves the bits of a dense binary layer.

References are found by clustering, as in k-means. The distance from a row to a reference is the
number of heap bits in its rest.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

IntMatrix = NDArray[np.int64]

_REFERENCE_BIT_COST = 1.3
"""The cost of a reference's bit, where a rest's costs 1. Rests can share more of their counters."""

_MOST_REFERENCES = 16
_CLUSTERING_ROUNDS = 6

_MOST_VALUES_TRIED = 32
"""`sparsest_shift` tries only this many of the commonest weights."""


@dataclass(frozen=True)
class References:
    """Row j of a layer's weights is `signs[j] * rows[choices[j]]` plus a rest.

    Attributes
    ----------
    rows
        The reference rows. There may be none, and some may be unused.
    choices
        For each unit, the index of its reference.
    signs
        For each unit, 1 if it adds its reference, -1 if it subtracts it, and 0 if it uses none.
    cost
        The heap bits of the whole layer, with those of the references counted a little higher.
    """

    rows: IntMatrix
    choices: IntMatrix
    signs: IntMatrix
    cost: float

    def rests(self, weights: IntMatrix) -> IntMatrix:
        """What is left of each row of `weights` without its reference."""
        if len(self.rows) == 0:
            return weights
        return weights - self.signs[:, None] * self.rows[self.choices]


def digit_counts(weights: IntMatrix) -> NDArray[np.uint8]:
    """How many heap bits each of the `weights` makes, which is its number of `signed_digits`."""
    magnitudes = np.abs(weights)
    # Subtracting the bits of n from those of 3n, place by place, gives the canonical signed digits
    # of 2n. So there is one digit wherever n and 3n differ.
    counts: NDArray[np.uint8] = np.bitwise_count(magnitudes ^ (3 * magnitudes))
    return counts


def sparsest_shift(weights: IntMatrix, price: float = 0) -> IntMatrix:
    """The row that leaves the fewest signed digits when subtracted from every row of `weights`.

    Each of its own digits counts as `price` more. Its entries are chosen one by one, from 0 and
    the commonest weights.
    """
    values, counts = np.unique(weights, return_counts=True)
    commonest = values[np.argsort(-counts, kind="stable")[:_MOST_VALUES_TRIED]]
    candidates = np.concatenate([[0], commonest])

    # Both of these have a row for each candidate. The first has a column for each input.
    digits_left = np.array([digit_counts(weights - value).sum(axis=0) for value in candidates])
    own_cost = price * digit_counts(candidates)[:, None]
    shift: IntMatrix = candidates[(digits_left + own_cost).argmin(axis=0)]
    return shift


def is_too_sparse(connections: int, size: int) -> bool:
    """Whether so few `connections` in a matrix of this `size` leave no use for a reference.

    With most weights 0, a reference adds more digits than it cancels.
    """
    return connections <= size / 4


def find_references(weights: IntMatrix) -> References:
    """Cluster the rows of `weights` around 1, 2, 4 or more references, for as long as that pays."""
    units = len(weights)
    zeros = np.zeros(units, dtype=np.int64)
    plain_cost = float(digit_counts(weights).sum())
    best = References(rows=weights[:0], choices=zeros, signs=zeros, cost=plain_cost)

    if is_too_sparse(int(np.count_nonzero(weights)), weights.size):
        return best

    count = 1
    while count <= min(_MOST_REFERENCES, units // 2):
        evenly_spaced = weights[:: units // count][:count]
        found = _assign(weights, evenly_spaced)
        for _ in range(_CLUSTERING_ROUNDS):
            found = _assign(weights, _centres(weights, found))

        if found.cost >= best.cost:
            break
        best = found
        count *= 2
    return best


def _assign(weights: IntMatrix, rows: IntMatrix) -> References:
    """Give each unit the reference and the sign, or none, that leave it the fewest bits."""
    options = [(0, 0)]  # Each is (choice, sign), and the first uses no reference.
    options += [(choice, sign) for choice in range(len(rows)) for sign in (1, -1)]

    # A unit that uses a reference has the bits of the reference's sum on its heap too.
    sum_widths = np.ceil(np.log2(np.abs(rows).sum(axis=1) + 1))
    option_costs = []
    for choice, sign in options:
        rest_bits = digit_counts(weights - sign * rows[choice]).sum(axis=1)
        option_costs.append(rest_bits + abs(sign) * sum_widths[choice])
    costs = np.array(option_costs)
    choices, signs = np.array(options)[costs.argmin(axis=0)].T

    used = np.unique(choices[signs != 0])
    reference_bits = digit_counts(rows[used]).sum()
    cost = float(costs.min(axis=0).sum() + _REFERENCE_BIT_COST * reference_bits)
    return References(rows=rows, choices=choices, signs=signs, cost=cost)


def _centres(weights: IntMatrix, found: References) -> IntMatrix:
    """Move each reference to the row that best suits the units which chose it."""
    centres = []
    for choice, reference in enumerate(found.rows):
        members = weights[(found.choices == choice) & (found.signs != 0)]
        if len(members) < 2:
            # Unrelated rows only gain from a reference that is fitted to many, so try them all.
            members = weights

        # Negate the rows that are nearer to the reference's negative.
        signs = np.where(members @ reference >= 0, 1, -1)
        centres.append(sparsest_shift(members * signs[:, None], _REFERENCE_BIT_COST))
    return np.array(centres)
