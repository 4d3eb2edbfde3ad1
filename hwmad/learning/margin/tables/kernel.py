"""The compiled steps that train table units. Start at `run_steps`.

The package's docstring explains the rule, and `margin/batch.py` the casts. Entries are stored by
address first, so that loops over all the units become vector instructions.
"""

from typing import NamedTuple

import numpy as np

from hwmad.compiled import kernel
from hwmad.learning.margin.batch import BATCH, direct_readout, helper, load_batch
from hwmad.learning.margin.kernel_types import Array, RoundSamples

_POWER_SMOOTHING = 0.02
_BIAS_RATE = 0.2


class TableState(NamedTuple):
    """The units during a round. The kernel updates `latent`, `power` and `biases` in place.

    Attributes
    ----------
    pins
        The signal that each pin reads, of shape (units, pins). Pin 0 is an address's lowest bit.
    latent
        The latent entries, from -1 to 1, of shape (addresses, units).
    power
        A moving average of the mean square of each unit's moves in a batch. It starts at 0.
    starts
        The units of class c are those from `starts[c]` up to `starts[c + 1]`.
    biases
        Each class's real bias. The forward pass rounds it.
    """

    pins: Array
    latent: Array
    power: Array
    starts: Array
    biases: Array


class TableParameters(NamedTuple):
    """The numbers that steer every step of one round.

    Attributes
    ----------
    rate
        The learning rate.
    margin
        The lead that a sample's class needs, as a number of units.
    smoothing
        An entry shares its move with those whose address differs in d bits, times `smoothing**d`.
    adapts_biases
        Whether the biases learn too.
    """

    rate: float
    margin: float
    smoothing: float
    adapts_biases: bool


class Examples(NamedTuple):
    """Some samples that were within the margin, from which the wiring and the pruning learn.

    Attributes
    ----------
    signals
        Their signals as ±1, of shape (samples, signals).
    addresses
        The address of each unit, of shape (samples, units).
    directions
        +1 for a sample's class, -1 for its rival and otherwise 0, of shape (samples, classes).
    """

    signals: Array
    addresses: Array
    directions: Array


@helper
def _round_tables(latent: Array, words: Array) -> None:
    """Pack the signs of each unit's entries into `words`, of shape (2, units), 32 to a word."""
    for unit in range(words.shape[1]):
        words[0, unit] = 0
        words[1, unit] = 0
    for address in range(len(latent)):
        word = words[address // 32]
        bit = np.uint32(1 << address % 32)
        for unit in range(len(word)):
            word[unit] |= bit if latent[address, unit] >= 0 else np.uint32(0)


@helper
def _forward(
    state: TableState, words: Array, signals: Array, addresses: Array, sums: Array
) -> None:
    """Fill each unit's `addresses` and each class's `sums`."""
    pins = state.pins
    for label in range(len(sums)):
        bias = np.int16(np.rint(state.biases[label]))
        for sample in range(BATCH):
            sums[label, sample] = bias

        for unit in range(np.uint64(state.starts[label]), np.uint64(state.starts[label + 1])):
            for sample in range(BATCH):
                addresses[unit, sample] = 0
            for pin in range(pins.shape[1]):
                source = np.uint64(pins[unit, pin])
                bit = np.uint8(1 << pin)
                for sample in range(BATCH):
                    addresses[unit, sample] |= bit if signals[source, sample] > 0 else np.uint8(0)

            low_word = words[0, unit]
            high_word = words[1, unit]
            for sample in range(BATCH):
                address = np.uint32(addresses[unit, sample])
                word = high_word if address >= 32 else low_word
                shifted = np.uint32(word >> np.uint32(address & np.uint32(31)))
                sums[label, sample] += np.int16(shifted & np.uint32(1))


@helper
def _collect_moves(
    state: TableState, addresses: Array, directions: Array, moves: Array, bias_rate: float
) -> None:
    """Add each sample's direction to the entry that it addressed, and adapt the biases."""
    moving = np.empty(BATCH, np.uint32)
    steps = np.empty(BATCH, np.float32)
    for label in range(len(directions)):
        count = 0
        total = 0
        for sample in range(BATCH):
            # A sample with no direction is overwritten by the next, which saves a branch.
            moving[count] = sample
            steps[count] = directions[label, sample]
            count += directions[label, sample] != 0
            total += directions[label, sample]

        state.biases[label] += bias_rate * total / np.sqrt(count + 1)
        for unit in range(np.uint64(state.starts[label]), np.uint64(state.starts[label + 1])):
            for index in range(np.uint64(count)):
                moves[addresses[unit, moving[index]], unit] += steps[index]


@helper
def _smooth(moves: Array, pins: int, smoothing: float) -> None:
    """Share each move with nearby addresses.

    Sharing across one pin at a time leaves the weight `smoothing**d` at a distance of d bits.
    """
    share = np.float32(smoothing)
    for pin in range(pins):
        bit = 1 << pin
        for address in range(len(moves)):
            if address & bit:
                continue
            lows = moves[address]
            highs = moves[address | bit]
            for unit in range(len(lows)):
                low = lows[unit]
                high = highs[unit]
                lows[unit] = low + share * high
                highs[unit] = high + share * low


@helper
def adapt_entries(state: TableState, moves: Array, parameters: TableParameters) -> None:
    """Smooth the `moves`, add them to the entries of `state`, and clear them.

    Each unit's moves are divided by their usual size, so one that adapts often takes smaller steps.
    """
    if parameters.smoothing:
        _smooth(moves, state.pins.shape[1], parameters.smoothing)

    latent = state.latent
    power = state.power
    squares = np.zeros(len(power), np.float32)
    for address in range(len(moves)):
        for unit in range(len(power)):
            squares[unit] += moves[address, unit] * moves[address, unit]

    step_sizes = np.empty(len(power), np.float32)
    for unit in range(len(power)):
        # The small constant keeps an idle unit's power out of the slow range of subnormal floats.
        mean_square = squares[unit] / len(moves) + 1e-6
        weight = _POWER_SMOOTHING if power[unit] else 1.0
        power[unit] += weight * (mean_square - power[unit])
        step_sizes[unit] = parameters.rate / np.sqrt(power[unit])

    for address in range(len(moves)):
        for unit in range(len(power)):
            entry = latent[address, unit] + step_sizes[unit] * moves[address, unit]
            latent[address, unit] = min(np.float32(1), max(np.float32(-1), entry))
            moves[address, unit] = 0


@helper
def _keep_examples(
    examples: Examples,
    kept: int,
    signals: Array,
    addresses: Array,
    directions: Array,
    labels: Array,
) -> int:
    """Append the samples within the margin to `examples`, while there is room. Count them all."""
    for sample in range(BATCH):
        if kept == len(examples.signals):
            break
        if directions[labels[sample], sample]:
            for signal in range(len(signals)):
                examples.signals[kept, signal] = signals[signal, sample]
            for unit in range(len(addresses)):
                examples.addresses[kept, unit] = addresses[unit, sample]
            for label in range(len(directions)):
                examples.directions[kept, label] = directions[label, sample]
            kept += 1
    return kept


@kernel(nogil=True, no_cfunc_wrapper=True)
def run_steps(
    state: TableState, samples: RoundSamples, parameters: TableParameters, examples: Examples
) -> tuple[int, int]:
    """Train the units in `state` on some `samples`, with the same `parameters` for every step.

    Returns how many of the samples were wrong, and how many were within the margin. The first of
    those fill `examples`.
    """
    units = len(state.pins)
    signals = np.empty((len(samples.thresholds), BATCH), np.int8)
    targets = np.empty((1, BATCH), np.int32)
    words = np.empty((2, units), np.uint32)
    addresses = np.empty((units, BATCH), np.uint8)
    sums = np.empty((len(state.biases), BATCH), np.int16)
    directions = np.empty((len(state.biases), BATCH), np.int16)
    moves = np.zeros(state.latent.shape, np.float32)

    margin = np.float32(parameters.margin)
    bias_rate = _BIAS_RATE * parameters.rate if parameters.adapts_biases else 0.0
    total_wrong = 0
    total_within_margin = 0
    kept = np.int64(0)
    for step in range(len(samples.first_rows)):
        load_batch(samples, step, signals, targets)
        _round_tables(state.latent, words)
        _forward(state, words, signals, addresses, sums)

        shown = min(BATCH, samples.shown - step * BATCH)
        wrong, within_margin = direct_readout(
            sums, directions, targets, samples.argmax, shown, margin
        )
        total_wrong += wrong
        total_within_margin += within_margin
        kept = _keep_examples(examples, kept, signals, addresses, directions, targets[0])

        _collect_moves(state, addresses, directions, moves, bias_rate)
        adapt_entries(state, moves, parameters)
    return total_wrong, total_within_margin
