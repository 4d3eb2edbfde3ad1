"""Backpropagation through sigmoid units, which are then hardened into sign units.

The sigmoid is tanh, and the loss is half the squared error. With no hidden layer this is the delta rule.
"""

from itertools import pairwise

import numpy as np

from hwmad.learning.rules.epochs import run_epochs
from hwmad.learning.rules.task import AnyArray, Learned, Matrix, Task
from hwmad.model.network import sign

_BATCH = 32
_STEPS = 8000
"""The number of batches that sets the default number of epochs."""
_TARGET = 0.9
_DECAY = 1e-3
_STEEPEST = 16.0
_HARDENING = (0.4, 0.95)
"""The shares of the epochs between which the hidden units harden."""


def gradients(
    layers: list[Matrix], x: AnyArray, d: AnyArray, gain: float, blend: float
) -> tuple[float, list[Matrix]]:
    """The batch's mean loss and its gradient, where a hidden unit gives `blend·tanh(gain·s) + (1 - blend)·sign(s)`."""
    signals, slopes = [x], []
    for w in layers[:-1]:
        s = signals[-1] @ w[:, :-1].T + w[:, -1]
        soft = np.tanh(gain * s)
        signals.append(blend * soft + (1 - blend) * sign(s))
        slopes.append(blend * gain * (1 - soft**2))
    y = np.tanh(signals[-1] @ layers[-1][:, :-1].T + layers[-1][:, -1])
    deltas = [(y - d) * (1 - y**2) / len(x)]
    for w, slope in zip(layers[:0:-1], slopes[::-1], strict=True):
        deltas.insert(0, deltas[0] @ w[:, :-1] * slope)
    steps = [
        np.column_stack([delta.T @ z, delta.sum(axis=0)])
        for delta, z in zip(deltas, signals, strict=True)
    ]
    return float(((y - d) ** 2).sum() / 2 / len(x)), steps


def adapted(rate: float, loss: float, before: float) -> float:
    """Speed up while the loss falls, and back off when it clearly rises."""
    return rate * (1.05 if loss < before else 0.7 if loss > 1.04 * before else 1)


def learn(
    task: Task, *, rate: float, momentum: float, schedule: str, hardening: str, epochs: int | None
) -> Learned:
    (rows, inputs), outputs = task.signals.shape, task.wanted.shape[1]
    sizes = (
        inputs,
        *((min(8 + 8 * outputs, 128),) if task.hidden is None else task.hidden),
        outputs,
    )
    batches = -(-rows // _BATCH)
    total = epochs or min(max(_STEPS // batches, 20), 1000)
    random = np.random.default_rng(task.seed)
    layers = [random.normal(0, (n + 1) ** -0.5, (units, n + 1)) for n, units in pairwise(sizes)]
    # A saturated output learns nothing more. So the targets stop short of ±1, and the outputs start at their means.
    targets = _TARGET * task.wanted
    layers[-1][:, -1] = np.arctanh(targets.mean(axis=0))
    mean = task.signals.mean(axis=0)
    velocities = [np.zeros_like(w) for w in layers]
    current, before = rate, np.inf

    def epoch(index: int, order: AnyArray) -> None:
        nonlocal current, before
        hardness = float(np.interp((index + 1) / total, _HARDENING, (0, 1)))
        gain, blend = (_STEEPEST**hardness, 1.0) if hardening == "steepen" else (1.0, 1 - hardness)
        loss = 0.0
        # Steps are taken on centred inputs. Between epochs the mean is folded into the biases.
        layers[0][:, -1] += layers[0][:, :-1] @ mean
        for batch in np.array_split(order, batches):
            part, steps = gradients(layers, task.signals[batch] - mean, targets[batch], gain, blend)
            loss += part
            for w, velocity, step in zip(layers, velocities, steps, strict=True):
                velocity *= momentum
                velocity -= current / gain * (step + _DECAY * blend * w)
                w += velocity
        layers[0][:, -1] -= layers[0][:, :-1] @ mean
        # Hardening raises the loss by itself, which says nothing about the rate.
        if schedule == "adaptive" and not hardness:
            current, before = min(adapted(current, loss, before), 10 * rate), loss

    return run_epochs(task, total, layers, epoch, "best")
