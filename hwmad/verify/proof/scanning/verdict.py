"""Run the steps of a scanning core's proof, and look for a failing stream if one of them fails."""

import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass

from hwmad.circuit.circuit import Circuit
from hwmad.circuit.plan import plan_counts
from hwmad.export.manifest import Manifest
from hwmad.model.model import Model
from hwmad.model.output import OutputLayout
from hwmad.model.scan import Scan
from hwmad.progress import Progress, silent
from hwmad.targets import find_target
from hwmad.verify.framing import Framing
from hwmad.verify.netlist.netlist import parse_netlist
from hwmad.verify.netlist.structure import Netlist
from hwmad.verify.proof.findings import Proof
from hwmad.verify.proof.handshake import HOLD, RESET, STALL
from hwmad.verify.proof.parallel import KNOWN
from hwmad.verify.proof.scanning.claims import (
    COUNTS,
    FRAMING,
    RESULT,
    RINGS,
    TAPS,
    TOTALS,
    WINDOWS,
    NotShownError,
    is_never,
    require,
)
from hwmad.verify.proof.scanning.control import Control, ControlError
from hwmad.verify.proof.scanning.counts import Count, plain_counts, planned_counts, read_taps
from hwmad.verify.proof.scanning.machine import Machine, Shell
from hwmad.verify.proof.scanning.readout import Readout
from hwmad.verify.proof.scanning.refute import refutation
from hwmad.verify.proof.scanning.rings import without_memories
from hwmad.verify.proof.scanning.taps import Taps
from hwmad.verify.proof.scanning.words import Back, data_registers


def prove_scanning(
    model: Model,
    manifest: Manifest,
    netlist: Netlist,
    verilog: bytes,
    *,
    seconds: float,
    planned: Circuit | None = None,
    progress: Progress = silent,
) -> Proof:
    """Prove that a scanning core keeps the stream's rules, and gives its model's results.

    Parameters
    ----------
    model
        What the core should compute.
    manifest
        Says which style, plan, framing and latency to try. It is not trusted.
    netlist
        The core, which must have the documented ports. A plain one is in an `AdderGraph`.
    verilog
        The text that it was read from, for a simulation.
    seconds
        How long the SAT solver may search, in each step.
    planned
        A plan of a small core's network, which is checked here. By default one is made.
    progress
        Is told of each step.
    """
    assert model.scan
    if planned is None and not manifest.options.is_plain:
        progress("Planning the network again", None)
        fabric = find_target(manifest.family).fabric
        planned, _ = plan_counts(model.hardware, fabric, scores=manifest.scores)
    steps = _Steps(model, model.scan, manifest, planned, seconds, progress)

    optional = {RINGS: bool(netlist.memories), FRAMING: bool(manifest.framing)}
    every = (KNOWN, RINGS, HOLD, STALL, RESET, WINDOWS, FRAMING, TAPS, COUNTS, TOTALS, RESULT)
    claims = [claim for claim in every if optional.get(claim, True)]
    shown = set()
    try:
        for claim in steps.run(netlist):
            shown.add(claim)
    except NotShownError as error:
        later = [claim for claim in claims if claim not in shown and claim != error.claim]
        unproved = (str(error), *later)
        progress("Looking for a stream on which the core fails", None)
        moves = error.moves if isinstance(error, ControlError) else []
        gates = parse_netlist(verilog, manifest.name)
        return refutation(model, manifest, gates, moves, unproved) or Proof(
            verdict="unknown",
            module=netlist.name,
            proved=tuple(claim for claim in claims if claim in shown),
            unproved=unproved,
        )
    return Proof(verdict="proved", module=netlist.name, proved=tuple(claims))


@dataclass(frozen=True)
class _Steps:
    """The proof of one core. Each step rests on those before it."""

    model: Model
    scan: Scan
    manifest: Manifest
    planned: Circuit | None
    seconds: float
    progress: Progress

    def run(self, netlist: Netlist) -> Iterator[str]:
        """Yield each claim once it is shown. The first that is not raises `NotShownError`."""
        manifest = self.manifest
        require(not netlist.has_x, KNOWN, "one does")
        require(netlist.initial.keys() == netlist.registers.keys(), KNOWN, "a register starts as x")
        netlist = without_memories(netlist)
        yield from (KNOWN, RINGS)

        self.progress("Checking the stream's rules", None)
        shell = Shell(netlist)
        for rule, violations in shell.violations.items():
            require(
                is_never(netlist.graph, netlist.graph.any(violations), self._deadline()),
                rule,
                "some state breaks it",
            )
        yield from (HOLD, STALL)

        self.progress("Visiting the states of the counters", None)
        machine = shell.machine(manifest.latency)
        control = Control(machine, Framing.of(self.scan, manifest.framing))
        yield from (RESET, WINDOWS, FRAMING)

        self.progress("Following the taps through the network", None)
        counts = yield from self._counts(machine, control)

        self.progress("Following the totals to the result", None)
        readout = Readout(
            machine=machine,
            control=control,
            back=Back(machine, control, self.scan, counts, self._deadline()),
            counts=counts,
            scan=self.scan,
            layout=OutputLayout.of_model(self.model, scores=manifest.scores),
            is_signed=manifest.options.is_plain,
        )
        violation = readout.violation()
        yield TOTALS
        is_right = is_never(machine.graph, violation, self._deadline())
        require(is_right, RESULT, f"the argmax differs, or {self.seconds:g} s did not decide it")
        yield RESULT

    def _counts(self, machine: Machine, control: Control) -> Generator[str, None, list[Count]]:
        scan = self.scan
        network = self.model.hardware
        nets = machine.graph.cone(machine.take[leaf] for leaf in data_registers(machine, control))
        finder = Taps(machine, control, scan, self.model.encoding, nets, self._deadline())
        taps = {index: finder.find(scan.taps[index]) for index in read_taps(network, self.planned)}

        # A tap that no net carries is no fault, as long as the counts do not need it.
        try:
            if self.planned:
                require(
                    self.planned.scores or not self.manifest.scores, COUNTS, "the plan has none"
                )
                counts = planned_counts(machine, nets, taps, network, self.planned)
            else:
                counts = plain_counts(machine, taps, network)
        except NotShownError:
            for index, equal in taps.items():
                require(equal, TAPS, f"no net carries tap {index}")
            raise
        yield from (TAPS, COUNTS)
        return counts

    def _deadline(self) -> float:
        return time.monotonic() + self.seconds
