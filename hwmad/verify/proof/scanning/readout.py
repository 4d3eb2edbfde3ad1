"""Follow a window's totals from its last beat to the offer, and compare that with their argmax.

The moves in between are simulated symbolically, from any state of the back. A signal of the
control is a constant on a move if it is the same on every way that the control can go from a
window's last beat, and is otherwise left free. As soon as the invariant shows words that hold the
totals, new leaves take their place. The solver then compares the offer with the model's result.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hwmad.circuit.claims import Sums
from hwmad.logic.forms import Form, binary
from hwmad.logic.literals import TRUE, negate
from hwmad.model.output import OutputLayout
from hwmad.model.scan import Scan
from hwmad.verify.netlist.graph import constant, resized
from hwmad.verify.netlist.sums import signed_terms
from hwmad.verify.proof.plain import first_largest
from hwmad.verify.proof.scanning.claims import RESULT, TOTALS, require
from hwmad.verify.proof.scanning.control import Control
from hwmad.verify.proof.scanning.counts import Count
from hwmad.verify.proof.scanning.machine import Machine
from hwmad.verify.proof.scanning.totals import ONE, Totals, Values, agreed, terms_of, window_sum
from hwmad.verify.proof.scanning.words import Back, Mode


@dataclass(frozen=True)
class _Holder:
    """A class's total is `divisor * number + offset`. The number is a word's value, or else 0."""

    number: Form
    offset: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Readout:
    """The way from a window's last beat to its result.

    Attributes
    ----------
    machine, control, back, counts
        The core, as the earlier steps of the proof have found it.
    scan, layout
        The model's window and biases, and the layout of a result.
    is_signed
        Whether to read the totals' words in two's complement.
    """

    machine: Machine
    control: Control
    back: Back
    counts: Sequence[Count]
    scan: Scan
    layout: OutputLayout
    is_signed: bool

    def violation(self) -> int:
        """A literal that is 1 if the offer can differ from the model's result.

        Raises
        ------
        NotShownError
            If no words are shown to hold the totals.
        """
        back = self.back
        graph = self.machine.graph
        invariant = Totals(back, self.control)
        transitions = self.control.transitions
        closing = [
            at for at, each in enumerate(transitions) if each.outcome and each.outcome.completes
        ]
        passes_last = all(
            each.outcome and each.outcome.result_last == each.pins.last
            for each in map(transitions.__getitem__, closing)
        )
        require(passes_last, RESULT, "a result's tlast should not be its last beat's")

        first_modes, *later_modes = self._modes_from(closing)
        leaves = {leaf: leaf for leaf in back.at_position}
        last, *literals = self._on_move(
            [self.machine.last, *back.at_position.values()], leaves, first_modes
        )
        values = agreed(map(invariant.after, closing))

        choices: list[list[_Holder]] = []
        for move, modes in enumerate(later_modes, start=1):
            registers = dict(zip(back.elsewhere, literals, strict=True))
            registers.update(self._constants(values))
            if not choices:
                choices = self._holders(values, registers)

            is_offer = move == len(later_modes)
            roots = self.machine.offer[1:] if is_offer else list(back.elsewhere.values())
            literals = self._on_move(roots, registers, modes)
            values = agreed(invariant.later(values, mode) for mode in modes)
        require(choices, TOTALS, "no register is shown to hold a class's total")

        wanted = resized([last, *self._result(_nearest(choices))], len(literals), signed=False)
        # Where several words tell one class's total, the solver may take it that they agree.
        disagree = graph.any(
            graph.any(graph.bits_of(self._difference(first, other)))
            for first, *others in choices
            for other in others
        )
        return graph.both(graph.differ(literals, wanted), negate(disagree))

    def _modes_from(self, transitions: Sequence[int]) -> Iterator[set[Mode]]:
        """The modes of these transitions, and those that can follow on each move to the offer."""
        control = self.control
        for _ in range(self.machine.latency + 1):
            yield {self.back.modes[at] for at in transitions}
            targets = {control.transitions[at].target for at in transitions}
            transitions = [at for state in targets for at in control.leaving[state]]

    def _on_move(self, roots: list[int], registers: dict[int, int], modes: set[Mode]) -> list[int]:
        """The roots on a move in one of these modes. Any leaf but the registers' is a new one."""
        graph = self.machine.graph
        changes = dict(registers)
        others = [leaf for leaf in graph.support(roots) if leaf not in registers]
        changes.update(zip(others, graph.leaves(len(others)), strict=True))
        by_signal = zip(*(mode.signals for mode in modes), strict=True)
        for signal, levels in zip(self.back.signals, by_signal, strict=True):
            if len(set(levels)) == 1:
                changes[signal] = levels[0]
        return graph.substitute(roots, changes)

    def _constants(self, values: Values) -> Iterator[tuple[int, int]]:
        """The registers of the words that are known to hold a constant, with their values."""
        for word, terms in zip(self.back.words, values, strict=True):
            if terms is not None and all(unknown == ONE for unknown, _ in terms):
                yield from zip(word, constant(dict(terms).get(ONE, 0), len(word)), strict=True)

    def _holders(self, values: Values, registers: dict[int, int]) -> list[list[_Holder]]:
        """The holders of each class's total, or nothing unless every class has one.

        Their words get new leaves in `registers`.
        """
        found = [list(self._words_with_total(unit, values)) for unit in range(len(self.counts))]
        if not all(found):
            return []

        words = {at: self.back.words[at] for own in found for at, _ in own if at is not None}
        held = sorted(set().union(*words.values()))
        registers.update(zip(held, self.machine.graph.leaves(len(held)), strict=True))

        numbers: dict[int | None, Form] = {None: Form()}
        for index, word in words.items():
            bits = [registers[leaf] for leaf in word]
            numbers[index] = Form.of(signed_terms(bits) if self.is_signed else binary(bits))
        return [[_Holder(numbers[index], offset) for index, offset in own] for own in found]

    def _words_with_total(self, unit: int, values: Values) -> Iterator[tuple[int | None, int]]:
        """Each word that tells a class's total, with its offset. A constant needs no word."""
        positions = self.scan.positions
        count = self.counts[unit]
        form = self.back.counts[unit]
        fixed = self.scan.biases[unit] + positions * count.constant
        if not form.coefficients:
            yield None, fixed + count.divisor * positions * form.constant
            return

        negated = [(unknown, -factor) for unknown, factor in window_sum(form, positions)]
        for index, (word, terms) in enumerate(zip(self.back.words, values, strict=True)):
            if not terms:
                continue
            excess = dict(terms_of([*terms, *negated], len(word)))
            start = excess.pop(ONE, 0)

            # The word is the sum of the counts plus `start`, modulo its size. If all such numbers
            # fit the word for one choice of `start`, then nothing has overflowed.
            size = 1 << len(word)
            least = -size // 2 if self.is_signed else 0
            start -= size * ((start + positions * count.lowest - least) // size)
            if not excess and start + positions * count.highest < least + size:
                yield index, fixed - count.divisor * start

    def _total(self, holder: _Holder) -> Form:
        total = Form(constant=holder.offset)
        total.add(holder.number.terms(), self.counts[0].divisor)
        return total

    def _difference(self, holder: _Holder, other: _Holder) -> Form:
        difference = self._total(holder)
        difference.add(self._total(other).terms(), -1)
        return difference

    def _result(self, holders: list[_Holder]) -> list[int]:
        """The model's output word."""
        result = self._decision(holders)
        for holder in holders[: self.layout.scores]:
            total = self.machine.graph.bits_of(self._total(holder))
            result += resized(total, self.layout.score_width, signed=True)
        return result

    def _decision(self, holders: list[_Holder]) -> list[int]:
        """The first class with the largest total.

        Less one base, each total is `divisor * quotient + remainder`. So the totals are ordered by
        their quotients, and then by their remainders.
        """
        graph = self.machine.graph
        base = min(_word_offsets(holders))
        quotients, remainders = [], []
        for holder in holders:
            carry, remainder = divmod(holder.offset - base, self.counts[0].divisor)
            quotients.append(tuple(graph.bits_of(Form.of([*holder.number.terms(), (carry, TRUE)]))))
            remainders.append(remainder)

        # The solver is much quicker if the classes meet in the same order as in the core.
        width = self.layout.decision_width
        is_serial = not self.machine.back.isdisjoint(self.control.registers)
        if not is_serial:
            contenders = Sums(quotients, remainders).contenders(range(len(holders)), width)
            return first_largest(graph, contenders)

        ranks = sorted(set(remainders))
        keys = [
            (*constant(ranks.index(remainder), (len(ranks) - 1).bit_length()), *quotient)
            for remainder, quotient in zip(remainders, quotients, strict=True)
        ]
        entries = [(key, constant(unit, width)) for unit, key in enumerate(keys)]
        return first_largest(graph, entries, in_turn=True)


def _word_offsets(holders: list[_Holder]) -> list[int]:
    """The offsets of the totals that are not constants. If there are none, any number will do."""
    return [holder.offset for holder in holders if holder.number.coefficients] or [0]


def _nearest(choices: list[list[_Holder]]) -> list[_Holder]:
    """One holder for each class. Any is right, but a core compares words with like offsets.

    There is a choice if two classes add the same counts, so that either's word tells both totals.
    """

    def nearest_to(offset: int) -> list[_Holder]:
        return [min(own, key=lambda holder: abs(holder.offset - offset)) for own in choices]

    def spread(holders: list[_Holder]) -> int:
        return max(_word_offsets(holders)) - min(_word_offsets(holders))

    return min((nearest_to(holder.offset) for own in choices for holder in own), key=spread)
