"""Train a network of table units on the rows of a table."""

import numpy as np

from hwmad.arithmetic import ceil_div
from hwmad.data.encoding import Signals
from hwmad.learning.margin.batch import BATCH
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.samples import Samples
from hwmad.learning.margin.tables.kernel import Examples, run_steps
from hwmad.learning.margin.tables.recipe import TableRecipe
from hwmad.learning.margin.tables.units import TableUnits
from hwmad.learning.margin.trainer import RoundResult, affordable_cuts, spare_share
from hwmad.model.network import Network

_MOST_STEPS_BETWEEN_REWIRINGS = 40
_FEWEST_REWIRINGS_IN_A_ROUND = 5
_EXAMPLES_FOR_EACH_CLASS = 64
_MOST_EXAMPLES = 2048


class TableTrainer:
    """A `Trainer` whose hidden units are tables.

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

    Attributes
    ----------
    signals
        The indices of the cuts that have not been pruned. They are the network's inputs.
    """

    def __init__(
        self, samples: Samples, recipe: TableRecipe, cut_costs: Array, random: np.random.Generator
    ) -> None:
        self.samples = samples
        self.recipe = recipe
        self.cut_costs = cut_costs
        self.random = random
        self.signals = np.arange(len(samples.thresholds))
        self._units = TableUnits(recipe, samples.classes, samples.means, random)
        self._started = False

    @property
    def connections(self) -> int:
        """See `Trainer.connections`."""
        return len(self._units)

    def aim_at(self, connections: float) -> None:
        """See `Trainer.aim_at`."""
        self._units.aim_at(connections)

    def train_round(self, done: float, count: int, rate: float) -> RoundResult:
        """See `Trainer.train_round`."""
        units = self._units
        if self._started:
            units.prune(done)
            self._prune_cuts(spare_share(done))
        self._started = True

        parameters = units.parameters(done, rate)
        samples = self.samples.draw_round(count, self.signals, self.recipe.noise, self.random)
        most_examples = min(_MOST_EXAMPLES, _EXAMPLES_FOR_EACH_CLASS * self.samples.classes)
        room = units.room_for_examples(most_examples)
        total_wrong = 0
        total_within_margin = 0
        for part in rewiring_parts(len(samples.first_rows)):
            some_samples = samples._replace(
                first_rows=samples.first_rows[part],
                views=samples.views[part],
                noise_seeds=samples.noise_seeds[part],
                shown=count - part.start * BATCH,
            )
            wrong, within_margin = run_steps(units.state, some_samples, parameters, room)
            total_wrong += wrong
            total_within_margin += within_margin

            examples = Examples(*(array[:within_margin] for array in room))
            units.learn_structure(examples, done, parameters.margin)
        return RoundResult(total_wrong / max(1, count), within_margin=total_within_margin)

    def thin_readout(self, connections: int) -> None:
        """See `Trainer.thin_readout`."""
        self._units.wanted = connections
        self._units.keep_best(connections)

    def network(self) -> Network:
        """Return the network of the forward pass. Its inputs are the cuts listed in `signals`."""
        return self._units.network(2 * self._biases())

    def scores(self, signals: Signals) -> Array:
        """Return `network().scores(signals)`, by looking the tables up, which is quicker."""
        state = self._units.state
        bits = np.ascontiguousarray(signals.T > 0).view(np.uint8)
        counts = np.repeat(self._biases()[:, None], len(signals), axis=1)
        place_values = 1 << np.arange(self.recipe.pins, dtype=np.uint8)[:, None]
        tables = state.latent.T >= 0
        for table, pins, label in zip(tables, state.pins, self._units.classes, strict=True):
            addresses = np.bitwise_or.reduce(bits[pins] * place_values)
            counts[label] += table.take(addresses)
        return np.asarray(2 * counts.T)

    def _biases(self) -> Array:
        return np.asarray(np.rint(self._units.state.biases), np.int64)

    def _prune_cuts(self, spare: float) -> None:
        """Drop the cuts that are least worth their cells. Their pins take their next best."""
        if self.cut_costs[self.signals].sum() <= self.recipe.cut_cells:
            return
        saliency = self._units.signal_saliency()
        kept = affordable_cuts(self.signals, saliency, self.cut_costs, self.recipe.cut_cells, spare)
        self.signals = self.signals[kept]
        self._units.keep_signals(kept)


def rewiring_parts(steps: int) -> list[slice]:
    """Divide the `steps` of a round into parts, after each of which the wiring learns."""
    stride = min(_MOST_STEPS_BETWEEN_REWIRINGS, ceil_div(steps, _FEWEST_REWIRINGS_IN_A_ROUND))
    return [slice(start, start + stride) for start in range(0, steps, stride)]
