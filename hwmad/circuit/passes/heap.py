"""The bit heap: a sum as columns of bits, which counters compress to a number or a sign.

Column k of a heap holds bits of weight 2**k, in no meaningful order. A weighted sum needs no
multiplier to become a heap. Each weight is written as a few signed powers of two, and each of
those puts the weight's wire into one column. A negative one puts in the complement, because
`-x = (not x) - 1`, and the -1 goes to the heap's constant. For example, `5a + 7b` is
`(4a + a) + (8b - b)`, which is this heap:

    weight     8    4    2    1
    bits       b    a         a
                              not b        constant -1

A counter (`counters.py`) replaces some bits by fewer with the same sum. Counters are applied until
no column has more than one bit, and those bits are the sum in binary. If only the sign is wanted,
they are applied until a single bit is left, and may drop whatever cannot change the sign.

`search.py` decides which counters to use. This module decides which bits each one gets: the
earliest to arrive, which keeps the tree of counters shallow.
"""

from bisect import insort
from collections.abc import Iterable
from functools import cache
from itertools import groupby, islice, takewhile, zip_longest
from typing import NamedTuple

from hwmad.circuit.claims import constant_bits
from hwmad.circuit.passes.moves import Move
from hwmad.circuit.passes.search import cheapest
from hwmad.circuit.passes.shape import Shape
from hwmad.logic.fabric import Fabric
from hwmad.logic.facts import Sign, Step
from hwmad.logic.forms import Form, Terms, binary
from hwmad.logic.gates import Gates
from hwmad.logic.literals import FALSE, TRUE, is_constant, negate


@cache
def signed_digits(weight: int) -> tuple[int, ...]:
    """The fewest signed powers of two that add up to `weight`, smallest first.

    There are as many as its canonical signed digit (CSD) form has, in which a run of ones becomes
    a difference: 7 is -1 + 8. But where plain binary is as short, it is kept: 3 is 1 + 2.
    """
    if weight < 0:
        return tuple(-digit for digit in signed_digits(-weight))
    if weight == 0:
        return ()

    lowest_bit = weight & -weight
    if weight == lowest_bit:
        return (weight,)

    adding = (lowest_bit, *signed_digits(weight - lowest_bit))
    subtracting = (-lowest_bit, *signed_digits(weight + lowest_bit))
    return subtracting if len(subtracting) < len(adding) else adding


def _column_of(weight: int) -> int:
    """The column for a signed power of two."""
    return weight.bit_length() - 1


class Heap:
    """A sum on its way to becoming gates. Call `sign` or `total`, once, to build it.

    Parameters
    ----------
    terms
        The sum.
    shared
        A partial sum that is built elsewhere. It is left out of the columns, and the caller must
        put its result in with `substitute`.
    shared_factor
        How many times the sum contains `shared`.

    Attributes
    ----------
    terms
        The sum that the heap began as.
    columns
        Item k has the literals of weight 2**k.
    constant
        What must be added to the columns to give the sum.
    steps
        Each replacement so far, with the factor by which it was applied, for the certificate.
    """

    def __init__(self, terms: Terms, *, shared: Terms = (), shared_factor: int = 0) -> None:
        self.terms = terms
        self.columns: list[list[int]] = []
        self.constant = 0
        self.steps: list[tuple[Step, int]] = []

        form = Form.of(terms)
        form.add(shared, -shared_factor)
        self.add(form.terms())

    def add(self, terms: Iterable[tuple[int, int]], factor: int = 1) -> None:
        """Add `factor` times the (coefficient, literal) products in `terms`."""
        for coefficient, literal in terms:
            weight = coefficient * factor
            if is_constant(literal):
                if literal == TRUE:
                    self.constant += weight
                continue

            for digit in signed_digits(weight):
                column = self.column(_column_of(digit))
                if digit > 0:
                    column.append(literal)
                else:
                    column.append(negate(literal))
                    self.constant += digit

    def substitute(self, step: Step, factor: int) -> None:
        """Add `factor` times the new side of a `step` that was built elsewhere.

        The caller must have taken away as much of its old side.
        """
        self.add(step.new, factor)
        self.steps.append((step, factor))

    def column(self, place: int) -> list[int]:
        """The list of the bits of weight 2**`place`. The heap grows to have it if need be."""
        while len(self.columns) <= place:
            self.columns.append([])
        return self.columns[place]

    def plus(self, constant: int) -> "Heap":
        """A copy of the heap, with a `constant` added to its sum."""
        heap = Heap(())
        heap.terms = (*self.terms, (constant, TRUE))
        heap.columns = [column.copy() for column in self.columns]
        heap.constant = self.constant + constant
        heap.steps = self.steps.copy()
        return heap

    def shape(self, width: int | None = None, unread: int = 0) -> Shape:
        """The shape for `total` with this `width` and `unread` or, without a width, for `sign`."""
        heights = tuple(map(len, self.columns))
        if width is None:
            return Shape(heights, threshold=-self.constant)

        ones = [int(bit == TRUE) for bit in constant_bits(self.constant, width)]
        heights = tuple(map(sum, zip_longest(heights, ones, fillvalue=0)))
        return Shape(heights, threshold=None, width=width, unread=unread)

    def sign(self, gates: Gates, fabric: Fabric) -> Sign:
        """Build the literal that is 1 when the sum is at least 0, in `gates`, for a `fabric`."""
        self._compress(gates, fabric, self.shape())

        lowest = self.constant
        highest = self.constant + self.shape().total
        if lowest >= 0:
            literal = TRUE
        elif highest < 0:
            literal = FALSE
        else:
            # One bit is left, and the sum reaches 0 just when that bit is 1.
            literal = next(bit for column in self.columns for bit in column)
        return Sign(literal=literal, steps=tuple(self.steps))

    def total(self, gates: Gates, fabric: Fabric, width: int, unread: int = 0) -> Step:
        """Build the sum in binary.

        Parameters
        ----------
        gates
            Receives the counters.
        fabric
            The family's cells.
        width
            The number of bits. The sum must be at least 0 and less than 2**width, because the
            arithmetic is modulo 2**width.
        unread
            How many of the lowest bits nothing will read. Mapping drops their gates.

        Returns
        -------
        Step
            Its old side is the sum that the heap began as, and its new side has the bits.
        """
        shape = self.shape(width, unread)
        for place, bit in enumerate(constant_bits(self.constant, width)):
            column = self.column(place)
            if bit == TRUE:
                column.append(TRUE)

        self._compress(gates, fabric, shape)

        bits = [column[0] if column else FALSE for column in self.columns[:width]]
        return Step(old=self.terms, new=binary(bits), because=tuple(self.steps))

    def _compress(self, gates: Gates, fabric: Fabric, shape: Shape) -> None:
        """Build the counters that the search chooses, a column at a time."""
        # From here on, every column stays sorted with its earliest bit first.
        for column in self.columns:
            column.sort(key=gates.depth_of)

        plan = cheapest(shape, fabric)
        for place, group in groupby(plan.moves, key=lambda placed: placed.column):
            planned = [placed.move for placed in group]
            for move, run in groupby(self._shallow_order(place, planned)):
                if move.then:
                    self._apply_in_halves(gates, place, move, len(list(run)))
                else:
                    for _ in run:
                        self._apply(gates, place, move)

    def _shallow_order(self, place: int, planned: list[Move]) -> list[Move]:
        """Reorder one column's moves so that those which wait for no carries go first.

        A move that rounds is only right for the shape that it was planned for. So it keeps its
        position, as do all moves after it.
        """
        exact = list(takewhile(lambda move: move.constant is None, planned))

        def urgency(move: Move) -> tuple[int, int]:
            from_this_column, *from_higher_columns = move.takes
            return sum(from_higher_columns), -from_this_column

        reordered = sorted(exact, key=urgency)
        if not self._has_bits_for(place, reordered):
            return planned
        return reordered + planned[len(exact) :]

    def _has_bits_for(self, place: int, moves: list[Move]) -> bool:
        """Whether each of the moves, made in this order at `place`, finds the bits it takes."""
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
        """Take the bits for one counter, build it, and put its results on the heap."""
        sources = [self.column(place + offset) for offset in range(len(move.takes))]
        if move.one_polarity:
            picks = [_pick_for_polarity(gates, sources, move, inverted) for inverted in (0, 1)]
            taken = min(picks, key=lambda pick: (pick.inverters, pick.lateness)).columns
        else:
            taken = [column[:count] for column, count in zip(sources, move.takes, strict=True)]

        for column, bits in zip(sources, taken, strict=True):
            for bit in bits:
                column.remove(bit)

        step = move.build(gates, taken)
        self._put(gates, place, step, step.new)
        if move.constant is not None:
            # The counter added this much to the columns, so the constant makes up for it.
            self.constant -= move.constant << place

    def _apply_in_halves(self, gates: Gates, place: int, move: Move, times: int) -> None:
        """Build the first halves of some counters, and then the second halves.

        Whole counters would form a chain, each waiting for a bit from the one before.
        """
        assert move.then is not None
        handed_on = []
        for _ in range(times):
            step = move.build(gates, [self._take_earliest(place, move.takes[0])])
            *results, (_, last) = step.new
            self._put(gates, place, step, results)
            handed_on.append(last)

        for bit in handed_on:
            step = move.then(gates, [[bit, *self._take_earliest(place + 1, 2)]])
            self._put(gates, place + 1, step, step.new)

    def _take_earliest(self, place: int, count: int) -> list[int]:
        column = self.column(place)
        taken = column[:count]
        del column[:count]
        return taken

    def _put(self, gates: Gates, place: int, step: Step, bits: Iterable[tuple[int, int]]) -> None:
        """Record the step of a counter at `place`, and put these of its results on the heap."""
        self.steps.append((step, 1 << place))
        for weight, bit in bits:
            insort(self.column(place + _column_of(weight)), bit, key=gates.depth_of)


class _Pick(NamedTuple):
    """Bits for a carry chain, how many need an inverter, and the summed depth of its columns."""

    columns: list[list[int]]
    inverters: int
    lateness: float


def _pick_for_polarity(gates: Gates, sources: list[list[int]], move: Move, inverted: int) -> _Pick:
    """Pick the earliest bits that suit a chain of one polarity, and others only to fill up."""
    columns = []
    inverters = 0
    for source, count in zip(sources, move.takes, strict=True):
        suited = (bit for bit in source if not gates.needs_inverter(bit, inverted))
        unsuited = (bit for bit in source if gates.needs_inverter(bit, inverted))

        bits = list(islice(suited, count))
        missing = count - len(bits)
        bits += islice(unsuited, missing)
        inverters += missing
        columns.append(sorted(bits, key=gates.depth_of))

    lateness = sum(gates.depth_of(bits[-1]) for bits in columns)
    return _Pick(columns=columns, inverters=inverters, lateness=lateness)
