"""Visit every state that a scanning core's control can reach, beside the rule that it must keep.

The *control* is the registers that `m_axis_tvalid` and `framing_error` depend on. They read no
sample, so there are only a few states for each place in the window. Each is tried with every value
of `tvalid`, `tlast` and `tuser`. The states that are found are then an inductive invariant.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.verify.framing import Framing, Outcome
from hwmad.verify.proof.handshake import RESET
from hwmad.verify.proof.scanning.claims import FRAMING, WINDOWS, NotShownError, require
from hwmad.verify.proof.scanning.machine import Machine, feeding

_STATES_PER_PLACE = 64
_SPARE_STATES = 1 << 16
"""A control with more states than these allow is not that of a scanning core."""


class Pins(NamedTuple):
    """The input stream's `tvalid`, `tlast` and `tuser` on one move."""

    valid: bool
    last: bool
    user: bool


class Transition(NamedTuple):
    """A move between two states, by their indices. Its `outcome` is None if no beat is taken."""

    source: int
    target: int
    pins: Pins
    outcome: Outcome | None


class _State(NamedTuple):
    """The control's `registers`, and what the rule has to remember.

    That is its `framing` state, whether `framing_error` should be high, and the results that are
    `due`: bit n is set if one must be offered n moves from now.
    """

    registers: tuple[int, ...]
    framing: int
    error: bool = False
    due: int = 0


class ControlError(NotShownError):
    """The control breaks the `claim` after these `moves` from a reset."""

    def __init__(self, claim: str, moves: list[Pins]) -> None:
        super().__init__(claim, f"it fails {len(moves)} clocks after a reset")
        self.moves = moves


class Control:
    """The states of the control of a `machine`, which is held to this `framing`.

    Attributes
    ----------
    registers
        The control's leaves.
    leaves
        Those, and then the leaves of the `Pins`.
    transitions
        Every move from every state, in the order of their sources. State 0 follows a reset.
    leaving
        For each state, the indices of its transitions.

    Raises
    ------
    NotShownError
        Unless results are offered, and `framing_error` is high, exactly when they should be.
    """

    def __init__(self, machine: Machine, framing: Framing) -> None:
        self._machine = machine
        self._framing = framing
        graph = machine.graph
        self._watched = [machine.offer[0], machine.error]
        self.registers = feeding(graph, self._watched, machine.take, machine.idle)
        self.leaves = [*self.registers, machine.valid, machine.last, machine.user]

        self._following = list(machine.on_any_move(self.registers).values())
        self._nets = graph.cone(self._following + self._watched)
        is_closed = set(self.leaves).issuperset(graph.support(self._following))
        require(is_closed, WINDOWS, "a counter or a flag depends on the samples")
        is_known = all(leaf in machine.start for leaf in self.registers)
        require(is_known, RESET, "a counter or a flag has no one value then")

        levels = [False, True]
        users = levels if framing.is_video else [False]
        self._choices = [Pins(*pins) for pins in product(levels, levels, users)]
        self.transitions: list[Transition] = []
        self.leaving: list[range] = []
        self._states = [
            _State(tuple(map(machine.start.__getitem__, self.registers)), framing.first_state)
        ]
        self._explore()

    @cached_property
    def columns(self) -> list[int]:
        """For each of the `leaves`, an integer whose bit t is its value on transition t."""
        rows = [(*self._states[each.source].registers, *each.pins) for each in self.transitions]
        return [packed(column) for column in np.array(rows, np.uint8).T]

    def values(self, literals: Sequence[int]) -> NDArray[np.uint8]:
        """The `literals`, which read only `leaves`, on each transition: (transitions, literals)."""
        graph = self._machine.graph
        leaves = dict(zip(self.leaves, self.columns, strict=True))
        columns = graph.simulate(graph.cone(literals), leaves)
        count = len(self.transitions)
        return np.array([_unpacked(columns[literal], count) for literal in literals]).T

    def _explore(self) -> None:
        """Search breadth first, so that a fault is reached by one of the shortest streams."""
        machine = self._machine
        most_states = _STATES_PER_PLACE * self._framing.samples + _SPARE_STATES
        index_of = {self._states[0]: 0}
        step = cache(self._step)
        for source, state in enumerate(self._states):
            require(source < most_states, WINDOWS, "the control has too many states")
            is_offering, has_error, successors = step(state.registers)
            if is_offering != state.due & 1:
                raise ControlError(WINDOWS, self._moves_to(source))
            if has_error != state.error:
                raise ControlError(FRAMING, self._moves_to(source))

            first = len(self.transitions)
            for pins, registers in zip(self._choices, successors, strict=True):
                outcome = None
                target = state._replace(registers=registers, due=state.due >> 1)
                if pins.valid:
                    outcome = self._framing.step(state.framing, pins.last, pins.user)
                    due = target.due | (outcome.completes << (machine.latency - 1))
                    target = _State(registers, outcome.state, state.error or outcome.is_error, due)
                if index_of.setdefault(target, len(self._states)) == len(self._states):
                    self._states.append(target)
                self.transitions.append(Transition(source, index_of[target], pins, outcome))
            self.leaving.append(range(first, len(self.transitions)))

    def _step(self, registers: tuple[int, ...]) -> tuple[int, int, list[tuple[int, ...]]]:
        """`m_axis_tvalid`, `framing_error`, and the next registers for each choice of the pins."""
        in_every_case = [-value for value in registers]
        leaves = dict(zip(self.leaves, in_every_case + self._pin_columns, strict=True))
        columns = self._machine.graph.simulate(self._nets, leaves)
        is_offering, has_error = (columns[literal] & 1 for literal in self._watched)
        following = [columns[literal] for literal in self._following]
        cases = range(len(self._choices))
        return (
            is_offering,
            has_error,
            [tuple((bit >> case) & 1 for bit in following) for case in cases],
        )

    @cached_property
    def _pin_columns(self) -> list[int]:
        return [packed(column) for column in np.array(self._choices).T]

    def _moves_to(self, state: int) -> list[Pins]:
        """The pins on each move of a way from a reset to this state."""
        way_in = {each.target: each for each in reversed(self.transitions)}
        moves = []
        while state:
            moves.append(way_in[state].pins)
            state = way_in[state].source
        return moves[::-1]


def packed(bits: NDArray[np.uint8 | np.bool_]) -> int:
    """The integer that has these `bits`, lowest first."""
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")


def _unpacked(column: int, count: int) -> NDArray[np.uint8]:
    data = (column % (1 << count)).to_bytes(count // 8 + 1, "little")
    return np.unpackbits(np.frombuffer(data, np.uint8), count=count, bitorder="little")
