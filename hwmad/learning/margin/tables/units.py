"""A layer of table units in training: its state, its wiring and its pruning."""

import math
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array

from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.tables.cover import table_layers
from hwmad.learning.margin.tables.kernel import Examples, TableParameters, TableState
from hwmad.learning.margin.tables.recipe import TableRecipe
from hwmad.learning.margin.tables.wiring import adapt_wiring, cut_saliency, first_merits, rewire
from hwmad.learning.margin.trainer import spare_share
from hwmad.model.layer import Layer
from hwmad.model.network import Network

WIRING_ENDS = 0.87
"""After this share of a run the pins and the biases are fixed, so the count of cells settles."""
_KEPT_SALIENCY = 0.9


class TableUnits:
    """The units of a network. Each has one connection, to its own class.

    Parameters
    ----------
    recipe
        Their number, and the constants of the rule.
    classes
        The number of classes.
    means
        The mean of each signal that they may read.
    random
        The source of the first entries and pins.

    Attributes
    ----------
    state
        What the kernel trains. Pruning replaces it.
    wanted
        How many units should be left once pruning has ended.
    """

    def __init__(
        self, recipe: TableRecipe, classes: int, means: Array, random: np.random.Generator
    ) -> None:
        self.recipe = recipe
        self.wanted = recipe.units
        units = max(round(recipe.units * recipe.spare_units), classes)
        starts = np.arange(classes + 1) * units // classes
        self.state = TableState(
            pins=_first_pins(units, recipe.pins, means, random),
            latent=_first_entries(units, recipe.pins, random),
            power=np.zeros(units, np.float32),
            starts=starts,
            biases=-np.diff(starts).astype(np.float32) / 2,
        )
        self._merits = first_merits(self.state.pins, len(means))
        self._saliency = np.zeros(units)
        # How often each unit gives 1 on the samples that adapt it.
        self._mean_outputs = np.full(units, 0.5)

    def __len__(self) -> int:
        return len(self.state.pins)

    @property
    def classes(self) -> Array:
        """The class of each unit."""
        sizes = np.diff(self.state.starts)
        return np.repeat(np.arange(len(sizes)), sizes)

    def aim_at(self, units: float) -> None:
        """Have pruning leave this many `units`. One that has been pruned does not come back."""
        self.wanted = max(1, len(self) // 2, int(units))

    def prune(self, done: float) -> None:
        """Drop the units that are due to go when this share of the run is `done`."""
        self.keep_best(round(self.wanted * self.recipe.spare_units ** spare_share(done)))

    def parameters(self, done: float, rate: float) -> TableParameters:
        """The kernel's numbers at this point of a run, which began at this learning `rate`."""
        # A class's sum is saved over signals of ±1, where each unit counts double and the weights
        # have a length of the root of their number.
        length = math.sqrt(max(1, len(self) / len(self.state.biases)))
        return TableParameters(
            rate=rate * (1 - done),
            margin=self.recipe.margin * length / 2,
            smoothing=float(self.recipe.smoothing),
            adapts_biases=done < WIRING_ENDS,
        )

    def room_for_examples(self, count: int) -> Examples:
        """Make arrays for a kernel to fill with up to `count` examples."""
        return Examples(
            signals=np.empty((count, self._merits.shape[2]), np.int8),
            addresses=np.empty((count, len(self)), np.uint8),
            directions=np.empty((count, len(self.state.biases)), np.int8),
        )

    def learn_structure(self, examples: Examples, done: float, margin: float) -> None:
        """Learn from `examples` which units matter and, until `done` is late, what they read."""
        self._update_saliency(examples, margin)
        if done < WIRING_ENDS:
            adapt_wiring(self._merits, self.state, examples, step_size=1 - done)

    def signal_saliency(self) -> Array:
        """Estimate how much depends on each signal."""
        return cut_saliency(self.state.pins, self._merits)

    def keep_signals(self, kept: Array, *, rewiring: bool = True) -> None:
        """Keep the signals with the indices `kept`. With `rewiring`, every pin takes its best.

        Without it, the pins must read only signals that are kept.
        """
        new_indices = np.full(self._merits.shape[2], -1)
        new_indices[kept] = np.arange(len(kept))
        self.state.pins[:] = new_indices[self.state.pins]
        self._merits = self._merits.take(kept, axis=2)
        if rewiring:
            rewire(self.state.pins, self._merits)

    def network(self, biases: Array) -> Network:
        """Write the units as Adalines. A class's sum is twice its count, plus one of `biases`."""
        signals = self._merits.shape[2]
        if not len(self):
            no_weights = np.zeros((len(biases), signals), np.int64)
            return Network((Layer(no_weights, biases),), "argmax")

        hidden = table_layers(self.state.latent.T >= 0, self.state.pins, signals)
        units = np.arange(len(self))
        shape = (len(biases), len(units))
        weights = coo_array((np.ones_like(units), (self.classes, units)), shape=shape)
        return Network((*hidden, Layer(weights, biases + np.diff(self.state.starts))), "argmax")

    def _update_saliency(self, examples: Examples, margin: float) -> None:
        """Estimate how much the loss would rise if each unit were replaced by its mean output.

        To the first order, that is how far the output follows the wanted direction. The second
        order adds its variance, since noise of that size pushes samples into the margin.
        """
        self._saliency *= _KEPT_SALIENCY
        starts = self.state.starts
        for label in range(len(self.state.biases)):
            rows = np.flatnonzero(examples.directions[:, label])
            if not len(rows):
                continue
            units = slice(starts[label], starts[label + 1])
            addresses = examples.addresses[rows, units]
            outputs = np.take_along_axis(self.state.latent[:, units], addresses, axis=0) >= 0
            means = outputs.mean(axis=0)
            agreement = examples.directions[rows, label] @ (outputs - means)
            variance = len(rows) * means * (1 - means)
            self._saliency[units] += agreement + variance / (2 * margin)
            self._mean_outputs[units] += (1 - _KEPT_SALIENCY) * (means - self._mean_outputs[units])

    def keep_best(self, count: int) -> None:
        """Keep the `count` most salient units. The biases take over the others' mean outputs."""
        while len(self) > count:
            self._drop_weakest(len(self) - count)

    def _drop_weakest(self, most: int) -> None:
        # A class that makes no mistake has no salient unit, though it needs some of them. So only
        # the weakest quarter of each class is at risk, and its last unit only if there is no other.
        is_at_risk = np.zeros(len(self), np.bool_)
        for start, end in pairwise(self.state.starts):
            weakest_first = start + np.argsort(self._saliency[start:end], kind="stable")
            is_at_risk[weakest_first[: (end - start + 2) // 4]] = True
        best_first = np.lexsort((-self._saliency, is_at_risk))
        count = len(self) - min(most, max(1, int(is_at_risk.sum())))
        kept = np.sort(best_first[:count])
        dropped = best_first[count:]

        state = self.state
        classes = self.classes
        np.add.at(state.biases, classes[dropped], self._mean_outputs[dropped])
        self.state = TableState(
            pins=state.pins[kept],
            latent=np.ascontiguousarray(state.latent[:, kept]),
            power=state.power[kept],
            starts=np.searchsorted(kept, state.starts),
            biases=state.biases,
        )
        self._merits = self._merits[kept]
        self._saliency = self._saliency[kept]
        self._mean_outputs = self._mean_outputs[kept]


def _first_pins(units: int, pins: int, means: Array, random: np.random.Generator) -> Array:
    """Draw each unit's signals at random, in proportion to their variance."""
    variances = 1.000001 - means**2
    # The signals whose exponential clocks ring first are a weighted draw without replacement.
    clocks = random.standard_exponential((units, len(variances)), np.float32) / variances
    count = min(pins, len(variances))
    earliest = np.argpartition(clocks, count - 1, axis=1)
    return np.ascontiguousarray(earliest[:, np.arange(pins) % count])


def _first_entries(units: int, pins: int, random: np.random.Generator) -> Array:
    """Start each unit as a weak random Adaline, with some noise on every entry."""
    is_high = (np.arange(1 << pins)[:, None] >> np.arange(pins)) & 1
    sums = (2 * is_high - 1) @ random.normal(0, 0.1, (pins, units))
    entries: Array = sums + random.normal(0, 0.05, sums.shape)
    return entries.astype(np.float32)
