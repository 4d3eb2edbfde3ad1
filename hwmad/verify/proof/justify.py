"""Search the model for an input that gives chosen units chosen signs. A SAT solver cannot run adder trees backwards."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from hwmad.model.model import Model
from hwmad.verify.cosim.corners import corner_rows

_STARTS = 32
_CODES_A_FIELD = 32
_STEPS = 500
_RATE = 0.05
_WINDOW = 0.3


def justify(model: Model, signs: Mapping[tuple[int, int], bool]) -> int:
    """The input word that came nearest to `signs`, which are keyed by layer and unit.

    Wrong units pull on the units that they read, the less confident the harder, as in training. The pulls add up in a
    latent value for each input signal, and each field takes the code that suits its signals' values best.
    """
    encoding, random = model.encoding, np.random.default_rng(0)
    layers = model.hardware.layers[: max(signs)[0] + 1]
    wanted = [
        np.array([2 * signs.get((depth, unit), 0.5) - 1 for unit in range(layer.units)])
        for depth, layer in enumerate(layers)
    ]
    lengths = [np.linalg.norm(layer.weights, axis=1) + 1 for layer in layers]
    options = random.choice(corner_rows(model), _CODES_A_FIELD)
    option_signals, cuts = encoding.signals(options), len(encoding.cuts)
    places = (range(cuts), [cut.field for cut in encoding.cuts])
    by_field = csr_array((np.ones(cuts, np.float32), places), shape=(cuts, len(encoding.fields)))
    latent = random.uniform(-1, 1, (_STARTS, cuts)).astype(np.float32)
    for _ in range(_STEPS):
        suits = (latent[:, None] * option_signals).reshape(-1, cuts) @ by_field
        codes = np.take_along_axis(
            options, suits.reshape(_STARTS, _CODES_A_FIELD, -1).argmax(axis=1), axis=0
        )
        sums = model.hardware.trace(encoding.signals(codes))
        wrong = [
            want * (want * (total + 0.5) < 0) for want, total in zip(wanted, sums, strict=False)
        ]
        misses = sum(np.count_nonzero(layer, axis=1) for layer in wrong)
        if not np.min(misses):
            break
        pull = np.zeros(1)
        for layer, total, error, length in reversed(
            list(zip(layers, sums, wrong, lengths, strict=False))
        ):
            pull = (error + pull / (1 + (total / (_WINDOW * length)) ** 2)) / length @ layer.weights
        latent += _RATE * pull / (np.abs(pull).mean(axis=1, keepdims=True) + 1e-9)
        np.clip(latent, -1, 1, out=latent)
    return encoding.pack(codes)[np.argmin(misses)]
