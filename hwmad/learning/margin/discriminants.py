"""Short sums of fields with small integer weights, which follow a target by least squares.

With two classes that is Fisher's linear discriminant, on a few fields. All the work is done on the
fields' covariances, so it takes no longer for more rows.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hwmad.data.encoding import MAX_FIELD_BITS, Field
from hwmad.data.sums import Sum, Term, sum_bounds
from hwmad.learning.margin.kernel_types import Array

_MOST_TERMS = 4
_BEAM = 6
"""So many of the best sets of fields are each tried with one more field."""
_RIDGE = 1e-4
"""This share of its variance is added to each field's, so that equal columns are no singularity."""
_STEPS_PER_DEVIATION = 2 ** np.linspace(2, 3, 8, endpoint=False)
"""A sum counts in steps of a quarter to an eighth of its standard deviation. Lower bits go."""
_MAGNITUDES = ((1,), (2, 3), (4, 5, 6, 7))
"""Sets of weights, from cheap to exact. Each spans an octave, and a shift supplies the rest."""
_LARGEST_WEIGHT = 32


class Moments(NamedTuple):
    """The fields' `covariances` with each other, and `with_target`, each one's with the target."""

    covariances: Array
    with_target: Array

    @classmethod
    def of(cls, values: Array, weights: Array, targets: Array) -> "Moments":
        """The moments of some rows of `values` and `targets`, which count by their `weights`."""
        shares = weights / weights.sum()
        centred = values - shares @ values
        weighted = centred.T * shares
        covariances = weighted @ centred
        ridge = _RIDGE * covariances.diagonal() + 1e-9
        return cls(covariances + np.diag(ridge), weighted @ targets)

    def among(self, subsets: Array) -> "Moments":
        """The moments of each of some `subsets` of the fields, which lie along the last axis."""
        covariances = self.covariances[subsets[..., :, None], subsets[..., None, :]]
        return Moments(covariances, self.with_target[subsets])

    def best_weights(self) -> Array:
        """The real weights that have the least squared error."""
        return np.asarray(np.linalg.solve(self.covariances, self.with_target[..., None])[..., 0])

    def variance(self, weights: Array) -> Array:
        """The variance of the sum with these `weights`."""
        return np.asarray(np.einsum("...i,...ij,...j", weights, self.covariances, weights))

    def explained(self, weights: Array) -> Array:
        """How much of the target's variance the best multiple of that sum explains."""
        return np.asarray(
            (weights * self.with_target).sum(-1) ** 2 / (self.variance(weights) + 1e-30)
        )


def short_sums(moments: Moments, indices: Array, fields: Sequence[Field]) -> set[Sum]:
    """Propose sums of two to four fields, each in a few roundings.

    Parameters
    ----------
    moments
        Those of the fields that may be read.
    indices
        The index of each of those among the `fields`.
    fields
        All the fields.
    """
    sums = set()
    for subset in _best_subsets(moments):
        read = indices[subset]
        widths = np.array([fields[index].width for index in read])
        for magnitudes in _MAGNITUDES:
            weights, shifts = _rounded(moments.among(subset), widths, magnitudes)
            terms = map(Term, read.tolist(), weights.tolist(), shifts.tolist())
            sums.add(_in_lowest_terms([term for term in terms if term.weight]))
    return {terms for terms in sums if len(terms) > 1 and _fits_a_field(terms, fields)}


def _fits_a_field(terms: Sum, fields: Sequence[Field]) -> bool:
    """Whether a model can hold the sum. Fields with wild outliers may make it too wide."""
    return max(map(abs, sum_bounds(terms, fields))) < 1 << (MAX_FIELD_BITS - 2)


def _best_subsets(moments: Moments) -> Iterator[Array]:
    """The best pair of fields, and then the best three and four that a beam search finds.

    All pairs are tried, since two channels may each say nothing while their difference says all.
    """
    count = len(moments.with_target)
    beam = np.arange(count)[:, None]
    for _ in range(1, min(_MOST_TERMS, count)):
        is_new = (beam[:, :, None] != np.arange(count)).all(axis=1)
        old, added = np.nonzero(is_new)
        subsets = np.unique(np.sort(np.column_stack([beam[old], added])), axis=0)

        among = moments.among(subsets)
        explained = (among.best_weights() * among.with_target).sum(axis=1)
        beam = subsets[np.argsort(-explained, kind="stable")[:_BEAM]]
        yield beam[0]


def _rounded(moments: Moments, widths: Array, magnitudes: Sequence[int]) -> tuple[Array, Array]:
    """The weights from `magnitudes`, and the shifts, that best stand for the real weights."""
    real = moments.best_weights()
    deviation = math.sqrt(moments.variance(real)) + 1e-30
    # Each row is one scale for the whole sum. A code's weight should be `weight / 2**shift`.
    scales = magnitudes[0] * _STEPS_PER_DEVIATION / deviation
    wanted = np.abs(real) * scales[:, None] + 1e-30

    # For each magnitude, this is the shift that would be exact. The nearest to a whole one wins.
    exact_shifts = np.log2(np.array(magnitudes) / wanted[..., None])
    choices = np.abs(exact_shifts - np.rint(exact_shifts)).argmin(axis=-1, keepdims=True)
    shifts = np.rint(np.take_along_axis(exact_shifts, choices, axis=-1)[..., 0])
    weights = np.array(magnitudes)[choices[..., 0]]

    # A field with few bits has none to drop, and needs a larger weight. A faint one is left out.
    weights = np.minimum(weights * 2.0 ** np.maximum(0, -shifts), _LARGEST_WEIGHT)
    weights = np.where(shifts < widths, weights * np.sign(real), 0)
    shifts = np.clip(shifts, 0, widths - 1)
    best = moments.explained(weights / 2.0**shifts).argmax()
    return weights[best].astype(np.int64), shifts[best].astype(np.int64)


def _in_lowest_terms(terms: Sequence[Term]) -> Sum:
    """The same sum with no common factor, and with a first weight above 0."""
    factor = math.gcd(*(term.weight for term in terms))
    if terms and terms[0].weight < 0:
        factor = -factor
    return tuple(term._replace(weight=term.weight // factor) for term in terms)
