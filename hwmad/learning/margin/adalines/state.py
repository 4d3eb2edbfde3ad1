"""The arguments of the kernel that trains Adalines.

Numba checks only the date of `kernel.py` before it reuses compiled code. After you reorder any
fields here, touch that file too.
"""

from typing import NamedTuple

from hwmad.learning.margin.kernel_types import Array


class LayerState(NamedTuple):
    """One layer during a round. The kernel updates its arrays in place.

    Each unit has *slots* for some of the layer's inputs. The first `fan_in` slots are connected.
    The others hold candidates, which learn a latent weight but take no part in the forward pass.

    Attributes
    ----------
    fan_in
        How many of each unit's slots are connected.
    grid
        The table for rounding. Entry i is the allowed magnitude for a weight whose size is between
        i/2 and (i + 1)/2. It is empty if the weights stay real.
    sources
        The input that each slot reads, of shape (units, slots).
    latent
        The latent weights, of shape (units, slots).
    weights
        The weights of the forward pass, of shape (units, slots).
    latent_biases
        Each unit's latent bias, which is for centred inputs.
    biases
        Each unit's bias in the forward pass, which is for inputs of ±1.
    norms
        The Euclidean length of each unit's `weights`.
    usage
        A moving average of how many samples of a batch adapt each unit.
    means
        The mean of each input.
    signals
        The batch's inputs as ±1, of shape (inputs, BATCH).
    bits
        The same inputs, packed eight to a byte.
    sums
        The weighted sums, of shape (units, BATCH).
    directions
        Whether each sum should rise (+1), fall (-1) or stay (0), of shape (units, BATCH).
    """

    fan_in: int
    grid: Array
    sources: Array
    latent: Array
    weights: Array
    latent_biases: Array
    biases: Array
    norms: Array
    usage: Array
    means: Array
    signals: Array
    bits: Array
    sums: Array
    directions: Array


class StepParameters(NamedTuple):
    """The numbers that steer every step of one round.

    Attributes
    ----------
    rate
        The learning rate.
    margin
        The lead that a sample's class needs, as a multiple of the typical norm in the readout.
    confidence
        The mean size of sum up to which a hidden unit adapts, as a multiple of the unit's norm.
    connections
        How many weights of the readout should be other than zero.
    """

    rate: float
    margin: float
    confidence: float
    connections: int
