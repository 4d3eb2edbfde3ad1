"""The inner loops of `improved-margin`.

A step presents `BATCH` samples to one integer image of the latent weights. Arrays keep the samples in their last
axis, so that a connection costs a few vector instructions on the way up, and a few bit counts when it adapts.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, njit
from numba.extending import intrinsic
from numpy.typing import NDArray

from hwmad.compiled import kernel

RUN = 64
"""Consecutive rows that are read together."""
RUNS = 4
BATCH = RUN * RUNS
LANES = BATCH // 8
HYSTERESIS = 0.15
"""A connection is kept until it is this much weaker than a newcomer would have to be."""
DECAY = 0.5
"""Times the rate, the share of its latent weight that a mere candidate loses in a step."""

Array = NDArray[Any]
# Without wrappers for Python and C, the helpers compile in half the time. They are cached within `run_steps`.
_compiled = njit(
    no_cpython_wrapper=True, no_cfunc_wrapper=True, fastmath={"reassoc", "nsz"}, error_model="numpy"
)


class Pool(NamedTuple):
    """A layer at work. Each unit has slots for some of the inputs, of which the first `fan_in` are connected."""

    fan_in: int
    grid: Array  # The allowed magnitude nearest to each half-integer from 0 up. Empty for real weights.
    sources: Array  # (units, slots): the input in each slot.
    latent: Array  # (units, slots)
    image: Array  # (units, slots): the weights of the forward pass.
    biases: Array  # Latent, and for centred inputs.
    offsets: Array  # The biases of the forward pass.
    norms: Array  # The length of each unit's image.
    usage: Array  # How many samples of a batch adapt each unit, on average.
    means: Array  # Of each input.
    signals: Array  # (inputs, BATCH): ±1.
    bits: Array  # (inputs, LANES): the same, packed.
    sums: Array  # (units, BATCH)
    wanted: (
        Array  # (units, BATCH): the sign says which way a unit should move, and 0 leaves it alone.
    )


class Feed(NamedTuple):
    """The samples of some steps. Signal i is +1 where position `columns[shift, i]`, plus noise, reaches `bounds[i]`."""

    positions: Array  # (columns, rows)
    columns: Array  # (shifts, signals)
    bounds: Array
    noise: Array
    targets: Array  # (1, rows) of class indices for an argmax, or else (outputs, rows) of ±1.
    argmax: bool
    draws: (
        Array  # (steps, RUNS, 3): for each run its first row, its shift, and a place in the noise.
    )
    shown: int  # How many samples are shown. The rest of the last step's batch adapts nothing.


class Pace(NamedTuple):
    rate: float
    margin: float
    window: float
    connections: int  # How many the readout should have.


@intrinsic
def _ones(context: Any, word: Any) -> Any:
    """The bits that are set in a 64-bit word."""
    return int64(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@_compiled
def _pack(values: Array, row: int, least: int, bits: Array, place: int) -> None:
    """Mark the values that reach `least`. The bits' order suits vector instructions, and is the same everywhere."""
    for lane in range(LANES):
        byte = np.uint8(0)
        for bit in range(8):
            byte |= (
                np.uint8(1 << bit)
                if values[row, bit * LANES + lane] >= np.int8(least)
                else np.uint8(0)
            )
        bits[place, lane] = byte


@_compiled
def _present(feed: Feed, step: int, signals: Array, targets: Array) -> None:
    positions, noise, spots = feed.positions, feed.noise, len(feed.noise) - RUN - 1
    for run in range(RUNS):
        first, shift, spot = (
            np.uint64(feed.draws[step, run, 0]),
            feed.draws[step, run, 1],
            feed.draws[step, run, 2],
        )
        base = np.uint64(run * RUN)
        for signal in range(len(signals)):
            column, bound = feed.columns[shift, signal], feed.bounds[signal]
            start = np.uint64((spot + column * (2 * spot + 1) * RUN + column) & spots)
            for b in range(np.uint64(RUN)):
                position = np.int16(
                    positions[column, first + np.uint64(b)] + noise[start + np.uint64(b)]
                )
                signals[signal, base + np.uint64(b)] = 1 if position >= bound else -1
        for output in range(len(targets)):
            for b in range(RUN):
                targets[output, run * RUN + b] = feed.targets[output, np.int64(first) + b]


@_compiled
def _rewire(pool: Pool) -> None:
    """Give each hidden unit's weakest connection to a clearly stronger candidate, and its weights a length of 1."""
    latent, sources, fan_in = pool.latent, pool.sources, pool.fan_in
    for unit in range(len(latent)):
        weak, least, most, squares = 0, np.float32(1e30), np.float32(0), np.float32(1e-12)
        for slot in range(fan_in):
            size = abs(latent[unit, slot])
            squares += size * size
            weak, least = (slot, size) if size < least else (weak, least)
        strong = 0
        for slot in range(fan_in, latent.shape[1]):
            size = abs(latent[unit, slot])
            strong, most = (slot, size) if size > most else (strong, most)
        if most > least * (1 + HYSTERESIS):
            latent[unit, weak], latent[unit, strong] = latent[unit, strong], latent[unit, weak]
            sources[unit, weak], sources[unit, strong] = sources[unit, strong], sources[unit, weak]
        scale = np.float32(1) / np.sqrt(squares)
        for slot in range(latent.shape[1]):
            latent[unit, slot] *= scale
        pool.biases[unit] *= scale


@_compiled
def _round_hidden(pool: Pool) -> None:
    """The image of a hidden layer: each unit's largest weight takes the top of the grid."""
    latent, image, grid = pool.latent, pool.image, pool.grid
    for unit in range(len(latent)):
        most = np.float32(1e-12)
        for slot in range(pool.fan_in):
            most = max(most, abs(latent[unit, slot]))
        gain, squares, centre = np.float32(len(grid) - 0.5) / most, np.float32(0), np.float32(0)
        for slot in range(pool.fan_in):
            weight = latent[unit, slot]
            if len(grid):
                weight = np.copysign(grid[np.uint32(abs(weight) * gain)], weight)
            image[unit, slot] = weight
            squares += weight * weight
            centre += weight * pool.means[pool.sources[unit, slot]]
        pool.norms[unit] = np.sqrt(squares)
        offset = pool.biases[unit] * pool.norms[unit] - centre
        pool.offsets[unit] = np.floor(offset) if len(grid) else offset


@_compiled
def _round_readout(pool: Pool, pace: Pace) -> None:
    """The image of the readout. A weight connects at 1/2, and all shrink or grow until the right number do."""
    latent, image, grid = pool.latent, pool.image, pool.grid
    on, off = np.float32(0.5 + HYSTERESIS / 2), np.float32(0.5 - HYSTERESIS / 2)
    if pace.connections >= latent.size:
        on = off = np.float32(0)
    connections = 0
    for unit in range(len(latent)):
        squares, centre = np.float32(0), np.float32(0)
        for slot in range(pool.fan_in):
            weight = latent[unit, slot]
            if abs(weight) < (off if image[unit, slot] else on):
                image[unit, slot] = 0
                continue
            if len(grid):
                weight = np.copysign(grid[min(int(2 * abs(weight)), len(grid) - 1)], weight)
            image[unit, slot] = weight
            connections += 1
            squares += weight * weight
            centre += weight * pool.means[pool.sources[unit, slot]]
        pool.norms[unit] = np.sqrt(squares)
        offset = pool.biases[unit] - centre
        pool.offsets[unit] = np.rint(offset) if len(grid) else offset
    excess = min(3.0, max(-0.25, 6 * (connections - pace.connections) / pace.connections))
    scale, top = np.float32(1 - excess * pace.rate), np.float32(len(grid) / 2 if len(grid) else 8)
    for unit in range(len(latent)):
        for slot in range(pool.fan_in):
            latent[unit, slot] = min(top, max(-top, latent[unit, slot] * scale))


@_compiled
def _forward(pool: Pool) -> None:
    sums, signals, image = pool.sums, pool.signals, pool.image
    for signal in range(len(signals)):
        _pack(signals, signal, 0, pool.bits, signal)
    for unit in range(len(sums)):
        offset = pool.offsets[unit]
        for b in range(BATCH):
            sums[unit, b] = offset
        for slot in range(pool.fan_in):
            weight, source = image[unit, slot], pool.sources[unit, slot]
            if weight:
                for b in range(BATCH):
                    sums[unit, b] += weight * signals[source, b]


@_compiled
def _fire(pool: Pool, above: Pool) -> None:
    sums, signals = pool.sums, above.signals
    for unit in range(len(sums)):
        total = np.int16(0)
        for b in range(BATCH):
            signal = np.int8(1) if sums[unit, b] >= 0 else np.int8(-1)
            signals[unit, b] = signal
            total = np.int16(total + signal)
        above.means[unit] += 0.05 * (total / BATCH - above.means[unit])


@_compiled
def _judge(pool: Pool, targets: Array, argmax: bool, shown: int, pace: Pace) -> tuple[int, int]:
    """Set the readout's wanted moves. Returns how many samples are wrong, and how many are within the margin."""
    sums, wanted = pool.sums, pool.wanted
    squares = 0.0
    for unit in range(len(sums)):
        squares += pool.norms[unit] ** 2
    margin = np.float32(pace.margin * max(1.0, np.sqrt(squares / len(sums))))
    wrong = close = 0
    wanted[:, shown:] = 0
    for b in range(shown):
        own, rival, lead = targets[0, b], 0, np.float32(1e30)
        for unit in range(len(sums)):
            if argmax:
                wanted[unit, b] = 0
                gap = np.float32(sums[own, b] - sums[unit, b]) if unit != own else lead
            else:
                gap = np.float32(2 * targets[unit, b] * sums[unit, b])
                wanted[unit, b] = targets[unit, b] if gap < margin else 0
            rival, lead = (unit, gap) if gap < lead else (rival, lead)
        if argmax and lead < margin:
            wanted[own, b], wanted[rival, b] = 1, -1
        wrong += bool(
            lead < 0 or (lead == 0 and (rival < own if argmax else targets[rival, b] < 0))
        )
        close += bool(lead < margin)
    return wrong, close


@_compiled
def _pass_down(above: Pool, pool: Pool, window: float) -> None:
    """The trial inversion in closed form: a unit should move the way that its users want, if it is unsure."""
    wanted, asked, sums = pool.wanted, above.wanted, pool.sums
    for unit in range(len(wanted)):
        for b in range(BATCH):
            wanted[unit, b] = 0
    for user in range(len(asked)):
        for slot in range(above.fan_in):
            weight, unit = above.image[user, slot], above.sources[user, slot]
            if weight:
                for b in range(BATCH):
                    wanted[unit, b] += weight * asked[user, b]
    for unit in range(len(wanted)):
        reach = np.float32(window * pool.norms[unit])
        for b in range(BATCH):
            vote = np.int8(wanted[unit, b] > 0) - np.int8(wanted[unit, b] < 0)
            wanted[unit, b] = vote if abs(np.float32(sums[unit, b])) <= reach else 0


@_compiled
def _adapt(pool: Pool, rate: float, bias_rate: float) -> None:
    """The perceptron step `w += ρ·d·x` for each sample, on centred inputs. Busy units take smaller steps."""
    marks = np.empty((2, LANES), np.uint8)
    latent, inputs, (up, level) = pool.latent, pool.bits.view(np.uint64), marks.view(np.uint64)
    for unit in range(len(latent)):
        _pack(pool.wanted, unit, 1, marks, 0)
        _pack(pool.wanted, unit, 0, marks, 1)
        ups = moves = 0
        for word in range(RUNS):
            level[word] = up[word] | ~level[word]
            ups += _ones(up[word])
            moves += _ones(level[word])
        pool.usage[unit] += 0.02 * (moves - pool.usage[unit])
        if not moves:
            continue
        step, pull = np.float32(rate / np.sqrt(pool.usage[unit] + 0.1)), np.float32(2 * ups - moves)
        pool.biases[unit] += step * pull * bias_rate
        for slot in range(latent.shape[1]):
            source, against = pool.sources[unit, slot], 0
            for word in range(RUNS):
                against += _ones(level[word] & (up[word] ^ inputs[source, word]))
            latent[unit, slot] += step * (
                np.float32(moves - 2 * against) - pull * pool.means[source]
            )
        keep = np.float32(1 - DECAY * rate)
        for slot in range(pool.fan_in, latent.shape[1]):
            latent[unit, slot] *= keep


@kernel(nogil=True, no_cfunc_wrapper=True)
def run_steps(pools: tuple[Pool, ...], feed: Feed, pace: Pace) -> tuple[int, int]:
    """Returns how many of the samples were wrong, and how many were within the margin."""
    targets, top = np.empty((len(feed.targets), BATCH), np.int32), len(pools) - 1
    wrong = close = 0
    for step in range(len(feed.draws)):
        _present(feed, step, pools[0].signals, targets)
        for depth in range(top):
            _rewire(pools[depth])
            _round_hidden(pools[depth])
            _forward(pools[depth])
            _fire(pools[depth], pools[depth + 1])
        _round_readout(pools[top], pace)
        _forward(pools[top])
        missed, near = _judge(
            pools[top], targets, feed.argmax, min(BATCH, feed.shown - step * BATCH), pace
        )
        wrong, close = wrong + missed, close + near
        # The window varies from step to step. A fixed one can lose sight of a unit for good.
        window = pace.window * 2 * ((0.5 + step * 0.618034) % 1)
        for depth in range(top, 0, -1):
            _pass_down(pools[depth], pools[depth - 1], window)
            _adapt(pools[depth - 1], pace.rate, 1.0)
        _adapt(pools[top], pace.rate, 4.0)
    for depth in range(top):
        _round_hidden(pools[depth])
    return wrong, close
