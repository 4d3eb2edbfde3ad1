"""What the proof of a scanning core claims, and how a step says that it has failed."""

from hwmad.verify.netlist.graph import Graph
from hwmad.verify.proof.sat import UndecidedError, satisfy

RINGS = "each memory is a delay line"
WINDOWS = "each whole window gives one result after exactly the latency, and nothing else gives one"
FRAMING = "a dropped frame or an ignored beat raises framing_error, and nothing else does"
TAPS = "each tap holds its cut of the right earlier sample"
COUNTS = "at each position, the network's sums are the model's"
TOTALS = "the accumulators start right, add exactly the window's positions and cannot overflow"
RESULT = "the result and its tlast are the model's for every window of every stream"


class NotShownError(Exception):
    """The `claim` could not be shown, for this `reason`. It may still be true."""

    def __init__(self, claim: str, reason: str) -> None:
        super().__init__(f"{claim} ({reason})")
        self.claim = claim


def require(holds: object, claim: str, reason: str) -> None:
    """Unless a condition `holds`, give up on the `claim` for this `reason`."""
    if not holds:
        raise NotShownError(claim, reason)


def is_never(graph: Graph, literal: int, deadline: float) -> bool:
    """Whether the solver shows, by the `deadline`, that a `literal` of the `graph` is always 0."""
    try:
        return satisfy(graph, literal, deadline) is None
    except UndecidedError:
        return False
