"""Rough prices in logic cells, which are quick enough to use in the middle of training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.data.sums import Sum
from hwmad.logic.fabric import Fabric
from hwmad.model.model import Model

_ADDER_SHARE = 0.6
"""The bits of a field are spread over many columns, so they add up for less than a count's do."""


@dataclass(frozen=True)
class Prices:
    """What the parts of a network cost in one family's cells.

    Training uses them to choose a shape and to steer its trials. It measures the final network
    with the planner, which is exact but much slower.

    Attributes
    ----------
    table_inputs
        The inputs of the family's largest lookup table.
    connection
        The cells for adding one more input to a sum that is too wide for a lookup table.
    argmax_class
        The cells that the argmax takes for each class after the first.
    """

    table_inputs: int
    connection: float
    argmax_class: float

    @classmethod
    def of(cls, fabric: Fabric) -> Self:
        """Derive the prices from a family's `fabric`."""
        connection = 0.85 * fabric.bit_costs[0]
        return cls(
            table_inputs=fabric.table_inputs, connection=connection, argmax_class=15 * connection
        )

    @property
    def table_unit(self) -> float:
        """The cells of a table unit: its own lookup table, and one input of its class's count."""
        return 1 + self.connection

    def unit(self, fan_in: int) -> float:
        """Price a hidden unit with `fan_in` inputs. One that fits a lookup table takes one cell."""
        if fan_in <= self.table_inputs:
            return 1
        return self.connection * (fan_in - self.table_inputs / 2)

    def cuts(self, encoding: Encoding) -> NDArray[np.float64]:
        """Price each cut of `encoding`. A cut that reads a single bit is only a wire."""
        bits = np.array([bits_read(encoding.quantities, cut) for cut in encoding.cuts])
        # In a chain of tables, each takes the result so far and `table_inputs - 1` new bits. Even
        # the narrowest comparator takes more than half of a table.
        tables = np.maximum(bits - 1, self.table_inputs / 2) / (self.table_inputs - 1)
        return np.where(bits <= 1, 0, tables)

    def adder(self, terms: Sum, fields: Sequence[Field]) -> float:
        """Price the sum of some `terms` of the `fields`, without its comparators."""
        # A weight that is no power of two takes a second copy of the field's bits.
        bits = sum(
            (fields[field].width - shift) * min(2, abs(weight).bit_count())
            for field, weight, shift in terms
        )
        return _ADDER_SHARE * self.connection * bits

    def adders(self, encoding: Encoding) -> float:
        """Price all the sums of an `encoding`."""
        return sum(self.adder(terms, encoding.fields) for terms in encoding.sums)

    def model(self, model: Model) -> int:
        """Price the combinational core of `model`, less any units and cuts that nothing reads."""
        *hidden, readout = (layer.weights for layer in model.network.layers)
        comparisons = max(0, readout.any(axis=1).sum() - 1)
        cells = self.connection * np.count_nonzero(readout) + self.argmax_class * comparisons

        is_read = readout.any(axis=0)
        for weights in reversed(hidden):
            fan_ins = np.count_nonzero(weights[is_read], axis=1).tolist()
            cells += sum(map(self.unit, fan_ins))
            is_read = weights[is_read].any(axis=0)
        encoder = self.adders(model.encoding) + self.cuts(model.encoding)[is_read].sum()
        return round(float(cells + encoder))


def bits_read(fields: Sequence[Field], cut: Cut) -> int:
    """Count the bits on which `cut` depends. They are the top bits of one of the `fields`."""
    field = fields[cut.field]
    if cut.test == "==":
        return field.width

    threshold = cut.code - field.lowest
    if threshold == 0:
        return 0  # Every value passes.
    # A `>=` ignores the bits below the lowest 1 of its constant.
    lowest_one = threshold & -threshold
    trailing_zeros = lowest_one.bit_length() - 1
    return field.width - trailing_zeros


def stored_bits(encoding: Encoding) -> int:
    """Count the bits of the input word that any cut of `encoding` reads, so a core must store."""
    bits_of_field: dict[int, int] = {}
    for cut in encoding.cuts:
        for field, _, shift in encoding.terms(cut.field):
            if encoding.is_sum(cut.field):
                bits = encoding.fields[field].width - shift
            else:
                bits = bits_read(encoding.fields, cut)
            bits_of_field[field] = max(bits_of_field.get(field, 0), bits)
    return sum(bits_of_field.values())
