"""Reduce a streaming core's netlist to the function that it applies to each sample, and to facts about one clock.

Call a clock a *move* if `s_axis_tready` is high, and a *stall* if it is low without a reset. The facts hold in every
state of the registers, so by induction they hold for ever, and together they are the stream's rules:

- A stall takes nothing and changes nothing in the pipeline, so the moves alone decide what the pipeline gives.
- A move offers what the move `latency` moves earlier took: its `tvalid`, its `tlast` and the function of its data.
- A result that is refused is offered again, unchanged, on a stall. Nothing else stalls, so each is delivered once.
- After a reset, the first `latency` moves offer nothing.

No register is known by its name. Each is found by following the ports backwards.
"""

from collections import defaultdict
from collections.abc import Sequence

from hwmad.logic.literals import FALSE, TRUE
from hwmad.verify.netlist.netlist import Netlist
from hwmad.verify.proof.beats import Registers
from hwmad.verify.proof.probe import Function

STALL = "a stall takes nothing and leaves the pipeline as it is"
ORDER = "each sample gives one result, with its tlast, after exactly the latency"
HOLD = "a refused result is held until it is taken, and nothing else stalls the input"
RESET = "a reset takes and offers nothing, and a reset or power-up empties the core"
BEATS = "beats are assembled in order, and a tlast in the middle of a sample drops it and raises framing_error"


class Stream:
    """`function` is what becomes of a sample, provided that no literal in `violations` can be 1."""

    def __init__(self, netlist: Netlist, *, latency: int, beats: int) -> None:
        self._netlist, self._graph = netlist, netlist.graph
        self._pins = {port: bits[0] for port, bits in (netlist.inputs | netlist.outputs).items()}
        self.violations: dict[str, list[int]] = defaultdict(list)
        rst, ready = self._pins["rst"], self._pins["s_axis_tready"]
        (moving,) = self._graph.substitute([ready], {rst: FALSE})
        for handshake in (ready, self._pins["m_axis_tvalid"]):
            self._require(RESET, [self._graph.both(rst, handshake)], [FALSE])
        self._move, self._stall = {rst: FALSE}, {rst: FALSE}
        if moving & ~1 in netlist.registers:
            self._move[moving], self._stall[moving] = TRUE, FALSE
        else:
            self.violations[HOLD].append(TRUE)

        offer = [
            self._pins["m_axis_tvalid"],
            self._pins["m_axis_tlast"],
            *netlist.outputs["m_axis_tdata"],
        ]
        offer = self._graph.substitute(offer, {rst: FALSE})
        self._check_holding(offer, moving)
        valid, last, *result = self._unroll(self._graph.substitute(offer, self._move), latency)
        self._require(
            ORDER,
            [self._graph.both(valid, last)],
            [self._graph.both(valid, self._pins["s_axis_tlast"])],
        )
        self.function = self._gather(valid, result, beats)

    def _require(self, rule: str, these: Sequence[int], those: Sequence[int]) -> None:
        self.violations[rule].append(self._graph.differ(these, those))

    def _registers(self, literals: Sequence[int]) -> list[int]:
        return [leaf for leaf in self._graph.support(literals) if leaf in self._netlist.registers]

    def _only_registers(self, rule: str, literals: Sequence[int]) -> list[int]:
        """The registers that the literals read. The rule is not shown if they read an input too."""
        support = self._graph.support(literals)
        registers = [leaf for leaf in support if leaf in self._netlist.registers]
        self.violations[rule].append(TRUE if registers != support else FALSE)
        return registers

    def _next(self, registers: Sequence[int], given: dict[int, int]) -> list[int]:
        return self._graph.substitute(
            [self._netlist.registers[register] for register in registers], given
        )

    def _after(self, literals: Sequence[int], given: dict[int, int]) -> list[int]:
        """Functions of the registers, one clock later."""
        registers = self._registers(literals)
        return self._graph.substitute(
            literals, dict(zip(registers, self._next(registers, given), strict=True))
        )

    def _starts(self, literals: Sequence[int]) -> list[int]:
        """The literals after a reset. A register that has a power-up value must not change them with it."""
        reset = self._after(literals, {self._pins["rst"]: TRUE})
        powered = self._after(
            self._graph.substitute(literals, self._netlist.initial), {self._pins["rst"]: TRUE}
        )
        self._require(RESET, powered, reset)
        return reset

    def _check_holding(self, offer: list[int], moving: int) -> None:
        graph, running = self._graph, {self._pins["rst"]: FALSE}
        self._only_registers(HOLD, offer)
        refused = graph.both(offer[0], self._pins["m_axis_tready"] ^ 1)
        self._require(HOLD, self._after([moving], running), [refused ^ 1])
        self._require(RESET, self._starts([moving]), [TRUE])
        held = graph.substitute(offer, self._stall)
        self._require(HOLD, held[:1], [TRUE])
        for clock in (self._move, self._stall):
            was_refused, *before = graph.substitute([refused, *offer], clock)
            self.violations[HOLD].append(
                graph.both(was_refused, graph.differ(self._after(held, clock), before))
            )

    def _unroll(self, end: list[int], latency: int) -> list[int]:
        """What the pipeline gives, in terms of the inputs and registers `latency` moves earlier."""
        ranks, drivers, valid = [], [end], end[:1]
        for _ in range(latency):
            self._require(RESET, self._starts(valid), [FALSE])
            valid = self._after(valid, self._move)
            ranks.append(self._only_registers(ORDER, drivers[-1]))
            self._require(STALL, self._next(ranks[-1], self._stall), ranks[-1])
            drivers.append(self._next(ranks[-1], self._move))
        values = drivers.pop()
        for rank, literals in zip(reversed(ranks), reversed(drivers), strict=True):
            values = self._graph.substitute(literals, dict(zip(rank, values, strict=True)))
        return values

    def _gather(self, valid: int, result: list[int], beats: int) -> Function:
        """Walk through the beats of one sample, with the beat counter known and the data as fresh leaves."""
        graph, data = self._graph, self._netlist.inputs["s_axis_tdata"]
        offered, last = self._pins["s_axis_tvalid"], self._pins["s_axis_tlast"]
        counter = self._registers([valid])
        idle, take = self._move | {offered: FALSE}, self._move | {offered: TRUE}
        kept = fresh = self._registers([valid, *result])
        while fresh := sorted(set(self._registers(self._next(fresh, take))) - set(kept)):
            kept = kept + fresh
        for clock in (self._stall, idle):
            self._require(STALL, self._next(kept, clock), kept)
        first = self._starts(counter)
        self.violations[RESET].append(TRUE if graph.support(first) else FALSE)
        self._check_framing(valid)

        counted, stored = self._next(counter, take), self._next(kept, take | {last: FALSE})
        following = dict(zip(kept, stored, strict=True))
        counting = [following.pop(register) for register in counter]
        reads_more = set(graph.support(stored)) - {*kept, *data} or set(graph.support(counting)) - {
            *counter
        }
        # A core with no bus width has no beats to assemble, but it must not keep anything of other samples either.
        rule = BEATS if "framing_error" in self._pins else ORDER
        self.violations[rule].append(TRUE if reads_more else FALSE)

        word: list[int] = []
        count = dict(zip(counter, first, strict=True))
        registers = Registers(graph, following, counter, data)
        for _ in range(beats - 1):
            early, *torn = graph.substitute([valid, *counted], count)
            self._require(BEATS, [early, *graph.substitute(torn, {last: TRUE})], [FALSE, *first])
            beat = graph.leaves(len(data))
            word += beat
            # A count that is not a plain number has broken a rule above, and the walk is then only a guess.
            registers.clock(
                {register: int(value == TRUE) for register, value in count.items()}, beat
            )
            count = dict(zip(counter, graph.substitute(counting, count), strict=True))
        self._require(ORDER, graph.substitute([valid, *counted], count), [offered, *first])
        return Function(
            graph, word + data, graph.substitute(result, registers.values | count | {offered: TRUE})
        )

    def _check_framing(self, valid: int) -> None:
        if (error := self._pins.get("framing_error")) is not None:
            graph, pins = self._graph, self._pins
            self._only_registers(BEATS, [error])
            torn = graph.both(graph.both(pins["s_axis_tvalid"], pins["s_axis_tlast"]), valid ^ 1)
            for clock, raised in ((self._move, torn), (self._stall, FALSE)):
                self._require(
                    BEATS,
                    self._after([error], clock),
                    graph.substitute([graph.either(error, raised)], clock),
                )
            self._require(RESET, self._starts([error]), [FALSE])


def function_of(netlist: Netlist, *, latency: int = 0, beats: int = 1) -> Function:
    """What a core does to a sample, whether or not it keeps the stream's rules."""
    if latency:
        return Stream(netlist, latency=latency, beats=beats).function
    return Function(netlist.graph, netlist.inputs["x"], netlist.outputs["y"])
