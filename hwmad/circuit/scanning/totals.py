"""The accumulators: their widths and start values, and how they stand for the model's totals."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from hwmad.arithmetic import signed_width
from hwmad.circuit.claims import Counts, Sums
from hwmad.logic.forms import input_literal
from hwmad.model.model import Model
from hwmad.model.output import OutputLayout
from hwmad.model.scan import Scan


@dataclass(frozen=True, kw_only=True)
class Accumulator:
    """The register that adds up one class's counts over a window.

    Attributes
    ----------
    count_width
        The bits of what a position adds.
    width
        The bits of the total. They hold every value that it can reach.
    start
        The total before the first position.
    remainder
        A constant part of the model's total that is too small for the register's lowest bit.
    """

    count_width: int
    width: int
    start: int
    remainder: int = 0


def planned_accumulators(scan: Scan, counts: Counts, score_width: int) -> tuple[Accumulator, ...]:
    """The unsigned accumulators for these `counts`, over the positions of a `scan`.

    The model's total of a class is `counts.divisor * total + remainder`, plus an amount that is
    the same for all classes. Whatever is constant goes into the start value, and costs no logic.

    With a `score_width` above 0, that amount is the lowest number that so many bits hold, and the
    divisor is 2. The remainder and the total are then the score in offset binary.
    """
    constants = [
        bias + scan.positions * constant
        for bias, constant in zip(scan.biases, counts.constants, strict=True)
    ]
    base = -(1 << (score_width - 1)) if score_width else min(constants)

    accumulators = []
    for constant, highest, bits in zip(constants, counts.highest, counts.widths, strict=True):
        start, remainder = divmod(constant - base, counts.divisor)
        width = max(1, score_width - 1, (start + scan.positions * highest).bit_length())
        accumulators.append(
            Accumulator(count_width=bits, width=width, start=start, remainder=remainder)
        )
    return tuple(accumulators)


def plain_accumulators(model: Model, scan: Scan) -> tuple[Accumulator, ...]:
    """Signed accumulators that hold the totals of a `model` with this `scan` as they are."""
    count_width = OutputLayout.of(model.hardware, scores=True).score_width
    # On its way, a total lies between its bias and the bounds of its final value.
    width = max(
        count_width,
        OutputLayout.of_model(model, scores=True).score_width,
        signed_width(min(scan.biases), max(scan.biases)),
    )
    return tuple(
        Accumulator(count_width=count_width, width=width, start=bias) for bias in scan.biases
    )


def totals_as_inputs(accumulators: Sequence[Accumulator]) -> Sums:
    """The `accumulators` as a circuit's first input bits: side by side, with class 0 lowest."""
    ends = accumulate(accumulator.width for accumulator in accumulators)
    values = [
        tuple(map(input_literal, range(end - accumulator.width, end)))
        for accumulator, end in zip(accumulators, ends, strict=True)
    ]
    return Sums(values, [accumulator.remainder for accumulator in accumulators]).padded()
