"""The compiled steps that train table units on windows. Start at `run_steps`.

A cut's signal over a window is a *stream* of bits, 64 samples to a word. A tap is that stream
shifted by its delay, so a table is evaluated at 64 positions by a few bitwise operations, and its
outputs are added up by a population count.

A batch keeps its streams as (cuts, words · windows), with the windows innermost. One word earlier
is then always `windows` places back, and every loop runs over adjacent memory. Each stream starts
with a spare word, so that the word before any other exists. `margin/batch.py` explains the casts.
"""

from typing import NamedTuple

import numpy as np

from hwmad.compiled import kernel
from hwmad.learning.margin.batch import direct_readout, helper, popcount
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.margin.tables.kernel import (
    Examples,
    TableParameters,
    TableState,
    adapt_entries,
)

WINDOWS = 64
"""The windows in a batch."""

_BIAS_RATE = 0.2
_ONES = np.uint64(2**64 - 1)
_ZEROS = np.uint64(0)


class Streams(NamedTuple):
    """Some windows, and how the network reads them.

    Attributes
    ----------
    words
        The streams of the cuts on samples, of shape (windows, cuts, words).
    labels
        The class index of each window.
    fixed
        The streams of the cuts on the position, which all windows share, of shape (cuts, words).
    cuts
        The cuts in use. They are numbered through `words` and then through `fixed`.
    tap_cuts, tap_delays
        For each tap, its index into `cuts`, and its delay in samples.
    valid
        A stream that is 1 at each position.
    positions
        The index of each of those bits.
    """

    words: Array
    labels: Array
    fixed: Array
    cuts: Array
    tap_cuts: Array
    tap_delays: Array
    valid: Array
    positions: Array


class _Batch(NamedTuple):
    """The `streams` of so many `windows`. From the place `first` on, `valid` marks positions."""

    streams: Array
    valid: Array
    first: int
    windows: int


@helper
def _load(source: Streams, windows: Array) -> _Batch:
    """Gather the streams of the `windows` with these indices."""
    count = len(windows)
    length = len(source.valid)
    sampled = source.words.shape[1]
    streams = np.empty((len(source.cuts), length * count), np.uint64)
    for place in range(count):
        for row in range(len(source.cuts)):
            cut = source.cuts[row]
            for word in range(length):
                is_fixed = cut >= sampled
                streams[row, word * count + place] = (
                    source.fixed[cut - sampled, word]
                    if is_fixed
                    else source.words[windows[place], cut, word]
                )

    first_word = source.positions[0] // 64
    valid = np.empty((length - first_word) * count, np.uint64)
    for word in range(first_word, length):
        for place in range(count):
            valid[(word - first_word) * count + place] = source.valid[word]
    return _Batch(streams, valid, first_word * count, count)


@helper
def _read_pins(source: Streams, batch: _Batch, taps: Array, pins: Array) -> None:
    """Fill the first rows of `pins` with the delayed streams of one unit's `taps`."""
    for pin in range(len(taps)):
        delay = source.tap_delays[taps[pin]]
        start = batch.first - delay // 64 * batch.windows
        present = batch.streams[source.tap_cuts[taps[pin]], start:]
        earlier = batch.streams[source.tap_cuts[taps[pin]], start - batch.windows :]
        up = np.uint64(delay % 64)
        down = np.uint64(63) - up
        for place in range(len(batch.valid)):
            # A shift by 64 is undefined, so the earlier word goes down in two steps.
            pins[pin, place] = present[place] << up | earlier[place] >> down >> np.uint64(1)


@helper
def _mux(select: np.uint64, high: np.uint64, low: np.uint64) -> np.uint64:
    return (select & high) | (~select & low)


@helper
def _decode(pins: Array, first_pin: int, value: int, mask: Array, result: Array) -> None:
    """Keep the bits of `mask` at which three pins, from `first_pin` on, spell a `value`."""
    flip0 = _ZEROS if value & 1 else _ONES
    flip1 = _ZEROS if value & 2 else _ONES
    flip2 = _ZEROS if value & 4 else _ONES
    pin0 = pins[first_pin]
    pin1 = pins[first_pin + 1]
    pin2 = pins[first_pin + 2]
    for place in range(len(mask)):
        spelled = (pin0[place] ^ flip0) & (pin1[place] ^ flip1) & (pin2[place] ^ flip2)
        result[place] = spelled & mask[place]


@helper
def _look_up(entries: Array, pins: Array, valid: Array, selected: Array, outputs: Array) -> None:
    """Fill one unit's `outputs`. The high pins select eight `entries`, and the low pins one."""
    for place in range(len(valid)):
        outputs[place] = 0
    for high in range(len(entries) // 8):
        _decode(pins, 3, high, valid, selected)
        e0, e1, e2, e3, e4, e5, e6, e7 = entries[8 * high : 8 * high + 8]
        for place in range(len(valid)):
            pin0 = pins[0, place]
            pin1 = pins[1, place]
            lower = _mux(pin1, _mux(pin0, e3, e2), _mux(pin0, e1, e0))
            upper = _mux(pin1, _mux(pin0, e7, e6), _mux(pin0, e5, e4))
            outputs[place] |= selected[place] & _mux(pins[2, place], upper, lower)


@helper
def _count(state: TableState, source: Streams, batch: _Batch) -> Array:
    """Count the ones that each class's units give, in the shape (classes, windows)."""
    length = len(batch.valid)
    pins = np.zeros((6, length), np.uint64)  # A pin that the unit lacks stays low.
    entries = np.empty(len(state.latent), np.uint64)
    selected = np.empty(length, np.uint64)
    outputs = np.empty(length, np.uint64)
    ones = np.empty(length, np.int64)
    counts = np.zeros((len(state.biases), batch.windows), np.int64)
    for label in range(len(counts)):
        for place in range(length):
            ones[place] = 0
        for unit in range(state.starts[label], state.starts[label + 1]):
            for address in range(len(entries)):
                entries[address] = _ONES if state.latent[address, unit] >= 0 else _ZEROS
            _read_pins(source, batch, state.pins[unit], pins)
            _look_up(entries, pins, batch.valid, selected, outputs)
            for place in range(length):
                ones[place] += popcount(outputs[place])

        for start in range(0, length, batch.windows):
            for window in range(batch.windows):
                counts[label, window] += ones[start + window]
    return counts


@helper
def _collect_moves(
    state: TableState, source: Streams, batch: _Batch, directions: Array, label: int, moves: Array
) -> None:
    """Move each entry of one class's units by its window's direction, whenever it is addressed."""
    length = len(batch.valid)
    steps = np.empty(length, np.int64)
    for place in range(length):
        steps[place] = directions[place % batch.windows]

    pins = np.zeros((6, length), np.uint64)
    lows = np.empty((8, length), np.uint64)
    selected = np.empty(length, np.uint64)
    for unit in range(state.starts[label], state.starts[label + 1]):
        _read_pins(source, batch, state.pins[unit], pins)
        for low in range(8):
            _decode(pins, 0, low, batch.valid, lows[low])
        for high in range(len(moves) // 8):
            _decode(pins, 3, high, batch.valid, selected)
            for low in range(8):
                total = 0
                for place in range(length):
                    total += steps[place] * popcount(selected[place] & lows[low, place])
                moves[8 * high + low, unit] = total / len(source.positions)


@helper
def _keep_example(
    examples: Examples, kept: int, state: TableState, source: Streams, window: int, bit: int
) -> None:
    """Write the signals and the addresses at the position `bit` of a window into row `kept`."""
    sampled = source.words.shape[1]
    signals = examples.signals[kept]
    for tap in range(len(signals)):
        cut = source.cuts[source.tap_cuts[tap]]
        at = np.uint64(bit - source.tap_delays[tap])
        index = at >> np.uint64(6)
        is_fixed = cut >= sampled
        word = source.fixed[cut - sampled, index] if is_fixed else source.words[window, cut, index]
        signals[tap] = 2 * np.int8(word >> (at & np.uint64(63)) & np.uint64(1)) - 1

    for unit in range(len(state.pins)):
        address = 0
        for pin in range(state.pins.shape[1]):
            address |= (signals[np.uint64(state.pins[unit, pin])] > 0) << pin
        examples.addresses[kept, unit] = address


@kernel(nogil=True, no_cfunc_wrapper=True)
def count_ones(state: TableState, source: Streams, windows: Array) -> Array:
    """Count the ones that each class's units give in some `windows`, as (classes, windows)."""
    counts: Array = _count(state, source, _load(source, windows))
    return counts


@kernel(nogil=True, no_cfunc_wrapper=True)
def run_steps(
    state: TableState, source: Streams, batches: Array, parameters: TableParameters, moved: Array
) -> tuple[int, int]:
    """Train the units in `state` on some `batches`, which are rows of indices into `source`.

    The `parameters` and the biases are for one position, and so are held against mean sums. `moved`
    receives each window's directions, in the shape (batches, classes, windows). Returns how many of
    the windows were wrong, and how many were within the margin.
    """
    classes = len(state.biases)
    count = batches.shape[1]
    sums = np.empty((classes, count), np.float32)
    targets = np.empty((1, count), np.int32)
    moves = np.zeros(state.latent.shape, np.float32)
    moving = np.empty(count, np.int64)
    steps = np.empty(count, np.int64)
    total_wrong = 0
    total_within_margin = 0
    for step in range(len(batches)):
        windows = batches[step]
        counts = _count(state, source, _load(source, windows))
        for place in range(count):
            targets[0, place] = source.labels[windows[place]]
            for label in range(classes):
                mean = counts[label, place] / len(source.positions)
                sums[label, place] = mean + state.biases[label]

        directions = moved[step]
        margin = np.float32(parameters.margin)
        wrong, within_margin = direct_readout(sums, directions, targets, classes > 0, count, margin)
        total_wrong += wrong
        total_within_margin += within_margin

        for label in range(classes):
            movers = 0
            total = 0
            for place in range(count):
                moving[movers] = windows[place]
                steps[movers] = directions[label, place]
                movers += directions[label, place] != 0
                total += directions[label, place]
            if movers:
                _collect_moves(state, source, _load(source, moving[:movers]), steps, label, moves)
                if parameters.adapts_biases:
                    state.biases[label] += (
                        _BIAS_RATE * parameters.rate * total / np.sqrt(movers + 1)
                    )
        adapt_entries(state, moves, parameters)
    return total_wrong, total_within_margin


@kernel(nogil=True, no_cfunc_wrapper=True)
def fill_examples(
    examples: Examples, state: TableState, source: Streams, windows: Array, bits: Array
) -> None:
    """Fill the signals and addresses of `examples`, each from one of the `windows` and `bits`."""
    for kept in range(len(windows)):
        _keep_example(examples, kept, state, source, windows[kept], bits[kept])
