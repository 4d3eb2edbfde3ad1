"""Analog inputs as a rule sees them: each number with a mean of 0 and a variance of 1.

The rules' rates and first weights suit inputs of about the size of ±1. Standardising is linear, so
it is folded into the first layer afterwards, and the model reads the raw codes.
"""

import numpy as np
from numpy.typing import NDArray

from hwmad.data.cuts import default_cuts
from hwmad.data.encoding import Codes, Cut, Field
from hwmad.model.analog import Reading, input_values, missing_cuts
from hwmad.model.layer import Layer
from hwmad.model.network import Network


def analog_inputs(fields: tuple[Field, ...], codes: Codes) -> tuple[Reading | Cut, ...]:
    """A reading of each number, and the default cuts for categories and missing values.

    A field that is the same on every row of `codes` is left out, but there is at least one input.
    """
    cuts = default_cuts(fields, codes, per_field=1)
    inputs: list[Reading | Cut] = []
    for cut in cuts:
        missing = fields[cut.field].missing
        if cut.test == ">=" and missing is not None:
            # The missing code is no number, even if no training row has it.
            inputs += [Reading(cut.field), Cut(cut.field, "==", missing)]
        else:
            inputs.append(Reading(cut.field) if cut.test == ">=" else cut)
    return tuple(dict.fromkeys(inputs))


class Standardised:
    """Some rows of analog inputs, standardised. A missing number counts as the mean.

    Parameters
    ----------
    fields, inputs
        As for `on_signals`.
    codes
        The training rows.

    Attributes
    ----------
    values
        The inputs, of shape (rows, inputs). A cut gives ±1, or 0 if it never changes.
    """

    def __init__(
        self, fields: tuple[Field, ...], inputs: tuple[Reading | Cut, ...], codes: Codes
    ) -> None:
        self.values = np.empty((len(codes), len(inputs)), np.float32)
        self._means = np.zeros(len(inputs))
        self._scales = np.zeros(len(inputs))
        self._missing = missing_cuts(fields, inputs)

        for index, each in enumerate(inputs):
            column = input_values([each], codes)[:, 0]
            is_present = np.ones(len(codes), bool)
            if index in self._missing:
                is_present = column != self._missing[index].value
            present = column[is_present]
            if present.size and present.min() < present.max():
                self._measure(index, present, is_reading=isinstance(each, Reading))
            self.values[:, index] = (column - self._means[index]) * self._scales[index] * is_present

    def _measure(self, index: int, present: NDArray[np.int64], *, is_reading: bool) -> None:
        # A large offset would swamp the variance in floating point, so it is taken off first.
        above_lowest = present - present.min()
        self._means[index] = present.min() + above_lowest.mean() if is_reading else 0
        self._scales[index] = 1 / above_lowest.std() if is_reading else 1

    def folded(self, network: Network) -> Network:
        """The network on the raw inputs that decides as `network` does on the standardised ones."""
        first, *rest = network.layers
        weights = first.weights * self._scales
        biases = first.biases - weights @ self._means
        for reading, (cut, value) in self._missing.items():
            # The cut's signal rises by 2 on a missing value, and takes back what that code adds.
            half = weights[:, reading] * (value - self._means[reading]) / 2
            weights[:, cut] -= half
            biases -= half
        return Network((Layer(weights, biases), *rest), network.readout)
