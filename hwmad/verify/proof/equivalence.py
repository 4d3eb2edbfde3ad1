"""Show that a file's logic equals the planned circuit, node by node, or find an input on which it does not.

Each planned wire gets the list of the literals that are proved equal to it. Enumeration finds them all in a file that
still has the plan's structure. Where it fails, a core of few input bits is tried on every input. In a larger one,
simulation proposes nets and a SAT solver decides.
"""

import time
from collections import deque
from contextlib import suppress
from functools import cached_property

import numpy as np

from hwmad.circuit.circuit import Circuit, Node
from hwmad.logic.literals import FALSE, TRUE
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.verify.netlist.graph import Graph, constant
from hwmad.verify.proof.justify import justify
from hwmad.verify.proof.matching import Matcher
from hwmad.verify.proof.probe import BitRows, Function, Probe, lanes_of, number
from hwmad.verify.proof.sat import UndecidedError, Witness, satisfy
from hwmad.verify.simulators.bit_parallel import Lanes

_FIRST_WORDS = 1 << 13
_WORDS_A_WITNESS = 1 << 10
_WINDOWS = (64, 1000)
_CANDIDATES = 4
_SHARE_OF_TIME = 0.1
_HARD_QUESTIONS = 4
_MOST_ENUMERATED = 20
_WORDS_AT_ONCE = 1 << 12
_MIXER = np.int64(0x5851F42D4C957F2D)


class DifferenceError(Exception):
    """The file's logic and the plan differ on `word`."""

    def __init__(self, word: int) -> None:
        self.word = word


class Equivalence:
    def __init__(self, model: Model, circuit: Circuit, function: Function, deadline: float) -> None:
        self.model, self.circuit, self.function, self.deadline = model, circuit, function, deadline
        self.graph = function.graph
        self._nets = self.graph.cone(function.result + function.word)
        self._equal = {
            wire: [literal]
            for wire, literal in enumerate([FALSE, *function.word[: circuit.input_width]])
        }
        self._hard_questions = _HARD_QUESTIONS
        self._classes: _Classes | None = None

    def prove(self, progress: Progress = silent) -> None:
        """Return if the two are equal on every input. Otherwise raise DifferenceError or UndecidedError."""
        matcher, nodes = Matcher(self.graph, self._nets), self.circuit.nodes
        for done, node in enumerate(nodes):
            if done % 1024 == 0:
                progress("Matching the file's nets with the plan", done / len(nodes))
            found = matcher.find(node.table, [self._equal[wire] for wire in node.inputs])
            if not found and self._tried_every_input():
                return
            self._equal[node.wire] = found or self._search(node)
        outputs = [
            *self.circuit.outputs,
            *[FALSE] * (len(self.function.result) - len(self.circuit.outputs)),
        ]
        for actual, output in zip(self.function.result, outputs, strict=True):
            equal = self._equal[output >> 1]
            if actual ^ output & 1 not in equal:
                if self._tried_every_input():
                    return
                self._finish(self.graph.xor(actual ^ output & 1, equal[0]))

    @cached_property
    def _few_inputs(self) -> list[int] | None:
        """The places in the input word that the file or the plan reads, if they are few and nothing else is read."""
        places = {literal: place for place, literal in enumerate(self.function.word)}
        support = self.graph.support(self.function.result)
        if not places.keys() >= set(support):
            return None
        read = sorted({*map(places.__getitem__, support), *self.circuit.used_inputs})
        return read if len(read) <= _MOST_ENUMERATED else None

    def _tried_every_input(self) -> bool:
        """False if there are too many. If the file and the plan differ on one, it raises DifferenceError."""
        if (read := self._few_inputs) is None:
            return False
        probe, count = Probe(self.function, self.circuit), 1 << len(read)
        for start in range(0, count, _WORDS_AT_ONCE):
            values = np.arange(start, min(count, start + _WORDS_AT_ONCE))
            words = np.zeros((len(values), len(self.function.word)), np.uint8)
            words[:, read] = values[:, None] >> np.arange(len(read)) & 1
            for batch, nets in probe.values(words):
                _check_lanes(probe, batch, nets)
        return True

    def _finish(self, difference: int) -> None:
        """Simulation, which is quicker, comes before the search. It sees any witness that the search finds."""
        if not self._is_never_nearby(difference):
            self._simulated()
            if not self._is_never_at_all(difference, self.deadline):
                raise UndecidedError

    def _search(self, node: Node) -> list[int]:
        """The file's nets that the solver proves equal to the node or, if there are none, new logic that is."""
        built = self.graph.lookup(node.table, [self._equal[wire][0] for wire in node.inputs])
        proved: list[int] = []
        tried: set[int] = set()
        while len(tried) < _CANDIDATES and time.monotonic() < self.deadline:
            candidate = next(
                (literal for literal in self._simulated().like(node.wire) if literal not in tried),
                None,
            )
            if candidate is None:
                break
            tried.add(candidate)
            if self._is_never(self.graph.xor(built, candidate), thoroughly=not proved):
                proved.append(candidate)
        return [*proved, built]

    def _is_never(self, difference: int, *, thoroughly: bool) -> bool:
        """An input on which it is 1 goes to the simulation, which may then see it at an output."""
        if self._is_never_nearby(difference):
            return True
        if thoroughly and self._hard_questions:
            now = time.monotonic()
            try:
                return self._is_never_at_all(
                    difference, now + _SHARE_OF_TIME * (self.deadline - now)
                )
            except UndecidedError:
                self._hard_questions -= 1
        return False

    def _is_never_nearby(self, difference: int) -> bool:
        for size in _WINDOWS:
            with suppress(UndecidedError):
                if (
                    satisfy(self.graph, difference, 0, _border(self.graph, difference, size))
                    is None
                ):
                    return True
        return False

    def _is_never_at_all(self, difference: int, deadline: float) -> bool:
        """First with the units' signs cut off from their sums, which leaves the solver one layer."""
        units = {
            literal >> 1: (layer, unit, (literal ^ sign) & 1)
            for layer, signs in enumerate(self.circuit.units)
            for unit, sign in enumerate(signs)
            if sign
            for literal in self._equal.get(sign >> 1, ())
            if self.graph.gates[literal >> 1]
        }
        witness = satisfy(self.graph, difference, deadline, units)
        if witness and any(literal >> 1 in units for literal in witness):
            witness = self._justified(difference, witness, units) or satisfy(
                self.graph, difference, deadline
            )
        if witness is not None:
            self._simulated().explore(witness)
        return witness is None

    def _justified(
        self, difference: int, witness: Witness, units: dict[int, tuple[int, int, int]]
    ) -> Witness | None:
        """Turn values of signs into an input. The fewer of them are kept, the likelier it is that one exists."""
        signs = {literal: value for literal, value in witness.items() if literal >> 1 in units}
        others = {literal: value for literal, value in witness.items() if literal not in signs}
        loose = dict(zip(signs, self.graph.leaves(len(signs)), strict=True))
        (local,) = self.graph.substitute([difference], others | loose)
        needed = {}
        for literal, value in list(signs.items()):
            del signs[literal]
            if self.graph.substitute(
                [local], {loose[kept]: bit for kept, bit in signs.items()}
            ) != [TRUE]:
                layer, unit, inverted = units[literal >> 1]
                signs[literal], needed[layer, unit] = value, value != inverted
        bits = constant(justify(self.model, needed) if needed else 0, len(self.function.word))
        word = dict(zip(self.function.word, bits, strict=True)) | others
        return word if self.graph.substitute([difference], word) == [TRUE] else None

    def _simulated(self) -> "_Classes":
        if self._classes is None:
            probe = Probe(self.function, self.circuit)
            self._classes = _Classes(probe, self._nets)
            self._classes.refine(probe.telling_words(self.model, _FIRST_WORDS))
        return self._classes


class _Classes:
    """Sorts nets by a hash of their values in all the simulation so far, in which a net and its inverse agree."""

    def __init__(self, probe: Probe, nets: list[int]) -> None:
        self.probe, self.nets = probe, np.array([0, *nets])
        ((_, values),) = probe.values(np.zeros((1, len(probe.function.word)), np.uint8))
        self.phases, self.hashes = -(values & 1), np.zeros_like(values)

    def refine(self, words: BitRows) -> None:
        for batch, values in self.probe.values(words):
            _check_lanes(self.probe, batch, values)
            self.hashes = (self.hashes ^ self.hashes >> 29) * _MIXER + (values ^ self.phases)
        self.nets = self.nets[np.lexsort((self.nets, self.hashes[self.nets]))]
        self.sorted = self.hashes[self.nets]

    def explore(self, witness: Witness) -> None:
        """Simulate the witness, with random values for the bits that it leaves open, and its neighbours."""
        probe, word = self.probe, self.probe.function.word
        given = np.array([witness.get(literal, 0) for literal in word], np.uint8)
        is_open = np.array([literal not in witness for literal in word])
        filled = (
            given
            | probe.random.integers(0, 2, (_WORDS_A_WITNESS // 64, 32, len(word)), np.uint8)
            & is_open
        )
        self.refine(np.vstack([given, *filled, *(probe.near(words[0]) for words in filled[::2])]))

    def like(self, wire: int) -> list[int]:
        """Some of the file's literals that have always agreed with a planned wire."""
        planned = self.probe.planned[wire]
        own = self.hashes[planned >> 1]
        first, last = np.searchsorted(self.sorted, own), np.searchsorted(self.sorted, own, "right")
        # Thousands of nets look constant, so looking so says nothing about which of them is meant.
        nets = self.nets[first : min(last, first + _CANDIDATES)] if own else np.array([0])
        literals: list[int] = (
            2 * nets + ((self.phases[nets] ^ self.phases[planned >> 1] ^ planned) & 1)
        ).tolist()
        return literals


def _check_lanes(probe: Probe, words: BitRows, values: Lanes) -> None:
    """Raise DifferenceError for the first of the words on which the file and the plan differ."""
    if wrong := lanes_of(values, probe.wrong):
        first_lane = (wrong & -wrong).bit_length() - 1
        raise DifferenceError(number(words[first_lane]))


def _border(graph: Graph, literal: int, size: int) -> set[int]:
    """Where a window of the `size` gates that are nearest to the literal ends."""
    seen, waiting = {literal >> 1}, deque([literal >> 1])
    while waiting and size:
        if gate := graph.gates[waiting.popleft()]:
            fresh = {pin >> 1 for pin in gate} - seen
            seen |= fresh
            waiting += fresh
            size -= 1
    return set(waiting)
