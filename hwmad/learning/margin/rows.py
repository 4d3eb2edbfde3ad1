"""Learning from the rows of a table, as the search and its runs see it."""

import math
from collections.abc import Hashable

import numpy as np
from scipy.sparse import csr_array

from hwmad.circuit.plan import plan
from hwmad.cost.prices import stored_bits
from hwmad.data.encoding import Codes, Encoding
from hwmad.learning.margin.adalines.recipe import declared_widths, make_recipe
from hwmad.learning.margin.adalines.trainer import AdalineTrainer
from hwmad.learning.margin.batch import BATCH
from hwmad.learning.margin.folds import SMALL_TABLE_ROWS, Fold, validation_folds
from hwmad.learning.margin.hyperparameters import Hyperparameters, Space, search_space
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.loss import brier_losses
from hwmad.learning.margin.run import RunLength, TrainingRun, run_length
from hwmad.learning.margin.samples import Samples, arrange
from hwmad.learning.margin.tables.recipe import make_table_recipe
from hwmad.learning.margin.tables.trainer import TableTrainer
from hwmad.learning.margin.training_set import TrainingSet
from hwmad.learning.weighting import resampled
from hwmad.model.model import Model
from hwmad.model.network import Layer, Network

_FEWEST_FINAL_EPOCHS = 3


class RowProblem:
    """The search's `Problem` for the rows of a `training_set`."""

    def __init__(self, training_set: TrainingSet) -> None:
        self.training_set = training_set
        self.settings = training_set.settings
        self.rows = len(training_set.codes)

    def spaces(self) -> list[Space]:
        """See `Problem.spaces`."""
        return [search_space(units, self.training_set) for units in self.training_set.unit_kinds]

    def folds(self, random: np.random.Generator) -> list[Fold]:
        """See `Problem.folds`."""
        return validation_folds(self.training_set, random)

    def samples_key(self, hyperparameters: Hyperparameters) -> Hashable:
        """See `Problem.samples_key`."""
        return hyperparameters.rebalance

    def samples(
        self,
        rows: Array,
        hyperparameters: Hyperparameters,
        random: np.random.Generator,
        *,
        final: bool,
    ) -> Samples:
        """See `Problem.samples`. The rows are repeated as their weights ask, and shuffled."""
        training_set = self.training_set
        targets = training_set.targets[rows]
        weights = training_set.weights[rows]
        if hyperparameters.rebalance:
            weights = weights / training_set.class_sizes[targets] ** hyperparameters.rebalance
        return arrange(
            training_set.encoding,
            training_set.codes,
            training_set.targets,
            classes=training_set.outputs if training_set.has_classes else 0,
            rows=random.permutation(rows[resampled(weights, targets)]),
            image=self.settings.image,
        )

    def starts(self, hyperparameters: Hyperparameters) -> int:
        """See `Problem.starts`. Small networks depend most on theirs, and cost least to repeat."""
        if self.settings.cells:
            return min(8, max(2, 1600 // hyperparameters.size))
        return 4 if self.rows < SMALL_TABLE_ROWS else 1

    def new_run(
        self,
        hyperparameters: Hyperparameters,
        samples: Samples,
        *,
        seed: int,
        final: bool,
        exact: bool,
    ) -> TrainingRun:
        """See `Problem.new_run`."""
        return _RowRun(
            self.training_set, hyperparameters, samples, seed=seed, final=final, exact=exact
        )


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
        if hyperparameters.units == "tables":
            tables = make_table_recipe(hyperparameters, training_set, exact=exact)
            self._network = TableTrainer(samples, tables, cut_costs, random)
        else:
            recipe = make_recipe(
                hyperparameters,
                settings,
                outputs=training_set.outputs,
                cuts=len(cut_costs),
                all_cut_cells=float(cut_costs.sum()),
            )
            self._network = AdalineTrainer(samples, recipe, cut_costs, random)
        length = _length(training_set, hyperparameters, final=final)
        super().__init__(self._network, hyperparameters, settings, length, exact=exact)

    def losses(self, rows: Array) -> Array:
        """See `TrainingRun.losses`."""
        training_set = self.training_set
        sums = self._sums(training_set.codes[rows])
        return brier_losses(sums, training_set.targets[rows], training_set.weights[rows])

    def rough_cells(self) -> float:
        """See `TrainingRun.rough_cells`."""
        prices = self._settings.prices
        if self.hyperparameters.units == "adalines":
            return prices.model(self.current_model())
        cut_cells = float(self.training_set.cut_costs[self._network.signals].sum())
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
