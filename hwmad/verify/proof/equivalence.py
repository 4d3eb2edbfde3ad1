"""Show that a file's logic equals the planned circuit, or find a counterexample.

The *file* is the Verilog under test, and its signals are *nets*. The *plan* is the circuit that
hwmad makes of the model. Each of its *nodes* is a small truth table, which drives one *wire*. A
*word* is one value of the core's whole input.

A SAT solver cannot compare two large adder trees as a whole. So the comparison goes node by node,
through *cut points*: nets of the file that are already proved equal to wires of the plan. Each node
is compared only as far back as the cut points of its inputs. There are three ways to go on:

1. Matching (`matching.py`) tries every value of a node's few inputs. That finds every cut point in
   a file that still has the plan's structure.
2. Where it fails, a core with few input bits is simulated on every input, which settles it all.
3. A larger core gets SAT sweeping: simulation proposes nets (`signatures.py`), and the solver
   proves or refutes each one.
"""

import time
from collections import deque
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hwmad.circuit.circuit import Circuit, Node
from hwmad.logic.literals import TRUE, is_inverted, negate, wire_of
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.verify.netlist.graph import Graph, constant
from hwmad.verify.proof.justify import justify
from hwmad.verify.proof.matching import Matcher
from hwmad.verify.proof.miter import Function, Miter
from hwmad.verify.proof.sat import ONE_TURN, UndecidedError, Witness, satisfy
from hwmad.verify.proof.signatures import Signatures

_NODES_PER_REPORT = 1024

# A core that reads no more input bits than this can be simulated on every input, in chunks.
_MOST_EXHAUSTIVE_BITS = 20
_WORDS_PER_CHUNK = 1 << 12

# SAT sweeping starts from this many simulated words, and tries this many nets for each node.
_FIRST_WORDS = 1 << 13
_MOST_CANDIDATES = 4

# The solver first sees only a window of the gates nearest to a difference, of each size in turn.
_WINDOW_SIZES = (64, 1000)

# Beyond the windows, an inner node may use this share of the time that is left. After this many
# have run out of it, the rest of the time is kept for the outputs.
_TIME_SHARE_PER_NODE = 0.1
_MOST_TIMEOUTS = 4


class _SignNet(NamedTuple):
    """A net that carries the sign of `unit` in `layer`, or its complement if it is `inverted`."""

    layer: int
    unit: int
    inverted: int


class Equivalence:
    """One comparison of a file with its plan.

    Parameters
    ----------
    model
        It only guides the search for counterexamples.
    circuit
        The plan.
    function
        The file's logic. Gates are added to its graph.
    deadline
        When the solver must give up, as a time of `time.monotonic`.
    """

    def __init__(self, model: Model, circuit: Circuit, function: Function, deadline: float) -> None:
        self._model = model
        self._circuit = circuit
        self._function = function
        self._deadline = deadline
        self._graph = function.graph
        self._file_nets = self._graph.cone(function.result + function.word)
        self._timeouts_left = _MOST_TIMEOUTS
        self._signatures: Signatures | None = None

        # The cut points: for each planned wire so far, the literals that are proved equal to it.
        self._equal = {wire: [leaf] for wire, leaf in function.planned_inputs(circuit).items()}

    def prove(self, progress: Progress = silent) -> None:
        """Return if the file and the plan are equal on every input, reporting to `progress`.

        Raises
        ------
        DifferenceError
            If they differ on some input.
        UndecidedError
            If neither could be shown: time ran out, or the file reads something that is no input.
        """
        matcher = Matcher(self._graph, self._file_nets)
        nodes = self._circuit.nodes
        for done, node in enumerate(nodes):
            if done % _NODES_PER_REPORT == 0:
                progress("Matching the file's nets with the plan", done / len(nodes))
            found = matcher.find(node.table, [self._equal[wire] for wire in node.inputs])
            if not found and self._prove_exhaustively():
                return
            self._equal[node.wire] = found or self._sweep(node)

        # Equal inner nodes prove nothing yet. Each bit of the result must equal its planned wire.
        outputs = self._function.planned_outputs(self._circuit)
        for actual, planned in zip(self._function.result, outputs, strict=True):
            equal = self._equal[wire_of(planned)]
            net_for_wire = negate(actual, when=is_inverted(planned))
            if net_for_wire not in equal:
                if self._prove_exhaustively():
                    return
                self._prove_output(self._graph.xor(net_for_wire, equal[0]))

    @cached_property
    def _few_inputs(self) -> list[int] | None:
        """The places in the input word that the file or the plan reads, if all can be enumerated.

        They cannot if they are too many, or if the file also reads something that is no input.
        """
        place_of = {leaf: place for place, leaf in enumerate(self._function.word)}
        support = self._graph.support(self._function.result)
        if any(leaf not in place_of for leaf in support):
            return None
        places = {place_of[leaf] for leaf in support} | set(self._circuit.used_inputs)
        return sorted(places) if len(places) <= _MOST_EXHAUSTIVE_BITS else None

    def _prove_exhaustively(self) -> bool:
        """Simulate every input, and return True if all agree. One that does not raises an error.

        It returns False if the inputs are too many.
        """
        places = self._few_inputs
        if places is None:
            return False
        miter = Miter(self._function, self._circuit)
        count = 1 << len(places)
        for start in range(0, count, _WORDS_PER_CHUNK):
            numbers = np.arange(start, min(count, start + _WORDS_PER_CHUNK))
            words = np.zeros((len(numbers), len(self._function.word)), np.uint8)
            words[:, places] = (numbers[:, None] >> np.arange(len(places))) & 1
            for batch, values in miter.simulate(words):
                miter.check(batch, values)
        return True

    def _sweep(self, node: Node) -> list[int]:
        """The literals that equal a node which matching did not find in the file.

        They are the nets that the solver proves equal, and a copy of the node itself. That copy
        lets the comparison go on even if the file has no such net.
        """
        copy = self._graph.lookup(node.table, [self._equal[wire][0] for wire in node.inputs])
        proved: list[int] = []
        tried: set[int] = set()
        while len(tried) < _MOST_CANDIDATES and time.monotonic() < self._deadline:
            # A refuted candidate refines the signatures, so they are asked afresh each time.
            candidates = self._simulated_signatures().candidates(node.wire, _MOST_CANDIDATES)
            untried = [literal for literal in candidates if literal not in tried]
            if not untried:
                break
            candidate = untried[0]
            tried.add(candidate)

            # Once the node has one cut point, another is not worth a long search.
            difference = self._graph.xor(copy, candidate)
            if self._is_zero_in_window(difference) or (
                not proved and self._is_zero_within_time_share(difference)
            ):
                proved.append(candidate)
        return [*proved, copy]

    def _prove_output(self, difference: int) -> None:
        """Return only if the `difference` between an output and its planned wire is always 0."""
        if self._is_zero_in_window(difference):
            return
        # Simulation finds most faults much sooner than the solver would.
        self._simulated_signatures()
        # A witness is simulated too, which should raise DifferenceError. If it does not, the
        # difference depends on something that is no input.
        if not self._is_zero(difference, self._deadline):
            raise UndecidedError

    def _is_zero_in_window(self, difference: int) -> bool:
        """Whether the nearest gates alone show that `difference` is always 0.

        The window's border is left free, which allows more values than can really occur. So True
        is a proof, and False says nothing.
        """
        for size in _WINDOW_SIZES:
            border = _window_border(self._graph, difference, size)
            with suppress(UndecidedError):
                # The solver gets only one short turn for each window.
                if satisfy(self._graph, difference, ONE_TURN, free_nets=border) is None:
                    return True
        return False

    def _is_zero_within_time_share(self, difference: int) -> bool:
        """As `_is_zero`, but False if it takes more time than an inner node may have."""
        if self._timeouts_left == 0:
            return False
        now = time.monotonic()
        try:
            return self._is_zero(difference, now + _TIME_SHARE_PER_NODE * (self._deadline - now))
        except UndecidedError:
            self._timeouts_left -= 1
            return False

    def _is_zero(self, difference: int, deadline: float) -> bool:
        """Whether `difference` is always 0. If it is not, the input that shows so is simulated.

        At first the nets that carry the units' outputs, their *signs*, are left free. That leaves
        the solver only one layer. Its witness then has values for signs, and `_justify` looks for
        an input that gives them. If it finds none, the solver gets the whole cone.
        """
        sign_nets = self._sign_nets()
        witness = satisfy(self._graph, difference, deadline, free_nets=sign_nets)
        if witness and any(wire_of(literal) in sign_nets for literal in witness):
            justified = self._justify(difference, witness, sign_nets)
            witness = justified or satisfy(self._graph, difference, deadline)
        if witness is None:
            return True
        self._simulated_signatures().refine_around(witness)
        return False

    def _sign_nets(self) -> dict[int, _SignNet]:
        """The gates that are proved so far to carry the sign of a unit, by their nets."""
        nets = {}
        for layer, signs in enumerate(self._circuit.units):
            for unit, sign in enumerate(signs):
                if not sign:
                    continue  # The unit is not built, or is a constant.
                for literal in self._equal.get(wire_of(sign), ()):
                    if self._graph.gates[wire_of(literal)]:  # A leaf is free already.
                        inverted = is_inverted(literal) ^ is_inverted(sign)
                        nets[wire_of(literal)] = _SignNet(layer, unit, inverted)
        return nets

    def _justify(
        self, difference: int, witness: Witness, sign_nets: dict[int, _SignNet]
    ) -> Witness | None:
        """An input on which `difference` is 1, made from a witness that has values of signs."""
        signs = {key: value for key, value in witness.items() if wire_of(key) in sign_nets}
        leaves = {key: value for key, value in witness.items() if key not in signs}

        wanted = {}
        for literal, value in self._needed_signs(difference, signs, leaves).items():
            net = sign_nets[wire_of(literal)]
            wanted[net.layer, net.unit] = value != net.inverted
        word = justify(self._model, wanted) if wanted else 0

        bits = constant(word, len(self._function.word))
        candidate = dict(zip(self._function.word, bits, strict=True)) | leaves
        return candidate if self._graph.substitute([difference], candidate) == [TRUE] else None

    def _needed_signs(self, difference: int, signs: Witness, leaves: Witness) -> Witness:
        """Drop each sign without which the rest still force `difference` to 1.

        The fewer signs are asked for, the likelier it is that some input gives them.
        """
        # A new leaf stands in for each sign, so that the trials leave the logic behind it alone.
        stand_ins = dict(zip(signs, self._graph.leaves(len(signs)), strict=True))
        (of_signs,) = self._graph.substitute([difference], leaves | stand_ins)

        needed = dict(signs)
        for literal in signs:
            others = {stand_ins[kept]: value for kept, value in needed.items() if kept != literal}
            if self._graph.substitute([of_signs], others) == [TRUE]:
                del needed[literal]
        return needed

    def _simulated_signatures(self) -> Signatures:
        """The nets' signatures. The first call simulates, and so may raise `DifferenceError`."""
        if self._signatures is None:
            miter = Miter(self._function, self._circuit)
            self._signatures = Signatures(miter, self._file_nets)
            self._signatures.refine(miter.stimulus(self._model, _FIRST_WORDS))
        return self._signatures


def _window_border(graph: Graph, literal: int, size: int) -> set[int]:
    """The nets that feed the `size` gates nearest to `literal`, found breadth first."""
    seen = {wire_of(literal)}
    waiting = deque(seen)
    gates_left = size
    while waiting and gates_left:
        if gate := graph.gates[waiting.popleft()]:
            new_nets = {wire_of(pin) for pin in gate} - seen
            seen |= new_nets
            waiting += new_nets
            gates_left -= 1
    return set(waiting)
