"""The compiled steps that train Adalines. Start at `run_steps`, at the end.

The package's docstring explains the rule, and `state.py` each array. In short, a unit keeps
real *latent* weights, and the forward pass uses integers that are rounded from them. Its
*candidates* are inputs that it does not read yet. Its *direction* says whether its sum should rise
(+1), fall (-1) or stay (0). The *readout* is the last layer. A layer's *grid* is its table for
rounding, and is empty if the weights stay real.

A connection costs a few vector instructions in the forward pass, and a few bit counts to adapt.
`batch.py` explains the casts.
"""

import numpy as np

from hwmad.compiled import kernel
from hwmad.learning.margin.adalines.state import LayerState, StepParameters
from hwmad.learning.margin.batch import BATCH, direct_readout, helper, load_batch, popcount
from hwmad.learning.margin.kernel_types import Array, RoundSamples

BATCH_BYTES = BATCH // 8
_BATCH_WORDS = BATCH // 64

HYSTERESIS = 0.15
"""A candidate must be stronger than a connection by this share to replace it."""
DECAY = 0.5
"""A candidate loses this share of its latent weight, times the rate, whenever its unit adapts."""

_MEAN_SMOOTHING = 0.05
_USAGE_SMOOTHING = 0.02
_READOUT_BIAS_RATE = 4.0
_LARGEST_REAL_WEIGHT = 8
_GOLDEN_FRACTION = 0.618034


@helper
def _pack(values: Array, row: int, least: int, bits: Array, bits_row: int) -> None:
    """Set a bit in `bits[bits_row]` for each sample in `values[row]` that reaches `least`.

    The bits are in the order that suits vector instructions. Any order would do, since packed rows
    are only compared with each other.
    """
    for lane in range(BATCH_BYTES):
        byte = np.uint8(0)
        for bit in range(8):
            reached = values[row, bit * BATCH_BYTES + lane] >= np.int8(least)
            byte |= np.uint8(1 << bit) if reached else np.uint8(0)
        bits[bits_row, lane] = byte


@helper
def _rewire(layer: LayerState) -> None:
    """Swap each hidden unit's weakest connection for its best candidate, if that is stronger.

    The unit is then rescaled so that its connected latent weights have a length of about 1. That
    changes no sign, and keeps the effect of the rate the same throughout training.
    """
    latent = layer.latent
    sources = layer.sources
    for unit in range(len(latent)):
        weakest = 0
        weakest_size = np.float32(1e30)
        squares = np.float32(1e-12)
        for slot in range(layer.fan_in):
            size = abs(latent[unit, slot])
            squares += size * size
            if size < weakest_size:
                weakest = slot
                weakest_size = size

        best = 0
        best_size = np.float32(0)
        for slot in range(layer.fan_in, latent.shape[1]):
            size = abs(latent[unit, slot])
            if size > best_size:
                best = slot
                best_size = size

        if best_size > weakest_size * (1 + HYSTERESIS):
            latent[unit, weakest], latent[unit, best] = latent[unit, best], latent[unit, weakest]
            sources[unit, weakest], sources[unit, best] = (
                sources[unit, best],
                sources[unit, weakest],
            )

        scale = np.float32(1) / np.sqrt(squares)
        for slot in range(latent.shape[1]):
            latent[unit, slot] *= scale
        layer.latent_biases[unit] *= scale


@helper
def _round_hidden(layer: LayerState) -> None:
    """Round a hidden layer, scaling each unit so that its largest weight is the largest allowed."""
    latent = layer.latent
    weights = layer.weights
    grid = layer.grid
    for unit in range(len(latent)):
        largest = np.float32(1e-12)
        for slot in range(layer.fan_in):
            largest = max(largest, abs(latent[unit, slot]))
        to_grid_index = np.float32(len(grid) - 0.5) / largest

        squares = np.float32(0)
        mean_sum = np.float32(0)
        for slot in range(layer.fan_in):
            weight = latent[unit, slot]
            if len(grid):
                weight = np.copysign(grid[np.uint32(abs(weight) * to_grid_index)], weight)
            weights[unit, slot] = weight
            squares += weight * weight
            mean_sum += weight * layer.means[layer.sources[unit, slot]]
        layer.norms[unit] = np.sqrt(squares)

        # The latent bias is for weights of length 1, and for centred inputs. Rounding it down
        # changes the sign of no integer sum.
        bias = layer.latent_biases[unit] * layer.norms[unit] - mean_sum
        layer.biases[unit] = np.floor(bias) if len(grid) else bias


@helper
def _round_readout(layer: LayerState, parameters: StepParameters) -> int:
    """Round the readout, in which a weight under about 1/2 is zero. Count the other weights."""
    latent = layer.latent
    weights = layer.weights
    grid = layer.grid
    connect_at = np.float32(0.5 + HYSTERESIS / 2)
    disconnect_at = np.float32(0.5 - HYSTERESIS / 2)
    if parameters.connections >= latent.size:  # Every connection is wanted, so none is dropped.
        connect_at = disconnect_at = np.float32(0)

    connections = 0
    for unit in range(len(latent)):
        squares = np.float32(0)
        mean_sum = np.float32(0)
        for slot in range(layer.fan_in):
            weight = latent[unit, slot]
            if abs(weight) < (disconnect_at if weights[unit, slot] else connect_at):
                weights[unit, slot] = 0
                continue
            if len(grid):
                weight = np.copysign(grid[min(int(2 * abs(weight)), len(grid) - 1)], weight)
            weights[unit, slot] = weight
            connections += 1
            squares += weight * weight
            mean_sum += weight * layer.means[layer.sources[unit, slot]]
        layer.norms[unit] = np.sqrt(squares)
        bias = layer.latent_biases[unit] - mean_sum
        layer.biases[unit] = np.rint(bias) if len(grid) else bias
    return connections


@helper
def _steer_sparsity(layer: LayerState, connections: int, parameters: StepParameters) -> None:
    """Shrink the readout's latent weights if it has too many `connections`, or else grow them.

    This is weight decay under proportional control. The weights are also clipped to the range of
    the grid, so that none grows too large to come back.
    """
    latent = layer.latent
    wanted = parameters.connections
    # The decay is six times the relative excess, within limits that keep the control stable.
    decay = min(3.0, max(-0.25, 6 * (connections - wanted) / wanted))
    scale = np.float32(1 - decay * parameters.rate)
    limit = np.float32(len(layer.grid) / 2 if len(layer.grid) else _LARGEST_REAL_WEIGHT)
    for unit in range(len(latent)):
        for slot in range(layer.fan_in):
            latent[unit, slot] = min(limit, max(-limit, latent[unit, slot] * scale))


@helper
def _forward(layer: LayerState) -> None:
    """Compute the layer's sums. Its inputs are also packed, for `_adapt`."""
    sums = layer.sums
    signals = layer.signals
    weights = layer.weights
    for signal in range(len(signals)):
        _pack(signals, signal, 0, layer.bits, signal)

    for unit in range(len(sums)):
        bias = layer.biases[unit]
        for sample in range(BATCH):
            sums[unit, sample] = bias
        for slot in range(layer.fan_in):
            weight = weights[unit, slot]
            source = layer.sources[unit, slot]
            if weight:
                for sample in range(BATCH):
                    sums[unit, sample] += weight * signals[source, sample]


@helper
def _activate(layer: LayerState, above: LayerState) -> None:
    """Pass the signs of the layer's sums to the layer above, and update their moving means."""
    sums = layer.sums
    signals = above.signals
    for unit in range(len(sums)):
        total = np.int16(0)
        for sample in range(BATCH):
            signal = np.int8(1) if sums[unit, sample] >= 0 else np.int8(-1)
            signals[unit, sample] = signal
            total = np.int16(total + signal)
        above.means[unit] += _MEAN_SMOOTHING * (total / BATCH - above.means[unit])


@helper
def _scaled_margin(readout: LayerState, margin: float) -> np.float32:
    """Multiply `margin` by the root mean square of the readout's norms, but by no less than 1."""
    squares = 0.0
    for unit in range(len(readout.norms)):
        squares += readout.norms[unit] ** 2
    return np.float32(margin * max(1.0, np.sqrt(squares / len(readout.norms))))


@helper
def _direct_hidden(layer: LayerState, above: LayerState, confidence: float) -> None:
    """Set a hidden layer's directions by a weighted vote of the units that read each of its units.

    Madaline Rule II flips a unit on trial to see whether that helps. The vote estimates the answer
    without a trial. A unit is left alone if its sum is further from zero than `confidence` times
    the length of its weights.
    """
    directions = layer.directions
    votes = above.directions
    sums = layer.sums
    for unit in range(len(directions)):
        for sample in range(BATCH):
            directions[unit, sample] = 0

    for reader in range(len(votes)):
        for slot in range(above.fan_in):
            weight = above.weights[reader, slot]
            unit = above.sources[reader, slot]
            if weight:
                for sample in range(BATCH):
                    directions[unit, sample] += weight * votes[reader, sample]

    for unit in range(len(directions)):
        limit = np.float32(confidence * layer.norms[unit])
        for sample in range(BATCH):
            total = directions[unit, sample]
            sign = np.int8(total > 0) - np.int8(total < 0)
            directions[unit, sample] = sign if abs(np.float32(sums[unit, sample])) <= limit else 0


@helper
def _adapt(layer: LayerState, rate: float, bias_rate: float) -> None:
    """Take the perceptron step `w += rate·d·(x - mean)`, summed over the batch.

    The rate is divided by the root of the unit's *usage*, which is how many samples of a batch
    usually adapt it.

    Where the direction d is not 0, both it and x are ±1. So the sum of d·x is the number of samples
    on which they agree, minus the number on which they differ. Packed bits give those counts for 64
    samples at a time.
    """
    latent = layer.latent
    inputs = layer.bits.view(np.uint64)
    # Each mask has a bit for each sample. `_pack` fills the first two, byte by byte.
    masks = np.empty((3, BATCH_BYTES), np.uint8)
    rising, not_falling, moving = masks.view(np.uint64)
    for unit in range(len(latent)):
        _pack(layer.directions, unit, 1, masks, 0)
        _pack(layer.directions, unit, 0, masks, 1)
        rises = 0
        moves = 0
        for word in range(_BATCH_WORDS):
            moving[word] = rising[word] | ~not_falling[word]
            rises += popcount(rising[word])
            moves += popcount(moving[word])

        layer.usage[unit] += _USAGE_SMOOTHING * (moves - layer.usage[unit])
        if not moves:
            continue

        # A unit that adapts often takes smaller steps.
        step_size = np.float32(rate / np.sqrt(layer.usage[unit] + 0.1))
        direction_sum = np.float32(2 * rises - moves)
        layer.latent_biases[unit] += step_size * direction_sum * bias_rate
        for slot in range(latent.shape[1]):
            source = layer.sources[unit, slot]
            differences = 0
            for word in range(_BATCH_WORDS):
                differences += popcount(moving[word] & (rising[word] ^ inputs[source, word]))
            correlation = np.float32(moves - 2 * differences)
            latent[unit, slot] += step_size * (correlation - direction_sum * layer.means[source])

        kept_share = np.float32(1 - DECAY * rate)
        for slot in range(layer.fan_in, latent.shape[1]):
            latent[unit, slot] *= kept_share


@kernel(nogil=True, no_cfunc_wrapper=True)
def run_steps(
    layers: tuple[LayerState, ...], samples: RoundSamples, parameters: StepParameters
) -> tuple[int, int]:
    """Train the `layers`, of which the last is the readout, on one round of `samples`.

    `parameters` hold for every step. Returns how many of the samples were wrong, and how many were
    within the margin, which includes the wrong ones.
    """
    targets = np.empty((len(samples.targets), BATCH), np.int32)
    hidden_layers = len(layers) - 1
    readout = layers[hidden_layers]
    total_wrong = 0
    total_within_margin = 0
    for step in range(len(samples.first_rows)):
        load_batch(samples, step, layers[0].signals, targets)
        for depth in range(hidden_layers):
            _rewire(layers[depth])
            _round_hidden(layers[depth])
            _forward(layers[depth])
            _activate(layers[depth], layers[depth + 1])
        connections = _round_readout(readout, parameters)
        _steer_sparsity(readout, connections, parameters)
        _forward(readout)

        shown = min(BATCH, samples.shown - step * BATCH)
        margin = _scaled_margin(readout, parameters.margin)
        wrong, within_margin = direct_readout(
            readout.sums, readout.directions, targets, samples.argmax, shown, margin
        )
        total_wrong += wrong
        total_within_margin += within_margin

        # A unit could stay beyond a fixed confidence for good. Multiples of the golden ratio
        # spread the confidence evenly from zero to twice its mean.
        confidence = parameters.confidence * 2 * ((0.5 + step * _GOLDEN_FRACTION) % 1)
        for depth in range(hidden_layers - 1, -1, -1):
            _direct_hidden(layers[depth], layers[depth + 1], confidence)
            _adapt(layers[depth], parameters.rate, 1.0)
        _adapt(readout, parameters.rate, _READOUT_BIAS_RATE)

    for depth in range(hidden_layers):
        _round_hidden(layers[depth])
    return total_wrong, total_within_margin
