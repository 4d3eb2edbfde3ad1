"""A bit heap: a sum as columns of bits, which counters compress to a number or a sign."""

from bisect import insort
from collections.abc import Iterable
from functools import cache
from itertools import groupby, islice, takewhile

from hwmad.circuit.claims import constant_bits
from hwmad.circuit.passes.moves import Move, Shape
from hwmad.circuit.passes.search import cheapest
from hwmad.logic.fabric import Fabric
from hwmad.logic.facts import Step, Steps
from hwmad.logic.forms import Form, Terms, binary
from hwmad.logic.gates import Gates
from hwmad.logic.literals import FALSE, TRUE


@cache
def digits(weight: int) -> tuple[int, ...]:
    """The fewest signed powers of two that add up to a weight, which are its plain bits wherever those do as well."""
    if weight < 0:
        return tuple(-digit for digit in digits(-weight))
    if weight & weight - 1 == 0:
        return (weight,) if weight else ()
    lowest = weight & -weight
    return min((lowest, *digits(weight - lowest)), (-lowest, *digits(weight + lowest)), key=len)


class Heap:
    """`columns[k]` holds literals of weight 2**k. With `constant`, they add up to the sum that the heap began as."""

    def __init__(self, terms: Terms, apart: tuple[Terms, int] = ((), 0)) -> None:
        """Begin as `terms`, except for a multiple of some that are held `apart` until they are substituted."""
        self.terms = terms
        self.columns: list[list[int]] = []
        self.constant = 0
        self.steps: list[tuple[Step, int]] = []
        form = Form.of(terms)
        form.add(apart[0], -apart[1])
        self.add(form.terms())

    def add(self, terms: Iterable[tuple[int, int]], factor: int = 1) -> None:
        for coefficient, literal in terms:
            if literal in (FALSE, TRUE):
                self.constant += coefficient * factor * literal
                continue
            for digit in digits(coefficient * factor):
                self.column(abs(digit).bit_length() - 1).append(literal ^ (digit < 0))
                self.constant += min(digit, 0)

    def substitute(self, step: Step, factor: int) -> None:
        """Add a multiple of a step's new side, once the caller has taken away as much of its old side."""
        self.add(step.new, factor)
        self.steps.append((step, factor))

    def column(self, place: int) -> list[int]:
        self.columns += [[] for _ in range(place + 1 - len(self.columns))]
        return self.columns[place]

    def shape(self, width: int | None = None) -> Shape:
        heights = tuple(map(len, self.columns))
        return Shape(heights, -self.constant) if width is None else Shape(heights, None, width)

    def sign(self, gates: Gates, fabric: Fabric) -> tuple[int, Steps]:
        """The literal that is 1 when the sum is at least 0, and the steps that show it."""
        self._compress(gates, fabric, self.shape())
        low, high = self.constant, self.constant + self.shape().total
        literal = (
            TRUE
            if low >= 0
            else FALSE
            if high < 0
            else next(bit for column in self.columns for bit in column)
        )
        return literal, tuple(self.steps)

    def total(self, gates: Gates, fabric: Fabric, width: int) -> Step:
        """The sum in binary. It must lie between 0 and 2**width, so that carries out of the top can be ignored."""
        for place, bit in enumerate(constant_bits(self.constant, width)):
            self.column(place).extend([TRUE] * bit)
        self._compress(gates, fabric, self.shape(width))
        bits = [next(iter(column), FALSE) for column in self.columns[:width]]
        return Step(self.terms, binary(bits), tuple(self.steps))

    def _compress(self, gates: Gates, fabric: Fabric, shape: Shape) -> None:
        for column in self.columns:
            column.sort(key=gates.depth_of)
        for place, planned in groupby(cheapest(shape, fabric)[1], key=lambda item: item[0]):
            waiting = [move for _, move in planned]
            # Exact counters may go in any order. Those that need no carries go first, which keeps the tree shallow.
            exact = list(takewhile(lambda move: move.constant is None, waiting))
            eager = sorted(exact, key=lambda move: (sum(move.takes[1:]), -move.takes[0]))
            for move in (eager if self._allows(place, eager) else exact) + waiting[len(exact) :]:
                self._apply(gates, place, move)

    def _allows(self, place: int, moves: list[Move]) -> bool:
        heights = dict(enumerate(map(len, self.columns[place:])))
        for move in moves:
            for column, count in enumerate(move.takes):
                heights[column] = heights.get(column, 0) - count
                if heights[column] < 0:
                    return False
            for column, count in enumerate(move.gives):
                heights[column] = heights.get(column, 0) + count
        return True

    def _apply(self, gates: Gates, place: int, move: Move) -> None:
        sources = [self.column(place + offset) for offset in range(len(move.takes))]
        if move.aligned:
            taken = min(
                (_aligned(gates, sources, move, inverted) for inverted in (0, 1)),
                key=lambda pick: pick[0],
            )[1]
        else:
            taken = [column[:count] for column, count in zip(sources, move.takes, strict=True)]
        for column, bits in zip(sources, taken, strict=True):
            for bit in bits:
                column.remove(bit)
        step = move.build(gates, taken)
        self.steps.append((step, 1 << place))
        self.constant -= (move.constant or 0) << place
        for weight, bit in step.new:
            insort(self.column(place + weight.bit_length() - 1), bit, key=gates.depth_of)


def _aligned(
    gates: Gates, sources: list[list[int]], move: Move, inverted: int
) -> tuple[tuple[int, float], list[list[int]]]:
    """The earliest bits for a chain of one polarity, after how many inverters they need and how late they are."""
    taken, inverters = [], 0
    for column, count in zip(sources, move.takes, strict=True):
        fitting = list(islice((bit for bit in column if not gates.lacks(bit, inverted)), count))
        others = list(
            islice((bit for bit in column if gates.lacks(bit, inverted)), count - len(fitting))
        )
        taken.append(sorted(fitting + others, key=gates.depth_of))
        inverters += len(others)
    return (inverters, sum(gates.depth_of(bits[-1]) for bits in taken)), taken
