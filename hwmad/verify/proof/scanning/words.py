"""What one move does to the numbers in a scanning core's back.

The network is cut off at the counts, whose bits become leaves. What is left reads the control only
through a few nets, the *signals*. A *mode* is the values that those have on some transition. In
each mode, simulation suggests a linear formula for each *word* of registers, such as "itself plus
the count", and the solver then shows that it holds for all values.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from hwmad.logic.forms import Form, binary
from hwmad.logic.literals import TRUE, literal_of, wire_of
from hwmad.model.scan import Scan
from hwmad.verify.netlist.graph import resized, translate
from hwmad.verify.proof.scanning.claims import is_never
from hwmad.verify.proof.scanning.control import Control, Transition
from hwmad.verify.proof.scanning.counts import Count, stand_ins_for
from hwmad.verify.proof.scanning.machine import Logic, Machine

Word = tuple[int, ...]
"""The leaves of some registers, lowest bit first."""


class Effect(NamedTuple):
    """A word's next value, modulo its size. It is the sum of a `constant` and these terms.

    `words` has a coefficient and an index for some words of the same width, and `counts` has a
    coefficient and a leaf for some of the counts' bits.
    """

    constant: int = 0
    words: tuple[tuple[int, int], ...] = ()
    counts: tuple[tuple[int, int], ...] = ()


class Mode(NamedTuple):
    """Whether the beat of a move `is_position`, and the `signals`, as FALSE and TRUE."""

    is_position: bool
    signals: tuple[int, ...]


def data_registers(machine: Machine, control: Control) -> list[int]:
    """The registers of a `machine` that are neither its `control` nor a delay line of its front."""
    return sorted(machine.take.keys() - machine.waiting - set(control.registers))


class Back:
    """The registers that lie behind the `counts` of a `machine`, outside its `control`.

    The `scan` says which beats are positions. The solver must give up at the `deadline`.

    Attributes
    ----------
    counts
        Each class's count at a position, over new leaves.
    at_position, elsewhere
        What the registers take when a position is taken, and on any move at all.
    signals
        The literals of the control that those and the offer read. The first is `tlast`.
    modes
        The mode of each transition of the control.
    words
        The words. They may overlap.
    """

    def __init__(
        self,
        machine: Machine,
        control: Control,
        scan: Scan,
        counts: Sequence[Count],
        deadline: float,
    ) -> None:
        self._machine = machine
        self._graph = machine.graph
        self._deadline = deadline
        self._cut_at(counts, control)

        roots = [*self.at_position.values(), *self.elsewhere.values(), *machine.offer[1:]]
        self.signals = [machine.last, *sorted(self._signals(roots, control) - {machine.last})]
        rows = control.values(self.signals).tolist()
        self.modes = [
            Mode(_is_position(scan, transition), tuple(row))
            for transition, row in zip(control.transitions, rows, strict=True)
        ]

        self._use(self._find_words())
        self._use(self._knowable_words())

    def effects(self, mode: Mode) -> list[Effect | None]:
        """What a move in this `mode` does to each word, or None where that is not linear."""
        if mode not in self._effects_of_mode:
            logic = self.at_position if mode.is_position else self.elsewhere
            values = dict(zip(self.signals, mode.signals, strict=True))
            literals = self._graph.substitute(list(logic.values()), values)
            following = dict(zip(logic, literals, strict=True))
            self._effects_of_mode[mode] = [
                self._effect(tuple(following[leaf] for leaf in word)) for word in self.words
            ]
        return self._effects_of_mode[mode]

    def _cut_at(self, counts: Sequence[Count], control: Control) -> None:
        machine = self._machine
        graph = self._graph
        shared = stand_ins_for((equal for count in counts for _, equal in count.bits), graph)
        self.counts = [
            Form.of((worth, translate(equal[0], shared)) for worth, equal in count.bits)
            for count in counts
        ]
        self._count_leaves = {literal_of(net) for form in self.counts for net in form.coefficients}

        # A constant of the control is left alone, since the modes give it its true value anyway.
        of_control = self._of_control(list(map(literal_of, shared)), control)
        shared = {net: to for net, to in shared.items() if to > TRUE or net not in of_control}
        # Off a position, nets that carry the same bit may differ, so each gets a leaf of its own.
        separate = dict(zip(shared, graph.leaves(len(shared)), strict=True))

        registers = data_registers(machine, control)
        take = [machine.take[leaf] for leaf in registers]
        idle = [machine.idle[leaf] for leaf in registers]
        at_position = graph.copy_into(graph, take, shared)
        elsewhere = graph.choose(machine.valid, graph.copy_into(graph, take, separate), idle)
        self.at_position: Logic = dict(zip(registers, at_position, strict=True))
        self.elsewhere: Logic = dict(zip(registers, elsewhere, strict=True))

    def _of_control(self, roots: list[int], control: Control) -> set[int]:
        """The nets behind the roots that read only the control's leaves."""
        graph = self._graph
        nets = graph.cone(roots)
        others = set(graph.support(roots)) - set(control.leaves)
        return set(nets) - graph.dependents(nets, others)

    def _signals(self, roots: list[int], control: Control) -> set[int]:
        of_control = self._of_control(roots, control)
        readers = (net for net in self._graph.cone(roots) if net not in of_control)
        pins = [*roots, *(pin for net in readers for pin in self._graph.sources(net))]
        return {literal_of(net) for net in of_control.intersection(map(wire_of, pins))}

    def _find_words(self) -> list[Word]:
        """The file's own groups of registers, and the parts of those that a word is copied into."""
        logic = self.elsewhere
        groups = [tuple(word) for word in self._machine.words if all(bit in logic for bit in word)]

        # For each register, those that read no other: each as its group, and its place in that.
        copies = defaultdict(list)
        for number, group in enumerate(groups):
            for place, leaf in enumerate(group):
                others = [bit for bit in self._graph.support([logic[leaf]]) if bit in logic]
                if len(sources := set(others) - {leaf}) == 1:
                    copies[sources.pop()].append((number, place))

        words = list(groups)
        seen = set(words)
        for word in words:
            for number, place in copies[word[0]]:
                copy = groups[number][place : place + len(word)]
                is_whole = all((number, place + at) in copies[bit] for at, bit in enumerate(word))
                if is_whole and copy not in seen:
                    seen.add(copy)
                    words.append(copy)
        return words

    def _knowable_words(self) -> list[Word]:
        """Leave out the words that never get a linear value, such as an argmax's many registers."""
        by_word = list(zip(*map(self.effects, set(self.modes)), strict=True))
        knowable: set[int] = set()
        count = -1
        while count < len(knowable):
            count = len(knowable)
            for index, effects in enumerate(by_word):
                for effect in filter(None, effects):
                    read = {other for _, other in effect.words}
                    may_run = read == {index} and (effect.counts or None not in effects)
                    if may_run or read <= knowable:
                        knowable.add(index)
        return [self.words[index] for index in sorted(knowable)]

    def _use(self, words: list[Word]) -> None:
        self.words = words
        self._index_of = {word: index for index, word in enumerate(words)}
        self._starting_with = {(word[0], len(word)): word for word in words}
        self._effect_of_bits: dict[Word, Effect | None] = {}
        self._effects_of_mode: dict[Mode, list[Effect | None]] = {}

    def _effect(self, bits: Word) -> Effect | None:
        if bits in self._index_of:
            return Effect(words=((1, self._index_of[bits]),))
        if bits not in self._effect_of_bits:
            self._effect_of_bits[bits] = self._linear_effect(bits)
        return self._effect_of_bits[bits]

    def _linear_effect(self, bits: Word) -> Effect | None:
        graph = self._graph
        support = graph.support(bits)
        counts = [leaf for leaf in support if leaf in self._count_leaves]
        words = list(filter(None, (self._starting_with.get((leaf, len(bits))) for leaf in support)))
        if set(support).difference(counts, *words):
            return None

        # In case 0 every leaf is low. Each other case sets one count's bit, or one word to 1.
        lowest_bits = [*counts, *(word[0] for word in words)]
        cases = {leaf: 2 << index for index, leaf in enumerate(lowest_bits)}
        columns = graph.simulate(graph.cone(bits), cases)
        constant, *values = (
            sum(((columns[bit] >> case) & 1) << place for place, bit in enumerate(bits))
            for case in range(1 + len(cases))
        )
        half = 1 << (len(bits) - 1)
        slopes = [(value - constant + half) % (2 * half) - half for value in values]

        count_terms = tuple(zip(slopes, counts, strict=False))
        word_terms = list(zip(slopes[len(counts) :], words, strict=True))
        form = Form.of([(constant, TRUE), *count_terms])
        for slope, word in word_terms:
            form.add(binary(word, slope))
        wanted = resized(graph.bits_of(form), len(bits), signed=True)
        if not is_never(graph, graph.differ(bits, wanted), self._deadline):
            return None
        indexed = tuple((slope, self._index_of[word]) for slope, word in word_terms if slope)
        return Effect(constant, indexed, count_terms)


def _is_position(scan: Scan, transition: Transition) -> bool:
    """Whether the transition takes a beat at which all that the network reads is in the window."""
    outcome = transition.outcome
    if outcome is None or outcome.place is None:
        return False
    coordinates = divmod(outcome.place, scan.window[-1])[-len(scan.window) :]
    return all(at >= first for at, first in zip(coordinates, scan.reach, strict=True))
