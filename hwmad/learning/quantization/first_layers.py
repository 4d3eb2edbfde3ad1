"""A model's real and integer first layer, compared as functions of the fields' codes.

Where sums of fields are involved, no short list of codes stands for all the others. So the codes
are enumerated if they are few. Otherwise a difference is looked for where it is likeliest, beside
the real unit's boundary. That can show that two units differ, and never that they are equal.
"""

import math
import time
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Codes
from hwmad.model.analog import input_values, layer_of_cuts
from hwmad.model.layer import Layer
from hwmad.model.model import Model

_MOST_ENUMERATED = 1 << 28
"""The most inputs that are enumerated. With few units, that takes about a minute."""
_BLOCK_VALUES = 1 << 20
"""The most values in one array, which sets how many inputs are tried at once."""
_SEARCHES = 8
_POOL_ROWS = 4096
"""The most rows that one search starts from."""


def integer_counterparts(model: Model) -> list[Layer | None] | None:
    """The integer layer that stands for each real layer of `model`, or None if they do not match.

    A first layer that has become the encoding's cuts has None in its place.
    """
    assert model.real
    integer = model.hardware
    if integer.shape[1:] == model.real.shape[1:]:
        return [*integer.layers]
    if integer.shape == model.real.shape[1:]:
        return [None, *integer.layers]
    return None


def first_sums(model: Model, codes: Codes) -> tuple[NDArray[Any], NDArray[Any]]:
    """The real and the integer first layer's sums on `codes`. A cut gives ±1 for its sum."""
    counterparts = integer_counterparts(model)
    assert model.real and counterparts
    signals = model.encoding.signals(codes)
    real_inputs: NDArray[Any] = input_values(model.analog, codes) if model.analog else signals
    integer = counterparts[0]
    return model.real.layers[0].sums(real_inputs), integer.sums(signals) if integer else signals


class FirstLayers:
    """Looks for inputs on which the two first layers of a model differ.

    Parameters
    ----------
    model
        A model whose `integer_counterparts` match.
    is_argmax
        Whether an argmax reads the first layer, which then counts as one unit.

    Attributes
    ----------
    differences
        For each unit that is known to differ, a row of codes that shows it.
    equal
        The units that are known to be equal on every input.
    too_many_inputs
        Whether the search has ended, and the inputs are too many to enumerate.
    """

    def __init__(self, model: Model, *, is_argmax: bool) -> None:
        assert model.real
        self._model = model
        self._real = model.real.layers[0]
        self._is_argmax = is_argmax
        self._units = 1 if is_argmax else self._real.units
        self._random = np.random.default_rng(0)

        fields = model.encoding.fields
        self._read = sorted(model.encoding.fields_read | {each.field for each in model.analog})
        self._lowest = np.array([field.lowest for field in fields])
        self._highest = np.array([field.highest for field in fields])
        widest_row = max(len(model.encoding.quantities), *model.network.shape, *model.real.shape)
        self._block_rows = max(2, _BLOCK_VALUES // widest_row)
        self._pool_rows = min(self._block_rows, _POOL_ROWS)

        self._input_count = math.prod(1 << fields[index].width for index in self._read)
        self.differences: dict[int, Codes] = {}
        self.equal = self._identical_units()
        self.too_many_inputs = False

    def compare(self, rows: Codes, *, until: float) -> None:
        """Decide what can be decided `until` that time. Some typical `rows` are tried first."""
        is_enumerable = self._input_count <= _MOST_ENUMERATED
        if self._input_count <= self._block_rows:
            until = math.inf  # One block is too quick to need a limit.
        steps = chain(self._searches(rows), self._enumeration() if is_enumerable else ())
        for _ in steps:
            if not self._undecided() or time.monotonic() > until:
                return
        if is_enumerable:
            self.equal.update(self._undecided())
        self.too_many_inputs = not is_enumerable

    def _undecided(self) -> list[int]:
        return sorted(set(range(self._units)) - self.equal - self.differences.keys())

    def _identical_units(self) -> set[int]:
        """The units whose cut has the very weights of the real unit, and its threshold."""
        counterparts = integer_counterparts(self._model)
        if (
            not counterparts
            or counterparts[0]
            or not (found := layer_of_cuts(self._model.encoding))
        ):
            return set()
        readings, cuts = found

        def terms(layer: Layer, inputs: tuple[Any, ...], unit: int) -> list[tuple[Any, float]]:
            read, weights = layer.row(unit)
            return [(inputs[index], weight) for index, weight in zip(read, weights, strict=True)]

        return {
            unit
            for unit in np.flatnonzero(np.floor(self._real.biases) == cuts.biases).tolist()
            if terms(self._real, self._model.analog, unit) == terms(cuts, readings, unit)
        }

    def _try(self, codes: Codes) -> NDArray[Any]:
        """Note any differences on these `codes`, and return each real unit's output on them."""
        real, integer = (
            sums.argmax(axis=1, keepdims=True) if self._is_argmax else sums >= 0
            for sums in first_sums(self._model, codes)
        )
        differs = real != integer
        for unit in np.flatnonzero(differs.any(axis=0)).tolist():
            if unit not in self.differences:
                self.differences[unit] = codes[[differs[:, unit].argmax()]]
        return np.asarray(real)

    def _searches(self, rows: Codes) -> Iterator[None]:
        """Try random and typical `rows`, and bisect between them. It yields after each block."""
        shape = (self._pool_rows // 2, len(self._lowest))
        for _ in range(_SEARCHES):
            drawn = self._random.integers(self._lowest, self._highest + 1, shape)
            typical = self._random.choice(rows, len(drawn))
            pool = self._random.permutation(np.vstack([drawn, typical]))
            outputs = self._try(pool)
            is_unlike_first = outputs != outputs[0]

            units = np.array(self._undecided(), np.intp)
            units = units[is_unlike_first[:, units].any(axis=0)]
            for some in np.array_split(units, len(units) // self._block_rows + 1):
                far = pool[is_unlike_first[:, some].argmax(axis=0)]
                self._bisect(some, pool[0], outputs[0], far)
                yield

    def _bisect(
        self, units: NDArray[np.intp], start: Codes, outputs: NDArray[Any], far: Codes
    ) -> None:
        """Close in on each unit's boundary.

        The real layer has these `outputs` on the row `start`. Each of the `units` has a row of
        `far`, on which its output is another.
        """
        near = np.tile(start, (len(units), 1))
        while (is_apart := np.abs(far - near).sum(axis=1) > 1).any():
            units, near, far = units[is_apart], near[is_apart], far[is_apart]
            # Halves are rounded either way, so that the two rows come to differ in only one field.
            middle = (near + far + self._random.integers(0, 2, near.shape)) // 2
            is_near = self._try(middle)[np.arange(len(units)), units] == outputs[units]
            near[is_near] = middle[is_near]
            far[~is_near] = middle[~is_near]

    def _enumeration(self) -> Iterator[None]:
        """Try every combination of codes in the fields that are read. It yields between blocks."""
        sizes = (self._highest - self._lowest + 1)[self._read]
        for start in range(0, self._input_count, self._block_rows):
            yield
            numbers = np.arange(start, min(start + self._block_rows, self._input_count))
            codes = np.tile(self._lowest, (len(numbers), 1))
            codes[:, self._read] += np.column_stack(np.unravel_index(numbers, sizes))
            self._try(codes)
