"""Learn which signal each pin of a table unit reads.

Every pin keeps a *merit* for every signal, and reads the one with the most. A signal gains merit
where it is high on samples for which a high pin would help, and low on the others. That is the
perceptron step again, for a pin that is thought of as a weighted choice among all the signals.
"""

from itertools import pairwise

import numpy as np

from hwmad.compiled import kernel
from hwmad.learning.margin.batch import helper, popcount
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.tables.kernel import Examples, TableState
from hwmad.learning.margin.tables.words import pack_words

_FIRST_MERIT = 3.0
"""The head start of the signal that a pin reads at first. A step at full size is about 1."""
_KEPT_MERIT = 0.995
_LOWEST_MERIT = -1e30


def first_merits(pins: Array, signals: int) -> Array:
    """Make the merits, of shape (units, pins, signals), that favour the given `pins`."""
    merits = np.zeros((*pins.shape, signals), np.float32)
    np.put_along_axis(merits, pins[:, :, None], _FIRST_MERIT, axis=2)
    return merits


def adapt_wiring(merits: Array, state: TableState, examples: Examples, step_size: float) -> None:
    """Move the `merits`, and then the pins. Each unit's move has `step_size` as its RMS."""
    tables = pack_words(state.latent.T >= 0)[:, 0]
    for label, (start, end) in enumerate(pairwise(state.starts)):
        rows = np.flatnonzero(examples.directions[:, label])
        if start == end or len(rows) < 2:
            continue
        _adapt_class(
            merits[start:end],
            state.pins[start:end],
            tables[start:end],
            np.ascontiguousarray(examples.addresses[rows, start:end].T),
            pack_words(examples.directions[rows, label] > 0),
            *_packed(examples.signals, rows),
            step_size,
        )


def cut_saliency(pins: Array, merits: Array) -> Array:
    """Estimate how much depends on each signal: the merit that its pins would lose without it."""
    units = np.arange(len(pins))
    saliency = np.zeros(merits.shape[2])
    for pin, sources in enumerate(pins.T):
        choices = merits[:, pin].copy()
        own = choices[units, sources]
        choices[units[:, None], pins] = _LOWEST_MERIT
        losses = np.clip(own - choices.max(axis=1), 0, np.abs(own))
        np.add.at(saliency, sources, losses)

    # Of the signals that no pin reads, those with the most merit anywhere should stay longest.
    best_merits: Array = merits.max(axis=(0, 1)).clip(0)
    return saliency + 0.01 * best_merits


@helper
def _rewire_unit(pins: Array, merits: Array) -> None:
    """Give each of one unit's pins its best signal, among those that the others do not read."""
    for pin in range(len(pins)):
        choices = merits[pin]
        best = choices[pins[pin]] if pins[pin] >= 0 else np.float32(_LOWEST_MERIT)

        # Counting is vector code and searching is not, so search only if there is a better signal.
        better = 0
        for signal in range(len(choices)):
            better += choices[signal] > best
        for source in pins:
            better -= source >= 0 and choices[source] > best
        for signal in range(len(choices) if better > 0 else 0):
            if choices[signal] > best:
                is_free = True
                for source in pins:
                    is_free &= source != signal
                if is_free:
                    best = choices[signal]
                    pins[pin] = signal

        # With fewer signals than pins, some pins must read the same one.
        pins[pin] = max(0, pins[pin])


@kernel(nogil=True, no_cfunc_wrapper=True)
def rewire(pins: Array, merits: Array) -> None:
    """Give all the `pins` their best signals by their `merits`. A pin of -1 reads nothing yet."""
    for unit in range(len(pins)):
        _rewire_unit(pins[unit], merits[unit])


@kernel(nogil=True, no_cfunc_wrapper=True)
def _packed(signals: Array, rows: Array) -> tuple[Array, Array]:
    """Pack some `rows` of ±1 `signals` into the shape (words, signals), and take their means."""
    words = np.zeros(((len(rows) + 63) // 64, signals.shape[1]), np.uint64)
    totals = np.zeros(signals.shape[1], np.float32)
    for index in range(len(rows)):
        row = signals[rows[index]]
        word = words[index // 64]
        bit = np.uint64(1) << np.uint64(index % 64)
        for signal in range(len(row)):
            word[signal] |= bit if row[signal] > 0 else np.uint64(0)
            totals[signal] += np.float32(row[signal])
    for signal in range(len(totals)):
        totals[signal] /= np.float32(len(rows))
    return words, totals


@helper
def _pin_effect(table: int, addresses: Array, pin: int) -> tuple[np.uint64, np.uint64]:
    """Pack the outputs for up to 64 samples: first with the `pin` low, and then with it high."""
    bit = np.uint64(1 << pin)
    one = np.uint64(1)
    when_low = np.uint64(0)
    when_high = np.uint64(0)
    for sample in range(np.uint64(len(addresses))):
        address = np.uint64(addresses[sample])
        when_low |= ((table >> (address & ~bit)) & one) << sample
        when_high |= ((table >> (address | bit)) & one) << sample
    return when_low, when_high


@kernel(nogil=True, no_cfunc_wrapper=True, fastmath={"reassoc", "nsz"}, error_model="numpy")
def _adapt_class(
    merits: Array,
    pins: Array,
    tables: Array,
    addresses: Array,
    should_rise: Array,
    signals: Array,
    means: Array,
    step_size: float,
) -> None:
    """Adapt the wiring of one class's units, on the samples that moved that class.

    A pin *matters* on a sample if flipping it flips the unit, and then one of its two levels is
    wanted. A signal's move is the number of those samples on which it has the wanted level, less
    the number on which it has not, less what its mean would score.

    Parameters
    ----------
    merits, pins
        Those of the class's units.
    tables
        Each unit's truth table, as one word.
    addresses
        Of shape (units, samples).
    should_rise
        A bit for each sample, 64 to a word: whether the class's sum should rise, and not fall.
    signals
        A bit for each sample and signal, of shape (words, signals).
    means
        The mean of each signal, as ±1, on these samples.
    step_size
        The root mean square of each unit's move.
    """
    moves = np.empty(merits.shape[1:], np.float32)
    differences = np.empty(len(means), np.int64)
    for unit in range(len(pins)):
        squares = np.float32(1e-9)
        for pin in range(len(moves)):
            count = 0
            wanted_sum = 0
            for signal in range(len(means)):
                differences[signal] = 0
            for word in range(len(should_rise)):
                samples = addresses[unit, 64 * word : 64 * (word + 1)]
                when_low, when_high = _pin_effect(tables[unit], samples, pin)
                matters = when_low ^ when_high
                wants_high = matters & ~(when_high ^ should_rise[word])
                count += popcount(matters)
                wanted_sum += 2 * popcount(wants_high) - popcount(matters)
                for signal in range(len(means)):
                    differences[signal] += popcount(matters & (wants_high ^ signals[word, signal]))

            for signal in range(len(means)):
                correlation = np.float32(np.int32(count - 2 * differences[signal]))
                move = correlation - np.float32(wanted_sum) * means[signal]
                moves[pin, signal] = move
                squares += move * move

        scale = np.float32(step_size / np.sqrt(squares / moves.size))
        for pin in range(len(moves)):
            for signal in range(len(means)):
                kept = np.float32(_KEPT_MERIT) * merits[unit, pin, signal]
                merits[unit, pin, signal] = kept + scale * moves[pin, signal]
        _rewire_unit(pins[unit], merits[unit])
