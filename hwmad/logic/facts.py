"""The facts that the planner leaves for the proof.

`hwmad.circuit.certificate` checks each fact without trusting the pass that made it.

For example, let a unit fire when `a + b + c - 2 >= 0`. The planner builds a full adder, and records
the `Step` from `a + b + c` to `total + 2*carry`, which its eight cases confirm. That leaves
`total + 2*carry - 2`, which is at least 0 exactly when `carry` is 1. So the unit's `Sign` is the
literal `carry`, with that one step.
"""

from dataclasses import dataclass

from hwmad.logic.forms import Terms

Gate = tuple[tuple[int, ...], int]
"""The wires that a wire is a function of, and the function's truth table."""

INPUT = -1
"""Stands in place of a gate's table, to say that the wire is a bit of the input word."""


@dataclass(frozen=True, eq=False, slots=True)
class Step:
    """The fact that some terms of a sum may be replaced by others.

    Either the two sides are equal, or their difference never changes whether the whole sum is at
    least 0. The second kind lets the planner drop low bits and saturate counts.

    Attributes
    ----------
    old
        The terms that are taken out.
    new
        The terms that are put in.
    because
        Smaller equalities from which this one follows. With none, the step is checked by trying
        every value of its inputs, so it must have few.
    """

    old: Terms
    new: Terms
    because: "Steps" = ()


Steps = tuple[tuple[Step, int], ...]
"""Steps in order, each with the factor by which both of its sides are multiplied."""


@dataclass(frozen=True)
class Sign:
    """The fact that a literal is 1 exactly when some sum is at least 0.

    The sum is not part of the fact, since the checker works it out from the model.

    Attributes
    ----------
    literal
        The literal.
    steps
        These rewrite the sum until it is so simple that its bounds settle the claim.
    divisor
        The sum is divided by this before the first step.
    inverted
        Whether the steps work on the sum's complement, and so prove the literal's complement.
    source
        If this is not None, there are no steps, and the fact is checked by enumeration. The unit
        is run, with the units behind it, from the outputs of this layer. The encoder is layer 0.
    wires
        With a `source`, the wires whose every combination of values is tried. The literal must
        be a function of them, and so must the source's outputs that the unit depends on.
    """

    literal: int
    steps: Steps = ()
    divisor: int = 1
    inverted: bool = False
    source: int | None = None
    wires: tuple[int, ...] = ()


@dataclass(frozen=True)
class Match:
    """One comparison in the argmax's tournament, after which the winner replaces both contenders.

    Attributes
    ----------
    position
        The first contender's place among those that remain. The second is the next one.
    second_wins
        The fact that a literal is 1 exactly when the second contender's value is greater.
    value, index
        The literals of the winner's value and of its class's index, lowest bit first.
    """

    position: int
    second_wins: Sign
    value: tuple[int, ...]
    index: tuple[int, ...]


@dataclass(frozen=True)
class Totals:
    """The fact that some wires hold the last layer's sums as unsigned binary numbers.

    Each number is `(sum - common·x - offset) // divisor`, where x is the layer's inputs as ±1.

    Attributes
    ----------
    common
        Weights that are subtracted from every unit's. That changes no argmax.
    offset
        A constant that is subtracted from every sum, so that none is negative.
    divisor
        A divisor of every coefficient, so that each sum's remainder is a constant.
    values
        For each unit, an equality whose `new` side has the number's bits, lowest first.
    """

    common: tuple[int, ...]
    offset: int
    divisor: int
    values: tuple[Step, ...]


@dataclass(frozen=True, kw_only=True)
class Certificate:
    """All the facts about one circuit.

    Attributes
    ----------
    gates
        The gate of each wire.
    signs
        First a fact for each of the encoder's cuts, then one for each unit, layer by layer. None
        marks a signal that was not built. A last layer that has `totals` has no signs.
    totals
        The last layer's sums, if the readout needs them.
    matches
        The argmax's tournament, in order.
    top_bits
        If this is not None, no unit is built, and the outputs are checked by trying every case that
        the cuts can tell apart. It says for each field how many of its top bits are read as well.
    """

    gates: tuple[Gate, ...]
    signs: tuple[tuple[Sign | None, ...], ...] = ()
    totals: Totals | None = None
    matches: tuple[Match, ...] = ()
    top_bits: tuple[int, ...] | None = None
