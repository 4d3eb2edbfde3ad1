"""What the planner leaves for the proof. `certificate.py` checks each fact without trusting the pass that made it."""

from dataclasses import dataclass

from hwmad.logic.forms import Terms

Gate = tuple[tuple[int, ...], int]
"""The wires that a wire is a function of, and the function's truth table."""

INPUT = -1
"""In place of a table: the wire is a bit of the input word."""


@dataclass(frozen=True, eq=False, slots=True)
class Step:
    """In a sum, `new` may replace `old`.

    Either they are equal, or the rest of the sum hides their difference from a test against 0. A step with few
    inputs is checked by enumeration. A larger one is an equality, which follows from the steps in `because`.
    """

    old: Terms
    new: Terms
    because: "Steps" = ()


Steps = tuple[tuple[Step, int], ...]
"""Steps in order, each with the factor by which it is applied."""


@dataclass(frozen=True)
class Sign:
    """`literal` is 1 just when some sum is at least 0.

    The `steps` work on the sum, or on its complement if `inverted`, divided by `divisor`. They leave a sum so
    simple that its bounds settle the claim.
    """

    literal: int
    steps: Steps = ()
    divisor: int = 1
    inverted: bool = False


@dataclass(frozen=True)
class Match:
    """The contender at `position` meets the next one, which wins only with a greater value."""

    position: int
    second_wins: Sign
    value: tuple[int, ...]
    index: tuple[int, ...]


@dataclass(frozen=True)
class Totals:
    """The last layer's sums as numbers: `(sum - common·x - offset) // divisor` is spelled by a step's `new` bits."""

    common: tuple[int, ...]
    offset: int
    divisor: int
    values: tuple[Step, ...]


@dataclass(frozen=True)
class Certificate:
    """`signs[0]` has a claim for each cut, and later items one for each unit of a layer. None marks one not built."""

    gates: tuple[Gate, ...]
    signs: tuple[tuple[Sign | None, ...], ...]
    totals: Totals | None
    matches: tuple[Match, ...]
