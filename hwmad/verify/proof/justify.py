"""Search the model for an input that gives chosen units chosen signs.

Test generation calls this justification. A SAT solver cannot do it here, because it cannot run
adder trees backwards. So the search is a gradient descent, as in training, but on the input.
Nothing here is trusted: the caller checks the input that it gets.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hwmad.data.encoding import Codes, Encoding
from hwmad.model.model import Model
from hwmad.model.network import Network
from hwmad.verify.cosim.corners import corner_rows

_SEARCHES = 32  # They run side by side, from different random starts.
_CODES_PER_FIELD = 32
_STEPS = 500
_RATE = 0.05
_FLIP_WIDTH = 0.3
"""A sum this far from 0, in lengths of its unit's weight vector, passes on half of the gradient."""


def justify(model: Model, signs: Mapping[tuple[int, int], bool]) -> int:
    """The input word of `model` that came nearest to giving the wanted `signs`.

    `signs` says, by layer and unit, whether that unit's sum should be at least 0.

    Each of the encoder's signals has a real latent value, which says how much the search wants it
    high. In each step, every field takes the code that best suits its signals' latent values. The
    errors of the wrong units then flow back, and move those values.
    """
    encoding = model.encoding
    random = np.random.default_rng(0)
    depth = 1 + max(layer for layer, _ in signs)
    network = Network(model.hardware.layers[:depth], "sign")
    layers = network.layers
    targets = [np.zeros(layer.units) for layer in layers]  # +1, -1, or 0 if either sign will do.
    for (layer, unit), is_high in signs.items():
        targets[layer][unit] = 1 if is_high else -1
    norms = [layer.lengths + 1 for layer in layers]
    matrices = [layer.real_matrix() for layer in layers]

    decoder = _Decoder(encoding, random.choice(corner_rows(model), _CODES_PER_FIELD))
    latent = random.uniform(-1, 1, (_SEARCHES, len(encoding.cuts))).astype(np.float32)
    for _ in range(_STEPS):
        codes = decoder.best_codes(latent)
        sums = network.trace(encoding.signals(codes))
        errors = [_errors(target, total) for target, total in zip(targets, sums, strict=True)]
        wrong_units = sum(np.count_nonzero(error, axis=1) for error in errors)
        if np.min(wrong_units) == 0:
            break

        gradient = _back_propagate(matrices, norms, sums, errors)
        scale = np.abs(gradient).mean(axis=1, keepdims=True) + 1e-9
        latent += _RATE * gradient / scale
        np.clip(latent, -1, 1, out=latent)
    return encoding.pack(codes)[np.argmin(wrong_units)]


class _Decoder:
    """Turns latent values into codes. Each field takes its code from one of the rows `choices`."""

    def __init__(self, encoding: Encoding, choices: Codes) -> None:
        self._choices = choices
        self._signals = encoding.signals(choices)

        # This matrix has a 1 where a signal's cut reads a field, so it adds up signals by field.
        places = [
            (index, term.field)
            for index, cut in enumerate(encoding.cuts)
            for term in encoding.terms(cut.field)
        ]
        shape = (len(encoding.cuts), len(encoding.fields))
        rows, columns = np.array(places, np.int64).reshape(-1, 2).T
        self._by_field = csr_array((np.ones(len(places), np.float32), (rows, columns)), shape=shape)

    def best_codes(self, latent: NDArray[np.float32]) -> Codes:
        """For each search and field, the code whose signals agree best with `latent`."""
        searches, cut_count = latent.shape
        by_signal = (latent[:, None] * self._signals).reshape(-1, cut_count)
        by_field = (by_signal @ self._by_field).reshape(searches, len(self._choices), -1)
        return np.take_along_axis(self._choices, by_field.argmax(axis=1), axis=0)


def _errors(targets: NDArray[Any], sums: NDArray[Any]) -> NDArray[Any]:
    """Each unit's target where its sign is wrong, and 0 elsewhere."""
    # The sums are integers, and one of 0 counts as high.
    is_wrong = targets * (sums + 0.5) < 0
    return np.where(is_wrong, targets, 0)


def _back_propagate(
    matrices: Sequence[Any],
    norms: Sequence[NDArray[Any]],
    sums: Sequence[NDArray[Any]],
    errors: Sequence[NDArray[Any]],
) -> NDArray[Any]:
    """The direction in which each input signal should move to mend the errors.

    A sign has no slope. In its place, a unit passes on more of the gradient the nearer its sum is
    to 0, since it is then easier to flip.
    """
    gradient = np.zeros(1)
    for index in reversed(range(len(matrices))):
        distance = sums[index] / (_FLIP_WIDTH * norms[index])
        at_sums = errors[index] + gradient / (1 + distance**2)
        gradient = (at_sums / norms[index]) @ matrices[index]
    return gradient
