"""One network in training. Between rounds of the kernel's steps it regrows, thins and prunes itself."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hwmad.learning.margin.kernel import (
    BATCH,
    HYSTERESIS,
    LANES,
    RUN,
    RUNS,
    Array,
    Feed,
    Pace,
    Pool,
    run_steps,
)
from hwmad.learning.margin.samples import Samples
from hwmad.model.network import Layer, Network

PRUNED = 0.6
"""The share of the rounds after which the spare units and cuts are gone."""
_CANDIDATES = 24
_NOISE = 1 << 14


@dataclass(frozen=True)
class Recipe:
    """What to train, and how.

    `magnitudes` lists, for each hidden layer and then the readout, the sizes that a weight may have, or is None
    for real weights. `connections` counts the readout's. The cuts that are kept may cost `cut_cells` in all.
    Training starts with `spare_units` times the hidden units. The layers numbered in `dense` ignore `fan_in`.
    """

    hidden: tuple[int, ...]
    fan_in: int
    magnitudes: tuple[tuple[int, ...], ...] | None
    connections: int
    cut_cells: float = np.inf
    margin: float = 1.0
    window: float = 0.4
    noise: float = 0.0
    spare_units: float = 1.5
    dense: tuple[int, ...] = ()


@dataclass
class _Layer:
    latent: Array
    image: Array
    biases: Array
    offsets: Array
    usage: Array
    means: Array

    def worth(self) -> Array:
        """How much depends on each input."""
        worth: Array = (self.latent**2 * (0.1 + (self.image != 0))).sum(axis=0) * (
            1.001 - self.means**2
        ) ** 0.2
        return worth

    def keep_units(self, kept: Array) -> None:
        self.latent, self.image = self.latent[kept], self.image[kept]
        self.biases, self.offsets, self.usage = (
            self.biases[kept],
            self.offsets[kept],
            self.usage[kept],
        )

    def keep_inputs(self, kept: Array) -> None:
        self.latent, self.image, self.means = (
            self.latent[:, kept],
            self.image[:, kept],
            self.means[kept],
        )


class Trainer:
    """`signals` numbers the cuts that are left."""

    def __init__(
        self, samples: Samples, recipe: Recipe, cut_costs: Array, random: np.random.Generator
    ) -> None:
        self.samples, self.recipe, self.cut_costs, self.random = samples, recipe, cut_costs, random
        self.signals = np.arange(len(samples.bounds))
        self.connections = recipe.connections
        self.started = False
        sizes = (
            len(self.signals),
            *(round(units * recipe.spare_units) for units in recipe.hidden),
            samples.outputs,
        )
        self.layers = [self._new_layer(inputs, units) for inputs, units in pairwise(sizes)]
        self.layers[0].means = samples.means

    @property
    def readout(self) -> Array:
        return self.layers[-1].image

    def _new_layer(self, inputs: int, units: int) -> _Layer:
        latent = self.random.standard_normal((units, inputs), np.float32) * np.float32(0.3)
        biases, offsets = np.zeros((2, units), np.float32)
        usage, means = np.full(units, BATCH / 8, np.float32), np.zeros(inputs, np.float32)
        return _Layer(latent, np.zeros_like(latent), biases, offsets, usage, means)

    def advance(self, done: float, samples: int, rate: float) -> tuple[float, int]:
        """Show a round of `samples`, at the point `done` of a schedule in which `rate` falls linearly to nothing.

        Returns the share of wrong samples, and the number within the margin.
        """
        recipe = self.recipe
        if self.started:
            self._prune(max(0.0, 1 - done / PRUNED) ** 2)
        self.started = True
        pools, feed = self._pools(), self._feed(samples)
        pace = Pace(
            rate * (1 - done), float(recipe.margin), float(recipe.window), max(1, self.connections)
        )
        wrong, unsure = run_steps(pools, feed, pace)
        for layer, pool in zip(self.layers, pools, strict=True):
            layer.latent, layer.image = np.zeros((2, *layer.latent.shape), np.float32)
            np.put_along_axis(layer.latent, pool.sources, pool.latent, axis=1)
            np.put_along_axis(
                layer.image, pool.sources[:, : pool.fan_in], pool.image[:, : pool.fan_in], axis=1
            )
            layer.offsets = pool.offsets
        return wrong / max(1, samples), unsure

    def thin(self, connections: int) -> None:
        """Aim at this many connections in the readout, and drop the weakest at once if it has more."""
        self.connections, readout = connections, self.layers[-1]
        strength = np.where(readout.image, np.abs(readout.latent), -1).ravel()
        readout.image.flat[np.argsort(-strength, kind="stable")[connections:]] = 0
        readout.offsets = np.rint(readout.biases - (readout.image * readout.means).sum(axis=1))

    def _prune(self, spare: float) -> None:
        """Drop the units and the cuts on which the least depends, as `spare` falls from 1 to 0."""
        recipe, first = self.recipe, self.layers[0]
        for depth, units in reversed(list(enumerate(recipe.hidden))):
            ranked = np.argsort(-self.layers[depth + 1].worth(), kind="stable")
            kept = np.sort(ranked[: round(units * recipe.spare_units**spare)])
            self.layers[depth + 1].keep_inputs(kept)
            self.layers[depth].keep_units(kept)
        if (total := self.cut_costs.sum()) > recipe.cut_cells:
            costs = self.cut_costs[self.signals]
            ranked = np.argsort(-(first.worth() + 1e-6) / (costs + 1e-9), kind="stable")
            allowance = max(
                recipe.cut_cells * (total / recipe.cut_cells) ** spare, costs[ranked[0]]
            )
            kept = np.sort(ranked[costs[ranked].cumsum() <= allowance])
            first.keep_inputs(kept)
            self.signals = self.signals[kept]

    def _pools(self) -> tuple[Pool, ...]:
        magnitudes = self.recipe.magnitudes
        kind = np.float32 if magnitudes is None else np.int16
        pools = []
        for depth, layer in enumerate(self.layers):
            units, inputs = layer.latent.shape
            if (
                depth == len(self.recipe.hidden)
                or depth in self.recipe.dense
                or inputs <= self.recipe.fan_in
            ):
                fan_in, sources = inputs, np.tile(np.arange(inputs, dtype=np.uint32), (units, 1))
            else:
                fan_in, sources = self.recipe.fan_in, self._slots(layer, self.recipe.fan_in)
            pools.append(
                Pool(
                    fan_in,
                    _grid(magnitudes[depth]) if magnitudes else np.empty(0, np.float32),
                    sources,
                    np.ascontiguousarray(np.take_along_axis(layer.latent, sources, axis=1)),
                    np.ascontiguousarray(np.take_along_axis(layer.image, sources, axis=1), kind),
                    layer.biases,
                    np.zeros(units, kind),
                    np.zeros(units, np.float32),
                    layer.usage,
                    layer.means,
                    np.empty((inputs, BATCH), np.int8),
                    np.empty((inputs, LANES), np.uint8),
                    np.empty((units, BATCH), kind),
                    np.empty((units, BATCH), kind),
                )
            )
        return tuple(pools)

    def _slots(self, layer: _Layer, fan_in: int) -> Array:
        """Each unit's strongest inputs in order, then the most promising candidates, then some new ones."""
        inputs = layer.latent.shape[1]
        slots = min(inputs, fan_in + max(_CANDIDATES, fan_in // 2))
        strength = np.abs(layer.latent) * np.where(
            layer.image, np.float32(1 + HYSTERESIS), np.float32(1)
        )
        chance = self.random.random(strength.shape, np.float32)
        kept = (fan_in + slots) // 2
        bar = np.partition(strength, inputs - kept, axis=1)[:, inputs - kept, None]
        rank = np.where((strength >= bar) & (strength > 0), -strength, chance)
        sources = np.argpartition(rank, slots - 1, axis=1)[:, :slots]
        order = np.take_along_axis(rank, sources, axis=1).argsort(axis=1, kind="stable")
        return np.ascontiguousarray(np.take_along_axis(sources, order, axis=1), np.uint32)

    def _feed(self, count: int) -> Feed:
        steps = max(1, -(-count // BATCH))
        samples, random, runs = self.samples, self.random, steps * RUNS
        an_epoch = -(-samples.rows // RUN)
        epochs = np.tile(np.arange(an_epoch) * RUN, (-(-runs // an_epoch), 1))
        firsts = random.permuted(epochs, axis=1) + random.integers(
            samples.rows, size=(len(epochs), 1)
        )
        draws = (
            firsts.ravel()[:runs] % samples.rows,
            random.integers(len(samples.columns), size=runs),
            random.integers(_NOISE, size=runs),
        )
        return Feed(
            samples.positions,
            np.ascontiguousarray(samples.columns[:, self.signals]),
            samples.bounds[self.signals],
            np.rint(random.normal(0, 256 * self.recipe.noise, _NOISE + RUN)).astype(np.int16),
            samples.targets,
            bool(samples.classes),
            np.stack(draws, axis=1).reshape(steps, RUNS, 3),
            count,
        )

    def network(self) -> Network:
        """The network of the forward pass. Its inputs are the signals numbered in `signals`."""
        kind = np.float64 if self.recipe.magnitudes is None else np.int64
        layers = tuple(
            Layer(layer.image.astype(kind), layer.offsets.astype(kind)) for layer in self.layers
        )
        return Network(layers, "argmax" if self.samples.classes else "sign")


def _grid(magnitudes: tuple[int, ...]) -> Array:
    sizes, middles = np.array(magnitudes, np.float32), np.arange(2 * magnitudes[-1] + 1) / 2 + 0.25
    nearest: Array = sizes[np.abs(middles[:, None] - sizes).argmin(axis=1)]
    return nearest
