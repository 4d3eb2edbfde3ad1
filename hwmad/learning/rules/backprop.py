"""Backpropagation through sigmoid units, which are then hardened into sign units.

The sigmoid is tanh, and the loss is half the squared error. With no hidden layer this is the delta
rule. While it learns, a hidden unit gives `blend·tanh(gain·s) + (1 - blend)·sign(s)`. Hardening
either lowers `blend` from 1 to 0, or raises `gain`.
"""

from itertools import pairwise

import numpy as np

from hwmad.arithmetic import ceil_div
from hwmad.learning.rules.epochs import run_epochs
from hwmad.learning.rules.task import AnyArray, Learned, Matrix, Task
from hwmad.model.layer import sign

_BATCH_ROWS = 32
_DEFAULT_BATCHES = 8000
"""The default number of epochs is the one that takes about this many batches."""
_TARGET = 0.9
"""A saturated output learns nothing more, so the targets stop short of ±1."""
_WEIGHT_DECAY = 1e-3
_FINAL_GAIN = 16.0
_HARDENING = (0.4, 0.95)
"""The shares of the epochs between which the hidden units harden."""


def learn(
    task: Task, *, rate: float, momentum: float, schedule: str, hardening: str, epochs: int | None
) -> Learned:
    """Train by mini-batch gradient descent, and keep the best sign network of any epoch.

    Parameters
    ----------
    task
        The samples, and the sizes of the hidden layers.
    rate
        The learning rate at the start.
    momentum
        The share of the last step that is added to the next.
    schedule
        "adaptive" lets the rate follow the loss until hardening begins. "fixed" does not.
    hardening
        "blend" lowers the blend, and "steepen" raises the gain.
    epochs
        The number of epochs, or None to choose it from the number of samples.
    """
    batches = ceil_div(len(task.signals), _BATCH_ROWS)
    total_epochs = epochs or min(max(_DEFAULT_BATCHES // batches, 20), 1000)
    targets = _TARGET * task.wanted
    mean = task.signals.mean(axis=0)
    layers = _initial_layers(task, targets)
    velocities = [np.zeros_like(w) for w in layers]
    current_rate = rate
    last_loss = np.inf

    def run_epoch(epoch: int, order: AnyArray) -> None:
        nonlocal current_rate, last_loss
        hardness = float(np.interp((epoch + 1) / total_epochs, _HARDENING, (0, 1)))
        gain = _FINAL_GAIN**hardness if hardening == "steepen" else 1.0
        blend = 1.0 if hardening == "steepen" else 1 - hardness

        # Descent is faster on centred inputs. The biases make up for the centring during the
        # epoch, and are put back after it, so that the network can be scored on plain inputs.
        layers[0][:, -1] += layers[0][:, :-1] @ mean
        loss = 0.0
        for batch in np.array_split(order, batches):
            centred = task.signals[batch] - mean
            batch_loss, by_layer = gradients(layers, centred, targets[batch], gain, blend)
            loss += batch_loss
            for w, velocity, gradient in zip(layers, velocities, by_layer, strict=True):
                velocity *= momentum
                velocity -= current_rate / gain * (gradient + _WEIGHT_DECAY * blend * w)
                w += velocity
        layers[0][:, -1] -= layers[0][:, :-1] @ mean

        # Hardening raises the loss by itself, which says nothing about the rate.
        if schedule == "adaptive" and hardness == 0:
            current_rate = min(_next_rate(current_rate, loss, last_loss), 10 * rate)
            last_loss = loss

    return run_epochs(task, total_epochs, layers, run_epoch, keep="best")


def gradients(
    layers: list[Matrix], x: AnyArray, d: AnyArray, gain: float, blend: float
) -> tuple[float, list[Matrix]]:
    """The mean loss on a batch, and its gradient with respect to each layer.

    Parameters
    ----------
    layers
        The weights.
    x, d
        The inputs, without the constant 1, and the targets. Each has a row for each sample.
    gain, blend
        The shape of the hidden units' activation, as the module's docstring defines it.
    """
    layer_inputs = [x]
    slopes = []
    for w in layers[:-1]:
        s = _sums(w, layer_inputs[-1])
        soft = np.tanh(gain * s)
        layer_inputs.append(blend * soft + (1 - blend) * sign(s))
        slopes.append(blend * gain * (1 - soft**2))
    y = np.tanh(_sums(layers[-1], layer_inputs[-1]))
    loss = float(((y - d) ** 2).sum() / 2 / len(x))

    # A layer's delta is the derivative of the loss with respect to its sums.
    deltas = [(y - d) * (1 - y**2) / len(x)]
    for w, slope in zip(reversed(layers[1:]), reversed(slopes), strict=True):
        deltas.insert(0, (deltas[0] @ w[:, :-1]) * slope)

    return loss, [
        np.column_stack([delta.T @ inputs, delta.sum(axis=0)])
        for delta, inputs in zip(deltas, layer_inputs, strict=True)
    ]


def _sums(w: Matrix, inputs: AnyArray) -> Matrix:
    sums: Matrix = inputs @ w[:, :-1].T + w[:, -1]
    return sums


def _initial_layers(task: Task, targets: AnyArray) -> list[Matrix]:
    """Random weights with a variance of 1/n (LeCun's), and each output biased to its mean."""
    default_hidden = (min(8 + 8 * task.outputs, 128),)
    hidden = default_hidden if task.hidden is None else task.hidden
    random = np.random.default_rng(task.seed)
    layers = [
        random.normal(0, (inputs + 1) ** -0.5, (units, inputs + 1))
        for inputs, units in pairwise(task.shape(hidden))
    ]
    layers[-1][:, -1] = np.arctanh(targets.mean(axis=0))
    return layers


def _next_rate(rate: float, loss: float, last_loss: float) -> float:
    """Speed up while the loss falls, and slow down when it clearly rises."""
    if loss < last_loss:
        return rate * 1.05
    if loss > 1.04 * last_loss:
        return rate * 0.7
    return rate
