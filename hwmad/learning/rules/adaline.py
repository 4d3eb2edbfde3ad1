"""The two things that an Adaline does with a sample, compiled."""

from hwmad.compiled import kernel
from hwmad.learning.rules.task import Array


@kernel(fastmath=True)
def dot(w: Array, x: Array) -> float:
    s = 0.0
    for i in range(len(x)):
        s += w[i] * x[i]
    return s


@kernel()
def add(w: Array, c: float, x: Array) -> None:
    """`w += c·x`, with no temporary array."""
    for i in range(len(x)):
        w[i] += c * x[i]
