"""Train table units that slide along a window."""

import numpy as np

from hwmad.arithmetic import ceil_div
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.tables.kernel import Examples
from hwmad.learning.margin.tables.recipe import TableRecipe
from hwmad.learning.margin.tables.trainer import rewiring_parts
from hwmad.learning.margin.tables.units import WIRING_ENDS, TableUnits
from hwmad.learning.margin.trainer import RoundResult, spare_share
from hwmad.learning.scanning.candidates import CandidateCuts
from hwmad.learning.scanning.kernel import WINDOWS, Streams, count_ones, fill_examples, run_steps
from hwmad.learning.scanning.prices import TapPrices
from hwmad.learning.scanning.streams import Pool, pack_stream
from hwmad.model.network import Network
from hwmad.model.scan import Scan, Tap

_EXAMPLE_SIGNALS = 1 << 20
"""The wiring learns from as many positions as have this many signals between them."""
_MOST_EXAMPLES = 16_384
_PRUNED_AT_ONCE = 0.04
_MENDING = (0.9, 0.95, 0.99)
"""After units are dropped at the end, training repeats these points of the run."""
_MENDING_STEPS = 30


class ScanTrainer:
    """A `Trainer` whose units are tables that read taps.

    Parameters
    ----------
    pool
        The training windows.
    cuts, taps
        The candidates.
    recipe
        The network's size and the constants of the rule. Its `cut_cells` cover the taps.
    prices
        What the taps cost.
    classes
        The number of classes.
    random
        The source of the first entries and pins, and of the order of windows.

    Attributes
    ----------
    signals
        The indices of the taps that have not been pruned.
    """

    def __init__(
        self,
        pool: Pool,
        cuts: CandidateCuts,
        taps: list[Tap],
        recipe: TableRecipe,
        prices: TapPrices,
        classes: int,
        random: np.random.Generator,
    ) -> None:
        self.signals = np.arange(len(taps))
        self._pool = pool
        self._cuts = cuts
        self._taps = taps
        self._tap_cuts = np.array([tap.cut for tap in taps])
        self._delays = np.array([tap.delay for tap in taps])
        lags = [cuts.quantities[cut.field].lag or (0,) * len(cuts.window) for cut in cuts.all]
        self._reaches = self._delays + np.array(lags)[self._tap_cuts]
        self._prices = prices
        self._random = random
        self._all_cells = prices.shares(self.signals).sum()
        self._units = TableUnits(recipe, classes, np.zeros(len(taps)), random)
        self._started = False
        self._rate = 0.0

    @property
    def connections(self) -> int:
        """See `Trainer.connections`."""
        return len(self._units)

    def aim_at(self, connections: float) -> None:
        """See `Trainer.aim_at`."""
        self._units.aim_at(connections)

    def train_round(self, done: float, count: int, rate: float) -> RoundResult:
        """See `Trainer.train_round`. The samples are windows."""
        units = self._units
        if self._started:
            units.prune(done)
            self._prune_taps(spare_share(done))
        if done >= WIRING_ENDS:
            self._drop_unread_taps()
        self._started = True

        self._rate = rate
        return self._show(count, done)

    def thin_readout(self, connections: int) -> None:
        """See `Trainer.thin_readout`. The rest then train a little, since totals are sensitive."""
        self._units.wanted = connections
        self._units.keep_best(connections)
        self._drop_unread_taps()
        for done in _MENDING:
            self._show(_MENDING_STEPS * WINDOWS, done)

    def network(self) -> Network:
        """Return the network of one position. Its sums have no bias, since `scan` has those."""
        return self._units.network(np.zeros(len(self._units.state.biases), np.int64))

    def scan(self) -> Scan:
        """The window, the cuts, the taps and the biases that go with `network`."""
        return self._cuts.scan([self._taps[index] for index in self.signals], self._biases())

    def totals(self, words: Array) -> Array:
        """Each class's total, of shape (windows, classes), for `words` as in a `Pool`."""
        source = self._streams(Pool(words, labels=np.zeros(0, np.int32)))
        windows = np.arange(len(words))
        batches = np.array_split(windows, ceil_div(len(windows), WINDOWS))
        counts = np.hstack([count_ones(self._units.state, source, batch) for batch in batches])
        return np.asarray(2 * counts.T + self._biases())

    def tap_cells(self) -> float:
        """Price the taps that are left, with their cuts and their delay lines."""
        return float(self._prices.shares(self.signals).sum())

    def _show(self, count: int, done: float) -> RoundResult:
        """Learn from `count` random windows, as befits this point of the run."""
        units = self._units
        source = self._streams(self._pool)
        # The biases are start values of accumulators. They cost nothing, so they never settle.
        parameters = units.parameters(done, self._rate)._replace(adapts_biases=True)
        steps = max(1, ceil_div(count, WINDOWS))
        batches = self._random.integers(len(source.labels), size=(steps, WINDOWS))

        total_wrong = 0
        total_within_margin = 0
        for part in rewiring_parts(steps):
            windows = batches[part]
            moved = np.empty((len(windows), len(units.state.biases), WINDOWS), np.int8)
            wrong, within_margin = run_steps(units.state, source, windows, parameters, moved)
            total_wrong += wrong
            total_within_margin += within_margin
            if within_margin and done < WIRING_ENDS:
                examples = self._examples(source, windows, moved)
                units.learn_structure(examples, done, parameters.margin)
        return RoundResult(total_wrong / batches.size, within_margin=total_within_margin)

    def _reach(self) -> Array:
        """`scan().reach`, without the time that it takes to build a scan of thousands of taps."""
        return np.asarray(self._reaches[self.signals].max(axis=0))

    def _biases(self) -> list[int]:
        """The biases of the totals. The kernel's are for one position, and for plain counts."""
        positions = (self._cuts.window - self._reach()).prod()
        biases = self._units.state.biases.astype(np.float64) * positions
        return [2 * round(bias) for bias in biases - biases.min()]

    def _streams(self, pool: Pool) -> Streams:
        """Describe the taps that are left to the kernel."""
        window = self._cuts.window
        cuts, tap_cuts = np.unique(self._tap_cuts[self.signals], return_inverse=True)
        coordinates = np.indices(window).reshape(len(window), -1)
        is_position = np.asarray((self._reach() <= coordinates.T).all(axis=1))

        fixed = np.empty((len(self._cuts.on_position), self._cuts.samples), np.bool_)
        for bits, cut in zip(fixed, self._cuts.on_position, strict=True):
            bits[:] = coordinates[self._cuts.quantities[cut.field].axis] >= cut.code
        return Streams(
            words=pool.words,
            labels=pool.labels,
            fixed=pack_stream(fixed),
            cuts=cuts,
            tap_cuts=tap_cuts,
            tap_delays=np.ravel_multi_index(tuple(self._delays[self.signals].T), window),
            valid=pack_stream(is_position),
            positions=64 + np.flatnonzero(is_position),  # The spare word comes first.
        )

    def _examples(self, source: Streams, windows: Array, moved: Array) -> Examples:
        """Draw positions at random from the windows that were within the margin."""
        directions = moved.transpose(0, 2, 1).reshape(windows.size, -1)
        movers = np.flatnonzero(directions.any(axis=1))
        every_position = len(movers) * len(source.positions)
        count = min(_MOST_EXAMPLES, _EXAMPLE_SIGNALS // len(self.signals), every_position)
        chosen = np.sort(np.resize(self._random.permutation(movers), count))

        examples = self._units.room_for_examples(count)
        examples.directions[:] = directions[chosen]
        bits = self._random.choice(source.positions, count)
        fill_examples(examples, self._units.state, source, windows.ravel()[chosen], bits)
        return examples

    def _prune_taps(self, spare: float) -> None:
        """Drop the taps that are least worth their cells, as `affordable_cuts` drops cuts.

        Taps share their cuts and their delay lines. So a few go at a time, and those that stay are
        priced again. That gathers the taps on few cuts.
        """
        final_cells = self._units.recipe.cut_cells
        allowed = final_cells * max(1, self._all_cells / final_cells) ** spare
        if self.tap_cells() <= allowed:
            return

        saliency = self._units.signal_saliency() + 1e-6
        kept = np.arange(len(self.signals))
        while len(kept) > 1 and (shares := self._prices.shares(self.signals[kept])).sum() > allowed:
            worst_first = np.argsort(saliency[kept] / (shares + 1e-9), kind="stable")
            kept = np.delete(kept, worst_first[: 1 + int(_PRUNED_AT_ONCE * len(kept))])
        self.signals = self.signals[kept]
        self._units.keep_signals(kept)

    def _drop_unread_taps(self) -> None:
        read = np.unique(self._units.state.pins) if len(self._units) else np.zeros(1, np.int64)
        self.signals = self.signals[read]
        self._units.keep_signals(read, rewiring=False)
