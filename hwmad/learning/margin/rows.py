"""Learning from the rows of a table, as the search and its runs see it."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import tee

import numpy as np
from scipy.sparse import csr_array

from hwmad.circuit.plan import plan
from hwmad.cost.prices import stored_bits
from hwmad.data.encoding import Codes, Encoding
from hwmad.learning.margin.adalines.recipe import declared_widths, make_recipe
from hwmad.learning.margin.adalines.trainer import AdalineTrainer
from hwmad.learning.margin.batch import BATCH
from hwmad.learning.margin.folds import FOLDS, SMALL_TABLE_ROWS, Fold, split_rows, validation_folds
from hwmad.learning.margin.hyperparameters import Hyperparameters, Space, search_space
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.run import RunLength, TrainingRun, run_length
from hwmad.learning.margin.samples import Samples
from hwmad.learning.margin.shown import ShownRows
from hwmad.learning.margin.sums import FoundSum, find_sums
from hwmad.learning.margin.tables.recipe import make_table_recipe
from hwmad.learning.margin.tables.trainer import TableTrainer
from hwmad.learning.margin.training_set import TrainingSet
from hwmad.model.layer import Layer
from hwmad.model.model import Model
from hwmad.model.network import Network

_FEWEST_FINAL_EPOCHS = 3
_SCORED_ROWS = 20_000


class RowProblem:
    """The search's `Problem` for the rows of a `training_set`."""

    def __init__(self, training_set: TrainingSet) -> None:
        self.training_set = training_set
        self.settings = training_set.settings
        self.goal = training_set.goal
        self.rows = len(training_set.codes)
        self._sums: dict[bytes, Iterator[FoundSum]] = {}

    def spaces(self) -> list[Space]:
        """See `Problem.spaces`."""
        return [search_space(units, self.training_set) for units in self.training_set.unit_kinds]

    def folds(self, random: np.random.Generator) -> list[Fold]:
        """See `Problem.folds`."""
        return validation_folds(self.training_set, random)

    def threshold_folds(self, random: np.random.Generator) -> list[Fold]:
        """See `Problem.threshold_folds`."""
        return split_rows(self.training_set, FOLDS, FOLDS, random)

    def some_of(self, rows: Array) -> Array:
        """See `Problem.some_of`."""
        return self.goal.some_of(rows, _SCORED_ROWS)

    def samples_key(self, hyperparameters: Hyperparameters) -> Hashable:
        """See `Problem.samples_key`."""
        return hyperparameters.rebalance, hyperparameters.emphasis

    def samples(
        self,
        rows: Array,
        hyperparameters: Hyperparameters,
        random: np.random.Generator,
        *,
        final: bool,
    ) -> ShownRows:
        """See `Problem.samples`. The rows are repeated as their weights ask, and shuffled."""
        order = random.permutation(self.goal.shown(rows, hyperparameters))
        # A fold's sums are found once, however often its rows are arranged.
        key = rows.tobytes()
        if key not in self._sums:
            self._sums[key] = tee(find_sums(self.training_set, rows), 1)[0]
        return ShownRows(self.training_set, order, self._sums[key])

    def starts(self, hyperparameters: Hyperparameters) -> int:
        """See `Problem.starts`. Small networks depend most on theirs, and cost least to repeat."""
        if self.settings.cells:
            return min(8, max(2, 1600 // hyperparameters.size))
        return 4 if self.rows < SMALL_TABLE_ROWS else 1

    def new_run(
        self,
        hyperparameters: Hyperparameters,
        samples: ShownRows,
        *,
        seed: int,
        final: bool,
        exact: bool,
    ) -> TrainingRun:
        """See `Problem.new_run`."""
        training_set, arranged = samples.with_sums(hyperparameters)
        return _RowRun(training_set, hyperparameters, arranged, seed=seed, final=final, exact=exact)


class _RowRun(TrainingRun):
    def __init__(
        self,
        training_set: TrainingSet,
        hyperparameters: Hyperparameters,
        samples: Samples,
        *,
        seed: int,
        final: bool,
        exact: bool,
    ) -> None:
        self.training_set = training_set
        settings = training_set.settings
        cut_costs = training_set.cut_costs
        random = np.random.default_rng([settings.seed, seed])
        self._network: TableTrainer | AdalineTrainer
        adder_cells = settings.prices.adders(training_set.encoding)
        after_adders = replace(hyperparameters, size=round(hyperparameters.size - adder_cells))
        if hyperparameters.units == "tables":
            tables = make_table_recipe(after_adders, training_set, exact=exact)
            self._network = TableTrainer(samples, tables, cut_costs, random)
        else:
            recipe = make_recipe(
                after_adders,
                settings,
                outputs=training_set.outputs,
                cuts=len(cut_costs),
                all_cut_cells=float(cut_costs.sum()),
            )
            self._network = AdalineTrainer(samples, recipe, cut_costs, random)
        length = _length(training_set, hyperparameters, final=final)
        super().__init__(
            self._network, hyperparameters, training_set.goal, settings, length, exact=exact
        )

    def sums(self, rows: Array) -> Array:
        """See `TrainingRun.sums`."""
        return self._sums(self.training_set.codes[rows])

    def rough_cells(self) -> float:
        """See `TrainingRun.rough_cells`."""
        prices = self._settings.prices
        if self.hyperparameters.units == "adalines":
            return prices.model(self.current_model())
        cut_cells = float(self.training_set.cut_costs[self._network.signals].sum())
        cut_cells += prices.adders(self._encoding(self._network.signals))
        argmax_cells = prices.argmax_class * (self.training_set.outputs - 1)
        return cut_cells + prices.table_unit * self._network.connections + argmax_cells

    def current_model(self) -> Model:
        """See `TrainingRun.current_model`.

        It loses the units and the cuts that nothing reads, unless the user has fixed them.
        """
        network = self._network.network()
        weights = [layer.connections for layer in network.layers]
        biases = [layer.biases for layer in network.layers]
        signals = self._network.signals

        if self._settings.fixed_hidden is None:
            for depth in reversed(range(1, len(weights))):
                used = _used_inputs(weights[depth])
                weights[depth] = weights[depth][:, used]
                weights[depth - 1] = weights[depth - 1][used]
                biases[depth - 1] = biases[depth - 1][used]
        if not self.training_set.fixed_cuts:
            used = _used_inputs(weights[0])
            weights[0] = weights[0][:, used]
            signals = signals[used]

        widths = declared_widths(self._settings, len(weights))
        network = Network(tuple(map(Layer, weights, biases, widths)), network.readout)
        classes = self.training_set.outputs if self.training_set.has_classes else 0
        return Model(
            encoding=self._encoding(signals),
            classes=tuple(str(index) for index in range(classes)),
            integer=network if network.is_integer else None,
            real=None if network.is_integer else network,
        )

    def _encoding(self, signals: Array) -> Encoding:
        """The encoding with only the candidate cuts whose indices are `signals`."""
        candidates = self.training_set.encoding
        return candidates.with_cuts(candidates.cuts[signal] for signal in signals)

    def _sums(self, codes: Codes) -> Array:
        return self._network.scores(self._encoding(self._network.signals).signals(codes))

    def _exact_cells(self, model: Model) -> int:
        return plan(model, family=self._settings.family).cells

    def _budget(self, model: Model) -> int:
        """On a board, each bit that must be stored takes a cell."""
        stored = stored_bits(model.encoding) if self._settings.stored_bits else 0
        return super()._budget(model) - stored


def _length(
    training_set: TrainingSet, hyperparameters: Hyperparameters, *, final: bool
) -> RunLength:
    settings = training_set.settings
    if settings.cells:
        epochs, fewest, most = (600, 3000, 30_000) if final else (40, 600, 2400)
        # A large network's steps take longer, so it gets fewer.
        most = round(most * min(1, math.sqrt(1000 / hyperparameters.size)))
    else:
        epochs, fewest, most = (100, 2500, 4000) if final else (20, 500, 600)

    steps_per_epoch = len(training_set.codes) / BATCH
    steps: float = max(epochs * steps_per_epoch, fewest)
    steps = min(steps, most)
    if hyperparameters.units == "tables" and not settings.cells:
        # Few tables take longer to find the cuts that they can afford, and their steps are quick.
        steps *= min(3, max(1, 600 / hyperparameters.size))
    if final:
        steps = max(steps, _FEWEST_FINAL_EPOCHS * steps_per_epoch)
    return run_length(steps, BATCH, len(training_set.codes), settings, final=final)


def _used_inputs(weights: csr_array) -> Array:
    """List the inputs that any unit reads. A layer needs an input, so there is at least one."""
    return np.unique(weights.indices) if weights.nnz else np.zeros(1, np.intp)
