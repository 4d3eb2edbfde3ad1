"""Round one layer so that its sums on the given samples move as little as possible.

Weights are rounded one input at a time, and each error is made up for by the weights that are still real, as far as
their inputs are correlated with this one. Thermometer codes and neighbouring pixels are, strongly.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Signals
from hwmad.model.network import Layer

Floats = NDArray[np.float64]

_BLOCK = 512
"""Errors are made up for within blocks of this many inputs, so that time grows only as the layer does."""
_DAMPING = 0.02
_WORK = 2e6
"""How many weights are rounded in the search for the best scales, unless the layer itself has more."""


@dataclass(frozen=True, eq=False)
class LatentLayer:
    """An integer layer in the making: `latent` rounds to its weights, and `centre` holds its sums at `mean`.

    Held this way, a change of a weight leaves the average sum where it was.
    """

    latent: Floats
    centre: Floats
    mean: Floats
    free: NDArray[np.bool_]
    bits: int

    def image(self) -> tuple[Floats, Floats]:
        weights = _nearest(self.latent, self.bits)
        # The sum of the weights is an integer, so it reaches a real threshold when it reaches the next integer.
        return weights, np.floor(self.centre - weights @ self.mean)

    def layer(self) -> Layer:
        weights, biases = self.image()
        # Past this, a bias only says that the unit is a constant.
        return Layer(
            weights.astype(np.int64), biases.clip(-(2**47), 2**47).astype(np.int64), self.bits
        )


class Rounder:
    """Rounds `layer`, whose inputs are like `samples`. Sums that are `compared` with each other share one scale."""

    def __init__(self, layer: Layer, samples: Signals, *, compared: bool) -> None:
        self.layer, self.compared = layer, compared
        self.mean = samples.mean(axis=0)
        self.blocks = [slice(start, start + _BLOCK) for start in range(0, layer.inputs, _BLOCK)]
        self.factors = [_factor(samples[:, block] - self.mean[block]) for block in self.blocks]

    def draft(self, bits: int) -> LatentLayer:
        weights, biases = (
            self.layer.weights.astype(np.float64),
            self.layer.biases.astype(np.float64),
        )
        # A connection that was pruned stays so, where the width has a zero.
        free = (weights != 0) | (bits == 1)
        if (_nearest(weights, bits) == weights).all() and not (
            self.compared and (biases % 1).any()
        ):
            return LatentLayer(
                weights, np.floor(biases) + 0.5 + weights @ self.mean, self.mean, free, bits
            )
        scales = self._scales(weights, bits)
        latent, errors = self._round(scales[:, :, None] * weights, free, bits)
        best, units = self._pooled(errors / scales**2).argmin(axis=0), np.arange(len(weights))
        centre = biases + weights @ self.mean
        centre = scales[best, units] * (centre - centre.max() * self.compared) + 0.5 * self.compared
        return LatentLayer(latent[best, units], centre, self.mean, free, bits)

    def _pooled(self, errors: Floats) -> Floats:
        return (
            np.broadcast_to(errors.sum(axis=1, keepdims=True), errors.shape)
            if self.compared
            else errors
        )

    def _scales(self, weights: Floats, bits: int) -> Floats:
        """For each unit, the scales under which plain rounding does best, of shape (candidates, units)."""
        peaks = np.abs(weights).max(axis=None if self.compared else 1) + np.zeros(len(weights))
        # A unit with no weights to speak of is a constant, whose sign any scale keeps.
        peaks = peaks.clip(1e-100)
        # The fewer the levels, the more it pays to clip the largest weights.
        scales = np.outer(np.geomspace(0.6, 1 + 8 / bits**2, 32), largest_weight(bits) / peaks)
        errors = [
            ((_nearest(s * weights, bits) / s - weights) ** 2).sum(axis=1)
            for s in scales[:, :, None]
        ]
        order = self._pooled(np.array(errors)).argsort(axis=0, kind="stable")
        return np.take_along_axis(scales, order[: max(1, int(_WORK / weights.size))], axis=0)

    def _round(self, scaled: Floats, free: NDArray[np.bool_], bits: int) -> tuple[Floats, Floats]:
        """The values that the weights are rounded from, and the variance of the error that this leaves in each sum."""
        wanted = np.ascontiguousarray(scaled.reshape(-1, scaled.shape[-1]).T)
        movable = np.tile(free.T, len(scaled))
        latent, variance = np.empty_like(wanted), np.zeros(wanted.shape[1])
        for block, factor in zip(self.blocks, self.factors, strict=True):
            errors = np.empty_like(wanted[block])
            for i, column in enumerate(range(block.start, block.start + len(errors))):
                latent[column] = (
                    wanted[column] + factor[i, :i] @ errors[:i] / factor[i, i]
                ) * movable[column]
                errors[i] = wanted[column] - _nearest(latent[column], bits)
            variance += ((factor @ errors) ** 2).sum(axis=0)
        return latent.T.reshape(scaled.shape), variance.reshape(scaled.shape[:2])


def largest_weight(bits: int) -> int:
    """Widths are used symmetrically: 1 bit is ±1, 2 bits are ternary, and 3 bits reach ±3."""
    return max(1, (1 << bits - 1) - 1)


def _nearest(values: NDArray[Any], bits: int) -> Floats:
    if bits == 1:
        return np.where(values >= 0, 1.0, -1.0)
    rounded: Floats = np.rint(values).clip(-largest_weight(bits), largest_weight(bits))
    return rounded


def _factor(centred: Floats) -> Floats:
    """A lower triangular F whose F'F is the covariance, damped. A weight error e adds |F·e|² to the sum's variance."""
    covariance = centred.T @ centred / len(centred) + _DAMPING * np.eye(centred.shape[1])
    return np.ascontiguousarray(np.linalg.cholesky(covariance[::-1, ::-1]).T[::-1, ::-1])
