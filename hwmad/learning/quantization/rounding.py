"""Round one layer so that its sums on the given samples move as little as possible.

The method is error feedback in the style of GPTQ. Weights are rounded one input at a time, and the
weights still to be rounded make up for each error, as far as their inputs are correlated with that
one. Thermometer codes and neighbouring pixels are strongly correlated.

A large sparse layer is only scaled and rounded, since the covariance of its inputs would take far
longer than all the rest.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.learning.quantization.slots import Floats, Slots
from hwmad.learning.quantization.ties import Ties
from hwmad.model.layer import MAX_BIAS, Layer

_BLOCK_INPUTS = 512
"""Errors are fed back only within blocks of this size, so that time is linear in the layer's."""
_DAMPING = 0.02
"""This share of a typical variance is added to each, so that there is always a Cholesky factor."""
_SCALES = 32
"""The number of scales that are considered for each unit."""
_ROUNDED_WEIGHTS = 2e6
"""How many weights are rounded in the search for the best scales, unless the layer has more."""
_LARGEST_BIAS = MAX_BIAS // 2
"""A unit with a larger bias is a constant, and stays one when its bias is clipped to this."""


@dataclass(frozen=True, eq=False)
class LatentLayer:
    """An integer layer, held as real numbers so that it can take small steps.

    In place of its bias, each unit holds its sum on the mean input. A change of a weight then
    leaves the unit's average sum where it was. Tied weights are held once, so apart from
    `mean_sum`, a unit or an input here is a run of them.

    Attributes
    ----------
    latent
        The real values that round to the weights, of shape (units, slots).
    slots
        Which input each of those belongs to.
    ties
        The runs of units and of inputs.
    mean_sum
        Each unit's sum on `mean_input`, bias included.
    mean_input
        The mean of the layer's inputs.
    input_variance
        The typical variance of an input, and at least 1, which is that of a ±1 signal.
    connected
        Which weights may be other than zero.
    bits
        The width of the weights.
    """

    latent: Floats
    slots: Slots
    ties: Ties
    mean_sum: Floats
    mean_input: Floats
    input_variance: float
    connected: NDArray[np.bool_]
    bits: int

    def rounded(self) -> tuple[Any, Floats]:
        """The matrix of weights, and the biases, as whole numbers in floating point."""
        weights = self.slots.matrix(_nearest(self.latent, self.bits))
        # w·x is an integer, so rounding the bias down never changes whether w·x + b >= 0.
        biases = np.floor(self.mean_sum - self.ties.units.repeated(weights @ self.mean_input))
        return weights, biases

    def sums(self, x: Floats) -> Floats:
        """Each unit's sum with rounded weights, where `x` has the total of each run of inputs."""
        weights, biases = self.rounded()
        sums: Floats = self.ties.units.repeated(x @ weights.T) + biases
        return sums

    def layer(self) -> Layer:
        """The integer layer."""
        weights, biases = self.rounded()
        return Layer(
            weights=self.ties.whole(weights.astype(np.int64)),
            biases=biases.clip(-_LARGEST_BIAS, _LARGEST_BIAS).astype(np.int64),
            weight_bits=self.bits,
        )


class Rounder:
    """Rounds one layer to any width.

    A sign does not depend on the scale of its sum, so each unit is first scaled to suit the width.

    Parameters
    ----------
    layer
        The real layer.
    samples
        Typical inputs of the layer, which give their mean and their covariance.
    is_argmax
        Whether an argmax compares the layer's sums. If so, all its units must share one scale.
    ties
        The weights that must stay equal, if any.
    """

    def __init__(
        self, layer: Layer, samples: NDArray[Any], *, is_argmax: bool, ties: Ties | None = None
    ) -> None:
        self._biases = layer.biases.astype(np.float64)
        self._is_argmax = is_argmax
        self.ties = ties or Ties.none(layer)
        layer = self.ties.distinct(layer)
        samples = self.ties.inputs.totals(samples)
        self._mean = samples.mean(axis=0)
        mean_squares = np.einsum("ri,ri->i", samples, samples, dtype=np.float64) / len(samples)
        self._variance = max(1.0, float((mean_squares - self._mean**2).mean()))
        self.slots, self._weights = Slots.of(layer)
        self._feeds_back = self.slots.sources is None
        starts = range(0, layer.inputs, _BLOCK_INPUTS) if self._feeds_back else ()
        self._blocks = [slice(start, start + _BLOCK_INPUTS) for start in starts]
        self._factors = [
            _covariance_factor(samples[:, block] - self._mean[block], _DAMPING * self._variance)
            for block in self._blocks
        ]

    def round(self, bits: int) -> LatentLayer:
        """The layer with weights of `bits` bits."""
        weights = self._weights
        mean_products = self.ties.units.repeated(self.slots.matrix(weights) @ self._mean)
        biases = self._biases
        # A pruned connection stays pruned, except at 1 bit, which has no zero.
        connected = (weights != 0) | (bits == 1)

        fractions_matter = self._is_argmax and (biases % 1).any()
        if fits(weights, bits) and not fractions_matter:
            latent = weights
            # The half keeps floating-point error from changing a bias when it is rounded down.
            mean_sum = np.floor(biases) + 0.5 + mean_products
        else:
            latent, scale = self._round_at_best_scale(weights, connected, bits)
            scale = self.ties.units.repeated(scale)
            mean_sum = biases + mean_products
            if self._is_argmax:
                # Only differences matter, so the sums are shifted to keep the biases small. The
                # half makes each bias round to the nearest integer, rather than down.
                mean_sum = scale * (mean_sum - mean_sum.max()) + 0.5
            else:
                mean_sum = scale * mean_sum

        return LatentLayer(
            latent=latent,
            slots=self.slots,
            ties=self.ties,
            mean_sum=mean_sum,
            mean_input=self._mean,
            input_variance=self._variance,
            connected=connected,
            bits=bits,
        )

    def _round_at_best_scale(
        self, weights: Floats, connected: NDArray[np.bool_], bits: int
    ) -> tuple[Floats, Floats]:
        """For each unit, the latent weights and the scale that leave the least error in its sum."""
        scales = self._promising_scales(weights, bits)
        if not self._feeds_back:
            return scales[0, :, None] * weights, scales[0]

        latent, variances = self._feed_back_errors(scales[:, :, None] * weights, connected, bits)
        best = self._shared_if_argmax(variances / scales**2).argmin(axis=0)
        units = np.arange(len(weights))
        return latent[best, units], scales[best, units]

    def _shared_if_argmax(self, errors: Floats) -> Floats:
        """Errors of shape (scales, units). Under an argmax, each unit gets the total of all."""
        if self._is_argmax:
            return np.broadcast_to(errors.sum(axis=1, keepdims=True), errors.shape)
        return errors

    def _promising_scales(self, weights: Floats, bits: int) -> Floats:
        """The scales under which plain rounding does best, of shape (scales, units)."""
        peaks = np.abs(weights).max(axis=1)
        if self._is_argmax:
            peaks = np.full_like(peaks, peaks.max())
        # A unit whose weights are all but zero is a constant, and any scale keeps its sign.
        peaks = peaks.clip(1e-100)

        # A factor of 1 puts the largest weight on the largest level. The fewer the levels, the more
        # it pays to go beyond that, and clip the largest weights.
        factors = np.geomspace(0.6, 1 + 8 / bits**2, _SCALES)
        scales = np.outer(factors, largest_weight(bits) / peaks)

        errors = [
            ((_nearest(scale * weights, bits) / scale - weights) ** 2).sum(axis=1)
            for scale in scales[:, :, None]
        ]
        best_first = self._shared_if_argmax(np.array(errors)).argsort(axis=0, kind="stable")
        affordable = max(1, int(_ROUNDED_WEIGHTS / weights.size))
        return np.take_along_axis(scales, best_first[:affordable], axis=0)

    def _feed_back_errors(
        self, scaled: Floats, connected: NDArray[np.bool_], bits: int
    ) -> tuple[Floats, Floats]:
        """Round weights of shape (scales, units, inputs), one input after another.

        Returns the latent weights, and the variance of the error that is left in each sum.
        """
        scales, units, inputs = scaled.shape
        # From here on, there is a row for each input, and a column for each scale of each unit.
        ideal = np.ascontiguousarray(scaled.reshape(-1, inputs).T)
        movable = np.tile(connected.T, scales)
        latent = np.empty_like(ideal)
        variances = np.zeros(scales * units)

        for block, factor in zip(self._blocks, self._factors, strict=True):
            errors = np.empty_like(ideal[block])
            for i in range(len(errors)):
                row = block.start + i
                # The variance is |factor @ errors|², and the factor is lower triangular. So term i
                # depends only on the errors so far and on this one, which can cancel them.
                correction = (factor[i, :i] @ errors[:i]) / factor[i, i]
                latent[row] = (ideal[row] + correction) * movable[row]
                errors[i] = ideal[row] - _nearest(latent[row], bits)
            variances += ((factor @ errors) ** 2).sum(axis=0)
        return latent.T.reshape(scaled.shape), variances.reshape(scales, units)


def largest_weight(bits: int) -> int:
    """The largest weight of `bits` bits. Ranges are symmetric: ±1, then -1 to 1, then -3 to 3."""
    return max(1, (1 << (bits - 1)) - 1)


def fits(weights: NDArray[Any], bits: int) -> bool:
    """Whether `bits` bits hold the `weights` as they are."""
    return bool((_nearest(weights, bits) == weights).all())


def _nearest(values: NDArray[Any], bits: int) -> Floats:
    """The nearest weights that `bits` bits can hold."""
    if bits == 1:
        return np.where(values >= 0, 1.0, -1.0)
    rounded: Floats = np.rint(values).clip(-largest_weight(bits), largest_weight(bits))
    return rounded


def _covariance_factor(centred: Floats, damping: float) -> Floats:
    """A lower triangular F for which FᵀF is the damped covariance of the `centred` inputs.

    An error e in a unit's weights then causes an error of variance |F·e|² in its sum.
    """
    covariance = centred.T @ centred / len(centred) + damping * np.eye(centred.shape[1])
    # Cholesky's factor L gives L·Lᵀ. Reversing the inputs before and after gives FᵀF instead.
    reversed_factor = np.linalg.cholesky(covariance[::-1, ::-1])
    return np.ascontiguousarray(reversed_factor.T[::-1, ::-1])
