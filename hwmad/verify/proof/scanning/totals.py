"""Derive what the words of a scanning core's back hold, in each state of its control.

Imagine a counter for each bit of the counts, which adds up that bit over all the positions since
a reset. A word's *value* is a linear form in these *running sums*, as they are now and as they were
some positions ago. An accumulator that began j positions ago holds `start + now - j ago`. A
window's positions are the last that were taken, so its total is of that form too.

Values are pushed along the control's transitions until nothing changes. Where two ways into a
state disagree about a word, nothing is known of it there. What remains is an inductive invariant.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from heapq import heappop, heappush
from typing import NamedTuple

from hwmad.logic.forms import Form
from hwmad.logic.literals import literal_of
from hwmad.verify.proof.scanning.control import Control
from hwmad.verify.proof.scanning.words import Back, Effect, Mode


class Unknown(NamedTuple):
    """A number that values are made of.

    Attributes
    ----------
    kind
        "one" is 1, and "positions" is the number of positions since a reset. "sum" is the running
        sum of the leaf `subject`, as it was `age` positions ago. "base" is what the word with the
        index `subject` holds beyond its running sums, if it adds up counts for ever.
    """

    kind: str
    subject: int = 0
    age: int = 0


ONE = Unknown("one")
_POSITIONS = Unknown("positions")

Terms = frozenset[tuple[Unknown, int]]
"""Unknowns and their coefficients, modulo the size of a word. No coefficient is 0."""
Values = list[Terms | None]
"""The value of each word, or None if nothing is known of it."""


def terms_of(terms: Iterable[tuple[Unknown, int]], width: int) -> Terms:
    """The sum of some `terms`, in a word of `width` bits."""
    gathered: Counter[Unknown] = Counter()
    for unknown, coefficient in terms:
        gathered[unknown] += coefficient
    reduced = ((unknown, total % (1 << width)) for unknown, total in gathered.items())
    return frozenset(term for term in reduced if term[1])


def window_sum(count: Form, positions: int) -> list[tuple[Unknown, int]]:
    """The terms of a `count`, added up over this many `positions` from the latest."""
    terms = [(ONE, positions * count.constant)]
    for net, worth in count.coefficients.items():
        leaf = literal_of(net)
        terms += [(Unknown("sum", leaf), worth), (Unknown("sum", leaf, positions), -worth)]
    return terms


def agreed(alternatives: Iterable[Values]) -> Values:
    """What is known of each word, if any one of the `alternatives` holds."""
    first, *others = alternatives
    for other in others:
        first = [
            ours if ours == theirs else None for ours, theirs in zip(first, other, strict=True)
        ]
    return first


class Totals:
    """The invariant of the words of a `back`, whose machine has this `control`."""

    def __init__(self, back: Back, control: Control) -> None:
        self._back = back
        self._control = control
        self._widths = [len(word) for word in back.words]
        self._aged = cache(_aged)
        self._running = self._running_words()

        # Nothing is assumed of any word after a reset.
        self._values: dict[int, Values] = {0: [None] * len(back.words)}
        waiting = [0]
        while waiting:
            state = heappop(waiting)
            if state not in waiting[:1]:
                for target in self._push(state):
                    heappush(waiting, target)

    def after(self, transition: int) -> Values:
        """The words' values after the transition with this index, `transition`."""
        values = self._values[self._control.transitions[transition].source]
        return self._after_move(values, self._back.modes[transition])

    def later(self, values: Values, mode: Mode) -> Values:
        """The `values` after a move in this `mode`, still in terms of the present running sums."""
        effects = self._back.effects(mode)
        return [
            None if effect is None or effect.counts else _applied(effect, values, width)
            for effect, width in zip(effects, self._widths, strict=True)
        ]

    def _push(self, state: int) -> Iterable[int]:
        """Follow each transition from the state, and yield the targets whose values change."""
        control = self._control
        ways = {
            (control.transitions[at].target, self._back.modes[at]) for at in control.leaving[state]
        }
        for target, mode in ways:
            values = self._after_move(self._values[state], mode)
            before = self._values.get(target)
            self._values[target] = agreed([before, values]) if before else values
            if self._values[target] != before:
                yield target

    def _after_move(self, values: Values, mode: Mode) -> Values:
        if not mode.is_position:
            # A running word that changes off a position gets a new base at the next one.
            values = self.later(values, mode)
            effects = self._back.effects(mode)
            for index in self._running:
                if (effect := effects[index]) and effect.words and effect.constant:
                    values[index] = None
            return values
        values = list(map(self._aged, self._with_bases(values), self._widths))
        return [
            None if effect is None else _applied(effect, values, width)
            for effect, width in zip(self._back.effects(mode), self._widths, strict=True)
        ]

    def _running_words(self) -> dict[int, Terms]:
        """For each word that gains the same at every position, its value with a base."""
        modes = {mode for mode in self._back.modes if mode.is_position}
        running = {}
        for index, effects in enumerate(zip(*map(self._back.effects, modes), strict=True)):
            effect = effects[0]
            if effect and effect.words == ((1, index),) and len(set(effects)) == 1:
                terms = [(Unknown("base", index), 1), (_POSITIONS, effect.constant)]
                terms += [(Unknown("sum", leaf), worth) for worth, leaf in effect.counts]
                running[index] = terms_of(terms, self._widths[index])
        return running

    def _with_bases(self, values: Values) -> Values:
        """Where nothing is known of a running word, choose its base anew so that its value is true.

        That makes any other value with the old base false, so those are forgotten.
        """
        lost = {index for index in self._running if values[index] is None}
        if not lost:
            return values

        def is_stale(terms: Terms) -> bool:
            return any(each.kind == "base" and each.subject in lost for each, _ in terms)

        kept = [None if terms and is_stale(terms) else terms for terms in values]
        for index in lost:
            kept[index] = self._running[index]
        return kept


def _aged(terms: Terms | None, width: int) -> Terms | None:
    """The same value, in terms of the running sums once they have gained another position."""
    if terms is None:
        return None
    aged = [
        (unknown._replace(age=unknown.age + 1) if unknown.kind == "sum" else unknown, coefficient)
        for unknown, coefficient in terms
    ]
    aged += [(ONE, -coefficient) for unknown, coefficient in terms if unknown == _POSITIONS]
    return terms_of(aged, width)


def _applied(effect: Effect, values: Sequence[Terms | None], width: int) -> Terms | None:
    """A word's value after an effect. Any counts in it are those of the latest position."""
    if len(effect.words) == 1 and not (effect.constant or effect.counts):
        ((factor, index),) = effect.words
        if factor == 1:
            return values[index]  # Most words are only copied, and a core can have thousands.

    terms = [(ONE, effect.constant), *window_sum(Form.of(effect.counts), 1)]
    for factor, index in effect.words:
        value = values[index]
        if value is None:
            return None
        terms += [(unknown, factor * coefficient) for unknown, coefficient in value]
    return terms_of(terms, width)
