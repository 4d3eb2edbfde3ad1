"""The rules of back-pressure and reset that every streaming core keeps, whatever it computes.

`stream.py` defines the terms *move*, *stall*, *offer* and *violation*.
"""

from collections import defaultdict
from collections.abc import Sequence

from hwmad.logic.literals import FALSE, TRUE, negate
from hwmad.verify.netlist.graph import uninverted
from hwmad.verify.netlist.structure import Netlist
from hwmad.verify.proof.clocking import Condition, after

STALL = "a stall takes nothing and leaves the pipeline as it is"
HOLD = "a refused result is held until it is taken, and nothing else stalls the input"
RESET = "a reset takes and offers nothing, and a reset or power-up empties the core"


class Handshake:
    """The proof obligations of the skid register of `netlist`. A subclass adds the pipeline's.

    Attributes
    ----------
    violations
        For each rule, literals that must all be 0 for every state and input.
    """

    def __init__(self, netlist: Netlist) -> None:
        self._netlist = netlist
        self._graph = graph = netlist.graph
        self._pins = {port: bits[0] for port, bits in (netlist.inputs | netlist.outputs).items()}
        self.violations: dict[str, list[int]] = defaultdict(list)

        self._resetting = {self._pins["rst"]: TRUE}
        self._running = {self._pins["rst"]: FALSE}
        (moving,) = graph.substitute([self._pins["s_axis_tready"]], self._running)
        self._check_quiet_in_reset()
        self._move, self._stall = self._split_clocks(moving)

        ports = [self._pins["m_axis_tvalid"], self._pins["m_axis_tlast"]]
        offer = graph.substitute(ports + netlist.outputs["m_axis_tdata"], self._running)
        self._check_holding(offer, moving)
        # What a move offers: its valid, its last, and then its data.
        self._offer = graph.substitute(offer, self._move)

    def _check_quiet_in_reset(self) -> None:
        """No transfer may happen in a reset, since the other checks leave those clocks out."""
        for handshake in ("s_axis_tready", "m_axis_tvalid"):
            high_in_reset = self._graph.both(self._pins["rst"], self._pins[handshake])
            self._require_equal(RESET, [high_in_reset], [FALSE])

    def _split_clocks(self, moving: int) -> tuple[Condition, Condition]:
        """The conditions of a move and of a stall. `moving` is `s_axis_tready` outside a reset.

        It must be one register or its complement. Setting that register each way then covers every
        clock outside a reset, and no input can cause a stall within the same clock.
        """
        if uninverted(moving) not in self._netlist.registers:
            self._require(HOLD, False)
            return self._running, self._running
        return self._running | {moving: TRUE}, self._running | {moving: FALSE}

    def _check_holding(self, offer: list[int], moving: int) -> None:
        """Show that back-pressure neither loses a result nor repeats one."""
        graph = self._graph
        netlist = self._netlist

        # The offer comes from registers alone, so no input can change it while it waits.
        self._require_only_registers(HOLD, offer)

        # The next clock is a stall if this one's offer is refused, and only then.
        valid = offer[0]
        refused = graph.both(valid, negate(self._pins["m_axis_tready"]))
        self._require_equal(HOLD, after(netlist, [moving], self._running), [negate(refused)])

        # The core starts with a move, as there is no refused result to offer yet.
        self._require_equal(RESET, self._at_start([moving]), [TRUE])

        # A stall always has a valid offer, so the refused result is not withdrawn.
        held_offer = graph.substitute(offer, self._stall)
        held_valid = held_offer[0]
        self._require_equal(HOLD, [held_valid], [TRUE])

        # Suppose that an offer is refused now, on a move or on a stall. The next clock is a stall,
        # and what it offers then must equal what was refused.
        for clock in (self._move, self._stall):
            was_refused, *refused_offer = graph.substitute([refused, *offer], clock)
            has_changed = graph.differ(after(netlist, held_offer, clock), refused_offer)
            self._forbid(HOLD, graph.both(was_refused, has_changed))

    def _at_start(self, literals: Sequence[int]) -> list[int]:
        """The literals after a reset. This also requires power-up to give them the same values.

        At power-up each register has its initial value. Any that has none must get its value from
        a reset. So the initial values go in first, and a reset then fills in what is left.
        """
        after_reset = after(self._netlist, literals, self._resetting)
        initialized = self._graph.substitute(literals, self._netlist.initial)
        at_power_up = after(self._netlist, initialized, self._resetting)
        self._require_equal(RESET, at_power_up, after_reset)
        return after_reset

    def _require_only_registers(self, rule: str, literals: Sequence[int]) -> list[int]:
        """Require the literals to read nothing but registers, and return those that they read."""
        support = self._graph.support(literals)
        registers = [leaf for leaf in support if leaf in self._netlist.registers]
        self._require(rule, registers == support)
        return registers

    def _require(self, rule: str, holds: bool) -> None:
        """Add a condition on the netlist's structure, which needs no solver."""
        self._forbid(rule, FALSE if holds else TRUE)

    def _require_equal(self, rule: str, these: Sequence[int], those: Sequence[int]) -> None:
        self._forbid(rule, self._graph.differ(these, those))

    def _forbid(self, rule: str, violation: int) -> None:
        """Let `rule` hold only if this literal is always 0. Even FALSE gets the rule listed."""
        self.violations[rule].append(violation)
