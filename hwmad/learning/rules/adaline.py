"""The two things that an Adaline does with a sample, compiled."""

from hwmad.compiled import kernel
from hwmad.learning.rules.task import AnyArray


@kernel(fastmath=True)
def dot(w: AnyArray, x: AnyArray) -> float:
    s = 0.0
    for i in range(len(x)):
        s += w[i] * x[i]
    return s


@kernel()
def add(w: AnyArray, c: float, x: AnyArray) -> None:
    """`w += c·x`, with no temporary array."""
    for i in range(len(x)):
        w[i] += c * x[i]
