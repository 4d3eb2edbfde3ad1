"""Prove that the netlist of a parallel core, one that is not folded, is its model."""

import time

from hwmad.circuit.certificate import CertificateError, check_certificate
from hwmad.export.manifest import Manifest, Port
from hwmad.logic.literals import FALSE, TRUE
from hwmad.model.model import Model
from hwmad.model.output import OutputLayout
from hwmad.progress import Progress, silent
from hwmad.verify.cosim.words import byte_count
from hwmad.verify.netlist.structure import Netlist
from hwmad.verify.proof.equivalence import Equivalence
from hwmad.verify.proof.findings import Findings, Proof
from hwmad.verify.proof.miter import DifferenceError, Function, circuit_of
from hwmad.verify.proof.sat import UndecidedError, satisfy
from hwmad.verify.proof.stream import Stream, function_of

KNOWN = "no x, z or undriven net reaches an output or a register"
"""The rest of the proof has only the values 0 and 1, so it is true of the file only if this is."""


def documented_ports(model: Model, manifest: Manifest) -> list[Port]:
    """The ports that `model` and the options in `manifest` call for.

    The manifest's own list of ports is not trusted, and so not used.
    """
    sample_width = model.encoding.width
    result_width = OutputLayout.of(model.hardware, scores=manifest.scores).width
    if not manifest.is_stream:
        return [
            Port(name="x", direction="input", width=sample_width),
            Port(name="y", direction="output", width=result_width),
        ]

    one_bit_inputs = ["clk", "rst", "s_axis_tvalid", "s_axis_tlast", "m_axis_tready"]
    one_bit_outputs = ["s_axis_tready", "m_axis_tvalid", "m_axis_tlast"]
    if manifest.bus_width:
        one_bit_outputs.append("framing_error")
    beat_width = manifest.bus_width or 8 * byte_count(sample_width)
    return [
        *(Port(name=name, direction="input", width=1) for name in one_bit_inputs),
        *(Port(name=name, direction="output", width=1) for name in one_bit_outputs),
        Port(name="s_axis_tdata", direction="input", width=beat_width),
        Port(name="m_axis_tdata", direction="output", width=8 * byte_count(result_width)),
    ]


def prove_parallel(
    model: Model,
    manifest: Manifest,
    netlist: Netlist,
    *,
    seconds: float,
    progress: Progress = silent,
) -> Proof:
    """Prove the stream's rules, that the logic is the plan, and that the plan is the model.

    Parameters
    ----------
    model
        What the core should compute.
    manifest
        Says which plan, latency and number of beats to try. It is not trusted.
    netlist
        The core, which must have the documented ports.
    seconds
        How long the SAT solver may search, in all.
    progress
        Is told of each step.
    """
    progress("Planning the circuit again", None)
    circuit = circuit_of(model, manifest)

    violations = {KNOWN: [TRUE if netlist.has_x else FALSE]}
    if manifest.is_stream:
        progress("Checking the stream's rules", None)
        stream = Stream(netlist, latency=manifest.latency, beats=manifest.beats)
        function = stream.function
        violations |= stream.violations
    else:
        function = function_of(netlist)

    deadline = time.monotonic() + seconds
    findings = Findings(model, manifest, netlist)
    for rule, literals in violations.items():
        _check_rule(findings, rule, literals, function, deadline)
    if findings.unproved:
        # If a broken rule already shows in simulation, the long comparison below is not needed.
        proof = findings.conclude()
        if proof.verdict == "refuted":
            return proof

    claim = f"the result is the model's for all 2^{model.encoding.width} inputs"
    try:
        Equivalence(model, circuit, function, deadline).prove(progress)
        progress("Checking the plan's certificate", None)
        check_certificate(model, circuit)
    except DifferenceError as difference:
        findings.unproved.append(claim)
        findings.counterexamples.append(difference.word)
    except UndecidedError:
        findings.unproved.append(
            f"{claim} (the logic is not as planned, and {seconds:g} s did not decide it)"
        )
    except CertificateError as error:
        findings.unproved.append(f"{claim} (hwmad's own plan is at fault: {error})")
    else:
        # Unless the rules hold, the function that was compared need not be what the core does.
        findings.record(claim, holds=not findings.unproved)
    return findings.conclude()


def _check_rule(
    findings: Findings, rule: str, violations: list[int], function: Function, deadline: float
) -> None:
    """Record that a rule holds if the solver shows that none of its `violations` can be 1."""
    graph = function.graph
    try:
        witness = satisfy(graph, graph.any(violations), deadline)
    except UndecidedError:
        findings.record(rule, holds=False)
        return
    findings.record(rule, holds=witness is None)
    if witness:
        word = sum(witness.get(leaf, 0) << place for place, leaf in enumerate(function.word))
        findings.counterexamples.append(word)
