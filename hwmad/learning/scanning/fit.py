"""From labelled windows to a scanning model."""

from collections.abc import Hashable

import numpy as np

from hwmad.arithmetic import ceil_div
from hwmad.cost.scan import scan_size
from hwmad.data.encoding import Codes, Encoding
from hwmad.data.splits import group_split, stratified_split
from hwmad.data.windows import WindowDataset
from hwmad.learning.margin.folds import FOLDS, Fold, folds_of, whole_groups
from hwmad.learning.margin.goal import Goal
from hwmad.learning.margin.hyperparameters import Hyperparameters, Space
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.run import Monitor, RunLength, TrainingRun, run_length
from hwmad.learning.margin.search import search
from hwmad.learning.margin.tables.recipe import TableRecipe
from hwmad.learning.scanning.candidates import candidate_cuts
from hwmad.learning.scanning.kernel import WINDOWS
from hwmad.learning.scanning.prices import TapPrices, fixed_cells
from hwmad.learning.scanning.space import scan_space
from hwmad.learning.scanning.streams import Pool, make_pool, most_windows, pack_windows
from hwmad.learning.scanning.trainer import ScanTrainer
from hwmad.learning.settings import Settings
from hwmad.learning.weighting import class_weights
from hwmad.model.model import Model
from hwmad.progress import Progress, silent

_VALIDATION_SHARE = 0.25
_ENOUGH_VALIDATION_WINDOWS = 2000
_MOST_FOLDS = 2
_SCORED_SAMPLES = 1 << 22
"""No more windows than have this many samples are used to score a network."""
_MONITORED_WINDOWS = 1000
_SHOWINGS = 3
"""A pool is made so large that a run shows each of its windows about this often."""
_USUAL_SAMPLES = 1024
"""A longer window makes a step slower, and gets fewer."""
_PRICE_ERROR = 0.12
"""The planner can only take units away, so a run that it steers gets this share of cells more."""


def fit_scanning(dataset: WindowDataset, settings: Settings, progress: Progress = silent) -> Model:
    """Train a scanning model, with its classes named by their indices.

    Parameters
    ----------
    dataset
        The windows. Those that are held out are scored for the learning curve, and decide nothing.
    settings
        The hop, the budget and the rule's options.
    progress
        Is told how far the work has come.
    """
    progress("Choosing the cuts", None)
    problem = _WindowProblem(dataset, settings)
    known = np.flatnonzero(dataset.held.labels >= 0)
    monitored = np.random.default_rng(0).permutation(known)[
        : min(_MONITORED_WINDOWS, problem.most_scored)
    ]
    monitor = Monitor(dataset.held.codes(monitored), dataset.held.labels[monitored])
    return search(problem, progress, monitor if len(known) else None).recorded_model()


class _WindowProblem:
    """The search's `Problem` for the training windows of a `dataset`."""

    def __init__(self, dataset: WindowDataset, settings: Settings) -> None:
        assert settings.hop is not None
        self.settings = settings
        self.windows = dataset.training
        self.classes = dataset.classes
        self.rows = len(self.windows)
        self.cuts = candidate_cuts(dataset.fields, self.windows, settings.hop)
        self.most_scored = ceil_div(_SCORED_SAMPLES, self.cuts.samples)
        self.fixed_cells = fixed_cells(self.cuts, len(self.classes), settings)

        labels = self.windows.labels
        weights = class_weights(settings.class_weight, self.classes, labels)[labels]
        self.goal = Goal.of(labels, weights, self.classes, settings)
        self._class_sizes = np.bincount(labels, minlength=len(self.classes))

    def spaces(self) -> list[Space]:
        return [scan_space(self.cuts.window, self.settings, self._class_sizes, self.fixed_cells)]

    def folds(self, random: np.random.Generator) -> list[Fold]:
        """Whole groups validate. If none can be spared, the windows are validated on themselves."""
        labels = self.windows.labels
        groups = self.windows.groups
        are_independent = len(np.unique(groups)) == self.rows
        folds: list[Fold] = []
        validated = 0
        while len(folds) < _MOST_FOLDS and validated < _ENOUGH_VALIDATION_WINDOWS:
            seed = int(random.integers(1 << 32))
            if are_independent:
                kept, held = stratified_split(labels, _VALIDATION_SHARE, seed)
            else:
                kept, held = group_split(groups, labels, self.classes, _VALIDATION_SHARE, seed, [])
            if not len(held):
                return [Fold(training=random.permutation(kept), validation=self.some_of(kept))]
            folds.append(Fold(training=random.permutation(kept), validation=self.some_of(held)))
            validated += len(held)
        return folds

    def threshold_folds(self, random: np.random.Generator) -> list[Fold]:
        windows = self.windows
        masks = whole_groups(windows.groups, windows.labels, FOLDS, FOLDS - 1, random)
        return folds_of(masks, random.permutation(self.rows))

    def samples_key(self, hyperparameters: Hyperparameters) -> Hashable:
        return hyperparameters.noise, hyperparameters.rebalance, hyperparameters.emphasis

    def samples(
        self,
        rows: Array,
        hyperparameters: Hyperparameters,
        random: np.random.Generator,
        *,
        final: bool,
    ) -> Pool:
        """The windows are repeated as their weights ask, and each copy is distorted afresh."""
        weighted = random.permutation(self.goal.shown(rows, hyperparameters))

        shown = round(self.length(final=final).steps * WINDOWS)
        count = max(min(len(weighted), shown), shown // _SHOWINGS, WINDOWS)
        which = np.resize(weighted, min(count, most_windows(self.cuts)))
        return make_pool(self.windows, which, self.cuts, hyperparameters.noise, random)

    def starts(self, hyperparameters: Hyperparameters) -> int:
        return 1

    def new_run(
        self,
        hyperparameters: Hyperparameters,
        samples: Pool,
        *,
        seed: int,
        final: bool,
        exact: bool,
    ) -> TrainingRun:
        return _ScanRun(self, hyperparameters, samples, seed=seed, final=final, exact=exact)

    def length(self, *, final: bool) -> RunLength:
        """How long a trial or a `final` run is."""
        epochs, fewest, most = (24, 3000, 16_000) if final else (2, 600, 1000)
        steps = min(most, max(fewest, epochs * self.rows / WINDOWS))
        steps *= max(0.1, min(1, _USUAL_SAMPLES / self.cuts.samples))
        return run_length(steps, WINDOWS, self.rows, self.settings, final=final)

    def some_of(self, rows: Array) -> Array:
        return self.goal.some_of(rows, self.most_scored)


class _ScanRun(TrainingRun):
    def __init__(
        self,
        problem: _WindowProblem,
        hyperparameters: Hyperparameters,
        pool: Pool,
        *,
        seed: int,
        final: bool,
        exact: bool,
    ) -> None:
        self._problem = problem
        settings = problem.settings
        cuts = problem.cuts
        taps = cuts.taps(hyperparameters.span if hyperparameters.slides else max(cuts.window))
        prices = TapPrices(cuts, taps, settings)

        tap_cells = min(hyperparameters.cut_cells, prices.shares(np.arange(len(taps))).sum())
        unit_cells = max(hyperparameters.size - tap_cells, hyperparameters.size / 4)
        if exact and settings.cells:
            unit_cells += _PRICE_ERROR * (hyperparameters.size + problem.fixed_cells)
        recipe = TableRecipe(
            units=max(1, round(unit_cells / settings.prices.table_unit)),
            pins=hyperparameters.fan_in,
            cut_cells=max(tap_cells, 1e-9),
            margin=hyperparameters.margin,
            smoothing=hyperparameters.smoothing,
        )
        random = np.random.default_rng([settings.seed, seed])
        self._network = ScanTrainer(pool, cuts, taps, recipe, prices, len(problem.classes), random)
        length = problem.length(final=final)
        super().__init__(
            self._network, hyperparameters, problem.goal, settings, length, exact=exact
        )

    def sums(self, rows: Array) -> Array:
        return self._sums(self._problem.windows.codes(rows))

    def rough_cells(self) -> float:
        unit_cells = self._settings.prices.table_unit * self._network.connections
        return self._problem.fixed_cells + self._network.tap_cells() + unit_cells

    def current_model(self) -> Model:
        return Model(
            encoding=Encoding(self._problem.cuts.fields, ()),
            classes=tuple(map(str, range(len(self._problem.classes)))),
            integer=self._network.network(),
            scan=self._network.scan(),
        )

    def _sums(self, codes: Codes) -> Array:
        return self._network.totals(pack_windows(codes, self._problem.cuts))

    def _exact_cells(self, model: Model) -> int:
        return scan_size(model, self._settings.family).cells
