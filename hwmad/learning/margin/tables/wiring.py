"""Learn which signal each pin of a table unit reads.

Every pin keeps a *merit* for every signal, and reads the one with the most. A signal gains merit
where it is high on samples for which a high pin would help, and low on the others. That is the
perceptron step again, for a pin that is thought of as a weighted choice among all the signals.
"""

from itertools import pairwise

import numpy as np

from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.tables.kernel import Examples, TableState, wanted_pin_moves

_FIRST_MERIT = 3.0
"""The head start of the signal that a pin reads at first. A step at full size is about 1."""
_KEPT_MERIT = 0.995
_TAKEN = np.float32(1e6)
"""This is taken off the merit of a signal that another pin of the same unit reads."""


def first_merits(pins: Array, signals: int) -> Array:
    """Make the merits, of shape (units, pins, signals), that favour the given `pins`."""
    merits = np.zeros((*pins.shape, signals), np.float32)
    np.put_along_axis(merits, pins[:, :, None], _FIRST_MERIT, axis=2)
    return merits


def adapt_merits(merits: Array, state: TableState, examples: Examples, step_size: float) -> None:
    """Move the `merits` in place. Each unit's move has a root mean square of `step_size`."""
    _, pins, signals = merits.shape
    for label, (start, end) in enumerate(pairwise(state.starts)):
        rows = np.flatnonzero(examples.directions[:, label])
        if start == end or len(rows) < 2:
            continue

        wanted = np.empty((len(rows), end - start, pins), np.float32)
        wanted_pin_moves(
            np.ascontiguousarray(state.latent[:, start:end].T),
            np.ascontiguousarray(examples.addresses[rows, start:end]),
            examples.directions[rows, label],
            wanted,
        )
        centred = examples.signals[rows].astype(np.float32)
        centred -= centred.mean(axis=0)

        moves = (wanted.reshape(len(rows), -1).T @ centred).reshape(end - start, pins * signals)
        mean_squares = np.vecdot(moves, moves) / (pins * signals)
        moves *= (step_size / np.sqrt(mean_squares + 1e-9))[:, None]
        merits[start:end] *= _KEPT_MERIT
        merits[start:end] += moves.reshape(end - start, pins, signals)


def rewire(pins: Array, merits: Array) -> None:
    """Give each pin, in place, its best signal among those that its unit does not read already.

    A pin of -1 reads nothing yet. With fewer signals than pins, some pins read the same one.
    """
    for pin in range(pins.shape[1]):
        pins[:, pin] = _open_merits(pins, merits, pin).argmax(axis=1)


def cut_saliency(pins: Array, merits: Array) -> Array:
    """Estimate how much depends on each signal: the merit that its pins would lose without it."""
    units = np.arange(len(pins))
    saliency = np.zeros(merits.shape[2])
    for pin in range(pins.shape[1]):
        choices = _open_merits(pins, merits, pin)
        own = merits[units, pin, pins[:, pin]]
        choices[units, pins[:, pin]] -= _TAKEN
        losses = np.clip(own - choices.max(axis=1), 0, np.abs(own))
        np.add.at(saliency, pins[:, pin], losses)

    # Of the signals that no pin reads, those with the most merit anywhere should stay longest.
    best_merits: Array = merits.max(axis=(0, 1)).clip(0)
    return saliency + 0.01 * best_merits


def _open_merits(pins: Array, merits: Array, pin: int) -> Array:
    """Copy one pin's merits, with those of the signals on its unit's other pins far lower."""
    choices: Array = merits[:, pin].copy()
    others = np.delete(pins, pin, axis=1)
    units, places = np.nonzero(others >= 0)
    choices[units, others[units, places]] -= _TAKEN
    return choices
