"""Prove that the netlist of a parallel core, one that is not folded, is its model."""

import time

from hwmad.circuit.certificate import CertificateError, check_certificate
from hwmad.circuit.circuit import Circuit
from hwmad.export.manifest import Manifest, Port, combinational_ports
from hwmad.logic.literals import FALSE, TRUE
from hwmad.model.model import Model
from hwmad.model.output import OutputLayout
from hwmad.progress import Progress, silent
from hwmad.verify.cosim.words import byte_count
from hwmad.verify.netlist.structure import Netlist
from hwmad.verify.proof.equivalence import Equivalence
from hwmad.verify.proof.findings import Findings, Proof
from hwmad.verify.proof.miter import DifferenceError, Function, circuit_of
from hwmad.verify.proof.plain import difference_from_model
from hwmad.verify.proof.sat import ONE_TURN, UndecidedError, satisfy
from hwmad.verify.proof.stream import Stream, function_of

KNOWN = "no x, z or undriven net reaches an output or a register"
"""The rest of the proof has only the values 0 and 1, so it is true of the file only if this is."""


def documented_ports(model: Model, manifest: Manifest) -> list[Port]:
    """The ports that `model` and the options in `manifest` call for.

    The manifest's own list of ports is not trusted, and so not used.
    """
    sample_width = model.encoding.width
    result_width = OutputLayout.of_model(model, scores=manifest.scores).width
    if not manifest.is_stream:
        return list(combinational_ports(sample_width, result_width))

    one_bit_inputs = ["clk", "rst", "s_axis_tvalid", "s_axis_tlast", "m_axis_tready"]
    one_bit_outputs = ["s_axis_tready", "m_axis_tvalid", "m_axis_tlast"]
    if manifest.framing:
        one_bit_inputs.append("s_axis_tuser")
    if manifest.bus_width or manifest.framing:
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
    checked: Circuit | None = None,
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
    checked
        A plan whose certificate has been checked against the model. By default one is made.
    progress
        Is told of each step.
    """
    if checked is None:
        progress("Planning the circuit again", None)
    circuit = checked or circuit_of(model, manifest)

    function, violations = _obligations(manifest, netlist, progress)
    deadline = time.monotonic() + seconds
    findings = Findings(model, manifest, netlist)
    for rule, literals in violations.items():
        _check_rule(findings, rule, literals, function, deadline)
    if findings.unproved:
        # If a broken rule already shows in simulation, the long comparison below is not needed.
        proof = findings.conclude()
        if proof.verdict == "refuted":
            return proof

    claim = _result_claim(model)
    try:
        Equivalence(model, circuit, function, deadline).prove(progress)
        if checked is None:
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


def prove_plain(
    model: Model, manifest: Manifest, netlist: Netlist, *, progress: Progress = silent
) -> Proof | None:
    """Prove the stream's rules and the result, of a `netlist` whose sums are kept whole.

    The parameters are as for `prove_parallel`. It returns None unless the core is proved: such a
    netlist cannot be simulated, so it cannot be refuted.
    """
    function, violations = _obligations(manifest, netlist, progress)
    progress("Comparing the file's sums with the model's", None)
    difference = difference_from_model(model, function, scores=manifest.scores)
    violations[_result_claim(model)] = [difference]

    findings = Findings(model, manifest, netlist)
    for rule, literals in violations.items():
        # What is left to the solver is only the handshake, and a few multiplexers.
        _check_rule(findings, rule, literals, function, ONE_TURN)
    return None if findings.unproved else findings.conclude()


def _obligations(
    manifest: Manifest, netlist: Netlist, progress: Progress
) -> tuple[Function, dict[str, list[int]]]:
    """What a core does to a sample, and for each rule the literals that must always be 0."""
    violations = {KNOWN: [TRUE if netlist.has_x else FALSE]}
    if not manifest.is_stream:
        return function_of(netlist), violations

    progress("Checking the stream's rules", None)
    stream = Stream(netlist, latency=manifest.latency, beats=manifest.beats)
    return stream.function, violations | stream.violations


def _result_claim(model: Model) -> str:
    return f"the result is the model's for all 2^{model.encoding.width} inputs"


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
