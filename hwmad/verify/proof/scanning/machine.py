"""Reduce a scanning core to a machine whose every clock is a move, and that has no pipeline.

The *front* is the registers that read an input: the position counter and the delay lines. The
*pipeline* is those that follow from the front and the inputs without feedback. The rest are the
*back*: the accumulators, and all that they feed.

Suppose that the back reads only registers of the pipeline and the front, as far as `lead` moves
back. Then the back at move t + `lead` + 1 is a function of itself a move earlier, and of the rest
of the core and the inputs at move t. So the machine runs the back, and the offer, `lead` moves
early. This is retiming. It is exact, whichever registers are called the back.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hwmad.logic.literals import FALSE, TRUE, literal_of, wire_of
from hwmad.verify.netlist.graph import Graph, translate
from hwmad.verify.netlist.structure import Netlist
from hwmad.verify.proof.clocking import Condition, next_values
from hwmad.verify.proof.handshake import RESET, STALL, Handshake
from hwmad.verify.proof.scanning.claims import WINDOWS, require

Logic = dict[int, int]
"""For the leaf of each register, the literal that it takes on a move."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Machine:
    """A retimed core, as gates.

    Attributes
    ----------
    graph
        The gates. All the literals below are this graph's.
    valid, last, user, data
        The leaves of the input stream. A core with no `tuser` has a leaf that nothing reads.
    take, idle
        What the registers take on a move with a beat, and on one with none.
    offer
        The output stream's valid, last and data. They read only registers.
    error
        `framing_error`, which is FALSE if there is no such port.
    latency
        The moves from a window's last beat to its `offer`.
    start
        The value of each register that has the same one after every reset, and at power-up.
    back
        The registers that run early.
    words
        Groups of registers that may hold a number.
    source, source_take, copies
        The file's own graph, in which a plain core's sums are still whole. It has the literals of
        `take`'s values in the same order. `copies` has the literal in `graph` of each net there.
    """

    graph: Graph
    valid: int
    last: int
    user: int
    data: list[int]
    take: Logic
    idle: Logic
    offer: list[int]
    error: int
    latency: int
    start: dict[int, int]
    back: set[int]
    words: list[list[int]]
    source: Graph
    source_take: list[int]
    copies: dict[int, int]

    @property
    def waiting(self) -> set[int]:
        """The registers before the back that change only on a take."""
        return {leaf for leaf, following in self.idle.items() if following == leaf} - self.back

    def on_any_move(self, registers: Iterable[int]) -> Logic:
        """What these `registers` take, whether or not there is a beat."""
        return {
            leaf: self.graph.mux(self.valid, self.take[leaf], self.idle[leaf]) for leaf in registers
        }


def feeding(graph: Graph, literals: Sequence[int], *kinds: Logic) -> list[int]:
    """The registers that can ever reach the `literals` of a `graph`, by these `kinds` of move."""
    found = []
    seen: set[int] = set()
    waiting = list(literals)
    while waiting:
        nets = set(graph.cone(waiting, stop=seen)) - seen
        seen |= nets
        newest = [literal_of(net) for net in nets if literal_of(net) in kinds[0]]
        found += newest
        waiting = [logic[leaf] for logic in kinds for leaf in newest]
    return sorted(found)


class Shell(Handshake):
    """The proof obligations of the handshake of a scanning core, whose `netlist` has no memory."""

    def __init__(self, netlist: Netlist) -> None:
        super().__init__(netlist)
        graph = self._graph
        self._error = self._pins.get("framing_error", FALSE)
        (self._error,) = graph.substitute([self._error], self._running)

        every = list(netlist.registers)
        moved = dict(zip(every, next_values(netlist, every, self._move), strict=True))
        state = feeding(graph, [*self._offer, self._error], moved)
        self._moved = {leaf: moved[leaf] for leaf in state}

        # A stall changes nothing. That is why only the moves need to be followed.
        self._require_equal(STALL, next_values(netlist, state, self._stall), state)
        self._require_only_registers(STALL, [self._error])

    def machine(self, latency: int) -> Machine:
        """The retimed core, if results should come `latency` moves after their last beats."""
        graph = self._graph
        back = self._back()
        ahead = [self._error, *(self._moved[leaf] for leaf in self._moved.keys() - back)]
        require(back.isdisjoint(graph.support(ahead)), WINDOWS, "the back feeds the front")

        ordered = sorted(back)
        reading = [*self._offer, *(self._moved[leaf] for leaf in ordered)]
        lead, early = self._unroll(reading, back, latency - 1)
        offer, following = early[: len(self._offer)], early[len(self._offer) :]
        logic = self._moved | dict(zip(ordered, following, strict=True))
        state = feeding(graph, [*offer, self._error], logic)

        start = self._start(back, lead)
        logic = {leaf: logic[leaf] for leaf in state}
        return self._as_gates(logic, offer, start, back, latency - lead)

    def _back(self) -> set[int]:
        graph = self._graph
        moved = self._moved
        nets = graph.cone(moved.values())
        inputs = [leaf for bits in self._netlist.inputs.values() for leaf in bits]
        from_inputs = graph.dependents(nets, inputs)

        # Each pass drops one more stage of the pipeline.
        back = {leaf for leaf, following in moved.items() if wire_of(following) not in from_inputs}
        while True:
            from_back = graph.dependents(nets, back)
            fewer = {leaf for leaf in back if wire_of(moved[leaf]) in from_back}
            if fewer == back:
                return back
            back = fewer

    def _unroll(self, literals: list[int], back: set[int], most: int) -> tuple[int, list[int]]:
        """Take all registers but the back's some moves earlier, until the literals read an input.

        It returns the number of moves, and the literals in terms of that earlier move.
        """
        graph = self._graph
        ranks: list[tuple[list[int], list[int]]] = []
        while len(ranks) < most:
            rank = [leaf for leaf in graph.support(literals) if leaf not in back]
            if not all(leaf in self._moved for leaf in rank):
                break
            ranks.append((rank, literals))
            literals = [self._moved[leaf] for leaf in rank]

        for rank, reader in reversed(ranks):
            literals = graph.substitute(reader, dict(zip(rank, literals, strict=True)))
        return len(ranks), literals

    def _start(self, back: set[int], lead: int) -> dict[int, int]:
        """The machine's known registers after a reset. The back's are `lead` moves on from that."""
        netlist = self._netlist
        after_reset = self._constants(netlist.registers, self._resetting)
        start = {
            leaf: value for leaf, value in after_reset.items() if netlist.initial.get(leaf) == value
        }

        later = start
        for _ in range(lead):
            # The machine leaves these moves' offers out, so there must be none.
            is_quiet = self._graph.substitute(self._offer[:1], later) == [FALSE]
            require(is_quiet, RESET, "a result may follow a reset too soon")
            later = self._constants(self._moved, later)
        return {leaf: value for leaf, value in start.items() if leaf not in back} | {
            leaf: value for leaf, value in later.items() if leaf in back
        }

    def _constants(self, logic: Logic, known: Condition) -> dict[int, int]:
        """The registers whose next values follow from what is `known`, with those values."""
        values = self._graph.substitute(list(logic.values()), known)
        return {leaf: value for leaf, value in zip(logic, values, strict=True) if value <= TRUE}

    def _as_gates(
        self, logic: Logic, offer: list[int], start: dict[int, int], back: set[int], latency: int
    ) -> Machine:
        source = self._graph
        graph = Graph()
        copies: dict[int, int] = {}

        def copy(literals: Sequence[int]) -> list[int]:
            return source.copy_into(graph, literals, copies)

        inputs = self._netlist.inputs
        valid = self._pins["s_axis_tvalid"]
        require(set(logic).issuperset(source.support(offer)), WINDOWS, "a result comes too soon")
        take = source.substitute(list(logic.values()), {valid: TRUE})
        idle = source.substitute(list(logic.values()), {valid: FALSE})

        state = copy(list(logic))
        words = ([leaf for leaf in word if leaf in logic] for word in self._netlist.words)
        return Machine(
            graph=graph,
            valid=copy([valid])[0],
            last=copy(inputs["s_axis_tlast"])[0],
            user=copy(inputs.get("s_axis_tuser") or source.leaves(1))[0],
            data=copy(inputs["s_axis_tdata"]),
            take=dict(zip(state, copy(take), strict=True)),
            idle=dict(zip(state, copy(idle), strict=True)),
            offer=copy(offer),
            error=copy([self._error])[0],
            latency=latency,
            start={translate(leaf, copies): start[leaf] for leaf in logic if leaf in start},
            back={translate(leaf, copies) for leaf in logic if leaf in back},
            words=[[translate(leaf, copies) for leaf in word] for word in words if word],
            source=source,
            source_take=take,
            copies=copies,
        )
