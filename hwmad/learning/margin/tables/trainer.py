"""A network of table units in training, and what happens to it between the kernel's steps."""

import math
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array

from hwmad.arithmetic import ceil_div
from hwmad.data.encoding import Signals
from hwmad.learning.margin.batch import BATCH
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.samples import Samples
from hwmad.learning.margin.tables.cover import table_layers
from hwmad.learning.margin.tables.kernel import Examples, TableParameters, TableState, run_steps
from hwmad.learning.margin.tables.recipe import TableRecipe
from hwmad.learning.margin.tables.wiring import adapt_wiring, cut_saliency, first_merits, rewire
from hwmad.learning.margin.trainer import RoundResult, affordable_cuts, spare_share
from hwmad.model.network import Layer, Network

WIRING_ENDS = 0.87
"""After this share of a run the pins and the biases are fixed, so the count of cells settles."""
_MOST_STEPS_BETWEEN_REWIRINGS = 40
_FEWEST_REWIRINGS_IN_A_ROUND = 5
_EXAMPLES_FOR_EACH_CLASS = 64
_MOST_EXAMPLES = 2048
_KEPT_SALIENCY = 0.9


class TableTrainer:
    """A `Trainer` whose hidden units are tables. Each has one connection, to its own class.

    Parameters
    ----------
    samples
        The training rows. Their targets are class indices.
    recipe
        The network's size, and the constants of the rule.
    cut_costs
        The cells that each signal's cut takes.
    random
        The source of the first entries and pins, and of the order and noise of samples.
    """

    def __init__(
        self, samples: Samples, recipe: TableRecipe, cut_costs: Array, random: np.random.Generator
    ) -> None:
        self.samples = samples
        self.recipe = recipe
        self.cut_costs = cut_costs
        self.random = random
        self.signals = np.arange(len(samples.thresholds))
        self._wanted_units = recipe.units
        self._started = False

        units = max(round(recipe.units * recipe.spare_units), samples.classes)
        starts = np.arange(samples.classes + 1) * units // samples.classes
        self._state = TableState(
            pins=self._first_pins(units),
            latent=self._first_entries(units),
            power=np.zeros(units, np.float32),
            starts=starts,
            biases=-np.diff(starts).astype(np.float32) / 2,
        )
        self._merits = first_merits(self._state.pins, len(self.signals))
        self._saliency = np.zeros(units)
        # How often each unit gives 1 on the samples that adapt it.
        self._mean_outputs = np.full(units, 0.5)

    @property
    def connections(self) -> int:
        """See `Trainer.connections`."""
        return len(self._state.pins)

    def aim_at(self, connections: float) -> None:
        """See `Trainer.aim_at`. A unit that has been pruned does not come back."""
        self._wanted_units = max(1, self.connections // 2, int(connections))

    def train_round(self, done: float, count: int, rate: float) -> RoundResult:
        """See `Trainer.train_round`."""
        if self._started:
            spare = spare_share(done)
            self._keep_best_units(round(self._wanted_units * self.recipe.spare_units**spare))
            self._prune_cuts(spare)
        self._started = True

        # A class's sum is saved over signals of ±1, where each unit counts double and the weights
        # have a length of the root of their number.
        length = math.sqrt(max(1, self.connections / self.samples.classes))
        parameters = TableParameters(
            rate=rate * (1 - done),
            margin=self.recipe.margin * length / 2,
            smoothing=float(self.recipe.smoothing),
            adapts_biases=done < WIRING_ENDS,
        )

        samples = self.samples.draw_round(count, self.signals, self.recipe.noise, self.random)
        steps = len(samples.first_rows)
        stride = min(_MOST_STEPS_BETWEEN_REWIRINGS, ceil_div(steps, _FEWEST_REWIRINGS_IN_A_ROUND))
        room = self._room_for_examples()
        total_wrong = 0
        total_within_margin = 0
        for start in range(0, steps, stride):
            part = slice(start, start + stride)
            some_samples = samples._replace(
                first_rows=samples.first_rows[part],
                views=samples.views[part],
                noise_seeds=samples.noise_seeds[part],
                shown=count - start * BATCH,
            )
            wrong, within_margin = run_steps(self._state, some_samples, parameters, room)
            total_wrong += wrong
            total_within_margin += within_margin

            examples = Examples(*(array[:within_margin] for array in room))
            self._update_saliency(examples, parameters.margin)
            if done < WIRING_ENDS:
                adapt_wiring(self._merits, self._state, examples, step_size=1 - done)
        return RoundResult(total_wrong / max(1, count), within_margin=total_within_margin)

    def thin_readout(self, connections: int) -> None:
        """See `Trainer.thin_readout`."""
        self._wanted_units = connections
        self._keep_best_units(connections)

    def network(self) -> Network:
        """See `Trainer.network`."""
        state = self._state
        biases = self._readout_biases()
        if not self.connections:
            no_weights = np.zeros((len(biases), len(self.signals)), np.int64)
            return Network((Layer(no_weights, biases),), "argmax")

        hidden = table_layers(state.latent.T >= 0, state.pins, len(self.signals))
        units = np.arange(self.connections)
        places = (self._unit_classes(), units)
        weights = coo_array((np.ones_like(units), places), shape=(len(biases), len(units)))
        return Network((*hidden, Layer(weights, biases)), "argmax")

    def scores(self, signals: Signals) -> Array:
        """See `Trainer.scores`. Looking the tables up is quicker than covering them."""
        state = self._state
        bits = np.ascontiguousarray(signals.T > 0).view(np.uint8)
        entries = np.where(state.latent.T >= 0, np.int8(1), np.int8(-1))
        sums = np.repeat(self._readout_biases()[:, None], len(signals), axis=1)
        place_values = 1 << np.arange(self.recipe.pins, dtype=np.uint8)[:, None]
        for table, pins, label in zip(entries, state.pins, self._unit_classes(), strict=True):
            addresses = np.bitwise_or.reduce(bits[pins] * place_values)
            sums[label] += table.take(addresses)
        return sums.T

    def _readout_biases(self) -> Array:
        """The biases for units that give ±1. The sums are then twice the kernel's."""
        biases: Array = 2 * np.rint(self._state.biases).astype(np.int64)
        return biases + np.diff(self._state.starts)

    def _unit_classes(self) -> Array:
        return np.repeat(np.arange(self.samples.classes), np.diff(self._state.starts))

    def _first_pins(self, units: int) -> Array:
        """Draw each unit's signals at random, in proportion to their variance."""
        variances = 1.000001 - self.samples.means**2
        # The signals whose exponential clocks ring first are a weighted draw without replacement.
        clocks = self.random.standard_exponential((units, len(variances)), np.float32) / variances
        count = min(self.recipe.pins, len(variances))
        earliest = np.argpartition(clocks, count - 1, axis=1)
        return np.ascontiguousarray(earliest[:, np.arange(self.recipe.pins) % count])

    def _first_entries(self, units: int) -> Array:
        """Start each unit as a weak random Adaline, with some noise on every entry."""
        pins = self.recipe.pins
        is_high = (np.arange(1 << pins)[:, None] >> np.arange(pins)) & 1
        sums = (2 * is_high - 1) @ self.random.normal(0, 0.1, (pins, units))
        entries: Array = sums + self.random.normal(0, 0.05, sums.shape)
        return entries.astype(np.float32)

    def _room_for_examples(self) -> Examples:
        rows = min(_MOST_EXAMPLES, _EXAMPLES_FOR_EACH_CLASS * self.samples.classes)
        return Examples(
            signals=np.empty((rows, len(self.signals)), np.int8),
            addresses=np.empty((rows, self.connections), np.uint8),
            directions=np.empty((rows, self.samples.classes), np.int8),
        )

    def _update_saliency(self, examples: Examples, margin: float) -> None:
        """Estimate how much the loss would rise if each unit were replaced by its mean output.

        To the first order, that is how far the output follows the wanted direction. The second
        order adds its variance, since noise of that size pushes samples into the margin.
        """
        self._saliency *= _KEPT_SALIENCY
        starts = self._state.starts
        for label in range(self.samples.classes):
            rows = np.flatnonzero(examples.directions[:, label])
            if not len(rows):
                continue
            units = slice(starts[label], starts[label + 1])
            addresses = examples.addresses[rows, units]
            outputs = np.take_along_axis(self._state.latent[:, units], addresses, axis=0) >= 0
            means = outputs.mean(axis=0)
            agreement = examples.directions[rows, label] @ (outputs - means)
            variance = len(rows) * means * (1 - means)
            self._saliency[units] += agreement + variance / (2 * margin)
            self._mean_outputs[units] += (1 - _KEPT_SALIENCY) * (means - self._mean_outputs[units])

    def _keep_best_units(self, count: int) -> None:
        """Drop all but the most salient units. The biases take over their mean outputs."""
        if count >= self.connections:
            return

        # A class that makes no mistake has no salient unit, though it needs some of them. So only
        # the weakest of each class are at risk, unless more than those must go.
        is_at_risk = np.zeros(self.connections, np.bool_)
        for start, end in pairwise(self._state.starts):
            weakest_first = start + np.argsort(self._saliency[start:end], kind="stable")
            is_at_risk[weakest_first[: (end - start + 2) // 4]] = True
        best_first = np.lexsort((-self._saliency, is_at_risk))
        kept = np.sort(best_first[:count])
        dropped = best_first[count:]

        state = self._state
        classes = self._unit_classes()
        np.add.at(state.biases, classes[dropped], self._mean_outputs[dropped])
        self._state = TableState(
            pins=state.pins[kept],
            latent=np.ascontiguousarray(state.latent[:, kept]),
            power=state.power[kept],
            starts=np.searchsorted(kept, state.starts),
            biases=state.biases,
        )
        self._merits = self._merits[kept]
        self._saliency = self._saliency[kept]
        self._mean_outputs = self._mean_outputs[kept]

    def _prune_cuts(self, spare: float) -> None:
        """Drop the cuts that are least worth their cells. Their pins take their next best."""
        if self.cut_costs[self.signals].sum() <= self.recipe.cut_cells:
            return
        pins = self._state.pins
        saliency = cut_saliency(pins, self._merits)
        kept = affordable_cuts(self.signals, saliency, self.cut_costs, self.recipe.cut_cells, spare)

        new_indices = np.full(len(self.signals), -1)
        new_indices[kept] = np.arange(len(kept))
        pins[:] = new_indices[pins]
        self.signals = self.signals[kept]
        self._merits = self._merits.take(kept, axis=2)
        rewire(pins, self._merits)
