"""Prove that a parallel core's netlist is its model, or show an input on which it is not."""

import time

from hwmad.circuit.certificate import CertificateError, check_certificate
from hwmad.export.manifest import Manifest, Port
from hwmad.logic.literals import FALSE, TRUE
from hwmad.model.model import Model
from hwmad.model.output import OutputLayout
from hwmad.progress import Progress, silent
from hwmad.verify.cosim.words import byte_count
from hwmad.verify.netlist.netlist import Netlist
from hwmad.verify.proof.equivalence import DifferenceError, Equivalence
from hwmad.verify.proof.findings import Findings, Proof
from hwmad.verify.proof.probe import circuit_of
from hwmad.verify.proof.sat import UndecidedError, satisfy
from hwmad.verify.proof.stream import Stream, function_of

KNOWN = "no x, z or undriven net reaches an output or a register"


def documented_ports(model: Model, manifest: Manifest) -> list[Port]:
    """The ports that the model and the options call for, whatever the manifest's own list says."""
    x, y = model.encoding.width, OutputLayout.of(model.hardware, scores=manifest.scores).width
    if not manifest.is_stream:
        return [Port("x", "input", x), Port("y", "output", y)]
    flags = ["s_axis_tready", "m_axis_tvalid", "m_axis_tlast"] + ["framing_error"] * bool(
        manifest.bus_width
    )
    return [
        *(
            Port(name, "input", 1)
            for name in ("clk", "rst", "s_axis_tvalid", "s_axis_tlast", "m_axis_tready")
        ),
        *(Port(name, "output", 1) for name in flags),
        Port("s_axis_tdata", "input", manifest.bus_width or 8 * byte_count(x)),
        Port("m_axis_tdata", "output", 8 * byte_count(y)),
    ]


def prove_parallel(
    model: Model,
    manifest: Manifest,
    netlist: Netlist,
    *,
    seconds: float,
    progress: Progress = silent,
) -> Proof:
    """The netlist must have the documented ports. `seconds` bounds the solver's search."""
    progress("Planning the circuit again", None)
    circuit = circuit_of(model, manifest)
    violations = {KNOWN: [TRUE if netlist.unknown else FALSE]}
    if manifest.is_stream:
        progress("Checking the stream's rules", None)
        stream = Stream(netlist, latency=manifest.latency, beats=manifest.beats)
        function, violations = stream.function, violations | stream.violations
    else:
        function = function_of(netlist)

    deadline = time.monotonic() + seconds
    findings = Findings(model, manifest, netlist)
    for rule, literals in violations.items():
        try:
            witness = satisfy(netlist.graph, netlist.graph.any(literals), deadline)
        except UndecidedError:
            witness = {}
        findings.record(rule, witness is None)
        if witness:
            findings.suspects.append(
                sum(witness.get(bit, 0) << place for place, bit in enumerate(function.word))
            )
    if findings.unproved and (proof := findings.conclude()).verdict == "refuted":
        return proof

    claim = f"the result is the model's for all 2^{model.encoding.width} inputs"
    try:
        Equivalence(model, circuit, function, deadline).prove(progress)
        progress("Checking the plan's certificate", None)
        check_certificate(model, circuit)
    except DifferenceError as difference:
        findings.unproved.append(claim)
        findings.suspects.append(difference.word)
    except UndecidedError:
        findings.unproved.append(
            f"{claim} (the logic is not as planned, and {seconds:g} s did not decide it)"
        )
    except CertificateError as error:
        findings.unproved.append(f"{claim} (hwmad's own plan is at fault: {error})")
    else:
        # Without the rules, the function that was compared need not be what the core does to a sample.
        findings.record(claim, not findings.unproved)
    return findings.conclude()
