"""The two things that an Adaline does with a sample, compiled."""

from hwmad.compiled import kernel
from hwmad.learning.rules.task import AnyArray


@kernel(fastmath=True)
def dot(w: AnyArray, x: AnyArray) -> float:
    """The sum of a unit with the weights `w` on the inputs `x`."""
    s = 0.0
    for i in range(len(x)):
        s += w[i] * x[i]
    return s


@kernel()
def add(w: AnyArray, c: float, x: AnyArray) -> None:
    """Add `c` times the inputs `x` to the weights `w`, in place and with no temporary array."""
    for i in range(len(x)):
        w[i] += c * x[i]
