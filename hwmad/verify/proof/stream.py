"""Prove a streaming core's handshake by induction, and extract the function of each sample.

A sample arrives in one or more *beats*, which are transfers on `s_axis`. The netlist is a graph of
gates. Its *leaves* are the inputs and the registers' outputs, and a literal's *support* is the
leaves that it depends on (`netlist/graph.py`).

Outside a reset, call a clock a *move* if `s_axis_tready` is high, and a *stall* if it is low. The
*offer* is what the core shows on `m_axis_tvalid`, `m_axis_tlast` and `m_axis_tdata`. It is
*refused* if it is valid and `m_axis_tready` is low. These facts together are the stream's rules:

- STALL. A stall takes nothing and changes nothing in the pipeline. So the moves alone decide what
  the pipeline gives.
- ORDER. A move offers what was taken `latency` moves earlier: its `tvalid`, its `tlast` and the
  function of its data.
- HOLD. A refused result is offered again, unchanged, on a stall. Nothing else causes a stall, so
  each result is delivered exactly once.
- BEATS. The beat counter goes from its first value through a sample's beats, and back to that
  value. An early `tlast` also takes it back.
- RESET. After a reset the core moves, the beat counter has its first value, `framing_error` is
  low, and the first `latency` moves offer nothing.

RESET is the base case, and the others are the inductive step. They are shown for every state of
the registers, reachable or not, and so hold for ever. Only the beat counter is not left free: it is
followed round its cycle of values, which BEATS shows that it never leaves.

This module decides nothing itself. For each fact it builds a *violation*, a literal that is 1 if
the fact fails, and the caller has the solver show that none can be 1. No register is known by its
name. Each is found by following the ports backwards. `handshake.py` has the part that holds for any
core.
"""

from dataclasses import dataclass

from hwmad.logic.literals import FALSE, TRUE, negate
from hwmad.verify.netlist.structure import Netlist
from hwmad.verify.proof.beats import SymbolicRegisters
from hwmad.verify.proof.clocking import (
    after,
    next_values,
    registers_feeding,
    registers_read,
)
from hwmad.verify.proof.handshake import RESET, STALL, Handshake
from hwmad.verify.proof.miter import Function

ORDER = "each sample gives one result, with its tlast, after exactly the latency"
BEATS = (
    "beats are assembled in order, "
    "and a tlast in the middle of a sample drops it and raises framing_error"
)


@dataclass(frozen=True)
class _BeatCounter:
    """The leaves of the `registers` that count a sample's beats, and the values that they take.

    `first` is the count after a reset. `after_any_beat` is the next count as a function of this
    one and of tlast, and `after_beat_without_tlast` is the same with tlast low.
    """

    registers: list[int]
    first: list[int]
    after_any_beat: list[int]
    after_beat_without_tlast: list[int]


class Stream(Handshake):
    """The proof obligations of a streaming core.

    Parameters
    ----------
    netlist
        The core, which must have the documented ports. Gates are added to its graph.
    latency, beats
        The moves that a result should take, and the beats that a sample should have. They need not
        be trusted: if either is wrong, a violation can be 1.

    Attributes
    ----------
    violations
        For each of the rules above, literals that must all be 0 for every state and input.
    function
        What the core does to a sample, provided that they are.
    ranks
        The leaves of the pipeline's registers, stage by stage from the input.
    """

    def __init__(self, netlist: Netlist, *, latency: int, beats: int) -> None:
        super().__init__(netlist)
        graph = self._graph

        # From here on, `valid`, `last` and `result` are what will be offered `latency` moves after
        # the present one, in terms of the present inputs and registers.
        valid, last, *result = self._unroll(self._offer, latency)

        # A result must carry the tlast that came with its sample's final beat.
        given_last = graph.both(valid, last)
        taken_last = graph.both(valid, self._pins["s_axis_tlast"])
        self._require_equal(ORDER, [given_last], [taken_last])

        counter, storage = self._check_beat_registers(valid, result)
        self.function = self._walk_beats(valid, result, beats, counter, storage)

    def _unroll(self, offer: list[int], latency: int) -> list[int]:
        """A move's `offer`, in terms of the inputs and registers of `latency` moves earlier.

        The pipeline is followed backwards, one *rank* at a time. A rank is the registers that the
        logic so far reads. `next_values` gives what registers will hold one clock later, and
        `after` does the same for logic that reads them.
        """
        netlist = self._netlist
        ranks = []  # Each rank, with the logic that reads it. The nearest to the ports is first.
        logic = offer
        valid = offer[:1]
        for _ in range(latency):
            # `valid` is what will be offered after as many moves as there are ranks so far. From a
            # reset it must be 0, since no sample can have come through yet.
            self._require_equal(RESET, self._at_start(valid), [FALSE])
            valid = after(netlist, valid, self._move)

            # No input may join the pipeline part way, or a result would mix two clocks' inputs.
            rank = self._require_only_registers(ORDER, logic)
            # A stall leaves the rank alone. That is why only moves need to be counted.
            self._require_equal(STALL, next_values(netlist, rank, self._stall), rank)

            ranks.append((rank, logic))
            logic = next_values(netlist, rank, self._move)

        self.ranks = [rank for rank, _ in reversed(ranks)]

        # Now go forwards, and replace each rank by the logic that loads it.
        values = logic
        for rank, reader in reversed(ranks):
            values = self._graph.substitute(reader, dict(zip(rank, values, strict=True)))
        return values

    def _check_beat_registers(
        self, valid: int, result: list[int]
    ) -> tuple[_BeatCounter, dict[int, int]]:
        """Find the registers that lie before the pipeline, and show that only beats change them.

        They are the ones that the unrolled logic still reads. Those that `valid` reads are the beat
        counter. The others store the earlier beats, and are returned with their values after a
        beat. A core that takes a sample in one beat should have neither.
        """
        graph = self._graph
        netlist = self._netlist
        idle = self._move | {self._pins["s_axis_tvalid"]: FALSE}
        take = self._move | {self._pins["s_axis_tvalid"]: TRUE}
        take_without_tlast = take | {self._pins["s_axis_tlast"]: FALSE}
        counter = registers_read(netlist, [valid])
        state = registers_feeding(netlist, [valid, *result], take)

        # These registers change only when a beat is taken, so gaps and stalls can be ignored.
        for clock in (self._stall, idle):
            self._require_equal(STALL, next_values(netlist, state, clock), state)

        # A reset gives the counter one fixed value, from which the walk through the beats starts.
        first_count = self._at_start(counter)
        self._require(RESET, not graph.support(first_count))

        self._check_framing_error(valid)

        count_after_any_beat = next_values(netlist, counter, take)
        next_state = next_values(netlist, state, take_without_tlast)
        storage = dict(zip(state, next_state, strict=True))
        next_count = [storage.pop(register) for register in counter]

        # The walk follows only these registers and the data, and it needs the count as a number.
        # So the state may read nothing else, and the counter nothing but itself. A core with no
        # `framing_error` takes each sample in one beat, and for it this check is part of ORDER.
        # `beats.py` sees only gates, so the storage may not read a sum that is kept whole either.
        data = netlist.inputs["s_axis_tdata"]
        state_is_closed = {*state, *data}.issuperset(graph.gateless(storage.values()))
        counter_is_closed = set(counter).issuperset(graph.support(next_count))
        rule = BEATS if "framing_error" in self._pins else ORDER
        self._require(rule, state_is_closed and counter_is_closed)

        beat_counter = _BeatCounter(
            registers=counter,
            first=first_count,
            after_any_beat=count_after_any_beat,
            after_beat_without_tlast=next_count,
        )
        return beat_counter, storage

    def _walk_beats(
        self,
        valid: int,
        result: list[int],
        beats: int,
        counter: _BeatCounter,
        storage: dict[int, int],
    ) -> Function:
        """Simulate one sample symbolically, to get `result` as a function of all its beats."""
        graph = self._graph
        tvalid = self._pins["s_axis_tvalid"]
        tlast = self._pins["s_axis_tlast"]
        data = self._netlist.inputs["s_axis_tdata"]

        word: list[int] = []
        count = dict(zip(counter.registers, counter.first, strict=True))
        registers = SymbolicRegisters(graph, storage, counter.registers, data)
        for _ in range(beats - 1):
            # A beat before the final one gives no result. If it has tlast, the count starts again,
            # which drops the sample.
            gives_result, *count_by_tlast = graph.substitute(
                [valid, *counter.after_any_beat], count
            )
            count_after_tlast = graph.substitute(count_by_tlast, {tlast: TRUE})
            self._require_equal(BEATS, [gives_result, *count_after_tlast], [FALSE, *counter.first])

            # Otherwise its data, for which new leaves stand, go into the storage. `levels` is the
            # count as plain 0s and 1s. If the count is no constant, a rule above has already
            # failed, so it does not matter what the walk gives.
            beat = graph.leaves(len(data))
            word += beat
            levels = {register: int(value == TRUE) for register, value in count.items()}
            registers.clock(levels, beat)
            next_count = graph.substitute(counter.after_beat_without_tlast, count)
            count = dict(zip(counter.registers, next_count, strict=True))

        # The final beat gives a result exactly if it is taken, and then the count starts again.
        # So the next sample goes the same way as this one.
        on_final_beat = graph.substitute([valid, *counter.after_any_beat], count)
        self._require_equal(ORDER, on_final_beat, [tvalid, *counter.first])

        # The storage began with arbitrary values. If the result still depends on one, left over
        # from another sample, then it will not equal the model, and `equivalence.py` says so.
        of_beats = graph.substitute(result, registers.values | count | {tvalid: TRUE})
        return Function(graph=graph, word=word + data, result=of_beats)

    def _check_framing_error(self, valid: int) -> None:
        """Show that `framing_error` says whether a sample was cut short since the last reset."""
        error = self._pins.get("framing_error")
        if error is None:
            return
        graph = self._graph

        # It comes from registers alone, so that its next value says all there is to say about it.
        self._require_only_registers(BEATS, [error])

        # It rises after a move that takes a tlast but completes no sample, and otherwise stays.
        has_tlast = graph.both(self._pins["s_axis_tvalid"], self._pins["s_axis_tlast"])
        cut_short = graph.both(has_tlast, negate(valid))
        for clock, rises in ((self._move, cut_short), (self._stall, FALSE)):
            actual = after(self._netlist, [error], clock)
            wanted = graph.substitute([graph.either(error, rises)], clock)
            self._require_equal(BEATS, actual, wanted)

        # It starts low.
        self._require_equal(RESET, self._at_start([error]), [FALSE])


def function_of(netlist: Netlist, *, latency: int = 0, beats: int = 1) -> Function:
    """What the core `netlist` does to a sample, whether or not it keeps the stream's rules.

    A `latency` of 0 means a combinational core. Otherwise it and `beats` are as for `Stream`.
    """
    if latency:
        return Stream(netlist, latency=latency, beats=beats).function
    return Function(graph=netlist.graph, word=netlist.inputs["x"], result=netlist.outputs["y"])
