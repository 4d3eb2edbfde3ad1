"""A network of Adalines in training: its weights, and what happens to them between rounds."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hwmad.data.encoding import Signals
from hwmad.learning.margin.adalines.kernel import BATCH_BYTES, HYSTERESIS, run_steps
from hwmad.learning.margin.adalines.recipe import Recipe
from hwmad.learning.margin.adalines.state import LayerState, StepParameters
from hwmad.learning.margin.batch import BATCH
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.samples import Samples
from hwmad.learning.margin.trainer import RoundResult, affordable_cuts, spare_share
from hwmad.model.layer import Layer
from hwmad.model.network import Network

_FEWEST_CANDIDATES = 24
_INITIAL_DEVIATION = 0.3


@dataclass
class _DenseLayer:
    """A layer between rounds, when it is easier to prune with a weight for every unit and input.

    The attributes are those of `LayerState`, but `latent` and `weights` have a column for each
    input and not for each slot.
    """

    latent: Array
    weights: Array
    latent_biases: Array
    biases: Array
    usage: Array
    means: Array

    def saliency(self) -> Array:
        """Estimate how much depends on each input, from the squares of its latent weights.

        A mere candidate counts for little, and so does an input that is almost constant.
        """
        connected = self.weights != 0
        squares = (self.latent**2 * (0.1 + connected)).sum(axis=0)
        variance = 1.001 - self.means**2
        saliency: Array = squares * variance**0.2
        return saliency

    def keep_units(self, kept: Array) -> None:
        self.latent = self.latent[kept]
        self.weights = self.weights[kept]
        self.latent_biases = self.latent_biases[kept]
        self.biases = self.biases[kept]
        self.usage = self.usage[kept]

    def keep_inputs(self, kept: Array) -> None:
        self.latent = self.latent[:, kept]
        self.weights = self.weights[:, kept]
        self.means = self.means[kept]

    def copy_from(self, state: LayerState) -> None:
        """Take a round's results. The kernel has updated the other arrays in place."""
        self.latent = np.zeros(self.latent.shape, np.float32)
        np.put_along_axis(self.latent, state.sources, state.latent, axis=1)

        connected = slice(state.fan_in)
        self.weights = np.zeros(self.latent.shape, np.float32)
        np.put_along_axis(
            self.weights, state.sources[:, connected], state.weights[:, connected], axis=1
        )
        self.biases = state.biases


class AdalineTrainer:
    """A `Trainer` whose hidden units are Adalines.

    Parameters
    ----------
    samples
        The training rows.
    recipe
        The network's shape, and the constants of the rule.
    cut_costs
        The cells that each signal's cut takes.
    random
        The source of the first weights, of the candidates, and of the order and noise of samples.

    Attributes
    ----------
    signals
        The indices of the cuts that have not been pruned. They are the network's inputs.
    """

    def __init__(
        self, samples: Samples, recipe: Recipe, cut_costs: Array, random: np.random.Generator
    ) -> None:
        self.samples = samples
        self.recipe = recipe
        self.cut_costs = cut_costs
        self.random = random
        self.signals = np.arange(len(samples.thresholds))
        self._wanted_connections = recipe.connections
        self._started = False

        hidden = [round(units * recipe.spare_units) for units in recipe.hidden]
        sizes = (len(self.signals), *hidden, samples.outputs)
        self._layers = [self._new_layer(inputs, units) for inputs, units in pairwise(sizes)]
        self._layers[0].means = samples.means

    @property
    def connections(self) -> int:
        """See `Trainer.connections`."""
        return int(np.count_nonzero(self._layers[-1].weights))

    def aim_at(self, connections: float) -> None:
        """See `Trainer.aim_at`. The readout can grow as well as shrink, but only gradually."""
        most = min(1.3 * self.connections + 2, 0.85 * self._layers[-1].weights.size)
        self._wanted_connections = int(max(self.connections / 2, min(connections, most)))

    def train_round(self, done: float, count: int, rate: float) -> RoundResult:
        """See `Trainer.train_round`."""
        if self._started:
            spare = spare_share(done)
            self._prune_units(spare)
            self._prune_cuts(spare)
        self._started = True

        states = self._layer_states()
        samples = self.samples.draw_round(count, self.signals, self.recipe.noise, self.random)
        parameters = StepParameters(
            rate=rate * (1 - done),
            margin=float(self.recipe.margin),
            confidence=float(self.recipe.confidence),
            connections=max(1, self._wanted_connections),
        )
        wrong, within_margin = run_steps(states, samples, parameters)

        for layer, state in zip(self._layers, states, strict=True):
            layer.copy_from(state)
        return RoundResult(error_rate=wrong / max(1, count), within_margin=within_margin)

    def thin_readout(self, connections: int) -> None:
        """See `Trainer.thin_readout`."""
        self._wanted_connections = connections
        readout = self._layers[-1]
        strength = np.where(readout.weights, np.abs(readout.latent), -1).ravel()
        strongest_first = np.argsort(-strength, kind="stable")
        readout.weights.flat[strongest_first[connections:]] = 0

        mean_sums = (readout.weights * readout.means).sum(axis=1)
        readout.biases = np.rint(readout.latent_biases - mean_sums)

    def network(self) -> Network:
        """Return the network of the forward pass. Its inputs are the cuts listed in `signals`."""
        dtype = np.float64 if self.recipe.magnitudes is None else np.int64
        layers = tuple(
            Layer(layer.weights.astype(dtype), layer.biases.astype(dtype)) for layer in self._layers
        )
        return Network(layers, "argmax" if self.samples.classes else "sign")

    def scores(self, signals: Signals) -> Array:
        """Return the readout's sums for some rows of `signals`."""
        return self.network().scores(signals)

    def _new_layer(self, inputs: int, units: int) -> _DenseLayer:
        normal = self.random.standard_normal((units, inputs), np.float32)
        return _DenseLayer(
            latent=normal * np.float32(_INITIAL_DEVIATION),
            weights=np.zeros((units, inputs), np.float32),
            latent_biases=np.zeros(units, np.float32),
            biases=np.zeros(units, np.float32),
            usage=np.full(units, BATCH / 8, np.float32),
            means=np.zeros(inputs, np.float32),
        )

    def _prune_units(self, spare: float) -> None:
        """Drop the least salient units. As `spare` falls from 1 to 0, all the spare ones go."""
        for depth in reversed(range(len(self.recipe.hidden))):
            above = self._layers[depth + 1]
            count = round(self.recipe.hidden[depth] * self.recipe.spare_units**spare)
            best_first = np.argsort(-above.saliency(), kind="stable")
            kept = np.sort(best_first[:count])
            above.keep_inputs(kept)
            self._layers[depth].keep_units(kept)

    def _prune_cuts(self, spare: float) -> None:
        first = self._layers[0]
        kept = affordable_cuts(
            self.signals, first.saliency(), self.cut_costs, self.recipe.cut_cells, spare
        )
        first.keep_inputs(kept)
        self.signals = self.signals[kept]

    def _layer_states(self) -> tuple[LayerState, ...]:
        return tuple(self._layer_state(depth) for depth in range(len(self._layers)))

    def _layer_state(self, depth: int) -> LayerState:
        """Lay a layer out for the kernel, with new candidates in its slots."""
        recipe = self.recipe
        layer = self._layers[depth]
        units, inputs = layer.latent.shape

        is_readout = depth == len(recipe.hidden)
        if is_readout or depth in recipe.dense or inputs <= recipe.fan_in:
            fan_in = inputs
            sources = np.tile(np.arange(inputs, dtype=np.uint32), (units, 1))
        else:
            fan_in = recipe.fan_in
            sources = self._choose_sources(layer, fan_in)

        dtype = np.float32 if recipe.magnitudes is None else np.int16
        grid = _grid(recipe.magnitudes[depth]) if recipe.magnitudes else np.empty(0, np.float32)
        return LayerState(
            fan_in=fan_in,
            grid=grid,
            sources=sources,
            latent=np.ascontiguousarray(np.take_along_axis(layer.latent, sources, axis=1)),
            weights=np.ascontiguousarray(np.take_along_axis(layer.weights, sources, axis=1), dtype),
            latent_biases=layer.latent_biases,
            biases=np.zeros(units, dtype),
            norms=np.zeros(units, np.float32),
            usage=layer.usage,
            means=layer.means,
            signals=np.empty((inputs, BATCH), np.int8),
            bits=np.empty((inputs, BATCH_BYTES), np.uint8),
            sums=np.empty((units, BATCH), dtype),
            directions=np.empty((units, BATCH), dtype),
        )

    def _choose_sources(self, layer: _DenseLayer, fan_in: int) -> Array:
        """Choose the input for each slot of each unit.

        The strongest inputs take the connected slots, and half of the candidates' slots. The
        other half go to inputs that are drawn at random, so that every input gets its chance.
        """
        inputs = layer.latent.shape[1]
        slots = min(inputs, fan_in + max(_FEWEST_CANDIDATES, fan_in // 2))
        kept = (fan_in + slots) // 2

        bonus = np.where(layer.weights, np.float32(1 + HYSTERESIS), np.float32(1))
        strength = np.abs(layer.latent) * bonus
        weakest_kept = np.partition(strength, inputs - kept, axis=1)[:, inputs - kept, None]
        is_kept = (strength >= weakest_kept) & (strength > 0)

        # The kept inputs get negative keys, so they sort before the others, whose keys are random.
        random_keys = self.random.random(strength.shape, np.float32)
        keys = np.where(is_kept, -strength, random_keys)
        sources = np.argpartition(keys, slots - 1, axis=1)[:, :slots]
        order = np.take_along_axis(keys, sources, axis=1).argsort(axis=1, kind="stable")
        return np.ascontiguousarray(np.take_along_axis(sources, order, axis=1), np.uint32)


def _grid(magnitudes: tuple[int, ...]) -> Array:
    """Build `LayerState.grid`: the allowed magnitude nearest to the middle of each half-unit."""
    allowed = np.array(magnitudes, np.float32)
    middles = np.arange(2 * magnitudes[-1] + 1) / 2 + 0.25
    nearest: Array = allowed[np.abs(middles[:, None] - allowed).argmin(axis=1)]
    return nearest
