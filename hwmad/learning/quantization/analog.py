"""Bring a first layer's analog inputs to one scale, so that it can be rounded like any other.

Fields differ in scale, so a few bits of weight could not serve them all. Each input is therefore
centred, and multiplied by a power of two: a wide one drops low bits, and a narrow one is shifted
up. Both are only wiring. These *scaled inputs* are integers, and linear in readings and cuts, so
the rounded layer can be put back on those exactly.

A layer that `on_signals` must put on single bits has a weight for each bit of a field, of at most
24 bits. So a field that is far wider than its rows' spread, such as a time, is read in a *window*:
its bits below some place m, and three cuts that are 2**m apart in place of the rest. That is exact
on four blocks of 2**m codes, which are centred on the rows. Past them it saturates, within a block.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from hwmad.data.encoding import Codes, Cut, Encoding, Field
from hwmad.learning.quantization.rounding import fits, largest_weight
from hwmad.model.analog import Reading, input_values, missing_cuts, needs_bits, on_signals
from hwmad.model.layer import MAX_BIAS, MAX_WEIGHT_BITS, Layer
from hwmad.model.network import Network

_MOST_IDLE_BITS_IN_A_SUM = 24
_MOST_IDLE_BITS_AS_SIGNALS = 7
"""A field gets a window if it has more bits than these above its rows' standard deviation."""
_LARGEST_WEIGHT = largest_weight(MAX_WEIGHT_BITS)
_LARGEST_SUM = MAX_BIAS // 8
_BLOCK_VALUES = 1 << 21

_Parts = dict[Reading | Cut, int]
"""A sum of readings and cuts, with the factor of each."""


class _Spread(NamedTuple):
    """How the codes of an input's field lie in the rows. Missing ones do not count."""

    median: int
    lowest: int
    highest: int


@dataclass(frozen=True, eq=False)
class ScaledInputs:
    """The inputs `matrix @ (sources - centre)`, for weights of `bits` bits.

    Attributes
    ----------
    fields
        The fields of the input word.
    sources
        The readings and cuts that the inputs are made of.
    centre
        The value of each source on a typical row.
    matrix
        A sparse array of integers, of shape (inputs, sources).
    bits
        The widest weights on these inputs whose sums are within a model's limits.
    """

    fields: tuple[Field, ...]
    sources: tuple[Reading | Cut, ...]
    centre: NDArray[np.int64]
    matrix: Any
    bits: int

    def values(self, codes: Codes) -> NDArray[np.integer]:
        """The inputs on each row of `codes`, in the narrowest type that holds them."""
        blocks = []
        for block in np.array_split(codes, codes.size // _BLOCK_VALUES + 1):
            values = (input_values(self.sources, block) - self.centre) @ self.matrix.T
            narrowest = np.min_scalar_type(-1 - int(np.abs(values).max(initial=0)))
            blocks.append(values.astype(narrowest, order="C"))
        return np.concatenate(blocks)

    def on_signals(self, network: Network) -> tuple[Encoding, Network]:
        """`hwmad.model.analog.on_signals`, for an integer `network` on these inputs."""
        first, *rest = network.layers
        weights = first.connections @ self.matrix
        # A unit with a larger bias is a constant, and stays one.
        biases = first.biases.clip(-2 * _LARGEST_SUM, 2 * _LARGEST_SUM) - weights @ self.centre
        unscaled = Network((Layer(weights, biases), *rest), network.readout)
        return on_signals(self.fields, self.sources, unscaled)


class Scaler:
    """Scales the inputs of a real network's first layer, to suit weights of any width.

    Parameters
    ----------
    fields, inputs
        As for `on_signals`.
    real
        The real network.
    codes
        Typical rows.
    """

    def __init__(
        self,
        fields: tuple[Field, ...],
        inputs: tuple[Reading | Cut, ...],
        real: Network,
        codes: Codes,
    ) -> None:
        self._fields = fields
        self._inputs = inputs
        self._missing = missing_cuts(fields, inputs)
        self._spreads = [_spread(field, codes[:, index]) for index, field in enumerate(fields)]
        self._median_row = np.array([[spread.median for spread in self._spreads]])
        self._missing_row = np.array([[field.missing or 0 for field in fields]])
        self._widths = np.array([_width(fields, each) for each in inputs])

        # The layer is restated on centred inputs, in which a missing number counts as the centre.
        layer = real.layers[0]
        self._centre = input_values(inputs, self._median_row)[0]
        jumps = input_values(inputs, self._missing_row)[0] - self._centre
        cut_of = {reading: missing.cut for reading, missing in self._missing.items()}
        self._filling = _one_a_row(jumps / 2, cut_of, len(inputs))
        self._weights = layer.connections + layer.connections @ self._filling
        self._biases = layer.biases + layer.connections @ self._centre

        self._sizes = self._choose_sizes(self._deviations(codes))
        self._on_bits = needs_bits(inputs, real) or bool(self._windows(_MOST_IDLE_BITS_IN_A_SUM))
        most_idle = _MOST_IDLE_BITS_AS_SIGNALS if self._on_bits else _MOST_IDLE_BITS_IN_A_SUM
        self._places = self._windows(most_idle)

    def scale(self, bits: int, sample: Codes) -> tuple[ScaledInputs, Layer]:
        """The inputs for weights of up to `bits` bits, and the real layer as it reads them.

        What the dropped bits add on average, on the rows of the `sample`, goes into the biases.
        """
        bits, exponents = self._exponents(bits)
        scaled = self._scaled_inputs(bits, exponents)
        steps = 2.0**-exponents
        dropped = (self._centred(sample) - scaled.values(sample) * steps).mean(axis=0)
        layer = Layer(self._weights @ diags_array(steps), self._biases + self._weights @ dropped)
        return scaled, layer

    def _centred(self, codes: Codes) -> NDArray[np.float64]:
        """The centred inputs on each row of `codes`, with 0 for a missing number."""
        centred = (input_values(self._inputs, codes) - self._centre).astype(np.float64)
        return np.asarray(centred - centred @ self._filling.T)

    def _deviations(self, codes: Codes) -> NDArray[np.float64]:
        """The root mean square of each centred input."""
        blocks = np.array_split(codes, codes.size // _BLOCK_VALUES + 1)
        squares = np.sum([(self._centred(block) ** 2).sum(axis=0) for block in blocks], axis=0)
        return np.asarray(np.sqrt(squares / len(codes)))

    def _choose_sizes(self, deviations: NDArray[np.float64]) -> NDArray[np.int64]:
        """The power of two that each input is divided by, to bring them all to one scale.

        Inputs such as pixels keep one size, unless their own would halve the error of rounding.
        """
        own: NDArray[Any] = np.rint(np.log2(deviations.clip(1)))
        # An input that never changes has no scale, so it gets one that suits its weights.
        varies = deviations > 0
        relative = diags_array(1 / self._peaks(2**own * varies)) @ abs(self._weights)
        suited = np.floor(-np.log2(relative.max(axis=0).toarray().clip(2 ** -own.max(), 1)))
        own = np.where(varies, own, suited).clip(max=self._widths - 1).astype(np.int64)

        common = np.full_like(own, np.rint(np.log2(np.mean(deviations**2).clip(1)) / 2))
        if (common >= self._widths).any():
            return own

        def error(sizes: NDArray[np.int64]) -> float:
            # A step of the weights is in proportion to each unit's largest one.
            typical_peak = np.exp(np.log(self._peaks(2.0**sizes)).mean())
            return float(typical_peak * np.linalg.norm(deviations / 2.0**sizes))

        return own if 2 * error(own) < error(common) else common

    def _peaks(self, factors: NDArray[Any]) -> NDArray[np.float64]:
        """Each unit's largest weight, with the weights on each input times its one of `factors`."""
        peaks = abs(self._weights @ diags_array(factors)).max(axis=1).toarray()
        return np.asarray(peaks.clip(1e-100))

    def _windows(self, most_idle_bits: int) -> dict[int, int]:
        """The place m, in bits of the reading, for each input that needs a window."""
        places = {}
        for index in np.flatnonzero(self._widths - self._sizes > most_idle_bits).tolist():
            reading = self._inputs[index]
            assert isinstance(reading, Reading)
            spread = self._spreads[reading.field]
            span = (spread.highest - spread.lowest) >> reading.shift
            place = max(span.bit_length(), int(self._sizes[index])) + 1
            if place + 2 < self._widths[index]:
                places[index] = place
        return places

    def _exponents(self, most_bits: int) -> tuple[int, NDArray[np.int64]]:
        """The widest weights that are within the limits, and each input's power of two for them."""
        unscaled = np.zeros_like(self._sizes)
        is_exact = not self._missing and fits(self._weights.data, most_bits)
        if is_exact and self._are_within_limits(most_bits, unscaled):
            return most_bits, unscaled

        for bits in range(most_bits, 0, -1):
            # With a bit more than its weight has, an input adds little to the error of rounding.
            exponents = min(bits + 1, self._sizes.max()) - self._sizes
            if self._are_within_limits(bits, exponents):
                break
        return bits, exponents

    def _are_within_limits(self, bits: int, exponents: NDArray[np.int64]) -> bool:
        widths = self._widths.copy()
        for index, place in self._places.items():
            widths[index] = place + 2
        ranges = 2.0 ** (widths + exponents)

        # The most that `on_signals` multiplies a weight by. A missing cut takes back a whole range.
        factors = 2.0**exponents
        if self._on_bits:
            factors = np.where(self._widths > 1, ranges / 2, ranges)
            factors[list(self._missing)] *= 4
        largest = largest_weight(bits)
        return bool(
            largest * factors.max() <= _LARGEST_WEIGHT and largest * ranges.sum() <= _LARGEST_SUM
        )

    def _scaled_inputs(self, bits: int, exponents: NDArray[np.int64]) -> ScaledInputs:
        columns: dict[Reading | Cut, int] = {}
        entries = [
            (factor, index, columns.setdefault(source, len(columns)))
            for index, exponent in enumerate(exponents.tolist())
            for source, factor in self._parts(index, exponent).items()
        ]
        sources = tuple(columns)
        factors, *places = np.array(entries).T
        matrix = csr_array((factors, tuple(places)), (len(self._inputs), len(sources)))

        # On a missing value a cut's signal rises by 2, and takes back what that code adds.
        centre = input_values(sources, self._median_row)[0]
        jumps = matrix @ (input_values(sources, self._missing_row)[0] - centre)
        cut_of = {
            reading: columns[self._inputs[missing.cut]]
            for reading, missing in self._missing.items()
        }
        matrix = matrix - _one_a_row(jumps // 2, cut_of, len(sources))
        return ScaledInputs(self._fields, sources, centre, matrix, bits)

    def _parts(self, index: int, exponent: int) -> _Parts:
        """The input with this `index` times `2**exponent`, apart from a constant."""
        each = self._inputs[index]
        if isinstance(each, Cut):
            return {each: 1 << exponent}
        parts: _Parts = {Reading(each.field, each.shift + max(0, -exponent)): 1 << max(0, exponent)}
        if index not in self._places:
            return parts

        field = self._fields[each.field]
        spread = self._spreads[each.field]
        place = each.shift + self._places[index]
        middle = round((spread.lowest + spread.highest) / 2 / 2**place)
        middle = min(max(middle, (field.lowest >> place) + 2), (field.highest >> place) - 1)
        block_worth = 1 << (self._places[index] + exponent)
        parts[Reading(each.field, place)] = -block_worth
        for block in (middle - 1, middle, middle + 1):
            parts[Cut(each.field, ">=", block << place)] = block_worth // 2
        return parts


def _one_a_row(values: NDArray[Any], column_of: dict[int, int], columns: int) -> Any:
    """A sparse matrix in which each row of `column_of` has its one of the `values` there."""
    rows, places = np.array(list(column_of.items()), np.intp).reshape(-1, 2).T
    return csr_array((values[rows], (rows, places)), (len(values), columns))


def _spread(field: Field, column: Codes) -> _Spread:
    present = column if field.missing is None else column[column != field.missing]
    if not present.size:
        present = np.array([field.highest if field.missing == field.lowest else field.lowest])
    median = np.quantile(present, 0.5, method="lower")
    return _Spread(int(median), int(present.min()), int(present.max()))


def _width(fields: tuple[Field, ...], each: Reading | Cut) -> int:
    """The bits of an input. A cut has one."""
    return 1 if isinstance(each, Cut) else fields[each.field].width - each.shift
