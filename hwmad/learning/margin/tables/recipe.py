"""Turn hyperparameters, which count cells, into a number of table units."""

import math
from dataclasses import dataclass

from hwmad.data.limits import MAX_WEIGHTS
from hwmad.learning.margin.hyperparameters import Hyperparameters
from hwmad.learning.margin.training_set import TrainingSet

_PRICE_ERROR = 0.1
"""The share by which the rough prices may be above the planner's count."""


@dataclass(frozen=True, kw_only=True)
class TableRecipe:
    """What a `TableTrainer` trains, and how.

    Attributes
    ----------
    units
        The number of table units, once pruning has ended.
    pins
        The inputs of each, from 1 to 6.
    cut_cells
        What the cuts may cost in all, once pruning has ended.
    margin, smoothing, noise
        As in `Hyperparameters`.
    spare_units
        Training starts with this many times `units`.
    """

    units: int
    pins: int
    cut_cells: float = math.inf
    margin: float = 1.7
    smoothing: float = 0.0
    noise: float = 0.0
    spare_units: float = 1.5


def make_table_recipe(
    hyperparameters: Hyperparameters, training_set: TrainingSet, *, exact: bool
) -> TableRecipe:
    """Give the cells that the cuts leave to table units.

    Parameters
    ----------
    hyperparameters
        The cells, and the share of the cuts.
    training_set
        Has the candidate cuts, and what the user asked for.
    exact
        Whether the planner will bring the network to its budget. It can only take units away, so
        there are then some more to start with.
    """
    settings = training_set.settings
    cut_costs = training_set.cut_costs
    size = hyperparameters.size
    cut_cells = min(float(cut_costs.sum()), hyperparameters.cut_cells)
    unit_cells = max(size - cut_cells, size / 2)
    if exact and settings.cells:
        argmax_cells = settings.prices.argmax_class * (training_set.outputs - 1)
        unit_cells += _PRICE_ERROR * size + argmax_cells / 2

    # Each pin has a merit for every cut, so that is what limits the units.
    units = min(round(unit_cells / settings.prices.table_unit), MAX_WEIGHTS // len(cut_costs))
    return TableRecipe(
        units=max(1, units),
        pins=hyperparameters.fan_in,
        cut_cells=max(cut_cells, 1e-9),
        margin=hyperparameters.margin,
        smoothing=hyperparameters.smoothing,
        noise=hyperparameters.noise,
    )
