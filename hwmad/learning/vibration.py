"""A made-up signal for the demo: an accelerometer on a motor that may have a fault."""

import numpy as np
from numpy.typing import NDArray

CONDITIONS = ("healthy", "unbalanced", "misaligned", "worn bearing")
_SAMPLE_RATE = 1000
_RINGING = np.exp(-np.arange(12) / 3) * np.cos(2.4 * np.arange(12))
"""How the housing answers a knock."""


def vibration_log(recordings: int, samples: int, seed: int) -> str:
    """A CSV file of so many `recordings` in each condition, of so many `samples` each.

    Its columns are the time, two axes and the condition. A pause follows each recording, and the
    `seed` settles each one's speed and noise.
    """
    random = np.random.default_rng(seed)
    lines = ["time,x,y,condition"]
    for index, condition in enumerate(CONDITIONS * recordings):
        times = (2 * index * samples + np.arange(samples)) / _SAMPLE_RATE
        rows = zip(times, _recording(condition, samples, random), strict=True)
        lines += [f"{time:.3f},{x},{y},{condition}" for time, (x, y) in rows]
    return "\n".join(lines) + "\n"


def _recording(condition: str, samples: int, random: np.random.Generator) -> NDArray[np.int64]:
    """The readings of a 10-bit sensor, of shape (samples, 2)."""
    turns = random.uniform() + np.arange(samples) * random.uniform(25, 35) / _SAMPLE_RATE
    angle = 2 * np.pi * turns
    orbit = np.column_stack([np.cos(angle), np.sin(angle)])
    motion = orbit * random.uniform(60, 90) * (1.8 if condition == "unbalanced" else 1)
    if condition == "misaligned":
        motion[:, 0] += 60 * np.cos(2 * angle + random.uniform(0, 2 * np.pi))
    if condition == "worn bearing":
        # A ball rolls over the flaw 1.6 times in each turn.
        knocks = np.diff(np.floor(1.6 * turns), prepend=0) > 0
        motion[:, 1] += 120 * np.convolve(knocks, _RINGING)[:samples]
    noisy = motion + random.normal(0, 12, motion.shape)
    return np.asarray(noisy.round().clip(-512, 511), np.int64)
